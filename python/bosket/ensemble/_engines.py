"""What ensembles ask of an engine, and the core's answers."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, Protocol

import numpy as np
from sklearn.base import BaseEstimator

from bosket import _core
from bosket._data import native_rows
from bosket._estimator import Estimator
from bosket._typing import Data, Floats, Integers
from bosket.tree._engines import CoreTrees, Settings, TreeEngine, learner_for
from bosket.tree._flat import FlatTree
from bosket.tree._training import Training

# No row's share of the weight falls below this, so that a later member can still notice it.
LEAST_SHARE = float(np.finfo(np.float64).eps)


class Plan(NamedTuple):
    """How each member's rows are drawn."""

    key: int
    rows: int
    draws: int  # 0 gives each member all rows, with their weights
    replace: bool
    weights: Floats | None


class Bags(Protocol):
    def rows_of(self, member: int) -> Integers: ...
    def columns_of(self, member: int, columns: int, count: int, replace: bool) -> Integers: ...
    def shuffle(self, member: int, count: int) -> Integers: ...


class Batch(NamedTuple):
    """Consecutive members, to be grown on their bags."""

    plan: Plan
    members: Sequence[int]
    columns: Integers | None = None  # a row for each member
    factors: Floats | None = None  # of the rows' weights
    balance: bool = False  # the classes of each bag


class Sample(Protocol):
    """A training set, in memory or on a cluster."""

    @property
    def size(self) -> int: ...

    @property
    def training(self) -> Training:
        """Its columns and classes, and its rows if they are in memory."""

    def fit_members(
        self, model: Estimator, key: int, members: list[int]
    ) -> list[BaseEstimator]: ...


class LocalSample(NamedTuple):
    training: Training
    weights: Floats | None

    @property
    def size(self) -> int:
        return self.training.size

    def fit_members(self, model: Estimator, key: int, members: list[int]) -> list[BaseEstimator]:
        batch = Batch(model._plan(key, self.training, self.weights), members)
        model._record_draw(batch, self.training)
        return list(model._fit_members(self.training, batch))


def read_in_memory(model: Estimator, X: Data, y: Data, sample_weight: Data | None) -> Sample:
    return LocalSample(*model._reader.training(X, y, sample_weight))


def _native_bags(plan: Plan) -> _core.Bags:
    return _core.Bags(**plan._asdict())


class BaggingEngine(TreeEngine[Settings], Protocol):
    def read(self, model: Estimator, X: Data, y: Data, sample_weight: Data | None) -> Sample:
        """The training set, whose columns and classes the model records."""
        return read_in_memory(model, X, y, sample_weight)

    def bags(self, plan: Plan) -> Bags:
        return _native_bags(plan)

    def grow_batch(self, training: Training, batch: Batch, settings: Settings) -> list[FlatTree]:
        with training.naming_overgrowth():
            return _native_bags(batch.plan).grow(
                learner_for(settings),
                training.ranked,
                training.target.values,
                training.target.width,
                first_member=batch.members[0],
                members=len(batch.members),
                columns=np.empty(0, np.int32) if batch.columns is None else batch.columns,
                factors=batch.factors,
                balance=batch.balance,
            )

    def permutation_losses(
        self, training: Training, batch: Batch, trees: list[FlatTree], slack: float
    ) -> Floats:
        """Trees by columns: the rise in loss out of the bag when the column is shuffled.

        NaN for a tree with fewer than two such rows. No tree may share rows out among branches.
        """
        return _native_bags(batch.plan).permutation_losses(
            _core.Predictor(trees, len(training.schema)),
            batch.members[0],
            native_rows(training.rows),
            training.target.values,
            [*map(len, training.target.classes)],
            slack,
        )


class CoreBagging(CoreTrees, BaggingEngine): ...


class BoostingEngine(TreeEngine[Settings], Protocol):
    def bags(self, plan: Plan) -> Bags:
        return _native_bags(plan)

    def samme(
        self,
        fit: Callable[[int, Floats], Floats],
        rounds: Iterable[int],
        weights: Floats,
        n_classes: int,
        rate: float,
    ) -> Iterator[tuple[float, float]]:
        """The weight and the error of each member that is kept.

        `fit` fits a round's member to the rows' shares, and marks with 1 those that it gets right.
        """
        shares, least = weights / weights.sum(), np.where(weights > 0, LEAST_SHARE, 0)
        for at in rounds:
            shares = np.maximum(shares, least)
            right = fit(at, shares)
            error = np.sum(shares * (1 - right)) / shares.sum()
            if error <= 0:
                yield 1, 0
            if error <= 0 or error >= 1 - 1 / n_classes - 1e-12:
                return
            alpha = rate * (math.log((1 - error) / error) + math.log(n_classes - 1))
            yield alpha, error
            # Lowering the rows that are right, and not raising the others, cannot overflow.
            shares *= right * math.exp(-alpha) + (1 - right)
            shares /= shares.sum()

    def r2(
        self,
        fit: Callable[[int, Floats], Floats],
        rounds: Iterable[int],
        weights: Floats,
        loss: str,
        rate: float,
    ) -> Iterator[tuple[float, float]]:
        """The same for AdaBoost.R2, where `fit` gives each row's absolute error."""
        shares, live = weights / weights.sum(), weights > 0
        for at in rounds:
            shares = np.maximum(shares, LEAST_SHARE) * live
            losses = fit(at, shares) * live
            losses /= losses.max() or 1
            if loss != "linear":
                losses = losses**2 if loss == "square" else -np.expm1(-losses)
            error = float(np.sum(shares * losses) / shares.sum())
            if error <= 0 or (error >= 0.5 - 1e-12 and at == 0):
                yield 1, error
            if error <= 0 or error >= 0.5 - 1e-12:
                return
            alpha = rate * math.log((1 - error) / error)
            yield alpha, error
            shares *= np.exp(alpha * (losses - losses.max()))
            shares /= shares.sum()


class CoreBoosting(CoreTrees, BoostingEngine): ...
