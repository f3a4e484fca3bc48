"""What a report says."""

import copy
import io
import warnings
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes
from sklearn.utils import _safe_indexing, check_random_state
from sklearn.utils.validation import check_is_fitted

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
    Picture,
    Section,
    classification,
    fine_percent,
    for_reading,
)
from bosket.analysis._segments import Names, labels_of, question_texts, read_segments
from bosket.analysis._select_k import Selection, count_parameter, select_k
from bosket.analysis._stability import stability_of
from bosket.tree._chaid import CHAID

Parts = list[str | Table | Picture]

# The most rows for the rules, for refits with the same k, and for other k and silhouettes.
_RULE_ROWS, _STABILITY_ROWS, _TRIAL_ROWS = 40_000, 10_000, 2000
_MOST_TARGETS = 8
_LEAST_AGREEMENT = 0.9  # of predict with labels_, which some methods do not repeat exactly
_DPI = 144
_FORMATS: dict[str, Callable[[Any], str]] = {
    "segment": str,
    **dict.fromkeys(["share", "right"], fine_percent),
    **dict.fromkeys(["mean", "worst"], lambda overlap: Cell.of(overlap, 2)),
}
_INDEX = "Each figure of the profile against the total's, which is 100."
_UNWEIGHTED = " No weights were given to this report, so every row counts alike."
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
        return [_picture(plot.profiles(description), caption)]

    def rules() -> Parts:
        coded = read["categorical_features"]
        coded = coded if inputs is X else _among(coded, X, inputs)
        part, own = inputs, clusters
        if len(clusters.codes) > _RULE_ROWS and not isinstance(inputs, Mapping):
            rows = _sample(clusters, _RULE_ROWS, random)
            part, own = _safe_indexing(inputs, rows), _subset(clusters, rows)
        found = explain(part, own, categorical_features=coded, random_state=random)
        table = _columns(
            found.table, segment="prediction", share="support", right="confidence", rule="rule"
        )
        return [found.verdict, for_reading(table, _FORMATS), *_key(found.tree, X)]

    def choice() -> Parts:
        return _choice(estimator, problem, trial, len(clusters), selection, random)

    def steadiness() -> Parts:
        # A density depends on the number of rows, so only a method with a given k is sampled.
        most = _STABILITY_ROWS if count_parameter(estimator) else len(clusters.codes)
        rows = _sample(clusters, most, random)
        some = problem().subset(rows).as_chosen_by(estimator)
        found = stability_of(some, _subset(clusters, rows), "subsample", 0.2, 20, random)
        table = _columns(
            found.table, segment="cluster", mean="jaccard", worst="worst", verdict="verdict"
        )
        method = (
            f"Each run fits the model again to 80% of {_rows(rows, clusters)}. The table gives "
            "each segment's overlap (Jaccard's index) with its closest match; 0.75 is stable."
        )
        return [found.verdict, method, for_reading(table, _FORMATS)]

    def scatter() -> Parts:
        caption = "The rows in two dimensions. Segments that overlap here may differ in others."
        return [_picture(plot.clusters(inputs, model, names=names), caption)]

    def silhouettes() -> Parts:
        problem()  # for its refusal of another table
        weights = np.zeros(len(clusters.weights))
        weights[trial] = clusters.weights[trial]
        ax = plot.silhouette(X, model, names=names, sample_weight=weights, weight_type="relative")
        return [_picture(ax, f"How clearly {_rows(trial, clusters)} lie in their segments.")]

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
    text += _UNWEIGHTED if sample_weight is None else " Shares are weighted."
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
    table = _columns(selection.table, **{name: name for name in shown}, **tested)
    caption = "Filled points clearly beat similar data without clusters."
    return [text, for_reading(table), _picture(plot.scores(selection), caption if tested else "")]


def of_tree(
    X: Data,
    model: Any,
    y: Data | None,
    target: Any,
    sample_weight: Data | None,
    random_state: RandomStateLike,
    options: dict[str, Any],
) -> list[Section]:
    check_is_fitted(tree := final_step(model))
    rows = (None, None, None) if y is None else (as_seen_by(model, X), y, sample_weight)
    if y is not None:  # warns once of the rows without a target
        tree._reader.truth(y, open_table(X, accept_sparse=True).shape[0])
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".* rows have no target in y")
        return _tree_sections(X, tree, rows, target, random_state, options)


def _tree_sections(
    X: Data,
    tree: Any,
    rows: tuple[Any, Any, Any],
    target: Any,
    random_state: RandomStateLike,
    options: dict[str, Any],
) -> list[Section]:
    outline, (_, y, sample_weight) = tree._outline().of_output(0), rows
    classes = outline.ordered_classes
    response = outline.classes[0][outline.place_of(target)] if classes else "mean"
    target = response if len(classes) == 2 else target

    shown = plot.tree(tree, target=response, questions=question_texts(X))
    size = f"{tree.get_n_leaves():,} leaves, grown on {outline.weight(0):,.0f} rows."
    gains: Parts = [
        "The leaves in the order of their response in training, measured on "
        f"{'the training rows' if y is None else 'the rows given to this report'}. "
        "An index of 100 is the overall response."
        + _UNWEIGHTED
        * (y is not None and sample_weight is None)
    ]
    for each in classes[:_MOST_TARGETS] if target is None and classes else [target]:
        table = tree.gains(*rows, target=each)
        gains += [f"Response: {each}"] if classes else []
        gains += [_gains(table, bool(classes)), _picture(plot.gains(tree, *rows, target=each), "")]
    if target is None and len(classes) > _MOST_TARGETS:
        gains.append(f"These are the first {_MOST_TARGETS} of {len(classes):,} classes.")

    risk: Parts = ["Not available: the report was given no y."]
    if y is not None:
        # On other rows, cross-validation would judge other trees than this one.
        is_training = _are_training_rows(tree, *rows, options.get("case_weight"))
        found = tree.risk(
            *rows, **{"cv": 10 if is_training else None, "random_state": random_state, **options}
        )
        are_shares = bool(classes) and not getattr(tree, "costs", None)
        formats = dict.fromkeys(["risk", "standard_error"], fine_percent) if are_shares else {}
        risk = [found.verdict, for_reading(found.table, formats)]
        risk += [] if is_training else ["The tree was grown on other rows, or with other weights."]
        risk += [classification(found.classification)] if classes else []
    picture = Section("Tree", [size, _picture(shown, ""), *_key(tree, X)])
    return [picture, Section("Gains", gains), Section("Risk", risk)]


def _are_training_rows(
    tree: Any, X: Data, y: Data, sample_weight: Data | None, case_weight: Data | None
) -> bool:
    """Whether they give each leaf the size and the response that it had in training."""
    try:
        training, weights, _ = copy.copy(tree)._problem(X, y, sample_weight)
    except ValueError:  # no tree can have been grown on them
        return False
    weights = np.ones(training.size) if weights is None else weights
    if isinstance(tree, CHAID):
        weights = weights * ~np.isnan(training.predictors.rows).all(axis=1)
    if not np.isclose(weights.sum(), tree._outline().weight(0)):
        return False
    cases = weights * (1 if case_weight is None else np.asarray(case_weight))
    then, now = tree.gains(), tree.gains(X, y, cases)
    return np.array_equal(then["leaf"], now["leaf"]) and all(
        np.allclose(then[name], now[name], 0, 1e-3 * abs(then[name]).max())
        for name in ("cumulative_size", "cumulative_response")
    )


def _gains(table: Table, are_shares: bool) -> Table:
    renamed = {"leaf": "node", "lift": "index", "cumulative_lift": "cumulative_index"}
    table = _columns(
        table, **{renamed.get(name, name): name for name in table.columns if name != "target"}
    )
    shares = ["cumulative_size", "cumulative_gain"] + [
        "response",
        "cumulative_response",
    ] * are_shares
    indexes = dict.fromkeys(["index", "cumulative_index"], lambda lift: Cell.of(100 * lift))
    return for_reading(table, {"size": Cell.of, **dict.fromkeys(shares, fine_percent), **indexes})


def _key(tree: Any, X: Data) -> Parts:
    """The question behind each column that the tree tests."""
    texts, tested = question_texts(X), tree.tree_["nodes"]["column"]
    names = [tree.schema_[at]["name"] for at in dict.fromkeys(tested[tested >= 0].tolist())]
    asked = [name for name in names if name in texts]
    table = Table({"column": asked, "question": [texts[name] for name in asked]})
    return [for_reading(table)] if asked else []


def _columns(table: Table, **sources: str) -> Table:
    return Table({name: table[source] for name, source in sources.items()})


def _picture(ax: Axes, caption: str) -> Picture:
    figure: Any = ax.figure
    figure.savefig(png := io.BytesIO(), format="png", dpi=_DPI, facecolor="white")
    pyplot.close(figure)
    width, height = (round(96 * inches) for inches in figure.get_size_inches())
    return Picture(png.getvalue(), width, height, caption)
