import numpy as np

from bosket import tree
from bosket._typing import Floats, Integers
from bosket.reference._tree import (
    Node,
    Test,
    TreeTwin,
    binned,
    first_heaviest,
    flatten,
    information,
    weighted_rows,
)
from bosket.tree._flat import FlatTree
from bosket.tree._supervised import Training

SLACK = 1e-6


class ID3Classifier(TreeTwin, tree.ID3Classifier):
    """Quinlan's ID3: split on the column that gains most information, until none gains any."""

    def _grow(self, training: Training, weights: Floats | None, key: int) -> FlatTree:
        X, y, w = weighted_rows(training, weights)
        levels = []
        for x, column in zip(X.T, training.schema, strict=True):
            if column["kind"] == "numeric" and len(np.unique(x[~np.isnan(x)])) > self.n_bins:
                x[:] = binned(x, w, self.n_bins)
            levels.append([*range(len(column["levels"]))] or [*np.unique(x[~np.isnan(x)])])

        def class_weights(rows: Integers) -> Floats:
            return np.bincount(y[rows, 0], w[rows], training.target.width).astype(float)

        def gain_of(rows: Integers, column: int) -> float:
            _, branches = np.unique(X[rows, column], return_inverse=True)
            after = sum(information(class_weights(rows[branches == at])) for at in set(branches))
            return float((information(class_weights(rows)) - after) / w[rows].sum())

        def grow(rows: Integers, depth: int) -> Node:
            weight = w[rows].sum()
            node = Node(weight, class_weights(rows) / (weight or 1), (0,))
            best, best_gain = None, 0.0
            for column in range(X.shape[1] if len(rows) and depth != self.max_depth else 0):
                if (gain := gain_of(rows, column)) > best_gain + SLACK:
                    best, best_gain = column, gain
            if best is None:
                return node

            x, count = X[rows, best], len(levels[best])
            has_missing = bool(np.isnan(x).any())
            largest = first_heaviest([w[rows[x == level]].sum() for level in levels[best]])
            steps = zip(levels[best], range(count), strict=True)
            test = Test.stepwise(
                best, count + has_missing, count if has_missing else largest, steps
            )
            branches = test.branches_of(X[rows])
            node.test, node.statistics = test, (best_gain,)
            node.children = [grow(rows[branches == at], depth + 1) for at in range(test.branches)]
            return node

        return flatten(grow(np.arange(len(X)), 0))
