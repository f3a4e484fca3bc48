from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PatchCollection, PolyCollection
from matplotlib.patches import Circle
from sklearn.utils.validation import check_is_fitted

from bosket._fitted import as_seen_by, final_step
from bosket._typing import Data
from bosket.plot._style import axes_or_new, cluster_colors

_MOST_NUMBERED = 400
_MOST_NUMBERED_FRACTIONS = 100  # their text is longer


def u_matrix(model: Any, X: Data | None = None, *, ax: Axes | None = None) -> Axes:
    """Draw the U-matrix of a self-organising map. Clusters are pale basins between dark ridges.

    A cell's shade is its neuron's mean distance to the adjacent ones. Its number counts the samples
    for which it is the best matching unit. Above 400 neurons, or 100 with fractional weights, the
    area of a dot stands for that number.

    Parameters
    ----------
    model : SOM
        A fitted model, or a pipeline that ends in one.
    X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features), default=None
        The samples to count. None shows `model.hits_`.
    ax : matplotlib.axes.Axes, default=None
        The axes to draw on. None opens a new figure.

    Returns
    -------
    ax : matplotlib.axes.Axes
        The axes that were drawn on.
    """
    check_is_fitted(final_step(model))
    model, X = final_step(model), None if X is None else as_seen_by(model, X)
    positions, heights = model.positions_, model.u_matrix_.ravel()
    hits = model.hits_.ravel() if X is None else np.bincount(model.predict(X), None, len(heights))
    lattice = model._fitted_lattice
    sides = 6 if lattice.hexagonal else 4
    angles = (2 * np.arange(sides) + 1) * np.pi / sides
    corners = np.column_stack([np.cos(angles), np.sin(angles)]) / (2 * np.cos(np.pi / sides))

    ax = axes_or_new(ax, size=(6.4, 5.4))
    cells = PolyCollection(
        positions[:, None] + corners, array=heights, cmap="bone_r", edgecolors="face"
    )
    # A neuron far out in a tail would leave every ridge pale.
    top = min(heights.max(), 3 * np.quantile(heights, 0.75)) or heights.max()
    cells.set_clim(heights.min(), top)
    ax.add_collection(cells)
    extend = "max" if top < heights.max() else "neither"
    ax.figure.colorbar(cells, ax=ax, label="distance to neighbours", shrink=0.8, extend=extend)
    if len(hits) > (_MOST_NUMBERED_FRACTIONS if (hits % 1).any() else _MOST_NUMBERED):
        radii = 0.45 * np.sqrt(hits / hits.max())
        dots = [Circle(positions[at], radii[at]) for at in np.flatnonzero(hits)]
        ax.add_collection(PatchCollection(dots, facecolors=cluster_colors([1]), linewidths=0))
    else:
        size, middle = min(110 / max(lattice[:2]), 10), (heights.min() + top) / 2
        for at in np.flatnonzero(hits):
            color = "white" if heights[at] > middle else "black"
            text = f"{hits[at]:.3g}" if hits[at] < 1000 else f"{hits[at] / 1000:.3g}k"
            across, down = positions[at]
            ax.text(across, down, text, color=color, size=size, ha="center", va="center")

    low, high = (
        positions.min(axis=0) + corners.min(axis=0),
        positions.max(axis=0) + corners.max(axis=0),
    )
    ax.set(xlim=(low[0], high[0]), ylim=(high[1], low[1]), aspect="equal", frame_on=False)
    rows = np.arange(0, lattice.rows, 1 + lattice.rows // 12)
    ax.set_yticks(positions[rows * lattice.columns, 1], rows.astype(str))
    ax.set_xticks(np.arange(0, lattice.columns, 1 + lattice.columns // 12))
    ax.tick_params(length=0)
    return ax
