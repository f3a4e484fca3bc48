"""How trees and their ensembles read X, y and the weights."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, OutlierMixin
from sklearn.utils import _safe_indexing

from bosket import _core
from bosket._data import (
    NOMINAL,
    Numbers,
    Schema,
    Source,
    Survey,
    Target,
    declared_order,
    is_ordered,
    match,
    open_as_given,
    open_table,
    positions_of,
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
from bosket._estimator import Estimator
from bosket._memory import require_memory
from bosket._random import golden_sequence
from bosket._typing import Booleans, Data, Floats, Integers, Rows, is_sparse
from bosket._warn import warn
from bosket.tree._flat import FlatTree, with_columns
from bosket.tree._monotonic import directions_of


@dataclass(frozen=True)
class Training:
    """A training set, read once and ranked once for any number of trees."""

    rows: Rows
    schema: Schema
    target: Target
    has_frequencies: bool = False  # as the weights of its rows
    class_order: Integers | None = None  # if y declares one
    has_ordered_classes: bool = False
    directions: Integers | None = None  # by column, of its monotonic constraint
    metadata: Mapping[str, Any] | None = None  # for the `fit` of other libraries' estimators

    @property
    def size(self) -> int:
        return int(self.rows.shape[0])

    @property
    def nominal(self) -> Booleans:
        """Which columns are split into sets of levels. A constraint orders False before True."""
        is_free = True if self.directions is None else self.directions == 0
        return np.asarray((self.schema.kinds == NOMINAL) & is_free)

    @cached_property
    def predictors(self) -> "Training":
        """Without the identifiers, so that these do not even count among the columns drawn."""
        usable = self.schema.usable
        return self if len(usable) == len(self.schema) else self.with_columns(usable)

    def with_columns(self, columns: Integers) -> "Training":
        rows = self.rows[:, columns] if is_sparse(self.rows) else self.rows.take(columns, 1)
        directions = None if self.directions is None else self.directions[columns]
        return replace(self, rows=rows, schema=self.schema.take(columns), directions=directions)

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
                f"{error} Column {widest['name']!r} has {len(widest['levels']):,} categories. "
                "Pool or drop such columns, set max_depth, or use DecisionTreeClassifier."
            ) from None

    def _rank(self) -> _core.RankedTable:
        directions = [] if self.directions is None else self.directions.tolist()
        if is_sparse(self.rows):
            return _core.RankedTable(sparse_view(self.rows.T.tocsr()), directions)
        levels = self.schema.level_counts().tolist()
        return _core.RankedTable(self.rows, levels, self.nominal.tolist(), directions)


def classes_of(model: Estimator) -> list[NDArray[Any]]:
    """Those of each output; none for a regressor."""
    classes = vars(model).get("classes_", [])
    return classes if isinstance(classes, list) else [classes]


def take(X: Rows, rows: Integers | None = None, columns: Integers | None = None) -> Rows:
    """Part of a table, of the same type unless a frame would have a column twice."""
    X = X if rows is None else _safe_indexing(X, rows)
    if columns is None or np.array_equal(columns, np.arange(X.shape[1])):
        return X
    if len(set(columns)) < len(columns) and nw.dependencies.is_into_dataframe(X):
        X = nw.from_native(X, eager_only=True).to_numpy()
    part: Rows = _safe_indexing(X, columns, axis=1)
    return part


class Reader(NamedTuple):
    """A model, with the rules by which it reads."""

    model: Estimator
    categorical_features: Data | None = None
    must_know: Callable[[int], bool] | None = None  # where a batch of unseen levels is an error
    sparse: bool = True
    several_outputs: bool = False
    drops_unlabelled_rows: bool = False
    weight_type: str | None = None  # of a method to which the total weight matters
    as_given: bool = False  # the rows stay the user's table, for estimators of other libraries
    monotonic_cst: Any = None

    def training(
        self, X: Data, y: Data | None, sample_weight: Data | None
    ) -> tuple[Training, Floats | None]:
        """The training set, whose columns and classes the model records, and its weights."""
        source = self._open(X)
        target = self.target(y, source.shape[0])
        weights = self.weights(sample_weight, target)
        if self.as_given:
            rows, schema = source.native, Schema.numeric(source.shape[1], source.names)
        else:
            frequencies = row_frequencies(weights, self.weight_type or "auto")
            rows, schema = read_table(source, self.categorical_features, frequencies=frequencies)
        self.record(schema, target)
        self.model.__dict__.pop("_class_order_", None)
        order = declared_order(y, target.classes[0]) if target.classes else None
        if order is not None:
            self.model._class_order_ = order
        is_ranked = order is not None and is_ordered(y)
        return self.constrained(Training(rows, schema, target, False, order, is_ranked)), weights

    def training_again(self, X: Data, y: Data) -> Training:
        """Under the model's schema, with the levels that it has not kept taken from X."""
        schema = self.model._schema_
        if forgotten := [at for at, levels in schema.levels.items() if not levels]:
            source, columns = self._open(X), {}
            positions = match(source, schema, None)
            marked = positions_of(self.categorical_features, schema.names, "categorical_features")
            for at in forgotten:
                position = at if positions is None else int(positions[at])
                found = source.column(position, unused_levels=True)
                if at in marked or not isinstance(found, Numbers):
                    columns[at] = Survey.of(found, None, marked=True).judged(schema.names[at])
            schema = schema.describing(columns)
        rows = self.rows(X, schema)
        return self.constrained(Training(rows, schema, self.truth(y, rows.shape[0])))

    def constrained(self, training: Training) -> Training:
        directions = directions_of(self.monotonic_cst, training.schema, training.target)
        return replace(training, directions=directions)

    def rows(self, X: Data, for_training: Schema | None = None) -> Rows:
        """New rows to predict, or to train on under a schema."""
        model = self.model
        if self.as_given:
            source = self._open(X)
            return take(source.native, None, match(source, model._schema_, model))
        return read_like(
            X,
            model._schema_ if for_training is None else for_training,
            model,
            accept_sparse=self.sparse,
            must_know=self.must_know,
            for_thresholds=for_training is None,
        )

    def target(self, y: Data | None, n_rows: int) -> Target:
        if isinstance(self.model, OutlierMixin):  # noise, in which no two rows are alike
            return Target(golden_sequence(n_rows)[:, None], np.zeros(n_rows, bool), [])
        outputs = read_outputs(y, n_rows, type(self.model).__name__, several=self.several_outputs)
        target = (read_classes if isinstance(self.model, ClassifierMixin) else read_numbers)(
            outputs
        )
        if target.missing.all():
            raise ValueError("Input y contains NaN or another missing value in every row.")
        if target.missing.any():
            first = target.missing.argmax()
            if not self.drops_unlabelled_rows:
                raise ValueError(
                    f"Input y contains NaN or another missing value in row {first}. Drop the rows "
                    "without a target."
                )
            warn(
                f"{target.missing.sum():,} of {n_rows:,} rows have no target in y, and are left "
                f"out. The first is row {first}."
            )
        return target

    def truth(self, y: Data, n_rows: int) -> Target:
        """The target of rows that the fitted model is judged on."""
        return self.target(y, n_rows).spelt_as(classes_of(self.model))

    def weighted_truth(
        self, y: Data, sample_weight: Data | None, n_rows: int
    ) -> tuple[Target, Floats]:
        """The same, with the weights as given. A row without a target has none."""
        target, weights = self.truth(y, n_rows), read_weights(sample_weight, n_rows)
        return target, np.where(target.missing, 0.0, 1.0 if weights is None else weights)

    def weights(self, sample_weight: Data | None, target: Target) -> Floats | None:
        """A row without a target has no weight."""
        weights = read_weights(sample_weight, len(target.values))
        if target.missing.any():
            weights = np.where(target.missing, 0.0, 1.0 if weights is None else weights)
        return read_counts(weights, len(target.values), self.weight_type or "frequency")

    def record(self, schema: Schema, target: Target) -> None:
        record(model := self.model, schema)
        model.n_outputs_ = target.values.shape[1]
        if self.drops_unlabelled_rows:
            model.n_missing_targets_ = int(target.missing.sum())
        if len(classes := target.classes) == 1:
            model.classes_, model.n_classes_ = classes[0], len(classes[0])
        elif classes:
            model.classes_, model.n_classes_ = list(classes), [*map(len, classes)]

    def _open(self, X: Data) -> Source:
        return open_as_given(X) if self.as_given else open_table(X, accept_sparse=self.sparse)
