"""A table as latent classes read it: questions with a few answers each, and numeric columns."""

from typing import NamedTuple

import numpy as np
from numpy.random import RandomState

from bosket._data import NUMERIC, Schema
from bosket._typing import Floats, Integers, Reals
from bosket.model._classes_engine import Classes, Encoded, Prior
from bosket.model._scales import Tally

MOST_LEVELS = 1000
_LEVEL_PRIOR = 1e-9  # of all rows; it only keeps the probabilities above zero
_QUARTILES_APART = 1.349  # standard deviations of a Gaussian


class Questionnaire(NamedTuple):
    schema: Schema
    scales: dict[int, Floats]  # the values of each numeric column that is read as a question
    numeric: Integers  # the other numeric columns

    @classmethod
    def of(cls, schema: Schema, rows: Reals, weights: Floats | None) -> "Questionnaire":
        """A Gaussian would shrink onto one value of a rating scale, so that is a question too."""
        for at, levels in schema.levels.items():
            if len(levels) > MOST_LEVELS:
                raise ValueError(
                    f"Column {schema.names[at]!r} has {len(levels):,} levels, and the limit is "
                    f"{MOST_LEVELS:,}. Drop it, or pool its rare levels."
                )
        numeric = np.flatnonzero(schema.kinds == NUMERIC)
        tally = Tally.of(_columns(rows, numeric), weights)
        scales = {at: np.array([*own]) for at, own in tally.columns.items() if len(own) == 1}
        scales |= {scale.column: scale.values for scale in tally.scales(2)}
        empty = [at for at, own in tally.columns.items() if not own]
        others = np.delete(numeric, [*scales, *empty])
        return cls(schema, {int(numeric[at]): values for at, values in scales.items()}, others)

    @property
    def questions(self) -> dict[int, list[object]]:
        """The levels of each, by column."""
        own = self.schema.levels | {at: values.tolist() for at, values in self.scales.items()}
        return {at: own[at] for at in sorted(own) if own[at]}

    def encode(self, rows: Reals) -> Encoded:
        """A number between the values of a scale is the nearest of them."""
        questions = self.questions
        codes = rows[:, [*questions]].astype(np.float64, copy=False)
        is_missing = np.isnan(codes)
        for place, at in enumerate(questions):
            if (values := self.scales.get(at)) is not None:
                codes[:, place] = np.searchsorted(values[:-1] + np.diff(values) / 2, rows[:, at])
        codes[is_missing] = -1
        numbers = _columns(rows, self.numeric)
        return Encoded(codes.astype(np.int32, order="C"), [*map(len, questions.values())], numbers)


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
        counted = ~np.isnan(column) & (weights > 0)
        values, places = np.unique(column[counted].astype(np.float64), return_inverse=True)
        amounts = np.bincount(places, weights[counted])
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
