"""Pictures of fitted models. Each function takes `ax=` and returns it. They need `bosket[plot]`."""

from bosket.plot._bic import bic
from bosket.plot._clusters import clusters
from bosket.plot._condensed_tree import condensed_tree
from bosket.plot._curves import eps_scan, scores
from bosket.plot._dendrogram import dendrogram
from bosket.plot._eigenvalues import eigenvalues
from bosket.plot._gains import gains
from bosket.plot._grid import grid
from bosket.plot._heatmap import heatmap
from bosket.plot._mixture import mixture
from bosket.plot._profiles import profiles
from bosket.plot._reachability import reachability
from bosket.plot._silhouette import silhouette
from bosket.plot._som import u_matrix
from bosket.plot._subspaces import subspaces
from bosket.plot._tree import tree

__all__ = [
    "bic",
    "clusters",
    "condensed_tree",
    "dendrogram",
    "eigenvalues",
    "eps_scan",
    "gains",
    "grid",
    "heatmap",
    "mixture",
    "profiles",
    "reachability",
    "scores",
    "silhouette",
    "subspaces",
    "tree",
    "u_matrix",
]
