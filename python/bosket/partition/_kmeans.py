from dataclasses import KW_ONLY
from typing import Annotated, Self, TypeVar

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state

from bosket._estimator import fits, parameters
from bosket._parameters import (
    ARRAY,
    BOOLEAN,
    CALLABLE,
    N_JOBS,
    RANDOM_STATE,
    VERBOSE,
    integer,
    one_of,
    real,
)
from bosket._typing import Data, Integers, RandomStateLike, Shaped
from bosket._warn import warn
from bosket.partition._engines import Observations
from bosket.partition._means import Init, MeansModel, finite_inertia

Labels = TypeVar("Labels")


@parameters
class KMeans(MeansModel):
    """k centres that lower the sum of squared distances, by Lloyd's algorithm.

    Every step is the textbook's: rows go to their nearest centre, the lowest of equally near ones,
    and centres go to their rows' mean. An empty cluster takes the row farthest from its centre.

    Parameters
    ----------
    n_clusters : int, default=8
    init : {"k-means++", "random"}, array of shape (n_clusters, n_features) or callable
        Greedy k-means++ (the default), random rows, the centres themselves, or a function
        `init(X, n_clusters, random_state)` that returns them.
    n_init : int or "auto", default="auto"
        The number of starts, of which the lowest inertia is kept. "auto" is 10 for "random" or a
        callable, and otherwise 1.
    max_iter : int, default=300
    tol : float, default=1e-4
        Stop once the centres' total squared shift is at most `tol` times the mean column variance.
    verbose : int, default=0
        If positive, print the outcome of each start.
    random_state : int, RandomState or None, default=None
    copy_x, algorithm
        Accepted for scikit-learn's sake and ignored: X is never changed; bounds are always used.
    metric : {"euclidean", "cosine"}, default="euclidean"
        "cosine" is spherical k-means: rows count by their direction alone, centres have unit
        length, and the inertia is the sum of cosine distances.
    n_jobs : int, default=None
        The number of threads. None uses all cores.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features), float64
    labels_ : ndarray of shape (n_samples,)
        Each row's nearest centre.
    inertia_ : float
        The weighted sum of squared distances to those centres.
    n_iter_ : int
    n_features_in_, feature_names_in_
        As in scikit-learn.

    Examples
    --------
    >>> model = KMeans(2, random_state=0).fit([[1], [3], [10], [12]])
    >>> sorted(model.cluster_centers_.tolist()), model.inertia_
    ([[2.0], [11.0]], 4.0)
    """

    n_clusters: Annotated[int, integer(1)] = 8
    _: KW_ONLY
    init: Annotated[Init, one_of("k-means++", "random") | CALLABLE | ARRAY] = "k-means++"
    n_init: Annotated[int | str, one_of("auto") | integer(1)] = "auto"
    max_iter: Annotated[int, integer(1)] = 300
    tol: Annotated[float, real(0)] = 1e-4
    verbose: Annotated[int, VERBOSE] = 0
    random_state: Annotated[RandomStateLike, RANDOM_STATE] = None
    copy_x: Annotated[bool, BOOLEAN] = True
    algorithm: Annotated[str, one_of("lloyd", "elkan")] = "lloyd"
    metric: Annotated[str, one_of("euclidean", "l2", "cosine")] = "euclidean"
    n_jobs: Annotated[int | None, N_JOBS] = None

    @fits
    def fit(self, X: Data, y: object = None, sample_weight: Data | None = None) -> Self:
        """Find the centres of X. A row of weight w counts as w rows; y is ignored."""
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
            centers, labels, inertia, steps = data.lloyd(centers, self.max_iter, tolerance)
            if self.verbose:
                print(f"Start {start + 1}: inertia {inertia:.10g} after {steps} steps")
            # Starts that reach one optimum may differ by rounding; the first is kept.
            if start == 0 or inertia < self.inertia_ * (1 - 1e-10):
                self.cluster_centers_, best = centers, labels
                self.inertia_, self.n_iter_ = finite_inertia(inertia), steps
        return best

    def _warn_of_empty_clusters(self, sizes: Integers) -> None:
        found = np.count_nonzero(sizes)
        if found < self.n_clusters:
            warn(
                f"Only {found} of n_clusters={self.n_clusters} clusters have rows. X may have too "
                "few distinct rows.",
                ConvergenceWarning,
            )
