import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, replace
from numbers import Integral
from typing import Annotated, Any, Literal, Self

import numpy as np
from sklearn.base import BaseEstimator

from bosket._bases import OutlierMixin
from bosket._data import CATEGORICAL_FEATURES, read_weights
from bosket._estimator import continues_fit, needs_fit, parameters
from bosket._parameters import BOOLEAN, CHOICE, N_JOBS, RANDOM_STATE, VERBOSE, integer, real
from bosket._state import learnt
from bosket._table import Table
from bosket._typing import Data, Floats, HandleUnknown, Integers, RandomStateLike
from bosket._warn import warn
from bosket.ensemble._bagged import Bagged
from bosket.ensemble._bagging import draw_columns
from bosket.ensemble._engines import Batch, Plan
from bosket.ensemble._members import Trees
from bosket.tree import _flat, _shapley
from bosket.tree._cart import DecisionTreeRegressor, fraction
from bosket.tree._flat import FlatTree
from bosket.tree._sql import DialectName
from bosket.tree._sum import TreeSum
from bosket.tree._supervised import answers_to, onnx_of, reasons_for, sklearn_of, sql_of
from bosket.tree._training import Training

# Rows that no tree can part have the score -0.5, but for this.
_ROUNDING = 1e-12


def average_path_length(rows: Any) -> Floats:
    """c(n): the mean depth at which a random tree isolates one of n rows."""
    n = np.maximum(rows, 3)
    beyond_two = 2 * (np.log(n - 1) + np.euler_gamma) - 2 * (n - 1) / n
    return np.asarray(np.where(rows > 2, beyond_two, np.maximum(rows, 1) - 1))


def _with_path_lengths(tree: FlatTree) -> FlatTree:
    """Each node's value becomes its depth, and what its rows would need beyond it."""
    sizes = _flat.node_weights(tree)
    lengths = _flat.depths(tree) + average_path_length(sizes)
    tree = _flat.with_nodes(tree, sizes, lengths[:, None])
    tree["statistics"] = np.zeros_like(tree["statistics"])
    return tree


@parameters
class IsolationForest(OutlierMixin, Bagged):
    """Anomaly detection: outliers are the samples that random splits isolate soonest.

    Features may be categorical, may be dates and may have missing values. A nominal feature is
    split into two random sets of categories. A category or a missing value that a node did not see
    in training goes to its smaller child, so it counts as unusual.

    Parameters
    ----------
    n_estimators : int, default=100
        The number of trees.
    max_samples : "auto", int or float, default="auto"
        The number of samples to draw for each tree: a count, or a fraction of n_samples. "auto" is
        `min(256, n_samples)`.
    contamination : "auto" or float, default="auto"
        The fraction of the training samples to label as outliers. "auto" sets `offset_` to -0.5.
    max_features : int or float, default=1.0
        The number of features to draw for each tree: a count, or a fraction of n_features.
    bootstrap : bool, default=False
        Whether samples are drawn with replacement.
    n_jobs : int, default=None
        The number of threads. None uses all cores.
    random_state : int or RandomState, default=None
        Seeds the random choices. Pass an int for reproducible results.
    verbose : int, default=0
        If positive, print one line for each fit.
    warm_start : bool, default=False
        Whether another call of `fit` keeps the fitted trees, and adds more up to `n_estimators`.
    categorical_features : list of str, int or bool, default=None
        Further features to treat as nominal, such as integer codes, given by name, by index or as a
        mask. Strings, booleans and categorical dtypes are always categorical.
    handle_unknown : {"auto", "missing"}, default="auto"
        A category that was not seen in training is treated as a missing value. With "auto", a batch
        of 20 samples or more is an error if 90% of a feature's values in it are unseen.

    Attributes
    ----------
    estimators_ : list of DecisionTreeRegressor
        The isolation trees. Each predicts a sample's path length.
    estimator_ : estimator
        The unfitted estimator of which the members are copies.
    estimators_samples_ : list of ndarray
        The indices of the samples drawn for each member.
    estimators_features_ : list of ndarray
        The indices of the features drawn for each member.
    max_samples_ : int
        The number of samples drawn for each tree.
    offset_ : float
        The value of `score_samples` below which a sample is an outlier.
    expected_value_ : float
        The base value from which `shap_values` start.
    schema_ : list of dict
        The name, kind and categories of each feature.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those features, if X had names that are all strings.

    See Also
    --------
    HDBSCAN : Density-based clusters, with GLOSH outlier scores.
    GaussianMixture : A density model, whose log-likelihood also scores outliers.

    References
    ----------
    Liu, F. T., Ting, K. M. and Zhou, Z.-H. (2008). Isolation forest. IEEE International Conference
    on Data Mining (ICDM).

    Examples
    --------
    >>> X = [[1.0], [1.1], [0.9], [1.2], [0.8], [1.0], [9.0]]
    >>> IsolationForest(random_state=0).fit(X).predict([[1.0], [12.0]]).tolist()
    [1, -1]
    """

    _: KW_ONLY
    n_estimators: Annotated[int, integer(1)] = 100
    max_samples: Annotated[float | Literal["auto"], integer(1) | fraction("(]")] = "auto"  # type: ignore[assignment]
    contamination: Annotated[float | Literal["auto"], real(0, 0.5, ends="(]")] = "auto"
    max_features: Annotated[float, integer(1) | fraction("(]")] = 1.0
    bootstrap: Annotated[bool, BOOLEAN] = False
    n_jobs: Annotated[int | None, N_JOBS] = None
    random_state: Annotated[RandomStateLike, RANDOM_STATE] = None
    verbose: Annotated[int, VERBOSE] = 0
    warm_start: Annotated[bool, BOOLEAN] = False
    categorical_features: Annotated[Data | None, CATEGORICAL_FEATURES] = None
    handle_unknown: Annotated[HandleUnknown, CHOICE] = "auto"

    oob_score = False

    estimator_: DecisionTreeRegressor = learnt()
    estimators_: list[DecisionTreeRegressor] = learnt()
    estimators_features_: list[Integers] = learnt()
    max_samples_: int = learnt()
    offset_: float = learnt()
    n_outputs_: int = learnt()

    @continues_fit
    def fit(self, X: Data, y: Data | None = None, sample_weight: Data | None = None) -> Self:
        """Grow the trees.

        Parameters
        ----------
        X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
            The training samples. Features may be categorical and may have missing values.
        y : ignored
            Accepted so that the estimator works in a pipeline.
        sample_weight : array-like of shape (n_samples,), default=None
            Non-negative weights, in proportion to which the samples are drawn.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        super().fit(X, (), sample_weight)
        self.offset_ = -0.5
        if not isinstance(self.contamination, str):
            scores = self.score_samples(X)
            weights = read_weights(sample_weight, len(scores))
            self.offset_ = _quantile(scores, weights, self.contamination)
        return self

    def score_samples(self, X: Data) -> Floats:
        """Compute the negative anomaly score of each sample.

        Parameters
        ----------
        X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
            The samples. The columns of a data frame are matched by name.

        Returns
        -------
        scores : ndarray of shape (n_samples,)
            `-2^(-h / c)`, where h is the sample's mean path length and c the expected one in a tree
            of `max_samples_` samples. It is about -0.5 or above for an inlier, and near -1 for a
            clear outlier.
        """
        return -np.exp2(answers_to(self, X)[:, 0] / -self._usual_length)

    def decision_function(self, X: Data) -> Floats:
        """Compute `score_samples(X) - offset_`.

        Parameters
        ----------
        X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
            The samples. The columns of a data frame are matched by name.

        Returns
        -------
        scores : ndarray of shape (n_samples,)
            Negative for an outlier.
        """
        return self.score_samples(X) - self.offset_

    def predict(self, X: Data) -> Integers:
        """Tell outliers from inliers.

        Parameters
        ----------
        X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
            The samples. The columns of a data frame are matched by name.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
            -1 for an outlier, and 1 for an inlier.
        """
        return np.where(self.decision_function(X) < -_ROUNDING, -1, 1)

    @needs_fit
    def shap_values(self, X: Data) -> Floats:
        """Compute each feature's contribution to each mean path length, exactly, by TreeSHAP.

        Parameters
        ----------
        X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
            The samples. The columns of a data frame are matched by name.

        Returns
        -------
        values : ndarray of shape (n_samples, n_features)
            The Shapley values. A negative one makes the sample more of an outlier.

        References
        ----------
        Lundberg, S. M. et al. (2020). From local explanations to global understanding with
        explainable AI for trees. Nature Machine Intelligence, 2(1).
        """
        return _shapley.shapley_values(self._sum(), self._reader.rows(X))[:, :, 0]

    @property
    @needs_fit
    def expected_value_(self) -> float:
        """What `shap_values` start from: the mean path length in training."""
        return float(_shapley.expected_values(self._sum())[0])

    @needs_fit
    def reasons(self, X: Data, *, top: int = 3) -> Table:
        """List reason codes: the features that most shorten each sample's path.

        Parameters
        ----------
        X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
            The samples. The columns of a data frame are matched by name.
        top : int, default=3
            The largest number of reasons for a sample.

        Returns
        -------
        reasons : Table
            The sample's index (`row`), the reason's `rank`, its feature (`column`), the sample's
            `value` of it, and the Shapley value (`contribution`).
        """
        return reasons_for(self, X, 0, -1, top)

    @needs_fit
    def to_sklearn(self, feature_names: Sequence[str] | None = None) -> BaseEstimator:
        """Convert the model to scikit-learn's own `IsolationForest`.

        Parameters
        ----------
        feature_names : list of str, default=None
            Names to use for the features. None uses those seen in `fit`.

        Returns
        -------
        estimator : estimator
            If X had categorical features, it is the last step of a `Pipeline` whose first step
            encodes them.
        """
        return sklearn_of(self, feature_names)

    @needs_fit
    def to_onnx(self, feature_names: Sequence[str] | None = None) -> Any:
        """Convert the model to ONNX, with float64 thresholds. It needs `bosket[onnx]`.

        Parameters
        ----------
        feature_names : list of str, default=None
            Names to use for the features. None uses those seen in `fit`.

        Returns
        -------
        model : onnx.ModelProto
            It has an input of shape (n, 1) for each feature: float64 with NaN for a missing value,
            or text with "". Its outputs are `prediction` and `score`.
        """
        return onnx_of(self, feature_names, 0)

    @needs_fit
    def to_sql(
        self, *, dialect: DialectName | None = None, feature_names: Sequence[str] | None = None
    ) -> str:
        """Write an SQL expression that equals `score_samples`.

        Parameters
        ----------
        dialect : str, default=None
            The SQL dialect: "sqlite", "duckdb", "postgres", "mysql", "tsql", "bigquery",
            "snowflake", "spark" or "clickhouse". With None, each of these either reads the
            expression alike or rejects it, and names and categories must be plain ASCII.
        feature_names : list of str, default=None
            The names of the columns in the database. None uses those seen in `fit`.

        Returns
        -------
        sql : str
            The expression, for use in a SELECT list.
        """
        return sql_of(self, feature_names, 0, None, dialect)

    @property
    def _usual_length(self) -> float:
        return float(average_path_length(self.max_samples_))

    def _sum(self) -> TreeSum:
        scale, offset = self._usual_length, self.offset_ - _ROUNDING
        return replace(super()._sum(), combination="isolation", scale=scale, offset=offset)

    def _template(self) -> DecisionTreeRegressor:
        return DecisionTreeRegressor(splitter="random", max_features=1)

    def _plan(self, key: int, training: Training, weights: Floats | None) -> Plan:
        count = training.size if weights is None else int(np.count_nonzero(weights))
        wanted = self.max_samples
        if wanted == "auto":
            wanted = 256
        elif not isinstance(wanted, Integral):
            wanted = int(wanted * count)
        elif int(wanted) > count:
            warn(f"max_samples is {wanted:,}, but X has only {count:,} rows. All are drawn.")
        self.max_samples_ = min(int(wanted), count)
        if self.max_samples_ < 2:
            raise ValueError(
                f"A tree would draw {self.max_samples_} sample(s) of positive weight, and needs 2."
            )
        return Plan(key, training.size, self.max_samples_, bool(self.bootstrap), weights)

    def _fit_members(self, training: Training, batch: Batch) -> list[BaseEstimator]:
        columns = draw_columns(self, batch, self.max_features, replace=False)
        self.estimator_.max_depth = math.ceil(math.log2(self.max_samples_))
        settings = self.estimator_._settings(training, len(columns[0]))._replace(isolates=True)
        trees = self._engine.grow_batch(
            training, batch._replace(columns=np.array(columns)), settings
        )
        pairs = zip(map(_with_path_lengths, trees), columns, strict=True)
        return [Trees(self, self._engine).holding(tree, training, own) for tree, own in pairs]


def _quantile(values: Floats, weights: Floats | None, level: float) -> float:
    """Interpolated as by NumPy, which it equals if the weights are the same."""
    if weights is None:
        return float(np.quantile(values, level))
    order = np.flatnonzero(weights)[np.argsort(values[weights > 0])]
    below = weights[order].cumsum() - weights[order]
    return float(np.interp(level * below[-1], below, values[order]))
