"""What KMedoids and CLARA share: the model of medoids."""

from abc import abstractmethod
from dataclasses import KW_ONLY, replace
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags

from bosket import _core
from bosket._bases import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from bosket._data import read_weights
from bosket._distance import METRIC, Measurable, MetricLike, tag_metric
from bosket._estimator import fits, needs_fit, parameters
from bosket._memory import require_distances
from bosket._nearest import MetricClusterer
from bosket._parameters import DICT, N_JOBS, NONE, RANDOM_STATE, integer, real
from bosket._state import learnt
from bosket._typing import Booleans, Data, Floats, Integers, RandomStateLike, Rows
from bosket._warn import warn
from bosket.partition._engines import CoreMedoids, MedoidsEngine, Population
from bosket.partition._means import finite_inertia


@parameters
class MedoidsModel(ClassNamePrefixFeaturesOutMixin, TransformerMixin, MetricClusterer):
    n_clusters: Annotated[int, integer(1)] = 8
    _: KW_ONLY
    metric: Annotated[MetricLike, METRIC] = "euclidean"
    metric_params: Annotated[dict[str, Any] | None, NONE | DICT] = None
    working_memory: Annotated[float, real(0, ends="[]")] = 1024
    random_state: Annotated[RandomStateLike, RANDOM_STATE] = None
    n_jobs: Annotated[int | None, N_JOBS] = None

    _engine: ClassVar[MedoidsEngine] = CoreMedoids()

    medoid_indices_: Integers = learnt()
    cluster_centers_: Rows = learnt()
    inertia_: float = learnt()
    _left_out: Integers = learnt(optional=True)  # the rows that the search did without

    @fits
    def fit(self, X: Data, y: object = None, sample_weight: Data | None = None) -> Self:
        """Find the medoids.

        Parameters
        ----------
        X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
            The samples or, with `metric="precomputed"`, the square matrix of their distances.
        y : ignored
            Accepted so that the estimator works in a pipeline.
        sample_weight : array-like of shape (n_samples,), default=None
            Non-negative weights. A sample of weight w counts as w copies of itself. One of weight 0
            is never a medoid.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        whole = self._distance.read(X, self, sample_weight=sample_weight)
        part = self._distance.measurable(whole).required()
        rows, weights = part.rows, part.weights(read_weights(sample_weight, part.size))
        counted = rows.shape[0] if weights is None else np.count_nonzero(weights)
        if counted < self.n_clusters:
            which = "" if weights is None else ", of positive sample_weight,"
            raise ValueError(
                f"n_samples={counted}{which} should be >= n_clusters={self.n_clusters}."
            )
        population = Population(self._distance, rows, weights, self.n_clusters, self.working_memory)
        self.medoid_indices_ = part.numbers(self._representative_medoids(population, part))
        self.cluster_centers_ = whole[self.medoid_indices_]
        labels, inertia = self._assign(rows, weights)
        self.labels_ = part.spread(labels)
        self.inertia_ = finite_inertia(inertia)
        found = np.count_nonzero(np.bincount(labels))
        if found < self.n_clusters:
            warn(
                f"Some medoids coincide, so {found} of the {self.n_clusters} clusters have all the "
                "rows. X may have too few distinct rows.",
                ConvergenceWarning,
            )
        return self

    def fit_predict(self, X: Data, y: object = None, sample_weight: Data | None = None) -> Integers:
        """Find the medoids and return `labels_`.

        Parameters
        ----------
        X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
            The samples or, with `metric="precomputed"`, the square matrix of their distances.
        y : ignored
            Accepted so that the estimator works in a pipeline.
        sample_weight : array-like of shape (n_samples,), default=None
            Non-negative weights. A sample of weight w counts as w copies of itself. One of weight 0
            is never a medoid.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
            The cluster of each sample.
        """
        return self.fit(X, sample_weight=sample_weight).labels_

    @needs_fit
    def predict(self, X: Data) -> Integers:
        """Assign each sample to its nearest medoid.

        Ties go to the lowest index. On the training data this gives `labels_`. The model keeps the
        medoids and no other training samples.

        Parameters
        ----------
        X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
            The samples or, with `metric="precomputed"`, their distances to the training samples.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
            The cluster of each sample, or -1 if the metric is undefined for it.
        """
        return self._read(X).labels(lambda rows: self._assign(rows, None)[0])

    @needs_fit
    def transform(self, X: Data) -> Floats:
        """Compute the distance from each sample to each medoid.

        Parameters
        ----------
        X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
            The samples or, with `metric="precomputed"`, their distances to the training samples.

        Returns
        -------
        distances : ndarray of shape (n_samples, n_clusters)
            The distances under the model's metric.
        """
        part, distance, count = self._read(X), self._distance, len(self.medoid_indices_)
        require_distances(part.size, count, "Use predict, or transform X in parts.")
        medoids = distance.metric(self.cluster_centers_, self.medoid_indices_)
        return part.distances(
            lambda rows: _core.pairwise_distances(distance.metric(rows), medoids),
            count,
            distance.undefined,
        )

    @needs_fit
    def score(self, X: Data, y: object = None, sample_weight: Data | None = None) -> float:
        """Compute the negative inertia of X about the fitted medoids.

        Parameters
        ----------
        X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
            The samples or, with `metric="precomputed"`, their distances to the training samples.
        y : ignored
            Accepted so that the estimator works in a pipeline.
        sample_weight : array-like of shape (n_samples,), default=None
            Non-negative weights. None gives every sample a weight of 1.

        Returns
        -------
        score : float
            Minus the inertia, so that higher is better.
        """
        part = self._read(X).required()
        weights = part.weights(read_weights(sample_weight, part.size))
        return -finite_inertia(self._assign(part.rows, weights)[1])

    @abstractmethod
    def _find_medoids(self, population: Population, part: Measurable) -> Integers: ...

    @property
    def _given_rows(self) -> Any:
        """Those that the user chose to start from."""
        return []

    def _representative_medoids(self, population: Population, part: Measurable) -> Integers:
        """Gower's distance skips missing values, so a nearly empty row is near to many others.

        While a medoid is such a row, the search is repeated without all of them.
        """
        distance, rows = population.distance, population.rows
        medoids = self._find_medoids(population, part)
        if (completeness := distance.completeness(rows)) is None:
            return medoids
        weights = np.ones(len(completeness)) if population.weights is None else population.weights
        left_out = np.zeros(len(weights), bool)
        while True:
            labels, _ = self._engine.assign(distance, rows, None, rows[medoids], medoids)
            empty = _nearly_empty(completeness, labels, weights)
            empty[np.isin(part.numbers(np.arange(len(empty))), self._given_rows)] = False
            left_out |= empty
            kept = np.where(left_out, 0.0, weights)
            if not empty[medoids].any() or np.count_nonzero(kept) < self.n_clusters:
                return medoids
            self._left_out = part.numbers(np.flatnonzero(left_out))
            medoids = self._find_medoids(replace(population, weights=kept), part)

    def _assign(self, rows: Rows, weights: Floats | None) -> tuple[Integers, float]:
        medoids = self.cluster_centers_, self.medoid_indices_
        return self._engine.assign(self._distance, rows, weights, *medoids)

    def _read(self, X: Data) -> Measurable:
        distance = self._distance
        return distance.measurable(distance.read(X, self, reset=False, like=self.cluster_centers_))

    @property
    def _n_features_out(self) -> int:
        return len(self.medoid_indices_)

    def __sklearn_tags__(self) -> Tags:
        return tag_metric(super().__sklearn_tags__(), self.metric, sparse_distances=False)


def _nearly_empty(completeness: Floats, labels: Integers, weights: Floats) -> Booleans:
    """The rows with under half as many values as the median row of their cluster.

    It is not the table's median, as a whole segment may have skipped most questions.
    """
    order = np.lexsort((completeness, labels))
    empty = np.zeros(len(labels), bool)
    for members in np.split(order, np.flatnonzero(np.diff(labels[order])) + 1):
        reached = weights[members].cumsum()
        median = completeness[members[np.searchsorted(reached, reached[-1] / 2)]]
        empty[members] = 2 * completeness[members] < median
    return empty
