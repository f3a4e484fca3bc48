"""The checks of trees."""

import copy
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any
from warnings import catch_warnings

import numpy as np
from scipy.special import xlogy

from bosket._check._method import BUDGET, Check, Evidence
from bosket._check._report import TOLERANCE, Comparison, compare, holds
from bosket._data import NOMINAL, NUMERIC, Schema, as_dense
from bosket._estimator import Estimator
from bosket._typing import Booleans, Data, Floats, Integers
from bosket.reference import _c45, _cart, _chaid, _id3
from bosket.reference._tree import Predictor, Test, binned
from bosket.tree import _flat
from bosket.tree._cart import CART
from bosket.tree._engines import C45, Cart, Chaid, Id3, Settings
from bosket.tree._flat import EVERY_BRANCH, FlatTree
from bosket.tree._supervised import decide
from bosket.tree._training import Training, classes_of
from bosket.tree._tree import Tree


class TreeCheck(Check[Tree], of=[Tree]):
    compared = ("feature_importances_",)
    shared = "class weights, the limits that follow from the parameters, feature_importances_"

    def affordable_rows(self, model: Tree, n_columns: int) -> int:
        if isinstance(model, CART):
            return max(min(1000, 3000 // n_columns), 180)
        return max(min(2000, 8000 // n_columns), 200)

    def shows_nothing(self, twin: Tree) -> str | None:
        return "the tree is a single leaf" if len(twin.tree_["nodes"]) == 1 else None

    def results(self, model: Tree) -> dict[str, Any]:
        tree = model.tree_
        return super().results(model) | {
            "columns tested": tree["nodes"]["column"],
            "thresholds": np.append(tree["nodes"]["threshold"], tree["steps"]["limit"]),
            "branches": np.concatenate(
                [_flat.branch_counts(tree), tree["steps"]["branch"], tree["missing"]]
            ),
            "node sizes": _flat.node_weights(tree),
            "node values": _flat.node_values(tree),
            "split statistics": tree["statistics"][tree["nodes"]["column"] >= 0],
        }

    def fitted_on(self, model: Tree, evidence: Evidence) -> bool:
        training, weights, settings = self._problem(model, evidence)
        if not reads_alike(model, training):
            return False
        tree = model.tree_
        if isinstance(settings, Chaid) and not np.allclose(
            tree["statistics"][:, 5], _flat.node_weights(tree), 1e-9, 0
        ):
            return False  # it had case weights
        return Growth.of(tree, training, weights, settings).has_root()

    def facts(self, model: Tree, evidence: Evidence) -> Iterator[Comparison]:
        yield from Growth.of(model.tree_, *self._problem(model, evidence)).facts(evidence)
        picked = evidence.pick(evidence.n_rows)
        rows = model._reader.rows(evidence.X)[picked]
        answers = Predictor([model.tree_]).sum_answers(rows, None, None, [], 0)
        expected = decide(answers, classes_of(model), model._tie_slack)
        yield compare(
            f"predictions of {len(picked)} rows", model.predict(evidence.X)[picked], expected
        )

    def _problem(self, model: Tree, evidence: Evidence) -> tuple[Training, Floats | None, Settings]:
        with catch_warnings(action="ignore"):  # the fit has given them
            return copy.copy(model)._problem(*labelled(evidence))


def labelled(evidence: Evidence) -> tuple[Data, Data, Data | None]:
    """The arguments of `fit`."""
    assert evidence.y is not None  # the twin has been fitted on it
    return evidence.X, evidence.y, evidence.sample_weight


def reads_alike(model: Estimator, training: Training) -> bool:
    """Whether a training set has the model's columns, levels and classes."""
    own: Schema = model._schema_
    schema, classes = training.schema, training.target.classes
    return (
        list(own.names) == list(schema.names)
        and np.array_equal(own.kinds, schema.kinds)
        and all(levels in ([], schema.levels[at]) for at, levels in own.levels.items())
        and model.n_outputs_ == training.target.values.shape[1]
        and all(map(np.array_equal, classes, classes_of(model)))
    )


@dataclass(frozen=True)
class Reached:
    """A node, and the rows that come to it with what is left of their weights."""

    node: int
    rows: Integers
    w: Floats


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
        places = np.searchsorted(training.schema.usable, np.arange(len(training.schema)))
        return cls(_flat.with_columns(tree, places), training.predictors, weights, settings)

    def has_root(self) -> bool:
        """Whether the rows have the root's size and values, as a sign that they are the tree's."""
        rows, values = np.flatnonzero(self.weights), _flat.node_values(self.tree)
        cases = _cart.Cases.of(self.training.target, rows, self.weights[rows], "variance")
        return (
            values.shape[1] == cases.Y.shape[1]
            and math.isclose(_flat.node_weights(self.tree)[0], cases.w.sum())
            and np.allclose(values[0], cases.means(), 0, TOLERANCE * np.abs(cases.Y).max())
        )

    def facts(self, evidence: Evidence, most: int = 200) -> Iterator[Comparison]:
        """Of the root, of sampled nodes, and of the nodes on the way to these."""
        tree, target = self.tree, self.training.target
        sizes, values, above = (
            _flat.node_weights(tree),
            _flat.node_values(tree),
            _flat.parents(tree),
        )
        nodes = np.unique(
            _flat.paths_to(evidence.pick(len(above), self.training.size, most), tree).indices
        )
        splits = nodes[tree["nodes"]["column"][nodes] >= 0]
        tried = {*splits[:1], *splits[evidence.pick(len(splits), most=most // 20)]}

        totals, means, verdicts = [], [], []
        for here in self._descend(set(nodes.tolist())):
            is_empty = here.w.sum() <= (_c45.SLACK if isinstance(self.settings, C45) else 0)
            totals.append(0 if is_empty else here.w.sum())
            means.append(
                values[above[here.node]]
                if is_empty
                else _cart.Cases.of(target, here.rows, here.w, "variance").means()
            )
            if here.node in tried:
                verdicts.append(not is_empty and self._is_best(here, evidence))
        yield compare(f"sizes of {len(nodes)} nodes", sizes[nodes], np.array(totals, float))
        yield compare("their values", values[nodes], means)
        if judged := [each for each in verdicts if each is not None]:
            yield holds(f"{len(judged)} splits are best", judged)
        if self.settings.max_depth >= 0:
            yield holds("max_depth", _flat.depth(tree) <= self.settings.max_depth)

    def _column(self, at: int, rows: Integers | slice = slice(None)) -> Floats:
        return as_dense(self.training.rows[rows, at : at + 1])[:, 0].astype(np.float64)

    def _descend(self, wanted: set[int]) -> Iterator[Reached]:
        """In the order of the nodes' numbers."""
        level = [Reached(0, np.flatnonzero(self.weights), self.weights[self.weights > 0])]
        while level:
            yield from level
            splits = (each for each in level if self.tree["nodes"]["column"][each.node] >= 0)
            level = [child for each in splits for child in self._children(each, wanted)]

    def _children(self, here: Reached, wanted: set[int]) -> Iterator[Reached]:
        test, first = (
            Test.at(self.tree, here.node),
            int(self.tree["nodes"]["first_child"][here.node]),
        )
        branches = test.branches_of(self._column(test.column, here.rows))
        shares = _c45.shares_of(branches, here.w, test.branches)
        for at in range(test.branches):
            if first + at in wanted:
                w = here.w * np.where(branches == EVERY_BRANCH, shares[at], branches == at)
                yield Reached(first + at, here.rows[w > 0], w[w > 0])

    def _is_best(self, here: Reached, evidence: Evidence) -> bool | None:
        """By the method's own measure, against sampled columns. None if that cannot be told."""
        test, settings = Test.at(self.tree, here.node), self.settings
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

    def _is_id3s(self, here: Reached, test: Test, rivals: list[int], settings: Id3) -> bool:
        def gain(at: int) -> float:
            x, live = self._column(at), self.weights > 0
            is_numeric = self.training.schema.kinds[at] == NUMERIC
            x[live] = _id3.categories(x[live], self.weights[live], is_numeric, settings.bins)
            return _id3.gain(x[here.rows], y, here.w)

        y = self.training.target.values[here.rows, 0]
        branches = test.branches_of(self._column(test.column, here.rows))
        own = _id3.gain(branches.astype(np.float64), y, here.w)
        return own >= max(map(gain, rivals)) - 2 * _id3.SLACK

    def _is_c45s(self, here: Reached, test: Test, settings: C45) -> bool | None:
        """The choice depends on the mean gain of all columns."""
        schema, target = self.training.schema, self.training.target
        if len(here.rows) * len(schema) * target.width > BUDGET / 10:
            return None
        cases = _c45.Cases(
            as_dense(self.training.rows[here.rows]),
            target.values[here.rows, 0],
            here.w,
            target.width,
        )
        offers = _c45.offers_for(cases, cases, schema, settings.min_leaf_weight)
        recorded = self.tree["statistics"][here.node]
        same = [
            each
            for each in offers
            if each.test.column == test.column
            and np.allclose([each.gain, each.ratio], recorded, 1e-7, 0)
        ]
        if not same:  # a raised subtree was grown on fewer rows
            return None if settings.prune and settings.raise_subtrees else False
        best, x = _c45.best_offer(offers, schema, self.weights.sum()), cases.X[:, test.column]
        return best is same[0] and np.array_equal(best.test.branches_of(x), test.branches_of(x))

    def _is_chaids(
        self, here: Reached, test: Test, rivals: list[int], settings: Chaid
    ) -> bool | None:
        y, live, offers = self.training.target.values[here.rows, 0], self.weights > 0, {}
        for at in {test.column, *rivals}:
            x, kind = self._column(at), self.training.schema.kinds[at]
            if kind == NUMERIC:
                x[live] = binned(x[live], self.weights[live], settings.bins)
            x = x[here.rows]
            tests = len(np.unique(x)) ** (3 if kind == NOMINAL else 2)  # of pairs, about
            if tests * (len(x) + 10_000) * self.training.target.width <= BUDGET / 4:
                offers[at] = _chaid.offer(at, x, y, here.w, here.w, kind == NOMINAL, settings)
        own = float(self.tree["statistics"][here.node, 4])
        if test.column in offers:
            found, x = offers[test.column], self._column(test.column, here.rows)
            if not found or not np.array_equal(found.test.branches_of(x), test.branches_of(x)):
                return False
            own = found.log_p
        beaten = any(each and each.log_p < own - 1e-7 * max(1, -own) for each in offers.values())
        return not beaten and own <= math.log(settings.alpha_split) + 1e-7 if offers else None

    def _is_carts(
        self, here: Reached, test: Test, rivals: list[int], settings: Cart
    ) -> bool | None:
        cases = _cart.Cases.of(self.training.target, here.rows, here.w, settings.criterion)
        total, is_nominal = self.weights.sum(), self.training.schema.kinds == NOMINAL

        def merit(at: int, x: Floats, sides: Iterable[Booleans]) -> float:
            gain = max(
                (_cart.gain_of(each, cases, total, settings) for each in sides), default=-math.inf
            )
            return gain - (_cart.penalty(x, cases, settings) if is_nominal[at] else 0)

        x = self._column(test.column, here.rows)
        if (own := merit(test.column, x, [test.branches_of(x) == 0])) == -math.inf:
            return False
        if settings.random_cuts:
            return None
        # Of columns that were drawn at random, only the winner is known.
        for at in {test.column, *([] if 0 < settings.columns_drawn < len(is_nominal) else rivals)}:
            x = self._column(at, here.rows)
            if not is_nominal[at]:
                sides = _best_thresholds(x, cases, total, settings)
            elif max(len(np.unique(x)) * cases.Y.shape[1], 16) * cases.Y.size <= BUDGET / 20:
                sides = (left for left, _ in _cart.cuts_of_nominal(x, cases, None))
            else:
                continue
            if merit(at, x, sides) > own + 1000 * cases.slack():
                return False
        return True


def _best_thresholds(
    x: Floats, cases: _cart.Cases, total: float, settings: Cart
) -> Iterator[Booleans]:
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
