"""Clusters as regions of high density."""

from bosket.density._dbscan import DBSCAN
from bosket.density._hdbscan import HDBSCAN
from bosket.density._optics import OPTICS

__all__ = ["DBSCAN", "HDBSCAN", "OPTICS"]
