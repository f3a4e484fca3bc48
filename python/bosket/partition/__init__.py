"""Clusters as the rows nearest to each of k centres."""

from bosket.partition._kmeans import KMeans
from bosket.partition._minibatch import MiniBatchKMeans

__all__ = ["KMeans", "MiniBatchKMeans"]
