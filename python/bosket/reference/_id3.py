"""Quinlan's ID3: split on the column that gains most information, until none gains any."""

import numpy as np

from bosket import tree
from bosket._typing import Floats, Integers
from bosket.reference._tree import (
    Engine,
    Node,
    Test,
    binned,
    first_heaviest,
    information,
    weighted_rows,
)
from bosket.tree._engines import Id3
from bosket.tree._training import Training

# Gains this close are tied.
SLACK = 1e-6


def categories(x: Floats, w: Floats, is_numeric: bool, bins: int) -> Floats:
    return binned(x, w, bins) if is_numeric and len(np.unique(x[~np.isnan(x)])) > bins else x


def gain(x: Floats, y: Integers, w: Floats) -> float:
    """The bits that a branch for each value tells of the class. Missing is a value."""
    values, branches = np.unique(x, return_inverse=True)
    table = np.zeros((len(values), y.max() + 1))
    np.add.at(table, (branches, y), w)
    return float((information(table.sum(axis=0)) - information(table).sum()) / w.sum())


def id3(training: Training, weights: Floats | None, key: int, settings: Id3) -> Node:
    X, y, w = weighted_rows(training, weights)
    levels = []
    for x, column in zip(X.T, training.schema, strict=True):
        x[:] = categories(x, w, column["kind"] == "numeric", settings.bins)
        levels.append([*range(len(column["levels"]))] or [*np.unique(x[~np.isnan(x)])])

    def grow(X: Floats, y: Integers, w: Floats, depth: int) -> Node:
        node = Node(w.sum(), np.bincount(y, w, training.target.width) / (w.sum() or 1), (0,))
        best, best_gain = None, 0.0
        for column in range(X.shape[1] if len(X) and depth != settings.max_depth else 0):
            if (own := gain(X[:, column], y, w)) > best_gain + SLACK:
                best, best_gain = column, own
        if best is None:
            return node

        x, count = X[:, best], len(levels[best])
        has_missing = bool(np.isnan(x).any())
        missing = (
            count if has_missing else first_heaviest([w[x == each].sum() for each in levels[best]])
        )
        steps = zip(levels[best], range(count), strict=True)
        node.test = Test.stepwise(best, count + has_missing, missing, steps)
        node.statistics, branches = (best_gain,), node.test.branches_of(x)
        parts = (branches == at for at in range(node.test.branches))
        node.children = [grow(X[part], y[part], w[part], depth + 1) for part in parts]
        return node

    return grow(X, y[:, 0], w, 0)


class ID3Classifier(tree.ID3Classifier):
    """`bosket.ID3Classifier`, computed by `id3`."""

    _engine = Engine(id3)
