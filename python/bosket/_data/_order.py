"""The order in which to show classes and clusters."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bosket._data._labels import find_labels
from bosket._data._sources import open_table
from bosket._typing import Integers


def declared_order(labels: Any, distinct: NDArray[Any]) -> Integers | None:
    """The positions in `distinct` by the categories of the labels' dtype, if it declares any."""
    if not hasattr(labels, "dtype") or isinstance(labels.dtype, np.dtype):
        return None
    found: Any = open_table({"labels": labels}).column(0, unused_levels=True)
    if not getattr(found, "declared", False):
        return None
    return np.argsort(find_labels(distinct, found.levels), kind="stable")
