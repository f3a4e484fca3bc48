"""Choosing a clustering, testing it, and saying what it means."""

from bosket.analysis._describe import describe
from bosket.analysis._explain import explain
from bosket.analysis._recommend import recommend
from bosket.analysis._scan_eps import scan_eps
from bosket.analysis._select_k import select_k
from bosket.analysis._stability import stability

__all__ = ["describe", "explain", "recommend", "scan_eps", "select_k", "stability"]
