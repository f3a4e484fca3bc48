"""A table in any container, behind one interface: names, a block of numbers, and single columns."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from numbers import Integral
from typing import Any, TypeAlias

import narwhals.stable.v2 as nw
import numpy as np
from narwhals.dependencies import (
    get_pyarrow,
    is_pandas_like_dataframe,
    is_pandas_like_series,
    is_polars_dataframe,
)
from numpy.typing import NDArray
from sklearn.utils import check_array

from bosket._data._arrays import MOST_ROWS, canonical_csr, contiguous
from bosket._data._columns import Levels, Numbers
from bosket._data._series import FEW_ROWS, LONG_INTEGER, read_series
from bosket._passes import in_blocks, rows_in_a_block
from bosket._typing import Data, Integers, is_sparse

Name: TypeAlias = str | int

# How a column is stored. All but OTHER can be read together, as one block of numbers.
OTHER, FLOAT32, FLOAT64, INTEGER, BOOLEAN = range(5)


def _storage(dtype: Any) -> int:
    """Of a dtype of NumPy or pandas."""
    if dtype.kind == "f":
        return FLOAT32 if getattr(dtype, "subtype", dtype).itemsize == 4 else FLOAT64
    return {"i": INTEGER, "u": INTEGER, "b": BOOLEAN}.get(dtype.kind, OTHER)


def _float_type(storage: Any) -> type:
    """The narrowest that holds columns which are stored so."""
    return np.float32 if ((storage == FLOAT32) | (storage == BOOLEAN)).all() else np.float64


class Source(ABC):
    shape: tuple[int, int]
    # None for an array or a list of rows, in which text may also spell numbers.
    names: list[Name] | None = None
    is_sparse = False
    native: Any  # the table for another library's estimator: a frame, an array or a sparse matrix

    @cached_property
    def storage(self) -> NDArray[np.uint8]:
        return np.full(self.shape[1], OTHER, np.uint8)

    def block(self, positions: Integers | None) -> Any:
        """Columns that are stored as numbers, or all if None, with NaN for missing."""
        chosen = np.arange(self.shape[1]) if positions is None else positions
        columns = [np.asarray(self._series(at)) for at in chosen.tolist()]
        return np.array(columns, _float_type(self.storage[chosen])).T

    def column(self, at: int, *, unused_levels: bool = False) -> Numbers | Levels:
        return self._read(self._series(at), at, unused_levels)

    def _read(self, series: Any, at: int, unused_levels: bool) -> Numbers | Levels:
        try:
            return read_series(series, unused_levels=unused_levels)
        except (TypeError, OverflowError) as error:
            raise TypeError(
                f"Column {self.name_of(at)!r} cannot be used ({error}): the argument must be a "
                "table of strings, booleans, categories, dates and numbers. Convert or drop the "
                "column."
            ) from None

    def values(self, at: int) -> Numbers | Levels:
        """`column` for new rows, in which the dtype does not matter."""
        return self.column(at)

    def name_of(self, at: int) -> Name:
        return at if self.names is None else self.names[at]

    @abstractmethod
    def _series(self, at: int) -> Any: ...


class _Array(Source):
    """Also a sparse matrix."""

    def __init__(self, array: Any) -> None:
        self.native, self.shape = array, array.shape[:2]
        self.is_sparse = not isinstance(array, np.ndarray)

    @cached_property
    def storage(self) -> NDArray[np.uint8]:
        masked = isinstance(self.native, np.ma.MaskedArray)
        return np.full(self.shape[1], OTHER if masked else _storage(self.native.dtype), np.uint8)

    def block(self, positions: Integers | None) -> Any:
        return self.native if positions is None else self.native[:, positions]

    def _series(self, at: int) -> Any:
        return self.native[:, at]


class _Columns(Source):
    """From a dict, a list of dicts or a record array."""

    def __init__(self, columns: Mapping[Any, Any], name: str) -> None:
        self.names, self.columns = _as_names(list(columns)), list(columns.values())
        lengths = dict(zip(map(len, self.columns), self.names, strict=True))
        if len(lengths) > 1:
            listed = ", ".join(f"{column!r} has {rows}" for rows, column in lengths.items())
            raise ValueError(f"The columns of {name} differ in their number of rows: {listed}.")
        indexes = [each.index for each in self.columns if is_pandas_like_series(each)]
        if not all(index.equals(indexes[0]) for index in indexes[1:]):
            raise ValueError(
                f"The Series in {name} have different indexes. Pass pandas.DataFrame({name}) to "
                "match their rows by index, or arrays to match them by position."
            )
        self.shape = next(iter(lengths), 0), len(columns)

    @cached_property
    def native(self) -> Any:
        return np.array([[*column] for column in self.columns], object).T

    def _series(self, at: int) -> Any:
        return self.columns[at]


class _Pandas(Source):
    def __init__(self, frame: Any) -> None:
        self.native, self.shape = frame, frame.shape
        self.names = _as_names(frame.columns.to_numpy().tolist())
        self.dtypes = frame.dtypes.tolist()

    @property
    def is_sparse_matrix(self) -> bool:
        """Sparse columns may also leave out another value than zero, such as NaN."""
        return all(
            hasattr(dtype, "subtype") and dtype.kind in "iuf" and dtype.fill_value == 0
            for dtype in self.dtypes or [None]
        )

    @cached_property
    def storage(self) -> NDArray[np.uint8]:
        dtypes = self.dtypes
        if isinstance(dtypes[0], np.dtype) and dtypes.count(dtypes[0]) == len(dtypes):
            return np.full(len(dtypes), _storage(dtypes[0]), np.uint8)
        return np.array([*map(_storage, dtypes)], np.uint8)

    def block(self, positions: Integers | None) -> Any:
        frame = self.native if positions is None else self.native.take(positions, axis=1)
        storage = self.storage if positions is None else self.storage[positions]
        return frame.to_numpy(_float_type(storage))

    def _series(self, at: int) -> Any:
        return self.native.iloc[:, at]


class _Polars(Source):
    def __init__(self, frame: Any) -> None:
        self.native, self.shape, self.names = frame, frame.shape, frame.columns

    @cached_property
    def storage(self) -> NDArray[np.uint8]:
        # By selectors, since asking for the dtypes would copy the levels of every Enum.
        import polars.selectors as select
        from polars import Float32, Float64

        kinds = (
            select.by_dtype(Float32),
            select.by_dtype(Float64),
            select.integer(),
            select.boolean(),
        )
        found = {
            name: storage
            for storage, kind in zip((FLOAT32, FLOAT64, INTEGER, BOOLEAN), kinds, strict=True)
            for name in self.native.lazy().select(kind).collect_schema()
        }
        return np.array([found.get(name, OTHER) for name in self.native.columns], np.uint8)

    def block(self, positions: Integers | None) -> Any:
        frame = self.native if positions is None else self.native[:, positions.tolist()]
        storage = self.storage if positions is None else self.storage[positions]
        return frame.to_numpy().astype(_float_type(storage), copy=False)

    def values(self, at: int) -> Numbers | Levels:
        if self.shape[0] > FEW_ROWS or self.storage[at] != OTHER:
            return self.column(at)
        return self._read(self._series(at).to_list(), at, False)

    def _series(self, at: int) -> Any:
        return self.native.to_series(at)


class _Arrow(Source):
    def __init__(self, table: Any) -> None:
        self.native, self.shape, self.names = table, table.shape, table.schema.names

    @cached_property
    def storage(self) -> NDArray[np.uint8]:
        import pyarrow as pa

        known = {pa.float32().id: FLOAT32, pa.float64().id: FLOAT64, pa.bool_().id: BOOLEAN}
        found = [
            INTEGER if pa.types.is_integer(kind) else known.get(kind.id, OTHER)
            for kind in self.native.schema.types
        ]
        return np.array(found, np.uint8)

    def _series(self, at: int) -> Any:
        return self.native.column(at)


def open_table(X: Data, *, accept_sparse: bool = False, name: str = "X") -> Source:
    """The table, which must have rows and columns. No value is converted yet."""
    source = X if isinstance(X, Source) else _source_of(X, accept_sparse, name)
    if 0 in source.shape:
        check_array(np.empty(source.shape))
    if max(source.shape) > MOST_ROWS:
        raise ValueError(f"{name} has shape {source.shape}; the limit is {MOST_ROWS:,} either way.")
    return source


def open_as_given(X: Data) -> Source:
    """For another library's estimator, which may want CSC, or an array of more dimensions."""
    if (is_sparse(X) and X.format == "csc") or (isinstance(X, np.ndarray) and X.ndim > 2):
        return open_table(_Array(X))
    return open_table(X, accept_sparse=is_sparse(X))


def header_of(X: Data) -> Source:
    """A table that may have no rows, for its names and types."""
    return _source_of(X, False, "X")


def is_one_column(X: Any) -> bool:
    """Whether X is a sequence of values, and not of rows or records."""
    if isinstance(X, list | tuple) and X and isinstance(X[0], Mapping):
        return False
    has_fields = isinstance(X, np.ndarray) and X.dtype.names
    return not has_fields and len(X.shape if hasattr(X, "shape") else np.shape(X)) == 1


def _source_of(X: Any, accept_sparse: bool, name: str) -> Source:
    if isinstance(X, np.ndarray | np.void):
        return _of_array(np.atleast_1d(X) if X.dtype.names else X, name)
    if is_pandas_like_dataframe(X):
        frame = _Pandas(X)
        if not (accept_sparse and frame.is_sparse_matrix):
            return frame
        matrix = _of_sparse(X.sparse.to_coo(), accept_sparse, name)
        matrix.names = frame.names
        return matrix
    if is_sparse(X):  # before dicts, as one format is one
        return _of_sparse(X, accept_sparse, name)
    if isinstance(X, Mapping):
        one_row = 2 * sum(map(_is_column, X.values())) < len(X)
        return _Columns({key: _listed(each, one_row) for key, each in X.items()}, name)
    if isinstance(X, list | tuple) and X and all(isinstance(row, Mapping) for row in X):
        keys = dict.fromkeys(key for row in X for key in row)
        return _Columns({key: [row.get(key) for row in X] for key in keys}, name)
    if is_polars_dataframe(X):
        return _Polars(X)
    if (arrow := get_pyarrow()) and isinstance(X, arrow.Table | arrow.RecordBatch):
        return _Arrow(X if isinstance(X, arrow.Table) else arrow.table(X))
    if isinstance(nw.from_native(X, pass_through=True), nw.LazyFrame):
        raise TypeError(f"{name} is a lazy frame. Collect it first.")
    array = np.asarray(X)
    # Numbers beside text have been made text, and long integers beside floats have been rounded.
    if array.dtype.kind in "US" or (array.dtype.kind == "f" and (abs(array) >= LONG_INTEGER).any()):
        array = np.asarray(X, dtype=object)
    return _of_array(array, name)


def _of_array(array: Any, name: str) -> Source:
    if array.dtype.names and array.size == len(array):
        return _Columns({field: array.ravel()[field] for field in array.dtype.names}, name)
    if array.ndim != 2:
        raise ValueError(
            f"Expected 2D array, got {array.ndim}D array instead: {name} has shape {array.shape}. "
            "Reshape your data with reshape(-1, 1) if it is one column, or with reshape(1, -1) if "
            "it is one row."
        )
    if array.dtype.kind == "c":
        raise ValueError(f"Complex data not supported in {name}.")
    return _Array(array if np.ma.is_masked(array) else np.asarray(array))


def _of_sparse(matrix: Any, accept_sparse: bool, name: str) -> Source:
    matrix = check_array(
        matrix,
        accept_sparse="csr" if accept_sparse else False,
        dtype=[np.float64, np.float32],
        ensure_all_finite=False,
        input_name=name,
    )
    return _Array(canonical_csr(matrix))


def _is_column(value: Any) -> bool:
    is_sized = hasattr(value, "__len__") and getattr(value, "ndim", 1) > 0
    return is_sized and not isinstance(value, str | bytes | Mapping)


def _listed(value: Any, one_row: bool) -> Any:
    if not _is_column(value):
        return [value[()] if isinstance(value, np.ndarray) else value]
    if one_row and len(value) != 1:  # a field that holds a list
        return [value]
    return list(value) if isinstance(value, Sequence) else value


def _as_names(labels: list[Any]) -> list[Name]:
    if set(map(type, labels)) <= {str, int}:
        return labels
    return [int(label) if isinstance(label, Integral) else str(label) for label in labels]


def gather(
    source: Source, positions: Integers | None, converted: Mapping[int, NDArray[Any]]
) -> Any:
    """The rows, as C-ordered floats or CSR, of the columns at `positions`, or of all if None.

    Those in `converted` come from there, and all others as one block from the source. An array that
    is already in that form is not copied.
    """
    width = source.shape[1] if positions is None else len(positions)
    parts = [(at, values[:, None]) for at, values in converted.items()]
    if not converted:
        block = source.block(positions)
        if is_sparse(block):
            return block if positions is None else canonical_csr(block)
        if block.flags.c_contiguous:
            return contiguous(block, _float_type(np.array(_storage(block.dtype))))
        parts = [(0, block)]
    elif len(converted) < width:
        rest = np.delete(np.arange(width), list(converted))
        block = source.block(rest if positions is None else positions[rest])
        starts = [0, *(np.flatnonzero(np.diff(rest) > 1) + 1).tolist()]
        runs = zip(starts, [*starts[1:], len(rest)], strict=True)
        parts += [(int(rest[begin]), block[:, begin:end]) for begin, end in runs]
    storage = np.array([_storage(part.dtype) for _, part in parts])
    rows: NDArray[Any] = np.empty((source.shape[0], width), _float_type(storage))

    def fill(block: slice) -> None:  # its rows stay in the cache while their columns come in
        for at, part in parts:
            rows[block, at : at + part.shape[1]] = part[block]

    in_blocks(len(rows), fill, rows_in_a_block(width))
    return rows
