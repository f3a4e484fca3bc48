from dataclasses import replace
from typing import Any, Literal, TypeAlias

import numpy as np
from matplotlib.axes import Axes
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.utils import get_tags

from bosket._data import (
    NOMINAL,
    Numbers,
    Source,
    as_dense,
    finite_rows,
    open_table,
    read_rows,
    read_table,
    with_stored_values,
)
from bosket._data._sources import OTHER
from bosket._distance import Distance, Gower, Measurable, as_pairs
from bosket._estimator import Estimator
from bosket._fitted import as_seen_by, final_step, own_columns, own_metric
from bosket._parameters import choices
from bosket._typing import Data, Floats, Rows, is_sparse
from bosket.analysis._answers import question_texts, with_question
from bosket.analysis._segments import Names, read_segments
from bosket.plot._coordinates import centred, tame_tail, with_dummies
from bosket.plot._map import mapped, write_names
from bosket.plot._style import (
    add_legend,
    axes_or_new,
    axis_titles,
    colors_of,
)
from bosket.spectral import Leiden

_MOST_MARKERS = 50_000
_LARGEST_MARKER = 400  # square points

Layout: TypeAlias = Literal["auto", "components", "map"]


def clusters(
    X: Data, labels: Any, *, names: Names = None, layout: Layout = "auto", ax: Axes | None = None
) -> Axes:
    """Draw a scatter plot of the samples in the colours of their clusters, with noise in grey.

    More than two features are projected on their first two principal components, or laid out as a
    map. One feature is drawn against the sample index. Above 50,000 samples, the plot is an image
    whose pixels blend the samples that fall on them and darken with their number. An axis with a
    long tail is logarithmic.

    Parameters
    ----------
    X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
        The samples. Numeric samples with NaN or infinity are left out. A table with categorical
        features is scaled as for Gower's distance, and its missing values take the mean.
    labels : array-like of shape (n_samples,), or a fitted clusterer or pipeline
        The cluster of each sample, or the model that gives it. Negative labels are noise. With a
        model, the plot shows what it saw: the samples after a pipeline's earlier steps, and only
        their directions under the cosine metric. A model of latitude and longitude has north up.
    names : list or dict, default=None
        Names for the clusters, in the order of their labels or keyed by label.
    layout : {"auto", "components", "map"}, default="auto"
        "components" is the principal component projection. "map" puts each sample near its nearest
        neighbours, under a model's own metric, and writes the names on the clusters. Long distances
        on it mean little, and above 200,000 samples it shows a subsample. "auto" draws a map for
        precomputed distances, and for 50 samples or more under Gower's distance or where two
        components explain less than half of the variance.
    ax : matplotlib.axes.Axes, default=None
        The axes to draw on. None opens a new figure.

    Returns
    -------
    ax : matplotlib.axes.Axes
        The axes that were drawn on.
    """
    choices(Layout).check("layout", layout)
    found = read_segments(X, labels)
    palette = colors_of(found)
    if names is not None:
        found = read_segments(X, labels, names=names)
    points, titles = _places(X, labels, layout)
    shown = finite_rows(points)
    points, whole, found = points[shown], found, replace(found, codes=found.codes[shown])
    colors = palette[found.codes]

    ax = axes_or_new(ax, size=(7.4, 4.8))
    if titles:
        notes = tame_tail(ax, "x", points[:, 0]), tame_tail(ax, "y", points[:, 1])
        xlabel, ylabel = axis_titles([titles[0] + notes[0], titles[1] + notes[1]])
        ax.set(xlabel=xlabel, ylabel=ylabel)
    else:
        part = f" among {len(points):,} of the rows" * (not shown.all())
        ax.set(xticks=[], yticks=[], xlabel=f"map of the nearest neighbours{part}")
    if len(points) <= _MOST_MARKERS:
        order = np.argsort(found.codes >= 0, kind="stable")  # noise lies underneath
        size = np.clip(12_000 / len(points), 1.5, 30)
        across, up = points[order].T
        # Rows that give the same answers lie on one spot, whose area shows their number.
        _, spots, stacks = np.unique(across + 1j * up, return_inverse=True, return_counts=True)
        size *= 1 + (stacks[spots] - 1) * min(1, _LARGEST_MARKER / size / stacks.max())
        ax.scatter(across, up, c=colors[order], s=size, linewidths=0)
    else:
        _draw_image(ax, points, colors)
    add_legend(ax, found if titles else whole, palette, loc="upper left", bbox_to_anchor=(1, 1))
    if not titles:
        write_names(ax, points, found)
    return ax


def _places(X: Data, model: Any, layout: str) -> tuple[Floats, list[str]]:
    """Each row's two coordinates, or NaN, and the axes' titles, which a map lacks."""
    last = final_step(model)
    if hasattr(last, "get_params") and get_tags(last).input_tags.pairwise:
        if layout == "components":
            raise ValueError("A precomputed matrix has no principal components. Use layout='map'.")
        return mapped(Distance("precomputed"), _pairs(as_seen_by(model, X), last)), []

    rows, titles, gower = _coordinates(X, model)
    shown = finite_rows(rows)
    part = Measurable.without(rows, np.flatnonzero(~shown), "has NaN or infinity").required()
    points, titles, share = _plane(part.rows, titles)
    shows_little = share < 1 / 2 or (gower is not None and rows.shape[1] > 2)
    if layout == "components" or (layout == "auto" and not (shows_little and len(points) >= 50)):
        return part.spread(points, np.nan), titles
    if gower is not None:
        return mapped(*Distance.of(gower).fitted_to(as_seen_by(model, X))), []
    settings = own_metric(model) if isinstance(last, Estimator) else {}
    distance = Distance.of(settings.pop("metric", "euclidean"), settings.pop("p", None), settings)
    return part.spread(mapped(*distance.fitted_to(part.rows)), np.nan), []


def _pairs(X: Data, model: Any) -> Rows:
    """Dense distances, or the sparse weights of a graph."""
    rows = read_rows(X, finite=False)
    if getattr(model, "affinity", None) == "precomputed":
        return sparse.csr_array(rows)  # type: ignore[no-any-return]
    if not is_sparse(rows):
        return as_pairs(rows, "X", "distances", square=True, infinite=True)[0]
    return rows if isinstance(model, Leiden) else with_stored_values(rows, np.ones(rows.size))


def _coordinates(X: Data, model: Any) -> tuple[Rows, list[str], Gower | None]:
    """Rows of numbers, the titles of the first two columns, and the distance of a mixed table.

    Two columns stay in their own units.
    """
    source = open_table(X := own_columns(model, X), accept_sparse=True)
    metric = getattr(final_step(model), "metric", None)
    if metric in ("geographic", "haversine"):  # latitude comes first, but north is up
        source = open_table(as_seen_by(model, X), accept_sparse=True)
        titles = [*map(str, source.names or ("latitude", "longitude"))]
        return read_rows(source, finite=False)[:, ::-1], titles[::-1], None
    if source.shape[1] > 2 or not _is_numeric(source):
        source = open_table(as_seen_by(model, X), accept_sparse=True)
    is_gower = source.shape[1] > 2 and (isinstance(metric, Gower) or metric == "gower")
    if is_gower or not _is_numeric(source):
        marked = getattr(metric or final_step(model), "categorical_features", None)
        table, schema = read_table(source, marked)
        values, titles, origins = with_dummies(table, schema)
        gower = metric if isinstance(metric, Gower) else Gower(categorical_features=marked)
        if values.shape[1] <= 2:
            return values, titles, gower
        # Two levels are then as far apart as the ends of a range.
        ranges = np.nanmax(values, axis=0) - np.nanmin(values, axis=0)
        ranges[schema.kinds[origins] == NOMINAL] = np.sqrt(2)
        return np.nan_to_num(centred(values, ranges)), titles, gower
    rows, texts = read_rows(source, finite=False), question_texts(X)
    if metric == "cosine" and rows.shape[1] > 2 and finite_rows(rows).all():
        rows = normalize(rows)
    titles = [with_question(str(name), texts.get(name)) for name in (source.names or [])[:2]]
    return rows, titles or [f"column {at}" for at in range(min(rows.shape[1], 2))], None


def _plane(rows: Rows, names: list[str]) -> tuple[Floats, list[str], float]:
    """The points, the axes' titles, and the share of the variance that they show."""
    n_rows, n_columns = rows.shape
    if n_columns <= 2:
        points = np.column_stack([as_dense(rows), np.arange(n_rows)])
        return points[:, :2], [*names, "row"], 1
    # Fewer rows would always seem to lie in a plane. Of sparse ones, their commonest columns count.
    sample = rows[:: max(min(1 + n_rows * n_columns // 4_000_000, n_rows // 200), 1)]
    if is_sparse(rows):
        columns, counts = np.unique(sparse.csr_array(sample).indices, return_counts=True)
        kept = np.union1d(columns[np.argsort(-counts)[: 4_000_000 // sample.shape[0]]], [0, 1])
        rows, sample = rows[:, kept], sample[:, kept]
    sample = as_dense(sample)
    mean = sample.mean(axis=0)
    _, spreads, axes = np.linalg.svd(np.vstack([sample, mean]) - mean, full_matrices=False)
    shares = spreads**2 / ((spreads**2).sum() or 1)
    titles = [f"principal component {at + 1} ({shares[at]:.0%} of variance)" for at in (0, 1)]
    parts = [rows[first : first + 10_000] @ axes[:2].T for first in range(0, n_rows, 10_000)]
    return np.vstack(parts) - mean @ axes[:2].T, titles, shares[:2].sum() or 1


def _draw_image(ax: Axes, points: Floats, colors: Floats) -> None:
    points = ax.transScale.transform(points)
    box = ax.get_window_extent()
    shape = np.maximum([int(box.width), int(box.height)], 16)
    low, high = points.min(axis=0), points.max(axis=0)
    margin = np.where(high > low, 0.02 * (high - low), np.maximum(abs(low), 1) / 2)
    low, high = low - margin, high + margin
    column, row = np.minimum(((points - low) / (high - low) * shape).astype(int), shape - 1).T
    pixel = row * shape[0] + column

    counts = np.bincount(pixel, minlength=shape.prod())
    sums = [np.bincount(pixel, channel, counts.size) for channel in colors.T]
    crowded = np.quantile(counts[counts > 0], 0.9)
    opacity = np.where(counts > 0, 0.45 + 0.55 * np.log1p(counts) / np.log1p(crowded), 0)
    image = np.column_stack([*(sums / np.maximum(counts, 1)), opacity]).clip(0, 1)
    ax.imshow(
        image.reshape(shape[1], shape[0], 4),
        extent=(0, 1, 0, 1),
        transform=ax.transAxes,
        origin="lower",
        aspect="auto",
        interpolation="nearest",
    )
    xlim, ylim = ax.transScale.inverted().transform([low, high]).T
    ax.set(xlim=xlim, ylim=ylim)


def _is_numeric(source: Source) -> bool:
    others = np.flatnonzero(source.storage == OTHER).tolist()
    columns = map(source.column, others)
    return all(isinstance(each, Numbers) and each.unit == "number" for each in columns)
