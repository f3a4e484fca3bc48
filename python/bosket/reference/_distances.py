"""Each distance by its formula. Columns are summed in order, which fixes the rounding."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from bosket._data import as_dense
from bosket._distance import EUCLIDEAN, Distance, GowerState, MetricLike, listed
from bosket._typing import Data, Floats, Rows, is_sparse
from bosket.metrics._pairwise import all_pairs, read_pair

EARTH_RADIUS = 6_371_008.8


def _scalar(function: Callable[..., float]) -> Callable[..., Floats]:
    """The C library's function on each element: NumPy's own may differ in the last bit."""
    return np.vectorize(function, otypes=[np.float64])


_sin, _asin, _log1p = _scalar(math.sin), _scalar(math.asin), _scalar(math.log1p)
_pow, _remainder = _scalar(math.pow), _scalar(math.remainder)


def pairwise_distances(
    X: Data,
    Y: Data | None = None,
    metric: MetricLike = "euclidean",
    *,
    n_jobs: int | None = None,
    ensure_all_finite: bool = True,
    **kwds: Any,
) -> Floats:
    """The twin of `bosket.metrics.pairwise_distances`."""
    distance, rows, others = read_pair(X, Y, metric, kwds)
    if distance.precomputed:
        return as_dense(rows)
    return all_pairs(distance, rows, others, partial(distances, distance, lenient=True))


def distances(distance: Distance, rows: Rows, others: Rows, lenient: bool = False) -> Floats:
    """The matrix from each of `rows` to each of `others`. Precomputed `rows` are that matrix."""
    if distance.precomputed and rows is others and not is_sparse(rows):
        upper = np.triu(as_dense(rows), 1)
        return upper + upper.T
    if distance.precomputed:
        return _with_absent_pairs_far(rows)
    if distance.function is not None:
        columns = listed(others)
        called = [[distance.function(a, b) for b in columns] for a in listed(rows)]
        return np.maximum(called, 0.0)

    A, B = as_dense(rows), as_dense(others)
    if distance.gower_state is not None:
        return _gower(A, B, distance.gower_state, same_rows=rows is others, lenient=lenient)
    if distance.whitening is not None:
        A, B = (_whitened(each, *distance.whitening) for each in (A, B))
    elif distance.name == "correlation":
        A, B = (each - each.mean(axis=1, keepdims=True) for each in (A, B))
    elif distance.name == "jensenshannon":
        A, B = (each / each.cumsum(axis=1)[:, -1:] for each in (A, B))

    def fold(term: Callable[[Floats, Floats], Any], combine: np.ufunc = np.add) -> Floats:
        total = np.zeros((len(A), len(B)))
        for a, b in zip(A.T, B.T, strict=True):
            combine(total, term(a[:, None], b[None, :]), out=total)
        return total

    match distance.name:
        case "euclidean" | "seuclidean" | "mahalanobis":
            return np.sqrt(fold(lambda a, b: (a - b) ** 2))
        case "sqeuclidean":
            return fold(lambda a, b: (a - b) ** 2)
        case "manhattan":
            return fold(lambda a, b: abs(a - b))
        case "chebyshev":
            return fold(lambda a, b: abs(a - b), np.maximum)
        case "minkowski":
            largest = fold(lambda a, b: abs(a - b), np.maximum)
            unit = np.where(largest > 0, largest, 1)
            powers = fold(lambda a, b: _pow(abs(a - b) / unit, distance.p))
            return largest * _pow(powers, 1 / distance.p)
        case "cosine" | "correlation":
            dot = fold(np.multiply)
            squared = (dot / squared_lengths(A)[:, None]) * (dot / squared_lengths(B))
            return np.asarray(1 - np.sign(dot) * np.minimum(np.sqrt(squared), 1))
        case "hamming":
            return fold(np.not_equal) / len(A.T)
        case "jaccard":
            return fold(np.logical_xor) / np.maximum(fold(np.logical_or), 1)
        case "dice":
            sizes = (A != 0).sum(axis=1)[:, None] + (B != 0).sum(axis=1)
            return np.asarray(fold(np.logical_xor) / np.maximum(sizes, 1))
        case "canberra":
            return fold(lambda a, b: _ratio(abs(a - b), abs(a) + abs(b)))
        case "braycurtis":
            return _ratio(fold(lambda a, b: abs(a - b)), fold(lambda a, b: abs(a + b)))
        case "jensenshannon":
            twice = fold(lambda a, b: _divergence(a, b) + _divergence(b, a))
            return np.sqrt(np.maximum(twice, 0) / 2)
        case "haversine":
            return _great_circle(A, B, quarter_turn=math.pi / 2, radius=1)
        case _:
            return _great_circle(A, B, quarter_turn=90, radius=EARTH_RADIUS)


@np.errstate(divide="ignore", invalid="ignore")
def _ratio(numerator: Floats, denominator: Floats) -> Floats:
    return np.where(numerator == 0, 0, numerator / denominator)


def _divergence(a: Floats, b: Floats) -> Floats:
    """a log(a / m), where m is the mean of a and b."""
    skew = _ratio(a - b, a + b)
    return a * _log1p(np.where(skew > -1, skew, 0))


def _whitened(rows: Floats, origin: Floats, transform: Floats) -> Floats:
    if transform.ndim == 1:
        return (rows - origin) / transform
    return np.asarray(
        sum(np.outer(*pair) for pair in zip((rows - origin).T, transform, strict=True))
    )


def distances_among(distance: Distance, rows: Rows) -> Floats:
    """The square matrix, with the pairs that a sparse one lacks at infinity."""
    between = distances(distance, rows, rows)
    between[np.isnan(between)] = np.inf
    np.fill_diagonal(between, 0)
    return between


def squared_lengths(rows: Floats) -> Floats:
    return np.cumsum(rows**2, axis=1)[:, -1]


@np.errstate(over="ignore", invalid="ignore")
def _gower(A: Floats, B: Floats, state: GowerState, *, same_rows: bool, lenient: bool) -> Floats:
    totals, weights = np.zeros((2, len(A), len(B)))
    for at, (a, b) in enumerate(zip(A.T[:, :, None], B.T, strict=True)):
        both_no = (a == 0) & (b == 0) & ~np.isnan(state["noes"][at])
        weight = np.where(np.isnan(a - b) | both_no, 0, state["weights"][at])
        totals += weight * np.fmin(abs(a - b) / state["ranges"][at], 1)
        weights += weight
    between: Floats = totals / weights
    for a, b in [] if lenient else np.argwhere(weights == 0):
        between[a, b] = not np.array_equal(A[a], B[b], equal_nan=True)
    if same_rows:
        np.fill_diagonal(between, 0)
    return between


def _great_circle(A: Floats, B: Floats, quarter_turn: float, radius: float) -> Floats:
    to_radians = math.pi / 2 / quarter_turn

    def wrapped(angle: Floats) -> Floats:
        return _remainder(angle, 4 * quarter_turn)

    def cos(latitude: Floats) -> Floats:
        return _sin((quarter_turn - abs(latitude)) * to_radians)

    north_a, north_b = (np.clip(a, -quarter_turn, quarter_turn) for a in (A[:, :1], B[:, 0]))
    north = _sin((north_a - north_b) * to_radians / 2)
    east = _sin(wrapped(wrapped(A[:, 1:]) - wrapped(B[:, 1])) * to_radians / 2)
    haversine = north**2 + cos(north_a) * cos(north_b) * east**2
    return 2 * radius * _asin(np.sqrt(np.minimum(haversine, 1)))


def _with_absent_pairs_far(matrix: Rows) -> Floats:
    if not is_sparse(matrix):
        return np.array(matrix, dtype=np.float64)
    stored = matrix.tocoo()
    full = np.full(matrix.shape, np.nan)  # compares as neither near nor equal, even to infinity
    full[stored.row, stored.col] = stored.data
    return full


def euclidean_distances(rows: Rows, centers: Floats) -> Floats:
    return distances(EUCLIDEAN, rows, centers)
