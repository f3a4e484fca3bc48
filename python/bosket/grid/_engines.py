"""What the grid methods ask of an engine, and the core's answers."""

from typing import NamedTuple, Protocol

import numpy as np

from bosket import _core
from bosket._typing import Floats, Integers, Reals
from bosket.grid._defaults import at_least
from bosket.grid._summary import Layer

# The low-pass taps, which sum to 1, and the offset of the first.
WAVELETS = {"haar": (np.array([1, 1]) / 2, 0), "cdf22": (np.array([-1, 2, 6, 2, -1]) / 8, -2)}


class Occupancy(NamedTuple):
    cells: Integers  # those of positive weight, in lexicographic order
    weights: Floats
    cell_of_row: Integers  # -1 for none


class GridEngine(Protocol):
    def occupy(
        self, rows: Reals, weights: Floats | None, columns: list[int], bounds: Floats, n_cells: int
    ) -> Occupancy: ...

    def summarize_range(
        self, rows: Reals, weights: Floats | None, column: int, low: float, high: float
    ) -> tuple[float, ...]:
        """The minimum, maximum, mean and deviation of a column's values in that range."""

    def find(self, cells: Integers, wanted: Integers) -> Integers:
        """The index of each wanted cell, or -1."""

    def heaviest_neighbors(self, cells: Integers, weights: Floats, wanted: Integers) -> Integers:
        """For each wanted cell the heaviest of the cells that touch it, or -1."""

    def connect(self, cells: Integers, corners: bool) -> Integers:
        """The connected components, numbered by their first cell."""


class CoreGrid:
    summarize_range = staticmethod(_core.summarize_range)
    find, connect = staticmethod(_core.find_cells), staticmethod(_core.connect_cells)
    heaviest_neighbors = staticmethod(_core.heaviest_neighbors)

    def occupy(
        self, rows: Reals, weights: Floats | None, columns: list[int], bounds: Floats, n_cells: int
    ) -> Occupancy:
        return Occupancy(*_core.occupy(rows, weights, columns, bounds, n_cells))


class StingEngine(GridEngine, Protocol):
    def summarize_cells(self, rows: Reals, weights: Floats | None, found: Occupancy) -> Floats:
        """By field of `Summary`, cell and column."""
        return _core.summarize_cells(rows, weights, found.cell_of_row, found.weights)

    def candidates(
        self, layers: list[Layer], least: float, column: int, low: float, high: float
    ) -> Integers:
        """The leaves of that weight whose values reach into the range."""
        # A parent is judged by its weight and extremes, which are certain, so no leaf is lost.
        kept: Integers = np.arange(len(layers[-1].cells))
        for layer in reversed(layers):
            summary = layer.summary.at(kept, column)
            overlaps = (summary.maximum >= low) & (summary.minimum <= high)
            kept = kept[overlaps & at_least(layer.weights[kept], least)]
            kept = kept if layer is layers[0] else layer.children(kept)
        return np.sort(kept)


class CoreSting(CoreGrid, StingEngine): ...


class WaveEngine(GridEngine, Protocol):
    def transform(
        self, cells: Integers, weights: Floats, wavelet: str, level: int, wanted: Integers
    ) -> Floats:
        """The low-pass band of that level, at the wanted coarse cells."""
        # All levels as one wider filter, so that no empty cell is ever stored.
        taps, first = WAVELETS[wavelet]
        cascade, step = np.ones(1), 2**level
        for _ in range(level):
            spread = np.zeros(2 * len(cascade) - 1)
            spread[::2] = cascade
            cascade = np.convolve(spread, taps)
        return _core.filter_cells(cells, weights, cascade, first * (step - 1), step, wanted)


class CoreWaves(CoreGrid, WaveEngine): ...
