"""CART by brute force: the impurity of both sides of every cut is computed afresh."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from bosket import tree
from bosket._data import NOMINAL, Target, as_dense
from bosket._typing import Booleans, Floats, Integers
from bosket.reference._random import Random
from bosket.reference._tree import Engine, Node, Test, threshold_between
from bosket.tree._engines import Cart
from bosket.tree._training import Training

# With more than two classes, so many levels are tried in all sets, and more in so many orders.
MOST_TRIED = 8


@dataclass(frozen=True)
class Cases:
    """The rows of a node. Y has a column for each class, which marks it, or for each output."""

    Y: Floats
    w: Floats
    measure: str
    of_classes: bool
    outputs: int

    @classmethod
    def of(cls, target: Target, rows: Integers, w: Floats, measure: str) -> "Cases":
        y = target.values[rows]
        Y = (y[:, :, None] == np.arange(target.width)).any(axis=1) * 1.0 if target.classes else y
        return cls(Y, w, measure, bool(target.classes), y.shape[1])

    def __getitem__(self, which: Booleans) -> "Cases":
        return replace(self, Y=self.Y[which], w=self.w[which])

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


class Split(NamedTuple):
    column: int
    left: Booleans
    threshold: float  # NaN for a nominal column
    gain: float


def cart(training: Training, weights: Floats | None, key: int, settings: Cart) -> Node:
    w = np.ones(training.size) if weights is None else weights
    X, nominal = as_dense(training.rows)[w > 0], training.schema.kinds == NOMINAL
    everything = Cases.of(training.target, np.flatnonzero(w), w[w > 0], settings.criterion)
    scale = everything.outputs * w.sum()  # from an impurity to a risk
    waiting: list[tuple[Node, Floats, Cases, Split, int, Random]] = []
    gains: dict[int, float] = {}

    def leaf_for(X: Floats, cases: Cases, depth: int, random: Random) -> Node:
        impurity = cases.risk() / cases.w.sum() / cases.outputs
        node = Node(cases.w.sum(), cases.means(), () if cases.of_classes else (impurity,))
        is_mixed = np.ptp(cases.Y, axis=0).any()
        if is_mixed and depth != settings.max_depth and len(X) >= settings.min_split_rows:
            split = best_split(X, nominal, cases, w.sum(), settings, random)
            if split and split.gain + cases.slack() >= settings.min_decrease * scale:
                gains[id(node)] = split.gain if split.gain >= cases.slack() else 0
                waiting.append((node, X, cases, split, depth, random))
        return node

    root, leaves = leaf_for(X, everything, 0, Random(key)), 1
    while waiting and leaves != settings.max_leaves:
        offered = np.array([gains[id(each[0])] for each in waiting])
        node, X, cases, split, depth, random = waiting.pop(
            np.argmax(offered >= offered.max() * (1 - 1e-9))
        )
        for at, side in enumerate((split.left, ~split.left)):
            node.children.append(leaf_for(X[side], cases[side], depth + 1, random.stream(at)))
        node.test, leaves = test_of(split, X[:, split.column], node.children), leaves + 1
    if settings.ccp_alpha > 0:
        prune(root, gains, settings.ccp_alpha * scale * (1 + 1e-12))
    return root


def prune(node: Node, gains: dict[int, float], price: float) -> float:
    """Cut each subtree that gains no more than the price of its leaves; return the excess."""
    below = sum(prune(child, gains, price) for child in node.children)
    if not node.children or (excess := gains[id(node)] - price + below) <= 0:
        node.prune()
        return 0
    return excess


def best_split(
    X: Floats, nominal: Booleans, cases: Cases, total: float, settings: Cart, random: Random
) -> Split | None:
    """Among the columns drawn. While none has a split that beats chance, more are drawn."""
    count, drawn, slack = X.shape[1], settings.columns_drawn, cases.slack()
    best, best_merit = None, -math.inf
    for place, column in enumerate(random.sample(count, count) if drawn else range(count)):
        if best_merit >= -slack and place >= (drawn or count):
            break
        x, dice = X[:, column], random.stream(2 + column) if settings.random_cuts else None
        cuts = cuts_of_nominal(x, cases, dice) if nominal[column] else cuts_of_ordered(x, dice)
        own, most = None, -math.inf
        for left, threshold in cuts:
            if (gain := gain_of(left, cases, total, settings)) > most + slack:
                own, most = Split(column, left, threshold, gain), gain
        merit = most - (penalty(x, cases, settings) if nominal[column] else 0)
        if merit > best_merit + slack:
            best, best_merit = own, merit
    return best


def gain_of(left: Booleans, cases: Cases, total: float, settings: Cart) -> float:
    """The fall in risk; minus infinity for a cut that is not allowed."""
    sides, least = (cases[left], cases[~left]), settings.min_leaf_share * total * (1 - 1e-12)
    for side in sides:
        has_zero_mean = cases.measure == "poisson" and (side.Y.any(0) < cases.Y.any(0)).any()
        if len(side.w) < settings.min_leaf_rows or side.w.sum() < least or has_zero_mean:
            return -math.inf
    return cases.risk() - sides[0].risk() - sides[1].risk()


def penalty(x: Floats, cases: Cases, settings: Cart) -> float:
    """What chance would give the levels beyond the second."""
    impurity = cases.risk() / cases.w.sum()
    if cases.measure == "entropy":
        impurity = max(impurity, (cases.Y.any(axis=0).sum() - cases.outputs) / (2 * math.log(2)))
    chance = impurity if settings.frequencies else impurity * (cases.w @ cases.w) / cases.w.sum()
    return float(settings.category_penalty * (len(np.unique(x)) - 2) * chance)


def cuts_of_ordered(x: Floats, random: Random | None) -> Iterator[tuple[Booleans, float]]:
    """Each left side, with its threshold: missing values on the right first, then on the left."""
    values, missing = np.unique(x[~np.isnan(x)]).tolist(), np.isnan(x)
    thresholds = [*map(threshold_between, values, values[1:])]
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
    elif Y.shape[1] > 1 and count <= MOST_TRIED:
        sides = [
            np.flatnonzero(bits >> np.arange(count) & 1) for bits in range(1, 2 ** (count - 1))
        ]
    else:  # for one number or two classes, the best set is a run in the order of the means
        if cases.of_classes and Y.shape[1] > MOST_TRIED:
            Y = Y[:, ascending(-(cases.w @ Y))[:MOST_TRIED]]
        for y in (Y - Y[0]).T:
            order = ascending(
                np.bincount(codes, cases.w * y) / np.bincount(codes, cases.w), np.ptp(y)
            )
            sides += [order[:size] for size in range(1, count)]
    for side in sides:
        yield np.isin(codes, side) == (0 in side), math.nan


def ascending(values: Floats, scale: float = 0) -> Integers:
    """The order of values, in which those that differ only by rounding are tied."""
    order = np.argsort(values)
    ranks = np.cumsum(np.diff(values[order], prepend=0) > 1e-12 * (scale or abs(values).max()))
    return order[np.lexsort((order, ranks))]


def test_of(split: Split, x: Floats, children: list[Node]) -> Test:
    larger = 0 if children[0].weight > children[1].weight * (1 + 1e-12) else 1
    branches: Integers = np.where(split.left, 0, 1)
    missing = int(branches[np.isnan(x)][0]) if np.isnan(x).any() else larger
    if not math.isnan(split.threshold):
        return Test(split.column, 2, missing, split.threshold)
    branch_of = dict(zip(x.tolist(), branches.tolist(), strict=True))
    steps = [(level, branch_of.get(level, larger)) for level in range(int(np.nanmax(x)) + 2)]
    return Test.stepwise(split.column, 2, missing, steps)


class DecisionTreeClassifier(tree.DecisionTreeClassifier):
    """`bosket.DecisionTreeClassifier`, computed by `cart`."""

    _engine = Engine(cart)


class DecisionTreeRegressor(tree.DecisionTreeRegressor):
    """`bosket.DecisionTreeRegressor`, computed by `cart`."""

    _engine = Engine(cart)
