from typing import Any

import numpy as np
from matplotlib.axes import Axes

from bosket._fitted import column_names, final_step
from bosket._parameters import integer
from bosket.analysis._segments import Names, read_segments
from bosket.plot._style import (
    axes_or_new,
    cluster_colors,
    count_clusters,
    literal,
)
from bosket.plot._text import fitted, width

_MOST_COLUMNS = 40


def subspaces(
    model: Any, *, max_clusters: int = 20, names: Names = None, ax: Axes | None = None
) -> Axes:
    """Draw which features each labelled subspace cluster uses.

    If there are more than 40 features, those that no cluster uses are left out.

    Parameters
    ----------
    model : CLIQUE, PROCLUS, FIRES or HiSC
        A fitted model, or a pipeline that ends in one.
    max_clusters : int, default=20
        The largest number of clusters to draw, from the first.
    names : list or dict, default=None
        Names for the clusters, in the order of their labels or keyed by label.
    ax : matplotlib.axes.Axes, default=None
        The axes to draw on. None opens a new figure.

    Returns
    -------
    ax : matplotlib.axes.Axes
        The axes that were drawn on.
    """
    integer(1).check("max_clusters", max_clusters)
    if not hasattr(final_step(model), "clusters_"):
        raise ValueError(f"model must be a fitted subspace method, not {model!r}.")
    model, headings = final_step(model), column_names(model, "x{}")
    clusters = model.clusters_[: min(model.labels_.max() + 1, max_clusters)]
    if not clusters:
        raise ValueError("Every row is noise, so there is no cluster to draw.")
    dims = list(range(model.n_features_in_))
    if len(dims) > _MOST_COLUMNS:
        dims = sorted({dim for cluster in clusters for dim in cluster.dims})

    used = np.array([np.isin(dims, cluster.dims) for cluster in clusters])
    colors = np.where(used[..., None], cluster_colors(range(len(clusters)))[:, None], 0.94)
    shown = range(0, len(dims), 1 + (len(dims) - 1) // _MOST_COLUMNS)
    ticks = fitted([headings[dims[at]] for at in shown], 2.6)
    longest = max(map(width, ticks))
    is_upright = longest < 0.25  # of a column's 0.3 inches
    height = 1.2 + 0.3 * len(clusters) + longest
    ax = axes_or_new(ax, size=(3 + 0.3 * len(shown), height))
    edges = np.arange(len(dims) + 1) - 0.5, np.arange(len(clusters) + 1) - 0.5
    ax.pcolormesh(*edges, colors, edgecolors="white", linewidth=2 if shown.step == 1 else 0)
    ax.set_xticks(shown, map(literal, ticks), rotation=0 if is_upright else 90)
    numbers = np.arange(model.labels_.max() + 1)
    called = fitted(read_segments(numbers[:, None], numbers, names=names).names, 1.7)
    ax.set_yticks(
        range(len(clusters)),
        [f"{literal(called[at])}: {each.size:,} rows" for at, each in enumerate(clusters)],
    )
    ax.set(ylim=(len(clusters) - 0.5, -0.5), title=count_clusters(model.labels_), frame_on=False)
    ax.tick_params(length=0)
    return ax
