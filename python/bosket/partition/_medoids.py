"""What KMedoids and CLARA share: the model of medoids."""

import warnings
from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags

from bosket import _core
from bosket._data import read_weights
from bosket._distance import METRIC, Distance, Measurable, MetricLike, tag_metric
from bosket._estimator import Estimator, fits, needs_fit
from bosket._memory import memory_limit, require_distances
from bosket._parameters import DICT, N_JOBS, NONE, RANDOM_STATE, Rule, integer, real
from bosket._typing import Data, Floats, Integers, Rows
from bosket.partition._means import finite_inertia


class MedoidsModel(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, Estimator):
    _rules: ClassVar[Mapping[str, Rule]] = {
        "n_clusters": integer(1),
        "metric": METRIC,
        "metric_params": NONE | DICT,
        "working_memory": real(0, ends="[]"),
        "random_state": RANDOM_STATE,
        "n_jobs": N_JOBS,
    }

    n_clusters: int
    metric: MetricLike
    metric_params: dict[str, Any] | None
    working_memory: float

    @fits
    def fit(self, X: Data, y: object = None, sample_weight: Data | None = None) -> Self:
        """Find the medoids of X; y is ignored.

        A row of weight w counts as w rows, so one of weight 0 is never a medoid.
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
        self.medoid_indices_ = part.numbers(self._find_medoids(part, weights))
        self.cluster_centers_ = whole[self.medoid_indices_]
        labels, distances = self._assign(rows)
        self.labels_ = part.spread(labels)
        self.inertia_ = finite_inertia(self._total(distances, weights))
        found = np.count_nonzero(np.bincount(labels))
        if found < self.n_clusters:
            warnings.warn(
                f"Some medoids coincide, so {found} of the {self.n_clusters} clusters have all the "
                "rows. X may have too few distinct rows.",
                ConvergenceWarning,
                stacklevel=3,
            )
        return self

    def fit_predict(self, X: Data, y: object = None, sample_weight: Data | None = None) -> Integers:
        """Fit, and return `labels_`."""
        return self.fit(X, sample_weight=sample_weight).labels_

    @needs_fit
    def predict(self, X: Data) -> Integers:
        """The nearest medoid of each row, and of equally near ones the lowest.

        On the training rows this is `labels_`. The model keeps the medoids and no other rows. With
        "precomputed", X holds the distances to all training rows. A row without any gets -1.
        """
        return self._read(X).labels(lambda rows: self._assign(rows)[0])

    @needs_fit
    def transform(self, X: Data) -> Floats:
        """The distance from each row to each medoid."""
        part, distance, count = self._read(X), self._distance, len(self.medoid_indices_)
        require_distances(part.size, count, "Use predict, or transform X in parts.")
        return part.distances(
            lambda rows: _core.pairwise_distances(distance.metric(rows), self._medoids()),
            count,
            distance.undefined,
        )

    @needs_fit
    def score(self, X: Data, y: object = None, sample_weight: Data | None = None) -> float:
        """The inertia of X about the fitted medoids, negated so that higher is better."""
        part = self._read(X).required()
        weights = part.weights(read_weights(sample_weight, part.size))
        return -finite_inertia(self._total(self._assign(part.rows)[1], weights))

    @abstractmethod
    def _find_medoids(self, part: Measurable, weights: Floats | None) -> Integers: ...

    def _assign(self, rows: Rows) -> tuple[Integers, Floats]:
        labels, _, distances = _core.two_nearest(self._distance.metric(rows), self._medoids())
        return labels, distances

    def _total(self, distances: Floats, weights: Floats | None) -> float:
        return _core.weighted_sum(distances, weights)

    def _medoids(self) -> _core.Metric:
        return self._distance.metric(self.cluster_centers_, self.medoid_indices_)

    def _read(self, X: Data) -> Measurable:
        distance = self._distance
        return distance.measurable(distance.read(X, self, reset=False, like=self.cluster_centers_))

    @property
    def _distance(self) -> Distance:
        return Distance.for_estimator(self)

    @property
    def _budget(self) -> float:
        return min(self.working_memory * 2**20, memory_limit() / 2)

    @property
    def _n_features_out(self) -> int:
        return len(self.medoid_indices_)

    def __sklearn_tags__(self) -> Tags:
        tags = tag_metric(super().__sklearn_tags__(), self.metric, sparse_distances=False)
        tags.transformer_tags.preserves_dtype = ["float64"]
        return tags
