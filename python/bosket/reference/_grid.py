"""STING and WaveCluster: count the rows into cells, and flood the dense cells that touch."""

from collections import defaultdict

import numpy as np

from bosket import grid
from bosket._typing import Floats, Integers, Reals
from bosket.grid._defaults import at_least
from bosket.grid._engines import WAVELETS, Occupancy
from bosket.grid._summary import Layer, Summary


@np.errstate(all="ignore")
def steps(points: Reals, bounds: Floats, n_cells: int) -> Floats:
    """Each point's cell, with NaN beyond the grid's reach. The box includes both of its ends."""
    low, high = bounds.T
    positions = np.where(points == low, 0, np.floor((points - low) / ((high - low) / n_cells)))
    positions = np.where(
        points > high, np.maximum(positions, n_cells), np.minimum(positions, n_cells - 1)
    )
    positions = np.where(points < low, np.minimum(positions, -1), positions)
    return np.where(abs(positions) < 2**30, positions, np.nan)


def occupy(
    rows: Reals, weights: Floats | None, columns: list[int], bounds: Floats, n_cells: int
) -> Occupancy:
    homes = steps(rows[:, columns], bounds, n_cells)
    weights = np.ones(len(rows)) if weights is None else weights
    counted = (weights > 0) & ~np.isnan(homes).any(axis=1)
    cells = np.unique(homes[counted].astype(np.int32), axis=0)
    cell_of_row = find(cells, homes)
    totals = np.bincount(cell_of_row[counted], weights[counted]).astype(float)
    return Occupancy(cells, totals, cell_of_row)


def find(cells: Integers, wanted: Integers | Floats) -> Integers:
    positions = {tuple(cell): at for at, cell in enumerate(cells.tolist())}
    return np.array([positions.get(tuple(cell), -1) for cell in wanted.tolist()], np.intp)


def connect(cells: Integers, corners: bool) -> Integers:
    labels = np.full(len(cells), -1)
    for seed in range(len(cells)):
        if labels[seed] < 0:
            labels[seed] = labels.max() + 1
            queue = [seed]
            for cell in queue:
                gaps = np.abs(cells - cells[cell])
                apart = gaps.max(axis=1) if corners else gaps.sum(axis=1)
                reached = np.flatnonzero((apart == 1) & (labels < 0))
                labels[reached] = labels[seed]
                queue.extend(reached.tolist())
    return labels


def heaviest_neighbors(cells: Integers, weights: Floats, wanted: Integers) -> Integers:
    found = np.full(len(wanted), -1)
    for at, cell in enumerate(wanted):
        if len(near := np.flatnonzero(np.abs(cells - cell).max(axis=1) <= 1)):
            found[at] = near[at_least(weights[near], weights[near].max()).argmax()]
    return found


def summary_of(rows: Reals, weights: Floats | None, chosen: Integers) -> Summary:
    weights = np.ones(len(chosen)) if weights is None else weights[chosen]
    values, weights = rows[chosen[weights > 0]].astype(np.float64), weights[weights > 0]
    low, high = values.min(axis=0), values.max(axis=0)
    rise = np.average(values - low, 0, weights)
    offsets = (values - low - rise) / np.where(high > low, high - low, 1)
    return Summary(low, high, rise, *(np.average(offsets**k, 0, weights) for k in (2, 3, 4)))


def summarize_range(
    rows: Reals, weights: Floats | None, column: int, low: float, high: float
) -> tuple[float, ...]:
    values = rows[:, column].astype(np.float64)
    found = summary_of(values, weights, np.flatnonzero((low <= values) & (values <= high)))
    return tuple(map(float, (found.minimum, found.maximum, found.mean, found.deviation)))


def summarize_cells(rows: Reals, weights: Floats | None, found: Occupancy) -> Floats:
    members = (np.flatnonzero(found.cell_of_row == at) for at in range(len(found.cells)))
    return np.array([summary_of(rows, weights, each) for each in members]).swapaxes(0, 1)


def candidates(layers: list[Layer], least: float, column: int, low: float, high: float) -> Integers:
    """Look at every leaf."""
    summary = layers[0].summary.at(slice(None), column)
    overlaps = (summary.maximum >= low) & (summary.minimum <= high)
    return np.flatnonzero(overlaps & at_least(layers[0].weights, least))


def transform(
    cells: Integers, weights: Floats, wavelet: str, level: int, wanted: Integers
) -> Floats:
    """Filter and keep every second value, level by level and axis by axis."""
    taps, first = WAVELETS[wavelet]
    band: dict[tuple[int, ...], float] = dict(zip(map(tuple, cells.tolist()), weights, strict=True))
    goals = wanted.tolist()
    for done in range(1, level + 1):
        for axis in range(cells.shape[1]):
            halved: dict[tuple[int, ...], float] = defaultdict(float)
            for cell, value in band.items():
                for offset, tap in enumerate(taps.tolist(), first):
                    step, odd = divmod(cell[axis] - offset, 2)
                    if not odd:
                        halved[(*cell[:axis], step, *cell[axis + 1 :])] += tap * value
            band = halved
            if done == level:  # the axes so far are final, so the rest can go
                needed = {tuple(goal[: axis + 1]) for goal in goals}
                band = {cell: band[cell] for cell in band if cell[: axis + 1] in needed}
            if len(band) > 2_000_000:
                raise ValueError("The twin's transform is too large with this many columns.")
    return np.array([band.get(tuple(goal), 0.0) for goal in goals])


class Engine:
    occupy, find, connect = staticmethod(occupy), staticmethod(find), staticmethod(connect)
    heaviest_neighbors, transform = staticmethod(heaviest_neighbors), staticmethod(transform)
    summarize_range, summarize_cells = staticmethod(summarize_range), staticmethod(summarize_cells)
    candidates = staticmethod(candidates)


class STING(grid.STING):
    """`bosket.STING`, with statistics straight from each cell's rows."""

    _engine = Engine()


class WaveCluster(grid.WaveCluster):
    """`bosket.WaveCluster`, computed by `transform` and `connect`."""

    _engine = Engine()
