"""What trees and their ensembles share: reading X and y, and turning answers into predictions."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils import Tags

from bosket import _core
from bosket._data import (
    NOMINAL,
    NUMERIC,
    Schema,
    Source,
    Target,
    open_table,
    read_classes,
    read_counts,
    read_like,
    read_numbers,
    read_outputs,
    read_table,
    read_weights,
    record,
    row_frequencies,
    sparse_view,
)
from bosket._estimator import Estimator, needs_fit
from bosket._memory import require_memory
from bosket._typing import Data, Floats, Integers, Rows, is_sparse
from bosket._warn import warn
from bosket.tree._flat import FlatTree, with_columns

# Class shares this close are tied, and the first class wins.
ROUNDING = 1e-12


@dataclass(frozen=True)
class Training:
    """A training set, read once and ranked once for any number of trees."""

    rows: Rows
    schema: Schema
    target: Target
    has_frequencies: bool = field(default=False, kw_only=True)  # as the weights of its rows

    @property
    def size(self) -> int:
        return int(self.rows.shape[0])

    @cached_property
    def predictors(self) -> "Training":
        """Without the identifiers, so that these do not even count among the columns drawn."""
        usable = self.schema.usable
        return self if len(usable) == len(self.schema) else self.with_columns(usable)

    def with_columns(self, columns: Integers) -> "Training":
        rows = self.rows[:, columns] if is_sparse(self.rows) else self.rows.take(columns, 1)
        return replace(self, rows=rows, schema=self.schema.take(columns))

    def placed(self, tree: FlatTree) -> FlatTree:
        """A tree that was grown on `predictors`, for all columns."""
        usable = self.schema.usable
        return tree if len(usable) == len(self.schema) else with_columns(tree, usable)

    @cached_property
    def ranked(self) -> _core.RankedTable:
        table = self._rank()
        width, values = self.target.width, table.most_values
        purpose = f"Counting {width:,} classes for each of a column's {values:,} values"
        require_memory(10.0 * width * values, purpose, "Round the column, or pool rare classes.")
        return table

    @contextmanager
    def naming_overgrowth(self) -> Iterator[None]:
        """Add the column with the most levels to the core's refusal of a tree."""
        try:
            yield
        except _core.OvergrowthError as error:
            widest = self.schema[int(self.schema.level_counts().argmax())]
            raise ValueError(
                f"{error} Column {widest['name']!r} has {len(widest['levels']):,} levels. "
                "Pool or drop such columns, set max_depth, or use DecisionTreeClassifier."
            ) from None

    def _rank(self) -> _core.RankedTable:
        if is_sparse(self.rows):
            return _core.RankedTable(sparse_view(self.rows.T.tocsr()))
        levels, nominal = self.schema.level_counts(), self.schema.kinds == NOMINAL
        return _core.RankedTable(self.rows, levels.tolist(), nominal.tolist())


def native_rows(rows: Rows) -> Any:
    return sparse_view(rows) if is_sparse(rows) else rows


def first_largest(shares: Floats, slack: float) -> NDArray[np.intp]:
    """For each row, the first column that is within `slack` of the largest."""
    return np.asarray(np.argmax(shares >= shares.max(axis=1, keepdims=True) - slack, axis=1))


class Supervised(Estimator):
    """A model whose *answer* for a row is its class shares or its means, output after output."""

    _takes_sparse: ClassVar[bool] = False
    _takes_several_outputs: ClassVar[bool] = False
    _drops_unlabelled_rows: ClassVar[bool] = False
    _tie_slack: ClassVar[float] = ROUNDING

    categorical_features: Data | None
    handle_unknown: str
    n_outputs_: int

    @abstractmethod
    def _answers(self, rows: Rows) -> Floats: ...

    @abstractmethod
    def _decide(self, answers: Floats) -> NDArray[Any]: ...

    @abstractmethod
    def _target_of(self, outputs: NDArray[Any]) -> Target: ...

    @abstractmethod
    def _tests_column(self, at: int) -> bool: ...

    @needs_fit
    def score(self, X: Data, y: Data, sample_weight: Data | None = None) -> float:
        """The accuracy, or R squared, on the rows that have a target."""
        predicted = self.predict(X)
        target = self._read_truth(y, len(predicted))
        weights = read_weights(sample_weight, len(predicted))
        return target.score(predicted, ~target.missing * (1.0 if weights is None else weights))

    def _open(self, X: Data) -> Source:
        return open_table(X, accept_sparse=self._accepts_sparse)

    def _read_table(self, source: Source, frequencies: Floats | None) -> tuple[Rows, Schema]:
        return read_table(source, self.categorical_features, frequencies=frequencies)

    def _read_target(self, y: Data, n_rows: int) -> Target:
        owner, several = type(self).__name__, self._takes_several_outputs
        target = self._target_of(read_outputs(y, n_rows, owner, several=several))
        if target.missing.all():
            raise ValueError("Input y contains NaN or another missing value in every row.")
        if target.missing.any():
            first = target.missing.argmax()
            if not self._drops_unlabelled_rows:
                raise ValueError(
                    f"Input y contains NaN or another missing value in row {first}. Drop the rows "
                    "without a target."
                )
            warn(
                f"{target.missing.sum():,} of {n_rows:,} rows have no target in y, and are left "
                f"out. The first is row {first}."
            )
        return target

    def _read_truth(self, y: Data, n_rows: int) -> Target:
        """The target of rows that a fitted model is judged on."""
        return self._read_target(y, n_rows).spelt_as(self._classes)

    def _read_training(
        self, X: Data, y: Data, sample_weight: Data | None
    ) -> tuple[Training, Floats | None]:
        source = self._open(X)
        target = self._read_target(y, source.shape[0])
        weights = self._read_weights(sample_weight, target)
        frequencies = row_frequencies(weights, self._weight_type or "auto")
        rows, schema = self._read_table(source, frequencies)
        self._record(schema, target)
        return Training(rows, schema, target), weights

    def _read_weights(self, sample_weight: Data | None, target: Target) -> Floats | None:
        """A row without a target has no weight."""
        weights = read_weights(sample_weight, len(target.values))
        if target.missing.any():
            weights = np.where(target.missing, 0.0, 1.0 if weights is None else weights)
        return read_counts(weights, len(target.values), self._weight_type or "frequency")

    @property
    def _weight_type(self) -> str | None:
        """The setting of a method to which the total weight matters, and else None."""
        return vars(self).get("weight_type")

    def _record(self, schema: Schema, target: Target) -> None:
        record(self, schema)
        self.n_outputs_ = target.values.shape[1]
        if self._drops_unlabelled_rows:
            self.n_missing_targets_ = int(target.missing.sum())

    def _read(self, X: Data, *, for_thresholds: bool = True) -> Rows:
        return read_like(
            X,
            self._schema_,
            self,
            accept_sparse=self._accepts_sparse,
            must_know=self._must_know,
            for_thresholds=for_thresholds,
        )

    @property
    def _accepts_sparse(self) -> bool:
        return self._takes_sparse

    def _must_know(self, at: int) -> bool:
        return self.handle_unknown != "missing" and self._tests_column(at)

    @property
    def is_categorical_(self) -> NDArray[np.bool_] | None:
        """Which columns hold levels; None if none does."""
        mask = np.asarray(self._schema_.kinds != NUMERIC)
        return mask if mask.any() else None

    @property
    def _classes(self) -> list[NDArray[Any]]:
        """Those of each output; none for a regressor."""
        return []

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.categorical = True
        tags.input_tags.sparse = self._takes_sparse
        tags.target_tags.multi_output = self._takes_several_outputs
        return tags


class Classifier(ClassifierMixin, Supervised):
    score = Supervised.score

    classes_: Any
    n_classes_: Any

    @needs_fit
    def predict(self, X: Data) -> NDArray[Any]:
        """The likeliest class of each row, the first on ties."""
        return self._decide(self._answers(self._read(X)))

    @needs_fit
    def predict_proba(self, X: Data) -> Any:
        """Each row's probabilities of `classes_`; a list of such arrays for several outputs."""
        return self._one_or_all(self._by_output(self._answers(self._read(X))))

    def predict_log_proba(self, X: Data) -> Any:
        """The logarithm of `predict_proba`."""
        shares = self.predict_proba(X)
        with np.errstate(divide="ignore"):
            return [*map(np.log, shares)] if isinstance(shares, list) else np.log(shares)

    def _decide(self, answers: Floats) -> NDArray[Any]:
        pairs = zip(self._classes, self._by_output(answers), strict=True)
        labels = [classes[first_largest(shares, self._tie_slack)] for classes, shares in pairs]
        return labels[0] if len(labels) == 1 else np.column_stack(labels)

    def _by_output(self, answers: Floats) -> list[Floats]:
        if self.n_outputs_ == 1:
            return [answers]
        return np.split(answers, np.cumsum(self.n_classes_)[:-1], axis=1)

    @staticmethod
    def _one_or_all(outputs: Sequence[Any]) -> Any:
        return outputs[0] if len(outputs) == 1 else list(outputs)

    def _target_of(self, outputs: NDArray[Any]) -> Target:
        return read_classes(outputs)

    def _record(self, schema: Schema, target: Target) -> None:
        super()._record(schema, target)
        self.classes_ = self._one_or_all(target.classes)
        self.n_classes_ = self._one_or_all([len(classes) for classes in target.classes])

    @property
    def _classes(self) -> list[NDArray[Any]]:
        return [self.classes_] if self.n_outputs_ == 1 else list(self.classes_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = self._takes_several_outputs
        return tags


class Regressor(RegressorMixin, Supervised):
    score = Supervised.score

    @needs_fit
    def predict(self, X: Data) -> Floats:
        """The predicted value of each row; a column for each output if there are several."""
        return self._decide(self._answers(self._read(X)))

    def _decide(self, answers: Floats) -> Floats:
        return answers[:, 0] if self.n_outputs_ == 1 else answers

    def _target_of(self, outputs: NDArray[Any]) -> Target:
        return read_numbers(outputs)
