import math
from dataclasses import KW_ONLY
from typing import Annotated, Self

import numpy as np
from sklearn.utils import check_random_state

from bosket._distance import Measurable
from bosket._estimator import continues_fit, fits, parameters
from bosket._parameters import (
    ARRAY,
    BOOLEAN,
    CALLABLE,
    N_JOBS,
    NONE,
    RANDOM_STATE,
    VERBOSE,
    integer,
    one_of,
    real,
)
from bosket._random import draw_seed
from bosket._state import learnt
from bosket._typing import Data, Floats, RandomStateLike, Rows
from bosket.partition._engines import LocalObservations
from bosket.partition._means import Init, MeansModel, finite_inertia

_UNLIMITED = 2**62


@parameters
class MiniBatchKMeans(MeansModel):
    """k-means on small batches, for streams and for very many rows (Sculley 2010).

    Each centre is the running mean of the rows it has been given. `fit` draws batches in
    proportion to the weights; `partial_fit` takes its rows as one batch.

    Parameters
    ----------
    n_clusters, init, verbose, random_state, metric, n_jobs
        As for `KMeans`.
    max_iter : int, default=100
        The most passes over the data.
    batch_size : int, default=1024
    compute_labels : bool, default=True
        Whether to label all rows at the end.
    tol : float, default=0.0
        If positive, stop once a batch shifts the centres this little; relative, as in `KMeans`.
    max_no_improvement : int or None, default=10
        Stop after this many batches without a new low of the smoothed inertia.
    init_size : int, default=None
        The rows drawn for a start. None is 3 times `batch_size`; fewer than `n_clusters` become
        3 times `n_clusters`.
    n_init : int or "auto", default="auto"
        The number of starts, of which the best on a sample is run. "auto" is 3 for "random" or a
        callable, and otherwise 1.
    reassignment_ratio : float, default=0.01
        A centre with less than this share of the heaviest one's weight moves to a random row.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features), float64
    labels_ : ndarray of shape (n_samples,)
        Each row's nearest centre, if `compute_labels`; after `partial_fit`, for its rows.
    inertia_ : float
        The weighted sum of squared distances; estimated from the batches if not `compute_labels`.
    n_iter_, n_steps_ : int
        The passes over the data, and the batches.
    n_features_in_, feature_names_in_
        As in scikit-learn.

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
    init: Annotated[Init, one_of("k-means++", "random") | CALLABLE | ARRAY] = "k-means++"
    max_iter: Annotated[int, integer(1)] = 100
    batch_size: Annotated[int, integer(1)] = 1024
    verbose: Annotated[int, VERBOSE] = 0
    compute_labels: Annotated[bool, BOOLEAN] = True
    random_state: Annotated[RandomStateLike, RANDOM_STATE] = None
    tol: Annotated[float, real(0)] = 0.0
    max_no_improvement: Annotated[int | None, NONE | integer(0)] = 10
    init_size: Annotated[int | None, NONE | integer(1)] = None
    n_init: Annotated[int | str, one_of("auto") | integer(1)] = "auto"
    reassignment_ratio: Annotated[float, real(0)] = 0.01
    metric: Annotated[str, one_of("euclidean", "l2", "cosine")] = "euclidean"
    n_jobs: Annotated[int | None, N_JOBS] = None

    n_steps_: int = learnt()
    _center_weights: Floats = learnt()
    _rows_since_review: int = learnt()  # of the starved centres
    _seed: int = learnt()

    @fits
    def fit(self, X: Data, y: object = None, sample_weight: Data | None = None) -> Self:
        """Find the centres of X; y is ignored."""
        part, weights = self._read_weighted(X, sample_weight, reset=True)
        rows, n_rows = part.rows, part.rows.shape[0]
        data = self._observe(rows, weights)
        random = check_random_state(self.random_state)
        batch_size = min(self.batch_size, n_rows)
        patience = _UNLIMITED if self.max_no_improvement is None else self.max_no_improvement

        state, self.n_steps_, mean_distance = data.minibatch(
            self._best_start(rows, data, random),
            batch_size=batch_size,
            max_steps=min(int(self.max_iter) * n_rows // int(batch_size), _UNLIMITED),
            max_no_improvement=patience,
            tolerance=self._tolerance(data),
            reassignment_ratio=self.reassignment_ratio,
            seed=draw_seed(random),
        )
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
        """Update the centres with one batch. The first needs at least `n_clusters` rows."""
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
