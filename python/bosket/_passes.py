"""NumPy's passes over many rows, in blocks on the threads of the current job."""

from collections.abc import Callable
from functools import reduce
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from bosket import _core

T = TypeVar("T")

_BLOCK = 2**16  # values, which stay in the cache and repay a call from the core


def in_blocks(n_rows: int, visit: Callable[[slice], T], block: int = _BLOCK) -> list[T]:
    """What `visit` gives for each block of rows, in their order."""
    if n_rows <= block:
        return [visit(slice(None))]
    found: dict[int, T] = {}
    _core.run_blocks(
        n_rows, block, lambda begin, end: found.update({begin: visit(slice(begin, end))})
    )
    return [found[begin] for begin in sorted(found)]


def rows_in_a_block(width: int) -> int:
    return max(_BLOCK // max(width, 1), 256)


def take(table: NDArray[Any], positions: NDArray[Any]) -> NDArray[Any]:
    """`table[positions]`, for positions that exist."""
    if len(positions) <= (block := rows_in_a_block(table[:1].size)):
        return table.take(positions, axis=0)
    taken = np.empty((len(positions), *table.shape[1:]), table.dtype)
    table = np.ascontiguousarray(table)  # or each block would copy it
    in_blocks(len(taken), lambda at: table.take(positions[at], 0, taken[at], "wrap"), block)
    return taken


def bincount(
    codes: NDArray[Any], weights: NDArray[Any] | None, least: int, size: int
) -> NDArray[Any]:
    """The count or the weight of each of `size` codes from `least` on."""

    def count(at: slice) -> NDArray[Any]:
        offsets = np.subtract(codes[at], least, dtype=np.intp) if least else codes[at]
        return np.bincount(offsets, None if weights is None else weights[at], size)

    return reduce(np.add, in_blocks(len(codes), count, max(_BLOCK, 16 * size)))
