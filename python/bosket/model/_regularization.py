"""`reg_covar="auto"`: what is added to each column's variances.

It is scikit-learn's constant wherever that is small beside the column's variance. A rating scale
gets the variance of its rounding, or a Gaussian would shrink onto a single answer.
"""

from collections.abc import Callable

import numpy as np

from bosket._typing import Floats
from bosket._warn import warn
from bosket.model._gaussians import LAYOUTS, Mixture
from bosket.model._mixture_engines import Sample, only
from bosket.model._scales import Scale
from bosket.model._selection import Run

_USUAL = 1e-6
_SHARE = 1e-4  # of a variance, which is a hundredth of the standard deviation

# A variance below this share of `reg_covar` is what rounding leaves of none at all.
_ROUNDING = 1e-12


def automatic(
    fit: Callable[[Floats], Run[Mixture]], sample: Sample, scales: list[Scale], first: Floats
) -> Run[Mixture]:
    """Fit again while `reg_covar` outweighs a variance."""
    rounding = _of_rounding(scales, len(first))
    reg_covar = np.maximum(first, rounding)
    while True:
        run = fit(reg_covar)
        free = _unconstrained(run.model, sample, reg_covar)
        lower = np.where(rounding > 0, reg_covar, _lowered(reg_covar, free))
        if np.array_equal(lower, reg_covar):
            return run
        reg_covar = lower


def warn_if_swamped(sample: Sample, mixture: Mixture, reg_covar: float) -> None:
    # The covariances clear most fits, without another pass over the rows.
    if mixture.covariances.max() < 2 * reg_covar and 0 < total_variances(sample).max() < reg_covar:
        warn(
            f"reg_covar={reg_covar:g} exceeds every variance in X, and so hides its clusters. "
            "Lower reg_covar, or leave it at 'auto'."
        )


def total_variances(sample: Sample) -> Floats:
    """Of each column: the M step of a single Gaussian."""
    return sample.filled().steps().at_random(1, 0, "VVI", np.zeros(sample.shape[1]))[2].ravel()


def _of_rounding(scales: list[Scale], n_columns: int) -> Floats:
    """Sheppard's twelfth of the squared step, and 0 for the other columns."""
    variances = np.zeros(n_columns)
    variances[[scale.column for scale in scales]] = [scale.step**2 / 12 for scale in scales]
    return variances


def initial(variances: Floats, is_spherical: bool) -> Floats:
    """From the columns' total variances. A constant column has no clusters to blur."""
    if is_spherical:
        variances = np.full_like(variances, variances.mean())
    return np.where(variances > 0, np.minimum(_SHARE * variances, _USUAL), _USUAL)


def _unconstrained(mixture: Mixture, sample: Sample, reg_covar: Floats) -> Mixture:
    """A constraint may scale `reg_covar` too. One free step shows what the variances owe to it."""
    if mixture.kind in LAYOUTS.values() or (mixture.variances > 10 * reg_covar).all():
        return mixture
    free = mixture._replace(kind=LAYOUTS[mixture.layout])
    ending = sample.steps().em_each([free], 1, 0, reg_covar, -np.inf)[0]
    return free.updated(only([ending])[0])


def _lowered(reg_covar: Floats, mixture: Mixture) -> Floats:
    """Lower in the columns where it exceeds the pooled variance within the fitted Gaussians.

    Outliers or far groups can make the total variance far larger than that. A column that is
    constant within each Gaussian keeps its value, which is all that holds their variances up.
    """
    shares = mixture.weights[: len(mixture.means)]
    if not shares.any():
        return reg_covar
    within = np.average(mixture.variances - reg_covar, axis=0, weights=shares)
    return np.where(
        (_ROUNDING * reg_covar < within) & (within < reg_covar), _SHARE * within, reg_covar
    )
