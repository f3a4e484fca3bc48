import inspect
from collections.abc import Callable
from dataclasses import KW_ONLY
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from scipy import sparse

from bosket._data import as_dense, read_rows
from bosket._distance import Distance, MetricLike
from bosket._estimator import fits, needs_fit, parameters
from bosket._memory import require_distances, require_memory
from bosket._parameters import ARRAY, BOOLEAN, CALLABLE, MEMORY, NONE, one_of
from bosket._state import learnt
from bosket._typing import Data, Floats, Integers, Rows, Sparse, is_sparse
from bosket._warn import warn
from bosket.hierarchy._engines import AgglomerativeEngine, CoreHierarchy
from bosket.hierarchy._linkage import GEOMETRIC, METHOD, check_geometry, check_memory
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
    """A hierarchy built by merging the two closest clusters until one is left.

    See `bosket.linkage` for the tie rule and the memory that each linkage needs.

    Parameters
    ----------
    n_clusters : int or None, default=2
        Where to cut for `labels_`. It must be None if `distance_threshold` is given.
    metric : str or callable, default="euclidean"
        Any metric of `bosket.metrics.pairwise_distances`. A callable with one required argument
        gets the whole table, as in scikit-learn, and returns the square matrix of its distances.
    memory
        Accepted for scikit-learn's sake and ignored: use `cut` for other levels.
    connectivity : array-like, sparse matrix or callable, default=None
        A square matrix, or a function of X that gives one. Only clusters that a nonzero entry
        links can merge, and the linkages without centres see only the linked pairs. Parts that
        it leaves apart are linked at their closest rows, with a warning.
    compute_full_tree : "auto" or bool, default="auto"
        With `connectivity`, whether `children_` goes on past `n_clusters`. "auto" stops there if
        that is at least 100 and 2% of the rows. `linkage_matrix_` is always whole.
    linkage : str, default="ward"
        "ward", "complete", "average", "single", "weighted", "centroid" or "median".
    distance_threshold : float, default=None
        Clusters at this distance or more are not merged.
    compute_distances : bool, default=False
        Whether to set `distances_` even without a `distance_threshold`.
    n_jobs : int, default=None
        The number of threads. None uses all cores.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Clusters are numbered by their first row.
    linkage_matrix_ : ndarray of shape (n_samples - 1, 4)
        The whole hierarchy in SciPy's format.
    children_, distances_ : ndarray
        Its first two columns, and its third.
    n_clusters_, n_leaves_, n_connected_components_ : int
    n_features_in_, feature_names_in_
        As in scikit-learn.

    Examples
    --------
    >>> model = AgglomerativeClustering(2).fit([[0], [1], [5], [7], [20]])
    >>> model.labels_.tolist(), model.cut(n_clusters=3).tolist()
    ([0, 0, 0, 0, 1], [0, 0, 1, 1, 2])
    """

    _: KW_ONLY
    memory: Annotated[Any, MEMORY] = None
    connectivity: Annotated[Data | None, NONE | ARRAY | CALLABLE] = None
    compute_full_tree: Annotated[str | bool, one_of("auto") | BOOLEAN] = "auto"
    linkage: Annotated[str, METHOD] = "ward"
    compute_distances: Annotated[bool, BOOLEAN] = False

    _engine: ClassVar[AgglomerativeEngine] = CoreHierarchy()

    children_: Integers = learnt()
    distances_: Floats = learnt(optional=True)
    n_leaves_: int = learnt()
    n_connected_components_: int = learnt()

    @fits
    def fit(self, X: Data, y: object = None) -> Self:
        """Build the hierarchy of X; y is ignored."""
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
        """The label of each row's nearest training row, and of equally near ones the lowest.

        On the training rows this is `labels_`, unless copies of one row have different labels. The
        model keeps a copy of them; with precomputed distances it keeps none, and X holds the
        distances to them. A metric of the whole table gets them with batches of X below.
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
            purpose = f"Linking the {parts:,} parts of connectivity"
            require_memory(64 * parts**2, purpose, "Link more rows, or use no connectivity.")
            message = f"connectivity has {parts} parts, which are linked at their closest rows."
            warn(message)
        return links
