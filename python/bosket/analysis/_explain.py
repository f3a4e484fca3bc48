from dataclasses import dataclass

import numpy as np
from sklearn.utils import check_random_state

from bosket._data import Clusters, open_table
from bosket._parameters import NONE, integer
from bosket._typing import Data, Floats, Integers, RandomStateLike
from bosket.analysis._result import Result
from bosket.tree import DecisionTreeClassifier

_HELD_OUT = 0.25
_POOR = 0.8


@dataclass(frozen=True, repr=False, eq=False)
class Explanation(Result):
    """`table` holds the rules of `tree`, and `fidelity` is the share of new rows they get right."""

    tree: DecisionTreeClassifier
    fidelity: float

    def to_sql(self, *, dialect: str | None = None) -> str:
        """An SQL expression for a row's cluster. `dialect` is as for a tree's `to_sql`."""
        return self.tree.to_sql(dialect=dialect)


def explain(
    X: Data,
    labels: Data,
    *,
    max_rules: int | None = None,
    sample_weight: Data | None = None,
    categorical_features: Data | None = None,
    random_state: RandomStateLike = 0,
) -> Explanation:
    """A few rules that tell the clusters apart, from a small decision tree.

    A quarter of the rows is held out to measure the fidelity. On the rest, the smallest tree is
    chosen that does about as well as any of up to `max_rules` leaves.

    Parameters
    ----------
    X, labels, sample_weight, categorical_features
        As for `describe`. Noise is left out, so the rules put every row in some cluster.
    max_rules : int, default=None
        None is three for each cluster.
    random_state : int, RandomState or None, default=0

    Returns
    -------
    Explanation
        `.table`, `.fidelity`, `.to_sql()`, and the `.tree` with all its exports. The table counts
        the rows that the tree was grown on.

    Examples
    --------
    >>> explanation = explain([[at % 2 * 10] for at in range(40)], [0, 1] * 20)
    >>> explanation.table["rule"].tolist(), explanation.fidelity
    (['x0 <= 5', 'x0 > 5'], 1.0)
    """
    (NONE | integer(2)).check("max_rules", max_rules)
    clusters = Clusters.read(labels, open_table(X).shape[0], sample_weight)
    rows = np.flatnonzero(clusters.codes >= 0)
    if len(clusters) < 2 or len(rows) < 8:
        raise ValueError("explain needs two clusters or more, and at least 8 rows in clusters.")
    random = check_random_state(random_state)
    # Rows are left out by giving them no weight, so that X is passed on just as it came.
    names = clusters.names
    if len(set(map(type, names))) > 1:  # the classes of a tree are of one type
        names = names.astype(str)
    truth = names[np.maximum(clusters.codes, 0)]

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
        return tree.fit(X, truth, sample_weight=only(chosen))

    def fidelity(tree: DecisionTreeClassifier, chosen: Integers) -> float:
        return float(np.average(tree.predict(X) == truth, weights=only(chosen)))

    training, held_out = _split(rows, clusters, random)
    growing, judging = _split(training, clusters, random)
    most = max_rules or 3 * len(clusters)
    sizes = np.unique(np.geomspace(min(len(clusters), most), most, 8).round().astype(int)).tolist()
    trials = np.array([fidelity(grow(leaves, growing), judging) for leaves in sizes])
    error = np.sqrt(trials.max() * (1 - trials.max()) / len(judging))
    tree = grow(sizes[np.argmax(trials >= trials.max() - max(error, 0.01))], training)

    found = fidelity(tree, held_out)
    guess = clusters.sizes.max() / clusters.sizes.sum()
    verdict = (
        f"{tree.get_n_leaves()} rules put {found:.0%} of {len(held_out):,} held-out rows in their "
        f"own cluster; naming the largest cluster would get {guess:.0%}."
    )
    if found < _POOR or found <= guess:
        verdict += " So few rules do not capture these clusters."
    rules = tree.rules()
    if lost := [name for name in names.tolist() if name not in rules["prediction"]]:
        verdict += f" No rule gives cluster {', '.join(map(str, lost))}."
    if clusters.coverage < 1 - 1e-9:
        verdict += f" The {1 - clusters.coverage:.0%} of the rows that are noise are left out."
    return Explanation(verdict, rules, tree, found)


def _split(
    rows: Integers, clusters: Clusters, random: np.random.RandomState
) -> tuple[Integers, Integers]:
    """Hold out a share of each cluster."""
    shuffled = random.permutation(rows)
    by_cluster = shuffled[np.argsort(clusters.codes[shuffled], kind="stable")]
    held = np.diff(np.floor(np.arange(len(rows) + 1) * _HELD_OUT)) > 0
    return by_cluster[~held], by_cluster[held]
