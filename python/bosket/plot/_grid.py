from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from sklearn.utils.validation import check_is_fitted

from bosket._fitted import column_names, final_step
from bosket.analysis._segments import Names
from bosket.grid._sting import Regions
from bosket.plot._style import (
    axes_or_new,
    axis_titles,
    cluster_colors,
    name_clusters,
)

_CORNERS = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])


def grid(
    model: Any, *, axes: tuple[int, int] = (0, 1), names: Names = None, ax: Axes | None = None
) -> Axes:
    """Draw the occupied grid cells in the colours of their clusters, darker where they weigh more.

    The view covers the bounds and every cluster. With more than two coordinates, each position
    shows the heaviest cell behind it. With one, the cells are the bars of a histogram.

    Parameters
    ----------
    model : STING, WaveCluster or Regions
        A fitted model, a pipeline that ends in one, or the result of `STING.query`.
    axes : (int, int), default=(0, 1)
        The indices of the two coordinates to draw.
    names : list or dict, default=None
        Names for the clusters, in the order of their labels or keyed by label.
    ax : matplotlib.axes.Axes, default=None
        The axes to draw on. None opens a new figure.

    Returns
    -------
    ax : matplotlib.axes.Axes
        The axes that were drawn on.
    """
    noun = "region" if isinstance(model, Regions) else "cluster"
    model = model._model if isinstance(model, Regions) else model
    check_is_fitted(final_step(model))
    model, headings = final_step(model), column_names(model)
    cells, weights, labels = model.cells_, model.cell_weights_, model.cell_labels_
    count = labels.max() + 1
    title = f"{count:,} {noun}{'s' * int(count != 1)}"
    title += f", {weights[labels < 0].sum() / weights.sum():.1%} of the weight outside"
    dimensions = cells.shape[1]
    shown = [0] if dimensions == 1 else list(axes)
    if dimensions > 1 and not (len(set(shown)) == 2 and set(shown) <= set(range(dimensions))):
        raise ValueError(f"axes must be two of the {dimensions} coordinates, not {axes!r}.")

    in_view = (labels >= 0) | ((cells >= 0) & (cells < model.n_cells_)).all(axis=1)
    order = np.lexsort((-weights, labels < 0))  # clusters hide noise
    order = order[in_view[order]]
    front = order[np.unique(cells[order][:, shown], axis=0, return_index=True)[1]]
    weights, colors = weights[front], cluster_colors(labels[front])
    widths = np.where(model._has_width, model._widths, 1)[shown]
    lows = model.bounds_[shown, 0] + cells[front][:, shown] * widths
    titles = axis_titles([headings[model._axes[axis]] for axis in shown])

    ax = axes_or_new(ax)
    if dimensions == 1:
        ax.bar(lows[:, 0], weights, widths[0], align="edge", color=colors)
    elif len(front):
        depth = np.sqrt(np.minimum(weights / np.quantile(weights, 0.95), 1))[:, None]
        shades = 1 - (0.3 + 0.7 * depth) * (1 - colors)
        outlines = lows[:, None] + _CORNERS * widths
        ax.add_collection(
            PolyCollection(outlines, facecolors=shades, linewidths=0, antialiased=False)
        )
        ax.margins(0.02)
        ax.autoscale_view()
    ax.set(xlabel=titles[0], ylabel=[*titles, "weight"][1], title=title)
    name_clusters(ax, labels, names)
    return ax
