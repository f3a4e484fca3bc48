"""DBSCAN as Ester, Kriegel, Sander and Xu give it: grow a cluster from each unclaimed core."""

import math
from collections.abc import Callable

import numpy as np

from bosket import density
from bosket._distance import Distance
from bosket._typing import Floats, Integers, Rows
from bosket.density._engines import cluster_in_memory
from bosket.reference._distances import distances


def dbscan(
    distance: Distance, rows: Rows, weights: Floats | None, eps: float, min_samples: int
) -> tuple[Integers, Integers]:
    near = distances(distance, rows, rows) <= eps
    np.fill_diagonal(near, True)
    weights = np.ones(len(near)) if weights is None else weights
    is_core = np.array([math.fsum(weights[row]) >= min_samples for row in near])

    labels = np.full(len(near), -1)
    for seed in np.flatnonzero(is_core):
        if labels[seed] >= 0:
            continue
        labels[seed] = cluster = labels.max() + 1
        frontier = [seed]
        while frontier:
            reached = np.flatnonzero(near[frontier.pop()] & (labels < 0))
            labels[reached] = cluster
            frontier.extend(reached[is_core[reached]])
    return labels, np.flatnonzero(is_core)


def predictor(
    distance: Distance, cores: Rows, indices: Integers, labels: Integers, eps: float
) -> Callable[[Rows], Integers]:
    def predict(rows: Rows) -> Integers:
        between = distances(distance, rows, cores)
        near = (between[:, indices] if distance.precomputed else between) <= eps
        return np.array([min(labels[row], default=-1) for row in near])

    return predict


class Engine:
    cluster = cluster_in_memory
    dbscan, predictor = staticmethod(dbscan), staticmethod(predictor)


class DBSCAN(density.DBSCAN):
    """`bosket.DBSCAN`, computed by `dbscan`."""

    _engine = Engine()
