"""How much nearer each row is to its own cluster than to the next."""

import math
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from bosket import _core
from bosket._data import (
    Clusters,
)
from bosket._distance import Distance, MetricLike
from bosket._parameters import NONE, integer
from bosket._typing import (
    Data,
    Floats,
    Noise,
    RandomStateLike,
    Rows,
    WeightType,
)
from bosket.metrics._labelled import labelled_rows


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
