"""Matrices that the user has computed, with what rounding and shortcuts have left in them."""

import numpy as np

from bosket import _core
from bosket._data import locate, stored_values, with_stored_values
from bosket._typing import Reals, Rows, is_sparse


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
    # A distance from dot products is the square root of their rounding.
    if (diagonal := rows.diagonal()).max() > 1e-2 * largest:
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
