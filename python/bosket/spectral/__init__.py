"""Clusters as the loosely joined parts of a graph."""

from bosket.spectral._leiden import Leiden
from bosket.spectral._neighbors import neighbor_graph
from bosket.spectral._spectral import SpectralClustering

__all__ = ["Leiden", "SpectralClustering", "neighbor_graph"]
