"""From what users pass to the arrays that the core reads."""

import copy
import math
from collections.abc import Sequence
from numbers import Integral
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import DTypeLike, NDArray
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils import check_array
from sklearn.utils.validation import validate_data

from bosket import _core
from bosket._parameters import integer
from bosket._typing import Booleans, Data, Floats, Rows

MOST_ROWS = 2**31 - 2
_LARGEST = float(np.finfo(np.float64).max)
_MISSING = "Drop or fill missing and infinite values."
_DATES = "Convert it to a number in the unit that distances should have, such as seconds."


def read_rows(
    X: Data,
    estimator: BaseEstimator | None = None,
    *,
    reset: bool = True,
    name: str = "X",
    accept_sparse: bool = True,
    finite: bool = True,
) -> Rows:
    """A table of numbers as C-ordered float32 or float64, or as canonical CSR.

    Nothing is copied that is already in that form. With an `estimator`, its columns are recorded
    if `reset` is true, and otherwise compared with the recorded ones.
    """
    numbers, columns = _as_numbers(X, name)
    rows = check_array(
        numbers,
        accept_sparse="csr" if accept_sparse else False,
        dtype=[np.float64, np.float32],
        order="C",
        ensure_all_finite=False,
        estimator=estimator,
        input_name=name,
    )
    if estimator is not None:
        validate_data(estimator, X if columns else rows, reset=reset, skip_check_array=True)
        # scikit-learn looks only at names that are strings.
        if reset and columns and not hasattr(estimator, "feature_names_in_"):
            estimator._column_keys_ = list(columns)
        refuse_moved_columns(getattr(estimator, "_column_keys_", ()), columns, name)
    if max(rows.shape) > MOST_ROWS:
        raise ValueError(f"{name} has shape {rows.shape}; the limit is {MOST_ROWS:,} either way.")
    rows = _canonical(rows) if sparse.issparse(rows) else contiguous(rows)
    _check_values(rows, name, columns, finite=finite, refuse_tiny=reset)
    return rows


def check_columns_of_start(start: Data, estimator: BaseEstimator, name: str) -> None:
    """A frame of centres must have the columns of X, if that has names too."""
    if hasattr(start, "columns") and vars(estimator).keys() & {
        "feature_names_in_",
        "_column_keys_",
    }:
        read_rows(start, estimator, reset=False, name=name)


def refuse_moved_columns(fitted: Sequence[Any], given: Sequence[Any], name: str = "X") -> None:
    """Columns may be taken by their place, unless one of the fitted names stands elsewhere."""
    places = {column: at for at, column in enumerate(fitted)} if given else {}
    for at, column in enumerate(given):
        if places.get(column, at) != at:
            raise ValueError(
                f"Column {column!r} of {name} is at place {at}, but was at {places[column]} in the "
                "training table. The columns must be the same, in the same order."
            )


def _as_numbers(X: Data, name: str) -> tuple[Data, Sequence[Any]]:
    """X in a form that `check_array` reads rightly, and its column names if it has any."""
    if isinstance(X, np.ndarray) and X.dtype.kind in "mM":
        raise ValueError(f"{name} holds {X.dtype}. {_DATES}")
    if isinstance(X, list | tuple):
        given, X = X, np.asarray(X)
        if X.dtype.kind == "f" and (np.abs(X) >= 2**53).any():  # integers may have been rounded
            X = np.asarray(given, dtype=object)
    if np.ma.is_masked(X):
        return X.astype(np.float64).filled(np.nan), ()
    frame = nw.from_native(X, eager_only=True, pass_through=True)
    if not isinstance(frame, nw.DataFrame):
        if isinstance(X, np.ndarray) and X.ndim == 2 and _may_not_convert(X):
            for at, values in enumerate(np.asarray(X).T):
                _check_convertible(values, at, name)
        return X, ()
    for column, dtype in frame.schema.items():
        if dtype.is_temporal():
            raise ValueError(f"Column {column!r} of {name} holds dates or times. {_DATES}")
        if dtype in (nw.Int64, nw.UInt64) or not (dtype.is_numeric() or dtype == nw.Boolean):
            series = frame.get_column(column)
            _check_convertible(series.drop_nulls().to_numpy(), column, name)
            if not dtype.is_numeric() and series.null_count():
                row = series.is_null().arg_true()[0]
                raise ValueError(f"{name} has NaN in row {row}, column {column!r}. {_MISSING}")
    return X, frame.columns


def _has_long_integers(values: NDArray[Any]) -> bool:
    if values.dtype.kind not in "iu" or values.itemsize < 8 or values.size == 0:
        return False
    return max(int(values.max()), -int(values.min())) > 2**53


def _may_not_convert(values: NDArray[Any]) -> bool:
    return values.dtype.kind in "OSU" or _has_long_integers(values)


def _check_convertible(values: NDArray[Any], column: object, name: str) -> None:
    where = f"Column {column!r} of {name}"
    types = set(map(type, values)) if values.dtype == object else {values.dtype.type}
    if types & {np.datetime64, np.timedelta64}:
        raise ValueError(f"{where} holds dates or times. {_DATES}")
    try:
        numbers = values.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise type(error)(
            f"{where} does not hold numbers ({error}). Drop or encode it, or use a method that "
            "takes metric='gower', such as KMedoids."
        ) from None
    may_be_rounded = (
        any(issubclass(each, Integral) for each in types) and (np.abs(numbers) >= 2**53).any()
    )
    if may_be_rounded and len(np.unique(numbers)) < len(set(values[numbers == numbers].tolist())):
        raise ValueError(
            f"{where} has integers so large that float64 cannot tell them all apart. Subtract "
            "their minimum first."
        )


def contiguous(values: Data, dtype: DTypeLike | None = None) -> NDArray[Any]:
    """The values as the core can read them in place, copied only if they must be."""
    return np.require(values, dtype, ["C_CONTIGUOUS", "ALIGNED"])


def _canonical(matrix: Rows) -> Rows:
    matrix = copy.copy(matrix)  # the check may replace attributes, though it writes to no array
    matrix.check_format(full_check=True)
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    matrix.data = contiguous(matrix.data)
    return matrix


def stored_values(rows: Rows) -> Rows:
    return rows.data if sparse.issparse(rows) else rows


def as_dense(rows: Rows) -> Floats:
    return np.asarray(rows.toarray() if sparse.issparse(rows) else rows, dtype=np.float64)


@np.errstate(invalid="ignore")
def finite_rows(rows: Rows) -> Booleans:
    return np.asarray(np.isfinite(rows @ np.zeros(rows.shape[1], rows.dtype)))


def locate(rows: Rows, wrong: Any, columns: Sequence[Any] = ()) -> str:
    """Describe the first value that `wrong`, a mask over the stored values, marks."""
    at = int(np.argmax(wrong))
    if sparse.issparse(rows):
        row, column = int(np.searchsorted(rows.indptr, at, side="right")) - 1, int(rows.indices[at])
    else:
        row, column = divmod(at, rows.shape[1])
    value = stored_values(rows).flat[at]
    shown = "NaN" if np.isnan(value) else f"{value:g}"
    return f"{shown} in row {row}, column {columns[column] if columns else column!r}"


def _check_values(
    rows: Rows, name: str, columns: Sequence[Any], *, finite: bool, refuse_tiny: bool
) -> None:
    values = stored_values(rows)
    largest = _core.largest_magnitude(values)
    if not math.isfinite(largest) and not finite:
        largest = _core.largest_magnitude(values[np.isfinite(values)])
    if not math.isfinite(largest):
        where = locate(rows, ~np.isfinite(values), columns)
        raise ValueError(f"{name} has {where}. {_MISSING}")
    # Squared differences, summed over the whole table, must stay within float64.
    if largest > math.sqrt(_LARGEST / 4 / max(values.size, 1)):
        where = locate(rows, np.abs(values) == largest, columns)
        raise ValueError(f"{name} has {where}, which is too large to square. Rescale the data.")
    if refuse_tiny and 0 < largest < 1e-153:
        raise ValueError(f"The values of {name} are too small to square. Rescale the data.")


def check_cluster_count(n_clusters: int, n_rows: int) -> None:
    integer(1).check("n_clusters", n_clusters)
    if n_clusters > n_rows:
        raise ValueError(f"n_samples={n_rows} should be >= n_clusters={n_clusters}.")


def sparse_view(matrix: Rows) -> _core.SparseRows:
    return _core.SparseRows(
        contiguous(matrix.indptr, np.int64),
        contiguous(matrix.indices, np.int32),
        matrix.data,
        matrix.shape[1],
    )


def read_weights(sample_weight: Data, n_rows: int, name: str = "sample_weight") -> Floats | None:
    """One weight for each row, or None where the user gave none."""
    if sample_weight is None:
        return None
    if np.isscalar(sample_weight):
        sample_weight = np.full(n_rows, sample_weight)
    weights: Floats = check_array(
        sample_weight, ensure_2d=False, dtype=np.float64, ensure_all_finite=False, input_name=name
    )
    if weights.shape != (n_rows,):
        raise ValueError(f"{name} has shape {weights.shape}, but there are {n_rows} rows.")
    if (wrong := ~np.isfinite(weights) | (weights < 0)).any():
        row = int(wrong.argmax())
        raise ValueError(
            f"{name} is {weights[row]:g} in row {row}; weights must be finite and not negative."
        )
    if weights.max() == 0:
        raise ValueError(f"{name} is zero in every row; at least one weight must be positive.")
    if not 1e-100 <= weights.max() <= 1e100:
        raise ValueError(f"The largest {name} must lie between 1e-100 and 1e100. Rescale them.")
    return contiguous(weights)
