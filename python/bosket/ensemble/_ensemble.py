"""What all ensembles share: their members, and the sum of the members' answers.

Members that are bosket's own trees share one reading and one ranking of the table, and predict
together in the core. Any other estimator is *foreign*: it gets X as the user gave it.
"""

import copy
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.utils import Tags, _safe_indexing, get_tags

from bosket import _core
from bosket._data import (
    CATEGORICAL_FEATURES,
    HANDLE_UNKNOWN,
    Schema,
    Source,
    match,
    open_table,
    read_table,
)
from bosket._parameters import N_JOBS, NONE, RANDOM_STATE, Rule, integer
from bosket._typing import Data, Floats, Integers, RandomStateLike, Rows, is_sparse
from bosket.tree import _flat
from bosket.tree._flat import FlatTree
from bosket.tree._supervised import Supervised, Training, first_largest, native_rows
from bosket.tree._tree import Tree

ESTIMATOR = NONE | Rule(
    "an estimator with fit and predict",
    lambda value: (
        not isinstance(value, type)
        and all(hasattr(value, name) for name in ("fit", "predict", "get_params"))
    ),
)


def is_own_tree(estimator: object) -> bool:
    """A user's subclass may fit or predict in a way of its own, and is foreign."""
    return isinstance(estimator, Tree) and type(estimator).__module__.startswith("bosket.")


def take(X: Data, rows: Integers | None = None, columns: Integers | None = None) -> Data:
    """Part of a table, of the same type unless a frame would have a column twice."""
    X = X if rows is None else _safe_indexing(X, rows)
    if columns is None or np.array_equal(columns, np.arange(X.shape[1])):
        return X
    if len(set(columns)) < len(columns) and nw.dependencies.is_into_dataframe(X):
        X = nw.from_native(X, eager_only=True).to_numpy()
    return _safe_indexing(X, columns, axis=1)


def shuffled(X: Data, column: int, donors: Integers) -> Data:
    """A copy of a table in which row i has the value of row donors[i] in one column."""
    frame = nw.from_native(X, eager_only=True, pass_through=True)
    if isinstance(frame, nw.DataFrame):
        return frame.with_columns(frame[:, column][donors]).to_native()
    if is_sparse(X):
        return sparse.hstack([X[:, :column], X[donors][:, [column]], X[:, column + 1 :]], "csr")
    X = X.copy()
    X[:, column] = X[donors, column]
    return X


class Ensemble(Supervised):
    _rules: ClassVar[Mapping[str, Rule]] = {
        "n_estimators": integer(1),
        "random_state": RANDOM_STATE,
        "categorical_features": CATEGORICAL_FEATURES,
        "handle_unknown": HANDLE_UNKNOWN,
        "n_jobs": N_JOBS,
    }

    n_estimators: int
    random_state: RandomStateLike
    estimator_: Any
    estimators_: list[Any]

    def __len__(self) -> int:
        return len(self.estimators_)

    def __bool__(self) -> bool:
        return True

    def __getitem__(self, index: Any) -> Any:
        return self.estimators_[index]

    @abstractmethod
    def _template(self) -> Any:
        """The unfitted estimator of which the members are copies."""

    def _columns_of(self, member: int) -> Integers | None:
        """The columns that a member sees; None for all."""
        return None

    # Reading.

    def _start(self) -> None:
        self.estimator_ = template = clone(self._template())
        if (is_regressor if is_classifier(self) else is_classifier)(template):
            raise ValueError(f"estimator is {template!r}, which {type(self).__name__} cannot use.")
        if is_own_tree(template):
            template._check_parameters()
        elif self.categorical_features is not None:
            raise ValueError("categorical_features applies to bosket's own trees only.")

    @property
    def _has_own_trees(self) -> bool:
        return is_own_tree(self.estimator_)

    @property
    def _drops_unlabelled_rows(self) -> bool:  # type: ignore[override]
        return self._has_own_trees and bool(self.estimator_._drops_unlabelled_rows)

    @property
    def _accepts_sparse(self) -> bool:
        return bool(self.estimator_._takes_sparse)

    @property
    def _weight_type(self) -> str | None:
        return self.estimator_._weight_type if self._has_own_trees else None

    def _read_table(self, source: Source, frequencies: Floats | None) -> tuple[Rows, Schema]:
        if not self._has_own_trees:
            return source.native, Schema.numeric(source.shape[1], source.names)
        return read_table(source, self._categorical_features, frequencies=frequencies)

    @property
    def _categorical_features(self) -> Data | None:
        marked = self.categorical_features
        return self.estimator_.categorical_features if marked is None else marked

    def _open(self, X: Data) -> Source:
        return (
            super()._open(X) if self._has_own_trees else open_table(X, accept_sparse=is_sparse(X))
        )

    def _read(self, X: Data, *, for_thresholds: bool = True) -> Rows:
        if self._has_own_trees:
            return super()._read(X, for_thresholds=for_thresholds)
        source = self._open(X)
        return take(source.native, None, match(source, self._schema_, self))

    def _must_know(self, at: int) -> bool:
        return self.estimator_.handle_unknown != "missing" and super()._must_know(at)

    def _tests_column(self, at: int) -> bool:
        return any(at in self._columns_read_by(member) for member in range(len(self.estimators_)))

    def _columns_read_by(self, member: int) -> Integers:
        columns = self._columns_of(member)
        columns = np.arange(self.n_features_in_) if columns is None else columns
        if self._has_own_trees:
            tested = self.estimators_[member].tree_["nodes"]["column"]
            columns = columns[tested[tested >= 0]]
        return np.unique(columns)

    # Members.

    def _adopt(self, tree: FlatTree, training: Training, columns: Integers | None = None) -> Tree:
        """A fitted copy of the template that holds a tree grown for it."""
        member: Tree = copy.copy(self.estimator_)
        member._record(training.schema.take(columns), training.target)
        member.tree_ = tree
        return member

    def _seeded_copy(self, key: int, member: int) -> Any:
        """An unfitted foreign member, with random states of its own."""
        estimator = clone(self.estimator_)
        names = sorted(name for name in estimator.get_params() if name.endswith("random_state"))
        seeds = np.random.default_rng([key, member]).integers(2**31, size=len(names)).tolist()
        return estimator.set_params(**dict(zip(names, seeds, strict=True)))

    # Answers.

    def _sum_answers(
        self,
        rows: Rows,
        *,
        votes: bool,
        members: Sequence[int] | None = None,
        weights: Floats | None = None,
        chosen: Integers | None = None,
    ) -> Floats:
        """The weighted sum, over all members or some, of their answers or of their votes."""
        if not self._has_own_trees:
            return self._sum_one_by_one(take(rows, chosen), votes, members, weights)
        forest = self._forest() if members is None else self._predictor_of(members)
        classes = [*map(len, self._classes)] if votes else []
        slack = self.estimator_._tie_slack
        return forest.sum_answers(native_rows(rows), chosen, weights, classes, slack)

    def _forest(self) -> _core.Predictor:
        # The key notices a user who has dropped, replaced or refitted members.
        everyone = range(len(self.estimators_))
        key = [id(member.tree_["summary"]) for member in self.estimators_]
        return self._native(lambda: self._predictor_of(everyone), key)

    def _predictor_of(self, members: Sequence[int]) -> _core.Predictor:
        trees = []
        for at in members:
            tree, columns = self.estimators_[at].tree_, self._columns_of(at)
            self._require_kinship(self.estimators_[at], columns)
            whole = columns is None or np.array_equal(columns, np.arange(self.n_features_in_))
            trees.append(tree if whole or columns is None else _flat.with_columns(tree, columns))
        return _core.Predictor(trees, self.n_features_in_)

    def _require_kinship(self, member: Tree, columns: Integers | None) -> None:
        theirs, ours = member._schema_, self._schema_.take(columns)
        same_levels = len(theirs) == len(ours) and theirs.levels == ours.levels
        if not same_levels or not all(map(np.array_equal, member._classes, self._classes)):
            raise ValueError("estimators_ holds a tree that has other columns, levels or classes.")

    def _sum_one_by_one(
        self, rows: Rows, votes: bool, members: Sequence[int] | None, weights: Floats | None
    ) -> Floats:
        total: Any = 0
        for place, at in enumerate(range(len(self.estimators_)) if members is None else members):
            answers = self._answers_of(
                self.estimators_[at], take(rows, None, self._columns_of(at)), votes
            )
            total = total + answers * (1 if weights is None else weights[place])
        return np.asarray(total)

    def _answers_of(self, member: Any, X: Data, votes: bool) -> Floats:
        if is_own_tree(member):
            answers: Floats = member._answers(X)
            if not votes:
                return answers
            marks = [
                first_largest(shares, member._tie_slack)[:, None] == np.arange(shares.shape[1])
                for shares in member._by_output(answers)
            ]
            return np.hstack(marks).astype(np.float64)
        if not self._classes:
            return np.asarray(member.predict(X), np.float64).reshape(-1, 1)
        (classes,) = self._classes
        if votes or not hasattr(member, "predict_proba"):
            return np.asarray(np.reshape(member.predict(X), (-1, 1)) == classes, np.float64)
        answers = np.zeros((X.shape[0], len(classes)))
        answers[:, np.searchsorted(classes, member.classes_)] = member.predict_proba(X)
        return answers

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        given = getattr(self, "estimator", None)
        tags.input_tags.sparse = True
        if hasattr(given, "__sklearn_tags__"):
            theirs = get_tags(given).input_tags
            for name in ("sparse", "allow_nan", "categorical"):
                setattr(tags.input_tags, name, getattr(theirs, name))
        return tags
