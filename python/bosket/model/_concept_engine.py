"""What a concept tree asks of an engine, and the core's answers."""

from collections.abc import Callable
from typing import Protocol

from bosket import _core
from bosket._typing import Integers, Reals
from bosket.model._concepts import Concepts, Layout


class ConceptEngine(Protocol):
    def grow(
        self, layout: Layout, tree: Concepts, rows: Reals, order: Integers, cutoff: float
    ) -> Concepts:
        """The tree with the encoded rows inserted in that order."""
        children, sizes, counts, moments = _core.grow_concepts(layout, tree, rows, order, cutoff)
        counts = counts.reshape(len(sizes), tree.counts.shape[1])
        return Concepts(
            children, sizes, counts, moments.reshape(len(sizes), *tree.moments.shape[1:])
        )

    def classifier(self, layout: Layout, tree: Concepts) -> Callable[[Reals], Integers]:
        """For encoded rows, the leaf that each reaches."""
        return _core.ConceptTree(layout, tree).classify


class CoreConcepts(ConceptEngine): ...
