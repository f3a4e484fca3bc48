"""The members of an ensemble, and the sum of their answers.

bosket's own trees share one reading and one ranking of the table, and predict together in the
engine. Any other estimator gets X as the user gave it.
"""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NoReturn, TypeVar, cast

import numpy as np
from sklearn.base import BaseEstimator, clone, is_classifier, is_regressor
from sklearn.utils import Tags, get_tags

from bosket._estimator import Estimator
from bosket._parameters import NONE, Rule
from bosket._typing import Floats, Integers, Rows
from bosket.tree._engines import Predictor, Settings, TreeEngine
from bosket.tree._flat import STEP, FlatTree, LeafTargets, tested_columns, with_columns
from bosket.tree._sum import HALF, TreeSum
from bosket.tree._supervised import for_tables
from bosket.tree._training import Reader, Training, classes_of, take
from bosket.tree._tree import Tree

Ensemble = TypeVar("Ensemble", bound=Estimator)

ESTIMATOR = NONE | Rule(
    "an estimator with fit and predict",
    lambda value: (
        not isinstance(value, type)
        and all(hasattr(value, name) for name in ("fit", "predict", "get_params"))
    ),
)

# Trees without steps share these, which a pickle then holds once.
_NO_STEPS = {"step_starts": np.empty(0, np.int64), "steps": np.empty(0, STEP)}


class NotTreesError(TypeError, AttributeError):
    """Like NotFittedError, `hasattr` can catch it."""


def is_own_tree(estimator: object) -> bool:
    """Not a user's subclass, which may fit or predict in a way of its own."""
    return isinstance(estimator, Tree) and type(estimator).__module__.startswith("bosket.")


def checked_copy(template: BaseEstimator, ensemble: Estimator) -> BaseEstimator:
    """The unfitted estimator of which the members are copies."""
    template = clone(template)
    if (is_regressor if is_classifier(ensemble) else is_classifier)(template):
        raise ValueError(f"estimator is {template!r}, which {type(ensemble).__name__} cannot use.")
    if is_own_tree(template):
        template._check_parameters()
    elif ensemble.categorical_features is not None:
        raise ValueError("categorical_features applies to bosket's own trees only.")
    return template


def _length(ensemble: Estimator) -> int:
    return len(ensemble.estimators_)


def _is_true(ensemble: Estimator) -> bool:
    return True  # also before it has a length


def _member(ensemble: Estimator, index: int | slice) -> BaseEstimator:
    return ensemble.estimators_[index]


SEQUENCE_OF_MEMBERS = _length, _is_true, _member


def without_untested_levels(ensemble: Ensemble) -> Ensemble:
    """A copy, with copies of its trees."""
    bare = copy.copy(ensemble)
    if hasattr(bare, "estimators_") and isinstance(trees := bare._members, Trees):
        bare.estimators_ = [*map(copy.copy, bare.estimators_)]
        trees.drop_untested_levels()
    return bare


def tags_for(tags: Tags, given: BaseEstimator | None, *, several_outputs: bool = False) -> Tags:
    """An ensemble takes the input that its given estimator does."""
    tags = for_tables(tags, sparse=True, several_outputs=several_outputs)
    if hasattr(given, "__sklearn_tags__"):
        for name in ("sparse", "allow_nan", "categorical"):
            setattr(tags.input_tags, name, getattr(get_tags(given).input_tags, name))
        tags.target_tags.multi_output &= get_tags(given).target_tags.multi_output
    return tags


@dataclass
class Members:
    """A view of an ensemble's `estimator_`, `estimators_` and `estimators_features_`."""

    ensemble: Estimator
    engine: TreeEngine[Settings]

    @staticmethod
    def of(ensemble: Estimator, engine: TreeEngine[Settings]) -> "Trees | OtherEstimators":
        return (Trees if is_own_tree(ensemble.estimator_) else OtherEstimators)(ensemble, engine)

    def columns_of(self, member: int) -> Integers | None:
        """The columns that a member sees; None for all."""
        drawn: list[Integers] | None = vars(self.ensemble).get("estimators_features_")
        if drawn is not None and len(drawn) != len(self.ensemble.estimators_):
            raise ValueError("estimators_ and estimators_features_ must be changed together.")
        return None if drawn is None else drawn[member]

    def columns_read_by(self, member: int) -> Integers:
        columns = self.columns_of(member)
        return np.arange(self.ensemble.n_features_in_) if columns is None else np.unique(columns)


class Trees(Members):
    def reader(self, *, several_outputs: bool = False) -> Reader:
        reader: Reader = self.ensemble.estimator_._reader
        if (marked := self.ensemble.categorical_features) is not None:
            reader = reader._replace(categorical_features=marked)
        several = several_outputs and reader.several_outputs
        return reader._replace(
            model=self.ensemble, must_know=self._must_know, several_outputs=several
        )

    def sum_answers(
        self,
        rows: Rows,
        *,
        votes: bool,
        members: Sequence[int] | None = None,
        weights: Floats | None = None,
        chosen: Integers | None = None,
    ) -> Floats:
        """The weighted sum, over all members or some, of their answers or of their votes."""
        classes = [*map(len, classes_of(self.ensemble))] if votes else []
        slack = self.ensemble.estimator_._tie_slack
        return self.predictor(members).sum_answers(rows, chosen, weights, classes, slack)

    def predictor(self, members: Sequence[int] | None = None) -> Predictor:
        ensemble = self.ensemble
        if members is not None:
            return self.engine.predictor([*map(self.tree, members)], ensemble.n_features_in_)
        every = range(len(ensemble.estimators_))
        return ensemble._native_of(ensemble.estimators_, lambda: self.predictor(every))

    def as_sum(self, weights: Floats | None = None, *, votes: bool = False) -> TreeSum:
        ensemble, terms = self.ensemble, []
        order = vars(ensemble).get("_class_order_")
        for at, member in enumerate(ensemble.estimators_):
            term, whole = member._term(), ensemble._schema_
            outline = replace(term.outline, tree=self.tree(at), schema=whole, declared_order=order)
            terms.append(term._replace(outline=outline))
        weights = np.ones(len(terms)) if weights is None else weights
        return TreeSum(terms, weights / weights.sum(), self.engine, votes)

    def medians(self, rows: Rows, weights: Floats) -> Floats:
        """The weighted median of the answers of as many members as have weights."""
        count = len(weights)
        predictor = self.predictor(None if count == len(self.ensemble) else range(count))
        return predictor.quantiles(rows, weights, np.zeros(count), [0.5])

    def tree(self, at: int) -> FlatTree:
        """A member's tree, for the columns of the whole table."""
        member: Tree = self.ensemble.estimators_[at]
        columns, whole = self.columns_of(at), self.ensemble._schema_
        theirs, ours = member._schema_, whole.take(columns)
        tested = [] if theirs.levels == ours.levels else tested_columns(member.tree_).tolist()
        if (
            len(theirs) != len(ours)
            or any(theirs.levels.get(column) != ours.levels.get(column) for column in tested)
            or not all(map(np.array_equal, classes_of(member), classes_of(self.ensemble)))
        ):
            raise ValueError(
                "estimators_ holds a tree that has other features, categories or classes."
            )
        return (
            member.tree_
            if columns is None or ours is whole
            else with_columns(member.tree_, columns)
        )

    def columns_read_by(self, member: int) -> Integers:
        tested = tested_columns(self.ensemble.estimators_[member].tree_)
        columns = self.columns_of(member)
        return tested if columns is None else np.unique(columns[tested])

    def holding(self, tree: FlatTree, training: Training, columns: Integers | None = None) -> Tree:
        """A fitted copy of the template that holds a tree grown for it."""
        member: Tree = copy.copy(self.ensemble.estimator_)
        member._reader.record(training.schema.take(columns), training.target)
        arrays = {**tree} if len(tree["steps"]) else {**tree, **_NO_STEPS}
        if kept := {key: arrays.pop(key) for key in LeafTargets.__annotations__ if key in tree}:
            member._leaf_targets_ = kept
        member.tree_ = cast(FlatTree, arrays)
        return member

    @staticmethod
    def seeded(members: list[Tree], keys: Sequence[int]) -> list[Tree]:
        """With the `random_state` under which a clone grows the same tree from the same bag."""
        for member, key in zip(members, keys, strict=True):
            if "random_state" in member._rules:
                member.random_state = key
        return members

    def drop_untested_levels(self, first: int = 0) -> None:
        """From the ensemble's schema, and from those of the members from `first` on."""
        ensemble = self.ensemble
        if ensemble._schema_.levels:
            ensemble._schema_ = schema = ensemble._schema_.keeping_levels_of(self._tested())
            for at, member in enumerate(ensemble.estimators_[first:], first):
                member._schema_ = schema.take(self.columns_of(at))

    def _tested(self) -> Integers:
        each = map(self.columns_read_by, range(len(self.ensemble.estimators_)))
        return np.concatenate([np.empty(0, np.intp), *each])

    def _must_know(self, at: int) -> bool:
        settings = self.ensemble.handle_unknown, self.ensemble.estimator_.handle_unknown
        return "missing" not in settings and at in self._tested()


@dataclass
class OtherEstimators(Members):
    metadata: Mapping[str, Any] = field(default_factory=dict)  # for the members' predictions

    def reader(self, *, several_outputs: bool = False) -> Reader:
        return Reader(self.ensemble, several_outputs=several_outputs, as_given=True)

    def sum_answers(
        self,
        rows: Rows,
        *,
        votes: bool,
        members: Sequence[int] | None = None,
        weights: Floats | None = None,
        chosen: Integers | None = None,
    ) -> Floats:
        fitted, rows = self.ensemble.estimators_, take(rows, chosen)
        return np.asarray(
            sum(
                self._answers(fitted[at], take(rows, None, self.columns_of(at)), votes)
                * (1 if weights is None else weights[position])
                for position, at in enumerate(range(len(fitted)) if members is None else members)
            )
        )

    def as_sum(self, weights: Floats | None = None, *, votes: bool = False) -> NoReturn:
        raise NotTreesError(
            f"Shapley values and exports need an ensemble of bosket's trees, and this one holds "
            f"{type(self.ensemble.estimator_).__name__}."
        )

    def medians(self, rows: Rows, weights: Floats) -> Floats:
        fitted = self.ensemble.estimators_[: len(weights)]
        answers = np.hstack([self._answers(member, rows, False) for member in fitted])
        order = np.argsort(answers, axis=1)
        middle = np.argmax(np.cumsum(weights[order], axis=1) >= HALF * weights.sum(), axis=1)
        return np.take_along_axis(answers, np.take_along_axis(order, middle[:, None], 1), 1)

    def seeded_copy(self, key: int, member: int) -> BaseEstimator:
        """An unfitted member, with random states of its own."""
        estimator = clone(self.ensemble.estimator_)
        names = sorted(name for name in estimator.get_params() if name.endswith("random_state"))
        seeds = np.random.default_rng([key, member]).integers(2**31, size=len(names)).tolist()
        return estimator.set_params(**dict(zip(names, seeds, strict=True)))

    def _answers(self, member: BaseEstimator, X: Rows, votes: bool) -> Floats:
        if not classes_of(self.ensemble):
            return np.asarray(member.predict(X, **self.metadata), np.float64).reshape(
                X.shape[0], -1
            )
        (classes,) = classes_of(self.ensemble)
        if votes or not hasattr(member, "predict_proba"):
            predicted = np.reshape(member.predict(X, **self.metadata), (-1, 1))
            return np.asarray(predicted == classes, np.float64)
        answers = np.zeros((X.shape[0], len(classes)))
        own = np.searchsorted(classes, member.classes_)
        answers[:, own] = member.predict_proba(X, **self.metadata)
        return answers
