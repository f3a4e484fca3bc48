"""What forests and bagging share: members fitted on drawn rows, and a record of the draws."""

import zlib
from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any, ClassVar, Literal, Self, TypeAlias, TypedDict

import numpy as np
from sklearn.base import BaseEstimator, is_outlier_detector
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from bosket._data import Target, read_request
from bosket._estimator import Estimator, continues_fit, needs_fit
from bosket._memory import require_memory
from bosket._random import draw_seed
from bosket._state import WithheldError, fields_of, learnt
from bosket._table import Table
from bosket._typing import Data, Floats, Integers, RandomStateLike, Rows, is_sparse
from bosket._warn import warn
from bosket.ensemble import _out_of_bag
from bosket.ensemble._engines import BaggingEngine, Batch, CoreBagging, LocalSample, Plan, Sample
from bosket.ensemble._members import (
    SEQUENCE_OF_MEMBERS,
    Members,
    OtherEstimators,
    Trees,
    checked_copy,
    tags_for,
    without_untested_levels,
)
from bosket.tree._engines import Predictor
from bosket.tree._sum import TreeSum
from bosket.tree._training import Reader, Training, classes_of

Voting: TypeAlias = Literal["soft", "hard"]


class Draw(TypedDict):
    """How the rows of some members were drawn. A warm start adds another."""

    members: list[int]
    checksum: int  # of the training set
    key: int
    rows: int
    draws: int
    replace: bool


def _checksum(rows: Rows, target: Target) -> int:
    """Of the target and, where X is numbers, of a sample of it."""
    checksum = zlib.crc32(target.values.data)
    if not (isinstance(rows, np.ndarray) or is_sparse(rows)) or rows.dtype.kind not in "iuf":
        return checksum
    sample = rows[:: rows.shape[0] // 200 + 1, :1000]
    sample = np.asarray(sample.toarray() if is_sparse(sample) else sample, np.float64)
    return zlib.crc32(np.nan_to_num(sample + 0.0).tobytes(), checksum)


class Bagged(Estimator):
    _engine: ClassVar[BaggingEngine] = CoreBagging()
    _takes_several_outputs: ClassVar[bool] = False

    n_estimators: int
    bootstrap: bool
    max_samples: float | None
    oob_score: bool | Callable[..., float]
    random_state: RandomStateLike
    warm_start: bool
    verbose: int
    n_outputs_: int

    estimator_: BaseEstimator = learnt()
    estimators_: list[BaseEstimator] = learnt()
    oob_score_: float = learnt(optional=True)
    oob_prediction_: Floats = learnt(optional=True)
    oob_decision_function_: Floats | list[Floats] = learnt(optional=True)
    _draws_: list[Draw] = learnt()  # none after a fit on Dask
    _draw_weights_: list[Floats | None] | None = learnt(  # None if no draw had any
        training_rows=True, needed_by=["estimators_samples_", "importances", "warm_start"]
    )

    @continues_fit
    def fit(self, X: Data, y: Data, sample_weight: Data | None = None) -> Self:
        """Fit the members of the ensemble.

        Parameters
        ----------
        X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
            The training samples. For bosket's trees, features may be categorical and may have
            missing values.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            The class labels or numeric targets.
        sample_weight : array-like of shape (n_samples,), default=None
            Non-negative weights, in proportion to which the samples are drawn. A forest without
            `bootstrap` passes them to its trees.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        return self._fit(X, y, sample_weight)

    def _fit(
        self,
        X: Data,
        y: Data,
        sample_weight: Data | None,
        metadata: Mapping[str, Any] | None = None,
    ) -> Self:
        self._check_bootstrap()
        if self.warm_start and hasattr(self, "estimators_"):
            if self.n_estimators == len(self.estimators_):
                warn("warm_start fits no new trees unless n_estimators grows.")
                if not (self.oob_score or hasattr(self, "oob_score_")):
                    return self
            sample, key = self._resume(X, y, sample_weight), self._draws_[0]["key"]
        else:
            self._start()
            sample = self._engine.read(self, X, y, sample_weight)
            key = draw_seed(self.random_state)

        if metadata and isinstance(sample, LocalSample):
            sample = sample._replace(training=replace(sample.training, metadata=metadata))

        first = len(self.estimators_)
        if members := list(range(first, self.n_estimators)):
            self.estimators_ = self.estimators_ + sample.fit_members(self, key, members)
        if isinstance(trees := self._members, Trees):
            trees.drop_untested_levels(first)
        for name in ("oob_score_", "oob_prediction_", "oob_decision_function_"):
            self.__dict__.pop(name, None)
        self._calibrate(sample.training, first)
        if self.oob_score:
            _out_of_bag.score(self, sample.training)
        if self.verbose:
            print(f"Fitted {len(members)} estimators on {sample.size:,} rows.")
        return self

    @property
    @needs_fit
    def estimators_samples_(self) -> list[Integers]:
        return [
            rows
            for batch in self._batches("estimators_samples_")
            for rows in map(self._engine.bags(batch.plan).rows_of, batch.members)
        ]

    @available_if(lambda self: not is_outlier_detector(self))  # type: ignore[untyped-decorator]
    @needs_fit
    def importances(self, X: Data, y: Data) -> Table:
        """Compute the out-of-bag permutation importance of each feature.

        It is the increase in a member's error rate or mean squared error, on the samples that it
        has not seen, when the feature is shuffled among them. Samples of any positive weight count
        equally. Correlated features share their importance. `IsolationForest` lacks this method.

        Parameters
        ----------
        X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
            The training samples, in their original order.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            The training targets, in their original order.

        Returns
        -------
        importances : Table
            Each feature (`column`), from the most important to the least, with its mean
            `importance` over the members and the `standard_error` of that.

        References
        ----------
        Breiman, L. (2001). Random forests. Machine Learning, 45(1).
        """
        return _out_of_bag.importances(self, X, y)

    __len__, __bool__, __getitem__ = SEQUENCE_OF_MEMBERS
    _without_unused_text = without_untested_levels

    def __sklearn_tags__(self) -> Tags:
        given, several = vars(self).get("estimator"), self._takes_several_outputs
        return tags_for(super().__sklearn_tags__(), given, several_outputs=several)

    @property
    def _members(self) -> Trees | OtherEstimators:
        return Members.of(self, self._engine)

    @property
    def _reader(self) -> Reader:
        return self._members.reader(several_outputs=self._takes_several_outputs)

    @property
    def _votes(self) -> bool:
        return vars(self).get("voting") == "hard"

    def _answers(self, rows: Rows) -> Floats:
        return self._members.sum_answers(rows, votes=self._votes) / len(self.estimators_)

    def _answers_at_once(self, X: Data) -> Floats | None:
        state = self.__dict__
        predictor: Predictor | None = self._at_hand(state.get("estimators_"))
        if predictor is None or state.get("voting") == "hard":
            return None
        rows = read_request(X, state["_schema_"])
        return None if rows is None else predictor.mean_of_few(rows)

    def _sum(self) -> TreeSum:
        return self._members.as_sum(votes=self._votes)

    # What forests and bagging supply.

    @abstractmethod
    def _template(self) -> BaseEstimator: ...

    @abstractmethod
    def _plan(self, key: int, training: Training, weights: Floats | None) -> Plan: ...

    @abstractmethod
    def _fit_members(self, training: Training, batch: Batch) -> list[BaseEstimator]: ...

    def _calibrate(self, training: Training, first: int) -> None:
        """Called once the members from `first` on have been added."""

    # Fitting.

    def _check_bootstrap(self) -> None:
        if self.oob_score and not self.bootstrap:
            raise ValueError("oob_score needs bootstrap=True, which leaves out-of-bag samples.")

    def _start(self) -> None:
        for name in fields_of(type(self)):
            self.__dict__.pop(name, None)
        self.estimator_ = checked_copy(self._template(), self)
        self.estimators_, self._draws_, self._draw_weights_ = [], [], None

    def _record_draw(self, batch: Batch, training: Training) -> None:
        key, rows, draws, with_replacement, weights = batch.plan
        if weights is not None or self._draw_weights_:
            earlier = self._draw_weights_ or [None] * len(self._draws_)
            self._draw_weights_ = [*earlier, None if weights is None else weights.copy()]
        draw = Draw(
            members=[*batch.members],
            checksum=_checksum(training.rows, training.target),
            key=key,
            rows=rows,
            draws=draws,
            replace=with_replacement,
        )
        self._draws_ = [*self._draws_, draw]

    def _resume(self, X: Data, y: Data, sample_weight: Data | None) -> Sample:
        """The training set of a warm start, read as the first was."""
        self._batches("warm_start")
        if self.n_estimators < len(self.estimators_):
            raise ValueError(
                f"n_estimators must be at least the {len(self.estimators_)} that warm_start keeps."
            )
        before, self.estimator_ = type(self._members), checked_copy(self._template(), self)
        if not isinstance(self._members, before):
            raise ValueError("warm_start needs the same kind of estimator as before.")
        training = self._reader.training_again(X, y)
        same = all(map(np.array_equal, training.target.classes, classes_of(self)))
        if not same or training.target.values.shape[1] != self.n_outputs_:
            raise ValueError("warm_start needs a y with the same outputs and classes as before.")
        self._schema_ = training.schema
        return LocalSample(training, self._reader.weights(sample_weight, training.target))

    def _draw_count(self, n_rows: int, weights: Floats | None) -> int:
        if self.max_samples is None or isinstance(self.max_samples, Integral):
            count = int(self.max_samples or n_rows)
            is_counted = self._reader.weight_type and self.bootstrap and not self.max_samples
            if is_counted and weights is not None:
                count = max(count, round(weights.sum()))
        else:
            count = max(int(self.max_samples * (n_rows if weights is None else weights.sum())), 1)
            if count < max(10, n_rows ** (1 / 3)) and weights is not None:
                message = (
                    f"max_samples is a fraction of the total weight, and draws only {count} rows."
                )
                warn(f"{message} Give a number of rows.")
        if count > n_rows and not self.bootstrap:
            raise ValueError(
                f"max_samples asks for {count:,} of {n_rows:,} rows without replacement."
            )
        require_memory(4.0 * count, f"Drawing {count:,} rows", "Lower max_samples.")
        return count

    # The bags of a fitted model.

    def _batches(self, purpose: str) -> list[Batch]:
        """The members as they were drawn."""
        if not self._draws_:
            raise WithheldError(
                f"{purpose} needs the bootstrap samples, which a fit on Dask does not keep."
            )
        if self._draws_[-1]["members"][-1] != len(self.estimators_) - 1:
            raise ValueError(
                f"{purpose} needs estimators_ as it was fitted, with no member dropped."
            )
        weights = self._draw_weights_ or [None] * len(self._draws_)
        return [
            Batch(
                Plan(draw["key"], draw["rows"], draw["draws"], draw["replace"], own),
                draw["members"],
            )
            for draw, own in zip(self._draws_, weights, strict=True)
        ]

    def _batches_of(self, training: Training, purpose: str) -> list[Batch]:
        """The same, if all were drawn from this training set."""
        batches, target = self._batches(purpose), training.target
        if {draw["checksum"] for draw in self._draws_} != {_checksum(training.rows, target)}:
            raise ValueError(
                f"{purpose} needs the X and y that all members were fitted on, in the same order."
            )
        plan = batches[0].plan
        if plan.weights is not None and self.bootstrap and target.classes:
            chances = np.exp(-plan.draws * plan.weights / plan.weights.sum())
            codes = target.values[:, 0]
            if (np.bincount(codes, chances) < 0.01 * np.bincount(codes)).any():
                warn(
                    f"The weights put the rows of a class in nearly every bootstrap sample, so "
                    f"{purpose} cannot measure that class. "
                    'Use class_weight="balanced_subsample", or a lower max_samples.'
                )
        return batches
