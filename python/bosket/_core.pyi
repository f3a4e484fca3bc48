from collections.abc import Callable, Sequence
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from bosket._typing import Booleans, Floats, Integers, Reals
from bosket.model._gaussians import CollapseError
from bosket.tree._flat import FlatTree

# Run time

compiler: str
eigen_version: str

callbacks: dict[str, Callable[..., object]]
thresholds: dict[str, Threshold]

class Threshold:
    value: float
    def take_met(self, below: bool) -> bool: ...

def run_blocks(count: int, block: int, visit: Callable[[int, int], object]) -> None: ...
def start_measuring() -> None: ...
def stop_measuring() -> float: ...

class Caller:
    def __init__(self, threads: int, report: Callable[[str, int, int], None]) -> None: ...
    def __enter__(self) -> None: ...
    def __exit__(self, *exception: object) -> None: ...

def supported_levels() -> list[str]: ...
def load_kernels(path: bytes) -> None: ...
def largest_magnitude(values: Reals) -> float: ...

# Metrics

class SparseRows:
    def __init__(
        self, starts: NDArray[np.int64], indices: NDArray[np.int32], values: Reals, columns: int
    ) -> None: ...

class Metric:
    def __len__(self) -> int: ...

def dense_metric(table: Reals, name: str, p: float) -> Metric: ...
def sparse_metric(table: SparseRows, name: str, p: float) -> Metric: ...
def precomputed_metric(matrix: Reals, own_columns: NDArray[np.int32]) -> Metric: ...
def condensed_metric(distances: Reals, rows: int) -> Metric: ...
def gower_metric(
    table: Reals, weights: Floats, ranges: Floats, asymmetric: NDArray[np.bool_], lenient: bool
) -> Metric: ...
def callable_metric(rows: list[Any], function: Callable[[Any, Any], float]) -> Metric: ...
def pairwise_distances(rows: Metric, columns: Metric) -> Floats: ...
def whiten(table: Reals, origin: Floats, transform: Floats) -> Floats: ...
def find_asymmetry(matrix: Reals, tolerance: float) -> tuple[int, int] | None: ...

# Neighbours

class NearestNeighbors:
    def __init__(self, targets: Metric) -> None: ...
    def find(self, queries: Metric, k: int) -> tuple[Integers, Floats]: ...

def approximate_neighbors(
    metric: Metric, chosen: Integers, k: int, recall: float, is_euclidean: bool, seed: int
) -> tuple[Integers, Floats, float] | None: ...
def fold_copies(metric: Metric) -> Integers: ...

# Density

def dbscan(
    data: Metric | SparseRows, eps: float, min_samples: float, weights: Floats | None
) -> tuple[Integers, Integers]: ...
def optics(
    data: Metric | SparseRows, min_samples: int, max_eps: float, max_edges: int
) -> tuple[Integers, Floats, Floats, Integers]: ...
def xi_clusters(
    plot: Floats,
    predecessors: Integers,
    xi: float,
    min_samples: int,
    min_cluster_size: int,
    predecessor_correction: bool,
) -> Integers: ...
def hdbscan(
    data: Metric | SparseRows,
    weights: Floats | None,
    min_samples: int,
    alpha: float,
    selection: tuple[float, float, float, bool, bool],
) -> tuple[Integers, Floats, Floats, Floats, Floats, Floats]: ...
def condense(
    linkage: Floats,
    weights: Floats | None,
    core_distances: Floats,
    selection: tuple[float, float, float, bool, bool],
) -> tuple[Integers, Floats, Floats, Floats, Floats, Integers, Integers, Floats, Integers]: ...
def lowest_labels_within(graph: SparseRows, eps: float, labels: Integers) -> Integers: ...

class DbscanPredictor:
    def __init__(self, cores: Metric, labels: Integers) -> None: ...
    def predict(self, rows: Metric, eps: float) -> Integers: ...

# Validity

def cluster_means(metric: Metric, labels: Integers, weights: Floats) -> tuple[Floats, Floats]: ...
def silhouettes(metric: Metric, labels: Integers, weights: Floats) -> Floats: ...
def extremes(metric: Metric, labels: Integers) -> tuple[float, float]: ...
def density_validities(
    metric: Metric, labels: Integers, weights: Floats, dimensions: int
) -> Floats: ...
def expected_mutual_information(
    rows: dict[int, int], columns: dict[int, int], total: int
) -> float: ...
def reachability_linkage(metric: Metric, min_samples: int) -> Floats: ...

# Hierarchies

def linkage(metric: Metric, method: str, optimal_ordering: bool) -> Floats: ...
def constrained_linkage(metric: Metric, method: str, graph: SparseRows) -> Floats: ...
def count_parts(graph: SparseRows) -> int: ...
def cut(linkage: Floats, merges: int) -> Integers: ...
def genie(metric: Metric, gini_threshold: float, min_samples: int) -> Floats: ...
def diana(metric: Metric) -> Floats: ...
def bisect(metric: Metric, seed: int) -> Floats: ...
def grow_cf_tree(
    state: tuple[Integers, Floats, Floats, Floats, float],
    rows: Reals | SparseRows,
    branching_factor: int,
    max_subclusters: int,
) -> tuple[Integers, Floats, Floats, Floats, float]: ...

# Partitions

class ClusterTotals:
    def __add__(self, other: ClusterTotals) -> ClusterTotals: ...
    def count_empty(self) -> int: ...
    def means(self) -> Floats: ...
    def update(self, centers: Floats) -> tuple[Floats, float]: ...

class Membership:
    def __init__(self, data: Observations, start: Floats) -> None: ...
    def totals(self, centers: Floats) -> ClusterTotals: ...
    def assign(self, centers: Floats) -> tuple[Integers, float]: ...

class Observations:
    def __init__(self, metric: Metric, weights: Floats | None) -> None: ...
    def mean_variance(self) -> float: ...
    def sample(self, count: int, seed: int) -> Integers: ...
    def random_centers(self, count: int, seed: int) -> Floats: ...
    def plusplus_centers(self, count: int, seed: int) -> Floats: ...
    def assign(self, centers: Floats, with_inertia: bool) -> tuple[Integers, float]: ...
    def nearest(self, centers: Floats) -> tuple[Integers, Floats]: ...
    def totals(self, labels: Integers, clusters: int) -> ClusterTotals: ...
    def relocations(self, centers: Floats) -> list[tuple[int, int]]: ...
    def distances(self, centers: Floats) -> Floats: ...
    def lloyd(
        self, centers: Floats, max_iter: int, tolerance: float
    ) -> tuple[Floats, Integers, float, int]: ...
    def minibatch_step(
        self, state: tuple[Floats, Floats, int], reassignment_ratio: float, seed: int
    ) -> tuple[Floats, Floats, int]: ...
    def minibatch(
        self,
        centers: Floats,
        batch_size: int,
        max_steps: int,
        max_no_improvement: int,
        tolerance: float,
        reassignment_ratio: float,
        seed: int,
    ) -> tuple[tuple[Floats, Floats, int], int, float]: ...

# Mixtures

_Mixture = tuple[str, Floats, Floats, Floats, Floats]
_Estimates = tuple[Floats, Floats, Floats]

def agglomerate_gaussians(rows: Floats) -> Floats: ...
def maximize(
    moments_about: Callable[[Floats], Floats], guesses: Floats, kind: str, ridge: Floats
) -> _Estimates: ...
def em(
    expectation: Callable[[_Estimates, Floats], Floats],
    mixture: _Mixture,
    max_iter: int,
    tolerance: float,
    ridge: Floats,
    log_likelihood: float,
) -> tuple[_Estimates, list[float], bool]: ...

class MixtureRows:
    def __init__(
        self, rows: Reals, weights: Floats | None, first_row: int = 0, has_gaps: bool = False
    ) -> None: ...
    def expected_moments(self, mixture: _Mixture, origins: Floats) -> Floats: ...
    def labelled_moments(self, labels: Integers, kind: str, origins: Floats) -> Floats: ...
    def random_moments(self, seed: int, kind: str, origins: Floats) -> Floats: ...
    def from_labels(
        self, labels: Integers, centers: Floats, kinds: Sequence[str], ridge: Floats
    ) -> list[_Estimates | CollapseError]: ...
    def at_random(self, gaussians: int, seed: int, kind: str, ridge: Floats) -> _Estimates: ...
    def em_each(
        self,
        starts: Sequence[_Mixture],
        max_iter: int,
        tolerance: float,
        ridge: Floats,
        log_likelihood: float,
    ) -> list[tuple[_Estimates, list[float], bool] | CollapseError]: ...
    def log_likelihoods(self, mixtures: Sequence[_Mixture]) -> Floats: ...
    def precision_factors(self, mixture: _Mixture) -> Floats: ...

class FactoredMixture:
    def __init__(self, mixture: _Mixture) -> None: ...
    def posterior(
        self, rows: MixtureRows, with_probabilities: bool
    ) -> tuple[Integers, Floats, Floats]: ...

# Latent classes

_Classes = tuple[Floats, Floats, Floats, Floats]

class Answers:
    def __init__(
        self, codes: Integers, levels: list[int], numbers: Reals, weights: Floats | None
    ) -> None: ...
    def em_each(
        self,
        starts: Sequence[_Classes],
        prior: tuple[Floats, float, Floats],
        max_iter: int,
        tolerance: float,
    ) -> list[tuple[_Classes, list[float], bool]]: ...
    def posterior(self, classes: _Classes) -> tuple[Floats, Floats]: ...

# Medoids

def pam(
    metric: Metric,
    weights: Floats | None,
    clusters: int,
    start: Integers,
    random_starts: int,
    seed: int,
    eager: bool,
    max_iter: int,
    budget: float,
) -> tuple[Integers, int, bool]: ...
def clara(
    metric: Metric,
    weights: Floats | None,
    clusters: int,
    samples: int,
    sample_size: int,
    seed: int,
    budget: float,
) -> Integers: ...
def two_nearest(rows: Metric, targets: Metric) -> tuple[Integers, Integers, Floats]: ...
def weighted_sum(values: Floats, weights: Floats | None) -> float: ...

# Self-organising maps

_Lattice = tuple[int, int, bool]

def principal_plane(metric: Metric, weights: Floats | None, seed: int) -> Floats: ...
def train_batch(
    metric: Metric, weights: Floats | None, lattice: _Lattice, neurons: Floats, widths: list[float]
) -> Floats: ...
def train_online(
    metric: Metric,
    weights: Floats | None,
    lattice: _Lattice,
    neurons: Floats,
    schedule: tuple[float, ...],
) -> Floats: ...

# Graphs

def gaussian_affinities(metric: Metric, gamma: float) -> Floats: ...
def symmetrize(
    neighbors: Integers, weights: Floats | None
) -> tuple[Floats, Integers, Integers]: ...
def leiden(
    graph: SparseRows, start: Integers, resolutions: Floats, iterations: int, seed: int
) -> Integers: ...
def aggregate(graph: SparseRows, labels: Integers) -> tuple[Floats, Integers, Integers]: ...
def confine(graph: SparseRows, labels: Integers) -> tuple[Floats, Integers, Integers]: ...
def merge_in_order(nodes: int, pairs: Integers) -> Floats: ...
def lay_out(graph: SparseRows, start: Floats, epochs: int, seed: int) -> Reals: ...
def lowest_spectrum(
    affinities: Reals | SparseRows,
    normalized: bool,
    count: int,
    seed: int,
    tolerance: float,
    max_iter: int,
) -> tuple[Floats, Floats, int, bool, int]: ...
def links_between_components(
    affinities: SparseRows, distances: Metric | SparseRows
) -> tuple[Integers, Integers, Floats]: ...

# Subspaces

def interval_cells(
    rows: Reals, lows: Floats, highs: Floats, intervals: int
) -> NDArray[np.uint8]: ...
def rows_in_units(
    cells: NDArray[np.uint8], dims: list[int], units: NDArray[np.uint8]
) -> Integers: ...
def clique(
    cells: NDArray[np.uint8],
    intervals: int,
    threshold: float,
    max_dims: int,
    max_candidates: int,
    prune: bool,
) -> tuple[Integers, Integers, Integers, Integers, Booleans, int] | None: ...
def proclus(
    rows: Reals,
    clusters: int,
    columns: list[int],
    total_dims: int,
    sample_size: int,
    restarts: int,
    patience: int,
    seed: int,
) -> tuple[Integers, list[list[int]], float]: ...
def segmental_distances(rows: Reals, centers: Floats, dims: list[list[int]]) -> Floats: ...
def approximate_clusters(
    rows: Reals,
    bases: Sequence[tuple[int, float, float]],
    least_part: float,
    neighbors: int,
    min_shared: int,
    min_merges: int,
) -> list[tuple[list[int], int]]: ...
def neighborhood_variances(rows: Reals, k: int) -> Floats: ...
def hisc_order(
    rows: Reals, preferences: Booleans, max_gap: float
) -> tuple[Integers, Floats, Floats]: ...

# Trees

class OvergrowthError(ValueError): ...

class RankedTable:
    most_values: int
    @overload
    def __init__(
        self, rows: Reals, levels: list[int], nominal: list[bool], directions: list[int]
    ) -> None: ...
    @overload
    def __init__(self, transposed: SparseRows, directions: list[int]) -> None: ...

class Learner:
    def grow(
        self, table: RankedTable, target: NDArray[Any], width: int, weights: Floats | None, key: int
    ) -> FlatTree: ...

def id3(max_depth: int, bins: int) -> Learner: ...
def c45(
    max_depth: int,
    min_leaf_weight: float,
    prune: bool,
    raise_subtrees: bool,
    confidence: float,
    quantile: float,
) -> Learner: ...
def chaid(
    max_depth: int,
    min_split_weight: float,
    min_leaf_weight: float,
    alpha_merge: float,
    alpha_split: float,
    exhaustive: bool,
    likelihood_ratio: bool,
    bins: int,
    case_weights: Floats | None,
    scores: Sequence[float],
    first_split: int,
) -> Learner: ...
def cart(
    criterion: str,
    random_cuts: bool,
    max_depth: int,
    min_split_rows: int,
    min_leaf_rows: int,
    min_leaf_share: float,
    columns_drawn: int,
    max_leaves: int,
    min_decrease: float,
    ccp_alpha: float,
    category_penalty: float,
    frequencies: bool,
    isolates: bool,
    kept_targets: int,
) -> Learner: ...

class Predictor:
    def __init__(self, trees: list[FlatTree], columns: int) -> None: ...
    def sum_answers(
        self,
        rows: Reals | SparseRows,
        chosen: Integers | None,
        weights: Floats | None,
        classes: list[int],
        slack: float,
    ) -> Floats: ...
    def mean_of_few(self, rows: Reals) -> Floats | None: ...
    def shapley_values(self, rows: Reals | SparseRows, weights: Floats) -> Floats: ...
    def quantiles(
        self, rows: Reals | SparseRows, weights: Floats, pooled: Floats, levels: list[float]
    ) -> Floats: ...
    def paths(self, rows: Reals | SparseRows) -> tuple[Integers, Integers, Integers]: ...
    def leaves(self, rows: Reals | SparseRows) -> Integers: ...
    def impurity_decreases(self, squares: bool) -> Floats: ...
    def leaf_shares(self, rows: Reals | SparseRows) -> tuple[Floats, Integers, Integers]: ...

# Ensembles

class Bags:
    def __init__(
        self, key: int, rows: int, draws: int, replace: bool, weights: Floats | None
    ) -> None: ...
    def rows_of(self, member: int) -> Integers: ...
    def shuffle(self, member: int, count: int) -> Integers: ...
    def columns_of(self, member: int, columns: int, count: int, replace: bool) -> Integers: ...
    def grow(
        self,
        learner: Learner,
        table: RankedTable,
        target: NDArray[Any],
        width: int,
        first_member: int,
        members: int,
        columns: Integers,
        factors: Floats | None,
        balance: bool,
    ) -> list[FlatTree]: ...
    def out_of_bag_ranks(
        self,
        forest: Predictor,
        first_member: int,
        rows: Reals | SparseRows,
        chosen: Integers,
        targets: Floats,
        pooled: float,
        /,
    ) -> Floats: ...
    def permutation_losses(
        self,
        forest: Predictor,
        first_member: int,
        rows: Reals | SparseRows,
        target: NDArray[Any],
        classes: list[int],
        slack: float,
    ) -> Floats: ...

# Grids

def occupy(
    rows: Reals, weights: Floats | None, columns: list[int], bounds: Floats, n_cells: int
) -> tuple[Integers, Floats, Integers]: ...
def summarize_range(
    rows: Reals, weights: Floats | None, column: int, low: float, high: float
) -> tuple[float, float, float, float]: ...
def summarize_cells(
    rows: Reals, weights: Floats | None, cell_of_row: Integers, cell_weights: Floats
) -> Floats: ...
def find_cells(cells: Integers, wanted: Integers) -> Integers: ...
def connect_cells(cells: Integers, corners: bool) -> Integers: ...
def heaviest_neighbors(cells: Integers, weights: Floats, wanted: Integers) -> Integers: ...
def filter_cells(
    cells: Integers, values: Floats, taps: Floats, first: int, step: int, wanted: Integers
) -> Floats: ...

# Concepts

def grow_concepts(
    attributes: list[tuple[int, float, float]],
    tree: tuple[Integers, Integers, Integers, Floats],
    rows: Reals,
    order: Integers,
    cutoff: float,
) -> tuple[Integers, Integers, Integers, Floats]: ...

class ConceptTree:
    def __init__(
        self,
        attributes: list[tuple[int, float, float]],
        tree: tuple[Integers, Integers, Integers, Floats],
    ) -> None: ...
    def classify(self, rows: Reals) -> Integers: ...
