"""What the density methods ask of an engine, and the core's answers."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from bosket import _core
from bosket._data import read_weights, sparse_view
from bosket._distance import Distance
from bosket._memory import memory_limit
from bosket._nearest import MetricClusterer, NeighborEngine
from bosket._passes import take
from bosket._typing import Data, Floats, Integers, Rows, is_sparse
from bosket.hierarchy._engines import HierarchyEngine


@dataclass(frozen=True)
class Clustering:
    """What DBSCAN finds, in memory or as lazy arrays."""

    labels: Integers
    core_indices: Integers
    core_rows: Rows


def cluster_in_memory(
    engine: "DbscanEngine",
    model: MetricClusterer,
    X: Data,
    weights: Data | None,
    eps: float,
    min_samples: int,
) -> Clustering:
    rows = model._distance.read(X, model, open_edges=True, sample_weight=weights)
    part = model._distance.measurable(rows).required()
    kept = part.weights(read_weights(weights, part.size))
    labels, cores = engine.dbscan(model._distance, part.rows, kept, eps, min_samples)
    cores = part.numbers(cores)
    core_rows = rows[cores] if is_sparse(rows) else take(rows, cores)
    return Clustering(part.spread(labels), cores, core_rows)


class DbscanEngine(Protocol):
    def cluster(
        self, model: MetricClusterer, X: Data, weights: Data | None, eps: float, min_samples: int
    ) -> Clustering:
        """Read X, whose columns the model records, and find its clusters."""
        return cluster_in_memory(self, model, X, weights, eps, min_samples)

    def dbscan(
        self, distance: Distance, rows: Rows, weights: Floats | None, eps: float, min_samples: int
    ) -> tuple[Integers, Integers]:
        """The labels and the core rows."""
        return _core.dbscan(distance.among(rows), eps, min_samples, weights)

    def predictor(
        self, distance: Distance, cores: Rows, indices: Integers, labels: Integers, eps: float
    ) -> Callable[[Rows], Integers]:
        """For new rows, the lowest label of a core within eps. `indices` are the cores' rows."""
        kept = np.empty((len(indices), 0)) if distance.precomputed else cores
        index = _core.DbscanPredictor(distance.metric(kept, indices), labels)

        def predict(rows: Rows) -> Integers:
            if not (distance.precomputed and is_sparse(rows)):
                return index.predict(distance.metric(rows), eps)
            offers = np.full(rows.shape[1], -1)
            offers[indices] = labels
            return _core.lowest_labels_within(sparse_view(rows), eps, offers)

        return predict


class CoreDbscan(DbscanEngine): ...


class OpticsEngine(NeighborEngine, Protocol):
    def optics(
        self, distance: Distance, rows: Rows, min_samples: int, max_eps: float
    ) -> tuple[Integers, Floats, Floats, Integers]:
        """The ordering, and by row the core distance, the reachability and the predecessor."""
        # An edge takes about 50 bytes.
        max_edges = min(max(512 * rows.shape[0], 2**23), memory_limit() // 100)
        return _core.optics(distance.among(rows), min_samples, max_eps, max_edges)

    def xi_clusters(
        self,
        plot: Floats,
        predecessors: Integers | None,
        xi: float,
        min_samples: int,
        min_size: int,
    ) -> Integers:
        """The first and last position of each valley. Predecessors correct their ends."""
        given = np.full(len(plot), -1) if predecessors is None else predecessors
        found = _core.xi_clusters(plot, given, xi, min_samples, min_size, predecessors is not None)
        return found.reshape(-1, 2)


class CoreOptics(OpticsEngine): ...


class Selection(NamedTuple):
    """How HDBSCAN chooses clusters from the condensed tree. Sizes are total weights."""

    min_cluster_size: float
    max_cluster_size: float
    epsilon: float
    select_leaves: bool
    allow_single_cluster: bool


class Hierarchy(NamedTuple):
    labels: Integers
    probabilities: Floats
    outlier_scores: Floats
    reaches: Floats  # by cluster, the distance at which it sheds its first row
    linkage_matrix: Floats
    core_distances: Floats  # empty without weights


class CondensedTree(NamedTuple):
    """By cluster, parents first, and then by row. If the rows are too few, it has only labels."""

    parents: Integers  # -1 for the root
    births: Floats  # the distance at which the parent splits
    deaths: Floats  # at which it splits or sheds its last row
    sizes: Floats
    densest: Floats  # the least at which it, or one below it, holds a row; for a pile, not 0
    owners: Integers  # the selected cluster that holds it, or -1
    last_clusters: Integers  # the one that sheds the row
    exits: Floats  # the distance at which it does
    labels: Integers


class HdbscanEngine(HierarchyEngine, Protocol):
    """Weights are positive. A row stands for so many copies, which part at its core distance."""

    def hdbscan(
        self,
        distance: Distance,
        rows: Rows,
        weights: Floats | None,
        min_samples: int,
        alpha: float,
        selection: Selection,
    ) -> Hierarchy:
        data = distance.among(rows)
        return Hierarchy(*_core.hdbscan(data, weights, min_samples, alpha, selection))

    def condensed_tree(
        self, linkage_matrix: Floats, weights: Floats | None, cores: Floats, selection: Selection
    ) -> CondensedTree:
        return CondensedTree(*_core.condense(linkage_matrix, weights, cores, selection))


class CoreHdbscan(HdbscanEngine): ...
