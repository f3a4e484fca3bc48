"""What the hierarchies ask of an engine, and the core's answers."""

from typing import Protocol, TypeAlias

from bosket import _core
from bosket._data import native_rows, sparse_view
from bosket._distance import Distance
from bosket._nearest import NeighborEngine
from bosket._typing import Floats, Integers, Rows, Sparse
from bosket.partition._engines import MeansEngine

# The size of each node, level by level; each entry's count, mean and squared deviations, in the
# same order; and the threshold. Entry i of an inner level has node i + 1 below it.
Tree: TypeAlias = tuple[Integers, Floats, Floats, Floats, float]


class HierarchyEngine(NeighborEngine, Protocol):
    def cut(self, linkage_matrix: Floats, merges: int) -> Integers:
        """The clusters after so many merges, numbered by their first row."""
        return _core.cut(linkage_matrix, merges)


class AgglomerativeEngine(HierarchyEngine, Protocol):
    def agglomerate(
        self, distance: Distance, rows: Rows, method: str, links: Sparse | None
    ) -> Floats:
        """The linkage matrix. With `links`, only linked clusters merge."""
        if links is None:
            return _core.linkage(distance.metric(rows), method, optimal_ordering=False)
        return _core.constrained_linkage(distance.metric(rows), method, sparse_view(links))

    def count_parts(self, links: Sparse) -> int:
        return _core.count_parts(sparse_view(links))


class DivisiveEngine(HierarchyEngine, Protocol):
    def diana(self, distance: Distance, rows: Rows) -> Floats:
        return _core.diana(distance.metric(rows))

    def bisect(self, loss: Distance, rows: Rows, seed: int) -> Floats:
        return _core.bisect(loss.metric(rows), seed)


class GenieEngine(HierarchyEngine, Protocol):
    def genie(
        self, distance: Distance, rows: Rows, gini_threshold: float, min_samples: int
    ) -> Floats:
        return _core.genie(distance.metric(rows), gini_threshold, min_samples)


class BirchEngine(AgglomerativeEngine, MeansEngine, Protocol):
    def grow(self, tree: Tree, rows: Rows, branching_factor: int, max_subclusters: int) -> Tree:
        return _core.grow_cf_tree(tree, native_rows(rows), branching_factor, max_subclusters)


class CoreHierarchy(BirchEngine, DivisiveEngine, GenieEngine): ...
