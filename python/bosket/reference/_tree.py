"""What the twins of all trees share: linked nodes, and a row's walk through a fitted tree."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

from bosket._data import as_dense
from bosket._typing import Floats, Integers, Rows
from bosket.reference._twin import Twin
from bosket.tree._flat import (
    EVERY_BRANCH,
    NODE,
    STEP,
    FlatTree,
    branch_counts,
    node_values,
    node_weights,
)
from bosket.tree._supervised import Training
from bosket.tree._tree import Tree


@dataclass
class Test:
    """A threshold, or the steps of `FlatTree`."""

    column: int
    branches: int = 2
    missing: int = 0
    threshold: float = math.nan
    steps: list[tuple[float, int]] = field(default_factory=list)

    @classmethod
    def stepwise(cls, column: int, branches: int, missing: int, steps: Any) -> "Test":
        """From pairs of a value and its branch. The last branch also takes all greater values."""
        steps = [*steps]
        joined = [one for one, after in pairwise(steps) if one[1] != after[1]]
        return cls(column, branches, missing, steps=[*joined, (math.inf, steps[-1][1])])

    def branch_of(self, value: float) -> int:
        if math.isnan(value):
            return self.missing
        if self.steps:
            return next(branch for limit, branch in self.steps if value <= limit)
        return int(value > self.threshold)

    def branches_of(self, X: Floats) -> Integers:
        return np.array([self.branch_of(value) for value in X[:, self.column]], int)


@dataclass
class Node:
    weight: float
    values: Floats
    statistics: tuple[float, ...]
    test: Test | None = None
    children: list["Node"] = field(default_factory=list)

    def leaves(self) -> list["Node"]:
        return [leaf for child in self.children for leaf in child.leaves()] or [self]

    def prune(self) -> None:
        self.test, self.children = None, []


def flatten(root: Node, empty: float = 0) -> FlatTree:
    """Number the nodes level by level. One no heavier than `empty` takes its parent's values."""
    order, nodes = [root], []
    for node in order:
        test = node.test or Test(-1)
        nodes.append((test.threshold, test.column, len(order)))
        order += node.children
        for child in node.children:
            if child.weight <= empty:
                child.weight, child.values = 0, node.values
    steps = [node.test.steps if node.test else [] for node in order]
    return FlatTree(
        nodes=np.array(nodes, NODE),
        missing=np.array([node.test.missing if node.test else 0 for node in order], np.int32),
        summary=np.arange(len(order), dtype=np.int32),
        weights=np.array([node.weight for node in order], float),
        values=np.array([node.values for node in order], float),
        statistics=np.array([node.statistics for node in order], float),
        step_starts=np.cumsum([0, *map(len, steps)]) if any(steps) else np.empty(0, int),
        steps=np.array([step for own in steps for step in own], STEP),
    )


def first_heaviest(weights: Any) -> int:
    return int(np.argmax(np.asarray(weights) * (1 + 1e-12) >= np.max(weights)))


def information(weights: Floats) -> float:
    """The entropy in bits of some class weights, times their sum."""
    total = weights.sum()
    return -math.fsum(weight * math.log2(weight / total) for weight in weights if weight > 0)


def midpoint(low: float, high: float) -> float:
    middle = low / 2 + high / 2
    return middle if low <= middle < high else low


def weighted_rows(training: Training, weights: Floats | None) -> tuple[Floats, Any, Floats]:
    """X, y and the weights of the rows that have some."""
    weights = np.ones(training.size) if weights is None else weights
    return (
        as_dense(training.rows)[weights > 0],
        training.target.values[weights > 0],
        weights[weights > 0],
    )


def binned(x: Floats, weights: Floats, n_bins: int) -> Floats:
    """SPSS's bins: by the mean rank of each value. Each value becomes the largest of its bin."""
    distinct = np.unique(x[~np.isnan(x)])
    sizes = np.array([weights[x == value].sum() for value in distinct])
    mean_ranks = np.cumsum(sizes) - sizes + (sizes + 1) / 2
    labels = np.floor(n_bins * mean_ranks / (sizes.sum() + 1) + 1e-12)
    tops = {
        value: distinct[labels == label][-1] for value, label in zip(distinct, labels, strict=True)
    }
    return np.array([tops.get(value, np.nan) for value in x])


class TreeTwin(Twin, Tree):
    _compared = ("feature_importances_",)

    def _affordable_rows(self, n_columns: int) -> int:
        return max(min(2000, 8000 // n_columns), 200)

    def _shows_nothing(self) -> str | None:
        return "the tree is a single leaf" if len(self.tree_["nodes"]) == 1 else None

    def _further_results(self, model: Any) -> dict[str, Any]:
        tree = model.tree_
        splits = tree["nodes"]["column"] >= 0
        return {
            "columns tested": tree["nodes"]["column"],
            "thresholds": np.append(tree["nodes"]["threshold"], tree["steps"]["limit"]),
            "branches": np.concatenate(
                [branch_counts(tree), tree["steps"]["branch"], tree["missing"]]
            ),
            "node sizes": node_weights(tree),
            "node values": node_values(tree),
            "split statistics": tree["statistics"][splits],
        }

    def _reach(self, row: Floats, *, whole: bool = False) -> Iterator[tuple[int, float]]:
        """Each leaf that a row reaches, and with what share of itself."""
        tree, parts = self.tree_, [(0, 1.0)]
        while parts:
            node, share = parts.pop()
            threshold, column, first = tree["nodes"][node].tolist()
            if column < 0:
                yield node, share
                continue
            steps = (
                tree["steps"][slice(*tree["step_starts"][node : node + 2])].tolist()
                if math.isnan(threshold)
                else []
            )
            branch = Test(column, 0, tree["missing"][node], threshold, steps).branch_of(row[column])
            weights = tree["weights"][
                tree["summary"][first : tree["nodes"]["first_child"][node + 1]]
            ]
            if branch != EVERY_BRANCH or whole:
                parts.append((first + (branch if branch >= 0 else first_heaviest(weights)), share))
            else:
                shares = share * weights / tree["weights"][tree["summary"][node]]
                parts += [(first + at, own) for at, own in enumerate(shares) if own > 0]

    def _answers(self, rows: Rows) -> Floats:
        return np.asarray(self._arrivals(rows) @ node_values(self.tree_))

    def _leaves(self, rows: Rows) -> Integers:
        return np.array([next(self._reach(row, whole=True))[0] for row in as_dense(rows)])

    def _arrivals(self, rows: Rows) -> Any:
        found = [
            (share, at, leaf)
            for at, row in enumerate(as_dense(rows))
            for leaf, share in self._reach(row)
        ]
        shares, *places = zip(*found, strict=True)
        return sparse.csr_array((shares, places), (rows.shape[0], len(self.tree_["nodes"])))
