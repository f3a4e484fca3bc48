"""From Leiden's partitions at many resolutions to one choice, nested levels and a dendrogram."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.special import entr

from bosket._typing import Floats, Integers, Sparse
from bosket.spectral._engines import LeidenEngine
from bosket.spectral._nodes import first_members

_FIRST_OCTAVES, _OCTAVES_OF_GAPS = range(-2, 4), range(-12, 4)  # of the resolution
_MOST_OCTAVES = 40  # either way
_FINEST_SIZE = 16  # the mean size of communities below which no level is added


class Level(NamedTuple):
    resolution: float
    labels: Integers  # numbered by their first node

    @property
    def n_clusters(self) -> int:
        return int(self.labels.max()) + 1


def _shares(communities: Sparse) -> tuple[Floats, float]:
    """Of all weight: each community's share of the degrees, and the share inside communities."""
    volumes = communities @ np.ones(communities.shape[0])
    total = volumes.sum() or 1
    return volumes / total, float(communities.diagonal().sum() / total)


def modularity(communities: Sparse) -> float:
    """Newman's, of the graph that has a node for each community."""
    volumes, coverage = _shares(communities)
    return float(coverage - volumes @ volumes)


def _fidelity(communities: Sparse, needs_gaps: bool) -> tuple[float, float]:
    """The entropy of the volumes, and a factor for how much of it survives a step along an edge.

    Two measures say how well the community at one end foretells that at the other: Newman's (2003)
    assortativity, and Theil's uncertainty coefficient. Where every cut is cheap, real gaps earn a
    bonus.
    """
    volumes, coverage = _shares(communities)
    if (chance := volumes @ volumes) > 1 - 1e-12 or not (entropy := entr(volumes).sum()):
        return 0.0, 0.0
    assortativity = np.clip((coverage - chance) / (1 - chance), 0, 1)
    uncertainty = 2 - entr(communities.data / communities.data.sum()).sum() / entropy
    bonus = 1 + 0.01 / (1.001 - assortativity) if needs_gaps else 1
    return entropy, (assortativity * uncertainty) ** 3 * bonus


def _merits(measures: Sequence[tuple[float, float]]) -> Floats:
    """Of the partitions at successive octaves: high if one tells much, cuts little, and persists.

    One iteration's result is noisy, so each is blended with its neighbours'. The constants here and
    in `_fidelity` go by the mean AMI on 30 sets of images, WordNet's glosses and generated rows.
    """
    entropies, fidelities = np.pad(measures, [(1, 1), (0, 0)], "edge").T
    growth = np.maximum(entropies[2:] - entropies[:-2], 0)
    blends = np.convolve(entropies * fidelities, [1, 2, 1], "valid")
    return np.asarray(blends * np.exp(-growth / 5))


@dataclass(frozen=True)
class Hierarchy:
    engine: LeidenEngine
    graph: Sparse
    iterations: int
    seed: int

    def at(self, resolution: float) -> Level:
        return self._levels(self.graph, [resolution], self.iterations)[0]

    def best(self, needs_gaps: bool) -> Level:
        """The partition of highest merit, among one iteration's at each power of two, improved."""
        tried: dict[int, Level] = {}
        measures: dict[int, tuple[float, float]] = {}
        octaves: Sequence[int] = _OCTAVES_OF_GAPS if needs_gaps else _FIRST_OCTAVES
        while octaves:
            levels = self._levels(self.graph, [2.0**each for each in octaves], 1)
            for octave, level in zip(octaves, levels, strict=True):
                communities = self.engine.aggregate(self.graph, level.labels)
                tried[octave], measures[octave] = level, _fidelity(communities, needs_gaps)
            low, high = min(tried), max(tried)
            merits = _merits([measures[octave] for octave in sorted(tried)]).round(9)
            best = max(sorted(tried, key=abs), key=lambda octave: merits[octave - low])
            octaves = []
            if low == best > -_MOST_OCTAVES:
                octaves = [low - 1, low - 2]
            elif high == best < _MOST_OCTAVES:
                octaves = [high + 1, high + 2]
        resolution, start = tried[best]
        return self._levels(self.graph, [resolution], self.iterations, start)[0]

    def around(self, chosen: Level) -> tuple[list[Level], Integers]:
        """Nested levels from coarse to fine, and pairs of nodes in the order in which they merge.

        The merges pass through every level, and end with the graph's components.
        """
        coarser = [*self._coarser(chosen)]
        finer, fine_pairs = self._finer(chosen)
        levels = [*(level for level, _ in coarser[::-1]), chosen, *finer]
        pairs = np.concatenate([*fine_pairs[::-1], *(pairs for _, pairs in coarser)])
        distinct = [levels[0]]
        for coarse, fine in pairwise(levels):
            if fine.n_clusters > coarse.n_clusters:
                distinct.append(fine)
            elif fine is chosen:
                distinct[-1] = fine
        return distinct, pairs

    def _coarser(self, level: Level) -> Iterator[tuple[Level, Integers]]:
        """Communities of communities, as the resolution halves. At 0, they are the components."""
        graph = self.engine.aggregate(self.graph, level.labels)
        for halvings in range(_MOST_OCTAVES + 1):
            if graph.size == np.count_nonzero(graph.diagonal()):
                return
            resolution = level.resolution / 2 if halvings < _MOST_OCTAVES else 0.0
            (merged,) = self._levels(graph, [resolution], self.iterations)
            pairs = _closest_first(self.engine.confine(graph, merged.labels))
            pairs = first_members(level.labels)[pairs]
            level = Level(resolution, merged.labels[level.labels])
            graph = self.engine.aggregate(graph, merged.labels)
            yield level, pairs

    def _finer(self, level: Level) -> tuple[list[Level], list[Integers]]:
        """Communities within communities, as the resolution doubles, and their merges."""
        levels, pairs = [], []
        graph = self.engine.confine(self.graph, level.labels)
        resolution = max(level.resolution, 2.0 ** _OCTAVES_OF_GAPS[0])
        for octave in range(1, _MOST_OCTAVES):
            if level.n_clusters * _FINEST_SIZE > graph.shape[0]:
                break
            (level,) = self._levels(graph, [resolution * 2.0**octave], 1)
            levels.append(level)
            communities = self.engine.aggregate(graph, level.labels)
            pairs.append(first_members(level.labels)[_closest_first(communities)])
            graph = self.engine.confine(graph, level.labels)
        return levels, [*pairs, _closest_first(graph)]

    def _levels(
        self,
        graph: Sparse,
        resolutions: Sequence[float],
        iterations: int,
        start: Integers | None = None,
    ) -> list[Level]:
        start = np.arange(graph.shape[0]) if start is None else start
        found = self.engine.leiden(graph, start, resolutions, iterations, self.seed)
        return [*map(Level, resolutions, found)]


def _closest_first(graph: Sparse) -> Integers:
    """The ends of the edges, by the resolution below which merging them would gain modularity."""
    edges, degrees = graph.tocoo(), graph @ np.ones(graph.shape[0])
    upper = edges.row < edges.col
    ends = np.column_stack([edges.row[upper], edges.col[upper]])
    closeness = edges.data[upper] / (degrees[ends[:, 0]] * degrees[ends[:, 1]])
    return ends[np.argsort(-closeness, kind="stable")]
