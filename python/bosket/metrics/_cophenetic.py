"""How faithfully a hierarchy keeps the distances between rows."""

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from bosket import _core
from bosket._data import dense
from bosket._distance import Distance, MetricLike
from bosket._fitted import as_seen_by, final_step, own_metric
from bosket._job import job, steps
from bosket._parameters import N_JOBS
from bosket._typing import Data, Floats, Integers, Rows, is_sparse

_TILE = 512


def cophenetic_correlation(
    X: Data, hierarchy: Any, *, metric: MetricLike | None = None, **kwds: Any
) -> float:
    """Compute how faithfully a dendrogram preserves the distances between the samples.

    It is Pearson's correlation between the distance of each pair and the height at which the pair
    is merged, as from SciPy's `cophenet`. It takes quadratic time and linear memory.

    Parameters
    ----------
    X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
        The samples on which the hierarchy was built or, with `metric="precomputed"`, the square
        matrix of their distances.
    hierarchy : estimator or ndarray of shape (n_samples - 1, 4)
        A fitted hierarchy, a pipeline that ends in one, or a linkage matrix.
    metric : str, Gower or callable, default=None
        Any metric of `pairwise_distances`. None is the model's own, or Euclidean for a linkage
        matrix.
    **kwds : dict
        `n_jobs`, and arguments of the metric.

    Returns
    -------
    correlation : float
        From -1 to 1. Higher is better.

    References
    ----------
    Sokal, R. R. and Rohlf, F. J. (1962). The comparison of dendrograms by objective methods. Taxon,
    11(2).

    Examples
    --------
    >>> from bosket import linkage
    >>> X = [[0], [1], [5]]
    >>> round(cophenetic_correlation(X, linkage(X, "average")), 4)
    0.9707
    """
    with joined_rows(X, hierarchy, metric, kwds) as (distance, rows, matrix):
        order, joins = leaf_order(matrix)
        n_pairs = len(order) * (len(order) - 1) / 2
        pairs = _pairs_by_merge(matrix)
        heights = matrix[:, 2] - matrix[0, 2]
        heights -= pairs @ heights / n_pairs

        # Sums of the distances less one of them, so that a common offset costs no digits.
        blocks = [order[first : first + _TILE] for first in range(0, len(order), _TILE)]
        between = _tiles(distance, rows, blocks)
        offset = between(0, 0)[0, 1]
        total = squares = products = 0.0
        for a in steps("cophenetic_correlation", "rows", len(blocks)):
            for tile, sums, merges in _joined_tiles(between, offset, joins, a, len(blocks)):
                total += sums.sum()
                squares += np.einsum("i,i", tile.ravel(), tile.ravel())
                products += (sums * heights[merges]).sum()
    return correlation(products, squares - total**2 / n_pairs, pairs @ heights**2)


@contextmanager
def joined_rows(
    X: Data, hierarchy: Any, metric: MetricLike | None, kwds: Mapping[str, Any]
) -> Iterator[tuple[Distance, Rows, Floats]]:
    """The distance, the rows and the linkage matrix, within their job."""
    matrix = read_linkage(hierarchy)
    params = {**(own_metric(hierarchy) if metric is None else {"metric": metric}), **kwds}
    N_JOBS.check("n_jobs", n_jobs := params.pop("n_jobs", None))
    measure = params.pop("metric", "euclidean")
    with job("cophenetic_correlation", n_jobs, measure):
        distance, rows = Distance.of(measure, params=params).fitted_to(as_seen_by(hierarchy, X))
        if rows.shape[0] != len(matrix) + 1:
            raise ValueError(f"The hierarchy has {len(matrix) + 1} rows, and X {rows.shape[0]}.")
        if distance.precomputed and is_sparse(rows):
            raise TypeError("This index needs every distance, so X must not be sparse.")
        yield distance, distance.measurable(rows).whole("A hierarchy"), matrix


def correlation(products: float, squares: float, other_squares: float) -> float:
    if not (squares > 0 and other_squares > 0):
        raise ValueError("All distances, or all heights, are equal, so they have no correlation.")
    return float(np.clip(products / math.sqrt(squares) / math.sqrt(other_squares), -1, 1))


def read_linkage(hierarchy: Any) -> Floats:
    """The linkage matrix of a fitted model, or the matrix itself."""
    model = final_step(hierarchy)
    matrix = np.asarray(getattr(model, "linkage_matrix_", model))
    if matrix.ndim != 2 or matrix.shape[1] != 4 or not len(matrix):
        raise ValueError("model must be a fitted hierarchy, or a linkage matrix of four columns.")
    matrix, n_rows = matrix.astype(np.float64), len(matrix) + 1
    parts = matrix[:, :2]
    if (
        not np.array_equal(np.sort(parts, axis=None), np.arange(2 * n_rows - 2))
        or (parts.max(axis=1) >= n_rows + np.arange(n_rows - 1)).any()
        or (_sizes(matrix).sum(axis=1) != matrix[:, 3]).any()
    ):
        raise ValueError("The linkage matrix must merge each cluster once, and give its size.")
    if not np.isfinite(matrix[:, 2]).all():
        raise ValueError(
            "The hierarchy joins some rows at no finite height, as HDBSCAN does those that it sets "
            "aside or cannot reach. Fit it without them, or use plot.condensed_tree."
        )
    return matrix


def _sizes(matrix: Floats) -> Floats:
    """Of the two parts of each merge."""
    return np.append(np.ones(len(matrix) + 1), matrix[:, 3])[matrix[:, :2].astype(np.intp)]


def _pairs_by_merge(matrix: Floats) -> Floats:
    return np.asarray(_sizes(matrix).prod(axis=1))


def leaf_order(matrix: Floats) -> tuple[Integers, Integers]:
    """The rows in the dendrogram's order, and the merge that joins each of them to the next.

    Any two rows are then joined by the latest merge between their places.
    """
    n_rows = len(matrix) + 1
    parts, lefts = matrix[:, :2].astype(np.intp).tolist(), _sizes(matrix)[:, 0].astype(int).tolist()
    starts, joins = [0] * (2 * n_rows - 1), np.empty(n_rows - 1, np.intp)
    for merge in reversed(range(n_rows - 1)):
        (left, right), start = parts[merge], starts[n_rows + merge]
        starts[left], starts[right] = start, start + lefts[merge]
        joins[starts[right] - 1] = merge
    return np.argsort(starts[:n_rows]), joins


def _tiles(distance: Distance, rows: Rows, blocks: list[Integers]) -> Callable[[int, int], Floats]:
    if distance.precomputed:
        return lambda a, b: dense(rows)[np.ix_(blocks[a], blocks[b])].astype(np.float64)
    metrics = [distance.metric(rows[block]) for block in blocks]
    return lambda a, b: _core.pairwise_distances(metrics[a], metrics[b])


def _joined_tiles(
    between: Callable[[int, int], Floats], offset: float, joins: Integers, a: int, n_blocks: int
) -> Iterator[tuple[Floats, Floats, Integers]]:
    """The pairs of block `a` and the later ones: distances, their sums by merge, and the merges."""
    end = (a + 1) * _TILE - 1
    inner = joins[a * _TILE : end]
    within = np.triu(between(a, a)[:-1, 1:] - offset)
    yield within, within, np.maximum.accumulate(np.triu(np.tile(inner, (len(inner), 1))), axis=1)

    to_the_end = np.append(np.maximum.accumulate(inner[::-1])[::-1], 0)
    from_the_end = np.maximum.accumulate(joins[end:])
    for b in range(a + 1, n_blocks):
        tile = between(a, b)
        tile -= offset
        # A running maximum changes seldom, so long runs of columns share their merge.
        latest = from_the_end[(b - a - 1) * _TILE :][:_TILE]
        runs = np.flatnonzero(np.diff(latest, prepend=-1))
        yield tile, np.add.reduceat(tile, runs, axis=1), np.maximum.outer(to_the_end, latest[runs])
