"""Matrices that the user has computed, with what rounding and shortcuts have left in them."""

import numpy as np

from bosket import _core
from bosket._data import locate, stored_values, with_stored_values
from bosket._memory import require_distances
from bosket._typing import Reals, Rows, Sparse, is_sparse

# A distance from dot products is off by the square root of their rounding.
_ROOT_OF_ROUNDING = 1e-2


def as_distances(rows: Rows, name: str, *, square: bool, infinite: bool) -> Rows:
    """`as_pairs` for distances, which among the training rows are symmetric and 0 to themselves."""
    rows, largest = as_pairs(rows, name, "distances", square=square, infinite=infinite)
    if square and not is_sparse(rows):
        _check_square(rows, name, largest)
    return rows


def as_pairs(
    rows: Rows, name: str, what: str, *, square: bool, infinite: bool = False
) -> tuple[Rows, float]:
    """The matrix with both triangles filled and nothing below zero, and its largest finite entry.

    It is copied only if it changes. `square` says that the rows are the training rows, and
    `infinite` that infinity is no edge.
    """
    if square and rows.shape[0] != rows.shape[1]:
        raise ValueError(f"Precomputed {what} must be square, but {name} is {rows.shape}.")
    if rows.shape[0] == rows.shape[1]:
        rows = _mirrored(rows, among_themselves=square)
    values = stored_values(rows)
    if not np.isfinite(largest := _core.largest_magnitude(values)):
        wrong = ~np.isfinite(values) & ~(infinite & (values > 0))
        if wrong.any():
            raise ValueError(
                f"{name} has {locate(rows, wrong)}. Fill it in. Only DBSCAN, OPTICS and HDBSCAN "
                "do without some distances, for which they take infinity."
            )
        largest = _core.largest_magnitude(values[np.isfinite(values)])
    tolerance = rounding_of(largest)
    if values.size and (least := values.min()) < 0:
        if least < -tolerance:
            raise ValueError(
                f"Negative values in data: {name} has {locate(rows, values < -tolerance)}, but "
                f"precomputed {what} must be 0 or more."
            )
        rows = with_stored_values(rows, np.maximum(values, 0))
    return rows, largest


def rounding_of(largest: float) -> float:
    """What float32 may leave: a share of the largest distance, or of a similarity of 1."""
    return max(1e-6 * largest, min(2e-6, 1e-3 * largest))


def _check_square(rows: Reals, name: str, largest: float) -> None:
    if (diagonal := rows.diagonal()).max() > _ROOT_OF_ROUNDING * largest:
        row = int(diagonal.argmax())
        raise ValueError(
            f"Row {row} of {name} is at distance {diagonal[row]:g} from itself. If these are "
            "similarities, turn them into distances."
        )
    if pair := _core.find_asymmetry(rows, rounding_of(largest)):
        raise ValueError(
            f"Precomputed distances must be symmetric, but {name}{list(pair)} is {rows[pair]:g} "
            f"and its mirror image {rows[pair[::-1]]:g}. Give one triangle alone, or the mean of "
            "the matrix and its transpose."
        )


def _mirrored(rows: Rows, *, among_themselves: bool) -> Rows:
    """A square matrix of which one triangle is zeros, NaN or absent, filled from the other."""
    if is_sparse(rows):
        offsets = rows.indices - np.repeat(np.arange(rows.shape[0]), np.diff(rows.indptr))
        if not among_themselves or (offsets > 0).any() == (offsets < 0).any():
            return rows
        # From coordinates, as a sum would drop the stored zeros, which are distances.
        own, off = rows.tocoo(), offsets != 0
        ends = np.r_[own.row, own.col[off]], np.r_[own.col, own.row[off]]
        return type(rows)((np.r_[own.data, own.data[off]], ends), rows.shape)
    if not among_themselves and (rows.diagonal() > 0).any():
        return rows
    for upper in (rows, rows.T):
        if _is_blank_below(upper) and not _is_blank_below(upper.T):
            filled = np.triu(upper, 1)
            filled += filled.T
            np.fill_diagonal(filled, np.nan_to_num(upper.diagonal()))
            return np.ascontiguousarray(filled)
    return rows


def _is_blank_below(matrix: Reals) -> bool:
    return not any((abs(matrix[at, :at]) > 0).any() for at in range(len(matrix) - 1, 0, -1))


def with_zeros_filled_in(matrix: Sparse) -> Reals:
    """Sparse distances as dense ones, where a pair that is not stored is at distance 0.

    Two such samples are equally far from every other. In a neighbour graph they are not.
    """
    require_distances(*matrix.shape, "Pass the samples and their metric instead.")
    distances = matrix.toarray()
    tolerance = _ROOT_OF_ROUNDING * distances.max()
    for sample, row in enumerate(distances):
        other = int(row.argmin())  # the first of its duplicates
        if abs(row - distances[other]).max() > tolerance:
            raise ValueError(
                f"X stores no distance between samples {sample} and {other}, which are not "
                "duplicates. This index needs every distance, which a neighbour graph lacks. Pass "
                "the samples and their metric instead."
            )
    _check_square(distances, "X", float(distances.max()))
    return distances


def as_training_graph(rows: Sparse) -> Sparse:
    """A square sparse matrix as `fit` reads it."""
    graph = _mirrored(rows, among_themselves=True)
    assert is_sparse(graph)
    return graph


def with_zero_diagonal(graph: Sparse) -> Sparse:
    """With each row as its own neighbour. A sum would drop the stored zeros."""
    own, every = graph.tocoo(), np.arange(graph.shape[0])
    off = own.row != own.col
    ends = np.r_[own.row[off], every], np.r_[own.col[off], every]
    return type(graph)((np.pad(own.data[off], (0, len(every))), ends), graph.shape)
