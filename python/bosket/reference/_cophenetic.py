"""The cophenetic correlation, from two full matrices."""

from typing import Any

import numpy as np

from bosket._distance import MetricLike
from bosket._typing import Data
from bosket.metrics._cophenetic import correlation, joined_rows
from bosket.reference._distances import distances_among


def cophenetic_correlation(
    X: Data, hierarchy: Any, *, metric: MetricLike | None = None, **kwds: Any
) -> float:
    with joined_rows(X, hierarchy, metric, kwds) as (distance, rows, matrix):
        between = distances_among(distance, rows)
    members, joined_at = [[row] for row in range(len(between))], np.zeros_like(between)
    for first, second, height, _ in matrix:
        left, right = members[int(first)], members[int(second)]
        joined_at[np.ix_(left, right)] = joined_at[np.ix_(right, left)] = height
        members.append(left + right)
    pairs = np.triu_indices(len(between), 1)
    distances, heights = between[pairs] - between[0, 1], joined_at[pairs] - joined_at[0, 1]
    distances, heights = distances - distances.mean(), heights - heights.mean()
    return correlation(distances @ heights, distances @ distances, heights @ heights)
