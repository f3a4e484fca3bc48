import copy
import math
from collections.abc import Iterator
from dataclasses import KW_ONLY
from functools import cache, partial
from itertools import compress
from typing import Annotated, ClassVar, NamedTuple, Self

import numpy as np

from bosket._estimator import fits, needs_fit, parameters
from bosket._parameters import BOOLEAN, N_JOBS, NONE, between, integer, real
from bosket._state import learnt
from bosket._typing import Booleans, Data, Floats, Integers, Reals
from bosket.subspace._borders import Intervals, log_likelihood_ratio, with_border
from bosket.subspace._clusters import (
    SubspaceCluster,
    SubspaceClusterer,
    SubspaceClusters,
    choose_labelled,
    first_holders,
)
from bosket.subspace._cover import minimal_cover
from bosket.subspace._engines import NO_INTERVAL, CliqueEngine, CoreClique
from bosket.subspace._peaks import above_chance, is_central_mass, without_far_outliers

# So many further clusters, and so many maximal ones, get a border and a second chance of a label.
_RIVALS = 32


class _Grown(NamedTuple):
    origin: int  # the cluster that this is, with its border
    dims: list[int]
    units: Intervals
    rows: Integers
    log_ratio: float


@parameters
class CLIQUE(SubspaceClusterer):
    """Grid-based subspace clustering: the dense regions in every subset of the features.

    The range of each feature is cut into equal intervals. A unit is one interval in each of some
    features, and a cluster is a group of dense units that are connected by faces. Every projection
    of a cluster is dense too, so `clusters_` is long and its members overlap.

    For `labels_`, the clusters are ranked by how unlikely their size is under a uniform
    distribution. Each gets a label unless chance explains it, half of its samples have a label
    already, or it is made up of smaller clusters.

    Parameters
    ----------
    n_intervals : int, default=10
        The number of intervals of each feature; at most 255.
    density_threshold : float, default=None
        A unit is dense if it holds more than this fraction of the samples. A number gives the
        published method. None is just above what a unit would hold if the fullest interval were
        spread evenly along another feature. Labelled clusters then include their sparse borders,
        far outliers do not stretch the intervals, and the centre of bell-shaped features gets no
        label.
    max_dims : int, default=None
        The largest number of features in a subspace. None sets no limit.
    prune : bool, default=False
        Whether to drop, at each dimensionality, the subspaces that cover few samples, by minimum
        description length. This is faster, and can lose clusters.
    max_candidates : int, default=1000000
        A search that would count more candidate units is refused. A cluster in q features brings at
        least `2^q - 1`.
    n_jobs : int, default=None
        The number of threads. None uses all cores.

    Attributes
    ----------
    clusters_ : list of SubspaceCluster
        The clusters of all subspaces: first those with labels, then the others by rank.
    maximal_clusters_ : list of SubspaceCluster
        The clusters of which no unit is the projection of another dense unit.
    labels_ : ndarray of shape (n_samples,)
        The first labelled cluster that holds each training sample, or -1 for none.
    density_threshold_ : float
        The threshold that was used.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those features, if X had names that are all strings.

    See Also
    --------
    PROCLUS : A partition in which each cluster has its own features.
    FIRES : Subspace clusters merged from one-dimensional clusters.
    HiSC : A hierarchy of nested subspace clusters.

    References
    ----------
    Agrawal, R., Gehrke, J., Gunopulos, D. and Raghavan, P. (1998). Automatic subspace clustering of
    high dimensional data for data mining applications. ACM SIGMOD.

    Examples
    --------
    >>> rows = np.random.default_rng(0).integers(0, 101, (2000, 4))
    >>> rows[:600, [1, 3]] = 25, 75
    >>> CLIQUE().fit(rows).clusters_[0]
    <622 rows: x1 in [20, 30] and x3 in [70, 80]>
    """

    n_intervals: Annotated[int, between(2, NO_INTERVAL)] = 10
    density_threshold: Annotated[float | None, NONE | real(0, 1)] = None
    _: KW_ONLY
    max_dims: Annotated[int | None, NONE | integer(1)] = None
    prune: Annotated[bool, BOOLEAN] = False
    max_candidates: Annotated[int, integer(1)] = 1_000_000
    n_jobs: Annotated[int | None, N_JOBS] = None

    _engine: ClassVar[CliqueEngine] = CoreClique()

    density_threshold_: float = learnt()
    _n_intervals: int = learnt()
    _ranges: Floats = learnt()  # the low and the high end, by column
    _cells: Intervals = learnt(training_rows=True, needed_by=["clusters_[...].rows"])
    # The clusters, as in `Units`. They count as training rows if one row makes a unit dense.
    _items: Integers = learnt(training_rows=True, needed_by=["predict", "clusters_"])
    _n_dims: Integers = learnt()
    _sizes: Integers = learnt()
    _maximal: Booleans = learnt()
    _n_labelled: int = learnt()
    _order: Integers = learnt()  # for each place in clusters_, its cluster in the arrays above
    # For the first places, the items with their borders, by unit and column.
    _rimmed: list[Integers] = learnt()

    @fits
    def fit(self, X: Data, y: object = None) -> Self:
        """Find the clusters in all subspaces.

        Parameters
        ----------
        X : {array-like, data frame} of shape (n_samples, n_features)
            The samples, which must be numeric.
        y : ignored
            Accepted so that the estimator works in a pipeline.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        rows = self._read(X, reset=True)
        self._n_intervals = int(self.n_intervals)
        given = self.density_threshold
        if given is None:
            self._ranges = np.array([without_far_outliers(column) for column in rows.T]).T.copy()
        else:
            self._ranges = np.array([rows.min(axis=0), rows.max(axis=0)], np.float64)
        self._cells = self._cells_of(rows)
        self.density_threshold_ = self._above_chance() if given is None else float(given)
        limits = self.max_dims or rows.shape[1], self.max_candidates, bool(self.prune)
        found = self._engine.clique(
            self._cells, self._n_intervals, self.density_threshold_, *limits
        )
        if found is None:
            raise ValueError(
                f"CLIQUE would count more than max_candidates={self.max_candidates:,} units. Raise "
                f"density_threshold from {self.density_threshold_:.3g}, set max_dims, or raise "
                "max_candidates. For clusters that span many features, use PROCLUS or FIRES."
            )
        self._items, self._starts, self._n_dims, self._sizes = found[:4]
        self._maximal, self._n_labelled = found[4:]
        self._order, self._rimmed = np.arange(len(self._sizes)), []
        if given is None:
            self._put_first(self._choose_with_borders(rows))
        self.labels_ = self._label(self._cells)
        return self

    @needs_fit
    def predict(self, X: Data) -> Integers:
        """Assign each sample to the first labelled cluster with a unit that holds it.

        On the training data this gives `labels_`. For the `rows` of its clusters, the model keeps
        the interval of each training value, in a byte. `save` keeps those only with
        `training_rows=True`.

        Parameters
        ----------
        X : {array-like, data frame} of shape (n_samples, n_features)
            The samples, which must be numeric.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
            The cluster of each sample, or -1 for noise.
        """
        return self._label(self._cells_of(self._read(X, reset=False)))

    @property
    def maximal_clusters_(self) -> SubspaceClusters:
        return SubspaceClusters(compress(self.clusters_, self._maximal[self._order]))

    def _training_rows(self) -> list[str]:
        marked = super()._training_rows()
        return [
            name
            for name in marked
            if name != "_items" or 1 / len(self.labels_) > self.density_threshold_
        ]

    def _above_chance(self) -> float:
        fullest = max(np.bincount(column)[:NO_INTERVAL].max() for column in self._cells)
        return above_chance(int(fullest) / self._n_intervals) / int(self._cells.shape[1])

    def _choose_with_borders(self, rows: Reals) -> list[_Grown]:
        """The clusters that get a label once they have their borders."""
        rivals = {*range(min(self._n_labelled + _RIVALS, len(self._sizes)))}
        rivals |= {*np.flatnonzero(self._maximal)[:_RIVALS].tolist()}
        shares = np.array([np.bincount(each, minlength=256) for each in self._cells]) / len(rows)
        positions = np.arange(self._n_intervals)
        inside = shares[:, positions]
        spreads = np.sqrt((inside * (positions - (inside @ positions)[:, None]) ** 2).sum(axis=1))
        grown = [self._grown(at, spreads) for at in sorted(rivals)]
        by_chance = 2 * math.log(rows.shape[1] * self._n_intervals)
        grown = sorted(
            (each for each in grown if each.log_ratio > by_chance), key=lambda each: -each.log_ratio
        )

        @cache
        def is_real(at: int) -> bool:
            _, dims, units, members, _ = grown[at]
            expected = len(rows) * shares[dims, units].prod(axis=1).sum()
            return not is_central_mass(rows, dims, len(members), expected)

        return [
            grown[at] for at in choose_labelled(len(rows), [each.rows for each in grown], is_real)
        ]

    def _grown(self, at: int, spreads: Floats) -> _Grown:
        dims, units = self._units(at)
        units = with_border(self._cells[dims], units, self._n_intervals)
        members = self._members_of(dims, units)
        # A bell-shaped column would raise any cluster's ratio, so only tight ones count, if any.
        tight = self._cells[dims][:, members].std(axis=1) < 0.6 * spreads[dims]
        telling = np.unique(units[:, tight], axis=0) if tight.any() else units
        volume = len(telling) / self._n_intervals ** telling.shape[1]
        return _Grown(
            at,
            dims,
            units,
            members,
            log_likelihood_ratio(len(members), self._cells.shape[1], volume),
        )

    def _put_first(self, chosen: list[_Grown]) -> None:
        """These take the place of the clusters that they grew from, and alone have labels."""
        origins = np.array([each.origin for each in chosen], np.intp)
        self._order = np.r_[origins, np.delete(self._order, origins)]
        self._rimmed = [np.array(each.dims) * self._n_intervals + each.units for each in chosen]
        self._sizes[origins] = [len(each.rows) for each in chosen]
        self._n_labelled = len(chosen)

    def _units(self, cluster: int) -> tuple[list[int], Intervals]:
        """A cluster's columns, and for each of its units the intervals in them."""
        if cluster < len(self._rimmed):
            items = self._rimmed[cluster]
        else:
            at = self._order[cluster]
            items = self._items[self._starts[at] : self._starts[at + 1]].reshape(
                -1, self._n_dims[at]
            )
        dims, intervals = np.divmod(items, self._n_intervals)
        return dims[0].tolist(), intervals.astype(np.uint8)

    def _label(self, cells: Intervals) -> Integers:
        members = (
            self._engine.rows_in_units(cells, *self._units(at)) for at in range(self._n_labelled)
        )
        return first_holders(cells.shape[1], members)

    def _check_state(self) -> None:
        self._rules["n_intervals"].check(
            "n_intervals", getattr(self, "_n_intervals", self.n_intervals)
        )

    def _list_clusters(self) -> Iterator[SubspaceCluster]:
        edges = np.linspace(self._ranges[0], self._ranges[1], self._n_intervals + 1, axis=1)
        fitted = copy.copy(self)  # which a later fit leaves alone
        for at, size in enumerate(self._sizes[self._order].tolist()):
            dims, units = self._units(at)
            rows = partial(fitted._members_of, dims, units)
            yield self._cluster(dims, size, rows, partial(_boxes, edges, dims, units))

    def _cells_of(self, rows: Reals) -> Intervals:
        lows, highs = self._ranges
        return self._engine.interval_cells(rows, lows, highs, self._n_intervals)

    def _members_of(self, dims: list[int], units: Intervals) -> Integers:
        return self._engine.rows_in_units(self._cells, dims, units)

    _rows_in = CoreClique.rows_in_units  # which clusters in pickles of format 1 call


def _boxes(edges: Floats, dims: list[int], units: Intervals) -> Floats:
    cover = np.array(minimal_cover(list(map(tuple, units.tolist()))))
    cover[..., 1] += 1
    return np.asarray(edges[np.array(dims)[:, None], cover])
