"""How well labels fit the rows themselves.

`noise="cluster"` takes a negative label for a cluster like any other, and is the default where
scikit-learn has the index. `noise="drop"` leaves those rows out, and so does every index with a row
that has no distance. Where the total weight matters, `weight_type` says what the weights mean.
"""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_random_state

from bosket import _core
from bosket._data import (
    Clusters,
    open_table,
    read_counts,
    read_rows,
    read_table,
    read_weights,
    row_frequencies,
)
from bosket._distance import Distance, MetricLike, with_zeros_filled_in
from bosket._job import job
from bosket._parameters import N_JOBS, NONE, integer
from bosket._typing import (
    Data,
    Floats,
    Integers,
    Noise,
    RandomStateLike,
    Rows,
    WeightType,
    is_sparse,
)


@contextmanager
def labelled_rows(
    X: Data,
    labels: Data,
    metric: MetricLike,
    sample_weight: Data | None,
    weight_type: str,
    noise: str,
    kwds: Mapping[str, Any],
) -> Iterator[tuple[Distance, Rows, Clusters]]:
    """The arguments of an index on distances, within its job. `kwds` may hold `n_jobs`."""
    params = dict(kwds)
    N_JOBS.check("n_jobs", n_jobs := params.pop("n_jobs", None))
    with job("bosket.metrics", n_jobs, metric):
        distance, rows = Distance.of(metric, params=params).fitted_to(
            X, sample_weight=sample_weight
        )
        if distance.precomputed and is_sparse(rows):
            rows = with_zeros_filled_in(rows)
        rows, weights = ignoring_unmeasurable(
            distance, rows, read_weights(sample_weight, rows.shape[0])
        )
        counts = read_counts(weights, rows.shape[0], weight_type)
        yield distance, rows, Clusters.read(labels, rows.shape[0], counts, noise).checked()


def ignoring_unmeasurable(
    distance: Distance, rows: Rows, weights: Floats | None
) -> tuple[Rows, Floats | None]:
    """Rows that have no distance get no weight, and a stand-in's values that no index looks at."""
    part = distance.measurable(rows).required()
    if part.kept is None:
        return rows, weights
    kept = np.ones(len(part.kept)) if weights is None else part.weights(weights)
    assert kept is not None
    return part.rows[part.spread(np.arange(len(kept)), 0)], part.spread(kept, 0)


def silhouette_samples(
    X: Data,
    labels: Data,
    *,
    metric: MetricLike = "euclidean",
    sample_weight: Data | None = None,
    weight_type: WeightType = "auto",
    noise: Noise = "cluster",
    **kwds: Any,
) -> Floats:
    """Compute the silhouette coefficient of each sample, exactly and in linear memory.

    It is `(b - a) / max(a, b)`, where a is the sample's mean distance to the others in its cluster,
    and b its least mean distance to another cluster.

    Parameters
    ----------
    X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
        The samples or, with `metric="precomputed"`, the square matrix of their distances. In a
        sparse matrix, a pair that is not stored is at distance 0.
    labels : array-like of shape (n_samples,)
        The cluster of each sample.
    metric : str, Gower or callable, default="euclidean"
        The distance: any metric of `bosket.metrics.pairwise_distances`. With "precomputed", X is a
        square matrix of distances.
    sample_weight : array-like of shape (n_samples,), default=None
        Non-negative weights, whose meaning is set by `weight_type`.
    weight_type : {"auto", "frequency", "relative"}, default="auto"
        What `sample_weight` means. Frequency weights count repeated samples, and relative weights
        are scaled to a mean of 1. "auto" takes fractional weights as relative and whole weights
        with a mean up to 10 as frequencies, and refuses larger whole weights as ambiguous.
    noise : {"cluster", "drop"}, default="cluster"
        Whether a negative label counts as a cluster like any other, or its samples are left out.
    **kwds : dict
        `n_jobs`, and arguments of the metric.

    Returns
    -------
    silhouettes : ndarray of shape (n_samples,)
        From -1 to 1. A sample that is alone in its cluster gets 0. One that is dropped, has no
        weight or has no distance gets NaN.

    See Also
    --------
    bosket.plot.silhouette : Draws them by cluster.

    References
    ----------
    Rousseeuw, P. J. (1987). Silhouettes: A graphical aid to the interpretation and validation of
    cluster analysis. Journal of Computational and Applied Mathematics, 20.

    Examples
    --------
    >>> silhouette_samples([[0], [2], [-5], [-7]], [0, 0, 1, 1]).round(2).tolist()
    [0.67, 0.75, 0.67, 0.75]
    """
    reading = labelled_rows(X, labels, metric, sample_weight, weight_type, noise, kwds)
    with reading as (distance, rows, clusters):
        return _core.silhouettes(distance.metric(rows), clusters.codes, clusters.weights)


def silhouette_score(
    X: Data,
    labels: Data,
    *,
    metric: MetricLike = "euclidean",
    sample_size: int | None = None,
    random_state: RandomStateLike = None,
    sample_weight: Data | None = None,
    weight_type: WeightType = "auto",
    noise: Noise = "cluster",
    **kwds: Any,
) -> float:
    """Compute the mean silhouette coefficient.

    A sample's coefficient is `(b - a) / max(a, b)`, where a is its mean distance to the others in
    its cluster, and b its least mean distance to another cluster. The time is quadratic in the
    number of samples.

    Parameters
    ----------
    X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
        The samples or, with `metric="precomputed"`, the square matrix of their distances. In a
        sparse matrix, a pair that is not stored is at distance 0.
    labels : array-like of shape (n_samples,)
        The cluster of each sample.
    metric : str, Gower or callable, default="euclidean"
        The distance: any metric of `bosket.metrics.pairwise_distances`. With "precomputed", X is a
        square matrix of distances.
    sample_size : int, default=None
        The size of a random subsample on which to compute it. None uses all samples.
    random_state : int or RandomState, default=None
        Seeds that subsample.
    sample_weight : array-like of shape (n_samples,), default=None
        Non-negative weights, whose meaning is set by `weight_type`.
    weight_type : {"auto", "frequency", "relative"}, default="auto"
        What `sample_weight` means. Frequency weights count repeated samples, and relative weights
        are scaled to a mean of 1. "auto" takes fractional weights as relative and whole weights
        with a mean up to 10 as frequencies, and refuses larger whole weights as ambiguous.
    noise : {"cluster", "drop"}, default="cluster"
        Whether a negative label counts as a cluster like any other, or its samples are left out.
    **kwds : dict
        `n_jobs`, and arguments of the metric.

    Returns
    -------
    score : float
        The weighted mean, from -1 to 1. Higher is better.

    See Also
    --------
    silhouette_samples : The coefficient of each sample.

    References
    ----------
    Rousseeuw, P. J. (1987). Silhouettes: A graphical aid to the interpretation and validation of
    cluster analysis. Journal of Computational and Applied Mathematics, 20.
    """
    reading = labelled_rows(X, labels, metric, sample_weight, weight_type, noise, kwds)
    with reading as (distance, rows, clusters):
        score = mean_silhouette(distance, rows, clusters, sample_size, random_state)
    if math.isnan(score):
        raise ValueError(f"The sample holds only one cluster. Raise sample_size={sample_size}.")
    return score


def mean_silhouette(
    distance: Distance,
    rows: Rows,
    clusters: Clusters,
    sample_size: int | None,
    random_state: RandomStateLike,
) -> float:
    (NONE | integer(1)).check("sample_size", sample_size)
    if sample_size is not None and sample_size < rows.shape[0]:
        weights = clusters.weights.copy()
        weights[
            check_random_state(random_state).permutation(np.flatnonzero(weights))[sample_size:]
        ] = 0
        clusters = Clusters.read(clusters.codes, len(weights), weights)
    if len(clusters) < 2:
        return math.nan
    values = _core.silhouettes(distance.metric(rows), clusters.codes, clusters.weights)
    return float(clusters.totals(values).sum() / clusters.sizes.sum())


def dunn_score(
    X: Data,
    labels: Data,
    *,
    metric: MetricLike = "euclidean",
    sample_weight: Data | None = None,
    noise: Noise = "drop",
    **kwds: Any,
) -> float:
    """Compute Dunn's index: the least distance between clusters over the greatest diameter.

    Parameters
    ----------
    X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
        The samples or, with `metric="precomputed"`, the square matrix of their distances.
    labels : array-like of shape (n_samples,)
        The cluster of each sample.
    metric : str, Gower or callable, default="euclidean"
        The distance: any metric of `bosket.metrics.pairwise_distances`. With "precomputed", X is a
        square matrix of distances.
    sample_weight : array-like of shape (n_samples,), default=None
        Non-negative weights. Only samples of positive weight count.
    noise : {"cluster", "drop"}, default="drop"
        Whether a negative label counts as a cluster like any other, or its samples are left out.
    **kwds : dict
        `n_jobs`, and arguments of the metric.

    Returns
    -------
    score : float
        At least 0. Higher is better.

    References
    ----------
    Dunn, J. C. (1974). Well-separated clusters and optimal fuzzy partitions. Journal of
    Cybernetics, 4(1).
    """
    reading = labelled_rows(X, labels, metric, sample_weight, "frequency", noise, kwds)
    with reading as (distance, rows, clusters):
        return ratio(*_core.extremes(distance.metric(rows), clusters.codes))


def ratio(numerator: float, denominator: float) -> float:
    if denominator == 0:
        return math.inf if numerator else 0.0
    return float(numerator / denominator)


def dbcv_score(
    X: Data,
    labels: Data,
    *,
    metric: MetricLike = "euclidean",
    dimensions: int | None = None,
    sample_weight: Data | None = None,
    weight_type: WeightType = "auto",
    **kwds: Any,
) -> float:
    """Compute the density-based clustering validation index, for clusters of any shape.

    A cluster's validity is `(separation - sparseness) / max(separation, sparseness)`. Its
    sparseness is the longest internal edge of its minimum spanning tree under mutual reachability,
    and its separation is the least such distance to another cluster. The index is the mean over the
    samples, in which noise counts as 0.

    Parameters
    ----------
    X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
        The samples or, with `metric="precomputed"`, the square matrix of their distances.
    labels : array-like of shape (n_samples,)
        The cluster of each sample. Negative labels are noise.
    metric : str, Gower or callable, default="euclidean"
        The distance: any metric of `bosket.metrics.pairwise_distances`. With "precomputed", X is a
        square matrix of distances.
    dimensions : int, default=None
        The dimensionality in the density estimate. None is n_features. It must be given with
        precomputed distances.
    sample_weight : array-like of shape (n_samples,), default=None
        Non-negative weights, whose meaning is set by `weight_type`.
    weight_type : {"auto", "frequency", "relative"}, default="auto"
        What `sample_weight` means. Frequency weights count repeated samples, and relative weights
        are scaled to a mean of 1. "auto" takes fractional weights as relative and whole weights
        with a mean up to 10 as frequencies, and refuses larger whole weights as ambiguous.
    **kwds : dict
        `n_jobs`, and arguments of the metric.

    Returns
    -------
    score : float
        From -1 to 1. Higher is better.

    References
    ----------
    Moulavi, D., Jaskowiak, P. A., Campello, R. J. G. B., Zimek, A. and Sander, J. (2014).
    Density-based clustering validation. SIAM International Conference on Data Mining (SDM).
    """
    reading = labelled_rows(X, labels, metric, sample_weight, weight_type, "drop", kwds)
    with reading as (distance, rows, clusters):
        exponent = count_dimensions(distance, rows, dimensions)
        validities = _core.density_validities(
            distance.metric(rows), clusters.codes, clusters.weights, exponent
        )
    return float(validities @ clusters.sizes / clusters.weights.sum())


def count_dimensions(distance: Distance, rows: Rows, dimensions: int | None) -> int:
    if dimensions is None and not distance.precomputed:
        return int(rows.shape[1])
    integer(1).check("dimensions", dimensions)
    return dimensions or 0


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
            self.clusters = clusters = Clusters.read(labels, rows.shape[0], counts, noise)
            if len(clusters) == 0:
                raise ValueError("Every row is noise, so there is no cluster to score.")
            self._measure(rows)
            # Far from the origin a mean has few digits left. The indices need only differences.
            spread = np.sqrt(self.squares.mean())
            if not is_sparse(rows) and abs(self.means).max() > 1e5 * spread > 0:
                self._measure(rows - rows[clusters.codes.argmax()].astype(np.float64))

    def _measure(self, rows: Rows) -> None:
        self.means, self.squares = _core.cluster_means(
            Distance("sqeuclidean").metric(rows), self.clusters.codes, self.clusters.weights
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
            apart = Distance("euclidean").between(means[part], means)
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
        means = Distance("sqeuclidean").metric(moments.means)
        closest = _core.NearestNeighbors(means).find(means, 2)[1][:, 1].min()
    return ratio(moments.sums.within / size, closest) if closest else math.inf


def category_utility(
    X: Data, labels: Data, *, sample_weight: Data | None = None, noise: Noise = "drop"
) -> float:
    """Compute the category utility: how much the clusters help to guess categorical values.

        sum_c P(c) * sum_j sum_v (P(x_j = v | c)^2 - P(x_j = v)^2) / n_clusters

    The sums run over the clusters c, the features j and their categories v. A missing value counts
    for no category. A numeric feature with more than ten distinct values is cut into five bins of
    equal weight.

    Parameters
    ----------
    X : {array-like, data frame} of shape (n_samples, n_features)
        The samples. Features may be numeric or categorical, and may have missing values.
    labels : array-like of shape (n_samples,)
        The cluster of each sample.
    sample_weight : array-like of shape (n_samples,), default=None
        Non-negative weights. None gives every sample a weight of 1.
    noise : {"cluster", "drop"}, default="drop"
        Whether a negative label counts as a cluster like any other, or its samples are left out.

    Returns
    -------
    score : float
        Higher is better.

    References
    ----------
    Fisher, D. H. (1987). Knowledge acquisition via incremental conceptual clustering. Machine
    Learning, 2(2).
    """
    columns, clusters = nominal_columns(X, labels, sample_weight, noise)
    sizes, gain = clusters.sizes, 0.0
    for levels in columns:
        known = (levels >= 0) & (clusters.codes >= 0)
        cells = clusters.weights[known], (clusters.codes[known], levels[known])
        counts = sparse.csr_array(cells, shape=(len(clusters), levels.max() + 2))
        gain += (counts.power(2).sum(axis=1) / sizes).sum() / sizes.sum()
        gain -= ((counts.sum(axis=0) / sizes.sum()) ** 2).sum()
    return float(gain / len(clusters))


def nominal_columns(
    X: Data, labels: Data, sample_weight: Data | None, noise: str
) -> tuple[list[Integers], Clusters]:
    """Each column as level numbers, with -1 for missing."""
    source = open_table(X)
    frequencies = row_frequencies(read_weights(sample_weight, source.shape[0]), "relative")
    rows, schema = read_table(source, frequencies=frequencies)
    clusters = Clusters.read(labels, len(rows), sample_weight, noise)
    if len(clusters) == 0:
        raise ValueError("Every row is noise, so there is no cluster to score.")
    columns = []
    for values, column in zip(rows.T, schema, strict=True):
        known = ~np.isnan(values) & (clusters.codes >= 0)
        distinct, levels = np.unique(values[known], return_inverse=True)
        if column["kind"] == "numeric" and len(distinct) > 10:
            masses = np.bincount(levels, clusters.weights[known])
            levels = (5 * (masses.cumsum() - masses / 2) // masses.sum()).astype(np.intp)[levels]
        columns.append(np.full(len(rows), -1))
        columns[-1][known] = levels
    return columns, clusters
