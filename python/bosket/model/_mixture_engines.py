"""What a mixture asks of an engine, and the core's answers."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Protocol, Self, TypeAlias

import numpy as np

from bosket import _core
from bosket._data import read_counts, read_rows, read_weights
from bosket._distance import Distance
from bosket._estimator import Estimator
from bosket._typing import Booleans, Data, Floats, Integers, Reals
from bosket.model._gaussians import Mixture, bounding_box
from bosket.partition._engines import CoreMeans, Observations

# The weights, the means and the covariances.
Estimates: TypeAlias = tuple[Floats, Floats, Floats]
SQUARED = Distance("sqeuclidean")


class Steps(Protocol):
    """The E and M steps on weighted rows. `reg_covar` is added to the variances."""

    def from_labels(
        self, labels: Integers, centers: Floats, kind: str, reg_covar: Floats
    ) -> Estimates:
        """The M step for the rows' nearest centres."""

    def at_random(self, gaussians: int, seed: int, kind: str, reg_covar: Floats) -> Estimates: ...

    def em(
        self,
        mixture: Mixture,
        max_iter: int,
        tolerance: float,
        reg_covar: Floats,
        log_likelihood: float,
    ) -> tuple[Estimates, list[float], bool]:
        """Also the mean log-likelihood before each M step, and whether it has settled."""

    def precision_factors(self, mixture: Mixture) -> Floats: ...


class LocalSteps(Steps, Protocol):
    def posterior(
        self, mixture: Mixture, with_probabilities: bool
    ) -> tuple[Integers, Floats, Floats]:
        """The labels, the log densities and the responsibilities."""


class Sample(Protocol):
    """Weighted rows, in memory or on a cluster."""

    @property
    def shape(self) -> tuple[int, int]: ...

    def steps(self) -> Steps: ...

    def points(self) -> Observations[Integers]: ...

    def bounding_box(self) -> Floats: ...

    def in_units(self, units: Floats) -> Self: ...

    def counted(self, weight_type: str) -> Self:
        """With the weights as numbers of observations."""

    def without(self, mixture: Mixture, dropped: Booleans) -> tuple[Self, int]:
        """With weight 0 in some components, the noise first; and how many rows still have one."""

    def sizes(self, mixture: Mixture) -> Floats:
        """Of the noise, and then of each Gaussian."""

    def log_likelihood(self, mixture: Mixture) -> tuple[float, float]:
        """Its sum, and that of the weights."""

    def labels(self, model: Estimator, mixture: Mixture) -> Integers: ...


class MixtureEngine(ABC):
    @abstractmethod
    def steps(self, rows: Reals, weights: Floats | None) -> LocalSteps: ...

    @abstractmethod
    def observe(
        self, loss: Distance, rows: Reals, weights: Floats | None
    ) -> Observations[Integers]: ...

    def read(self, model: Estimator, X: Data, weights: Data | None, reset: bool) -> Sample:
        rows = read_rows(X, model, reset=reset, accept_sparse=False)
        return LocalSample(self, rows, read_weights(weights, len(rows)))


class CoreMixture(CoreMeans, MixtureEngine):
    def steps(self, rows: Reals, weights: Floats | None) -> LocalSteps:
        return _core.MixtureRows(rows, weights)


@dataclass(frozen=True)
class LocalSample:
    engine: MixtureEngine
    rows: Reals
    weights: Floats | None

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), self.rows.shape[1]

    def steps(self) -> Steps:
        return self.engine.steps(self.rows, self.weights)

    def points(self) -> Observations[Integers]:
        return self.engine.observe(SQUARED, self.rows, self.weights)

    def bounding_box(self) -> Floats:
        return bounding_box(self.rows, self.weights)

    def in_units(self, units: Floats) -> Self:
        return replace(self, rows=self.rows / units.astype(self.rows.dtype))

    def counted(self, weight_type: str) -> Self:
        return replace(self, weights=read_counts(self.weights, len(self.rows), weight_type))

    def without(self, mixture: Mixture, dropped: Booleans) -> tuple[Self, int]:
        is_dropped = dropped[self._posterior(mixture)[0] + 1]
        kept = np.where(is_dropped, 0, 1.0 if self.weights is None else self.weights)
        return replace(self, weights=kept), int(np.count_nonzero(kept))

    def sizes(self, mixture: Mixture) -> Floats:
        positions = self._posterior(mixture)[0] + 1
        return np.bincount(positions, self.weights, len(mixture.means) + 1).astype(np.float64)

    def log_likelihood(self, mixture: Mixture) -> tuple[float, float]:
        values, weights = self._posterior(mixture)[1], self.weights
        if weights is None:
            return float(values.sum()), len(values)
        return float((values[weights > 0] * weights[weights > 0]).sum()), float(weights.sum())

    def labels(self, model: Estimator, mixture: Mixture) -> Integers:
        return self._posterior(mixture)[0]

    def _posterior(self, mixture: Mixture) -> tuple[Integers, Floats, Floats]:
        return self.engine.steps(self.rows, None).posterior(mixture, False)
