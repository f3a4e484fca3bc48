"""k-means by Lloyd's algorithm, from the start of Arthur and Vassilvitskii."""

import math

import numpy as np

from bosket._data import as_dense
from bosket._distance import Distance
from bosket._typing import Floats, Integers, Rows
from bosket.reference._distances import distances, squared_lengths
from bosket.reference._exact import weighted_mean
from bosket.reference._random import Random


class Points:
    """Weighted rows under a loss. Under the cosine, each row counts as its unit vector."""

    def __init__(self, loss: Distance, rows: Rows, weights: Floats | None) -> None:
        self.loss, self.rows = loss, as_dense(rows)
        self.weights = np.ones(len(self.rows)) if weights is None else weights
        self.scales = np.ones(len(self.rows))
        if loss.name == "cosine":
            self.scales = 1 / np.sqrt(squared_lengths(self.rows))
        self.points: Floats = self.rows * self.scales[:, None]

    def distances(self, centers: Floats) -> Floats:
        return distances(self.loss, self.rows, centers)


def lloyd(
    data: Points, centers: Floats, max_iter: int, tolerance: float
) -> tuple[Floats, Integers, float, int]:
    steps, shift = 0, math.inf
    while steps < max_iter and shift > tolerance:
        labels = fill_empty_clusters(data, data.distances(centers))
        moved = update(data, centers, labels, priors=np.zeros(len(centers)))
        centers, shift, steps = moved, ((moved - centers) ** 2).sum(), steps + 1
    return centers, *assign(data, centers), steps


def assign(data: Points, centers: Floats, with_inertia: bool = True) -> tuple[Integers, float]:
    between = data.distances(centers)
    return between.argmin(axis=1).astype(np.int32), math.fsum(data.weights * between.min(axis=1))


def update(data: Points, centers: Floats, labels: Integers, priors: Floats) -> Floats:
    """Each cluster's mean, in which its old centre counts with its prior weight."""
    centers = centers.copy()
    for cluster in np.unique(labels[data.weights > 0]):
        members = labels == cluster
        mean = weighted_mean(
            np.append((data.weights * data.scales)[members], priors[cluster]),
            np.vstack([data.rows[members], centers[cluster]]),
            np.append(data.weights[members], priors[cluster]),
        )
        if data.loss.name != "cosine":
            centers[cluster] = mean
        elif mean.any():
            centers[cluster] = mean * (1 / np.sqrt(squared_lengths(mean[None])))
    return centers


def fill_empty_clusters(data: Points, between: Floats) -> Integers:
    """The nearest centres, but each empty cluster takes the farthest row and its copies."""
    labels: Integers = between.argmin(axis=1)
    counted = data.weights > 0
    empty = sorted(set(range(between.shape[1])) - set(labels[counted]))
    waiting = np.where(counted, between.min(axis=1), 0)
    while empty and waiting.any():
        row = waiting.argmax()
        cluster = counted & (labels == labels[row])
        copies = cluster & (waiting == waiting[row])
        copies &= data.distances(data.rows[[row]])[:, 0] == 0
        waiting[copies] = 0
        if copies.sum() < cluster.sum():
            labels[copies] = empty.pop(0)
    return labels


def plusplus_centers(data: Points, count: int, seed: int) -> Floats:
    """Greedy k-means++: of a few rows drawn by their loss, the one that lowers it most is next."""
    random = Random(seed)
    chosen = list(random.draw(data.weights, 1))
    nearest = data.distances(data.rows[chosen])[:, 0]
    while len(chosen) < count:
        masses = data.weights * nearest
        candidates = random.draw(masses if masses.any() else data.weights, 2 + int(math.log(count)))
        offers = np.minimum(nearest, data.distances(data.rows[candidates]).T)
        best = np.argmax([math.fsum(data.weights * (nearest - offer)) for offer in offers])
        chosen.append(candidates[best])
        nearest = offers[best]
    return data.points[chosen]


def random_centers(data: Points, count: int, seed: int) -> Floats:
    chosen = Random(seed).draw_distinct(data.weights, count)
    return data.points[[chosen[at % len(chosen)] for at in range(count)]]


def mean_variance(data: Points) -> float:
    offsets = data.points - data.points[data.weights.argmax()]  # an offset costs no digits
    offsets -= np.average(offsets, axis=0, weights=data.weights)
    return float(np.average(offsets**2, axis=0, weights=data.weights).mean())
