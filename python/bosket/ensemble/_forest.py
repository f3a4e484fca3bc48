from collections.abc import Callable
from dataclasses import KW_ONLY
from typing import Annotated, Any, ClassVar

import numpy as np
from scipy import sparse

from bosket._data import CATEGORICAL_FEATURES, HANDLE_UNKNOWN, with_class_weights
from bosket._estimator import needs_fit, parameters
from bosket._parameters import (
    BOOLEAN,
    CALLABLE,
    N_JOBS,
    NONE,
    RANDOM_STATE,
    VERBOSE,
    integer,
    one_of,
    real,
)
from bosket._state import learnt
from bosket._typing import Data, Floats, Integers, RandomStateLike
from bosket.ensemble import _quantiles
from bosket.ensemble._bagged import VOTING, Bagged
from bosket.ensemble._engines import Batch, Plan
from bosket.ensemble._members import Trees
from bosket.tree import _flat
from bosket.tree._cart import (
    CART,
    CLASS_CRITERION,
    CLASS_WEIGHT,
    LEAF_FRACTION,
    LEAF_SIZE,
    MAX_FEATURES,
    NUMBER_CRITERION,
    SPLIT_SIZE,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
)
from bosket.tree._flat import FlatTree
from bosket.tree._monotonic import MONOTONIC_CST
from bosket.tree._supervised import Classifier, Regressor
from bosket.tree._training import Training
from bosket.tree._tree import MAX_DEPTH, Tree


@parameters
class Forest(Bagged):
    n_estimators: Annotated[int, integer(1)] = 100
    _: KW_ONLY
    criterion: Annotated[str, CLASS_CRITERION] = "gini"
    max_depth: Annotated[int | None, MAX_DEPTH] = None
    min_samples_split: Annotated[float, SPLIT_SIZE] = 2
    min_samples_leaf: Annotated[float, LEAF_SIZE] = 1
    min_weight_fraction_leaf: Annotated[float, LEAF_FRACTION] = 0.0
    max_features: Annotated[float | str | None, MAX_FEATURES] = "sqrt"
    max_leaf_nodes: Annotated[int | None, NONE | integer(2)] = None
    min_impurity_decrease: Annotated[float, real(0)] = 0.0
    bootstrap: Annotated[bool, BOOLEAN] = True
    oob_score: Annotated[bool | Callable[..., float], BOOLEAN | CALLABLE] = False
    n_jobs: Annotated[int | None, N_JOBS] = None
    random_state: Annotated[RandomStateLike, RANDOM_STATE] = None
    verbose: Annotated[int, VERBOSE] = 0
    warm_start: Annotated[bool, BOOLEAN] = False
    ccp_alpha: Annotated[float, real(0)] = 0.0
    max_samples: Annotated[float | None, NONE | integer(1) | real(0, ends="()")] = None
    monotonic_cst: Annotated[Any, MONOTONIC_CST] = None
    category_penalty: Annotated[float, real(0)] = 1.0
    categorical_features: Annotated[Data | None, CATEGORICAL_FEATURES] = None
    handle_unknown: Annotated[str, HANDLE_UNKNOWN] = "auto"

    _takes_several_outputs = True
    _tree_type: ClassVar[type[CART]]
    _splitter: ClassVar[str] = "best"

    @needs_fit
    def apply(self, X: Data) -> Integers:
        """For each row, the number of its leaf in each tree."""
        return self._trees.predictor().leaves(self._reader.rows(X)).astype(np.intp)

    def decision_path(self, X: Data) -> tuple[Any, Integers]:
        """A sparse matrix of rows by the nodes of all trees, and where each tree's nodes begin."""
        pairs = zip(self.apply(X).T, self.estimators_, strict=True)
        paths = [_flat.paths_to(leaves, member.tree_) for leaves, member in pairs]
        return sparse.hstack(paths, "csr"), np.cumsum([0, *(path.shape[1] for path in paths)])

    @property
    @needs_fit
    def feature_importances_(self) -> Floats:
        return _flat.shares(sum(member.feature_importances_ for member in self.estimators_))

    def _template(self) -> CART:
        return self._tree_type(
            criterion=self.criterion,
            splitter=self._splitter,
            monotonic_cst=self.monotonic_cst,
            max_depth=self.max_depth,
            min_samples_split=self.min_samples_split,
            min_samples_leaf=self.min_samples_leaf,
            min_weight_fraction_leaf=self.min_weight_fraction_leaf,
            # Columns drawn in a random order break ties at random, which keeps the trees apart.
            max_features=1.0 if self.max_features is None else self.max_features,
            max_leaf_nodes=self.max_leaf_nodes,
            min_impurity_decrease=self.min_impurity_decrease,
            ccp_alpha=self.ccp_alpha,
            category_penalty=self.category_penalty,
            categorical_features=self.categorical_features,
            handle_unknown=self.handle_unknown,
            n_jobs=self.n_jobs,
        )

    @property
    def _trees(self) -> Trees:
        return Trees(self, self._engine)

    @property
    def _balances_each_bag(self) -> bool:
        return vars(self).get("class_weight") == "balanced_subsample" and self.bootstrap

    def _check_bootstrap(self) -> None:
        super()._check_bootstrap()
        if not self.bootstrap and self.max_samples is not None:
            raise ValueError("max_samples needs bootstrap=True: otherwise each tree has all rows.")

    def _plan(self, key: int, training: Training, weights: Floats | None) -> Plan:
        if not self._balances_each_bag:
            setting = vars(self).get("class_weight")
            weights = with_class_weights(weights, setting, training.target, weights)
        draws = self._draw_count(training.size, weights) if self.bootstrap else 0
        return Plan(key, training.size, draws, bool(self.bootstrap), weights)

    def _fit_members(self, training: Training, batch: Batch) -> list[Tree]:
        return [self._trees.holding(tree, training) for tree in self._grown(training, batch)]

    def _grown(self, training: Training, batch: Batch) -> list[FlatTree]:
        part, batch = training.predictors, batch._replace(balance=self._balances_each_bag)
        settings = self.estimator_._settings(part, len(part.schema))
        settings = settings._replace(kept_targets=_quantiles.KEPT_TARGETS)
        return [*map(training.placed, self._engine.grow_batch(part, batch, settings))]


@parameters
class RandomForestClassifier(Forest, Classifier):
    """Many CART trees, each on a bootstrap sample, with columns drawn at each node (Breiman 2001).

    Every threshold is tried, as in scikit-learn. X may hold strings, categories, dates and missing
    values, as for `DecisionTreeClassifier`. `importances` ranks the columns without bias.

    Parameters
    ----------
    n_estimators : int, default=100
    criterion, max_depth, min_samples_split, min_samples_leaf, min_weight_fraction_leaf
        As for `DecisionTreeClassifier`.
    max_features : int, float, "sqrt", "log2" or None, default="sqrt"
        How many columns to draw at each node.
    max_leaf_nodes, min_impurity_decrease, ccp_alpha, monotonic_cst
        As for `DecisionTreeClassifier`.
    categorical_features, handle_unknown
        As for `DecisionTreeClassifier`.
    bootstrap : bool, default=True
        Draw each tree's rows with replacement, in proportion to their weights. Otherwise each tree
        has all rows, with their weights.
    oob_score : bool or callable, default=False
        Score each row by the trees that have not seen it. A callable takes y and the predictions.
    n_jobs : int, default=None
        The number of threads. None uses all cores.
    random_state : int or RandomState, default=None
    verbose : int, default=0
    warm_start : bool, default=False
        Keep the trees of the last fit, and add more.
    class_weight : dict, list of dicts, "balanced" or "balanced_subsample", default=None
    max_samples : int or float, default=None
        How many rows to draw: a number, a share of the total weight, or None for as many as X has.
    voting : {"soft", "hard"}, default="soft"
        Whether the probabilities are the mean of the trees', or the shares of their votes.
    category_penalty : float, default=1.0
        A nominal column competes on its gain less what chance would give each level beyond the
        second, so that one with many levels does not fit noise. 0 turns this off. A cut in the
        levels' own order has no penalty.

    Attributes
    ----------
    estimators_ : list of DecisionTreeClassifier
    classes_, n_classes_, n_outputs_, estimator_, estimators_samples_, feature_importances_
        As in scikit-learn.
    oob_score_ : float
        With `oob_score`, the accuracy on each row of the members that have not seen it.
    oob_decision_function_ : ndarray of shape (n_samples, n_classes)
        Their probabilities; NaN for a row that is in every bag.

    Examples
    --------
    >>> X = [["clay", 3], ["loam", 9], ["sand", None], ["loam", 8]] * 10
    >>> model = RandomForestClassifier(random_state=0).fit(X, ["alder", "oak", "pine", "oak"] * 10)
    >>> model.predict([["loam", 7]]).tolist()
    ['oak']
    """

    _: KW_ONLY
    class_weight: Annotated[Any, CLASS_WEIGHT | one_of("balanced_subsample")] = None
    voting: Annotated[str, VOTING] = "soft"

    _tree_type = DecisionTreeClassifier

    estimator_: DecisionTreeClassifier = learnt()
    estimators_: list[DecisionTreeClassifier] = learnt()


@parameters
class RandomForestRegressor(Forest, Regressor):
    """A random forest for numeric targets, which predicts the mean of its trees.

    Parameters
    ----------
    criterion : {"squared_error", "friedman_mse", "absolute_error", "poisson"}
        The default is "squared_error".
    max_features : int, float, "sqrt", "log2" or None, default=1.0
        The others are those of `RandomForestClassifier`, less `class_weight` and `voting`.

    Attributes
    ----------
    estimators_ : list of DecisionTreeRegressor
    n_outputs_, estimator_, estimators_samples_, feature_importances_
        As in scikit-learn.
    oob_score_ : float
        With `oob_score`, R squared on each row of the members that have not seen it.
    oob_prediction_ : ndarray of shape (n_samples,)
        Their predictions; NaN for a row that is in every bag.

    Examples
    --------
    >>> model = RandomForestRegressor(random_state=0).fit([["ash"], ["oak"]] * 20, [1, 5] * 20)
    >>> model.predict([["oak"]]).tolist()
    [5.0]
    """

    _: KW_ONLY
    criterion: Annotated[str, NUMBER_CRITERION] = "squared_error"
    max_features: Annotated[float | str | None, MAX_FEATURES] = 1.0

    _tree_type = DecisionTreeRegressor

    estimator_: DecisionTreeRegressor = learnt()
    estimators_: list[DecisionTreeRegressor] = learnt()

    predict_quantiles = _quantiles.predict_quantiles


@parameters
class ExtraTreesClassifier(Forest, Classifier):
    """Extremely randomised trees (Geurts, Ernst and Wehenkel 2006).

    A forest in which each drawn column offers one random cut, and a node takes the best of those.
    Each tree has all rows. It is smoother than a random forest, and has larger trees.

    Parameters
    ----------
    bootstrap : bool, default=False
        The others are those of `RandomForestClassifier`. A nominal column offers a random set of
        levels, to which `category_penalty` does not apply.

    Attributes
    ----------
    estimators_ : list of DecisionTreeClassifier
        With `splitter="random"`. The other attributes are those of `RandomForestClassifier`.

    Examples
    --------
    >>> model = ExtraTreesClassifier(random_state=0).fit([[1], [2], [8], [9]], list("aabb"))
    >>> model.predict([[0], [10]]).tolist()
    ['a', 'b']
    """

    _: KW_ONLY
    bootstrap: Annotated[bool, BOOLEAN] = False
    class_weight: Annotated[Any, CLASS_WEIGHT | one_of("balanced_subsample")] = None
    voting: Annotated[str, VOTING] = "soft"

    _tree_type, _splitter = DecisionTreeClassifier, "random"

    estimator_: DecisionTreeClassifier = learnt()
    estimators_: list[DecisionTreeClassifier] = learnt()


@parameters
class ExtraTreesRegressor(Forest, Regressor):
    """Extremely randomised trees for numeric targets: as `ExtraTreesClassifier`, with means.

    Parameters
    ----------
    bootstrap : bool, default=False
        The others are those of `RandomForestRegressor`.

    Attributes
    ----------
    estimators_ : list of DecisionTreeRegressor
        With `splitter="random"`. The other attributes are those of `RandomForestRegressor`.

    Examples
    --------
    >>> ExtraTreesRegressor(random_state=0).fit([[1], [2], [8]], [3, 3, 7]).predict([[9]]).tolist()
    [7.0]
    """

    _: KW_ONLY
    criterion: Annotated[str, NUMBER_CRITERION] = "squared_error"
    max_features: Annotated[float | str | None, MAX_FEATURES] = 1.0
    bootstrap: Annotated[bool, BOOLEAN] = False

    _tree_type, _splitter = DecisionTreeRegressor, "random"

    estimator_: DecisionTreeRegressor = learnt()
    estimators_: list[DecisionTreeRegressor] = learnt()

    predict_quantiles = _quantiles.predict_quantiles
