import heapq
import math
from collections.abc import Mapping
from dataclasses import KW_ONLY
from numbers import Integral
from typing import Annotated, Any, ClassVar

import numpy as np
from sklearn.base import clone
from sklearn.utils import Bunch

from bosket._data import with_class_weights
from bosket._estimator import needs_fit, parameters
from bosket._parameters import DICT, NONE, RANDOM_STATE, Rule, integer, one_of, real
from bosket._random import draw_seed
from bosket._state import learnt
from bosket._typing import Data, Floats, RandomStateLike
from bosket.tree import _flat
from bosket.tree._engines import Cart, CoreTrees, TreeEngine
from bosket.tree._monotonic import MONOTONIC_CST
from bosket.tree._structure import structure
from bosket.tree._supervised import Classifier, Regressor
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
MAX_FEATURES = NONE | integer(1) | fraction("(]") | one_of("sqrt", "log2")
CLASS_CRITERION = one_of("gini", "entropy", "log_loss")
NUMBER_CRITERION = one_of("squared_error", "friedman_mse", "absolute_error", "poisson")
CLASS_WEIGHT = (
    NONE
    | DICT
    | Rule("a list of dicts", lambda each: isinstance(each, list) and all(map(DICT.allows, each)))
    | one_of("balanced")
)


@parameters
class CART(Tree):
    _: KW_ONLY
    criterion: Annotated[str, CLASS_CRITERION] = "gini"
    splitter: Annotated[str, one_of("best", "random")] = "best"
    min_samples_split: Annotated[float, SPLIT_SIZE] = 2
    min_samples_leaf: Annotated[float, LEAF_SIZE] = 1
    min_weight_fraction_leaf: Annotated[float, LEAF_FRACTION] = 0.0
    max_features: Annotated[float | str | None, MAX_FEATURES] = None
    random_state: Annotated[RandomStateLike, RANDOM_STATE] = None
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
        """The `ccp_alphas` at which pruning takes each step, and the leaves' `impurities` then."""
        grown = clone(self).set_params(ccp_alpha=0.0).fit(X, y, sample_weight)
        tree = grown.tree_
        gains = grown._impurity_decreases() / _flat.node_weights(tree)[0]
        alphas, rises = _weakest_links(tree, gains / grown.n_outputs_)
        in_leaves = _flat.node_weights(tree) * grown._impurities() * (tree["nodes"]["column"] < 0)
        impurities = in_leaves.sum() / _flat.node_weights(tree)[0] + np.cumsum([0, *rises])
        return Bunch(ccp_alphas=np.array([0.0, *alphas]), impurities=impurities)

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
            return _flat.impurity_decreases(tree, self._measure)
        risks = _flat.node_weights(tree) * self._impurities() * self.n_outputs_
        below = np.bincount(_flat.parents(tree)[1:], risks[1:], len(risks))
        return np.maximum(risks - below, 0) * (tree["nodes"]["column"] >= 0)

    def _split_statistics(self) -> Mapping[str, Any]:
        decreases = self._impurity_decreases() / self.n_outputs_
        return {"impurity": self._impurities(), "gain": decreases / _flat.node_weights(self.tree_)}

    def _key(self) -> int:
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


def _weakest_links(tree: _flat.FlatTree, gains: Floats) -> tuple[list[float], list[float]]:
    """The alpha of each step of pruning, ascending, and the impurity that it adds.

    A subtree is cut when alpha reaches its gain for each split. It then takes with it the cuts
    below it that would have come later, which wait in a heap.
    """
    heaps: dict[int, list[tuple[float, float, int]]] = {}
    for node in np.flatnonzero(tree["nodes"]["column"] >= 0)[::-1].tolist():
        left = int(tree["nodes"]["first_child"][node])
        smaller, heap = sorted((heaps.pop(left, []), heaps.pop(left + 1, [])), key=len)
        for cut in smaller:
            heapq.heappush(heap, cut)
        gain, splits = float(gains[node]), 1
        while heap and -heap[0][0] >= gain / splits:
            _, its_gain, its_splits = heapq.heappop(heap)
            gain, splits = gain + its_gain, splits + its_splits
        heapq.heappush(heap, (-gain / splits, gain, splits))
        heaps[node] = heap
    cuts = sorted(heaps.get(0, []), reverse=True)
    return [-alpha for alpha, _, _ in cuts], [gain for _, gain, _ in cuts]


@parameters
class DecisionTreeClassifier(CART, Classifier):
    """CART (Breiman and others 1984): scikit-learn's tree, with categories and missing values.

    Each node takes the two-way split that lowers the impurity most; ties go to the first column and
    the lowest threshold. Thresholds are float64, halfway between two values. A nominal column is
    split into two sets of levels. Missing values go to the side that suits them best or, where the
    node had none, to the larger side.

    Parameters
    ----------
    criterion : {"gini", "entropy", "log_loss"}, default="gini"
    splitter : {"best", "random"}, default="best"
        "random" draws one cut for each column, and takes the best of those.
    max_depth, min_samples_split, min_samples_leaf, min_weight_fraction_leaf
        As in scikit-learn.
    max_features : int, float, "sqrt" or "log2", default=None
        How many columns to draw at each node; ties then go to the first drawn. None takes all.
    random_state : int or RandomState, default=None
        Only drawn columns and random cuts depend on it.
    max_leaf_nodes, min_impurity_decrease, ccp_alpha
        As in scikit-learn.
    monotonic_cst : array-like of shape (n_features,) or dict, default=None
        For each column, or by name: 1 if the prediction must not fall as the column rises, -1 if it
        must not rise, and 0 for no constraint. A classifier must have two classes, and the
        probability of `classes_[1]` is constrained.
    category_penalty : float, default=1.0
        A nominal column with many levels can fit noise. At 1, it competes with the other columns on
        its gain less what chance would give each level beyond the second. 0 is plain CART.
    class_weight : dict, list of dicts or "balanced", default=None
    categorical_features : list of names, positions or booleans, default=None
        Further columns to treat as nominal, such as integer codes.
    handle_unknown : {"auto", "missing"}, default="auto"
        A level that the training table lacked is missing. With "auto", a batch in which nine in ten
        of a column's values are unseen is an error.
    n_jobs : int, default=None
        The number of threads. None uses all cores.

    Attributes
    ----------
    classes_, n_classes_, n_outputs_, max_features_, feature_importances_
        As in scikit-learn.
    tree_ : dict of ndarray
        The nodes as flat arrays, with scikit-learn's attributes, such as `children_left`,
        `threshold` and `value`. `to_dict()` is easier to read.
    schema_ : list of dict
        The name, kind and levels of each column.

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
    class_weight: Annotated[Any, CLASS_WEIGHT] = None

    def _weigh(self, training: Training, weights: Floats | None) -> Floats | None:
        return with_class_weights(weights, self.class_weight, training.target)


@parameters
class DecisionTreeRegressor(CART, Regressor):
    """CART for numeric targets: as `DecisionTreeClassifier`, with a mean in each leaf.

    Parameters
    ----------
    criterion : {"squared_error", "friedman_mse", "absolute_error", "poisson"}
        The default is "squared_error", and "friedman_mse" is the same. Under "absolute_error" a
        leaf predicts its median.
    splitter : {"best", "random"}, default="best"
        "random" draws one cut for each column, and takes the best of those.
    max_depth, min_samples_split, min_samples_leaf, min_weight_fraction_leaf
        As in scikit-learn.
    max_features : int, float, "sqrt" or "log2", default=None
        How many columns to draw at each node; ties then go to the first drawn. None takes all.
    random_state : int or RandomState, default=None
        Only drawn columns and random cuts depend on it.
    max_leaf_nodes, min_impurity_decrease, ccp_alpha
        As in scikit-learn.
    monotonic_cst : array-like of shape (n_features,) or dict, default=None
        For each column, or by name: 1 if the prediction must not fall as the column rises, -1 if it
        must not rise, and 0 for no constraint. A classifier must have two classes, and the
        probability of `classes_[1]` is constrained.
    category_penalty : float, default=1.0
        A nominal column with many levels can fit noise. At 1, it competes with the other columns on
        its gain less what chance would give each level beyond the second. 0 is plain CART.
    categorical_features : list of names, positions or booleans, default=None
        Further columns to treat as nominal, such as integer codes.
    handle_unknown : {"auto", "missing"}, default="auto"
        A level that the training table lacked is missing. With "auto", a batch in which nine in ten
        of a column's values are unseen is an error.
    n_jobs : int, default=None
        The number of threads. None uses all cores.

    Attributes
    ----------
    n_outputs_, max_features_, feature_importances_
        As in scikit-learn.
    tree_ : dict of ndarray
        The nodes as flat arrays, with scikit-learn's attributes, such as `children_left`,
        `threshold` and `value`. `to_dict()` is easier to read.
    schema_ : list of dict
        The name, kind and levels of each column.

    Examples
    --------
    >>> model = DecisionTreeRegressor(max_depth=1).fit([[1], [2], [8], [9]], [10, 12, 30, 34])
    >>> model.predict([[0], [7]]).tolist()
    [11.0, 32.0]
    """

    _: KW_ONLY
    criterion: Annotated[str, NUMBER_CRITERION] = "squared_error"

    # Of a forest's member, if a leaf has several targets.
    _leaf_targets_: _flat.LeafTargets = learnt(
        optional=True, training_rows=True, needed_by=["predict_quantiles"]
    )
