import math
from dataclasses import dataclass
from itertools import pairwise
from types import EllipsisType

import numpy as np

from bosket import tree
from bosket._typing import Booleans, Floats, Integers
from bosket.reference._tree import (
    Node,
    Test,
    TreeTwin,
    flatten,
    information,
    midpoint,
    weighted_rows,
)
from bosket.tree._flat import EVERY_BRANCH, FlatTree
from bosket.tree._supervised import Training

# J48 takes weights, gains and ratios as equal if they are this close.
SLACK = 1e-6


@dataclass(frozen=True)
class Cases:
    """Rows, each with its class and with what is left of its weight."""

    X: Floats
    y: Integers
    w: Floats
    n_classes: int

    def class_weights(self, which: Booleans | EllipsisType = ...) -> Floats:
        return np.bincount(self.y[which], self.w[which], self.n_classes).astype(float)

    def as_leaf(self) -> Node:
        return Node(self.w.sum(), self.class_weights() / (self.w.sum() or 1), (0, 0))

    def divide(self, test: Test) -> list["Cases"]:
        """The cases of each branch. One that lacks the value is shared in proportion."""
        branches = test.branches_of(self.X)
        sizes = np.array([self.w[branches == at].sum() for at in range(test.branches)])
        shares = (
            sizes / sizes.sum() if sizes.sum() >= SLACK else np.full(len(sizes), 1 / len(sizes))
        )
        parts = []
        for at, share in enumerate(shares):
            taken = (branches == at) | ((branches == EVERY_BRANCH) & (share > SLACK))
            w = self.w * np.where(branches == at, 1, share)
            parts.append(Cases(self.X[taken], self.y[taken], w[taken], self.n_classes))
        return parts


@dataclass(frozen=True)
class Offer:
    test: Test
    gain: float
    ratio: float


def gain_of(branches: list[Floats], weight: float) -> float:
    """Only the known values inform, so the gain is scaled by their share of the weight."""
    return (information(np.sum(branches, axis=0)) - sum(map(information, branches))) / weight


def offer_of(test: Test, gain: float, branches: list[Floats], weight: float) -> Offer:
    sizes = np.sum(branches, axis=1)
    split_information = information(np.append(sizes, weight - sizes.sum()))
    return Offer(test, gain, gain * weight / split_information if split_information >= SLACK else 0)


def errors(node: Node) -> float:
    return float(node.weight * (1 - node.values.max()))


class C45Classifier(TreeTwin, tree.C45Classifier):
    """C4.5 in its three acts: grow by gain ratio, collapse what gains nothing, prune by errors."""

    def _grow(self, training: Training, weights: Floats | None, key: int) -> FlatTree:
        X, y, w = weighted_rows(training, weights)
        everything = Cases(X, y[:, 0], w, training.target.width)
        levels = [len(column["levels"]) for column in training.schema]
        is_numeric = [column["kind"] == "numeric" for column in training.schema]
        averaged = np.array(is_numeric) | (np.array(levels) < 0.3 * w.sum() - SLACK)

        def grow(cases: Cases, depth: int) -> Node:
            node = cases.as_leaf()
            too_small = 2 * self.min_samples_leaf - node.weight > SLACK
            if too_small or errors(node) < SLACK or depth == self.max_depth:
                return node
            offers = [
                self._numeric(cases, at, X[:, at])
                if is_numeric[at]
                else self._nominal(cases, at, count)
                for at, count in enumerate(levels)
            ]
            usable = [offer for offer in offers if offer]
            gains = [
                each.gain for each in usable if averaged[each.test.column] or not averaged.any()
            ]
            best_ratio = 0.0
            for offer in usable if gains else []:
                if offer.gain >= np.mean(gains) - 1e-3 and offer.ratio - best_ratio > SLACK:
                    node.test, node.statistics = offer.test, (offer.gain, offer.ratio)
                    best_ratio = offer.ratio
            if node.test:
                node.children = [grow(part, depth + 1) for part in cases.divide(node.test)]
            return node

        root = grow(everything, 0)
        self._collapse(root)
        if self.prune:
            self._prune(root, everything)
        return flatten(root, empty=SLACK)

    def _nominal(self, cases: Cases, column: int, levels: int) -> Offer | None:
        branches = [cases.class_weights(cases.X[:, column] == level) for level in range(levels)]
        if sum(self.min_samples_leaf - branch.sum() < SLACK for branch in branches) < 2:
            return None
        gain = gain_of(branches, cases.w.sum())
        gain = gain if gain * np.sum(branches) >= SLACK else 0
        test = Test.stepwise(column, levels, EVERY_BRANCH, enumerate(range(levels)))
        return offer_of(test, gain, branches, cases.w.sum())

    def _numeric(self, cases: Cases, column: int, training_values: Floats) -> Offer | None:
        x, weight = cases.X[:, column], cases.w.sum()
        distinct = np.unique(x[~np.isnan(x)])
        tenth = 0.1 * cases.w[~np.isnan(x)].sum() / cases.n_classes
        least = self.min_samples_leaf if tenth - self.min_samples_leaf < SLACK else min(tenth, 25)
        best, best_gain, candidates = None, 0.0, 0
        for low, high in pairwise(distinct):
            sides = [cases.class_weights(x <= low), cases.class_weights(x > low)]
            if all(least - side.sum() < SLACK for side in sides):
                candidates += 1
                if (gain := gain_of(sides, weight)) - best_gain > SLACK:
                    best, best_gain = (midpoint(low, high), sides), gain
        if best is None or (gain := best_gain - math.log2(candidates) / weight) < SLACK:
            return None
        middle, sides = best
        threshold = training_values[training_values <= middle].max()
        return offer_of(Test(column, 2, EVERY_BRANCH, threshold), gain, sides, weight)

    def _collapse(self, node: Node) -> None:
        if sum(map(errors, node.leaves())) >= errors(node) - 1e-3:
            node.prune()
        for child in node.children:
            self._collapse(child)

    def _prune(self, node: Node, cases: Cases) -> None:
        leaf = cases.as_leaf()
        node.weight, node.values = leaf.weight, leaf.values
        if not node.test:
            return
        for child, part in zip(node.children, cases.divide(node.test), strict=True):
            self._prune(child, part)
        largest = node.children[0]
        for child in node.children:
            largest = child if largest.weight - child.weight < SLACK else largest

        as_leaf = self._estimate(node)
        as_tree = sum(map(self._estimate, node.leaves()))
        raised = self._estimate_with(largest, cases) if self.subtree_raising else math.inf
        if as_leaf - (min(as_tree, raised) + 0.1) < SLACK:
            node.prune()
        elif raised - (as_tree + 0.1) < SLACK:
            node.test, node.children, node.statistics = (
                largest.test,
                largest.children,
                largest.statistics,
            )
            self._prune(node, cases)

    def _estimate_with(self, node: Node, cases: Cases) -> float:
        """The estimated errors of a subtree if these were its cases."""
        if not node.test:
            return self._estimate(cases.as_leaf())
        return sum(map(self._estimate_with, node.children, cases.divide(node.test)))

    def _estimate(self, leaf: Node) -> float:
        return 0 if leaf.weight < SLACK else errors(leaf) + self._added(leaf.weight, errors(leaf))

    def _added(self, n: float, e: float) -> float:
        """How far the upper confidence limit lies above e errors among n cases."""
        confidence, z = self._confidence_and_quantile()
        if e < 1:
            for_none = n * (1 - math.pow(confidence, 1 / n))
            return for_none + e * (self._added(n, 1) - for_none)
        if e + 0.5 >= n:
            return max(n - e, 0)
        q = (e + 0.5) / n
        upper = q + z * z / (2 * n) + z * math.sqrt(q / n - q * q / n + z * z / (4 * n * n))
        return n * upper / (1 + z * z / n) - e
