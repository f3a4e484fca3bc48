from dataclasses import KW_ONLY
from typing import Annotated, Any, Literal

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from bosket._distance import Measurable
from bosket._estimator import parameters
from bosket._parameters import ARRAY, CHOICE, integer
from bosket._random import draw_seed
from bosket._state import learnt
from bosket._typing import Data, Floats, Integers
from bosket._warn import warn
from bosket.partition._engines import Population, Swaps
from bosket.partition._medoids import MedoidsModel


@parameters
class KMedoids(MedoidsModel):
    """k-medoids clustering by PAM or FasterPAM, under any metric.

    It chooses `n_clusters` of the samples as medoids, to minimise `sum_i w_i d(x_i, m(i))`, where
    m(i) is the medoid nearest to sample i. Both methods swap a medoid for another sample until no
    swap lowers that sum. The time is quadratic in the number of samples; beyond about 100,000, use
    `CLARA`.

    Under Gower's distance, a sample with under half as many values as is usual in its cluster is
    no medoid, unless `init` names it.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters.
    metric : str, Gower or callable, default="euclidean"
        The distance: any metric of `bosket.metrics.pairwise_distances`. With "precomputed", X is a
        square matrix of distances.
    metric_params : dict, default=None
        Arguments of the metric: `p` for "minkowski", `V` for "seuclidean", `V` or `VI` for
        "mahalanobis", or keyword arguments for a callable.
    working_memory : float, default=1024
        The memory for cached distances, in MiB, at two bytes a distance. Those that do not fit are
        computed again in each iteration. The result does not depend on it.
    random_state : int or RandomState, default=None
        Seeds the random choices. Pass an int for reproducible results.
    n_jobs : int, default=None
        The number of threads. None uses all cores.
    method : {"fasterpam", "pam"}, default="fasterpam"
        "pam" makes the best of all swaps in each iteration, with ties to the lowest index.
        "fasterpam" visits the samples in turn, and makes the best swap of each at once if it helps.
    init : {"auto", "build", "random"} or array-like of int, default="auto"
        The initial medoids. "build" greedily adds the medoid that helps most; ties go to the last
        sample, as in R. "random" draws them, and shuffles the order in which samples are tried. An
        array gives their indices. "auto" is "build" for "pam" and "random" for "fasterpam".
    n_init : int, default=3
        The number of random initialisations, of which the one with the lowest inertia is kept.
    max_iter : int, default=300
        The maximum number of iterations, each one pass over the samples. 0 keeps the initial
        medoids.

    Attributes
    ----------
    medoid_indices_ : ndarray of shape (n_clusters,)
        The index of each cluster's medoid in the training data.
    cluster_centers_ : {ndarray, sparse matrix} of shape (n_clusters, n_features)
        The medoids.
    labels_ : ndarray of shape (n_samples,)
        The cluster of the medoid nearest to each training sample.
    inertia_ : float
        The weighted sum of the distances from the samples to their medoids. They are not squared.
    n_iter_ : int
        The number of iterations.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those features, if X had names that are all strings.

    See Also
    --------
    CLARA : k-medoids on subsamples, for large data.
    KMeans : Compact clusters around their means.
    Gower : A distance for mixed tables that needs no encoding.

    References
    ----------
    Kaufman, L. and Rousseeuw, P. J. (1990). Finding Groups in Data: An Introduction to Cluster
    Analysis. Wiley.

    Schubert, E. and Rousseeuw, P. J. (2021). Fast and eager k-medoids clustering: O(k) runtime
    improvement of the PAM, CLARA, and CLARANS algorithms. Information Systems, 101.

    Examples
    --------
    >>> model = KMedoids(2, method="pam").fit([[1], [2], [4], [20], [21], [29]])
    >>> sorted(model.medoid_indices_.tolist()), model.inertia_
    ([1, 4], 12.0)
    """

    _: KW_ONLY
    method: Annotated[Literal["fasterpam", "pam"], CHOICE] = "fasterpam"
    init: Annotated[Literal["auto", "build", "random"] | Data, ARRAY] = "auto"
    n_init: Annotated[int, integer(1)] = 3
    max_iter: Annotated[int, integer(0)] = 300

    n_iter_: int = learnt()

    def _find_medoids(self, population: Population, part: Measurable) -> Integers:
        start, random_starts, seed = np.empty(0, np.int32), 0, 0
        if not isinstance(self.init, str):
            start = self._read_start(part, population.weights)
        elif self.init == "random" or (self.init, self.method) == ("auto", "fasterpam"):
            random_starts, seed = self.n_init, draw_seed(self.random_state)
        swaps = Swaps(start, random_starts, seed, self.method == "fasterpam", self.max_iter)
        medoids, self.n_iter_, converged = self._engine.pam(population, swaps)
        if not converged and self.max_iter > 0:
            message = f"Swaps still helped after max_iter={self.max_iter} iterations. Raise it."
            warn(message, ConvergenceWarning)
        return medoids

    @property
    def _given_rows(self) -> Any:
        return [] if isinstance(self.init, str) else self.init

    def _read_start(self, part: Measurable, weights: Floats | None) -> Any:
        start, n_rows = np.asarray(self.init), part.size
        if start.shape != (self.n_clusters,) or start.dtype.kind not in "iu":
            raise ValueError(f"init must be n_clusters={self.n_clusters} sample indices.")
        if start.min() < 0 or start.max() >= n_rows or len(set(start)) < len(start):
            raise ValueError(f"init must be distinct sample indices from 0 to {n_rows - 1}.")
        own = part.spread(np.arange(part.rows.shape[0]))[start]
        if own.min() < 0:
            raise ValueError(f"init has row {start[own.argmin()]}, which {part.reason}.")
        if weights is not None and not weights[own].all():
            row = start[weights[own].argmin()]
            raise ValueError(f"init has row {row}, whose sample_weight of 0 leaves it out.")
        return own.astype(np.int32)
