import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial, reduce
from typing import Annotated, Literal, NamedTuple, Self

import numpy as np

from bosket import _core, partition
from bosket._distance import Distance
from bosket._estimator import fits, needs_fit, parameters
from bosket._job import steps
from bosket._parameters import ARRAY, CALLABLE
from bosket._typing import Data, Floats, Integers
from bosket.distributed import _graph as graph
from bosket.distributed._blocks import Block, Blocks
from bosket.distributed._predict import lazy_answers, lazy_on_dask, local_copy
from bosket.partition._means import Init, finite_inertia

# Of k-means||: the rounds, the rows drawn in each for one cluster, and the starts on those rows.
_ROUNDS = 5
_OVERSAMPLING = 2
_STARTS = 3

# More would save little, and hold up the progress bar.
_STEPS_IN_A_GRAPH = 5

# Up to so many values, every block takes all totals and moves the centres itself. A task for that
# would cost the scheduler another turn, which is longer than sending a few megabytes.
_SMALL_CENTERS = 8192


@parameters
class KMeans(partition.KMeans):
    """k-means on a Dask array or data frame.

    Each iteration of Lloyd's algorithm adds up the cluster sums of the partitions. `to_local()`
    gives the ordinary model.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters.
    init : {"k-means++", "k-means||", "random"}, array-like or callable, default="k-means++"
        The initial centres. The first two both mean k-means||, the parallel form of k-means++. An
        array has the shape (n_clusters, n_features). A callable `init(X, n_clusters, random_state)`
        gets the Dask collection.
    n_init : int or "auto", default="auto"
        The number of initialisations, of which the one with the lowest inertia is kept. "auto" is
        10 for "random" or a callable, and otherwise 1.
    max_iter : int, default=300
        The maximum number of iterations of one run.
    tol : float, default=1e-4
        A run has converged once the sum of the squared shifts of the centres is at most `tol` times
        the mean variance of the features.
    verbose : int, default=0
        If positive, print the outcome of each run.
    random_state : int or RandomState, default=None
        Seeds the initialisation. Pass an int for reproducible results.
    copy_x : bool, default=True
        Ignored: X is never changed.
    algorithm : {"lloyd", "elkan"}, default="lloyd"
        Ignored: distance bounds are always used, and do not change the result.
    metric : {"euclidean", "l2", "cosine"}, default="euclidean"
        "cosine" gives spherical k-means: only the direction of a sample counts, the centres have
        unit length, and the inertia is the sum of the cosine distances. "l2" is "euclidean".
    n_jobs : int, default=None
        The number of threads of each task. None is one, as Dask runs a task on each core.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        The coordinates of the centres, in float64.
    labels_ : Dask array of shape (n_samples,)
        The index of the centre nearest to each training sample, computed lazily.
    inertia_ : float
        The weighted sum of the squared distances from the samples to their centres.
    n_iter_ : int
        The number of iterations of the run that was kept.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those features, if X had names that are all strings.

    See Also
    --------
    bosket.KMeans : The same on data in memory.

    References
    ----------
    Lloyd, S. P. (1982). Least squares quantization in PCM. IEEE Transactions on Information Theory,
    28(2).

    Bahmani, B., Moseley, B., Vattani, A., Kumar, R. and Vassilvitskii, S. (2012). Scalable
    k-means++. Proceedings of the VLDB Endowment, 5(7).

    Examples
    --------
    >>> import dask.array as da
    >>> model = KMeans(2, random_state=0).fit(da.from_array(np.c_[[1, 3, 10, 12]], chunks=2))
    >>> sorted(model.cluster_centers_.tolist()), model.inertia_
    ([[2.0], [11.0]], 4.0)
    """

    _: KW_ONLY
    init: Annotated[Init | Literal["k-means||"], CALLABLE | ARRAY] = "k-means++"

    predict = lazy_on_dask("predict")
    transform = lazy_on_dask("transform")

    @fits
    def fit(self, X: Data, y: object = None, sample_weight: Data | None = None) -> Self:
        """Find the cluster centres.

        Parameters
        ----------
        X : {Dask array, Dask data frame} of shape (n_samples, n_features)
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
        blocks = self._blocks(X, sample_weight, reset=True)
        self._check_size(blocks)
        blocks = blocks.kept(_membership_bytes(self.n_clusters, blocks.shape[1]))
        data = BlockObservations(blocks, self._loss)
        self._warn_of_empty_clusters(self._keep_best_start(blocks.source, data))
        self.labels_ = lazy_answers(self, "predict", X, blocks.pinned_parts, self.n_jobs)
        return self

    @needs_fit
    def score(self, X: Data, y: object = None, sample_weight: Data | None = None) -> float:
        """Compute the negative inertia of X about the fitted centres.

        Parameters
        ----------
        X : {Dask array, Dask data frame} of shape (n_samples, n_features)
            The samples.
        y : ignored
            Accepted so that the estimator works in a pipeline.
        sample_weight : array-like of shape (n_samples,), default=None
            Non-negative weights. None gives every sample a weight of 1.

        Returns
        -------
        score : float
            Minus the inertia, so that higher is better.
        """
        if not graph.is_lazy(X):
            return float(self.to_local().score(X, y, sample_weight))
        data = BlockObservations(self._blocks(X, sample_weight, reset=False), self._loss)
        return -finite_inertia(data.assign(self.cluster_centers_, with_inertia=True)[1])

    def to_local(self) -> partition.KMeans:
        """Convert the fitted model to bosket's ordinary class, which needs no Dask.

        Returns
        -------
        model : bosket.KMeans
            The same model, without `labels_`.
        """
        model = local_copy(self, partition.KMeans)
        if isinstance(model.init, str) and model.init == "k-means||":
            model.init = "k-means++"
        return model

    def _blocks(self, X: Data, sample_weight: Data | None, *, reset: bool) -> Blocks:
        blocks = Blocks.read(X, sample_weight, self, reset=reset)
        return replace(blocks, directional=self.metric == "cosine")


class Variance(NamedTuple):
    """The weight, the mean and the mean column variance of some rows."""

    weight: float
    mean: Floats
    variance: float

    def pooled(self, other: "Variance") -> "Variance":
        if not (self.weight and other.weight):
            return self if self.weight else other
        weight = self.weight + other.weight
        ours, theirs, gap = self.weight / weight, other.weight / weight, other.mean - self.mean
        within = ours * self.variance + theirs * other.variance
        return Variance(weight, self.mean + theirs * gap, within + ours * theirs * np.mean(gap**2))


@dataclass(frozen=True)
class Run:
    """Where Lloyd's steps stand. They stop at totals with an empty cluster, for the driver."""

    centers: Floats
    steps: int = 0
    converged: bool = False
    partial_totals: _core.ClusterTotals | None = None  # some blocks' totals for the next step
    with_empty: _core.ClusterTotals | None = None

    @property
    def stopped(self) -> bool:
        return self.converged or self.with_empty is not None

    def pooled(self, other: "Run") -> "Run":
        if self.partial_totals is None or other.partial_totals is None:
            return self
        return replace(self, partial_totals=self.partial_totals + other.partial_totals)

    def updated(self, totals: _core.ClusterTotals, tolerance: float) -> "Run":
        centers, shift = totals.update(self.centers)
        return Run(centers, self.steps + 1, shift <= tolerance)


@dataclass(frozen=True)
class BlockObservations:
    """The core's `Observations` on blocks. For labels, it gives the number of rows in each cluster.

    The functions that go to the workers must not hold `self`, which holds the whole graph.
    """

    blocks: Blocks
    loss: Distance

    def mean_variance(self) -> float:
        loss = self.loss

        def variance(block: Block) -> Variance:
            data, weight = observe(block, loss), float(block.masses.sum())
            mean = data.totals(np.zeros(len(block.rows), np.int32), 1).means()[0]
            return Variance(weight, mean, data.mean_variance() if weight else 0.0)

        return self.blocks.reduce(variance, Variance.pooled).variance

    def random_centers(self, count: int, seed: int) -> Floats:
        drawn = self.blocks.draw(count, [seed], lambda block: block.masses)
        return self._as_centers(np.resize(drawn, (count, drawn.shape[1])))

    def plusplus_centers(self, count: int, seed: int) -> Floats:
        """k-means||: draw candidates far from those so far, weigh them, and cluster them."""
        loss, candidates = self.loss, self.random_centers(1, seed)

        def costs(block: Block) -> Floats:
            return block.masses * observe(block, loss).nearest(candidates)[1]

        def weights(block: Block) -> Floats:
            labels, _ = observe(block, loss).assign(candidates, False)
            return np.bincount(labels, block.masses, len(candidates)).astype(np.float64)

        for step in steps("KMeans", "k-means||", _ROUNDS):
            drawn = self.blocks.draw(_OVERSAMPLING * count, [seed, step + 1], costs)
            candidates = np.vstack([candidates, self._as_centers(drawn)])

        data = observe(Block(candidates, self.blocks.reduce(weights), 0), loss)
        starts = (data.plusplus_centers(count, seed ^ at) for at in range(_STARTS))
        return min((data.lloyd(start, 100, 0) for start in starts), key=lambda run: run[2])[0]

    def assign(self, centers: Floats, with_inertia: bool) -> tuple[Integers, float]:
        loss = self.loss
        return self._outcome(lambda b: observe(b, loss).assign(centers, with_inertia), len(centers))

    def lloyd(
        self, centers: Floats, max_iter: int, tolerance: float
    ) -> tuple[Floats, Integers, float, int]:
        loss, start, run = self.loss, centers, Run(centers)

        for step in steps("KMeans", "k-means iterations", max_iter):
            if step == run.steps and not run.stopped:
                run = self._advance(run, start, max_iter - step, tolerance)
            if step == run.steps and (totals := run.with_empty) is not None:
                if moves := self._relocations(run.centers, totals.count_empty()):
                    totals = self._totals_after(run.centers, *moves)
                run = run.updated(totals, tolerance)
            if run.converged:
                break
        centers = run.centers

        def final(block: Block) -> tuple[Integers, float]:
            if block.notes is not None:
                with _membership(block, loss, start) as membership:
                    return membership.assign(centers)
            return observe(block, loss).assign(centers, True)

        return centers, *self._outcome(final, len(centers)), run.steps

    def _advance(self, run: Run, start: Floats, most: int, tolerance: float) -> Run:
        """Kept blocks take several steps in one graph, which spares the round trips to the driver.

        Others would have to stay in memory from one step to the next.
        """
        visit = partial(_next_totals, self.loss, start, tolerance)
        parts: Sequence[graph.Lazy] = [graph.constant(run)]
        for _ in range(min(most, _STEPS_IN_A_GRAPH if self.blocks.are_kept else 1)):
            parts = graph.branches(self.blocks.map(visit, *parts), Run.pooled)
            if run.centers.size > _SMALL_CENTERS:
                parts = [graph.call(partial(_step, tolerance), *parts)]
        return _step(tolerance, *graph.compute(parts))

    def _outcome(
        self, assign: Callable[[Block], tuple[Integers, float]], count: int
    ) -> tuple[Integers, float]:
        def outcome(block: Block) -> Floats:
            labels, inertia = assign(block)
            return np.append(np.bincount(labels, minlength=count), inertia)

        total = self.blocks.reduce(outcome)
        return total[:-1].astype(np.int64), float(total[-1])

    def _totals_after(
        self, centers: Floats, rows: Floats, receivers: Integers
    ) -> _core.ClusterTotals:
        """The totals when these rows, with their copies, go to other clusters than the nearest."""
        loss = self.loss

        def totals(block: Block) -> _core.ClusterTotals:
            data = observe(block, loss)
            labels, _ = data.assign(centers, False)
            moved, distances = data.nearest(rows)
            return data.totals(np.where(distances == 0, receivers[moved], labels), len(centers))

        return self.blocks.reduce(totals)

    def _relocations(self, centers: Floats, empty: int) -> tuple[Floats, Integers] | None:
        """The rows that the empty clusters take, and which takes each.

        No cluster gives more than `empty` distinct rows or its last, so the core decides on the
        `empty + 1` farthest of each as it would on all.
        """
        loss = self.loss

        def farthest(rows: Floats) -> Floats:
            if not len(rows):
                return rows
            rows = rows[np.sort(np.unique(rows, axis=0, return_index=True)[1])]
            labels, distances = observe(Block(rows, None, 0), loss).nearest(centers)
            order = np.lexsort((-distances, labels))
            ranks = np.arange(len(rows)) - np.searchsorted(labels[order], labels[order])
            return np.asarray(rows[np.sort(order[ranks <= empty])])

        rows = self.blocks.reduce(
            lambda block: farthest(block.rows[block.masses > 0].astype(np.float64)),
            lambda a, b: farthest(np.vstack([a, b])),
        )
        moves = np.array(observe(Block(rows, None, 0), loss).relocations(centers))
        return (rows[moves[:, 0]], moves[:, 1]) if len(moves) else None

    def _as_centers(self, rows: Floats) -> Floats:
        if self.loss.name != "cosine":
            return rows
        return np.reshape([row / (math.hypot(*row) or 1) for row in rows], rows.shape)


def _next_totals(loss: Distance, start: Floats, tolerance: float, block: Block, *parts: Run) -> Run:
    run = _step(tolerance, *parts)
    if run.stopped:
        return run
    if block.notes is not None:
        with _membership(block, loss, start) as membership:
            return replace(run, partial_totals=membership.totals(run.centers))
    data = observe(block, loss)
    return replace(
        run, partial_totals=data.totals(data.assign(run.centers, False)[0], len(run.centers))
    )


def _step(tolerance: float, *parts: Run) -> Run:
    run = reduce(Run.pooled, parts)
    if run.partial_totals is None:
        return run
    if run.partial_totals.count_empty():
        return replace(run, partial_totals=None, with_empty=run.partial_totals)
    return run.updated(run.partial_totals, tolerance)


@contextmanager
def _membership(block: Block, loss: Distance, start: Floats) -> Iterator[_core.Membership]:
    """The bounds and sums that a kept block has from the earlier steps of this run.

    They are out of its notes while in use. A step that fails leaves them half updated, and Dask's
    retry must start afresh.
    """
    assert block.notes is not None
    own_start, membership = block.notes.pop("membership", ([], None))
    if not np.array_equal(own_start, start):
        membership = _core.Membership(observe(block, loss), start)
    yield membership
    block.notes["membership"] = start, membership


def _membership_bytes(clusters: int, columns: int) -> int:
    """At most, for a row: its float32 copy, a bound for each group of centres, label and move."""
    return 4 * columns + 4 * math.ceil(clusters / 16) + 32


def observe(block: Block, loss: Distance) -> _core.Observations:
    return _core.Observations(loss.metric(block.rows), block.weights)
