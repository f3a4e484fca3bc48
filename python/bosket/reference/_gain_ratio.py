"""C4.5's choice of a test: the best gain ratio among those of at least average gain."""

import math
from dataclasses import dataclass

import numpy as np

from bosket._data import NUMERIC, Schema
from bosket._typing import Floats, Integers
from bosket.reference._tree import Node, Test, information, threshold_between
from bosket.tree._flat import EVERY_BRANCH

# J48 takes weights, gains and ratios as equal if they are this close.
SLACK = 1e-6


@dataclass(frozen=True)
class Cases:
    """Rows, each with its class and with what is left of its weight."""

    X: Floats
    y: Integers
    w: Floats
    n_classes: int

    def as_leaf(self) -> Node:
        weight = self.w.sum() if self.w.sum() > SLACK else 0
        return Node(weight, np.bincount(self.y, self.w, self.n_classes) / (weight or 1), (0, 0))

    def table(self, column: int) -> tuple[Floats, Floats]:
        """The known values of a column, ascending, and the class weights of each."""
        known = ~np.isnan(self.X[:, column])
        values, codes = np.unique(self.X[known, column], return_inverse=True)
        table = np.zeros((len(values), self.n_classes))
        np.add.at(table, (codes, self.y[known]), self.w[known])
        return values, table

    def divide(self, test: Test) -> list["Cases"]:
        """The cases of each branch. One that lacks the value is shared in proportion."""
        branches = test.branches_of(self.X[:, test.column])
        parts = []
        for at, share in enumerate(shares_of(branches, self.w, test.branches)):
            w = self.w * np.where(branches == EVERY_BRANCH, share, branches == at)
            parts.append(Cases(self.X[w > 0], self.y[w > 0], w[w > 0], self.n_classes))
        return parts


def shares_of(branches: Integers, w: Floats, count: int) -> Floats:
    """Each branch's share of the cases whose value is known."""
    sizes = np.bincount(branches[branches != EVERY_BRANCH], w[branches != EVERY_BRANCH], count)
    shares = sizes / sizes.sum() if sizes.sum() >= SLACK else np.full(count, 1 / count)
    return np.where(shares > SLACK, shares, 0)


@dataclass(frozen=True)
class Candidate:
    test: Test
    gain: float
    ratio: float


def candidate_tests(
    cases: Cases, everything: Cases, schema: Schema, least: float
) -> list[Candidate]:
    """The test of each column that has one."""
    candidates = [
        numeric_test(cases, at, everything.X[:, at], least)
        if column["kind"] == "numeric"
        else nominal_test(cases, at, len(column["levels"]), least)
        for at, column in enumerate(schema)
    ]
    return [each for each in candidates if each]


def best_candidate(candidates: list[Candidate], schema: Schema, total: float) -> Candidate | None:
    """The best ratio among those of average gain, in which columns of many levels do not count."""
    averaged = (schema.kinds == NUMERIC) | (schema.level_counts() < 0.3 * total - SLACK)
    gains = [each.gain for each in candidates if averaged[each.test.column] or not averaged.any()]
    best = None
    for each in candidates if gains else []:
        if each.gain >= np.mean(gains) - 1e-3 and each.ratio - (best.ratio if best else 0) > SLACK:
            best = each
    return best


def nominal_test(cases: Cases, column: int, levels: int, least: float) -> Candidate | None:
    _, branches = cases.table(column)
    if np.sum(least - branches.sum(axis=1) < SLACK) < 2:
        return None
    gain = float(gain_of(branches, cases.w.sum()))
    test = Test.stepwise(column, levels, EVERY_BRANCH, enumerate(range(levels)))
    return with_gain_ratio(
        test, gain if gain * branches.sum() >= SLACK else 0, branches, cases.w.sum()
    )


def numeric_test(
    cases: Cases, column: int, training_values: Floats, least: float
) -> Candidate | None:
    """The cut of most gain, less the bits that it takes to name it (Quinlan 1996)."""
    (values, table), weight = cases.table(column), cases.w.sum()
    tenth = 0.1 * table.sum() / cases.n_classes
    least = least if tenth - least < SLACK else min(tenth, 25)
    below, above = np.cumsum(table, axis=0)[:-1], np.cumsum(table[::-1], axis=0)[::-1][1:]
    sides = np.stack([below, above], axis=1)
    cuts = np.flatnonzero((least - sides.sum(axis=2) < SLACK).all(axis=1))
    best, best_gain = None, 0.0
    for cut, own in zip(cuts.tolist(), gain_of(sides[cuts], weight).tolist(), strict=True):
        if own - best_gain > SLACK:
            best, best_gain = cut, own
    if best is None or (gain := best_gain - math.log2(len(cuts)) / weight) < SLACK:
        return None
    middle = threshold_between(values[best], values[best + 1])
    threshold = training_values[training_values <= middle].max()
    return with_gain_ratio(Test(column, 2, EVERY_BRANCH, threshold), gain, sides[best], weight)


def gain_of(branches: Floats, weight: float) -> Floats:
    """Only the known values inform, so the gain is scaled by their share of the weight."""
    before, after = information(branches.sum(axis=-2)), information(branches).sum(axis=-1)
    return np.asarray((before - after) / weight)


def with_gain_ratio(test: Test, gain: float, branches: Floats, weight: float) -> Candidate:
    sizes = branches.sum(axis=1)
    split_information = float(information(np.append(sizes, max(weight - sizes.sum(), 0))))
    return Candidate(
        test, gain, gain * weight / split_information if split_information >= SLACK else 0
    )
