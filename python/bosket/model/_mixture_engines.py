"""What a mixture asks of an engine, and the core's answers."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Protocol, Self, TypeAlias, TypeVar

import numpy as np

from bosket import _core
from bosket._data import read_counts, read_rows, read_weights, refuse_infinity
from bosket._distance import SQUARED, Distance
from bosket._estimator import Estimator
from bosket._passes import in_blocks, rows_in_a_block
from bosket._typing import Booleans, Data, Floats, Integers, Reals
from bosket.hierarchy._engines import HierarchyEngine
from bosket.model._gaussians import CollapseError, Mixture, bounding_box
from bosket.model._scales import Tally
from bosket.partition._engines import CoreMeans, Observations

# The weights, the means and the covariances.
Estimates: TypeAlias = tuple[Floats, Floats, Floats]
# Those, the mean log-likelihood before each M step, and whether it has settled.
Ending: TypeAlias = tuple[Estimates, list[float], bool]
# From rows, and whether the last is wanted, to the labels, log densities and responsibilities.
Posterior: TypeAlias = Callable[[Reals, bool], tuple[Integers, Floats, Floats]]

Result = TypeVar("Result")


class EmptyColumnError(ValueError):
    def __str__(self) -> str:
        return f"Column {self.args[0]!r} is missing in every row. Drop it."


def attempt(work: Callable[..., Result], *arguments: object) -> Result | CollapseError:
    try:
        return work(*arguments)
    except CollapseError as error:
        return error


def only(outcomes: Sequence[Result | CollapseError]) -> Result:
    if isinstance(outcome := outcomes[0], CollapseError):
        raise outcome
    return outcome


class Steps(Protocol):
    """The E and M steps on weighted rows. `reg_covar` is added to the variances."""

    def from_labels(
        self, labels: Integers, centers: Floats, kinds: Sequence[str], reg_covar: Floats, /
    ) -> list[Estimates | CollapseError]:
        """The M step of each kind for the rows' nearest centres."""

    def at_random(
        self, gaussians: int, seed: int, kind: str, reg_covar: Floats, /
    ) -> Estimates: ...

    def em_each(
        self,
        starts: Sequence[Mixture],
        max_iter: int,
        tolerance: float,
        reg_covar: Floats,
        log_likelihood: float,
        /,
    ) -> list[Ending | CollapseError]: ...

    def log_likelihoods(self, mixtures: Sequence[Mixture], /) -> Floats:
        """Three sums for each: its own, that of the likeliest components alone, and the weights'.

        They are NaN for a mixture that has collapsed.
        """

    def precision_factors(self, mixture: Mixture) -> Floats: ...


class Sample(Protocol):
    """Weighted rows, in memory or on a cluster."""

    @property
    def shape(self) -> tuple[int, int]: ...

    def steps(self) -> Steps: ...

    def points(self) -> Observations[Integers]: ...

    def bounding_box(self) -> Floats: ...

    def tally(self) -> Tally: ...

    def in_units(self, units: Floats) -> Self: ...

    def filled(self) -> Self:
        """With each column's mean in its missing cells, for a start."""

    def counted(self, weight_type: str) -> Self:
        """With the weights as numbers of observations."""

    def without(self, mixture: Mixture, dropped: Booleans) -> tuple[Self, int]:
        """With weight 0 in some components, the noise first; and how many rows still have one."""

    def sizes(self, mixture: Mixture) -> Floats:
        """Of the noise, and then of each Gaussian."""

    def labels(self, model: Estimator, mixture: Mixture) -> Integers: ...


class MixtureEngine(ABC):
    takes_gaps = True

    @abstractmethod
    def steps(self, rows: Reals, weights: Floats | None) -> Steps: ...

    @abstractmethod
    def posterior(self, mixture: Mixture) -> Posterior: ...

    @abstractmethod
    def observe(
        self, loss: Distance, rows: Reals, weights: Floats | None
    ) -> Observations[Integers]: ...

    @abstractmethod
    def agglomerate_gaussians(self, rows: Floats) -> Floats:
        """The linkage matrix of model-based agglomeration."""

    @abstractmethod
    def cut(self, linkage_matrix: Floats, merges: int) -> Integers: ...

    def read(self, model: Estimator, X: Data, weights: Data | None, reset: bool) -> Sample:
        rows = read_with_gaps(X, model, reset=reset)
        return LocalSample(self, rows, read_weights(weights, len(rows)))


class CoreMixture(CoreMeans, HierarchyEngine, MixtureEngine):
    def steps(self, rows: Reals, weights: Floats | None) -> Steps:
        return _core.MixtureRows(rows, weights, has_gaps=_has_gaps(rows))

    def posterior(self, mixture: Mixture) -> Posterior:
        factored = _core.FactoredMixture(mixture)
        return lambda rows, with_probabilities: factored.posterior(
            _core.MixtureRows(rows, None, has_gaps=_has_gaps(rows)), with_probabilities
        )

    def agglomerate_gaussians(self, rows: Floats) -> Floats:
        return _core.agglomerate_gaussians(rows)


def _has_gaps(rows: Reals) -> bool:
    return not math.isfinite(_core.largest_magnitude(rows))


def read_with_gaps(X: Data, model: Estimator, *, reset: bool) -> Reals:
    rows = read_rows(X, model, reset=reset, accept_sparse=False, finite=False)
    if _has_gaps(rows):
        refuse_infinity(rows, model._schema_.names)
    return rows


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

    def tally(self) -> Tally:
        return Tally.of(self.rows, self.weights)

    def filled(self) -> Self:
        if not _has_gaps(self.rows):
            return self
        absent = np.isnan(self.rows)
        weights = ~absent * (1.0 if self.weights is None else self.weights[:, None])
        if not (totals := weights.sum(axis=0)).all():
            raise EmptyColumnError(int(totals.argmin()))
        lowest = self.bounding_box()[0]  # so that a constant column stays one
        means = lowest + np.nansum((self.rows - lowest) * (weights / totals), axis=0)
        return replace(self, rows=np.where(absent, means, self.rows))

    def in_units(self, units: Floats) -> Self:
        rows, divisors = np.empty_like(self.rows), units.astype(self.rows.dtype)
        block = rows_in_a_block(len(units))
        in_blocks(len(rows), lambda at: np.divide(self.rows[at], divisors, rows[at]), block)
        return replace(self, rows=rows)

    def counted(self, weight_type: str) -> Self:
        return replace(self, weights=read_counts(self.weights, len(self.rows), weight_type))

    def without(self, mixture: Mixture, dropped: Booleans) -> tuple[Self, int]:
        is_dropped = dropped[self.posterior(mixture)[0] + 1]
        kept = np.where(is_dropped, 0, 1.0 if self.weights is None else self.weights)
        return replace(self, weights=kept), int(np.count_nonzero(kept))

    def sizes(self, mixture: Mixture) -> Floats:
        positions = self.posterior(mixture)[0] + 1
        return np.bincount(positions, self.weights, len(mixture.means) + 1).astype(np.float64)

    def labels(self, model: Estimator, mixture: Mixture) -> Integers:
        return self.posterior(mixture)[0]

    def posterior(self, mixture: Mixture) -> tuple[Integers, Floats, Floats]:
        return self.engine.posterior(mixture)(self.rows, False)
