"""Whether sampled nodes of a fitted tree are what its method's definition gives."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import xlogy

from bosket._check._method import BUDGET, Evidence
from bosket._check._report import TOLERANCE, Comparison, compare, holds
from bosket._data import NOMINAL, NUMERIC, as_dense
from bosket._typing import Booleans, Floats, Integers
from bosket.reference import _c45, _cart, _chaid, _gain_ratio, _id3
from bosket.reference._cart_variants import category_penalty, children_of, is_monotone
from bosket.reference._impurity import Cases
from bosket.reference._random import Random
from bosket.reference._tree import Test, binned
from bosket.tree import _flat
from bosket.tree._engines import C45, Cart, Chaid, Id3, Settings
from bosket.tree._flat import EVERY_BRANCH, FlatTree
from bosket.tree._training import Training


@dataclass(frozen=True)
class Reached:
    """A node, and the rows that come to it with what is left of their weights."""

    node: int
    depth: int
    rows: Integers
    w: Floats
    bounds: tuple[float, float] = -math.inf, math.inf  # under monotonic constraints


@dataclass(frozen=True)
class Growth:
    """A tree and what it was grown from, without the identifiers."""

    tree: FlatTree
    training: Training
    weights: Floats
    settings: Settings

    @classmethod
    def of(
        cls, tree: FlatTree, training: Training, weights: Floats | None, settings: Settings
    ) -> "Growth":
        weights = np.ones(training.size) if weights is None else weights
        if isinstance(settings, Chaid):
            weights = weights * _chaid.usable_rows(as_dense(training.rows), weights)
        positions = np.searchsorted(training.schema.usable, np.arange(len(training.schema)))
        return cls(_flat.with_columns(tree, positions), training.predictors, weights, settings)

    def has_root(self) -> bool:
        """Whether the rows have the root's size and values, as a sign that they are the tree's."""
        rows, values = np.flatnonzero(self.weights), _flat.node_values(self.tree)
        cases = self._cases(Reached(0, 0, rows, self.weights[rows]))
        return (
            values.shape[1] == cases.Y.shape[1]
            and math.isclose(_flat.node_weights(self.tree)[0], cases.w.sum())
            and np.allclose(values[0], cases.values(), 0, TOLERANCE * np.abs(cases.Y).max())
        )

    def facts(self, evidence: Evidence, most: int = 200) -> Iterator[Comparison]:
        """Of sampled nodes, and of those on the way to them."""
        tree = self.tree
        sizes = _flat.node_weights(tree)
        values = _flat.node_values(tree)
        above = _flat.parents(tree)
        nodes = np.unique(
            _flat.paths_to(evidence.pick(len(above), self.training.size, most), tree).indices
        )
        splits = nodes[tree["nodes"]["column"][nodes] >= 0]
        tried = {*splits[:1], *splits[evidence.pick(len(splits), most=most // 20)]}

        totals, means = [], []
        are_best: dict[int, bool | None] = {}
        final: list[bool | None] = []
        for here in self._descend(set(nodes.tolist())):
            is_empty = here.w.sum() <= (_gain_ratio.SLACK if isinstance(self.settings, C45) else 0)
            totals.append(0 if is_empty else here.w.sum())
            means.append(values[above[here.node]] if is_empty else self._cases(here).values())
            may_split = not is_empty and here.depth != self.settings.max_depth
            is_leaf_to_try = here.node not in splits and are_best.get(
                above[here.node], not here.node
            )
            if here.node in tried:
                are_best[here.node] = may_split and self._is_best(here, evidence)
            elif may_split and is_leaf_to_try and len(final) < 10:
                final.append(self._is_best(here, evidence))
        yield compare(f"sizes of {len(nodes)} nodes", sizes[nodes], np.array(totals, float))
        yield compare("their values", values[nodes], means)
        if judged := [each for each in are_best.values() if each is not None]:
            yield holds(f"{len(judged)} splits are best", judged)
        if judged := [each for each in final if each is not None]:
            yield holds(f"{len(judged)} leaves have no split worth taking", judged)

    def _cases(self, here: Reached) -> Cases:
        measure = self.settings.criterion if isinstance(self.settings, Cart) else "variance"
        cases = Cases.of(self.training.target, here.rows, here.w, measure)
        return replace(cases, bounds=here.bounds)

    def _direction(self, at: int, threshold: float = 0) -> int:
        directions = self.training.directions
        return 0 if directions is None or threshold == math.inf else int(directions[at])

    def _column(self, at: int, rows: Integers | slice = slice(None)) -> Floats:
        return as_dense(self.training.rows[rows, at : at + 1])[:, 0].astype(np.float64)

    def _descend(self, wanted: set[int]) -> Iterator[Reached]:
        """In the order of the nodes' numbers."""
        level = [Reached(0, 0, np.flatnonzero(self.weights), self.weights[self.weights > 0])]
        while level:
            yield from level
            splits = (each for each in level if self.tree["nodes"]["column"][each.node] >= 0)
            level = [child for each in splits for child in self._children(each, wanted)]

    def _children(self, here: Reached, wanted: set[int]) -> Iterator[Reached]:
        test = Test.at(self.tree, here.node)
        first = int(self.tree["nodes"]["first_child"][here.node])
        branches = test.branches_of(self._column(test.column, here.rows))
        shares = _gain_ratio.shares_of(branches, here.w, test.branches)
        bounds = [here.bounds] * test.branches
        if direction := self._direction(test.column, test.threshold):
            bounds = [
                own.bounds for own in children_of(branches == 0, self._cases(here), direction)
            ]
        for at in range(test.branches):
            if first + at in wanted:
                w = here.w * np.where(branches == EVERY_BRANCH, shares[at], branches == at)
                yield Reached(first + at, here.depth + 1, here.rows[w > 0], w[w > 0], bounds[at])

    def _is_best(self, here: Reached, evidence: Evidence) -> bool | None:
        """Whether no sampled column beats a node's test, or its lack of one. None is unknown."""
        is_leaf, settings = self.tree["nodes"]["column"][here.node] < 0, self.settings
        test = None if is_leaf else Test.at(self.tree, here.node)
        if not np.ptp(self.training.target.values[here.rows], axis=0).any():
            return test is None
        cost = 100.0 * self.training.size * self.training.target.width
        rivals = evidence.pick(len(self.training.schema), cost, most=20).tolist()
        match settings:
            case Id3():
                return self._is_id3s(here, test, rivals, settings)
            case C45():
                return self._is_c45s(here, test, settings)
            case Chaid():
                return self._is_chaids(here, test, rivals, settings)
        return self._is_carts(here, test, rivals, settings)

    def _branches(self, here: Reached, test: Test) -> Integers:
        return test.branches_of(self._column(test.column, here.rows))

    def _is_id3s(self, here: Reached, test: Test | None, rivals: list[int], settings: Id3) -> bool:
        def gain(at: int) -> float:
            x, live = self._column(at), self.weights > 0
            is_numeric = self.training.schema.kinds[at] == NUMERIC
            x[live] = _id3.categories(x[live], self.weights[live], is_numeric, settings.bins)
            return _id3.gain(x[here.rows], y, here.w)

        y = self.training.target.values[here.rows, 0]
        own = _id3.gain(self._branches(here, test).astype(np.float64), y, here.w) if test else 0
        return own >= max(map(gain, rivals)) - 2 * _id3.SLACK

    def _is_c45s(self, here: Reached, test: Test | None, settings: C45) -> bool | None:
        """The choice depends on the mean gain of all columns."""
        schema, target = self.training.schema, self.training.target
        if len(here.rows) * len(schema) * target.width > BUDGET / 10:
            return None
        X, y = as_dense(self.training.rows[here.rows]), target.values[here.rows, 0]
        cases = _gain_ratio.Cases(X, y, here.w, target.width)
        candidates = _gain_ratio.candidate_tests(cases, cases, schema, settings.min_leaf_weight)
        best = _gain_ratio.best_candidate(candidates, schema, self.weights.sum())
        if test is None:
            return best is None or not _survives_pruning(best.test, cases, settings)
        own = next((each for each in candidates if each.test.column == test.column), None)
        if not own or not np.allclose(
            [own.gain, own.ratio], self.tree["statistics"][here.node], 1e-7, 0
        ):
            # A raised subtree was grown on fewer rows.
            return None if settings.prune and settings.raise_subtrees else False
        return own is best and np.array_equal(
            self._branches(here, own.test), self._branches(here, test)
        )

    def _is_chaids(
        self, here: Reached, test: Test | None, rivals: list[int], settings: Chaid
    ) -> bool | None:
        if here.w.sum() < settings.min_split_weight * (1 - 1e-12):
            return test is None
        y, live, candidates = self.training.target.values[here.rows, 0], self.weights > 0, {}
        if is_forced := here.node == 0 and settings.first_split >= 0:
            rivals = [settings.first_split]
        for at in {*rivals, test.column} if test else rivals:
            x, kind = self._column(at), self.training.schema.kinds[at]
            if kind == NUMERIC:
                x[live] = binned(x[live], self.weights[live], settings.bins)
            x = x[here.rows]
            tests = len(np.unique(x)) ** (3 if kind == NOMINAL else 2)  # of pairs, about
            if tests * (len(x) + 10_000) * self.training.target.width <= BUDGET / 4:
                candidates[at] = _chaid.candidate_split(
                    at, x, y, here.w, here.w, kind == NOMINAL, settings
                )
        least = 0 if is_forced else math.log(settings.alpha_split)
        own = float(self.tree["statistics"][here.node, 4]) if test else least
        if test and test.column in candidates:
            found = candidates[test.column]
            if not found or not np.array_equal(
                self._branches(here, found.test), self._branches(here, test)
            ):
                return False
            own = found.log_p
        beaten = any(
            each and each.log_p < own - 1e-7 * max(1, -own) for each in candidates.values()
        )
        return not beaten and own <= least + 1e-7 if candidates else None

    def _is_carts(
        self, here: Reached, test: Test | None, rivals: list[int], settings: Cart
    ) -> bool | None:
        if len(here.rows) < settings.min_split_rows:
            return test is None
        cases, total, is_nominal = self._cases(here), self.weights.sum(), self.training.nominal

        def gain(at: int, left: Booleans, threshold: float) -> float:
            direction = self._direction(at, threshold)
            is_allowed = not direction or is_monotone(left, cases, direction)
            return _cart.gain_of(left, cases, total, settings) if is_allowed else -math.inf

        # Of columns that were drawn at random, only the winner is known.
        are_drawn = 0 < settings.columns_drawn < len(is_nominal)
        if test:
            x = self._column(test.column, here.rows)
            own = gain(test.column, test.branches_of(x) == 0, test.threshold)
            own -= category_penalty(x, cases, settings) if test.steps else 0
            rivals = [test.column] if are_drawn else [*{*rivals, test.column}]
        else:
            own = max(settings.min_decrease, settings.ccp_alpha) * cases.outputs * total
        if own == -math.inf:
            return False
        if settings.random_cuts or (not test and (settings.max_leaves or (are_drawn and own))):
            return None
        for at in rivals:
            x = self._column(at, here.rows)
            if is_nominal[at] or self._direction(at) or cases.measure == "absolute_error":
                count = max(len(np.unique(x)) * cases.Y.shape[1], 16)
                if count * (cases.Y.size + 1000 * (not is_nominal[at])) > BUDGET / 20:
                    continue
                kinds = [*_cart.candidates(x, is_nominal[at], cases, settings, Random(0))]
            else:
                kinds = [(((left, 0) for left in _best_thresholds(x, cases, total, settings)), 0)]
            merits = (gain(at, *cut) - penalty for cuts, penalty in kinds for cut in cuts)
            if max(merits, default=-math.inf) > own + 1000 * cases.slack():
                return False
        return True


def _survives_pruning(test: Test, cases: _gain_ratio.Cases, settings: C45) -> bool:
    """Whether a test with leaves below it beats one leaf by far more than pruning forgives."""
    leaf, parts = cases.as_leaf(), [part.as_leaf() for part in cases.divide(test)]
    stump, margin = replace(leaf, test=test, children=parts), 2 + 0.2 * len(parts)
    saved = _c45.estimate(leaf, cases, settings) - _c45.estimate(stump, cases, settings)
    lowers_errors = sum(map(_c45.errors, parts)) < _c45.errors(leaf) - 0.01
    return lowers_errors and (not settings.prune or saved > margin)


def _best_thresholds(x: Floats, cases: Cases, total: float, settings: Cart) -> Iterator[Booleans]:
    """By running sums, the best left side with the missing values on the right, and on the left."""
    Y = cases.Y - cases.means() if cases.measure == "variance" else cases.Y
    terms = np.column_stack([np.ones(len(x)), cases.w, cases.w[:, None] * Y])
    for filler in (np.inf, -np.inf)[: 1 + np.isnan(x).any()]:
        filled = np.where(np.isnan(x), filler, x)
        order = np.argsort(filled)
        scores = np.where(filled[order][:-1] < filled[order][1:], 0, -np.inf)
        for side in np.cumsum(terms[order], 0)[:-1], np.cumsum(terms[order[::-1]], 0)[-2::-1]:
            rows, weight, sums = side[:, 0], side[:, 1], side[:, 2:]
            means = sums / weight[:, None]
            scores += (sums * means if cases.measure == "variance" else xlogy(sums, means)).sum(1)
            scores[
                (rows < settings.min_leaf_rows) | (weight < settings.min_leaf_share * total)
            ] = -np.inf
            if cases.measure == "poisson":
                scores[((sums > 0) < cases.Y.any(axis=0)).any(axis=1)] = -np.inf
        if len(scores) and scores.max() > -np.inf:
            yield filled <= filled[order[scores.argmax()]]
