"""What every classifier of trees offers once it is fitted."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator

from bosket._bases import ClassifierMixin
from bosket._estimator import Estimator, needs_fit
from bosket._state import learnt
from bosket._table import Table
from bosket._typing import Booleans, Data, Floats, Integers, Rows
from bosket.tree import _shapley
from bosket.tree._costs import costs_of
from bosket.tree._decisions import ROUNDING, by_output, decide, merits
from bosket.tree._sql import DialectName
from bosket.tree._sum import TreeSum
from bosket.tree._supervised import (
    answers_to,
    categorical_mask,
    onnx_of,
    reasons_for,
    score_of,
    sklearn_of,
    sql_of,
)
from bosket.tree._training import Reader, classes_of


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
        """Predict the class of each sample.

        Parameters
        ----------
        X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
            The samples. The columns of a data frame are matched by name.

        Returns
        -------
        y : ndarray of shape (n_samples,) or (n_samples, n_outputs)
            The most probable class or, with CHAID's `costs`, the one of least expected cost. Ties
            go to the first class.
        """
        answers = merits(answers_to(self, X), costs_of(self))
        return decide(answers, classes_of(self), self._tie_slack)

    def predict_proba(self, X: Data) -> Any:
        """Predict the class probabilities of each sample.

        Parameters
        ----------
        X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
            The samples. The columns of a data frame are matched by name.

        Returns
        -------
        probabilities : ndarray of shape (n_samples, n_classes)
            In the order of `classes_`. For several outputs, a list of such arrays.
        """
        return self._by_output(answers_to(self, X))

    def predict_log_proba(self, X: Data) -> Any:
        """Predict the natural logarithms of the class probabilities.

        Parameters
        ----------
        X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
            The samples. The columns of a data frame are matched by name.

        Returns
        -------
        log_probabilities : ndarray of shape (n_samples, n_classes)
            In the order of `classes_`. For several outputs, a list of such arrays.
        """
        shares = self.predict_proba(X)
        with np.errstate(divide="ignore"):
            return [*map(np.log, shares)] if isinstance(shares, list) else np.log(shares)

    @needs_fit
    def score(self, X: Data, y: Data, sample_weight: Data | None = None) -> float:
        """Compute the accuracy.

        Parameters
        ----------
        X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
            The samples. The columns of a data frame are matched by name.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            The true targets.
        sample_weight : array-like of shape (n_samples,), default=None
            Non-negative weights. None gives every sample a weight of 1.

        Returns
        -------
        accuracy : float
            The weighted fraction of correct predictions, among the samples that have a target.
        """
        return score_of(self, X, y, sample_weight)

    @property
    def is_categorical_(self) -> Booleans | None:
        """A mask of the categorical features; None if there are none."""
        return categorical_mask(self)

    @needs_fit
    def shap_values(self, X: Data) -> Any:
        """Compute each feature's contribution to each class probability, exactly, by TreeSHAP.

        A sample's values and `expected_value_` sum to `predict_proba`, or for AdaBoost to
        `decision_function`.

        Parameters
        ----------
        X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
            The samples. The columns of a data frame are matched by name.

        Returns
        -------
        values : ndarray of shape (n_samples, n_features, n_classes)
            The Shapley values. For several outputs, a list of such arrays.

        References
        ----------
        Lundberg, S. M. et al. (2020). From local explanations to global understanding with
        explainable AI for trees. Nature Machine Intelligence, 2(1).
        """
        return self._by_output(_shapley.shapley_values(self._sum(), self._reader.rows(X)))

    @property
    @needs_fit
    def expected_value_(self) -> Any:
        """What `shap_values` start from: each class's mean probability in training."""
        return self._by_output(_shapley.expected_values(self._sum()))

    @needs_fit
    def reasons(self, X: Data, *, target: Any = None, top: int = 3, output: int = 0) -> Table:
        """List reason codes: the features that most raise each sample's probability of a class.

        Parameters
        ----------
        X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
            The samples. The columns of a data frame are matched by name.
        target : label, default=None
            The class to explain. None is the last, in the order of y's categories if it had some.
        top : int, default=3
            The largest number of reasons for a sample.
        output : int, default=0
            The index of the output, if the model has several.

        Returns
        -------
        reasons : Table
            The sample's index (`row`), the reason's `rank`, its feature (`column`), the sample's
            `value` of it, and the Shapley value (`contribution`).
        """
        first = self._sum().first
        place = first.of_output(output).place_of(target) + sum(map(len, first.classes[:output]))
        return reasons_for(self, X, place, 1, top)

    @needs_fit
    def to_sklearn(self, feature_names: Sequence[str] | None = None) -> BaseEstimator:
        """Convert the model to scikit-learn's own classes, for shap, treelite and the like.

        scikit-learn rounds X to float32, so the result predicts what this model predicts for
        float32 input.

        Parameters
        ----------
        feature_names : list of str, default=None
            Names to use for the features. None uses those seen in `fit`.

        Returns
        -------
        estimator : estimator
            A fitted tree, forest or AdaBoost. If X had categorical features, it is the last step of
            a `Pipeline` whose first step encodes them.

        Raises
        ------
        ValueError
            If scikit-learn has no equal, with the reason.
        """
        return sklearn_of(self, feature_names)

    @needs_fit
    def to_onnx(self, feature_names: Sequence[str] | None = None, *, output: int = 0) -> Any:
        """Convert the model to ONNX, with float64 thresholds. It needs `bosket[onnx]`.

        Parameters
        ----------
        feature_names : list of str, default=None
            Names to use for the features. None uses those seen in `fit`.
        output : int, default=0
            The index of the output, if the model has several.

        Returns
        -------
        model : onnx.ModelProto
            It has an input of shape (n, 1) for each feature: float64 with NaN for a missing value,
            or text with "". Its outputs are `prediction` and `probabilities`.
        """
        return onnx_of(self, feature_names, output)

    @needs_fit
    def to_sql(
        self,
        *,
        dialect: DialectName | None = None,
        probability_of: Any = None,
        output: int = 0,
        feature_names: Sequence[str] | None = None,
    ) -> str:
        """Write an SQL expression that equals `predict`, also for NULL and unseen categories.

        Parameters
        ----------
        dialect : str, default=None
            The SQL dialect: "sqlite", "duckdb", "postgres", "mysql", "tsql", "bigquery",
            "snowflake", "spark" or "clickhouse". With None, each of these either reads the
            expression alike or rejects it, and names and categories must be plain ASCII.
        probability_of : label, default=None
            If given, the expression is the probability of this class instead.
        output : int, default=0
            The index of the output, if the model has several.
        feature_names : list of str, default=None
            The names of the columns in the database. None uses those seen in `fit`.

        Returns
        -------
        sql : str
            The expression, for use in a SELECT list.
        """
        return sql_of(self, feature_names, output, probability_of, dialect)

    def _by_output(self, answers: Floats) -> Any:
        return answers if self.n_outputs_ == 1 else by_output(answers, classes_of(self))
