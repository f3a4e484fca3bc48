"""The limits of bins, as short decimals that part the training rows as the bins do."""

from collections.abc import Callable

import numpy as np

from bosket._data import dense, short_cut
from bosket._passes import in_blocks
from bosket._typing import Floats, Reals
from bosket.tree._flat import FlatTree, tested_columns
from bosket.tree._training import Training


def with_short_cuts(tree: FlatTree, training: Training, weights: Floats | None) -> FlatTree:
    """The tree itself gets them, so that `predict`, the rules and the SQL agree."""
    return with_cuts(tree, training, weights, short_cut, keep_whole=True)


def with_cuts(
    tree: FlatTree,
    training: Training,
    weights: Floats | None,
    between: Callable[[float, float], float],
    keep_whole: bool = False,
) -> FlatTree:
    """Each limit of a float64 column is chosen anew from the training values on either side."""
    moved, schema, rows = tree.copy(), training.schema, dense(training.rows)
    nodes, steps = moved["nodes"], moved["steps"] = tree["nodes"].copy(), tree["steps"].copy()
    of_steps = nodes["column"].repeat(np.diff(tree["step_starts"])) if len(steps) else np.zeros(0)
    limits = np.concatenate([nodes["threshold"], steps["limit"]])
    columns = np.concatenate([nodes["column"], of_steps])
    may_move = np.isfinite(limits) & ~(keep_whole & (limits == np.rint(limits)))
    for at in tested_columns(tree).tolist():
        own = may_move & (columns == at)
        if own.any() and schema.holds_numbers[at] and not schema.float32[at]:
            distinct, places = np.unique(limits[own], return_inverse=True)
            lows, highs = _either_side(rows[:, at], weights, distinct)
            inside = np.isfinite(lows) & np.isfinite(highs)
            distinct[inside] = [*map(between, lows[inside].tolist(), highs[inside].tolist())]
            limits[own] = distinct[places]
    nodes["threshold"], steps["limit"] = np.split(limits, [len(nodes)])
    return moved


def _either_side(column: Reals, weights: Floats | None, limits: Floats) -> tuple[Floats, Floats]:
    """The greatest value at or below each limit, and the least above it; infinite if none is."""

    def in_block(at: slice) -> tuple[Floats, Floats]:
        values = column[at] if weights is None else column[at][weights[at] > 0]
        ordered = np.sort(np.append(values, [-np.inf, np.inf]))  # NaN goes beyond the end
        above = ordered.searchsorted(limits, "right")
        return ordered[above - 1], ordered[above]

    lows, highs = zip(*in_blocks(len(column), in_block), strict=True)
    return np.max(lows, axis=0), np.min(highs, axis=0)
