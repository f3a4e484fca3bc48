from collections.abc import Mapping
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse

from bosket._distance import Distance, MetricLike
from bosket._job import job
from bosket._memory import require_distances
from bosket._parameters import N_JOBS, Rule
from bosket._typing import Data, Floats, Rows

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
    """The distance from each row of X to each row of Y, in float64.

    Distances come from coordinate differences, so close rows keep their digits however far they
    lie from the origin.

    Parameters
    ----------
    X : array-like, data frame or sparse matrix of shape (n, d)
    Y : the same of shape (m, d), default=None
        None compares X with itself.
    metric : str or callable, default="euclidean"
        "euclidean", "sqeuclidean", "manhattan", "chebyshev", "minkowski", "cosine", "jaccard",
        "hamming", "haversine", "geographic", "gower" or a `Gower`, "precomputed", or a function
        of two rows. Under Gower's distance the ranges are those of X, and two rows with no column
        in common are at NaN.
    n_jobs : int, default=None
        The number of threads. None uses all cores.
    ensure_all_finite : True
        NaN and infinity are always refused.
    **kwds
        `p` for "minkowski", or arguments for a callable.

    Returns
    -------
    ndarray of shape (n, m)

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
        return distance.between(rows, others)


def read_pair(
    X: Data, Y: Data | None, metric: MetricLike, params: Mapping[str, Any]
) -> tuple[Distance, Rows, Rows]:
    """The distance and both tables, which are one object if Y is None."""
    distance = Distance.of(metric, params=params)
    if distance.precomputed and sparse.issparse(X):
        raise TypeError("A sparse X lacks distances, so it cannot be returned as a full matrix.")
    if distance.precomputed:
        rows = distance.read(X, reset=Y is None)
        return distance, rows, rows
    distance, rows = distance.fitted_to(X, every_pair=False)
    others = rows if Y is None or Y is X else distance.read(Y, reset=False, name="Y", like=rows)
    if rows.shape[1] != others.shape[1]:
        raise ValueError(f"X has {rows.shape[1]} columns and Y has {others.shape[1]}.")
    if not distance.gower and hasattr(X, "columns") and hasattr(Y, "columns"):
        _check_same_order(X, Y)
    require_distances(
        rows.shape[0],
        others.shape[0],
        "Pass the rows and the metric to the estimator instead, or work through X in parts.",
    )
    return distance, rows, others


def _check_same_order(X: Data, Y: Data) -> None:
    own, others = (nw.from_native(table, eager_only=True).columns for table in (X, Y))
    if own != others and set(own) == set(others):
        raise ValueError(f"X has the columns {own}, but Y has them in the order {others}.")
