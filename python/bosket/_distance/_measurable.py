"""The rows that have a distance, apart from those that have none."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bosket._typing import Floats, Integers, Reals, Rows, is_sparse

_MOST_LISTED = 1000


@dataclass(frozen=True)
class Measurable:
    """The part of a table that a method works on. The other rows get the label -1."""

    rows: Rows
    size: int  # of the whole table
    kept: Integers | None = None  # the numbers of `rows` in the whole table; None if that is all
    reason: str = ""  # what is wrong with the others

    @classmethod
    def without(cls, rows: Rows, dropped: Integers, reason: str) -> "Measurable":
        if not len(dropped):
            return cls(rows, rows.shape[0])
        kept = np.delete(np.arange(rows.shape[0]), dropped)
        return cls(rows[kept], rows.shape[0], kept, reason)

    @property
    def dropped(self) -> Integers:
        return np.delete(np.arange(self.size), slice(None) if self.kept is None else self.kept)

    def required(self) -> "Measurable":
        if not self.rows.shape[0]:
            raise ValueError(f"No row has a distance to any other: each {self.reason}.")
        return self

    def whole(self, user: str) -> Rows:
        """The rows, for a method that can leave none out."""
        if self.kept is not None:
            dropped = self.dropped.tolist()
            more = f" and {len(dropped) - _MOST_LISTED:,} more" * (len(dropped) > _MOST_LISTED)
            raise ValueError(
                f"{user} must hold every row, but these have no distance to any other, as each "
                f"{self.reason}: rows {dropped[:_MOST_LISTED]}{more}. Drop them, or use a method "
                "that labels them -1, such as KMedoids or HDBSCAN."
            )
        return self.rows

    def weights(self, weights: Floats | None) -> Floats | None:
        """Those of `rows`, from those of the whole table."""
        if weights is None or self.kept is None:
            return weights
        if not weights[self.kept].any():
            raise ValueError(f"Every row with a positive sample_weight {self.reason}.")
        return weights[self.kept]

    def numbers(self, own: Integers) -> Integers:
        """The numbers in the whole table of some of `rows`."""
        return own if self.kept is None else self.kept[own]

    def spread(self, values: NDArray[Any], fill: float = -1) -> NDArray[Any]:
        """An entry for each row of the whole table, from one for each of `rows`."""
        if self.kept is None:
            return values
        spread = np.full((self.size, *values.shape[1:]), fill, values.dtype)
        spread[self.kept] = values
        return spread

    def with_stand_ins(self) -> Rows:
        """The whole table, in which the first of `rows` takes the place of each of the others."""
        if self.kept is None:
            return self.rows
        return self.rows[self.spread(np.arange(self.rows.shape[0]), 0)]

    def spread_pairs(self, matrix: Rows) -> Rows:
        """A square matrix for the whole table, with zeros for the rows that were left out."""
        if self.kept is None:
            return matrix
        if not is_sparse(matrix):
            return np.ascontiguousarray(self.spread(self.spread(matrix.T, 0).T, 0))
        own = matrix.tocoo()
        ends = self.kept[own.row], self.kept[own.col]
        return type(matrix)((own.data, ends), (self.size, self.size))

    def labels(self, label: Callable[[Rows], Integers]) -> Integers:
        return self.spread(label(self.rows) if self.rows.shape[0] else np.empty(0, np.intp))

    def distances(self, measure: Callable[[Rows], Floats], width: int, fill: float) -> Floats:
        found = measure(self.rows) if self.rows.shape[0] else np.empty((0, width))
        return self.spread(found, fill)


def rows_where_all(rows: Reals, test: Callable[[Reals], Any]) -> Integers:
    """The dense rows in which every value passes. The first two columns rule out most."""
    suspects = np.flatnonzero(test(rows[:, :2]).all(axis=1))
    step = 2**20 // rows.shape[1] + 1
    blocks = np.split(suspects, range(step, len(suspects), step))
    return np.concatenate([block[test(rows[block]).all(axis=1)] for block in blocks])


def zero_rows(rows: Rows) -> Integers:
    if not is_sparse(rows):
        return rows_where_all(rows, lambda values: values == 0)
    return np.flatnonzero(np.diff(np.r_[0, np.cumsum(rows.data != 0)][rows.indptr]) == 0)


def constant_rows(rows: Reals) -> Integers:
    return rows_where_all(rows, lambda values: values == values[:, :1])
