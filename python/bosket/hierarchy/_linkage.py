import math
from typing import Literal, TypeAlias

import numpy as np

from bosket import _core
from bosket._data import dense, is_one_column, read_rows
from bosket._distance import Distance, MetricLike, rounding_of
from bosket._job import job
from bosket._memory import require_memory
from bosket._parameters import BOOLEAN, N_JOBS, choices
from bosket._typing import Data, Floats, Reals, Rows, is_sparse
from bosket._warn import warn

GEOMETRIC = ("ward", "centroid", "median")
Linkage: TypeAlias = Literal[
    "single", "complete", "average", "weighted", "ward", "centroid", "median"
]


def linkage(
    y: Data,
    method: Linkage = "single",
    metric: MetricLike = "euclidean",
    optimal_ordering: bool = False,
    *,
    n_jobs: int | None = None,
) -> Floats:
    """Cluster agglomeratively, with the interface of `scipy.cluster.hierarchy.linkage`.

    Each step merges the two closest clusters, and of equally close pairs the one with the lowest
    sample indices. On dense observations, "single", "ward", "centroid" and "median" take linear
    memory. The other methods store 8 bytes for each pair of samples.

    Parameters
    ----------
    y : array-like of shape (n_samples, n_features) or (n_samples * (n_samples - 1) / 2,)
        The observations, or their condensed distance matrix.
    method : str, default="single"
        The distance between two clusters: "single", "complete", "average", "weighted", "ward",
        "centroid" or "median". The last three need Euclidean distances.
    metric : str, Gower or callable, default="euclidean"
        The distance: any metric of `bosket.metrics.pairwise_distances`. With "precomputed", X is a
        square matrix of distances. A condensed matrix needs none.
    optimal_ordering : bool, default=False
        Whether to order the leaves so that the distances between adjacent ones have the least sum.
        This takes cubic time and `16 n^2` bytes.
    n_jobs : int, default=None
        The number of threads. None uses all cores.

    Returns
    -------
    Z : ndarray of shape (n_samples - 1, 4)
        The linkage matrix. Row i makes cluster `n_samples + i`, and holds its two children, its
        height and its size.

    See Also
    --------
    AgglomerativeClustering : A hierarchy built bottom-up.

    References
    ----------
    Müllner, D. (2011). Modern hierarchical, agglomerative clustering algorithms. arXiv:1109.2378.

    Examples
    --------
    >>> linkage([[0], [1], [5]], "average").tolist()
    [[0.0, 1.0, 1.0, 2.0], [2.0, 3.0, 4.5, 3.0]]
    """
    N_JOBS.check("n_jobs", n_jobs)
    BOOLEAN.check("optimal_ordering", optimal_ordering)
    with job("linkage", n_jobs, metric):
        distance, rows, n_rows = read_observations(y, method, metric)
        if optimal_ordering:
            purpose = f"Ordering {n_rows:,} leaves"
            require_memory(16 * n_rows**2, purpose, "Use optimal_ordering=False.")
        check_memory(distance, rows, n_rows, method)
        is_condensed = rows.ndim == 1
        view = (
            _core.condensed_metric(dense(rows), n_rows) if is_condensed else distance.metric(rows)
        )
        return _core.linkage(view, method, bool(optimal_ordering))


def read_observations(y: Data, method: str, metric: MetricLike) -> tuple[Distance, Rows, int]:
    """The distance, the rows or the condensed matrix, and the number of rows."""
    choices(Linkage).check("method", method)
    if is_one_column(y):
        return Distance("precomputed"), *_read_condensed(np.asanyarray(y))
    distance = Distance.of(metric)
    if not distance.precomputed:
        check_geometry(distance, method)
    distance, rows = distance.fitted_to(y, name="y")
    check_two_rows(rows.shape[0])
    distance.measurable(rows).whole("A hierarchy")
    if not distance.precomputed and _looks_like_distances(rows):
        warn(
            "y looks like a square matrix of distances, but is read as observations. If it is "
            "one, pass metric='precomputed'."
        )
    return distance, rows, rows.shape[0]


def _read_condensed(y: Reals) -> tuple[Reals, int]:
    n_rows = (1 + math.isqrt(1 + 8 * len(y))) // 2
    if n_rows * (n_rows - 1) // 2 != len(y):
        raise ValueError(
            f"y has one dimension, but {len(y)} is not n (n - 1) / 2 for any n. For observations "
            "of one variable, pass a column: y.reshape(-1, 1)."
        )
    check_two_rows(n_rows)
    distances = read_rows(y.reshape(-1, 1), name="y", accept_sparse=False)[:, 0]
    if (least := distances.min()) < -rounding_of(_core.largest_magnitude(distances)):
        raise ValueError(f"y[{distances.argmin()}] is negative, but distances must be 0 or more.")
    return np.maximum(distances, 0) if least < 0 else distances, n_rows


def _looks_like_distances(rows: Rows) -> bool:
    if is_sparse(rows) or rows.shape[0] != rows.shape[1] or rows.diagonal().any():
        return False
    return bool(rows.min() >= 0 and rows.any()) and not _core.find_asymmetry(
        rows, 1e-6 * rows.max()
    )


def check_two_rows(n_rows: int) -> None:
    if n_rows < 2:
        raise ValueError(f"A hierarchy needs two rows or more, but n_samples={n_rows}.")


def check_geometry(distance: Distance, method: str) -> None:
    if method in GEOMETRIC and distance.name != "euclidean":
        raise ValueError(
            f"{method.capitalize()} linkage needs metric='euclidean'. For {distance.name} "
            "distances, use 'average', 'complete' or 'single'."
        )


def works_on_centers(distance: Distance, rows: Rows, method: str) -> bool:
    return method in GEOMETRIC and not distance.precomputed and not is_sparse(rows)


def check_memory(distance: Distance, rows: Rows, n_rows: int, method: str) -> None:
    if method != "single" and not works_on_centers(distance, rows, method):
        require_memory(
            4 * n_rows * (n_rows - 1),
            f"{method.capitalize()} linkage of {n_rows:,} rows",
            "Single linkage needs no matrix, nor does Ward's on dense rows; or use Birch.",
        )
