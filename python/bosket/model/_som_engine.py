"""What a self-organising map asks of an engine, and the core's answers."""

from typing import NamedTuple, Protocol

from scipy import sparse

from bosket import _core
from bosket._distance import SQUARED
from bosket._typing import Floats, Integers, Rows, is_sparse
from bosket.model._lattice import Lattice
from bosket.partition._engines import MeansEngine


class Schedule(NamedTuple):
    """The rate and the excess over `last_width` fall as 1 / (1 + seen / half_life)."""

    rate: float
    first_width: float
    last_width: float
    half_life: float
    seen: float


class SomEngine(MeansEngine, Protocol):
    def principal_plane(self, rows: Rows, weights: Floats | None, seed: int) -> Floats:
        """The mean, and the first two principal axes times their deviations."""
        return _core.principal_plane(SQUARED.metric(rows), weights, seed)

    def train_batch(
        self,
        rows: Rows,
        weights: Floats | None,
        lattice: Lattice,
        neurons: Floats,
        widths: list[float],
    ) -> Floats:
        """The neurons after an epoch for each width."""
        return _core.train_batch(SQUARED.metric(rows), weights, lattice, neurons, widths)

    def train_online(
        self,
        rows: Rows,
        weights: Floats | None,
        lattice: Lattice,
        neurons: Floats,
        schedule: Schedule,
    ) -> Floats:
        return _core.train_online(SQUARED.metric(rows), weights, lattice, neurons, schedule)

    def two_nearest(self, rows: Rows, neurons: Floats) -> tuple[Integers, Integers, Floats]:
        """Each row's nearest and second nearest neuron, and its squared distance to the first."""
        alike = sparse.csr_array(neurons) if is_sparse(rows) else neurons
        return _core.two_nearest(SQUARED.metric(rows), SQUARED.metric(alike))


class CoreSom(SomEngine): ...
