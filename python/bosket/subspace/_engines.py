"""What the subspace methods ask of an engine, and the core's answers."""

from collections.abc import Sequence
from typing import Protocol, TypeAlias

import numpy as np

from bosket import _core
from bosket._distance import EUCLIDEAN
from bosket._nearest import CoreNeighbors, NeighborEngine
from bosket._typing import Booleans, Floats, Integers, Reals
from bosket.subspace._borders import Intervals

NO_INTERVAL = 255

# CLIQUE's clusters: their units as column * n_intervals + interval, where each cluster starts among
# those, its number of columns, its size and whether it is maximal; and how many have a label.
Units: TypeAlias = tuple[Integers, Integers, Integers, Integers, Booleans, int]
# PROCLUS's medoids, their columns, and the cost.
Medoids: TypeAlias = tuple[Integers, list[list[int]], float]


class CliqueEngine(Protocol):
    def interval_cells(self, rows: Reals, lows: Floats, highs: Floats, intervals: int) -> Intervals:
        """By column and row."""

    def rows_in_units(self, cells: Intervals, dims: list[int], units: Intervals) -> Integers: ...

    def clique(
        self,
        cells: Intervals,
        intervals: int,
        threshold: float,
        max_dims: int,
        max_candidates: int,
        prune: bool,
    ) -> Units | None:
        """None if there are too many candidates."""


class CoreClique:
    interval_cells, clique = staticmethod(_core.interval_cells), staticmethod(_core.clique)
    rows_in_units = staticmethod(_core.rows_in_units)


class ProclusEngine(Protocol):
    def proclus(
        self,
        rows: Reals,
        clusters: int,
        columns: list[int],
        total_dims: int,
        sample_size: int,
        restarts: int,
        patience: int,
        seed: int,
    ) -> Medoids: ...

    def segmental_distances(
        self, rows: Reals, centers: Floats, dims: list[list[int]]
    ) -> Floats: ...


class CoreProclus:
    segmental_distances = staticmethod(_core.segmental_distances)

    proclus = staticmethod(_core.proclus)


class FiresEngine(Protocol):
    def approximate_clusters(
        self,
        rows: Reals,
        bases: Sequence[tuple[int, float, float]],
        least_part: float,
        neighbors: int,
        min_shared: int,
        min_merges: int,
    ) -> list[tuple[list[int], int]]:
        """Groups of base clusters, each with the number of rows that are common to them."""

    def dbscan(self, points: Floats, eps: float, min_samples: int) -> tuple[Integers, Integers]:
        """The labels and the core rows."""

    def reached(self, points: Floats, cores: Floats) -> Booleans:
        """Which points have a core within a distance of 1."""


class CoreFires:
    approximate_clusters = staticmethod(_core.approximate_clusters)

    def dbscan(self, points: Floats, eps: float, min_samples: int) -> tuple[Integers, Integers]:
        return _core.dbscan(EUCLIDEAN.metric(points), eps, min_samples, None)

    def reached(self, points: Floats, cores: Floats) -> Booleans:
        index = _core.DbscanPredictor(EUCLIDEAN.metric(cores), np.zeros(len(cores), np.intp))
        return index.predict(EUCLIDEAN.metric(points), 1) >= 0


class HiscEngine(NeighborEngine, Protocol):
    def variances(self, rows: Reals, k: int) -> Floats:
        """By row and column, the mean squared difference of the k nearest rows from it."""

    def order(
        self, rows: Reals, preferences: Booleans, max_gap: float
    ) -> tuple[Integers, Floats, Floats]:
        """The ordering, and by row the two parts of the distance at which it was reached."""


class CoreHisc(CoreNeighbors):
    variances, order = staticmethod(_core.neighborhood_variances), staticmethod(_core.hisc_order)
