"""A tree as text and as boxes, in the layouts of scikit-learn's `export_text` and `plot_tree`."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np
from sklearn.utils.validation import check_is_fitted

from bosket._parameters import NONE, choices, integer
from bosket._typing import Floats
from bosket.tree import _flat
from bosket.tree._conditions import Condition, in_words, predicate, shown
from bosket.tree._outline import Outline, Visit
from bosket.tree._structure import counts_of
from bosket.tree._tree import Tree

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.text import Annotation

_LARGEST_FONT = 20
_FOLDED = "\n  (...)  \n"

Label: TypeAlias = Literal["all", "root", "none"]


def export_text(
    decision_tree: Tree,
    *,
    feature_names: Iterable[str] | None = None,
    class_names: Iterable[str] | None = None,
    max_depth: int = 10,
    spacing: int = 3,
    decimals: int = 2,
    show_weights: bool = False,
) -> str:
    """Write a tree as text, in the layout of scikit-learn's function of this name.

    A split on categories shows them, as in `soil in {clay, loam}`.

    Parameters
    ----------
    decision_tree : estimator
        One of bosket's fitted trees.
    feature_names : array-like of str, default=None
        The names of the features. None gives "feature_0", "feature_1" and so on.
    class_names : array-like of str, default=None
        The names of the classes, in the order of `classes_`. None shows the labels.
    max_depth : int, default=10
        The depth of the deepest splits to show, where the root is at 0.
    spacing : int, default=3
        The number of spaces in each level of indentation.
    decimals : int, default=2
        The number of decimals of thresholds, weights and values.
    show_weights : bool, default=False
        Whether a classifier's leaves show the weight of each class.

    Returns
    -------
    text : str
        One line for each branch and each leaf.

    See Also
    --------
    DecisionTreeClassifier.to_text : Also shows exact thresholds and where missing values go.

    Examples
    --------
    >>> from bosket import DecisionTreeClassifier
    >>> X = [["clay", 3], ["loam", 9], ["sand", 4], ["sand", 8]]
    >>> model = DecisionTreeClassifier().fit(X, ["alder", "oak", "alder", "oak"])
    >>> print(export_text(model, feature_names=["soil", "depth"]), end="")
    |--- depth <= 6.00
    |   |--- class: alder
    |--- depth >  6.00
    |   |--- class: oak
    """
    integer(0).check("max_depth", max_depth)
    integer(1).check("spacing", spacing)
    integer(0).check("decimals", decimals)
    outline, names = _read(decision_tree, feature_names, "feature_{}")
    labels, heights = _class_names(outline, class_names), _heights(outline)

    number = f"%.{decimals}f".__mod__

    def listed(values: Floats) -> str:
        return f"[{', '.join(map(number, values.tolist()))}]"

    def ending(node: int) -> str:
        if heights[node] > 1:
            return f"truncated branch of depth {heights[node]}"
        if not outline.classes:
            return f"value: {listed(outline.values[node])}"
        predicted = ", ".join([labels[winner] for winner in outline.winners[node].tolist()])
        if not show_weights:
            return f"class: {predicted}"
        return f"weights: {listed(outline.values[node] * outline.weight(node))} class: {predicted}"

    def of_cut(at: int, threshold: float) -> tuple[str, str]:
        return f"{names[at]} <= {(text := number(threshold))}", f"{names[at]} >  {text}"

    def of_test(test: Condition) -> str:
        return _in_words(outline, test, names)

    lines, indent, branch = [], "|" + " " * spacing, "|" + "-" * spacing
    listing = outline.listing(max_depth + 1, outline.schema.holds_numbers, of_cut, of_test)
    for node, _, depth, words, is_end in listing:
        if node:
            lines.append(f"{indent * (depth - 1)}{branch} {words}\n")
        if is_end:
            lines.append(f"{indent * depth}{branch} {ending(node)}\n")
    return "".join(lines)


def plot_tree(
    decision_tree: Tree,
    *,
    max_depth: int | None = None,
    feature_names: Iterable[str] | None = None,
    class_names: Iterable[str] | bool | None = None,
    label: Label = "all",
    filled: bool = False,
    impurity: bool = True,
    node_ids: bool = False,
    proportion: bool = False,
    rounded: bool = False,
    precision: int = 3,
    ax: "Axes | None" = None,
    fontsize: float | None = None,
) -> "list[Annotation]":
    """Draw a tree as boxes from the top down, like scikit-learn's function of this name.

    The left branch of a binary split is where the test in its box is true. A multiway split has a
    test on each branch. It needs `bosket[plot]`.

    Parameters
    ----------
    decision_tree : estimator
        One of bosket's fitted trees.
    max_depth : int, default=None
        The depth of the deepest nodes to show, where the root is at 0. None shows all.
    feature_names : array-like of str, default=None
        The names of the features. None gives "x[0]", "x[1]" and so on.
    class_names : array-like of str, or bool, default=None
        The names of the classes, in the order of `classes_`. True gives "y[0]", "y[1]" and so on.
        With None, the boxes show no class.
    label : {"all", "root", "none"}, default="all"
        Which boxes say what their figures are.
    filled : bool, default=False
        Whether to colour the boxes by their class and its lead, or by a regressor's value.
    impurity : bool, default=True
        Whether to show each node's impurity.
    node_ids : bool, default=False
        Whether to show each node's index, as `apply` gives it.
    proportion : bool, default=False
        Whether to show sizes as percentages and class weights as proportions.
    rounded : bool, default=False
        Whether the boxes have round corners.
    precision : int, default=3
        The number of decimals of thresholds, impurities and values.
    ax : matplotlib.axes.Axes, default=None
        The axes to draw on, which are cleared first. None uses the current axes.
    fontsize : float, default=None
        The size of the text, in points. None fits it to the axes.

    Returns
    -------
    annotations : list of matplotlib.text.Annotation
        The boxes and the labels of the branches.

    See Also
    --------
    bosket.plot.tree : A layout from left to right, which suits larger trees.
    """
    from matplotlib import pyplot  # an extra
    from matplotlib.text import Text

    (NONE | integer(0)).check("max_depth", max_depth)
    choices(Label).check("label", label)
    integer(0).check("precision", precision)
    outline, names = _read(decision_tree, feature_names, "x[{}]")
    if isinstance(class_names, bool):
        count = outline.values.shape[1]
        class_names = map("y[{}]".format, range(count)) if class_names else None
    labels = None if class_names is None else _class_names(outline, class_names)
    impurities, sizes = decision_tree._impurities(), counts_of(outline.weights)
    cuts = outline.cuts_on(outline.schema.holds_numbers)
    default = "gini" if outline.classes else "squared_error"
    criterion = getattr(decision_tree, "criterion", None) or (
        "entropy" if decision_tree._impurity == "entropy" else default
    )

    def text(node: int) -> str:
        lines = [("node ", f"#{node}")] if node_ids else []
        if len(children := outline.children(node)) == 2 and cuts[node]:
            test = outline.tests(node)[0]
            lines.append(("", f"{names[test.column]} <= {round(test.high, precision)}"))
        elif len(children) == 2:
            lines.append(("", _in_words(outline, outline.tests(node)[0], names)))
        elif children:
            lines.append(("", names[outline.column(node)]))
        if impurity:
            lines.append((f"{criterion} = ", str(round(impurities[node], precision))))
        percent = f"{round(100 * sizes[node] / sizes[0], 1)}%"
        lines.append(("samples = ", percent if proportion else str(sizes[node])))
        lines.append(("value = ", _value(outline, node, proportion, precision)))
        if labels and len(outline.classes) == 1:
            lines.append(("class = ", labels[outline.winners[node, 0]]))
        is_labelled = label == "all" or (label == "root" and node == 0)
        return "\n".join(key * is_labelled + value for key, value in lines)

    ax = pyplot.gca() if ax is None else ax
    ax.clear()
    ax.set_axis_off()
    visits = [*outline.walk(None if max_depth is None else max_depth + 1)]
    positions = _lay_out(visits)
    common: dict[str, Any] = {"xycoords": "axes fraction", "va": "center", "parse_math": False}
    common["fontsize"] = fontsize or _LARGEST_FONT
    drawn, boxes = [], []
    for visit in visits:
        is_folded = max_depth is not None and visit.depth > max_depth
        color = _fill(outline, visit.node) if filled else ax.get_facecolor()
        box = {"boxstyle": "round" if rounded else "square", "fc": "grey" if is_folded else color}
        own = positions[visit.node]
        boxes.append(
            ax.annotate(
                _FOLDED if is_folded else text(visit.node),
                positions.get(visit.parent, own),
                own,
                arrowprops={"arrowstyle": "<-"} if visit.test else None,
                bbox=box,
                ha="center",
                zorder=100 - visit.depth / len(visits),
                **common,
            )
        )
        drawn.append(boxes[-1])
        if branch := _branch_text(outline, visit, is_folded):
            parent, along = positions[visit.parent], 0.5
            style: dict[str, Any] = {"ha": "right" if own[0] < parent[0] else "left"}
            if len(outline.children(visit.parent)) != 2:
                style = {"ha": "center", "bbox": {"fc": ax.get_facecolor(), "lw": 0, "pad": 1}}
                along = 0.65  # where the branches have spread out
            point = tuple(np.average([own, parent], axis=0, weights=[along, 1 - along]))
            drawn.append(ax.annotate(branch, point, zorder=101, **style, **common))
    if fontsize is None:
        # The extent of the text alone, as that of an annotation includes its arrow.
        extents = np.array([Text.get_window_extent(each).size for each in boxes])
        room = ax.bbox.size * _room(np.array([positions[visit.node] for visit in visits]))
        scale = min(1, (room / extents / (1.2, 1.5)).min())
        pyplot.setp(drawn, fontsize=max(_LARGEST_FONT * scale, 1))
    return drawn


def _read(
    model: Tree, feature_names: Iterable[str] | None, default: str
) -> tuple[Outline, list[str]]:
    if not isinstance(model, Tree):
        raise TypeError(f"decision_tree must be one of bosket's trees, not {type(model).__name__}.")
    check_is_fitted(model)
    count = model.n_features_in_
    given = map(default.format, range(count)) if feature_names is None else feature_names
    if len(names := [*map(str, given)]) != count:
        raise ValueError(f"feature_names has {len(names)} names, for {count} features.")
    return model._outline(), names


def _class_names(outline: Outline, class_names: Iterable[str] | None) -> list[str]:
    """One for each column of the nodes' values. A regressor needs none."""
    own = [label for labels in outline.classes for label in labels]
    names = [*map(str, own if class_names is None else class_names)]
    if own and len(names) != len(own):
        raise ValueError(f"class_names has {len(names)} names, for {len(own)} classes.")
    return names


def _heights(outline: Outline) -> list[int]:
    """The number of levels in each node's subtree."""
    parents = _flat.parents(outline.tree).tolist()
    heights = [1] * len(parents)
    for node in range(len(parents) - 1, 0, -1):
        heights[parents[node]] = max(heights[parents[node]], heights[node] + 1)
    return heights


def _in_words(outline: Outline, test: Condition, names: Sequence[str]) -> str:
    return in_words(test, outline.described(test.column)[0], shown(names[test.column]))


def _value(outline: Outline, node: int, proportion: bool, precision: int) -> str:
    """The class weights or proportions, or the mean; a line for each output."""
    values = outline.values[node]
    if outline.classes and not proportion:
        values = values * outline.weight(node)
    is_whole = bool(outline.classes) and not proportion and np.allclose(values, values.round())
    rounded = values.round().astype(int) if is_whole else values.round(precision)
    if not outline.classes:
        return "\n".join(map(str, rounded.tolist()))
    ends = np.cumsum([*map(len, outline.classes)])[:-1]
    return "\n".join(str(each.tolist()) for each in np.split(rounded, ends))


def _branch_text(outline: Outline, visit: Visit, is_folded: bool) -> str:
    """A box holds the test of a binary split. The branches of any other hold their own."""
    if not visit.test:
        return ""
    if len(siblings := outline.children(visit.parent)) != 2:
        return predicate(visit.test, outline.schema[visit.test.column], rounded=True)
    if visit.parent or is_folded:
        return ""
    return "True  " if visit.node == siblings[0] else "  False"


def _lay_out(visits: list[Visit]) -> dict[int, tuple[float, float]]:
    """Each node's centre, as fractions of the axes.

    The leaves are evenly spaced, and a parent lies midway between its outer children.
    """
    leaves = [visit.node for visit in visits if visit.is_end]
    room = 1 / np.array([len(leaves), 1 + max(visit.depth for visit in visits)])
    spans = {node: (float(at), float(at)) for at, node in enumerate(leaves)}
    positions = {}
    for visit in reversed(visits):  # children come before their parent
        across = sum(spans[visit.node]) / 2
        positions[visit.node] = (across + 0.5) * room[0], 1 - (visit.depth + 0.5) * room[1]
        spans[visit.parent] = across, spans.get(visit.parent, (across, across))[1]
    return positions


def _room(centers: Floats) -> Floats:
    """The width and height that each box may take. Those of a level come from left to right."""
    levels = np.unique(centers[:, 1])
    room = np.full(centers.shape, 1 / len(levels))
    for level in levels:
        across = centers[is_own := centers[:, 1] == level, 0]
        distances = np.diff([-across[0], *across, 2 - across[-1]])
        room[is_own, 0] = np.minimum(distances[:-1], distances[1:])
    return room


def _fill(outline: Outline, node: int) -> tuple[float, ...]:
    """The predicted class's colour, paler as its lead is smaller; for a regressor, the mean's."""
    from matplotlib.colors import to_rgb

    if outline.classes:
        second, best = np.sort(np.append(outline.values[node, : len(outline.classes[0])], 0))[-2:]
        hue, strength = outline.winners[node, 0], (best - second) / (1 - second)
    else:
        means = outline.values[:, 0]
        hue, strength = 0, (means[node] - means.min()) / (np.ptp(means) or 1)
    return tuple(1 - 0.7 * strength * (1 - np.array(to_rgb(f"C{hue + 1}"))))
