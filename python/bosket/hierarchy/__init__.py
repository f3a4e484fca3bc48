"""Clusters within clusters."""

from bosket.hierarchy._agglomerative import AgglomerativeClustering
from bosket.hierarchy._birch import Birch
from bosket.hierarchy._divisive import DivisiveClustering
from bosket.hierarchy._genie import Genie
from bosket.hierarchy._linkage import linkage

__all__ = [
    "AgglomerativeClustering",
    "Birch",
    "DivisiveClustering",
    "Genie",
    "linkage",
]
