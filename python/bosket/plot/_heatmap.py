from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from bosket._data import dense, read_table
from bosket._fitted import final_step
from bosket._parameters import BOOLEAN
from bosket._typing import Data, Floats, Integers
from bosket.analysis._answers import question_texts, with_question
from bosket.analysis._segments import Names, read_segments
from bosket.density import HDBSCAN
from bosket.hierarchy import linkage
from bosket.metrics._cophenetic import leaf_order, read_linkage
from bosket.plot._coordinates import centred, with_dummies
from bosket.plot._style import add_legend, axes_or_new, colors_of, literal
from bosket.plot._text import fitted, width

_MOST_BANDS, _MOST_MERGES = 400, 200
_MOST_NAMED = 60
_NAME_SIZE, _NAME_INCHES = 8, 2.4
_DENDROGRAM, _STRIP = 0.14, 0.03  # as shares of the cells' width


def heatmap(
    X: Data,
    model: Any = None,
    *,
    standardize: bool = True,
    names: Names = None,
    row_names: Data | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a clustered heat map, with the samples and features in the order of their dendrograms.

    A nominal feature has an indicator for each category, and a missing value is grey. The colour
    scale clips the outer 2% of the cells. Above 400 samples, each band is the mean of consecutive
    ones.

    Parameters
    ----------
    X : {array-like, data frame} of shape (n_samples, n_features)
        The samples. Features may be numeric or categorical, and may have missing values.
    model : estimator or array-like, default=None
        A fitted hierarchy, a linkage matrix, any other fitted clusterer, or labels. It orders the
        samples, and its clusters colour a strip beside them. None is Ward's linkage of the values
        drawn, which always orders the features.
    standardize : bool, default=True
        Whether to show each feature in standard deviations from its mean. False suits features in
        one unit.
    names : list or dict, default=None
        Names for the clusters, in the order of their labels or keyed by label.
    row_names : array-like of shape (n_samples,), default=None
        Names for the samples, which are shown if there are at most 60.
    ax : matplotlib.axes.Axes, default=None
        The axes for the cells. The dendrograms lie outside them, to the left and above. None opens
        a new figure.

    Returns
    -------
    ax : matplotlib.axes.Axes
        The axes that were drawn on.
    """
    BOOLEAN.check("standardize", standardize)
    rows, schema = read_table(X)
    values, titles, origins = with_dummies(dense(rows), schema)
    texts = question_texts(X)
    titles = [
        with_question(t, texts.get(schema.names[at])) for t, at in zip(titles, origins, strict=True)
    ]
    values = centred(values, np.nanstd(values, axis=0)) if standardize else values
    filled = np.where(np.isnan(values), np.nanmean(values, axis=0), values)
    n_rows, n_columns = values.shape
    if row_names is not None and np.shape(row_names) != (n_rows,):  # type: ignore[arg-type]
        raise ValueError(f"row_names must have one entry for each of the {n_rows} rows.")

    is_matrix = np.ndim(model) == 2 if not hasattr(model, "fit") else False
    clusters = None if model is None or is_matrix else read_segments(X, model, names=names)
    by_row = _ward(filled) if model is None else None
    last = final_step(model)  # HDBSCAN's clusters are no cut of its dendrogram
    if is_matrix or (not isinstance(last, HDBSCAN) and hasattr(last, "linkage_matrix_")):
        by_row = read_linkage(model)
        if len(by_row) != n_rows - 1:
            raise ValueError(f"The hierarchy has {len(by_row) + 1} rows, and X {n_rows}.")
        if not is_matrix and clusters is not None:
            is_in_order = np.array_equal(clusters.codes, read_segments(X, last.labels_).codes)
            by_row = by_row if is_in_order else None
    by_column = _ward(filled[:: 1 + n_rows // 20_000].T)
    across = np.arange(n_columns) if by_column is None else leaf_order(by_column)[0]
    down: Integers = np.arange(n_rows) if by_row is None else leaf_order(by_row)[0]
    if by_row is None and clusters is not None:
        down = np.argsort(clusters.codes % (len(clusters) + 1), kind="stable")

    edges = np.linspace(0, n_rows, min(n_rows, _MOST_BANDS) + 1).astype(int)
    ordered = values[np.ix_(down, across)]
    with np.errstate(invalid="ignore"):
        known = np.add.reduceat(~np.isnan(ordered), edges[:-1], dtype=np.intp)
        cells = np.add.reduceat(np.nan_to_num(ordered), edges[:-1]) / known

    named = range(0, n_columns, 1 + (n_columns - 1) // _MOST_NAMED)
    ticks = fitted([titles[across[at]] for at in named], _NAME_INCHES, _NAME_SIZE)
    rows_named = row_names is not None and n_rows <= _MOST_NAMED
    below = max(width(tick, _NAME_SIZE) for tick in ticks)
    height = max(4.5, 0.17 * n_rows * rows_named) * 1.15 + below
    ax = axes_or_new(
        ax, size=(max(4, 0.17 * len(named)) * 1.2 + 1.5 + 2 * rows_named, height + 0.6)
    )
    low, high = np.nanquantile(cells, [0.01, 0.99])
    if standardize or low < 0 < high:
        low, high = np.array([-1, 1]) * (np.nanquantile(abs(cells), 0.98) or 1)
    colors = colormaps["RdBu_r" if low < 0 < high else "viridis"].with_extremes(bad="0.6")
    image = ax.imshow(
        cells,
        colors,
        vmin=low,
        vmax=high,
        extent=(0, n_columns, n_rows, 0),
        aspect="auto",
        interpolation="nearest",
    )
    unit = "standard deviations from the mean" if standardize else "value"
    ax.figure.colorbar(image, ax=ax, label=unit, extend="both", shrink=0.6)
    ax.set_xticks(np.add(named, 0.5), map(literal, ticks), rotation=90, size=_NAME_SIZE)
    ax.set_yticks([])
    ax.yaxis.tick_right()
    if rows_named:
        sides = fitted(np.asarray(row_names)[down], _NAME_INCHES, _NAME_SIZE)
        ax.set_yticks(np.arange(n_rows) + 0.5, map(literal, sides), size=_NAME_SIZE)

    left = 0.0
    if clusters is not None:
        strip = ax.inset_axes((left := -_STRIP, 0, 0.8 * _STRIP, 1))
        middles = clusters.codes[down[(edges[:-1] + edges[1:]) // 2]]
        palette = colors_of(read_segments(X, model))
        strip.imshow(palette[middles][:, None], aspect="auto", interpolation="nearest")
        strip.set_axis_off()
        top = 1 + _DENDROGRAM * (by_column is not None)
        add_legend(ax, clusters, palette, loc="lower left", bbox_to_anchor=(0, top), ncols=2)
    if by_row is not None:
        side = ax.inset_axes((left - _DENDROGRAM, 0, _DENDROGRAM, 1))
        _draw_merges(side, _brackets(by_row)[..., ::-1])
        side.set(xlim=(1.02 * by_row[:, 2].max() or 1, 0), ylim=(n_rows, 0))
    if by_column is not None:
        above = ax.inset_axes((0, 1, 1, _DENDROGRAM))
        _draw_merges(above, _brackets(by_column))
        above.set(xlim=(0, n_columns), ylim=(0, 1.02 * by_column[:, 2].max() or 1))
    return ax


def _ward(rows: Floats) -> Floats | None:
    return linkage(rows, "ward") if len(rows) > 1 else None


def _brackets(matrix: Floats) -> Floats:
    """The corners of the last merges, as places among the rows and heights."""
    n_rows, joins = len(matrix) + 1, leaf_order(matrix)[1]
    first = max(len(matrix) - _MOST_MERGES, 0)
    sizes, seams = np.append(np.ones(n_rows), matrix[:, 3]), np.argsort(joins) + 1
    tops: dict[int, tuple[float, float]] = {}
    brackets = []
    for merge in range(first, len(matrix)):
        (left, right), height = matrix[merge, :2].astype(int), matrix[merge, 2]
        a = tops.get(left, (seams[merge] - sizes[left] / 2, 0))
        b = tops.get(right, (seams[merge] + sizes[right] / 2, 0))
        brackets.append([a, (a[0], height), (b[0], height), b])
        tops[n_rows + merge] = (a[0] + b[0]) / 2, height
    return np.array(brackets)


def _draw_merges(ax: Axes, brackets: Floats) -> None:
    ax.add_collection(LineCollection([*brackets], colors="0.25", linewidths=0.7))
    ax.set_axis_off()
