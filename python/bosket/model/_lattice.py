"""The map on which the neurons of a SOM lie."""

import math
from typing import NamedTuple

import numpy as np

from bosket._typing import Booleans, Floats, Integers


class Lattice(NamedTuple):
    """Neurons are numbered row by row. On a hexagonal lattice the odd rows are shifted right."""

    rows: int
    columns: int
    hexagonal: bool

    @property
    def size(self) -> int:
        return self.rows * self.columns

    @property
    def row_height(self) -> float:
        return math.sqrt(3) / 2 if self.hexagonal else 1.0

    @property
    def positions(self) -> Floats:
        """Across and down for each neuron. Neighbours are 1 apart."""
        row, column = np.divmod(np.arange(self.size), self.columns)
        return np.column_stack([column + self.hexagonal * (row % 2) / 2, row * self.row_height])

    def touch(self, neurons: Integers, others: Integers) -> Booleans:
        """Whether each pair of cells shares a side or a corner."""
        positions = self.positions
        return np.asarray(np.hypot(*(positions[neurons] - positions[others]).T) < 1.5)

    def touching_pairs(self) -> tuple[Integers, Integers]:
        steps = sorted({1, self.columns - 1, self.columns, self.columns + 1} - {0})
        neurons = np.repeat(np.arange(self.size), len(steps))
        others = neurons + np.tile(steps, self.size)
        pairs = (others < self.size) & self.touch(neurons, others % self.size)
        return neurons[pairs], others[pairs]

    def spread(self, plane: Floats) -> Floats:
        """The lattice laid on a mean and two axes, its longer side along the first."""
        mean, first, second = plane
        offsets = self.positions - self.positions.mean(axis=0)
        spreads = offsets.std(axis=0)
        scores = offsets / np.where(spreads > 0, spreads, 1)
        along, beside = scores.T if spreads[0] >= spreads[1] else scores.T[::-1]
        if not second.any():  # neurons that start as one would never part
            second = first / (2 * max(self.rows, self.columns))
        return np.asarray(mean + np.outer(along, first) + np.outer(beside, second))
