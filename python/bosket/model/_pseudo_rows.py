"""Rows that stand for those which a concept tree has taken in."""

import numpy as np

from bosket._typing import Floats
from bosket.model._concepts import Attribute, Concepts, slots


def pseudo_rows(tree: Concepts, old: list[Attribute], new: list[Attribute]) -> Floats:
    """Encoded rows with each leaf's level counts, means and squared deviations.

    The tree has the slots of `new` and the acuities of `old`. The rows of a leaf are all but equal,
    so it matters little which of them gets which value.
    """
    leaves = np.flatnonzero(tree.children == 0)
    sizes = tree.sizes[leaves]
    leaf_of_row = np.repeat(np.arange(len(leaves)), sizes)
    firsts = sizes.cumsum() - sizes
    ranks = np.arange(len(leaf_of_row)) - firsts[leaf_of_row]
    rows = np.full((len(ranks), len(new)), np.nan)
    for at, slot in enumerate(slots(new)):
        if isinstance(slot, slice):
            counts = tree.counts[leaves, slot]
            holders, levels = counts.nonzero()
            known = ranks < counts.sum(axis=1)[leaf_of_row]
            rows[known, at] = np.repeat(levels, counts[holders, levels])
        elif old[at]["kind"] == "normal":
            count, mean, squares = tree.moments[leaves, slot][leaf_of_row].T
            # n evenly spaced values have the squared deviations (n^3 - n) / 12 times their step's.
            step = np.sqrt(12 * squares / np.maximum(count**3 - count, 1))
            center, acuity = old[at]["points"]
            values = center + acuity * (mean + step * (ranks - (count - 1) / 2))
            rows[:, at] = np.where(ranks < count, values, np.nan)
    return rows
