import math
from dataclasses import KW_ONLY
from typing import Annotated, Literal, Self

import numpy as np
from sklearn.utils import check_random_state

from bosket._distance import Measurable
from bosket._estimator import continues_fit, fits, parameters
from bosket._parameters import (
    ARRAY,
    BOOLEAN,
    CALLABLE,
    CHOICE,
    N_JOBS,
    NONE,
    RANDOM_STATE,
    VERBOSE,
    integer,
    real,
)
from bosket._random import draw_seed
from bosket._state import learnt
from bosket._typing import Data, Floats, RandomStateLike, Rows
from bosket._warn import warn
from bosket.partition._engines import LocalObservations
from bosket.partition._means import Init, MeansModel, finite_inertia

_UNLIMITED = 2**62


@parameters
class MiniBatchKMeans(MeansModel):
    """k-means on small batches, for streams and very large data.

    Each centre is the running mean of the samples that were assigned to it. `fit` draws batches in
    proportion to the sample weights, and `partial_fit` takes its samples as one batch.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters.
    init : {"k-means++", "random"}, array-like or callable, default="k-means++"
        The initial centres: chosen by greedy k-means++, drawn at random from the samples, given as
        an array of shape (n_clusters, n_features), or returned by
        `init(X, n_clusters, random_state)`.
    max_iter : int, default=100
        The maximum number of passes over the data.
    batch_size : int, default=1024
        The number of samples in a batch.
    verbose : int, default=0
        If positive, print the outcome of each call.
    compute_labels : bool, default=True
        Whether to label all samples, and compute their inertia, at the end.
    random_state : int or RandomState, default=None
        Seeds the initialisation and the batches. Pass an int for reproducible results.
    tol : float, default=0.0
        If positive, stop once the sum of the squared shifts of the centres in one batch is at most
        `tol` times the mean variance of the features.
    max_no_improvement : int or None, default=10
        Stop after this many batches without a new minimum of the smoothed inertia. None turns this
        off.
    init_size : int, default=None
        The number of samples drawn for the initialisation. None is `3 * batch_size`. If it is less
        than `n_clusters`, `3 * n_clusters` is used.
    n_init : int or "auto", default="auto"
        The number of initialisations. Only the one with the lowest inertia on a subsample is run.
        "auto" is 3 for "random" or a callable, and otherwise 1.
    reassignment_ratio : float, default=0.01
        A centre whose weight is less than this fraction of the heaviest centre's is moved to a
        random sample.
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
        The index of the centre nearest to each sample of the last call. Only with `compute_labels`.
    inertia_ : float
        The weighted sum of the squared distances from the samples to their centres. Without
        `compute_labels`, `fit` estimates it from the batches.
    n_iter_ : int
        The number of passes over the data.
    n_steps_ : int
        The number of batches.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those features, if X had names that are all strings.

    See Also
    --------
    KMeans : Compact clusters around their means.
    Birch : One-pass clustering of streams and very large data.

    References
    ----------
    Sculley, D. (2010). Web-scale k-means clustering. International Conference on World Wide Web
    (WWW).

    Examples
    --------
    >>> model = MiniBatchKMeans(2, init=[[0], [10]])
    >>> for batch in ([[1], [9]], [[3], [13]]):
    ...     _ = model.partial_fit(batch)
    >>> model.cluster_centers_.tolist()
    [[2.0], [11.0]]
    """

    n_clusters: Annotated[int, integer(1)] = 8
    _: KW_ONLY
    init: Annotated[Init, CALLABLE | ARRAY] = "k-means++"
    max_iter: Annotated[int, integer(1)] = 100
    batch_size: Annotated[int, integer(1)] = 1024
    verbose: Annotated[int, VERBOSE] = 0
    compute_labels: Annotated[bool, BOOLEAN] = True
    random_state: Annotated[RandomStateLike, RANDOM_STATE] = None
    tol: Annotated[float, real(0)] = 0.0
    max_no_improvement: Annotated[int | None, NONE | integer(0)] = 10
    init_size: Annotated[int | None, NONE | integer(1)] = None
    n_init: Annotated[int | Literal["auto"], integer(1)] = "auto"
    reassignment_ratio: Annotated[float, real(0)] = 0.01
    metric: Annotated[Literal["euclidean", "l2", "cosine"], CHOICE] = "euclidean"
    n_jobs: Annotated[int | None, N_JOBS] = None

    n_steps_: int = learnt()
    _center_weights: Floats = learnt()
    _rows_since_review: int = learnt()  # of the starved centres
    _seed: int = learnt()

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
            Non-negative weights, in proportion to which the batches are drawn.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        part, weights = self._read_weighted(X, sample_weight, reset=True)
        rows, n_rows = part.rows, part.rows.shape[0]
        data = self._observe(rows, weights)
        random = check_random_state(self.random_state)
        batch_size = min(self.batch_size, n_rows)
        patience = _UNLIMITED if self.max_no_improvement is None else self.max_no_improvement
        max_steps = min(int(self.max_iter) * n_rows // int(batch_size), _UNLIMITED)

        state, self.n_steps_, mean_distance = data.minibatch(
            self._best_start(rows, data, random),
            batch_size=batch_size,
            max_steps=max_steps,
            max_no_improvement=patience,
            tolerance=self._tolerance(data),
            reassignment_ratio=self.reassignment_ratio,
            seed=draw_seed(random),
        )
        if self.verbose and self.n_steps_ < max_steps:
            causes = ["small centers change"] * (self.tol > 0)
            causes += ["lack of improvement in inertia"] * (self.max_no_improvement is not None)
            print(f"Converged ({' or '.join(causes)}) at batch {self.n_steps_} of {max_steps}")
        # Drawn rows count once each. Later calls of partial_fit need the weight they stood for.
        mean_weight = 1.0 if weights is None else float(weights.mean())
        self.cluster_centers_, draws, self._rows_since_review = state
        self._center_weights = draws * mean_weight
        self._seed = draw_seed(random)
        self.n_iter_ = math.ceil(self.n_steps_ * batch_size / n_rows)
        self.inertia_ = finite_inertia(mean_distance * mean_weight * n_rows)
        return self._finish(part, data)

    @continues_fit
    def partial_fit(self, X: Data, y: object = None, sample_weight: Data | None = None) -> Self:
        """Update the centres with one batch.

        Parameters
        ----------
        X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
            The batch. The first one needs at least `n_clusters` samples.
        y : ignored
            Accepted so that the estimator works in a pipeline.
        sample_weight : array-like of shape (n_samples,), default=None
            Non-negative weights. A sample of weight w counts as w copies of itself.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        first = not hasattr(self, "cluster_centers_")
        part, weights = self._read_weighted(X, sample_weight, reset=first)
        rows, data = part.rows, self._observe(part.rows, weights)
        if first:
            random = check_random_state(self.random_state)
            self.cluster_centers_ = self._best_start(rows, data, random)
            self._center_weights = np.zeros(self.n_clusters)
            self._seed = draw_seed(random)
            self._rows_since_review = self.n_steps_ = 0

        self.cluster_centers_, self._center_weights, self._rows_since_review = data.minibatch_step(
            (self.cluster_centers_, self._center_weights, self._rows_since_review),
            self.reassignment_ratio,
            seed=self._seed ^ self.n_steps_,
        )
        self.n_steps_ += 1
        return self._finish(part, data)

    def _best_start(
        self, rows: Rows, data: LocalObservations, random: np.random.RandomState
    ) -> Floats:
        self._check_size(rows)
        size = self.init_size or 3 * self.batch_size
        size = size if size >= self.n_clusters else 3 * self.n_clusters
        if self.init_size not in (None, size):
            message = f"init_size={self.init_size} is less than n_clusters, so {size} is used."
            warn(message, RuntimeWarning)

        def sample() -> tuple[Rows, LocalObservations]:
            if size >= rows.shape[0]:
                return rows, data
            drawn = rows[data.sample(size, draw_seed(random))]
            return drawn, self._observe(drawn, None)

        starts = [self._start(*sample(), random) for _ in range(self._count_starts(3))]
        if len(starts) == 1:
            return starts[0]
        _, judges = sample()
        return min(starts, key=lambda centers: judges.assign(centers, with_inertia=True)[1])

    def _finish(self, part: Measurable, data: LocalObservations) -> Self:
        if self.compute_labels:
            labels, inertia = data.assign(self.cluster_centers_, with_inertia=True)
            self.labels_, self.inertia_ = part.spread(labels), finite_inertia(inertia)
        elif hasattr(self, "labels_"):  # of an earlier batch
            del self.labels_
        if self.verbose:
            outcome = f": inertia {self.inertia_:.10g}" if hasattr(self, "inertia_") else ""
            print(f"After {self.n_steps_} batches{outcome}")
        return self
