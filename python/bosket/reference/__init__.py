"""A pure-Python twin of each estimator and function, under the same name.

A twin is the textbook algorithm with no index and no pruning. It shares its namesake's parameters,
validation, tie rule and random numbers, so `bosket.crosscheck` can compare the two result for
result.
"""

from bosket.reference._birch import Birch
from bosket.reference._c45 import C45Classifier
from bosket.reference._cart import DecisionTreeClassifier, DecisionTreeRegressor
from bosket.reference._chaid import CHAIDClassifier, CHAIDRegressor
from bosket.reference._dbscan import DBSCAN
from bosket.reference._distances import pairwise_distances
from bosket.reference._divisive import DivisiveClustering
from bosket.reference._ensemble import (
    AdaBoostClassifier,
    BaggingClassifier,
    BaggingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from bosket.reference._hdbscan import HDBSCAN
from bosket.reference._id3 import ID3Classifier
from bosket.reference._kmeans import KMeans, MiniBatchKMeans
from bosket.reference._linkage import AgglomerativeClustering, linkage
from bosket.reference._medoids import CLARA, KMedoids
from bosket.reference._mixture import GaussianMixture
from bosket.reference._optics import OPTICS
from bosket.reference._som import SOM
from bosket.reference._spectral import SpectralClustering

__all__ = [
    "CLARA",
    "DBSCAN",
    "HDBSCAN",
    "OPTICS",
    "SOM",
    "AdaBoostClassifier",
    "AgglomerativeClustering",
    "BaggingClassifier",
    "BaggingRegressor",
    "Birch",
    "C45Classifier",
    "CHAIDClassifier",
    "CHAIDRegressor",
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "DivisiveClustering",
    "GaussianMixture",
    "ID3Classifier",
    "KMeans",
    "KMedoids",
    "MiniBatchKMeans",
    "RandomForestClassifier",
    "RandomForestRegressor",
    "SpectralClustering",
    "linkage",
    "pairwise_distances",
]
