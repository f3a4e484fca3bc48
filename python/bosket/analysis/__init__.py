"""Choosing a clustering, testing it, and saying what it means."""

from bosket.analysis._describe import describe
from bosket.analysis._explain import explain
from bosket.analysis._profile import profile
from bosket.analysis._recommend import recommend
from bosket.analysis._report import report
from bosket.analysis._scan_eps import scan_eps
from bosket.analysis._select_k import select_k
from bosket.analysis._stability import stability
from bosket.analysis._typing_tool import typing_tool

__all__ = [
    "describe",
    "explain",
    "profile",
    "recommend",
    "report",
    "scan_eps",
    "select_k",
    "stability",
    "typing_tool",
]
