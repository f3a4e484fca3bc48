"""`recommend`: `_sample` prepares the rows, `_candidates` clusters them, and `_ranking` judges."""

import warnings
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.utils import check_random_state

from bosket._data import Clusters
from bosket._job import job
from bosket._parameters import integer
from bosket._result import Result
from bosket._table import Table
from bosket._typing import Data, Integers, RandomStateLike, is_sparse
from bosket.analysis._problem import Problem, fit_labels
from bosket.analysis._recommend._candidates import Search, Trial
from bosket.analysis._recommend._embeddings import Embeddings
from bosket.analysis._recommend._ranking import Consensus, adjusted_rand_indices
from bosket.analysis._recommend._sample import Sample
from bosket.analysis._select_k import select_k
from bosket.model import LatentClasses
from bosket.partition import KMeans
from bosket.prepare import Prepare

_MOST_CLUSTERS = 200
_SURE = 0.8  # a score
_CLEAR_GAP, _CLEAR_VALLEYS = 0.75, 0.4
_TEST_ROWS = 800
_MOST_CHECKS = 4
_MOST_NAMED = 8
_NO_CLUSTERS = (
    "But the rows show no sign of clusters. To divide them all the same, see "
    "select_k(purpose='segment')."
)
# Of methods that score alike, the first is the simplest to use: it keeps no rows, or is quicker.
_PURPOSES = {
    "KMeans": "compact groups",
    "LatentClasses": "answers to questions, some of them skipped",
    "GaussianMixture": "groups that overlap, or differ in shape and size",
    "PROCLUS": "groups that show in a few of many features",
    "KMedoids": "compact groups in mixed features",
    "CLARA": "compact groups among very many mixed rows",
    "Genie": "odd shapes, also with outliers",
    "HDBSCAN": "odd shapes, and noise between them",
    "AgglomerativeClustering": "nested groups",
    "Birch": "nested groups among very many rows",
    "SpectralClustering": "connected groups in many features",
    "Leiden": "embeddings, and topics within topics",
    "STING": "odd shapes and noise among very many rows",
    "WaveCluster": "odd shapes in heavy noise among very many rows",
    "COBWEB": "a taxonomy of nominal rows",
    "CLASSIT": "a taxonomy of mixed rows",
}


@dataclass(frozen=True, repr=False, eq=False)
class Recommendation(Result):
    """The result of `recommend`.

    Attributes
    ----------
    best : estimator
        The first of `estimators`.
    estimators : list of estimators
        Configured and unfitted, in the order of `table`. Each is a pipeline that starts with
        `Prepare`, unless the method needs none.
    in_doubt : bool
        Whether the best score is low, or the data show no sign of clusters.
    table : Table
        The best clustering of each method, with its score.
    """

    estimators: list[Any]
    in_doubt: bool

    @property
    def best(self) -> Any:
        return self.estimators[0]


@dataclass(frozen=True, eq=False)
class _Offer:
    trial: Trial
    labels: Integers  # of the sample
    score: float
    checked_rows: int = 0

    @property
    def method(self) -> str:
        return type(self.trial.estimator).__name__

    @property
    def rank(self) -> tuple[bool, float, int]:
        """PROCLUS leads if its clusters come back, as it also tells their columns."""
        leads = self.method == "PROCLUS" and self.score >= _SURE
        return not leads, -round(self.score, 3), [*_PURPOSES].index(self.method)


def recommend(
    X: Data,
    k: int | Iterable[int] | None = None,
    *,
    sample_weight: Data | None = None,
    random_state: RandomStateLike = 0,
) -> Recommendation:
    """Choose a clustering method, a scaling and a number of clusters for a table.

    The methods that suit the table cluster a subsample of it, under up to four scalings by
    `Prepare`. A clustering is plausible if empty space or low density separates its clusters, if it
    is the mixture with the lowest BIC, or if other methods find it too. The first choice agrees
    best with the plausible ones, also when it is refitted on all samples or on a large subsample.
    The units of the features do not affect it.

    Embeddings are the exception. They are recognised by 32 features or more and samples of equal
    norm, or by 96 or more on one scale and clear communities. They get `Leiden` under the cosine
    metric, unscaled, and the score is the agreement with a second run.

    Parameters
    ----------
    X : {array-like, data frame} of shape (n_samples, n_features)
        The samples. Features may be numeric or categorical, and may have missing values.
    k : int or iterable of int, default=None
        The number of clusters, or those to choose from. None is 2 to 200.
    sample_weight : array-like of shape (n_samples,), default=None
        Non-negative weights. None gives every sample a weight of 1.
    random_state : int or RandomState, default=0
        Seeds the subsample and the methods.

    Returns
    -------
    recommendation : Recommendation
        `best` is the chosen estimator, ready to fit, and `table` has each method's best clustering.

    See Also
    --------
    select_k : Chooses the number of clusters.
    Prepare : Scales and encodes a raw table.

    Examples
    --------
    >>> rows = np.random.default_rng(0).normal(np.arange(300)[:, None] % 3 * [20, 20])
    >>> len(set(recommend(rows).best.fit_predict(rows)))
    3
    """
    if is_sparse(X):
        raise TypeError(
            "recommend needs a dense table. For sparse text, use Leiden(metric='cosine')."
        )
    random, asked = check_random_state(random_state), _read_counts(k)
    with job("recommend", None), warnings.catch_warnings(action="ignore"):
        if embeddings := Embeddings.of(X, sample_weight, random):
            return _for_embeddings(embeddings, asked, random.randint(1000))
        sample = Sample.of(X, sample_weight, asked[0] if asked else 2, random)
        allowed = _allowed(sample, asked)
        trials = Search(sample, allowed, random.randint(1000)).trials()
        consensus = Consensus(sample, [each for each in trials if each.n_clusters in allowed])
        offers = _verified(sample, consensus, allowed)
        is_cloud = _is_one_cloud(sample, consensus, offers[0])
        table = _table(sample, offers)
    estimators = [_estimator(sample, offer.trial) for offer in offers]
    verdict = _verdict(sample, consensus, offers[0], estimators[0], is_cloud)
    return Recommendation(verdict, table, estimators, is_cloud or offers[0].score < _SURE)


def _for_embeddings(sample: Embeddings, asked: list[int], seed: int) -> Recommendation:
    estimators, found = zip(*sample.trials(asked, seed), strict=True)
    weights = np.ones(len(sample.rows)) if sample.weights is None else sample.weights
    scores = adjusted_rand_indices(sample.second_opinion(estimators[0], seed + 1), found, weights)
    problem = Problem.of(estimators[1], sample.rows, sample.weights, "relative")
    rows = [
        _row(type(estimator).__name__, labels, "none", problem, score)
        for estimator, labels, score in zip(estimators, found, scores.tolist(), strict=True)
    ]
    lines = [
        f"Try {estimators[0]!r}.",
        f"The rows look like embeddings. It was tried on {_rows_of(len(weights), sample.n_rows)} "
        "rows.",
        _NO_CLUSTERS if sample.is_cloud else "For coarser or finer clusters, see its cut method.",
    ]
    if not sample.is_cloud and scores[0] < _SURE:
        lines.append("This is in doubt: another random_state gives other clusters.")
    in_doubt = bool(sample.is_cloud or scores[0] < _SURE)
    return Recommendation("\n".join(lines), _table_of(rows), [*estimators], in_doubt)


def _read_counts(k: Any) -> list[int]:
    counts = [] if k is None else list(k) if isinstance(k, Iterable) else [k]
    if k is not None and not (all(map(integer(1).allows, counts)) and max(counts, default=0) > 1):
        raise ValueError(
            f"k must be 2 or more clusters, or a range such as range(3, 9), not {k!r}."
        )
    return sorted({int(count) for count in counts if count > 1})


def _allowed(sample: Sample, asked: list[int]) -> list[int]:
    distinct = min(len(scaling.points) for scaling in sample.scalings)
    if asked and asked[0] > min(distinct, len(sample) - 1):
        raise ValueError(f"k={asked[0]} is too many clusters for {distinct:,} distinct rows.")
    most = min(distinct, max(len(sample) // 5, asked[0] if asked else 2))
    return [count for count in asked or range(2, _MOST_CLUSTERS + 1) if count <= most]


def _verified(sample: Sample, consensus: Consensus, allowed: list[int]) -> list[_Offer]:
    """Each method's best. The first has kept its lead when fitted as the user will fit it."""
    offers: list[_Offer] = []
    for trial in consensus.ranked:
        same = sum(type(offer.trial.estimator) is type(trial.estimator) for offer in offers)
        if trial.is_offered and same < 3:
            offers.append(_Offer(trial, trial.labels, consensus.score(trial.labels)))
    offers.sort(key=lambda offer: offer.rank)
    while not offers[0].checked_rows:
        offers[0] = _refitted(sample, consensus, offers[0].trial, allowed)
        offers.sort(key=lambda offer: offer.rank)
        passed = [offer for offer in offers if offer.checked_rows and offer.score > -1]
        if (
            len(passed) == _MOST_CHECKS
        ):  # nothing comes back, so the unchecked leaders are no better
            offers = offers[offers.index(passed[0]) :]
    best: dict[str, _Offer] = {}
    for offer in offers:
        best.setdefault(offer.method, offer)
    return [offer for at, offer in enumerate(best.values()) if at == 0 or offer.score > -1]


def _refitted(sample: Sample, consensus: Consensus, trial: Trial, allowed: list[int]) -> _Offer:
    chosen = sample.order[: max(len(sample), 100_000 if sample.n_columns <= 8 else 20_000)]
    rows, model = np.sort(chosen), clone(trial.estimator)
    if "min_cluster_size" in model.get_params() and model.min_cluster_size:
        share = len(rows) / len(sample.order)
        model.set_params(min_cluster_size=max(round(model.min_cluster_size * share), 2))
    prepare = _prepare_of(sample, trial)
    try:
        found = fit_labels(model, prepare._apply(sample.table[rows]), sample.weights_of(rows))
    except ValueError:  # such as a mixture that collapses
        return _Offer(trial, trial.labels, -1, len(rows))
    labels = found[np.searchsorted(rows, chosen[: len(sample)])]
    is_allowed = len(np.unique(found[found >= 0])) in allowed
    return _Offer(trial, labels, consensus.score(labels) if is_allowed else -1, len(rows))


def _prepare_of(sample: Sample, trial: Trial) -> Prepare:
    return (sample.coded if trial.is_coded else trial.scaling).prepare


def _estimator(sample: Sample, trial: Trial) -> Any:
    prepare = _prepare_of(sample, trial)
    estimator = clone(trial.estimator)
    if not trial.is_coded or prepare._changes_numbers(sample.schema):
        return make_pipeline(clone(prepare), estimator)
    # On the table itself, the model has the names of the columns and of their levels.
    is_gower = hasattr(estimator, "metric")
    return estimator.set_params(
        **{"metric": "gower"} if is_gower else {"categorical_features": None}
    )


def _is_one_cloud(sample: Sample, consensus: Consensus, best: _Offer) -> bool:
    """Without a clear gap or valley, the clusters may be mere cuts, and are tested as such."""
    evidence = consensus.evidence[best.trial]
    is_clear = evidence.narrowest_gap > _CLEAR_GAP or evidence.valleys > _CLEAR_VALLEYS
    if (is_clear and not sample.has_answers) or consensus.has_subspaces:
        return False
    weights = sample.weights_of(sample.order[: min(len(sample), _TEST_ROWS)])
    if sample.has_answers:  # a reference cloud has none of the gaps between a column's few values
        classes = [
            LatentClasses(k, n_init=4, categorical_features=[*sample.levels], random_state=0)
            for k in (1, 2)
        ]
        rows = sample.coded.rows[:_TEST_ROWS]
        with suppress(ValueError):  # too many levels
            one, two = (each.fit(rows, None, weights).candidates_["bic"][0] for each in classes)
            return bool(one <= two)
        return False
    counts = {2, 3, 4, min(best.trial.n_clusters, 12)}
    test = select_k(
        KMeans(n_init=3, random_state=0),
        best.trial.scaling.rows[:_TEST_ROWS],
        counts,
        sample_weight=weights,
        weight_type="relative",
        n_references=5,
    )
    return test.k == 1


def _scaling_name(prepare: Prepare) -> str:
    has_logs = any(each["knee"] for each in prepare._kept.values())
    return ", ".join(filter(None, [prepare.scale, "logs" * has_logs])) or "none"


def _table(sample: Sample, offers: list[_Offer]) -> Table:
    rows = []
    for offer in offers:
        problem = Problem.of(KMeans(), offer.trial.scaling.rows, sample.weights, "relative")
        scaling = _scaling_name(_prepare_of(sample, offer.trial))
        rows.append(_row(offer.method, offer.labels, scaling, problem, offer.score))
    return _table_of(rows)


def _row(
    method: str, labels: Integers, scaling: str, problem: Problem, score: float
) -> dict[str, Any]:
    clusters = Clusters.read(labels, len(labels), problem.weights)
    return {
        "method": method,
        "clusters": len(clusters),
        "scaling": scaling,
        "noise": round(1 - clusters.coverage, 3) + 0.0,
        "silhouette": round(problem.silhouette(None, labels, 2000), 3),
        "score": round(max(score, 0), 3),
        "suits": _PURPOSES[method],
    }


def _table_of(rows: list[dict[str, Any]]) -> Table:
    return Table({name: [row[name] for row in rows] for name in rows[0]})


def _rows_of(count: int, n_rows: int) -> str:
    return f"all {n_rows:,}" if count == n_rows else f"{count:,}"


def _verdict(
    sample: Sample, consensus: Consensus, best: _Offer, estimator: Any, is_cloud: bool
) -> str:
    prepare, n_rows = _prepare_of(sample, best.trial), len(sample.order)
    steps = estimator if isinstance(estimator, Pipeline) else [estimator]
    tried, checked = _rows_of(len(sample), n_rows), _rows_of(best.checked_rows, n_rows)
    lines = [
        f"Try {' then '.join(' '.join(repr(step).split()) for step in steps)}.",
        f"It was chosen on {tried} rows" + f", and checked on {checked}" * (tried != checked) + ".",
    ]
    titles, kept = prepare.summary_["column"].tolist(), prepare._kept
    left_out = [title for at, title in enumerate(titles) if at not in kept]
    logged = [titles[at] for at, treatment in kept.items() if treatment["knee"]]
    for words, names in ("Left out", left_out), ("On a log scale", logged):
        if names:
            more = f" and {len(names) - _MOST_NAMED} more" * (len(names) > _MOST_NAMED)
            lines.append(f"{words}: {', '.join(names[:_MOST_NAMED])}{more}.")
    if consensus.has_subspaces:
        lines.append(
            "The clusters show in a few features each, so see also FIRES for heavy noise, CLIQUE "
            "for readable ranges, and HiSC for nested subspaces."
        )
    if is_cloud:
        lines.append(_NO_CLUSTERS)
    elif best.score < _SURE:
        rival = consensus.rival(best.labels)
        lines.append(
            "This is in doubt: other clusterings are about as plausible, such as "
            f"{type(rival.estimator).__name__}'s with {rival.n_clusters} clusters."
        )
    elif finer := [
        k for each in consensus.ranked if (k := each.n_clusters) > best.trial.n_clusters
    ]:
        lines.append(
            f"Should these be too coarse, the most plausible finer choice is k={finer[0]}."
        )
    return "\n".join(lines)
