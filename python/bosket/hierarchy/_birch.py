from dataclasses import KW_ONLY
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags

from bosket._bases import ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from bosket._data import dense, read_rows
from bosket._distance import EUCLIDEAN, SQUARED
from bosket._estimator import continues_fit, fits, needs_fit, parameters
from bosket._incremental import Incremental
from bosket._memory import require_distances
from bosket._parameters import BOOLEAN, N_JOBS, NONE, Rule, integer, real
from bosket._state import learnt
from bosket._typing import Data, Floats, Integers, Rows, is_sparse
from bosket._warn import warn
from bosket.hierarchy._cf_tree import Node, linked_nodes
from bosket.hierarchy._engines import BirchEngine, CoreHierarchy, Tree

_CLUSTERER = Rule("a clusterer", lambda value: hasattr(value, "fit_predict"))
_NEED_CENTERS = ("predict", "transform", "partial_fit")
_FEW_CENTERS = 256  # up to here, measuring them all is quicker than a search


@parameters
class Birch(ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin, Incremental[Rows]):
    """BIRCH: one pass that summarises the data as subclusters, which are then clustered.

    Each sample descends a clustering feature (CF) tree to its nearest subcluster, and joins it if
    the radius, the root mean square distance to the centroid, stays within `threshold`. Memory
    grows with the subclusters and not with the samples, so `partial_fit` can take a stream of any
    length.

    Parameters
    ----------
    threshold : float, default=0.5
        The largest radius of a subcluster, in the units of X. Lower values give more subclusters.
    branching_factor : int, default=50
        The maximum number of entries in a node of the CF tree.
    n_clusters : int, clusterer or None, default=3
        How the subcluster centroids are clustered: into this many clusters by Ward's linkage, by a
        clone of the given clusterer, or not at all.
    compute_labels : bool, default=True
        Whether to label the samples of each call.
    max_subclusters : int, default=None
        Whenever there are more subclusters than this, the threshold rises and the tree is rebuilt.
        None sets no limit.
    n_jobs : int, default=None
        The number of threads for labelling and for Ward's linkage. None uses all cores.

    Attributes
    ----------
    subcluster_centers_ : ndarray of shape (n_subclusters, n_features)
        The centroid of each subcluster.
    subcluster_sizes_ : ndarray of shape (n_subclusters,)
        The number of samples in each subcluster.
    subcluster_radii_ : ndarray of shape (n_subclusters,)
        The radius of each subcluster.
    subcluster_labels_ : ndarray of shape (n_subclusters,)
        The cluster of each subcluster.
    threshold_ : float
        The threshold after any rebuilding.
    root_ : Node
        The root of a copy of the CF tree. A node has `subclusters_`, each with `n_samples_`,
        `centroid_`, `radius` and `child_`.
    dummy_leaf_ : Node
        An empty node from which `next_leaf_` leads through all leaves.
    labels_ : ndarray of shape (n_samples,)
        The cluster of each sample of the last call. Only with `compute_labels`.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those features, if X had names that are all strings.

    See Also
    --------
    MiniBatchKMeans : k-means on batches, for streams and very large data.
    AgglomerativeClustering : A hierarchy built bottom-up.

    References
    ----------
    Zhang, T., Ramakrishnan, R. and Livny, M. (1996). BIRCH: An efficient data clustering method for
    very large databases. ACM SIGMOD.

    Examples
    --------
    >>> model = Birch(threshold=1, n_clusters=None)
    >>> for batch in ([[0], [9]], [[1], [10], [30]]):
    ...     _ = model.partial_fit(batch)
    >>> model.subcluster_centers_.tolist()
    [[0.5], [9.5], [30.0]]
    """

    _: KW_ONLY
    threshold: Annotated[float, real(0)] = 0.5
    branching_factor: Annotated[int, integer(2)] = 50
    n_clusters: Annotated[Any, NONE | integer(1) | _CLUSTERER] = 3
    compute_labels: Annotated[bool, BOOLEAN] = True
    max_subclusters: Annotated[int | None, NONE | integer(1)] = None
    n_jobs: Annotated[int | None, N_JOBS] = None

    _engine: ClassVar[BirchEngine] = CoreHierarchy()

    subcluster_centers_: Floats = learnt(training_rows=True, needed_by=_NEED_CENTERS)
    subcluster_sizes_: Integers = learnt()
    subcluster_radii_: Floats = learnt()
    subcluster_labels_: Integers = learnt()
    threshold_: float = learnt()
    labels_: Integers = learnt(optional=True)
    _tree: Tree = learnt(training_rows=True, needed_by=["partial_fit", "root_"])

    @fits
    def fit(self, X: Data, y: object = None) -> Self:
        """Build the CF tree and cluster its subclusters.

        Parameters
        ----------
        X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
            The samples.
        y : ignored
            Accepted so that the estimator works in a pipeline.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        self._add([read_rows(X, self, reset=True)])
        return self

    @continues_fit
    def partial_fit(self, X: Data | None = None, y: object = None) -> Self:
        """Add samples to the CF tree and cluster the subclusters again.

        Parameters
        ----------
        X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features), default=None
            The samples. With None, only the subclusters are clustered again.
        y : ignored
            Accepted so that the estimator works in a pipeline.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        first = "_schema_" not in vars(self)
        if X is None:
            if first:
                raise ValueError("The first call of partial_fit needs X.")
            self._flush()
            self._relabel()
            return self
        rows = read_rows(X, self, reset=first)
        if not self._buffered(rows, rows.shape[0]):
            self._add([rows])
            if not _CLUSTERER.allows(self.n_clusters):  # which may fail, and must do so at once
                self._open_buffer(len(self.subcluster_sizes_))
        return self

    def fit_predict(self, X: Data, y: object = None) -> Integers:
        """Fit, and return the cluster of each sample.

        Parameters
        ----------
        X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
            The samples.
        y : ignored
            Accepted so that the estimator works in a pipeline.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
            The cluster of each sample.
        """
        return self.fit(X).labels_ if self.compute_labels else self.fit(X).predict(X)

    @needs_fit
    def predict(self, X: Data) -> Integers:
        """Label each sample like its nearest subcluster.

        Ties go to the lowest index. On the training data this gives `labels_`. The model keeps only
        the subclusters, which `save` treats as training data if any is a single sample.

        Parameters
        ----------
        X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
            The samples. The columns of a data frame are matched by name.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
            The cluster of each sample.
        """
        return self.subcluster_labels_[self._nearest(read_rows(X, self, reset=False))]

    @needs_fit
    def transform(self, X: Data) -> Floats:
        """Compute the distance from each sample to each subcluster centroid.

        Parameters
        ----------
        X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
            The samples. The columns of a data frame are matched by name.

        Returns
        -------
        distances : ndarray of shape (n_samples, n_subclusters)
            Euclidean distances.
        """
        rows = read_rows(X, self, reset=False)
        require_distances(
            rows.shape[0], len(self.subcluster_centers_), "Use predict, or transform X in parts."
        )
        return self._engine.euclidean_distances(rows, self.subcluster_centers_)

    @property
    @needs_fit
    def root_(self) -> Node:
        return self._linked_nodes()[0]

    @property
    @needs_fit
    def dummy_leaf_(self) -> Node:
        return self._linked_nodes()[1]

    def _linked_nodes(self) -> tuple[Node, Node]:
        return self._native(lambda: linked_nodes(self._tree), name="nodes")

    def _add(self, batches: list[Rows]) -> None:
        if "threshold_" not in vars(self):
            nothing = np.empty(0)
            self._tree = (nothing.astype(np.intp), nothing, nothing, nothing, 0.0)
        sizes, counts, means, deviations, threshold = self._tree
        self._tree = sizes, counts, means, deviations, self.threshold_ = self._engine.grow(
            (sizes, counts, means, deviations, max(threshold, self.threshold)),
            batches[0] if len(batches) == 1 else _stacked(batches),
            self.branching_factor,
            self.max_subclusters or 2**62,
        )
        leaves = slice(len(sizes) - 1, None)
        self.subcluster_centers_ = means[leaves]
        self.subcluster_sizes_ = counts[leaves].astype(np.intp)
        self.subcluster_radii_ = np.sqrt(deviations[leaves] / counts[leaves])
        self._relabel()
        if self.compute_labels:
            self.labels_ = self.subcluster_labels_[self._nearest(batches[-1])]

    def _relabel(self) -> None:
        self.subcluster_labels_ = self._cluster_centers()
        self.__dict__.pop("labels_", None)  # they belong to the old numbering

    def _cluster_centers(self) -> Integers:
        centers = self.subcluster_centers_
        if _CLUSTERER.allows(self.n_clusters):
            return np.asarray(clone(self.n_clusters).fit_predict(centers))
        if self.n_clusters is not None and len(centers) > self.n_clusters:
            rows = read_rows(centers, name="subcluster_centers_")  # they may come from a file
            merges = self._engine.agglomerate(EUCLIDEAN, rows, "ward", None)
            return self._engine.cut(merges, len(centers) - self.n_clusters)
        if self.n_clusters is not None and len(centers) < self.n_clusters:
            warn(
                f"There are only {len(centers)} subclusters for n_clusters={self.n_clusters}. "
                "Lower the threshold, or raise max_subclusters.",
                ConvergenceWarning,
            )
        return np.arange(len(centers))

    def _nearest(self, rows: Rows) -> Integers:
        centers = self.subcluster_centers_
        if is_sparse(rows) or len(centers) <= _FEW_CENTERS:
            return self._engine.observe(SQUARED, rows, None).assign(centers, False)[0]
        return self._native(lambda: self._engine.search(SQUARED, centers))(rows, 1)[0][:, 0]

    def _training_rows(self) -> list[str]:
        """The centre of one row, or of copies of it, is that row."""
        return [] if np.all(getattr(self, "subcluster_radii_", 1)) else super()._training_rows()

    @property
    def _n_features_out(self) -> int:
        return len(self.subcluster_labels_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def _stacked(batches: list[Rows]) -> Rows:
    if any(map(is_sparse, batches)):
        return read_rows(sparse.vstack([sparse.csr_array(batch) for batch in batches]))
    return np.vstack([*map(dense, batches)])
