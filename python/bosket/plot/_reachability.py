from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection

from bosket._fitted import final_step
from bosket._typing import Data
from bosket.analysis._segments import Names, read_segments
from bosket.plot._style import (
    axes_or_new,
    colors_of,
    count_clusters,
    name_clusters,
)

_MOST_BARS = 2000


def reachability(
    model: Any, labels: Data | None = None, *, names: Names = None, ax: Axes | None = None
) -> Axes:
    """Draw the reachability plot, in which clusters are valleys.

    The axis ends a little above the 99.5th percentile, so that a few outliers do not flatten the
    rest. Higher bars, and infinite ones, reach the top. Above 2,000 samples, each bar stands for
    consecutive ones: its solid part is their median, and its pale part their maximum.

    For HiSC, the height is the subspace distance, plus up to 1/2 for the distance within the
    subspace.

    Parameters
    ----------
    model : OPTICS or HiSC
        A fitted model, or a pipeline that ends in one.
    labels : array-like of shape (n_samples,), default=None
        The clusters to colour, such as those of `model.cut`. None is `model.labels_`.
    names : list or dict, default=None
        Names for the clusters, in the order of their labels or keyed by label.
    ax : matplotlib.axes.Axes, default=None
        The axes to draw on. None opens a new figure.

    Returns
    -------
    ax : matplotlib.axes.Axes
        The axes that were drawn on.
    """
    if not hasattr(model := final_step(model), "reachability_"):
        raise ValueError(f"model must be a fitted OPTICS or HiSC, not {model!r}.")
    labels = model.labels_ if labels is None else labels
    found = read_segments(model.ordering_[:, None], labels)
    heights, codes = model.reachability_[model.ordering_], found.codes[model.ordering_]
    finite = heights[np.isfinite(heights) & (heights > 0)]
    top = 1.1 * np.quantile(finite, 0.995, method="higher") if finite.size else 1.0
    if has_flats := hasattr(model, "subspace_dims_"):
        dims = model.subspace_dims_[model.ordering_]
        heights, top = dims + np.minimum(heights / top, 1) / 2, dims[1:].max(initial=0) + 1

    edges = np.linspace(0, len(heights), min(len(heights), _MOST_BARS) + 1).astype(int)
    runs = np.split(np.minimum(heights, top), edges[1:-1])
    colors = colors_of(found)[codes[(edges[:-1] + edges[1:]) // 2]]
    ax = axes_or_new(ax, size=(9, 3.6))
    for share, opacity in [(1, 0.35), (0.5, 1)]:
        tops = [np.quantile(run, share) for run in runs]
        bars = [
            [(left, 0), (left, height), (right, height), (right, 0)]
            for left, right, height in zip(edges[:-1], edges[1:], tops, strict=True)
        ]
        faces = 1 - opacity * (1 - colors)
        ax.add_collection(PolyCollection(bars, facecolors=faces, edgecolors="face", linewidths=0.3))
    ax.set(xlim=(0, len(heights)), ylim=(0, top), xlabel="rows in order", ylabel="reachability")
    if has_flats:
        ax.set_ylabel("subspace dimension")
        ax.locator_params(axis="y", integer=True)
    ax.set_title(count_clusters(codes))
    name_clusters(ax, labels, names)
    return ax
