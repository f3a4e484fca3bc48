"""The tasks of exact DBSCAN, cell by cell.

A cell gets its own rows, those within eps of it, and their neighbours. It therefore knows which of
the first two kinds are cores, and whatever else it takes for a core is one. Each *fragment* that it
finds is part of a true cluster, and two cores within eps share a fragment in the cell of either.
The clusters are thus the fragments, joined wherever they share a core. Only the fragments that
reach into another cell come to the driver, as there may be nearly as many clusters as rows.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from bosket import _core
from bosket._data import contiguous, sparse_view
from bosket._distance import Distance
from bosket._typing import Booleans, Floats, Integers
from bosket.distributed._blocks import Block
from bosket.distributed._cells import Cells, coordinates
from bosket.distributed._graph import Partition

# A row's key is its partition times this, plus its place there. Keys are in the order of the rows.
STRIDE = 2**31
NOISE, BORDER, CORE = range(3)


@dataclass(frozen=True)
class Plan:
    distance: Distance
    eps: float
    min_samples: int
    halo: float
    cells: Cells

    def read(self, part: Partition) -> Floats:
        if not part.shape[0]:
            return np.empty(part.shape)
        return np.asarray(self.distance.read(part, reset=False, like=np.empty(0)), np.float64)

    def route(self, rows: Floats, halo: float) -> tuple[Integers, Integers, Booleans]:
        return self.cells.route(coordinates(rows, self.distance.name), halo)


@dataclass(frozen=True)
class Cell:
    """The rows of a cell and its halo, in the order of their keys."""

    keys: Integers
    rows: Floats
    own: Booleans
    owners: Integers  # for a row that is in several cells, the one it lies in; otherwise -1
    fragments: Integers  # for a core, the key of its fragment's first core; otherwise -1
    accompanied: Booleans  # by a core within eps

    def __sizeof__(self) -> int:
        """Tells a worker when to spill."""
        return sum(array.nbytes for array in vars(self).values())


class Summary(NamedTuple):
    rows: int
    fragments: Integers


class Joins(NamedTuple):
    """The fragments that share a core with another, and the first core of each one's cluster."""

    fragments: Integers  # ascending
    firsts: Integers

    @classmethod
    def of(cls, links: Integers) -> "Joins":
        fragments = np.unique(links)
        clusters = _components(len(fragments), np.searchsorted(fragments, links))
        return cls(fragments, fragments[np.unique(clusters, return_index=True)[1]][clusters])

    def first_cores(self, fragments: Integers) -> Integers:
        positions = np.searchsorted(self.fragments, fragments)
        joined = positions < np.searchsorted(self.fragments, fragments, "right")
        firsts = fragments.copy()
        firsts[joined] = self.firsts[positions[joined]]
        return firsts


class Numbering(NamedTuple):
    """The cluster of each fragment of one cell."""

    fragments: Integers  # ascending
    clusters: Integers

    def of(self, fragments: Integers) -> Integers:
        return self.clusters[np.searchsorted(self.fragments, fragments)]


def scatter(plan: Plan, partition: int, part: Partition, weights: Floats | None) -> Floats:
    rows = plan.read(part)
    sent, cells, own = plan.route(rows, plan.halo)
    owners = np.empty(len(rows))
    owners[sent[own]] = cells[own]
    owners[np.bincount(sent) == 1] = -1
    masses = Block(rows, weights, 0).masses
    keys = partition * STRIDE + sent
    return np.column_stack([cells, keys, own, owners[sent], masses[sent], rows[sent]])


def cluster(plan: Plan, table: Floats) -> Cell:
    keys, rows, weights = table[:, 0].astype(np.int64), contiguous(table[:, 4:]), table[:, 3]
    labels, fragments = np.full(len(rows), -1), np.full(len(rows), -1)
    if len(rows):
        given = None if (weights == 1).all() else weights
        labels, cores = _core.dbscan(plan.distance.among(rows), plan.eps, plan.min_samples, given)
        firsts = cores[np.unique(labels[cores], return_index=True)[1]]
        fragments[cores] = keys[firsts][labels[cores]]
    return Cell(keys, rows, table[:, 1] > 0, table[:, 2].astype(np.int32), fragments, labels >= 0)


def summary_of(cell: Cell) -> Summary:
    return Summary(len(cell.keys), np.unique(cell.fragments[cell.fragments >= 0]))


def shared_cores(cell: Cell) -> Floats:
    """The copies of a core meet in the cell that owns it."""
    chosen = (cell.owners >= 0) & (cell.fragments >= 0)
    columns = cell.owners, cell.keys, cell.fragments
    return np.column_stack([column[chosen] for column in columns]).astype(np.float64)


def links_of(table: Floats) -> Integers:
    """The pairs of fragments that share a core."""
    keys, fragments = table.astype(np.int64).T
    pairs = np.column_stack([fragments[:-1], fragments[1:]])[keys[:-1] == keys[1:]]
    return np.unique(np.sort(pairs, axis=1), axis=0)


def _components(count: int, pairs: Integers) -> Integers:
    """Numbered by their first members: DBSCAN on a graph in which every node is a core."""
    if count == 0:
        return np.empty(0, np.int64)
    links = sparse.csr_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(count, count))
    adjacency = (links + links.T + sparse.identity(count)).tocsr()
    return _core.dbscan(sparse_view(adjacency), np.inf, 1, None)[0]


def ask_for_ranks(cell: int, width: int, summary: Summary, joins: Joins) -> Floats:
    firsts = joins.first_cores(summary.fragments)
    columns = firsts // width, firsts, np.full(len(firsts), cell), summary.fragments
    return np.column_stack(columns).astype(np.float64)


def rank(first: int, table: Floats) -> Floats:
    return np.column_stack([table[:, 1:], first + np.unique(table[:, 0], return_inverse=True)[1]])


def numbering_of(table: Floats) -> Numbering:
    return Numbering(*table.T.astype(np.int64, order="C"))


def _lowest_clusters(plan: Plan, cell: Cell, numbering: Numbering, rows: Floats) -> Integers:
    cores = cell.fragments >= 0
    if not (len(rows) and cores.any()):
        return np.full(len(rows), -1)
    metric = plan.distance.metric
    predictor = _core.DbscanPredictor(metric(cell.rows[cores]), numbering.of(cell.fragments[cores]))
    return predictor.predict(metric(contiguous(rows)), plan.eps)


def label_own(plan: Plan, cell: Cell, numbering: Numbering) -> Floats:
    labels, roles = np.full(len(cell.keys), -1), np.full(len(cell.keys), NOISE)
    cores = cell.fragments >= 0
    borders = cell.own & cell.accompanied & ~cores
    labels[cores], roles[cores] = numbering.of(cell.fragments[cores]), CORE
    labels[borders] = _lowest_clusters(plan, cell, numbering, cell.rows[borders])
    roles[borders] = BORDER
    return np.column_stack([cell.keys // STRIDE, cell.keys, labels, roles])[cell.own].astype(float)


def send(plan: Plan, partition: int, part: Partition) -> Floats:
    rows = plan.read(part)
    sent, cells, own = plan.route(rows, 0)
    return np.column_stack([cells[own], partition * STRIDE + sent[own], rows[sent[own]]])


def label_new(plan: Plan, cell: Cell, numbering: Numbering, table: Floats) -> Floats:
    labels = _lowest_clusters(plan, cell, numbering, table[:, 1:])
    return np.column_stack([table[:, 0] // STRIDE, table[:, 0], labels])


def own_cores(cell: Cell) -> Floats:
    chosen = cell.own & (cell.fragments >= 0)
    return np.column_stack([cell.keys[chosen] // STRIDE, cell.keys[chosen], cell.rows[chosen]])


def without_keys(table: Floats) -> Floats:
    return contiguous(table[:, 1:])
