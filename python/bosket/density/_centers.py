"""The weighted centres of clusters, each of which is given by the numbers of its rows."""

import numpy as np

from bosket._data import as_dense
from bosket._distance import Distance
from bosket._typing import Floats, Integers, Rows

_BLOCK = 2**22  # distances held at once


def centroids(rows: Rows, clusters: list[Integers], weights: Floats) -> Floats:
    means = [rows[own].T @ weights[own] / weights[own].sum() for own in clusters]
    return np.array(means, np.float64).reshape(-1, rows.shape[1])


def medoids(distance: Distance, rows: Rows, clusters: list[Integers], weights: Floats) -> Floats:
    return as_dense(rows[[own[_medoid(distance, rows[own], weights[own])] for own in clusters]])


def _medoid(distance: Distance, rows: Rows, weights: Floats) -> int:
    step = 1 + _BLOCK // len(weights)
    costs = [
        (distance.between(rows[first : first + step], rows) * weights).sum(axis=1)
        for first in range(0, len(weights), step)
    ]
    return int(np.concatenate(costs).argmin())
