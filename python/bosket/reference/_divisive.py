import math
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from bosket import hierarchy
from bosket._distance import Distance
from bosket._typing import Booleans, Floats, Integers, Rows
from bosket.reference._distances import distances
from bosket.reference._linkage import cut, linkage_matrix
from bosket.reference._lloyd import Points, assign, update
from bosket.reference._nearest import search
from bosket.reference._random import Random

# A cluster's height, and which of its members part from the others.
Split: TypeAlias = tuple[float, Booleans]


def divide(n_rows: int, split: Callable[[Integers], Split]) -> Floats:
    """Split the highest cluster until single rows are left; the merges are the splits reversed."""
    waiting: list[tuple[float, Integers, Integers]] = []

    def prepare(members: Integers, parent_height: float) -> None:
        if len(members) > 1:
            height, leaving = split(members) if parent_height else (0.0, members > members[0])
            first = leaving == leaving[0] if height else members == members[0]
            waiting.append((min(height, parent_height), members[first], members[~first]))

    prepare(np.arange(n_rows), math.inf)
    splits = []
    while waiting:
        waiting.sort(key=lambda cluster: (cluster[0], -cluster[1][0]))
        height, first, second = waiting.pop()
        splits.append((first[0], second[0], height))
        prepare(first, height)
        prepare(second, height)
    return linkage_matrix(splits[::-1])


def splinter(between: Floats) -> Split:
    """DIANA's split of a cluster with these distances among its members."""
    leaving = np.zeros(len(between), bool)
    leaving[np.argmax([math.fsum(row) for row in between.tolist()])] = True
    while len(staying := np.flatnonzero(~leaving)) > 1:
        to_rest, to_splinter = (
            np.array([math.fsum(row) for row in between[np.ix_(staying, group)].tolist()])
            for group in (staying, leaving)
        )
        gains = to_rest / (len(staying) - 1) - to_splinter / leaving.sum()
        if gains.max() <= 0:
            break
        leaving[staying[gains.argmax()]] = True
    return between.max(), leaving


def height_of(data: Points) -> float:
    mean = update(data, data.points[:1], np.zeros(len(data.rows), int), np.zeros(1))
    return math.sqrt(2 * assign(data, mean)[1])


def two_means(data: Points, random: Random) -> Split:
    """The best of three runs of 2-means, each from a k-means++ start."""
    size, height = len(data.rows), height_of(data)
    best, least = (0.0, np.arange(size) == 0), math.inf
    for _ in range(3 if size > 2 else 1):
        poles = [random.below(size)]
        from_first = data.distances(data.rows[poles])[:, 0]
        if not from_first.any():
            continue
        poles.append(random.draw(from_first, 1)[0])
        centers = data.points[poles]
        between = data.distances(data.rows[poles])
        sides = np.full(size, -1)
        for _ in range(100):
            if np.array_equal(nearest := between.argmin(axis=1), sides):
                break
            sides = nearest
            centers = update(data, centers, sides, np.zeros(2))
            between = data.distances(centers)
        inertia = math.fsum(between[np.arange(size), sides])
        if 0 < np.sum(sides) < size and inertia < least:
            best, least = (height, sides == 1), inertia
    return best


def diana(distance: Distance, rows: Rows) -> Floats:
    between = distances(distance, rows, rows)
    return divide(len(between), lambda members: splinter(between[np.ix_(members, members)]))


def bisect(loss: Distance, rows: Rows, seed: int) -> Floats:
    def split(members: Integers) -> Split:
        random = Random(seed).stream(int(members[0])).stream(len(members))
        return two_means(Points(loss, rows[members], None), random)

    return divide(rows.shape[0], split)


class Engine:
    diana, bisect = staticmethod(diana), staticmethod(bisect)
    cut, search = staticmethod(cut), staticmethod(search)


class DivisiveClustering(hierarchy.DivisiveClustering):
    """`bosket.DivisiveClustering`, computed by `diana` or `bisect`."""

    _engine = Engine()
