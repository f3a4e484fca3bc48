"""The banner table."""

import sys
from dataclasses import dataclass, replace
from functools import cached_property
from string import ascii_uppercase
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from bosket._data import Clusters, Column, effective_rows, in_unit, positions_of
from bosket._parameters import choices, integer, real
from bosket._result import Result
from bosket._table import Table
from bosket._typing import Booleans, Data, Floats, Integers
from bosket.analysis import _significance
from bosket.analysis._answers import (
    basis_of,
    for_showing,
    question_texts,
    read_answers,
    with_question,
)
from bosket.analysis._cells import Cell, could_be_years, decimals_for, percent
from bosket.analysis._segments import Names, read_segments

_LETTERS = [first + second for first in ("", *"ABC") for second in ascii_uppercase]
_MOST_CLUSTERS = 100
_CIRCULAR, _SMALL = "†", "*"
# A significant difference from another cluster is shaded if it also lies so far from the total.
_SHADED_SHARE, _SHADED_DEVIATIONS = 0.05, 0.2

Correction: TypeAlias = Literal["row", "table", "none"]


class _Whole(Table):
    _MOST_SHOWN = _WIDTH = sys.maxsize


@dataclass(frozen=True, repr=False, eq=False)
class Profile(Result):
    """The result of `profile`.

    Attributes
    ----------
    banner : Table
        A row for each category or mean, and a column for each cluster. Letters name the clusters
        that a cell significantly exceeds.
    indexes : Table
        The same layout, with each figure as a percentage of the total's.
    table : Table
        A row for each feature, category and cluster, with `column`, `question`, `level`, `cluster`,
        `value`, `total`, `index` (100 is the total), `base`, `weighted_base`, `effective_base`,
        `exceeds` (the clusters that it significantly exceeds), their `letters`, and `circular`.
    """

    banner: Table
    indexes: Table

    def _tables(self) -> list[Table]:
        return [self.banner]


class _Bases(NamedTuple):
    """Of those who answered. Here and below, each cluster's entry is followed by the total's."""

    rows: Floats
    weighted: Floats
    effective: Floats


@dataclass(frozen=True)
class _Block:
    """The lines of one column."""

    column: Column
    kind: str  # "share", "mean" or "sum"
    levels: list[Any]
    values: Floats  # by level and cluster
    bases: _Bases
    p_values: Floats  # by level and pair of clusters
    deviation: float = 0  # among all rows
    has_index: bool = True  # ratios mean nothing for times, or for values of both signs


def profile(
    X: Data,
    labels: Any,
    *,
    sample_weight: Data | None = None,
    names: Names = None,
    basis: Data | None = None,
    totals: Data | None = None,
    categorical_features: Data | None = None,
    alpha: float = 0.05,
    correction: Correction = "row",
    min_base: float = 30,
    max_levels: int = 30,
) -> Profile:
    """Build a banner table: each cluster's proportions and means, with significance tests.

    Proportions are compared by the z test and means by Welch's t test, on Kish's effective sample
    size. Both leave out missing values.

    Parameters
    ----------
    X : {array-like, data frame} of shape (n_samples, n_features)
        The samples. They may have features that the clustering never saw. Identifiers are left out.
    labels : array-like of shape (n_samples,), or a fitted clusterer or pipeline
        The cluster of each sample, or the model that gives it. Negative labels are noise. Noise
        counts only in the total.
    sample_weight : array-like of shape (n_samples,), default=None
        Non-negative weights. They are always relative: their scale changes no test.
    names : list or dict, default=None
        Names for the clusters, in the order of their labels or keyed by label.
    basis : list of str or int, default=None
        The features from which the clusters were made, whose tests are circular. None takes those
        of the model.
    totals : list of str or int, default=None
        Amounts, such as revenue, for which each cluster's fraction of the sum is shown too.
    categorical_features : list of str, int or bool, default=None
        Further features to treat as nominal, such as integer codes, given by name, by index or as a
        mask. Strings, booleans and categorical dtypes are always categorical.
    alpha : float, default=0.05
        The significance level.
    correction : {"row", "table", "none"}, default="row"
        The family of tests within which Holm's method keeps the chance of any false positive below
        `alpha`: each row of the table, the whole table, or none.
    min_base : float, default=30
        A cluster with a smaller effective sample size is not tested.
    max_levels : int, default=30
        If a nominal feature has more categories than this, the rarest are pooled.

    Returns
    -------
    profile : Profile
        It prints its `banner`, and has the same figures in `table`.

    See Also
    --------
    describe : Says in words what sets each cluster apart.
    report : Writes this table, and more, to a page or a workbook.

    Examples
    --------
    >>> cars = ["yes"] * 70 + ["no"] * 90 + ["yes"] * 40
    >>> profile({"car": cars}, ["town"] * 100 + ["village"] * 100).banner
    question  answer  Total  A: town  B: village
    Size      share   100%   50%      50%
              base    200    100      100
    car       no      45%    30%      60% A
              yes     55%    70% B    40%
    """
    real(0, 1, ends="()").check("alpha", alpha)
    choices(Correction).check("correction", correction)
    real(2).check("min_base", min_base)
    integer(2).check("max_levels", max_levels)
    rows, schema = read_answers(X, labels, sample_weight, categorical_features)
    clusters = read_segments(X, labels, sample_weight, names)
    if not 1 <= len(clusters) <= _MOST_CLUSTERS:
        raise ValueError(
            f"A profile takes 1 to {_MOST_CLUSTERS} clusters, not {len(clusters):,}. To leave some "
            "out, label their rows -1."
        )
    made = basis_of(labels, schema) if basis is None else positions_of(basis, schema.names, "basis")
    summed = positions_of(totals, schema.names, "totals")
    if wrong := [schema.names[at] for at in sorted(summed) if not schema.holds_numbers[at]]:
        raise ValueError(f"totals lists {wrong[0]!r}, which does not hold amounts.")

    rows, schema = for_showing(rows, schema, clusters.weights)
    tally, blocks, circular = _CrossTab(clusters, min_base), [], []
    for at in schema.usable.tolist():
        column, values = schema[at], rows[:, at].astype(np.float64)
        if column["kind"] == "numeric":
            own = [tally.mean(column, values)]
            own += [_share_of_sum(own[0])] if at in summed else []
        else:
            own = [tally.shares(column, values, max_levels)] if column["levels"] else []
        blocks += own
        circular += [at in (made or ())] * len(own)
    if not blocks:
        raise ValueError("X has no column with a value, so there is nothing to profile.")

    exceeds = _exceeding(blocks, tally, alpha, correction)
    texts, weighted = question_texts(X), sample_weight is not None
    layout = _Layout(clusters, tally, [texts.get(each.column["name"], "") for each in blocks])
    notes = _notes(alpha, correction, weighted, made, clusters)
    if any((each.bases.effective < min_base).any() for each in blocks):
        notes += f" {_SMALL} marks an effective base below {min_base:g}, which is not tested."
    table = layout.table(blocks, exceeds, circular)
    banner = layout.banner(blocks, exceeds, circular, weighted)
    return Profile(notes, table, banner, layout.indexes(blocks, table))


class _CrossTab:
    """Weighted sums by cluster. Noise is counted last, where the total then takes its place."""

    def __init__(self, clusters: Clusters, min_base: float) -> None:
        self.count, self.min_base, self.weights = len(clusters), min_base, clusters.weights
        self.groups = np.where(clusters.codes < 0, self.count, clusters.codes)
        self.pairs = np.triu_indices(self.count, 1)

    def sums(self, terms: Floats, groups: Integers) -> Floats:
        found = np.bincount(groups, terms, self.count + 1).astype(np.float64)
        found[-1] = found.sum()
        return found

    @cached_property
    def all_rows(self) -> _Bases:
        return self._bases(self.weights, self.groups)

    def bases(self, known: Booleans) -> _Bases:
        return self.all_rows if known.all() else self._bases(self.weights * known, self.groups)

    def _bases(self, weights: Floats, groups: Integers) -> _Bases:
        sums, squares = self.sums(weights, groups), self.sums(weights**2, groups)
        # Rounded, so that equal weights give the count itself.
        effective = effective_rows(sums, squares).round(6)
        return _Bases(self.sums(np.sign(weights), groups), sums, effective)

    def _tested(self, p_values: Floats, bases: _Bases) -> Floats:
        a, b = self.pairs
        enough = np.minimum(bases.effective[a], bases.effective[b]) >= self.min_base
        return np.where(enough, p_values, np.nan)

    @np.errstate(invalid="ignore")
    def shares(self, column: Column, values: Floats, max_levels: int) -> _Block:
        levels, known, width = [*column["levels"]], ~np.isnan(values), self.count + 1
        cells = np.where(known, values, len(levels)).astype(np.intp) * width + self.groups
        sums = np.bincount(cells, self.weights, (len(levels) + 1) * width).reshape(-1, width)[:-1]
        sums[:, -1] = sums.sum(axis=1)
        if len(levels) > max_levels and column["kind"] == "nominal":
            kept = np.sort(np.argsort(-sums[:, -1], kind="stable")[: max_levels - 1])
            sums = np.vstack([sums[kept], np.delete(sums, kept, axis=0).sum(axis=0)])
            levels = [*(levels[at] for at in kept), f"({len(levels) - len(kept):,} others)"]
        bases, shares = self.bases(known), sums / sums.sum(axis=0)
        p_values = _significance.of_shares(shares, bases.effective, *self.pairs)
        return _Block(column, "share", levels, shares, bases, self._tested(p_values, bases))

    @np.errstate(invalid="ignore")
    def mean(self, column: Column, values: Floats) -> _Block:
        known = ~np.isnan(values)
        weights, bases = self.weights * known, self.bases(known)
        # Measured from one of them, equal values have equal means, and offsets cost no digits.
        origin = values[np.argmax(weights > 0)]
        values = np.where(weights > 0, values - origin, 0)
        means = self.sums(weights * values, self.groups) / bases.weighted
        deviations = values - np.nan_to_num(means)[self.groups]
        variances = self.sums(weights * deviations**2, self.groups) / bases.weighted
        deviation = np.sqrt(weights @ (values - means[-1]) ** 2 / bases.weighted[-1])
        # What rounding leaves of a constant is no evidence.
        variances = np.maximum(variances, (1e-9 * deviation) ** 2)
        p_values = _significance.of_means(means, variances, bases.effective, *self.pairs)
        tested = self._tested(p_values[None], bases)
        block = _Block(column, "mean", ["mean"], origin + means[None], bases, tested, deviation)
        return replace(block, has_index=column["unit"] == "number" and values.min() >= -origin)


@np.errstate(divide="ignore", invalid="ignore")
def _share_of_sum(mean: _Block) -> _Block:
    sums = np.nan_to_num(mean.values) * mean.bases.weighted
    untested = np.full_like(mean.p_values, np.nan)
    shares = sums / (sums[0, -1] or np.nan)
    return replace(mean, kind="sum", levels=["share of total"], values=shares, p_values=untested)


def _exceeding(
    blocks: list[_Block], tally: _CrossTab, alpha: float, correction: str
) -> list[Booleans]:
    """For each block, by level, whether one cluster significantly exceeds another."""
    p_values = np.vstack([block.p_values for block in blocks])
    if correction == "none":
        significant = p_values <= alpha
    else:
        families = p_values.reshape(1, -1) if correction == "table" else p_values
        significant = _significance.holm(families, alpha).reshape(p_values.shape)
    values, (a, b) = np.vstack([block.values for block in blocks]), tally.pairs
    exceeds = np.zeros((len(values), tally.count, tally.count), bool)
    exceeds[:, a, b] = significant & (values[:, a] > values[:, b])
    exceeds[:, b, a] = significant & (values[:, b] > values[:, a])
    return np.split(exceeds, np.cumsum([len(block.levels) for block in blocks])[:-1])


def _notes(
    alpha: float, correction: str, weighted: bool, made: set[int] | None, clusters: Clusters
) -> str:
    corrected = {
        "row": "corrected for the comparisons in each row",
        "table": "corrected for all comparisons in the table",
        "none": "not corrected for their number",
    }[correction]
    notes = (
        f"{'Weighted shares' if weighted else 'Shares'} and means of those who answered. Letters "
        f"name the segments that a figure significantly exceeds, by tests at {100 * alpha:g}%"
        f"{' on the effective base' * weighted}, {corrected}."
    )
    if made is None:
        notes += " The tests are circular for any column that made the segments."
    elif made:
        notes += f" {_CIRCULAR} marks a column that made the segments, so its tests are circular."
    if clusters.has_noise:
        notes += f" The total includes the {1 - clusters.coverage:.1%} that are in no segment."
    return notes


@dataclass(frozen=True)
class _Layout:
    clusters: Clusters
    tally: _CrossTab
    questions: list[str]  # by block

    def _letters(self, exceeded: Booleans) -> str:
        separator = "," * (len(exceeded) > len(ascii_uppercase))
        return separator.join(_LETTERS[at] for at in np.flatnonzero(exceeded))

    @np.errstate(divide="ignore", invalid="ignore")
    def table(self, blocks: list[_Block], exceeds: list[Booleans], circular: list[bool]) -> Table:
        count, sizes = len(self.clusters), self.tally.all_rows.weighted
        lines = [len(block.levels) for block in blocks]

        def by_block(values: list[Any], dtype: type = object) -> Any:
            return np.fromiter(values, dtype).repeat(np.multiply(lines, count))

        def bases(name: str) -> Any:
            found = [getattr(block.bases, name)[:-1] for block in blocks]
            return np.repeat(found, lines, axis=0).ravel()

        values, exceeded = np.vstack([block.values for block in blocks]), np.vstack(exceeds)
        expected = np.vstack(
            [
                sizes / sizes[-1] if block.kind == "sum" else block.values[:, [-1] * (count + 1)]
                for block in blocks
            ]
        )
        indexes = 100 * (values / expected)[:, :-1].ravel()
        levels = (level for block in blocks for level in block.levels)
        exceeded = exceeded.reshape(-1, count)
        columns = {
            "column": by_block([block.column["title"] for block in blocks]),
            "question": by_block(self.questions),
            "level": np.fromiter(levels, object).repeat(count),
            "cluster": np.tile(self.clusters.names, len(values)),
            "value": values[:, :-1].ravel(),
            "total": values[:, -1].repeat(count),
            "index": np.where(by_block([each.has_index for each in blocks], bool), indexes, np.nan),
            "base": bases("rows").astype(np.intp),
            "weighted_base": bases("weighted"),
            "effective_base": bases("effective"),
            "exceeds": np.fromiter((self.clusters.names[own].tolist() for own in exceeded), object),
            "letters": np.fromiter(map(self._letters, exceeded), object),
            "circular": by_block(circular, bool),
        }
        return Table(columns)

    def banner(
        self, blocks: list[_Block], exceeds: list[Booleans], circular: list[bool], weighted: bool
    ) -> Table:
        def base_lines(bases: _Bases) -> list[list[str]]:
            lines = [["", "base", *map(Cell.of, bases.rows)]]
            return lines + [["", "effective base", *map(Cell.of, bases.effective)]] * weighted

        everyone = self.tally.all_rows
        shares = everyone.weighted / everyone.weighted[-1]
        lines = [["Size", "share", *map(percent, shares)], *base_lines(everyone)]
        for at, block in enumerate(blocks):
            own = [
                ["", str(level), *self._cells(block, values, exceeded)]
                for level, values, exceeded in zip(
                    block.levels, block.values, exceeds[at], strict=True
                )
            ]
            if block.kind == "sum":
                lines += own
                continue
            if (block.bases.rows != everyone.rows).any():
                own += base_lines(block.bases)
            title = with_question(block.column["title"], self.questions[at])
            own[0][0] = title + f" {_CIRCULAR}" * circular[at]
            lines += own
        question, answer, *by_cluster, total = (
            np.fromiter(cells, object) for cells in zip(*lines, strict=True)
        )
        columns = dict(zip(_headings(self.clusters), by_cluster, strict=True))
        return _Whole({"question": question, "answer": answer, "Total": total, **columns})

    def indexes(self, blocks: list[_Block], table: Table) -> Table:
        lines = [
            (with_question(block.column["title"], question) * (at == 0), str(level))
            for block, question in zip(blocks, self.questions, strict=True)
            for at, level in enumerate(block.levels)
        ]
        by_cluster = table["index"].reshape(len(lines), -1).T
        cells = [*zip(*lines, strict=True), *(map(Cell.of, own) for own in by_cluster)]
        headings = ["question", "answer", *_headings(self.clusters)]
        pairs = zip(headings, cells, strict=True)
        return _Whole({name: np.fromiter(own, object) for name, own in pairs})

    def _cells(self, block: _Block, values: Floats, exceeded: Booleans) -> list[str]:
        small = block.bases.effective < self.tally.min_base
        marks = [_SMALL if small[at] else self._letters(own) for at, own in enumerate(exceeded)]
        far = _SHADED_SHARE if block.kind == "share" else _SHADED_DEVIATIONS * block.deviation
        gaps = values[:-1] - values[-1]
        shades = 1 * (exceeded.any(axis=1) & (gaps >= far)) - (
            exceeded.any(axis=0) & (gaps <= -far)
        )
        commas = not could_be_years(values)
        cells: list[str] = []
        for value, letters, shade in zip(values, [*marks, None], [*shades, 0], strict=True):
            if block.kind != "mean":
                cells.append(percent(value, letters, shade))
            elif block.column["unit"] == "number" or np.isnan(value):
                decimals = decimals_for(block.deviation or abs(values[-1]))
                cells.append(Cell.of(value, decimals, grouped=commas, letters=letters, shade=shade))
            else:
                moment = in_unit(round(value, -6), block.column["unit"])
                cells.append(f"{moment} {letters or ''}".strip())
        return cells


def _headings(clusters: Clusters) -> list[str]:
    return [f"{letter}: {name}" for letter, name in zip(_LETTERS, clusters.names, strict=False)]
