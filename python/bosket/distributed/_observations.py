"""The steps of k-means as passes over blocks. Mixtures start from them too."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from bosket import _core
from bosket._distance import Distance
from bosket._job import steps
from bosket._typing import Floats, Integers
from bosket.distributed import _graph as graph
from bosket.distributed._blocks import Block, Blocks

# Of k-means||: the rounds, the rows drawn in each for one cluster, and the starts on those rows.
_ROUNDS = 5
_OVERSAMPLING = 2
_STARTS = 3

# More would save little, and hold up the progress bar.
_STEPS_IN_A_GRAPH = 5

# Up to so many values, every block takes all totals and moves the centres itself. A task for that
# would cost the scheduler another turn, which is longer than sending a few megabytes.
_SMALL_CENTERS = 8192


class Variance(NamedTuple):
    """The weight, the mean and the mean column variance of some rows."""

    weight: float
    mean: Floats
    variance: float

    def pooled(self, other: "Variance") -> "Variance":
        if not (self.weight and other.weight):
            return self if self.weight else other
        weight = self.weight + other.weight
        ours, theirs, gap = self.weight / weight, other.weight / weight, other.mean - self.mean
        within = ours * self.variance + theirs * other.variance
        return Variance(weight, self.mean + theirs * gap, within + ours * theirs * np.mean(gap**2))


@dataclass(frozen=True)
class Run:
    """Where Lloyd's steps stand. They stop at totals with an empty cluster, for the driver."""

    centers: Floats
    steps: int = 0
    converged: bool = False
    partial_totals: _core.ClusterTotals | None = None  # some blocks' totals for the next step
    with_empty: _core.ClusterTotals | None = None

    @property
    def stopped(self) -> bool:
        return self.converged or self.with_empty is not None

    def pooled(self, other: "Run") -> "Run":
        if self.partial_totals is None or other.partial_totals is None:
            return self
        return replace(self, partial_totals=self.partial_totals + other.partial_totals)

    def updated(self, totals: _core.ClusterTotals, tolerance: float) -> "Run":
        centers, shift = totals.update(self.centers)
        return Run(centers, self.steps + 1, shift <= tolerance)


@dataclass(frozen=True)
class BlockObservations:
    """The core's `Observations` on blocks. For labels, it gives the number of rows in each cluster.

    The functions that go to the workers must not hold `self`, which holds the whole graph.
    """

    blocks: Blocks
    loss: Distance

    def mean_variance(self) -> float:
        loss = self.loss

        def variance(block: Block) -> Variance:
            data, weight = observe(block, loss), float(block.masses.sum())
            mean = data.totals(np.zeros(len(block.rows), np.int32), 1).means()[0]
            return Variance(weight, mean, data.mean_variance() if weight else 0.0)

        return self.blocks.reduce(variance, Variance.pooled).variance

    def random_centers(self, count: int, seed: int) -> Floats:
        drawn = self.blocks.draw(count, [seed], lambda block: block.masses)
        return self._as_centers(np.resize(drawn, (count, drawn.shape[1])))

    def plusplus_centers(self, count: int, seed: int) -> Floats:
        """k-means||: draw candidates far from those so far, weigh them, and cluster them."""
        loss, candidates = self.loss, self.random_centers(1, seed)

        def costs(block: Block) -> Floats:
            return block.masses * observe(block, loss).nearest(candidates)[1]

        def weights(block: Block) -> Floats:
            labels, _ = observe(block, loss).assign(candidates, False)
            return np.bincount(labels, block.masses, len(candidates)).astype(np.float64)

        for step in steps("KMeans", "k-means||", _ROUNDS):
            drawn = self.blocks.draw(_OVERSAMPLING * count, [seed, step + 1], costs)
            candidates = np.vstack([candidates, self._as_centers(drawn)])

        data = observe(Block(candidates, self.blocks.reduce(weights), 0), loss)
        starts = (data.plusplus_centers(count, seed ^ at) for at in range(_STARTS))
        return min((data.lloyd(start, 100, 0) for start in starts), key=lambda run: run[2])[0]

    def assign(self, centers: Floats, with_inertia: bool) -> tuple[Integers, float]:
        loss = self.loss
        return self._outcome(lambda b: observe(b, loss).assign(centers, with_inertia), len(centers))

    def lloyd(
        self, centers: Floats, max_iter: int, tolerance: float
    ) -> tuple[Floats, Integers, float, int]:
        loss, start, run = self.loss, centers, Run(centers)

        for step in steps("KMeans", "k-means iterations", max_iter):
            if step == run.steps and not run.stopped:
                run = self._advance(run, start, max_iter - step, tolerance)
            if step == run.steps and (totals := run.with_empty) is not None:
                if moves := self._relocations(run.centers, totals.count_empty()):
                    totals = self._totals_after(run.centers, *moves)
                run = run.updated(totals, tolerance)
            if run.converged:
                break
        centers = run.centers

        def final(block: Block) -> tuple[Integers, float]:
            if block.notes is not None:
                with _membership(block, loss, start) as membership:
                    return membership.assign(centers)
            return observe(block, loss).assign(centers, True)

        return centers, *self._outcome(final, len(centers)), run.steps

    def _advance(self, run: Run, start: Floats, most: int, tolerance: float) -> Run:
        """Kept blocks take several steps in one graph, which spares the round trips to the driver.

        Others would have to stay in memory from one step to the next.
        """
        visit = partial(_next_totals, self.loss, start, tolerance)
        parts: Sequence[graph.Lazy] = [graph.constant(run)]
        for _ in range(min(most, _STEPS_IN_A_GRAPH if self.blocks.are_kept else 1)):
            parts = graph.branches(self.blocks.map(visit, *parts), Run.pooled)
            if run.centers.size > _SMALL_CENTERS:
                parts = [graph.call(partial(_step, tolerance), *parts)]
        return _step(tolerance, *graph.compute(parts))

    def _outcome(
        self, assign: Callable[[Block], tuple[Integers, float]], count: int
    ) -> tuple[Integers, float]:
        def outcome(block: Block) -> Floats:
            labels, inertia = assign(block)
            return np.append(np.bincount(labels, minlength=count), inertia)

        total = self.blocks.reduce(outcome)
        return total[:-1].astype(np.int64), float(total[-1])

    def _totals_after(
        self, centers: Floats, rows: Floats, receivers: Integers
    ) -> _core.ClusterTotals:
        """The totals when these rows, with their copies, go to other clusters than the nearest."""
        loss = self.loss

        def totals(block: Block) -> _core.ClusterTotals:
            data = observe(block, loss)
            labels, _ = data.assign(centers, False)
            moved, distances = data.nearest(rows)
            return data.totals(np.where(distances == 0, receivers[moved], labels), len(centers))

        return self.blocks.reduce(totals)

    def _relocations(self, centers: Floats, empty: int) -> tuple[Floats, Integers] | None:
        """The rows that the empty clusters take, and which takes each.

        No cluster gives more than `empty` distinct rows or its last, so the core decides on the
        `empty + 1` farthest of each as it would on all.
        """
        loss = self.loss

        def farthest(rows: Floats) -> Floats:
            if not len(rows):
                return rows
            rows = rows[np.sort(np.unique(rows, axis=0, return_index=True)[1])]
            labels, distances = observe(Block(rows, None, 0), loss).nearest(centers)
            order = np.lexsort((-distances, labels))
            ranks = np.arange(len(rows)) - np.searchsorted(labels[order], labels[order])
            return np.asarray(rows[np.sort(order[ranks <= empty])])

        rows = self.blocks.reduce(
            lambda block: farthest(block.rows[block.masses > 0].astype(np.float64)),
            lambda a, b: farthest(np.vstack([a, b])),
        )
        moves = np.array(observe(Block(rows, None, 0), loss).relocations(centers))
        return (rows[moves[:, 0]], moves[:, 1]) if len(moves) else None

    def _as_centers(self, rows: Floats) -> Floats:
        if self.loss.name != "cosine":
            return rows
        return np.reshape([row / (math.hypot(*row) or 1) for row in rows], rows.shape)


def _next_totals(loss: Distance, start: Floats, tolerance: float, block: Block, *parts: Run) -> Run:
    run = _step(tolerance, *parts)
    if run.stopped:
        return run
    if block.notes is not None:
        with _membership(block, loss, start) as membership:
            return replace(run, partial_totals=membership.totals(run.centers))
    data = observe(block, loss)
    return replace(
        run, partial_totals=data.totals(data.assign(run.centers, False)[0], len(run.centers))
    )


def _step(tolerance: float, *parts: Run) -> Run:
    run = reduce(Run.pooled, parts)
    if run.partial_totals is None:
        return run
    if run.partial_totals.count_empty():
        return replace(run, partial_totals=None, with_empty=run.partial_totals)
    return run.updated(run.partial_totals, tolerance)


@contextmanager
def _membership(block: Block, loss: Distance, start: Floats) -> Iterator[_core.Membership]:
    """The bounds and sums that a kept block has from the earlier steps of this run.

    They are out of its notes while in use. A step that fails leaves them half updated, and Dask's
    retry must start afresh.
    """
    assert block.notes is not None
    own_start, membership = block.notes.pop("membership", ([], None))
    if not np.array_equal(own_start, start):
        membership = _core.Membership(observe(block, loss), start)
    yield membership
    block.notes["membership"] = start, membership


def membership_bytes(clusters: int, columns: int) -> int:
    """At most, for a row: its float32 copy, a bound for each group of centres, label and move."""
    return 4 * columns + 4 * math.ceil(clusters / 16) + 32


def observe(block: Block, loss: Distance) -> _core.Observations:
    return _core.Observations(loss.metric(block.rows), block.weights)
