import math
from dataclasses import KW_ONLY
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np

from bosket._distance import EXPONENT, METRIC, MetricLike
from bosket._estimator import fits, needs_fit, parameters
from bosket._nearest import NearestRowClusterer
from bosket._parameters import BOOLEAN, CHOICE, DICT, MEMORY, N_JOBS, NONE, integer, real
from bosket._state import learnt
from bosket._typing import Algorithm, Data, Floats, Integers, Sparse
from bosket._warn import warn
from bosket.density._engines import CoreOptics, OpticsEngine

_SIZE = integer(2) | real(0, 1, ends="[]")
_EPS = real(0, ends="[]")
_XI = real(0, 1)


def cut_plot(
    reachability: Floats, core_distances: Floats, ordering: Integers, eps: float
) -> Integers:
    """DBSCAN's clusters: each starts at a core point that is not reached within eps."""
    reached = np.isfinite(reachability) & (reachability <= eps)
    core = np.isfinite(core_distances) & (core_distances <= eps)
    labels = np.empty_like(ordering)
    labels[ordering] = np.cumsum((core & ~reached)[ordering]) - 1
    return np.where(reached | core, labels, -1)


@parameters
class OPTICS(NearestRowClusterer):
    """An ordering of the samples in which clusters of any density show as valleys.

    A sample's core distance is the distance to its `min_samples`-th nearest neighbour, counting
    itself. The reachability of b from a is `max(core(a), d(a, b))`. The next sample in the ordering
    is the one of least reachability from those before it, and ties go to the lowest index. In few
    dimensions the time is about O(n log n), for any `max_eps`.

    Parameters
    ----------
    min_samples : int or float, default=5
        The neighbour that defines the core distance. A number up to 1 is a fraction of the samples.
    max_eps : float, default=inf
        Samples farther apart than this are not neighbours.
    metric : str, Gower or callable, default="minkowski"
        The distance: any metric of `bosket.metrics.pairwise_distances`. With "precomputed", X is a
        square matrix of distances. If that is sparse, pairs that it does not store are not
        neighbours.
    p : float, default=2
        The exponent of the "minkowski" metric.
    metric_params : dict, default=None
        Arguments of the metric: `p` for "minkowski", `V` for "seuclidean", `V` or `VI` for
        "mahalanobis", or keyword arguments for a callable.
    cluster_method : {"xi", "dbscan"}, default="xi"
        How `labels_` is extracted from the reachability plot: by steep slopes, or by a horizontal
        cut at `eps`.
    eps : float, default=None
        The height of the cut, for "dbscan". None is `max_eps`.
    xi : float, default=0.05
        For "xi": the least relative change in reachability between consecutive samples that counts
        as steep.
    predecessor_correction : bool, default=True
        For "xi": whether to drop samples from the end of a cluster if they were reached from
        outside it.
    min_cluster_size : int or float, default=None
        For "xi": the least number, or fraction, of samples in a cluster. None is `min_samples`.
    algorithm : {"auto", "ball_tree", "kd_tree", "brute"}, default="auto"
        Ignored: the neighbour search is chosen from the data.
    leaf_size : int, default=30
        Ignored: the neighbour search is chosen from the data.
    memory : str or joblib.Memory, default=None
        Ignored. `cut` gives other labels without a second fit.
    n_jobs : int, default=None
        The number of threads. None uses all cores.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        The cluster of each training sample, or -1 for noise. With "xi" these are the innermost
        clusters.
    ordering_ : ndarray of shape (n_samples,)
        The indices of the samples, in the cluster ordering.
    reachability_ : ndarray of shape (n_samples,)
        The reachability distance of each sample. `reachability_[ordering_]` is the reachability
        plot.
    core_distances_ : ndarray of shape (n_samples,)
        The core distance of each sample; infinite if it exceeds `max_eps`.
    predecessor_ : ndarray of shape (n_samples,)
        The index of the sample from which each was reached, or -1.
    cluster_hierarchy_ : ndarray of shape (n_clusters, 2)
        For "xi": each cluster's first and last index in `ordering_`, inner clusters first.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those features, if X had names that are all strings.

    See Also
    --------
    DBSCAN : Density-based clusters at one distance `eps`.
    HDBSCAN : Density-based clusters of varying density, without `eps`.
    bosket.plot.reachability : Draws the reachability plot.

    References
    ----------
    Ankerst, M., Breunig, M. M., Kriegel, H.-P. and Sander, J. (1999). OPTICS: Ordering points to
    identify the clustering structure. ACM SIGMOD.

    Schubert, E. and Gertz, M. (2018). Improving the cluster structure extracted from OPTICS plots.
    Lernen, Wissen, Daten, Analysen (LWDA).

    Examples
    --------
    >>> model = OPTICS(min_samples=2).fit([[1], [2], [3], [8], [9], [30]])
    >>> model.reachability_.tolist(), model.cut(eps=2).tolist()
    ([inf, 1.0, 1.0, 5.0, 1.0, 21.0], [0, 0, 0, 1, 1, -1])
    """

    _: KW_ONLY
    min_samples: Annotated[float, _SIZE] = 5
    max_eps: Annotated[float, _EPS] = math.inf
    metric: Annotated[MetricLike, METRIC] = "minkowski"
    p: Annotated[float, EXPONENT] = 2
    metric_params: Annotated[dict[str, Any] | None, NONE | DICT] = None
    cluster_method: Annotated[Literal["xi", "dbscan"], CHOICE] = "xi"
    eps: Annotated[float | None, NONE | _EPS] = None
    xi: Annotated[float, _XI] = 0.05
    predecessor_correction: Annotated[bool, BOOLEAN] = True
    min_cluster_size: Annotated[float | None, NONE | _SIZE] = None
    algorithm: Annotated[Algorithm, CHOICE] = "auto"
    leaf_size: Annotated[int, integer(1)] = 30
    memory: Annotated[Any, MEMORY] = None
    n_jobs: Annotated[int | None, N_JOBS] = None

    _engine: ClassVar[OpticsEngine] = CoreOptics()

    ordering_: Integers = learnt()
    core_distances_: Floats = learnt()
    reachability_: Floats = learnt()
    predecessor_: Integers = learnt()
    cluster_hierarchy_: Integers = learnt(optional=True)
    _reaches: Floats = learnt()  # by cluster, and then for noise

    @fits
    def fit(self, X: Data, y: object = None) -> Self:
        """Order the samples and extract the clusters.

        Parameters
        ----------
        X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
            The samples or, with `metric="precomputed"`, the square matrix of their distances.
        y : ignored
            Accepted so that the estimator works in a pipeline.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        rows = self._distance.read(X, self, open_edges=True)
        part = self._distance.measurable(rows).required()
        self._keep_rows(part)
        min_samples = self._count("min_samples", part.rows.shape[0])
        ordering, cores, reachability, predecessors = self._engine.optics(
            self._distance, part.rows, min_samples, self.max_eps
        )
        if np.isinf(reachability).all():
            warn(
                f"No sample has min_samples={min_samples} neighbours within max_eps="
                f"{self.max_eps:g}, so all are noise. Raise max_eps, or lower min_samples."
            )
        # The rows that have no distance come last, out of all reach.
        self.ordering_ = np.append(part.numbers(ordering), part.dropped)
        self.core_distances_ = part.spread(cores, np.inf)
        self.reachability_ = part.spread(reachability, np.inf)
        self.predecessor_ = part.spread(np.where(predecessors < 0, -1, part.numbers(predecessors)))
        if self.cluster_method == "xi":
            self.cluster_hierarchy_ = self._valleys(self.xi)
            self.labels_ = self._innermost(self.cluster_hierarchy_)
        else:
            self.labels_ = self.cut(eps=self.max_eps if self.eps is None else self.eps)

        # The first row of a cluster is reached from outside it.
        labels, plot = self.labels_[self.ordering_], self.reachability_[self.ordering_]
        within = (labels[1:] == labels[:-1]) & (labels[1:] >= 0) & np.isfinite(plot[1:])
        self._reaches = np.zeros(labels.max() + 2)
        np.maximum.at(self._reaches, labels[1:][within], plot[1:][within])
        return self

    @needs_fit
    def cut(self, eps: float | None = None, *, xi: float | None = None) -> Integers:
        """Extract the clusters at another `eps` or `xi`, without fitting again.

        Parameters
        ----------
        eps : float, default=None
            Cut the reachability plot at this height, which is at most `max_eps`. The core points
            get DBSCAN's clusters, but a few of its border points may be noise.
        xi : float, default=None
            Extract clusters by this steepness instead. Give either `eps` or `xi`.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
            The cluster of each training sample, or -1 for noise.
        """
        if xi is not None and eps is None:
            _XI.check("xi", xi)
            return self._innermost(self._valleys(xi))
        if eps is None or xi is not None:
            raise ValueError("Give either eps or xi.")
        _EPS.check("eps", eps)
        if eps > self.max_eps:
            raise ValueError(f"eps={eps} must be at most max_eps={self.max_eps}.")
        return cut_plot(self.reachability_, self.core_distances_, self.ordering_, eps)

    @needs_fit
    def predict(self, X: Data) -> Integers:
        """Label each sample like its nearest training sample, or as noise if that is too far.

        The limit is the greatest reachability distance within that cluster. On the training data
        this gives `labels_`, unless duplicates have different labels. The model keeps a copy of the
        training samples, unless the distances were precomputed.

        Parameters
        ----------
        X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
            The samples or, with `metric="precomputed"`, their distances to the training samples.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
            The cluster of each sample, or -1 for noise.
        """
        return self._nearest_labels(self._read_new(X, open_edges=True), self.labels_, self._reaches)

    def _was_fitted_on(self, graph: Sparse) -> bool:
        min_samples = self._count("min_samples", graph.shape[0])
        found = self._engine.optics(self._distance, graph, min_samples, self.max_eps)
        fitted = self.ordering_, self.core_distances_, self.reachability_, self.predecessor_
        return all(map(np.array_equal, found, fitted))

    def _valleys(self, xi: float) -> Integers:
        n_rows = len(self.ordering_ if self._measured is None else self._measured)
        ordering = self.ordering_[:n_rows]
        # The last is for rows without a predecessor.
        positions = np.full(len(self.ordering_) + 1, -1)
        positions[ordering] = np.arange(n_rows)
        return self._engine.xi_clusters(
            self.reachability_[ordering],
            positions[self.predecessor_[ordering]] if self.predecessor_correction else None,
            xi,
            self._count("min_samples", n_rows),
            self._count(
                "min_samples" if self.min_cluster_size is None else "min_cluster_size", n_rows
            ),
        )

    def _innermost(self, hierarchy: Integers) -> Integers:
        by_position = np.full(len(self.ordering_), -1)
        label, taken_to = 0, -1
        for first, last in zip(*hierarchy.T.tolist(), strict=True):
            if first > taken_to:
                by_position[first : last + 1] = label
                label, taken_to = label + 1, last
        labels = np.empty_like(by_position)
        labels[self.ordering_] = by_position
        return labels

    def _count(self, name: str, n_rows: int) -> int:
        """The rows that a parameter stands for, which may be a share of them."""
        size = getattr(self, name)
        count = int(size) if size > 1 else max(2, int(size * n_rows))
        if count > n_rows:
            raise ValueError(f"{name}={size} needs {count} rows, but n_samples={n_rows}.")
        return count
