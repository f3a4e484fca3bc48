import math
from dataclasses import KW_ONLY
from typing import Annotated, Any, ClassVar, Self

import numpy as np

from bosket._distance import EXPONENT, METRIC, MetricLike
from bosket._estimator import fits, needs_fit, parameters
from bosket._nearest import NearestRowClusterer
from bosket._parameters import BOOLEAN, DICT, MEMORY, N_JOBS, NONE, integer, one_of, real
from bosket._state import learnt
from bosket._typing import Data, Floats, Integers
from bosket.density._engines import CoreOptics, OpticsEngine

_SIZE = integer(2) | real(0, 1, ends="[]")
_EPS = real(0, ends="[]")
_XI = real(0, 1)


@parameters
class OPTICS(NearestRowClusterer):
    """An order of the rows in which clusters of any density are valleys (Ankerst and others 1999).

    The next row is the one most reachable from those already taken, and of equal ones the lowest.
    In few dimensions this takes about n log n time, for any `max_eps`.

    Parameters
    ----------
    min_samples : int or float, default=5
        A row's core distance is that to its `min_samples`-th nearest row, counting itself. A number
        up to 1 is a share of the rows.
    max_eps : float, default=inf
        Rows farther apart than this are not neighbours.
    metric : str or callable, default="minkowski"
        Any metric of `bosket.metrics.pairwise_distances`. With "precomputed", X is a square matrix
        of distances; if it is sparse, absent pairs are far apart.
    p : float, default=2
        The exponent for "minkowski".
    metric_params : dict, default=None
        `p` for "minkowski", or arguments for a callable.
    cluster_method : {"xi", "dbscan"}, default="xi"
        How `labels_` is read from the plot: by steep sides, or by a level cut at `eps`.
    eps : float, default=None
        For "dbscan". None is `max_eps`.
    xi : float, default=0.05
        For "xi": the relative change from one row to the next that makes a side steep.
    predecessor_correction : bool, default=True
        For "xi": drop rows from a cluster's end that were reached from outside it.
    min_cluster_size : int or float, default=None
        For "xi": a number or share of rows. None is `min_samples`.
    algorithm, leaf_size, memory
        Accepted for scikit-learn's sake and ignored: use `cut` to try other settings.
    n_jobs : int, default=None
        The number of threads. None uses all cores.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        For "xi", the innermost clusters; -1 for noise.
    ordering_ : ndarray of shape (n_samples,)
    reachability_, core_distances_, predecessor_ : ndarray of shape (n_samples,)
        By row. `reachability_[ordering_]` is the plot.
    cluster_hierarchy_ : ndarray of shape (n_clusters, 2)
        For "xi": each cluster's first and last place in the ordering, inner ones first.
    n_features_in_, feature_names_in_
        As in scikit-learn.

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
    cluster_method: Annotated[str, one_of("xi", "dbscan")] = "xi"
    eps: Annotated[float | None, NONE | _EPS] = None
    xi: Annotated[float, _XI] = 0.05
    predecessor_correction: Annotated[bool, BOOLEAN] = True
    min_cluster_size: Annotated[float | None, NONE | _SIZE] = None
    algorithm: Annotated[str, one_of("auto", "ball_tree", "kd_tree", "brute")] = "auto"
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
        """Order the rows of X and find its clusters; y is ignored."""
        rows = self._distance.read(X, self, open_edges=True)
        part = self._distance.measurable(rows).required()
        self._keep_rows(part)
        min_samples = self._count("min_samples", part.rows.shape[0])
        ordering, cores, reachability, predecessors = self._engine.optics(
            self._distance, part.rows, min_samples, self.max_eps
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
        """The labels at another `eps` or `xi`, without fitting again.

        At `eps` the cores have DBSCAN's clusters, and a few of its border rows may be noise.
        """
        if xi is not None and eps is None:
            _XI.check("xi", xi)
            return self._innermost(self._valleys(xi))
        if eps is None or xi is not None:
            raise ValueError("Give either eps or xi.")
        _EPS.check("eps", eps)
        if eps > self.max_eps:
            raise ValueError(f"eps={eps} must be at most max_eps={self.max_eps}.")
        reached = np.isfinite(self.reachability_) & (self.reachability_ <= eps)
        core = np.isfinite(self.core_distances_) & (self.core_distances_ <= eps)
        labels = np.empty_like(self.ordering_)
        labels[self.ordering_] = np.cumsum((core & ~reached)[self.ordering_]) - 1
        return np.where(reached | core, labels, -1)

    @needs_fit
    def predict(self, X: Data) -> Integers:
        """The label of each row's nearest training row, or -1 beyond that cluster's reach.

        A cluster's reach is the greatest reachability within it. On the training rows this is
        `labels_`, unless copies of one row have different labels. The model keeps a copy of the
        training rows; with precomputed distances it keeps none, and X holds the distances to them.
        """
        return self._nearest_labels(self._read_new(X, open_edges=True), self.labels_, self._reaches)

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
