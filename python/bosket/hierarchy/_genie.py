from dataclasses import KW_ONLY
from typing import Annotated, ClassVar, Self

from bosket._estimator import fits, parameters
from bosket._parameters import integer, real
from bosket._typing import Data
from bosket.hierarchy._engines import CoreHierarchy, GenieEngine
from bosket.hierarchy._model import HierarchyModel


@parameters
class Genie(HierarchyModel):
    """Single linkage that outliers do not lead astray (Gagolewski, Bartoszuk and Cena 2016).

    The two closest clusters merge, as long as the Gini index of the clusters' sizes is at most
    `gini_threshold`. Above it, the closest pair that includes a smallest cluster merges. So it
    follows clusters of any shape, and does not spend them on a few stray rows. It works on the
    minimum spanning tree: in linear memory, and in few dimensions in about n log n time.

    Parameters
    ----------
    n_clusters : int or None, default=2
        Where to cut for `labels_`. It must be None if `distance_threshold` is given.
    metric : str or callable, default="euclidean"
        Any metric of `bosket.metrics.pairwise_distances`.
    gini_threshold : float, default=0.3
        From 0 to 1. The lower it is, the more alike the sizes are; 1 gives single linkage.
    min_samples : int, default=1
        Above 2, distances are mutual reachability distances, as in `HDBSCAN`: at least either
        row's distance to its `min_samples`-th nearest row, counting itself. That weakens thin
        bridges between clusters.
    distance_threshold : float, default=None
        Merges of this height or more are not made.
    n_jobs : int, default=None
        The number of threads. None uses all cores.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Clusters are numbered by their first row.
    linkage_matrix_ : ndarray of shape (n_samples - 1, 4)
        The whole hierarchy in SciPy's format. A merge's height is the least distance between any
        two clusters at that step, so the heights never fall.
    n_clusters_ : int
    n_features_in_, feature_names_in_
        As in scikit-learn.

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
        """Build the hierarchy of X; y is ignored."""
        rows = self._distance.read(X, self)
        self._check_level(rows)
        if self.min_samples > rows.shape[0]:
            raise ValueError(f"min_samples={self.min_samples}, but n_samples={rows.shape[0]}.")
        merges = self._engine.genie(self._distance, rows, self.gini_threshold, self.min_samples)
        self._adopt(rows, merges)
        return self
