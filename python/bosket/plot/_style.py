"""What all pictures share."""

import numpy as np
from matplotlib import colormaps, pyplot, rcParams
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from numpy.typing import ArrayLike

from bosket._typing import Floats, Integers

NOISE_COLOR = to_rgb("0.72")

# Twenty colours in pairs of dark and light. The dark ones come first, and grey is kept for noise.
_PAIRS = np.delete(colormaps["tab20"](np.arange(20))[:, :3], [14, 15], axis=0)
_PALETTE = np.vstack([_PAIRS[::2], _PAIRS[1::2]])


def axes_or_new(ax: Axes | None, size: tuple[float, float] = (6.4, 4.8)) -> Axes:
    return ax if ax is not None else pyplot.subplots(figsize=size, layout="constrained")[1]


def cluster_colors(labels: ArrayLike) -> Floats:
    """Red, green and blue for each label: the same in every picture, and grey for noise."""
    numbers = np.asarray(labels)
    return np.where(numbers[..., None] < 0, NOISE_COLOR, _PALETTE[numbers % len(_PALETTE)])


def count_clusters(labels: Integers) -> str:
    found, noise = len(np.unique(labels[labels >= 0])), np.mean(labels < 0)
    return f"{found:,} cluster{'s' * (found != 1)}" + (f", {noise:.1%} noise" if noise else "")


def literal(text: object) -> str:
    """The user's text, safe from being typeset as mathematics."""
    parsed = rcParams["text.parse_math"] or rcParams["text.usetex"]
    return str(text).replace("$", r"\$") if parsed else str(text)
