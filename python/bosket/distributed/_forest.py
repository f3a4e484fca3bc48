"""Random forests on Dask collections."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, is_classifier

from bosket import ensemble
from bosket._data import mean_r_squared
from bosket._estimator import Estimator, needs_fit
from bosket._random import tree_keys
from bosket._typing import Data, Floats, Shaped
from bosket.distributed import _graph as graph
from bosket.distributed._groups import grow_in_groups
from bosket.distributed._order import is_matched_by_position, pinned, pinned_if_shuffled
from bosket.distributed._predict import lazy_on_dask, local_copy
from bosket.distributed._shards import (
    Shard,
    TargetReader,
    call_on,
    schema_of,
    shards_of,
    survey_columns,
    survey_target,
    with_weighted_classes,
)
from bosket.ensemble._engines import CoreBagging, Sample
from bosket.ensemble._forest import Forest
from bosket.tree._training import Training


class Engine(CoreBagging):
    def read(self, model: Estimator, X: Data, y: Data, sample_weight: Data | None) -> Sample:
        assert isinstance(model, Forest)
        for name in ("oob_score", "warm_start"):
            if getattr(model, name):
                raise ValueError(
                    f"{name} needs the bootstrap samples, which a fit on Dask does not keep."
                )
        if y is None:
            raise ValueError(f"{type(model).__name__} requires y to be passed, but y is None.")
        graph.require_table(X)

        parts, (y, sample_weight) = graph.partitions_with(X, y, sample_weight)
        seen, surveys = survey_columns(model, parts, [None] * len(parts))
        sizes, fingerprints = map(list, zip(*seen, strict=True))
        parts = pinned(parts, fingerprints) if is_matched_by_position(y, sample_weight) else parts
        shards = shards_of(parts, sizes, y, sample_weight)
        labels = survey_target(model, shards)
        schema = schema_of(model, X, surveys, shards)
        target = model._reader.target(labels, len(labels))
        model._reader.record(schema, target)
        training = Training(np.empty((0, len(schema))), schema, target)
        return BlockSample(training, sum(sizes), shards, labels)


@dataclass(frozen=True)
class BlockSample:
    training: Training
    size: int
    shards: list[Shard]
    labels: NDArray[Any]  # rows of y with every class

    def fit_members(self, model: Estimator, key: int, members: list[int]) -> list[BaseEstimator]:
        assert isinstance(model, Forest)
        reader = with_weighted_classes(
            model, TargetReader(model.to_local(), self.labels), self.shards
        )
        trees = grow_in_groups(model, key, reader, self.shards)
        fitted = [model._trees.holding(tree, self.training) for tree in trees]
        return model._trees.seeded(fitted, tree_keys(key, members))


@needs_fit
def score(self: Forest, X: Data, y: Data, sample_weight: Data | None = None) -> float:
    """Compute the accuracy of a classifier, or the R^2 of a regressor.

    Parameters
    ----------
    X : {Dask array, Dask data frame} of shape (n_samples, n_features)
        The samples.
    y : array-like of shape (n_samples,) or (n_samples, n_outputs)
        The true targets.
    sample_weight : array-like of shape (n_samples,), default=None
        Non-negative weights. None gives every sample a weight of 1.

    Returns
    -------
    score : float
        Higher is better, and 1 is the best.
    """
    if not graph.is_lazy(X):
        return float(self.to_local().score(X, y, sample_weight))
    parts, (y, sample_weight) = graph.partitions_with(X, y, sample_weight)
    parts = pinned_if_shuffled(parts) if is_matched_by_position(y, sample_weight) else parts
    shards = shards_of(parts, graph.compute([graph.call(len, p) for p in parts]), y, sample_weight)
    model = graph.constant(self.to_local())
    tasks = [call_on(self, _score_sums, s, model, s.part, s.y, s.weights) for s in shards]
    weights, errors, means, spreads = map(np.array, zip(*graph.compute(tasks), strict=True))
    error = np.average(errors, 0, weights)
    if is_classifier(self):
        return float(1 - error[0])
    spread = np.average(spreads + (means - np.average(means, 0, weights)) ** 2, 0, weights)
    return mean_r_squared(error, spread)


def _in_memory(method: str) -> Callable[..., Any]:
    def guarded(self: Forest, X: Data, *others: Data, **named: Data) -> Any:
        if graph.is_lazy(X):
            raise TypeError("This method needs X in memory. Compute a sample of it first.")
        return getattr(self.to_local(), method)(X, *others, **named)

    return wraps(getattr(Forest, method))(guarded)


class RandomForestClassifier(ensemble.RandomForestClassifier):
    """A random forest classifier on a Dask array or data frame.

    The samples are dealt at random into groups as large as the largest partition, or as 100,000
    samples, but into no more groups than there are trees. Each tree is grown on a bootstrap sample
    of one group, so the order of the samples does not matter. y and the weights may be lazy or in
    memory, and match X by position. `to_local()` gives the ordinary model.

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
    oob_score : bool, default=False
        It must be False on Dask.
    n_jobs : int, default=None
        The number of threads of each task. None is one, as Dask runs a task on each core.
    random_state : int or RandomState, default=None
        Seeds the drawing of samples and features. Pass an int for reproducible results.
    verbose : int, default=0
        If positive, print one line for each fit.
    warm_start : bool, default=False
        It must be False on Dask.
    ccp_alpha : float, default=0.0
        The price of a leaf in minimal cost-complexity pruning, which keeps the subtree of least
        `R(T) + ccp_alpha * n_leaves`, where R(T) is the weighted impurity of the leaves. Higher
        values prune more, and 0 not at all.
    max_samples : int or float, default=None
        The size of a bootstrap sample: a count, or a fraction of the total sample weight. None is
        the size of the tree's group. Groups grow to hold that many, and must fit in a worker's
        memory.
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
    classes_ : ndarray of shape (n_classes,), or a list of such arrays
        The class labels, sorted; one array for each output if there are several.
    n_classes_ : int or list of int
        The number of classes of each output.
    n_outputs_ : int
        The number of outputs.
    feature_importances_ : ndarray of shape (n_features,)
        Impurity-based feature importance, averaged over the trees.
    expected_value_ : float or ndarray
        The base value from which `shap_values` start.
    schema_ : list of dict
        The name, kind and categories of each feature.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those features, if X had names that are all strings.

    See Also
    --------
    bosket.RandomForestClassifier : The same on data in memory.

    References
    ----------
    Breiman, L. (2001). Random forests. Machine Learning, 45(1).

    Examples
    --------
    >>> import dask.array as da
    >>> X = da.arange(40, chunks=10)[:, None]
    >>> model = RandomForestClassifier(random_state=0).fit(X, ["ash"] * 20 + ["oak"] * 20)
    >>> model.predict([[3], [33]]).tolist()
    ['ash', 'oak']
    """

    _engine = Engine()

    score = score
    predict, apply = lazy_on_dask("predict"), lazy_on_dask("apply")
    predict_proba = lazy_on_dask("predict_proba")
    decision_path, importances = _in_memory("decision_path"), _in_memory("importances")

    def to_local(self) -> ensemble.RandomForestClassifier:
        """Convert the fitted model to bosket's ordinary class, which needs no Dask.

        Returns
        -------
        model : bosket.RandomForestClassifier
            The same trees.
        """
        return local_copy(self, ensemble.RandomForestClassifier)


class RandomForestRegressor(ensemble.RandomForestRegressor):
    """A random forest regressor on a Dask array or data frame.

    The samples are dealt at random into groups as large as the largest partition, or as 100,000
    samples, but into no more groups than there are trees. Each tree is grown on a bootstrap sample
    of one group, so the order of the samples does not matter. y and the weights may be lazy or in
    memory, and match X by position. `to_local()` gives the ordinary model.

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
    oob_score : bool, default=False
        It must be False on Dask.
    n_jobs : int, default=None
        The number of threads of each task. None is one, as Dask runs a task on each core.
    random_state : int or RandomState, default=None
        Seeds the drawing of samples and features. Pass an int for reproducible results.
    verbose : int, default=0
        If positive, print one line for each fit.
    warm_start : bool, default=False
        It must be False on Dask.
    ccp_alpha : float, default=0.0
        The price of a leaf in minimal cost-complexity pruning, which keeps the subtree of least
        `R(T) + ccp_alpha * n_leaves`, where R(T) is the weighted impurity of the leaves. Higher
        values prune more, and 0 not at all.
    max_samples : int or float, default=None
        The size of a bootstrap sample: a count, or a fraction of the total sample weight. None is
        the size of the tree's group. Groups grow to hold that many, and must fit in a worker's
        memory.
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
    n_outputs_ : int
        The number of outputs.
    feature_importances_ : ndarray of shape (n_features,)
        Impurity-based feature importance, averaged over the trees.
    expected_value_ : float or ndarray
        The base value from which `shap_values` start.
    schema_ : list of dict
        The name, kind and categories of each feature.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those features, if X had names that are all strings.

    See Also
    --------
    bosket.RandomForestRegressor : The same on data in memory.

    References
    ----------
    Breiman, L. (2001). Random forests. Machine Learning, 45(1).
    """

    _engine = Engine()

    score = score
    predict, apply = lazy_on_dask("predict"), lazy_on_dask("apply")
    decision_path, importances = _in_memory("decision_path"), _in_memory("importances")

    def to_local(self) -> ensemble.RandomForestRegressor:
        """Convert the fitted model to bosket's ordinary class, which needs no Dask.

        Returns
        -------
        model : bosket.RandomForestRegressor
            The same trees.
        """
        return local_copy(self, ensemble.RandomForestRegressor)


def _score_sums(
    model: Forest, part: Shaped, y: NDArray[Any], given: Floats | None
) -> tuple[Any, ...]:
    """The weight of some rows, and by output their mean error, mean and variance."""
    weight = len(y) if given is None else given.sum()
    given = given if weight else None
    if is_classifier(model):
        return weight, [1 - model.score(part, y, given)], 0, 0
    truth = model._reader.target(y, len(y)).values
    errors = (truth - model.predict(part).reshape(truth.shape)) ** 2
    mean = np.average(truth, 0, given)
    return weight, np.average(errors, 0, given), mean, np.average((truth - mean) ** 2, 0, given)
