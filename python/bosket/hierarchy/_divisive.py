from dataclasses import KW_ONLY
from typing import Annotated, ClassVar, Literal, Self

from bosket._distance import Distance
from bosket._estimator import fits, parameters
from bosket._parameters import CHOICE, RANDOM_STATE
from bosket._random import draw_seed
from bosket._state import learnt
from bosket._typing import Data, RandomStateLike, is_sparse
from bosket.hierarchy._engines import CoreHierarchy, DivisiveEngine
from bosket.hierarchy._model import HierarchyModel


@parameters
class DivisiveClustering(HierarchyModel):
    """Hierarchical clustering that repeatedly splits the widest cluster.

    "diana" is DIANA, as R's `cluster::diana` computes it. The sample with the greatest mean
    distance to the others starts a splinter group, and others follow one by one while they are
    nearer to it on average. It takes quadratic time, linear memory and any metric.

    "bisecting" splits by 2-means, the best of three initialisations, in about O(n log n) time. It
    needs dense data and the Euclidean or cosine metric.

    Parameters
    ----------
    n_clusters : int or None, default=2
        The number of clusters in `labels_`. It must be None if `distance_threshold` is given.
    metric : str, Gower or callable, default="euclidean"
        The distance: any metric of `bosket.metrics.pairwise_distances`. With "precomputed", X is a
        square matrix of distances.
    distance_threshold : float, default=None
        Clusters of this height or more are split. For "diana" the height is the diameter. For
        "bisecting" it is `sqrt(2 * inertia)`, which for two samples is their distance.
    n_jobs : int, default=None
        The number of threads. None uses all cores.
    method : {"diana", "bisecting"}, default="diana"
        How a cluster is split.
    random_state : int or RandomState, default=None
        Seeds the initialisations of "bisecting". Pass an int for reproducible results.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        The cluster of each training sample. Clusters are numbered in the order of their first
        sample.
    n_clusters_ : int
        The number of clusters found.
    linkage_matrix_ : ndarray of shape (n_samples - 1, 4)
        The splits in reverse order, in SciPy's format.
    divisive_coefficient_ : float
        The mean of `1 - h(i) / H`, where h(i) is the height of the last cluster that sample i
        shares with another, and H that of the root. Values near 1 show a clear structure. It is 0
        if all samples are equal.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those features, if X had names that are all strings.

    See Also
    --------
    AgglomerativeClustering : A hierarchy built bottom-up.
    bosket.plot.dendrogram : Draws the hierarchy.

    References
    ----------
    Kaufman, L. and Rousseeuw, P. J. (1990). Finding Groups in Data: An Introduction to Cluster
    Analysis. Wiley.

    Steinbach, M., Karypis, G. and Kumar, V. (2000). A comparison of document clustering techniques.
    KDD Workshop on Text Mining.

    Examples
    --------
    >>> model = DivisiveClustering(None, distance_threshold=3).fit([[0], [1], [5], [7], [20]])
    >>> model.labels_.tolist(), round(model.divisive_coefficient_, 2)
    ([0, 0, 1, 1, 2], 0.74)
    """

    _: KW_ONLY
    method: Annotated[Literal["diana", "bisecting"], CHOICE] = "diana"
    random_state: Annotated[RandomStateLike, RANDOM_STATE] = None

    _engine: ClassVar[DivisiveEngine] = CoreHierarchy()

    divisive_coefficient_: float = learnt()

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
