"""What k-means and k-medoids ask of an engine, and the core's answers."""

from dataclasses import dataclass
from typing import Protocol, TypeAlias, TypeVar

import numpy as np

from bosket import _core
from bosket._data import read_rows
from bosket._distance import EUCLIDEAN, SQUARED, Distance
from bosket._memory import memory_limit
from bosket._typing import Floats, Integers, Rows, is_sparse

# What an engine says of the rows' clusters: their labels or, on Dask, how many each has.
Labels_co = TypeVar("Labels_co", covariant=True)

# The centres, the weight that each has been given, and the rows since starved ones were moved.
MiniBatchState: TypeAlias = tuple[Floats, Floats, int]


class Observations(Protocol[Labels_co]):
    """Weighted rows under a loss, in memory or on a cluster, with the steps of k-means."""

    def mean_variance(self) -> float: ...

    def random_centers(self, count: int, seed: int) -> Floats: ...

    def plusplus_centers(self, count: int, seed: int) -> Floats: ...

    def assign(self, centers: Floats, with_inertia: bool) -> tuple[Labels_co, float]: ...

    def lloyd(
        self, centers: Floats, max_iter: int, tolerance: float
    ) -> tuple[Floats, Labels_co, float, int]:
        """The centres, the labels, the inertia and the number of iterations."""


class LocalObservations(Observations[Integers], Protocol):
    def distances(self, centers: Floats) -> Floats: ...

    def sample(self, count: int, seed: int) -> Integers:
        """Rows in proportion to their weights, with replacement."""

    def minibatch_step(
        self, state: MiniBatchState, reassignment_ratio: float, seed: int
    ) -> MiniBatchState: ...

    def minibatch(
        self,
        centers: Floats,
        batch_size: int,
        max_steps: int,
        max_no_improvement: int,
        tolerance: float,
        reassignment_ratio: float,
        seed: int,
    ) -> tuple[MiniBatchState, int, float]:
        """The state, the number of steps, and the smoothed mean loss of a row."""


class MeansEngine(Protocol):
    def observe(self, loss: Distance, rows: Rows, weights: Floats | None) -> LocalObservations:
        return _core.Observations(loss.metric(rows), weights)

    def euclidean_distances(self, rows: Rows, centers: Floats) -> Floats:
        if not is_sparse(rows):  # the kernel takes its roots far faster than NumPy
            return EUCLIDEAN.between(rows, read_rows(centers, reset=False, name="centers"))
        squares = self.observe(SQUARED, rows, None).distances(centers)
        return np.sqrt(squares, out=squares)


class CoreMeans(MeansEngine): ...


@dataclass(frozen=True)
class Population:
    """The rows among which k medoids are sought."""

    distance: Distance
    rows: Rows
    weights: Floats | None
    n_clusters: int
    working_memory: float  # in MiB


@dataclass(frozen=True)
class Swaps:
    """PAM starts from random rows if there are random starts, else from `start`, or from BUILD."""

    start: Integers
    random_starts: int
    seed: int
    eager: bool  # FasterPAM takes the first swap that helps, and PAM the best
    max_iter: int


class MedoidsEngine(Protocol):
    def pam(self, population: Population, swaps: Swaps) -> tuple[Integers, int, bool]:
        """The medoids, the number of passes, and whether no swap helps any more."""
        return _core.pam(*_arguments(population), **vars(swaps), budget=_budget(population))

    def clara(self, population: Population, draws: int, size: int, seed: int) -> Integers:
        return _core.clara(*_arguments(population), draws, size, seed, _budget(population))

    def assign(
        self,
        distance: Distance,
        rows: Rows,
        weights: Floats | None,
        medoids: Rows,
        indices: Integers,
    ) -> tuple[Integers, float]:
        """Each row's nearest medoid, and the inertia. `indices` are the medoids' rows."""
        labels, _, least = _core.two_nearest(
            distance.metric(rows), distance.metric(medoids, indices)
        )
        return labels, _core.weighted_sum(least, weights)


class CoreMedoids(MedoidsEngine): ...


def _arguments(population: Population) -> tuple[_core.Metric, Floats | None, int]:
    return population.distance.metric(population.rows), population.weights, population.n_clusters


def _budget(population: Population) -> float:
    return min(population.working_memory * 2**20, memory_limit() / 2)
