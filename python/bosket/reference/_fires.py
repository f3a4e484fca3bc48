import math

import numpy as np

from bosket import subspace
from bosket._typing import Booleans, Floats, Integers, Rows
from bosket.reference._dbscan import dbscan
from bosket.reference._distances import distances
from bosket.reference._subspace import SubspaceTwin
from bosket.subspace._fires import EUCLIDEAN, Base


class FIRES(SubspaceTwin, subspace.FIRES):
    """Split, merge and prune the base clusters as Python sets."""

    _compared = ("labels_",)

    def _affordable_rows(self, n_columns: int) -> int:
        return int(min(3000, 12_000 / n_columns**0.5))

    def _dbscan(self, points: Floats, eps: float, min_samples: int) -> tuple[Integers, Integers]:
        return dbscan(EUCLIDEAN, points, None, eps, min_samples)

    def _reached(self, points: Floats, cores: Floats) -> Booleans:
        return np.asarray((distances(EUCLIDEAN, points, cores) <= 1).any(axis=1))

    def _merge(
        self, rows: Rows, bases: list[Base], least_part: float
    ) -> list[tuple[list[int], int]]:
        X = rows.astype(np.float64)
        inside = [(low <= X[:, dim]) & (X[:, dim] <= high) for dim, low, high in bases]
        pieces = [set(np.flatnonzero(mask).tolist()) for mask in inside]
        origins = _split(pieces, least_part)
        circles = [self._circle(at, pieces, len(X)) for at in range(len(pieces))]
        candidates = [
            {b for b, other in enumerate(circles) if len(circle & other) >= self.min_shared} - {a}
            for a, circle in enumerate(circles)
        ]
        found, groups = [], self._groups(set(range(len(pieces))), candidates)
        for group in groups:
            kept = _pruned(group, pieces)
            groups += self._groups(group - kept, candidates)
            if common := _common(kept, pieces):
                found.append((sorted(origins[at] for at in kept), common))
        return found

    def _circle(self, at: int, pieces: list[set[int]], n_rows: int) -> set[int]:
        shared = {}
        for other, rows in enumerate(pieces):
            by_chance = len(pieces[at]) * len(rows) / n_rows
            if other != at and len(pieces[at] & rows) > by_chance + 3 * math.sqrt(by_chance):
                shared[other] = len(pieces[at] & rows)
        return {at, *sorted(shared, key=lambda other: -shared[other])[: self.n_neighbors]}

    def _groups(self, among: set[int], candidates: list[set[int]]) -> list[set[int]]:
        groups: list[set[int]] = []
        for at in among:
            if len(partners := candidates[at] & among) >= self.min_merges:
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
