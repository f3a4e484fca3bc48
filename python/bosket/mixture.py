"""Mixture models, under the module name that scikit-learn gives them."""

from bosket.model import GaussianMixture

__all__ = ["GaussianMixture"]
