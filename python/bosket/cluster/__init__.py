"""The clusterers and functions that `sklearn.cluster` has too."""

from bosket.cluster._functions import cluster_optics_dbscan, dbscan, k_means, kmeans_plusplus
from bosket.density import DBSCAN, HDBSCAN, OPTICS
from bosket.hierarchy import AgglomerativeClustering, Birch
from bosket.partition import KMeans, MiniBatchKMeans
from bosket.spectral import SpectralClustering

__all__ = [
    "DBSCAN",
    "HDBSCAN",
    "OPTICS",
    "AgglomerativeClustering",
    "Birch",
    "KMeans",
    "MiniBatchKMeans",
    "SpectralClustering",
    "cluster_optics_dbscan",
    "dbscan",
    "k_means",
    "kmeans_plusplus",
]
