from typing import Any, Literal, TypeAlias

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from bosket._fitted import as_seen_by
from bosket._parameters import NONE, choices
from bosket._typing import Data
from bosket.plot._style import NOISE_COLOR, axes_or_new, axis_titles, cluster_colors
from bosket.plot._tree import fitted_tree
from bosket.tree._conditions import shown

Measure: TypeAlias = Literal["gain", "index", "response"]


def gains(
    model: Any,
    X: Data | None = None,
    y: Data | None = None,
    sample_weight: Data | None = None,
    *,
    target: Any = None,
    measure: Measure | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a gains or lift chart: the yield of a tree's best leaves against their size.

    Parameters
    ----------
    model : estimator
        A fitted tree, or a pipeline that ends in one.
    X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features), default=None
        Samples on which to measure the response, such as a test set. Their curve is drawn beside
        that of the training data, if it differs.
    y : array-like of shape (n_samples,) or (n_samples, n_outputs), default=None
        Their true targets. Give both X and y, or neither.
    sample_weight : array-like of shape (n_samples,), default=None
        Non-negative weights. None gives every sample a weight of 1.
    target : label, default=None
        The class of interest. None is the last, in the order of y's categories if it had some.
    measure : {"gain", "index", "response"}, default=None
        The cumulative fraction of all responses, the cumulative lift times 100, or the cumulative
        response rate. None is "gain", or "response" if some responses are negative.
    ax : matplotlib.axes.Axes, default=None
        The axes to draw on. None opens a new figure.

    Returns
    -------
    ax : matplotlib.axes.Axes
        The axes that were drawn on.
    """
    (NONE | choices(Measure)).check("measure", measure)
    tree = fitted_tree(model, "plot.gains")
    tables = {"training": tree.gains(target=target)}
    if X is not None or y is not None:
        rows = None if X is None else as_seen_by(model, X)
        tables["these rows"] = tree.gains(rows, y, sample_weight, target=target)
    has_ratios = all("lift" in table.columns for table in tables.values())
    measure = measure or ("gain" if has_ratios else "response")
    if measure != "response" and not has_ratios:
        raise ValueError(f"Some responses are negative, so there is no {measure}. Use 'response'.")

    curves = {}
    for name, table in tables.items():
        across = np.union1d(np.linspace(0, 1, 201), table["cumulative_size"])[1:]
        # Within a leaf it is the total that grows evenly, so a running mean bends between points.
        sizes = np.append(0, table["cumulative_size"])
        totals = np.interp(across, sizes, sizes * np.append(0, table["cumulative_response"]))
        overall = totals[-1] or np.nan
        up = {"gain": totals / overall, "index": 100 * totals / across / overall}.get(
            measure, totals / across
        )
        curves[name] = np.array(
            [np.append(0, across), np.append(0 if measure == "gain" else up[0], up)]
        )
    first, *others = curves.values()
    if others and np.allclose(np.interp(first[0], *others[0]), first[1]):
        del curves["these rows"]

    ax = axes_or_new(ax)
    for at, (name, (across, up)) in enumerate(curves.items()):
        ends = np.flatnonzero(np.isin(across, tables[name]["cumulative_size"])).tolist()
        marked = {"marker": "o", "markersize": 4, "markevery": ends} if len(ends) <= 50 else {}
        ax.plot(across, up, color=cluster_colors(at), label=name, **marked)  # type: ignore[arg-type]
    chance = [0 if measure == "gain" else up[-1], up[-1]]
    ax.plot([0, 1], chance, color=NOISE_COLOR, linestyle="--", label="chance", zorder=1)
    outline = tree._outline().of_output(0)
    what = shown(outline.classes[0][outline.place_of(target)]) if outline.classes else "the target"
    titles = {
        "gain": "share reached",
        "index": "cumulative index",
        "response": "cumulative response",
    }
    ax.set(
        xlabel="share of the rows, from the best leaf down", ylabel=titles[measure], xlim=(0, 1.01)
    )
    ax.set_title(axis_titles([f"Gains for {what}"])[0])
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    if measure == "gain" or (measure == "response" and outline.classes):
        ax.yaxis.set_major_formatter(PercentFormatter(1))
    if has_ratios:
        ax.set_ylim(bottom=0)
    ax.legend(frameon=False, loc="lower right" if measure == "gain" else "upper right")
    return ax
