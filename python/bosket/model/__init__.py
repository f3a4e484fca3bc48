"""Clusters as the parts of a model of the data."""

from bosket.model._mixture import GaussianMixture
from bosket.model._som import SOM

__all__ = ["SOM", "GaussianMixture"]
