"""Clusters as the parts of a model of the data."""

from bosket.model._mixture import GaussianMixture

__all__ = ["GaussianMixture"]
