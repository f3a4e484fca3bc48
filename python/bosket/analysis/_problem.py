"""An estimator with its data, in a form that can be sampled, disturbed and fitted again."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from bosket._data import (
    NOMINAL,
    NUMERIC,
    Clusters,
    Schema,
    dense,
    positions_of,
    read_counts,
    read_weights,
    tick_boxes,
)
from bosket._distance import Distance, Gower
from bosket._job import job
from bosket._parameters import ARRAY
from bosket._typing import Booleans, Data, Floats, Integers, Rows, is_sparse
from bosket.density import DBSCAN
from bosket.hierarchy._model import HierarchyModel
from bosket.metrics._labelled import ignoring_unmeasurable
from bosket.metrics._silhouette import mean_silhouette
from bosket.model import GaussianMixture, LatentClasses
from bosket.partition import KMedoids
from bosket.spectral import Leiden, SpectralClustering
from bosket.subspace import PROCLUS

_MATRIX_ROWS = 5000  # 200 MB


def fit_labels(model: Any, X: Data, weights: Floats | None) -> Integers:
    """Fit, with the weights if the method takes any. They are numbers of rows by now."""
    if weights is not None and hasattr(model, "weight_type"):
        model.set_params(weight_type="frequency")
    weighted = weights is not None and has_fit_parameter(model, "sample_weight")
    return np.asarray(model.fit_predict(X, **({"sample_weight": weights} if weighted else {})))


def fits_gaps(estimator: Any) -> bool:
    """Whether it takes missing cells, though its Euclidean distance does not."""
    return isinstance(estimator, GaussianMixture)


def without_gaps(rows: Rows) -> Rows:
    """For the indices that need distances: a missing cell takes its column's mean."""
    if is_sparse(rows) or not (missing := np.isnan(values := dense(rows))).any():
        return rows
    means = np.nansum(values, axis=0) / np.maximum((~missing).sum(axis=0), 1)
    return np.where(missing, means, values)


def unwrap(estimator: Any, X: Data) -> tuple[Any, Data, list[Any]]:
    """A pipeline's last step, the rows that reach it, and the fitted steps before it."""
    if not isinstance(estimator, Pipeline):
        return estimator, X, []
    if len(estimator) == 1:
        return estimator[-1], X, []
    before = clone(estimator[:-1])
    return estimator[-1], before.fit_transform(X), before.steps


def for_encoded_rows(estimator: Any, schema: Schema) -> Any:
    """A copy of COBWEB or CLASSIT for rows that hold levels as numbers, and have no names."""
    copy = clone(estimator).set_params(categorical_features=schema.kinds != NUMERIC)
    if isinstance(acuity := getattr(copy, "acuity", None), dict):
        copy.acuity = {
            positions_of([name], schema.names, "acuity").pop(): each
            for name, each in acuity.items()
        }
    return copy


def without_outliers(labels: Integers, weights: Floats | None) -> Integers:
    """Clusters of one row, or of a negligible share, become noise: they score well on any index."""
    clusters = Clusters.read(labels, len(labels), weights)
    rows = clusters.counts
    least = min(0.01, 0.1 / max(len(clusters), 1)) * clusters.weights.sum()
    is_real = np.append((rows > 1) & (clusters.sizes >= least), False)
    return np.where(is_real[clusters.codes], clusters.codes, -1)


@dataclass(frozen=True)
class Problem:
    """A mixed table is held as numbers, with the estimator's Gower settings changed to match."""

    estimator: Any
    rows: Rows
    weights: Floats | None
    distance: Distance
    nominal: Booleans  # by column

    @classmethod
    def of(cls, estimator: Any, X: Data, sample_weight: Data | None, weight_type: str) -> "Problem":
        if not hasattr(estimator, "fit_predict"):
            raise TypeError(f"estimator must be a clusterer, not {type(estimator).__name__}.")
        estimator = clone(estimator)
        precomputed = get_tags(estimator).input_tags.pairwise
        distance = Distance("precomputed") if precomputed else Distance.for_estimator(estimator)
        if reads_levels := hasattr(estimator, "categorical_features"):
            distance = Distance.of(Gower(categorical_features=estimator.categorical_features))
        is_graph = isinstance(estimator, Leiden) and is_sparse(X)
        if precomputed and (is_graph or getattr(estimator, "affinity", "") == "precomputed"):
            raise ValueError(
                "Similarities give no distances to judge by. Pass the rows themselves."
            )
        distance, rows = distance.fitted_to(
            X, finite=not fits_gaps(estimator), sample_weight=sample_weight, weight_type=weight_type
        )
        nominal = np.zeros(rows.shape[1], bool)
        if (state := distance.gower_state) is not None:
            asymmetric, nominal = ~np.isnan(state["noes"]), state["schema"].kinds == NOMINAL
            if isinstance(estimator, LatentClasses):  # a level's code alone would show no tick
                ticks, rows = tick_boxes(dense(rows), state["schema"]), dense(rows).copy()
                rows[:, ticks] = ~np.isnan(rows[:, ticks])
            if reads_levels:
                estimator = for_encoded_rows(estimator, state["schema"])
            else:
                binary, coded = np.flatnonzero(asymmetric), np.flatnonzero(nominal & ~asymmetric)
                gower = Gower(state["weights"].tolist(), binary.tolist(), coded.tolist())
                estimator.set_params(metric=gower)
            nominal |= asymmetric
        weights = read_weights(sample_weight, rows.shape[0])
        if (
            weights is not None
            and not weights.all()
            and not has_fit_parameter(estimator, "sample_weight")
        ):
            raise ValueError(
                f"{type(estimator).__name__} takes no weights, so row {weights.argmin()} would "
                "shape it in spite of its weight of 0. Drop such rows."
            )
        if not isinstance(estimator, DBSCAN):  # its weights mean what they do in scikit-learn
            own = getattr(estimator, "weight_type", "auto")
            weights = read_counts(
                weights, rows.shape[0], own if weight_type == "auto" else weight_type
            )
        return cls(estimator, rows, weights, distance, nominal)

    def __len__(self) -> int:
        return int(self.rows.shape[0])

    @property
    def has_coordinates(self) -> bool:
        """Whether other rows can be made up for the estimator."""
        return not (self.distance.precomputed or is_sparse(self.rows) or self._has_links)

    @property
    def judged_rows(self) -> Rows:
        """As the indices take them."""
        return without_gaps(self.rows) if fits_gaps(self.estimator) else self.rows

    @property
    def asymmetric(self) -> Booleans:
        state = self.distance.gower_state
        return np.zeros_like(self.nominal) if state is None else ~np.isnan(state["noes"])

    @property
    def _has_links(self) -> bool:
        return ARRAY.allows(getattr(self.estimator, "connectivity", None))

    def subset(self, chosen: Integers) -> "Problem":
        rows = self.rows[chosen][:, chosen] if self.distance.precomputed else self.rows[chosen]
        estimator = clone(self.estimator)
        if self._has_links:
            estimator.connectivity = sparse.csr_array(estimator.connectivity)[chosen][:, chosen]
        weights = None if self.weights is None else self.weights[chosen]
        return replace(self, estimator=estimator, rows=rows, weights=weights)

    def as_chosen_by(self, fitted: Any) -> "Problem":
        """With the number of clusters and the covariance model that "auto" chose in that fit."""
        if not isinstance(fitted, GaussianMixture | LatentClasses | SpectralClustering):
            return self
        names = ("n_clusters", "n_components", "n_classes", "covariance_type")
        chosen = {
            name: getattr(fitted, f"{name}_") for name in names if vars(fitted).get(name) == "auto"
        }
        return replace(self, estimator=clone(self.estimator).set_params(**chosen))

    def sample(self, size: int, random: np.random.RandomState) -> "Problem":
        counted = np.arange(len(self)) if self.weights is None else np.flatnonzero(self.weights)
        counted = np.setdiff1d(counted, self.distance.measurable(self.judged_rows).dropped)
        return self.subset(np.sort(random.permutation(counted)[:size]))

    def measured(self) -> "Problem":
        """With Gower's distances in a matrix, if many fits can share it and it is not too large."""
        takes_matrix = (
            isinstance(self.estimator, KMedoids | HierarchyModel)
            and getattr(self.estimator, "connectivity", None) is None
        )
        if not (self.distance.gower and takes_matrix and len(self) <= _MATRIX_ROWS):
            return self
        if self.distance.measurable(self.rows).kept is not None:
            return self
        is_uneven = self.distance.completeness(self.rows) is not None
        if is_uneven and isinstance(self.estimator, KMedoids):  # a matrix hides nearly empty rows
            return self
        with job("distances", self.estimator.n_jobs):
            matrix = self.distance.between(self.rows, self.rows)
        estimator = clone(self.estimator).set_params(metric="precomputed")
        return replace(self, estimator=estimator, rows=matrix, distance=Distance("precomputed"))

    def fit(self, **params: Any) -> tuple[Any, Integers]:
        """A trial. Its warnings would repeat those of the fit that the user gets."""
        model = clone(self.estimator).set_params(**params)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return model, fit_labels(model, self.rows, self.weights)

    def silhouette(self, model: Any, labels: Integers, sample_size: int | None = None) -> float:
        """The mean over all rows, with noise and outliers as 0; NaN without two clusters."""
        rows, weights = ignoring_unmeasurable(self.distance, self.judged_rows, self.weights)
        clusters = Clusters.read(without_outliers(labels, weights), len(self), weights)
        if not 2 <= len(clusters) < clusters.individuals:
            return np.nan
        if isinstance(model, PROCLUS):
            # Distances over all columns would hide its clusters, so these are to the medoids.
            own, other = np.partition(model._distances(dense(self.rows)), 1, axis=1).T[:2]
            widths = (other - own) / np.where(other > 0, other, 1) * (clusters.codes >= 0)
            return float(np.average(widths, weights=clusters.weights))
        with job("silhouette", None, self.distance.function):
            return clusters.coverage * mean_silhouette(
                self.distance, rows, clusters, sample_size, 0
            )
