"""Sample weights, and the one rule for what their total means."""

from typing import Any, NamedTuple

import numpy as np

from bosket._data._arrays import contiguous
from bosket._data._columns import as_numbers
from bosket._data._series import read_series
from bosket._parameters import choices
from bosket._typing import Data, Floats, WeightType

_WEIGHT_TYPE = choices(WeightType)
LARGEST_MEAN_FREQUENCY = 10


class WeightTotals(NamedTuple):
    """What the rule needs to know of all weights. Those of a table's parts can be pooled."""

    rows: int  # of positive weight
    total: float
    whole: bool

    @classmethod
    def of(cls, weights: Floats) -> "WeightTotals":
        return cls(int(np.count_nonzero(weights)), float(weights.sum()), are_whole(weights))

    def pooled(self, other: "WeightTotals") -> "WeightTotals":
        return WeightTotals(
            self.rows + other.rows, self.total + other.total, self.whole and other.whole
        )

    def are_relative(self, weight_type: str) -> bool:
        if weight_type != "auto":
            return weight_type == "relative"
        if self.whole and (mean := self.total / self.rows) > LARGEST_MEAN_FREQUENCY:
            raise ValueError(
                f"sample_weight holds whole numbers with a mean of {mean:,.0f}, which may count "
                "rows or stand for a population. Set weight_type='frequency' if a row of weight w "
                "was observed w times, or weight_type='relative' for the weights of a survey."
            )
        return not self.whole

    def observations_per_weight(self, weight_type: str) -> float:
        return self.rows / self.total if self.are_relative(weight_type) else 1.0


def read_weights(
    sample_weight: Data | None, n_rows: int, name: str = "sample_weight"
) -> Floats | None:
    """One weight for each row, as given, or None where the user gave none."""
    if sample_weight is None:
        return None
    if np.isscalar(sample_weight):
        sample_weight = np.full(n_rows, sample_weight)
    values: Any = sample_weight if hasattr(sample_weight, "shape") else np.asarray(sample_weight)
    if (shape := values.shape) != (n_rows,):
        raise ValueError(f"{name} has shape {shape}, but there are {n_rows} rows.")
    try:
        found = as_numbers(read_series(values))
    except TypeError:
        found = None
    if found is None or found.unit != "number":
        raise ValueError(f"{name} must hold numbers. Convert it, as with pandas.to_numeric.")
    weights: Floats = contiguous(found.values, np.float64)
    if (wrong := ~np.isfinite(weights) | (weights < 0)).any():
        row = int(wrong.argmax())
        raise ValueError(
            f"{name} is {weights[row]:g} in row {row}; weights must be finite and not negative."
        )
    if not weights.any():
        raise ValueError(f"{name} is zero in every row; at least one weight must be positive.")
    if not 1e-100 <= weights.max() <= 1e100:
        raise ValueError(f"The largest {name} must lie between 1e-100 and 1e100. Rescale them.")
    return weights


def read_counts(sample_weight: Data | None, n_rows: int, weight_type: str) -> Floats | None:
    """The weights as numbers of observations, for tests, pruning and information criteria.

    Frequencies stay as they are, and relative weights are scaled to a mean of 1.
    """
    _WEIGHT_TYPE.check("weight_type", weight_type)
    weights = read_weights(sample_weight, n_rows)
    if weights is None:
        return None
    totals = WeightTotals.of(weights)
    if not totals.are_relative(weight_type):
        return weights
    shares = weights / weights.max()  # so that equal weights come to exactly 1
    return np.asarray(shares * (totals.rows / shares.sum()))


def effective_rows(sums: Floats | float, squares: Floats | float) -> Floats:
    """Kish's effective base, from the sums of the weights and of their squares; 0 for no rows."""
    return np.asarray(sums**2 / np.where(squares > 0, squares, np.inf))


def are_whole(weights: Floats) -> bool:
    return bool((weights == np.floor(weights)).all())


class Frequencies(NamedTuple):
    """How often each row was observed: by its weight if that is a frequency, or else once."""

    counts: Floats
    are_assumed: bool  # only because the weights are whole


def row_frequencies(weights: Floats | None, weight_type: str = "auto") -> Frequencies | None:
    if weights is None:
        return None
    assumed = weight_type == "auto" and are_whole(weights)
    return Frequencies(
        weights if assumed or weight_type == "frequency" else np.sign(weights), assumed
    )
