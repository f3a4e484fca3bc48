from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from sklearn.utils.validation import check_is_fitted

from bosket._fitted import final_step
from bosket.plot._style import (
    NOISE_COLOR,
    axes_or_new,
    cluster_colors,
)


def eigenvalues(model: Any, *, ax: Axes | None = None) -> Axes:
    """Draw the lowest eigenvalues of the graph Laplacian, to show the eigengap.

    Clear clusters show as values near zero, followed by a jump. A fit with `n_clusters="auto"` has
    at least eleven to show, and any other just one beyond those it used.

    Parameters
    ----------
    model : SpectralClustering
        A fitted model, or a pipeline that ends in one.
    ax : matplotlib.axes.Axes, default=None
        The axes to draw on. None opens a new figure.

    Returns
    -------
    ax : matplotlib.axes.Axes
        The axes that were drawn on.
    """
    check_is_fitted(model := final_step(model))
    values, used = model.eigenvalues_, model.embedding_.shape[1]
    ranks = np.arange(1, len(values) + 1)
    ax = axes_or_new(ax, size=(6.4, 4))
    ax.plot(ranks[:used], values[:used], "o", color=cluster_colors(0), label="used")
    if used < len(values):
        ax.plot(ranks[used:], values[used:], "o", color=NOISE_COLOR, label="not used")
        ax.axhspan(values[used - 1], values[used], color=cluster_colors(0), alpha=0.1, label="gap")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel="rank", ylabel="eigenvalue")
    ax.legend(loc="upper left", frameon=False)
    return ax
