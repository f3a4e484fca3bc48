"""A map: rows placed near their neighbours, with the clusters' names on it."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patheffects import withStroke

from bosket import _core
from bosket._data import Clusters, as_dense, sparse_view
from bosket._distance import Distance, Measurable
from bosket._job import job
from bosket._typing import Floats, Rows, is_sparse
from bosket.plot._style import literal
from bosket.plot._text import fitted, width
from bosket.spectral._engines import CoreLeiden
from bosket.spectral._nodes import Nodes, linked_to_neighbors, read_graph

_NEIGHBORS, _RECALL, _PIVOTS, _EPOCHS = 12, 0.8, 32, 200
_MOST_ROWS = 200_000
_MOST_NAMES, _FONT_SIZE = 60, 8.5


def mapped(distance: Distance, rows: Rows) -> Floats:
    """Two coordinates for each row, or NaN if it has no distance or is not in a sample.

    A sparse precomputed matrix is the graph itself, with the weights of its edges.
    """
    if (n_rows := rows.shape[0]) > _MOST_ROWS and not distance.precomputed:
        chosen = np.sort(np.random.RandomState(0).permutation(n_rows)[:_MOST_ROWS])
        return Measurable(rows, n_rows, chosen).spread(mapped(distance, rows[chosen]), np.nan)
    engine, part = CoreLeiden(), distance.measurable(rows).required()
    with job("plot.clusters", None, distance.function):
        if distance.precomputed and is_sparse(rows):
            graph, nodes = read_graph(rows), np.arange(rows.shape[0])
            start = np.random.RandomState(0).uniform(-1, 1, (len(nodes), 2))
        else:
            firsts, nodes = Nodes.of(engine, part.rows)
            k = max(min(_NEIGHBORS, len(firsts) // 3), 1)
            graph, _ = linked_to_neighbors(engine, distance, part.rows, firsts, k, _RECALL, seed=0)
            start = _rough_places(distance, part.rows)[firsts]
        places = _core.lay_out(sparse_view(graph), start, _EPOCHS, seed=0)
    return part.spread(places[nodes].astype(np.float64), np.nan)


def _rough_places(distance: Distance, rows: Rows) -> Floats:
    """Pivot MDS (Brandes and Pich 2006). It arranges the parts that no edge connects."""
    pivots = np.random.RandomState(0).permutation(rows.shape[0])[:_PIVOTS]
    between = (
        as_dense(rows[:, pivots]) if distance.precomputed else distance.between(rows, rows[pivots])
    )
    farthest = between.max(where=np.isfinite(between), initial=0) or 1
    squares = np.minimum(between / farthest, 1) ** 2
    squares -= squares.mean(axis=0)
    squares -= squares.mean(axis=1, keepdims=True)
    axes = np.linalg.eigh(squares.T @ squares)[1]
    return np.asarray(squares @ axes.take([-1, -2], axis=1, mode="wrap"))


def write_names(ax: Axes, points: Floats, clusters: Clusters) -> None:
    """Each name where its cluster is densest, unless that of a larger cluster is in the way."""
    sizes = clusters.counts
    largest = np.argsort(-sizes, kind="stable")[: min(_MOST_NAMES, np.count_nonzero(sizes))]
    names = fitted(clusters.names[largest], 1.1, _FONT_SIZE, lines=2)
    figure: Any = ax.figure.figure  # the whole one, if that is a subfigure
    figure.draw_without_rendering()  # which settles the size of the axes
    taken: list[tuple[Floats, Floats]] = []
    for code, name in zip(largest.tolist(), names, strict=True):
        place = _densest(points[clusters.codes == code])
        center = ax.transData.transform(place) / figure.dpi
        size = np.array([width(name, _FONT_SIZE), (name.count("\n") + 1.1) * 1.2 * _FONT_SIZE / 72])
        left, right = ax.bbox.intervalx / figure.dpi
        center[0] = min(max(center[0], left + size[0] / 2), right - size[0] / 2)
        place = ax.transData.inverted().transform(center * figure.dpi)
        if all((abs(center - other) > (size + room) / 2).any() for other, room in taken):
            taken.append((center, size))
            halo = withStroke(linewidth=2.5, foreground="white", alpha=0.85)
            text = ax.text(
                place[0], place[1], literal(name), size=_FONT_SIZE, ha="center", va="center"
            )
            text.set(path_effects=[halo], in_layout=False, color="black")


def _densest(points: Floats) -> Floats:
    """A cluster may lie in several pieces, and its mean between them."""
    some = points[:: 1 + len(points) // 200]
    squares = ((some[:, None] - some) ** 2).sum(axis=2)
    return np.asarray(some[np.sort(squares)[:, : len(some) // 2 + 1].sum(axis=1).argmin()])
