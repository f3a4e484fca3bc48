"""Forests on rows that are dealt at random into groups, each of which grows its share of trees."""

import copy
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial, wraps
from numbers import Integral
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, is_classifier

from bosket import ensemble
from bosket._data import (
    Frequencies,
    Schema,
    Survey,
    Target,
    are_whole,
    contiguous,
    header_of,
    mean_r_squared,
    read_outputs,
    row_frequencies,
    schema_from,
    survey_table,
    with_class_weights,
)
from bosket._estimator import Estimator, needs_fit
from bosket._random import tree_keys
from bosket._typing import Data, Floats, Shaped
from bosket.distributed import _graph as graph
from bosket.distributed._blocks import beside, require_rows, uniforms, weights_beside
from bosket.distributed._exchange import exchange
from bosket.distributed._graph import Lazy
from bosket.distributed._order import (
    fingerprint,
    is_matched_by_position,
    pinned,
    pinned_if_shuffled,
    require_size,
)
from bosket.distributed._predict import lazy_on_dask, local_copy
from bosket.ensemble._engines import Batch, CoreBagging, Sample
from bosket.ensemble._forest import Forest
from bosket.tree._flat import FlatTree
from bosket.tree._training import Training, classes_of

# A group is as large as the largest partition, but small partitions do not make weak trees.
_SMALLEST_GROUP = 100_000
_COPIES_OF_A_GROUP = 3  # as it arrives, in order, and as the trees read it

Surveyed: TypeAlias = tuple[list[tuple[int, Any]], list[Survey]]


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
        seen, surveys = _survey(model, parts, [None] * len(parts))
        sizes, fingerprints = map(list, zip(*seen, strict=True))
        parts = pinned(parts, fingerprints) if is_matched_by_position(y, sample_weight) else parts
        shards = _shards(parts, sizes, y, sample_weight)
        labels = _survey_target(model, shards)
        schema = _schema_of(model, X, surveys, shards)
        target = model._reader.target(labels, len(labels))
        model._reader.record(schema, target)
        training = Training(np.empty((0, len(schema))), schema, target)
        return BlockSample(training, sum(sizes), shards, labels)


@dataclass(frozen=True)
class BlockSample:
    training: Training
    size: int
    shards: list["Shard"]
    labels: NDArray[Any]  # rows of y with every class

    def fit_members(self, model: Estimator, key: int, members: list[int]) -> list[BaseEstimator]:
        assert isinstance(model, Forest)
        reader = _weigh(model, Reader(model.to_local(), self.labels), self.shards)
        trees = _grow_in_groups(model, key, reader, self.shards)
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
    shards = _shards(parts, graph.compute([graph.call(len, p) for p in parts]), y, sample_weight)
    model = graph.constant(self.to_local())
    tasks = [_call(self, _score_sums, s, model, s.part, s.y, s.weights) for s in shards]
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


class Shard(NamedTuple):
    """A partition that has rows, with its part of y and of the weights."""

    partition: int
    first: int
    size: int
    part: Lazy
    y: Lazy
    weights: Lazy | None


def _shards(parts: list[Lazy], sizes: list[int], y: Data, weights: Data | None) -> list[Shard]:
    require_rows(sizes)
    firsts = np.cumsum([0, *sizes[:-1]]).tolist()
    columns = firsts, sizes, parts, beside(y, sizes, "y"), weights_beside(weights, sizes)
    shards = [Shard(at, *fields) for at, fields in enumerate(zip(*columns, strict=True))]
    return [shard for shard in shards if shard.size]


def _survey_part(
    categorical_features: Data | None, part: Shaped, frequencies: Frequencies | None
) -> Surveyed:
    surveys = survey_table(part, categorical_features, frequencies) if part.shape[0] else []
    return [(part.shape[0], fingerprint(part))], surveys


def _pooled(a: Surveyed, b: Surveyed) -> Surveyed:
    return a[0] + b[0], [*map(Survey.pooled, a[1], b[1])] or a[1] or b[1]


@dataclass(frozen=True)
class Reader:
    """Reads any part of y under the classes of the whole."""

    forest: Forest
    labels: NDArray[Any]  # rows of y with every class
    class_weight: Any = None

    def target(self, y: NDArray[Any]) -> Target:
        both = np.concatenate([y.reshape(len(y), -1), self.labels])
        target = self.forest._reader.target(both, len(both))
        return replace(target, values=target.values[: len(y)], missing=target.missing[: len(y)])

    def weights(self, y: NDArray[Any], given: Floats | None) -> Floats:
        weights = np.ones(len(y)) if given is None else given
        if self.class_weight is None:
            return weights
        # With the other labels, as it is only the whole table that must have some weight.
        target = self.target(np.concatenate([y.reshape(len(y), -1), self.labels]))
        factors = with_class_weights(None, self.class_weight, target)
        assert factors is not None
        return weights * factors[: len(y)]

    def total_weight(self, y: NDArray[Any], given: Floats | None) -> float:
        return float(self.weights(y, given).sum())

    def class_totals(self, y: NDArray[Any], given: Floats | None) -> Any:
        target = self.target(y)
        return sum(np.bincount(codes, given, target.width) for codes in target.values.T)


@dataclass(frozen=True)
class Allocation:
    key: int
    groups: int
    used: int  # of the groups: fewer only if `max_samples` asks for fewer rows than there are
    mean_weight: float
    draws: int | None


def _call(forest: Forest, function: Callable[..., object], shard: Shard, *inputs: Lazy) -> Lazy:
    return graph.call(function, *inputs, n_jobs=forest.n_jobs, partition=shard.partition)


def _survey(forest: Forest, parts: Sequence[Lazy], frequencies: Sequence[Lazy | None]) -> Surveyed:
    """Each partition's size and fingerprint, and a summary of each column over them all."""
    survey = partial(_survey_part, forest.categorical_features)
    pairs = enumerate(zip(parts, frequencies, strict=True))
    tasks = [graph.call(survey, *pair, partition=at) for at, pair in pairs]
    whole: Surveyed = graph.merged(tasks, _pooled)
    return whole


def _schema_of(forest: Forest, X: Data, surveys: list[Survey], shards: list[Shard]) -> Schema:
    """Weights tell identifiers from levels, so a table with text is surveyed again."""
    if shards[0].weights is not None and any(len(each.levels) > 1 for each in surveys):
        whole = graph.merged([graph.call(are_whole, s.weights) for s in shards], min)
        counted = partial(row_frequencies, weight_type="auto" if whole else "relative")
        frequencies = [graph.call(counted, shard.weights) for shard in shards]
        _, surveys = _survey(forest, [shard.part for shard in shards], frequencies)
    return schema_from(surveys, header_of(graph.header(X)).names)


def _survey_target(forest: Forest, shards: list[Shard]) -> NDArray[Any]:
    """A few rows of y with every class, or with the extremes."""
    shell = forest.to_local()

    def examples(y: NDArray[Any]) -> NDArray[Any]:
        y = read_outputs(y, len(y), type(shell).__name__, several=True)
        target = shell._reader.target(y, len(y))
        if target.classes:
            chosen = [np.unique(codes, return_index=True)[1] for codes in target.values.T]
        else:
            chosen = [target.values.argmin(axis=0), target.values.argmax(axis=0)]
        return np.asarray(y[np.unique(np.concatenate(chosen))])

    tasks = [_call(forest, examples, shard, shard.y) for shard in shards]
    return np.asarray(graph.merged(tasks, lambda a, b: examples(np.concatenate([a, b]))))


def _weigh(forest: Forest, reader: Reader, shards: list[Shard]) -> Reader:
    """The reader with the weights of the classes, which the whole of y decides."""
    setting = getattr(forest, "class_weight", None)
    if setting is None or forest._balances_each_bag:
        return reader
    if isinstance(setting, str):
        tasks = [_call(forest, reader.class_totals, s, s.y, s.weights) for s in shards]
        by_output = np.split(
            graph.merged(tasks, np.add), np.cumsum([*map(len, classes_of(forest))])
        )
        setting = [
            dict(zip(classes, totals.mean() / np.where(totals, totals, 1), strict=True))
            for classes, totals in zip(classes_of(forest), by_output, strict=False)
        ]
    return replace(reader, class_weight=setting)


def _allocate(forest: Forest, key: int, reader: Reader, shards: list[Shard]) -> Allocation:
    sizes = [shard.size for shard in shards]
    tasks = [_call(forest, reader.total_weight, s, s.y, s.weights) for s in shards]
    total, draws = graph.merged(tasks, np.add), forest.max_samples
    groups = math.ceil(sum(sizes) / max(*sizes, _SMALLEST_GROUP))
    if draws is None:  # every row must reach a tree
        groups = min(groups, forest.n_estimators)
        _require_room(forest, math.ceil(sum(sizes) / groups))
    else:
        draws = int(draws) if isinstance(draws, Integral) else max(int(draws * total), 1)
        groups = max(min(groups, sum(sizes) // draws), 1)
    used = min(groups, forest.n_estimators)
    return Allocation(key, groups, used, total / sum(sizes), draws)


def _require_room(forest: Forest, rows: int) -> None:
    size = _COPIES_OF_A_GROUP * 8 * rows * (3 + forest.n_outputs_ + forest.n_features_in_)
    if size > (limit := graph.task_memory()):
        raise MemoryError(
            f"To use all rows, each of the {forest.n_estimators:,} trees needs a group of "
            f"{rows:,} rows and {size / 1e9:,.1f} GB, but a worker has {limit / 1e9:,.1f} GB. "
            "Raise n_estimators, use smaller partitions, or set max_samples to the number of "
            "rows that a tree should draw."
        )


def _grow_in_groups(
    forest: Forest, key: int, reader: Reader, shards: list[Shard]
) -> list[FlatTree]:
    allocation, sent = _allocate(forest, key, reader, shards), graph.constant(reader)
    tables = [
        _call(
            forest, partial(_scatter, allocation, s.first, s.size), s, sent, s.part, s.y, s.weights
        )
        for s in shards
    ]
    groups = exchange(tables, allocation.used)
    # A group's trees are spread over several tasks, so that there is one for each partition.
    batches = math.ceil(len(shards) / allocation.used)
    members = np.array_split(np.arange(forest.n_estimators), allocation.used)
    tasks = [
        graph.call(partial(_grow, allocation, batch.tolist()), sent, group, n_jobs=forest.n_jobs)
        for group, own in zip(groups, members, strict=True)
        for batch in np.array_split(own, min(batches, len(own)))
    ]
    return [tree for trees in graph.compute(tasks) for tree in trees]


def _scatter(
    allocation: Allocation,
    first: int,
    size: int,
    reader: Reader,
    part: Shaped,
    y: NDArray[Any],
    given: Floats | None,
) -> Floats:
    """Each row goes to a random group. One of c times the mean weight goes to about c groups, with
    its weight divided among them, so that no group lacks what weighs most.
    """
    require_size(part.shape[0], size)
    rows = np.asarray(reader.forest._reader.rows(part, reader.forest._schema_))
    weights = reader.weights(y, given)
    spans = np.clip(weights / allocation.mean_weight, 1, allocation.groups)
    starts, extra = np.divmod(uniforms([allocation.key], first, size) * allocation.groups, 1)
    copies = np.minimum(spans.astype(int) + (extra < spans % 1), allocation.groups) * (weights > 0)
    sent = np.repeat(np.arange(size), copies)
    groups = (starts[sent] + np.arange(len(sent)) - np.searchsorted(sent, sent)) % allocation.groups
    sent, groups = sent[groups < allocation.used], groups[groups < allocation.used]
    values = reader.target(y).values
    return np.column_stack(
        [groups, first + sent, (weights / spans)[sent], values[sent], rows[sent]]
    )


def _grow(
    allocation: Allocation, members: list[int], reader: Reader, table: Floats
) -> list[FlatTree]:
    if not len(table):
        raise ValueError("Too few rows have weight to give each group some. Drop the others.")
    forest, like = copy.copy(reader.forest), reader.target(reader.labels)
    weights, values, rows = np.split(table[:, 1:], [1, 1 + forest.n_outputs_], axis=1)
    target = Target(contiguous(values, like.values.dtype), np.zeros(len(rows), bool), like.classes)
    training = forest._reader.constrained(Training(contiguous(rows), forest._schema_, target))
    forest.max_samples = allocation.draws
    if reader.class_weight is not None:  # it is already in the rows' weights
        forest.class_weight = None
    plan = forest._plan(
        allocation.key, training, None if (weights == 1).all() else weights[:, 0].copy()
    )
    return forest._grown(training, Batch(plan, members))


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
