"""Kass's CHAID: merge each column's categories, and split on the most significant column."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosket import tree
from bosket._data import as_dense
from bosket._typing import Booleans, Floats, Integers
from bosket.reference._merging import MISSING, bonferroni, clearly_below, merge
from bosket.reference._significance import Group, Predictor
from bosket.reference._tree import Engine, Node, Test, binned, first_heaviest
from bosket.tree._engines import Chaid
from bosket.tree._training import Training


def chaid(training: Training, weights: Floats | None, key: int, settings: Chaid) -> Node:
    X, y = as_dense(training.rows), training.target.values[:, 0]
    frequency = np.ones(len(X)) if weights is None else weights
    weight = frequency * (1 if settings.case_weights is None else settings.case_weights)
    usable = usable_rows(X, weight)
    X, y, frequency, weight = (each[usable] for each in (X, y, frequency, weight))
    kinds = [column["kind"] for column in training.schema]
    for at in np.flatnonzero(np.array(kinds) == "numeric"):
        X[:, at] = binned(X[:, at], frequency, settings.bins)

    def grow(rows: Integers, depth: int) -> Node:
        w = weight[rows]
        if training.target.classes:
            values = np.bincount(y[rows], w, training.target.width) / w.sum()
        else:
            values = np.average(y[rows, None] - y[rows[0]], 0, w) + y[rows[0]]
        node = Node(frequency[rows].sum(), values, (0, 0, 0, 0, 0, w.sum()))
        too_small = node.weight < settings.min_split_weight * (1 - 1e-12)
        if too_small or depth == settings.max_depth or np.ptp(y[rows]) == 0:
            return node
        best = None
        is_forced = depth == 0 and settings.first_split >= 0
        for at in [settings.first_split] if is_forced else range(len(kinds)):
            own = candidate_split(
                at, X[rows, at], y[rows], frequency[rows], w, kinds[at] == "nominal", settings
            )
            if own and (not best or clearly_below(own.log_p, best.log_p)):
                best = own
        if best and (is_forced or best.log_p <= math.log(settings.alpha_split)):
            node.test, node.statistics = best.test, (*best.statistics, best.log_p, w.sum())
            branches = best.test.branches_of(X[rows, best.test.column])
            node.children = [grow(rows[branches == at], depth + 1) for at in np.unique(branches)]
        return node

    return grow(np.arange(len(X)), 0)


def usable_rows(X: Floats, weight: Floats) -> Booleans:
    usable: Booleans = (weight > 0) & ~np.isnan(X).all(axis=1)
    return usable if usable.any() else weight > 0


class Candidate(NamedTuple):
    test: Test
    log_p: float  # adjusted
    statistics: tuple[float, ...]


def candidate_split(
    column: int,
    x: Floats,
    y: NDArray[Any],
    frequency: Floats,
    weight: Floats,
    nominal: bool,
    settings: Chaid,
) -> Candidate | None:
    x = np.where(np.isnan(x), MISSING, x)
    predictor = Predictor(x, y, frequency, weight, settings.likelihood_ratio, settings.scores)
    if len(groups := merge(predictor, nominal, settings)) < 2:
        return None
    log_p, *statistics = predictor.test(groups)
    log_multiplier = math.log(bonferroni(groups, nominal, settings))
    test = test_of(column, groups, predictor, nominal)
    return Candidate(test, min(log_p + log_multiplier, 0), (*statistics, log_multiplier))


def test_of(column: int, groups: list[Group], predictor: Predictor, nominal: bool) -> Test:
    largest = first_heaviest([predictor.size(group) for group in groups])
    branch_of = {category: at for at, group in enumerate(groups) for category in group}
    missing = branch_of.pop(MISSING, largest)
    values = range(int(max(branch_of)) + 2) if nominal else sorted(branch_of)
    steps = [(value, branch_of.get(value, largest)) for value in values]
    return Test.stepwise(column, len(groups), missing, steps)


class CHAIDClassifier(tree.CHAIDClassifier):
    """`bosket.CHAIDClassifier`, computed by `chaid`."""

    _engine = Engine(chaid)


class CHAIDRegressor(tree.CHAIDRegressor):
    """`bosket.CHAIDRegressor`, computed by `chaid`."""

    _engine = Engine(chaid)
