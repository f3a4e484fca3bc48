import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from bosket.analysis._answers import with_question
from bosket.analysis._cells import percent
from bosket.analysis._describe import Description, TermDescription
from bosket.plot._style import (
    axes_or_new,
    literal,
)
from bosket.plot._text import fitted, width

_MIDDLING = "#f3ecc2"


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
