"""From a model's *answers* (class shares or means, output after output) to predictions."""

from abc import abstractmethod
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import Tags

from bosket._bases import ClassifierMixin, RegressorMixin
from bosket._data import NUMERIC, read_weights
from bosket._estimator import Estimator, needs_fit
from bosket._state import learnt
from bosket._typing import Booleans, Data, Floats, Integers, Rows
from bosket.tree._costs import costs_of
from bosket.tree._training import Reader, classes_of

# Class shares this close are tied, and the first class wins.
ROUNDING = 1e-12


def first_largest(shares: Floats, slack: float) -> NDArray[np.intp]:
    """For each row, the first column that is within `slack` of the largest."""
    return np.asarray(np.argmax(shares >= shares.max(axis=1, keepdims=True) - slack, axis=1))


def merits(shares: Floats, costs: Floats | None) -> Floats:
    """What a prediction maximises: a class's share, or else how little it is expected to cost."""
    return shares if costs is None else -shares @ (costs / (costs.max() or 1))


def by_output(answers: Floats, classes: list[NDArray[Any]]) -> list[Floats]:
    if len(classes) == 1:
        return [answers]
    return np.split(answers, np.cumsum([*map(len, classes)])[:-1], axis=1)


def decide(answers: Floats, classes: list[NDArray[Any]], slack: float = ROUNDING) -> NDArray[Any]:
    if not classes:
        return answers[:, 0] if answers.shape[1] == 1 else answers
    pairs = zip(classes, by_output(answers, classes), strict=True)
    labels = [own[first_largest(shares, slack)] for own, shares in pairs]
    return labels[0] if len(labels) == 1 else np.column_stack(labels)


def score_of(predicted: NDArray[Any], reader: Reader, y: Data, sample_weight: Data | None) -> float:
    target = reader.truth(y, len(predicted))
    weights = read_weights(sample_weight, len(predicted))
    return target.score(predicted, ~target.missing * (1.0 if weights is None else weights))


def for_tables(tags: Tags, *, sparse: bool, several_outputs: bool) -> Tags:
    tags.input_tags.allow_nan = tags.input_tags.categorical = True
    tags.input_tags.sparse, tags.target_tags.multi_output = sparse, several_outputs
    if tags.classifier_tags:
        tags.classifier_tags.multi_label = several_outputs
    return tags


def _categorical(model: Estimator) -> Booleans | None:
    mask = np.asarray(model._schema_.kinds != NUMERIC)
    return mask if mask.any() else None


class Classifier(ClassifierMixin, Estimator):
    _tie_slack: ClassVar[float] = ROUNDING

    classes_: NDArray[Any] | list[NDArray[Any]] = learnt()
    n_classes_: int | list[int] = learnt()
    _class_order_: Integers = learnt(optional=True)  # in which to show them, if y declared one
    n_outputs_: int = learnt()
    n_missing_targets_: int = learnt(optional=True)

    @property
    @abstractmethod
    def _reader(self) -> Reader: ...

    @abstractmethod
    def _answers(self, rows: Rows) -> Floats: ...

    @needs_fit
    def predict(self, X: Data) -> NDArray[Any]:
        """The likeliest class of each row, or under `costs` the cheapest; the first on ties."""
        answers = merits(self._answers(self._reader.rows(X)), costs_of(self))
        return decide(answers, classes_of(self), self._tie_slack)

    @needs_fit
    def predict_proba(self, X: Data) -> Any:
        """Each row's probabilities of `classes_`; a list of such arrays for several outputs."""
        answers = self._answers(self._reader.rows(X))
        return answers if self.n_outputs_ == 1 else by_output(answers, classes_of(self))

    def predict_log_proba(self, X: Data) -> Any:
        """The logarithm of `predict_proba`."""
        shares = self.predict_proba(X)
        with np.errstate(divide="ignore"):
            return [*map(np.log, shares)] if isinstance(shares, list) else np.log(shares)

    @needs_fit
    def score(self, X: Data, y: Data, sample_weight: Data | None = None) -> float:
        """The accuracy on the rows that have a target."""
        return score_of(self.predict(X), self._reader, y, sample_weight)

    @property
    def is_categorical_(self) -> Booleans | None:
        """Which columns hold levels; None if none does."""
        return _categorical(self)


class Regressor(RegressorMixin, Estimator):
    n_outputs_: int = learnt()
    n_missing_targets_: int = learnt(optional=True)

    @property
    @abstractmethod
    def _reader(self) -> Reader: ...

    @abstractmethod
    def _answers(self, rows: Rows) -> Floats: ...

    @needs_fit
    def predict(self, X: Data) -> Floats:
        """The predicted value of each row; a column for each output if there are several."""
        return decide(self._answers(self._reader.rows(X)), [])

    @needs_fit
    def score(self, X: Data, y: Data, sample_weight: Data | None = None) -> float:
        """R squared on the rows that have a target."""
        return score_of(self.predict(X), self._reader, y, sample_weight)

    @property
    def is_categorical_(self) -> Booleans | None:
        """Which columns hold levels; None if none does."""
        return _categorical(self)
