import inspect
from collections.abc import Callable
from dataclasses import KW_ONLY
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from scipy import sparse

from bosket._data import as_dense, read_rows
from bosket._distance import Distance, MetricLike
from bosket._estimator import fits, needs_fit, parameters
from bosket._memory import require_distances, require_memory
from bosket._parameters import ARRAY, BOOLEAN, CALLABLE, CHOICE, MEMORY, NONE
from bosket._state import learnt
from bosket._typing import Data, Floats, Integers, Rows, Sparse, is_sparse
from bosket._warn import warn
from bosket.hierarchy._engines import AgglomerativeEngine, CoreHierarchy
from bosket.hierarchy._linkage import GEOMETRIC, Linkage, check_geometry, check_memory
from bosket.hierarchy._model import HierarchyModel

_LEAST_BATCH = 256  # of new rows, for a metric that takes the whole table


def takes_whole_table(metric: MetricLike) -> bool:
    """Whether it is a function with one required argument, and not one of two rows."""
    if not callable(metric):
        return False
    try:
        parameters = inspect.signature(metric).parameters.values()
    except ValueError:  # a compiled function need not tell
        return False
    positional = (p for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD))
    return sum(each.default is each.empty for each in positional) == 1


@parameters
class AgglomerativeClustering(HierarchyModel):
    """Hierarchical clustering that repeatedly merges the two closest clusters.

    Of equally close pairs, the one with the lowest sample indices merges first. Single linkage
    takes linear memory, and so do "ward", "centroid" and "median" on dense data. The others store 8
    bytes for each pair of samples.

    Parameters
    ----------
    n_clusters : int or None, default=2
        The number of clusters in `labels_`. It must be None if `distance_threshold` is given.
    metric : str, Gower or callable, default="euclidean"
        The distance: any metric of `bosket.metrics.pairwise_distances`. With "precomputed", X is a
        square matrix of distances. A callable with one required argument gets all of X, and returns
        the square matrix of its distances.
    distance_threshold : float, default=None
        Clusters at this linkage distance or more are not merged. It replaces `n_clusters`.
    n_jobs : int, default=None
        The number of threads. None uses all cores.
    memory : str or joblib.Memory, default=None
        Ignored. `cut` gives other labels without a second fit.
    connectivity : array-like, sparse matrix or callable, default=None
        A square adjacency matrix, or a function of X that returns one. Only clusters that a nonzero
        entry links can merge, and the linkages without centroids see only the linked pairs. If the
        graph has several connected components, they are linked at their closest samples, with a
        warning.
    compute_full_tree : "auto" or bool, default="auto"
        With `connectivity`, whether `children_` continues past `n_clusters`. "auto" stops there if
        `n_clusters` is at least 100 and at least 2% of the samples. `linkage_matrix_` is always
        complete. It must not be False with `distance_threshold`.
    linkage : str, default="ward"
        The distance between two clusters. "ward" is `sqrt(2 * D)`, where D is the increase in the
        within-cluster sum of squares. "complete", "average" and "single" are the largest, mean and
        smallest distance between their samples. "weighted" is WPGMA, "centroid" is UPGMC and
        "median" is WPGMC. "ward", "centroid" and "median" need the Euclidean metric.
    compute_distances : bool, default=False
        Whether to set `distances_` even without a `distance_threshold`.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        The cluster of each training sample. Clusters are numbered in the order of their first
        sample.
    n_clusters_ : int
        The number of clusters found.
    linkage_matrix_ : ndarray of shape (n_samples - 1, 4)
        The whole dendrogram in SciPy's format.
    children_ : ndarray of shape (n_merges, 2)
        The two clusters of each merge. A number below n_samples is a sample, and `n_samples + i` is
        the cluster made by merge i.
    distances_ : ndarray of shape (n_merges,)
        The height of each merge. Only with `distance_threshold` or `compute_distances`.
    n_leaves_ : int
        The number of training samples.
    n_connected_components_ : int
        The number of connected components of `connectivity`, or 1.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those features, if X had names that are all strings.

    See Also
    --------
    linkage : Agglomerative clustering with SciPy's interface.
    DivisiveClustering : A hierarchy built top-down.
    Genie : Single linkage that is robust to outliers.
    bosket.plot.dendrogram : Draws the hierarchy.

    References
    ----------
    Ward, J. H. (1963). Hierarchical grouping to optimize an objective function. Journal of the
    American Statistical Association, 58(301).

    Müllner, D. (2011). Modern hierarchical, agglomerative clustering algorithms. arXiv:1109.2378.

    Examples
    --------
    >>> model = AgglomerativeClustering(2).fit([[0], [1], [5], [7], [20]])
    >>> model.labels_.tolist(), model.cut(n_clusters=3).tolist()
    ([0, 0, 0, 0, 1], [0, 0, 1, 1, 2])
    """

    _: KW_ONLY
    memory: Annotated[Any, MEMORY] = None
    connectivity: Annotated[Data | None, NONE | ARRAY | CALLABLE] = None
    compute_full_tree: Annotated[Literal["auto"] | bool, BOOLEAN] = "auto"
    linkage: Annotated[Linkage, CHOICE] = "ward"
    compute_distances: Annotated[bool, BOOLEAN] = False

    _engine: ClassVar[AgglomerativeEngine] = CoreHierarchy()

    children_: Integers = learnt()
    distances_: Floats = learnt(optional=True)
    n_leaves_: int = learnt()
    n_connected_components_: int = learnt()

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
        if self.distance_threshold is not None and not self.compute_full_tree:
            raise ValueError("distance_threshold needs compute_full_tree=True or 'auto'.")
        check_geometry(self._distance, self.linkage)
        rows = self._distance.read(X, self)
        self._check_level(rows)
        self.n_leaves_, self.n_connected_components_ = rows.shape[0], 1
        distance, measured = self._distance, rows
        if takes_whole_table(self.metric):
            distance, measured = Distance("precomputed"), self._matrix_of(rows)
        links = None if self.connectivity is None else self._read_links(rows)
        if links is None:
            check_memory(distance, measured, self.n_leaves_, self.linkage)
        elif is_sparse(measured) and self.linkage in GEOMETRIC:
            measured = measured.toarray()
        self._adopt(rows, self._engine.agglomerate(distance, measured, self.linkage, links))

        shown = self.linkage_matrix_
        if self._stops_early():
            shown = shown[: self.n_leaves_ - self.n_clusters_]
        self.children_ = shown[:, :2].astype(np.intp)
        if self.compute_distances or self.distance_threshold is not None:
            self.distances_ = shown[:, 2].copy()
        return self

    @needs_fit
    def predict(self, X: Data) -> Integers:
        """Label each sample like its nearest training sample.

        Ties go to the lowest index. On the training data this gives `labels_`, unless duplicates
        have different labels. The model keeps a copy of the training samples, unless the distances
        were precomputed. A callable metric of the whole table gets them, with a batch of X stacked
        below.

        Parameters
        ----------
        X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
            The samples or, with `metric="precomputed"`, their distances to the training samples.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
            The cluster of each sample, or -1 if the metric is undefined for it.
        """
        if not takes_whole_table(self.metric):
            return super().predict(X)
        rows, known = self._read_new(X), self.n_leaves_
        stack: Callable[[Any], Rows] = sparse.vstack if is_sparse(rows) else np.vstack
        batch = max(known, _LEAST_BATCH)
        starts = range(0, rows.shape[0], batch)
        tables = (stack([self._rows, rows[at : at + batch]]) for at in starts)
        nearest = [
            as_dense(matrix[known:, :known]).argmin(axis=1)
            for matrix in map(self._matrix_of, tables)
        ]
        return self.labels_.take(np.concatenate(nearest))

    def _matrix_of(self, rows: Rows) -> Rows:
        assert callable(self.metric)
        n = rows.shape[0]
        require_distances(n, n, "Use a named metric, or a function of two rows.")
        matrix = Distance("precomputed").read(self.metric(rows.copy()), name="metric(X)")
        if matrix.shape[0] != n:
            raise ValueError(f"metric(X) has shape {matrix.shape}, for {n} rows.")
        return matrix

    def _stops_early(self) -> bool:
        if self.connectivity is None or self.n_clusters is None:
            return False
        if self.compute_full_tree == "auto":
            return bool(self.n_clusters >= max(100, 0.02 * self.n_leaves_))
        return not self.compute_full_tree

    def _read_links(self, rows: Rows) -> Sparse:
        given: Any = self.connectivity(rows) if callable(self.connectivity) else self.connectivity
        links: Sparse = sparse.csr_array(read_rows(given, reset=False, name="connectivity"))
        if links.shape != (self.n_leaves_, self.n_leaves_):
            raise ValueError(f"connectivity has shape {links.shape}, for {self.n_leaves_} rows.")
        parts = self.n_connected_components_ = self._engine.count_parts(links)
        if parts > 1:
            purpose = f"Linking the {parts:,} components of connectivity"
            require_memory(64 * parts**2, purpose, "Link more rows, or use no connectivity.")
            message = (
                f"connectivity has {parts} connected components, now linked at their closest rows."
            )
            warn(message)
        return links
