import math
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags

from bosket._data import read_weights
from bosket._distance import METRIC, Measurable, MetricLike
from bosket._estimator import fits, needs_fit, parameters
from bosket._memory import require_memory
from bosket._merges import merges_up_to, with_all_rows
from bosket._nearest import NearestRowClusterer, Search, within_reach
from bosket._parameters import BOOLEAN, CHOICE, DICT, N_JOBS, NONE, integer, one_of, real
from bosket._state import learnt
from bosket._table import Table
from bosket._typing import Algorithm, Data, Floats, Integers, Rows, Sparse, is_sparse
from bosket.density._centers import centroids, medoids
from bosket.density._condensed import Arrivals, SelectedClusters, rows_by_label
from bosket.density._engines import CondensedTree, CoreHdbscan, HdbscanEngine, Hierarchy, Selection
from bosket.density._not_finite import put_back, set_aside

_NEED_WEIGHTS = (
    *("condensed_tree_", "cluster_persistence_", "exemplar_indices_", "exemplars_"),
    *("predict_proba", "dbscan_clustering"),
)


@parameters
class HDBSCAN(NearestRowClusterer):
    """Hierarchical density-based clustering: the most stable clusters over all `eps`.

    A sample's core distance is the distance to its `min_samples`-th nearest neighbour, counting
    itself. HDBSCAN builds the single-linkage hierarchy under the mutual reachability distance,

        max(core(a), core(b), d(a, b) / alpha)

    condenses it to the clusters of at least `min_cluster_size` samples, and selects among those.
    Edges of equal length are cut together, so the order of the samples does not matter. In few
    dimensions the time is about O(n log n).

    Parameters
    ----------
    min_cluster_size : int, default=5
        The smallest number, or total weight, of samples that forms a cluster.
    min_samples : int, default=None
        The neighbour that defines the core distance, counting the sample itself. Larger values
        label more samples as noise. None is `min_cluster_size`.
    cluster_selection_epsilon : float, default=0.0
        Clusters that split below this distance stay merged.
    max_cluster_size : int, default=None
        With "eom", a larger cluster is replaced by its children. None sets no limit.
    metric : str, Gower or callable, default="euclidean"
        The distance: any metric of `bosket.metrics.pairwise_distances`. With "precomputed", X is a
        square matrix of distances. If that is sparse, pairs that it does not store are not
        neighbours.
    metric_params : dict, default=None
        Arguments of the metric: `p` for "minkowski", `V` for "seuclidean", `V` or `VI` for
        "mahalanobis", or keyword arguments for a callable.
    alpha : float, default=1.0
        Distances, but not core distances, are divided by this.
    algorithm : {"auto", "ball_tree", "kd_tree", "brute"}, default="auto"
        Ignored: the neighbour search is chosen from the data.
    leaf_size : int, default=40
        Ignored: the neighbour search is chosen from the data.
    n_jobs : int, default=None
        The number of threads. None uses all cores.
    cluster_selection_method : {"eom", "leaf"}, default="eom"
        Select the clusters with the greatest excess of mass, or the leaves of the condensed tree,
        which are smaller and more numerous.
    allow_single_cluster : bool, default=False
        Whether the root of the condensed tree may be selected, which gives one cluster.
    store_centers : {"centroid", "medoid", "both"}, default=None
        Which of `centroids_` and `medoids_` to compute. None computes neither.
    copy : bool, default=True
        Ignored: X is never changed.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        The cluster of each training sample: -1 for noise, -2 for a sample with an infinite value,
        and -3 for one with NaN. Clusters are numbered in the order of their first sample.
    probabilities_ : ndarray of shape (n_samples,)
        The strength of each sample's membership in its cluster, from 0 for noise to 1. It is NaN
        for a sample with NaN.
    outlier_scores_ : ndarray of shape (n_samples,)
        GLOSH scores: 0 in the densest part of a cluster, and towards 1 far from it. Duplicates
        count as if they were half the shortest edge apart. The score is 1 for a sample with an
        infinite value, and NaN for one with NaN.
    condensed_tree_ : Table
        One row for each cluster but the root, and then one for each sample. `child` leaves `parent`
        at `lambda_val`, which is 1 / distance, with `child_size` samples or weight. `label` is that
        of the sample, or of the selected cluster that is or contains the child. Samples are
        numbered by their index, the root is n_samples, and the other clusters follow in order of
        birth. Samples that are not finite or have no weight are absent.
    linkage_matrix_ : ndarray of shape (n_samples - 1, 4)
        The single-linkage tree under mutual reachability, in SciPy's format. Its sizes count
        samples, whatever they weigh. Samples that are absent from `condensed_tree_` join last, at
        infinity.
    cluster_persistence_ : ndarray of shape (n_clusters,)
        From 0 to 1: the mean range of lambda over which a cluster's samples stay in it, divided by
        the greatest lambda in the tree.
    exemplar_indices_ : list of n_clusters ndarrays
        The indices of each cluster's exemplars: the samples that stay longest in each of its
        leaves.
    exemplars_ : list of n_clusters arrays of shape (n_exemplars, n_features)
        The exemplars themselves, unless the distances were precomputed.
    centroids_ : ndarray of shape (n_clusters, n_features)
        The cluster means, weighted by `probabilities_`. Only with `store_centers`.
    medoids_ : ndarray of shape (n_clusters, n_features)
        The cluster medoids, weighted by `probabilities_`. Only with `store_centers`.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those features, if X had names that are all strings.

    See Also
    --------
    DBSCAN : Density-based clusters at one distance `eps`.
    OPTICS : An ordering that shows the density-based clusters at every `eps`.
    bosket.plot.condensed_tree : Draws the condensed tree.

    References
    ----------
    Campello, R. J. G. B., Moulavi, D., Zimek, A. and Sander, J. (2015). Hierarchical density
    estimates for data clustering, visualization, and outlier detection. ACM Transactions on
    Knowledge Discovery from Data, 10(1).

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
    algorithm: Annotated[Algorithm, CHOICE] = "auto"
    leaf_size: Annotated[int, integer(1)] = 40
    n_jobs: Annotated[int | None, N_JOBS] = None
    cluster_selection_method: Annotated[Literal["eom", "leaf"], CHOICE] = "eom"
    allow_single_cluster: Annotated[bool, BOOLEAN] = False
    store_centers: Annotated[Literal["centroid", "medoid", "both"] | None, NONE] = None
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
        """Build the hierarchy and select its clusters.

        Parameters
        ----------
        X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
            The samples or, with `metric="precomputed"`, the square matrix of their distances.
        y : ignored
            Accepted so that the estimator works in a pipeline.
        sample_weight : array-like of shape (n_samples,), default=None
            Non-negative weights. A sample of weight w counts as w samples towards `min_samples` and
            the cluster sizes. One of weight 0 has no influence, and is labelled like a new sample.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        if self.store_centers and self._distance.precomputed:
            raise ValueError("store_centers needs the rows themselves, not precomputed distances.")
        if self.store_centers in ("centroid", "both") and self._distance.gower:
            raise ValueError("Mixed rows have no centroid. Use store_centers='medoid'.")
        rows = self._distance.read(
            X, self, finite=False, open_edges=True, sample_weight=sample_weight
        )
        rows, flags = set_aside(self._distance, rows)
        given = read_weights(sample_weight, len(flags))
        given = None if given is None else given[flags == 0]
        measurable = self._distance.measurable(rows)
        part, weights = self._weighty(measurable, measurable.weights(given))
        min_samples = self._min_samples
        _require_rows(part.rows.shape[0], weights, min_samples)
        found = self._hierarchy(part.rows, weights)
        if is_sparse(rows) and np.isinf(found.linkage_matrix[:, 2]).all():
            raise ValueError(
                f"X links no two samples that each have min_samples={min_samples} neighbours, "
                "counting themselves. Store more distances, or lower min_samples."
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
            late = self._arrivals(rows[weightless], selected)
            labels[weightless], _, strengths[weightless], scores[weightless] = late
        self._finite_labels = labels
        self.labels_ = put_back(flags, labels)
        self.probabilities_ = put_back(flags, strengths, 0, np.nan)
        self.outlier_scores_ = put_back(flags, scores, 1, np.nan)
        if self.store_centers:
            masses = found.probabilities if weights is None else found.probabilities * weights
            self._store_centers(part.rows, found.labels, masses)
        return self

    @needs_fit
    def predict(self, X: Data) -> Integers:
        """Label each sample like its nearest training sample, or as noise if that is too far.

        The limit is the distance at which that cluster loses its first sample in the condensed
        tree. On the training data this gives `labels_`, unless duplicates have different labels.
        The model keeps a copy of the training samples, unless the distances were precomputed.

        Parameters
        ----------
        X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
            The samples or, with `metric="precomputed"`, their distances to the training samples.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
            The cluster of each sample: -1 for noise, -2 for a sample with an infinite value, and -3
            for one with NaN.
        """
        rows, flags = self._read_finite(X)
        labels = self._nearest_labels(rows, self._finite_labels, self._reaches)
        return put_back(flags, labels)

    @needs_fit
    def predict_proba(self, X: Data) -> Floats:
        """Compute soft cluster memberships of training samples or new ones.

        A membership is proportional to `1 / d^2`, where d is the distance to the cluster's nearest
        exemplar plus the distance at which the sample, or its own cluster, splits from the others.
        The cluster that `predict` gives always has the largest. These are scores, not calibrated
        probabilities. The cost is that of `predict`, plus one neighbour search among the exemplars
        of each cluster.

        Parameters
        ----------
        X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
            The samples or, with `metric="precomputed"`, their distances to the training samples.

        Returns
        -------
        memberships : ndarray of shape (n_samples, n_clusters)
            Each row sums to 1 minus the sample's outlier score; the remainder stands for noise. A
            sample for which the metric is undefined gets zeros.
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
        return put_back(flags, part.spread(shares, 0), 0, 0)

    @property
    @needs_fit
    def condensed_tree_(self) -> Table:
        return self._selected.table(self._numbers, len(self.labels_))

    @property
    @needs_fit
    def linkage_matrix_(self) -> Floats:
        return with_all_rows(self._linkage_matrix, self._numbers, len(self.labels_))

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
        """Cut the hierarchy at one distance, which gives DBSCAN's clusters without border points.

        Parameters
        ----------
        cut_distance : float
            Core points are linked if their mutual reachability distance is below this.
        min_cluster_size : int, default=5
            Groups with fewer samples, or less weight, are noise. So are samples of weight 0.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
            The cluster of each training sample: -1 for noise, -2 for a sample with an infinite
            value, and -3 for one with NaN.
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
        return put_back(np.where(self.labels_ < -1, self.labels_, 0), labels)

    def _hierarchy(self, rows: Rows, weights: Floats | None) -> Hierarchy:
        return self._engine.hdbscan(
            self._distance, rows, weights, self._min_samples, self.alpha, self._selection
        )

    def _was_fitted_on(self, graph: Sparse) -> bool:
        rows = self._distance.subset(graph, self._numbers)
        found = self._hierarchy(rows, self._weights_and_cores[0])
        return np.array_equal(found.linkage_matrix, self._linkage_matrix)

    @property
    def _min_samples(self) -> int:
        return self.min_samples or self.min_cluster_size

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
        labels = within_reach(selected.tree.labels[nearest], distances, self._reaches)
        return selected.arrivals(nearest, distances / self.alpha, labels)

    def _to_exemplars(self, rows: Rows) -> Floats:
        """The distance from each row to the nearest exemplar of each cluster."""
        distance, exemplars = self._distance, self._selected.exemplars

        def build() -> list[tuple[Integers, Search]]:
            numbers = self._numbers
            return [
                (numbers[own], self._engine.search(distance, self._rows[own])) for own in exemplars
            ]

        searches = self._native(build, key=(distance, self._selection), name="exemplars")
        found = np.empty((rows.shape[0], len(exemplars)))
        for label, (own, search) in enumerate(searches):
            found[:, label] = search(distance.toward(rows, own), 1)[1][:, 0]
        return found

    def _weighty(
        self, part: Measurable, weights: Floats | None
    ) -> tuple[Measurable, Floats | None]:
        """The rows of positive weight, and those weights."""
        if weights is None or weights.all():
            return part, weights
        kept = np.flatnonzero(weights)
        rows = self._distance.subset(part.rows, kept)
        return Measurable(rows, part.size, part.numbers(kept)), weights[kept]

    def _read_finite(self, X: Data) -> tuple[Rows, Integers]:
        return set_aside(self._distance, self._read_new(X, finite=False, open_edges=True))

    def _store_centers(self, rows: Rows, labels: Integers, strengths: Floats) -> None:
        clusters = rows_by_label(np.arange(len(labels)), labels)
        if self.store_centers != "medoid":
            self.centroids_ = centroids(rows, clusters, strengths)
        if self.store_centers != "centroid":
            self.medoids_ = medoids(self._distance, rows, clusters, strengths)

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
            f"{weights.sum():g}. A weight counts rows, so scale fractional weights to a mean of 1."
        )
