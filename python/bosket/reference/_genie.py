"""Genie as Gagolewski, Bartoszuk and Cena give it."""

import numpy as np

from bosket import hierarchy
from bosket._distance import Distance
from bosket._typing import Floats, Integers, Rows
from bosket.reference._distances import distances
from bosket.reference._linkage import cut, kruskal, linkage_matrix
from bosket.reference._nearest import search


def gini_index(sizes: Integers) -> float:
    """The sum of the differences between all pairs of sizes, as a share of the most it can be."""
    count = len(sizes)
    differences = np.sort(sizes) @ (2 * np.arange(count) - count + 1)
    return int(differences) / ((count - 1) * int(sizes.sum()))


def mutual_reachability(between: Floats, min_samples: int) -> Floats:
    cores = np.sort(between, axis=1)[:, min_samples - 1]
    return np.maximum(between, np.maximum.outer(cores, cores))


def genie(distance: Distance, rows: Rows, gini_threshold: float, min_samples: int) -> Floats:
    between = distances(distance, rows, rows)
    np.fill_diagonal(between, 0)
    tree = list(kruskal(mutual_reachability(between, min_samples)))
    clusters, merges = np.arange(len(between)), []
    while tree:
        sizes = np.bincount(clusters)
        chosen, height = 0, tree[0][2]
        if gini_index(sizes[sizes > 0]) > gini_threshold:
            is_smallest = sizes[clusters] == sizes[clusters].min()
            chosen = next(
                at for at, (a, b, _) in enumerate(tree) if is_smallest[a] | is_smallest[b]
            )
        a, b, _ = tree.pop(chosen)
        clusters[clusters == clusters[b]] = clusters[a]
        merges.append((a, b, height))
    return linkage_matrix(merges)


class Engine:
    genie = staticmethod(genie)
    cut, search = staticmethod(cut), staticmethod(search)


class Genie(hierarchy.Genie):
    """`bosket.Genie`, computed by `genie`."""

    _engine = Engine()
