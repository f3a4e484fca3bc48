from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from sklearn.utils.validation import check_is_fitted

from bosket._fitted import final_step
from bosket.plot._style import axes_or_new, cluster_colors

# A model's colour tells its volume and shape, and its marker and line its orientation.
_FAMILIES = "EI", "VI", "EE", "VE", "EV", "VV"
_ORIENTATIONS = {"I": ("o", "dotted"), "E": ("s", "dashed"), "V": ("^", "solid")}


def bic(model: Any, *, ax: Axes | None = None) -> Axes:
    """Draw the BIC by which "auto" chose, for each number of components and covariance model.

    Lower is better, and a ring marks the choice. Candidates far worse than most lie above the top.
    For latent classes, AIC3 is drawn too.

    Parameters
    ----------
    model : GaussianMixture or LatentClasses
        A model fitted with "auto", or a pipeline that ends in one.
    ax : matplotlib.axes.Axes, default=None
        The axes to draw on. None opens a new figure.

    Returns
    -------
    ax : matplotlib.axes.Axes
        The axes that were drawn on.
    """
    check_is_fitted(model := final_step(model))
    if (table := getattr(model, "candidates_", None)) is None or len(table) < 2:
        raise ValueError("plot.bic needs a GaussianMixture or LatentClasses fitted with 'auto'.")
    ax, counts = axes_or_new(ax), table[table.columns[0]]
    if "n_classes" in table.columns:
        values, title = table["bic"], f"{model.n_classes_} class{'es' * (model.n_classes_ > 1)}"
        ax.plot(counts, values, "o-", color=cluster_colors(0), label="BIC")
        ax.plot(counts, table["aic3"], "s--", color=cluster_colors(1), label="AIC3")
        ax.set(xlabel="classes", ylabel="criterion (lower is better)")
    else:
        values, k = table["adjusted_bic"], model.n_components_
        title = f"{model.covariance_type_}, {k} component{'s' * (k > 1)}"
        has_kinds = "covariance_type" in table.columns
        kinds = table["covariance_type"] if has_kinds else np.full(len(table), model._kind)
        for kind in dict.fromkeys(kinds.tolist()):
            (marker, line), own = _ORIENTATIONS[kind[2]], kinds == kind
            style: dict[str, Any] = {
                "marker": marker,
                "linestyle": line,
                "markersize": 4,
                "linewidth": 1,
            }
            color = cluster_colors(_FAMILIES.index(kind[:2]))
            ax.plot(counts[own], values[own], color=color, label=kind, **style)
        ax.set(xlabel="components", ylabel="adjusted BIC (lower is better)")
        _leave_out_the_worst(ax, values[np.isfinite(values)])
    chosen = table["note"] == "chosen"
    ax.plot(counts[chosen], values[chosen], "o", markersize=14, color="0.1", fillstyle="none")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set_title(f"Chosen: {title}")
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return ax


def _leave_out_the_worst(ax: Axes, values: Any) -> None:
    """Spherical models on columns in different units would flatten all other curves."""
    if len(values) > 10:
        lowest, middle = values.min(), np.median(values)
        if lowest < (top := lowest + 4 * (middle - lowest)) < values.max():
            ax.set_ylim(lowest - 0.06 * (top - lowest), top)
