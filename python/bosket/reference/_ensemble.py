"""The ensembles, as plain loops over the twins of their trees."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from bosket import ensemble, reference
from bosket._data import Target
from bosket._typing import Floats, Integers, Rows
from bosket.ensemble._adaboost import LEAST_SHARE
from bosket.ensemble._bagged import Bagged, Draw
from bosket.ensemble._ensemble import Ensemble, is_own_tree, take
from bosket.ensemble._forest import Forest
from bosket.reference._random import Random
from bosket.reference._twin import Twin
from bosket.tree._flat import FlatTree
from bosket.tree._supervised import Training


@dataclass(frozen=True)
class Bags:
    """The draws of cpp/ensemble/bagging.hpp, number for number."""

    key: int
    rows: int
    draws: int
    replace: bool
    weights: Floats | None

    def random(self, member: int, purpose: int) -> Random:
        return Random(self.key).stream(member).stream(purpose)

    def rows_of(self, member: int) -> Integers:
        random = self.random(member, 0)
        weights = np.ones(self.rows) if self.weights is None else self.weights
        if self.draws == 0:
            return np.arange(self.rows)
        if self.replace:
            return random.draw(weights, self.draws)
        # Each row waits an exponential time at the rate of its weight, and the first are drawn.
        (able,) = weights.nonzero()
        times = [-math.log1p(-random.uniform()) / weights[row] for row in able]
        return able[np.argsort(times, kind="stable")[: self.draws]]

    def columns_of(self, member: int, columns: int, count: int, replace: bool) -> Integers:
        random = self.random(member, 2)
        return np.array(
            random.draw(np.ones(columns), count) if replace else random.sample(columns, count)
        )

    def shuffle(self, member: int, count: int) -> Integers:
        return np.array(self.random(member, 3).sample(count, count))


class EnsembleTwin(Twin, Ensemble):
    _compared: ClassVar[tuple[str, ...]] = (
        "feature_importances_",
        "oob_score_",
        "oob_prediction_",
        "estimator_weights_",
        "estimator_errors_",
    )

    def _affordable_rows(self, n_columns: int) -> int:
        return max(
            180 if self.n_estimators <= 20 else 60, 10_000 // (n_columns * self.n_estimators)
        )

    def _further_results(self, model: Any) -> dict[str, Any]:
        if not model._has_own_trees:
            return {}
        nodes = np.concatenate([member.tree_["nodes"] for member in model.estimators_])
        return {"columns tested": nodes["column"], "thresholds": nodes["threshold"]}

    def _shows_nothing(self) -> str | None:
        stunted = self._has_own_trees and all(each._shows_nothing() for each in self.estimators_)
        return "every tree is a single leaf" if stunted else None

    def _start(self) -> None:
        super()._start()
        if is_own_tree(tree := self.estimator_):
            self.estimator_ = getattr(reference, type(tree).__name__)(**tree.get_params())

    def _sum_answers(
        self,
        rows: Rows,
        *,
        votes: bool,
        members: Sequence[int] | None = None,
        weights: Floats | None = None,
        chosen: Integers | None = None,
    ) -> Floats:
        return self._sum_one_by_one(take(rows, chosen), votes, members, weights)


class BaggedTwin(EnsembleTwin, Bagged):
    _Bags = Bags

    def _grow(
        self,
        training: Training,
        draw: Draw,
        columns: Integers | None = None,
        factors: Floats | None = None,
        *,
        balance: bool = False,
    ) -> list[FlatTree]:
        bags, trees = Bags(**draw["bags"]), []
        for place, member in enumerate(draw["members"]):
            counts = np.bincount(bags.rows_of(member), minlength=bags.rows).astype(float)
            weights = bags.weights if bags.draws == 0 and bags.weights is not None else counts
            weights = weights * (1 if factors is None else factors)
            for classes in training.target.values.T if balance else []:
                totals = np.bincount(classes, counts)
                weights *= counts.sum() / (
                    np.count_nonzero(totals) * np.maximum(totals[classes], 1)
                )
            own = np.arange(len(training.schema)) if columns is None else columns[place]
            part = training.with_columns(own)
            trees.append(self.estimator_._grow(part, weights, bags.random(member, 1).key))
        return trees

    def _rises(self, rows: Rows, target: Target, draw: Draw) -> Floats:
        return self._rises_by_predicting(rows, target, draw)


class ForestTwin(BaggedTwin, Forest):
    def _leaves(self, rows: Rows) -> Integers:
        return np.column_stack([member._leaves(rows) for member in self.estimators_])


class RandomForestClassifier(ForestTwin, ensemble.RandomForestClassifier):
    """Breiman's forest: a tree for each bootstrap sample, and the mean of their answers."""


class RandomForestRegressor(ForestTwin, ensemble.RandomForestRegressor):
    """The same for numeric targets."""


class BaggingClassifier(BaggedTwin, ensemble.BaggingClassifier):
    """Breiman's bagging: a member for each draw of rows and columns."""


class BaggingRegressor(BaggedTwin, ensemble.BaggingRegressor):
    """The same for numeric targets."""


class AdaBoostClassifier(EnsembleTwin, ensemble.AdaBoostClassifier):
    """SAMME as Zhu and others give it, with the rows' weights kept as logarithms."""

    def _boost(self, training: Training, weights: Floats, key: int) -> None:
        classes, y = self.n_classes_, training.target.values[:, 0]
        shares, live = weights / weights.sum(), weights > 0
        for at in range(self.n_estimators):
            shares = np.maximum(shares, LEAST_SHARE) * live
            member = self._fit_member(training, shares, weights.sum(), key, at)
            wrong = self._answers_of(member, training.rows, votes=True).argmax(axis=1) != y
            error = np.average(wrong, weights=shares)
            if error > 0 and error >= 1 - 1 / classes - 1e-12:
                break
            say = self.learning_rate * math.log((1 - error) / error * (classes - 1)) if error else 1
            self.estimators_.append(member)
            self.estimator_weights_[at], self.estimator_errors_[at] = say, error
            if error == 0:
                break
            logs = np.log(shares[live]) + say * wrong[live]
            shares[live] = np.exp(logs - np.logaddexp.reduce(logs))
