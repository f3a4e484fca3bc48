import math
from fractions import Fraction
from typing import Any

import numpy as np

from bosket import partition
from bosket._data import as_dense
from bosket._distance import Distance
from bosket._typing import Floats, Integers, Rows
from bosket.partition._means import MeansModel
from bosket.reference._distances import distances, squared_lengths
from bosket.reference._random import Random
from bosket.reference._twin import Twin

State = tuple[Floats, Floats, int]


def exact_sum(terms: Floats) -> Fraction:
    """To twice the precision of a float."""
    rounded = math.fsum(listed := terms.tolist())
    return Fraction(rounded) + Fraction(math.fsum([*listed, -rounded]))


def exact_products(factors: Floats, rows: Floats) -> Floats:
    """Rows whose sum is that of factors times rows: halves of floats multiply without rounding."""

    def halves(values: Floats) -> tuple[Floats, Floats]:
        split = values * (2**27 + 1)
        high = split - (split - values)
        return high, values - high

    return np.vstack([a * b for a in halves(factors[:, None]) for b in halves(rows)])


def weighted_sum(factors: Floats, rows: Floats) -> Floats:
    """Factors times rows, summed and rounded once."""
    return np.array([math.fsum(column) for column in exact_products(factors, rows).T.tolist()])


class Observations:
    """The steps of k-means on weighted rows. Means are correctly rounded, as the core's are."""

    def __init__(self, rows: Rows, weights: Floats | None, loss: Distance) -> None:
        self.rows = as_dense(rows)
        self.weights = np.ones(len(self.rows)) if weights is None else weights
        self.loss = loss
        self.spherical = loss.name == "cosine"
        # Under the cosine, each row counts as its unit vector.
        self.scales = np.ones(len(self.rows))
        if self.spherical:
            self.scales = 1 / np.sqrt(squared_lengths(self.rows))
        self.points: Floats = self.rows * self.scales[:, None]

    def distances(self, centers: Floats) -> Floats:
        return distances(self.loss, self.rows, centers)

    def assign(self, centers: Floats, with_inertia: bool = True) -> tuple[Integers, float]:
        between = self.distances(centers)
        return between.argmin(axis=1).astype(np.int32), math.fsum(
            self.weights * between.min(axis=1)
        )

    def update(self, centers: Floats, labels: Integers, priors: Floats) -> tuple[Floats, Floats]:
        """Each cluster's mean and weight, in which its old centre counts with its prior weight."""
        centers, totals = centers.copy(), priors.copy()
        for cluster in np.unique(labels[self.weights > 0]):
            members = labels == cluster
            total = exact_sum(np.append(self.weights[members], priors[cluster]))
            factors = np.append((self.weights * self.scales)[members], priors[cluster])
            terms = exact_products(factors, np.vstack([self.rows[members], centers[cluster]]))
            mean = np.array([float(exact_sum(column) / total) for column in terms.T])
            totals[cluster] = total
            if not self.spherical:
                centers[cluster] = mean
            elif mean.any():
                centers[cluster] = mean * (1 / np.sqrt(squared_lengths(mean[None])))
        return centers, totals

    def mean_variance(self) -> float:
        offsets = self.points - self.points[self.weights.argmax()]  # an offset costs no digits
        offsets -= np.average(offsets, axis=0, weights=self.weights)
        return float(np.average(offsets**2, axis=0, weights=self.weights).mean())

    def sample(self, count: int, seed: int) -> Integers:
        return Random(seed).draw(self.weights, count)

    def random_centers(self, count: int, seed: int) -> Floats:
        chosen = Random(seed).draw_distinct(self.weights, count)
        return self.points[[chosen[at % len(chosen)] for at in range(count)]]

    def plusplus_centers(self, count: int, seed: int) -> Floats:
        random = Random(seed)
        chosen = list(random.draw(self.weights, 1))
        nearest = self.distances(self.rows[chosen])[:, 0]
        while len(chosen) < count:
            masses = self.weights * nearest
            candidates = random.draw(
                masses if masses.any() else self.weights, 2 + int(math.log(count))
            )
            offers = np.minimum(nearest, self.distances(self.rows[candidates]).T)
            best = np.argmax([math.fsum(self.weights * (nearest - offer)) for offer in offers])
            chosen.append(candidates[best])
            nearest = offers[best]
        return self.points[chosen]

    def lloyd(
        self, centers: Floats, max_iter: int, tolerance: float
    ) -> tuple[Floats, Integers, float, int]:
        steps, shift = 0, math.inf
        while steps < max_iter and shift > tolerance:
            labels = self.fill_empty_clusters(self.distances(centers))
            moved, _ = self.update(centers, labels, priors=np.zeros(len(centers)))
            centers, shift, steps = moved, ((moved - centers) ** 2).sum(), steps + 1
        return centers, *self.assign(centers), steps

    def fill_empty_clusters(self, between: Floats) -> Integers:
        """The nearest centres, but each empty cluster takes the farthest row and its copies."""
        labels: Integers = between.argmin(axis=1)
        counted = self.weights > 0
        empty = sorted(set(range(between.shape[1])) - set(labels[counted]))
        waiting = np.where(counted, between.min(axis=1), 0)
        while empty and waiting.any():
            row = waiting.argmax()
            cluster = counted & (labels == labels[row])
            copies = cluster & (waiting == waiting[row])
            copies &= self.distances(self.rows[[row]])[:, 0] == 0
            waiting[copies] = 0
            if copies.sum() < cluster.sum():
                labels[copies] = empty.pop(0)
        return labels

    def minibatch_step(self, state: State, reassignment_ratio: float, seed: int) -> State:
        return self.step(state, reassignment_ratio, Random(seed))[0]

    def step(self, state: State, ratio: float, random: Random) -> tuple[State, float, float]:
        """The state after these rows as one batch, their inertia before it, and the shift."""
        before, priors, since_review = state
        labels, inertia = self.assign(before)
        centers, weights = self.update(before, labels, priors)
        shift = ((centers - before) ** 2).sum()

        since_review += len(self.rows)
        if since_review >= 10 * len(centers) or priors.min() == 0:
            since_review, offered = 0, self.points[self.weights > 0]
            starved = min(
                (weights < ratio * weights.max()).sum(), len(offered) // 2, len(centers) - 1
            )
            lightest = np.argsort(weights, kind="stable")
            centers[lightest[:starved]] = offered[random.sample(len(offered), starved)]
            weights[lightest[:starved]] = weights[lightest[starved]]
        return (centers, weights, since_review), inertia, shift

    def minibatch(
        self,
        centers: Floats,
        batch_size: int,
        max_steps: int,
        max_no_improvement: int,
        tolerance: float,
        reassignment_ratio: float,
        seed: int,
    ) -> tuple[State, int, float]:
        random, state = Random(seed), (centers, np.zeros(len(centers)), 0)
        smoothing = min(2 * batch_size / (len(self.rows) + 1), 1)
        smoothed, lowest, lowest_at = 0.0, math.inf, 0
        for step in range(max_steps):
            batch = Observations(self.rows[random.draw(self.weights, batch_size)], None, self.loss)
            state, inertia, shift = batch.step(state, reassignment_ratio, random.stream(step))
            share = 1 if step < 2 else smoothing
            smoothed = smoothed * (1 - share) + inertia / batch_size * share
            if step == 0:
                continue
            if smoothed < lowest:
                lowest, lowest_at = smoothed, step
            if step - lowest_at >= max_no_improvement or (tolerance > 0 and shift <= tolerance):
                break
        return state, step + 1, smoothed


class _MeansTwin(Twin, MeansModel):
    def _observe(self, rows: Rows, weights: Floats | None) -> Any:
        return Observations(rows, weights, self._loss)

    def _affordable_rows(self, n_columns: int) -> int:
        return max(min(20_000, 20_000_000 // (n_columns * self.n_clusters)), 3 * self.n_clusters)


class KMeans(_MeansTwin, partition.KMeans):
    """Lloyd's algorithm, with every distance computed at every step."""

    _compared = ("labels_", "cluster_centers_", "inertia_", "n_iter_")


class MiniBatchKMeans(_MeansTwin, partition.MiniBatchKMeans):
    """Sculley's algorithm, with every distance computed at every step."""

    _compared = ("cluster_centers_", "inertia_", "n_steps_")
