"""Clusters as the parts of a model of the data."""

from bosket.model._classit import CLASSIT
from bosket.model._cobweb import COBWEB
from bosket.model._latent_classes import LatentClasses
from bosket.model._mixture import GaussianMixture
from bosket.model._som import SOM

__all__ = ["CLASSIT", "COBWEB", "SOM", "GaussianMixture", "LatentClasses"]
