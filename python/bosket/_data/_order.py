"""The order in which to show classes and clusters."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bosket._data._labels import find_labels
from bosket._typing import Integers


def is_ordered(labels: Any) -> bool:
    """Whether their dtype ranks them, as do pandas' ordered categoricals and polars' Enum."""
    dtype = getattr(labels, "dtype", None)
    return bool(getattr(dtype, "ordered", type(dtype).__name__ == "Enum"))


def declared_order(labels: Any, distinct: NDArray[Any]) -> Integers | None:
    """The positions in `distinct` by the categories of the labels' dtype, if it declares any."""
    levels: Any = getattr(getattr(labels, "dtype", None), "categories", None)
    if not hasattr(levels, "to_list"):  # as have those of pandas, and of polars' Enum
        return None
    return np.argsort(find_labels(distinct, levels.to_list()), kind="stable")
