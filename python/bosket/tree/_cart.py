import copy
import math
from collections.abc import Mapping
from dataclasses import KW_ONLY
from numbers import Integral
from typing import Annotated, Any, ClassVar, Literal, TypeAlias

import numpy as np
from sklearn.utils import Bunch

from bosket._data import with_class_weights
from bosket._estimator import needs_fit, parameters
from bosket._parameters import (
    CHOICE,
    DICT,
    NONE,
    RANDOM_STATE,
    Rule,
    between,
    integer,
    real,
)
from bosket._random import draw_seed, is_key
from bosket._state import learnt
from bosket._typing import Data, Floats, RandomStateLike
from bosket.tree import _flat
from bosket.tree._classifier import Classifier
from bosket.tree._engines import Cart, CoreTrees, TreeEngine
from bosket.tree._monotonic import MONOTONIC_CST
from bosket.tree._pruning import pruning_path
from bosket.tree._regressor import Regressor
from bosket.tree._structure import structure
from bosket.tree._training import Training
from bosket.tree._tree import Tree


def fraction(ends: str) -> Rule:
    within = real(0, 1, ends=ends)
    return Rule(
        f"a fraction in {ends[0]}0, 1{ends[1]}",
        lambda value: not isinstance(value, Integral) and within.allows(value),
    )


# A forest has these too.
SPLIT_SIZE = integer(2) | fraction("(]")
LEAF_SIZE = integer(1) | fraction("()")
LEAF_FRACTION = real(0, 0.5, ends="[]")
MAX_FEATURES = NONE | integer(1) | fraction("(]")
CLASS_WEIGHT = (
    NONE
    | DICT
    | Rule("a list of dicts", lambda each: isinstance(each, list) and all(map(DICT.allows, each)))
)
MaxFeatures: TypeAlias = float | Literal["sqrt", "log2"] | None
ClassCriterion: TypeAlias = Literal["gini", "entropy", "log_loss"]
NumberCriterion: TypeAlias = Literal["squared_error", "friedman_mse", "absolute_error", "poisson"]
ClassWeight: TypeAlias = dict[Any, float] | list[dict[Any, float]] | Literal["balanced"] | None
_KEY = Rule("the seed of an ensemble's tree", between(2**32, 2**64 - 1).allows)


@parameters
class CART(Tree):
    _: KW_ONLY
    criterion: Annotated[ClassCriterion | NumberCriterion, CHOICE] = "gini"
    splitter: Annotated[Literal["best", "random"], CHOICE] = "best"
    min_samples_split: Annotated[float, SPLIT_SIZE] = 2
    min_samples_leaf: Annotated[float, LEAF_SIZE] = 1
    min_weight_fraction_leaf: Annotated[float, LEAF_FRACTION] = 0.0
    max_features: Annotated[MaxFeatures, MAX_FEATURES] = None
    random_state: Annotated[RandomStateLike, RANDOM_STATE | _KEY] = None
    max_leaf_nodes: Annotated[int | None, NONE | integer(2)] = None
    min_impurity_decrease: Annotated[float, real(0)] = 0.0
    ccp_alpha: Annotated[float, real(0)] = 0.0
    monotonic_cst: Annotated[Any, MONOTONIC_CST] = None
    category_penalty: Annotated[float, real(0)] = 1.0

    _engine: ClassVar[TreeEngine[Cart]] = CoreTrees()
    _drops_unlabelled_rows = False
    _takes_sparse = True
    _takes_several_outputs = True

    tree_: _flat.FlatTree = structure()
    n_outputs_: int = learnt()

    @property
    @needs_fit
    def max_features_(self) -> int:
        n_columns = len(self._schema_.usable)
        return self._columns_drawn(n_columns) or n_columns

    def cost_complexity_pruning_path(
        self, X: Data, y: Data, sample_weight: Data | None = None
    ) -> Bunch:
        """Grow the tree without pruning, and list the steps of minimal cost-complexity pruning.

        The estimator itself is not changed. Choose `ccp_alpha` among the results by
        cross-validation.

        Parameters
        ----------
        X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
            The training samples.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            The class labels or numeric targets.
        sample_weight : array-like of shape (n_samples,), default=None
            Non-negative weights. A sample of weight w counts as w copies of itself.

        Returns
        -------
        path : sklearn.utils.Bunch
            `ccp_alphas` holds the values, ascending from 0, at which a subtree is pruned, and
            `impurities` the total weighted impurity of the leaves at each.
        """
        grown = copy.copy(self)  # `clone` would take as long as a small fit
        grown.ccp_alpha, grown.random_state = 0.0, copy.deepcopy(self.random_state)
        grown.fit(X, y, sample_weight)
        with grown._job():
            decreases = grown._impurity_decreases() / grown.n_outputs_
        alphas, impurities = pruning_path(grown.tree_, grown._impurities(), decreases)
        return Bunch(ccp_alphas=alphas, impurities=impurities)

    def _columns_drawn(self, n_columns: int) -> int:
        """At each node; 0 takes them all in order."""
        if self.max_features is None:
            return 0
        if isinstance(self.max_features, str):
            wanted = (math.sqrt if self.max_features == "sqrt" else math.log2)(n_columns)
        else:
            wanted = self.max_features * (1 if _is_count(self.max_features) else n_columns)
        return min(max(int(wanted), 1), n_columns)

    @property
    def _measure(self) -> str:
        if self.criterion in ("gini", "squared_error", "friedman_mse"):
            return "variance"
        return "entropy" if self.criterion == "log_loss" else self.criterion

    @property
    def _impurity(self) -> str:
        return "recorded" if vars(self)["tree_"]["statistics"].shape[1] else self._measure

    def _impurities(self) -> Floats:
        return _flat.impurities(self.tree_, self._impurity, self.n_outputs_)

    def _impurity_decreases(self) -> Floats:
        """They follow from the nodes' values, unless those are medians or have been clipped."""
        tree = self.tree_
        if self.monotonic_cst is None and self._measure != "absolute_error":
            return self._predictor().impurity_decreases(self._measure)
        risks = _flat.node_weights(tree) * self._impurities() * self.n_outputs_
        below = np.bincount(_flat.parents(tree)[1:], risks[1:], len(risks))
        return np.maximum(risks - below, 0) * (tree["nodes"]["column"] >= 0)

    def _split_statistics(self) -> Mapping[str, Any]:
        decreases = self._impurity_decreases() / self.n_outputs_
        return {"impurity": self._impurities(), "gain": decreases / _flat.node_weights(self.tree_)}

    def _key(self) -> int:
        if is_key(self.random_state):
            return int(self.random_state)
        is_random = self.splitter == "random" or self.max_features is not None
        return draw_seed(self.random_state) if is_random else 0

    def _settings(self, training: Training, n_columns: int) -> Cart:
        values = training.target.values
        if self.criterion == "poisson" and (values.min() < 0 or values.max() == 0):
            raise ValueError(
                'criterion="poisson" needs a y that is not negative, and not all zero.'
            )
        min_split_rows, min_leaf_rows = (
            int(least) if _is_count(least) else math.ceil(least * training.size)
            for least in (self.min_samples_split, self.min_samples_leaf)
        )
        return Cart(
            criterion=self._measure,
            random_cuts=self.splitter == "random",
            max_depth=self._depth_limit,
            min_split_rows=min_split_rows,
            min_leaf_rows=min_leaf_rows,
            min_leaf_share=self.min_weight_fraction_leaf,
            columns_drawn=self._columns_drawn(n_columns),
            max_leaves=self.max_leaf_nodes or 0,
            min_decrease=self.min_impurity_decrease,
            ccp_alpha=self.ccp_alpha,
            category_penalty=self.category_penalty,
            frequencies=training.has_frequencies,
        )


def _is_count(value: object) -> bool:
    return isinstance(value, Integral)


@parameters
class DecisionTreeClassifier(CART, Classifier):
    """A CART classification tree that takes categorical features and missing values.

    Each node takes the binary split with the largest impurity decrease. Ties go to the first
    feature and the lowest threshold. Thresholds are float64, halfway between two values. A nominal
    feature is split into two sets of categories. Missing values go to the side where they lower the
    impurity most or, if the node had none in training, to the larger side.

    By default the tree is grown in full, and overfits. `max_depth`, `min_samples_leaf`,
    `max_leaf_nodes` and `ccp_alpha` limit it.

    Parameters
    ----------
    max_depth : int, default=None
        The maximum depth of the tree. None sets no limit. Lower values reduce overfitting.
    categorical_features : list of str, int or bool, default=None
        Further features to treat as nominal, such as integer codes, given by name, by index or as a
        mask. Strings, booleans and categorical dtypes are always categorical.
    handle_unknown : {"auto", "missing"}, default="auto"
        A category that was not seen in training is treated as a missing value. With "auto", a batch
        of 20 samples or more is an error if 90% of a feature's values in it are unseen.
    n_jobs : int, default=None
        The number of threads. None uses all cores.
    criterion : {"gini", "entropy", "log_loss"}, default="gini"
        The impurity of a node with class proportions p: `1 - sum_k p_k^2` for "gini", and
        `-sum_k p_k log2(p_k)` for the other two.
    splitter : {"best", "random"}, default="best"
        "best" tries every threshold. "random" draws one split for each feature, and takes the best
        of those.
    min_samples_split : int or float, default=2
        A node with fewer samples is a leaf. A float is a fraction of the training samples, rounded
        up.
    min_samples_leaf : int or float, default=1
        The least number of samples on each side of a split. A float is a fraction of the training
        samples, rounded up. Higher values reduce overfitting.
    min_weight_fraction_leaf : float, default=0.0
        The least fraction of the total sample weight on each side of a split.
    max_features : int, float, {"sqrt", "log2"} or None, default=None
        The number of features to draw at each node: a count, a fraction of n_features, or its
        square root or binary logarithm. Ties then go to the first one drawn. None takes all in
        order.
    random_state : int or RandomState, default=None
        Seeds `max_features` and the random splitter. Without them the tree does not depend on it.
        The trees of an ensemble have 64-bit seeds.
    max_leaf_nodes : int, default=None
        Grow best-first, by impurity decrease, up to this many leaves. None sets no limit.
    min_impurity_decrease : float, default=0.0
        A node is split only if its impurity decrease, times its fraction of the total sample
        weight, is at least this.
    ccp_alpha : float, default=0.0
        The price of a leaf in minimal cost-complexity pruning, which keeps the subtree of least
        `R(T) + ccp_alpha * n_leaves`, where R(T) is the weighted impurity of the leaves. Higher
        values prune more, and 0 not at all.
    monotonic_cst : array-like of shape (n_features,) or dict, default=None
        For each feature, or keyed by name: 1 if the probability of `classes_[1]` must not fall as
        the feature rises, -1 if it must not rise, and 0 for no constraint. It needs two classes and
        one output.
    category_penalty : float, default=1.0
        Keeps nominal features with many categories from overfitting. At 1, such a feature competes
        on its impurity decrease minus the decrease that chance would give each category beyond the
        second. 0 is plain CART.
    class_weight : dict, list of dict or "balanced", default=None
        A weight for each class, as `{label: weight}`, which multiplies `sample_weight`; for several
        outputs, a list of such dicts. "balanced" weighs the classes inversely to their frequencies,
        for imbalanced data. None weighs all alike.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,), or a list of such arrays
        The class labels, sorted; one array for each output if there are several.
    n_classes_ : int or list of int
        The number of classes of each output.
    n_outputs_ : int
        The number of outputs.
    max_features_ : int
        The number of features that a node considers.
    feature_importances_ : ndarray of shape (n_features,)
        Impurity-based feature importance: each feature's fraction of the total impurity decrease.
    expected_value_ : float or ndarray
        The base value from which `shap_values` start.
    tree_ : dict of ndarray
        The nodes as flat arrays, with the interface of scikit-learn's, such as `children_left`,
        `threshold`, `value` and `apply`. `to_dict()` is easier to read.
    schema_ : list of dict
        The name, kind and categories of each feature.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those features, if X had names that are all strings.

    See Also
    --------
    DecisionTreeRegressor : A CART tree for regression.
    C45Classifier : A pruned tree with multiway splits, chosen by gain ratio.
    CHAIDClassifier : A tree whose splits are chosen by chi-squared tests.
    RandomForestClassifier : Bagged trees with random features at each node.

    References
    ----------
    Breiman, L., Friedman, J. H., Olshen, R. A. and Stone, C. J. (1984). Classification and
    Regression Trees. Wadsworth.

    Examples
    --------
    >>> X = [["clay", 3], ["loam", 9], ["sand", 4], ["sand", 8]]
    >>> print(DecisionTreeClassifier().fit(X, ["alder", "oak", "alder", "oak"]).to_sql())
    CASE
      WHEN x1 <= 6 THEN 'alder'
      ELSE 'oak'
    END
    """

    _: KW_ONLY
    criterion: Annotated[ClassCriterion, CHOICE] = "gini"
    class_weight: Annotated[ClassWeight, CLASS_WEIGHT] = None

    def _weigh(self, training: Training, weights: Floats | None) -> Floats | None:
        return with_class_weights(weights, self.class_weight, training.target)


@parameters
class DecisionTreeRegressor(CART, Regressor):
    """A CART regression tree that takes categorical features and missing values.

    Each node takes the binary split with the largest impurity decrease, and each leaf predicts the
    mean of its targets. Ties go to the first feature and the lowest threshold. Thresholds are
    float64, halfway between two values. A nominal feature is split into two sets of categories.
    Missing values go to the side where they lower the impurity most or, if the node had none in
    training, to the larger side.

    By default the tree is grown in full, and overfits. `max_depth`, `min_samples_leaf`,
    `max_leaf_nodes` and `ccp_alpha` limit it.

    Parameters
    ----------
    max_depth : int, default=None
        The maximum depth of the tree. None sets no limit. Lower values reduce overfitting.
    categorical_features : list of str, int or bool, default=None
        Further features to treat as nominal, such as integer codes, given by name, by index or as a
        mask. Strings, booleans and categorical dtypes are always categorical.
    handle_unknown : {"auto", "missing"}, default="auto"
        A category that was not seen in training is treated as a missing value. With "auto", a batch
        of 20 samples or more is an error if 90% of a feature's values in it are unseen.
    n_jobs : int, default=None
        The number of threads. None uses all cores.
    criterion : str, default="squared_error"
        The impurity of a node. "squared_error" is the variance, and "friedman_mse" is the same.
        "absolute_error" is the mean absolute deviation from the median, which a leaf then predicts.
        "poisson" is half the mean Poisson deviance, for targets that are not negative.
    splitter : {"best", "random"}, default="best"
        "best" tries every threshold. "random" draws one split for each feature, and takes the best
        of those.
    min_samples_split : int or float, default=2
        A node with fewer samples is a leaf. A float is a fraction of the training samples, rounded
        up.
    min_samples_leaf : int or float, default=1
        The least number of samples on each side of a split. A float is a fraction of the training
        samples, rounded up. Higher values reduce overfitting.
    min_weight_fraction_leaf : float, default=0.0
        The least fraction of the total sample weight on each side of a split.
    max_features : int, float, {"sqrt", "log2"} or None, default=None
        The number of features to draw at each node: a count, a fraction of n_features, or its
        square root or binary logarithm. Ties then go to the first one drawn. None takes all in
        order.
    random_state : int or RandomState, default=None
        Seeds `max_features` and the random splitter. Without them the tree does not depend on it.
        The trees of an ensemble have 64-bit seeds.
    max_leaf_nodes : int, default=None
        Grow best-first, by impurity decrease, up to this many leaves. None sets no limit.
    min_impurity_decrease : float, default=0.0
        A node is split only if its impurity decrease, times its fraction of the total sample
        weight, is at least this.
    ccp_alpha : float, default=0.0
        The price of a leaf in minimal cost-complexity pruning, which keeps the subtree of least
        `R(T) + ccp_alpha * n_leaves`, where R(T) is the weighted impurity of the leaves. Higher
        values prune more, and 0 not at all.
    monotonic_cst : array-like of shape (n_features,) or dict, default=None
        For each feature, or keyed by name: 1 if the prediction must not fall as the feature rises,
        -1 if it must not rise, and 0 for no constraint. It needs one output.
    category_penalty : float, default=1.0
        Keeps nominal features with many categories from overfitting. At 1, such a feature competes
        on its impurity decrease minus the decrease that chance would give each category beyond the
        second. 0 is plain CART.

    Attributes
    ----------
    n_outputs_ : int
        The number of outputs.
    max_features_ : int
        The number of features that a node considers.
    feature_importances_ : ndarray of shape (n_features,)
        Impurity-based feature importance: each feature's fraction of the total impurity decrease.
    expected_value_ : float or ndarray
        The base value from which `shap_values` start.
    tree_ : dict of ndarray
        The nodes as flat arrays, with the interface of scikit-learn's, such as `children_left`,
        `threshold`, `value` and `apply`. `to_dict()` is easier to read.
    schema_ : list of dict
        The name, kind and categories of each feature.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those features, if X had names that are all strings.

    See Also
    --------
    DecisionTreeClassifier : A CART tree for classification.
    CHAIDRegressor : A regression tree whose splits are chosen by F tests.
    RandomForestRegressor : Bagged regression trees with random features at each node.

    References
    ----------
    Breiman, L., Friedman, J. H., Olshen, R. A. and Stone, C. J. (1984). Classification and
    Regression Trees. Wadsworth.

    Examples
    --------
    >>> model = DecisionTreeRegressor(max_depth=1).fit([[1], [2], [8], [9]], [10, 12, 30, 34])
    >>> model.predict([[0], [7]]).tolist()
    [11.0, 32.0]
    """

    _: KW_ONLY
    criterion: Annotated[NumberCriterion, CHOICE] = "squared_error"

    # Of a forest's member, if a leaf has several targets.
    _leaf_targets_: _flat.LeafTargets = learnt(
        optional=True, training_rows=True, needed_by=["predict_quantiles"]
    )
