from dataclasses import KW_ONLY
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from bosket._distance import EXPONENT, METRIC, MetricLike
from bosket._estimator import fits, needs_fit, parameters
from bosket._nearest import MetricClusterer
from bosket._parameters import DICT, N_JOBS, NONE, integer, one_of, real
from bosket._state import learnt
from bosket._typing import Data, Integers, Rows
from bosket.density._engines import Clustering, CoreDbscan, DbscanEngine


@parameters
class DBSCAN(MetricClusterer):
    """Clusters of any shape, as connected regions of high density (Ester and others 1996).

    A row is a *core* if at least `min_samples` rows, itself included, lie within `eps`. Cores
    within `eps` of each other share a cluster, and clusters are numbered by their first core row.
    Any other row is a *border* row of the lowest-numbered cluster that has a core within `eps`, or
    else *noise*. Memory is linear in the rows for any `eps`.

    Parameters
    ----------
    eps : float, default=0.5
        The largest distance between neighbours; in metres for `metric="geographic"`.
    min_samples : int, default=5
        The number, or total weight, of neighbours that makes a row a core.
    metric : str or callable, default="euclidean"
        Any metric of `bosket.metrics.pairwise_distances`. With "precomputed", X is a square matrix
        of distances; if it is sparse, absent pairs are far apart.
    metric_params : dict, default=None
        `p` for "minkowski", or arguments for a callable.
    algorithm, leaf_size
        Accepted for scikit-learn's sake and ignored: the search is chosen from the data.
    p : float, default=None
        The exponent for "minkowski". None is 2.
    n_jobs : int, default=None
        The number of threads. None uses all cores.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Each row's cluster; -1 for noise.
    core_sample_indices_ : ndarray of shape (n_cores,)
    components_ : ndarray or sparse matrix of shape (n_cores, n_features)
        A copy of the core rows. The model keeps no other training rows.
    roles_ : ndarray of shape (n_samples,)
        "core", "border" or "noise" for each row.
    n_features_in_, feature_names_in_
        As in scikit-learn.

    Examples
    --------
    >>> model = DBSCAN(eps=1.5, min_samples=3).fit([[1], [2], [3], [9]])
    >>> model.labels_.tolist(), model.roles_.tolist()
    ([0, 0, 0, -1], ['border', 'core', 'border', 'noise'])
    """

    eps: Annotated[float, real(0, ends="(]")] = 0.5
    _: KW_ONLY
    min_samples: Annotated[int, integer(1)] = 5
    metric: Annotated[MetricLike, METRIC] = "euclidean"
    metric_params: Annotated[dict[str, Any] | None, NONE | DICT] = None
    algorithm: Annotated[str, one_of("auto", "ball_tree", "kd_tree", "brute")] = "auto"
    leaf_size: Annotated[int, integer(1)] = 30
    p: Annotated[float | None, NONE | EXPONENT] = None
    n_jobs: Annotated[int | None, N_JOBS] = None

    _engine: ClassVar[DbscanEngine] = CoreDbscan()

    core_sample_indices_: Integers = learnt()
    components_: Rows = learnt(training_rows=True, needed_by=["predict"])

    @fits
    def fit(self, X: Data, y: object = None, sample_weight: Data | None = None) -> Self:
        """Find the clusters of X. A row of weight w counts as w neighbours; y is ignored."""
        self._adopt(self._engine.cluster(self, X, sample_weight, self.eps, self.min_samples))
        return self

    def fit_predict(self, X: Data, y: object = None, sample_weight: Data | None = None) -> Integers:
        """Fit, and return `labels_`."""
        return self.fit(X, sample_weight=sample_weight).labels_

    @needs_fit
    def predict(self, X: Data) -> Integers:
        """The lowest-numbered cluster with a core within `eps` of each row; -1 if there is none.

        On the training rows this is `labels_`. With "precomputed", X holds the distances to all
        training rows; a sparse X then gives `labels_` if it is symmetric and stores its diagonal.
        """
        rows = self._distance.read(X, self, reset=False, like=self.components_, open_edges=True)
        distance, cores = self._distance, self.core_sample_indices_
        if len(cores) == 0:
            return np.full(rows.shape[0], -1)
        predictor = self._native(
            lambda: self._engine.predictor(
                distance, self.components_, cores, self.labels_[cores], self.eps
            ),
            key=(distance, self.eps),
        )
        return distance.measurable(rows).labels(predictor)

    @property
    @needs_fit
    def roles_(self) -> NDArray[np.str_]:
        roles = np.where(self.labels_ < 0, "noise", "border")
        roles[self.core_sample_indices_] = "core"
        return roles

    def _adopt(self, found: Clustering) -> None:
        self.labels_, self.core_sample_indices_ = found.labels, found.core_indices
        self.components_ = found.core_rows
