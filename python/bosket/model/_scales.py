"""Rating scales: numeric columns of a few evenly spaced values, which no density describes."""

import math
from collections import Counter
from typing import NamedTuple

import numpy as np

from bosket._typing import Floats, Reals

MOST_POINTS = 11  # from 0 to 10
LEAST_REPEATS = 5  # of a value, on average
_ON_THE_GRID = 0.75  # of the answers; the others may have been imputed
_COMMON = 0.03  # of the answers other than the commonest
_GLANCE = 256  # so many rows rule out nearly every other column
_TALLIED, _OTHERS = 64, math.inf  # values beyond the commonest are tallied as one


class Scale(NamedTuple):
    column: int
    values: Floats  # with those off the grid
    shares: Floats  # of the weight of all rows
    step: float


class Tally(NamedTuple):
    """The weight of each value in the columns that a few fill. Those of a table's parts pool."""

    rows: int
    total: float
    columns: dict[int, Counter[float]]

    @classmethod
    def of(cls, rows: Reals, weights: Floats | None) -> "Tally":
        total = len(rows) if weights is None else float(weights.sum())
        counted = slice(None) if weights is None else np.flatnonzero(weights)
        count = len(rows) if weights is None else int(np.count_nonzero(weights))
        stride = count // _GLANCE + 1
        glance = rows[::stride] if isinstance(counted, slice) else rows[counted[::stride]]
        rises = (np.diff(np.sort(glance, axis=0), axis=0) > 0).sum(axis=0)
        columns: dict[int, Counter[float]] = {}
        for at in np.flatnonzero(rises <= MOST_POINTS + len(glance) / 3).tolist():
            values = np.unique(column := rows[counted, at])
            values = values[~np.isnan(values)]
            places = np.searchsorted(values, column)  # the missing come last
            amounts = np.bincount(places, None if weights is None else weights[counted])
            order = np.argsort(-amounts[: len(values)], kind="stable")
            kept, others = order[:_TALLIED], amounts[order[_TALLIED:]].sum()
            tally = dict(zip(values[kept].tolist(), amounts[kept].tolist(), strict=True))
            columns[at] = Counter(tally | {_OTHERS: others})
        return cls(count, total, columns)

    def pooled(self, other: "Tally") -> "Tally":
        both = {
            at: own + other.columns[at] for at, own in self.columns.items() if at in other.columns
        }
        return Tally(self.rows + other.rows, self.total + other.total, both)

    def scales(self) -> list[Scale]:
        found, rows_per_weight = [], max(self.rows, self.total) / (self.total or 1)
        for at, tally in self.columns.items():
            if len(pairs := sorted(each for each in tally.items() if each[0] != _OTHERS)) < 2:
                continue
            values, amounts = np.array(pairs, np.float64).T
            most_points = max(self.rows, self.total) / LEAST_REPEATS
            counts, answered = amounts * rows_per_weight, tally.total() * rows_per_weight
            if step := _step(values, counts, answered, most_points):
                found.append(Scale(at, values, amounts / self.total, step))
        return found


def _step(values: Floats, counts: Floats, answered: float, most_points: float) -> float:
    """Of the grid through common values that holds the most answers; 0 if none holds enough."""
    order = np.argsort(-counts, kind="stable")[: MOST_POINTS + 1]
    common = values[order[counts[order] >= _COMMON * (answered - counts.max())]]
    first, second = np.triu_indices(len(common), 1)
    if not len(steps := abs(common[first] - common[second])):
        return 0.0
    places = (values - common[first, None]) / steps[:, None]
    on_grid = abs(places - places.round()) < 1e-3
    spans = np.ptp(np.where(on_grid, places, 0), axis=1)
    held = (on_grid * counts).sum(axis=1)
    beside_the_commonest = held - (on_grid * counts).max(axis=1)
    is_scale = (
        (spans < MOST_POINTS - 0.5)
        & (on_grid.sum(axis=1) <= most_points)
        & (on_grid[:, np.isin(values, common)].sum(axis=1) < spans + 1.5)  # one at each point
        & (held >= _ON_THE_GRID * answered)
        # Amounts heaped at a floor and a ceiling are no scale, nor is a constant with outliers.
        & (beside_the_commonest >= np.maximum(2 * (answered - held), LEAST_REPEATS))
    )
    return float(steps[np.argmax(held * is_scale)]) if is_scale.any() else 0.0
