import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, replace
from numbers import Integral
from typing import Annotated, Any, Self

import numpy as np
from sklearn.base import BaseEstimator

from bosket._bases import OutlierMixin
from bosket._data import CATEGORICAL_FEATURES, HANDLE_UNKNOWN
from bosket._estimator import continues_fit, needs_fit, parameters
from bosket._parameters import BOOLEAN, N_JOBS, RANDOM_STATE, VERBOSE, integer, one_of, real
from bosket._state import learnt
from bosket._table import Table
from bosket._typing import Data, Floats, Integers, RandomStateLike
from bosket._warn import warn
from bosket.ensemble._bagged import Bagged
from bosket.ensemble._bagging import draw_columns
from bosket.ensemble._engines import Batch, Plan
from bosket.ensemble._members import Trees
from bosket.tree import _flat, _shapley, _sql
from bosket.tree._cart import DecisionTreeRegressor, fraction
from bosket.tree._flat import FlatTree
from bosket.tree._sum import TreeSum
from bosket.tree._supervised import answers_to, onnx_of, reasons_for, sklearn_of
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
    """Outliers are the rows that random cuts isolate soonest (Liu, Ting and Zhou 2008).

    X may hold strings, categories, dates and missing values. A nominal column is cut into two
    random sets of levels. A level, or a missing value, that a node has not seen goes to its smaller
    child, so it counts as unusual.

    Parameters
    ----------
    n_estimators : int, default=100
    max_samples : "auto", int or float, default="auto"
        How many rows to draw for each tree: 256 or all, a number, or a share.
    contamination : "auto" or float, default="auto"
        The share of the training rows to call outliers. "auto" cuts the score at -0.5.
    max_features : int or float, default=1.0
        How many columns to draw for each tree.
    bootstrap : bool, default=False
        Draw the rows with replacement.
    n_jobs : int, default=None
        The number of threads. None uses all cores.
    random_state : int or RandomState, default=None
    verbose : int, default=0
    warm_start : bool, default=False
        Keep the trees of the last fit, and add more.
    categorical_features : list of names, positions or booleans, default=None
        Further columns to treat as nominal, such as integer codes.
    handle_unknown : {"auto", "missing"}, default="auto"
        A level that the training table lacked is missing. With "auto", a batch in which nine in ten
        of a column's values are unseen is an error.

    Attributes
    ----------
    estimators_ : list of DecisionTreeRegressor
        Each predicts a row's path length.
    offset_ : float
        The score below which a row is an outlier.
    max_samples_, estimator_, estimators_samples_, estimators_features_
        As in scikit-learn.

    Examples
    --------
    >>> X = [[1.0], [1.1], [0.9], [1.2], [0.8], [1.0], [9.0]]
    >>> IsolationForest(random_state=0).fit(X).predict([[1.0], [12.0]]).tolist()
    [1, -1]
    """

    _: KW_ONLY
    n_estimators: Annotated[int, integer(1)] = 100
    max_samples: Annotated[Any, one_of("auto") | integer(1) | fraction("(]")] = "auto"
    contamination: Annotated[float | str, one_of("auto") | real(0, 0.5, ends="(]")] = "auto"
    max_features: Annotated[float, integer(1) | fraction("(]")] = 1.0
    bootstrap: Annotated[bool, BOOLEAN] = False
    n_jobs: Annotated[int | None, N_JOBS] = None
    random_state: Annotated[RandomStateLike, RANDOM_STATE] = None
    verbose: Annotated[int, VERBOSE] = 0
    warm_start: Annotated[bool, BOOLEAN] = False
    categorical_features: Annotated[Data | None, CATEGORICAL_FEATURES] = None
    handle_unknown: Annotated[str, HANDLE_UNKNOWN] = "auto"

    oob_score = False

    estimator_: DecisionTreeRegressor = learnt()
    estimators_: list[DecisionTreeRegressor] = learnt()
    estimators_features_: list[Integers] = learnt()
    max_samples_: int = learnt()
    offset_: float = learnt()
    n_outputs_: int = learnt()

    @continues_fit
    def fit(self, X: Data, y: Data | None = None, sample_weight: Data | None = None) -> Self:
        """Grow the trees. Rows are drawn in proportion to their weights, and y is ignored."""
        super().fit(X, (), sample_weight)
        self.offset_ = -0.5
        if not isinstance(self.contamination, str):
            self.offset_ = float(np.quantile(self.score_samples(X), self.contamination))
        return self

    def score_samples(self, X: Data) -> Floats:
        """Minus the anomaly score: about -0.5 or above for an ordinary row, and -1 at the least."""
        return -np.exp2(answers_to(self, X)[:, 0] / -self._usual_length)

    def decision_function(self, X: Data) -> Floats:
        """`score_samples` less `offset_`, which is negative for an outlier."""
        return self.score_samples(X) - self.offset_

    def predict(self, X: Data) -> Integers:
        """-1 for an outlier, and 1 for any other row."""
        return np.where(self.decision_function(X) < -_ROUNDING, -1, 1)

    @needs_fit
    def shap_values(self, X: Data) -> Floats:
        """Each column's exact contribution to each row's mean path length, by TreeSHAP.

        A negative one makes the row more of an outlier. The shape is (n_samples, n_features).
        """
        return _shapley.shapley_values(self._sum(), self._reader.rows(X))[:, :, 0]

    @property
    @needs_fit
    def expected_value_(self) -> float:
        """What `shap_values` start from: the mean path length in training."""
        return float(_shapley.expected_values(self._sum())[0])

    @needs_fit
    def reasons(self, X: Data, *, top: int = 3) -> Table:
        """The `top` columns that most shorten each row's path, with its values there."""
        return reasons_for(self, X, 0, -1, top)

    @needs_fit
    def to_sklearn(self, feature_names: Sequence[str] | None = None) -> BaseEstimator:
        """An equal IsolationForest of scikit-learn's own, after an encoder if X had levels."""
        return sklearn_of(self, feature_names)

    @needs_fit
    def to_onnx(self, feature_names: Sequence[str] | None = None) -> Any:
        """The model in ONNX, from an input for each column to `prediction` and `score`."""
        return onnx_of(self, feature_names, 0)

    @needs_fit
    def to_sql(
        self, *, dialect: str | None = None, feature_names: Sequence[str] | None = None
    ) -> str:
        """An SQL expression that equals `score_samples`."""
        return _sql.to_sql(self._sum().named(feature_names), None, dialect)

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
                f"A tree would have {self.max_samples_} sample(s), and needs 2 to isolate one."
            )
        return Plan(key, training.size, self.max_samples_, bool(self.bootstrap), weights)

    def _fit_members(self, training: Training, batch: Batch) -> list[BaseEstimator]:
        columns = draw_columns(self, batch, replace=False)
        self.estimator_.max_depth = math.ceil(math.log2(self.max_samples_))
        settings = self.estimator_._settings(training, len(columns[0]))._replace(isolates=True)
        trees = self._engine.grow_batch(
            training, batch._replace(columns=np.array(columns)), settings
        )
        pairs = zip(map(_with_path_lengths, trees), columns, strict=True)
        return [Trees(self, self._engine).holding(tree, training, own) for tree, own in pairs]
