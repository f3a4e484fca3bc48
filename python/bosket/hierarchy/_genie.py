from dataclasses import KW_ONLY
from typing import Annotated, ClassVar, Self

from bosket._estimator import fits, parameters
from bosket._parameters import integer, real
from bosket._typing import Data
from bosket.hierarchy._engines import CoreHierarchy, GenieEngine
from bosket.hierarchy._model import HierarchyModel


@parameters
class Genie(HierarchyModel):
    """Single-linkage clustering that is robust to outliers.

    The two closest clusters merge as long as the Gini index of the cluster sizes is at most
    `gini_threshold`. Above it, the closest pair that includes a smallest cluster merges. So it
    finds clusters of any shape, and does not spend them on a few outliers. It works on the minimum
    spanning tree, in linear memory and, in few dimensions, in about O(n log n) time.

    Parameters
    ----------
    n_clusters : int or None, default=2
        The number of clusters in `labels_`. It must be None if `distance_threshold` is given.
    metric : str, Gower or callable, default="euclidean"
        The distance: any metric of `bosket.metrics.pairwise_distances`. With "precomputed", X is a
        square matrix of distances.
    distance_threshold : float, default=None
        Merges of this height or more are not made. It replaces `n_clusters`.
    n_jobs : int, default=None
        The number of threads. None uses all cores.
    gini_threshold : float, default=0.3
        From 0 to 1. Lower values give more equal cluster sizes, and 1 gives single linkage.
    min_samples : int, default=1
        Above 2, the mutual reachability distance `max(core(a), core(b), d(a, b))` is used, where
        the core distance is that to the `min_samples`-th nearest neighbour, counting the sample
        itself. That weakens thin bridges between clusters.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        The cluster of each training sample. Clusters are numbered in the order of their first
        sample.
    n_clusters_ : int
        The number of clusters found.
    linkage_matrix_ : ndarray of shape (n_samples - 1, 4)
        The whole dendrogram in SciPy's format. A merge's height is the least distance between any
        two clusters at that point, so the heights never fall.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those features, if X had names that are all strings.

    See Also
    --------
    AgglomerativeClustering : A hierarchy built bottom-up.
    HDBSCAN : Density-based clusters of varying density, without `eps`.

    References
    ----------
    Gagolewski, M., Bartoszuk, M. and Cena, A. (2016). Genie: A new, fast, and outlier-resistant
    hierarchical clustering algorithm. Information Sciences, 363.

    Examples
    --------
    >>> rows = [[0], [1], [2], [3], [7], [8], [9], [10], [30]]
    >>> Genie(2, gini_threshold=0.2).fit_predict(rows).tolist()
    [0, 0, 0, 0, 1, 1, 1, 1, 1]
    >>> Genie(2, gini_threshold=1).fit_predict(rows).tolist()
    [0, 0, 0, 0, 0, 0, 0, 0, 1]
    """

    _: KW_ONLY
    gini_threshold: Annotated[float, real(0, 1, ends="[]")] = 0.3
    min_samples: Annotated[int, integer(1)] = 1

    _engine: ClassVar[GenieEngine] = CoreHierarchy()

    @fits
    def fit(self, X: Data, y: object = None) -> Self:
        """Build the hierarchy and cut it.

        Parameters
        ----------
        X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
            The samples or, with `metric="precomputed"`, the square matrix of their distances.
        y : ignored
            Accepted so that the estimator works in a pipeline.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        rows = self._distance.read(X, self)
        self._check_level(rows)
        if self.min_samples > rows.shape[0]:
            raise ValueError(f"min_samples={self.min_samples}, but n_samples={rows.shape[0]}.")
        merges = self._engine.genie(self._distance, rows, self.gini_threshold, self.min_samples)
        self._adopt(rows, merges)
        return self
