"""Rating scales: numeric columns of a few evenly spaced values, which no density describes."""

import math
from collections import Counter
from typing import NamedTuple

import numpy as np

from bosket._typing import Floats, Reals

_MOST_STEPS = 10  # from 0 to 10
_LEAST_REPEATS = 5  # of a value, on average
_GLANCE = 256  # so many rows rule out nearly every other column


class Scale(NamedTuple):
    column: int
    values: Floats
    shares: Floats  # of the weight of all rows

    @property
    def step(self) -> float:
        return float(np.diff(self.values).min())


class Tally(NamedTuple):
    """The weight of each value in the columns that have few. Those of a table's parts pool."""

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
        for at in np.flatnonzero(rises <= _MOST_STEPS).tolist():
            values = np.unique(column := rows[counted, at])
            if len(values := values[~np.isnan(values)]) <= _MOST_STEPS + 1:
                places = np.searchsorted(values, column)  # the missing come last
                amounts = np.bincount(places, None if weights is None else weights[counted])
                columns[at] = Counter(dict(zip(values.tolist(), amounts.tolist(), strict=False)))
        return cls(count, total, columns)

    def pooled(self, other: "Tally") -> "Tally":
        both = {
            at: own + other.columns[at] for at, own in self.columns.items() if at in other.columns
        }
        return Tally(self.rows + other.rows, self.total + other.total, both)

    def scales(self, least_values: int) -> list[Scale]:
        found = []
        for at, tally in self.columns.items():
            if not least_values <= len(tally) <= max(self.rows, self.total) / _LEAST_REPEATS:
                continue
            values, amounts = np.array(sorted(tally.items())).T
            steps = (values - values[0]) / np.diff(values).min(initial=math.inf)
            if steps[-1] < _MOST_STEPS + 0.5 and abs(steps - steps.round()).max() < 1e-3:
                found.append(Scale(at, values, amounts / self.total))
        return found
