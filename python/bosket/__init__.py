"""Fast, exact and checkable cluster analysis and decision trees."""

from bosket import metrics, reference
from bosket._config import __version__, show_config
from bosket._crosscheck import crosscheck
from bosket.density import DBSCAN
from bosket.partition import KMeans, MiniBatchKMeans

__all__ = [
    "DBSCAN",
    "KMeans",
    "MiniBatchKMeans",
    "__version__",
    "crosscheck",
    "metrics",
    "reference",
    "show_config",
]
