"""What KMeans and MiniBatchKMeans share: the start, and the model of centres."""

import math
from collections.abc import Callable
from typing import Any, ClassVar, Literal, TypeAlias

import numpy as np
from sklearn.utils import Tags

from bosket._bases import ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from bosket._data import (
    as_dense,
    check_cluster_count,
    check_columns_of_start,
    read_rows,
    read_weights,
)
from bosket._distance import Distance, Measurable
from bosket._estimator import Estimator, needs_fit
from bosket._memory import require_distances, require_memory
from bosket._random import draw_seed
from bosket._state import learnt
from bosket._typing import Data, Floats, Integers, RandomStateLike, Rows, Shaped
from bosket._warn import warn
from bosket.partition._engines import CoreMeans, LocalObservations, MeansEngine, Observations

Init: TypeAlias = Literal["k-means++", "random"] | Callable[..., Any] | Data


class MeansModel(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, Estimator):
    _engine: ClassVar[MeansEngine] = CoreMeans()

    n_clusters: int
    init: Init
    n_init: int | str
    tol: float
    verbose: int
    metric: str
    random_state: RandomStateLike
    max_iter: int

    cluster_centers_: Floats = learnt()
    labels_: Integers = learnt(optional=True)
    inertia_: float = learnt(optional=True)
    n_iter_: int = learnt(optional=True)

    @needs_fit
    def predict(self, X: Data) -> Integers:
        """Assign each sample to its nearest centre.

        Ties go to the lowest index. On the training data this gives `labels_`. The model keeps no
        training samples.

        Parameters
        ----------
        X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
            The samples. The columns of a data frame are matched by name.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
            The index of each sample's centre. Under the cosine metric, a sample of zeros gets -1.
        """
        return self._read(X, reset=False).labels(
            lambda rows: self._observe(rows, None).assign(self.cluster_centers_, False)[0]
        )

    def fit_predict(self, X: Data, y: object = None, sample_weight: Data | None = None) -> Integers:
        """Find the centres and return the cluster of each sample.

        Parameters
        ----------
        X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
            The samples.
        y : ignored
            Accepted so that the estimator works in a pipeline.
        sample_weight : array-like of shape (n_samples,), default=None
            Non-negative weights. A sample of weight w counts as w copies of itself.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
            The cluster of each sample.
        """
        self.fit(X, sample_weight=sample_weight)
        return self.labels_ if hasattr(self, "labels_") else self.predict(X)

    def fit_transform(self, X: Data, y: object = None, sample_weight: Data | None = None) -> Floats:
        """Find the centres and return the distance from each sample to each of them.

        Parameters
        ----------
        X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
            The samples.
        y : ignored
            Accepted so that the estimator works in a pipeline.
        sample_weight : array-like of shape (n_samples,), default=None
            Non-negative weights. A sample of weight w counts as w copies of itself.

        Returns
        -------
        distances : ndarray of shape (n_samples, n_clusters)
            Euclidean distances, or cosine distances under the cosine metric.
        """
        distances: Floats = self.fit(X, sample_weight=sample_weight).transform(X)
        return distances

    @needs_fit
    def transform(self, X: Data) -> Floats:
        """Compute the distance from each sample to each centre.

        Parameters
        ----------
        X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
            The samples. The columns of a data frame are matched by name.

        Returns
        -------
        distances : ndarray of shape (n_samples, n_clusters)
            Euclidean distances, or cosine distances under the cosine metric.
        """
        part, centers = self._read(X, reset=False), self.cluster_centers_
        require_distances(part.size, len(centers), "Use predict, or transform X in parts.")

        def measure(rows: Rows) -> Floats:
            if self.metric == "cosine":
                return self._observe(rows, None).distances(centers)
            return self._engine.euclidean_distances(rows, centers)

        return part.distances(measure, len(centers), self._loss.undefined)

    @needs_fit
    def score(self, X: Data, y: object = None, sample_weight: Data | None = None) -> float:
        """Compute the negative inertia of X about the fitted centres.

        Parameters
        ----------
        X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
            The samples. The columns of a data frame are matched by name.
        y : ignored
            Accepted so that the estimator works in a pipeline.
        sample_weight : array-like of shape (n_samples,), default=None
            Non-negative weights. None gives every sample a weight of 1.

        Returns
        -------
        score : float
            Minus the inertia, so that higher is better.
        """
        part, weights = self._read_weighted(X, sample_weight, reset=False)
        data = self._observe(part.rows, weights)
        return -finite_inertia(data.assign(self.cluster_centers_, with_inertia=True)[1])

    def _read(self, X: Data, *, reset: bool) -> Measurable:
        return self._loss.measurable(read_rows(X, self, reset=reset))

    def _read_weighted(
        self, X: Data, sample_weight: Data | None, *, reset: bool
    ) -> tuple[Measurable, Floats | None]:
        part = self._read(X, reset=reset).required()
        return part, part.weights(read_weights(sample_weight, part.size))

    def _observe(self, rows: Rows, weights: Floats | None) -> LocalObservations:
        return self._engine.observe(self._loss, rows, weights)

    @property
    def _loss(self) -> Distance:
        return Distance("cosine" if self.metric == "cosine" else "sqeuclidean")

    def _check_size(self, rows: Shaped) -> None:
        check_cluster_count(self.n_clusters, rows.shape[0])
        require_memory(
            5 * 8 * self.n_clusters * rows.shape[1],
            f"Fitting {self.n_clusters:,} centres in {rows.shape[1]:,} features",
            "Use fewer clusters or fewer features.",
        )

    def _count_starts(self, random_starts: int) -> int:
        if isinstance(self.init, str) or callable(self.init):
            automatic = random_starts if callable(self.init) or self.init == "random" else 1
            return automatic if isinstance(self.n_init, str) else self.n_init
        if self.n_init not in ("auto", 1):
            message = f"init gives the centres, so there is one run and not n_init={self.n_init}."
            warn(message, RuntimeWarning)
        return 1

    def _tolerance(self, data: Observations[object]) -> float:
        variance = data.mean_variance() if self.tol else 0.0
        # Among unit vectors, so small a variance is all rounding.
        return 0.0 if self.metric == "cosine" and variance < 1e-14 else self.tol * variance

    def _start(
        self, rows: Shaped, data: Observations[object], random: np.random.RandomState
    ) -> Floats:
        if isinstance(self.init, str):
            choose = data.random_centers if self.init == "random" else data.plusplus_centers
            return choose(self.n_clusters, draw_seed(random))
        given: Any = self.init
        if callable(given):
            given = given(rows, self.n_clusters, random_state=random)
        check_columns_of_start(given, self, "init")
        given = read_rows(given, reset=False, name="init")
        if given.shape != (self.n_clusters, rows.shape[1]):
            raise ValueError(
                f"init has shape {given.shape}, but must have n_clusters={self.n_clusters} rows "
                f"and the {rows.shape[1]} features of X."
            )
        centers = as_dense(given).copy()
        if self.metric == "cosine":
            lengths = np.linalg.norm(centers, axis=1, keepdims=True)
            if not lengths.all():
                raise ValueError(f"Row {lengths.argmin()} of init is zero and has no direction.")
            centers /= lengths
        return centers

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def finite_inertia(inertia: float) -> float:
    if not math.isfinite(inertia):
        raise ValueError("The inertia is too large for float64. Rescale X or sample_weight.")
    return inertia
