"""Pictures for choosing and reading a clustering."""

from typing import Any

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle
from matplotlib.ticker import LogLocator, MaxNLocator, PercentFormatter

from bosket._data import Clusters, read_rows
from bosket._fitted import as_seen_by, final_step, own_metric
from bosket._typing import Data
from bosket.analysis._cells import percent
from bosket.analysis._describe import Description, TermDescription
from bosket.analysis._problem import fits_gaps, without_gaps
from bosket.analysis._scan_eps import EpsScan
from bosket.analysis._segments import Names, read_segments, with_question
from bosket.analysis._select_k import Selection
from bosket.metrics import silhouette_samples
from bosket.plot._style import (
    NOISE_COLOR,
    axes_or_new,
    cluster_colors,
    colors_of,
    literal,
)
from bosket.plot._text import fitted, width

_MIDDLING = "#f3ecc2"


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
    noise = f", without {1 - clusters.coverage:.0%} noise" if clusters.coverage < 1 - 1e-9 else ""
    ax.set(xlabel="silhouette", ylabel="cluster", title=f"mean {mean:.2f}{noise}")
    ax.set_xlim(right=1)
    ax.invert_yaxis()
    return ax


def scores(selection: Selection, score: str | None = None, *, ax: Axes | None = None) -> Axes:
    """Draw a score of `select_k` against the number of clusters.

    Filled points clearly beat the reference data, and hollow ones do not.

    Parameters
    ----------
    selection : Selection
        The result of `select_k`.
    score : str, default=None
        The column of its table to draw, such as "sse" for an elbow plot. None is the one that
        decided.
    ax : matplotlib.axes.Axes, default=None
        The axes to draw on. None opens a new figure.

    Returns
    -------
    ax : matplotlib.axes.Axes
        The axes that were drawn on.
    """
    table = selection.table
    score = score or next(
        filter(table.columns.__contains__, ("reproducibility", "bic", "silhouette"))
    )
    if score not in table.columns:
        raise ValueError(f"score must be one of {table.columns[1:]}, not {score!r}.")
    counts, values = table["k"], table[score]
    ax = axes_or_new(ax)
    errors = table["gap_error"] if score == "gap" else None
    ax.errorbar(counts, values, errors, marker="o", markerfacecolor="white", label="your data")
    passed = table["clustered"] if "clustered" in table.columns else np.ones(len(counts), bool)
    ax.plot(counts[passed], values[passed], "o", color="C0", zorder=3)
    if score == "silhouette" and "excess" in table.columns and "bic" not in table.columns:
        ax.plot(counts, values - table["excess"], color=NOISE_COLOR, label="data without clusters")
        ax.legend(frameon=False)
    if selection.k in counts:
        ax.axvline(selection.k, color="0.25", linestyle="--", linewidth=1)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(
        xlabel="k", ylabel=score, title=f"k = {selection.k}" if selection.k > 1 else "no clusters"
    )
    return ax


def eps_scan(scan: EpsScan, *, ax: Axes | None = None) -> Axes:
    """Draw the fractions of noise and of clustered samples at each `eps`, and the cluster counts.

    Parameters
    ----------
    scan : EpsScan
        The result of `scan_eps`.
    ax : matplotlib.axes.Axes, default=None
        The axes to draw on. None opens a new figure.

    Returns
    -------
    ax : matplotlib.axes.Axes
        The axes that were drawn on.
    """
    table = scan.table
    ax = axes_or_new(ax, size=(8.5, 4.8))
    ax.stackplot(
        table["eps"],
        [table["largest"], 1 - table["largest"] - table["noise"], table["noise"]],
        labels=["largest cluster", "other clusters", "noise"],
        colors=[*map(tuple, cluster_colors([0, 1])), NOISE_COLOR],
    )
    ax.set(xscale="log", xlabel="eps", ylabel="share of the rows", ylim=(0, 1))
    ax.margins(x=0)
    ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    ax.xaxis.set_major_formatter("{x:g}")
    ax.minorticks_off()
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, reverse=True)
    top, shown = ax.secondary_xaxis("top"), slice(None, None, 1 + len(table) // 12)
    top.set_xticks(table["eps"][shown], [f"{count:,}" for count in table["clusters"][shown]])
    top.minorticks_off()
    top.set_xlabel("clusters")
    if scan.eps is not None:
        ax.axvline(scan.eps, color="black", linestyle="--", linewidth=1)
    return ax


def profiles(description: Description, *, max_columns: int = 15, ax: Axes | None = None) -> Axes:
    """Draw how each cluster differs from the other samples, in the most distinctive features.

    Red is higher and blue lower. For a categorical feature, the cell names the most distinctive
    category. A cluster that is neither high nor low, but keeps to the middle, is yellow. A
    difference that is small, or rests on too few samples, is left blank.

    Parameters
    ----------
    description : Description
        The result of `describe`, for data that are not sparse.
    max_columns : int, default=15
        The largest number of features to show.
    ax : matplotlib.axes.Axes, default=None
        The axes to draw on. None opens a new figure.

    Returns
    -------
    ax : matplotlib.axes.Axes
        The axes that were drawn on.
    """
    if isinstance(description, TermDescription):
        raise ValueError("Sparse rows have terms, and no profile. Print the description instead.")
    table = description.table
    names = list(dict.fromkeys(table["cluster"].tolist()))
    if not names:
        raise ValueError("Every row is noise, so there is no cluster to draw.")
    effects, levels, kinds, columns, questions, clear = (
        table[key].reshape(len(names), -1).T
        for key in ("effect", "level", "kind", "column", "question", "clear")
    )
    effects = np.where(clear, effects, 0)
    drawn = np.argsort(-np.abs(effects).max(axis=1), kind="stable")[:max_columns]
    effects, levels, middling = effects[drawn], levels[drawn], kinds[drawn] == "middling"
    clear, few = clear[drawn], len(names) <= 12
    titles = fitted(map(with_question, columns[drawn, 0], questions[drawn, 0]), 3, lines=2)

    longest = max(width(word, 9) for name in names for word in str(name).split(" "))
    cell = min(max(1.25, longest / 0.88), 1.8) if few else min(0.3, 14 / len(names))
    beside = max(map(width, titles)) + 1.4
    given, ax = ax, axes_or_new(ax, (beside + cell * len(names), max(1.3 + 0.45 * len(drawn), 3)))
    image = ax.imshow(np.where(middling, 0, effects), "RdBu_r", vmin=-2.5, vmax=2.5, aspect="auto")
    for place, cluster in np.argwhere(middling & clear):
        ax.add_patch(Rectangle((cluster - 0.5, place - 0.5), 1, 1, color=_MIDDLING, linewidth=0))
    ax.figure.colorbar(image, ax=ax, label="difference from the rest,\nin standard deviations")
    if given is not None:
        cell = ax.bbox.width / ax.figure.dpi / len(names)
    if few:
        words = fitted(levels[clear], 0.9 * cell, 8, lines=2)
        for (place, cluster), word in zip(np.argwhere(clear), words, strict=True):
            effect = effects[place, cluster]
            color = "white" if abs(effect) > 1.5 and not middling[place, cluster] else "black"
            text = literal(word) or f"{effect:+.1f}"
            ax.text(cluster, place, text, ha="center", va="center", color=color, size=8)
        shares = table["share"][:: len(columns)]
        headings = zip(fitted(names, 0.9 * cell, 9, lines=3), shares, strict=True)
        ticks = [f"{literal(name)}\n{percent(share)}" for name, share in headings]
        ax.set_xticks(range(len(names)), ticks, size=9)
    else:
        named = range(0, len(names), 1 + int(0.17 / cell))
        ticks = fitted(names[:: named.step], 1.5, 9)
        ax.set_xticks(named, map(literal, ticks), size=9, rotation=90)
    ax.set_yticks(range(len(drawn)), map(literal, titles))
    ax.set_xlabel("cluster" + " (yellow is middling)" * bool((middling & clear).any() and not few))
    return ax
