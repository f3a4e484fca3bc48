"""The limits of bins, as short decimals that part the training rows as the bins do."""

from collections.abc import Callable

import numpy as np

from bosket._data import as_dense, short_cut
from bosket._typing import Floats
from bosket.tree._flat import FlatTree, tested_columns
from bosket.tree._training import Training


def with_short_cuts(tree: FlatTree, training: Training, weights: Floats | None) -> FlatTree:
    """The tree itself gets them, so that `predict`, the rules and the SQL agree."""
    return with_cuts(tree, training, weights, short_cut)


def with_cuts(
    tree: FlatTree,
    training: Training,
    weights: Floats | None,
    between: Callable[[float, float], float],
) -> FlatTree:
    """Each limit of a float64 column is chosen anew from the training values on either side."""
    moved, schema = tree.copy(), training.schema
    nodes, steps = moved["nodes"], moved["steps"] = tree["nodes"].copy(), tree["steps"].copy()
    of_steps = nodes["column"].repeat(np.diff(tree["step_starts"])) if len(steps) else np.zeros(0)
    for at in tested_columns(tree).tolist():
        if not schema.holds_numbers[at] or schema.float32[at]:
            continue
        column = as_dense(training.rows[:, [at]]).ravel()
        values = np.unique(column if weights is None else column[weights > 0])
        values = values[~np.isnan(values)]
        for limits, columns in (nodes["threshold"], nodes["column"]), (steps["limit"], of_steps):
            own = np.flatnonzero((columns == at) & np.isfinite(limits))
            for place, above in zip(own, values.searchsorted(limits[own], "right"), strict=True):
                if 0 < above < len(values):
                    limits[place] = between(*values[above - 1 : above + 1].tolist())
    return moved
