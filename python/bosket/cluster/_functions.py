"""scikit-learn's function forms of the estimators."""

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from bosket import _core
from bosket._data import check_cluster_count, read_rows, read_weights
from bosket._distance import SQUARED, MetricLike
from bosket._job import job
from bosket._parameters import RANDOM_STATE, real
from bosket._random import draw_seed
from bosket._typing import Algorithm, Data, Floats, Integers, RandomStateLike
from bosket.density import DBSCAN
from bosket.density._optics import cut_plot
from bosket.partition import KMeans
from bosket.partition._means import Init


def k_means(
    X: Data,
    n_clusters: int,
    *,
    sample_weight: Data | None = None,
    init: Init = "k-means++",
    n_init: int | Literal["auto"] = "auto",
    max_iter: int = 300,
    verbose: bool = False,
    tol: float = 1e-4,
    random_state: RandomStateLike = None,
    copy_x: bool = True,
    algorithm: Literal["lloyd", "elkan"] = "lloyd",
    return_n_iter: bool = False,
) -> tuple[Floats, Integers, float] | tuple[Floats, Integers, float, int]:
    """Run k-means, and return its results rather than an estimator.

    Parameters
    ----------
    X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
        The samples.
    n_clusters : int
        The number of clusters.
    sample_weight : array-like of shape (n_samples,), default=None
        Non-negative weights. A sample of weight w counts as w copies of itself.
    init : {"k-means++", "random"}, array-like or callable, default="k-means++"
        The initial centres: chosen by greedy k-means++, drawn at random from the samples, given as
        an array of shape (n_clusters, n_features), or returned by
        `init(X, n_clusters, random_state)`.
    n_init : int or "auto", default="auto"
        The number of initialisations, of which the one with the lowest inertia is kept. "auto" is
        10 for "random" or a callable, and otherwise 1.
    max_iter : int, default=300
        The maximum number of iterations of one run.
    verbose : bool, default=False
        If positive, print the outcome of each run.
    tol : float, default=1e-4
        A run has converged once the sum of the squared shifts of the centres is at most `tol` times
        the mean variance of the features.
    random_state : int or RandomState, default=None
        Seeds the initialisation. Pass an int for reproducible results.
    copy_x : bool, default=True
        Ignored: X is never changed.
    algorithm : {"lloyd", "elkan"}, default="lloyd"
        Ignored: distance bounds are always used, and do not change the result.
    return_n_iter : bool, default=False
        Whether to return the number of iterations too.

    Returns
    -------
    centers : ndarray of shape (n_clusters, n_features)
        The cluster centres, in float64.
    labels : ndarray of shape (n_samples,)
        The cluster of each sample.
    inertia : float
        The weighted sum of the squared distances from the samples to their centres.
    n_iter : int
        The number of iterations of the run that was kept. Only with `return_n_iter`.

    See Also
    --------
    KMeans : The estimator, which also predicts.

    References
    ----------
    Lloyd, S. P. (1982). Least squares quantization in PCM. IEEE Transactions on Information Theory,
    28(2).

    Arthur, D. and Vassilvitskii, S. (2007). k-means++: The advantages of careful seeding. ACM-SIAM
    Symposium on Discrete Algorithms (SODA).

    Examples
    --------
    >>> centers, labels, inertia = k_means([[1], [3], [10], [12]], 2, init=[[0], [9]])
    >>> centers.tolist(), labels.tolist(), inertia
    ([[2.0], [11.0]], [0, 0, 1, 1], 4.0)
    """
    model = KMeans(
        n_clusters,
        init=init,
        n_init=n_init,
        max_iter=max_iter,
        tol=tol,
        verbose=verbose,
        random_state=random_state,
        copy_x=copy_x,
        algorithm=algorithm,
    ).fit(X, sample_weight=sample_weight)
    found = model.cluster_centers_, model.labels_, model.inertia_
    return (*found, model.n_iter_) if return_n_iter else found


def kmeans_plusplus(
    X: Data,
    n_clusters: int,
    *,
    sample_weight: Data | None = None,
    x_squared_norms: Data | None = None,
    random_state: RandomStateLike = None,
    n_local_trials: int | None = None,
) -> tuple[Floats, Integers]:
    """Choose initial centres for k-means, by greedy k-means++.

    Each centre is the best of `2 + floor(log(n_clusters))` samples, drawn with a probability
    proportional to their weight times their squared distance from the centres so far.

    Parameters
    ----------
    X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
        The samples.
    n_clusters : int
        The number of centres.
    sample_weight : array-like of shape (n_samples,), default=None
        Non-negative weights. None gives every sample a weight of 1.
    x_squared_norms : array-like of shape (n_samples,), default=None
        Ignored: what is needed is computed from X.
    random_state : int or RandomState, default=None
        Seeds the random choices. Pass an int for reproducible results.
    n_local_trials : int, default=None
        The number of candidates for each centre. Only None, or the number that it stands for, is
        allowed.

    Returns
    -------
    centers : ndarray of shape (n_clusters, n_features)
        The chosen samples, in float64.
    indices : ndarray of shape (n_clusters,)
        Their indices in X. Of duplicates, the first with a positive weight is given.

    See Also
    --------
    KMeans : The estimator, which starts from these centres by default.

    References
    ----------
    Arthur, D. and Vassilvitskii, S. (2007). k-means++: The advantages of careful seeding. ACM-SIAM
    Symposium on Discrete Algorithms (SODA).

    Examples
    --------
    >>> centers, indices = kmeans_plusplus([[1], [1], [9]], 2, random_state=0)
    >>> sorted(indices.tolist())
    [0, 2]
    """
    RANDOM_STATE.check("random_state", random_state)
    with job("kmeans_plusplus", None):
        rows = read_rows(X)
        weights = read_weights(sample_weight, rows.shape[0])
        check_cluster_count(n_clusters, rows.shape[0])
        if n_local_trials not in (None, trials := 2 + int(np.log(n_clusters))):
            raise ValueError(f"n_local_trials must be None or {trials}, not {n_local_trials!r}.")
        data = KMeans._engine.observe(SQUARED, rows, weights)
        centers = data.plusplus_centers(n_clusters, draw_seed(random_state))
        # Each centre is a sample, so it is at distance 0 from its first copy that has weight.
        able = np.arange(rows.shape[0]) if weights is None else np.flatnonzero(weights)
        candidates = rows if len(able) == rows.shape[0] else rows[able]
        seeds = SQUARED.read(centers, reset=False, like=rows)
        nearest, _, _ = _core.two_nearest(SQUARED.metric(seeds), SQUARED.metric(candidates))
    return centers, able[nearest]


def dbscan(
    X: Data,
    eps: float = 0.5,
    *,
    min_samples: int = 5,
    metric: MetricLike = "minkowski",
    metric_params: dict[str, Any] | None = None,
    algorithm: Algorithm = "auto",
    leaf_size: int = 30,
    p: float = 2,
    sample_weight: Data | None = None,
    n_jobs: int | None = None,
) -> tuple[Integers, Integers]:
    """Run DBSCAN, and return its results rather than an estimator.

    Parameters
    ----------
    X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
        The samples or, with `metric="precomputed"`, the square matrix of their distances.
    eps : float, default=0.5
        The radius of a neighbourhood; in metres for `metric="geographic"`. Larger values give
        fewer, larger clusters and less noise.
    min_samples : int, default=5
        The number, or total weight, of neighbours that makes a sample a core point.
    metric : str, Gower or callable, default="minkowski"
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
    p : float, default=2
        The exponent of the "minkowski" metric.
    sample_weight : array-like of shape (n_samples,), default=None
        Non-negative weights. A sample of weight w counts as w neighbours.
    n_jobs : int, default=None
        The number of threads. None uses all cores.

    Returns
    -------
    core_samples : ndarray of shape (n_core_points,)
        The indices of the core points.
    labels : ndarray of shape (n_samples,)
        The cluster of each sample, or -1 for noise.

    See Also
    --------
    DBSCAN : The estimator, which also predicts.

    References
    ----------
    Ester, M., Kriegel, H.-P., Sander, J. and Xu, X. (1996). A density-based algorithm for
    discovering clusters in large spatial databases with noise. Knowledge Discovery and Data Mining
    (KDD).

    Examples
    --------
    >>> cores, labels = dbscan([[1], [2], [3], [9]], eps=1.5, min_samples=3)
    >>> cores.tolist(), labels.tolist()
    ([1], [0, 0, 0, -1])
    """
    model = DBSCAN(
        eps,
        min_samples=min_samples,
        metric=metric,
        metric_params=metric_params,
        algorithm=algorithm,
        leaf_size=leaf_size,
        p=None if p == 2 else p,  # the default must not conflict with `metric_params`
        n_jobs=n_jobs,
    ).fit(X, sample_weight=sample_weight)
    return model.core_sample_indices_, model.labels_


def cluster_optics_dbscan(
    *, reachability: ArrayLike, core_distances: ArrayLike, ordering: ArrayLike, eps: float
) -> Integers:
    """Extract DBSCAN's clusters at one `eps` from the results of OPTICS, in linear time.

    Parameters
    ----------
    reachability : array-like of shape (n_samples,)
        The reachability distance of each sample: `OPTICS.reachability_`.
    core_distances : array-like of shape (n_samples,)
        The core distance of each sample: `OPTICS.core_distances_`.
    ordering : array-like of shape (n_samples,)
        The indices of the samples in the cluster ordering: `OPTICS.ordering_`.
    eps : float
        The height at which to cut the reachability plot. It should be at most OPTICS's `max_eps`.

    Returns
    -------
    labels : ndarray of shape (n_samples,)
        The cluster of each sample, or -1 for noise.

    See Also
    --------
    OPTICS.cut : The same on a fitted estimator.

    Examples
    --------
    >>> from bosket import OPTICS
    >>> model = OPTICS(min_samples=2).fit([[1], [2], [3], [8], [9], [30]])
    >>> cluster_optics_dbscan(
    ...     reachability=model.reachability_,
    ...     core_distances=model.core_distances_,
    ...     ordering=model.ordering_,
    ...     eps=2,
    ... ).tolist()
    [0, 0, 0, 1, 1, -1]
    """
    real(0, ends="[]").check("eps", eps)
    plot, cores = np.asarray(reachability, float), np.asarray(core_distances, float)
    if plot.ndim != 1 or plot.shape != cores.shape:
        raise ValueError("reachability and core_distances must each have one value per sample.")
    order = np.asarray(ordering)
    if order.ndim != 1 or not np.array_equal(np.sort(order), np.arange(len(plot))):
        raise ValueError(f"ordering must hold each index from 0 to {len(plot) - 1} once.")
    return cut_plot(plot, cores, order.astype(np.intp), eps)
