from dataclasses import KW_ONLY
from typing import Annotated, Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from bosket._distance import Measurable
from bosket._estimator import parameters
from bosket._parameters import ARRAY, integer, one_of
from bosket._random import draw_seed
from bosket._state import learnt
from bosket._typing import Data, Floats, Integers
from bosket._warn import warn
from bosket.partition._engines import Population, Swaps
from bosket.partition._medoids import MedoidsModel


@parameters
class KMedoids(MedoidsModel):
    """k of the rows, chosen to lower the sum of the distances to the nearest of them.

    Both methods swap a medoid for another row until no swap lowers that sum. Time is quadratic in
    the rows; beyond about 100,000 of them, use `CLARA`.

    Parameters
    ----------
    n_clusters : int, default=8
    metric : str or callable, default="euclidean"
        Any metric of `bosket.metrics.pairwise_distances`. With "precomputed", X is a square matrix.
    metric_params : dict, default=None
        `p` for "minkowski", or arguments for a callable.
    method : {"fasterpam", "pam"}, default="fasterpam"
        "pam" makes the best of all swaps, and of equally good ones that of the lowest row (Kaufman
        and Rousseeuw 1990); BUILD takes the last of equally good rows, as in R.
        "fasterpam" goes round the rows and makes each one's best swap at once
        if it helps (Schubert and Rousseeuw 2021).
    init : {"auto", "build", "random"} or array of row numbers, default="auto"
        "build" adds the medoid that helps most, k times. "random" draws rows, and shuffles the
        order in which all are tried. "auto" is "build" for "pam" and "random" for "fasterpam".
    n_init : int, default=3
        The number of random starts, of which the lowest inertia is kept. They share the distances.
    max_iter : int, default=300
        The most passes over the rows; "pam" makes one swap in each. 0 keeps the start.
    working_memory : float, default=1024
        The most MiB for stored distances, at two bytes each. Those that do not fit are computed
        again in each pass. The result does not depend on it.
    random_state : int, RandomState or None, default=None
    n_jobs : int, default=None
        The number of threads. None uses all cores.

    Attributes
    ----------
    medoid_indices_ : ndarray of shape (n_clusters,)
        The row number of each cluster's medoid.
    cluster_centers_ : ndarray or sparse matrix of shape (n_clusters, n_features)
        Those rows of X.
    labels_ : ndarray of shape (n_samples,)
        Each row's nearest medoid.
    inertia_ : float
        The weighted sum of the distances to those medoids; they are not squared.
    n_iter_ : int
    n_features_in_, feature_names_in_
        As in scikit-learn.

    Examples
    --------
    >>> model = KMedoids(2, method="pam").fit([[1], [2], [4], [20], [21], [29]])
    >>> sorted(model.medoid_indices_.tolist()), model.inertia_
    ([1, 4], 12.0)
    """

    _: KW_ONLY
    method: Annotated[str, one_of("fasterpam", "pam")] = "fasterpam"
    init: Annotated[str | Data, one_of("auto", "build", "random") | ARRAY] = "auto"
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
            message = f"Swaps still helped after max_iter={self.max_iter} passes. Raise it."
            warn(message, ConvergenceWarning)
        return medoids

    def _read_start(self, part: Measurable, weights: Floats | None) -> Any:
        start, n_rows = np.asarray(self.init), part.size
        if start.shape != (self.n_clusters,) or start.dtype.kind not in "iu":
            raise ValueError(f"init must be n_clusters={self.n_clusters} row numbers.")
        if start.min() < 0 or start.max() >= n_rows or len(set(start)) < len(start):
            raise ValueError(f"init must be distinct row numbers from 0 to {n_rows - 1}.")
        own = part.spread(np.arange(part.rows.shape[0]))[start]
        if own.min() < 0:
            raise ValueError(f"init has row {start[own.argmin()]}, which {part.reason}.")
        if weights is not None and not weights[own].all():
            row = start[weights[own].argmin()]
            raise ValueError(f"init has row {row}, whose sample_weight of 0 leaves it out.")
        return own.astype(np.int32)
