from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias

import numpy as np
from sklearn.utils import check_random_state

from bosket._data import Clusters, as_dense
from bosket._fitted import as_seen_by, final_step
from bosket._job import steps
from bosket._parameters import choices, integer, real
from bosket._result import Result
from bosket._table import Table
from bosket._typing import Data, Floats, Integers, RandomStateLike
from bosket.analysis._problem import Problem, unwrap
from bosket.density import DBSCAN
from bosket.metrics import adjusted_rand_score, contingency_matrix

# Hennig's (2007) guide to the mean Jaccard index.
STABLE, _DISSOLVED = 0.75, 0.5

Method: TypeAlias = Literal["subsample", "perturb"]


@dataclass(frozen=True, repr=False, eq=False)
class Stability(Result):
    """The result of `stability`.

    Attributes
    ----------
    per_cluster : ndarray of shape (n_clusters,)
        The mean Jaccard index of each cluster. Noise is never matched as a cluster.
    ari : float
        The mean adjusted Rand index, in which each noise sample is a cluster of its own.
    table : Table
        Each cluster's size, mean and worst Jaccard index, and verdict.
    """

    per_cluster: Floats
    ari: float


def stability(
    estimator: Any,
    X: Data,
    *,
    method: Method = "subsample",
    amount: float = 0.2,
    n_runs: int = 20,
    sample_weight: Data | None = None,
    random_state: RandomStateLike = 0,
) -> Stability:
    """Test whether the clusters recur when the data are subsampled or perturbed.

    Each cluster is matched with the most similar one of each new fit, by the Jaccard index
    `|A & B| / |A | B|`. A mean of 0.75 or more is stable, and below 0.5 the cluster dissolves.
    Stable clusters need not be real: any cut through an elongated cloud is stable, so use
    `select_k` too.

    Parameters
    ----------
    estimator : clusterer
        It is not changed. If it is already fitted, the clusters that it predicts for X are tested.
        A number of clusters or a covariance model that is "auto" is chosen once, not in each run.
    X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
        The samples, in any form that the estimator takes.
    method : {"subsample", "perturb"}, default="subsample"
        Whether each run leaves out random samples, or adds noise to the features.
    amount : float, default=0.2
        The fraction of the samples to leave out, or the size of the noise in units of each
        feature's within-cluster standard deviation. Nominal features get no noise.
    n_runs : int, default=20
        The number of new fits.
    sample_weight : array-like of shape (n_samples,), default=None
        Non-negative weights, which are always relative.
    random_state : int or RandomState, default=0
        Seeds the random choices. Pass an int for reproducible results.

    Returns
    -------
    stability : Stability
        It has `per_cluster`, `ari` and `table`.

    See Also
    --------
    select_k : Chooses the number of clusters.

    References
    ----------
    Hennig, C. (2007). Cluster-wise assessment of cluster stability. Computational Statistics & Data
    Analysis, 52(1).

    Examples
    --------
    >>> from bosket import KMeans
    >>> stability(KMeans(2), [[at + 100 * (at % 2)] for at in range(20)]).per_cluster.tolist()
    [1.0, 1.0]
    """
    choices(Method).check("method", method)
    real(0, 1, ends="()").check("amount", amount)
    integer(1).check("n_runs", n_runs)
    is_fitted = hasattr(final_step(estimator), "n_features_in_")
    X = as_seen_by(estimator, X) if is_fitted else unwrap(estimator, X)[1]
    estimator = final_step(estimator)
    problem = Problem.of(estimator, X, sample_weight, "relative")  # as whole rows are left out
    random = check_random_state(random_state)
    is_discrete = problem.nominal.all() or problem.distance.name in ("hamming", "jaccard", "dice")
    if method == "perturb" and (is_discrete or not problem.has_coordinates):
        raise ValueError("method='perturb' needs dense, continuous features. Use 'subsample'.")
    fitted, labels = (estimator, _labels(estimator, X)) if is_fitted else problem.fit()
    clusters = Clusters.read(labels, len(problem), problem.weights)
    return stability_of(problem.as_chosen_by(fitted), clusters, method, amount, n_runs, random)


def _labels(model: Any, X: Data) -> Any:
    return model.predict(X) if hasattr(model, "predict") else model.labels_


def stability_of(
    problem: Problem,
    clusters: Clusters,
    method: str,
    amount: float,
    n_runs: int,
    random: np.random.RandomState,
) -> Stability:
    if method == "subsample" and np.ndim(getattr(problem.estimator, "init", "")) == 1:
        raise ValueError("init gives sample indices, which a subsample would change. Leave it out.")
    if len(clusters) == 0:
        raise ValueError("Every row is noise, so there is no cluster to test.")

    jaccards, agreements = [], []
    for _ in steps("stability", "fits", n_runs):
        kept, changed = (_subsample if method == "subsample" else _perturb)(
            problem, clusters, amount, random
        )
        is_random = "random_state" in changed.estimator.get_params()
        _, found = changed.fit(**({"random_state": random.randint(2**31)} if is_random else {}))
        before, after, weights = (
            _noise_apart(clusters.codes[kept]),
            _noise_apart(found),
            clusters.weights[kept],
        )
        jaccards.append(_best_jaccards(clusters.codes[kept], found, weights, len(clusters)))
        agreements.append(
            adjusted_rand_score(before, after, sample_weight=weights, weight_type="relative")
        )

    runs = np.ma.masked_invalid(jaccards)
    per_cluster, ari = runs.mean(axis=0).filled(0), float(np.mean(agreements))
    verdicts = np.select(
        [per_cluster >= STABLE, per_cluster >= _DISSOLVED], ["stable", "doubtful"], "dissolves"
    )
    table = {
        "cluster": clusters.names,
        "share": clusters.sizes / clusters.weights.sum(),
        "jaccard": per_cluster,
        "worst": runs.min(axis=0).filled(0),
        "verdict": verdicts,
    }
    verdict = (
        f"{np.sum(per_cluster >= STABLE)} of {len(clusters)} clusters are stable over {n_runs} "
        f"runs, with a mean adjusted Rand index of {ari:.2f}."
    )
    if clusters.has_noise:
        verdict += f" {1 - clusters.coverage:.0%} of the rows are noise."
    return Stability(verdict, Table(table), per_cluster, ari)


def _subsample(
    problem: Problem, clusters: Clusters, amount: float, random: np.random.RandomState
) -> tuple[Integers, Problem]:
    counted_rows = np.flatnonzero(clusters.weights)
    kept = np.sort(random.permutation(counted_rows)[: round((1 - amount) * len(counted_rows))])
    changed = problem.subset(kept)
    if isinstance(problem.estimator, DBSCAN):  # its min_samples asks for the full density
        changed = replace(changed, weights=clusters.weights[kept] / (1 - amount))
    return kept, changed


def _perturb(
    problem: Problem, clusters: Clusters, amount: float, random: np.random.RandomState
) -> tuple[Integers, Problem]:
    rows = as_dense(problem.rows).copy()
    for at in np.flatnonzero(~problem.nominal):
        known = ~np.isnan(rows[:, at])
        sizes = clusters.totals(known.astype(np.float64))
        means = clusters.totals(np.nan_to_num(rows[:, at])) / np.where(sizes > 0, sizes, 1)
        squares = clusters.totals(np.nan_to_num(rows[:, at] - means[clusters.codes]) ** 2).sum()
        rows[:, at] += random.normal(0, amount * np.sqrt(squares / (sizes.sum() or 1)), len(rows))
    return np.arange(len(rows)), replace(problem, rows=rows)


def _noise_apart(labels: Integers) -> Integers:
    """Each noise row as a cluster of its own."""
    return np.where(labels < 0, -1 - np.arange(len(labels)), labels)


def _best_jaccards(before: Integers, after: Integers, weights: Floats, count: int) -> Floats:
    """For each cluster of `before`; NaN if none of its rows is here."""
    old, new = np.unique(before), np.unique(after)
    table = contingency_matrix(before, after, sparse=True, sample_weight=weights).tocoo()
    unions = (
        np.ravel(table.sum(axis=1))[table.row] + np.ravel(table.sum(axis=0))[table.col] - table.data
    )
    best = np.full(count + 1, np.nan)  # the last takes the noise
    np.fmax.at(best, old[table.row], np.where(new[table.col] < 0, 0, table.data / unions))
    return best[:-1]
