"""The steps of minimal cost-complexity pruning (Breiman et al. 1984)."""

from heapq import heappop, heappush

import numpy as np

from bosket._typing import Floats
from bosket.tree._flat import FlatTree, node_weights


def pruning_path(tree: FlatTree, impurities: Floats, decreases: Floats) -> tuple[Floats, Floats]:
    """The alphas, ascending from 0, and the impurity of the leaves at each."""
    weights = node_weights(tree)
    in_leaves = (weights * impurities)[tree["nodes"]["column"] < 0].sum() / weights[0]
    cuts = sorted(_weakest_links(tree, decreases / weights[0]), reverse=True)
    alphas = np.array([0.0, *(-cut[0] for cut in cuts)])
    return alphas, in_leaves + np.cumsum([0.0, *(cut[1] for cut in cuts)])


def _weakest_links(tree: FlatTree, gains: Floats) -> list[tuple[float, float, int]]:
    """For each cut of a binary tree: minus its alpha, the impurity that it adds, and its splits.

    A subtree is cut when alpha reaches its gain for each split. It then takes with it the cuts
    below it that would have come later, which wait in a heap.
    """
    inner = np.flatnonzero(tree["nodes"]["column"] >= 0)[::-1]
    fields = inner, tree["nodes"]["first_child"][inner], gains[inner]
    heaps: dict[int, list[tuple[float, float, int]]] = {}
    for node, left, gain in zip(*(field.tolist() for field in fields), strict=True):
        heap, smaller, splits = heaps.pop(left, []), heaps.pop(left + 1, []), 1
        if len(heap) < len(smaller):
            heap, smaller = smaller, heap
        for cut in smaller:
            heappush(heap, cut)
        while heap and -heap[0][0] >= gain / splits:
            _, its_gain, its_splits = heappop(heap)
            gain, splits = gain + its_gain, splits + its_splits
        heappush(heap, (-gain / splits, gain, splits))
        heaps[node] = heap
    return heaps.get(0, [])
