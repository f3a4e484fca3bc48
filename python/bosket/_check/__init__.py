"""`crosscheck`, and for each family what it compares with the twin and recomputes at full size."""

from bosket._check import (  # noqa: F401, as each registers its checks
    _concepts,
    _density,
    _ensembles,
    _grids,
    _hierarchy,
    _latent_classes,
    _leiden,
    _mixture,
    _partition,
    _som,
    _spectral,
    _subspaces,
    _trees,
)
from bosket._check._crosscheck import crosscheck

__all__ = ["crosscheck"]
