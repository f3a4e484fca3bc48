import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from bosket._data import (
    are_noise,
    as_dense,
    encode_labels,
    finite_rows,
    open_table,
    read_rows,
)
from bosket._typing import Data, Floats, Integers, Rows
from bosket.plot._style import axes_or_new, cluster_colors, count_clusters, literal

_MOST_MARKERS = 50_000
_MOST_LEGEND_ENTRIES = 12


def clusters(X: Data, labels: Data, *, ax: Axes | None = None) -> Axes:
    """Draw the rows in their clusters' colours, with noise in grey.

    More than two columns are projected on their first two principal components, and one column is
    drawn against the row number. Above 50,000 rows the picture is an image whose pixels blend the
    rows that fall on them and darken with their number.

    Parameters
    ----------
    X : array-like, data frame or sparse matrix of shape (n_samples, n_features)
        Rows with NaN or infinity are left out.
    labels : array-like of shape (n_samples,), or a fitted clusterer
        Negative numbers are noise.
    ax : matplotlib Axes, default=None
        Where to draw. None opens a new figure.
    """
    source = open_table(X, accept_sparse=True)
    rows, (numbers, names) = read_rows(source, finite=False), _numbered(labels)
    if len(numbers) != rows.shape[0]:
        raise ValueError(f"labels must be one for each of the {rows.shape[0]} rows of X.")
    shown = finite_rows(rows)
    rows, numbers = (rows, numbers) if shown.all() else (rows[shown], numbers[shown])
    points, titles = _plane(
        rows,
        [*map(str, source.names or ())] or [f"column {at}" for at in range(min(rows.shape[1], 2))],
    )

    ax = axes_or_new(ax)
    if len(points) <= _MOST_MARKERS:
        order = np.argsort(numbers >= 0, kind="stable")  # noise lies underneath
        size = np.clip(12_000 / len(points), 1.5, 30)
        across, up = points[order].T
        ax.scatter(across, up, c=cluster_colors(numbers[order]), s=size, linewidths=0)
    else:
        _draw_image(ax, points, numbers)
    ax.set(xlabel=literal(titles[0]), ylabel=literal(titles[1]))
    _add_legend(ax, numbers, names)
    return ax


def _numbered(labels: Data) -> tuple[Integers, dict[int, str]]:
    """The number of each row's colour, which is -1 for noise, and the name of each number."""
    codes, distinct = encode_labels(labels)
    numbers = distinct.astype(np.intp) if distinct.dtype.kind in "iu" else np.arange(len(distinct))
    numbers = np.where(are_noise(distinct), -1, numbers)
    names = dict(zip(numbers.tolist(), map(literal, distinct.tolist()), strict=True))
    return numbers[codes], names | {-1: "noise"}


def _plane(rows: Rows, names: list[str]) -> tuple[Floats, list[str]]:
    n_rows, n_columns = rows.shape
    if n_columns <= 2:
        points = np.column_stack([as_dense(rows), np.arange(n_rows)])
        return points[:, :2], [*names, "row"]
    sample = as_dense(rows[:: 1 + n_rows * n_columns // 4_000_000])
    mean = sample.mean(axis=0)
    _, spreads, axes = np.linalg.svd(np.vstack([sample, mean]) - mean, full_matrices=False)
    shares = spreads**2 / ((spreads**2).sum() or 1)
    titles = [f"principal component {at + 1} ({shares[at]:.0%} of variance)" for at in (0, 1)]
    parts = [rows[first : first + 10_000] @ axes[:2].T for first in range(0, n_rows, 10_000)]
    return np.vstack(parts) - mean @ axes[:2].T, titles


def _draw_image(ax: Axes, points: Floats, labels: Integers) -> None:
    box = ax.get_window_extent()
    shape = np.maximum([int(box.width), int(box.height)], 16)
    low, high = points.min(axis=0), points.max(axis=0)
    margin = np.where(high > low, 0.02 * (high - low), np.maximum(abs(low), 1) / 2)
    low, high = low - margin, high + margin
    column, row = np.minimum(((points - low) / (high - low) * shape).astype(int), shape - 1).T
    pixel = row * shape[0] + column

    counts = np.bincount(pixel, minlength=shape.prod())
    sums = [np.bincount(pixel, channel, counts.size) for channel in cluster_colors(labels).T]
    crowded = np.quantile(counts[counts > 0], 0.9)
    opacity = np.where(counts > 0, 0.45 + 0.55 * np.log1p(counts) / np.log1p(crowded), 0)
    image = np.column_stack([*(sums / np.maximum(counts, 1)), opacity]).clip(0, 1)
    ax.imshow(
        image.reshape(shape[1], shape[0], 4),
        extent=(low[0], high[0], low[1], high[1]),
        origin="lower",
        aspect="auto",
        interpolation="nearest",
    )


def _add_legend(ax: Axes, labels: Integers, names: dict[int, str]) -> None:
    present, counts = np.unique(labels, return_counts=True)
    if len(present) > _MOST_LEGEND_ENTRIES:
        ax.set_title(count_clusters(labels))
        return
    entries = [
        Line2D([], [], marker="o", linestyle="", color=color, label=f"{name} ({count:,})")
        for name, color, count in zip(
            map(names.get, present.tolist()),
            cluster_colors(present),
            counts,
            strict=True,
        )
    ]
    ax.legend(
        handles=entries,
        title="cluster (rows)",
        loc="upper left",
        bbox_to_anchor=(1, 1),
        frameon=False,
    )
