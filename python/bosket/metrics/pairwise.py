"""Distances, under the module name that scikit-learn gives them."""

from bosket.metrics import pairwise_distances

__all__ = ["pairwise_distances"]
