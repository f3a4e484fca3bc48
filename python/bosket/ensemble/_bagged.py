"""What forests and bagging share: members fitted on drawn rows, and the rows left out of a bag."""

import zlib
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any, ClassVar, Literal, Self, TypeAlias, TypedDict

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse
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
from bosket.tree._decisions import by_output, decide
from bosket.tree._engines import Predictor
from bosket.tree._flat import EVERY_BRANCH
from bosket.tree._sum import TreeSum
from bosket.tree._training import Reader, Training, classes_of, take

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


def _shuffled(X: Any, column: int, donors: Integers) -> Any:
    """A copy of any table in which row i has the value of row donors[i] in one column."""
    frame = nw.from_native(X, eager_only=True, pass_through=True)
    if isinstance(frame, nw.DataFrame):
        return frame.with_columns(frame[:, column][donors]).to_native()
    if is_sparse(X):
        return sparse.hstack([X[:, :column], X[donors][:, [column]], X[:, column + 1 :]], X.format)
    X = X.copy()
    X[:, column] = X[donors, column]
    return X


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
            Non-negative weights, in proportion to which the samples are drawn.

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
            self._score_out_of_bag(sample.training)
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
        equally. Correlated features share their importance.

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
        self._batches("importances")
        training = self._reader.training_again(X, y)
        batches = self._batches_of(training, "importances")
        increases = np.vstack([self._loss_increases(training, batch) for batch in batches])
        increases = increases[~np.isnan(increases[:, 0])]
        if len(increases) < 2:
            raise ValueError(
                "importances needs two members with out-of-bag samples. Use bootstrap=True."
            )
        means, errors = (
            increases.mean(axis=0),
            increases.std(axis=0, ddof=1) / np.sqrt(len(increases)),
        )
        order = np.argsort(-means, kind="stable")
        names = [self._schema_[at]["title"] for at in order]
        return Table({"column": names, "importance": means[order], "standard_error": errors[order]})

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

    # Out of the bag.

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
                    f"The weights put the rows of a class in nearly every bag, so {purpose} is "
                    'blind to it. Use class_weight="balanced_subsample", or a lower max_samples.'
                )
        return batches

    def _left_out(self, plan: Plan, member: int) -> Integers:
        drawn = self._engine.bags(plan).rows_of(member)
        return np.flatnonzero(np.bincount(drawn, minlength=plan.rows) == 0)

    def _score_out_of_bag(self, training: Training) -> None:
        target, batches = training.target, self._batches_of(training, "oob_score")
        sums, counts = np.zeros((training.size, target.width)), np.zeros(training.size)
        for batch in batches:
            for member in batch.members:
                if len(chosen := self._left_out(batch.plan, member)):
                    sums[chosen] += self._members.sum_answers(
                        training.rows, votes=self._votes, members=[member], chosen=chosen
                    )
                    counts[chosen] += 1
        if not (scored := counts > 0).all():
            message = (
                f"{np.sum(~scored)} samples are in every bag, and have no out-of-bag prediction."
            )
            warn(f"{message} Raise n_estimators.")
        answers = sums / np.where(scored, counts, np.nan)[:, None]

        if (weights := batches[0].plan.weights) is not None:
            scored &= weights > 0
        predicted = decide(np.nan_to_num(answers), classes_of(self))
        if not scored.any():
            self.oob_score_ = np.nan
        elif callable(self.oob_score):
            truth = np.column_stack([target.labels(at) for at in range(self.n_outputs_)])
            self.oob_score_ = self.oob_score(
                truth.reshape(predicted.shape)[scored], predicted[scored]
            )
        else:
            self.oob_score_ = target.score(predicted, scored * 1.0)
        if not target.classes:
            self.oob_prediction_ = decide(answers, [])
        else:
            shares = by_output(answers, target.classes)
            alike = len({each.shape for each in shares}) == 1
            self.oob_decision_function_ = (
                answers if len(shares) == 1 else np.stack(shares, -1) if alike else shares
            )

    def _loss_increases(self, training: Training, batch: Batch) -> Floats:
        """Members by columns: the rise in loss when the column is shuffled."""
        members, target, plan = self._members, training.target, batch.plan
        if isinstance(members, Trees):
            trees, slack = [*map(members.tree, batch.members)], self.estimator_._tie_slack
            if not any(EVERY_BRANCH in tree["missing"] for tree in trees):
                return self._engine.permutation_losses(training, batch, trees, slack)

        def loss(member: Sequence[int], X: Rows, truth: Integers) -> float:
            answers = members.sum_answers(X, votes=bool(target.classes), members=member)
            if target.classes:
                return float(1 - np.take_along_axis(answers, truth, axis=1).mean())
            return float(np.mean((answers - truth) ** 2))

        increases = np.full((len(batch.members), self.n_features_in_), np.nan)
        for rise, member in zip(increases, batch.members, strict=True):
            chosen = self._left_out(plan, member)
            if plan.weights is not None:
                chosen = chosen[plan.weights[chosen] > 0]
            if len(chosen) < 2:
                continue
            X, truth = take(training.rows, chosen), target.values[chosen]
            donors = self._engine.bags(plan).shuffle(member, len(chosen))
            rise[:], before = 0, loss([member], X, truth)
            for at in members.columns_read_by(member).tolist():
                rise[at] = loss([member], _shuffled(X, at, donors), truth) - before
        return increases
