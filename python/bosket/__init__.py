"""Fast, exact and checkable cluster analysis and decision trees."""

import importlib
from types import ModuleType

from bosket import cluster, metrics, mixture, reference
from bosket._check import crosscheck
from bosket._config import __version__, show_config
from bosket._distance import Gower
from bosket._spss import read_spss
from bosket.analysis import (
    describe,
    explain,
    profile,
    recommend,
    report,
    scan_eps,
    select_k,
    stability,
    typing_tool,
)
from bosket.density import DBSCAN, HDBSCAN, OPTICS
from bosket.ensemble import (
    AdaBoostClassifier,
    AdaBoostRegressor,
    BaggingClassifier,
    BaggingRegressor,
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    IsolationForest,
    RandomForestClassifier,
    RandomForestRegressor,
)
from bosket.files import load, save
from bosket.grid import STING, WaveCluster
from bosket.hierarchy import AgglomerativeClustering, Birch, DivisiveClustering, Genie, linkage
from bosket.model import CLASSIT, COBWEB, SOM, GaussianMixture, LatentClasses
from bosket.partition import CLARA, KMeans, KMedoids, MiniBatchKMeans
from bosket.prepare import Prepare
from bosket.spectral import Leiden, SpectralClustering, neighbor_graph
from bosket.subspace import CLIQUE, FIRES, PROCLUS, HiSC
from bosket.tree import (
    C45Classifier,
    CHAIDClassifier,
    CHAIDRegressor,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ID3Classifier,
)

__all__ = [
    "CLARA",
    "CLASSIT",
    "CLIQUE",
    "COBWEB",
    "DBSCAN",
    "FIRES",
    "HDBSCAN",
    "OPTICS",
    "PROCLUS",
    "SOM",
    "STING",
    "AdaBoostClassifier",
    "AdaBoostRegressor",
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
    "ExtraTreesClassifier",
    "ExtraTreesRegressor",
    "GaussianMixture",
    "Genie",
    "Gower",
    "HiSC",
    "ID3Classifier",
    "IsolationForest",
    "KMeans",
    "KMedoids",
    "LatentClasses",
    "Leiden",
    "MiniBatchKMeans",
    "Prepare",
    "RandomForestClassifier",
    "RandomForestRegressor",
    "SpectralClustering",
    "WaveCluster",
    "__version__",
    "cluster",
    "crosscheck",
    "describe",
    "explain",
    "linkage",
    "load",
    "metrics",
    "mixture",
    "neighbor_graph",
    "plot",
    "profile",
    "read_spss",
    "recommend",
    "reference",
    "report",
    "save",
    "scan_eps",
    "select_k",
    "show_config",
    "stability",
    "typing_tool",
]


def __getattr__(name: str) -> ModuleType:
    """These load on first use, as Dask and matplotlib are optional and slow to import."""
    if name not in ("distributed", "plot"):
        raise AttributeError(f"module 'bosket' has no attribute {name!r}")
    return importlib.import_module(f"bosket.{name}")
