import functools
import html
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from bosket._data import (
    Clusters,
    Column,
    effective_rows,
    in_unit,
    read_rows,
)
from bosket._parameters import NONE, integer
from bosket._result import Result
from bosket._table import Table
from bosket._typing import Booleans, Data, Floats, Integers, Sparse, is_sparse
from bosket.analysis._answers import for_showing, question_texts, read_answers, with_question
from bosket.analysis._cells import could_be_years, percent
from bosket.analysis._segments import Names, read_segments
from bosket.analysis._terms import Terms
from bosket.tree._conditions import shown

# A trait is worth a mention from this effect size on, and from this many standard errors.
_LEAST_EFFECT, _LEAST_ERRORS = 0.3, 3
_TRAITS, _TERMS, _TYPICAL_ROWS = 4, 8, 3
_NOTHING = "nothing clearly sets it apart"


@dataclass(frozen=True, repr=False, eq=False)
class Description(Result):
    """The result of `describe`.

    Attributes
    ----------
    traits : list of list of str
        What sets each cluster apart, the strongest first.
    table : Table
        A row for each cluster and feature. `effect` is the difference from the other samples in
        mean rank, in standard deviations, or Cohen's h for the proportion of the most distinctive
        category. It is `clear` if it reaches both 0.3 and three standard errors.
    """

    traits: list[list[str]]

    def __repr__(self) -> str:
        return self.verdict

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(self.verdict)}</pre>"


@dataclass(frozen=True, repr=False, eq=False)
class TermDescription(Description):
    """The result of `describe` for a sparse matrix. `table` has a row for each cluster and term.

    Attributes
    ----------
    terms : list of list of str
        The most distinctive terms of each cluster.
    typical_rows : list of ndarray
        The indices of each cluster's most typical samples.
    """

    terms: list[list[str]]
    typical_rows: list[Integers]


class _Trait(NamedTuple):
    """One column in one cluster, against the rest of the rows."""

    effect: float  # in standard deviations
    rows: float  # the effective number on the smaller side
    text: str
    kind: str = ""  # "high", "low", "middling" or "level"
    level: str = ""

    @property
    def is_clear(self) -> bool:
        return bool(_are_clear(self.effect, self.rows))


def _are_clear(effects: Floats | float, rows: Floats | float) -> Any:
    return (np.abs(effects) >= _LEAST_EFFECT) & (effects**2 * rows >= _LEAST_ERRORS**2)


def _cohens_h(shares: Floats, others: Floats) -> Floats:
    return np.asarray(2 * (np.arcsin(np.sqrt(shares)) - np.arcsin(np.sqrt(others))))


def describe(
    X: Data,
    labels: Any,
    *,
    sample_weight: Data | None = None,
    names: Names = None,
    categorical_features: Data | None = None,
    feature_names: Data | None = None,
    max_traits: int | None = None,
) -> Description:
    """Describe each cluster in words: its size, and what sets it apart from the other samples.

    Parameters
    ----------
    X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
        The samples, in their original units, whatever was done to them for the clustering. Features
        may be numeric or categorical. The columns of a sparse matrix are terms, which a sample has
        where it is nonzero.
    labels : array-like of shape (n_samples,), or a fitted clusterer or pipeline
        The cluster of each sample, or the model that gives it. Negative labels are noise. Noise is
        counted but not described.
    sample_weight : array-like of shape (n_samples,), default=None
        Non-negative weights. None gives every sample a weight of 1.
    names : list or dict, default=None
        Names for the clusters, in the order of their labels or keyed by label.
    categorical_features : list of str, int or bool, default=None
        Further features to treat as nominal, such as integer codes, given by name, by index or as a
        mask. Strings, booleans and categorical dtypes are always categorical.
    feature_names : array-like of shape (n_features,), default=None
        Names for the features, such as a vectorizer's `get_feature_names_out()`. None uses those of
        X.
    max_traits : int, default=None
        The largest number of features to mention for a cluster. None is 4, or 8 terms. Only clear
        differences are mentioned.

    Returns
    -------
    description : Description
        It prints as text, and its `table` has the effect size of every feature in every cluster.
        For a sparse matrix it also has each cluster's `terms`, ranked by Cohen's h, and
        `typical_rows`: the indices of up to three distinct samples that are nearest to the
        cluster's mean direction.

    See Also
    --------
    profile : Cross-tabulates the clusters, with significance tests.
    explain : Finds rules that tell the clusters apart.
    bosket.plot.profiles : Draws the result.

    Examples
    --------
    >>> describe([[at % 2 * 50 + at / 10] for at in range(40)], [0, 1] * 20)
    Cluster 0: 20 rows (50%)
      x0 is low: median 1.8, against 3.8 overall
    Cluster 1: 20 rows (50%)
      x0 is high: median 51.9, against 3.8 overall
    """
    (NONE | integer(1)).check("max_traits", max_traits)
    is_weighted = sample_weight is not None
    if is_sparse(X):
        if categorical_features is not None:
            raise ValueError("A sparse matrix holds terms, so it takes no categorical_features.")
        clusters = read_segments(X, labels, sample_weight, names)
        terms = read_rows(X)
        assert is_sparse(terms)
        return _by_terms(terms, clusters, feature_names, max_traits or _TERMS, is_weighted)

    rows, schema = read_answers(X, labels, sample_weight, categorical_features)
    given = _read_feature_names(feature_names, len(schema))
    titles = None if given is None else [*map(str, given[schema.usable])]
    rows, schema = rows[:, schema.usable], schema.take(schema.usable)
    clusters = read_segments(X, labels, sample_weight, names)
    rows, schema = for_showing(rows, schema, clusters.weights)
    texts = question_texts(X)
    columns = [*schema]
    for column, title in zip(columns, titles or (), strict=False):
        column["title"] = title
    by_column = [
        _traits(column, texts.get(column["name"]), values.astype(np.float64), clusters)
        for column, values in zip(columns, rows.T, strict=True)
    ]

    records, strongest = [], []
    counts = clusters.counts
    shares = clusters.sizes / clusters.weights.sum()
    for at, name in enumerate(clusters.names.tolist()):
        traits = [column[at] for column in by_column]
        records += [
            (
                name,
                counts[at],
                shares[at],
                column["title"],
                trait.effect,
                trait.level,
                trait.text,
                trait.kind,
                texts.get(column["name"], ""),
                trait.is_clear,
            )
            for column, trait in zip(columns, traits, strict=True)
        ]
        clear = [
            trait
            for trait in sorted(traits, key=lambda trait: -abs(trait.effect))
            if trait.is_clear
        ]
        strongest.append([trait.text for trait in clear[: max_traits or _TRAITS]])
    headings = (
        "cluster",
        "rows",
        "share",
        "column",
        "effect",
        "level",
        "description",
        "kind",
        "question",
        "clear",
    )
    table: dict[str, Any] = {
        heading: [record[at] for record in records] for at, heading in enumerate(headings)
    }
    table["cluster"] = np.repeat(clusters.names, len(schema))
    details = [own or [_NOTHING] for own in strongest]
    return Description(_verdict(clusters, details, is_weighted), Table(table), strongest)


def _by_terms(
    rows: Sparse, clusters: Clusters, feature_names: Data | None, most: int, is_weighted: bool
) -> TermDescription:
    given = _read_feature_names(feature_names, rows.shape[1])
    found = Terms(rows, clusters)
    owners, columns, inside, outside = found.occurrences()
    effects = _cohens_h(inside, outside)
    bases = _effective_rows(clusters, np.ones(rows.shape[0]))
    clear = np.flatnonzero((effects > 0) & _are_clear(effects, bases[owners]))
    clear = clear[np.lexsort((-effects[clear], owners[clear]))]
    chosen = clear[np.arange(len(clear)) - np.searchsorted(owners[clear], owners[clear]) < most]
    words = [f"x{at}" if given is None else str(given[at]) for at in columns[chosen]]

    terms: list[list[str]] = [[] for _ in range(len(clusters))]
    traits: list[list[str]] = [[] for _ in range(len(clusters))]
    listed: list[list[str]] = [[] for _ in range(len(clusters))]
    for word, at in zip(words, chosen, strict=True):
        own, other = percent(inside[at]), percent(outside[at])
        terms[owners[at]].append(word)
        traits[owners[at]].append(f"{shown(word)} is in {own}, against {other} elsewhere")
        listed[owners[at]].append(f"{shown(word)} ({own})")
    typical = found.typical_rows(_TYPICAL_ROWS)
    details = [
        [f"terms: {', '.join(own)}" if own else _NOTHING]
        + [f"most typical rows: {', '.join(map(str, numbers))}"] * bool(len(numbers))
        for own, numbers in zip(listed, typical, strict=True)
    ]
    table = {
        "cluster": clusters.names[owners[chosen]],
        "column": np.array(words, str),
        "effect": effects[chosen],
        "inside": inside[chosen],
        "outside": outside[chosen],
    }
    verdict = _verdict(clusters, details, is_weighted)
    return TermDescription(verdict, Table(table), traits, terms, typical)


def _read_feature_names(feature_names: Data | None, n_columns: int) -> NDArray[Any] | None:
    if feature_names is None:
        return None
    if (given := np.asarray(feature_names, object)).shape != (n_columns,):
        raise ValueError(
            f"feature_names must list a name for each of the {n_columns:,} columns, as a "
            "vectorizer's get_feature_names_out() does."
        )
    return given


def _verdict(clusters: Clusters, details: list[list[str]], is_weighted: bool) -> str:
    """Each cluster's size above its details, and then the size of the noise."""
    counts = clusters.counts
    shares = clusters.sizes / clusters.weights.sum()
    lines, of_weight = [], " by weight" * is_weighted
    for name, count, share, own in zip(
        clusters.names.tolist(), counts, shares, details, strict=True
    ):
        lines.append(f"Cluster {shown(name)}: {count:,} rows ({percent(share)}{of_weight})")
        lines += [f"  {text}" for text in own]
    if noise := int(np.sum((clusters.codes < 0) & (clusters.weights > 0))):
        lines.append(f"Noise: {noise:,} rows ({percent(1 - clusters.coverage)}{of_weight})")
    return "\n".join(lines)


def _traits(
    column: Column, question: str | None, values: Floats, clusters: Clusters
) -> list[_Trait]:
    """For each cluster, the more telling of the column's values and its gaps."""
    name = with_question(shown(column["title"]), question)
    known = ~np.isnan(values) & (clusters.weights > 0)
    candidates = []
    if known.any() and column["kind"] != "nominal":
        candidates.append(_of_ranks(name, column, values, known, clusters))
    elif known.any():
        words = [shown(level) for level in column["levels"]]
        candidates.append(
            _of_levels(name, words, np.where(known, values, -1).astype(np.intp), clusters)
        )
    if column["has_missing"]:
        candidates.append(
            _of_levels(name, ["known", "missing"], np.isnan(values).astype(np.intp), clusters)
        )
    return [
        max(traits, key=lambda trait: abs(trait.effect)) for traits in zip(*candidates, strict=True)
    ]


def _inside_and_outside(clusters: Clusters, terms: Floats) -> tuple[Floats, Floats]:
    sums = np.bincount(clusters.codes + 1, clusters.weights * terms, len(clusters) + 1)
    return sums[1:].astype(np.float64), sums.sum() - sums[1:]


def _effective_rows(clusters: Clusters, known: Floats) -> Floats:
    """1 / (1 / inside + 1 / outside) in Kish's effective rows; 0 where a side has none."""
    sums = _inside_and_outside(clusters, known)
    squares = _inside_and_outside(clusters, known * clusters.weights)
    both = np.minimum(*sums) > 1e-12 * (clusters.weights @ known)
    with np.errstate(divide="ignore", invalid="ignore"):
        inside, outside = map(effective_rows, sums, squares)
        return np.where(both, 1 / (1 / inside + 1 / outside), 0)


def _of_ranks(
    name: str, column: Column, values: Floats, known: Booleans, clusters: Clusters
) -> Iterator[_Trait]:
    """Ranks and medians, since incomes and the like have tails that would drown a mean."""
    distinct, places = np.unique(values[known], return_inverse=True)
    masses = np.bincount(places, clusters.weights[known]).astype(np.float64)
    ranks = np.zeros(len(values))
    ranks[known] = ((masses.cumsum() - masses / 2) / masses.sum() - 0.5)[places]
    counted = known.astype(np.float64)
    sizes = _inside_and_outside(clusters, counted)

    @np.errstate(divide="ignore", invalid="ignore")
    def effects(scores: Floats) -> Floats:
        mean = np.average(scores, weights=clusters.weights * counted)
        spread = np.sqrt(np.average((scores - mean) ** 2, weights=clusters.weights * counted))
        inside, outside = _inside_and_outside(clusters, (scores - mean) * counted)
        return (inside / sizes[0] - outside / sizes[1]) / (spread if spread > 1e-9 else np.inf)

    cells = clusters.weights[known], (clusters.codes[known] + 1, places)
    by_cluster = sparse.csr_array(cells, shape=(len(clusters) + 1, len(distinct)))
    low, median, high = _deciles(distinct, masses)
    spread, grouped = high - low or np.ptp(distinct), not could_be_years(np.array([low, high]))
    amount = functools.partial(_amount, column=column, spread=spread, grouped=grouped)
    overall = amount(median)
    measures = effects(ranks), effects(abs(ranks)), _effective_rows(clusters, counted)

    def against_the_rest(inside: float, everywhere: float, at: int) -> str:
        own, other = inside / sizes[0][at], max(everywhere - inside, 0) / sizes[1][at]
        return f"in {percent(own)}, against {percent(other)} elsewhere"

    for at, (higher, more_extreme, rows) in enumerate(zip(*measures, strict=True)):
        if rows == 0 or len(distinct) == 1:
            yield _Trait(0, 0, f"{name} tells nothing")
            continue
        own = by_cluster[[at + 1]]
        low, middle, high = _deciles(distinct[own.indices], own.data)
        side = "high" if higher > 0 else "low"
        if -more_extreme > 2 * abs(higher) and len(distinct) > 2:
            # A range that reaches an end of the scale says nothing, so that end is left out.
            first, last = np.clip([low, high], distinct[1], distinct[-2])
            text = " to ".join(dict.fromkeys([amount(first), amount(last)]))
            if (first, last) == (low, high):
                text = f"mostly {text}"
            else:
                within = (distinct >= first) & (distinct <= last)
                inside = own.data @ within[own.indices]
                text += f" {against_the_rest(inside, masses @ within, at)}"
            yield _Trait(-more_extreme, rows, f"{name} is middling: {text}", "middling", "middling")
        elif amount(middle) != overall and (middle > median) == (higher > 0):
            text = f"{name} is {side}: median {amount(middle)}, against {overall} overall"
            yield _Trait(higher, rows, text, side)
        else:
            # The medians hide the difference, so it is shown where the distributions part most.
            below, all_below = own.toarray()[0].cumsum()[:-1], masses.cumsum()[:-1]
            lead = below / sizes[0][at] - (all_below - below) / sizes[1][at]
            cut = lead.argmin() if higher > 0 else lead.argmax()
            if higher > 0:
                shares = sizes[0][at] - below[cut], masses.sum() - all_below[cut]
                text = f"above {amount(distinct[cut])} {against_the_rest(*shares, at)}"
            else:
                text = f"{'at most ' * int(cut > 0)}{amount(distinct[cut])} "
                text += against_the_rest(below[cut], all_below[cut], at)
            yield _Trait(higher, rows, f"{name} tends to be {side}: {text}", side)


def _deciles(values: Floats, masses: Floats) -> Floats:
    """The first, fifth and ninth of ascending values."""
    reached = masses.cumsum()
    places = np.searchsorted(reached[:-1], reached[-1] * np.array([0.1, 0.5, 0.9]))
    return np.asarray(values[places])


def _of_levels(
    name: str, words: list[str], levels: Integers, clusters: Clusters
) -> Iterator[_Trait]:
    known = levels >= 0
    cells = clusters.weights[known], (clusters.codes[known] + 1, levels[known])
    counts = sparse.csr_array(cells, shape=(len(clusters) + 1, len(words)))
    overall = counts.sum(axis=0)
    for at, rows in enumerate(_effective_rows(clusters, known.astype(np.float64))):
        if rows == 0:
            yield _Trait(0, 0, f"{name} tells nothing")
            continue
        inside = counts[[at + 1]].toarray()[0]
        own, other = (np.clip(side / side.sum(), 0, 1) for side in (inside, overall - inside))
        effects = _cohens_h(own, other)
        # What a cluster has is easier to grasp than what it lacks.
        level = np.where(effects > 0, effects, -effects / 1.5).argmax()
        shares = f"{percent(own[level])}, against {percent(other[level])} elsewhere"
        text = f"{name} is {words[level]} in {shares}"
        yield _Trait(
            effects[level],
            rows,
            text,
            "level",
            ("few: " if effects[level] < 0 else "") + words[level],
        )


def _amount(value: float, column: Column, spread: float, grouped: bool) -> str:
    """To about a thousandth of the spread, in the column's own unit."""
    if column["kind"] == "ordinal":
        return shown(column["levels"][int(value)])
    if column["unit"] != "number" or not spread:
        return shown(in_unit(value, column["unit"]))
    rounded = round(float(value), 2 - int(np.floor(np.log10(spread))))
    return format(rounded + 0.0, ",.15g" if grouped else ".15g")
