"""Exact DBSCAN, cell by cell.

A cell gets its own rows, those within eps of it, and their neighbours. It therefore knows which of
the first two kinds are cores, and whatever else it takes for a core is one. Each *fragment* that it
finds is part of a true cluster, and two cores within eps share a fragment in the cell of either.
The clusters are thus the fragments, joined wherever they share a core. Only the fragments that
reach into another cell come to the driver, as there may be nearly as many clusters as rows.
"""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Self

import dask.array as da
import numpy as np
from scipy import sparse

from bosket import _core, density
from bosket._data import contiguous, sparse_view
from bosket._distance import Distance
from bosket._estimator import fits, needs_fit
from bosket._typing import Booleans, Data, Floats, Integers
from bosket.distributed import _graph as graph
from bosket.distributed._blocks import Block, Blocks, record_columns, uniforms
from bosket.distributed._cells import METRICS, Cells, coordinates, reach
from bosket.distributed._exchange import exchange
from bosket.distributed._graph import Lazy, Partition
from bosket.distributed._order import pinned_if_shuffled, require_size

_SAMPLE_FOR_EACH_CELL = 256
_FRAGMENTS_FOR_EACH_TASK = 10_000
# A row's key is its partition times this, plus its place there. Keys are in the order of the rows.
_STRIDE = 2**31
_NOISE, _BORDER, _CORE = range(3)
_LAZY = ("labels_", "_roles_", "core_sample_indices_", "components_")


class DBSCAN(density.DBSCAN):
    """`bosket.DBSCAN` on a Dask array or frame, for few dimensions and for geographic data.

    The labels are the ordinary model's, number for number. The parameters are the same too, but for
    these. As the model is its core rows, it stays on the workers and has no ordinary form. A pickle
    gathers all rows into the process that makes it.

    Parameters
    ----------
    metric : str, default="euclidean"
        "euclidean", "sqeuclidean", "manhattan", "chebyshev", "minkowski", "haversine" or
        "geographic".
    n_jobs : int, default=None
        The number of threads of each task. None is one, as Dask runs a task on each core.

    Attributes
    ----------
    labels_, roles_, core_sample_indices_, components_ : lazy Dask arrays
    n_clusters_ : int
    cell_sizes_ : ndarray
        The number of rows that each cell held, with its halo.

    Examples
    --------
    >>> X = da.from_array(np.c_[[1, 2, 3, 9]], chunks=2)
    >>> DBSCAN(eps=1.5, min_samples=3).fit(X).labels_.compute().tolist()
    [0, 0, 0, -1]
    """

    labels_: Any

    @fits
    def fit(self, X: Data, y: object = None, sample_weight: Data | None = None) -> Self:
        """Find the clusters of X. A row of weight w counts as w neighbours; y is ignored."""
        if self._distance.name not in METRICS:
            raise ValueError(f"On Dask, metric must be one of {METRICS}, not {self.metric!r}.")
        blocks = Blocks.read(X, sample_weight, self)
        self._plan_ = plan = self._cut_space(blocks)

        tables = [
            self._call(partial(_scatter, plan, at), part, blocks.weights[at], at=at)
            for at, part in enumerate(blocks.pinned_parts)
            if blocks.sizes[at]
        ]
        tables = exchange(tables, plan.cells.count)
        cells = [self._call(partial(_cluster, plan), table) for table in tables]
        cells = graph.persist(cells) if graph.on_cluster() else cells

        numberings = self._number_clusters(*self._join_fragments(cells), len(blocks.sizes))
        self._cells_ = list(zip(cells, numberings, strict=True))
        self._keep_lazily(blocks.sizes)
        return self

    @needs_fit
    def predict(self, X: Data) -> Any:
        """The lowest-numbered cluster with a core within `eps` of each row; -1 if there is none.

        The rows travel to their cells. The result is lazy if X is a Dask collection.
        """
        if not graph.is_lazy(X):
            rows = self._distance.read(X, self, reset=False, like=np.empty(0))
            return self._predict(da.from_array(rows, chunks=-1)).compute()
        record_columns(X, self, reset=False)
        return self._predict(X)

    @property
    @needs_fit
    def roles_(self) -> Any:
        names = np.array(["noise", "border", "core"])
        return self._roles_.map_blocks(names.take, meta=names[:0])

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds the cells themselves, and so needs neither X nor the cluster."""
        state = {name: value for name, value in super().__getstate__().items() if name not in _LAZY}
        if "_cells_" in state:
            cells, numberings = zip(*self._cells_, strict=True)
            found = graph.compute([*cells, *numberings])
            state["_cells_"] = list(zip(found[: len(cells)], found[len(cells) :], strict=True))
            state["_sizes"] = self.labels_.chunks[0]
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__({name: value for name, value in state.items() if name != "_sizes"})
        if "_cells_" in state:
            self._cells_ = [(graph.constant(a), graph.constant(b)) for a, b in self._cells_]
            self._keep_lazily(state["_sizes"])

    def _call(self, function: Any, *inputs: Lazy, at: int | None = None) -> Lazy:
        return graph.call(function, *inputs, n_jobs=self.n_jobs, partition=at)

    def _cut_space(self, blocks: Blocks) -> "Plan":
        """As many cells as X has partitions with rows, where the halos allow it."""
        distance, most = self._distance, int(np.count_nonzero(blocks.sizes))
        share = _SAMPLE_FOR_EACH_CELL * most / len(blocks)

        def some(block: Block) -> list[Floats]:
            rows = np.asarray(distance.read(block.rows, reset=False))
            return [coordinates(rows[uniforms([0], block.first, len(rows)) < share], distance.name)]

        sample = np.vstack(blocks.reduce(some))
        halo = 2 * reach(self.eps, distance.name)
        return Plan(distance, self.eps, self.min_samples, halo, Cells.balanced(sample, most, halo))

    def _join_fragments(self, cells: list[Lazy]) -> tuple[list[Lazy], int, "Joins"]:
        """The fragments of each cell, their number in all, and which belong together."""
        shared = [self._call(_shared_cores, cell) for cell in cells]
        links = [self._call(_links, table) for table in exchange(shared, len(cells))]
        kept = graph.persist([*(self._call(_summary, cell) for cell in cells), *links])
        summaries, links = kept[: len(cells)], kept[len(cells) :]
        counts = [self._call(lambda s: (s.rows, len(s.fragments)), each) for each in summaries]
        found = graph.compute([*counts, *links])
        self.cell_sizes_, fragments = np.array(found[: len(cells)]).T.copy()
        return summaries, int(fragments.sum()), Joins.of(np.vstack(found[len(cells) :]))

    def _number_clusters(
        self, summaries: list[Lazy], fragments: int, joins: "Joins", partitions: int
    ) -> list[Lazy]:
        """A cluster's number is the rank of its first core. Each task ranks a range of keys."""
        count = min(fragments // _FRAGMENTS_FOR_EACH_TASK + 1, partitions)
        width, sent = math.ceil(partitions / count) * _STRIDE, graph.constant(joins)
        asked = [self._call(partial(_ask, at, width), s, sent) for at, s in enumerate(summaries)]
        ranges = graph.persist(exchange(asked, count))
        sizes = graph.compute([self._call(lambda t: len(np.unique(t[:, 0])), t) for t in ranges])
        *firsts, self.n_clusters_ = np.cumsum([0, *sizes]).tolist()
        ranked = [self._call(partial(_rank, n), t) for n, t in zip(firsts, ranges, strict=True)]
        answers = exchange(ranked, len(summaries))
        return graph.persist([self._call(_numbering, table) for table in answers])

    def _keep_lazily(self, sizes: list[int]) -> None:
        tables = [self._call(partial(_label_own, self._plan_), *cell) for cell in self._cells_]
        homes = exchange(tables, len(sizes))
        self.labels_, self._roles_ = (_column(homes, at, sizes) for at in (1, 2))
        is_core = self._roles_ == _CORE
        self.core_sample_indices_ = da.arange(sum(sizes), chunks=is_core.chunks)[is_core]
        homes = exchange([self._call(_own_cores, cell) for cell, _ in self._cells_], len(sizes))
        cores = [self._call(_without_keys, home) for home in homes]
        self.components_ = graph.as_array(cores, [np.nan] * len(cores), float, self.n_features_in_)

    def _predict(self, X: Data) -> Any:
        plan, cells, parts = self._plan_, self._cells_, pinned_if_shuffled(graph.partitions(X))
        tables = [
            self._call(partial(_send, plan, at), part, at=at) for at, part in enumerate(parts)
        ]
        visits = zip(cells, exchange(tables, len(cells)), strict=True)
        tables = [self._call(partial(_label_new, plan), *cell, table) for cell, table in visits]
        return _column(exchange(tables, len(parts)), 1, graph.stated_sizes(X, parts))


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
        places = np.searchsorted(self.fragments, fragments)
        joined = places < np.searchsorted(self.fragments, fragments, "right")
        firsts = fragments.copy()
        firsts[joined] = self.firsts[places[joined]]
        return firsts


class Numbering(NamedTuple):
    """The cluster of each fragment of one cell."""

    fragments: Integers  # ascending
    clusters: Integers

    def of(self, fragments: Integers) -> Integers:
        return self.clusters[np.searchsorted(self.fragments, fragments)]


def _scatter(plan: Plan, partition: int, part: Partition, weights: Floats | None) -> Floats:
    rows = plan.read(part)
    sent, cells, own = plan.route(rows, plan.halo)
    owners = np.empty(len(rows))
    owners[sent[own]] = cells[own]
    owners[np.bincount(sent) == 1] = -1
    masses = Block(rows, weights, 0).masses
    keys = partition * _STRIDE + sent
    return np.column_stack([cells, keys, own, owners[sent], masses[sent], rows[sent]])


def _cluster(plan: Plan, table: Floats) -> Cell:
    keys, rows, weights = table[:, 0].astype(np.int64), contiguous(table[:, 4:]), table[:, 3]
    labels, fragments = np.full(len(rows), -1), np.full(len(rows), -1)
    if len(rows):
        given = None if (weights == 1).all() else weights
        labels, cores = _core.dbscan(plan.distance.among(rows), plan.eps, plan.min_samples, given)
        firsts = cores[np.unique(labels[cores], return_index=True)[1]]
        fragments[cores] = keys[firsts][labels[cores]]
    return Cell(keys, rows, table[:, 1] > 0, table[:, 2].astype(np.int32), fragments, labels >= 0)


def _summary(cell: Cell) -> Summary:
    return Summary(len(cell.keys), np.unique(cell.fragments[cell.fragments >= 0]))


def _shared_cores(cell: Cell) -> Floats:
    """The copies of a core meet in the cell that owns it."""
    chosen = (cell.owners >= 0) & (cell.fragments >= 0)
    columns = cell.owners, cell.keys, cell.fragments
    return np.column_stack([column[chosen] for column in columns]).astype(np.float64)


def _links(table: Floats) -> Integers:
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


def _ask(cell: int, width: int, summary: Summary, joins: Joins) -> Floats:
    firsts = joins.first_cores(summary.fragments)
    columns = firsts // width, firsts, np.full(len(firsts), cell), summary.fragments
    return np.column_stack(columns).astype(np.float64)


def _rank(first: int, table: Floats) -> Floats:
    return np.column_stack([table[:, 1:], first + np.unique(table[:, 0], return_inverse=True)[1]])


def _numbering(table: Floats) -> Numbering:
    return Numbering(*table.T.astype(np.int64, order="C"))


def _lowest_clusters(plan: Plan, cell: Cell, numbering: Numbering, rows: Floats) -> Integers:
    cores = cell.fragments >= 0
    if not (len(rows) and cores.any()):
        return np.full(len(rows), -1)
    metric = plan.distance.metric
    predictor = _core.DbscanPredictor(metric(cell.rows[cores]), numbering.of(cell.fragments[cores]))
    return predictor.predict(metric(contiguous(rows)), plan.eps)


def _label_own(plan: Plan, cell: Cell, numbering: Numbering) -> Floats:
    labels, roles = np.full(len(cell.keys), -1), np.full(len(cell.keys), _NOISE)
    cores = cell.fragments >= 0
    borders = cell.own & cell.accompanied & ~cores
    labels[cores], roles[cores] = numbering.of(cell.fragments[cores]), _CORE
    labels[borders] = _lowest_clusters(plan, cell, numbering, cell.rows[borders])
    roles[borders] = _BORDER
    return np.column_stack([cell.keys // _STRIDE, cell.keys, labels, roles])[cell.own].astype(float)


def _send(plan: Plan, partition: int, part: Partition) -> Floats:
    rows = plan.read(part)
    sent, cells, own = plan.route(rows, 0)
    return np.column_stack([cells[own], partition * _STRIDE + sent[own], rows[sent[own]]])


def _label_new(plan: Plan, cell: Cell, numbering: Numbering, table: Floats) -> Floats:
    labels = _lowest_clusters(plan, cell, numbering, table[:, 1:])
    return np.column_stack([table[:, 0] // _STRIDE, table[:, 0], labels])


def _own_cores(cell: Cell) -> Floats:
    chosen = cell.own & (cell.fragments >= 0)
    return np.column_stack([cell.keys[chosen] // _STRIDE, cell.keys[chosen], cell.rows[chosen]])


def _without_keys(table: Floats) -> Floats:
    return contiguous(table[:, 1:])


def _column(tables: list[Lazy], at: int, sizes: list[Any]) -> Any:
    pairs = zip(sizes, tables, strict=True)
    columns = [graph.call(partial(_integers, at, size), table) for size, table in pairs]
    return graph.as_array(columns, sizes, np.int64)


def _integers(column: int, size: Any, table: Floats) -> Integers:
    if not np.isnan(size):
        require_size(len(table), size)
    return table[:, column].astype(np.int64)
