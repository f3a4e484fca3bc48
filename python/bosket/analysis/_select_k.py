import copy
import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral
from typing import Any, Literal, TypeAlias

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import check_random_state

from bosket import metrics
from bosket._data import Clusters, as_dense
from bosket._job import steps
from bosket._parameters import choices, integer, real
from bosket._result import Result
from bosket._table import Table
from bosket._typing import Data, Floats, Integers, RandomStateLike, WeightType
from bosket.analysis._problem import Problem, fit_labels, unwrap, without_outliers
from bosket.analysis._references import OneCloud, uniform_box
from bosket.analysis._stability import STABLE, stability_of
from bosket.hierarchy._model import HierarchyModel

_SILHOUETTE_ROWS = 10_000
_TEST_ROWS = 1500
_SEGMENT_ROWS, _SEGMENT_RUNS = 4000, 10
# To count as clustered, data must beat the references by this many of their standard deviations,
# and by this much in any case, since the references are only a model of the data.
_LEAST_DEVIATIONS, _LEAST_MARGIN = 3, 0.05

Purpose: TypeAlias = Literal["discover", "segment"]


@dataclass(frozen=True, repr=False, eq=False)
class Selection(Result):
    """The result of `select_k`.

    Attributes
    ----------
    k : int
        The chosen number of clusters, or 1 if there are none.
    best : estimator
        The model fitted with `k` clusters.
    table : Table
        The scores of each k. `excess` is the silhouette beyond that of the reference data; for a
        mixture, half the gain in BIC per sample beyond theirs. Above 10,000 samples the silhouette
        is that of a subsample. Noise counts as 0 in it, and is left out of the other scores. `tiny`
        counts the clusters of one sample or under 1% of the weight, which count as 0 too. For
        "segment", `reproducibility` is the mean Jaccard index of the least stable segment, which
        must reach 0.75, and `smallest` is the smallest segment's fraction of the weight.
    """

    k: int
    best: Any


def select_k(
    estimator: Any,
    X: Data,
    k: Iterable[int] = range(2, 11),
    *,
    purpose: Purpose = "discover",
    min_share: float = 0.05,
    sample_weight: Data | None = None,
    weight_type: WeightType = "auto",
    n_references: int = 10,
    random_state: RandomStateLike = 0,
) -> Selection:
    """Choose the number of clusters, or find that there are none.

    Each k is also fitted to reference data that resemble X but form a single cluster. If no k
    clearly beats those, there are no clusters. Otherwise, of the k that beat them, the one with the
    highest silhouette is chosen, or for a mixture the one with the lowest BIC. The silhouette
    rewards compact clusters, not rings or chains. For `PROCLUS` it compares a sample's segmental
    distances to its two nearest medoids.

    Customers and respondents seldom form natural clusters, and are segmented all the same. For
    that, `purpose="segment"` takes the largest k whose segments all recur when half the samples are
    left out, and are large enough to act on.

    Parameters
    ----------
    estimator : clusterer
        It is not changed. A hierarchy is built once and cut for each k. An estimator without
        `n_clusters`, `n_components` or `n_classes`, such as `HDBSCAN`, is fitted and scored once.
    X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
        The samples, in any form that the estimator takes.
    k : iterable of int, default=range(2, 11)
        The numbers of clusters to try.
    purpose : {"discover", "segment"}, default="discover"
        Whether to look for natural clusters, or for reproducible segments.
    min_share : float, default=0.05
        For "segment": the least fraction of the total weight that a segment may have.
    sample_weight : array-like of shape (n_samples,), default=None
        Non-negative weights, whose meaning is set by `weight_type`. The scores are weighted even if
        the estimator takes no weights.
    weight_type : {"auto", "frequency", "relative"}, default="auto"
        What `sample_weight` means. Frequency weights count repeated samples, and relative weights
        are scaled to a mean of 1. "auto" takes fractional weights as relative and whole weights
        with a mean up to 10 as frequencies, and refuses larger whole weights as ambiguous.
    n_references : int, default=10
        The number of reference data sets, each of at most 1,500 samples. With 0 there is no test.
        Nor is there one for sparse data, precomputed distances or a connectivity matrix.
    random_state : int or RandomState, default=0
        Seeds the reference data and the subsamples.

    Returns
    -------
    selection : Selection
        It has the chosen `k`, the fitted model `best`, and a `table` of scores.

    See Also
    --------
    stability : Tests whether clusters survive resampling.
    recommend : Chooses a method, a scaling and a number of clusters.
    bosket.plot.scores : Draws the result.

    References
    ----------
    Rousseeuw, P. J. (1987). Silhouettes: A graphical aid to the interpretation and validation of
    cluster analysis. Journal of Computational and Applied Mathematics, 20.

    Dolnicar, S. and Leisch, F. (2010). Evaluation of structure and reproducibility of cluster
    solutions using the bootstrap. Marketing Letters, 21(1).

    Examples
    --------
    >>> from bosket import KMeans
    >>> rows = [[20 * (at % 3) + at / 30] for at in range(90)]
    >>> select_k(KMeans(random_state=0), rows, k=range(2, 6)).k
    3
    """
    integer(0).check("n_references", n_references)
    choices(Purpose).check("purpose", purpose)
    real(0, 0.5, ends="[]").check("min_share", min_share)
    last_name = estimator.steps[-1][0] if isinstance(estimator, Pipeline) else ""
    estimator, X, earlier_steps = unwrap(estimator, X)

    def whole(model: Any) -> Any:
        return Pipeline([*earlier_steps, (last_name, model)]) if earlier_steps else model

    problem = Problem.of(estimator, X, sample_weight, weight_type)
    random = check_random_state(random_state)
    counts = _read_counts(k, len(problem))
    if count_parameter(estimator) is None:
        return _as_found(problem, clone(estimator), X, whole)

    measured, fitted, rows = problem.measured(), estimator, X
    if measured is not problem:  # only the chosen model is fitted on X, and must come out the same
        if not isinstance(getattr(estimator, "random_state", 0), Integral):
            seed = {"random_state": random.randint(2**31)}
            estimator = clone(estimator).set_params(**seed)
            measured.estimator.set_params(**seed)
        fitted, rows = measured.estimator, measured.rows

    scores, models = [], {}
    for count, model, labels in _fits(fitted, rows, problem.weights, counts):
        scores.append({"k": count} | _scores(measured, model, X, labels))
        if purpose == "segment":
            scores[-1] |= _as_segments(measured, model, labels, random)
        models[count] = model
    table = {name: np.array([row[name] for row in scores]) for name in scores[0]}
    table = {
        name: values
        for name, values in table.items()
        if values.any() or name not in ("noise", "tiny")
    }
    if "sse" in table:
        table["elbow"] = _below_the_chord(table["k"], table["sse"])

    if purpose == "segment":
        chosen, verdict = _most_segments(table, min_share)
    else:
        tested = n_references > 0 and problem.has_coordinates
        if tested:
            table |= _test(problem.sample(_TEST_ROWS, random), counts, n_references, random)
        chosen, verdict = _clearest(table, tested)
    if measured is not problem or chosen not in models:
        earlier = models[counts[0]] if measured is problem else None
        models[chosen] = next(_fits(estimator, X, problem.weights, [chosen], earlier))[1]
    if tiny := int(table.get("tiny", np.zeros(len(counts))) @ (table["k"] == chosen)):
        verdict += f" {tiny} of these clusters {'holds' if tiny == 1 else 'hold'} only outliers."
    return Selection(verdict, Table(table), chosen, whole(models[chosen]))


def _as_found(problem: Problem, model: Any, X: Data, whole: Callable[[Any], Any]) -> Selection:
    """For a method that finds the number of clusters itself."""
    labels = fit_labels(model, X, problem.weights)
    count = len(np.unique(labels[labels >= 0]))
    scores = {"k": count} | _scores(problem, model, X, labels)
    return Selection(
        f"{type(model).__name__} takes no k, and finds {count} clusters (not tested against "
        "chance). Its other parameters change that; for eps, see scan_eps.",
        Table({name: np.array([score]) for name, score in scores.items()}),
        max(count, 1),
        whole(model),
    )


def _read_counts(k: Iterable[int], n_rows: int) -> list[int]:
    counts = sorted(set(k)) if isinstance(k, Iterable) else []
    if not counts or not all(map(integer(1).allows, counts)) or counts[-1] < 2:
        raise ValueError(f"k must list numbers of clusters, such as range(2, 11), not {k!r}.")
    if counts[0] >= n_rows:
        raise ValueError(f"k starts at {counts[0]}, but n_samples={n_rows}.")
    return [int(count) for count in counts if count < n_rows]


def count_parameter(estimator: Any) -> str | None:
    """The name of the parameter that sets the number of clusters."""
    params = estimator.get_params()
    return next(
        (name for name in ("n_clusters", "n_components", "n_classes") if name in params), None
    )


def _asking_for(count: int, estimator: Any) -> dict[str, Any]:
    level = {"distance_threshold": None} if hasattr(estimator, "distance_threshold") else {}
    return {count_parameter(estimator) or "": count, **level}


def _fits(
    estimator: Any, X: Data, weights: Floats | None, counts: list[int], model: Any = None
) -> Iterator[tuple[int, Any, Integers]]:
    """A fitted model and its labels for each count. `model` is an earlier one, if there is any."""
    for count in counts:
        if isinstance(model, HierarchyModel):
            model = copy.copy(model).set_params(n_clusters=count)
            labels = model.labels_ = model.cut(count)
            model.n_clusters_ = count
        else:
            model = clone(estimator).set_params(**_asking_for(count, estimator))
            labels = fit_labels(model, X, weights)
        yield count, model, labels


def _scores(problem: Problem, model: Any, X: Data, labels: Integers) -> dict[str, float]:
    clusters = Clusters.read(labels, len(problem), problem.weights)
    scores = {"silhouette": problem.silhouette(model, labels, _SILHOUETTE_ROWS)}
    if problem.distance.name == "euclidean":
        comparable = not np.isnan(scores["silhouette"])
        scores["sse"] = _inertia(problem, labels)
        variance_ratio = partial(metrics.calinski_harabasz_score, weight_type="frequency")
        indices: dict[str, Callable[..., float]] = {
            "calinski_harabasz": variance_ratio,
            "davies_bouldin": metrics.davies_bouldin_score,
        }
        for name, index in indices.items():
            scores[name] = (
                index(problem.judged_rows, labels, sample_weight=problem.weights, noise="drop")
                if comparable
                else np.nan
            )
    if hasattr(model, "bic"):
        scores["bic"] = _bic(model, X, problem.weights)
    scores["tiny"] = len(clusters) - len(
        Clusters.read(without_outliers(labels, problem.weights), len(labels), problem.weights)
    )
    return scores | {"noise": float(clusters.weights[labels < 0].sum() / clusters.weights.sum())}


def _inertia(problem: Problem, labels: Integers) -> float:
    if (labels < 0).all():
        return np.nan
    return metrics.sum_of_squares(problem.judged_rows, labels, sample_weight=problem.weights).within


def _bic(model: Any, X: Data, weights: Floats | None) -> float:
    bic = getattr(model, "_bic_without_scales", model.bic)
    return float(bic(X) if weights is None else bic(X, sample_weight=weights))


def _below_the_chord(counts: Integers, inertias: Floats) -> Floats:
    """How far the curve sags under the line between its ends, as a share of its whole fall."""
    fall = inertias[0] - inertias[-1]
    chord = np.interp(counts, counts[[0, -1]], inertias[[0, -1]])
    return np.asarray((chord - inertias) / fall if fall > 0 else np.zeros(len(counts)))


def _test(
    sample: Problem, counts: list[int], n_references: int, random: np.random.RandomState
) -> dict[str, Any]:
    """The columns that compare a sample of the data with references of its size."""
    is_mixture = hasattr(sample.estimator, "bic")
    is_euclidean = sample.distance.name == "euclidean"
    tried = [count for count in counts if count < len(sample)]

    def curves(rows: Floats) -> Floats:
        """For each count, the evidence of clusters and the logarithm of the inertia."""
        problem = replace(sample, rows=rows).measured()
        with warnings.catch_warnings(action="ignore"):
            fits = list(
                _fits(problem.estimator, problem.rows, problem.weights, [1] * is_mixture + tried)
            )
        found = np.full((2, len(counts)), np.nan)
        if is_mixture:
            bics = np.array([_bic(model, rows, problem.weights) for _, model, _ in fits])
            found[0, : len(tried)] = (bics[0] - bics[1:]) / (2 * len(rows))
        else:
            found[0, : len(tried)] = [
                problem.silhouette(model, labels) for _, model, labels in fits
            ]
        if is_euclidean:
            inertias = [_inertia(problem, labels) or np.nan for *_, labels in fits[is_mixture:]]
            found[1, : len(tried)] = np.log(inertias)
        return found

    def references(draw: Callable[[], Floats]) -> Floats:
        return np.stack([curves(draw()) for _ in steps("select_k", "references", n_references)], 1)

    rows, columns = as_dense(sample.rows), {}
    evidence, log_inertias = curves(rows)
    cloud = OneCloud(rows, sample.weights, sample.nominal, sample.asymmetric)
    rivals = [references(lambda: cloud.draw(random))[0]]
    if is_euclidean:
        filled, gaps = as_dense(sample.judged_rows), np.where(np.isnan(rows), np.nan, 0)
        boxes, box_inertias = references(lambda: uniform_box(filled, random) + gaps)
        rivals.append(boxes)
        columns["gap"] = box_inertias.mean(axis=0) - log_inertias
        columns["gap_error"] = box_inertias.std(axis=0) * np.sqrt(1 + 1 / n_references)

    # Doing worse than no clusters at all is no evidence, however badly the references do.
    by_chance = np.maximum(np.nan_to_num(rivals), 0)
    means = by_chance.mean(axis=1)
    margins = np.maximum(_LEAST_DEVIATIONS * by_chance.std(axis=1), _LEAST_MARGIN)
    excess, is_clear = evidence - means.max(axis=0), evidence > (means + margins).max(axis=0)
    return columns | {"excess": excess, "clustered": is_clear.any() & (excess > _LEAST_MARGIN)}


def _as_segments(
    problem: Problem, model: Any, labels: Integers, random: np.random.RandomState
) -> dict[str, float]:
    clusters = Clusters.read(labels, len(problem), problem.weights)
    rows = np.sort(random.permutation(np.flatnonzero(clusters.weights))[:_SEGMENT_ROWS])
    some, count = problem.subset(rows), getattr(model, count_parameter(model) or "")
    some.estimator.set_params(**_asking_for(count, model))
    if len(clusters) < count or 2 * count >= len(rows):
        return {"reproducibility": 0.0, "smallest": 0.0}
    own = replace(clusters, codes=clusters.codes[rows], weights=clusters.weights[rows])
    jaccards = stability_of(some, own, "subsample", 0.5, _SEGMENT_RUNS, random).per_cluster
    return {
        "reproducibility": jaccards.min(),
        "smallest": clusters.sizes.min() / clusters.weights.sum(),
    }


def _most_segments(table: dict[str, Any], min_share: float) -> tuple[int, str]:
    counts, jaccards = table["k"], table["reproducibility"]
    are_large = (table["smallest"] >= min_share) & (counts > 1)
    large = f"hold {100 * min_share:g}% of the rows"
    if (passed := are_large & (jaccards >= STABLE)).any():
        chosen = int(counts[passed][-1])
        edge = " It is the largest that was tried, so try more." * bool(chosen == counts[-1])
        return chosen, (
            f"k = {chosen} is the most segments that all come back on half the rows and each "
            f"{large}.{edge} They need not be natural groups."
        )
    if are_large.any():
        chosen = int(counts[are_large][jaccards[are_large].argmax()])
        return chosen, (
            f"No k gives segments that all come back on half the rows; k = {chosen} comes closest. "
            "Another sample would be divided otherwise."
        )
    return 1, f"No k gives segments that each {large}. Lower min_share, or see Prepare for tails."


def _clearest(table: dict[str, Any], tested: bool) -> tuple[int, str]:
    is_mixture = "bic" in table
    merit = np.nan_to_num(-table["bic"] if is_mixture else table["silhouette"], nan=-np.inf)
    clustered = np.isfinite(merit) & table.get("clustered", True)
    chosen = int(table["k"][np.where(clustered, merit, -np.inf).argmax()]) if clustered.any() else 1
    criterion = "lowest BIC" if is_mixture else "highest silhouette"
    return chosen, _verdict(chosen, table["k"].tolist(), criterion, tested)


def _verdict(chosen: int, counts: list[int], criterion: str, tested: bool) -> str:
    if chosen == 1:
        reason = (
            "no k clearly beats similar data that form one cloud" if tested else "k = 1 is best"
        )
        return f"There are no clusters: {reason}."
    among = "of those that beat data without clusters" if tested else "(not tested against chance)"
    edge = " It is the largest that was tried, so try more." if chosen == counts[-1] else ""
    return f"k = {chosen} has the {criterion} {among}.{edge}"
