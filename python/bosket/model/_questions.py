"""A table as latent classes read it: questions with a few answers each, and numeric columns."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.random import RandomState

from bosket._data import NOT_TICKED, NUMERIC, Schema, are_serial_numbers, in_unit, tick_boxes
from bosket._typing import Floats, Integers, Reals
from bosket.model import _shapes
from bosket.model._classes_engine import Classes, Encoded, Prior
from bosket.model._levels import refuse_many_levels

_LEVEL_PRIOR = 1e-9  # of all rows; it only keeps the probabilities above zero
_QUARTILES_APART = 1.349  # standard deviations of a Gaussian


class Questionnaire(NamedTuple):
    schema: Schema
    scales: dict[int, Floats]  # the values of each numeric column that is read as a question
    bins: dict[int, Floats]  # the cuts of each that is read in bins
    ticks: list[int]  # the tick boxes
    numeric: Integers  # the columns that get Gaussians

    @classmethod
    def of(cls, schema: Schema, rows: Reals, weights: Floats | None) -> "Questionnaire":
        """Numbers are a question too where classes would be spent on the shape of their column."""
        refuse_many_levels(schema)
        scales, bins, numeric = {}, {}, []
        for at in np.flatnonzero(schema.kinds == NUMERIC).tolist():
            known, values, counts = _tallied(rows[:, at], weights)
            if not len(values):
                continue
            if _shapes.are_few(counts):
                scales[at] = values
            elif schema.holds_numbers[at] and are_serial_numbers(schema[at]["title"], known):
                continue
            elif _shapes.suit_gaussians(values, counts):
                numeric.append(at)
            else:
                bins[at] = _shapes.cuts(values, counts)
        return cls(schema, scales, bins, tick_boxes(rows, schema), np.array(numeric, np.intp))

    @property
    def questions(self) -> dict[int, list[object]]:
        """The levels of each, by column."""
        own = self.schema.levels | {at: self._shown(at, each) for at, each in self.scales.items()}
        for at, cuts in self.bins.items():
            ends = self._shown(at, cuts)
            inner = (f"> {low} and <= {high}" for low, high in pairwise(ends))
            own[at] = [f"<= {ends[0]}", *inner, f"> {ends[-1]}"]
        own |= {at: [*own[at], NOT_TICKED] for at in self.ticks if at in own}
        return {at: own[at] for at in sorted(own) if own[at]}

    def _shown(self, at: int, values: Floats) -> list[object]:
        return [in_unit(value, self.schema[at]["unit"]) for value in values.tolist()]

    def encode(self, rows: Reals) -> Encoded:
        """A number between the values of a scale is the nearest of them."""
        questions = self.questions
        codes = rows[:, [*questions]].astype(np.float64, copy=False)
        is_missing = np.isnan(codes)
        cuts = self.bins | {at: own[:-1] + np.diff(own) / 2 for at, own in self.scales.items()}
        for place, at in enumerate(questions):
            if at in self.ticks:
                codes[:, place] = is_missing[:, place] | ((at in cuts) & (rows[:, at] == 0))
                is_missing[:, place] = False
            elif at in cuts:
                codes[:, place] = np.searchsorted(cuts[at], rows[:, at])
        codes[is_missing] = -1
        numbers = _columns(rows, self.numeric)
        return Encoded(codes.astype(np.int32, order="C"), [*map(len, questions.values())], numbers)


def _tallied(column: Reals, weights: Floats | None) -> tuple[Floats, Floats, Floats]:
    """The values that count; the distinct ones; and the weight of each of those."""
    counted = ~np.isnan(column) if weights is None else ~np.isnan(column) & (weights > 0)
    known = column[counted].astype(np.float64)
    if weights is None:
        values, counts = np.unique(known, return_counts=True)
        return known, values, counts.astype(np.float64)
    values, places = np.unique(known, return_inverse=True)
    return known, values, np.bincount(places, weights[counted]).astype(np.float64)


def _columns(rows: Reals, chosen: Integers) -> Reals:
    return rows if len(chosen) == rows.shape[1] else rows.take(chosen, axis=1)


class Margins:
    """Each column by itself, from which the starts and the prior are made."""

    def __init__(self, table: Encoded, weights: Floats | None) -> None:
        weights = np.ones(len(table.codes)) if weights is None else weights
        self._total, self._levels = float(weights.sum()), table.levels
        counts = [
            np.bincount(codes + 1, weights, count + 1)[1:]
            for codes, count in zip(table.codes.T, table.levels, strict=True)
        ]
        # A question that only rows without weight have answered tells nothing.
        self._shares = self._normalized(
            np.concatenate([[], *(c if c.any() else c + 1 for c in counts)])
        )
        self.free_levels = sum(max(int(np.count_nonzero(own)) - 1, 0) for own in counts)
        self._summaries = [_Summary.of(column, weights) for column in table.numbers.T]

    def prior(self, k: int) -> Prior:
        """One row of ordinary spread, shared among the classes (Vermunt and Magidson 2002)."""
        variances = np.array([each.robust_variance for each in self._summaries])
        return Prior(self._shares * self._total * _LEVEL_PRIOR, 1 / k, variances / k)

    def start(self, k: int, random: RandomState) -> Classes:
        """The answers' shares under random factors, and means at random quantiles."""
        factors = random.standard_exponential((len(self._shares), k))
        means = [random.choice(each.percentiles, k) for each in self._summaries]
        return Classes(
            np.full(k, 1 / k),
            self._normalized(self._shares[:, None] * (0.1 + factors)),
            np.reshape(means, (-1, k)),
            np.outer([each.variance for each in self._summaries], np.ones(k)),
        )

    def _normalized(self, amounts: Floats) -> Floats:
        firsts = np.cumsum([0, *self._levels])[:-1]
        return np.asarray(amounts / np.add.reduceat(amounts, firsts).repeat(self._levels, axis=0))


class _Summary(NamedTuple):
    """Of a numeric column."""

    percentiles: Floats  # from the first to the 99th
    variance: float

    @classmethod
    def of(cls, column: Reals, weights: Floats) -> "_Summary":
        _, values, amounts = _tallied(column, weights)
        shares, offsets = amounts / amounts.sum(), values - values[0]
        with np.errstate(over="ignore", invalid="ignore"):
            variance = float(shares @ (offsets - shares @ offsets) ** 2)
        if not 1e-305 < variance < 1e307 / max(float(amounts.sum()), 10):
            raise ValueError("The values of X are too large or too small to square. Rescale them.")
        return cls(
            values[np.searchsorted(shares.cumsum(), np.arange(1, 100) / 100 + 1e-9)], variance
        )

    @property
    def robust_variance(self) -> float:
        """That which the quartiles suggest, if these differ and it is lower."""
        deviation = (self.percentiles[74] - self.percentiles[24]) / _QUARTILES_APART
        return min(self.variance, float(deviation**2) or self.variance)
