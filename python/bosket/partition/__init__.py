"""Clusters as the rows nearest to each of k centres."""

from bosket.partition._clara import CLARA
from bosket.partition._kmeans import KMeans
from bosket.partition._kmedoids import KMedoids
from bosket.partition._minibatch import MiniBatchKMeans

__all__ = ["CLARA", "KMeans", "KMedoids", "MiniBatchKMeans"]
