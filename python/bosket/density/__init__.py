"""Clusters as regions of high density."""

from bosket.density._dbscan import DBSCAN

__all__ = ["DBSCAN"]
