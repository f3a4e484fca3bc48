"""Where pickles of format 1 look for `Gower`."""

from bosket._distance import Gower

__all__ = ["Gower"]
