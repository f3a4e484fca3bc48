"""Clusters as the loosely joined parts of a graph."""

from bosket.spectral._spectral import SpectralClustering

__all__ = ["SpectralClustering"]
