"""What follows from HDBSCAN's condensed tree: its table, persistence, exemplars and memberships."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from bosket._table import Table
from bosket._typing import Floats, Integers
from bosket.density._engines import CondensedTree


class Arrivals(NamedTuple):
    """Where new rows enter the tree: beside their nearest training row, and no deeper than it."""

    labels: Integers
    levels: Floats  # the distance at which each leaves the tree
    probabilities: Floats
    outlier_scores: Floats


class SelectedClusters:
    """The clusters that have labels, in their tree. Rows are numbered as in the tree."""

    def __init__(self, tree: CondensedTree, weights: Floats | None) -> None:
        self.tree, self.weights = tree, weights
        self.members = np.flatnonzero(tree.labels >= 0)
        self.labels, self.homes = tree.labels[self.members], tree.last_clusters[self.members]
        self.clusters = np.zeros(tree.labels.max() + 1, np.intp)  # by label
        self.clusters[self.labels] = tree.owners[self.homes]

    def persistence(self) -> Floats:
        """The mean stay of each cluster's rows, in 1 / distance, over the tree's greatest."""
        tree, own = self.tree, self.clusters[self.labels]
        least = tree.densest.min(initial=np.inf)
        exits = np.maximum(tree.exits[self.members], tree.deaths[own])
        stays = _ratios(least, exits) - _ratios(least, tree.births[own])
        weights = np.ones(len(own)) if self.weights is None else self.weights[self.members]
        return np.bincount(self.labels, weights * stays) / np.bincount(self.labels, weights)

    @cached_property
    def exemplars(self) -> list[Integers]:
        """By label, the last rows of each leaf of the cluster."""
        tree = self.tree
        are_last = tree.exits[self.members] == tree.deaths[self.homes]
        are_last &= ~np.isin(self.homes, tree.parents)
        return rows_by_label(self.members[are_last], self.labels[are_last])

    def table(self, numbers: Integers, n_rows: int) -> Table:
        """`numbers` are those of the tree's rows among the `n_rows` of the training table."""
        tree = self.tree
        n_shed = len(tree.exits)  # none, if the rows are too few for a cluster
        firsts = np.full(len(tree.parents), n_shed)
        np.minimum.at(firsts, tree.last_clusters, np.arange(n_shed))
        for cluster in range(len(firsts) - 1, 0, -1):
            firsts[tree.parents[cluster]] = min(firsts[[cluster, tree.parents[cluster]]])
        order = np.lexsort((firsts, -tree.births, tree.parents >= 0))
        names, born = n_rows + np.argsort(order), order[1:]
        labels = np.full(len(order) + 1, -1)
        labels[self.clusters] = np.arange(len(self.clusters))
        sizes = np.ones(n_shed, np.intp) if self.weights is None else self.weights[:n_shed]
        with np.errstate(divide="ignore"):
            return Table(
                {
                    "parent": names[np.r_[tree.parents[born], tree.last_clusters]],
                    "child": np.r_[names[born], numbers[:n_shed]],
                    "lambda_val": 1 / np.r_[tree.births[born], tree.exits],
                    "child_size": np.r_[tree.sizes[born].astype(sizes.dtype), sizes],
                    "label": np.r_[labels[tree.owners[born]], tree.labels[:n_shed]],
                }
            )

    def arrivals(self, nearest: Integers, distances: Floats, labels: Integers) -> Arrivals:
        tree = self.tree
        if not len(tree.parents):
            return Arrivals(labels, distances, *np.zeros((2, len(labels))))
        levels = np.maximum(distances, tree.exits[nearest])
        ends = np.append(tree.deaths[self.clusters], 0)[labels]
        scores = 1 - _ratios(tree.densest[tree.last_clusters[nearest]], levels)
        return Arrivals(labels, levels, _ratios(ends, levels) * (labels >= 0), scores)

    def memberships(self, arrivals: Arrivals, distances: Floats) -> Floats:
        """From the distances to each cluster's nearest exemplar, which it overwrites.

        A row is as far from a cluster as those, plus the level at which it is free to go there.
        Its own cluster counts as the nearest, since a long one has rows far from its exemplars.
        """
        rows = np.flatnonzero(arrivals.labels >= 0)
        own, levels = arrivals.labels[rows], arrivals.levels.copy()
        to_own = levels[rows] + np.nan_to_num(distances.min(axis=1)[rows], posinf=0)
        levels[rows] = self.tree.births[self.clusters[own]]
        distances += levels[:, None]
        distances[rows, own] = to_own
        least = distances.min(axis=1, keepdims=True)
        shares = _ratios(least, distances)
        shares **= 2
        totals = (1 - arrivals.outlier_scores) * np.isfinite(least[:, 0])
        shares *= (totals / shares.sum(axis=1))[:, None]
        return shares


def rows_by_label(rows: Integers, labels: Integers) -> list[Integers]:
    """For each label from 0 on, its rows in order."""
    ends = np.bincount(labels + 1).cumsum()
    return np.split(rows[np.argsort(labels, kind="stable")], ends)[1:-1]


def _ratios(least: Floats | float, distances: Floats) -> Floats:
    """At most 1, which is also the ratio of two zeros or two infinities."""
    ones = np.ones(distances.shape)
    return np.asarray(np.divide(least, distances, out=ones, where=distances > least))
