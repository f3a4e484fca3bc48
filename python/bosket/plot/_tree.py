import heapq
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from sklearn.utils.validation import check_is_fitted

from bosket._parameters import NONE, integer
from bosket.plot._style import axes_or_new, cluster_colors, literal
from bosket.tree._conditions import predicate, shown
from bosket.tree._outline import Outline, Visit
from bosket.tree._tree import Tree

# The picture is laid out in lines down and in characters across.
_FONT_SIZE = 9
_LINE_INCHES, _CHARACTER_INCHES = 0.3, 0.074
_LONGEST_LABEL = 44
_BAR = 10
_MOST_LEGEND_ENTRIES = 12


@dataclass
class _Place:
    visit: Visit
    test: str  # on the branch that leads here
    name: str  # the column tested here, or the prediction
    is_end: bool
    left: float = 0
    line: float = 0


def tree(
    model: Tree, *, max_leaves: int = 32, max_depth: int | None = None, ax: Axes | None = None
) -> Axes:
    """Draw a fitted tree from left to right, with a line for each leaf.

    A branch is as thick as its share of the rows. A leaf shows its prediction, its size and a bar
    of its class shares or of its mean; of several outputs, the first.

    Parameters
    ----------
    model : a fitted tree
    max_leaves : int, default=32
        A larger tree shows its largest nodes, and the others end in dots. Of the root's branches,
        the smallest may be left out.
    max_depth : int, default=None
    ax : matplotlib Axes, default=None
        Where to draw. None opens a figure of a size that suits the tree.
    """
    if not isinstance(model, Tree):
        raise TypeError(f"plot.tree takes one of bosket's trees, not {type(model).__name__}.")
    check_is_fitted(model)
    integer(1).check("max_leaves", max_leaves)
    (NONE | integer(0)).check("max_depth", max_depth)
    outline = model._outline().of_output(0)
    by_size = sorted(outline.children(0), key=outline.weight, reverse=True)
    hidden = set() if max_depth == 0 else set(by_size[max_leaves:])
    places = _lay_out(outline, _opened(outline, max_leaves, max_depth), hidden)
    ends = [place for place in places.values() if place.is_end]
    bars = max(place.left for place in ends) + 1
    width, height = bars + _BAR + max(len(place.name) for place in ends) + 2, len(ends) + 1

    inches = width * _CHARACTER_INCHES, height * _LINE_INCHES
    given, ax = ax, axes_or_new(ax, (max(inches[0], 3), inches[1] + 0.6))
    room = np.divide(ax.bbox.size, ax.figure.dpi)
    size = _FONT_SIZE * (1 if given is None else min(1, *np.divide(room, inches)))
    for place in places.values():
        if place.visit.test:
            _draw_branch(ax, outline, places[place.visit.parent], place, bars, size)
        if place.is_end:
            _draw_bar(ax, outline, place, bars)
            ax.text(bars + _BAR + 1, place.line, literal(place.name), size=size, va="center")
        else:
            box = {"boxstyle": "round,pad=0.25", "facecolor": "0.95", "edgecolor": "0.6"}
            middle = place.left + len(place.name) / 2 + 1
            ax.text(
                middle,
                place.line,
                literal(place.name),
                size=size,
                ha="center",
                va="center",
                bbox=box,
            )
    ax.set(xlim=(-1, width), ylim=(height - 1.4, -0.9))
    ax.set_axis_off()
    if hidden:
        ax.set_title(f"{len(hidden):,} smaller branches are left out", size=size, loc="left")
    _add_legend(ax, outline, size)
    return ax


def _opened(outline: Outline, max_leaves: int, max_depth: int | None) -> set[int]:
    """The nodes whose branches are shown: the largest first, while there is room."""
    opened, ends, waiting = set(), 1, [(0.0, 0, 0)]
    while waiting:
        _, node, depth = heapq.heappop(waiting)
        children = outline.children(node)
        if (
            children
            and depth != max_depth
            and (node == 0 or ends + len(children) <= max_leaves + 1)
        ):
            opened.add(node)
            ends += len(children) - 1
            for child in children:
                heapq.heappush(waiting, (-outline.weight(child), child, depth + 1))
    return opened


def _short(text: str) -> str:
    """Cut in the middle, since the end may say that missing values belong here."""
    return text if len(text) <= _LONGEST_LABEL else f"{text[: _LONGEST_LABEL - 13]}…{text[-12:]}"


def _lay_out(outline: Outline, opened: set[int], hidden: set[int]) -> dict[int, _Place]:
    places, lines = {}, 0
    for visit in outline.walk(opens=opened.__contains__):
        node, test = visit.node, visit.test
        if node in hidden:
            continue
        if visit.is_end:
            folded = " …" if outline.children(node) else ""
            weight = outline.weight(node)
            amount = f"{weight:,.0f}" if weight >= 100 else f"{weight:.3g}"
            name = f"{_short(outline.verdict(node))} ({amount}){folded}"
        else:
            name = _short(shown(outline.schema[outline.column(node)]["title"]))
        text = predicate(test, outline.schema[test.column], rounded=True) if test else ""
        text = text.replace("<=", "≤").replace(">=", "≥") if test and test.levels is None else text
        places[node] = _Place(
            visit, _short(text.removeprefix("= ")), name, visit.is_end, line=lines
        )
        lines += visit.is_end
    below: dict[int, list[_Place]] = {}
    for place in list(places.values())[1:]:  # parents come first
        place.left = _fork(places[place.visit.parent]) + len(place.test) + 2
        below.setdefault(place.visit.parent, []).append(place)
    for node, children in reversed(below.items()):
        places[node].line = (children[0].line + children[-1].line) / 2
    return places


def _fork(place: _Place) -> float:
    return place.left + len(place.name) + 3


def _draw_branch(
    ax: Axes, outline: Outline, parent: _Place, child: _Place, bars: float, size: float
) -> None:
    share = outline.weight(child.visit.node) / outline.weight(0)
    fork = _fork(parent)
    across = [fork - 3, fork, fork, bars if child.is_end else child.left + 1]
    down = [parent.line, parent.line, child.line, child.line]
    ax.plot(across, down, color="0.72", linewidth=0.6 + 4 * share, solid_joinstyle="round")
    ax.text(fork + 0.9, child.line - 0.08, literal(child.test), size=size * 0.94, va="bottom")


def _draw_bar(ax: Axes, outline: Outline, place: _Place, left: float) -> None:
    values = outline.values[place.visit.node]
    if not outline.classes:
        low, high = outline.values.min(), outline.values.max()
        ax.barh(place.line, _BAR, 0.6, left, color="0.9")
        values = (values - low) / (high - low or 1)
    (present,) = values.nonzero()
    widths = _BAR * values[present]
    ax.barh(place.line, widths, 0.6, left + widths.cumsum() - widths, color=cluster_colors(present))


def _add_legend(ax: Axes, outline: Outline, size: float) -> None:
    if not outline.classes or len(labels := outline.classes[0]) > _MOST_LEGEND_ENTRIES:
        return
    legend = ax.legend(
        [Patch(color=color) for color in cluster_colors(range(len(labels)))],
        [" " + literal(_short(shown(label))) for label in labels],  # "_" in front would hide it
        loc="upper right",
        bbox_to_anchor=(1, 0),
        ncols=4,
        fontsize=size,
        handletextpad=0.3,
    )
    legend.set_frame_on(False)
