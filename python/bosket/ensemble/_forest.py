from collections.abc import Callable
from dataclasses import KW_ONLY
from typing import Annotated, Any, ClassVar, Literal

import numpy as np

from bosket._data import CATEGORICAL_FEATURES, with_class_weights
from bosket._estimator import needs_fit, parameters
from bosket._parameters import (
    BOOLEAN,
    CALLABLE,
    CHOICE,
    N_JOBS,
    NONE,
    RANDOM_STATE,
    VERBOSE,
    integer,
    real,
)
from bosket._random import tree_keys
from bosket._state import learnt
from bosket._typing import Data, Floats, HandleUnknown, Integers, RandomStateLike
from bosket.ensemble import _quantiles
from bosket.ensemble._bagged import Bagged, Voting
from bosket.ensemble._engines import Batch, Plan
from bosket.ensemble._members import Trees
from bosket.tree import _flat
from bosket.tree._cart import (
    CART,
    CLASS_WEIGHT,
    LEAF_FRACTION,
    LEAF_SIZE,
    MAX_FEATURES,
    SPLIT_SIZE,
    ClassCriterion,
    ClassWeight,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    MaxFeatures,
    NumberCriterion,
)
from bosket.tree._classifier import Classifier
from bosket.tree._flat import FlatTree
from bosket.tree._monotonic import MONOTONIC_CST
from bosket.tree._regressor import Regressor
from bosket.tree._training import Training
from bosket.tree._tree import MAX_DEPTH, Tree


@parameters
class Forest(Bagged):
    n_estimators: Annotated[int, integer(1)] = 100
    _: KW_ONLY
    criterion: Annotated[ClassCriterion | NumberCriterion, CHOICE] = "gini"
    max_depth: Annotated[int | None, MAX_DEPTH] = None
    min_samples_split: Annotated[float, SPLIT_SIZE] = 2
    min_samples_leaf: Annotated[float, LEAF_SIZE] = 1
    min_weight_fraction_leaf: Annotated[float, LEAF_FRACTION] = 0.0
    max_features: Annotated[MaxFeatures, MAX_FEATURES] = "sqrt"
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
    handle_unknown: Annotated[HandleUnknown, CHOICE] = "auto"

    _takes_several_outputs = True
    _tree_type: ClassVar[type[CART]]
    _splitter: ClassVar[Literal["best", "random"]] = "best"

    @needs_fit
    def apply(self, X: Data) -> Integers:
        """Find the leaf that each sample reaches in each tree.

        Parameters
        ----------
        X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
            The samples. The columns of a data frame are matched by name.

        Returns
        -------
        leaves : ndarray of shape (n_samples, n_estimators)
            The node index of each leaf within its tree.
        """
        return self._trees.predictor().leaves(self._reader.rows(X)).astype(np.intp)

    @needs_fit
    def decision_path(self, X: Data) -> tuple[Any, Integers]:
        """Find the nodes on each sample's path through each tree.

        Parameters
        ----------
        X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
            The samples. The columns of a data frame are matched by name.

        Returns
        -------
        indicator : scipy.sparse.csr_matrix of shape (n_samples, n_nodes)
            Nonzero where a sample passes through a node. The trees' nodes stand side by side.
        offsets : ndarray of shape (n_estimators + 1,)
            Tree i has the columns from `offsets[i]` up to `offsets[i + 1]`.
        """
        starts = np.cumsum([0, *(len(member.tree_["nodes"]) for member in self.estimators_)])
        return self._trees.predictor().paths(self._reader.rows(X)), starts

    @property
    @needs_fit
    def feature_importances_(self) -> Floats:
        return _flat.shares(sum(member.feature_importances_ for member in self.estimators_))

    @property
    def estimator(self) -> CART:
        """An unfitted tree with the forest's parameters."""
        return self._template()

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
        members = [self._trees.holding(tree, training) for tree in self._grown(training, batch)]
        return Trees.seeded(members, tree_keys(batch.plan.key, batch.members))

    def _grown(self, training: Training, batch: Batch) -> list[FlatTree]:
        part, batch = training.predictors, batch._replace(balance=self._balances_each_bag)
        settings = self.estimator_._settings(part, len(part.schema))
        settings = settings._replace(kept_targets=_quantiles.KEPT_TARGETS)
        return [*map(training.placed, self._engine.grow_batch(part, batch, settings))]


@parameters
class RandomForestClassifier(Forest, Classifier):
    """A random forest: CART trees on bootstrap samples, with random features at each node.

    Every threshold of a drawn feature is tried. X may hold categorical features, dates and missing
    values.

    Parameters
    ----------
    n_estimators : int, default=100
        The number of trees.
    criterion : {"gini", "entropy", "log_loss"}, default="gini"
        The impurity of a node with class proportions p: `1 - sum_k p_k^2` for "gini", and
        `-sum_k p_k log2(p_k)` for the other two.
    max_depth : int, default=None
        The maximum depth of a tree. None sets no limit. Lower values reduce overfitting.
    min_samples_split : int or float, default=2
        A node with fewer samples is a leaf. A float is a fraction of the training samples, rounded
        up.
    min_samples_leaf : int or float, default=1
        The least number of samples on each side of a split. A float is a fraction of the training
        samples, rounded up. Higher values reduce overfitting.
    min_weight_fraction_leaf : float, default=0.0
        The least fraction of the total sample weight on each side of a split.
    max_features : int, float, {"sqrt", "log2"} or None, default="sqrt"
        The number of features to draw at each node: a count, a fraction of n_features, or its
        square root or binary logarithm. None takes all. Lower values make the trees less
        correlated.
    max_leaf_nodes : int, default=None
        Grow best-first, by impurity decrease, up to this many leaves. None sets no limit.
    min_impurity_decrease : float, default=0.0
        A node is split only if its impurity decrease, times its fraction of the total sample
        weight, is at least this.
    bootstrap : bool, default=True
        Whether each tree is grown on a bootstrap sample, drawn in proportion to the sample weights.
        Otherwise each tree gets all samples, with their weights.
    oob_score : bool or callable, default=False
        Whether to score each sample by the trees that have not seen it, which estimates the
        generalisation error. It needs `bootstrap`. A callable `score(y_true, y_pred)` replaces the
        default score.
    n_jobs : int, default=None
        The number of threads. None uses all cores.
    random_state : int or RandomState, default=None
        Seeds the drawing of samples and features. Pass an int for reproducible results.
    verbose : int, default=0
        If positive, print one line for each fit.
    warm_start : bool, default=False
        Whether another call of `fit` keeps the fitted members, and adds more up to `n_estimators`.
    ccp_alpha : float, default=0.0
        The price of a leaf in minimal cost-complexity pruning, which keeps the subtree of least
        `R(T) + ccp_alpha * n_leaves`, where R(T) is the weighted impurity of the leaves. Higher
        values prune more, and 0 not at all.
    max_samples : int or float, default=None
        The size of a bootstrap sample: a count, or a fraction of the total sample weight. None is
        n_samples.
    monotonic_cst : array-like of shape (n_features,) or dict, default=None
        For each feature, or keyed by name: 1 if the probability of `classes_[1]` must not fall as
        the feature rises, -1 if it must not rise, and 0 for no constraint. It needs two classes and
        one output.
    category_penalty : float, default=1.0
        Keeps nominal features with many categories from overfitting. At 1, such a feature competes
        on its impurity decrease minus the decrease that chance would give each category beyond the
        second. 0 is plain CART. A split in the categories' own order has no penalty.
    categorical_features : list of str, int or bool, default=None
        Further features to treat as nominal, such as integer codes, given by name, by index or as a
        mask. Strings, booleans and categorical dtypes are always categorical.
    handle_unknown : {"auto", "missing"}, default="auto"
        A category that was not seen in training is treated as a missing value. With "auto", a batch
        of 20 samples or more is an error if 90% of a feature's values in it are unseen.
    class_weight : dict, list of dict or {"balanced", "balanced_subsample"}, default=None
        A weight for each class, as `{label: weight}`, which multiplies `sample_weight`; for several
        outputs, a list of such dicts. "balanced" weighs the classes inversely to their frequencies,
        and "balanced_subsample" does so within each bootstrap sample. None weighs all alike.
    voting : {"soft", "hard"}, default="soft"
        Whether the class probabilities are the mean of the members' probabilities, or the fractions
        of their votes.

    Attributes
    ----------
    estimators_ : list of DecisionTreeClassifier
        The fitted trees.
    estimator_ : estimator
        The unfitted estimator of which the members are copies.
    estimators_samples_ : list of ndarray
        The indices of the samples drawn for each member.
    classes_ : ndarray of shape (n_classes,), or a list of such arrays
        The class labels, sorted; one array for each output if there are several.
    n_classes_ : int or list of int
        The number of classes of each output.
    n_outputs_ : int
        The number of outputs.
    feature_importances_ : ndarray of shape (n_features,)
        Impurity-based feature importance, averaged over the trees. It favours features with many
        distinct values; `importances` gives the permutation importance.
    expected_value_ : float or ndarray
        The base value from which `shap_values` start.
    oob_score_ : float
        The out-of-bag accuracy. Only with `oob_score`.
    oob_decision_function_ : ndarray of shape (n_samples, n_classes)
        The out-of-bag class probabilities; NaN for a sample that every member has seen. Only with
        `oob_score`.
    schema_ : list of dict
        The name, kind and categories of each feature.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those features, if X had names that are all strings.

    See Also
    --------
    RandomForestRegressor : Bagged regression trees with random features at each node.
    ExtraTreesClassifier : A forest with random thresholds.
    DecisionTreeClassifier : A CART tree for classification.

    References
    ----------
    Breiman, L. (2001). Random forests. Machine Learning, 45(1).

    Examples
    --------
    >>> X = [["clay", 3], ["loam", 9], ["sand", None], ["loam", 8]] * 10
    >>> model = RandomForestClassifier(random_state=0).fit(X, ["alder", "oak", "pine", "oak"] * 10)
    >>> model.predict([["loam", 7]]).tolist()
    ['oak']
    """

    _: KW_ONLY
    criterion: Annotated[ClassCriterion, CHOICE] = "gini"
    class_weight: Annotated[ClassWeight | Literal["balanced_subsample"], CLASS_WEIGHT] = None
    voting: Annotated[Voting, CHOICE] = "soft"

    _tree_type = DecisionTreeClassifier

    estimator_: DecisionTreeClassifier = learnt()
    estimators_: list[DecisionTreeClassifier] = learnt()


@parameters
class RandomForestRegressor(Forest, Regressor):
    """A random forest for regression, which predicts the mean of its trees.

    Each CART tree is grown on a bootstrap sample. X may hold categorical features, dates and
    missing values. `predict_quantiles` gives prediction intervals.

    Parameters
    ----------
    n_estimators : int, default=100
        The number of trees.
    criterion : str, default="squared_error"
        The impurity of a node. "squared_error" is the variance, and "friedman_mse" is the same.
        "absolute_error" is the mean absolute deviation from the median, which a leaf then predicts.
        "poisson" is half the mean Poisson deviance, for targets that are not negative.
    max_depth : int, default=None
        The maximum depth of a tree. None sets no limit. Lower values reduce overfitting.
    min_samples_split : int or float, default=2
        A node with fewer samples is a leaf. A float is a fraction of the training samples, rounded
        up.
    min_samples_leaf : int or float, default=1
        The least number of samples on each side of a split. A float is a fraction of the training
        samples, rounded up. Higher values reduce overfitting.
    min_weight_fraction_leaf : float, default=0.0
        The least fraction of the total sample weight on each side of a split.
    max_features : int, float, {"sqrt", "log2"} or None, default=1.0
        The number of features to draw at each node: a count, a fraction of n_features, or its
        square root or binary logarithm. None takes all. Lower values make the trees less
        correlated.
    max_leaf_nodes : int, default=None
        Grow best-first, by impurity decrease, up to this many leaves. None sets no limit.
    min_impurity_decrease : float, default=0.0
        A node is split only if its impurity decrease, times its fraction of the total sample
        weight, is at least this.
    bootstrap : bool, default=True
        Whether each tree is grown on a bootstrap sample, drawn in proportion to the sample weights.
        Otherwise each tree gets all samples, with their weights.
    oob_score : bool or callable, default=False
        Whether to score each sample by the trees that have not seen it, which estimates the
        generalisation error. It needs `bootstrap`. A callable `score(y_true, y_pred)` replaces the
        default score.
    n_jobs : int, default=None
        The number of threads. None uses all cores.
    random_state : int or RandomState, default=None
        Seeds the drawing of samples and features. Pass an int for reproducible results.
    verbose : int, default=0
        If positive, print one line for each fit.
    warm_start : bool, default=False
        Whether another call of `fit` keeps the fitted members, and adds more up to `n_estimators`.
    ccp_alpha : float, default=0.0
        The price of a leaf in minimal cost-complexity pruning, which keeps the subtree of least
        `R(T) + ccp_alpha * n_leaves`, where R(T) is the weighted impurity of the leaves. Higher
        values prune more, and 0 not at all.
    max_samples : int or float, default=None
        The size of a bootstrap sample: a count, or a fraction of the total sample weight. None is
        n_samples.
    monotonic_cst : array-like of shape (n_features,) or dict, default=None
        For each feature, or keyed by name: 1 if the prediction must not fall as the feature rises,
        -1 if it must not rise, and 0 for no constraint. It needs one output.
    category_penalty : float, default=1.0
        Keeps nominal features with many categories from overfitting. At 1, such a feature competes
        on its impurity decrease minus the decrease that chance would give each category beyond the
        second. 0 is plain CART. A split in the categories' own order has no penalty.
    categorical_features : list of str, int or bool, default=None
        Further features to treat as nominal, such as integer codes, given by name, by index or as a
        mask. Strings, booleans and categorical dtypes are always categorical.
    handle_unknown : {"auto", "missing"}, default="auto"
        A category that was not seen in training is treated as a missing value. With "auto", a batch
        of 20 samples or more is an error if 90% of a feature's values in it are unseen.

    Attributes
    ----------
    estimators_ : list of DecisionTreeRegressor
        The fitted members.
    estimator_ : estimator
        The unfitted estimator of which the members are copies.
    estimators_samples_ : list of ndarray
        The indices of the samples drawn for each member.
    n_outputs_ : int
        The number of outputs.
    feature_importances_ : ndarray of shape (n_features,)
        Impurity-based feature importance, averaged over the trees. It favours features with many
        distinct values; `importances` gives the permutation importance.
    expected_value_ : float or ndarray
        The base value from which `shap_values` start.
    oob_score_ : float
        The out-of-bag R^2. Only with `oob_score`.
    oob_prediction_ : ndarray of shape (n_samples,)
        The out-of-bag predictions; NaN for a sample that every member has seen. Only with
        `oob_score`.
    schema_ : list of dict
        The name, kind and categories of each feature.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those features, if X had names that are all strings.

    See Also
    --------
    RandomForestClassifier : Bagged trees with random features at each node.
    ExtraTreesRegressor : A regression forest with random thresholds.
    DecisionTreeRegressor : A CART tree for regression.

    References
    ----------
    Breiman, L. (2001). Random forests. Machine Learning, 45(1).

    Meinshausen, N. (2006). Quantile regression forests. Journal of Machine Learning Research, 7.

    Examples
    --------
    >>> model = RandomForestRegressor(random_state=0).fit([["ash"], ["oak"]] * 20, [1, 5] * 20)
    >>> model.predict([["oak"]]).tolist()
    [5.0]
    """

    _: KW_ONLY
    criterion: Annotated[NumberCriterion, CHOICE] = "squared_error"
    max_features: Annotated[MaxFeatures, MAX_FEATURES] = 1.0

    _tree_type = DecisionTreeRegressor

    estimator_: DecisionTreeRegressor = learnt()
    estimators_: list[DecisionTreeRegressor] = learnt()
    _ranks_: Floats = learnt(optional=True)

    predict_quantiles, _calibrate = _quantiles.predict_quantiles, _quantiles.calibrate


@parameters
class ExtraTreesClassifier(Forest, Classifier):
    """Extremely randomised trees for classification.

    In this forest, each drawn feature offers one random split, and a node takes the best of those.
    By default each tree gets all samples. It is smoother than a random forest, and has larger
    trees. X may hold categorical features, dates and missing values.

    Parameters
    ----------
    n_estimators : int, default=100
        The number of trees.
    criterion : {"gini", "entropy", "log_loss"}, default="gini"
        The impurity of a node with class proportions p: `1 - sum_k p_k^2` for "gini", and
        `-sum_k p_k log2(p_k)` for the other two.
    max_depth : int, default=None
        The maximum depth of a tree. None sets no limit. Lower values reduce overfitting.
    min_samples_split : int or float, default=2
        A node with fewer samples is a leaf. A float is a fraction of the training samples, rounded
        up.
    min_samples_leaf : int or float, default=1
        The least number of samples on each side of a split. A float is a fraction of the training
        samples, rounded up. Higher values reduce overfitting.
    min_weight_fraction_leaf : float, default=0.0
        The least fraction of the total sample weight on each side of a split.
    max_features : int, float, {"sqrt", "log2"} or None, default="sqrt"
        The number of features to draw at each node: a count, a fraction of n_features, or its
        square root or binary logarithm. None takes all. Lower values make the trees less
        correlated.
    max_leaf_nodes : int, default=None
        Grow best-first, by impurity decrease, up to this many leaves. None sets no limit.
    min_impurity_decrease : float, default=0.0
        A node is split only if its impurity decrease, times its fraction of the total sample
        weight, is at least this.
    bootstrap : bool, default=False
        Whether each tree is grown on a bootstrap sample, drawn in proportion to the sample weights.
        Otherwise each tree gets all samples, with their weights.
    oob_score : bool or callable, default=False
        Whether to score each sample by the trees that have not seen it, which estimates the
        generalisation error. It needs `bootstrap`. A callable `score(y_true, y_pred)` replaces the
        default score.
    n_jobs : int, default=None
        The number of threads. None uses all cores.
    random_state : int or RandomState, default=None
        Seeds the drawing of samples and features. Pass an int for reproducible results.
    verbose : int, default=0
        If positive, print one line for each fit.
    warm_start : bool, default=False
        Whether another call of `fit` keeps the fitted members, and adds more up to `n_estimators`.
    ccp_alpha : float, default=0.0
        The price of a leaf in minimal cost-complexity pruning, which keeps the subtree of least
        `R(T) + ccp_alpha * n_leaves`, where R(T) is the weighted impurity of the leaves. Higher
        values prune more, and 0 not at all.
    max_samples : int or float, default=None
        The size of a bootstrap sample: a count, or a fraction of the total sample weight. None is
        n_samples.
    monotonic_cst : array-like of shape (n_features,) or dict, default=None
        For each feature, or keyed by name: 1 if the probability of `classes_[1]` must not fall as
        the feature rises, -1 if it must not rise, and 0 for no constraint. It needs two classes and
        one output.
    category_penalty : float, default=1.0
        It has no effect here: a nominal feature offers one random set of categories, which bears no
        penalty.
    categorical_features : list of str, int or bool, default=None
        Further features to treat as nominal, such as integer codes, given by name, by index or as a
        mask. Strings, booleans and categorical dtypes are always categorical.
    handle_unknown : {"auto", "missing"}, default="auto"
        A category that was not seen in training is treated as a missing value. With "auto", a batch
        of 20 samples or more is an error if 90% of a feature's values in it are unseen.
    class_weight : dict, list of dict or {"balanced", "balanced_subsample"}, default=None
        A weight for each class, as `{label: weight}`, which multiplies `sample_weight`; for several
        outputs, a list of such dicts. "balanced" weighs the classes inversely to their frequencies,
        and "balanced_subsample" does so within each bootstrap sample. None weighs all alike.
    voting : {"soft", "hard"}, default="soft"
        Whether the class probabilities are the mean of the members' probabilities, or the fractions
        of their votes.

    Attributes
    ----------
    estimators_ : list of DecisionTreeClassifier
        The fitted trees.
    estimator_ : estimator
        The unfitted estimator of which the members are copies.
    estimators_samples_ : list of ndarray
        The indices of the samples drawn for each member.
    classes_ : ndarray of shape (n_classes,), or a list of such arrays
        The class labels, sorted; one array for each output if there are several.
    n_classes_ : int or list of int
        The number of classes of each output.
    n_outputs_ : int
        The number of outputs.
    feature_importances_ : ndarray of shape (n_features,)
        Impurity-based feature importance, averaged over the trees. It favours features with many
        distinct values; `importances` gives the permutation importance.
    expected_value_ : float or ndarray
        The base value from which `shap_values` start.
    oob_score_ : float
        The out-of-bag accuracy. Only with `oob_score`.
    oob_decision_function_ : ndarray of shape (n_samples, n_classes)
        The out-of-bag class probabilities; NaN for a sample that every member has seen. Only with
        `oob_score`.
    schema_ : list of dict
        The name, kind and categories of each feature.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those features, if X had names that are all strings.

    See Also
    --------
    ExtraTreesRegressor : A regression forest with random thresholds.
    RandomForestClassifier : Bagged trees with random features at each node.

    References
    ----------
    Geurts, P., Ernst, D. and Wehenkel, L. (2006). Extremely randomized trees. Machine Learning,
    63(1).

    Examples
    --------
    >>> model = ExtraTreesClassifier(random_state=0).fit([[1], [2], [8], [9]], list("aabb"))
    >>> model.predict([[0], [10]]).tolist()
    ['a', 'b']
    """

    _: KW_ONLY
    bootstrap: Annotated[bool, BOOLEAN] = False
    criterion: Annotated[ClassCriterion, CHOICE] = "gini"
    class_weight: Annotated[ClassWeight | Literal["balanced_subsample"], CLASS_WEIGHT] = None
    voting: Annotated[Voting, CHOICE] = "soft"

    _tree_type, _splitter = DecisionTreeClassifier, "random"

    estimator_: DecisionTreeClassifier = learnt()
    estimators_: list[DecisionTreeClassifier] = learnt()


@parameters
class ExtraTreesRegressor(Forest, Regressor):
    """Extremely randomised trees for regression.

    In this forest, each drawn feature offers one random split, and a node takes the best of those.
    By default each tree gets all samples. The prediction is the mean of the trees. X may hold
    categorical features, dates and missing values.

    Parameters
    ----------
    n_estimators : int, default=100
        The number of trees.
    criterion : str, default="squared_error"
        The impurity of a node. "squared_error" is the variance, and "friedman_mse" is the same.
        "absolute_error" is the mean absolute deviation from the median, which a leaf then predicts.
        "poisson" is half the mean Poisson deviance, for targets that are not negative.
    max_depth : int, default=None
        The maximum depth of a tree. None sets no limit. Lower values reduce overfitting.
    min_samples_split : int or float, default=2
        A node with fewer samples is a leaf. A float is a fraction of the training samples, rounded
        up.
    min_samples_leaf : int or float, default=1
        The least number of samples on each side of a split. A float is a fraction of the training
        samples, rounded up. Higher values reduce overfitting.
    min_weight_fraction_leaf : float, default=0.0
        The least fraction of the total sample weight on each side of a split.
    max_features : int, float, {"sqrt", "log2"} or None, default=1.0
        The number of features to draw at each node: a count, a fraction of n_features, or its
        square root or binary logarithm. None takes all. Lower values make the trees less
        correlated.
    max_leaf_nodes : int, default=None
        Grow best-first, by impurity decrease, up to this many leaves. None sets no limit.
    min_impurity_decrease : float, default=0.0
        A node is split only if its impurity decrease, times its fraction of the total sample
        weight, is at least this.
    bootstrap : bool, default=False
        Whether each tree is grown on a bootstrap sample, drawn in proportion to the sample weights.
        Otherwise each tree gets all samples, with their weights.
    oob_score : bool or callable, default=False
        Whether to score each sample by the trees that have not seen it, which estimates the
        generalisation error. It needs `bootstrap`. A callable `score(y_true, y_pred)` replaces the
        default score.
    n_jobs : int, default=None
        The number of threads. None uses all cores.
    random_state : int or RandomState, default=None
        Seeds the drawing of samples and features. Pass an int for reproducible results.
    verbose : int, default=0
        If positive, print one line for each fit.
    warm_start : bool, default=False
        Whether another call of `fit` keeps the fitted members, and adds more up to `n_estimators`.
    ccp_alpha : float, default=0.0
        The price of a leaf in minimal cost-complexity pruning, which keeps the subtree of least
        `R(T) + ccp_alpha * n_leaves`, where R(T) is the weighted impurity of the leaves. Higher
        values prune more, and 0 not at all.
    max_samples : int or float, default=None
        The size of a bootstrap sample: a count, or a fraction of the total sample weight. None is
        n_samples.
    monotonic_cst : array-like of shape (n_features,) or dict, default=None
        For each feature, or keyed by name: 1 if the prediction must not fall as the feature rises,
        -1 if it must not rise, and 0 for no constraint. It needs one output.
    category_penalty : float, default=1.0
        It has no effect here: a nominal feature offers one random set of categories, which bears no
        penalty.
    categorical_features : list of str, int or bool, default=None
        Further features to treat as nominal, such as integer codes, given by name, by index or as a
        mask. Strings, booleans and categorical dtypes are always categorical.
    handle_unknown : {"auto", "missing"}, default="auto"
        A category that was not seen in training is treated as a missing value. With "auto", a batch
        of 20 samples or more is an error if 90% of a feature's values in it are unseen.

    Attributes
    ----------
    estimators_ : list of DecisionTreeRegressor
        The fitted members.
    estimator_ : estimator
        The unfitted estimator of which the members are copies.
    estimators_samples_ : list of ndarray
        The indices of the samples drawn for each member.
    n_outputs_ : int
        The number of outputs.
    feature_importances_ : ndarray of shape (n_features,)
        Impurity-based feature importance, averaged over the trees. It favours features with many
        distinct values; `importances` gives the permutation importance.
    expected_value_ : float or ndarray
        The base value from which `shap_values` start.
    oob_score_ : float
        The out-of-bag R^2. Only with `oob_score`.
    oob_prediction_ : ndarray of shape (n_samples,)
        The out-of-bag predictions; NaN for a sample that every member has seen. Only with
        `oob_score`.
    schema_ : list of dict
        The name, kind and categories of each feature.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those features, if X had names that are all strings.

    See Also
    --------
    ExtraTreesClassifier : A forest with random thresholds.
    RandomForestRegressor : Bagged regression trees with random features at each node.

    References
    ----------
    Geurts, P., Ernst, D. and Wehenkel, L. (2006). Extremely randomized trees. Machine Learning,
    63(1).

    Examples
    --------
    >>> ExtraTreesRegressor(random_state=0).fit([[1], [2], [8]], [3, 3, 7]).predict([[9]]).tolist()
    [7.0]
    """

    _: KW_ONLY
    criterion: Annotated[NumberCriterion, CHOICE] = "squared_error"
    max_features: Annotated[MaxFeatures, MAX_FEATURES] = 1.0
    bootstrap: Annotated[bool, BOOLEAN] = False

    _tree_type, _splitter = DecisionTreeRegressor, "random"

    estimator_: DecisionTreeRegressor = learnt()
    estimators_: list[DecisionTreeRegressor] = learnt()
    _ranks_: Floats = learnt(optional=True)

    predict_quantiles, _calibrate = _quantiles.predict_quantiles, _quantiles.calibrate
