"""DBSCAN on Dask collections: the graph of the tasks in `_fragments`."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

import dask.array as da
import numpy as np

from bosket import density
from bosket._distance import Distance
from bosket._estimator import needs_fit
from bosket._nearest import MetricClusterer
from bosket._typing import Data, Floats, Integers
from bosket.density._engines import Clustering, CoreDbscan
from bosket.distributed import _fragments as tasks
from bosket.distributed import _graph as graph
from bosket.distributed._blocks import Block, Blocks, record_columns, uniforms
from bosket.distributed._cells import METRICS, Cells, coordinates, reach
from bosket.distributed._exchange import exchange
from bosket.distributed._fragments import Cell, Joins, Numbering, Plan
from bosket.distributed._graph import Lazy
from bosket.distributed._order import pinned_if_shuffled, require_size

_SAMPLE_FOR_EACH_CELL = 256
_FRAGMENTS_FOR_EACH_TASK = 10_000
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
            call(partial(tasks.scatter, plan, at), part, blocks.weights[at], partition=at)
            for at, part in enumerate(blocks.pinned_parts)
            if blocks.sizes[at]
        ]
        cells = [
            call(partial(tasks.cluster, plan), each) for each in exchange(tables, plan.cells.count)
        ]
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
            # Pickles may name these two classes and `Plan` in this module.
            stored: list[tuple[Cell, Numbering]] = state["_cells_"]
            cells = [(graph.constant(a), graph.constant(b)) for a, b in stored]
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
        sent = [
            call(partial(tasks.send, plan, at), part, partition=at) for at, part in enumerate(parts)
        ]
        visits = zip(cells, exchange(sent, len(cells)), strict=True)
        tables = [call(partial(tasks.label_new, plan), *cell, table) for cell, table in visits]
        return _column(exchange(tables, len(parts)), 1, graph.stated_sizes(X, parts))


@dataclass(frozen=True)
class LazyClustering(Clustering):
    roles: graph.Collection
    plan: Plan
    cells: list[tuple[Lazy, Lazy]]  # each Cell with its Numbering
    n_clusters: int
    cell_sizes: Integers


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
    shared = [call(tasks.shared_cores, cell) for cell in cells]
    links = [call(tasks.links_of, table) for table in exchange(shared, len(cells))]
    kept = graph.persist([*(call(tasks.summary_of, cell) for cell in cells), *links])
    summaries, links = kept[: len(cells)], kept[len(cells) :]
    counts = [call(lambda s: (s.rows, len(s.fragments)), each) for each in summaries]
    found = graph.compute([*counts, *links])
    return summaries, np.array(found[: len(cells)]), Joins.of(np.vstack(found[len(cells) :]))


def _number_clusters(
    call: Caller, summaries: list[Lazy], joins: Joins, count: int, partitions: int
) -> tuple[list[Lazy], int]:
    """A cluster's number is the rank of its first core. `count` tasks each rank a range of keys."""
    width, sent = math.ceil(partitions / count) * tasks.STRIDE, graph.constant(joins)
    asked = [
        call(partial(tasks.ask_for_ranks, at, width), s, sent) for at, s in enumerate(summaries)
    ]
    ranges = graph.persist(exchange(asked, count))
    sizes = graph.compute([call(lambda t: len(np.unique(t[:, 0])), t) for t in ranges])
    *firsts, n_clusters = np.cumsum([0, *sizes]).tolist()
    ranked = [call(partial(tasks.rank, n), t) for n, t in zip(firsts, ranges, strict=True)]
    answers = exchange(ranked, len(summaries))
    return graph.persist([call(tasks.numbering_of, table) for table in answers]), n_clusters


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
    homes = exchange([call(partial(tasks.label_own, plan), *cell) for cell in cells], len(sizes))
    labels, roles = (_column(homes, at, sizes) for at in (1, 2))
    indices = da.arange(sum(sizes), chunks=roles.chunks)[roles == tasks.CORE]
    homes = exchange([call(tasks.own_cores, cell) for cell, _ in cells], len(sizes))
    cores = [call(tasks.without_keys, home) for home in homes]
    rows = graph.as_array(cores, [np.nan] * len(cores), float, model.n_features_in_)
    return LazyClustering(labels, indices, rows, roles, plan, cells, n_clusters, cell_sizes)


def _column(tables: list[Lazy], at: int, sizes: list[Any]) -> Any:
    pairs = zip(sizes, tables, strict=True)
    columns = [graph.call(partial(_integers, at, size), table) for size, table in pairs]
    return graph.as_array(columns, sizes, np.int64)


def _integers(column: int, size: Any, table: Floats) -> Integers:
    if not np.isnan(size):
        require_size(len(table), size)
    return table[:, column].astype(np.int64)
