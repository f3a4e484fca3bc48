"""The internal indices that rest on the clusters' means."""

import math
from dataclasses import dataclass

import numpy as np

from bosket import _core
from bosket._data import (
    Clusters,
    read_counts,
    read_rows,
)
from bosket._distance import EUCLIDEAN, SQUARED
from bosket._job import job
from bosket._typing import (
    Data,
    Noise,
    Rows,
    WeightType,
    is_sparse,
)


@dataclass(frozen=True)
class SumOfSquares:
    """The result of `sum_of_squares`.

    Attributes
    ----------
    within : float
        The weighted sum of the squared distances from the samples to their cluster means.
    between : float
        The sum of the squared distances from the cluster means to the overall mean, weighted by the
        cluster sizes.
    total : float
        `within + between`.
    """

    within: float
    between: float

    @property
    def total(self) -> float:
        return self.within + self.between


class _Moments:
    """The clusters' means, and each row's squared distance to its own."""

    def __init__(
        self,
        X: Data,
        labels: Data,
        sample_weight: Data | None,
        noise: str,
        weight_type: str = "frequency",
    ) -> None:
        with job("bosket.metrics", None):
            rows = read_rows(X)
            counts = read_counts(sample_weight, rows.shape[0], weight_type)
            self.clusters = Clusters.read(labels, rows.shape[0], counts, noise).required()
            self._measure(rows)
            # Far from the origin a mean has few digits left. The indices need only differences.
            spread = np.sqrt(self.squares.mean())
            if not is_sparse(rows) and abs(self.means).max() > 1e5 * spread > 0:
                self._measure(rows - rows[self.clusters.codes.argmax()].astype(np.float64))

    def _measure(self, rows: Rows) -> None:
        self.means, self.squares = _core.cluster_means(
            SQUARED.metric(rows), self.clusters.codes, self.clusters.weights
        )

    @property
    def sums(self) -> SumOfSquares:
        sizes, offsets = self.clusters.sizes, self.means - self.means[0]
        offsets -= np.average(offsets, axis=0, weights=sizes)
        within = self.clusters.totals(self.squares).sum()
        return SumOfSquares(float(within), float(sizes @ (offsets**2).sum(axis=1)))


def sum_of_squares(
    X: Data, labels: Data, *, sample_weight: Data | None = None, noise: Noise = "drop"
) -> SumOfSquares:
    """Decompose the total sum of squares into its parts within and between the clusters.

    Parameters
    ----------
    X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
        The samples.
    labels : array-like of shape (n_samples,)
        The cluster of each sample.
    sample_weight : array-like of shape (n_samples,), default=None
        Non-negative weights. None gives every sample a weight of 1.
    noise : {"cluster", "drop"}, default="drop"
        Whether a negative label counts as a cluster like any other, or its samples are left out.

    Returns
    -------
    sums : SumOfSquares
        It has `within`, which is the inertia of k-means, `between` and `total`.

    Examples
    --------
    >>> sum_of_squares([[1], [3], [10], [12]], [0, 0, 1, 1])
    SumOfSquares(within=4.0, between=81.0)
    """
    return _Moments(X, labels, sample_weight, noise).sums


def calinski_harabasz_score(
    X: Data,
    labels: Data,
    *,
    sample_weight: Data | None = None,
    weight_type: WeightType = "auto",
    noise: Noise = "cluster",
) -> float:
    """Compute the Calinski-Harabasz index, or variance ratio: `(B / (k - 1)) / (W / (n - k))`.

    B and W are the sums of squares between and within the k clusters of n samples.

    Parameters
    ----------
    X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
        The samples.
    labels : array-like of shape (n_samples,)
        The cluster of each sample.
    sample_weight : array-like of shape (n_samples,), default=None
        Non-negative weights, whose meaning is set by `weight_type`.
    weight_type : {"auto", "frequency", "relative"}, default="auto"
        What `sample_weight` means. Frequency weights count repeated samples, and relative weights
        are scaled to a mean of 1. "auto" takes fractional weights as relative and whole weights
        with a mean up to 10 as frequencies, and refuses larger whole weights as ambiguous.
    noise : {"cluster", "drop"}, default="cluster"
        Whether a negative label counts as a cluster like any other, or its samples are left out.

    Returns
    -------
    score : float
        Higher is better. It is 1 if W is 0.

    References
    ----------
    Caliński, T. and Harabasz, J. (1974). A dendrite method for cluster analysis. Communications in
    Statistics, 3(1).
    """
    moments = _Moments(X, labels, sample_weight, noise, weight_type)
    return variance_ratio(moments.sums, moments.clusters.checked())


def variance_ratio(sums: SumOfSquares, clusters: Clusters) -> float:
    """It is 1 without any spread within the clusters, as in scikit-learn."""
    k = len(clusters)
    return (
        sums.between * (clusters.individuals - k) / (sums.within * (k - 1)) if sums.within else 1.0
    )


def davies_bouldin_score(
    X: Data, labels: Data, *, sample_weight: Data | None = None, noise: Noise = "cluster"
) -> float:
    """Compute the Davies-Bouldin index: `mean_i max_j (s_i + s_j) / d_ij`.

    s_i is the mean distance from the samples of cluster i to its centroid, and d_ij the distance
    between two centroids. Clusters with the same centroid are not compared.

    Parameters
    ----------
    X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
        The samples.
    labels : array-like of shape (n_samples,)
        The cluster of each sample.
    sample_weight : array-like of shape (n_samples,), default=None
        Non-negative weights. None gives every sample a weight of 1.
    noise : {"cluster", "drop"}, default="cluster"
        Whether a negative label counts as a cluster like any other, or its samples are left out.

    Returns
    -------
    score : float
        At least 0. Lower is better.

    References
    ----------
    Davies, D. L. and Bouldin, D. W. (1979). A cluster separation measure. IEEE Transactions on
    Pattern Analysis and Machine Intelligence, 1(2).
    """
    moments = _Moments(X, labels, sample_weight, noise)
    clusters, means = moments.clusters.checked(), moments.means
    spreads = clusters.totals(np.sqrt(moments.squares)) / clusters.sizes
    worst = []
    with job("davies_bouldin_score", None):
        for part in np.array_split(np.arange(len(means)), 1 + len(means) ** 2 // 2**22):
            apart = EUCLIDEAN.between(means[part], means)
            worst.append(
                ((spreads[part, None] + spreads) / np.where(apart > 0, apart, np.inf)).max(axis=1)
            )
    return float(np.concatenate(worst).mean())


def xie_beni_score(
    X: Data, labels: Data, *, sample_weight: Data | None = None, noise: Noise = "drop"
) -> float:
    """Compute the Xie-Beni index: `W / (n * min_ij d_ij^2)`.

    W is the within-cluster sum of squares of the n samples, and d_ij the distance between two
    centroids.

    Parameters
    ----------
    X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
        The samples.
    labels : array-like of shape (n_samples,)
        The cluster of each sample.
    sample_weight : array-like of shape (n_samples,), default=None
        Non-negative weights. None gives every sample a weight of 1.
    noise : {"cluster", "drop"}, default="drop"
        Whether a negative label counts as a cluster like any other, or its samples are left out.

    Returns
    -------
    score : float
        At least 0. Lower is better. It is infinite if two centroids coincide.

    References
    ----------
    Xie, X. L. and Beni, G. (1991). A validity measure for fuzzy clustering. IEEE Transactions on
    Pattern Analysis and Machine Intelligence, 13(8).
    """
    moments = _Moments(X, labels, sample_weight, noise)
    size = moments.clusters.checked().sizes.sum()
    with job("xie_beni_score", None):
        means = SQUARED.metric(moments.means)
        closest = _core.NearestNeighbors(means).find(means, 2)[1][:, 1].min()
    return float(moments.sums.within / size / closest) if closest else math.inf
