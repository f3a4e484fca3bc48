"""Pictures for choosing and reading a clustering."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator, PercentFormatter

from bosket._data import Clusters
from bosket._typing import Data
from bosket.analysis._describe import Description
from bosket.analysis._scan_eps import EpsScan
from bosket.analysis._select_k import Selection
from bosket.metrics import silhouette_samples
from bosket.plot._style import NOISE_COLOR, axes_or_new, cluster_colors, literal


def silhouette(
    X: Data, labels: Data, *, sample_weight: Data | None = None, ax: Axes | None = None, **kwds: Any
) -> Axes:
    """Draw each cluster's silhouettes from best to worst, and their mean. Noise is left out.

    A cluster's height is its share of the weight. `kwds`, such as `metric`, go to
    `bosket.metrics.silhouette_samples`.
    """
    values = silhouette_samples(X, labels, sample_weight=sample_weight, noise="drop", **kwds)
    clusters = Clusters.read(labels, len(values), sample_weight)
    if np.isnan(values[clusters.codes >= 0]).any():  # those rows have no distance
        weights = np.where(np.isnan(values) & (clusters.codes >= 0), 0, clusters.weights)
        clusters = Clusters.read(labels, len(values), weights)
    shares = clusters.sizes / clusters.sizes.sum()
    tops = np.cumsum(shares + 0.2 / len(clusters)) - shares
    colors = clusters.names if clusters.names.dtype.kind in "iu" else np.arange(len(clusters))

    ax = axes_or_new(ax)
    steps = np.linspace(0, 1, 300)
    for code, (top, share, color) in enumerate(
        zip(tops, shares, cluster_colors(colors), strict=True)
    ):
        members = np.flatnonzero(clusters.codes == code)
        members = members[np.argsort(-values[members])]
        reached = clusters.weights[members].cumsum() / clusters.sizes[code]
        widths = values[members][np.searchsorted(reached[:-1], steps)]
        ax.fill_betweenx(top + share * steps, widths, color=color, linewidth=0)
    mean = clusters.totals(values).sum() / clusters.sizes.sum()
    ax.axvline(mean, color="0.25", linestyle="--", linewidth=1)
    ax.set_yticks(tops + shares / 2, [literal(name) for name in clusters.names])
    noise = f", without {1 - clusters.coverage:.0%} noise" if clusters.coverage < 1 - 1e-9 else ""
    ax.set(xlabel="silhouette", ylabel="cluster", title=f"mean {mean:.2f}{noise}")
    ax.set_xlim(right=1)
    ax.invert_yaxis()
    return ax


def scores(selection: Selection, score: str | None = None, *, ax: Axes | None = None) -> Axes:
    """Draw a column of `select_k`'s table against k, by default the one that decided.

    Filled points clearly beat the reference data, and hollow ones do not.
    """
    table = selection.table
    score = score or ("bic" if "bic" in table.columns else "silhouette")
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
    """Draw where the rows are at each eps of `scan_eps`, with the number of clusters on top."""
    table = scan.table
    ax = axes_or_new(ax, size=(7.5, 4.8))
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
    ax.legend(loc="lower right", reverse=True)
    top, shown = ax.secondary_xaxis("top"), slice(None, None, 1 + len(table) // 12)
    top.set_xticks(table["eps"][shown], [f"{count:,}" for count in table["clusters"][shown]])
    top.minorticks_off()
    top.set_xlabel("clusters")
    if scan.eps is not None:
        ax.axvline(scan.eps, color="black", linestyle="--", linewidth=1)
    return ax


def profiles(description: Description, *, max_columns: int = 15, ax: Axes | None = None) -> Axes:
    """Draw how each cluster of `describe` differs from the rest, in the most telling columns.

    Red is higher and blue lower. For a column of levels, the cell names the most telling one.
    """
    table = description.table
    names = list(dict.fromkeys(table["cluster"].tolist()))
    if not names:
        raise ValueError("Every row is noise, so there is no cluster to draw.")
    effects, columns, levels = (
        table[key].reshape(len(names), -1).T for key in ("effect", "column", "level")
    )
    drawn = np.argsort(-np.abs(effects).max(axis=1), kind="stable")[:max_columns]

    ax = axes_or_new(ax, size=(3.5 + 1.1 * min(len(names), 12), 1.5 + 0.4 * len(drawn)))
    image = ax.imshow(effects[drawn], cmap="RdBu_r", vmin=-2.5, vmax=2.5, aspect="auto")
    for (place, cluster), effect in np.ndenumerate(effects[drawn]):
        if abs(effect) >= 0.3 and len(names) <= 12:
            text = literal(levels[drawn[place], cluster][:14]) or f"{effect:+.1f}"
            color = "white" if abs(effect) > 1.5 else "black"
            ax.text(cluster, place, text, ha="center", va="center", color=color, fontsize="small")
    shares = table["share"][:: len(effects)]
    ax.set_xticks(
        range(len(names)), [f"{literal(n)}\n{s:.0%}" for n, s in zip(names, shares, strict=True)]
    )
    ax.set_yticks(range(len(drawn)), [literal(name) for name in columns[drawn, 0]])
    ax.set_xlabel("cluster")
    ax.figure.colorbar(image, ax=ax, label="difference from the rest, in standard deviations")
    return ax
