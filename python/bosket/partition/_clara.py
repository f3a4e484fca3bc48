from dataclasses import KW_ONLY
from typing import Annotated

from bosket._distance import Measurable
from bosket._estimator import parameters
from bosket._parameters import NONE, integer
from bosket._random import draw_seed
from bosket._typing import Integers
from bosket.partition._engines import Population
from bosket.partition._medoids import MedoidsModel


@parameters
class CLARA(MedoidsModel):
    """k-medoids for large data, by PAM on subsamples.

    Each subsample includes the best medoids so far, and its medoids are evaluated on all samples.
    Time and memory are linear in the number of samples. A cluster that is too small to show in a
    subsample is missed. As in `KMedoids`, a nearly empty sample is no medoid.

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
    n_draws : int, default=5
        The number of subsamples.
    sample_size : int, default=None
        The size of each subsample, which is drawn without replacement and favours heavier samples.
        None is `400 + 4 * n_clusters`. A subsample of all the data gives the result of PAM.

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
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those features, if X had names that are all strings.

    See Also
    --------
    KMedoids : Clusters around actual samples, under any metric.
    MiniBatchKMeans : k-means on batches, for streams and very large data.

    References
    ----------
    Kaufman, L. and Rousseeuw, P. J. (1990). Finding Groups in Data: An Introduction to Cluster
    Analysis. Wiley.

    Examples
    --------
    >>> rows = [[group * 100 + at % 3] for group in (0, 1) for at in range(3000)]
    >>> sorted(CLARA(2, random_state=0).fit(rows).cluster_centers_.tolist())
    [[1.0], [101.0]]
    """

    _: KW_ONLY
    n_draws: Annotated[int, integer(1)] = 5
    sample_size: Annotated[int | None, NONE | integer(1)] = None

    def _find_medoids(self, population: Population, part: Measurable) -> Integers:
        size = min(self.sample_size or 400 + 4 * self.n_clusters, part.rows.shape[0])
        if size < self.n_clusters:
            raise ValueError(f"sample_size={size} should be >= n_clusters={self.n_clusters}.")
        return self._engine.clara(population, self.n_draws, size, draw_seed(self.random_state))
