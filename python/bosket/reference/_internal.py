"""The internal indices, on a full matrix of distances."""

import math
from typing import Any

import numpy as np

from bosket._data import Clusters, as_dense, read_counts, read_rows, read_weights
from bosket._distance import MetricLike
from bosket._typing import Data, Floats, Integers
from bosket.metrics._category_utility import nominal_columns
from bosket.metrics._internal import SumOfSquares, variance_ratio
from bosket.metrics._labelled import labelled_rows
from bosket.metrics._separation import count_dimensions, ratio
from bosket.reference._distances import distances_among
from bosket.reference._linkage import kruskal


def _weight_beside(row: np.integer[Any], clusters: Clusters) -> float:
    """Of the others in a row's cluster, among them the row's copies if it is heavier than 1."""
    members = clusters.codes == clusters.codes[row]
    return math.fsum([*clusters.weights[members], -min(clusters.weights[row], 1)])


def _members(clusters: Clusters) -> list[Integers]:
    return [np.flatnonzero(clusters.codes == code) for code in range(len(clusters))]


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
    reading = labelled_rows(X, labels, metric, sample_weight, weight_type, noise, kwds)
    with reading as (distance, rows, clusters):
        between = distances_among(distance, rows)
    values = np.full(len(between), np.nan)
    for row in np.flatnonzero(clusters.codes >= 0):
        totals, own = clusters.totals(between[row]), clusters.codes[row]
        others = _weight_beside(row, clusters)
        b = np.delete(totals / clusters.sizes, own).min()
        a = totals[own] / others if others > 0 else b
        values[row] = (b - a) / max(a, b) if a != b else 0
    return values


def silhouette_score(
    X: Data, labels: Data, *, sample_weight: Data | None = None, **kwds: Any
) -> float:
    values = silhouette_samples(X, labels, sample_weight=sample_weight, **kwds)
    return float(
        np.ma.average(
            np.ma.masked_invalid(values), weights=read_weights(sample_weight, len(values))
        )
    )


def dunn_score(
    X: Data,
    labels: Data,
    *,
    metric: MetricLike = "euclidean",
    sample_weight: Data | None = None,
    noise: str = "drop",
    **kwds: Any,
) -> float:
    reading = labelled_rows(X, labels, metric, sample_weight, None, noise, kwds)
    with reading as (distance, rows, clusters):
        counted = clusters.codes >= 0
        between = distances_among(distance, rows)[np.ix_(counted, counted)]
    together = clusters.codes[counted, None] == clusters.codes[counted]
    return ratio(between[~together].min(), between[together].max())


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
    reading = labelled_rows(X, labels, metric, sample_weight, weight_type, "drop", kwds)
    with reading as (distance, rows, clusters):
        between, d = distances_among(distance, rows), count_dimensions(distance, rows, dimensions)
    weights, cores = clusters.weights, np.zeros(len(between))
    for members in _members(clusters):
        for row in members:
            if len(apart := members[between[row, members] > 0]):
                unit = between[row, apart].min()
                density = weights[apart] @ (unit / between[row, apart]) ** d
                cores[row] = unit * (density / _weight_beside(row, clusters)) ** (-1 / d)
    mutual = np.maximum(between, np.maximum.outer(cores, cores))

    inner, sparseness = [], []
    for members in _members(clusters):
        distinct = members[~np.tril(between[np.ix_(members, members)] == 0, -1).any(axis=1)]
        tree = list(kruskal(mutual[np.ix_(distinct, distinct)]))
        is_inner = (
            np.bincount([end for *ends, _ in tree for end in ends], minlength=len(distinct)) > 1
        )
        links = [weight for a, b, weight in tree if is_inner[a] and is_inner[b]]
        inner.append(distinct[is_inner] if is_inner.any() else distinct)
        sparseness.append(max(links or [weight for *_, weight in tree] or [0]))

    total = 0.0
    for code, members in enumerate(_members(clusters)):
        gap = mutual[np.ix_(inner[code], np.concatenate(inner[:code] + inner[code + 1 :]))].min()
        if gap != sparseness[code] and (len(members) > 1 or weights[members[0]] > 1):
            total += weights[members].sum() * (gap - sparseness[code]) / max(gap, sparseness[code])
    return total / float(weights.sum())


def _moments(
    X: Data, labels: Data, sample_weight: Data | None, noise: str
) -> tuple[Clusters, Floats, Floats]:
    """The clusters, their means, and each row's distance to its own."""
    rows = as_dense(read_rows(X))
    clusters = Clusters.read(labels, len(rows), sample_weight, noise)
    rows = rows - rows[clusters.codes.argmax()]
    means = np.array(
        [np.average(rows[own], axis=0, weights=clusters.weights[own]) for own in _members(clusters)]
    )
    return clusters, means, np.linalg.norm(rows - means[clusters.codes], axis=1)


def sum_of_squares(
    X: Data, labels: Data, *, sample_weight: Data | None = None, noise: str = "drop"
) -> SumOfSquares:
    clusters, means, distances = _moments(X, labels, sample_weight, noise)
    offsets = means - np.average(means, axis=0, weights=clusters.sizes)
    return SumOfSquares(
        clusters.totals(distances**2).sum(), clusters.sizes @ (offsets**2).sum(axis=1)
    )


def calinski_harabasz_score(
    X: Data,
    labels: Data,
    *,
    sample_weight: Data | None = None,
    weight_type: str = "auto",
    noise: str = "cluster",
) -> float:
    counts = read_counts(sample_weight, read_rows(X).shape[0], weight_type)
    clusters, _, _ = _moments(X, labels, counts, noise)
    return variance_ratio(
        sum_of_squares(X, labels, sample_weight=counts, noise=noise), clusters.checked()
    )


def davies_bouldin_score(
    X: Data, labels: Data, *, sample_weight: Data | None = None, noise: str = "cluster"
) -> float:
    clusters, means, distances = _moments(X, labels, sample_weight, noise)
    spreads = clusters.checked().totals(distances) / clusters.sizes
    apart = np.linalg.norm(means[:, None] - means, axis=2)
    return float(
        ((spreads[:, None] + spreads) / np.where(apart > 0, apart, np.inf)).max(axis=1).mean()
    )


def xie_beni_score(
    X: Data, labels: Data, *, sample_weight: Data | None = None, noise: str = "drop"
) -> float:
    clusters, means, distances = _moments(X, labels, sample_weight, noise)
    closest = min(((a - b) ** 2).sum() for at, a in enumerate(means) for b in means[:at])
    return (
        ratio(clusters.totals(distances**2).sum() / clusters.sizes.sum(), closest)
        if closest
        else math.inf
    )


def category_utility(
    X: Data, labels: Data, *, sample_weight: Data | None = None, noise: str = "drop"
) -> float:
    columns, clusters = nominal_columns(X, labels, sample_weight, noise)

    def guessed(rows: Integers) -> float:
        weights = clusters.weights[rows]
        return float(
            sum(
                (weights[levels[rows] == level].sum() / weights.sum()) ** 2
                for levels in columns
                for level in range(levels.max() + 1)
            )
        )

    within = np.average([guessed(own) for own in _members(clusters)], weights=clusters.sizes)
    return float(within - guessed(np.flatnonzero(clusters.codes >= 0))) / len(clusters)
