"""A tree of any method with two-way tests only, as other libraries have them."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from bosket._typing import Booleans, Floats, Integers
from bosket.tree._conditions import Condition
from bosket.tree._flat import EVERY_BRANCH
from bosket.tree._sum import Term


@dataclass(frozen=True)
class BinaryTree:
    """Nodes are numbered level by level. A value goes left if it is at most the node's threshold,
    or if that is NaN and its code is among the node's `levels`.
    """

    children: Integers  # left and right; -1 in a leaf
    columns: Integers
    thresholds: Floats
    levels: dict[int, frozenset[int]]
    missing_left: Booleans
    members: list[list[int]]  # of each added node, the siblings that it stands for
    origins: Integers  # each node's number in the tree; the added ones follow on
    depth: int

    def pooled(self, values: Any, weights: Floats | None = None) -> Any:
        """From the tree's nodes to these. An added one gets its members' sum, or weighted mean."""
        added = [
            values[own].sum(axis=0)
            if weights is None
            else np.average(values[own], 0, weights[own] + np.finfo(float).tiny)
            for own in self.members
        ]
        return (np.concatenate([values, added]) if added else values)[self.origins]


def binary_tree(term: Term) -> BinaryTree:
    """A test with more branches is halved again and again. A row that C4.5 would share out takes
    the heaviest branch.
    """
    outline = term.outline
    nodes, missing = outline.tree["nodes"], outline.tree["missing"].copy()
    for node in np.flatnonzero(missing == EVERY_BRANCH).tolist():
        missing[node] = outline.weights[outline.children(node)].argmax()
    columns, thresholds = nodes["column"].tolist(), nodes["threshold"].tolist()
    lefts, rights = nodes["first_child"].tolist(), (nodes["first_child"] + 1).tolist()
    missing_left, levels = (missing == 0).tolist(), {}
    members: list[list[int]] = []

    def node_for(branches: list[tuple[int, Condition]], gap: int) -> int:
        if len(branches) == 1:
            return branches[0][0]
        members.append([child for child, _ in branches])
        for each in columns, thresholds, lefts, rights, missing_left:
            each.append(0)
        return halve(len(columns) - 1, branches, gap)

    def halve(node: int, branches: list[tuple[int, Condition]], gap: int) -> int:
        left, right = branches[: len(branches) // 2], branches[len(branches) // 2 :]
        columns[node], missing_left[node] = left[0][1].column, gap in dict(left)
        thresholds[node] = max(_ends(test)[1] for _, test in left)
        if left[0][1].levels is not None and thresholds[node] > _ends(right[0][1])[0]:
            thresholds[node] = math.nan
            levels[node] = frozenset().union(*(test.levels or () for _, test in left))
        lefts[node], rights[node] = node_for(left, gap), node_for(right, gap)
        return node

    for node in np.flatnonzero(np.isnan(nodes["threshold"]) & (nodes["column"] >= 0)).tolist():
        children = outline.children(node)
        branches = zip(children, outline.tests(node), strict=True)
        halve(node, sorted(branches, key=lambda pair: _ends(pair[1])), children[missing[node]])

    tests, pairs = np.array(columns), np.column_stack([lefts, rights])
    rounds = [np.zeros(1, np.intp)]
    while len(below := pairs[rounds[-1][tests[rounds[-1]] >= 0]].ravel()):
        rounds.append(below)
    order = np.concatenate(rounds)
    numbers = np.argsort(order)
    return BinaryTree(
        children=np.where(tests[order, None] >= 0, numbers.take(pairs[order], mode="clip"), -1),
        columns=tests[order],
        thresholds=np.array(thresholds)[order],
        levels={int(numbers[node]): own for node, own in levels.items()},
        missing_left=np.array(missing_left, bool)[order],
        members=members,
        origins=order,
        depth=len(rounds) - 1,
    )


def _ends(test: Condition) -> tuple[float, float]:
    """Of the interval that holds a branch's values or codes. A branch for none comes last."""
    if not test.admits_values:
        return math.inf, math.inf
    return (
        (min(test.levels) - 0.5, max(test.levels) + 0.5) if test.levels else (test.low, test.high)
    )
