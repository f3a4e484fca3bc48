"""PROCLUS: climb by exchanging bad medoids, then choose the columns again from the clusters."""

import math
from typing import NamedTuple

import numpy as np

from bosket import subspace
from bosket._typing import Floats, Integers, Reals
from bosket.reference._random import Random
from bosket.subspace._engines import Medoids


class Clustering(NamedTuple):
    cost: float
    medoids: list[int]
    dims: list[list[int]]
    labels: Integers


def proclus(
    rows: Reals,
    clusters: int,
    columns: list[int],
    total_dims: int,
    sample_size: int,
    restarts: int,
    patience: int,
    seed: int,
) -> Medoids:
    X, random = rows[:, columns].astype(np.float64), Random(seed)
    drawn = random.sample(len(X), sample_size) if len(X) > sample_size else list(range(len(X)))
    sample = X[drawn]
    streams = map(random.stream, range(restarts))
    climbs = (climb(sample, clusters, total_dims, patience, stream) for stream in streams)
    found = min((_refine(sample, each) for each in climbs), key=lambda each: each.cost)
    if len(X) > sample_size:
        found = _refine(X, assign(X, [drawn[at] for at in found.medoids], found.dims))
    dims = [[columns[at] for at in own] for own in found.dims]
    return np.array(found.medoids), dims, found.cost


def climb(X: Floats, k: int, total_dims: int, patience: int, random: Random) -> Clustering:
    candidates = _far_apart(X, random.sample(len(X), min(len(X), 30 * k)), k)
    medoids = [candidates[at] for at in random.sample(len(candidates), k)]
    best, idle = Clustering(math.inf, [], [], np.zeros(0, int)), 0
    while idle < patience:
        trial = assign(X, medoids, _choose_dims(_locality_spreads(X, medoids), total_dims))
        best, idle = (trial, 0) if trial.cost < best.cost else (best, idle + 1)

        medoids, sizes = list(best.medoids), np.bincount(best.labels, minlength=k)
        unused = [row for row in candidates if row not in medoids]
        bad = sizes.argmin() if random.uniform() < 0.5 else random.below(k)
        for at in range(k):
            if unused and (at == bad or sizes[at] < 0.1 * len(X) / k):
                medoids[at] = unused.pop(random.below(len(unused)))
    return best


def _row_sums(terms: Floats) -> Floats:
    """Column after column, where `sum` would add in pairs."""
    return terms.cumsum(axis=1)[:, -1]


def _means(values: Floats) -> Floats:
    return np.array([math.fsum(column) / max(len(values), 1) for column in values.T.tolist()])


def segmental_distances(rows: Reals, centers: Floats, dims: list[list[int]]) -> Floats:
    pairs = zip(centers, dims, strict=True)
    return np.column_stack([_row_sums(abs(rows[:, own] - at[own])) / len(own) for at, own in pairs])


def _far_apart(X: Floats, sample: list[int], k: int) -> list[int]:
    chosen: list[int] = []
    gaps = np.full(len(sample), np.inf)
    while len(chosen) < min(len(X), 10 * k) and (gaps.max() > 0 or len(chosen) < k):
        farthest = gaps.argmax()
        chosen.append(sample[farthest])
        gaps = np.minimum(gaps, _row_sums((X[sample] - X[chosen[-1]]) ** 2))
        gaps[farthest] = -1
    return chosen


def _locality_spreads(X: Floats, medoids: list[int]) -> Floats:
    spreads = []
    for medoid in medoids:
        squares = _row_sums((X - X[medoid]) ** 2)
        radius = min((squares[other] for other in medoids if other != medoid), default=np.inf)
        spreads.append(_means(abs(X[squares <= radius] - X[medoid])))
    return np.array(spreads)


def _cluster_spreads(X: Floats, found: Clustering) -> Floats:
    return np.array(
        [_means(abs(X[found.labels == at] - X[medoid])) for at, medoid in enumerate(found.medoids)]
    )


def _choose_dims(spreads: Floats, total_dims: int) -> list[list[int]]:
    excess = spreads - _row_sums(spreads)[:, None] / spreads.shape[1]
    lengths = np.sqrt(_row_sums(excess**2))[:, None]
    scores = np.divide(excess, lengths, out=np.zeros_like(excess), where=lengths > 0)
    np.put_along_axis(scores, scores.argsort(axis=1, kind="stable")[:, :2], -np.inf, axis=1)
    chosen = np.zeros(scores.shape, bool)
    chosen.flat[scores.argsort(axis=None, kind="stable")[:total_dims]] = True
    return [np.flatnonzero(mask).tolist() for mask in chosen]


def assign(X: Floats, medoids: list[int], dims: list[list[int]]) -> Clustering:
    labels, costs = segmental_distances(X, X[medoids], dims).argmin(axis=1), []
    for at, (medoid, own) in enumerate(zip(medoids, dims, strict=True)):
        members = X[labels == at][:, own]
        mean = X[medoid, own] + _means(members - X[medoid, own])
        costs += [math.fsum(gaps) / len(own) for gaps in abs(members - mean).T.tolist()]
    return Clustering(math.fsum(costs) / len(X), medoids, dims, labels)


def _refine(X: Floats, found: Clustering) -> Clustering:
    for _ in range(5):
        dims = _choose_dims(_cluster_spreads(X, found), sum(map(len, found.dims)))
        if dims == found.dims:
            break
        found = assign(X, found.medoids, dims)
    return found


class Engine:
    proclus, segmental_distances = staticmethod(proclus), staticmethod(segmental_distances)


class PROCLUS(subspace.PROCLUS):
    """`bosket.PROCLUS`, computed by `proclus`."""

    _engine = Engine()
