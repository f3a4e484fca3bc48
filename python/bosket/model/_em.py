"""Fitting a mixture: the starts, and the runs of EM from them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.random import RandomState
from sklearn.utils import check_random_state

from bosket._data import check_cluster_count, check_columns_of_start
from bosket._estimator import Estimator
from bosket._memory import require_memory
from bosket._random import draw_seed
from bosket._typing import Data, Floats, RandomStateLike
from bosket.model import _gaussians as gaussians
from bosket.model._gaussians import KINDS, LAYOUTS, CollapseError, Mixture
from bosket.model._hierarchical_start import Hierarchy
from bosket.model._mixture_engines import Estimates, LocalSample, Sample, attempt, only
from bosket.model._selection import ROUNDING, Run, likeliest

_PILOT_STEPS = 20
# Of the tolerance, in a search: it would leave more of a climb than parts the models' BICs.
_FINER = 0.1
_KMEANS_STEPS, _KMEANS_TOLERANCE = 300, 1e-4


AnySample = TypeVar("AnySample", bound=Sample)
Outcome = Run[Mixture] | CollapseError
Fit = tuple[int, str, Outcome]  # the number of Gaussians, and their kind


class Start(NamedTuple):
    mixture: Mixture | CollapseError
    margin: float = ROUNDING  # by which its run must beat those of the earlier starts


class Given(NamedTuple):
    """The parts of the start that the user has set."""

    model: Estimator  # whose columns the means must have
    weights: Data | None
    means: Data | None
    precisions: Data | None


@dataclass(frozen=True)
class EM:
    covariance_type: str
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

    def best_runs(self, sample: Sample, counts: Sequence[int]) -> list[Fit]:
        """For each number of Gaussians and each covariance model. All starts run side by side."""
        n, d = sample.shape
        check_cluster_count(counts[-1], n, "n_components")
        kinds = self.kinds(d)
        size = sum(d if kind[2] == "I" else d * d for kind in kinds)
        require_memory(
            8 * sum(counts) * size * (7 + 3 * self.n_starts),
            f"Fitting {sum(counts) * len(kinds):,} covariances in {d:,} features",
            "Use covariance_type='diag', or fewer features.",
        )
        starts = dict(self._starts(sample.filled(), counts, kinds))
        runs = self.likeliest_of_each(sample, [*starts.values()])
        return [(k, kind, run) for (k, kind), run in zip(starts, runs, strict=True)]

    def kinds(self, d: int) -> Sequence[str]:
        if self.covariance_type != "auto":
            return [LAYOUTS.get(self.covariance_type, self.covariance_type)]
        return KINDS if d > 1 else KINDS[:2]

    def likeliest_of_each(
        self, sample: Sample, groups: Sequence[Sequence[Start]], before: float = -math.inf
    ) -> list[Outcome]:
        """Of each group of starts. A start that collapses is passed over."""
        mixtures = [start.mixture for group in groups for start in group]
        sound = [each for each in mixtures if isinstance(each, Mixture)]
        steps, aim = (
            sample.steps(),
            self.tolerance * (_FINER if self.covariance_type == "auto" else 1),
        )
        endings = iter(steps.em_each(sound, self.max_iter, aim, self.reg_covar, before))

        def outcome(start: Mixture | CollapseError) -> Outcome:
            if isinstance(start, CollapseError):
                return start
            if isinstance(ending := next(endings), CollapseError):
                return ending
            estimates, history, converged = ending
            converged = converged or bool((abs(np.diff(history[-2:])) < self.tolerance).any())
            run = Run(start.updated(estimates), history, converged)
            if self.verbose:
                print(
                    f"{len(start.means)} components, {start.kind}: mean log-likelihood "
                    f"{run.lower_bound:.10g} after {len(run.history)} iterations"
                )
            return run

        outcomes, best = map(outcome, mixtures), []
        for group in groups:
            own = [*islice(outcomes, len(group))]
            runs = [each for each in own if isinstance(each, Run)]
            margins = [
                s.margin for s, each in zip(group, own, strict=True) if isinstance(each, Run)
            ]
            best.append(likeliest(runs, margins) if runs else own[-1])
        return best

    def _starts(
        self, sample: Sample, counts: Sequence[int], kinds: Sequence[str]
    ) -> Iterator[tuple[tuple[int, str], list[Start]]]:
        hierarchy, random = None, check_random_state(self.random_state)
        is_free = all(part is None for part in self.given[1:])
        for k in counts:
            starts: dict[str, list[Start]] = {kind: [] for kind in kinds}
            if self.covariance_type != "auto":
                random = check_random_state(self.random_state)  # as for this k alone
                starts[kinds[0]] = self.drawn(sample, k, kinds[0], random)
            if is_free and self.covariance_type not in LAYOUTS and isinstance(sample, LocalSample):
                if self.noise_box is not None:
                    clean = self._without_noise(sample, k, kinds[-1], random, self.units)
                    hierarchy = Hierarchy(clean, draw_seed(random))
                hierarchy = hierarchy or Hierarchy(sample, draw_seed(random))
                level = self._of_each(kinds, hierarchy.estimates(k, kinds, self.reg_covar))
                starts = {kind: [*own, level[kind]] for kind, own in starts.items()}
            yield from (((k, kind), starts[kind]) for kind in kinds)

    def from_clusters(self, sample: LocalSample, mixture: Mixture) -> dict[str, Start]:
        """For each covariance model, the M step on the clusters that a mixture finds."""
        labels, kinds = sample.posterior(mixture)[0], self.kinds(sample.shape[1])
        if mixture.has_noise and labels.max() >= 0:
            sample, _ = sample.without(mixture, np.arange(len(mixture.weights)) == 0)
        steps = sample.steps()
        estimates = steps.from_labels(np.maximum(labels, 0), mixture.means, kinds, self.reg_covar)
        return self._of_each(kinds, estimates)

    def _of_each(
        self, kinds: Sequence[str], estimates: list[Estimates | CollapseError]
    ) -> dict[str, Start]:
        return {
            kind: Start(each if isinstance(each, CollapseError) else self._mixture(kind, each))
            for kind, each in zip(kinds, estimates, strict=True)
        }

    def drawn(self, sample: Sample, k: int, kind: str, random: RandomState) -> list[Start]:
        """The starts of `init_params`, from rows without missing cells."""
        starts = [
            Start(attempt(self._start, sample, k, kind, random, None)) for _ in range(self.n_starts)
        ]
        if self.units is not None and k > 1 and kind[1] != "I":
            start = attempt(self._start, sample, k, kind, random, self.units)
            starts.append(Start(start, max(self.tolerance, ROUNDING)))
        return starts

    def _start(
        self, sample: Sample, k: int, kind: str, random: RandomState, units: Floats | None
    ) -> Mixture:
        given, d, has_noise = self.given, sample.shape[1], self.noise_box is not None
        if any(part is None for part in given):
            sample = self._without_noise(sample, k, kind, random, units) if has_noise else sample
            _, shares, means, covariances, _ = self._guess(sample, k, kind, random, units)
        if given.weights is not None:
            shares = gaussians.read_starting_weights(given.weights, k, noise=has_noise)
        if given.means is not None:
            check_columns_of_start(given.means, given.model, "means_init")
            means = gaussians.read_start(given.means, "means_init", (k, d))
        if given.precisions is not None:
            name = self.covariance_type
            covariances = gaussians.read_starting_precisions(given.precisions, name, k, d)
        return Mixture(kind, shares, means, covariances).in_box(self.noise_box)

    def _without_noise(
        self, sample: AnySample, k: int, kind: str, random: RandomState, units: Floats | None
    ) -> AnySample:
        """Less the rows that are noise even with Gaussians to spare.

        A start from all rows would spend Gaussians on the noise, and EM seldom wins them back.
        """
        n, d = sample.shape
        try:
            pilot = self._guess(sample, min(2 * k + 2, n), kind, random, units)
            endings = sample.steps().em_each([pilot], _PILOT_STEPS, 0, self.reg_covar, -math.inf)
            pilot = pilot.updated(only(endings)[0])
            sizes = sample.counted(self.weight_type).sizes(pilot)
        except CollapseError:
            return sample
        # A spare Gaussian on a few stray rows is narrow enough to outbid the noise. In many columns
        # a true cluster may have few rows too, so these must also be far fewer than the average.
        stray = np.round(sizes) <= np.clip(sizes.sum() / (5 * len(pilot.means)), 1, d)
        stray[0] = True
        kept, count = sample.without(pilot, stray)
        return kept if count > k * d else sample

    def _guess(
        self, sample: Sample, k: int, kind: str, random: RandomState, units: Floats | None
    ) -> Mixture:
        seed = draw_seed(random)
        if units is None:
            return self._mixture(kind, self._estimate(sample, k, kind, self.reg_covar, seed))
        shares, means, scaled = self._estimate(
            sample.in_units(units), k, kind, self.reg_covar / units**2, seed
        )
        squares = units**2 if kind[2] == "I" else np.outer(units, units)
        covariances = (scaled.reshape(-1, *squares.shape) * squares).reshape(scaled.shape)
        return self._mixture(kind, (shares, means * units, covariances))

    def _mixture(self, kind: str, estimates: Estimates) -> Mixture:
        shares, means, covariances = estimates
        shares = shares if self.noise_box is None else gaussians.with_noise(shares)
        return Mixture(kind, shares, means, covariances).in_box(self.noise_box)

    def _estimate(
        self, sample: Sample, k: int, kind: str, reg_covar: Floats, seed: int
    ) -> Estimates:
        if self.method == "random":
            return sample.steps().at_random(k, seed, kind, reg_covar)
        points = sample.points()
        if self.method == "random_from_data":
            centers = points.random_centers(k, seed)
        else:
            centers = points.plusplus_centers(k, seed)
        if self.method == "kmeans":
            tolerance = _KMEANS_TOLERANCE * points.mean_variance()
            centers, labels, _, _ = points.lloyd(centers, _KMEANS_STEPS, tolerance)
        elif reg_covar.all():
            return np.full(k, 1 / k), centers, gaussians.diagonal_covariances(kind, k, reg_covar)
        else:  # where the first step from ever narrower Gaussians leads
            labels, _ = points.assign(centers, with_inertia=False)
        return only(sample.steps().from_labels(labels, centers, [kind], reg_covar))


def standard_units(variances: Floats) -> Floats | None:
    """Powers of 2 near the standard deviations, if these differ so that k-means ignores some."""
    deviations = np.sqrt(variances)
    if deviations.max() <= 10 * deviations.min(where=deviations > 0, initial=np.inf):
        return None
    return np.ldexp(1.0, np.frexp(deviations)[1]).astype(np.float64)
