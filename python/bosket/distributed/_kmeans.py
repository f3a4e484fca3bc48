from dataclasses import KW_ONLY, replace
from typing import Annotated, Literal, Self

from bosket import partition
from bosket._estimator import fits, needs_fit, parameters
from bosket._parameters import ARRAY, CALLABLE
from bosket._typing import Data
from bosket.distributed import _graph as graph
from bosket.distributed._blocks import Blocks
from bosket.distributed._observations import BlockObservations, membership_bytes
from bosket.distributed._predict import lazy_answers, lazy_on_dask, local_copy
from bosket.partition._means import Init, finite_inertia


@parameters
class KMeans(partition.KMeans):
    """k-means on a Dask array or data frame.

    Each iteration of Lloyd's algorithm adds up the cluster sums of the partitions. `to_local()`
    gives the ordinary model.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters.
    init : {"k-means++", "k-means||", "random"}, array-like or callable, default="k-means++"
        The initial centres. The first two both mean k-means||, the parallel form of k-means++. An
        array has the shape (n_clusters, n_features). A callable `init(X, n_clusters, random_state)`
        gets the Dask collection.
    n_init : int or "auto", default="auto"
        The number of initialisations, of which the one with the lowest inertia is kept. "auto" is
        10 for "random" or a callable, and otherwise 1.
    max_iter : int, default=300
        The maximum number of iterations of one run.
    tol : float, default=1e-4
        A run has converged once the sum of the squared shifts of the centres is at most `tol` times
        the mean variance of the features.
    verbose : int, default=0
        If positive, print the outcome of each run.
    random_state : int or RandomState, default=None
        Seeds the initialisation. Pass an int for reproducible results.
    copy_x : bool, default=True
        Ignored: X is never changed.
    algorithm : {"lloyd", "elkan"}, default="lloyd"
        Ignored: distance bounds are always used, and do not change the result.
    metric : {"euclidean", "l2", "cosine"}, default="euclidean"
        "cosine" gives spherical k-means: only the direction of a sample counts, the centres have
        unit length, and the inertia is the sum of the cosine distances. "l2" is "euclidean".
    n_jobs : int, default=None
        The number of threads of each task. None is one, as Dask runs a task on each core.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        The coordinates of the centres, in float64.
    labels_ : Dask array of shape (n_samples,)
        The index of the centre nearest to each training sample, computed lazily.
    inertia_ : float
        The weighted sum of the squared distances from the samples to their centres.
    n_iter_ : int
        The number of iterations of the run that was kept.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those features, if X had names that are all strings.

    See Also
    --------
    bosket.KMeans : The same on data in memory.

    References
    ----------
    Lloyd, S. P. (1982). Least squares quantization in PCM. IEEE Transactions on Information Theory,
    28(2).

    Bahmani, B., Moseley, B., Vattani, A., Kumar, R. and Vassilvitskii, S. (2012). Scalable
    k-means++. Proceedings of the VLDB Endowment, 5(7).

    Examples
    --------
    >>> import dask.array as da
    >>> model = KMeans(2, random_state=0).fit(da.from_array([[1], [3], [10], [12]], chunks=2))
    >>> sorted(model.cluster_centers_.tolist()), model.inertia_
    ([[2.0], [11.0]], 4.0)
    """

    _: KW_ONLY
    init: Annotated[Init | Literal["k-means||"], CALLABLE | ARRAY] = "k-means++"

    predict = lazy_on_dask("predict")
    transform = lazy_on_dask("transform")

    @fits
    def fit(self, X: Data, y: object = None, sample_weight: Data | None = None) -> Self:
        """Find the cluster centres.

        Parameters
        ----------
        X : {Dask array, Dask data frame} of shape (n_samples, n_features)
            The samples.
        y : ignored
            Accepted so that the estimator works in a pipeline.
        sample_weight : array-like of shape (n_samples,), default=None
            Non-negative weights. A sample of weight w counts as w copies of itself.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        blocks = self._blocks(X, sample_weight, reset=True)
        self._check_size(blocks)
        blocks = blocks.kept(membership_bytes(self.n_clusters, blocks.shape[1]))
        data = BlockObservations(blocks, self._loss)
        self._warn_of_empty_clusters(self._keep_best_start(blocks.source, data))
        self.labels_ = lazy_answers(self, "predict", X, blocks.pinned_parts, self.n_jobs)
        return self

    @needs_fit
    def score(self, X: Data, y: object = None, sample_weight: Data | None = None) -> float:
        """Compute the negative inertia of X about the fitted centres.

        Parameters
        ----------
        X : {Dask array, Dask data frame} of shape (n_samples, n_features)
            The samples.
        y : ignored
            Accepted so that the estimator works in a pipeline.
        sample_weight : array-like of shape (n_samples,), default=None
            Non-negative weights. None gives every sample a weight of 1.

        Returns
        -------
        score : float
            Minus the inertia, so that higher is better.
        """
        if not graph.is_lazy(X):
            return float(self.to_local().score(X, y, sample_weight))
        data = BlockObservations(self._blocks(X, sample_weight, reset=False), self._loss)
        return -finite_inertia(data.assign(self.cluster_centers_, with_inertia=True)[1])

    def to_local(self) -> partition.KMeans:
        """Convert the fitted model to bosket's ordinary class, which needs no Dask.

        Returns
        -------
        model : bosket.KMeans
            The same model, without `labels_`.
        """
        model = local_copy(self, partition.KMeans)
        if isinstance(model.init, str) and model.init == "k-means||":
            model.init = "k-means++"
        return model

    def _blocks(self, X: Data, sample_weight: Data | None, *, reset: bool) -> Blocks:
        blocks = Blocks.read(X, sample_weight, self, reset=reset)
        return replace(blocks, directional=self.metric == "cosine")
