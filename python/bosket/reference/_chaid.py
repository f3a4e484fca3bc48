"""Kass's CHAID: merge each column's categories, and split on the most significant column."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from bosket import tree
from bosket._data import as_dense
from bosket._typing import Booleans, Floats, Integers
from bosket.reference._significance import log_chi_square_tail, log_f_tail, stirling
from bosket.reference._tree import (
    Engine,
    Node,
    Test,
    binned,
    first_heaviest,
)
from bosket.tree._engines import Chaid
from bosket.tree._training import Training

# The categories of a group, ascending. Missing is the category infinity.
Group: TypeAlias = list[float]
Choice = TypeVar("Choice")
MISSING = math.inf


def clearly_below(log_p: float, other: float) -> bool:
    return log_p < other - 1e-9 * max(1, -other)


def likeliest(choices: Sequence[Choice], log_p_of: Callable[[Choice], float]) -> Choice:
    """The first choice whose p-value is the largest but for rounding."""
    logs = [log_p_of(choice) for choice in choices]
    return choices[[clearly_below(each, max(logs)) for each in logs].index(False)]


def joined(groups: list[Group], pair: Sequence[Group]) -> list[Group]:
    return sorted([*(group for group in groups if group not in pair), sorted(pair[0] + pair[1])])


@dataclass(frozen=True)
class Predictor:
    """One column in one node, with each row's target, frequency and weight."""

    x: Floats
    y: NDArray[Any]
    frequency: Floats
    weight: Floats
    likelihood_ratio: bool

    def size(self, group: Group) -> float:
        return float(self.frequency[np.isin(self.x, group)].sum())

    def log_p(self, groups: Sequence[Group]) -> float:
        return self.test(groups)[0]

    def test(self, groups: Sequence[Group]) -> tuple[float, float, float, float]:
        """log p, the statistic, and its two degrees of freedom."""
        members = [np.isin(self.x, group) for group in groups]
        return self._f_test(members) if self.y.dtype.kind == "f" else self._chi_square(members)

    def _chi_square(self, members: list[Booleans]) -> tuple[float, float, float, float]:
        classes = np.unique(self.y[np.any(members, axis=0)])
        counts, weights = (
            np.array([[each[rows & (self.y == k)].sum() for k in classes] for rows in members])
            for each in (self.frequency, self.weight)
        )
        df = (len(members) - 1) * (len(classes) - 1)
        if df == 0:
            return 0, 0, 0, 0
        # Proportional fitting from one over each cell's mean weight. Equal weights take one round.
        expected = np.full(counts.shape, counts.sum() / weights.sum())
        np.divide(counts, weights, out=expected, where=counts > 0)
        for _ in range(1000):
            expected *= counts.sum(axis=0) / expected.sum(axis=0)
            expected *= (scale := counts.sum(axis=1) / expected.sum(axis=1))[:, None]
            if np.abs(scale - 1).max() <= 1e-14:
                break
        excess = counts - expected
        if self.likelihood_ratio:  # the excesses sum to zero, and keep the terms from cancelling
            logs = np.log1p(np.where(counts > 0, excess / expected, 0))
            statistic = 2 * np.sum(counts * logs - excess)
        else:
            statistic = np.sum(excess**2 / expected)
        return log_chi_square_tail(statistic, df), statistic, df, 0

    def _f_test(self, members: list[Booleans]) -> tuple[float, float, float, float]:
        everyone, w = np.any(members, axis=0), self.weight
        y = self.y - np.average(self.y, weights=w)
        mean = np.average(y[everyone], weights=w[everyone])
        between = within = 0.0
        for rows in members:
            own = np.average(y[rows], weights=w[rows])
            between += w[rows].sum() * (own - mean) ** 2
            within += w[rows] @ (y[rows] - own) ** 2
        df, df_within = len(members) - 1, self.frequency[everyone].sum() - len(members)
        rounding = 1e-13 * (w[everyone] @ y[everyone] ** 2)
        if within <= rounding:
            statistic = math.inf if between > rounding else 0
        else:
            statistic = (between / df) / (within / df_within) if min(df, df_within) > 0 else 0
        return log_f_tail(statistic, df, df_within), statistic, df, df_within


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
        for at, kind in enumerate(kinds):
            own = offer(at, X[rows, at], y[rows], frequency[rows], w, kind == "nominal", settings)
            if own and (not best or clearly_below(own.log_p, best.log_p)):
                best = own
        if best and best.log_p <= math.log(settings.alpha_split):
            node.test, node.statistics = best.test, (*best.statistics, best.log_p, w.sum())
            branches = best.test.branches_of(X[rows, best.test.column])
            node.children = [grow(rows[branches == at], depth + 1) for at in np.unique(branches)]
        return node

    return grow(np.arange(len(X)), 0)


def usable_rows(X: Floats, weight: Floats) -> Booleans:
    usable: Booleans = (weight > 0) & ~np.isnan(X).all(axis=1)
    return usable if usable.any() else weight > 0


class Offer(NamedTuple):
    test: Test
    log_p: float  # adjusted
    statistics: tuple[float, ...]


def offer(
    column: int,
    x: Floats,
    y: NDArray[Any],
    frequency: Floats,
    weight: Floats,
    nominal: bool,
    settings: Chaid,
) -> Offer | None:
    x = np.where(np.isnan(x), MISSING, x)
    predictor = Predictor(x, y, frequency, weight, settings.likelihood_ratio)
    if len(groups := merge(predictor, nominal, settings)) < 2:
        return None
    log_p, *statistics = predictor.test(groups)
    log_multiplier = math.log(bonferroni(groups, nominal, settings))
    test = test_of(column, groups, predictor, nominal)
    return Offer(test, min(log_p + log_multiplier, 0), (*statistics, log_multiplier))


def merge(predictor: Predictor, nominal: bool, settings: Chaid) -> list[Group]:
    groups = [[category] for category in np.unique(predictor.x).tolist()]
    floats = not nominal and len(groups) > 1 and groups[-1] == [MISSING]
    groups = kept = groups[:-1] if floats else groups
    while len(groups) > 2:
        pair = likeliest(
            [*(combinations(groups, 2) if nominal else pairwise(groups))], predictor.log_p
        )
        if not settings.exhaustive and predictor.log_p(pair) <= math.log(settings.alpha_merge):
            break
        groups = joined(groups, pair)
        if not settings.exhaustive or clearly_below(predictor.log_p(groups), predictor.log_p(kept)):
            kept = groups
    groups = kept

    if floats:
        apart = [*groups, [MISSING]]
        together = joined(apart, likeliest([(each, [MISSING]) for each in groups], predictor.log_p))
        groups = (
            apart if clearly_below(predictor.log_p(apart), predictor.log_p(together)) else together
        )

    while len(groups) > 1:
        sizes = np.array([predictor.size(group) for group in groups])
        place = int(np.argmax(sizes * (1 - 1e-12) <= sizes.min()))
        if sizes[place] >= settings.min_leaf_weight * (1 - 1e-12):
            break
        pairs = [
            (groups[place], other)
            for at, other in enumerate(groups)
            if at != place
            and (nominal or abs(at - place) == 1 or [MISSING] in (groups[place], other))
        ]
        groups = joined(groups, likeliest(pairs, predictor.log_p))
    return groups


def bonferroni(groups: list[Group], nominal: bool, settings: Chaid) -> int:
    """How many groupings the search could have come to."""
    n, r = sum(map(len, groups)), len(groups)
    if settings.exhaustive:
        return n * (n * n - 1) // 2 if nominal else n * (n - 1) // 2
    if nominal:
        return stirling(n, r)
    if any(MISSING in group for group in groups):
        return math.comb(n - 2, r - 2) + r * math.comb(n - 2, r - 1)
    return math.comb(n - 1, r - 1)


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
