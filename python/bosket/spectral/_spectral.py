from collections.abc import Callable
from dataclasses import KW_ONLY
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, check_random_state

from bosket._data import are_equal, check_cluster_count, stored_values
from bosket._distance import METRIC, Distance, Measurable, MetricLike
from bosket._estimator import fits, needs_fit, parameters
from bosket._memory import require_memory
from bosket._nearest import NearestRowClusterer
from bosket._parameters import (
    CALLABLE,
    CHOICE,
    DICT,
    N_JOBS,
    NONE,
    RANDOM_STATE,
    VERBOSE,
    Rule,
    integer,
    real,
)
from bosket._random import draw_seed
from bosket._state import learnt
from bosket._typing import (
    Booleans,
    Data,
    Floats,
    Integers,
    RandomStateLike,
    Rows,
    Sparse,
    is_sparse,
)
from bosket._warn import warn
from bosket.spectral import _rounding as rounding
from bosket.spectral._affinity import NEIGHBOR_GRAPHS, Affinity, NeighborGraph, read_affinities
from bosket.spectral._engines import CoreSpectral, Iteration, SpectralEngine, Spectrum

_FURTHEST_GAP = 40
_MOST_STEPS = 1000
_MOST_OUTLIERS = 0.1  # the share of rows without an edge, beyond which the kernel is at fault


def _only(default: int) -> Rule:
    return Rule(
        f"{default}, as there is no polynomial or sigmoid affinity",
        lambda value: real(default, default, ends="[]").allows(value),
    )


def next_is_equal(values: Floats, used: int) -> bool:
    """Whether the last eigenvalue that is used ties with the first that is not."""
    return 1 < used < len(values) and values[used] - values[used - 1] <= 1e-9 * values[used]


@parameters
class SpectralClustering(NearestRowClusterer):
    """Clusters of any shape, from the lowest eigenvectors of a graph Laplacian.

    The samples are the nodes of a graph with the affinity matrix W and the degree matrix D. Its
    Laplacian is `L = D - W`. The eigenvectors of the smallest eigenvalues give an embedding of the
    samples, in which they are clustered.

    Parameters
    ----------
    n_clusters : int or "auto", default=8
        The number of clusters. "auto" uses the eigengap: it takes the number after which the
        eigenvalues grow by the largest factor, searching up to 10 and further while the last is
        best. It gives 1 if no factor up to the 40th reaches 2.5.
    eigen_solver : {"arpack", "lobpcg", "amg"}, default=None
        Ignored: the solver is chosen from the graph.
    n_components : int, default=None
        The number of eigenvectors in the embedding. None is `n_clusters`.
    random_state : int or RandomState, default=None
        Seeds the random choices. Pass an int for reproducible results.
    n_init : int, default=10
        The number of initialisations of k-means, for `assign_labels="kmeans"`.
    gamma : float, default=1.0
        The coefficient of the "rbf" kernel, in the inverse squared units of X.
    affinity : str or callable, default="rbf"
        How W is built. "rbf" is `exp(-gamma d^2)` for every pair, in quadratic memory.
        "nearest_neighbors" is 1 for mutual neighbours and 1/2 for one-sided ones. "self_tuning"
        multiplies that by `exp(-d^2 / (s_i s_j))`, where s_i is the distance from sample i to its
        seventh neighbour. X may also be W itself ("precomputed") or distances
        ("precomputed_nearest_neighbors"), dense or sparse. A callable returns the affinity of two
        samples.
    n_neighbors : int, default=10
        The number of neighbours in a nearest-neighbour graph, counting the sample itself. Ties go
        to the lowest index.
    eigen_tol : float or "auto", default="auto"
        The largest residual of an eigenvector, relative to the eigenvalues sought. "auto" is 1e-6.
    assign_labels : {"kmeans", "discretize", "cluster_qr"}, default="kmeans"
        How the embedding is turned into labels: by k-means, by rotating it towards the axes, or by
        a pivoted QR factorisation. The last two make one cluster for each eigenvector.
    degree : float, default=3
        Only the default is allowed, as there is no polynomial kernel.
    coef0 : float, default=1
        Only the default is allowed, as there is no polynomial or sigmoid kernel.
    kernel_params : dict, default=None
        Keyword arguments for a callable `affinity`.
    n_jobs : int, default=None
        The number of threads. None uses all cores.
    verbose : bool, default=False
        Whether to print the number of connected components, the eigenvalues and the runs of
        k-means.
    laplacian : {"random_walk", "symmetric", "unnormalized"}, default="random_walk"
        "random_walk" solves `L u = lambda D u` (Shi and Malik). "symmetric" also scales each
        embedded sample to unit length (Ng, Jordan and Weiss). "unnormalized" solves
        `L u = lambda u`.
    metric : str, Gower or callable, default="euclidean"
        The distance d: any metric of `bosket.metrics.pairwise_distances`.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        The cluster of each training sample. Clusters are numbered in the order of their first
        sample.
    n_clusters_ : int
        The number of clusters found.
    embedding_ : ndarray of shape (n_samples, n_components)
        The spectral embedding of the training samples.
    eigenvalues_ : ndarray
        In ascending order: those of the embedding and the next one or, after "auto", all that were
        compared.
    affinity_matrix_ : {ndarray, sparse matrix} of shape (n_samples, n_samples)
        W. Its diagonal has no effect.
    n_connected_components_ : int
        The number of connected components of W. A nearest-neighbour graph with more components than
        clusters is first connected by the shortest edges between them. Any other such graph is
        refused.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those features, if X had names that are all strings.

    See Also
    --------
    Leiden : Communities in the nearest-neighbour graph.
    bosket.plot.eigenvalues : Draws the eigengap.

    References
    ----------
    von Luxburg, U. (2007). A tutorial on spectral clustering. Statistics and Computing, 17(4).

    Shi, J. and Malik, J. (2000). Normalized cuts and image segmentation. IEEE Transactions on
    Pattern Analysis and Machine Intelligence, 22(8).

    Zelnik-Manor, L. and Perona, P. (2004). Self-tuning spectral clustering. Advances in Neural
    Information Processing Systems.

    Examples
    --------
    >>> model = SpectralClustering(2, random_state=0).fit([[0], [1], [2], [6], [7]])
    >>> model.labels_.tolist(), model.eigenvalues_.round(2).tolist()
    ([0, 0, 0, 1, 1], [0.0, 0.0, 1.05])
    """

    n_clusters: Annotated[int | Literal["auto"], integer(1)] = 8
    _: KW_ONLY
    eigen_solver: Annotated[Literal["arpack", "lobpcg", "amg"] | None, NONE] = None
    n_components: Annotated[int | None, NONE | integer(1)] = None
    random_state: Annotated[RandomStateLike, RANDOM_STATE] = None
    n_init: Annotated[int, integer(1)] = 10
    gamma: Annotated[float, real(0)] = 1.0
    affinity: Annotated[
        Literal["rbf", "precomputed"] | NeighborGraph | Callable[..., float], CALLABLE
    ] = "rbf"
    n_neighbors: Annotated[int, integer(1)] = 10
    eigen_tol: Annotated[float | Literal["auto"], real(0)] = "auto"
    assign_labels: Annotated[Literal["kmeans", "discretize", "cluster_qr"], CHOICE] = "kmeans"
    degree: Annotated[float, _only(3)] = 3
    coef0: Annotated[float, _only(1)] = 1
    kernel_params: Annotated[dict[str, Any] | None, NONE | DICT] = None
    n_jobs: Annotated[int | None, N_JOBS] = None
    verbose: Annotated[bool, VERBOSE] = False
    laplacian: Annotated[Literal["random_walk", "symmetric", "unnormalized"], CHOICE] = (
        "random_walk"
    )
    metric: Annotated[MetricLike, METRIC] = "euclidean"

    _engine: ClassVar[SpectralEngine] = CoreSpectral()

    n_clusters_: int = learnt()
    embedding_: Floats = learnt()
    eigenvalues_: Floats = learnt()
    affinity_matrix_: Rows = learnt(training_rows=True)  # it gives them up to a rotation
    n_connected_components_: int = learnt()

    @fits
    def fit(self, X: Data, y: object = None) -> Self:
        """Embed the samples and cluster them.

        Parameters
        ----------
        X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
            The samples or, if `affinity` is precomputed, the square matrix of their affinities or
            distances.
        y : ignored
            Accepted so that the estimator works in a pipeline.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        part = self._read_nodes(X)
        rows, distance, affinity = part.rows, self._distance, self._affinity
        self.affinity_matrix_ = graph = affinity.graph(rows)
        for name, value in (("n_clusters", self.n_clusters), ("n_components", self.n_components)):
            if not isinstance(value, str | None):
                check_cluster_count(value, graph.shape[0], name)
        random = check_random_state(self.random_state)
        seed = draw_seed(random)
        if isinstance(self.n_clusters, str):
            self.n_clusters_, spectrum = self._find_gap(graph, seed)
        else:
            self.n_clusters_ = self.n_clusters
            spectrum = self._spectrum(graph, self.n_components or self.n_clusters, seed)
        self.n_connected_components_ = spectrum.components
        used = self.n_components or self.n_clusters_
        if self.affinity in NEIGHBOR_GRAPHS and 1 < self._needed < spectrum.components:
            assert is_sparse(graph)
            spectrum = self._spectrum(affinity.joined(graph, rows), used, seed)
        self.eigenvalues_ = spectrum.values

        vectors = spectrum.vectors[:, :used]
        placed = np.asarray(vectors.any(axis=1) | (self._needed == 1))
        self._refuse_fragments(spectrum, used, placed)
        self._report(spectrum, used, placed)
        vectors = vectors * [-1 if own.max() < -own.min() else 1 for own in vectors.T]
        self.embedding_ = rounding.unit_rows(vectors) if self.laplacian == "symmetric" else vectors
        labels = self._assign(spectrum, random)
        if not (placed.all() or self._given_a_matrix):
            # The limit as a row's edges fade: that to its nearest row outweighs all others.
            nearest, _ = self._engine.search(distance, rows[placed])(rows[~placed], 1)
            labels[~placed] = labels[placed][nearest[:, 0]]
        self.labels_ = part.spread(rounding.numbered_by_first_row(labels))
        self.embedding_ = part.spread(self.embedding_, 0)
        self.affinity_matrix_ = part.spread_pairs(graph)
        return self

    @needs_fit
    def predict(self, X: Data) -> Integers:
        """Label each sample like its nearest training sample.

        Ties go to the lowest index. On the training data this gives `labels_`, unless duplicates
        have different labels. The model keeps a copy of the training samples. With
        `affinity="precomputed"`, the highest affinity counts as nearest, which gives `labels_` if
        each sample's highest affinity is to itself.

        Parameters
        ----------
        X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
            The samples or, if `affinity` is precomputed, their affinities or distances to the
            training samples.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
            The cluster of each sample, or -1 if it has no affinity or no distance to any.
        """
        if self.affinity != "precomputed":
            return super().predict(X)
        affinities: Any = read_affinities(X, self, reset=False)
        closest = np.asarray(affinities.argmax(axis=1)).ravel()
        return np.where(np.asarray(affinities.sum(axis=1)).ravel() > 0, self.labels_[closest], -1)

    @property
    def _distance(self) -> Distance:
        return Distance("precomputed") if self._given_a_matrix else Distance.for_estimator(self)

    @property
    def _affinity(self) -> Affinity:
        params = self.kernel_params or {}
        return Affinity(
            self._engine, self._distance, self.affinity, self.gamma, self.n_neighbors, params
        )

    def _was_fitted_on(self, graph: Sparse) -> bool:
        has_neighbors = np.diff(graph.indptr).min() >= self.n_neighbors
        return has_neighbors and are_equal(self._affinity.graph(graph), self.affinity_matrix_)

    @property
    def _given_a_matrix(self) -> bool:
        return self.affinity in ("precomputed", "precomputed_nearest_neighbors")

    def _read_nodes(self, X: Data) -> Measurable:
        if self.kernel_params and not callable(self.affinity):
            raise ValueError("kernel_params is for a callable affinity. For 'rbf', set gamma.")
        given = self.affinity == "precomputed"
        rows = read_affinities(X, self, reset=True) if given else self._distance.read(X, self)
        part = self._distance.measurable(rows).required()
        if part.rows.shape[0] < 2:
            raise ValueError("X has 1 sample, but a graph needs at least 2.")
        self._keep_rows(part)
        return part

    @property
    def _needed(self) -> int:
        """The most components that the clusters and the embedding can both tell apart."""
        return min(self.n_clusters_, self.n_components or self.n_clusters_)

    def _find_gap(self, graph: Rows, seed: int) -> tuple[int, Spectrum]:
        n = graph.shape[0]
        # A Gaussian graph in crumbs of a few rows shows the unit of X, not its clusters.
        limit = max(10, n // (5 if self.affinity == "rbf" else 2))
        most, furthest = max(10, self.n_components or 0), min(_FURTHEST_GAP, n // 5)
        while True:
            spectrum = self._spectrum(graph, most, seed)
            k = n if spectrum.isolated == n else rounding.eigengap(spectrum.values)
            if (parts := max(k, spectrum.components)) > limit:
                raise ValueError(
                    f"The graph falls into {parts:,} components or more, too many for {n:,} rows "
                    f"to have an eigengap. To join them, {self._remedy}."
                )
            if k == 1 and most < furthest:
                most = furthest
            elif k < most or len(spectrum.values) == n:
                return k, spectrum
            else:
                most = max(2 * most, spectrum.components - spectrum.isolated + 1)

    def _spectrum(self, graph: Rows, used: int, seed: int) -> Spectrum:
        """One pair more than will be used, to show the gap."""
        n = graph.shape[0]
        count = min(used + 1, n)
        purpose = f"Finding {count:,} eigenvectors of {n:,} rows"
        require_memory(
            10 * 8 * n * (count + 8), purpose, "Use fewer clusters, or a sample of the rows."
        )
        tolerance = 1e-6 if isinstance(self.eigen_tol, str) else self.eigen_tol
        iteration = Iteration(seed, tolerance, _MOST_STEPS)
        normalized = self.laplacian != "unnormalized"
        return self._engine.lowest_spectrum(graph, count, normalized, iteration)

    def _assign(self, spectrum: Spectrum, random: np.random.RandomState) -> Integers:
        embedding = self.embedding_
        if self.verbose:
            print(f"Computing label assignment using {self.assign_labels}")
        if spectrum.components == self.n_clusters_ == embedding.shape[1] and not spectrum.isolated:
            return np.asarray(embedding.argmax(axis=1))  # each component is a point on its own axis
        points = embedding / abs(embedding).max()
        if self.assign_labels == "cluster_qr":
            return rounding.cluster_qr(points)
        if self.assign_labels == "discretize":
            return rounding.discretize(points, random)
        kmeans = self._engine.kmeans(
            self.n_clusters_,
            n_init=self.n_init,
            verbose=self.verbose,
            random_state=random,
            n_jobs=self.n_jobs,
        )
        return kmeans.fit(points).labels_

    @property
    def _remedy(self) -> str:
        """For a graph of too many parts."""
        if self.affinity in NEIGHBOR_GRAPHS:
            return "raise n_neighbors"
        return "lower gamma" if self.affinity == "rbf" else "add edges"

    def _refuse_fragments(self, spectrum: Spectrum, used: int, placed: Booleans) -> None:
        """Every way of grouping surplus parts has a cut of 0, so the graph decides nothing."""
        values, needed = spectrum.values, self._needed
        if not 1 < needed < len(values):
            return
        is_tied = spectrum.components > used and next_is_equal(values, used)
        if values[needed] == 0 or is_tied:
            found = f"falls into more than {needed} connected components"
        elif np.mean(~placed) > _MOST_OUTLIERS and np.sum(~placed) > 1:
            found = f"leaves {np.sum(~placed):,} of {len(placed):,} rows without an edge"
        else:
            return
        is_kernel = self.affinity in ("rbf", "self_tuning")
        cause = ", as its affinities have underflowed" if is_kernel else ""
        other = ", rescale X, or use affinity='nearest_neighbors'" if is_kernel else ""
        raise ValueError(
            f"The graph {found}{cause}, so the clusters would be arbitrary. To connect the rows, "
            f"{self._remedy}{other}."
        )

    def _report(self, spectrum: Spectrum, used: int, placed: Booleans) -> None:
        values = spectrum.values
        if self.verbose:
            shown = ", ".join(f"{value:.4g}" for value in values)
            parts = self.n_connected_components_
            print(f"Connected components: {parts}. Lowest eigenvalues: {shown}")
        if not spectrum.converged:
            message = (
                f"The eigenvectors did not converge in {_MOST_STEPS} iterations, so the clusters "
                "may be wrong. A higher eigen_tol accepts rougher ones."
            )
            warn(message, ConvergenceWarning)
        elif self.n_clusters_ > 1 and next_is_equal(values, used):
            if self.affinity == "rbf" and stored_values(self.affinity_matrix_).min() > 1 - 1e-6:
                cause = "All affinities are nearly 1. Raise gamma"
            else:
                cause = f"Eigenvalues {used} and {used + 1} are equal. Try another n_clusters"
            warn(f"The clusters are one choice of many. {cause}.", UserWarning)
        elif self._given_a_matrix and not placed.all():
            message = (
                f"Row {placed.argmin()} has no edge in the graph ({np.sum(~placed):,} such in "
                f"all), so its cluster is arbitrary. Drop it, or {self._remedy}."
            )
            warn(message, UserWarning)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if self._given_a_matrix:
            tags.input_tags.pairwise = tags.input_tags.positive_only = True
        return tags
