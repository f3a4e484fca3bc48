"""PAM and CLARA as Kaufman and Rousseeuw give them, and Schubert and Rousseeuw's FasterPAM.

`costs[i, j]` is the weight of row i times its distance to row j. Every set of medoids that is tried
has its cost summed afresh.
"""

import math
from functools import partial

import numpy as np

from bosket import partition
from bosket._distance import Distance
from bosket._typing import Floats, Integers, Rows
from bosket.partition._engines import Population, Swaps
from bosket.reference._distances import distances
from bosket.reference._random import Random


def cost(costs: Floats, medoids: list[int]) -> float:
    return math.fsum(costs[:, medoids].min(axis=1).tolist())


def build(costs: Floats, medoids: list[int], n_clusters: int) -> list[int]:
    """Add the row that lowers the cost most; of equally good ones the last, as in R."""
    while len(medoids) < n_clusters:
        trials = [[*medoids, row] for row in reversed(range(len(costs))) if row not in medoids]
        medoids = min(trials, key=partial(cost, costs))
    return medoids


def best_swap(costs: Floats, medoids: list[int], candidates: range) -> list[int]:
    """The first of the cheapest swaps of a medoid for a candidate, if it lowers the cost."""
    trials = [
        [row if medoid == out else medoid for medoid in medoids]
        for row in candidates
        if row not in medoids
        for out in sorted(medoids)
    ]
    return min([medoids, *trials], key=partial(cost, costs))


def swap(costs: Floats, medoids: list[int], max_iter: int) -> tuple[list[int], int, bool]:
    for done in range(max_iter):
        if medoids == (medoids := best_swap(costs, medoids, range(len(costs)))):
            return medoids, done + 1, True
    return medoids, max_iter, False


def swap_eagerly(costs: Floats, medoids: list[int], max_iter: int) -> tuple[list[int], int, bool]:
    idle = 0
    for done in range(max_iter):
        for row in range(len(costs)):
            before, medoids = medoids, best_swap(costs, medoids, range(row, row + 1))
            if (idle := idle + 1 if medoids == before else 0) == len(costs):
                return medoids, done + 1, True
    return medoids, max_iter, False


def pam(population: Population, swaps: Swaps) -> tuple[Integers, int, bool]:
    weights, k = _weights(population), population.n_clusters
    order, starts = np.flatnonzero(weights), [swaps.start.tolist()]
    if swaps.random_starts:
        order = order[Random(swaps.seed).sample(len(order), len(order))]
        streams = map(Random(swaps.seed).stream, range(swaps.random_starts))
        starts = [random.draw_distinct(weights, k) for random in streams]
    costs = weights[order, None] * _between(population, order, order)
    improve = swap_eagerly if swaps.eager else swap
    runs = [
        improve(costs, build(costs, [*map(order.tolist().index, start)], k), swaps.max_iter)
        for start in starts
    ]
    medoids, passes, converged = min(runs, key=lambda run: cost(costs, run[0]))
    return order[medoids], passes, converged


def clara(population: Population, draws: int, size: int, seed: int) -> Integers:
    """PAM on priority samples, which are simple random samples if the weights are equal."""
    weights = _weights(population)
    everyone = np.arange(len(weights))
    best, lowest = everyone[:0], math.inf
    for draw in range(draws if size < len(everyone) else 1):
        random = Random(seed).stream(draw)
        priorities = weights / [1 - random.uniform() for _ in everyone]
        priorities[best] = math.inf
        ranked = np.argsort(-priorities, kind="stable")[: np.count_nonzero(weights)]
        raised = np.maximum(weights, priorities[ranked[size:]].max(initial=0))
        raised[best] = weights[best]
        sample = np.sort(ranked[:size])

        costs = raised[sample, None] * _between(population, sample, sample)
        found = sample[swap(costs, build(costs, [], population.n_clusters), 2**31)[0]]
        total = math.fsum(weights * _between(population, everyone, found).min(axis=1))
        if total < lowest:
            best, lowest = found, total
    return best


def assign(
    distance: Distance, rows: Rows, weights: Floats | None, medoids: Rows, indices: Integers
) -> tuple[Integers, float]:
    between = distances(distance, rows, medoids)
    between = between[:, indices] if distance.precomputed else between
    least = between.min(axis=1)
    return between.argmin(axis=1), math.fsum(least if weights is None else weights * least)


def _weights(population: Population) -> Floats:
    return np.ones(population.rows.shape[0]) if population.weights is None else population.weights


def _between(population: Population, some: Integers, others: Integers) -> Floats:
    distance, rows = population.distance, population.rows
    if distance.precomputed:
        return distances(distance, rows, rows).take(some, axis=0).take(others, axis=1)
    return distances(distance, rows[some], rows[others])


class Engine:
    pam, clara, assign = staticmethod(pam), staticmethod(clara), staticmethod(assign)


class KMedoids(partition.KMedoids):
    """`bosket.KMedoids`, computed by `pam`."""

    _engine = Engine()


class CLARA(partition.CLARA):
    """`bosket.CLARA`, computed by `clara`."""

    _engine = Engine()
