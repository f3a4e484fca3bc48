"""Fast, exact and checkable cluster analysis and decision trees."""

import importlib
from types import ModuleType

from bosket import metrics, reference
from bosket._config import __version__, show_config
from bosket._crosscheck import crosscheck
from bosket.density import DBSCAN, HDBSCAN, OPTICS
from bosket.ensemble import (
    AdaBoostClassifier,
    BaggingClassifier,
    BaggingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from bosket.hierarchy import AgglomerativeClustering, Birch, DivisiveClustering, linkage
from bosket.partition import KMeans, MiniBatchKMeans
from bosket.tree import (
    C45Classifier,
    CHAIDClassifier,
    CHAIDRegressor,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ID3Classifier,
)

__all__ = [
    "DBSCAN",
    "HDBSCAN",
    "OPTICS",
    "AdaBoostClassifier",
    "AgglomerativeClustering",
    "BaggingClassifier",
    "BaggingRegressor",
    "Birch",
    "C45Classifier",
    "CHAIDClassifier",
    "CHAIDRegressor",
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "DivisiveClustering",
    "ID3Classifier",
    "KMeans",
    "MiniBatchKMeans",
    "RandomForestClassifier",
    "RandomForestRegressor",
    "__version__",
    "crosscheck",
    "linkage",
    "metrics",
    "plot",
    "reference",
    "show_config",
]


def __getattr__(name: str) -> ModuleType:
    """`bosket.plot` loads on first use, as matplotlib is optional and slow to import."""
    if name != "plot":
        raise AttributeError(f"module 'bosket' has no attribute {name!r}")
    return importlib.import_module("bosket.plot")
