from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.ticker import LogFormatter

from bosket._fitted import final_step
from bosket._parameters import integer
from bosket._typing import Floats, Integers
from bosket.analysis._segments import Names
from bosket.density import HDBSCAN
from bosket.plot._style import axes_or_new, cluster_colors, count_clusters, name_clusters

_MOST_STEPS = 200


class _PlainLogFormatter(LogFormatter):
    """It labels the same ticks, but with 0.6 for 6e-01."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        return f"{x:g}" if super().__call__(x, pos) else ""


def condensed_tree(
    model: Any, *, names: Names = None, max_branches: int = 100, ax: Axes | None = None
) -> Axes:
    """Draw the condensed tree of HDBSCAN, with the selected clusters in their colours.

    A branch is as wide as the number, or weight, of samples that it holds at each distance. It
    narrows as it loses them, and then splits or ends. Branches within a selected cluster are paler.
    The axis is logarithmic, with distances of 0 and infinity at its ends.

    Parameters
    ----------
    model : HDBSCAN
        A fitted model, or a pipeline that ends in one.
    names : list or dict, default=None
        Names for the clusters, in the order of their labels or keyed by label.
    max_branches : int, default=100
        The largest number of branches to draw. The selected clusters and their ancestors come
        first, and then the largest.
    ax : matplotlib.axes.Axes, default=None
        The axes to draw on. None opens a new figure.

    Returns
    -------
    ax : matplotlib.axes.Axes
        The axes that were drawn on.
    """
    integer(1).check("max_branches", max_branches)
    if not isinstance(model := final_step(model), HDBSCAN):
        raise ValueError(f"model must be a fitted HDBSCAN, not {model!r}.")
    if not len(table := model.condensed_tree_):
        raise ValueError("The rows are fewer than min_cluster_size, so there is no tree to draw.")
    root = len(model.labels_)
    holders, sizes = table["parent"] - root, table["child_size"]
    with np.errstate(divide="ignore"):
        levels = 1 / table["lambda_val"]
    is_branch = table["child"] > root
    parents = np.r_[-1, holders[is_branch]]
    totals = np.bincount(holders, sizes).astype(np.float64)
    labels = np.r_[-1, table["label"][is_branch]]
    if model.labels_.max() == 0 and (labels[1:] == 0).all():  # the root is the one cluster
        labels[0] = 0
    is_within = np.r_[False, labels[parents[1:]] >= 0]
    drawn = np.sort(np.lexsort((-totals, is_within))[:max_branches])

    top, bottom = _limits(levels[np.isin(holders, drawn)])
    levels = np.clip(levels, bottom, top)
    births = np.r_[top, levels[is_branch]]
    centers = _centers(drawn, parents, totals)
    outlines = [
        _outline(centers[at], births[at], levels[holders == at], sizes[holders == at])
        for at in drawn
    ]
    colors = cluster_colors(labels[drawn])
    colors[is_within[drawn]] = (1 + colors[is_within[drawn]]) / 2
    links = [[(centers[at], births[at]), (centers[parents[at]], births[at])] for at in drawn[1:]]

    ax = axes_or_new(ax, size=(9, 4.8))
    ax.add_collection(PolyCollection(outlines, facecolors=colors, edgecolors="face", lw=0.6))
    ax.add_collection(LineCollection(links, colors="0.35", linewidths=0.6))
    ax.set(yscale="log", ylim=(bottom, top), ylabel="distance", xticks=[])
    ax.autoscale_view(scaley=False)
    ax.yaxis.set_major_formatter("{x:g}")
    ax.yaxis.set_minor_formatter(_PlainLogFormatter(minor_thresholds=(2, 0.7)))
    ax.spines[["top", "right", "bottom"]].set_visible(False)
    left_out = f"; {len(drawn):,} of {len(totals):,} branches" * (len(drawn) < len(totals))
    ax.set_title(count_clusters(model.labels_) + left_out)
    name_clusters(ax, model.labels_, names)
    return ax


def _limits(levels: Floats) -> tuple[float, float]:
    """The top and the bottom, a little beyond the finite and positive distances."""
    usable = levels[np.isfinite(levels) & (levels > 0)]
    high, low = (usable.max(), usable.min()) if len(usable) else (1.0, 1.0)
    margin = max((high / low) ** 0.04, 1.02)
    return high * margin, low / margin


def _centers(drawn: Integers, parents: Integers, totals: Floats) -> Floats:
    """Each branch has room for itself, and below it for its children side by side."""
    gap = totals[0] / (20 + len(drawn))
    rooms, below = np.zeros((2, len(totals)))
    for at in drawn[::-1]:
        rooms[at] = max(totals[at] + gap, below[at])
        if at:
            below[parents[at]] += rooms[at]
    centers, taken = np.zeros((2, len(totals)))
    for at in drawn[1:]:
        parent = parents[at]
        centers[at] = centers[parent] - below[parent] / 2 + taken[parent] + rooms[at] / 2
        taken[parent] += rooms[at]
    return centers


def _outline(center: float, birth: float, exits: Floats, sizes: Floats) -> Floats:
    """Down the right side of a branch in steps, and up the left."""
    order = np.argsort(-exits, kind="stable")
    exits, left = exits[order], sizes.sum() - sizes[order].cumsum()
    evenly = np.geomspace(exits[0], exits[-1], _MOST_STEPS)
    steps = np.union1d(np.searchsorted(-exits[1:], -evenly, side="right"), [len(left) - 1])
    heights = np.repeat(np.r_[birth, exits[steps]], 2)[1:-1]
    halves = np.repeat(np.r_[sizes.sum(), left[steps[:-1]]], 2) / 2
    return np.column_stack([center + np.r_[halves, -halves[::-1]], np.r_[heights, heights[::-1]]])
