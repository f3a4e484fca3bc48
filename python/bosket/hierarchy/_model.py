"""What the estimators that build a whole hierarchy share."""

from dataclasses import KW_ONLY
from typing import Annotated, ClassVar

import numpy as np

from bosket._data import check_cluster_count
from bosket._distance import METRIC, Measurable, MetricLike
from bosket._estimator import needs_fit, parameters
from bosket._merges import merges_up_to
from bosket._nearest import NearestRowClusterer
from bosket._parameters import N_JOBS, NONE, integer, real
from bosket._state import learnt
from bosket._typing import Floats, Integers, Rows
from bosket.hierarchy._engines import HierarchyEngine
from bosket.hierarchy._linkage import check_two_rows


@parameters
class HierarchyModel(NearestRowClusterer):
    n_clusters: Annotated[int | None, NONE | integer(1)] = 2
    _: KW_ONLY
    metric: Annotated[MetricLike, METRIC] = "euclidean"
    distance_threshold: Annotated[float | None, NONE | real(0, ends="[]")] = None
    n_jobs: Annotated[int | None, N_JOBS] = None

    _engine: ClassVar[HierarchyEngine]

    linkage_matrix_: Floats = learnt()
    n_clusters_: int = learnt()

    @needs_fit
    def cut(self, n_clusters: int | None = None, *, height: float | None = None) -> Integers:
        """Cut the dendrogram at another level, without fitting again.

        Parameters
        ----------
        n_clusters : int, default=None
            The number of clusters. Give either this or `height`.
        height : float, default=None
            Keep the merges up to this height, inclusive.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
            The cluster of each training sample. Clusters are numbered in the order of their first
            sample.
        """
        n_rows = len(self.linkage_matrix_) + 1
        if height is not None and n_clusters is None:
            real(0, ends="[]").check("height", height)
            merges = merges_up_to(self.linkage_matrix_, height)
            return self._engine.cut(self.linkage_matrix_, merges)
        if n_clusters is None or height is not None:
            raise ValueError("Give either n_clusters or height.")
        check_cluster_count(n_clusters, n_rows)
        return self._engine.cut(self.linkage_matrix_, n_rows - n_clusters)

    def _check_level(self, rows: Rows) -> None:
        check_two_rows(rows.shape[0])
        self._distance.measurable(rows).whole("A hierarchy")
        if (self.n_clusters is None) == (self.distance_threshold is None):
            raise ValueError(
                "Exactly one of n_clusters and distance_threshold must be set, and the other None."
            )
        if self.n_clusters is not None:
            check_cluster_count(self.n_clusters, rows.shape[0])

    def _adopt(self, rows: Rows, linkage_matrix: Floats) -> None:
        self.linkage_matrix_ = linkage_matrix
        threshold = np.inf if self.distance_threshold is None else self.distance_threshold
        unmerged = int(np.count_nonzero(linkage_matrix[:, 2] >= threshold))
        self.n_clusters_ = self.n_clusters or unmerged + 1
        self.labels_ = self.cut(self.n_clusters_)
        self._keep_rows(Measurable(rows, rows.shape[0]))
