"""Distances between rows, and indices of how good a clustering is."""

from bosket.metrics._category_utility import category_utility
from bosket.metrics._cophenetic import cophenetic_correlation
from bosket.metrics._external import (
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
from bosket.metrics._internal import (
    calinski_harabasz_score,
    davies_bouldin_score,
    sum_of_squares,
    xie_beni_score,
)
from bosket.metrics._pairwise import pairwise_distances
from bosket.metrics._separation import dbcv_score, dunn_score
from bosket.metrics._silhouette import silhouette_samples, silhouette_score

__all__ = [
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
