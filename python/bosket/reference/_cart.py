import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from bosket import tree
from bosket._typing import Booleans, Floats, Integers
from bosket.reference._random import Random
from bosket.reference._tree import Node, Test, TreeTwin, flatten, midpoint, weighted_rows
from bosket.tree._cart import CART
from bosket.tree._flat import FlatTree
from bosket.tree._supervised import Training


@dataclass(frozen=True)
class Cases:
    """The rows of a node. Y has a column for each class, which marks it, or for each output."""

    X: Floats
    Y: Floats
    w: Floats
    measure: str
    of_classes: bool
    counted: bool  # the weights are frequencies

    def __getitem__(self, which: Booleans) -> "Cases":
        return Cases(
            self.X[which], self.Y[which], self.w[which], self.measure, self.of_classes, self.counted
        )

    def means(self) -> Floats:
        origin = 0 if self.of_classes else self.Y[0]
        return np.asarray(origin + self.w @ (self.Y - origin) / self.w.sum())

    def squares(self) -> float:
        return float(np.sum(self.w @ (self.Y - self.means()) ** 2))

    def risk(self) -> float:
        """The impurity times the weight. On class marks, the variance is Gini's index."""
        if self.measure == "variance":
            return self.squares()
        logarithm = np.log2 if self.measure == "entropy" else np.log
        ratios = np.divide(self.Y, self.means(), out=np.ones_like(self.Y), where=self.Y > 0)
        return float(np.sum(self.w @ (self.Y * logarithm(ratios))))

    def slack(self) -> float:
        """Gains closer than this differ by rounding alone."""
        if self.of_classes:
            return 1e-12 * float(self.w.sum())
        return 1e-12 * (
            self.squares() if self.measure == "variance" else float(np.sum(self.w @ self.Y))
        )


def _decimal_midpoint(low: float, high: float) -> float:
    """The midpoint, or the short decimal that it misses only by rounding."""
    middle, size = midpoint(low, high), max(abs(low), abs(high))
    if not 1e-11 < size < 1e9:
        return middle
    decimal = round(float(middle), (37 - math.frexp(size)[1]) * 3 // 10)
    return decimal if abs(decimal - middle) <= size / 2**51 and low <= decimal < high else middle


@dataclass(frozen=True)
class Split:
    column: int
    left: Booleans
    threshold: float  # NaN for a nominal column
    gain: float
    merit: float


def cuts_of_ordered(x: Floats, random: Random | None) -> Iterator[tuple[Booleans, float]]:
    """Each left side, with its threshold: missing values on the right first, then on the left."""
    values, missing = np.unique(x[~np.isnan(x)]).tolist(), np.isnan(x)
    thresholds = [*map(_decimal_midpoint, values, values[1:])]
    if random and thresholds:
        share = random.uniform()
        drawn = values[0] * (1 - share) + values[-1] * share
        thresholds = [drawn if values[0] <= drawn < values[-1] else values[0]]
    yield from ((x <= threshold, threshold) for threshold in thresholds)
    if missing.any() and not (random and thresholds):
        yield ~missing, math.inf
    if missing.any():
        yield from ((missing | (x <= threshold), threshold) for threshold in thresholds)


def cuts_of_nominal(
    x: Floats, cases: Cases, random: Random | None
) -> Iterator[tuple[Booleans, float]]:
    """Each side that may hold the best set of levels. Missing is one more level."""
    levels, codes = np.unique(x, return_inverse=True)
    count, sides = len(levels), []
    Y = cases.Y[:, cases.Y.any(axis=0)] if cases.of_classes else cases.Y
    Y = Y[:, :1] if cases.of_classes and Y.shape[1] == 2 else Y
    if random and count > 1:
        order = np.argsort([random.uniform() for _ in levels], kind="stable")
        sides = [order[: random.below(count - 1) + 1]]
    elif Y.shape[1] > 1 and count <= 8:
        sides = [
            np.flatnonzero(subset >> np.arange(count) & 1) for subset in range(1, 2 ** (count - 1))
        ]
    else:  # by their means, on a grid that is far above rounding
        grid = 2**-36 if cases.of_classes else 2**-24 * math.sqrt(cases.squares() / cases.w.sum())
        Y = Y - cases.means() if not cases.of_classes and cases.measure == "variance" else Y
        if cases.of_classes and Y.shape[1] > 8:  # the heaviest
            Y = Y[:, np.argsort(-np.rint(cases.w @ Y / cases.w.sum() / grid), kind="stable")[:8]]
        for y in Y.T:
            means = np.bincount(codes, cases.w * y) / np.bincount(codes, cases.w)
            order = np.argsort(np.rint(means / grid), kind="stable")
            sides += [order[:size] for size in range(1, count)]
    for side in sides:
        yield np.isin(codes, side) == (0 in side), math.nan


class CARTTwin(TreeTwin, CART):
    def _affordable_rows(self, n_columns: int) -> int:
        return max(min(1000, 3000 // n_columns), 180)

    def _grow(self, training: Training, weights: Floats | None, key: int) -> FlatTree:
        X, y, w = weighted_rows(training, weights)
        target, outputs = training.target, y.shape[1]
        Y = (y[:, :, None] == np.arange(target.width)).any(axis=1) * 1.0 if target.classes else y
        nominal = [column["kind"] == "nominal" for column in training.schema]
        least_to_split, least_rows = self._least_rows(training.size)
        least = least_rows, self.min_weight_fraction_leaf * w.sum() * (1 - 1e-12)
        waiting: list[tuple[Node, Cases, Split, int, Random]] = []
        gains: dict[int, float] = {}

        def leaf_for(cases: Cases, depth: int, random: Random) -> Node:
            impurity = cases.risk() / cases.w.sum() / outputs
            node = Node(cases.w.sum(), cases.means(), () if target.classes else (impurity,))
            if (
                np.ptp(cases.Y, axis=0).any()
                and depth != self.max_depth
                and len(cases.w) >= least_to_split
            ):
                split = self._best_split(cases, nominal, least, outputs, random)
                if (
                    split
                    and split.gain + cases.slack() >= self.min_impurity_decrease * outputs * w.sum()
                ):
                    gains[id(node)] = split.gain if split.gain >= cases.slack() else 0
                    waiting.append((node, cases, split, depth, random))
            return node

        def priority(entry: Any) -> float:
            fraction, exponent = math.frexp(gains[id(entry[0])])
            return math.ldexp(round(fraction * 2**30), exponent - 30)

        root = leaf_for(
            Cases(X, Y, w, self._impurity, bool(target.classes), training.has_frequencies),
            0,
            Random(key),
        )
        leaves = 1
        while waiting and leaves != self.max_leaf_nodes:
            chosen = int(np.argmax([*map(priority, waiting)])) if self.max_leaf_nodes else -1
            node, cases, split, depth, random = waiting.pop(chosen)
            sides = cases[split.left], cases[~split.left]
            node.children = [
                leaf_for(side, depth + 1, random.stream(at)) for at, side in enumerate(sides)
            ]
            node.test = self._test_of(split, cases.X[:, split.column], node.children)
            leaves += 1

        def prune(node: Node) -> float:
            """What the subtree gains beyond the price of its further leaves."""
            price = self.ccp_alpha * outputs * w.sum() * (1 + 1e-12)
            worth = gains[id(node)] - price + sum(map(prune, node.children)) if node.children else 0
            if worth <= 0:
                node.prune()
            return float(max(worth, 0))

        if self.ccp_alpha > 0:
            prune(root)
        return flatten(root)

    def _best_split(
        self,
        cases: Cases,
        nominal: list[bool],
        least: tuple[int, float],
        outputs: int,
        random: Random,
    ) -> Split | None:
        """Among the columns drawn. While none has a split that beats chance, more are drawn."""
        count, risk, slack = len(nominal), cases.risk(), cases.slack()
        drawn = self._columns_drawn(count)
        best = None
        for place, column in enumerate(random.sample(count, count) if drawn else range(count)):
            if best and best.merit >= -slack and place >= (drawn or count):
                break
            x, own = cases.X[:, column], None
            dice = random.stream(2 + column) if self.splitter == "random" else None
            for left, threshold in (
                cuts_of_nominal(x, cases, dice) if nominal[column] else cuts_of_ordered(x, dice)
            ):
                sides = cases[left], cases[~left]
                if any(len(side.w) < least[0] or side.w.sum() < least[1] for side in sides):
                    continue
                if cases.measure == "poisson" and any(
                    (side.Y.any(0) < cases.Y.any(0)).any() for side in sides
                ):
                    continue  # a mean of zero is no model
                gain = risk - sides[0].risk() - sides[1].risk()
                if not own or gain > own.gain + slack:
                    penalty = self._penalty(x, cases, outputs) if nominal[column] else 0
                    own = Split(column, left, threshold, gain, gain - penalty)
            if own and (not best or own.merit > best.merit + slack):
                best = own
        return best

    def _penalty(self, x: Floats, cases: Cases, outputs: int) -> float:
        """What chance would give the levels beyond the second."""
        impurity = cases.risk() / cases.w.sum()
        if cases.measure == "entropy":
            impurity = max(impurity, (cases.Y.any(axis=0).sum() - outputs) / (2 * math.log(2)))
        chance = impurity if cases.counted else impurity * (cases.w @ cases.w) / cases.w.sum()
        return float(self.category_penalty * (len(np.unique(x)) - 2) * chance)

    @staticmethod
    def _test_of(split: Split, x: Floats, children: list[Node]) -> Test:
        larger = 0 if children[0].weight > children[1].weight * (1 + 1e-12) else 1
        branches: Integers = np.where(split.left, 0, 1)
        missing = int(branches[np.isnan(x)][0]) if np.isnan(x).any() else larger
        if not math.isnan(split.threshold):
            return Test(split.column, 2, missing, split.threshold)
        branch_of = dict(zip(x.tolist(), branches.tolist(), strict=True))
        steps = [(level, branch_of.get(level, larger)) for level in range(int(np.nanmax(x)) + 2)]
        return Test.stepwise(split.column, 2, missing, steps)


class DecisionTreeClassifier(CARTTwin, tree.DecisionTreeClassifier):
    """CART by brute force: the impurity of both sides of every cut is computed afresh."""


class DecisionTreeRegressor(CARTTwin, tree.DecisionTreeRegressor):
    """The same for numeric targets."""
