"""Dendrograms in SciPy's format."""

import numpy as np

from bosket._typing import Floats, Integers


def merges_up_to(linkage_matrix: Floats, height: float) -> int:
    """The number of merges that come before the first one above the height."""
    higher = linkage_matrix[:, 2] > height
    return int(higher.argmax()) if higher.any() else len(higher)


def with_all_rows(matrix: Floats, numbers: Integers, n_rows: int) -> Floats:
    """A linkage matrix of the rows with these numbers, which the others then join at infinity."""
    others = np.delete(np.arange(n_rows), numbers)
    steps = np.arange(len(matrix), n_rows - 1)
    late = np.column_stack([others, n_rows + steps - 1, np.full(len(steps), np.inf), steps + 2])
    whole = np.vstack([matrix, late])
    names = np.r_[numbers, n_rows + np.arange(len(matrix))]
    whole[: len(matrix), :2] = names[matrix[:, :2].astype(np.intp)]
    return whole
