"""What the grid methods share: the occupied cells, how they grow, and clusters of dense ones."""

import math
from abc import abstractmethod
from contextlib import suppress
from dataclasses import KW_ONLY
from functools import partial
from typing import Annotated, ClassVar, Self, TypeAlias

import numpy as np

from bosket._bases import ClusterMixin
from bosket._data import read_rows, read_weights
from bosket._estimator import continues_fit, fits, needs_fit, parameters
from bosket._incremental import Incremental
from bosket._parameters import ARRAY, N_JOBS, NONE, between, real
from bosket._state import learnt
from bosket._typing import Booleans, Data, Floats, Integers, Reals
from bosket.grid import _defaults
from bosket.grid._defaults import MOST_CELLS, at_least
from bosket.grid._engines import GridEngine, Occupancy

# In many columns a cell has more places around it than there are cells, and a search visits all.
_MANY_COORDINATES = 7
_MOST_CELLS_THEN = 20_000

_WIDEST_BORDER = 4  # cells

_ROWS_FOR_A_GRID = 2**15  # from which a default cell holds as many rows as it ever will

Batch: TypeAlias = tuple[Reals, Floats | None]  # rows and their weights


class _UnsuitedError(ValueError):
    """The rows do not suit the grid that has been laid out."""


def picked(labels: Integers, positions: Integers) -> Integers:
    """`labels[positions]`, where the position -1 is noise."""
    return np.append(labels, [-1])[positions]


def _or_ones(rows: Reals, weights: Floats | None) -> Floats:
    return np.ones(len(rows)) if weights is None else weights


def _in_box(cells: Integers, side: int) -> Booleans:
    return np.asarray(((cells >= 0) & (cells < side)).all(axis=1))


@parameters
class GridClusterer(ClusterMixin, Incremental[Batch]):
    """A subclass labels `cells_`, or coarser cells, in `_cluster`."""

    n_cells: Annotated[int | None, NONE | between(1, MOST_CELLS)] = None
    _: KW_ONLY
    min_cluster_size: Annotated[float | None, NONE | real(0)] = None
    bounds: Annotated[Data | None, NONE | ARRAY] = None
    n_jobs: Annotated[int | None, N_JOBS] = None

    _engine: ClassVar[GridEngine]
    _refinement: ClassVar[int] = 1  # of the default grid, for a method that coarsens it again
    _not_outdated = Incremental._not_outdated | {"_axes", "bounds_", "n_cells_", "_early_rows_"}

    labels_: Integers = learnt()
    n_clusters_: int = learnt()
    n_cells_: int = learnt()
    bounds_: Floats = learnt()
    threshold_: float = learnt()
    min_cluster_size_: float = learnt()
    _axes: list[int] = learnt()
    cells_: Integers = learnt(training_rows=True, needed_by=["partial_fit", "cut"])
    cell_weights_: Floats = learnt(training_rows=True)
    cell_labels_: Integers = learnt(training_rows=True)
    _cell_sizes: Floats = learnt(training_rows=True)  # the number of rows, whatever they weigh
    # The cells of the clusters alone, so that a stray row does not cost a file its `predict`.
    _clustered: Integers = learnt(training_rows=True, needed_by=["predict"])
    _clustered_labels: Integers = learnt()
    # A short stream's rows and weights, and how many it had when the grid was laid out.
    _early_rows_: tuple[Reals, Floats, int] | None = learnt(
        training_rows=True, needed_by=["partial_fit"]
    )

    @fits
    def fit(self, X: Data, y: object = None, sample_weight: Data | None = None) -> Self:
        """Count the samples into cells and cluster the cells.

        Parameters
        ----------
        X : {array-like, data frame} of shape (n_samples, n_features)
            The samples, which must be numeric.
        y : ignored
            Accepted so that the estimator works in a pipeline.
        sample_weight : array-like of shape (n_samples,), default=None
            Non-negative weights. None gives every sample a weight of 1.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        rows = read_rows(X, self, reset=True, accept_sparse=False)
        return self._start(rows, read_weights(sample_weight, len(rows)))

    @continues_fit
    def partial_fit(self, X: Data, y: object = None, sample_weight: Data | None = None) -> Self:
        """Add samples to their cells and cluster the cells again.

        A few samples, or the start of a sorted stream, would make a poor grid. So unless `bounds`
        and `n_cells` are both given, the model keeps the samples until there are 32,768, and is
        refitted on all of them whenever they have doubled or no longer suit the grid. From then on
        the cell size is fixed, and cells continue beyond the bounds.

        Parameters
        ----------
        X : {array-like, data frame} of shape (n_samples, n_features)
            The samples, which must be numeric.
        y : ignored
            Accepted so that the estimator works in a pipeline.
        sample_weight : array-like of shape (n_samples,), default=None
            Non-negative weights. None gives every sample a weight of 1.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        first = not hasattr(self, "_schema_")
        rows = read_rows(X, self, reset=first, accept_sparse=False)
        weights = read_weights(sample_weight, len(rows))
        early = (rows[:0], np.zeros(0), 0) if first else self._early_rows_
        is_given = first and self.bounds is not None and self.n_cells is not None
        if early is None:
            return self._add_to_fixed_grid(rows, weights)
        if is_given or (first and len(rows) >= _ROWS_FOR_A_GRID):
            return self._start(rows, weights)

        all_rows = np.vstack([rows, early[0]])
        all_weights = np.r_[_or_ones(rows, weights), early[1]]
        if len(all_rows) < min(2 * early[2], _ROWS_FOR_A_GRID):
            with suppress(_UnsuitedError):
                self._extend(rows, weights)
                self._early_rows_ = all_rows, all_weights, early[2]
                return self
        self._start(all_rows, all_weights)
        self.labels_ = self.labels_[: len(rows)]
        if len(all_rows) < _ROWS_FOR_A_GRID:
            self._early_rows_ = all_rows, all_weights, len(all_rows)
        return self

    @needs_fit
    def predict(self, X: Data) -> Integers:
        """Label each sample like its cell, which for WaveCluster is the coarse cell.

        On the training data this gives `labels_`. A cell of one sample counts as training data, so
        if a cluster has one, this method works on a loaded model only if it was saved with
        `training_rows=True`.

        Parameters
        ----------
        X : {array-like, data frame} of shape (n_samples, n_features)
            The samples, which must be numeric.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
            The cluster of each sample, or -1 if its cell is noise or empty.
        """
        return self._predict(self._read(X))

    def _training_rows(self) -> list[str]:
        """Cells count as rows only if one of them holds a single row."""
        marked = super()._training_rows()
        if "cells_" not in marked:
            return []
        with self._job():
            positions = self._engine.find(self._clustered, self._clustered_as(self.cells_))
        if (np.bincount(positions + 1, self._cell_sizes)[1:] == 1).any():
            return marked
        if (self._cell_sizes == 1).any():
            return [name for name in marked if name != "_clustered"]
        return [name for name in marked if name in ("_summary", "_early_rows_")]

    def _add_to_fixed_grid(self, rows: Reals, weights: Floats | None) -> Self:
        if self._buffered((rows, weights), len(rows)):
            self._refuse_strays(self._occupancy(rows, weights), weights)
            return self
        self._extend(rows, weights)
        # The grid's suitability is judged here, and so again before the stream has grown by much.
        self._open_buffer(min(len(self.cells_), int(self._cell_sizes.sum()) // 16))
        return self

    def _add(self, batches: list[Batch]) -> None:
        is_weighted = any(weights is not None for _, weights in batches)
        weights = np.concatenate([_or_ones(*batch) for batch in batches]) if is_weighted else None
        rows = np.vstack([rows for rows, _ in batches])
        batch = self._occupancy(rows, weights)
        self._absorb(rows, weights, batch, self._pooled_with(batch))
        self.labels_ = self.labels_[-len(batches[-1][0]) :]

    def _start(self, rows: Reals, weights: Floats | None) -> Self:
        """Lay a new grid out for the rows."""
        self._axes, self._early_rows_ = self._choose_axes(), None
        self.bounds_ = self._choose_bounds(rows, weights)
        self.n_cells_ = int(self.n_cells or self._choose_resolution(rows, weights))
        batch = self._occupancy(rows, weights)
        if self.bounds is not None:
            self._refuse_strays(batch, weights)
        self._refuse_quadratic_search(len(batch.cells))
        self._absorb(rows, weights, batch, None)
        return self

    def _extend(self, rows: Reals, weights: Floats | None) -> None:
        """Add rows to the grid, if they suit it."""
        batch = self._occupancy(rows, weights)
        self._refuse_strays(batch, weights)
        pooled = self._pooled_with(batch)
        self._refuse_outgrown(pooled)
        self._refuse_quadratic_search(len(pooled.cells))
        self._absorb(rows, weights, batch, pooled)

    def _pooled_with(self, batch: Occupancy) -> Occupancy:
        """Its rows are the old cells, and then the batch's."""
        return self._pool(
            np.vstack([self.cells_, batch.cells]), np.r_[self.cell_weights_, batch.weights]
        )

    def _absorb(
        self, rows: Reals, weights: Floats | None, batch: Occupancy, pooled: Occupancy | None
    ) -> None:
        """Keep the cells, cluster them and label the rows. A first batch has nothing `pooled`."""
        sizes = batch.weights
        if weights is not None:
            homes = batch.cell_of_row if weights.all() else batch.cell_of_row[weights > 0]
            sizes = np.bincount(np.add(homes, 1, dtype=np.intp))[1:].astype(np.float64)
        if pooled is not None:
            sizes = np.bincount(pooled.cell_of_row, np.r_[self._cell_sizes, sizes]).astype(float)
        self._record(rows, weights, batch, pooled)
        whole = pooled or Occupancy(batch.cells, batch.weights, np.arange(len(batch.cells)))
        self.cells_, self.cell_weights_, self._cell_sizes = whole.cells, whole.weights, sizes
        cells, labels = self._cluster()
        self._clustered, self._clustered_labels = cells[labels >= 0], labels[labels >= 0]
        self.cell_labels_ = labels if cells is self.cells_ else self._labels_of(self.cells_)
        self.n_clusters_ = int(labels.max()) + 1
        own = self.cell_labels_[whole.cell_of_row[len(whole.cell_of_row) - len(batch.cells) :]]
        self.labels_ = picked(own, batch.cell_of_row)
        if weights is not None and not weights.all():  # their cells may be known from elsewhere
            self.labels_[weights == 0] = self._predict(rows[weights == 0])

    def _choose_axes(self) -> list[int]:
        return list(range(self.n_features_in_))

    def _choose_bounds(self, rows: Reals, weights: Floats | None) -> Floats:
        if self.bounds is None:
            summarize = partial(self._engine.summarize_range, rows, weights)
            return np.array([_defaults.bulk(partial(summarize, column)) for column in self._axes])
        ends = np.array(self.bounds, dtype=object)
        valid = ends.shape == (len(self._axes), 2) and all(
            map(real(-1e300, 1e300).allows, ends.flat)
        )
        if not (valid and (ends[:, 0] < ends[:, 1]).all()):
            raise ValueError(
                f"bounds must be a finite (low, high), with low < high, for each of the "
                f"{len(self._axes)} coordinates, not {self.bounds!r}."
            )
        return ends.astype(np.float64)

    def _choose_resolution(self, rows: Reals, weights: Floats | None) -> int:
        def sites_at(fine: int) -> tuple[Integers, Floats]:
            return self._engine.occupy(rows, weights, self._axes, self.bounds_, fine)[:2]

        def cells_of(sites: Reals, fine: int, n_cells: int) -> Integers:
            return self._occupy_cube(sites, None, fine, n_cells).cell_of_row

        dimensions = int(self._has_width.sum())
        return self._refinement * _defaults.resolution(dimensions, sites_at, cells_of)

    def _refuse_strays(self, batch: Occupancy, weights: Floats | None) -> None:
        strays = (batch.cell_of_row < 0) & (True if weights is None else weights > 0)
        if strays.any():
            raise _UnsuitedError(
                f"Row {strays.argmax()} of X lies a billion cells or more from the "
                f"bounds {self.bounds_.tolist()}. A column that was constant when the grid was "
                "laid out has no width at all. Set bounds to cover all rows."
            )

    def _refuse_outgrown(self, whole: Occupancy) -> None:
        if self.bounds is not None or _in_box(whole.cells, self.n_cells_).all():
            return
        cells, weights, _ = self._pool(whole.cells // self._refinement, whole.weights)
        if _defaults.is_outgrown(weights, _in_box(cells * self._refinement, self.n_cells_)):
            raise _UnsuitedError(
                f"Most rows now lie outside the bounds {self.bounds_.tolist()} of the first ones, "
                "at a density that its cells do not suit. Shuffle the stream, or set bounds and "
                "n_cells for all of it."
            )

    def _refuse_quadratic_search(self, n_occupied: int) -> None:
        dimensions = int(self._has_width.sum())
        if dimensions >= _MANY_COORDINATES and n_occupied > _MOST_CELLS_THEN:
            raise _UnsuitedError(
                f"X fills {n_occupied:,} cells of a grid in {dimensions} coordinates. From "
                f"{_MANY_COORDINATES} coordinates on, the limit is {_MOST_CELLS_THEN:,} cells. "
                "Keep fewer features, lower n_cells, or use HDBSCAN or a subspace method."
            )

    @property
    def _corners_touch(self) -> bool:
        return True

    @property
    def _has_width(self) -> Booleans:
        return self.bounds_[:, 0] < self.bounds_[:, 1]

    @property
    def _widths(self) -> Floats:
        return (self.bounds_[:, 1] - self.bounds_[:, 0]) / self.n_cells_

    def _occupancy(self, rows: Reals, weights: Floats | None = None) -> Occupancy:
        return self._engine.occupy(rows, weights, self._axes, self.bounds_, self.n_cells_)

    def _occupy_cube(self, points: Reals, weights: Floats | None, side: int, n: int) -> Occupancy:
        axes = list(range(points.shape[1]))
        return self._engine.occupy(points, weights, axes, np.tile([0.0, side], (len(axes), 1)), n)

    def _pool(self, cells: Integers, weights: Floats) -> Occupancy:
        """Equal cells made one."""
        return self._occupy_cube(cells + 0.5, weights, self.n_cells_, self.n_cells_)

    def _predict(self, rows: Reals) -> Integers:
        found = self._occupancy(rows)
        return picked(self._labels_of(found.cells), found.cell_of_row)

    def _read(self, X: Data) -> Reals:
        return read_rows(X, self, reset=False, accept_sparse=False)

    def _background(self, cells: Integers, weights: Floats, side: int) -> tuple[Booleans, int]:
        """The box in which the background is measured: which cells it holds, and its size.

        It is the grid's own, widened to the bulk of a stream that has moved on from there.
        """
        low, high = np.zeros(cells.shape[1], int), np.where(self._has_width, side - 1, 0)
        if self.bounds is None and weights[~_in_box(cells, side)].sum() > weights.sum() / 4:
            low = np.minimum(low, [_defaults.quantile(each, weights, 0.01) for each in cells.T])
            high = np.maximum(high, [_defaults.quantile(each, weights, 0.99) for each in cells.T])
        in_box = np.asarray(((cells >= low) & (cells <= high)).all(axis=1))
        return in_box, math.prod(map(int, high - low + 1))

    def _limits(
        self, cells: Integers, values: Floats, weights: Floats, side: int, given: float | None
    ) -> tuple[float, float]:
        """The least value of a dense cell, and the least weight of a cluster."""
        if given is not None:
            return float(given), float(self.min_cluster_size or 0)
        in_box, n_box = self._background(cells, weights, side)
        cut = _defaults.threshold(values, weights, values[in_box], n_box)
        if self.min_cluster_size is not None:
            return cut, float(self.min_cluster_size)
        return cut, _defaults.least_cluster(values, weights, cut)

    def _regions(self, cells: Integers, weights: Floats, least: float) -> Integers:
        """The groups of touching cells, with -1 for those that weigh less than `least`."""
        groups = self._engine.connect(cells, self._corners_touch)
        kept = at_least(np.bincount(groups, weights).astype(np.float64), least)
        return np.where(kept, kept.cumsum() - 1, -1)[groups]

    def _dense_regions(
        self, cells: Integers, values: Floats, weights: Floats, limits: tuple[float, float]
    ) -> Integers:
        dense, labels = at_least(values, limits[0]), np.full(len(cells), -1)
        labels[dense] = self._regions(cells[dense], weights[dense], limits[1])
        return labels

    def _with_borders(
        self, cells: Integers, weights: Floats, labels: Integers, side: int
    ) -> Integers:
        """Clusters spread downhill to the thin cells that outweigh the background.

        A cell joins the heaviest one beside it that the step before has reached. In the first step
        that may be the lighter of the two, since a wavelet can clear a heavy cell.
        """
        outside, (in_box, n_box) = labels < 0, self._background(cells, weights, side)
        n_others = n_box - int((in_box & ~outside).sum())
        floor = _defaults.border_floor(weights[in_box & outside], n_others)
        edge, thin = np.flatnonzero(~outside), np.flatnonzero(outside & ~at_least(floor, weights))
        labels = labels.copy()
        for step in range(_WIDEST_BORDER):
            beside = self._engine.heaviest_neighbors(cells[edge], weights[edge], cells[thin])
            hosts = picked(edge, beside)
            joins = (hosts >= 0) & ((step == 0) | at_least(weights[hosts], weights[thin]))
            edge, thin = thin[joins], thin[~joins]
            labels[edge] = labels[hosts[joins]]
        return labels

    def _record(
        self, rows: Reals, weights: Floats | None, batch: Occupancy, pooled: Occupancy | None
    ) -> None:
        """Keep more of a batch than its weights."""

    @abstractmethod
    def _cluster(self) -> tuple[Integers, Integers]:
        """The cells that it has clustered, and their labels."""

    def _clustered_as(self, cells: Integers) -> Integers:
        return cells

    def _labels_of(self, cells: Integers) -> Integers:
        positions = self._engine.find(self._clustered, self._clustered_as(cells))
        return picked(self._clustered_labels, positions)
