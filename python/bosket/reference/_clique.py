"""CLIQUE: count the units of each subspace whose projections all have dense ones."""

import math
from collections import Counter
from itertools import combinations
from typing import NamedTuple

import numpy as np

from bosket import subspace
from bosket._typing import Floats, Integers, Reals
from bosket.subspace._borders import Intervals, log_likelihood_ratio
from bosket.subspace._engines import NO_INTERVAL, Units

Dims = tuple[int, ...]
Unit = tuple[int, ...]
Level = dict[Dims, dict[Unit, int]]  # for each subspace, the size of each dense unit


class Cluster(NamedTuple):
    dims: Dims
    units: list[Unit]
    rows: set[int]


def clique(
    cells: Intervals,
    intervals: int,
    threshold: float,
    max_dims: int,
    max_candidates: int,
    prune: bool,
) -> Units | None:
    n_columns, n_rows = cells.shape
    dense: Level = {}
    subspaces: list[Dims] = [(dim,) for dim in range(n_columns)]
    for width in range(1, min(max_dims, n_columns) + 1):
        level = {dims: own for dims in subspaces if (own := dense_units(cells, dims, threshold))}
        level = _pruned(level) if prune and width > 1 else level
        dense |= level
        if sum(map(len, dense.values())) > max_candidates + n_columns * intervals:
            return None
        wider = [(*dims, dim) for dims in level for dim in range(dims[-1] + 1, n_columns)]
        subspaces = [dims for dims in wider if level.keys() >= set(combinations(dims, width))]

    def log_ratio(cluster: Cluster) -> float:
        volume = len(cluster.units) / math.pow(intervals, len(cluster.dims))
        return log_likelihood_ratio(len(cluster.rows), n_rows, volume)

    clusters = [
        Cluster(dims, units, set(rows_in_units(cells, list(dims), np.array(units))))
        for dims in dense
        for units in connected(set(dense[dims]))
    ]
    labelled, others, taken = [], [], set[int]()
    for cluster in sorted(clusters, key=log_ratio, reverse=True):
        is_real = log_ratio(cluster) > 2 * math.log(n_columns * intervals)
        if is_real and 2 * len(cluster.rows & taken) < len(cluster.rows):
            labelled.append(cluster)
            taken |= cluster.rows
        else:
            others.append(cluster)
    return _flattened(labelled + others, len(labelled), dense, intervals)


def interval_cells(rows: Reals, lows: Floats, highs: Floats, intervals: int) -> Intervals:
    cells = np.full(rows.shape[::-1], NO_INTERVAL, np.uint8)
    for dim, (low, high) in enumerate(zip(lows, highs, strict=True)):
        values = rows[:, dim].astype(np.float64)
        inside = (low <= values) & (values <= high) & (low < high)
        positions = np.floor(intervals * (values[inside] - low) / (high - low))
        cells[dim, inside] = np.minimum(positions, intervals - 1)
    return cells


def rows_in_units(cells: Intervals, dims: list[int], units: Intervals) -> Integers:
    return np.flatnonzero((cells[dims] == units[:, :, None]).all(axis=1).any(axis=0))


def dense_units(cells: Intervals, dims: Dims, threshold: float) -> dict[Unit, int]:
    counts = Counter(zip(*cells[list(dims)].tolist(), strict=True))
    return {
        unit: count
        for unit, count in counts.items()
        if count / cells.shape[1] > threshold and NO_INTERVAL not in unit
    }


def _flattened(clusters: list[Cluster], n_labelled: int, dense: Level, intervals: int) -> Units:
    projections = {
        (dims[:lost] + dims[lost + 1 :], unit[:lost] + unit[lost + 1 :])
        for dims in dense
        for unit in dense[dims]
        for lost in range(len(dims))
    }
    items = [np.ravel(np.array(dims) * intervals + units) for dims, units, _ in clusters]
    maximal = [all((c.dims, unit) not in projections for unit in c.units) for c in clusters]
    return (
        np.concatenate([np.zeros(0, int), *items]),
        np.cumsum([0, *map(len, items)]),
        np.array([len(cluster.dims) for cluster in clusters], int),
        np.array([len(cluster.rows) for cluster in clusters], int),
        np.array(maximal, bool),
        n_labelled,
    )


def _pruned(level: Level) -> Level:
    def code_length(part: list[int]) -> float:
        mean = -(-sum(part) // max(len(part), 1))
        return math.fsum(math.log2(abs(n) or 1) for n in [mean, *(x - mean for x in part)])

    def total_length(least: int) -> float:
        kept = [coverage for coverage in coverages.values() if coverage >= least]
        dropped = [coverage for coverage in coverages.values() if coverage < least]
        return code_length(kept) + code_length(dropped)

    coverages = {dims: sum(units.values()) for dims, units in level.items()}
    least = min(sorted(set(coverages.values()), reverse=True), key=total_length, default=0)
    return {dims: units for dims, units in level.items() if coverages[dims] >= least}


def connected(units: set[Unit]) -> list[list[Unit]]:
    """The groups that are connected by faces."""
    groups = []
    while units:
        group = [min(units)]
        units.remove(group[0])
        for unit in group:
            touching = units & {
                (*unit[:at], interval + step, *unit[at + 1 :])
                for at, interval in enumerate(unit)
                for step in (-1, 1)
            }
            units -= touching
            group += touching
        groups.append(sorted(group))
    return groups


class Engine:
    clique, interval_cells = staticmethod(clique), staticmethod(interval_cells)
    rows_in_units = staticmethod(rows_in_units)


class CLIQUE(subspace.CLIQUE):
    """`bosket.CLIQUE`, computed by `clique`."""

    _engine = Engine()
