import math
from dataclasses import KW_ONLY
from typing import Annotated, ClassVar, Self

import numpy as np
from sklearn.utils import Tags

from bosket._estimator import fits, needs_fit, parameters
from bosket._nearest import NearestRowClusterer
from bosket._parameters import N_JOBS, NONE, integer, real
from bosket._state import learnt
from bosket._typing import Booleans, Data, Floats, Integers, Reals
from bosket.subspace._clusters import SubspaceClusterer, varying_columns
from bosket.subspace._engines import CoreHisc, HiscEngine

# The default alpha is found from about so many variances.
_SAMPLE = 10_000
# Variances are of two kinds, thin and wide, if their geometric means differ by this factor.
_LEAST_CONTRAST = 50


@parameters
class HiSC(SubspaceClusterer, NearestRowClusterer):
    """A hierarchy of subspace clusters: nested axis-parallel lines, planes and hyperplanes.

    A sample's subspace preference vector marks the features in which its neighbours hardly vary.
    The subspace distance of two samples is the number of features that not both prefer, plus 1 if
    they lie in parallel subspaces. Ties are broken by the distance within the subspace. The samples
    are then ordered as in OPTICS. Time is quadratic in the number of samples, and memory linear.

    A cluster is a stretch of the ordering that stays within some dimensionality, and that has
    enough samples of just that dimensionality outside the clusters within it. Its `dims` are the
    features that most of those samples prefer.

    Parameters
    ----------
    alpha : float, default=None
        A sample prefers a feature if the mean squared difference of its neighbours from it is below
        this. None separates the small variances from the large ones; if all are alike, every sample
        prefers every feature.
    n_neighbors : int, default=None
        The number of neighbours, counting the sample itself. None is `max(10, 3 * n_features)`, or
        all samples if they are fewer.
    max_gap : float, default=None
        Samples that differ by more than this in their preferred features lie in parallel subspaces.
        None is `alpha`, as in the paper, or, if that is None too, a multiple of the thickness of
        the neighbourhoods.
    min_cluster_size : int, default=None
        The least number of samples in a cluster. None is `n_neighbors`, or 2% of the samples if
        that is more.
    n_jobs : int, default=None
        The number of threads. None uses all cores.

    Attributes
    ----------
    clusters_ : list of SubspaceCluster
        One for each label, from low dimensionality to high. Each includes the samples of the
        clusters within it.
    parents_ : ndarray of shape (n_clusters,)
        The innermost cluster around each cluster, or -1 for none.
    labels_ : ndarray of shape (n_samples,)
        The innermost cluster that holds each training sample, or -1 for noise.
    ordering_ : ndarray of shape (n_samples,)
        The indices of the samples, in the cluster ordering.
    subspace_dims_ : ndarray of shape (n_samples,)
        The subspace distance at which each sample was reached; infinite for sample 0.
    reachability_ : ndarray of shape (n_samples,)
        The distance within that subspace; infinite for sample 0.
    preferences_ : ndarray of bool of shape (n_samples, n_features)
        The subspace preference vector of each sample.
    alpha_ : float
        The `alpha` that was used.
    max_gap_ : float
        The `max_gap` that was used.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those features, if X had names that are all strings.

    See Also
    --------
    OPTICS : An ordering that shows the density-based clusters at every `eps`.
    CLIQUE : Dense grid regions in every subspace.
    PROCLUS : A partition in which each cluster has its own features.

    References
    ----------
    Achtert, E., Böhm, C., Kriegel, H.-P., Kröger, P., Müller-Gorman, I. and Zimek, A. (2006).
    Finding hierarchies of subspace clusters. Principles and Practice of Knowledge Discovery in
    Databases (PKDD).

    Examples
    --------
    >>> rows = np.random.default_rng(0).uniform(0, 10, (900, 3))
    >>> rows[:300, 1], rows[:600, 2], rows[600:, 2] = 5, 2, 8
    >>> model = HiSC().fit(rows)
    >>> [cluster.dims for cluster in model.clusters_], model.parents_.tolist()
    ([(1, 2), (2,), (2,)], [1, -1, -1])
    """

    alpha: Annotated[float | None, NONE | real(0, ends="(]")] = None
    n_neighbors: Annotated[int | None, NONE | integer(2)] = None
    _: KW_ONLY
    max_gap: Annotated[float | None, NONE | real(0, ends="[]")] = None
    min_cluster_size: Annotated[int | None, NONE | integer(1)] = None
    n_jobs: Annotated[int | None, N_JOBS] = None

    _engine: ClassVar[HiscEngine] = CoreHisc()

    parents_: Integers = learnt()
    ordering_: Integers = learnt()
    subspace_dims_: Floats = learnt()
    reachability_: Floats = learnt()
    preferences_: Booleans = learnt()
    alpha_: float = learnt()
    max_gap_: float = learnt()
    _reaches: Floats = learnt()

    @fits
    def fit(self, X: Data, y: object = None) -> Self:
        """Order the samples and extract the hierarchy of subspace clusters.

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
        n_rows, count = len(rows), self._count_neighbors(rows)
        if count > n_rows:
            raise ValueError(f"n_neighbors={count} needs {count} rows, but n_samples={n_rows}.")
        variances = self._engine.variances(rows, count)
        sample = variances[:: 1 + variances.size // _SAMPLE, varying_columns(rows)]
        self.alpha_ = float(self.alpha or _parting_variance(sample))
        gap = self.alpha if self.max_gap is None else self.max_gap
        self.max_gap_ = float(_usual_gap(sample, self.alpha_) if gap is None else gap)
        self.preferences_ = variances < self.alpha_
        found = self._engine.order(rows, self.preferences_, self.max_gap_)
        self.ordering_, self.subspace_dims_, self.reachability_ = found

        clusters, self.labels_, self.parents_ = self._find_flats(count)
        self._keep_clusters(rows, clusters)
        self._reaches = np.zeros(len(clusters) + 1)
        np.maximum.at(self._reaches, self.labels_, np.sqrt(variances.sum(axis=1)))
        self._keep_rows(self._distance.measurable(rows))
        return self

    @needs_fit
    def predict(self, X: Data) -> Integers:
        """Label each sample like its nearest training sample, or as noise if that is too far.

        The limit is the greatest root mean square distance from a sample of that cluster to its
        neighbours. On the training data this gives `labels_`. The model keeps a copy of the
        training samples, so this method works on a loaded model only if it was saved with
        `training_rows=True`.

        Parameters
        ----------
        X : {array-like, data frame} of shape (n_samples, n_features)
            The samples, which must be numeric.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
            The cluster of each sample, or -1 for noise.
        """
        return self._nearest_labels(self._read(X, reset=False), self.labels_, self._reaches)

    def _count_neighbors(self, rows: Reals) -> int:
        return int(self.n_neighbors or min(max(3 * rows.shape[1], 10), len(rows)))

    def _find_flats(self, count: int) -> tuple[list[tuple[Integers, Booleans]], Integers, Integers]:
        """The clusters, the labels and the parents."""
        least = self.min_cluster_size or max(count, len(self.ordering_) // 50)
        order, n_columns = self.ordering_, self.preferences_.shape[1]
        steps, own_dims = self.subspace_dims_[order], n_columns - self.preferences_.sum(axis=1)
        labels, parents = np.full(len(order), -1), np.full(len(order), -1)
        clusters: list[tuple[Integers, Booleans]] = []
        firsts: list[int] = []  # of each cluster, a place in the order
        for level in np.unique(own_dims[own_dims < n_columns]):
            edges = np.append(np.flatnonzero(steps > level), len(order))
            for at in np.flatnonzero(np.diff(edges) >= least):
                members = order[edges[at] : edges[at + 1]]
                free = members[labels[members] < 0]
                if len(own := free[own_dims[free] == level]) < least:
                    continue
                inner = np.flatnonzero((edges[at] <= firsts) & (firsts < edges[at + 1]))
                parents[inner[parents[inner] < 0]] = labels[free] = len(clusters)
                votes = self.preferences_[own].sum(axis=0)
                clusters.append((np.sort(members), 2 * votes > votes.max()))
                firsts.append(edges[at])
        return clusters, labels, parents[: len(clusters)].copy()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = False
        return tags


def _parting_variance(variances: Floats) -> float:
    """Otsu's threshold on the logarithms; infinite if it parts nothing that is clearly apart."""
    if variances.size < 2 or not variances.any():
        return math.inf
    # Anything a hundred times thinner than the wide ones is just thin, exact zeros included.
    wide = np.quantile(variances[variances > 0], 0.9, method="lower")
    logs = np.log(np.clip(np.sort(variances, axis=None), 1e-4 * wide, wide) / wide)
    below = np.arange(1, len(logs))
    thin = logs.cumsum()[:-1] / below
    contrast = (logs.sum() - thin * below) / below[::-1] - thin
    cut = np.argmax(below * below[::-1] * contrast**2)
    if contrast[cut] < math.log(_LEAST_CONTRAST):
        return math.inf
    return float(wide * math.exp(thin[cut] + contrast[cut] / 2))


def _usual_gap(variances: Floats, alpha: float) -> float:
    """Clearly more than a row's distance to its neighbours, in the columns that it prefers."""
    counts = (variances < alpha).sum(axis=1)
    thickness = np.sqrt(np.where(variances < alpha, variances, 0).sum(axis=1))[counts > 0]
    # The more columns, the less such distances vary.
    return float(np.median(thickness * (1 + 4 / counts[counts > 0]))) if len(thickness) else 0
