import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_random_state

from bosket._data import as_dense, dense, without_serial_numbers, without_written_in
from bosket._parameters import NONE, integer
from bosket._result import Result
from bosket._typing import Data, Floats, Integers, RandomStateLike, is_sparse
from bosket.analysis._answers import basis_of
from bosket.analysis._cells import percent
from bosket.analysis._segments import Names, read_segments
from bosket.tree import DecisionTreeClassifier
from bosket.tree._decisions import ROUNDING, first_largest
from bosket.tree._flat import summary_values
from bosket.tree._sql import DialectName
from bosket.tree._training import Training

_HELD_OUT = 0.25
_POOR = 0.8


@dataclass(frozen=True, repr=False, eq=False)
class Explanation(Result):
    """The result of `explain`.

    Attributes
    ----------
    table : Table
        The rules of `tree`. Its sizes count the samples on which the tree was grown.
    tree : DecisionTreeClassifier
        The surrogate tree, with all its exports.
    fidelity : float
        The fraction of the held-out samples that the rules put in their own cluster.
    """

    tree: DecisionTreeClassifier
    fidelity: float

    def to_sql(self, *, dialect: DialectName | None = None) -> str:
        """Write an SQL expression that assigns a sample to its cluster by the rules.

        Parameters
        ----------
        dialect : str, default=None
            The SQL dialect: "sqlite", "duckdb", "postgres", "mysql", "tsql", "bigquery",
            "snowflake", "spark" or "clickhouse". With None, each of these either reads the
            expression alike or rejects it, and names and categories must be plain ASCII.

        Returns
        -------
        sql : str
            The expression, for use in a SELECT list.
        """
        return self.tree.to_sql(dialect=dialect)


def explain(
    X: Data,
    labels: Any,
    *,
    max_rules: int | None = None,
    sample_weight: Data | None = None,
    names: Names = None,
    categorical_features: Data | None = None,
    random_state: RandomStateLike = 0,
) -> Explanation:
    """Find a few rules that tell the clusters apart, from a small surrogate decision tree.

    A quarter of the samples is held out to measure the fidelity. On the rest, the smallest tree is
    chosen that does about as well as any of up to `max_rules` leaves.

    Parameters
    ----------
    X : {array-like, data frame} of shape (n_samples, n_features)
        The samples. Features may be numeric or categorical, and may have missing values.
    labels : array-like of shape (n_samples,), or a fitted clusterer or pipeline
        The cluster of each sample, or the model that gives it. Negative labels are noise. Noise is
        left out, so the rules put every sample in some cluster.
    max_rules : int, default=None
        The largest number of rules. None is three for each cluster.
    sample_weight : array-like of shape (n_samples,), default=None
        Non-negative weights. None gives every sample a weight of 1.
    names : list or dict, default=None
        Names for the clusters, in the order of their labels or keyed by label.
    categorical_features : list of str, int or bool, default=None
        Further features to treat as nominal, such as integer codes, given by name, by index or as a
        mask. Strings, booleans and categorical dtypes are always categorical.
    random_state : int or RandomState, default=0
        Seeds the choice of the held-out samples.

    Returns
    -------
    explanation : Explanation
        It has the rules in `table`, their `fidelity`, the `tree` and `to_sql()`.

    See Also
    --------
    describe : Says in words what sets each cluster apart.
    typing_tool : Finds a few questions that assign new respondents.

    Examples
    --------
    >>> explanation = explain([[at % 2 * 10] for at in range(40)], [0, 1] * 20)
    >>> explanation.table["rule"].tolist(), explanation.fidelity
    (['x0 <= 5', 'x0 > 5'], 1.0)
    """
    (NONE | integer(2)).check("max_rules", max_rules)
    clusters = read_segments(X, labels, sample_weight, names)
    rows = np.flatnonzero(clusters.codes >= 0)
    if len(clusters) < 2 or len(rows) < 8:
        raise ValueError("explain needs two clusters or more, and at least 8 rows in clusters.")
    random = check_random_state(random_state)
    # Numbered by their first rows, the clusters get the same samples and ties under any names.
    order = np.argsort(np.unique(clusters.codes[rows], return_index=True)[1])
    truth = np.argsort(order)[np.maximum(clusters.codes, 0)]

    # Rows are left out by giving them no weight, so that X is passed on just as it came.
    def only(chosen: Integers) -> Floats:
        weights = np.zeros(len(truth))
        weights[chosen] = clusters.weights[chosen]
        return weights

    def grow(leaves: int, chosen: Integers) -> DecisionTreeClassifier:
        tree = DecisionTreeClassifier(
            max_leaf_nodes=leaves,
            categorical_features=categorical_features,
            random_state=0,
        )
        with tree._job():
            training, weights, _ = tree._problem(X, truth, only(chosen))
            training = _anonymous(training, labels, clusters.weights)
            settings = tree._settings(training, len(training.schema.usable))
            return tree._grow(training, weights, settings, tree._key())

    def fidelity(tree: DecisionTreeClassifier, chosen: Integers) -> float:
        return float(np.average(tree.predict(X) == truth, weights=only(chosen)))

    training, held_out = _split(rows, truth, random)
    growing, judging = _split(training, truth, random)
    most = max_rules or 3 * len(clusters)
    sizes = np.unique(np.geomspace(min(len(clusters), most), most, 8).round().astype(int)).tolist()
    trials = np.array([fidelity(grow(leaves, growing), judging) for leaves in sizes])
    error = np.sqrt(trials.max() * (1 - trials.max()) / len(judging))
    tree = grow(sizes[np.argmax(trials >= trials.max() - max(error, 0.01))], training)

    found = fidelity(tree, held_out)
    tree = copy.copy(tree)  # without the predictor that it has cached
    _rename_classes(tree, clusters.names, order)
    _round_thresholds(tree, X)
    guess = clusters.sizes.max() / clusters.sizes.sum()
    verdict = (
        f"{tree.get_n_leaves()} rules put {percent(found)} of {len(held_out):,} held-out rows in "
        f"their own cluster; naming the largest cluster would get {percent(guess)}."
    )
    if found < _POOR or found <= guess:
        verdict += " So few rules do not capture these clusters."
    rules = tree.rules()
    if lost := [
        name for name in np.asarray(tree.classes_).tolist() if name not in rules["prediction"]
    ]:
        verdict += f" No rule gives cluster {', '.join(map(str, lost))}."
    if clusters.has_noise:
        verdict += f" The {1 - clusters.coverage:.0%} of the rows that are noise are left out."
    return Explanation(verdict, rules, tree, found)


def _anonymous(training: Training, model: Any, weights: Floats) -> Training:
    """Without written-in texts and serial numbers, so that no rule names a respondent."""
    if is_sparse(training.rows):
        return training
    rows, schema = without_written_in(dense(training.rows), training.schema, weights)
    schema = without_serial_numbers(rows, schema, basis_of(model, schema) or ())
    return replace(training, rows=rows, schema=schema)


def _rename_classes(tree: Any, names: NDArray[Any], order: Integers) -> None:
    """Class i becomes names[order[i]], with the classes sorted as those of any tree are."""
    if len(set(map(type, names))) > 1:  # the classes of a tree are of one type
        names = names.astype(str)
    own = names[order[tree.classes_]]
    places, values = np.argsort(own), summary_values(tree.tree_).copy()
    # The first class wins a tie, so a winner that is no longer first needs a lead.
    winners = first_largest(values, ROUNDING)
    overtaken = np.flatnonzero(places[first_largest(values[:, places], ROUNDING)] != winners)
    values[overtaken, winners[overtaken]] += 4 * ROUNDING
    tree.tree_ = tree.tree_ | {"values": np.ascontiguousarray(values[:, places])}
    tree._class_order_ = np.argsort(order[tree.classes_][places])
    tree.classes_ = own[places]


def _round_thresholds(tree: Any, X: Data) -> None:
    """Give each the fewest digits, from three, that part the rows of X as it does."""
    rows, nodes = tree._reader.rows(X), tree.tree_["nodes"].copy()
    for node in np.flatnonzero(np.isfinite(nodes["threshold"]) & (nodes["column"] >= 0)):
        threshold, at = nodes["threshold"][node], nodes["column"][node]
        if tree._schema_.holds_numbers[at]:
            values = as_dense(rows[:, [at]])
            low = values[values <= threshold].max(initial=-np.inf)
            high = values[values > threshold].min(initial=np.inf)
            precision = np.float32 if tree._schema_.float32[at] else float
            shorter = (float(precision(f"{threshold:.{digits}g}")) for digits in range(3, 16))
            nodes["threshold"][node] = next((t for t in shorter if low < t < high), threshold)
    tree.tree_ = tree.tree_ | {"nodes": nodes}


def _split(
    rows: Integers, codes: Integers, random: np.random.RandomState
) -> tuple[Integers, Integers]:
    """Hold out a share of each cluster."""
    shuffled = random.permutation(rows)
    by_cluster = shuffled[np.argsort(codes[shuffled], kind="stable")]
    held = np.diff(np.floor(np.arange(len(rows) + 1) * _HELD_OUT)) > 0
    return by_cluster[~held], by_cluster[held]
