from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patheffects import withStroke
from sklearn.utils.validation import check_is_fitted

from bosket._fitted import as_seen_by, column_names, final_step
from bosket._typing import Data, Floats
from bosket.analysis._segments import Names
from bosket.plot._clusters import clusters
from bosket.plot._style import (
    axes_or_new,
    axis_titles,
    cluster_colors,
    name_clusters,
)

_HALO = [withStroke(linewidth=3.5, foreground="white")]


def mixture(
    model: Any,
    X: Data | None = None,
    *,
    columns: Sequence[int | str] | None = None,
    names: Names = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the components of a Gaussian mixture, as ellipses that hold 50% and 95% of their mass.

    For a single feature, it draws each component's weighted density over a histogram instead, and
    the mixture's density as a dashed line.

    Parameters
    ----------
    model : GaussianMixture
        A fitted model, or a pipeline that ends in one, which is drawn in the units of its last
        step.
    X : {array-like, data frame} of shape (n_samples, n_features), default=None
        Samples to draw underneath, in the colours of their most probable components.
    columns : list of str or int, default=None
        The names or indices of one or two features to show. None is the first two.
    names : list or dict, default=None
        Names for the clusters, in the order of their labels or keyed by label.
    ax : matplotlib.axes.Axes, default=None
        The axes to draw on. None opens a new figure.

    Returns
    -------
    ax : matplotlib.axes.Axes
        The axes that were drawn on.
    """
    check_is_fitted(final_step(model))
    headings = column_names(model)
    model, X = final_step(model), None if X is None else as_seen_by(model, X)
    count, keys = len(headings), [name.removesuffix(" (transformed)") for name in headings]
    wanted = range(min(count, 2)) if columns is None else columns
    if len(wanted) not in (1, 2) or not all(c in keys or c in range(count) for c in wanted):
        raise ValueError(f"columns must be one or two of the model's columns, not {columns!r}.")
    shown = [keys.index(column) if isinstance(column, str) else column for column in wanted]

    ax = axes_or_new(ax)
    if X is not None and len(shown) == 2:
        clusters(model._read(X)[:, shown], model.predict(X), ax=ax)
        # On a logarithmic axis, the ellipses' negative parts would take half of the picture.
        if ax.get_xscale() != "linear" or ax.get_yscale() != "linear":
            ax.set(xlim=ax.get_xlim(), ylim=ax.get_ylim())
    elif X is not None:
        ax.hist(model._read(X)[:, shown[0]], bins=50, density=True, color="0.85")

    for component, mean in enumerate(model.means_[:, shown]):
        covariance = model._mixture.covariance_matrix(component)[np.ix_(shown, shown)]
        variances, axes = np.linalg.eigh(covariance)
        root, color = axes * np.sqrt(abs(variances)), cluster_colors(component)
        if len(shown) == 1:
            scores = np.linspace(-4, 4, 200)
            heights = np.exp(-(scores**2) / 2) / np.sqrt(2 * np.pi * variances)
            ax.plot(mean + root[0] * scores, model.weights_[component] * heights, color=color)
            continue
        angles = np.linspace(0, 2 * np.pi, 120)
        for mass, style in [(0.5, "solid"), (0.95, "dashed")]:
            circle = np.sqrt(-2 * np.log(1 - mass)) * np.array([np.cos(angles), np.sin(angles)])
            across, up = mean[:, None] + root @ circle
            ax.plot(across, up, color=color, linestyle=style, linewidth=1.5, path_effects=_HALO)
        ax.plot(*mean, marker="X", markersize=9, color=color, markeredgecolor="white")
    if len(shown) == 1:
        ax.plot(*_total_density(model, shown[0]), color="0.2", linestyle="dashed", linewidth=1)
    notes = [" (log scale)" * (scale != "linear") for scale in (ax.get_xscale(), ax.get_yscale())]
    titles = axis_titles([headings[at] + note for at, note in zip(shown, notes, strict=False)])
    ax.set(xlabel=titles[0], ylabel=[*titles, "density"][1])
    name_clusters(ax, np.arange(len(model.means_)), names)
    return ax


def _total_density(model: Any, column: int) -> tuple[Floats, Floats]:
    """Places along a column, close enough for the narrowest Gaussian, and the density there."""
    means, mixture = model.means_[:, column], model._mixture
    spreads = np.sqrt([mixture.covariance_matrix(at)[column, column] for at in range(len(means))])
    places = np.sort(means + np.linspace(-4, 4, 200)[:, None] * spreads, axis=None)
    level = 0.0
    if model.noise_box_ is not None:
        low, high = model.noise_box_[:, column]
        places = np.union1d(places, np.linspace(low, high, 200))
        level = model.noise_weight_ / (high - low)
    heights = np.exp(-(((places[:, None] - means) / spreads) ** 2) / 2) / spreads
    return places, heights @ model.weights_ / np.sqrt(2 * np.pi) + level
