from collections.abc import Callable, Mapping
from typing import Any, ClassVar

import numpy as np
from scipy import sparse

from bosket._data import with_class_weights
from bosket._estimator import needs_fit
from bosket._parameters import BOOLEAN, CALLABLE, Rule, one_of
from bosket._state import learnt
from bosket._typing import Data, Floats, Integers, RandomStateLike
from bosket.ensemble._bagged import VOTING, Bagged
from bosket.ensemble._engines import Batch, Plan
from bosket.ensemble._members import Trees
from bosket.tree import _flat
from bosket.tree._cart import (
    CART,
    CLASS_CRITERION,
    CLASS_WEIGHT,
    GROWTH_RULES,
    NUMBER_CRITERION,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
)
from bosket.tree._flat import FlatTree
from bosket.tree._supervised import Classifier, Regressor
from bosket.tree._training import Training
from bosket.tree._tree import Tree


class Forest(Bagged):
    _rules: ClassVar[Mapping[str, Rule]] = {
        **Bagged._rules,
        **GROWTH_RULES,
        "oob_score": BOOLEAN | CALLABLE,
    }
    _takes_several_outputs = True
    _tree_type: ClassVar[type[CART]]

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

    def _plan(self, key: int, training: Training, weights: Floats | None) -> Plan:
        if not self.bootstrap and self.max_samples is not None:
            raise ValueError("max_samples needs bootstrap=True: otherwise each tree has all rows.")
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
        return [*map(training.placed, self._engine.grow_batch(part, batch, settings))]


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
        second, so that one with many levels does not fit noise. 0 turns this off.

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

    _rules: ClassVar[Mapping[str, Rule]] = {
        **Forest._rules,
        "criterion": CLASS_CRITERION,
        "class_weight": CLASS_WEIGHT | one_of("balanced_subsample"),
        "voting": VOTING,
    }
    _tree_type = DecisionTreeClassifier

    estimator_: DecisionTreeClassifier = learnt()
    estimators_: list[DecisionTreeClassifier] = learnt()

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = "sqrt",
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = True,
        oob_score: bool | Callable[..., float] = False,
        n_jobs: int | None = None,
        random_state: RandomStateLike = None,
        verbose: int = 0,
        warm_start: bool = False,
        class_weight: Any = None,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: None = None,
        voting: str = "soft",
        category_penalty: float = 1.0,
        categorical_features: Data | None = None,
        handle_unknown: str = "auto",
    ) -> None:
        self.n_estimators = n_estimators
        self.criterion = criterion
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.max_features = max_features
        self.max_leaf_nodes = max_leaf_nodes
        self.min_impurity_decrease = min_impurity_decrease
        self.bootstrap = bootstrap
        self.oob_score = oob_score
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose
        self.warm_start = warm_start
        self.class_weight = class_weight
        self.ccp_alpha = ccp_alpha
        self.max_samples = max_samples
        self.monotonic_cst = monotonic_cst
        self.voting = voting
        self.category_penalty = category_penalty
        self.categorical_features = categorical_features
        self.handle_unknown = handle_unknown


class RandomForestRegressor(Forest, Regressor):
    """A random forest for numeric targets, which predicts the mean of its trees.

    Parameters
    ----------
    criterion : {"squared_error", "friedman_mse", "poisson"}, default="squared_error"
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

    _rules: ClassVar[Mapping[str, Rule]] = {**Forest._rules, "criterion": NUMBER_CRITERION}
    _tree_type = DecisionTreeRegressor

    estimator_: DecisionTreeRegressor = learnt()
    estimators_: list[DecisionTreeRegressor] = learnt()

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "squared_error",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = 1.0,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = True,
        oob_score: bool | Callable[..., float] = False,
        n_jobs: int | None = None,
        random_state: RandomStateLike = None,
        verbose: int = 0,
        warm_start: bool = False,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: None = None,
        category_penalty: float = 1.0,
        categorical_features: Data | None = None,
        handle_unknown: str = "auto",
    ) -> None:
        self.n_estimators = n_estimators
        self.criterion = criterion
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.max_features = max_features
        self.max_leaf_nodes = max_leaf_nodes
        self.min_impurity_decrease = min_impurity_decrease
        self.bootstrap = bootstrap
        self.oob_score = oob_score
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose
        self.warm_start = warm_start
        self.ccp_alpha = ccp_alpha
        self.max_samples = max_samples
        self.monotonic_cst = monotonic_cst
        self.category_penalty = category_penalty
        self.categorical_features = categorical_features
        self.handle_unknown = handle_unknown
