"""The checks of STING and WaveCluster."""

import math
from collections.abc import Generator, Iterator
from typing import Any

import numpy as np

from bosket._check._method import Check, Evidence, Model, labels_are_predicted
from bosket._check._report import TOLERANCE, Comparison, compare, holds
from bosket._typing import Floats, Integers
from bosket.grid import STING, WaveCluster
from bosket.grid._defaults import at_least
from bosket.grid._engines import WAVELETS
from bosket.grid._grid import GridClusterer, picked
from bosket.grid._summary import Summary
from bosket.reference._grid import connect, find, steps, summary_of

_DEFAULTS = (
    "the rules for the default box, n_cells, threshold and min_cluster_size, and for the borders "
    "of clusters"
)
_WINDOW = 2000  # dense cells


class GridCheck(Check[Model]):
    def affordable_rows(self, model: Model, n_columns: int) -> int:
        return 20_000 // max(n_columns, 2) ** 2 + 200


class StingCheck(GridCheck[STING], of=[STING]):
    compared = ("labels_", "bounds_", "cells_", "cell_weights_")
    shared = f"{_DEFAULTS}; the upper levels, a cell's distribution and a query's bound on a share"

    def results(self, model: STING) -> dict[str, Any]:
        leaves, last = Summary(*model._summary), model.n_features_in_ - 1
        middle = float(np.median(leaves.minimum[:, last]))
        regions = model.query(attribute=last, between=(middle, math.inf), share=0.4)
        statistics = ("minimum", "maximum", "mean", "deviation")
        found = {f"each cell's {name}": getattr(leaves, name) for name in statistics}
        query = np.column_stack([regions.cells, regions.cell_labels])
        return super().results(model) | found | {"a query": query}

    def facts(self, model: STING, evidence: Evidence) -> Iterator[Comparison]:
        chosen, members = yield from _cells(model, evidence)
        if members:
            rows, weights = model._read(evidence.X), evidence.weights
            expected = Summary(*np.stack([summary_of(rows, weights, each) for each in members], 1))
            found = Summary(*model._summary[:, chosen])
            for name in ("minimum", "maximum", "mean", "deviation"):
                yield compare(f"their {name}", getattr(found, name), getattr(expected, name))
        weights = model.cell_weights_
        yield from _clusters(model, evidence, model.cells_, weights, weights, model.cell_labels_)


class WaveCheck(GridCheck[WaveCluster], of=[WaveCluster]):
    compared = ("labels_", "bounds_", "cells_", "cell_weights_", "coefficients_")
    shared = f"{_DEFAULTS}; the wavelet's taps, and which coarse cell a fine one belongs to"

    def facts(self, model: WaveCluster, evidence: Evidence) -> Iterator[Comparison]:
        yield from _cells(model, evidence)
        coarse, values, labels = model.coarse_cells_, model.coefficients_, model.coarse_labels_
        chosen = evidence.pick(len(coarse), 20 * model.cells_.size)
        expected = [_coefficient(model, cell) for cell in coarse[chosen]]
        errors = abs(values[chosen] - expected)
        yield holds(f"{len(chosen)} coefficients", errors <= TOLERANCE * model.cell_weights_.max())
        homes = find(coarse, model._clustered_as(model.cells_))
        yield compare("fine cells take coarse labels", model.cell_labels_, picked(labels, homes))
        weights = np.bincount(homes + 1, model.cell_weights_, len(coarse) + 1)[1:].astype(float)
        yield from _clusters(model, evidence, coarse, values, weights, labels)


def _cells(
    model: GridClusterer, evidence: Evidence
) -> Generator[Comparison, None, tuple[Integers, list[Integers]]]:
    """Returns some cells and their rows, unless the table is only the last batch of a stream."""
    homes = steps(model._read(evidence.X)[:, model._axes], model.bounds_, model.n_cells_)
    weights = evidence.weights
    counted = np.flatnonzero(weights)
    rows = counted[evidence.pick(len(counted), most=2000)]
    labels = picked(model.cell_labels_, find(model.cells_, homes[rows]))
    yield compare(f"{len(rows):,} rows have their cells' labels", model.labels_[rows], labels)
    yield labels_are_predicted(model, evidence)

    chosen = evidence.pick(len(model.cells_), 10 * homes.size)
    members = [np.flatnonzero((homes == cell).all(axis=1)) for cell in model.cells_[chosen]]
    found, expected = model.cell_weights_[chosen], np.array([weights[at].sum() for at in members])
    if model._cell_sizes.sum() > len(counted) or not at_least(
        weights.sum(), model.cell_weights_.sum() * (1 - TOLERANCE)
    ):
        yield holds(f"{len(chosen)} cells hold this batch", found >= expected * (1 - TOLERANCE))
        return chosen, []
    yield compare(f"weights of {len(chosen)} cells", found, expected)
    return chosen, members if expected.all() else []


def _clusters(
    model: GridClusterer,
    evidence: Evidence,
    cells: Integers,
    values: Floats,
    weights: Floats,
    labels: Integers,
) -> Iterator[Comparison]:
    """The connected components in a window of the dense cells."""
    dense = np.flatnonzero(at_least(values, model.threshold_))
    yield holds("each cluster has a dense cell", np.isin(range(labels.max() + 1), labels[dense]))
    if not len(dense):
        return
    gaps = abs(cells[dense] - cells[evidence.random.choice(dense)]).max(axis=1)
    window = np.sort(dense[np.argsort(gaps, kind="stable")[:_WINDOW]])
    groups = connect(cells[window], model._corners_touch)
    heavy = at_least(np.bincount(groups, weights[window]).astype(float), model.min_cluster_size_)
    found, groups = labels[window][heavy[groups]], groups[heavy[groups]]
    if len(window) == len(dense):
        yield compare("components of the dense cells", found, (heavy.cumsum() - 1)[groups])
    else:
        _, firsts, own = np.unique(groups, return_index=True, return_inverse=True)
        yield holds(
            "dense cells that touch share a cluster", (found >= 0) & (found == found[firsts][own])
        )


def _coefficient(model: WaveCluster, coarse: Integers) -> float:
    """The weights times the filter's response, which is a product over the axes."""
    (taps, first), axes = WAVELETS[model._fitted_wavelet], model._spanned_axes
    sources, response = np.zeros(1, np.int64), np.ones(1)
    for _ in range(model._fitted_level):
        wider = (2 * sources[:, None] + first + np.arange(len(taps))).ravel()
        response = np.bincount(wider - wider[0], np.outer(response, taps).ravel()).astype(float)
        sources = wider[0] + np.arange(len(response))
    offsets = model.cells_[:, axes] - coarse[axes].astype(np.int64) * 2**model._fitted_level
    return float(model.cell_weights_ @ np.interp(offsets, sources, response, 0, 0).prod(axis=1))
