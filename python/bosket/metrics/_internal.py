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
from bosket._distance import Distance, MetricLike
from bosket._job import job
from bosket._parameters import N_JOBS, NONE, integer
from bosket._typing import Data, Floats, Integers, RandomStateLike, Rows, is_sparse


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
    weight_type: str = "auto",
    noise: str = "cluster",
    **kwds: Any,
) -> Floats:
    """For each row (b - a) / max(a, b), from -1 to 1, exactly and in linear memory.

    a is the row's mean distance to the others of its cluster, and b the least mean distance to
    another cluster. A row alone in its cluster has 0; one that is dropped or weighs nothing has
    NaN. `kwds` go to the metric, apart from `n_jobs`.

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
    weight_type: str = "auto",
    noise: str = "cluster",
    **kwds: Any,
) -> float:
    """The weighted mean of `silhouette_samples`, on `sample_size` random rows if that is given."""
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
    noise: str = "drop",
    **kwds: Any,
) -> float:
    """The least distance between clusters over the greatest diameter. Higher is better."""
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
    weight_type: str = "auto",
    **kwds: Any,
) -> float:
    """Density-based validity, from -1 to 1, for clusters of any shape (Moulavi and others 2014).

    Each cluster's sparsest inner link is set against its gap to the nearest other. Noise scores 0
    for its share of the rows. `dimensions` is the number of columns unless given, and must be given
    with precomputed distances.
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
    X: Data, labels: Data, *, sample_weight: Data | None = None, noise: str = "drop"
) -> SumOfSquares:
    """The squared distances `.within` the clusters, `.between` their means, and their `.total`.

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
    weight_type: str = "auto",
    noise: str = "cluster",
) -> float:
    """The variance between clusters over that within them. Higher is better."""
    moments = _Moments(X, labels, sample_weight, noise, weight_type)
    return variance_ratio(moments.sums, moments.clusters.checked())


def variance_ratio(sums: SumOfSquares, clusters: Clusters) -> float:
    """It is 1 without any spread within the clusters, as in scikit-learn."""
    k = len(clusters)
    return (
        sums.between * (clusters.individuals - k) / (sums.within * (k - 1)) if sums.within else 1.0
    )


def davies_bouldin_score(
    X: Data, labels: Data, *, sample_weight: Data | None = None, noise: str = "cluster"
) -> float:
    """The mean of each cluster's worst ratio of spreads to distance from another. Lower is better.

    Two clusters with one mean are not compared, as in scikit-learn.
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
    X: Data, labels: Data, *, sample_weight: Data | None = None, noise: str = "drop"
) -> float:
    """The mean squared distance to the own mean over the least between means. Lower is better."""
    moments = _Moments(X, labels, sample_weight, noise)
    size = moments.clusters.checked().sizes.sum()
    with job("xie_beni_score", None):
        means = Distance("sqeuclidean").metric(moments.means)
        closest = _core.NearestNeighbors(means).find(means, 2)[1][:, 1].min()
    return ratio(moments.sums.within / size, closest) if closest else math.inf


def category_utility(
    X: Data, labels: Data, *, sample_weight: Data | None = None, noise: str = "drop"
) -> float:
    """How many more values a row's cluster lets one guess, per cluster (Fisher 1987).

    A missing value counts for no level. Numeric columns of more than ten values are cut into five
    bins of equal weight.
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
