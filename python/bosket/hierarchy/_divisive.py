from dataclasses import KW_ONLY
from typing import Annotated, ClassVar, Self

from bosket._distance import Distance
from bosket._estimator import fits, parameters
from bosket._parameters import RANDOM_STATE, one_of
from bosket._random import draw_seed
from bosket._state import learnt
from bosket._typing import Data, RandomStateLike, is_sparse
from bosket.hierarchy._engines import CoreHierarchy, DivisiveEngine
from bosket.hierarchy._model import HierarchyModel


@parameters
class DivisiveClustering(HierarchyModel):
    """A hierarchy built by splitting the widest cluster until single rows are left.

    "diana" is Kaufman and Rousseeuw's method, as R's `cluster::diana` computes it: the most
    distant member starts a splinter group, and the others follow one by one while they are nearer
    to it on average. It takes quadratic time, linear memory and any metric.

    "bisecting" splits by 2-means, the best of three starts, in about n log n time. It needs dense
    rows and the Euclidean or cosine metric.

    Parameters
    ----------
    n_clusters : int or None, default=2
        Where to cut for `labels_`. It must be None if `distance_threshold` is given.
    metric : str or callable, default="euclidean"
        Any metric of `bosket.metrics.pairwise_distances`.
    method : {"diana", "bisecting"}, default="diana"
    distance_threshold : float, default=None
        Clusters of this height or more are split. For "diana" the height is the diameter. For
        "bisecting" it is the square root of twice the inertia: for two rows, their distance.
    random_state : int, RandomState or None, default=None
        For the starts of "bisecting".
    n_jobs : int, default=None
        The number of threads. None uses all cores.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Clusters are numbered by their first row.
    linkage_matrix_ : ndarray of shape (n_samples - 1, 4)
        The splits in reverse, in SciPy's format.
    divisive_coefficient_ : float
        The mean over rows of 1 - (height of the last cluster it shares) / (height of all rows).
        Near 1, the structure is clear; it is 0 if all rows are equal.
    n_clusters_ : int
    n_features_in_, feature_names_in_
        As in scikit-learn.

    Examples
    --------
    >>> model = DivisiveClustering(None, distance_threshold=3).fit([[0], [1], [5], [7], [20]])
    >>> model.labels_.tolist(), round(model.divisive_coefficient_, 2)
    ([0, 0, 1, 1, 2], 0.74)
    """

    _: KW_ONLY
    method: Annotated[str, one_of("diana", "bisecting")] = "diana"
    random_state: Annotated[RandomStateLike, RANDOM_STATE] = None

    _engine: ClassVar[DivisiveEngine] = CoreHierarchy()

    divisive_coefficient_: float = learnt()

    @fits
    def fit(self, X: Data, y: object = None) -> Self:
        """Build the hierarchy of X; y is ignored."""
        rows = self._distance.read(X, self)
        self._check_level(rows)
        if self.method == "diana":
            self._adopt(rows, self._engine.diana(self._distance, rows))
        elif self._distance.name not in ("euclidean", "cosine") or is_sparse(rows):
            raise ValueError(
                "method='bisecting' needs dense rows, and metric='euclidean' or 'cosine'. For "
                "others, use method='diana'."
            )
        else:
            loss = Distance("cosine" if self._distance.name == "cosine" else "sqeuclidean")
            self._adopt(rows, self._engine.bisect(loss, rows, draw_seed(self.random_state)))

        heights = self.linkage_matrix_[:, 2]
        rows_shed = (self.linkage_matrix_[:, :2] < rows.shape[0]).sum(axis=1)
        last_shared = float((rows_shed * heights).sum()) / rows.shape[0]
        self.divisive_coefficient_ = 1 - last_shared / float(heights[-1]) if heights[-1] else 0.0
        return self
