import math
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import Tags

from bosket import _core
from bosket._data import as_dense, stored_values, with_stored_values
from bosket._distance import METRIC, Measurable, MetricLike
from bosket._estimator import fits, needs_fit, parameters
from bosket._nearest import NearestRowClusterer
from bosket._parameters import BOOLEAN, DICT, N_JOBS, NONE, integer, one_of, real
from bosket._state import learnt
from bosket._typing import Data, Floats, Integers, Rows
from bosket.density._engines import CoreHdbscan, HdbscanEngine, Selection
from bosket.hierarchy import merges_up_to

INFINITE, MISSING = -2, -3


@parameters
class HDBSCAN(NearestRowClusterer):
    """The most stable clusters among DBSCAN's at every eps (Campello and others 2015).

    Links of equal length are cut together, so the order of the rows does not matter. Clusters are
    numbered by their first row. In few dimensions this takes about n log n time.

    Parameters
    ----------
    min_cluster_size : int, default=5
    min_samples : int, default=None
        A row's core distance is that to its `min_samples`-th nearest row, counting itself. None is
        `min_cluster_size`.
    cluster_selection_epsilon : float, default=0.0
        Clusters that part below this distance stay together.
    max_cluster_size : int, default=None
        For "eom": larger clusters give way to their parts.
    metric : str or callable, default="euclidean"
        Any metric of `bosket.metrics.pairwise_distances`. With "precomputed", X is a square matrix
        of distances; if it is sparse, absent pairs are far apart.
    metric_params : dict, default=None
        `p` for "minkowski", or arguments for a callable.
    alpha : float, default=1.0
        Distances, but not core distances, are divided by this.
    algorithm, leaf_size, copy
        Accepted for scikit-learn's sake and ignored: the search is chosen from the data, and X is
        never changed.
    n_jobs : int, default=None
        The number of threads. None uses all cores.
    cluster_selection_method : {"eom", "leaf"}, default="eom"
        The clusters with the greatest excess of mass, or the innermost ones.
    allow_single_cluster : bool, default=False
    store_centers : {"centroid", "medoid", "both"}, default=None
        Which centres to compute, with the rows weighted by `probabilities_`.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        -1 for noise, -2 for a row with infinity, and -3 for one with NaN.
    probabilities_ : ndarray of shape (n_samples,)
        How long a row stays in its cluster, from 0 for noise to 1; NaN for a row with NaN.
    outlier_scores_ : ndarray of shape (n_samples,)
        GLOSH: from 0 in the densest part of a row's cluster towards 1 far from it. A pile of
        duplicates counts as if they were half the shortest link apart. The score is 1 for a
        row with infinity, and NaN for one with NaN.
    centroids_, medoids_ : ndarray of shape (n_clusters, n_features)
    n_features_in_, feature_names_in_
        As in scikit-learn.

    Examples
    --------
    >>> model = HDBSCAN(3, min_samples=2).fit([[1], [2], [3], [11], [13], [15], [60]])
    >>> model.labels_.tolist(), model.outlier_scores_.round(2).tolist()
    ([0, 0, 0, 1, 1, 1, -1], [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.98])
    """

    min_cluster_size: Annotated[int, integer(2)] = 5
    min_samples: Annotated[int | None, NONE | integer(1)] = None
    cluster_selection_epsilon: Annotated[float, real(0)] = 0.0
    max_cluster_size: Annotated[int | None, NONE | integer(1)] = None
    metric: Annotated[MetricLike, METRIC] = "euclidean"
    metric_params: Annotated[dict[str, Any] | None, NONE | DICT] = None
    alpha: Annotated[float, real(0, ends="()")] = 1.0
    algorithm: Annotated[str, one_of("auto", "ball_tree", "kd_tree", "brute")] = "auto"
    leaf_size: Annotated[int, integer(1)] = 40
    n_jobs: Annotated[int | None, N_JOBS] = None
    cluster_selection_method: Annotated[str, one_of("eom", "leaf")] = "eom"
    allow_single_cluster: Annotated[bool, BOOLEAN] = False
    store_centers: Annotated[str | None, NONE | one_of("centroid", "medoid", "both")] = None
    copy: Annotated[bool, BOOLEAN | one_of("warn")] = True

    _engine: ClassVar[HdbscanEngine] = CoreHdbscan()

    probabilities_: Floats = learnt()
    outlier_scores_: Floats = learnt()
    centroids_: Floats = learnt(optional=True)
    medoids_: Floats = learnt(optional=True)
    _linkage_matrix: Floats = learnt()
    _finite_labels: Integers = learnt()
    _reaches: Floats = learnt()  # by cluster, and then for noise

    @fits
    def fit(self, X: Data, y: object = None) -> Self:
        """Find the clusters of X; y is ignored."""
        if self.store_centers and self._distance.precomputed:
            raise ValueError("store_centers needs the rows themselves, not precomputed distances.")
        if self.store_centers in ("centroid", "both") and self._distance.gower:
            raise ValueError("Mixed rows have no centroid. Use store_centers='medoid'.")
        rows, flags = self._set_aside(self._distance.read(X, self, finite=False, open_edges=True))
        part = self._distance.measurable(rows)
        rows = part.rows
        min_samples = self.min_samples or self.min_cluster_size
        if rows.shape[0] < max(min_samples, 2):
            raise ValueError(
                f"min_samples={min_samples} needs {max(min_samples, 2)} usable rows, but "
                f"n_samples={rows.shape[0]}."
            )
        labels, strengths, scores, reaches, self._linkage_matrix = self._engine.hdbscan(
            self._distance, rows, min_samples, self.alpha, self._selection(rows.shape[0])
        )
        self._finite_labels = part.spread(labels)
        self.labels_ = _among(flags, self._finite_labels, INFINITE, MISSING)
        self.probabilities_ = _among(flags, part.spread(strengths, 0), 0, np.nan)
        self.outlier_scores_ = _among(flags, part.spread(scores, 1), 1, np.nan)
        self._reaches = np.append(reaches * self.alpha, 0)
        self._keep_rows(part)
        if self.store_centers:
            self._store_centers(rows, labels, strengths)
        return self

    @needs_fit
    def predict(self, X: Data) -> Integers:
        """The label of each row's nearest training row, or -1 beyond that cluster's reach.

        A cluster's reach is the distance at which it sheds its first row. Rows with infinity or
        NaN get -2 or -3. On the training rows this is `labels_`, unless copies of one row have
        different labels. The model keeps a copy of the training rows; with precomputed distances
        it keeps none, and X holds the distances to them.
        """
        rows, flags = self._set_aside(self._read_new(X, finite=False, open_edges=True))
        labels = self._nearest_labels(rows, self._finite_labels, self._reaches)
        return _among(flags, labels, INFINITE, MISSING)

    @needs_fit
    def dbscan_clustering(self, cut_distance: float, min_cluster_size: int = 5) -> Integers:
        """The groups of cores linked below `cut_distance`; smaller groups than given are noise."""
        real(0, ends="[]").check("cut_distance", cut_distance)
        integer(1).check("min_cluster_size", min_cluster_size)
        merges = merges_up_to(self._linkage_matrix, math.nextafter(cut_distance, -math.inf))
        groups = self._engine.cut(self._linkage_matrix, merges)
        large = np.bincount(groups) >= min_cluster_size
        part = Measurable(np.empty((len(groups), 0)), len(self._finite_labels), self._measured)
        labels = part.spread(np.where(large, np.cumsum(large) - 1, -1)[groups])
        return _among(np.where(self.labels_ < -1, self.labels_, 0), labels, INFINITE, MISSING)

    def _selection(self, n_rows: int) -> Selection:
        return Selection(
            self.min_cluster_size,
            self.max_cluster_size or n_rows,
            self.cluster_selection_epsilon,
            select_leaves=self.cluster_selection_method == "leaf",
            allow_single_cluster=bool(self.allow_single_cluster),
        )

    def _set_aside(self, rows: Rows) -> tuple[Rows, Integers]:
        """The finite rows; and for every row 0, INFINITE or MISSING."""
        flags = np.zeros(rows.shape[0], np.intp)
        has_vectors = not (self._distance.gower or self._distance.precomputed)
        if not has_vectors or np.isfinite(_core.largest_magnitude(stored_values(rows))):
            return rows, flags
        for test, flag in ((np.isinf, INFINITE), (np.isnan, MISSING)):
            marked: Any = with_stored_values(rows, test(stored_values(rows)))
            flags[marked.nonzero()[0]] = flag
        return rows[flags == 0], flags

    def _store_centers(self, rows: Rows, labels: Integers, strengths: Floats) -> None:
        clusters = np.split(np.argsort(labels, kind="stable"), np.bincount(labels + 1).cumsum())[
            1:-1
        ]
        if self.store_centers != "medoid":
            self.centroids_ = np.zeros((len(clusters), rows.shape[1]))
            for label, members in enumerate(clusters):
                self.centroids_[label] = (
                    rows[members].T @ strengths[members] / strengths[members].sum()
                )
        if self.store_centers != "centroid":
            medoids = rows[[own[self._medoid(rows[own], strengths[own])] for own in clusters]]
            self.medoids_ = as_dense(medoids)

    def _medoid(self, rows: Rows, weights: Floats) -> int:
        step = 1 + 2**22 // len(weights)
        costs = [
            (self._distance.between(rows[first : first + step], rows) * weights).sum(axis=1)
            for first in range(0, len(weights), step)
        ]
        return int(np.concatenate(costs).argmin())

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.metric != "precomputed"
        return tags


def _among(flags: Integers, values: NDArray[Any], infinite: float, missing: float) -> NDArray[Any]:
    """The values of the finite rows, in their places among all."""
    if len(values) == len(flags):
        return values
    spread = np.where(flags == INFINITE, infinite, missing).astype(values.dtype)
    spread[flags == 0] = values
    return spread
