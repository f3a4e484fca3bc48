"""What every regressor of trees offers once it is fitted."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

from sklearn.base import BaseEstimator

from bosket._bases import RegressorMixin
from bosket._estimator import Estimator, needs_fit
from bosket._parameters import between, choices
from bosket._state import learnt
from bosket._table import Table
from bosket._typing import Booleans, Data, Floats, Rows
from bosket.tree import _shapley
from bosket.tree._decisions import decide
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
from bosket.tree._training import Reader

Direction: TypeAlias = Literal["high", "low"]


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
        """Predict the target of each sample.

        Parameters
        ----------
        X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
            The samples. The columns of a data frame are matched by name.

        Returns
        -------
        y : ndarray of shape (n_samples,) or (n_samples, n_outputs)
            The predicted values.
        """
        return decide(answers_to(self, X), [])

    @needs_fit
    def score(self, X: Data, y: Data, sample_weight: Data | None = None) -> float:
        """Compute the coefficient of determination.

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
        r2 : float
            `R^2 = 1 - sum (y - prediction)^2 / sum (y - mean)^2`, weighted, over the samples that
            have a target.
        """
        return score_of(self, X, y, sample_weight)

    @property
    def is_categorical_(self) -> Booleans | None:
        """A mask of the categorical features; None if there are none."""
        return categorical_mask(self)

    @needs_fit
    def shap_values(self, X: Data) -> Floats:
        """Compute each feature's contribution to each prediction, exactly, by TreeSHAP.

        A sample's values and `expected_value_` sum to `predict`.

        Parameters
        ----------
        X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
            The samples. The columns of a data frame are matched by name.

        Returns
        -------
        values : ndarray of shape (n_samples, n_features)
            The Shapley values. Several outputs add a last axis.

        References
        ----------
        Lundberg, S. M. et al. (2020). From local explanations to global understanding with
        explainable AI for trees. Nature Machine Intelligence, 2(1).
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
    def reasons(
        self, X: Data, *, target: Direction = "high", top: int = 3, output: int = 0
    ) -> Table:
        """List reason codes: the features that most raise, or lower, each sample's prediction.

        Parameters
        ----------
        X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
            The samples. The columns of a data frame are matched by name.
        target : {"high", "low"}, default="high"
            Whether to give the reasons for a high prediction or for a low one.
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
        choices(Direction).check("target", target)
        between(0, self.n_outputs_ - 1).check("output", output)
        return reasons_for(self, X, output, 1 if target == "high" else -1, top)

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
            or text with "". Its output is `prediction`.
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
        probability_of : None, default=None
            It must be None, as a regressor has no classes.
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
