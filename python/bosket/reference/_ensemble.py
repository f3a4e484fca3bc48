"""The ensembles, as plain loops over the twins of their trees."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from bosket import ensemble
from bosket._data import as_dense
from bosket._typing import Floats, Integers
from bosket.ensemble._engines import LEAST_SHARE, Batch, Plan, read_in_memory
from bosket.reference import _tree
from bosket.reference._c45 import c45
from bosket.reference._cart import cart
from bosket.reference._chaid import chaid
from bosket.reference._id3 import id3
from bosket.reference._random import Random
from bosket.reference._tree import Node, Predictor, flatten, targets_around
from bosket.tree._engines import C45, Chaid, Id3, Settings
from bosket.tree._flat import FlatTree
from bosket.tree._training import Training


@dataclass(frozen=True)
class Bags:
    """Each member has a stream of random numbers for each purpose."""

    plan: Plan

    def random(self, member: int, purpose: int) -> Random:
        return Random(self.plan.key).stream(member).stream(purpose)

    def rows_of(self, member: int) -> Integers:
        random = self.random(member, 0)
        weights = np.ones(self.plan.rows) if self.plan.weights is None else self.plan.weights
        if self.plan.draws == 0:
            return np.arange(self.plan.rows)
        if self.plan.replace:
            return random.draw(weights, self.plan.draws)
        # Each row waits an exponential time at the rate of its weight, and the first are drawn.
        (able,) = weights.nonzero()
        times = [-math.log1p(-random.uniform()) / weights[row] for row in able]
        return able[np.argsort(times, kind="stable")[: self.plan.draws]]

    def columns_of(self, member: int, columns: int, count: int, replace: bool) -> Integers:
        random = self.random(member, 2)
        return np.array(
            random.draw(np.ones(columns), count) if replace else random.sample(columns, count)
        )

    def shuffle(self, member: int, count: int) -> Integers:
        return np.array(self.random(member, 3).sample(count, count))


def grow(training: Training, weights: Floats | None, key: int, settings: Settings) -> Node:
    match settings:
        case Id3():
            return id3(training, weights, key, settings)
        case C45():
            return c45(training, weights, key, settings)
        case Chaid():
            return chaid(training, weights, key, settings)
    return cart(training, weights, key, settings)


def bagging(training: Training, batch: Batch, settings: Settings) -> list[FlatTree]:
    """Breiman's bagging: a tree for each draw of rows and columns. A forest's nodes draw theirs."""
    bags, trees = Bags(batch.plan), []
    for position, member in enumerate(batch.members):
        part = training if batch.columns is None else training.with_columns(batch.columns[position])
        weights = bag_weights(training, batch, bags.rows_of(member))
        trees.append(flatten(grow(part, weights, bags.random(member, 1).key, settings)))
    return trees


def bag_weights(training: Training, batch: Batch, drawn: Integers) -> Floats:
    plan, counts = batch.plan, np.bincount(drawn, minlength=training.size).astype(float)
    weights = plan.weights if plan.draws == 0 and plan.weights is not None else counts
    weights = weights * (1 if batch.factors is None else batch.factors)
    for classes in training.target.values.T if batch.balance else []:
        totals = np.bincount(classes, counts)
        weights *= counts.sum() / (np.count_nonzero(totals) * np.maximum(totals[classes], 1))
    return weights


def permutation_losses(
    training: Training, batch: Batch, trees: list[FlatTree], slack: float
) -> Floats:
    bags, classes = Bags(batch.plan), [*map(len, training.target.classes)]

    def loss(tree: FlatTree, X: Floats, rows: Integers) -> float:
        answers = Predictor([tree]).sum_answers(X, None, None, classes, slack)
        y = training.target.values[rows]
        return float(
            np.mean(1 - np.take_along_axis(answers, y, 1) if classes else (answers - y) ** 2)
        )

    weighty = (
        np.arange(training.size)
        if batch.plan.weights is None
        else np.flatnonzero(batch.plan.weights)
    )
    rises = np.full((len(trees), len(training.schema)), np.nan)
    for rise, member, tree in zip(rises, batch.members, trees, strict=True):
        if len(rows := np.setdiff1d(weighty, bags.rows_of(member))) < 2:
            continue
        X, donors = as_dense(training.rows[rows]), bags.shuffle(member, len(rows))
        for column in range(len(rise)):
            shuffled = np.where(np.arange(len(rise)) == column, X[donors], X)
            rise[column] = loss(tree, shuffled, rows) - loss(tree, X, rows)
    return rises


def out_of_bag_ranks(
    training: Training, batch: Batch, trees: list[FlatTree], chosen: Integers, pooled: float
) -> Floats:
    sums, y = np.zeros((len(chosen), 3)), training.target.labels()[chosen]
    for member, tree in zip(batch.members, trees, strict=True):
        leaves = Predictor([tree]).leaves(training.rows[chosen])[:, 0]
        for at in np.flatnonzero(~np.isin(chosen, Bags(batch.plan).rows_of(member))):
            targets, shares = targets_around(tree, leaves[at], pooled)
            sums[at] += shares @ (targets < y[at]), shares @ (targets <= y[at]), 1
    return sums


def samme(
    fit: Callable[[int, Floats], Floats],
    rounds: Iterable[int],
    weights: Floats,
    n_classes: int,
    rate: float,
) -> Iterator[tuple[float, float]]:
    """SAMME as Zhu et al. give it, with the rows' weights updated as logarithms."""
    shares, live = weights / weights.sum(), weights > 0
    for at in rounds:
        shares = np.maximum(shares, LEAST_SHARE) * live
        wrong = 1 - fit(at, shares)
        error = np.average(wrong, weights=shares)
        if error == 0:
            yield 1, 0
        if error == 0 or error >= 1 - 1 / n_classes - 1e-12:
            return
        alpha = rate * math.log((1 - error) / error * (n_classes - 1))
        yield alpha, error
        logs = np.log(shares[live]) + alpha * wrong[live]
        shares[live] = np.exp(logs - np.logaddexp.reduce(logs))


def r2(
    fit: Callable[[int, Floats], Floats],
    rounds: Iterable[int],
    weights: Floats,
    loss: str,
    rate: float,
) -> Iterator[tuple[float, float]]:
    """AdaBoost.R2 as Drucker gives it, with the rows' weights updated as logarithms."""
    shares, live = weights / weights.sum(), weights > 0
    for at in rounds:
        shares = np.maximum(shares, LEAST_SHARE) * live
        errors = fit(at, shares)[live]
        linear = errors / (errors.max() or 1)
        losses = {"linear": linear, "square": linear**2, "exponential": 1 - np.exp(-linear)}[loss]
        error = np.average(losses, weights=shares[live])
        if error == 0 or (error >= 0.5 - 1e-12 and at == 0):
            yield 1, error
        if error == 0 or error >= 0.5 - 1e-12:
            return
        beta = error / (1 - error)
        yield -rate * math.log(beta), error
        logs = np.log(shares[live]) + rate * (1 - losses) * math.log(beta)
        shares[live] = np.exp(logs - np.logaddexp.reduce(logs))


class Engine(_tree.Engine[Settings]):
    bags, grow_batch, samme = staticmethod(Bags), staticmethod(bagging), staticmethod(samme)
    read, permutation_losses = staticmethod(read_in_memory), staticmethod(permutation_losses)
    r2, out_of_bag_ranks = staticmethod(r2), staticmethod(out_of_bag_ranks)


class RandomForestClassifier(ensemble.RandomForestClassifier):
    """`bosket.RandomForestClassifier`, computed by `bagging`."""

    _engine = Engine(grow)


class RandomForestRegressor(ensemble.RandomForestRegressor):
    """`bosket.RandomForestRegressor`, computed by `bagging`."""

    _engine = Engine(grow)


class BaggingClassifier(ensemble.BaggingClassifier):
    """`bosket.BaggingClassifier`, computed by `bagging`."""

    _engine = Engine(grow)


class BaggingRegressor(ensemble.BaggingRegressor):
    """`bosket.BaggingRegressor`, computed by `bagging`."""

    _engine = Engine(grow)


class AdaBoostClassifier(ensemble.AdaBoostClassifier):
    """`bosket.AdaBoostClassifier`, computed by `samme`."""

    _engine = Engine(grow)


class AdaBoostRegressor(ensemble.AdaBoostRegressor):
    """`bosket.AdaBoostRegressor`, computed by `r2`."""

    _engine = Engine(grow)


class ExtraTreesClassifier(ensemble.ExtraTreesClassifier):
    """`bosket.ExtraTreesClassifier`, computed by `bagging`."""

    _engine = Engine(grow)


class ExtraTreesRegressor(ensemble.ExtraTreesRegressor):
    """`bosket.ExtraTreesRegressor`, computed by `bagging`."""

    _engine = Engine(grow)


class IsolationForest(ensemble.IsolationForest):
    """`bosket.IsolationForest`, computed by `bagging`."""

    _engine = Engine(grow)
