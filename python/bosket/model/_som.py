from collections.abc import Sequence
from dataclasses import KW_ONLY
from typing import Annotated, ClassVar, Literal, Self

import numpy as np

from bosket._data import as_dense, check_columns_of_start, read_rows, read_weights
from bosket._estimator import continues_fit, fits, needs_fit, parameters
from bosket._memory import require_memory
from bosket._parameters import (
    ARRAY,
    CHOICE,
    N_JOBS,
    NONE,
    RANDOM_STATE,
    Rule,
    integer,
    real,
)
from bosket._random import draw_seed
from bosket._state import learnt
from bosket._typing import Data, Floats, Integers, RandomStateLike, Rows, is_sparse
from bosket.model._lattice import Lattice
from bosket.model._som_engine import CoreSom, Schedule, SomEngine
from bosket.partition._means import MeansModel, finite_inertia

_SHAPE = Rule(
    "a pair of positive integers",
    lambda value: np.array(value, object).shape == (2,) and all(map(integer(1).allows, value)),
)


@parameters
class SOM(MeansModel):
    """A self-organising map: centres on a lattice, with similar ones side by side.

    A sample's best matching unit (BMU) is its nearest neuron. `fit` uses the batch rule: in each
    epoch, every neuron becomes the mean of all samples, weighted by `exp(-d^2 / (2 sigma^2))`,
    where d is its distance on the lattice to the sample's BMU. This neighbourhood narrows from
    epoch to epoch. `partial_fit` uses the online rule, which moves the neurons after each sample.

    Parameters
    ----------
    shape : (int, int), default=(10, 10)
        The number of rows and of columns of the lattice.
    topology : {"rectangular", "hexagonal"}, default="rectangular"
        The arrangement of the neurons on the lattice.
    init : {"pca", "random"} or array-like of shape (n_neurons, n_features), default="pca"
        The initial neurons: spread over the plane of the first two principal components, drawn at
        random from the samples, or given.
    n_epochs : int, default=20
        The number of iterations of the batch rule.
    sigma : float, default=None
        The initial width of the neighbourhood, in lattice units. None is a quarter of the longer
        side.
    final_sigma : float, default=0.7
        The final width. Lower values fit the data more closely, and higher ones keep the map
        smoother.
    learning_rate : float, default=0.5
        For `partial_fit`: the fraction of the way to the first sample that its BMU moves. The rate,
        and the width's excess over `final_sigma`, decay as
        `1 / (1 + samples seen / (5 * n_neurons))`.
    random_state : int or RandomState, default=None
        Seeds the random choices. Pass an int for reproducible results.
    n_jobs : int, default=None
        The number of threads. None uses all cores.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_neurons, n_features)
        The codebook: the weight vector of each neuron, row by row of the lattice.
    positions_ : ndarray of shape (n_neurons, 2)
        The coordinates of each neuron on the map, across and down.
    u_matrix_ : ndarray of shape `shape`
        The U-matrix: each neuron's mean distance to the adjacent ones. High values separate
        clusters.
    labels_ : ndarray of shape (n_samples,)
        The BMU of each sample of the last call.
    hits_ : ndarray of shape `shape`
        The number, or weight, of those samples for which each neuron is the BMU. If that reveals
        the weight of a single sample, `save` keeps it only with `training_rows=True`.
    inertia_ : float
        The weighted sum of the squared distances from those samples to their BMUs.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those features, if X had names that are all strings.

    See Also
    --------
    KMeans : Compact clusters around their means.
    bosket.plot.u_matrix : Draws the map.

    References
    ----------
    Kohonen, T. (1982). Self-organized formation of topologically correct feature maps. Biological
    Cybernetics, 43(1).

    Examples
    --------
    >>> line = [[at] for at in range(100)]
    >>> model = SOM((1, 4), random_state=0).fit(line)
    >>> sorted(model.predict([[5], [40], [60], [95]]).tolist()), model.topographic_error(line)
    ([0, 1, 2, 3], 0.0)
    """

    shape: Annotated[Sequence[int], _SHAPE] = (10, 10)
    _: KW_ONLY
    topology: Annotated[Literal["rectangular", "hexagonal"], CHOICE] = "rectangular"
    init: Annotated[Literal["pca", "random"] | Data, ARRAY] = "pca"
    n_epochs: Annotated[int, integer(0)] = 20
    sigma: Annotated[float | None, NONE | real(0, ends="()")] = None
    final_sigma: Annotated[float, real(0, ends="()")] = 0.7
    learning_rate: Annotated[float, real(0, 1, ends="(]")] = 0.5
    random_state: Annotated[RandomStateLike, RANDOM_STATE] = None
    n_jobs: Annotated[int | None, N_JOBS] = None

    _engine: ClassVar[SomEngine] = CoreSom()
    metric = "euclidean"

    hits_: Floats | Integers = learnt(training_rows=True)
    _map: tuple[int, int, bool] = learnt()  # the lattice, whatever `set_params` has changed since
    _seen: float = learnt()  # the weight of the rows so far, for the online schedule

    @fits
    def fit(self, X: Data, y: object = None, sample_weight: Data | None = None) -> Self:
        """Train the map by the batch rule.

        Parameters
        ----------
        X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
            The samples.
        y : ignored
            Accepted so that the estimator works in a pipeline.
        sample_weight : array-like of shape (n_samples,), default=None
            Non-negative weights. A sample of weight w counts as w copies of itself.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        rows = read_rows(X, self)
        weights = read_weights(sample_weight, rows.shape[0])
        neurons = self._first_neurons(rows, weights)
        self.cluster_centers_ = self._trained(rows, weights, neurons, self._widths)
        self._label(rows, weights)
        self._seen = self.n_epochs * float(self.hits_.sum())
        return self

    @continues_fit
    def partial_fit(self, X: Data, y: object = None, sample_weight: Data | None = None) -> Self:
        """Train the map by the online rule.

        Parameters
        ----------
        X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
            The samples. They are taken in their order, which should be random.
        y : ignored
            Accepted so that the estimator works in a pipeline.
        sample_weight : array-like of shape (n_samples,), default=None
            Non-negative weights. A sample of weight w pulls as w copies would at one point of the
            schedule.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        first = not hasattr(self, "cluster_centers_")
        rows = read_rows(X, self, reset=first)
        weights = read_weights(sample_weight, rows.shape[0])
        if first:
            self.cluster_centers_, self._seen = self._first_neurons(rows, weights), 0.0
        elif self._fitted_lattice != self._lattice:
            raise ValueError(
                f"partial_fit cannot change topology or shape, which was {self._map[:2]}."
            )
        schedule = Schedule(
            self.learning_rate,
            self._first_width,
            self.final_sigma,
            5 * self._lattice.size,
            self._seen,
        )
        self.cluster_centers_ = self._engine.train_online(
            rows, weights, self._lattice, self.cluster_centers_, schedule
        )
        self._label(rows, weights)
        self._seen += float(self.hits_.sum())
        return self

    @needs_fit
    def quantization_error(self, X: Data, sample_weight: Data | None = None) -> float:
        """Compute how closely the map fits the samples.

        Parameters
        ----------
        X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
            The samples. The columns of a data frame are matched by name.
        sample_weight : array-like of shape (n_samples,), default=None
            Non-negative weights. None gives every sample a weight of 1.

        Returns
        -------
        error : float
            The weighted mean distance from the samples to their best matching units.
        """
        _, _, squares = self._two_nearest(X)
        return float(
            np.average(np.sqrt(squares), weights=read_weights(sample_weight, len(squares)))
        )

    @needs_fit
    def topographic_error(self, X: Data, sample_weight: Data | None = None) -> float:
        """Compute how badly the map preserves the topology of the samples.

        Parameters
        ----------
        X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
            The samples. The columns of a data frame are matched by name.
        sample_weight : array-like of shape (n_samples,), default=None
            Non-negative weights. None gives every sample a weight of 1.

        Returns
        -------
        error : float
            The weighted fraction of the samples whose two nearest neurons are not adjacent, by a
            side or a corner.
        """
        first, second, _ = self._two_nearest(X)
        apart = ~self._fitted_lattice.touch(first, second)
        return float(np.average(apart, weights=read_weights(sample_weight, len(apart))))

    @property
    @needs_fit
    def positions_(self) -> Floats:
        return self._fitted_lattice.positions

    @property
    @needs_fit
    def u_matrix_(self) -> Floats:
        lattice, neurons = self._fitted_lattice, self.cluster_centers_
        one, other = lattice.touching_pairs()
        gaps = np.linalg.norm(neurons[one] - neurons[other], axis=1)
        ends = np.concatenate([one, other])
        counts = np.maximum(np.bincount(ends, minlength=lattice.size), 1)
        return (np.bincount(ends, np.tile(gaps, 2), lattice.size) / counts).reshape(lattice[:2])

    @property
    def _lattice(self) -> Lattice:
        return Lattice(int(self.shape[0]), int(self.shape[1]), self.topology == "hexagonal")

    @property
    def _fitted_lattice(self) -> Lattice:
        return Lattice(*self._map)

    @property
    def _first_width(self) -> float:
        return self.sigma or max(max(self.shape) / 4, self.final_sigma)

    @property
    def _widths(self) -> list[float]:
        return list(np.geomspace(self.final_sigma, self._first_width, self.n_epochs)[::-1].tolist())

    def _trained(
        self, rows: Rows, weights: Floats | None, neurons: Floats, widths: list[float]
    ) -> Floats:
        """The neurons after an epoch of the batch rule for each width."""
        if not widths:
            return neurons
        varying, levels = _without_constants(rows)
        start = neurons - levels
        return levels + self._engine.train_batch(varying, weights, self._lattice, start, widths)

    def _first_neurons(self, rows: Rows, weights: Floats | None) -> Floats:
        lattice, d = self._lattice, rows.shape[1]
        purpose = f"A map of {lattice.size:,} neurons in {d:,} features"
        require_memory(8 * 8 * lattice.size * (d + 4), purpose, "Use a smaller shape.")
        if isinstance(self.init, str):
            seed = draw_seed(self.random_state)
            if self.init == "pca":
                return lattice.spread(self._engine.principal_plane(rows, weights, seed))
            return self._observe(rows, weights).random_centers(lattice.size, seed)
        check_columns_of_start(self.init, self, "init")
        given = read_rows(self.init, reset=False, name="init", accept_sparse=False)
        if given.shape != (lattice.size, d):
            raise ValueError(f"init must have shape {(lattice.size, d)}, not {given.shape}.")
        return np.array(given, dtype=np.float64)

    def _label(self, rows: Rows, weights: Floats | None) -> None:
        self.labels_, inertia = self._observe(rows, weights).assign(self.cluster_centers_, True)
        self.inertia_ = finite_inertia(inertia)
        height, width, _ = self._map = self._lattice[:]
        self.hits_ = np.bincount(self.labels_, weights, height * width).reshape(height, width)

    def _two_nearest(self, X: Data) -> tuple[Integers, Integers, Floats]:
        return self._engine.two_nearest(read_rows(X, self, reset=False), self.cluster_centers_)

    def _training_rows(self) -> list[str]:
        is_weighted = "hits_" in vars(self) and self.hits_.dtype.kind == "f"
        return ["hits_"] if is_weighted and (np.bincount(self.labels_) == 1).any() else []


def _without_constants(rows: Rows) -> tuple[Rows, Floats]:
    """The rows with zeros in their constant columns, and what was subtracted from each column.

    The mean of equal values may be off in its last digit, which in a timestamp outweighs the other
    columns. A few rows rule out most columns, and only rows with such a constant are copied.
    """
    probes = as_dense(rows[np.linspace(0, rows.shape[0] - 1, 8, dtype=int)])
    levels = np.where((probes == probes[0]).all(axis=0), probes[0], 0)
    for column in np.flatnonzero(levels):
        if (as_dense(rows[:, column : column + 1]) != levels[column]).any():
            levels[column] = 0
    if not levels.any():
        return rows, levels
    if not is_sparse(rows):
        return np.where(levels != 0, 0, rows), levels
    varying = rows.copy()
    varying.data[levels[rows.indices] != 0] = 0
    return varying, levels
