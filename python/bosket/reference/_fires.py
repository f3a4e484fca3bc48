"""FIRES: split, merge and prune the base clusters as Python sets."""

import math
from collections.abc import Sequence

import numpy as np

from bosket import subspace
from bosket._distance import EUCLIDEAN
from bosket._typing import Booleans, Floats, Integers, Reals
from bosket.reference import _dbscan
from bosket.reference._distances import distances


def approximate_clusters(
    rows: Reals,
    bases: Sequence[tuple[int, float, float]],
    least_part: float,
    neighbors: int,
    min_shared: int,
    min_merges: int,
) -> list[tuple[list[int], int]]:
    X = rows.astype(np.float64)
    inside = [(low <= X[:, dim]) & (X[:, dim] <= high) for dim, low, high in bases]
    pieces = [set(np.flatnonzero(mask).tolist()) for mask in inside]
    origins = _split(pieces, least_part)
    neighborhoods = [
        {at, *_most_similar(at, pieces, len(X))[:neighbors]} for at in range(len(pieces))
    ]
    candidates = [
        {b for b, other in enumerate(neighborhoods) if len(neighborhood & other) >= min_shared}
        - {a}
        for a, neighborhood in enumerate(neighborhoods)
    ]
    found, groups = [], _groups(set(range(len(pieces))), candidates, min_merges)
    for group in groups:
        kept = _pruned(group, pieces)
        groups += _groups(group - kept, candidates, min_merges)
        if common := _common(kept, pieces):
            found.append((sorted(origins[at] for at in kept), common))
    return found


def _most_similar(at: int, pieces: list[set[int]], n_rows: int) -> list[int]:
    shared = {}
    for other, rows in enumerate(pieces):
        by_chance = len(pieces[at]) * len(rows) / n_rows
        if other != at and len(pieces[at] & rows) > by_chance + 3 * math.sqrt(by_chance):
            shared[other] = len(pieces[at] & rows)
    return sorted(shared, key=lambda other: -shared[other])


def _groups(among: set[int], candidates: list[set[int]], min_merges: int) -> list[set[int]]:
    groups: list[set[int]] = []
    for at in among:
        if len(partners := candidates[at] & among) >= min_merges:
            met = [group for group in groups if group & {at, *partners}]
            groups = [group for group in groups if group not in met]
            groups.append(partners.union({at}, *met))
    return sorted(groups, key=min)


def _split(pieces: list[set[int]], least_part: float) -> list[int]:
    """Splits in place, and returns the base cluster that each piece came from."""
    origins, before = list(range(len(pieces))), 0
    while before < len(pieces):
        before = len(pieces)
        for at, piece in enumerate(pieces):
            shared = (piece & other for other in pieces if other is not piece)
            most = max(shared, key=len, default=set())
            if min(len(most), len(piece - most)) >= least_part:
                pieces[at] = most
                pieces.append(piece - most)
                origins.append(origins[at])
    return origins


def _common(group: set[int], pieces: list[set[int]]) -> int:
    return len(set.intersection(*(pieces[at] for at in group)))


def _pruned(group: set[int], pieces: list[set[int]]) -> set[int]:
    def score(members: set[int]) -> float:
        return math.sqrt(_common(members, pieces)) * len(members) * len(members)

    def hindrance(at: int) -> tuple[int, int]:
        others = group - {at}
        return _common(others, pieces), -sum(len(pieces[at] & pieces[other]) for other in others)

    while len(group) > 2:
        fewer = group - {max(sorted(group), key=hindrance)}
        if score(fewer) < score(group):
            break
        group = fewer
    return group


def dbscan(points: Floats, eps: float, min_samples: int) -> tuple[Integers, Integers]:
    return _dbscan.dbscan(EUCLIDEAN, points, None, eps, min_samples)


def reached(points: Floats, cores: Floats) -> Booleans:
    return np.asarray((distances(EUCLIDEAN, points, cores) <= 1).any(axis=1))


class Engine:
    approximate_clusters = staticmethod(approximate_clusters)
    dbscan, reached = staticmethod(dbscan), staticmethod(reached)


class FIRES(subspace.FIRES):
    """`bosket.FIRES`, computed by `approximate_clusters`."""

    _engine = Engine()
