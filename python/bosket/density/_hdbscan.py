import math
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags

from bosket import _core
from bosket._data import as_dense, contiguous, read_weights, stored_values, with_stored_values
from bosket._distance import METRIC, Measurable, MetricLike
from bosket._estimator import fits, needs_fit, parameters
from bosket._memory import require_memory
from bosket._nearest import NearestRowClusterer, Search
from bosket._parameters import BOOLEAN, DICT, N_JOBS, NONE, integer, one_of, real
from bosket._state import learnt
from bosket._table import Table
from bosket._typing import Data, Floats, Integers, Rows, is_sparse
from bosket.density._condensed import Arrivals, SelectedClusters, rows_by_label
from bosket.density._engines import CondensedTree, CoreHdbscan, HdbscanEngine, Selection
from bosket.hierarchy import merges_up_to

INFINITE, MISSING = -2, -3
_NEED_WEIGHTS = (
    *("condensed_tree_", "cluster_persistence_", "exemplar_indices_", "exemplars_"),
    *("predict_proba", "dbscan_clustering"),
)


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
    condensed_tree_ : Table
        A line for each cluster but the root, and then for each row: the `child` leaves its `parent`
        at `lambda_val`, which is 1 / distance, with `child_size` rows or weight. `label` is that of
        the row, or of the selected cluster that is or holds the child. Rows have their numbers,
        the root is n_samples, and the other clusters follow by birth. Rows that were set aside or
        have no weight are absent.
    linkage_matrix_ : ndarray of shape (n_samples - 1, 4)
        Single linkage under mutual reachability, in SciPy's format. Its sizes count rows, whatever
        they weigh. Rows that are absent from `condensed_tree_` join last, at infinity.
    cluster_persistence_ : ndarray of shape (n_clusters,)
        From 0 to 1: how long a cluster's rows stay in it on average, in 1 / distance, over the
        greatest 1 / distance in the tree. A pile counts as for `outlier_scores_`.
    exemplar_indices_ : list of n_clusters ndarrays
        The rows that stay longest in each leaf of the cluster.
    exemplars_ : list of n_clusters arrays of shape (n_exemplars, n_features)
        Those rows themselves, unless the distances were precomputed.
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
    _rows: Rows = learnt(training_rows=True, needed_by=["predict", "predict_proba", "exemplars_"])
    # The weights and the core distances of `_rows`, after a fit with weights.
    _copies: tuple[Floats, Floats] = learnt(
        optional=True, training_rows=True, needed_by=_NEED_WEIGHTS
    )

    @fits
    def fit(self, X: Data, y: object = None, sample_weight: Data | None = None) -> Self:
        """Find the clusters of X; y is ignored.

        A row of weight w counts as w rows towards `min_samples` and the sizes of clusters. One of
        weight 0 shapes nothing, and is then judged as a new row.
        """
        if self.store_centers and self._distance.precomputed:
            raise ValueError("store_centers needs the rows themselves, not precomputed distances.")
        if self.store_centers in ("centroid", "both") and self._distance.gower:
            raise ValueError("Mixed rows have no centroid. Use store_centers='medoid'.")
        rows, flags = self._set_aside(
            self._distance.read(X, self, finite=False, open_edges=True, sample_weight=sample_weight)
        )
        given = read_weights(sample_weight, len(flags))
        given = None if given is None else given[flags == 0]
        measurable = self._distance.measurable(rows)
        part, weights = self._weighty(measurable, measurable.weights(given))
        min_samples = self.min_samples or self.min_cluster_size
        _require_rows(part.rows.shape[0], weights, min_samples)
        found = self._engine.hdbscan(
            self._distance, part.rows, weights, min_samples, self.alpha, self._selection
        )
        self._linkage_matrix = found.linkage_matrix
        self._reaches = np.append(found.reaches * self.alpha, 0)
        self._keep_rows(part)
        if weights is not None:
            self._copies = weights, found.core_distances

        labels = part.spread(found.labels)
        strengths, scores = (
            part.spread(found.probabilities, 0),
            part.spread(found.outlier_scores, 1),
        )
        if part is not measurable:
            weightless = np.setdiff1d(part.dropped, measurable.dropped)
            selected = SelectedClusters(self._condense(), weights)
            late = self._arrivals(self._to_kept(rows[weightless]), selected)
            labels[weightless], _, strengths[weightless], scores[weightless] = late
        self._finite_labels = labels
        self.labels_ = _among(flags, labels, INFINITE, MISSING)
        self.probabilities_ = _among(flags, strengths, 0, np.nan)
        self.outlier_scores_ = _among(flags, scores, 1, np.nan)
        if self.store_centers:
            masses = found.probabilities if weights is None else found.probabilities * weights
            self._store_centers(part.rows, found.labels, masses)
        return self

    @needs_fit
    def predict(self, X: Data) -> Integers:
        """The label of each row's nearest training row, or -1 beyond that cluster's reach.

        A cluster's reach is the distance at which it sheds its first row. Rows with infinity or
        NaN get -2 or -3. On the training rows this is `labels_`, unless copies of one row have
        different labels. The model keeps a copy of the training rows; with precomputed distances
        it keeps none, and X holds the distances to them.
        """
        rows, flags = self._read_finite(X)
        labels = self._nearest_labels(rows, self._finite_labels, self._reaches)
        return _among(flags, labels, INFINITE, MISSING)

    @needs_fit
    def predict_proba(self, X: Data) -> Floats:
        """Soft memberships of training rows or new ones, with a column for each cluster.

        A row's memberships add up to 1 less its outlier score, and the rest stands for noise. They
        fall with the square of its distance from each cluster: that to the nearest exemplar, plus
        the distance at which the row, or its own cluster, parts from the others. The cluster that
        `predict` gives always has the most. A row that has no distance gets zeros. These are
        scores, and not calibrated probabilities.

        It costs `predict`, and a search in the index of each cluster's exemplars.
        """
        rows, flags = self._read_finite(X)
        part, selected = self._distance.measurable(rows), self._selected
        shape = part.rows.shape[0], len(selected.clusters)
        if not all(shape):
            return np.zeros((len(flags), shape[1]))
        purpose = f"A table of {len(flags):,} by {shape[1]:,} memberships"
        require_memory(17 * len(flags) * shape[1], purpose, "Pass the rows in batches.")
        shares = selected.memberships(
            self._arrivals(part.rows, selected), self._to_exemplars(part.rows) / self.alpha
        )
        return _among(flags, part.spread(shares, 0), 0, 0)

    @property
    @needs_fit
    def condensed_tree_(self) -> Table:
        return self._selected.table(self._numbers, len(self.labels_))

    @property
    @needs_fit
    def linkage_matrix_(self) -> Floats:
        return _with_all_rows(self._linkage_matrix, self._numbers, len(self.labels_))

    @property
    @needs_fit
    def cluster_persistence_(self) -> Floats:
        return self._selected.persistence()

    @property
    @needs_fit
    def exemplar_indices_(self) -> list[Integers]:
        numbers = self._numbers
        return [numbers[own] for own in self._selected.exemplars]

    @property
    @needs_fit
    def exemplars_(self) -> list[Rows]:
        if self._distance.precomputed:
            raise AttributeError("Precomputed distances give only exemplar_indices_.")
        rows = self._rows
        return [rows[own] for own in self._selected.exemplars]

    @needs_fit
    def dbscan_clustering(self, cut_distance: float, min_cluster_size: int = 5) -> Integers:
        """The groups of cores linked below `cut_distance`; smaller groups than given are noise.

        After a fit with weights, a group's size is its weight, and rows of weight 0 are noise.
        """
        real(0, ends="[]").check("cut_distance", cut_distance)
        integer(1).check("min_cluster_size", min_cluster_size)
        merges = merges_up_to(self._linkage_matrix, math.nextafter(cut_distance, -math.inf))
        groups = self._engine.cut(self._linkage_matrix, merges)
        weights, cores = self._weights_and_cores
        if weights is not None:  # the copies of a row that is no core are not linked
            weights = np.where(cores < cut_distance, weights, np.minimum(weights, 1))
        large = np.bincount(groups, weights) >= min_cluster_size
        part = Measurable(np.empty((len(groups), 0)), len(self._finite_labels), self._measured)
        labels = part.spread(np.where(large, np.cumsum(large) - 1, -1)[groups])
        return _among(np.where(self.labels_ < -1, self.labels_, 0), labels, INFINITE, MISSING)

    @property
    def _selection(self) -> Selection:
        return Selection(
            self.min_cluster_size,
            self.max_cluster_size or math.inf,
            self.cluster_selection_epsilon,
            select_leaves=self.cluster_selection_method == "leaf",
            allow_single_cluster=bool(self.allow_single_cluster),
        )

    @property
    def _weights_and_cores(self) -> tuple[Floats | None, Floats]:
        is_weighted = "_copies" in (*vars(self), *getattr(self, "_withheld_", ()))
        return self._copies if is_weighted else (None, np.zeros(0))

    @property
    def _numbers(self) -> Integers:
        """Those of the hierarchy's rows in the training table."""
        return self._of_kept(np.flatnonzero(self.labels_ >= -1))

    def _of_kept(self, values: Integers) -> Integers:
        """The entries for the hierarchy's rows, from those for the finite rows."""
        return values if self._measured is None else values[self._measured]

    def _condense(self) -> CondensedTree:
        weights, cores = self._weights_and_cores
        return self._engine.condensed_tree(self._linkage_matrix, weights, cores, self._selection)

    @property
    def _selected(self) -> SelectedClusters:
        """The tree follows from the linkage matrix in linear time, so a fit does not store it."""

        def build() -> SelectedClusters:
            tree = self._condense()
            if not np.array_equal(tree.labels, self._of_kept(self._finite_labels)):
                raise NotFittedError("The parameters have changed since the fit. Fit it again.")
            return SelectedClusters(tree, self._weights_and_cores[0])

        return self._native(build, key=self._selection, name="tree")

    def _arrivals(self, rows: Rows, selected: SelectedClusters) -> Arrivals:
        nearest, distances = self._nearest_rows(rows)
        labels = selected.tree.labels[nearest]
        labels[distances > self._reaches[labels]] = -1
        return selected.arrivals(nearest, distances / self.alpha, labels)

    def _to_exemplars(self, rows: Rows) -> Floats:
        """The distance from each row to the nearest exemplar of each cluster."""
        distance, exemplars = self._distance, self._selected.exemplars

        def build() -> list[Search]:
            return [self._engine.search(distance, self._rows[own]) for own in exemplars]

        searches = self._native(build, key=(distance, self._selection), name="exemplars")
        found = np.empty((rows.shape[0], len(exemplars)))
        for label, (own, search) in enumerate(zip(exemplars, searches, strict=True)):
            queries = _columns(rows, own) if distance.precomputed else rows
            found[:, label] = search(queries, 1)[1][:, 0]
        return found

    def _weighty(
        self, part: Measurable, weights: Floats | None
    ) -> tuple[Measurable, Floats | None]:
        """The rows of positive weight, and those weights."""
        if weights is None or weights.all():
            return part, weights
        kept = np.flatnonzero(weights)
        rows = _columns(part.rows[kept], kept) if self._distance.precomputed else part.rows[kept]
        return Measurable(rows, part.size, part.numbers(kept)), weights[kept]

    def _to_kept(self, rows: Rows) -> Rows:
        """New rows as they are; precomputed ones with only the columns of the hierarchy's rows."""
        if self._distance.precomputed and self._measured is not None:
            return _columns(rows, self._measured)
        return rows

    def _read_finite(self, X: Data) -> tuple[Rows, Integers]:
        return self._set_aside(self._to_kept(self._read_new(X, finite=False, open_edges=True)))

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
        clusters = rows_by_label(np.arange(len(labels)), labels)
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


def _require_rows(n_rows: int, weights: Floats | None, min_samples: int) -> None:
    if n_rows < (least := max(min_samples, 2) if weights is None else 2):
        kind = "usable rows" if weights is None else "usable rows of positive sample_weight"
        raise ValueError(f"min_samples={min_samples} needs {least} {kind}, but n_samples={n_rows}.")
    if weights is not None and math.fsum(weights.tolist()) < min_samples:
        raise ValueError(
            f"min_samples={min_samples} needs that much weight, but sample_weight adds up to "
            f"{weights.sum():g}. A weight counts rows, so scale shares to a mean of 1."
        )


def _columns(distances: Rows, kept: Integers) -> Rows:
    return distances[:, kept] if is_sparse(distances) else contiguous(distances[:, kept])


def _with_all_rows(matrix: Floats, numbers: Integers, n_rows: int) -> Floats:
    """A linkage matrix of the rows with these numbers, which the others then join at infinity."""
    others = np.delete(np.arange(n_rows), numbers)
    steps = np.arange(len(matrix), n_rows - 1)
    late = np.column_stack([others, n_rows + steps - 1, np.full(len(steps), np.inf), steps + 2])
    whole = np.vstack([matrix, late])
    names = np.r_[numbers, n_rows + np.arange(len(matrix))]
    whole[: len(matrix), :2] = names[matrix[:, :2].astype(np.intp)]
    return whole


def _among(flags: Integers, values: NDArray[Any], infinite: float, missing: float) -> NDArray[Any]:
    """The values of the finite rows, in their places among all."""
    if len(values) == len(flags):
        return values
    spread = np.full((len(flags), *values.shape[1:]), missing, values.dtype)
    spread[flags == INFINITE] = infinite
    spread[flags == 0] = values
    return spread
