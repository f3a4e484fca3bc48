"""What trees ask of an engine, and the core's answers. A `max_depth` of -1 is no limit."""

import math
from typing import Any, NamedTuple, Protocol, TypeAlias, TypeVar

from scipy import sparse

from bosket import _core
from bosket._data import native_rows
from bosket._typing import Floats, Integers, Reals, Rows
from bosket.tree._flat import FlatTree
from bosket.tree._training import Training


class Id3(NamedTuple):
    max_depth: int
    bins: int


class C45(NamedTuple):
    max_depth: int
    min_leaf_weight: float
    prune: bool
    raise_subtrees: bool
    confidence: float
    quantile: float  # the standard normal's, with `confidence` above it


class Chaid(NamedTuple):
    max_depth: int
    min_split_weight: float
    min_leaf_weight: float
    alpha_merge: float
    alpha_split: float
    exhaustive: bool
    likelihood_ratio: bool
    bins: int
    case_weights: Floats | None = None
    scores: tuple[float, ...] = ()  # of the classes, if they are ordered
    first_split: int = -1  # the column that the root must test


class Cart(NamedTuple):
    criterion: str  # "variance", which on classes is Gini's index, or another of scikit-learn's
    random_cuts: bool
    max_depth: int
    min_split_rows: int
    min_leaf_rows: int
    min_leaf_share: float
    columns_drawn: int  # at each node; 0 takes them all in order
    max_leaves: int  # 0 is no limit
    min_decrease: float
    ccp_alpha: float
    category_penalty: float
    frequencies: bool  # the weights count rows
    isolates: bool = False  # a kind of value that a node has not seen goes to its lighter child
    kept_targets: int = 0  # the most that a leaf keeps; the tree then has `LeafTargets`' keys too


Settings: TypeAlias = Id3 | C45 | Chaid | Cart
Method_contra = TypeVar("Method_contra", bound=Settings, contravariant=True)


class Predictor(Protocol):
    """Fitted trees that rows are sent through."""

    def sum_answers(
        self,
        rows: Rows,
        chosen: Integers | None,
        weights: Floats | None,
        classes: list[int],
        slack: float,
    ) -> Floats:
        """Over the trees. Given each output's number of `classes`, a tree answers with its vote."""

    def leaves(self, rows: Rows) -> Integers:
        """Rows by trees. A row that would be shared out follows the largest branch."""

    def paths(self, rows: Rows) -> Any:
        """A CSR matrix of rows by the nodes of all trees, which marks the way to those leaves."""

    def leaf_shares(self, rows: Rows) -> Any:
        """For one tree, a CSR matrix of rows by nodes: the share of each row in each leaf."""

    def impurity_decreases(self, measure: str) -> Floats:
        """For one tree, what each node's split takes off the weighted impurity of all outputs.

        It is how far the children's values lie from their parent's: in squares for "variance",
        which on class shares is Gini's index, and by relative entropy for "entropy" and "poisson".
        """

    def mean_of_few(self, rows: Reals) -> Floats | None:
        """Over the trees, without a job. None for many rows, bad ones or shared ones."""

    def shapley_values(self, rows: Rows, weights: Floats) -> Floats:
        """Rows by columns by values, of the trees' weighted sum."""

    def quantiles(self, rows: Rows, weights: Floats, pooled: Floats, levels: list[float]) -> Floats:
        """Rows by levels: of the targets below the nodes that a row reaches in the weighted trees.

        It stops in a leaf, or at a node that weighs at most the tree's `pooled` weight.
        """


class TreeEngine(Protocol[Method_contra]):
    def grow(
        self, training: Training, weights: Floats | None, key: int, settings: Method_contra, /
    ) -> FlatTree: ...

    def predictor(self, trees: list[FlatTree], n_columns: int) -> Predictor: ...


def learner_for(settings: Settings) -> _core.Learner:
    match settings:
        case Id3():
            return _core.id3(**settings._asdict())
        case C45():
            return _core.c45(**settings._asdict())
        case Chaid():
            return _core.chaid(**settings._asdict())
    return _core.cart(**settings._asdict())


class CorePredictor:
    def __init__(self, trees: list[FlatTree], n_columns: int) -> None:
        self._trees = _core.Predictor(trees, n_columns)
        self._n_nodes = sum(len(tree["nodes"]) for tree in trees)

    def mean_of_few(self, rows: Reals) -> Floats | None:
        return self._trees.mean_of_few(rows)

    def shapley_values(self, rows: Rows, weights: Floats) -> Floats:
        return self._trees.shapley_values(native_rows(rows), weights)

    def quantiles(self, rows: Rows, weights: Floats, pooled: Floats, levels: list[float]) -> Floats:
        return self._trees.quantiles(native_rows(rows), weights, pooled, levels)

    def sum_answers(
        self,
        rows: Rows,
        chosen: Integers | None,
        weights: Floats | None,
        classes: list[int],
        slack: float,
    ) -> Floats:
        return self._trees.sum_answers(native_rows(rows), chosen, weights, classes, slack)

    def leaves(self, rows: Rows) -> Integers:
        return self._trees.leaves(native_rows(rows))

    def paths(self, rows: Rows) -> Any:
        return sparse.csr_matrix(
            self._trees.paths(native_rows(rows)), (rows.shape[0], self._n_nodes)
        )

    def leaf_shares(self, rows: Rows) -> Any:
        shares = self._trees.leaf_shares(native_rows(rows))
        return sparse.csr_array(shares, (rows.shape[0], self._n_nodes))

    def impurity_decreases(self, measure: str) -> Floats:
        decreases = self._trees.impurity_decreases(squares=measure == "variance")
        return decreases / math.log(2) if measure == "entropy" else decreases


class CoreTrees:
    def grow(
        self, training: Training, weights: Floats | None, key: int, settings: Settings
    ) -> FlatTree:
        learner, target = learner_for(settings), training.target
        with training.naming_overgrowth():
            return learner.grow(training.ranked, target.values, target.width, weights, key)

    def predictor(self, trees: list[FlatTree], n_columns: int) -> Predictor:
        return CorePredictor(trees, n_columns)
