from dataclasses import KW_ONLY
from typing import Annotated, ClassVar, NamedTuple

import numpy as np

from bosket._estimator import needs_fit, parameters
from bosket._parameters import NONE, between, one_of, real
from bosket._state import learnt
from bosket._typing import Data, Floats, Integers
from bosket.grid._engines import WAVELETS, CoreWaves, WaveEngine
from bosket.grid._grid import GridClusterer, picked

_LEVEL = between(0, 12)


class Band(NamedTuple):
    """The low-pass band of one level, at the coarse cells that hold rows."""

    cells: Integers
    coefficients: Floats
    labels: Integers
    limits: tuple[float, float]


@parameters
class WaveCluster(GridClusterer):
    """Clusters in the wavelet transform of a grid (Sheikholeslami, Chatterjee and Zhang 1998).

    The weights of the cells are smoothed and halved along every axis, `level` times. A cluster is a
    group of significant coarse cells that touch, if only at a corner. Memory follows the cells and
    not the rows. It suits one to four columns, in any units.

    Parameters
    ----------
    n_cells : int, default=None
        The fine cells along each axis of the box. None puts up to 32 distinct rows in a typical
        cell of level 1.
    wavelet : {"cdf22", "haar"}, default="cdf22"
        CDF(2,2) sharpens the edges of clusters; Haar's is the plain mean.
    level : int, default=1
        How often to transform. Each level doubles the side of a cell.
    threshold : float, default=None
        The least coefficient of a significant cell, as a weight per fine cell. None lies above any
        uniform background, and at a fifth of the typical row's coefficient or more; each cluster
        then also takes its border, the thinner cells beside it.
    min_cluster_size : float, default=None
        Lighter clusters are noise. None is four barely significant cells, or 0 if `threshold` is
        given.
    bounds : array-like of shape (n_features, 2), default=None
        The box. None spans the rows, less far outliers. Cells go on beyond it.
    n_jobs : int, default=None
        The number of threads. None uses all cores.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        -1 for noise; after `partial_fit`, for its rows. Clusters are in the order of their cells.
    n_clusters_, n_cells_ : int
    bounds_ : ndarray of shape (n_features, 2)
    cells_ : ndarray of shape (n_occupied, n_features)
        Each occupied fine cell's steps from the low corner of the box.
    cell_weights_, cell_labels_ : ndarray of shape (n_occupied,)
    coarse_cells_ : ndarray of shape (n_coarse, n_features)
    coefficients_, coarse_labels_ : ndarray of shape (n_coarse,)
    threshold_, min_cluster_size_ : float
    n_features_in_, feature_names_in_
        As in scikit-learn.

    Examples
    --------
    >>> X = [[0], [0.5], [1.5], [4.5], [8.5], [9], [10]]
    >>> WaveCluster(10, wavelet="haar", threshold=1).fit_predict(X).tolist()
    [0, 0, 0, -1, 1, 1, 1]
    """

    _: KW_ONLY
    wavelet: Annotated[str, one_of(*WAVELETS)] = "cdf22"
    level: Annotated[int, _LEVEL] = 1
    threshold: Annotated[float | None, NONE | real(0)] = None

    _refinement = 2
    _engine: ClassVar[WaveEngine] = CoreWaves()

    coarse_cells_: Integers = learnt(training_rows=True)
    coefficients_: Floats = learnt(training_rows=True)
    coarse_labels_: Integers = learnt(training_rows=True)
    _fitted_wavelet: str = learnt()
    _fitted_level: int = learnt()

    @needs_fit
    def cut(self, X: Data, *, level: int) -> Integers:
        """The labels that a fit with another `level` would give the rows, from the stored cells."""
        _LEVEL.check("level", level)
        found, band = self._occupancy(self._read(X)), self._band(int(level))
        positions = self._engine.find(band.cells, self._coarsen(found.cells, int(level)))
        return picked(picked(band.labels, positions), found.cell_of_row)

    def _cluster(self) -> tuple[Integers, Integers]:
        self._fitted_wavelet, self._fitted_level = self.wavelet, int(self.level)
        band = self._band(self._fitted_level)
        self.coarse_cells_, self.coefficients_, self.coarse_labels_ = band[:3]
        self.threshold_, self.min_cluster_size_ = band.limits
        return band.cells, band.labels

    def _clustered_as(self, cells: Integers) -> Integers:
        return self._coarsen(cells, self._fitted_level)

    def _band(self, level: int) -> Band:
        cells, weights, _ = self._pool(self._coarsen(self.cells_, level), self.cell_weights_)
        axes = self._spanned_axes
        coefficients = self._engine.transform(
            self.cells_[:, axes], self.cell_weights_, self._fitted_wavelet, level, cells[:, axes]
        )
        side = int(self._coarsen(np.array(self.n_cells_ - 1), level)) + 1
        limits = self._limits(cells, coefficients, weights, side, self.threshold)
        labels = self._dense_regions(cells, coefficients, weights, limits)
        if self.threshold is None:
            labels = self._with_borders(cells, weights, labels, side)
        return Band(cells, coefficients, labels, limits)

    def _coarsen(self, cells: Integers, level: int) -> Integers:
        """The coarse cell whose filter is centred nearest, and of two the lower."""
        lead = 0 if self._fitted_wavelet == "haar" else (2**level - 1) // 2
        return (cells + lead) >> level

    @property
    def _spanned_axes(self) -> Integers:
        """A constant column is no dimension to smooth along."""
        return np.flatnonzero(self._has_width) if self._has_width.any() else np.arange(1)
