"""`reg_covar="auto"`: what is added to each column's variances.

It is scikit-learn's constant wherever that is small beside the column's variance.
"""

import numpy as np

from bosket._typing import Floats
from bosket.model._gaussians import Mixture

_USUAL = 1e-6
_SHARE = 1e-4  # of a variance, which is a hundredth of the standard deviation

# A variance below this share of `reg_covar` is what rounding leaves of none at all.
_ROUNDING = 1e-12


def initial(variances: Floats, kind: str) -> Floats:
    """From the columns' total variances. A constant column has no clusters to blur."""
    if kind == "spherical":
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
