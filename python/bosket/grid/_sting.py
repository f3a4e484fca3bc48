import copy
import math
from dataclasses import KW_ONLY, dataclass, field
from typing import Annotated, Any, ClassVar

import numpy as np

from bosket._data import COLUMNS, WeightTotals, positions_of
from bosket._estimator import needs_fit, parameters
from bosket._parameters import BOOLEAN, CHOICE, NONE, Rule, integer, real
from bosket._state import learnt
from bosket._table import Table
from bosket._typing import Data, Floats, Integers, Reals, WeightType
from bosket.grid._defaults import at_least
from bosket.grid._engines import CoreSting, Occupancy, StingEngine
from bosket.grid._grid import GridClusterer
from bosket.grid._summary import Layer, Summary

_END = real(-math.inf, ends="[]")
_RANGE = Rule(
    "a pair of numbers (low, high) with low <= high",
    lambda ends: np.shape(ends) == (2,) and all(map(_END.allows, ends)) and ends[0] <= ends[1],
)


@dataclass(frozen=True, repr=False)
class Regions:
    """The answer to `STING.query`. `bosket.plot.grid` draws it.

    Attributes
    ----------
    table : Table
        Each region's cells, weight, density and extent, and the mean of each attribute.
    cells : ndarray of shape (n, n_coordinates)
        The cells of all regions.
    cell_labels : ndarray of shape (n,)
        The region of each.
    """

    table: Table
    cells: Integers
    cell_labels: Integers
    _model: "STING" = field(compare=False)  # with the regions as its clusters

    def __len__(self) -> int:
        return len(self.table)

    def __repr__(self) -> str:
        return repr(self.table)

    def predict(self, X: Data) -> Integers:
        """Find the region in which each sample lies.

        Parameters
        ----------
        X : {array-like, data frame} of shape (n_samples, n_features)
            The samples, which must be numeric.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
            The region of each sample, or -1 for none.
        """
        return self._model.predict(X)


@parameters
class STING(GridClusterer):
    """Grid-based clustering, with region queries on the statistics of the cells.

    Each occupied cell keeps its weight and, for every feature, the mean, standard deviation,
    minimum, maximum and type of distribution. A cluster is a group of adjacent dense cells. Memory
    grows with the cells and not with the samples. It suits one to four coordinates, in any units.

    The minima and maxima are training values, so `query`, `statistics` and `partial_fit` work on a
    loaded model only if it was saved with `training_rows=True`.

    Parameters
    ----------
    n_cells : int, default=None
        The number of cells along each axis of `bounds`. None puts up to 32 distinct samples in a
        typical cell.
    min_cluster_size : float, default=None
        Clusters of less weight are noise. None is the weight of about four barely dense cells, more
        on a large grid, or 0 if `density` is given.
    bounds : array-like of shape (n_coordinates, 2), default=None
        The low and the high end of the grid along each coordinate. None spans the samples, without
        far outliers. Cells of the same size continue beyond the bounds.
    n_jobs : int, default=None
        The number of threads. None uses all cores.
    density : float, default=None
        The least weight of a dense cell, per unit of volume. None chooses a threshold above any
        uniform background, and of at least a fifth of the weight of the median sample's cell. Each
        cluster then also takes the sparser cells on its border.
    corners : bool, default=True
        Whether cells that share only a corner are adjacent. With False, a thin diagonal cluster
        falls apart.
    attributes : list of str, int or bool, default=None
        Features that are not coordinates, such as a price, given by name, by index or as a mask.
        They serve `query`.
    weight_type : {"auto", "frequency", "relative"}, default="auto"
        What `sample_weight` means. Frequency weights count repeated samples, and relative weights
        are scaled to a mean of 1. "auto" takes fractional weights as relative and whole weights
        with a mean up to 10 as frequencies, and refuses larger whole weights as ambiguous. It
        affects the tests of `query` and `statistics`.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        The cluster of each sample of the last call, or -1 for noise. Clusters are numbered in the
        order of their cells.
    n_clusters_ : int
        The number of clusters found.
    n_cells_ : int
        The number of cells along each axis.
    bounds_ : ndarray of shape (n_coordinates, 2)
        The bounds of the grid.
    cells_ : ndarray of shape (n_occupied, n_coordinates)
        The integer coordinates of each occupied cell, counted from the low corner of `bounds_`.
    cell_weights_ : ndarray of shape (n_occupied,)
        The total sample weight in each of `cells_`.
    cell_labels_ : ndarray of shape (n_occupied,)
        The cluster of each of `cells_`, or -1.
    threshold_ : float
        The least weight of a dense cell.
    min_cluster_size_ : float
        The least weight of a cluster.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those features, if X had names that are all strings.

    See Also
    --------
    WaveCluster : Clusters in the wavelet transform of a grid.
    DBSCAN : Density-based clusters at one distance `eps`.
    bosket.plot.grid : Draws the cells.

    References
    ----------
    Wang, W., Yang, J. and Muntz, R. (1997). STING: A statistical information grid approach to
    spatial data mining. Very Large Data Bases (VLDB).

    Examples
    --------
    >>> X = [[0, 90], [1, 110], [1.5, 100], [5, 70], [8.5, 300], [9, 320], [10, 310]]
    >>> model = STING(n_cells=5, density=1, attributes=[1]).fit(X)
    >>> model.labels_.tolist()
    [0, 0, 0, -1, 1, 1, 1]
    >>> model.query(attribute=1, between=(250, 400))
    region  cells  weight  density  x0 min  x0 max  x1 mean
         0      1       3      1.5     8.5      10      310
    """

    _: KW_ONLY
    density: Annotated[float | None, NONE | real(0)] = None
    corners: Annotated[bool, BOOLEAN] = True
    attributes: Annotated[Data | None, COLUMNS] = None
    weight_type: Annotated[WeightType, CHOICE] = "auto"

    _engine: ClassVar[StingEngine] = CoreSting()

    # By field of Summary, cell and column. The minima and maxima are values of training rows.
    _summary: Floats = learnt(training_rows=True, needed_by=["query", "statistics", "partial_fit"])
    _weight_totals: tuple[int, float, bool] = learnt()

    @needs_fit
    def query(
        self,
        density: float | None = None,
        *,
        attribute: str | int | None = None,
        between: tuple[float, float] | None = None,
        share: float = 0.5,
        confidence: float = 0.95,
        min_size: float | None = None,
    ) -> Regions:
        """Find the regions that are dense enough, and where an attribute mostly lies in a range.

        It reads the hierarchy of cells from the top down, and no samples. Without arguments it
        gives the clusters without their borders.

        Parameters
        ----------
        density : float, default=None
            The least weight per unit of volume. None is that of the clusters.
        attribute : str or int, default=None
            The name or index of the feature to filter on. None filters on density alone.
        between : (float, float), default=None
            The attribute's range, inclusive. Either end may be infinite.
        share : float, default=0.5
            The least fraction of a cell's weight that must lie in the range.
        confidence : float, default=0.95
            That fraction is estimated. A cell is kept unless it falls short at this confidence
            level.
        min_size : float, default=None
            Regions of less weight are dropped. None is `min_cluster_size_`, or 0 if `density` is
            given.

        Returns
        -------
        regions : Regions
            The connected regions, with a `table` of them and a `predict` method.
        """
        (NONE | real(0)).check("density", density)
        (NONE | real(0)).check("min_size", min_size)
        real(0, 1, ends="(]").check("share", share)
        real(0, 1).check("confidence", confidence)
        if attribute is None and between is not None:
            raise ValueError("between needs the attribute that it is a range of.")
        if attribute is not None:
            _RANGE.check("between", between)
        column = 0 if attribute is None else self._position(attribute)
        low, high = (-math.inf, math.inf) if between is None else between
        least = self.threshold_ if density is None else density * self._volume
        if min_size is None:
            min_size = self.min_cluster_size_ if density is None else 0

        leaves = self._engine.candidates(self._layers(), least, column, low, high)
        if attribute is not None:
            shares = Summary(*self._summary).at(leaves, column)
            highest = shares.highest_share(
                self._counts(self.cell_weights_[leaves]), low, high, confidence
            )
            leaves = leaves[at_least(highest, share)]
        labels = self._regions(self.cells_[leaves], self.cell_weights_[leaves], min_size)
        return self._answer(leaves[labels >= 0], labels[labels >= 0])

    @needs_fit
    def statistics(self, column: str | int, level: int = 0) -> Table:
        """Tabulate the statistics of one feature in each occupied cell.

        Parameters
        ----------
        column : str or int
            The name or index of the feature.
        level : int, default=0
            The level of the hierarchy. 0 is the finest, and each level doubles the side of a cell.

        Returns
        -------
        table : Table
            Each cell's coordinates, `weight`, `mean`, `deviation`, `minimum`, `maximum` and
            `distribution`.
        """
        integer(0).check("level", level)
        layers = self._layers()
        layer = layers[min(level, len(layers) - 1)]
        summary = layer.summary.at(slice(None), self._position(column))
        titles = [self._titles[axis] for axis in self._axes]
        return Table(
            {f"{title} cell": steps for title, steps in zip(titles, layer.cells.T, strict=True)}
            | {
                "weight": layer.weights.copy(),
                "mean": summary.mean,
                "deviation": summary.deviation,
                "minimum": summary.minimum.copy(),
                "maximum": summary.maximum.copy(),
                "distribution": summary.distribution(self._counts(layer.weights)),
            }
        )

    def _choose_axes(self) -> list[int]:
        others = positions_of(self.attributes, self._schema_.names, "attributes")
        if len(others) == self.n_features_in_:
            raise ValueError("attributes lists every column of X, which leaves no coordinate.")
        return [at for at in range(self.n_features_in_) if at not in others]

    def _position(self, column: str | int) -> int:
        (position,) = positions_of([column], self._schema_.names, "The call")
        return position

    @property
    def _corners_touch(self) -> bool:
        return bool(self.corners)

    @property
    def _titles(self) -> list[str]:
        return [column["title"] for column in self.schema_]

    def _counts(self, weights: Floats) -> Floats:
        return weights * WeightTotals(*self._weight_totals).observations_per_weight(
            self.weight_type
        )

    @property
    def _volume(self) -> float:
        return float(math.prod(self._widths[self._has_width].tolist()))

    def _record(
        self, rows: Reals, weights: Floats | None, batch: Occupancy, pooled: Occupancy | None
    ) -> None:
        fields = self._engine.summarize_cells(rows, weights, batch)
        totals = (
            WeightTotals(len(rows), len(rows), True)
            if weights is None
            else WeightTotals.of(weights)
        )
        if pooled is not None:
            totals = totals.pooled(WeightTotals(*self._weight_totals))
            both = Summary(*np.concatenate([self._summary, fields], axis=1))
            parts = np.r_[self.cell_weights_, batch.weights]
            fields = np.array(both.pooled(parts, pooled.cell_of_row))
        self._summary = fields
        self._weight_totals = totals.rows, float(totals.total), bool(totals.whole)

    def _cluster(self) -> tuple[Integers, Integers]:
        grid = self.cells_, self.cell_weights_, self.cell_weights_
        given = None if self.density is None else self.density * self._volume
        self.threshold_, self.min_cluster_size_ = limits = self._limits(*grid, self.n_cells_, given)
        labels = self._dense_regions(*grid, limits)
        if given is None:
            labels = self._with_borders(self.cells_, self.cell_weights_, labels, self.n_cells_)
        return self.cells_, labels

    def _layers(self) -> list[Layer]:
        """From the leaves up. Halving ends at 0 or, below the box, at -1."""

        def build() -> list[Layer]:
            summary, none = Summary(*self._summary), np.empty(0, np.intp)
            layers = [Layer(self.cells_, self.cell_weights_, summary, none, none)]
            while (top := layers[-1]).cells.max() > 0 or top.cells.min() < -1:
                cells, weights, parents = self._pool(top.cells >> 1, top.weights)
                summary = top.summary.pooled(top.weights, parents)
                starts = np.r_[0, np.bincount(parents).cumsum()]
                layers.append(Layer(cells, weights, summary, starts, np.argsort(parents)))
            return layers

        return self._native(build)

    def _answer(self, leaves: Integers, labels: Integers) -> Regions:
        cells, weights = self.cells_[leaves], self.cell_weights_[leaves]
        counts, totals = np.bincount(labels), np.bincount(labels, weights)
        with np.errstate(all="ignore"):
            densities = totals / counts / self._volume
        columns: dict[str, Any] = {
            "region": np.arange(len(counts)),
            "cells": counts,
            "weight": totals,
            "density": densities,
        }
        summary = Summary(*self._summary[:, leaves]).pooled(weights, labels)
        for at, title in enumerate(self._titles):
            if at in self._axes:
                columns[f"{title} min"] = summary.minimum[:, at]
                columns[f"{title} max"] = summary.maximum[:, at]
            else:
                columns[f"{title} mean"] = summary.mean[:, at]
        model = copy.copy(self)
        model.cell_labels_ = np.full(len(self.cells_), -1)
        model.cell_labels_[leaves] = labels
        model._clustered, model._clustered_labels = cells, labels
        return Regions(Table(columns), cells, labels, model)
