from dataclasses import KW_ONLY
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from scipy import sparse

from bosket._data import (
    LARGEST_MEAN_FREQUENCY,
    are_whole,
    check_cluster_count,
    read_rows,
    read_weights,
)
from bosket._distance import METRIC, MetricLike
from bosket._estimator import fits, needs_fit, parameters
from bosket._nearest import NearestRowClusterer
from bosket._parameters import BOOLEAN, N_JOBS, NONE, RANDOM_STATE, integer, real
from bosket._random import draw_seed
from bosket._state import learnt
from bosket._typing import Data, Floats, Integers, RandomStateLike, Reals, Rows, Sparse, is_sparse
from bosket.spectral._affinity import read_affinities
from bosket.spectral._engines import CoreLeiden, LeidenEngine
from bosket.spectral._levels import Hierarchy, modularity
from bosket.spectral._nodes import (
    Nodes,
    first_members,
    is_flat,
    linked_to_neighbors,
    read_graph,
    weighted,
    with_loops,
)

_RECALL = 0.9  # the neighbours that are missed are mostly the furthest, and replaced by like ones


@parameters
class Leiden(NearestRowClusterer):
    """Community detection in the nearest-neighbour graph, by the Leiden algorithm.

    It maximises modularity, and suits embeddings and other high-dimensional data, where distances
    are all alike but the ranks of neighbours are still informative. It needs no number of clusters,
    and labels no sample as noise. Each community is connected. Duplicate samples form one node,
    whose edges weigh more.

    Parameters
    ----------
    n_neighbors : int, default=None
        The number of neighbours of a sample, not counting itself. None is `min(20, isqrt(n))`, for
        n distinct samples.
    resolution : float or "auto", default="auto"
        Higher values give more communities, and 1 is Newman's modularity. "auto" tries powers of
        two, and takes a partition that is informative, cuts few edges, and persists across
        resolutions.
    n_clusters : int, default=None
        If given, `labels_` is `cut(n_clusters)`.
    metric : str, Gower or callable, default="euclidean"
        The distance: any metric of `bosket.metrics.pairwise_distances`. With "precomputed", a dense
        X holds distances, and a sparse X is the graph itself, whose edge weights must be symmetric
        or all equal.
    exact : bool, default=False
        Whether the neighbour search must be exact. With False, it may find only 90% of the true
        neighbours in large data.
    n_iterations : int, default=3
        The number of iterations of the Leiden algorithm. More can only improve the partition.
    random_state : int or RandomState, default=None
        Seeds the random choices. Pass an int for reproducible results.
    n_jobs : int, default=None
        The number of threads. None uses all cores.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        The cluster of each training sample. Clusters are numbered in the order of their first
        sample. A sample for which the metric is undefined gets -1.
    n_clusters_ : int
        The number of clusters found.
    resolution_ : float
        The resolution of the chosen level, which is `labels_` unless `n_clusters` is given.
    modularity_ : float
        The modularity of `labels_`, at a resolution of 1.
    levels_ : ndarray of shape (n_levels, n_samples)
        Nested partitions from coarse to fine. One of them is the chosen level.
    resolutions_ : ndarray of shape (n_levels,)
        The resolution of each level.
    recall_ : float
        The fraction of the true neighbours that the search found, estimated on a subsample; 1 if it
        was exact.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those features, if X had names that are all strings.

    See Also
    --------
    neighbor_graph : The nearest-neighbour graph as a sparse matrix.
    SpectralClustering : Clusters from the eigenvectors of a graph.
    HDBSCAN : Density-based clusters of varying density, without `eps`.

    References
    ----------
    Traag, V. A., Waltman, L. and van Eck, N. J. (2019). From Louvain to Leiden: guaranteeing
    well-connected communities. Scientific Reports, 9.

    Examples
    --------
    >>> model = Leiden(2, random_state=0).fit([[0], [1], [2], [10], [11], [12], [30], [31], [32]])
    >>> model.labels_.tolist(), model.cut(n_clusters=2).tolist()
    ([0, 0, 0, 1, 1, 1, 2, 2, 2], [0, 0, 0, 0, 0, 0, 1, 1, 1])
    """

    n_neighbors: Annotated[int | None, NONE | integer(1)] = None
    _: KW_ONLY
    resolution: Annotated[float | Literal["auto"], real(0, 1e100)] = "auto"
    n_clusters: Annotated[int | None, NONE | integer(1)] = None
    metric: Annotated[MetricLike, METRIC] = "euclidean"
    exact: Annotated[bool, BOOLEAN] = False
    n_iterations: Annotated[int, integer(1)] = 3
    random_state: Annotated[RandomStateLike, RANDOM_STATE] = None
    n_jobs: Annotated[int | None, N_JOBS] = None

    _engine: ClassVar[LeidenEngine] = CoreLeiden()

    n_clusters_: int = learnt()
    resolution_: float = learnt()
    modularity_: float = learnt()
    levels_: Integers = learnt()
    resolutions_: Floats = learnt()
    recall_: float = learnt()
    _is_given: bool = learnt()  # whether X was the graph
    _graph: Sparse = learnt(training_rows=True)
    _nodes: Integers = learnt()  # of each row, or -1
    _dendrogram: Floats = learnt()  # of the nodes

    @fits
    def fit(self, X: Data, y: object = None, sample_weight: Data | None = None) -> Self:
        """Build the graph and find its communities.

        Parameters
        ----------
        X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
            The samples or, with `metric="precomputed"`, a dense matrix of distances or a sparse
            matrix of edge weights.
        y : ignored
            Accepted so that the estimator works in a pipeline.
        sample_weight : array-like of shape (n_samples,), default=None
            Non-negative weights. A whole weight equals repeating the sample. One of weight 0 is
            labelled like a new sample.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        seed = draw_seed(self.random_state)
        self._is_given = self._distance.precomputed and is_sparse(X)
        if self._is_given:
            rows = self._take_graph(X, sample_weight)
        else:
            rows = self._link_rows(X, sample_weight, seed)

        hierarchy = Hierarchy(self._engine, self._graph, self.n_iterations, seed)
        if isinstance(self.resolution, str):
            chosen = hierarchy.best(not self._is_given and is_flat(self._graph, self.n_neighbors))
        else:
            chosen = hierarchy.at(float(self.resolution))
        levels, pairs = hierarchy.around(chosen)
        pairs = np.concatenate([pairs, self._links_between(levels[0].labels, rows)])
        self._dendrogram = self._engine.merge_in_order(self._graph.shape[0], pairs)
        levels = [level for level in levels if level.n_clusters > 1 or level is chosen]
        labels = chosen.labels if self.n_clusters is None else self._cut_nodes(self.n_clusters)

        self.resolution_, self.n_clusters_ = chosen.resolution, int(labels.max()) + 1
        self.modularity_ = modularity(self._engine.aggregate(self._graph, labels))
        self.labels_ = self._of_rows(labels)
        self.levels_ = np.array([self._of_rows(level.labels) for level in levels])
        self.resolutions_ = np.array([level.resolution for level in levels])
        self._keep_nodes(rows)
        return self

    @needs_fit
    def cut(self, n_clusters: int) -> Integers:
        """Label the training samples with any number of clusters, without fitting again.

        The cuts nest with `levels_` and with each other. Between two levels, the closest
        communities of the finer one merge first. Connected components merge by the distances
        between their first samples or, in a precomputed graph, from the smallest up.

        Parameters
        ----------
        n_clusters : int
            The number of clusters.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
            The cluster of each sample.
        """
        return self._of_rows(self._cut_nodes(n_clusters))

    @needs_fit
    def predict(self, X: Data) -> Integers:
        """Label each sample like its nearest training sample.

        Ties go to the lowest index. On the training data this gives `labels_`. The model keeps a
        copy of the training samples. After a fit on a precomputed graph, a sample takes the
        community to which its edges weigh most, which need not be `labels_` on the border of a
        community.

        Parameters
        ----------
        X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
            The samples or, with `metric="precomputed"`, their distances or edge weights to the
            training samples.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
            The cluster of each sample, or -1 if it has no edge or no distance.
        """
        if self._is_given:
            edges: Any = sparse.csr_array(read_affinities(X, self, reset=False))
            members = np.ones(len(self.labels_)), self.labels_, np.arange(len(self.labels_) + 1)
            totals = edges @ sparse.csr_array(members)
            totals.sort_indices()
            return np.where(edges.sum(axis=1) > 0, np.ravel(totals.argmax(axis=1)), -1)
        return self._nearest_labels(self._read_new(X), self.labels_)

    def _take_graph(self, X: Data, sample_weight: Data | None) -> Rows:
        if sample_weight is not None or self.n_neighbors is not None:
            name = "n_neighbors" if sample_weight is None else "sample_weight"
            raise ValueError(f"{name} is for rows, but X is a graph, whose edges have the weights.")
        rows = read_rows(X, self, finite=False)
        assert is_sparse(rows)
        self._graph, self.recall_ = read_graph(rows), 1.0
        self._nodes, self._measured = np.arange(rows.shape[0], dtype=np.int32), None
        return rows

    def _link_rows(self, X: Data, sample_weight: Data | None, seed: int) -> Rows:
        """Set the graph, each row's node, and each node's first row. Returns all rows."""
        rows = self._distance.read(X, self, sample_weight=sample_weight)
        distance, n_rows = self._distance, rows.shape[0]
        if distance.precomputed and _is_adjacency(np.asarray(rows)):
            raise ValueError(
                "A dense X holds distances, but most of these are 0. If they are edge weights, "
                "pass scipy.sparse.csr_array(X)."
            )
        part = distance.measurable(rows).required()
        weights = part.weights(read_weights(sample_weight, n_rows))
        weights = np.ones(part.rows.shape[0]) if weights is None else weights
        counted = np.flatnonzero(weights)
        firsts, nodes = Nodes.of(self._engine, distance.subset(part.rows, counted))
        firsts, recall = counted[firsts], 1.0 if self.exact else _RECALL
        graph, self.recall_ = linked_to_neighbors(
            self._engine, distance, part.rows, firsts, self.n_neighbors, recall, seed
        )
        masses = np.bincount(nodes, weights[counted]).astype(np.float64)
        are_counts = are_whole(weights) and weights.mean() <= LARGEST_MEAN_FREQUENCY
        copies = masses if are_counts else np.bincount(nodes).astype(np.float64)
        self._graph = with_loops(weighted(graph, masses), copies, self.n_neighbors)
        self._measured = part.numbers(firsts)

        own = np.empty(len(weights), np.int32)
        own[counted] = nodes
        if not weights.all():
            search = self._engine.search(distance, distance.subset(part.rows, firsts))
            weightless = distance.toward(part.rows[weights == 0], firsts)
            own[weights == 0] = search(weightless, 1)[0][:, 0]
        self._nodes = part.spread(own)
        return rows

    def _links_between(self, components: Integers, rows: Rows) -> Integers:
        """Pairs of nodes that connect the graph, in the order in which they merge."""
        firsts = first_members(components)
        if self._measured is None or len(firsts) == 1:
            by_size = firsts[np.argsort(np.bincount(components), kind="stable")]
            return np.column_stack([by_size[:-1], by_size[1:]])
        ends = self._distance.subset(rows, self._measured[firsts])
        apart = sparse.csr_matrix((len(firsts), len(firsts)))
        low, high, _ = self._engine.shortest_links(self._distance, ends, apart)
        return np.column_stack([firsts[low], firsts[high]])

    def _keep_nodes(self, rows: Rows) -> None:
        """Last of all, so that the copy is never in memory beside the search's."""
        if self._measured is None or self._distance.precomputed:
            self._rows = np.empty((self._graph.shape[0], 0))
        else:
            self._rows = rows[self._measured]

    def _cut_nodes(self, n_clusters: int) -> Integers:
        check_cluster_count(n_clusters, len(self._nodes))
        if n_clusters > (n_nodes := len(self._dendrogram) + 1):
            raise ValueError(f"n_clusters={n_clusters}, but only {n_nodes:,} rows are different.")
        return self._engine.cut(self._dendrogram, n_nodes - n_clusters)

    def _of_rows(self, labels: Integers) -> Integers:
        return np.asarray(np.append(labels, [-1])[self._nodes], np.int32)


def _is_adjacency(matrix: Reals) -> bool:
    """Whether it is mostly 0, and not as distances are: between rows that are copies."""
    if 2 * np.count_nonzero(matrix) >= len(matrix) * (len(matrix) - 1):
        return False
    sample = matrix[:: len(matrix) // 100 + 1]
    return not all((matrix[row == 0][:100] == row).all() for row in sample)
