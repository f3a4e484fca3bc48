"""The indices that set the gaps between clusters against the distances within them."""

import math
from typing import Any

from bosket import _core
from bosket._distance import Distance, MetricLike
from bosket._parameters import integer
from bosket._typing import (
    Data,
    Noise,
    Rows,
    WeightType,
)
from bosket.metrics._labelled import labelled_rows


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
    reading = labelled_rows(X, labels, metric, sample_weight, None, noise, kwds)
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
