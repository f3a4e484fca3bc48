import math

import numpy as np

from bosket import partition
from bosket._typing import Floats, Integers, Rows
from bosket.partition._medoids import MedoidsModel
from bosket.reference._distances import distances
from bosket.reference._random import Random
from bosket.reference._twin import Twin


class Medoids:
    """Medoids among weighted rows. Each set that is tried has its cost summed afresh."""

    def __init__(self, between: Floats, weights: Floats, chosen: list[int]) -> None:
        self.costs = weights[:, None] * between
        self.chosen = chosen

    def cost(self, medoids: list[int]) -> float:
        return math.fsum(self.costs[:, medoids].min(axis=1).tolist())

    def others(self) -> list[int]:
        return [row for row in range(len(self.costs)) if row not in self.chosen]

    def swaps(self, row: int) -> list[list[int]]:
        return [[row if m == out else m for m in self.chosen] for out in sorted(self.chosen)]

    def improve(self, trials: list[list[int]]) -> bool:
        """Take the first of the cheapest trials, if it lowers the cost."""
        before, self.chosen = self.chosen, min([self.chosen, *trials], key=self.cost)
        return self.chosen != before

    def build(self, n_clusters: int) -> None:
        """Of equally good rows the last is added, as in R."""
        while len(self.chosen) < n_clusters:
            self.chosen = min(([*self.chosen, row] for row in self.others()[::-1]), key=self.cost)

    def swap_best(self, max_iter: int) -> tuple[int, bool]:
        for done in range(max_iter):
            if not self.improve([trial for row in self.others() for trial in self.swaps(row)]):
                return done + 1, True
        return max_iter, False

    def swap_eagerly(self, max_iter: int) -> tuple[int, bool]:
        idle = 0
        for done in range(max_iter):
            for row in range(len(self.costs)):
                idle = 0 if row not in self.chosen and self.improve(self.swaps(row)) else idle + 1
                if idle == len(self.costs):
                    return done + 1, True
        return max_iter, False


class _MedoidsTwin(Twin, MedoidsModel):
    _compared = ("medoid_indices_", "labels_", "inertia_", "n_iter_")

    def _between(self, rows: Rows, own: Integers, others: Integers) -> Floats:
        if self._distance.precomputed:
            return distances(self._distance, rows, rows).take(own, axis=0).take(others, axis=1)
        return distances(self._distance, rows[own], rows[others])

    def _assign(self, rows: Rows) -> tuple[Integers, Floats]:
        between = distances(self._distance, rows, self.cluster_centers_)
        between = between[:, self.medoid_indices_] if self._distance.precomputed else between
        return between.argmin(axis=1), between.min(axis=1)

    def _total(self, distances: Floats, weights: Floats | None) -> float:
        return math.fsum(distances if weights is None else weights * distances)


class KMedoids(_MedoidsTwin, partition.KMedoids):
    """PAM and FasterPAM on the whole matrix of distances."""

    def _search(
        self, rows: Rows, weights: Floats | None, start: Integers, seed: int | None
    ) -> tuple[Integers, int, bool]:
        weights = np.ones(rows.shape[0]) if weights is None else weights
        order, starts = np.flatnonzero(weights), [start.tolist()]
        if seed is not None:
            order = order[Random(seed).sample(len(order), len(order))]
            streams = map(Random(seed).stream, range(self.n_init))
            starts = [random.draw_distinct(weights, self.n_clusters) for random in streams]
        between, results = self._between(rows, order, order), []
        for first in starts:
            medoids = Medoids(between, weights[order], [order.tolist().index(row) for row in first])
            medoids.build(self.n_clusters)
            swap = medoids.swap_best if self.method == "pam" else medoids.swap_eagerly
            passes, converged = swap(self.max_iter)
            results.append((medoids.cost(medoids.chosen), order[medoids.chosen], passes, converged))
        return min(results, key=lambda result: result[0])[1:]

    def _affordable_rows(self, n_columns: int) -> int:
        passes = self.n_clusters + 1 if self.method == "pam" else 4 * self.n_init
        return max(int(5000 / (self.n_clusters * passes) ** 0.5), 2 * self.n_clusters)


class CLARA(_MedoidsTwin, partition.CLARA):
    """PAM on priority samples, which are simple random samples if the weights are equal."""

    def _search(self, rows: Rows, weights: Floats | None, size: int, seed: int) -> Integers:
        everyone = np.arange(rows.shape[0])
        weights = np.ones(len(everyone)) if weights is None else weights
        best, lowest = everyone[:0], math.inf
        for draw in range(self.n_draws if size < len(everyone) else 1):
            random = Random(seed).stream(draw)
            priorities = weights / [1 - random.uniform() for _ in everyone]
            priorities[best] = math.inf
            ranked = np.argsort(-priorities, kind="stable")[: np.count_nonzero(weights)]
            raised = np.maximum(weights, priorities[ranked[size:]].max(initial=0))
            raised[best] = weights[best]

            sample = np.sort(ranked[:size])
            medoids = Medoids(self._between(rows, sample, sample), raised[sample], [])
            medoids.build(self.n_clusters)
            medoids.swap_best(2**31)
            found = sample[medoids.chosen]
            cost = self._total(self._between(rows, everyone, found).min(axis=1), weights)
            if cost < lowest:
                best, lowest = found, cost
        return best

    def _affordable_rows(self, n_columns: int) -> int:
        return max(int(3000 / self.n_clusters), 2 * self.n_clusters)
