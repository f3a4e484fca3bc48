from dataclasses import KW_ONLY
from typing import Annotated, Literal, Self, TypeVar

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state

from bosket._estimator import fits, parameters
from bosket._parameters import (
    ARRAY,
    BOOLEAN,
    CALLABLE,
    CHOICE,
    N_JOBS,
    RANDOM_STATE,
    VERBOSE,
    integer,
    real,
)
from bosket._typing import Data, Integers, RandomStateLike, Shaped
from bosket._warn import warn
from bosket.partition._engines import Observations
from bosket.partition._means import Init, MeansModel, finite_inertia

Labels = TypeVar("Labels")


@parameters
class KMeans(MeansModel):
    """k-means clustering by Lloyd's algorithm.

    It minimises the inertia, `sum_i w_i ||x_i - c(i)||^2`, where c(i) is the centre nearest to
    sample i. Each iteration assigns the samples to their nearest centre, with ties to the lowest
    index, and moves each centre to the mean of its samples. An empty cluster takes the sample that
    is farthest from its centre.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters.
    init : {"k-means++", "random"}, array-like or callable, default="k-means++"
        The initial centres: chosen by greedy k-means++, drawn at random from the samples, given as
        an array of shape (n_clusters, n_features), or returned by
        `init(X, n_clusters, random_state)`.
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
        The number of threads. None uses all cores.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        The coordinates of the centres, in float64.
    labels_ : ndarray of shape (n_samples,)
        The index of the centre nearest to each training sample.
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
    MiniBatchKMeans : k-means on batches, for streams and very large data.
    KMedoids : Clusters around actual samples, under any metric.
    GaussianMixture : Soft, ellipsoidal clusters with a likelihood.
    select_k : Chooses the number of clusters.

    References
    ----------
    Lloyd, S. P. (1982). Least squares quantization in PCM. IEEE Transactions on Information Theory,
    28(2).

    Arthur, D. and Vassilvitskii, S. (2007). k-means++: The advantages of careful seeding. ACM-SIAM
    Symposium on Discrete Algorithms (SODA).

    Examples
    --------
    >>> model = KMeans(2, random_state=0).fit([[1], [3], [10], [12]])
    >>> sorted(model.cluster_centers_.tolist()), model.inertia_
    ([[2.0], [11.0]], 4.0)
    """

    n_clusters: Annotated[int, integer(1)] = 8
    _: KW_ONLY
    init: Annotated[Init, CALLABLE | ARRAY] = "k-means++"
    n_init: Annotated[int | Literal["auto"], integer(1)] = "auto"
    max_iter: Annotated[int, integer(1)] = 300
    tol: Annotated[float, real(0)] = 1e-4
    verbose: Annotated[int, VERBOSE] = 0
    random_state: Annotated[RandomStateLike, RANDOM_STATE] = None
    copy_x: Annotated[bool, BOOLEAN] = True
    algorithm: Annotated[Literal["lloyd", "elkan"], CHOICE] = "lloyd"
    metric: Annotated[Literal["euclidean", "l2", "cosine"], CHOICE] = "euclidean"
    n_jobs: Annotated[int | None, N_JOBS] = None

    @fits
    def fit(self, X: Data, y: object = None, sample_weight: Data | None = None) -> Self:
        """Find the cluster centres.

        Parameters
        ----------
        X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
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
        part, weights = self._read_weighted(X, sample_weight, reset=True)
        self._check_size(part.rows)
        labels = self._keep_best_start(part.rows, self._observe(part.rows, weights))
        self._warn_of_empty_clusters(np.bincount(labels))
        self.labels_ = part.spread(labels)
        return self

    def _keep_best_start(self, rows: Shaped, data: Observations[Labels]) -> Labels:
        """Run Lloyd's algorithm from each start, adopt the best result and return its labels."""
        random = check_random_state(self.random_state)
        tolerance = self._tolerance(data)

        for start in range(self._count_starts(random_starts=10)):
            centers = self._start(rows, data, random)
            if self.verbose:
                print(f"Initialization complete for run {start + 1}")
            centers, labels, inertia, steps = data.lloyd(centers, self.max_iter, tolerance)
            if self.verbose:
                print(f"Iteration {steps}, inertia {inertia:.10g}: {self._stop(steps, tolerance)}")
            # Starts that reach one optimum may differ by rounding; the first is kept.
            if start == 0 or inertia < self.inertia_ * (1 - 1e-10):
                self.cluster_centers_, best = centers, labels
                self.inertia_, self.n_iter_ = finite_inertia(inertia), steps
        return best

    def _stop(self, n_iter: int, tolerance: float) -> str:
        """Why a run ended."""
        if n_iter == self.max_iter:
            return "max_iter reached"
        if tolerance == 0:
            return "strict convergence"
        return f"center shift of at most {tolerance:.3g}, within tolerance"

    def _warn_of_empty_clusters(self, sizes: Integers) -> None:
        found = np.count_nonzero(sizes)
        if found < self.n_clusters:
            warn(
                f"Only {found} of n_clusters={self.n_clusters} clusters have rows. X may have too "
                "few distinct rows.",
                ConvergenceWarning,
            )
