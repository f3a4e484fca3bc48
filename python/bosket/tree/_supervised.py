"""What every classifier and regressor of trees offers once it is fitted."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils import Tags

from bosket._bases import ClassifierMixin, RegressorMixin
from bosket._data import NUMERIC, read_weights
from bosket._estimator import Estimator, needs_fit
from bosket._parameters import between, one_of
from bosket._state import learnt
from bosket._table import Table
from bosket._typing import Booleans, Data, Floats, Integers, Rows
from bosket.tree import _shapley, _sql
from bosket.tree._costs import costs_of
from bosket.tree._decisions import ROUNDING, by_output, decide, merits
from bosket.tree._sum import TreeSum
from bosket.tree._training import Reader, classes_of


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


@needs_fit
def _read_and_answer(model: Estimator, X: Data) -> Floats:
    answers: Floats = model._answers(model._reader.rows(X))
    return answers


def answers_to(model: Estimator, X: Data) -> Floats:
    answers: Floats | None = model._answers_at_once(X)
    return _read_and_answer(model, X) if answers is None else answers


def reasons_for(model: Estimator, X: Data, place: int, sign: int, top: int) -> Table:
    reader = model._reader
    trees, rows, given = model._sum(), reader.rows(X), reader.rows(X, model._schema_)
    return _shapley.reasons(trees, rows, given, place, sign, top)


def sklearn_of(model: Estimator, feature_names: Sequence[str] | None) -> BaseEstimator:
    from bosket.tree._sklearn import to_sklearn  # which is slow to import

    return to_sklearn(model, model._sum().named(feature_names))


def onnx_of(model: Estimator, feature_names: Sequence[str] | None, output: int) -> Any:
    from bosket.tree._onnx import to_onnx  # an extra

    return to_onnx(model._sum().named(feature_names).of_output(output))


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

    @abstractmethod
    def _answers_at_once(self, X: Data) -> Floats | None:
        """For a small request to a model that has predicted before; None for any other."""

    @abstractmethod
    def _sum(self) -> TreeSum: ...

    def predict(self, X: Data) -> NDArray[Any]:
        """The likeliest class of each row, or under `costs` the cheapest; the first on ties."""
        answers = merits(answers_to(self, X), costs_of(self))
        return decide(answers, classes_of(self), self._tie_slack)

    def predict_proba(self, X: Data) -> Any:
        """Each row's probabilities of `classes_`; a list of such arrays for several outputs."""
        return self._by_output(answers_to(self, X))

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

    @needs_fit
    def shap_values(self, X: Data) -> Any:
        """Each column's exact contribution to each class's probability, by TreeSHAP.

        A row's values and `expected_value_` add up to `predict_proba`; for AdaBoost, to
        `decision_function`.

        Parameters
        ----------
        X : table of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples, n_features, n_classes)
            A list of such arrays for several outputs.
        """
        return self._by_output(_shapley.shapley_values(self._sum(), self._reader.rows(X)))

    @property
    @needs_fit
    def expected_value_(self) -> Any:
        """What `shap_values` start from: each class's mean probability in training."""
        return self._by_output(_shapley.expected_values(self._sum()))

    @needs_fit
    def reasons(self, X: Data, *, target: Any = None, top: int = 3, output: int = 0) -> Table:
        """Reason codes: the columns that most raise each row's probability of a class.

        Parameters
        ----------
        X : table of shape (n_samples, n_features)
        target : label, default=None
            The class. None is the last, in the order of y's categories if it had some.
        top : int, default=3
            The most reasons for a row.
        output : int, default=0
            Which of several outputs.

        Returns
        -------
        Table
            The `row`, the reason's `rank`, its `column`, the row's `value` there, and its
            `contribution`, which is the Shapley value.
        """
        first = self._sum().first
        place = first.of_output(output).place_of(target) + sum(map(len, first.classes[:output]))
        return reasons_for(self, X, place, 1, top)

    @needs_fit
    def to_sklearn(self, feature_names: Sequence[str] | None = None) -> BaseEstimator:
        """An equal estimator of scikit-learn's own, for shap, treelite, `plot_tree` and the like.

        scikit-learn rounds X to float32, so it gives what this model gives for float32 rows.

        Parameters
        ----------
        feature_names : list of str, default=None
            Other names for the columns.

        Returns
        -------
        estimator
            A tree, a forest or AdaBoost. For a table with levels it is the last step of a
            `Pipeline`, whose first encodes them.

        Raises
        ------
        ValueError
            If scikit-learn has no equal, with the reason.
        """
        return sklearn_of(self, feature_names)

    @needs_fit
    def to_onnx(self, feature_names: Sequence[str] | None = None, *, output: int = 0) -> Any:
        """The model in ONNX, with float64 thresholds. It needs the extra `onnx`.

        Parameters
        ----------
        feature_names : list of str, default=None
            Other names for the columns.
        output : int, default=0
            Which of several outputs.

        Returns
        -------
        onnx.ModelProto
            It has an input of shape (n, 1) for each column: float64 with NaN for missing, or text
            with "". Its outputs are `prediction` and `probabilities`.
        """
        return onnx_of(self, feature_names, output)

    @needs_fit
    def to_sql(
        self,
        *,
        dialect: str | None = None,
        probability_of: Any = None,
        output: int = 0,
        feature_names: Sequence[str] | None = None,
    ) -> str:
        """An SQL expression that equals `predict`, and treats NULL and unseen levels as it does.

        Parameters
        ----------
        dialect : str, default=None
            "sqlite", "duckdb", "postgres", "mysql", "tsql", "bigquery", "snowflake", "spark" or
            "clickhouse". Without it, each of these either reads the expression alike or rejects
            it, and names and levels must be plain ASCII.
        probability_of : label, default=None
            Give the probability of this class instead.
        output : int, default=0
            Which of several outputs.
        feature_names : list of str, default=None
            The columns' names in the database, if not those of the training table.

        Returns
        -------
        str
        """
        trees = self._sum().named(feature_names).of_output(output)
        return _sql.to_sql(trees, probability_of, dialect)

    def _by_output(self, answers: Floats) -> Any:
        return answers if self.n_outputs_ == 1 else by_output(answers, classes_of(self))


class Regressor(RegressorMixin, Estimator):
    n_outputs_: int = learnt()
    n_missing_targets_: int = learnt(optional=True)

    @property
    @abstractmethod
    def _reader(self) -> Reader: ...

    @abstractmethod
    def _answers(self, rows: Rows) -> Floats: ...

    @abstractmethod
    def _answers_at_once(self, X: Data) -> Floats | None:
        """For a small request to a model that has predicted before; None for any other."""

    @abstractmethod
    def _sum(self) -> TreeSum: ...

    def predict(self, X: Data) -> Floats:
        """The predicted value of each row; a column for each output if there are several."""
        return decide(answers_to(self, X), [])

    @needs_fit
    def score(self, X: Data, y: Data, sample_weight: Data | None = None) -> float:
        """R squared on the rows that have a target."""
        return score_of(self.predict(X), self._reader, y, sample_weight)

    @property
    def is_categorical_(self) -> Booleans | None:
        """Which columns hold levels; None if none does."""
        return _categorical(self)

    @needs_fit
    def shap_values(self, X: Data) -> Floats:
        """Each column's exact contribution to each prediction, by TreeSHAP.

        A row's values and `expected_value_` add up to `predict`.

        Parameters
        ----------
        X : table of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples, n_features)
            With a last axis for the outputs, if there are several.
        """
        values = _shapley.shapley_values(self._sum(), self._reader.rows(X))
        return values[:, :, 0] if self.n_outputs_ == 1 else values

    @property
    @needs_fit
    def expected_value_(self) -> float | Floats:
        """What `shap_values` start from: the trees' mean prediction in training."""
        means = _shapley.expected_values(self._sum())
        return float(means[0]) if self.n_outputs_ == 1 else means

    @needs_fit
    def reasons(self, X: Data, *, target: str = "high", top: int = 3, output: int = 0) -> Table:
        """Reason codes: the columns that most raise, or lower, each row's prediction.

        Parameters
        ----------
        X : table of shape (n_samples, n_features)
        target : {"high", "low"}, default="high"
            Whether to give the reasons for a high prediction, or for a low one.
        top : int, default=3
            The most reasons for a row.
        output : int, default=0
            Which of several outputs.

        Returns
        -------
        Table
            The `row`, the reason's `rank`, its `column`, the row's `value` there, and its
            `contribution`, which is the Shapley value.
        """
        one_of("high", "low").check("target", target)
        between(0, self.n_outputs_ - 1).check("output", output)
        return reasons_for(self, X, output, 1 if target == "high" else -1, top)

    @needs_fit
    def to_sklearn(self, feature_names: Sequence[str] | None = None) -> BaseEstimator:
        """An equal estimator of scikit-learn's own, for shap, treelite, `plot_tree` and the like.

        scikit-learn rounds X to float32, so it gives what this model gives for float32 rows.

        Parameters
        ----------
        feature_names : list of str, default=None
            Other names for the columns.

        Returns
        -------
        estimator
            A tree, a forest or AdaBoost. For a table with levels it is the last step of a
            `Pipeline`, whose first encodes them.

        Raises
        ------
        ValueError
            If scikit-learn has no equal, with the reason.
        """
        return sklearn_of(self, feature_names)

    @needs_fit
    def to_onnx(self, feature_names: Sequence[str] | None = None, *, output: int = 0) -> Any:
        """The model in ONNX, with float64 thresholds. It needs the extra `onnx`.

        Parameters
        ----------
        feature_names : list of str, default=None
            Other names for the columns.
        output : int, default=0
            Which of several outputs.

        Returns
        -------
        onnx.ModelProto
            It has an input of shape (n, 1) for each column: float64 with NaN for missing, or text
            with "". Its output is `prediction`.
        """
        return onnx_of(self, feature_names, output)

    @needs_fit
    def to_sql(
        self,
        *,
        dialect: str | None = None,
        probability_of: Any = None,
        output: int = 0,
        feature_names: Sequence[str] | None = None,
    ) -> str:
        """An SQL expression that equals `predict`, and treats NULL and unseen levels as it does.

        Parameters
        ----------
        dialect : str, default=None
            "sqlite", "duckdb", "postgres", "mysql", "tsql", "bigquery", "snowflake", "spark" or
            "clickhouse". Without it, each of these either reads the expression alike or rejects
            it, and names and levels must be plain ASCII.
        probability_of : label, default=None
            For classifiers only.
        output : int, default=0
            Which of several outputs.
        feature_names : list of str, default=None
            The columns' names in the database, if not those of the training table.

        Returns
        -------
        str
        """
        trees = self._sum().named(feature_names).of_output(output)
        return _sql.to_sql(trees, probability_of, dialect)
