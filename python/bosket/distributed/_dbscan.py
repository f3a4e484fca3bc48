"""Exact DBSCAN, cell by cell.

A cell gets its own rows, those within eps of it, and their neighbours. It therefore knows which of
the first two kinds are cores, and whatever else it takes for a core is one. Each *fragment* that it
finds is part of a true cluster, and two cores within eps share a fragment in the cell of either.
The clusters are thus the fragments, joined wherever they share a core. Only the fragments that
reach into another cell come to the driver, as there may be nearly as many clusters as rows.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import dask.array as da
import numpy as np
from scipy import sparse

from bosket import _core, density
from bosket._data import contiguous, sparse_view
from bosket._distance import Distance
from bosket._estimator import needs_fit
from bosket._nearest import MetricClusterer
from bosket._typing import Booleans, Data, Floats, Integers
from bosket.density._engines import Clustering, CoreDbscan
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

Caller: TypeAlias = Callable[..., Lazy]  # `graph.call` with the model's threads


class Engine(CoreDbscan):
    def cluster(
        self, model: MetricClusterer, X: Data, weights: Data | None, eps: float, min_samples: int
    ) -> Clustering:
        if model._distance.name not in METRICS:
            raise ValueError(f"On Dask, metric must be one of {METRICS}, not {model.metric!r}.")
        blocks, call = Blocks.read(X, weights, model), _caller(model)
        plan = _cut_space(blocks, model._distance, eps, min_samples)

        tables = [
            call(partial(_scatter, plan, at), part, blocks.weights[at], partition=at)
            for at, part in enumerate(blocks.pinned_parts)
            if blocks.sizes[at]
        ]
        cells = [call(partial(_cluster, plan), each) for each in exchange(tables, plan.cells.count)]
        cells = graph.persist(cells) if graph.on_cluster() else cells

        summaries, counts, joins = _join_fragments(call, cells)
        cell_sizes, fragments = counts.T.copy()
        ranges = min(int(fragments.sum()) // _FRAGMENTS_FOR_EACH_TASK + 1, len(blocks.sizes))
        numberings, n_clusters = _number_clusters(call, summaries, joins, ranges, len(blocks.sizes))
        numbered = list(zip(cells, numberings, strict=True))
        return _lazy_clustering(model, plan, numbered, blocks.sizes, n_clusters, cell_sizes)


class DBSCAN(density.DBSCAN):
    """DBSCAN on a Dask array or data frame, for few dimensions and for geographic data.

    The labels are exactly those of `bosket.DBSCAN`. The model consists of its core points, so it
    stays on the workers and has no local form. Pickling it gathers all samples into one process.

    Parameters
    ----------
    eps : float, default=0.5
        The radius of a neighbourhood; in metres for `metric="geographic"`. Larger values give
        fewer, larger clusters and less noise.
    min_samples : int, default=5
        The number, or total weight, of neighbours that makes a sample a core point.
    metric : str, default="euclidean"
        "euclidean", "sqeuclidean", "manhattan", "chebyshev", "minkowski", "haversine" or
        "geographic".
    metric_params : dict, default=None
        `p` for "minkowski".
    algorithm : {"auto", "ball_tree", "kd_tree", "brute"}, default="auto"
        Ignored: the neighbour search is chosen from the data.
    leaf_size : int, default=30
        Ignored: the neighbour search is chosen from the data.
    p : float, default=None
        The exponent of the "minkowski" metric. None is 2.
    n_jobs : int, default=None
        The number of threads of each task. None is one, as Dask runs a task on each core.

    Attributes
    ----------
    labels_ : Dask array of shape (n_samples,)
        The cluster of each training sample, or -1 for noise.
    roles_ : Dask array of shape (n_samples,)
        "core", "border" or "noise" for each training sample.
    core_sample_indices_ : Dask array of shape (n_core_points,)
        The indices of the core points.
    components_ : Dask array of shape (n_core_points, n_features)
        The core points.
    n_clusters_ : int
        The number of clusters found.
    cell_sizes_ : ndarray
        The number of samples in each spatial cell, including its halo.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those features, if X had names that are all strings.

    See Also
    --------
    bosket.DBSCAN : The same on data in memory.

    References
    ----------
    Ester, M., Kriegel, H.-P., Sander, J. and Xu, X. (1996). A density-based algorithm for
    discovering clusters in large spatial databases with noise. Knowledge Discovery and Data Mining
    (KDD).

    Examples
    --------
    >>> X = da.from_array(np.c_[[1, 2, 3, 9]], chunks=2)
    >>> DBSCAN(eps=1.5, min_samples=3).fit(X).labels_.compute().tolist()
    [0, 0, 0, -1]
    """

    _engine = Engine()

    labels_: Any

    @needs_fit
    def predict(self, X: Data) -> Any:
        """Assign each sample to the lowest-numbered cluster with a core point within `eps`.

        Parameters
        ----------
        X : {Dask collection, array-like} of shape (n_samples, n_features)
            The samples, which are sent to the workers that hold their cells.

        Returns
        -------
        labels : {Dask array, ndarray} of shape (n_samples,)
            The cluster of each sample, or -1 for noise. It is lazy if X is a Dask collection.
        """
        if not graph.is_lazy(X):
            rows = self._distance.read(X, self, reset=False, like=np.empty(0))
            return self._lazy_labels(da.from_array(rows, chunks=-1)).compute()
        record_columns(X, self, reset=False)
        return self._lazy_labels(X)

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
            cells = [(graph.constant(a), graph.constant(b)) for a, b in self._cells_]
            counts = state["_sizes"], self.n_clusters_, self.cell_sizes_
            self._adopt(_lazy_clustering(self, self._plan_, cells, *counts))

    def _adopt(self, found: Clustering) -> None:
        assert isinstance(found, LazyClustering)
        super()._adopt(found)
        self._roles_, self._plan_, self._cells_ = found.roles, found.plan, found.cells
        self.n_clusters_, self.cell_sizes_ = found.n_clusters, found.cell_sizes

    def _lazy_labels(self, X: Data) -> Any:
        plan, cells, call = self._plan_, self._cells_, _caller(self)
        parts = pinned_if_shuffled(graph.partitions(X))
        sent = [call(partial(_send, plan, at), part, partition=at) for at, part in enumerate(parts)]
        visits = zip(cells, exchange(sent, len(cells)), strict=True)
        tables = [call(partial(_label_new, plan), *cell, table) for cell, table in visits]
        return _column(exchange(tables, len(parts)), 1, graph.stated_sizes(X, parts))


@dataclass(frozen=True)
class LazyClustering(Clustering):
    roles: graph.Collection
    plan: "Plan"
    cells: list[tuple[Lazy, Lazy]]  # each Cell with its Numbering
    n_clusters: int
    cell_sizes: Integers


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


def _caller(model: MetricClusterer) -> Caller:
    return partial(graph.call, n_jobs=model.n_jobs)


def _cut_space(blocks: Blocks, distance: Distance, eps: float, min_samples: int) -> Plan:
    """As many cells as X has partitions with rows, where the halos allow it."""
    most = int(np.count_nonzero(blocks.sizes))
    share = _SAMPLE_FOR_EACH_CELL * most / len(blocks)

    def some(block: Block) -> list[Floats]:
        rows = np.asarray(distance.read(block.rows, reset=False))
        return [coordinates(rows[uniforms([0], block.first, len(rows)) < share], distance.name)]

    sample, halo = np.vstack(blocks.reduce(some)), 2 * reach(eps, distance.name)
    return Plan(distance, eps, min_samples, halo, Cells.balanced(sample, most, halo))


def _join_fragments(call: Caller, cells: list[Lazy]) -> tuple[list[Lazy], Integers, Joins]:
    """Each cell's summary, its numbers of rows and fragments, and which belong together."""
    shared = [call(_shared_cores, cell) for cell in cells]
    links = [call(_links, table) for table in exchange(shared, len(cells))]
    kept = graph.persist([*(call(_summary, cell) for cell in cells), *links])
    summaries, links = kept[: len(cells)], kept[len(cells) :]
    counts = [call(lambda s: (s.rows, len(s.fragments)), each) for each in summaries]
    found = graph.compute([*counts, *links])
    return summaries, np.array(found[: len(cells)]), Joins.of(np.vstack(found[len(cells) :]))


def _number_clusters(
    call: Caller, summaries: list[Lazy], joins: Joins, count: int, partitions: int
) -> tuple[list[Lazy], int]:
    """A cluster's number is the rank of its first core. `count` tasks each rank a range of keys."""
    width, sent = math.ceil(partitions / count) * _STRIDE, graph.constant(joins)
    asked = [call(partial(_ask, at, width), s, sent) for at, s in enumerate(summaries)]
    ranges = graph.persist(exchange(asked, count))
    sizes = graph.compute([call(lambda t: len(np.unique(t[:, 0])), t) for t in ranges])
    *firsts, n_clusters = np.cumsum([0, *sizes]).tolist()
    ranked = [call(partial(_rank, n), t) for n, t in zip(firsts, ranges, strict=True)]
    answers = exchange(ranked, len(summaries))
    return graph.persist([call(_numbering, table) for table in answers]), n_clusters


def _lazy_clustering(
    model: MetricClusterer,
    plan: Plan,
    cells: list[tuple[Lazy, Lazy]],
    sizes: list[int],
    n_clusters: int,
    cell_sizes: Integers,
) -> LazyClustering:
    """What the cells know of their own rows, sent back to partitions of these sizes."""
    call = _caller(model)
    homes = exchange([call(partial(_label_own, plan), *cell) for cell in cells], len(sizes))
    labels, roles = (_column(homes, at, sizes) for at in (1, 2))
    indices = da.arange(sum(sizes), chunks=roles.chunks)[roles == _CORE]
    homes = exchange([call(_own_cores, cell) for cell, _ in cells], len(sizes))
    cores = [call(_without_keys, home) for home in homes]
    rows = graph.as_array(cores, [np.nan] * len(cores), float, model.n_features_in_)
    return LazyClustering(labels, indices, rows, roles, plan, cells, n_clusters, cell_sizes)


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
