"""`reg_covar="auto"`: what is added to each column's variances.

It is scikit-learn's constant wherever that is small beside the column's variance. A rating scale
gets the variance of its rounding, or a Gaussian would shrink onto a single answer.
"""

import numpy as np

from bosket._typing import Floats
from bosket.model._gaussians import Mixture
from bosket.model._scales import Scale

_USUAL = 1e-6
_SHARE = 1e-4  # of a variance, which is a hundredth of the standard deviation

# A variance below this share of `reg_covar` is what rounding leaves of none at all.
_ROUNDING = 1e-12


def of_rounding(scales: list[Scale], n_columns: int) -> Floats:
    """Sheppard's twelfth of the squared step, and 0 for the other columns."""
    variances = np.zeros(n_columns)
    variances[[scale.column for scale in scales]] = [scale.step**2 / 12 for scale in scales]
    return variances


def initial(variances: Floats, is_spherical: bool) -> Floats:
    """From the columns' total variances. A constant column has no clusters to blur."""
    if is_spherical:
        variances = np.full_like(variances, variances.mean())
    return np.where(variances > 0, np.minimum(_SHARE * variances, _USUAL), _USUAL)


def lowered(reg_covar: Floats, mixture: Mixture) -> Floats:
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
