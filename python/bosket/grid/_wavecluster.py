from dataclasses import KW_ONLY
from typing import Annotated, ClassVar, Literal, NamedTuple

import numpy as np

from bosket._estimator import needs_fit, parameters
from bosket._parameters import CHOICE, NONE, between, real
from bosket._state import learnt
from bosket._typing import Data, Floats, Integers
from bosket.grid._engines import CoreWaves, WaveEngine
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
    """Grid-based clustering in the wavelet transform of the cell weights.

    The cell weights are low-pass filtered and downsampled along every axis, `level` times. A
    cluster is a group of significant coarse cells that are adjacent, if only at a corner. Memory
    grows with the cells and not with the samples. It suits one to four features, in any units.

    Parameters
    ----------
    n_cells : int, default=None
        The number of fine cells along each axis of `bounds`. None puts up to 32 distinct samples in
        a typical cell of level 1.
    min_cluster_size : float, default=None
        Clusters of less weight are noise. None is the weight of about four barely significant
        cells, more on a large grid, or 0 if `threshold` is given.
    bounds : array-like of shape (n_features, 2), default=None
        The low and the high end of the grid along each feature. None spans the samples, without far
        outliers. Cells of the same size continue beyond the bounds.
    n_jobs : int, default=None
        The number of threads. None uses all cores.
    wavelet : {"cdf22", "haar"}, default="cdf22"
        The filter. Cohen-Daubechies-Feauveau (2, 2) sharpens the edges of clusters, and Haar's is
        the plain mean.
    level : int, default=1
        The number of transforms. Each doubles the side of a cell.
    threshold : float, default=None
        The least coefficient of a significant cell, as a weight per fine cell. None chooses a
        threshold above any uniform background, and of at least a fifth of the median sample's
        coefficient. Each cluster then also takes the sparser cells on its border.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        The cluster of each sample of the last call, or -1 for noise. Clusters are numbered in the
        order of their cells.
    n_clusters_ : int
        The number of clusters found.
    n_cells_ : int
        The number of cells along each axis.
    bounds_ : ndarray of shape (n_features, 2)
        The bounds of the grid.
    cells_ : ndarray of shape (n_occupied, n_features)
        The integer coordinates of each occupied cell, counted from the low corner of `bounds_`.
    cell_weights_ : ndarray of shape (n_occupied,)
        The total sample weight in each of `cells_`.
    cell_labels_ : ndarray of shape (n_occupied,)
        The cluster of each of `cells_`, or -1.
    coarse_cells_ : ndarray of shape (n_coarse, n_features)
        The integer coordinates of each coarse cell that holds samples.
    coefficients_ : ndarray of shape (n_coarse,)
        The low-pass coefficient of each of `coarse_cells_`.
    coarse_labels_ : ndarray of shape (n_coarse,)
        The cluster of each of `coarse_cells_`, or -1.
    threshold_ : float
        The least coefficient of a significant cell.
    min_cluster_size_ : float
        The least weight of a cluster.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those features, if X had names that are all strings.

    See Also
    --------
    STING : Clusters of dense grid cells, with region queries.
    DBSCAN : Density-based clusters at one distance `eps`.
    bosket.plot.grid : Draws the cells.

    References
    ----------
    Sheikholeslami, G., Chatterjee, S. and Zhang, A. (1998). WaveCluster: A multi-resolution
    clustering approach for very large spatial databases. Very Large Data Bases (VLDB).

    Examples
    --------
    >>> X = [[0], [0.5], [1.5], [4.5], [8.5], [9], [10]]
    >>> WaveCluster(10, wavelet="haar", threshold=1).fit_predict(X).tolist()
    [0, 0, 0, -1, 1, 1, 1]
    """

    _: KW_ONLY
    wavelet: Annotated[Literal["cdf22", "haar"], CHOICE] = "cdf22"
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
        """Label samples as a fit with another `level` would, from the stored cells.

        Parameters
        ----------
        X : {array-like, data frame} of shape (n_samples, n_features)
            The samples, which must be numeric.
        level : int
            The number of wavelet transforms.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
            The cluster of each sample, or -1 for noise.
        """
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
