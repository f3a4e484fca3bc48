"""The rows with infinity or NaN, which HDBSCAN sets aside under labels of their own."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bosket import _core
from bosket._data import stored_values, with_stored_values
from bosket._distance import Distance
from bosket._typing import Integers, Rows

INFINITE, MISSING = -2, -3


def set_aside(distance: Distance, rows: Rows) -> tuple[Rows, Integers]:
    """The finite rows; and for every row 0, INFINITE or MISSING."""
    flags = np.zeros(rows.shape[0], np.intp)
    has_vectors = not (distance.gower or distance.precomputed)
    if not has_vectors or np.isfinite(_core.largest_magnitude(stored_values(rows))):
        return rows, flags
    for test, flag in ((np.isinf, INFINITE), (np.isnan, MISSING)):
        marked: Any = with_stored_values(rows, test(stored_values(rows)))
        flags[marked.nonzero()[0]] = flag
    return rows[flags == 0], flags


def put_back(
    flags: Integers, values: NDArray[Any], infinite: float = INFINITE, missing: float = MISSING
) -> NDArray[Any]:
    """The values of the finite rows, in their places among all."""
    if len(values) == len(flags):
        return values
    spread = np.full((len(flags), *values.shape[1:]), missing, values.dtype)
    spread[flags == INFINITE] = infinite
    spread[flags == 0] = values
    return spread
