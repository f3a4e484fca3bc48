import math
from dataclasses import KW_ONLY
from typing import Annotated, ClassVar, Self

import numpy as np
from sklearn.utils import Tags

from bosket._estimator import fits, needs_fit, parameters
from bosket._nearest import NearestRowClusterer
from bosket._parameters import N_JOBS, NONE, integer, real
from bosket._state import learnt
from bosket._typing import Booleans, Data, Floats, Integers, Reals
from bosket.subspace._clusters import SubspaceClusterer, varying_columns
from bosket.subspace._engines import CoreHisc, HiscEngine

# The default alpha is found from about so many variances.
_SAMPLE = 10_000
# Variances are of two kinds, thin and wide, if their geometric means differ by this factor.
_LEAST_CONTRAST = 50


@parameters
class HiSC(SubspaceClusterer, NearestRowClusterer):
    """Nested lines, planes and higher flats along the axes (Achtert and others 2006).

    A row *prefers* the columns in which its neighbours hardly vary. Two rows are as far apart as
    the dimension of the flat through both: the number of columns that not both prefer, plus 1 if
    they lie on parallel flats. Ties go by the distance within the flat. The next row in the order
    is the nearest to any before it. Time is quadratic in the rows, and memory linear.

    A cluster is a stretch of the order that stays within some dimension, and has enough rows of
    just that dimension outside the clusters within it. Its `dims` are those that most such rows
    prefer, and a row's label is the innermost cluster that holds it.

    Parameters
    ----------
    alpha : float, default=None
        A row prefers a column if its neighbours' mean squared difference from it is below this.
        None parts the thin from the wide; if all are alike, every row prefers every column.
    n_neighbors : int, default=None
        Counting the row itself. None is three for each column, and at least 10.
    max_gap : float, default=None
        Rows that differ by more in their preferred columns lie on parallel flats. None is `alpha`,
        as in the paper; if that is None too, a multiple of the neighbourhoods' thickness.
    min_cluster_size : int, default=None
        None is `n_neighbors`, or 2% of the rows if that is more.
    n_jobs : int, default=None
        The number of threads. None uses all cores.

    Attributes
    ----------
    clusters_ : list of SubspaceCluster
        One for each label, lower flats first. Each includes the rows of those within it.
    parents_ : ndarray of shape (n_clusters,)
        The innermost cluster around each; -1 for none.
    labels_ : ndarray of shape (n_samples,)
    ordering_ : ndarray of shape (n_samples,)
    subspace_dims_, reachability_ : ndarray of shape (n_samples,)
        By row, the two parts of the distance at which it was reached; infinite for row 0.
    preferences_ : ndarray of bool of shape (n_samples, n_features)
    alpha_, max_gap_ : float
    n_features_in_, feature_names_in_
        As in scikit-learn.

    Examples
    --------
    >>> rows = np.random.default_rng(0).uniform(0, 10, (900, 3))
    >>> rows[:300, 1], rows[:600, 2], rows[600:, 2] = 5, 2, 8
    >>> model = HiSC().fit(rows)
    >>> [cluster.dims for cluster in model.clusters_], model.parents_.tolist()
    ([(1, 2), (2,), (2,)], [1, -1, -1])
    """

    alpha: Annotated[float | None, NONE | real(0, ends="(]")] = None
    n_neighbors: Annotated[int | None, NONE | integer(2)] = None
    _: KW_ONLY
    max_gap: Annotated[float | None, NONE | real(0, ends="[]")] = None
    min_cluster_size: Annotated[int | None, NONE | integer(1)] = None
    n_jobs: Annotated[int | None, N_JOBS] = None

    _engine: ClassVar[HiscEngine] = CoreHisc()

    parents_: Integers = learnt()
    ordering_: Integers = learnt()
    subspace_dims_: Floats = learnt()
    reachability_: Floats = learnt()
    preferences_: Booleans = learnt()
    alpha_: float = learnt()
    max_gap_: float = learnt()
    _reaches: Floats = learnt()

    @fits
    def fit(self, X: Data, y: object = None) -> Self:
        """Order the rows of X and find its flats; y is ignored."""
        rows = self._read(X, reset=True)
        n_rows, count = len(rows), self._count_neighbors(rows)
        if count > n_rows:
            raise ValueError(f"n_neighbors={count} needs {count} rows, but n_samples={n_rows}.")
        variances = self._engine.variances(rows, count)
        sample = variances[:: 1 + variances.size // _SAMPLE, varying_columns(rows)]
        self.alpha_ = float(self.alpha or _parting_variance(sample))
        gap = self.alpha if self.max_gap is None else self.max_gap
        self.max_gap_ = float(_usual_gap(sample, self.alpha_) if gap is None else gap)
        self.preferences_ = variances < self.alpha_
        found = self._engine.order(rows, self.preferences_, self.max_gap_)
        self.ordering_, self.subspace_dims_, self.reachability_ = found

        clusters, self.labels_, self.parents_ = self._find_flats(count)
        self._keep_clusters(rows, clusters)
        self._reaches = np.zeros(len(clusters) + 1)
        np.maximum.at(self._reaches, self.labels_, np.sqrt(variances.sum(axis=1)))
        self._keep_rows(self._distance.measurable(rows))
        return self

    @needs_fit
    def predict(self, X: Data) -> Integers:
        """The label of each row's nearest training row, or -1 beyond that cluster's reach.

        A cluster's reach is the greatest root mean square distance from one of its rows to that
        row's neighbours. On the training rows this is `labels_`. The model keeps a copy of them,
        so a file needs `training_rows=True` for this method.
        """
        return self._nearest_labels(self._read(X, reset=False), self.labels_, self._reaches)

    def _count_neighbors(self, rows: Reals) -> int:
        return int(self.n_neighbors or min(max(3 * rows.shape[1], 10), len(rows)))

    def _find_flats(self, count: int) -> tuple[list[tuple[Integers, Booleans]], Integers, Integers]:
        """The clusters, the labels and the parents."""
        least = self.min_cluster_size or max(count, len(self.ordering_) // 50)
        order, n_columns = self.ordering_, self.preferences_.shape[1]
        steps, own_dims = self.subspace_dims_[order], n_columns - self.preferences_.sum(axis=1)
        labels, parents = np.full(len(order), -1), np.full(len(order), -1)
        clusters: list[tuple[Integers, Booleans]] = []
        firsts: list[int] = []  # of each cluster, a place in the order
        for level in np.unique(own_dims[own_dims < n_columns]):
            edges = np.append(np.flatnonzero(steps > level), len(order))
            for at in np.flatnonzero(np.diff(edges) >= least):
                members = order[edges[at] : edges[at + 1]]
                free = members[labels[members] < 0]
                if len(own := free[own_dims[free] == level]) < least:
                    continue
                inner = np.flatnonzero((edges[at] <= firsts) & (firsts < edges[at + 1]))
                parents[inner[parents[inner] < 0]] = labels[free] = len(clusters)
                votes = self.preferences_[own].sum(axis=0)
                clusters.append((np.sort(members), 2 * votes > votes.max()))
                firsts.append(edges[at])
        return clusters, labels, parents[: len(clusters)].copy()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = False
        return tags


def _parting_variance(variances: Floats) -> float:
    """Otsu's threshold on the logarithms; infinite if it parts nothing that is clearly apart."""
    if variances.size < 2 or not variances.any():
        return math.inf
    # Anything a hundred times thinner than the wide ones is just thin, exact zeros included.
    wide = np.quantile(variances[variances > 0], 0.9, method="lower")
    logs = np.log(np.clip(np.sort(variances, axis=None), 1e-4 * wide, wide) / wide)
    below = np.arange(1, len(logs))
    thin = logs.cumsum()[:-1] / below
    contrast = (logs.sum() - thin * below) / below[::-1] - thin
    cut = np.argmax(below * below[::-1] * contrast**2)
    if contrast[cut] < math.log(_LEAST_CONTRAST):
        return math.inf
    return float(wide * math.exp(thin[cut] + contrast[cut] / 2))


def _usual_gap(variances: Floats, alpha: float) -> float:
    """Clearly more than a row's distance to its neighbours, in the columns that it prefers."""
    counts = (variances < alpha).sum(axis=1)
    thickness = np.sqrt(np.where(variances < alpha, variances, 0).sum(axis=1))[counts > 0]
    # The more columns, the less such distances vary.
    return float(np.median(thickness * (1 + 4 / counts[counts > 0]))) if len(thickness) else 0
