"""The curves from which one chooses k or eps."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator, PercentFormatter

from bosket.analysis._scan_eps import EpsScan
from bosket.analysis._select_k import Selection
from bosket.plot._style import (
    NOISE_COLOR,
    axes_or_new,
    cluster_colors,
)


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
