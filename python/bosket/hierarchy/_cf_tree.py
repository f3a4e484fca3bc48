"""Birch's flat CF tree as linked nodes, with the attributes of scikit-learn's."""

import math
from dataclasses import dataclass
from typing import Self

from bosket._typing import Floats
from bosket.hierarchy._engines import Tree


@dataclass(eq=False, repr=False)
class Subcluster:
    """A clustering feature. In an inner node, it sums up its `child_`."""

    n_samples_: int
    centroid_: Floats
    radius: float
    child_: "Node | None"

    @property
    def linear_sum_(self) -> Floats:
        return self.n_samples_ * self.centroid_

    @property
    def squared_sum_(self) -> float:
        return self.n_samples_ * (self.radius**2 + float(self.centroid_ @ self.centroid_))


@dataclass(eq=False, repr=False)
class Node:
    subclusters_: list[Subcluster]
    is_leaf: bool = True
    next_leaf_: Self | None = None


def linked_nodes(tree: Tree) -> tuple[Node, Node]:
    """The root, and an empty node whose `next_leaf_` is the first leaf."""
    sizes, counts, means, deviations, _ = tree
    nodes = [Node([]) for _ in sizes]
    dummy = last_leaf = Node([])
    end = 0
    for node, size in zip(nodes, sizes.tolist(), strict=True):
        node.is_leaf = end + 1 >= len(nodes)
        for at in range(end, end + size):
            child = None if node.is_leaf else nodes[at + 1]
            radius = math.sqrt(deviations[at] / counts[at])
            node.subclusters_.append(Subcluster(int(counts[at]), means[at].copy(), radius, child))
        if node.is_leaf:
            last_leaf.next_leaf_, last_leaf = node, node
        end += size
    return nodes[0], dummy
