import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import check_random_state

from bosket import _core
from bosket._data import (
    NUMERIC,
    Clusters,
    Schema,
    dense,
    open_table,
    read_table,
    read_weights,
    row_frequencies,
)
from bosket._job import job
from bosket._result import Result
from bosket._table import Table
from bosket._typing import Data, Integers, RandomStateLike, Reals, Rows
from bosket.analysis._problem import Problem
from bosket.analysis._select_k import select_k
from bosket.density import HDBSCAN
from bosket.grid import STING, WaveCluster
from bosket.hierarchy import AgglomerativeClustering, Birch
from bosket.metrics import adjusted_mutual_info_score
from bosket.model import CLASSIT, COBWEB, GaussianMixture
from bosket.model._concept_tree import MOST_LEVELS
from bosket.partition import CLARA, KMeans, KMedoids
from bosket.spectral import SpectralClustering
from bosket.subspace import PROCLUS

_TRIAL_ROWS = 2000
_NEIGHBORS = 10
_COUNTS = range(2, 13)
# Below this silhouette, PROCLUS may only have cut a cloud along a few columns.
_CLEAR_SUBSPACES = 0.75


@dataclass(frozen=True)
class _Shape:
    rows: int
    columns: int
    mixed: bool  # it has levels or missing values
    levels: dict[int, int]  # how many, for each column that is not numeric
    has_empty_rows: bool

    @classmethod
    def of(cls, rows: Reals, schema: Schema) -> "_Shape":
        mixed = not schema.holds_numbers.all() or schema.has_missing.any()
        counts = schema.level_counts()
        levels = {at: int(counts[at]) for at in np.flatnonzero(schema.kinds != NUMERIC).tolist()}
        return cls(
            len(rows),
            len(schema),
            bool(mixed),
            levels,
            bool(mixed and np.isnan(rows).all(axis=1).any()),
        )

    @property
    def suits_grids(self) -> bool:
        return not self.mixed and self.columns <= 4 and self.rows >= 100_000

    @property
    def suits_concepts(self) -> bool:
        return self.mixed and max(self.levels.values(), default=0) <= MOST_LEVELS

    @property
    def metric(self) -> str:
        return "gower" if self.mixed else "euclidean"

    @property
    def affords(self) -> float:
        """About how many rows a method that searches for neighbours manages in a minute."""
        return 50_000 if self.mixed else 200_000 if self.columns > 8 else 5_000_000


# When a method is a candidate, how it is set up, and what it is good for.
_RULES: list[tuple[Callable[[_Shape], bool], Callable[[_Shape], Any], str]] = [
    (lambda X: not X.mixed, lambda X: KMeans(n_init=10), "compact groups"),
    (
        lambda X: not X.mixed and X.rows >= 10 * X.columns and X.columns <= 40,
        lambda X: GaussianMixture(n_init=2),
        "groups that overlap, or differ in shape and size",
    ),
    (
        lambda X: X.rows <= X.affords,
        lambda X: HDBSCAN(metric=X.metric),
        "odd shapes, and noise between them",
    ),
    (
        lambda X: not X.mixed and X.rows <= X.affords / 5,
        lambda X: SpectralClustering(affinity="nearest_neighbors", n_neighbors=_NEIGHBORS),
        "rings and other connected shapes",
    ),
    (
        lambda X: not X.mixed and X.rows <= X.affords / 5,
        lambda X: AgglomerativeClustering(),
        "nested groups",
    ),
    (
        lambda X: not X.mixed and X.rows > X.affords / 5,
        lambda X: Birch(threshold=0, max_subclusters=5000),
        "nested groups among very many rows",
    ),
    (
        lambda X: not X.mixed and 6 <= X.columns <= 1000,
        lambda X: PROCLUS(),
        "groups that show in a few of many columns",
    ),
    (
        lambda X: X.suits_grids,
        lambda X: STING(),
        "odd shapes and noise among very many rows, and queries on regions",
    ),
    (
        lambda X: X.suits_grids and X.columns in (2, 3),
        lambda X: WaveCluster(),
        "odd shapes in heavy noise among very many rows",
    ),
    (
        lambda X: X.mixed and X.rows <= 20_000,
        lambda X: KMedoids(metric="gower"),
        "compact groups in mixed columns",
    ),
    (
        lambda X: X.mixed and X.rows > 20_000,
        lambda X: CLARA(metric="gower"),
        "compact groups among very many mixed rows",
    ),
    (
        lambda X: X.mixed and X.rows <= 20_000 and not X.has_empty_rows,
        lambda X: AgglomerativeClustering(metric="gower", linkage="average"),
        "nested groups in mixed columns",
    ),
    (
        lambda X: X.suits_concepts and len(X.levels) == X.columns,
        lambda X: COBWEB(),
        "a taxonomy of nominal rows",
    ),
    (
        lambda X: X.suits_concepts and len(X.levels) < X.columns,
        lambda X: CLASSIT(),
        "a taxonomy of mixed rows",
    ),
]


class _Trial(NamedTuple):
    estimator: Any  # set up for all rows
    model: Any  # fitted to the sample
    labels: Integers
    purpose: str


@dataclass(frozen=True, repr=False, eq=False)
class Recommendation(Result):
    """`estimators` are configured and unfitted, in the order of `table`; `best` is the first."""

    estimators: list[Any]

    @property
    def best(self) -> Any:
        return self.estimators[0]


def recommend(
    X: Data, *, sample_weight: Data | None = None, random_state: RandomStateLike = 0
) -> Recommendation:
    """Which methods suit a table, set up for it and ranked by a trial on 2,000 of its rows.

    Rules pick the candidates by the table's size and kinds of columns. Each finds its own number of
    clusters; one that must be told tries up to 12. The ranking weighs how compact the clusters
    are, whether gaps part them, how far the other candidates agree, and how much is left as noise.
    It is a first guess: test it with `select_k` and `stability`.

    Parameters
    ----------
    X : a table of any kinds of columns
        With levels or missing values, distances are Gower's. If one column's spread is over ten
        times the typical one, the methods come in a pipeline that standardises the columns.
    sample_weight : array-like, default=None
    random_state : int, RandomState or None, default=0

    Returns
    -------
    Recommendation
        `.best`, `.estimators`, and `.table` with the reasons.

    Examples
    --------
    >>> rows = np.random.default_rng(0).normal(np.arange(300)[:, None] % 3 * [20, 20])
    >>> len(set(recommend(rows).best.fit_predict(rows)))
    3
    """
    random = check_random_state(random_state)
    source = open_table(X)
    frequencies = row_frequencies(read_weights(sample_weight, source.shape[0]), "relative")
    shape = _Shape.of(*read_table(source, frequencies=frequencies))
    # A sample of the rows says nothing of how often each was observed.
    problem = Problem.of(KMedoids(metric=shape.metric), source, sample_weight, "relative")
    sample = problem.sample(_TRIAL_ROWS, random)
    if len(sample) < 2 * _NEIGHBORS:
        raise ValueError(f"recommend needs {2 * _NEIGHBORS} rows, but n_samples={len(sample)}.")
    spreads = np.zeros(1) if shape.mixed else dense(sample.rows).std(axis=0, dtype=np.float64)
    scaled = spreads.any() and spreads.max() > 10 * np.quantile(
        spreads[spreads > 0], 0.5, method="lower"
    )
    if scaled:
        scaler = StandardScaler().set_output(transform="default")
        sample = replace(sample, rows=scaler.fit_transform(sample.rows))

    with warnings.catch_warnings(action="ignore"):
        trials = list(_trials(shape, sample, random))
    table = _judge(sample, trials)
    order = np.argsort(-table["score"], kind="stable")
    estimators = [
        make_pipeline(StandardScaler(), trials[at].estimator) if scaled else trials[at].estimator
        for at in order
    ]
    columns = {
        "method": [type(trials[at].estimator).__name__ for at in order],
        **{name: values[order] for name, values in table.items()},
        "suits": [trials[at].purpose for at in order],
    }
    verdict = f"Try {' '.join(repr(trials[order[0]].estimator).split())}"
    verdict += ", on standardised columns since their spreads differ widely." if scaled else "."
    if PROCLUS.__name__ in columns["method"]:  # its trial has shown that there are clusters
        verdict += (
            " The clusters show in a few columns each, so see also FIRES for heavy noise, CLIQUE"
            " for readable ranges, and HiSC for nested flats."
        )
    elif table["gaps"].max() < 0.5:  # these may be mere cuts through one cloud
        plain = sample.estimator if shape.mixed else KMeans(n_init=3)
        test = select_k(
            plain.set_params(random_state=0),
            sample.rows,
            range(2, 9),
            sample_weight=sample.weights,
            weight_type="relative",
        )
        verdict += " But the rows show no sign of clusters." * (test.k == 1)
    return Recommendation(verdict, Table(columns), estimators)


def _trials(shape: _Shape, sample: Problem, random: np.random.RandomState) -> Iterator[_Trial]:
    for applies, build, purpose in _RULES:
        if not applies(shape):
            continue
        estimator = build(shape)
        if "random_state" in estimator.get_params():
            estimator.set_params(random_state=random.randint(1000))
        trial = clone(estimator)
        if isinstance(trial, COBWEB | CLASSIT):  # the sample holds levels as numbers
            trial.set_params(categorical_features=list(shape.levels))
        elif shape.mixed:
            trial.set_params(metric=sample.estimator.metric)
        problem = replace(sample, estimator=trial)

        if isinstance(estimator, HDBSCAN):
            least = max(5, len(sample) // 40)
            near = min(least, _NEIGHBORS)
            model, labels = problem.fit(min_cluster_size=least, min_samples=near)
            growth = shape.rows / len(sample)
            estimator.set_params(
                min_cluster_size=round(least * growth), min_samples=round(near * min(growth, 5))
            )
        elif isinstance(estimator, SpectralClustering):
            model, labels = problem.fit(n_clusters="auto")
            estimator.set_params(n_clusters=len(np.unique(labels)))
        elif isinstance(estimator, STING | WaveCluster | COBWEB | CLASSIT):
            model, labels = problem.fit()
        else:
            choice = select_k(
                trial,
                sample.rows,
                _COUNTS,
                sample_weight=sample.weights,
                weight_type="relative",
                n_references=0,
            )
            model, labels = choice.best, choice.best.predict(sample.rows)
            estimator.set_params(
                **{"n_components" if hasattr(trial, "bic") else "n_clusters": choice.k}
            )
        if not isinstance(model, PROCLUS) or _shows_subspaces(sample, model):
            yield _Trial(estimator, model, labels, purpose)


def _shows_subspaces(sample: Problem, model: PROCLUS) -> bool:
    """Whether most columns are irrelevant to clusters that are clear in the others."""
    # Rows also look tight in a column that mostly holds one value.
    used = dense(sample.rows)[
        :, sorted({dim for cluster in model.clusters_ for dim in cluster.dims})
    ]
    repeated = np.mean([np.unique(column, return_counts=True)[1].max() for column in used.T])
    return bool(
        model.n_dims_ <= sample.rows.shape[1] / 2
        and repeated < len(sample) / 4
        and sample.silhouette(model, model.labels_) >= _CLEAR_SUBSPACES
    )


def _judge(sample: Problem, trials: list[_Trial]) -> dict[str, Any]:
    neighbors, rows = _neighbors(sample, sample.rows), []
    labellings = [trial.labels for trial in trials]
    for _, model, labels, _ in trials:
        clusters = Clusters.read(labels, len(sample), sample.weights)
        agreements = [
            adjusted_mutual_info_score(
                labels[both],
                other[both],
                sample_weight=clusters.weights[both],
                weight_type="relative",
            )
            for other in labellings
            if other is not labels and (both := (labels >= 0) & (other >= 0)).any()
        ]
        row = {
            "clusters": len(clusters),
            "noise": round(1 - clusters.coverage, 12) + 0.0,
            "silhouette": np.nan_to_num(sample.silhouette(model, labels)),
            "gaps": _gaps(clusters, _own_neighbors(sample, model, neighbors)),
            "agreement": clusters.coverage * np.mean(agreements or [0]),
        }
        rows.append(row | {"score": _score(clusters, row)})
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


def _neighbors(sample: Problem, rows: Rows) -> Integers:
    with job("recommend", None):
        view = sample.distance.metric(rows)
        return _core.NearestNeighbors(view).find(view, _NEIGHBORS + 1)[0][:, 1:]


def _own_neighbors(sample: Problem, model: Any, neighbors: Integers) -> Integers:
    """A row of a subspace cluster has its neighbours in that cluster's columns."""
    neighbors = neighbors.copy()
    for cluster in getattr(model, "clusters_", ()):
        within = _neighbors(sample, dense(sample.rows).take(cluster.dims, axis=1))
        neighbors[cluster.rows] = within[cluster.rows]
    return neighbors


def _gaps(clusters: Clusters, neighbors: Integers) -> float:
    """Near 1 if hardly any neighbours lie outside their row's cluster; near 0 if 5% of them do."""
    if len(clusters) < 2:
        return 0.0
    leaks = clusters.totals((clusters.codes[neighbors] != clusters.codes[:, None]).mean(axis=1))
    return clusters.coverage * round(float(np.exp(-np.mean(leaks / clusters.sizes) / 0.015)), 4)


def _score(clusters: Clusters, measures: dict[str, Any]) -> float:
    if len(clusters) < 2:
        return 0.0
    shares = clusters.sizes / clusters.sizes.sum()
    # Of results that follow the gaps, the one that finds more of them is better.
    gaps = measures["gaps"] * np.sqrt(1 - shares @ shares)
    merit = (measures["silhouette"] + 2 * gaps + 2 * measures["agreement"]) / 5
    # Splitting off a few outliers scores well on every index, and is no clustering.
    return float(merit * min(1, 5 * (1 - shares.max())))
