from typing import Any

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes

from bosket._data import Clusters, read_rows
from bosket._fitted import as_seen_by, final_step, own_metric
from bosket._typing import Data
from bosket.analysis._problem import fits_gaps, without_gaps
from bosket.analysis._segments import Names, read_segments
from bosket.metrics import silhouette_samples
from bosket.plot._style import (
    axes_or_new,
    colors_of,
    literal,
)
from bosket.plot._text import fitted


def silhouette(
    X: Data,
    labels: Any,
    *,
    sample_weight: Data | None = None,
    names: Names = None,
    ax: Axes | None = None,
    **kwds: Any,
) -> Axes:
    """Draw each cluster's silhouette coefficients from best to worst, and their mean.

    A cluster's height is its fraction of the total weight. Noise is left out.

    Parameters
    ----------
    X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
        The samples.
    labels : array-like of shape (n_samples,), or a fitted clusterer or pipeline
        The cluster of each sample, or the model that gives it. Negative labels are noise. A model
        is judged by its own metric, on the features that it saw.
    sample_weight : array-like of shape (n_samples,), default=None
        Non-negative weights. None gives every sample a weight of 1.
    names : list or dict, default=None
        Names for the clusters, in the order of their labels or keyed by label.
    ax : matplotlib.axes.Axes, default=None
        The axes to draw on. None opens a new figure.
    **kwds : dict
        Arguments of `bosket.metrics.silhouette_samples`, such as another `metric`.

    Returns
    -------
    ax : matplotlib.axes.Axes
        The axes that were drawn on.
    """
    everyone = read_segments(X, labels, names=names)
    kwds = kwds if "metric" in kwds else own_metric(labels) | kwds
    rows = as_seen_by(labels, X)
    if fits_gaps(final_step(labels)) and kwds["metric"] == "euclidean":
        rows = without_gaps(read_rows(rows, finite=False))
    values = silhouette_samples(
        rows, everyone.codes, sample_weight=sample_weight, noise="drop", **kwds
    )
    weights = Clusters.read(everyone.codes, len(values), sample_weight).weights
    has_no_distance = np.isnan(values) & (everyone.codes >= 0)
    clusters = Clusters.read(everyone.codes, len(values), np.where(has_no_distance, 0, weights))
    shares = clusters.sizes / clusters.sizes.sum()
    tops = np.cumsum(shares + 0.2 / len(clusters)) - shares
    colors = colors_of(read_segments(X, labels))[clusters.names]

    ax = axes_or_new(ax)
    steps = np.linspace(0, 1, 300)
    for code, (top, share, color) in enumerate(zip(tops, shares, colors, strict=True)):
        members = np.flatnonzero(clusters.codes == code)
        members = members[np.argsort(-values[members])]
        reached = clusters.weights[members].cumsum() / clusters.sizes[code]
        widths = values[members][np.searchsorted(reached[:-1], steps)]
        ax.fill_betweenx(top + share * steps, widths, color=color, linewidth=0)
    mean = clusters.totals(values).sum() / clusters.sizes.sum()
    ax.axvline(mean, color="0.25", linestyle="--", linewidth=1)
    # Where names would touch, the larger cluster keeps its own.
    middles, named = tops + shares / 2, list[int]()
    line = 1.3 * 1.2 * rcParams["font.size"] / 72 * ax.figure.dpi / ax.bbox.height
    for code in np.argsort(-shares, kind="stable").tolist():
        named += [code] * bool((abs(middles[named] - middles[code]) > line).all())
    named.sort()
    ticks = fitted(everyone.names[clusters.names[named]], 2.8)
    ax.set_yticks(middles[named], map(literal, ticks))
    noise = f", without {1 - clusters.coverage:.0%} noise" if clusters.has_noise else ""
    ax.set(xlabel="silhouette", ylabel="cluster", title=f"mean {mean:.2f}{noise}")
    ax.set_xlim(right=1)
    ax.invert_yaxis()
    return ax
