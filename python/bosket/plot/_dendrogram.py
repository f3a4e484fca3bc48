from typing import Any

import numpy as np
from matplotlib import pyplot, rcParams
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from bosket import _core
from bosket._fitted import final_step
from bosket._merges import merges_up_to
from bosket._parameters import integer
from bosket._typing import Data, Floats, Integers
from bosket.analysis._segments import Names
from bosket.metrics._cophenetic import read_linkage
from bosket.plot._style import (
    axes_or_new,
    cluster_colors,
    literal,
    name_clusters,
)
from bosket.plot._text import fitted, width

_ABOVE_THE_CUT = (0.25, 0.25, 0.25)
_NAME_SIZE = 8


def dendrogram(
    model: Any,
    *,
    names: Data | None = None,
    cluster_names: Names = None,
    n_clusters: int | None = None,
    height: float | None = None,
    max_leaves: int = 40,
    ax: Axes | None = None,
) -> Axes:
    """Draw the top of a dendrogram, coloured by a cut.

    Parameters
    ----------
    model : estimator or ndarray of shape (n_samples - 1, 4)
        A fitted hierarchy, a pipeline that ends in one, or a linkage matrix.
    names : array-like of shape (n_samples,), default=None
        Names for the samples. None shows their indices.
    cluster_names : list or dict, default=None
        Names for the clusters, in the order of their labels or keyed by label.
    n_clusters : int, default=None
        Cut into this many clusters. With neither this nor `height`, a model is cut as for its
        `labels_`, and a linkage matrix not at all.
    height : float, default=None
        Cut at this height instead.
    max_leaves : int, default=40
        The largest number of leaves; only the last merges are drawn. A leaf of several samples
        shows their number in brackets.
    ax : matplotlib.axes.Axes, default=None
        The axes to draw on. None opens a new figure.

    Returns
    -------
    ax : matplotlib.axes.Axes
        The axes that were drawn on.
    """
    integer(2).check("max_leaves", max_leaves)
    matrix, model = read_linkage(model), final_step(model)
    n_rows = len(matrix) + 1
    names = np.arange(n_rows) if names is None else np.asarray(names)
    if names.shape != (n_rows,):
        raise ValueError(f"names must have one entry for each of the {n_rows} rows.")
    if height is not None and n_clusters is not None:
        raise ValueError("Give either n_clusters or height.")
    if height is not None:
        kept = merges_up_to(matrix, height)
    else:
        n_clusters = getattr(model, "n_clusters_", 1) if n_clusters is None else n_clusters
        integer(1).check("n_clusters", n_clusters)
        kept = max(n_rows - n_clusters, 0)
    labels = _core.cut(matrix, kept)

    parts = matrix[:, :2].astype(np.intp)
    first_drawn = max(n_rows - max_leaves, 0)
    leaves = _leaves_in_order(parts, n_rows + first_drawn)
    rows = {leaf: _a_row_of(parts, leaf) for leaf in leaves}
    places = {leaf: (float(place), 0.0) for place, leaf in enumerate(leaves)}
    lines, colors = [], []
    for step in range(first_drawn, n_rows - 1):
        top, (a, b) = matrix[step, 2], parts[step]
        lines.append([places[a], (places[a][0], top), (places[b][0], top), places[b]])
        places[n_rows + step], rows[n_rows + step] = (
            ((places[a][0] + places[b][0]) / 2, top),
            rows[a],
        )
        colors.append(tuple(cluster_colors(labels[rows[a]])) if step < kept else _ABOVE_THE_CUT)

    texts = (names[at] if at < n_rows else f"({matrix[at - n_rows, 3]:,.0f})" for at in leaves)
    ticks = fitted(texts, 2.2, _NAME_SIZE)
    below = max(width(tick, _NAME_SIZE) for tick in ticks)
    size = max(6.4, 0.22 * len(leaves)), 4.4 + below
    if ax is None and cluster_names is None:
        ax = _axes_above(below, size)
    ax = axes_or_new(ax, size)
    ax.add_collection(LineCollection(lines, colors=colors))
    whole = [leaf for leaf in leaves if leaf < n_rows + kept]
    ax.scatter(
        [places[leaf][0] for leaf in whole],
        np.zeros(len(whole)),
        c=cluster_colors(labels[[rows[leaf] for leaf in whole]]),
        s=18,
        clip_on=False,
        zorder=3,
    )
    if kept < n_rows - 1:
        ax.axhline(
            _cut_height(matrix, kept) if height is None else height, color="0.5", ls="--", lw=0.8
        )
    ax.tick_params("x", bottom=False, pad=1, labelrotation=90, labelsize=_NAME_SIZE)
    ax.set_xticks(range(len(leaves)), map(literal, ticks))
    ax.set(
        xlim=(-0.7, len(leaves) - 0.3), ylim=(0, 1.05 * matrix[:, 2].max() or 1), ylabel="height"
    )
    ax.spines[["top", "right"]].set_visible(False)
    name_clusters(ax, labels, cluster_names)
    return ax


def _axes_above(below: float, size: tuple[float, float]) -> Axes:
    """New axes with room for names of that length, and for titles on three sides.

    A layout engine would measure every name twice more on each drawing.
    """
    line, (across, up) = 2 * rcParams["font.size"] / 72, size
    left = line + width("0.000125") + 0.2
    figure, ax = pyplot.subplots(figsize=size, layout="none")
    figure.subplots_adjust(
        left / across, (below + line + 0.1) / up, 1 - 0.1 / across, 1 - 1.2 * line / up
    )
    return ax


def _leaves_in_order(parts: Integers, first_inner: int) -> list[int]:
    n_rows = len(parts) + 1
    leaves, waiting = [], [2 * n_rows - 2]
    while waiting:
        if (node := waiting.pop()) < first_inner:
            leaves.append(node)
        else:
            waiting += parts[node - n_rows, ::-1].tolist()
    return leaves


def _a_row_of(parts: Integers, node: int) -> int:
    while node > len(parts):
        node = int(parts[node - len(parts) - 1].min())
    return node


def _cut_height(matrix: Floats, kept: int) -> float:
    return float(matrix[kept, 2] + (matrix[kept - 1, 2] if kept else 0)) / 2
