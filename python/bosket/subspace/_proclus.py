import math
from collections.abc import Iterator
from dataclasses import KW_ONLY
from typing import Annotated, ClassVar, Self

import numpy as np

from bosket._data import check_cluster_count
from bosket._estimator import fits, needs_fit, parameters
from bosket._parameters import BOOLEAN, N_JOBS, NONE, RANDOM_STATE, integer, real
from bosket._random import draw_seed
from bosket._state import learnt
from bosket._typing import Data, Floats, Integers, RandomStateLike, Reals
from bosket.subspace._clusters import SubspaceClusterer, varying_columns
from bosket.subspace._engines import CoreProclus, Medoids, ProclusEngine

_MOST_SEARCHES = 4
_FENCE = 4  # in median distances of a cluster; hardly a row of a Gaussian one lies beyond
_BLOCK = 2**20  # distances held at once


@parameters
class PROCLUS(SubspaceClusterer):
    """Projected clustering: k-medoids in which each cluster has its own features.

    A sample joins the medoid at the least Manhattan segmental distance, `mean_j |x_j - m_j|` over
    the features j of that medoid. So the features need comparable units.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters.
    n_dims : float, default=None
        The mean number of features of a cluster; each gets at least two. None repeats the search
        until it is the number of features in which a cluster's samples, outliers aside, are twice
        as near to their medoid as all samples are.
    n_init : int, default=5
        The number of restarts, of which the one with the lowest `cost_` is kept.
    max_no_improvement : int, default=20
        A restart ends after this many exchanges of medoids without a gain.
    sample_size : int, default=None
        The size of the subsample on which medoids are compared. The features of the best medoids
        are then chosen from all samples. None is `500 * n_clusters`. The paper uses all samples,
        but draws the medoids from `30 * n_clusters`.
    outliers : bool, default=True
        Whether to label as -1 the samples outside every medoid's sphere of influence. That ends at
        the nearest other medoid, or at four times the median distance of the medoid's own samples.
    random_state : int or RandomState, default=None
        Seeds the random choices. Pass an int for reproducible results.
    n_jobs : int, default=None
        The number of threads. None uses all cores.

    Attributes
    ----------
    clusters_ : list of SubspaceCluster
        One for each label. They do not overlap.
    labels_ : ndarray of shape (n_samples,)
        The cluster of each training sample, or -1 for an outlier.
    medoid_indices_ : ndarray of shape (n_clusters,)
        The index of each cluster's medoid in the training data.
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        The medoids.
    n_dims_ : float
        The mean number of features of a cluster.
    cost_ : float
        The mean segmental distance from a sample to the mean of its cluster, outliers included.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those features, if X had names that are all strings.

    See Also
    --------
    CLIQUE : Dense grid regions in every subspace.
    FIRES : Subspace clusters merged from one-dimensional clusters.
    KMedoids : Clusters around actual samples, under any metric.

    References
    ----------
    Aggarwal, C. C., Procopiuc, C., Wolf, J. L., Yu, P. S. and Park, J. S. (1999). Fast algorithms
    for projected clustering. ACM SIGMOD.

    Examples
    --------
    >>> rows = np.random.default_rng(0).uniform(0, 100, (400, 6))
    >>> rows[:200, :2], rows[200:, 3:] = 50, 50
    >>> sorted(cluster.dims for cluster in PROCLUS(2, random_state=0).fit(rows).clusters_)
    [(0, 1), (3, 4, 5)]
    """

    n_clusters: Annotated[int, integer(1)] = 8
    n_dims: Annotated[float | None, NONE | real(2)] = None
    _: KW_ONLY
    n_init: Annotated[int, integer(1)] = 5
    max_no_improvement: Annotated[int, integer(1)] = 20
    sample_size: Annotated[int | None, NONE | integer(1)] = None
    outliers: Annotated[bool, BOOLEAN] = True
    random_state: Annotated[RandomStateLike, RANDOM_STATE] = None
    n_jobs: Annotated[int | None, N_JOBS] = None

    _engine: ClassVar[ProclusEngine] = CoreProclus()

    medoid_indices_: Integers = learnt()
    cluster_centers_: Floats = learnt()
    n_dims_: float = learnt()
    cost_: float = learnt()
    _reaches: Floats = learnt()

    @fits
    def fit(self, X: Data, y: object = None) -> Self:
        """Find the medoids and the features of each.

        Parameters
        ----------
        X : {array-like, data frame} of shape (n_samples, n_features)
            The samples, which must be numeric.
        y : ignored
            Accepted so that the estimator works in a pipeline.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        rows = self._read(X, reset=True)
        check_cluster_count(self.n_clusters, len(rows))
        if self.n_dims is not None and self.n_dims > rows.shape[1]:
            raise ValueError(f"n_dims={self.n_dims} should be <= n_features={rows.shape[1]}.")
        if self._sample_size < self.n_clusters:
            raise ValueError(
                f"sample_size={self.sample_size} should be >= n_clusters={self.n_clusters}."
            )
        medoids, subspaces, self.cost_ = self._find_medoids(rows)
        self.medoid_indices_ = medoids.astype(np.intp)
        self.cluster_centers_ = rows[medoids].astype(np.float64)
        self._subspaces = np.array([np.isin(range(rows.shape[1]), dims) for dims in subspaces])
        self.n_dims_ = float(self._subspaces.sum() / self.n_clusters)

        between = self._distances(self.cluster_centers_)
        np.fill_diagonal(between, np.inf)
        self._reaches = between.min(axis=0) if self.outliers else between.diagonal().copy()
        if self.outliers:
            self._reaches = np.minimum(self._reaches, self._fences(rows))
        self.labels_ = self._label(rows)
        members = (np.flatnonzero(self.labels_ == label) for label in range(self.n_clusters))
        self._keep_clusters(rows, zip(members, self._subspaces, strict=True))
        return self

    @needs_fit
    def predict(self, X: Data) -> Integers:
        """Assign each sample to its nearest medoid by segmental distance.

        On the training data this gives `labels_`. The model keeps no training samples but the
        medoids.

        Parameters
        ----------
        X : {array-like, data frame} of shape (n_samples, n_features)
            The samples, which must be numeric.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
            The cluster of each sample, or -1 for an outlier.
        """
        return self._label(self._read(X, reset=False))

    @needs_fit
    def segmental_distances(self, X: Data) -> Floats:
        """Compute the segmental distance from each sample to each medoid.

        Parameters
        ----------
        X : {array-like, data frame} of shape (n_samples, n_features)
            The samples, which must be numeric.

        Returns
        -------
        distances : ndarray of shape (n_samples, n_clusters)
            The mean absolute difference over the features of each medoid.
        """
        return self._distances(self._read(X, reset=False))

    @property
    def _sample_size(self) -> int:
        return int(self.sample_size or 500 * self.n_clusters)

    def _find_medoids(self, rows: Reals) -> Medoids:
        columns = np.flatnonzero(varying_columns(rows)).tolist() or [0]
        count, seed = int(self.n_clusters), draw_seed(self.random_state)

        def allowed(total: float) -> int:
            return min(max(round(total), 2 * count), len(columns) * count)

        if self.n_dims is not None:
            return self._search(rows, columns, allowed(count * float(self.n_dims)), seed)
        tried = [allowed(count * math.sqrt(len(columns)))]
        while True:
            found = self._search(rows, columns, tried[-1], seed)
            tight = allowed(self._count_tight_dims(rows, found))
            if tight in tried or len(tried) == _MOST_SEARCHES:
                return found
            tried.append(tight)

    def _count_tight_dims(self, rows: Reals, found: Medoids) -> int:
        """Over all clusters. Outliers are spread in every column, and would hide the tight ones."""
        medoids, dims, _ = found
        sample, centers = _spaced(rows, 500 * self.n_clusters), rows[medoids].astype(np.float64)
        distances = self._engine.segmental_distances(sample, centers, dims)
        nearest, least, count = distances.argmin(axis=1), distances.min(axis=1), 0
        for label, center in enumerate(centers):
            if len(own := np.flatnonzero(nearest == label)) > 1:
                own = own[least[own] <= _FENCE * np.median(least[own])]
                for columns in np.array_split(np.arange(len(center)), min(len(center), 8)):
                    gaps = abs(sample[:, columns] - center[columns])  # in float64, hence in parts
                    count += int(np.sum(2 * gaps[own].mean(axis=0) < gaps.mean(axis=0)))
        return count

    def _fences(self, rows: Reals) -> Floats:
        """Infinite for a cluster that is mostly equal rows, which give no scale."""
        sample = _spaced(rows, 2000 * self.n_clusters)
        found = [(block.argmin(axis=1), block.min(axis=1)) for block in self._blocks(sample)]
        nearest, distances = map(np.concatenate, zip(*found, strict=True))
        own = (distances[nearest == label] for label in range(self.n_clusters))
        return np.array([(len(each) and _FENCE * np.median(each)) or np.inf for each in own])

    def _label(self, rows: Reals) -> Integers:
        return np.concatenate(
            [
                np.where((distances <= self._reaches).any(axis=1), distances.argmin(axis=1), -1)
                for distances in self._blocks(rows)
            ]
        )

    def _blocks(self, rows: Reals) -> Iterator[Floats]:
        """The distances to the medoids, some rows at a time."""
        step = max(_BLOCK // len(self.cluster_centers_), 1)
        return (self._distances(rows[start : start + step]) for start in range(0, len(rows), step))

    def _search(self, rows: Reals, columns: list[int], total_dims: int, seed: int) -> Medoids:
        effort = self._sample_size, self.n_init, self.max_no_improvement
        return self._engine.proclus(rows, self.n_clusters, columns, total_dims, *effort, seed)

    def _distances(self, rows: Reals) -> Floats:
        dims = [np.flatnonzero(mask).tolist() for mask in self._subspaces]
        return self._engine.segmental_distances(rows, self.cluster_centers_, dims)


def _spaced(rows: Reals, least: int) -> Reals:
    """Evenly spaced rows: at least so many, or all."""
    return np.ascontiguousarray(rows[:: max(len(rows) // least, 1)])
