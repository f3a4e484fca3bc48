"""Names for the types that recur in signatures."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, Protocol, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

if TYPE_CHECKING:
    from typing_extensions import TypeIs

Floats: TypeAlias = NDArray[np.float64]
Reals: TypeAlias = NDArray[np.floating[Any]]
Integers: TypeAlias = NDArray[np.signedinteger[Any]]
Booleans: TypeAlias = NDArray[np.bool_]


class Shaped(Protocol):
    """A data frame, a series, a sparse matrix or a Dask collection."""

    @property
    def shape(self) -> tuple[Any, ...]: ...


class Sparse(Protocol):
    """What bosket uses of SciPy's CSR arrays and matrices, which have no annotations."""

    shape: tuple[int, int]
    format: str
    ndim: int
    size: int  # of the stored values
    dtype: np.dtype[Any]
    data: Reals
    indices: Integers
    indptr: Integers
    T: Any

    def __init__(self, parts: Any, shape: tuple[int, int], /) -> None: ...
    def __getitem__(self, key: Any, /) -> Self: ...
    def __add__(self, other: Any, /) -> Self: ...
    def __matmul__(self, other: Any, /) -> Any: ...
    def astype(self, dtype: Any, /) -> Self: ...
    def diagonal(self) -> Reals: ...
    def copy(self) -> Self: ...
    def toarray(self) -> Reals: ...
    def tocoo(self) -> Any: ...


# What a user passes for a table, a target, labels or weights.
Data: TypeAlias = ArrayLike | Shaped | Sequence[Any] | Mapping[Any, Any]
# What the reader makes of a table: a C-ordered float32 or float64 array, or a canonical CSR matrix.
Rows: TypeAlias = Reals | Sparse

RandomStateLike: TypeAlias = int | np.random.RandomState | None
WeightType: TypeAlias = Literal["auto", "frequency", "relative"]
Noise: TypeAlias = Literal["cluster", "drop"]
Algorithm: TypeAlias = Literal["auto", "ball_tree", "kd_tree", "brute"]
HandleUnknown: TypeAlias = Literal["auto", "missing"]


def is_sparse(rows: object) -> "TypeIs[Sparse]":
    return bool(sparse.issparse(rows))
