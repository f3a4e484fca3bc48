import math
from collections.abc import Iterator
from dataclasses import KW_ONLY
from functools import cache
from itertools import pairwise
from typing import Annotated, ClassVar, NamedTuple, Self

import numpy as np

from bosket._estimator import fits, needs_fit, parameters
from bosket._job import steps
from bosket._memory import require_memory
from bosket._parameters import N_JOBS, NONE, integer, real
from bosket._state import learnt
from bosket._typing import Data, Floats, Integers, Reals
from bosket.subspace._clusters import SubspaceClusterer, choose_labelled, first_holders
from bosket.subspace._engines import CoreFires, FiresEngine
from bosket.subspace._peaks import is_central_mass, is_unimodal, lattice_step, peak_extent

# By default, eps is this share of a column's range.
_EPS_SHARE = 0.02


class Base(NamedTuple):
    """A cluster of one column: the rows whose value lies in [low, high]."""

    dim: int
    low: float
    high: float


class _Refined(NamedTuple):
    rows: Integers
    frame: Floats  # for each of its base clusters: the column, low, high, and the unit of distance
    cores: Integers  # none in one column, where the base cluster is the cluster


@parameters
class FIRES(SubspaceClusterer):
    """Subspace clustering by merging one-dimensional clusters.

    DBSCAN finds base clusters in each feature. Those that share many samples are merged, and DBSCAN
    refines each group in its subspace. No subspaces are enumerated, so a cluster may have many
    features, but it must stand out in each of them alone.

    For `labels_`, the clusters are ranked by their number of features and then by density. Each
    gets a label unless half of its samples have one already, or it is made up of smaller clusters.

    Parameters
    ----------
    eps : float, default=None
        DBSCAN's radius for the base clusters. None is 2% of each feature's range without its outer
        1%, and enough to link finely rounded values.
    min_samples : int, default=None
        DBSCAN's number of neighbours for the base clusters. None is clearly more than a uniform
        feature has within `eps`. Clusters then include their tails, and the centre of bell-shaped
        features gets no label.
    min_size : float, default=0.25
        Clusters smaller than this fraction of the mean size of the base clusters are dropped.
    split_size : float, default=0.66
        A base cluster is split between two others if both parts keep this fraction of the mean
        size.
    n_neighbors : int, default=10
        The neighbourhood of a base cluster is itself and this many most similar ones: the paper's
        k.
    min_shared : int, default=2
        Two base clusters are merge candidates if their neighbourhoods share this many members: the
        paper's mu.
    min_merges : int, default=1
        A base cluster with this many merge candidates is merged with them: the paper's minClu.
    n_jobs : int, default=None
        The number of threads. None uses all cores.

    Attributes
    ----------
    clusters_ : list of SubspaceCluster
        First the clusters with labels, then the others by rank. They may overlap.
    labels_ : ndarray of shape (n_samples,)
        The first labelled cluster that holds each training sample, or -1 for none.
    eps_ : ndarray of shape (n_features,)
        The radius that was used for each feature.
    min_samples_ : ndarray of shape (n_features,)
        The number of neighbours that was used for each feature.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those features, if X had names that are all strings.

    See Also
    --------
    CLIQUE : Dense grid regions in every subspace.
    PROCLUS : A partition in which each cluster has its own features.
    HiSC : A hierarchy of nested subspace clusters.

    References
    ----------
    Kriegel, H.-P., Kröger, P., Renz, M. and Wurst, S. (2005). A generic framework for efficient
    subspace clustering of high-dimensional data. IEEE International Conference on Data Mining
    (ICDM).

    Examples
    --------
    >>> rows = np.random.default_rng(0).uniform(0, 100, (900, 8))
    >>> rows[:300, 2:6] = rows[:300, 2:6] / 25 + 40
    >>> FIRES().fit(rows).clusters_
    cluster  rows  columns
          0   301  x2, x3, x4, x5
    """

    eps: Annotated[float | None, NONE | real(0, ends="()")] = None
    _: KW_ONLY
    min_samples: Annotated[int | None, NONE | integer(1)] = None
    min_size: Annotated[float, real(0)] = 0.25
    split_size: Annotated[float, real(0, ends="(]")] = 0.66
    n_neighbors: Annotated[int, integer(1)] = 10
    min_shared: Annotated[int, integer(1)] = 2
    min_merges: Annotated[int, integer(1)] = 1
    n_jobs: Annotated[int | None, N_JOBS] = None

    _engine: ClassVar[FiresEngine] = CoreFires()

    eps_: Floats = learnt()
    min_samples_: Integers = learnt()
    # Of the labelled clusters, as in _Refined. The frame of a single row is that row.
    _frames: list[Floats] = learnt(training_rows=True, needed_by=["predict"])
    _cores: list[Reals] = learnt(training_rows=True, needed_by=["predict"])

    @fits
    def fit(self, X: Data, y: object = None) -> Self:
        """Find the subspace clusters.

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
        if self.min_shared > self.n_neighbors + 1:
            raise ValueError(f"min_shared={self.min_shared} should be <= n_neighbors + 1.")
        rows = self._read(X, reset=True)
        sizes, widened = self._base_clusters(rows)
        mean_size = sum(sizes.values()) / max(len(sizes), 1)
        bases = [base for base, size in sizes.items() if size >= self.min_size * mean_size]
        require_memory(
            len(bases) * len(rows) / 8,
            f"FIRES with {len(bases):,} base clusters",
            "Raise eps or min_samples.",
        )
        least_part = max(self.split_size * mean_size, 1)
        groups = self._engine.approximate_clusters(
            rows, bases, least_part, self.n_neighbors, self.min_shared, self.min_merges
        )
        merged = {at for group, _ in groups for at in group}
        groups += [([at], sizes[base]) for at, base in enumerate(bases) if at not in merged]
        clusters = [
            cluster
            for group, common in groups
            for cluster in self._refine(rows, [widened[bases[at]] for at in group], common)
            if len(cluster.rows) >= self.min_size * mean_size
        ]

        clusters.sort(key=self._rank)
        is_real = cache(
            lambda at: bool(self.min_samples) or not _is_central_mass(rows, clusters[at])
        )
        chosen = choose_labelled(len(rows), [cluster.rows for cluster in clusters], is_real)
        labelled = [clusters[at] for at in chosen]
        others = [clusters[at] for at in np.setdiff1d(range(len(clusters)), chosen)]
        self._frames = [cluster.frame for cluster in labelled]
        self._cores = [rows[np.ix_(each.cores, _dims(each.frame))] for each in labelled]
        self.labels_ = first_holders(len(rows), (cluster.rows for cluster in labelled))
        dims = np.arange(rows.shape[1])
        self._keep_clusters(
            rows, ((each.rows, np.isin(dims, _dims(each.frame))) for each in labelled + others)
        )
        return self

    @needs_fit
    def predict(self, X: Data) -> Integers:
        """Assign each sample to the first labelled cluster that has a core point near it.

        The sample must also lie in one of that cluster's base clusters. On the training data this
        gives `labels_`. The model keeps the core points, in the features of their cluster. So this
        method works on a loaded model only if it was saved with `training_rows=True`, unless each
        cluster has one feature.

        Parameters
        ----------
        X : {array-like, data frame} of shape (n_samples, n_features)
            The samples, which must be numeric.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
            The cluster of each sample, or -1 for noise.
        """
        return self._label(self._read(X, reset=False))

    def _training_rows(self) -> list[str]:
        marked = super()._training_rows()
        shows_rows = {
            "_cores": "_cores" in marked and any(map(len, self._cores)),
            "_frames": "_frames" in marked and 1 in np.diff(self._starts[: len(self._frames) + 1]),
        }
        return [name for name in marked if shows_rows.get(name, True)]

    def _label(self, rows: Reals) -> Integers:
        members = []
        for frame, cores in zip(self._frames, self._cores, strict=True):
            union, points = _within(rows, frame)
            if len(union) and len(cores):
                union = union[self._engine.reached(points, _scaled(cores, frame))]
            members.append(union)
        return first_holders(len(rows), members)

    def _base_clusters(self, rows: Reals) -> tuple[dict[Base, int], dict[Base, Base]]:
        """The size of each, and its range with its slopes."""
        n_rows, n_columns = rows.shape
        self.eps_, self.min_samples_ = np.zeros(n_columns), np.zeros(n_columns, np.intp)
        sizes, widened = {}, {}
        for dim in steps(type(self).__name__, "base clusters", n_columns):
            values = np.sort(rows[:, dim]).astype(np.float64)
            width = values[-1 - n_rows // 100] - values[n_rows // 100] or values[-1] - values[0]
            if width == 0:
                continue
            # Finely rounded values reach the next ones; coarse ones stand alone.
            step = lattice_step(values)
            reach = 1.25 * step if step <= width / 10 else 0
            eps = self.eps_[dim] = self.eps or max(_EPS_SHARE * width, reach)
            span = step * (2 * (eps // step) + 1) if step > width / 1000 else 2 * eps
            uniform = n_rows * min(span / (width + step), 1)
            least = self.min_samples or 2 + int(max(1.5 * uniform, uniform + 4 * uniform**0.5))
            self.min_samples_[dim] = least
            labels, _ = self._engine.dbscan(values[:, None], eps, least)
            has_slopes = self.min_samples is None and not is_unimodal(values)
            # In one column the rows of a cluster are consecutive.
            runs = np.flatnonzero(np.diff(labels, prepend=-2, append=-2)).tolist()
            for start, end in pairwise(runs):
                if labels[start] >= 0:
                    base = Base(dim, values[start], values[end - 1])
                    sizes[base] = end - start
                    widened[base] = (
                        Base(dim, *peak_extent(values, *base[1:])) if has_slopes else base
                    )
        return sizes, widened

    def _refine(self, rows: Reals, bases: list[Base], common: int) -> Iterator[_Refined]:
        """DBSCAN on the rows that lie in any of the base clusters."""
        # A neighbour may differ by a third of each base cluster's width.
        unit = [
            max((high - low) / 3, self.eps_[dim]) * len(bases) ** 0.5 for dim, low, high in bases
        ]
        frame = np.column_stack([bases, unit])
        union, points = _within(rows, frame)
        if len(bases) == 1:
            yield _Refined(union, frame, union[:0])
            return
        labels, cores = self._engine.dbscan(points, 1, max(common // 4, 2))
        for label in range(labels.max() + 1):
            own = cores[labels[cores] == label]
            # DBSCAN gives a row that two clusters reach to the first. Here it is in both.
            members = self._engine.reached(points, points[own]) if label else labels == 0
            yield _Refined(union[members], frame, union[own])

    def _rank(self, cluster: _Refined) -> tuple[int, float]:
        widths = cluster.frame[:, 3] / self.eps_[_dims(cluster.frame)]
        return -len(widths), math.prod(widths.tolist()) / len(cluster.rows)


def _dims(frame: Floats) -> Integers:
    return frame[:, 0].astype(int)


def _is_central_mass(rows: Reals, cluster: _Refined) -> bool:
    dims, expected = _dims(cluster.frame), float(len(rows))
    for dim in dims:
        column, own = rows[:, dim], rows[cluster.rows, dim]
        expected *= float(np.mean((own.min() <= column) & (column <= own.max())))
    return is_central_mass(rows, dims, len(cluster.rows), expected)


def _within(rows: Reals, frame: Floats) -> tuple[Integers, Floats]:
    """The rows that lie in one of the frame's ranges, and their coordinates in its units."""
    inside = np.zeros(len(rows), bool)
    for dim, (_, low, high, _) in zip(_dims(frame), frame, strict=True):
        values = rows[:, dim].astype(np.float64)
        inside |= (low <= values) & (values <= high)
    union = np.flatnonzero(inside)
    return union, _scaled(rows[np.ix_(union, _dims(frame))], frame)


def _scaled(values: Reals, frame: Floats) -> Floats:
    _, lows, _, units = frame.T
    points: Floats = values - lows
    # So far out is far enough, and can be squared.
    np.clip(points, -1e100 * units, 1e100 * units, out=points)
    points /= units
    return points
