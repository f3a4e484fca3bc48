"""Fitting a mixture: the starts, the runs of EM, and the choice among them."""

import math
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.random import RandomState
from sklearn.utils import check_random_state

from bosket._data import check_columns_of_start
from bosket._estimator import Estimator
from bosket._memory import require_memory
from bosket._random import draw_seed
from bosket._typing import Data, Floats, RandomStateLike
from bosket.model import _gaussians as gaussians
from bosket.model._gaussians import CollapseError, Mixture
from bosket.model._mixture_engines import Estimates, Sample

_PILOT_STEPS = 20
_KMEANS_STEPS, _KMEANS_TOLERANCE = 300, 1e-4


@dataclass(frozen=True)
class Run:
    """Where EM ended from one start."""

    mixture: Mixture
    factors: Floats
    history: list[float]
    converged: bool

    @property
    def lower_bound(self) -> float:
        return self.history[-1] if self.history else -math.inf


class Given(NamedTuple):
    """The parts of the start that the user has set."""

    model: Estimator  # whose columns the means must have
    weights: Data | None
    means: Data | None
    precisions: Data | None


@dataclass(frozen=True)
class EM:
    kind: str  # the covariance type
    reg_covar: Floats
    noise_box: Floats | None
    max_iter: int
    tolerance: float
    method: str  # of the start
    given: Given
    n_starts: int
    units: Floats | None  # of the columns, for one more start
    random_state: RandomStateLike
    weight_type: str
    verbose: int

    def select(self, sample: Sample) -> tuple[Run, dict[str, list[Any]]]:
        """The run of lowest BIC, to which a covariance that rests on too few rows adds nothing."""
        if any(part is not None for part in self.given[1:]):
            raise ValueError(
                "n_components='auto' takes no weights_init, means_init or precisions_init."
            )
        too_few = {"full": sample.shape[1], "tied": 0}.get(self.kind, 1)
        counted = sample.counted(self.weight_type)
        table: list[list[Any]] = []
        best, lowest = None, math.inf
        for k in range(1, sample.shape[0] + 1):
            if k > 10 and best is not None and len(best.mixture.means) < k - 1:
                break
            try:
                run = self.best_run(sample, k)
            except CollapseError:
                if best is None:
                    raise
                table.append([k, math.nan, math.nan, math.nan, "collapsed"])
                continue
            total, count = counted.log_likelihood(run.mixture)
            thin = np.round(run.mixture.weights[:k] * count) <= too_few
            adjusted = bic = run.mixture.bic(total, count)
            note = "" if run.converged else "not converged"
            if k > 1 and thin.any():
                adjusted, note = math.nan, "too few rows in a component"
                if not thin.all():
                    with suppress(CollapseError):
                        wide = run.mixture.widened(thin)
                        adjusted = wide.bic(*counted.log_likelihood(wide))
            table.append([k, total, bic, adjusted, note])
            if best is None or adjusted < lowest:
                best, lowest = run, adjusted
        assert best is not None
        table[len(best.mixture.means) - 1][-1] = "chosen"
        names = ("n_components", "log_likelihood", "bic", "adjusted_bic", "note")
        return best, dict(zip(names, map(list, zip(*table, strict=True)), strict=True))

    def best_run(self, sample: Sample, k: int) -> Run:
        n, d = sample.shape
        if n < k:
            raise ValueError(f"n_samples={n} should be >= n_components={k}.")
        require_memory(
            10 * 8 * k * d * (d if self.kind in ("full", "tied") else 1),
            f"Fitting {k:,} covariances in {d:,} columns",
            "Use covariance_type='diag', or fewer columns.",
        )
        random, best, failure = check_random_state(self.random_state), None, None
        for units in [None] * self.n_starts + [self.units] * (self.units is not None and k > 1):
            try:
                run = self.run(sample, self._start(sample, k, random, units), -math.inf)
            except CollapseError as error:
                failure = error
                continue
            # Starts that reach one optimum may differ by rounding; the first is kept.
            margin = 1e-10 if units is None else max(self.tolerance, 1e-10)
            if best is None or run.lower_bound > best.lower_bound + margin:
                best = run
        if best is None:
            assert failure is not None
            raise failure
        return best

    def run(self, sample: Sample, start: Mixture, before: float) -> Run:
        steps = sample.steps()
        estimates, history, converged = steps.em(
            start, self.max_iter, self.tolerance, self.reg_covar, before
        )
        mixture = start.updated(estimates)
        run = Run(mixture, mixture.shaped(steps.precision_factors(mixture)), history, converged)
        if self.verbose:
            print(
                f"{len(start.means)} components: mean log-likelihood {run.lower_bound:.10g} after "
                f"{len(history)} steps"
            )
        return run

    def _start(self, sample: Sample, k: int, random: RandomState, units: Floats | None) -> Mixture:
        given, d, has_noise = self.given, sample.shape[1], self.noise_box is not None
        if any(part is None for part in given):
            sample = self._without_noise(sample, k, random, units) if has_noise else sample
            _, shares, means, covariances, _ = self._guess(sample, k, random, units)
        if given.weights is not None:
            shares = gaussians.read_starting_weights(given.weights, k, noise=has_noise)
        if given.means is not None:
            check_columns_of_start(given.means, given.model, "means_init")
            means = gaussians.read_start(given.means, "means_init", (k, d))
        if given.precisions is not None:
            covariances = gaussians.read_starting_precisions(given.precisions, self.kind, k, d)
        return Mixture(self.kind, shares, means, covariances).in_box(self.noise_box)

    def _without_noise(
        self, sample: Sample, k: int, random: RandomState, units: Floats | None
    ) -> Sample:
        """Less the rows that are noise even with Gaussians to spare.

        A start from all rows would spend Gaussians on the noise, and EM seldom wins them back.
        """
        n, d = sample.shape
        try:
            pilot = self._guess(sample, min(2 * k + 2, n), random, units)
            pilot = pilot.updated(
                sample.steps().em(pilot, _PILOT_STEPS, 0, self.reg_covar, -math.inf)[0]
            )
            sizes = sample.counted(self.weight_type).sizes(pilot)
        except CollapseError:
            return sample
        # A spare Gaussian on a few stray rows is narrow enough to outbid the noise. In many columns
        # a true cluster may have few rows too, so these must also be far fewer than the average.
        stray = np.round(sizes) <= np.clip(sizes.sum() / (5 * len(pilot.means)), 1, d)
        stray[0] = True
        kept, count = sample.without(pilot, stray)
        return kept if count > k * d else sample

    def _guess(self, sample: Sample, k: int, random: RandomState, units: Floats | None) -> Mixture:
        seed = draw_seed(random)
        if units is None:
            shares, means, covariances = self._estimate(sample, k, self.reg_covar, seed)
        else:
            scaled = self._estimate(sample.in_units(units), k, self.reg_covar / units**2, seed)
            squares = units**2 if self.kind == "diag" else np.outer(units, units)
            covariances = scaled[2].reshape(-1, *squares.shape) * squares
            shares, means = scaled[0], scaled[1] * units
            covariances = covariances.reshape(scaled[2].shape)
        shares = shares if self.noise_box is None else gaussians.with_noise(shares)
        return Mixture(self.kind, shares, means, covariances).in_box(self.noise_box)

    def _estimate(self, sample: Sample, k: int, reg_covar: Floats, seed: int) -> Estimates:
        if self.method == "random":
            return sample.steps().at_random(k, seed, self.kind, reg_covar)
        points = sample.points()
        if self.method == "random_from_data":
            centers = points.random_centers(k, seed)
        else:
            centers = points.plusplus_centers(k, seed)
        if self.method == "kmeans":
            tolerance = _KMEANS_TOLERANCE * points.mean_variance()
            centers, labels, _, _ = points.lloyd(centers, _KMEANS_STEPS, tolerance)
        elif reg_covar.all():
            return (
                np.full(k, 1 / k),
                centers,
                gaussians.diagonal_covariances(self.kind, k, reg_covar),
            )
        else:  # where the first step from ever narrower Gaussians leads
            labels, _ = points.assign(centers, with_inertia=False)
        return sample.steps().from_labels(labels, centers, self.kind, reg_covar)


def standard_units(variances: Floats) -> Floats | None:
    """Powers of 2 near the standard deviations, if these differ so that k-means ignores some."""
    deviations = np.sqrt(variances)
    if deviations.max() <= 10 * deviations.min(where=deviations > 0, initial=np.inf):
        return None
    return np.ldexp(1.0, np.frexp(deviations)[1]).astype(np.float64)
