import heapq
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from sklearn.utils.validation import check_is_fitted

from bosket._fitted import final_step
from bosket._parameters import NONE, integer
from bosket.analysis._answers import with_question
from bosket.plot._style import MOST_LEGEND_ENTRIES, axes_or_new, cluster_colors, literal, set_legend
from bosket.plot._text import fitted, width
from bosket.tree._conditions import predicate, shown
from bosket.tree._outline import Outline, Visit
from bosket.tree._tree import Tree

# The picture is laid out in lines down and in inches across.
_FONT_SIZE = 9
_LINE, _TALL_LINE = 0.32, 0.48
_LONGEST_TEST, _LONGEST_NAME = 3.2, 2.2
_BAR, _GAP = 0.75, 0.08


@dataclass
class _Place:
    visit: Visit
    test: str  # on the branch that leads here
    text: str  # the column tested here, or the prediction
    left: float = 0
    line: float = 0

    @property
    def right(self) -> float:
        return self.left + width(self.text, _FONT_SIZE) + 2 * _GAP


def tree(
    model: Any,
    *,
    target: Any = None,
    questions: Mapping[Any, str] | None = None,
    max_leaves: int = 32,
    max_depth: int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a fitted tree from left to right, with a line for each leaf.

    A branch is as thick as its fraction of the samples. A leaf shows its prediction, its size, and
    a bar of its class proportions or of its mean. Of several outputs, the first is shown.

    Parameters
    ----------
    model : estimator
        A fitted tree, or a pipeline that ends in one.
    target : label or "mean", default=None
        Show each node's number, size, rate of this class and index (100 is the root's rate), and
        each split's statistic. For a regressor, pass "mean". If all leaves predict the same of two
        classes, None is the last class.
    questions : dict, default=None
        Texts to show with the feature names, keyed by name, such as `attrs["questions"]` from
        `read_spss`.
    max_leaves : int, default=32
        The largest number of leaves to draw. A larger tree shows its largest nodes, and the others
        end in dots. The smallest branches of the root may be left out.
    max_depth : int, default=None
        The deepest level to draw. None sets no limit.
    ax : matplotlib.axes.Axes, default=None
        The axes to draw on. None opens a figure of a size that suits the tree.

    Returns
    -------
    ax : matplotlib.axes.Axes
        The axes that were drawn on.
    """
    model = fitted_tree(model, "plot.tree")
    integer(1).check("max_leaves", max_leaves)
    (NONE | integer(0)).check("max_depth", max_depth)
    outline = model._outline().of_output(0)
    by_size = sorted(outline.children(0), key=outline.weight, reverse=True)
    hidden = set() if max_depth == 0 else set(by_size[max_leaves:])
    opened = _opened(outline, max_leaves, max_depth)
    visits = [each for each in outline.walk(opens=opened.__contains__) if each.node not in hidden]
    ends = [visit.node for visit in visits if visit.is_end]
    response = _response(outline, target, ends)
    texts = _node_texts(model, outline, visits, response, questions or {})
    places = _lay_out(visits, _branch_texts(outline, visits, 1 + (response is not None)), texts)

    notes = [] if response is None else [_explanation(outline, response)]
    notes += [f"{len(hidden):,} smaller branches are left out"] * bool(hidden)
    legend = _legend(outline) if response is None else []
    bars = max(places[node].left for node in ends) + _GAP
    across = bars + _BAR + max(width(places[node].text, _FONT_SIZE) for node in ends) + 3 * _GAP
    entry = max((width(text, _FONT_SIZE) + 0.7 for text in legend), default=1)
    across = max(across, entry, *(width(note, _FONT_SIZE) for note in notes), 3)
    n_columns = min(int(across / entry), 4)
    down = (len(ends) + 0.5) * (_LINE if response is None else _TALL_LINE)
    margin = 0.2 * (len(notes) + math.ceil(len(legend) / n_columns)) + 0.4

    given, ax = ax, axes_or_new(ax, (across + 0.2, down + margin))
    room = np.divide(ax.bbox.size, ax.figure.dpi)
    size = _FONT_SIZE * (1 if given is None else min(1, *np.divide(room, (across, down))))
    for place in places.values():
        if place.visit.test:
            _draw_branch(ax, outline, places[place.visit.parent], place, bars, size)
        text = literal(place.text)
        if place.visit.is_end:
            _draw_bar(ax, outline, place, bars, response, ends)
            ax.text(bars + _BAR + _GAP, place.line, text, size=size, va="center")
        else:
            box = {"boxstyle": "round,pad=0.25", "facecolor": "0.95", "edgecolor": "0.6"}
            middle = (place.left + place.right) / 2
            ax.text(middle, place.line, text, size=size, ha="center", va="center", bbox=box)
    ax.set(xlim=(-_GAP, across), ylim=(len(ends) - 0.4, -0.9))
    ax.set_axis_off()
    ax.set_title(literal("\n".join(notes)), size=size, loc="left")
    if legend:
        patches = [Patch(color=color) for color in cluster_colors(range(len(legend)))]
        where = {"loc": "upper right", "bbox_to_anchor": (1, 0), "ncols": n_columns}
        set_legend(ax, patches, legend, fontsize=size, **where)
    return ax


def fitted_tree(model: Any, user: str) -> Tree:
    if not isinstance(model := final_step(model), Tree):
        raise TypeError(f"{user} takes one of bosket's trees, not {type(model).__name__}.")
    check_is_fitted(model)
    return model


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


def _response(outline: Outline, target: Any, ends: list[int]) -> int | None:
    """The column of the values whose rate is shown, if any is."""
    if target is not None:
        return outline.place_of(None if not outline.classes and target == "mean" else target)
    if len(outline.class_order) == 2 and len(ends) > 1:
        winners = set(outline.winners[ends, 0].tolist())
        return outline.place_of(None) if len(winners) == 1 else None
    return None


def _explanation(outline: Outline, response: int) -> str:
    if not outline.classes:
        return "Each node's number, size, mean and, unless a mean is negative, index"
    (name,) = fitted([shown(outline.classes[0][response])], _LONGEST_TEST, _FONT_SIZE)
    return f"Each node's number, size, share of {name}, and index against all rows"


def _legend(outline: Outline) -> list[str]:
    names = [*map(shown, outline.ordered_classes)]
    return fitted(names, _LONGEST_TEST, _FONT_SIZE) if len(names) <= MOST_LEGEND_ENTRIES else []


def _branch_texts(outline: Outline, visits: list[Visit], lines: int) -> list[str]:
    def text(visit: Visit) -> str:
        if not (test := visit.test):
            return ""
        words = predicate(test, outline.schema[test.column], rounded=True)
        words = words.replace("<=", "≤").replace(">=", "≥") if test.levels is None else words
        return words.removeprefix("= ")

    return fitted(map(text, visits), _LONGEST_TEST / lines**0.5, _FONT_SIZE, lines)


def _node_texts(
    model: Tree,
    outline: Outline,
    visits: list[Visit],
    response: int | None,
    questions: Mapping[Any, str],
) -> list[str]:
    columns = [outline.schema[outline.column(each.node)] for each in visits if not each.is_end]
    titles = [with_question(shown(each["title"]), questions.get(each["name"])) for each in columns]
    names = iter(fitted(titles, _LONGEST_NAME, _FONT_SIZE, 3))
    verdicts = fitted([outline.verdict(each.node) for each in visits], _LONGEST_TEST, _FONT_SIZE)
    statistics = {} if response is None else model._split_statistics()
    texts = []
    for visit, verdict in zip(visits, verdicts, strict=True):
        weight, folded = outline.weight(visit.node), " …" * bool(outline.children(visit.node))
        size = f"{weight:,.0f}" if weight >= 100 else f"{weight:.3g}"
        if response is None:
            texts.append(f"{verdict} ({size}){folded}" if visit.is_end else next(names))
            continue
        facts = f"#{visit.node} · n {size}{_rate(outline, visit.node, response)}"
        split = [] if visit.is_end else [next(names), _test(statistics, visit.node)]
        texts.append("\n".join([facts + folded * visit.is_end, *split]))
    return texts


def _rate(outline: Outline, node: int, response: int) -> str:
    if not outline.weight(node):
        return ""
    rates = outline.values[:, response]
    rate = outline.verdict(node)
    if outline.classes:
        rate = f"{rates[node]:.1%}" if not 0 < rates[node] < 0.01 else f"{100 * rates[node]:.2g}%"
    has_index = rates[0] > 0 and rates.min() >= 0
    return f" · {rate}" + (f" · index {100 * rates[node] / rates[0]:,.0f}" if has_index else "")


def _test(statistics: Mapping[str, Any], node: int) -> str:
    if "p_adjusted" not in statistics:
        name = "gain_ratio" if "gain_ratio" in statistics else "gain"
        return f"{name.replace('_', ' ')} {statistics[name][node]:.3g}"
    freedom, p = np.atleast_1d(statistics["df"][node]), statistics["p_adjusted"][node]
    name = f"{'χ²' if len(freedom) == 1 else 'F'}({', '.join(f'{each:.0f}' for each in freedom)})"
    chance = "p < 0.001" if p < 0.001 else f"p = {p:.3f}"
    return f"{name} = {statistics['statistic'][node]:,.1f}, adj. {chance}"


def _lay_out(visits: list[Visit], tests: list[str], texts: list[str]) -> dict[int, _Place]:
    places: dict[int, _Place] = {}
    below: dict[int, list[_Place]] = {}
    lines = 0
    for visit, test, text in zip(visits, tests, texts, strict=True):  # parents come first
        place = places[visit.node] = _Place(visit, test, text, line=lines)
        lines += visit.is_end
        if visit.test:
            place.left = places[visit.parent].right + width(test, _FONT_SIZE) + 3 * _GAP
            below.setdefault(visit.parent, []).append(place)
    for node, children in reversed(below.items()):
        places[node].line = (children[0].line + children[-1].line) / 2
    return places


def _draw_branch(
    ax: Axes, outline: Outline, parent: _Place, child: _Place, bars: float, size: float
) -> None:
    share = outline.weight(child.visit.node) / outline.weight(0)
    fork, end = parent.right + _GAP, bars if child.visit.is_end else (child.left + child.right) / 2
    across = [(parent.left + parent.right) / 2, fork, fork, end]
    down = [parent.line, parent.line, child.line, child.line]
    ax.plot(across, down, color="0.72", linewidth=0.6 + 4 * share, solid_joinstyle="round")
    ax.text(fork + _GAP, child.line - 0.08, literal(child.test), size=size * 0.94, va="bottom")


def _draw_bar(
    ax: Axes, outline: Outline, place: _Place, left: float, response: int | None, ends: list[int]
) -> None:
    node = place.visit.node
    if response is None and outline.classes:
        shares = outline.values[node, outline.class_order]
        (present,) = shares.nonzero()
        widths = _BAR * shares[present]
        starts = left + widths.cumsum() - widths
        ax.barh(place.line, widths, 0.6, starts, color=cluster_colors(present))
        return
    # From zero, so that a bar twice as long is a value twice as large. The tick is the root's.
    values = outline.values[:, response or 0]
    low, high = values[ends].min(initial=0), values[ends].max(initial=0)
    zero, own, root = left + _BAR * (np.array([0, values[node], values[0]]) - low) / (
        high - low or 1
    )
    ax.barh(place.line, _BAR, 0.5, left, color="0.9")
    if outline.weight(node):
        ax.barh(place.line, own - zero, 0.5, zero, color=cluster_colors([0]))
    ax.plot([root, root], place.line + np.array([-0.3, 0.3]), color="0.2", linewidth=0.8)
