"""Distances between rows."""

from bosket.metrics._pairwise import pairwise_distances

__all__ = ["pairwise_distances"]
