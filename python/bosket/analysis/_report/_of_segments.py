"""What a report says of a clustering."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from sklearn.utils import _safe_indexing, check_random_state

from bosket import plot
from bosket._data import Clusters, encode_labels, open_table, positions_of
from bosket._fitted import as_seen_by, final_step, own_columns
from bosket._table import Table
from bosket._typing import Data, Integers, RandomStateLike
from bosket.analysis._cells import Cell
from bosket.analysis._describe import describe
from bosket.analysis._explain import explain
from bosket.analysis._problem import Problem
from bosket.analysis._profile import profile
from bosket.analysis._report._parts import (
    UNWEIGHTED,
    Parts,
    Section,
    columns_of,
    fine_percent,
    for_reading,
    key_of,
)
from bosket.analysis._report._pictures import picture_of
from bosket.analysis._segments import Names, labels_of, read_segments
from bosket.analysis._select_k import Selection, count_parameter, select_k
from bosket.analysis._stability import stability_of

# The most rows for the rules, for refits with the same k, and for other k and silhouettes.
_RULE_ROWS, _STABILITY_ROWS, _TRIAL_ROWS = 40_000, 10_000, 2000
_LEAST_AGREEMENT = 0.9  # of predict with labels_, which some methods do not repeat exactly
_FORMATS: dict[str, Callable[[Any], str]] = {
    "segment": str,
    **dict.fromkeys(["share", "right"], fine_percent),
    **dict.fromkeys(["mean", "worst"], lambda overlap: Cell.of(overlap, 2)),
}
_INDEX = "Each figure of the profile against the total's, which is 100."
_SHADES = " Red is well above the total and blue well below, where a test finds a difference."


def of_segments(
    X: Data,
    model: Any,
    names: Names,
    selection: Selection | None,
    sample_weight: Data | None,
    random_state: RandomStateLike,
    options: dict[str, Any],
) -> list[Section]:
    numbered = read_segments(X, model, sample_weight)
    if names is None and numbered.names.dtype.kind in "iu":
        names = [f"Segment {number}" for number in numbered.names]
    clusters, random = (
        read_segments(X, model, sample_weight, names),
        check_random_state(random_state),
    )
    named: dict[str, Any] = {"names": names, "sample_weight": sample_weight}
    read = {**named, "categorical_features": options.get("categorical_features")}
    banner, description = profile(X, model, **named, **options), describe(X, model, **read)
    inputs, estimator = own_columns(model, X), final_step(model)
    trial = _sample(clusters, _TRIAL_ROWS, random)

    @cache
    def problem() -> Problem:
        return Problem.of(estimator, _training_rows(model, X), sample_weight, "relative")

    def traits() -> Parts:
        caption = "How each segment differs from the rest, in the most telling columns."
        return [picture_of(plot.profiles(description), caption)]

    def rules() -> Parts:
        coded = read["categorical_features"]
        coded = coded if inputs is X else _among(coded, X, inputs)
        part, own = inputs, clusters
        if len(clusters.codes) > _RULE_ROWS and not isinstance(inputs, Mapping):
            rows = _sample(clusters, _RULE_ROWS, random)
            part, own = _safe_indexing(inputs, rows), _subset(clusters, rows)
        found = explain(part, own, categorical_features=coded, random_state=random)
        table = columns_of(
            found.table, segment="prediction", share="support", right="confidence", rule="rule"
        )
        return [found.verdict, for_reading(table, _FORMATS), *key_of(found.tree, X)]

    def choice() -> Parts:
        return _choice(estimator, problem, trial, len(clusters), selection, random)

    def steadiness() -> Parts:
        # A density depends on the number of rows, so only a method with a given k is sampled.
        most = _STABILITY_ROWS if count_parameter(estimator) else len(clusters.codes)
        rows = _sample(clusters, most, random)
        some = problem().subset(rows).as_chosen_by(estimator)
        found = stability_of(some, _subset(clusters, rows), "subsample", 0.2, 20, random)
        table = columns_of(
            found.table, segment="cluster", mean="jaccard", worst="worst", verdict="verdict"
        )
        method = (
            f"Each run fits the model again to 80% of {_rows(rows, clusters)}. The table gives "
            "each segment's overlap (Jaccard's index) with its closest match; 0.75 is stable."
        )
        return [found.verdict, method, for_reading(table, _FORMATS)]

    def scatter() -> Parts:
        caption = "The rows in two dimensions. Segments that overlap here may differ in others."
        return [picture_of(plot.clusters(inputs, model, names=names), caption)]

    def silhouettes() -> Parts:
        problem()  # for its refusal of another table
        weights = np.zeros(len(clusters.weights))
        weights[trial] = clusters.weights[trial]
        ax = plot.silhouette(X, model, names=names, sample_weight=weights, weight_type="relative")
        return [picture_of(ax, f"How clearly {_rows(trial, clusters)} lie in their segments.")]

    sections = [
        Section("Sizes", [*_sizes(clusters, description.traits, sample_weight), *_attempt(traits)]),
        Section("Profile", [banner.verdict + _SHADES, banner.banner]),
        Section("Index", [_INDEX, banner.indexes]),
        Section("Rules", _attempt(rules)),
    ]
    if not hasattr(estimator, "fit"):
        chosen = [Section("Choice of k", choice())] if selection else []
        return [*sections, *chosen, Section("Pictures", _attempt(scatter))]
    if selection or count_parameter(estimator):
        sections.append(Section("Choice of k", _attempt(choice)))
    pictures = Section("Pictures", [*_attempt(scatter), *_attempt(silhouettes)])
    return [*sections, Section("Stability", _attempt(steadiness)), pictures]


def _attempt(parts: Callable[[], Parts]) -> Parts:
    """An analysis may refuse a clustering, as `explain` does a single cluster. The rest stands."""
    try:
        return parts()
    except ValueError as error:
        return [f"Not available: {error}"]


def _training_rows(model: Any, X: Data) -> Data:
    """The rows for refits, which in other units than the model's would judge other clusters."""
    rows, estimator = as_seen_by(model, X), final_step(model)
    agree = open_table(rows, accept_sparse=True).shape[1] == estimator.n_features_in_
    if agree and hasattr(estimator, "predict") and hasattr(estimator, "labels_"):
        with warnings.catch_warnings(action="ignore"):  # of a frame in place of an array
            codes, labels = encode_labels(labels_of(X, model))
            agree = np.mean(estimator.predict(rows) == labels[codes]) >= _LEAST_AGREEMENT
    if not agree:
        raise ValueError(
            "the model was fitted on other columns or units than those of this table. Put the "
            "steps that prepare them in a pipeline with the model."
        )
    return rows


def _among(categorical_features: Data | None, X: Data, inputs: Data) -> list[Any]:
    """Those of `categorical_features` that are among the model's own columns."""
    every, own = open_table(X).names or [], open_table(inputs).names or []
    marked = positions_of(categorical_features, every, "categorical_features")
    return [every[at] for at in marked if every[at] in own]


def _sample(clusters: Clusters, size: int, random: np.random.RandomState) -> Integers:
    return np.sort(random.permutation(np.flatnonzero(clusters.weights))[:size])


def _subset(clusters: Clusters, rows: Integers) -> Clusters:
    """A cluster too small to be among the rows is left out."""
    own = Clusters.read(clusters.codes[rows], len(rows), clusters.weights[rows])
    return replace(own, names=clusters.names[own.names])


def _rows(rows: Integers, clusters: Clusters) -> str:
    is_all = len(rows) == np.count_nonzero(clusters.weights)
    return f"{'the' if is_all else 'a sample of'} {len(rows):,} rows"


def _sizes(clusters: Clusters, traits: list[list[str]], sample_weight: Data | None) -> Parts:
    counts = np.bincount(clusters.codes + 1, clusters.weights > 0, len(clusters) + 1)
    table = {
        "segment": clusters.names,
        "rows": counts[1:],
        "share": clusters.sizes / clusters.weights.sum(),
        "what sets it apart": ["\n".join(own) or "nothing clearly" for own in traits],
    }
    text = f"{counts.sum():,.0f} rows fall into {len(clusters)} segment{'s' * (len(clusters) > 1)}"
    text += f", apart from {counts[0]:,.0f} that are in none." if counts[0] else "."
    text += UNWEIGHTED if sample_weight is None else " Shares are weighted."
    return [text, for_reading(Table(table), _FORMATS)]


def _choice(
    estimator: Any,
    problem: Callable[[], Problem],
    rows: Integers,
    count: int,
    selection: Selection | None,
    random: np.random.RandomState,
) -> Parts:
    text = f"This report has {count} segment{'s' * (count > 1)}."
    candidates: Any = getattr(estimator, "candidates_", None)
    if selection is None and len(candidates or ()) > 1:
        return [f"{text} The model chose by the lowest BIC.", for_reading(candidates)]
    if selection is None:
        sample = problem().subset(rows)
        selection = select_k(
            sample.estimator,
            sample.rows,
            range(max(count - 4, 2), max(count + 3, 8)),
            sample_weight=sample.weights,
            weight_type="relative",
            random_state=random,
        )
        text += f" Other numbers were compared with it on {len(rows):,} rows."
    text += f" {selection.verdict.replace(', so try more', '')}"
    if selection.k == 1 < count:
        text += (
            " The segments then divide one population for convenience, and are no natural groups."
        )
    known = ("k", "bic", "silhouette", "reproducibility", "smallest")
    shown = [name for name in known if name in selection.table.columns]
    tested = {"beats_chance": "clustered"} if "clustered" in selection.table.columns else {}
    table = columns_of(selection.table, **{name: name for name in shown}, **tested)
    caption = "Filled points clearly beat similar data without clusters."
    return [text, for_reading(table), picture_of(plot.scores(selection), caption if tested else "")]
