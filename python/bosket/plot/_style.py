"""What all pictures share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps, pyplot, rcParams
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike

from bosket._data import Clusters
from bosket._typing import Data, Floats, Integers
from bosket.analysis._segments import Names, read_segments
from bosket.plot._text import fitted

NOISE_COLOR = to_rgb("0.72")
MOST_LEGEND_ENTRIES = 12

# Twenty colours in pairs of dark and light. The dark ones come first, and grey is kept for noise.
_PAIRS = np.delete(colormaps["tab20"](np.arange(20))[:, :3], [14, 15], axis=0)
_PALETTE = np.vstack([_PAIRS[::2], _PAIRS[1::2]])


def axes_or_new(ax: Axes | None, size: tuple[float, float] = (6.4, 4.8)) -> Axes:
    return ax if ax is not None else pyplot.subplots(figsize=size, layout="constrained")[1]


def cluster_colors(labels: ArrayLike) -> Floats:
    """Red, green and blue for each label: the same in every picture, and grey for noise."""
    numbers = np.asarray(labels)
    return np.where(numbers[..., None] < 0, NOISE_COLOR, _PALETTE[numbers % len(_PALETTE)])


def colors_of(clusters: Clusters) -> Floats:
    """By code, so with noise last. Numbered clusters go by number, and named ones by order."""
    numbers = clusters.names if clusters.names.dtype.kind in "iu" else np.arange(len(clusters))
    return cluster_colors(np.append(numbers.astype(np.intp), -1))


def add_legend(ax: Axes, clusters: Clusters, colors: Floats, **where: Any) -> None:
    """Each cluster's name and rows. Of many clusters, the title gives only their number."""
    counts = np.bincount(clusters.codes + 1, minlength=len(clusters) + 1)
    if len(present := np.flatnonzero(counts)) > MOST_LEGEND_ENTRIES:
        ax.set_title(count_clusters(clusters.codes))
        return
    names = fitted(["noise", *clusters.names], 1.7, lines=2)
    dots = [Line2D([], [], marker="o", linestyle="", color=colors[at - 1]) for at in present]
    texts = [f"{names[at]} ({counts[at]:,})" for at in present]
    set_legend(ax, dots, texts, title="cluster (rows)", **where)


def name_clusters(ax: Axes, labels: Data, names: Names) -> None:
    """A legend of the clusters' names, if they have any, for a picture that needs none without."""
    if names is not None:
        rows = np.zeros((len(np.asarray(labels)), 1))
        colors, named = (
            colors_of(read_segments(rows, labels)),
            read_segments(rows, labels, None, names),
        )
        dots = [Line2D([], [], marker="o", linestyle="", color=color) for color in colors[:-1]]
        set_legend(
            ax, dots, fitted(named.names, 1.7, lines=2), loc="upper left", bbox_to_anchor=(1, 1)
        )


def set_legend(ax: Axes, handles: Sequence[Artist], texts: Sequence[str], **options: Any) -> None:
    """The texts are set afterwards, since matplotlib would drop one that starts with "_"."""
    legend = ax.legend(handles, ["."] * len(texts), frameon=False, **options)
    for artist, text in zip(legend.get_texts(), texts, strict=True):
        artist.set_text(literal(text))


def axis_titles(texts: Sequence[object]) -> list[str]:
    return [*map(literal, fitted(texts, 3.8, lines=2))]


def count_clusters(labels: Integers) -> str:
    found, noise = len(np.unique(labels[labels >= 0])), np.mean(labels < 0)
    return f"{found:,} cluster{'s' * (found != 1)}" + (f", {noise:.1%} noise" if noise else "")


def literal(text: object) -> str:
    """The user's text, safe from being typeset as mathematics."""
    parsed = rcParams["text.parse_math"] or rcParams["text.usetex"]
    return str(text).replace("$", r"\$") if parsed else str(text)
