from dataclasses import KW_ONLY
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from bosket._data import are_equal
from bosket._distance import EXPONENT, METRIC, MetricLike
from bosket._estimator import fits, needs_fit, parameters
from bosket._nearest import MetricClusterer
from bosket._parameters import CHOICE, DICT, N_JOBS, NONE, integer, real
from bosket._state import learnt
from bosket._typing import Algorithm, Data, Integers, Rows, Sparse
from bosket.density._engines import Clustering, CoreDbscan, DbscanEngine


@parameters
class DBSCAN(MetricClusterer):
    """Density-based clustering with noise: clusters of any shape, at one density.

    A sample is a core point if at least `min_samples` samples, itself included, lie within `eps` of
    it. Core points within `eps` of each other share a cluster, and clusters are numbered by their
    first core point. Any other sample is a border point of the lowest-numbered cluster that has a
    core point within `eps`, or else noise. Memory is linear in the number of samples for any `eps`.

    Parameters
    ----------
    eps : float, default=0.5
        The radius of a neighbourhood; in metres for `metric="geographic"`. Larger values give
        fewer, larger clusters and less noise.
    min_samples : int, default=5
        The number, or total weight, of neighbours that makes a sample a core point.
    metric : str, Gower or callable, default="euclidean"
        The distance: any metric of `bosket.metrics.pairwise_distances`. With "precomputed", X is a
        square matrix of distances. If that is sparse, pairs that it does not store are not
        neighbours.
    metric_params : dict, default=None
        Arguments of the metric: `p` for "minkowski", `V` for "seuclidean", `V` or `VI` for
        "mahalanobis", or keyword arguments for a callable.
    algorithm : {"auto", "ball_tree", "kd_tree", "brute"}, default="auto"
        Ignored: the neighbour search is chosen from the data.
    leaf_size : int, default=30
        Ignored: the neighbour search is chosen from the data.
    p : float, default=None
        The exponent of the "minkowski" metric. None is 2.
    n_jobs : int, default=None
        The number of threads. None uses all cores.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        The cluster of each training sample, or -1 for noise.
    core_sample_indices_ : ndarray of shape (n_core_points,)
        The indices of the core points.
    components_ : {ndarray, sparse matrix} of shape (n_core_points, n_features)
        A copy of the core points. The model keeps no other training samples.
    roles_ : ndarray of shape (n_samples,)
        "core", "border" or "noise" for each training sample.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those features, if X had names that are all strings.

    See Also
    --------
    HDBSCAN : Density-based clusters of varying density, without `eps`.
    OPTICS : An ordering that shows the density-based clusters at every `eps`.
    scan_eps : Chooses `eps` for DBSCAN.

    References
    ----------
    Ester, M., Kriegel, H.-P., Sander, J. and Xu, X. (1996). A density-based algorithm for
    discovering clusters in large spatial databases with noise. Knowledge Discovery and Data Mining
    (KDD).

    Examples
    --------
    >>> model = DBSCAN(eps=1.5, min_samples=3).fit([[1], [2], [3], [9]])
    >>> model.labels_.tolist(), model.roles_.tolist()
    ([0, 0, 0, -1], ['border', 'core', 'border', 'noise'])
    """

    eps: Annotated[float, real(0, ends="(]")] = 0.5
    _: KW_ONLY
    min_samples: Annotated[int, integer(1)] = 5
    metric: Annotated[MetricLike, METRIC] = "euclidean"
    metric_params: Annotated[dict[str, Any] | None, NONE | DICT] = None
    algorithm: Annotated[Algorithm, CHOICE] = "auto"
    leaf_size: Annotated[int, integer(1)] = 30
    p: Annotated[float | None, NONE | EXPONENT] = None
    n_jobs: Annotated[int | None, N_JOBS] = None

    _engine: ClassVar[DbscanEngine] = CoreDbscan()

    core_sample_indices_: Integers = learnt()
    components_: Rows = learnt(training_rows=True, needed_by=["predict"])

    @fits
    def fit(self, X: Data, y: object = None, sample_weight: Data | None = None) -> Self:
        """Find the clusters.

        Parameters
        ----------
        X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
            The samples or, with `metric="precomputed"`, the square matrix of their distances.
        y : ignored
            Accepted so that the estimator works in a pipeline.
        sample_weight : array-like of shape (n_samples,), default=None
            Non-negative weights. A sample of weight w counts as w neighbours.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        self._adopt(self._engine.cluster(self, X, sample_weight, self.eps, self.min_samples))
        return self

    def fit_predict(self, X: Data, y: object = None, sample_weight: Data | None = None) -> Integers:
        """Find the clusters and return `labels_`.

        Parameters
        ----------
        X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
            The samples or, with `metric="precomputed"`, the square matrix of their distances.
        y : ignored
            Accepted so that the estimator works in a pipeline.
        sample_weight : array-like of shape (n_samples,), default=None
            Non-negative weights. A sample of weight w counts as w neighbours.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
            The cluster of each sample, or -1 for noise.
        """
        return self.fit(X, sample_weight=sample_weight).labels_

    @needs_fit
    def predict(self, X: Data) -> Integers:
        """Assign each sample to the lowest-numbered cluster with a core point within `eps`.

        On the training data this gives `labels_`.

        Parameters
        ----------
        X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
            The samples or, with `metric="precomputed"`, their distances to the training samples.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
            The cluster of each sample, or -1 for noise.
        """
        rows = self._distance.read(X, self, reset=False, like=self.components_, open_edges=True)
        distance, cores = self._distance, self.core_sample_indices_
        if len(cores) == 0:
            return np.full(rows.shape[0], -1)
        if (graph := self._square_graph(rows)) is not None and self._was_fitted_on(graph):
            return self.labels_.copy()  # in `fit`, an edge need only lead from a core to a row
        predictor = self._native(
            lambda: self._engine.predictor(
                distance, self.components_, cores, self.labels_[cores], self.eps
            ),
            key=(distance, self.eps),
        )
        return distance.measurable(rows).labels(predictor)

    @property
    @needs_fit
    def roles_(self) -> NDArray[np.str_]:
        roles = np.where(self.labels_ < 0, "noise", "border")
        roles[self.core_sample_indices_] = "core"
        return roles

    def _was_fitted_on(self, graph: Sparse) -> bool:
        return are_equal(graph[self.core_sample_indices_], self.components_)

    def _adopt(self, found: Clustering) -> None:
        self.labels_, self.core_sample_indices_ = found.labels, found.core_indices
        self.components_ = found.core_rows
