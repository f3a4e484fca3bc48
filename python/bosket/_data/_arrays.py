"""Rows as the core reads them: a C-ordered float array, or a canonical CSR matrix."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from bosket import _core
from bosket._typing import Booleans, Data, Floats, Reals, Rows, Sparse, is_sparse

MOST_ROWS = 2**31 - 2


def contiguous(values: Data, dtype: DTypeLike | None = None) -> NDArray[Any]:
    """The values as the core can read them in place, copied only if they must be."""
    array = np.asarray(values, dtype, order="C")
    return array if array.flags.aligned else array.copy()


def canonical_csr(matrix: Any) -> Any:
    matrix = copy.copy(matrix)  # the check may replace attributes, though it writes to no array
    matrix.check_format(full_check=True)
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    matrix.data = contiguous(matrix.data)
    return matrix


def sparse_view(matrix: Sparse) -> _core.SparseRows:
    return _core.SparseRows(
        contiguous(matrix.indptr, np.int64),
        contiguous(matrix.indices, np.int32),
        matrix.data,
        matrix.shape[1],
    )


def native_rows(rows: Rows) -> "Reals | _core.SparseRows":
    return sparse_view(rows) if is_sparse(rows) else rows


def stored_values(rows: Rows) -> Reals:
    return rows.data if is_sparse(rows) else rows


def with_stored_values(rows: Rows, values: NDArray[Any]) -> Rows:
    if not is_sparse(rows):
        return values
    return type(rows)((values, rows.indices, rows.indptr), rows.shape)


def are_equal(matrix: Rows, other: Rows) -> bool:
    """Whether both are sparse, and store the same entries."""
    parts = "indptr", "indices", "data"
    return (
        is_sparse(matrix)
        and is_sparse(other)
        and all(np.array_equal(getattr(matrix, part), getattr(other, part)) for part in parts)
    )


def dense(rows: Rows) -> Reals:
    return rows.toarray() if is_sparse(rows) else rows


def as_dense(rows: Rows) -> Floats:
    """In float64."""
    return np.asarray(dense(rows), dtype=np.float64)


@np.errstate(invalid="ignore")
def finite_rows(rows: Rows) -> Booleans:
    return np.asarray(np.isfinite(rows @ np.zeros(rows.shape[1], rows.dtype)))


def locate(rows: Rows, wrong: Any, columns: Sequence[Any] = ()) -> str:
    """Describe the first value that `wrong`, a mask over the stored values, marks."""
    at = int(np.argmax(wrong))
    if is_sparse(rows):
        row, column = int(np.searchsorted(rows.indptr, at, side="right")) - 1, int(rows.indices[at])
    else:
        row, column = divmod(at, rows.shape[1])
    value = stored_values(rows).flat[at]
    shown = "NaN" if np.isnan(value) else f"{value:g}"
    return f"{shown} in row {row}, column {columns[column] if columns else column!r}"


def refuse_infinity(rows: Rows, columns: Sequence[Any]) -> None:
    """In a table that may have missing values."""
    if (infinite := np.isinf(stored_values(rows))).any():
        where = locate(rows, infinite, columns)
        raise ValueError(f"X has {where}. Replace infinity by a number, or by NaN for missing.")
