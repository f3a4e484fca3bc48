"""The search among Gaussian mixtures, and how they are judged: BIC, its adjustments, and ICL."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from bosket._typing import Booleans, Floats
from bosket.model._em import EM, Fit, Outcome, Start
from bosket.model._gaussians import Mixture
from bosket.model._mixture_engines import LocalSample, Sample, only
from bosket.model._scales import Scale
from bosket.model._selection import (
    Candidate,
    Run,
    bic,
    lowest_bic,
    search_counts,
    tabulated,
)

_LEADERS = 4


def search(
    em: EM, sample: Sample, scales: list[Scale], n_components: int | str
) -> tuple[Run[Mixture], dict[str, list[Any]]]:
    """The run of lowest adjusted BIC, and the table of all."""
    if any(part is not None for part in em.given[1:]):
        raise ValueError("A search by 'auto' takes no weights_init, means_init or precisions_init.")
    counted = sample.counted(em.weight_type)
    outcomes: list[Outcome] = []

    def judge(counts: Sequence[int]) -> list[Candidate[Mixture]]:
        fits = em.best_runs(sample, counts)
        outcomes.extend(outcome for *_, outcome in fits)
        candidates = judged(counted, scales, fits)
        if em.covariance_type != "auto":
            return candidates
        assert isinstance(sample, LocalSample)
        leaders = [each.run for each in lowest_first(candidates)[:_LEADERS] if each.run]
        again = judged(counted, scales, restarted(em, sample, leaders))
        rivals = {_model(each): each for each in again}
        return [lowest_bic([each, rivals.get(_model(each), each)]) for each in candidates]

    if isinstance(n_components, str):
        candidates = search_counts(judge, sample.shape[0])
    else:
        candidates = judge([n_components])
    return lowest_bic(candidates).run or only(outcomes), tabulated(candidates)


def lowest_first(candidates: list[Candidate[Mixture]]) -> list[Candidate[Mixture]]:
    """In single precision, so that models which coincide keep their order."""
    bics = np.array([each.bic for each in candidates], np.float32)
    return [candidates[at] for at in bics.argsort(kind="stable")]


def _model(candidate: Candidate[Mixture]) -> tuple[int, str]:
    return candidate.count, candidate.entries["covariance_type"]


def restarted(em: EM, sample: LocalSample, leaders: list[Run[Mixture]]) -> list[Fit]:
    """Every model from the clusters of the best leader of each size; the leaders as usual too."""
    filled, random = sample.filled(), check_random_state(em.random_state)
    starts: dict[tuple[int, str], list[Start]] = {}
    for mixture in (run.model for run in leaders):
        if ((k := len(mixture.means)), mixture.kind) not in starts:
            starts |= {
                (k, kind): [each] for kind, each in em.from_clusters(filled, mixture).items()
            }
        starts[k, mixture.kind] += em.drawn(filled, k, mixture.kind, random)
    runs = em.likeliest_of_each(sample, [*starts.values()])
    return [(*model, run) for model, run in zip(starts, runs, strict=True)]


def judged(counted: Sample, scales: list[Scale], fits: Sequence[Fit]) -> list[Candidate[Mixture]]:
    """By a BIC to which neither a covariance of too few rows nor a scale's shape adds anything."""
    steps = counted.steps()
    mixtures = {at: run.model for at, (*_, run) in enumerate(fits) if isinstance(run, Run)}
    sums = dict(zip(mixtures, steps.log_likelihoods([*mixtures.values()]).tolist(), strict=True))
    thin = {at: thin_gaussians(mixture, sums[at][2]) for at, mixture in mixtures.items()}
    wide = {
        at: mixtures[at].widened(own) for at, own in thin.items() if own.any() and not own.all()
    }
    wide_totals = dict(zip(wide, steps.log_likelihoods([*wide.values()])[:, 0], strict=True))

    candidates = []
    for at, (k, kind, run) in enumerate(fits):
        total = plain = adjusted = icl = math.nan
        note = "collapsed"
        if isinstance(run, Run):
            (total, classified, count), size = sums[at], run.model.n_parameters
            plain, icl, note = bic(size, total, count), bic(size, classified, count), ""
            earned = total
            if thin[at].any():
                earned, note = wide_totals.get(at, math.nan), "too few rows in a component"
            earned -= count * gain_on_scales(wide.get(at, run.model), scales)
            adjusted = bic(size, float(earned), count)
        entries = {"n_components": k, "covariance_type": kind, "log_likelihood": total}
        entries |= {"bic": plain, "adjusted_bic": adjusted, "icl": icl}
        own = run if isinstance(run, Run) else None
        candidates.append(Candidate(k, own, adjusted, entries, note))
    return candidates


def thin_gaussians(mixture: Mixture, count: float) -> Booleans:
    """Those with too few rows for what is their own, so that `reg_covar` sets their likelihood."""
    (k, d), (volume, shape, orientation) = mixture.means.shape, [*mixture.kind]
    too_few = int("V" in (volume, shape))
    if orientation != "I" and "V" in (shape, orientation):
        too_few = d
    return np.asarray((np.rint(mixture.weights[:k] * count) <= too_few) & (k > 1))


def gain_on_scales(mixture: Mixture, scales: list[Scale]) -> float:
    """How much better than one Gaussian it fits each scale alone, in mean log-likelihood.

    Several Gaussians always fit a skewed scale better. Without that gain, they can only win by
    explaining how the answers depend on each other.
    """
    if not scales:
        return 0.0
    means, variances, gain = mixture.means, mixture.variances, 0.0
    weights, noise = mixture.weights[: len(means)], mixture.weights[len(means) :].sum()
    for scale in scales:
        at, values, shares, step = scale
        mean = np.average(values, weights=shares)
        variance = np.average((values - mean) ** 2, weights=shares) + step**2 / 12
        own = _normal(values[:, None], means[:, at], variances[:, at]) @ weights
        own += noise / np.ptp(values)
        with np.errstate(divide="ignore", invalid="ignore"):
            gain += float(np.fmax(shares @ np.log(own / _normal(values, mean, variance)), 0))
    return gain


def _normal(values: Floats, means: Floats | float, variances: Floats | float) -> Floats:
    heights = np.exp(-((values - means) ** 2) / (2 * variances))
    return np.asarray(heights / np.sqrt(2 * np.pi * variances))
