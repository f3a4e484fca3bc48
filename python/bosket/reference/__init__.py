"""A pure-Python twin of each estimator but `Prepare`, and of each function, under the same name.

A twin computes by brute force, with no index and no pruning. It shares its namesake's parameters,
validation, tie rules, random numbers and departures from the papers, so `bosket.crosscheck` can
compare the two result for result.
"""

from bosket.reference._birch import Birch
from bosket.reference._c45 import C45Classifier
from bosket.reference._cart import DecisionTreeClassifier, DecisionTreeRegressor
from bosket.reference._chaid import CHAIDClassifier, CHAIDRegressor
from bosket.reference._clique import CLIQUE
from bosket.reference._concepts import CLASSIT, COBWEB
from bosket.reference._cophenetic import cophenetic_correlation
from bosket.reference._dbscan import DBSCAN
from bosket.reference._distances import pairwise_distances
from bosket.reference._divisive import DivisiveClustering
from bosket.reference._ensemble import (
    AdaBoostClassifier,
    AdaBoostRegressor,
    BaggingClassifier,
    BaggingRegressor,
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    IsolationForest,
    RandomForestClassifier,
    RandomForestRegressor,
)
from bosket.reference._external import (
    adjusted_mutual_info_score,
    adjusted_rand_score,
    completeness_score,
    contingency_matrix,
    fowlkes_mallows_score,
    homogeneity_score,
    mutual_info_score,
    normalized_mutual_info_score,
    rand_score,
    v_measure_score,
)
from bosket.reference._fires import FIRES
from bosket.reference._genie import Genie
from bosket.reference._grid import STING, WaveCluster
from bosket.reference._hdbscan import HDBSCAN
from bosket.reference._hisc import HiSC
from bosket.reference._id3 import ID3Classifier
from bosket.reference._internal import (
    calinski_harabasz_score,
    category_utility,
    davies_bouldin_score,
    dbcv_score,
    dunn_score,
    silhouette_samples,
    silhouette_score,
    sum_of_squares,
    xie_beni_score,
)
from bosket.reference._kmeans import KMeans, MiniBatchKMeans
from bosket.reference._latent_classes import LatentClasses
from bosket.reference._leiden import Leiden
from bosket.reference._linkage import AgglomerativeClustering, linkage
from bosket.reference._medoids import CLARA, KMedoids
from bosket.reference._mixture import GaussianMixture
from bosket.reference._optics import OPTICS
from bosket.reference._proclus import PROCLUS
from bosket.reference._som import SOM
from bosket.reference._spectral import SpectralClustering

__all__ = [
    "CLARA",
    "CLASSIT",
    "CLIQUE",
    "COBWEB",
    "DBSCAN",
    "FIRES",
    "HDBSCAN",
    "OPTICS",
    "PROCLUS",
    "SOM",
    "STING",
    "AdaBoostClassifier",
    "AdaBoostRegressor",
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
    "ExtraTreesClassifier",
    "ExtraTreesRegressor",
    "GaussianMixture",
    "Genie",
    "HiSC",
    "ID3Classifier",
    "IsolationForest",
    "KMeans",
    "KMedoids",
    "LatentClasses",
    "Leiden",
    "MiniBatchKMeans",
    "RandomForestClassifier",
    "RandomForestRegressor",
    "SpectralClustering",
    "WaveCluster",
    "adjusted_mutual_info_score",
    "adjusted_rand_score",
    "calinski_harabasz_score",
    "category_utility",
    "completeness_score",
    "contingency_matrix",
    "cophenetic_correlation",
    "davies_bouldin_score",
    "dbcv_score",
    "dunn_score",
    "fowlkes_mallows_score",
    "homogeneity_score",
    "linkage",
    "mutual_info_score",
    "normalized_mutual_info_score",
    "pairwise_distances",
    "rand_score",
    "silhouette_samples",
    "silhouette_score",
    "sum_of_squares",
    "v_measure_score",
    "xie_beni_score",
]
