"""CART by brute force: the impurity of both sides of every cut is computed afresh."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from bosket import tree
from bosket._data import as_dense
from bosket._typing import Booleans, Floats, Integers
from bosket.reference._cart_variants import (
    also_cuts_in_order,
    ascending,
    category_penalty,
    children_of,
    is_monotone,
    ordering_targets,
    random_cuts,
)
from bosket.reference._impurity import Cases
from bosket.reference._random import Random
from bosket.reference._tree import Engine, Node, Targets, Test, threshold_between
from bosket.tree._engines import Cart
from bosket.tree._training import Training


class Split(NamedTuple):
    column: int
    left: Booleans
    threshold: float  # NaN for a nominal column
    gain: float
    direction: int  # of the monotonic constraint that binds it


def cart(training: Training, weights: Floats | None, key: int, settings: Cart) -> Node:
    w = np.ones(training.size) if weights is None else weights
    X, is_constrained = as_dense(training.rows)[w > 0], np.any(training.directions)
    everything = Cases.of(training.target, np.flatnonzero(w), w[w > 0], settings.criterion)
    scale = everything.outputs * w.sum()  # from an impurity to a risk
    waiting: list[tuple[Node, Floats, Cases, Split, int, Random]] = []

    def leaf_for(X: Floats, cases: Cases, depth: int, random: Random) -> Node:
        impurity = cases.risk() / cases.w.sum() / cases.outputs
        recorded = (impurity,) if is_constrained or not cases.of_classes else ()
        node, is_mixed = (
            Node(cases.w.sum(), cases.values(), recorded),
            np.ptp(cases.Y, axis=0).any(),
        )
        if settings.kept_targets and not cases.of_classes and cases.outputs == 1:
            start = Random(random.key).uniform()
            node.targets = Targets(
                cases.Y[:, 0], cases.w, settings.kept_targets, start, bool(is_constrained)
            )
        if is_mixed and depth != settings.max_depth and len(X) >= settings.min_split_rows:
            split = best_split(X, training, cases, w.sum(), settings, random)
            if split and split.gain + cases.slack() >= settings.min_decrease * scale:
                node.gain = split.gain if split.gain >= cases.slack() else 0
                waiting.append((node, X, cases, split, depth, random))
        return node

    root, leaves = leaf_for(X, everything, 0, Random(key)), 1
    while waiting and leaves != settings.max_leaves:
        gains = np.array([each[0].gain for each in waiting])
        first_best = np.argmax(gains >= gains.max() * (1 - 1e-9))
        node, X, cases, split, depth, random = waiting.pop(first_best)
        for at, own in enumerate(children_of(split.left, cases, split.direction)):
            node.children.append(leaf_for(X[split.left != at], own, depth + 1, random.stream(at)))
        node.test, leaves = test_of(split, X[:, split.column], node.children, settings), leaves + 1
    if settings.ccp_alpha > 0:
        prune(root, settings.ccp_alpha * scale * (1 + 1e-12))
    return root


def prune(node: Node, price: float) -> float:
    """Cut each subtree that gains no more than the price of its leaves; return the excess."""
    below = sum(prune(child, price) for child in node.children)
    if not node.children or (excess := node.gain - price + below) <= 0:
        node.prune()
        return 0
    return excess


def best_split(
    X: Floats, training: Training, cases: Cases, total: float, settings: Cart, random: Random
) -> Split | None:
    """Among the columns drawn. While none has a split that beats chance, more are drawn."""
    count, drawn, slack = X.shape[1], settings.columns_drawn, cases.slack()
    best, best_merit = None, -math.inf
    for position, column in enumerate(random.sample(count, count) if drawn else range(count)):
        if best_merit >= -slack and position >= (drawn or count):
            break
        x, nominal = X[:, column], bool(training.nominal[column])
        direction = 0 if training.directions is None else int(training.directions[column])
        for cuts, penalty in candidates(x, nominal, cases, settings, random.stream(2 + column)):
            own, most = None, -math.inf
            for left, threshold in cuts:
                binding = direction if threshold < math.inf else 0
                gain = gain_of(left, cases, total, settings)
                if gain > most + slack and (not binding or is_monotone(left, cases, binding)):
                    own, most = Split(column, left, threshold, gain, binding), gain
            if most - penalty > best_merit + slack:
                best, best_merit = own, most - penalty
    return best


def candidates(
    x: Floats, nominal: bool, cases: Cases, settings: Cart, random: Random
) -> Iterator[tuple[Iterable[tuple[Booleans, float]], float]]:
    """Each kind of cut of a column, with its penalty. A forest also cuts levels in their order."""
    if settings.random_cuts:
        yield random_cuts(x, nominal, random), 0
        return
    if nominal:
        yield cuts_of_nominal(x, cases), category_penalty(x, cases, settings)
    if not nominal or also_cuts_in_order(x, settings):
        yield cuts_of_ordered(x), 0


def gain_of(left: Booleans, cases: Cases, total: float, settings: Cart) -> float:
    """The fall in risk; minus infinity for a cut that is not allowed."""
    sides, least = (cases[left], cases[~left]), settings.min_leaf_share * total * (1 - 1e-12)
    for side in sides:
        has_zero_mean = cases.measure == "poisson" and (side.Y.any(0) < cases.Y.any(0)).any()
        if len(side.w) < settings.min_leaf_rows or side.w.sum() < least or has_zero_mean:
            return -math.inf
    return cases.risk() - sides[0].risk() - sides[1].risk()


def cuts_of_ordered(x: Floats) -> Iterator[tuple[Booleans, float]]:
    """Each left side, with its threshold: missing values on the right first, then on the left."""
    values, missing = np.unique(x[~np.isnan(x)]).tolist(), np.isnan(x)
    thresholds = [*map(threshold_between, values, values[1:])]
    yield from ((x <= threshold, threshold) for threshold in thresholds)
    if missing.any():
        yield ~missing, math.inf
        yield from ((missing | (x <= threshold), threshold) for threshold in thresholds)


def cuts_of_nominal(x: Floats, cases: Cases) -> Iterator[tuple[Booleans, float]]:
    """Each side that may hold the best set of levels. Missing is one more level."""
    codes = np.unique(x, return_inverse=True)[1]
    count = codes.max() + 1
    Y = cases.Y[:, cases.Y.any(axis=0)] if cases.of_classes else cases.Y
    if cases.measure == "absolute_error":  # levels go by their mean rank
        Y = np.column_stack([np.unique(y, return_inverse=True)[1] for y in Y.T]).astype(float)
    # For one number or two classes, the best set is a run in the order of the levels' means.
    is_simple = Y.shape[1] <= (2 if cases.of_classes else 1)
    targets = Y[:, :1] if is_simple else ordering_targets(Y, cases, count)
    if targets is None:
        sides = [np.flatnonzero(n >> np.arange(count) & 1) for n in range(1, 2 ** (count - 1))]
    else:
        sides, sizes = [], np.bincount(codes, cases.w)
        for y in (targets - targets[0]).T:
            order = ascending(np.bincount(codes, cases.w * y) / sizes, np.ptp(y))
            sides += [order[:size] for size in range(1, count)]
    return ((np.isin(codes, side) == (0 in side), math.nan) for side in sides)


def test_of(split: Split, x: Floats, children: list[Node], settings: Cart) -> Test:
    larger = 0 if children[0].weight > children[1].weight * (1 + 1e-12) else 1
    usual = 1 - larger if settings.isolates else larger
    branches: Integers = np.where(split.left, 0, 1)
    missing = int(branches[np.isnan(x)][0]) if np.isnan(x).any() else usual
    if not math.isnan(split.threshold):
        return Test(split.column, 2, missing, split.threshold)
    branch_of = dict(zip(x.tolist(), branches.tolist(), strict=True))
    steps = [(level, branch_of.get(level, usual)) for level in range(int(np.nanmax(x)) + 2)]
    return Test.stepwise(split.column, 2, missing, steps)


class DecisionTreeClassifier(tree.DecisionTreeClassifier):
    """`bosket.DecisionTreeClassifier`, computed by `cart`."""

    _engine = Engine(cart)


class DecisionTreeRegressor(tree.DecisionTreeRegressor):
    """`bosket.DecisionTreeRegressor`, computed by `cart`."""

    _engine = Engine(cart)
