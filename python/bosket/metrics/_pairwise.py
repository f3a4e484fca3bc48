from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from bosket._data import Schema, open_table
from bosket._distance import Distance, MetricLike
from bosket._job import job
from bosket._memory import require_distances
from bosket._parameters import N_JOBS, Rule
from bosket._typing import Data, Floats, Rows, is_sparse

_FINITE = Rule("True, as no metric here is defined on NaN or infinity", lambda value: value is True)


def pairwise_distances(
    X: Data,
    Y: Data | None = None,
    metric: MetricLike = "euclidean",
    *,
    n_jobs: int | None = None,
    ensure_all_finite: bool = True,
    **kwds: Any,
) -> Floats:
    """Compute the distance from each sample of X to each sample of Y, in float64.

    Distances are computed from coordinate differences, so close samples keep their precision
    however far they lie from the origin.

    Parameters
    ----------
    X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
        The samples.
    Y : {array-like, data frame, sparse matrix} of shape (n_others, n_features), default=None
        The other samples. None compares X with itself.
    metric : str, Gower or callable, default="euclidean"
        "euclidean", "sqeuclidean", "manhattan", "chebyshev", "minkowski", "cosine", "correlation",
        "mahalanobis", "seuclidean", "canberra", "braycurtis", "jensenshannon", "jaccard", "dice",
        "hamming", "haversine" (radians), "geographic" (degrees, with distances in metres), "gower"
        or a `Gower`, "precomputed", or a function of two samples. Ranges and covariances are
        estimated from X.
    n_jobs : int, default=None
        The number of threads. None uses all cores.
    ensure_all_finite : True, default=True
        Only True is allowed: the numeric metrics refuse NaN and infinity.
    **kwds : dict
        `p` for "minkowski", `V` for "seuclidean", `V` or `VI` for "mahalanobis", or keyword
        arguments for a callable.

    Returns
    -------
    distances : ndarray of shape (n_samples, n_others)
        NaN where the metric is undefined, except that a sample of zeros is at a cosine distance of
        1.

    Examples
    --------
    >>> paris, london = [48.857, 2.352], [51.507, -0.128]
    >>> pairwise_distances([paris], [london], metric="geographic").round(-3)
    array([[343000.]])
    """
    N_JOBS.check("n_jobs", n_jobs)
    _FINITE.check("ensure_all_finite", ensure_all_finite)
    with job("pairwise_distances", n_jobs, metric):
        distance, rows, others = read_pair(X, Y, metric, kwds)
        if distance.precomputed:
            return np.asarray(rows, dtype=np.float64)
        return all_pairs(distance, rows, others, partial(distance.between, lenient=True))


def all_pairs(
    distance: Distance, rows: Rows, others: Rows, between: Callable[[Rows, Rows], Floats]
) -> Floats:
    """The matrix that `between` gives for the rows that have a distance, with the others put in."""
    own = distance.measurable(rows)
    theirs = own if others is rows else distance.measurable(others)
    if own.kept is None and theirs.kept is None:
        return between(rows, others)
    if own.rows.shape[0] and theirs.rows.shape[0]:
        whole = own.with_stand_ins()
        matrix = between(whole, whole if others is rows else theirs.with_stand_ins())
    else:
        matrix = np.empty((own.size, theirs.size))
    matrix[own.dropped] = matrix[:, theirs.dropped] = distance.undefined
    if others is rows:
        np.fill_diagonal(matrix, 0)
    return matrix


def read_pair(
    X: Data, Y: Data | None, metric: MetricLike, params: Mapping[str, Any]
) -> tuple[Distance, Rows, Rows]:
    """The distance and both tables, which are one object if Y is None."""
    distance = Distance.of(metric, params=params)
    if distance.precomputed and is_sparse(X):
        raise TypeError("A sparse X lacks distances, so it cannot be returned as a full matrix.")
    if distance.precomputed:
        rows = distance.fitted_to(X)[1] if Y is None else distance.read(X, reset=False)
        return distance, rows, rows
    first = open_table(X, accept_sparse=distance.gower is None)
    distance, rows = distance.fitted_to(first)
    others = rows
    if Y is not None and Y is not X:
        second = open_table(Y, accept_sparse=distance.gower is None, name="Y")
        # Two tables of numbers need not call their columns the same.
        alike = first.names and second.names and set(first.names) == set(second.names)
        schema = Schema.of_numbers(first) if alike else None
        others = distance.read(second, reset=False, name="Y", like=rows, schema=schema)
    if rows.shape[1] != others.shape[1]:
        raise ValueError(f"X has {rows.shape[1]} features and Y has {others.shape[1]}.")
    require_distances(
        rows.shape[0],
        others.shape[0],
        "Pass the rows and the metric to the estimator instead, or work through X in parts.",
    )
    return distance, rows, others
