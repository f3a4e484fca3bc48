"""What the twins of all trees share: linked nodes, and a row's walk through a fitted tree."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import combinations, pairwise
from typing import Any, Generic, NamedTuple, TypeVar, cast

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import entr, rel_entr

from bosket._data import as_dense
from bosket._typing import Floats, Integers, Reals, Rows, Sparse
from bosket.tree._engines import Settings
from bosket.tree._flat import (
    EVERY_BRANCH,
    NODE,
    STEP,
    FlatTree,
    LeafTargets,
    node_values,
    node_weights,
    parents,
    paths_to,
    tested_columns,
)
from bosket.tree._training import Training

Method = TypeVar("Method", bound=Settings)


@dataclass
class Test:
    """A threshold, or the steps of `FlatTree`."""

    column: int
    branches: int = 2
    missing: int = 0
    threshold: float = math.nan
    steps: list[tuple[float, int]] = field(default_factory=list)

    @classmethod
    def stepwise(
        cls, column: int, branches: int, missing: int, steps: Iterable[tuple[float, int]]
    ) -> "Test":
        """From pairs of a value and its branch. The last branch also takes all greater values."""
        steps = [*steps]
        joined = [one for one, after in pairwise(steps) if one[1] != after[1]]
        return cls(column, branches, missing, steps=[*joined, (math.inf, steps[-1][1])])

    @classmethod
    def at(cls, tree: FlatTree, node: int) -> "Test":
        """That of a node which is not a leaf."""
        threshold, column, first = tree["nodes"][node].tolist()
        steps = (
            tree["steps"][slice(*tree["step_starts"][node : node + 2])]
            if len(tree["steps"])
            else tree["steps"]
        )
        branches = int(tree["nodes"]["first_child"][node + 1]) - first
        return cls(column, branches, int(tree["missing"][node]), threshold, steps.tolist())

    def branches_of(self, x: Floats) -> Integers:
        """For values of its column."""
        limits, branches = zip(*self.steps or [(self.threshold, 0), (math.inf, 1)], strict=True)
        taken = np.take(branches, np.searchsorted(limits, x), mode="clip")
        return np.where(np.isnan(x), self.missing, taken)


class Targets(NamedTuple):
    """Those of a node's rows, of which a forest's leaf keeps a sample."""

    y: Floats
    w: Floats
    most: int
    start: float  # uniform from 0 to 1
    may_be_clipped: bool  # else a pure leaf's value is its target

    def sample(self) -> Floats:
        """At even steps of the running weight: all, if the weights are counts and few."""
        count = min(max(math.floor(self.w.sum() + 0.5), len(self.w)), self.most)
        points = (self.start + np.arange(count)) * (self.w.sum() / count)
        return np.asarray(self.y[np.searchsorted(np.cumsum(self.w)[:-1], points, "right")])


@dataclass
class Node:
    weight: float
    values: Floats
    statistics: tuple[float, ...]
    test: Test | None = None
    children: list["Node"] = field(default_factory=list)
    gain: float = 0  # CART's fall in risk by the node's best split
    targets: Targets | None = None

    def leaves(self) -> list["Node"]:
        return [leaf for child in self.children for leaf in child.leaves()] or [self]

    def prune(self) -> None:
        if self.targets:
            y, w = np.hstack([leaf.targets[:2] for leaf in self.leaves() if leaf.targets])
            self.targets = self.targets._replace(y=y, w=w)
        self.test, self.children = None, []


def flatten(root: Node) -> FlatTree:
    """Number the nodes level by level. An empty one takes its parent's values."""
    order, nodes = [root], []
    for node in order:
        test = node.test or Test(-1)
        nodes.append((test.threshold, test.column, len(order)))
        order += node.children
        for child in node.children:
            if child.weight == 0:
                child.values = node.values
    steps = [node.test.steps if node.test else [] for node in order]
    tree = FlatTree(
        nodes=np.array(nodes, NODE),
        missing=np.array([node.test.missing if node.test else 0 for node in order], np.int32),
        summary=np.arange(len(order), dtype=np.int32),
        weights=np.array([node.weight for node in order], float),
        values=np.array([node.values for node in order], float),
        statistics=np.array([node.statistics for node in order], float),
        step_starts=np.cumsum([0, *map(len, steps)]) if any(steps) else np.empty(0, int),
        steps=np.array([step for own in steps for step in own], STEP),
    )
    kept = [
        (at, target)
        for at, node in enumerate(order)
        if node.targets and not node.children
        if np.ptp(node.targets.y) or node.targets.may_be_clipped
        for target in node.targets.sample()
    ]
    extra = zip(LeafTargets.__annotations__, map(np.array, zip(*kept, strict=True)), strict=False)
    return cast(FlatTree, {**tree, **dict(extra)})


def first_heaviest(weights: Floats | Sequence[float]) -> int:
    return int(np.argmax(np.asarray(weights) * (1 + 1e-12) >= np.max(weights)))


def information(weights: Floats) -> Floats:
    """The entropy in bits of class weights, which lie along the last axis, times their sum."""
    totals = weights.sum(axis=-1, keepdims=True)
    return np.asarray(
        (totals * entr(weights / np.where(totals > 0, totals, 1))).sum(-1) / math.log(2)
    )


def midpoint(low: float, high: float) -> float:
    middle = low / 2 + high / 2
    return middle if low <= middle < high else low


def threshold_between(low: float, high: float) -> float:
    """The midpoint, or the short decimal that it misses only by rounding."""
    middle, size = midpoint(low, high), max(abs(low), abs(high))
    decimal = round(middle, 9 - math.floor(math.log10(size)))
    is_near = abs(decimal - middle) <= 2 * np.finfo(float).eps * size
    return decimal if is_near and low <= decimal < high else middle


def weighted_rows(
    training: Training, weights: Floats | None
) -> tuple[Floats, NDArray[Any], Floats]:
    """X, y and the weights of the rows that have some."""
    weights = np.ones(training.size) if weights is None else weights
    return (
        as_dense(training.rows)[weights > 0],
        training.target.values[weights > 0],
        weights[weights > 0],
    )


def binned(x: Floats, weights: Floats, n_bins: int) -> Floats:
    """SPSS's bins: by the mean rank of each value. Each value becomes the largest of its bin."""
    known = ~np.isnan(x)
    distinct, codes = np.unique(x[known], return_inverse=True)
    sizes = np.bincount(codes, weights[known])
    mean_ranks = np.cumsum(sizes) - sizes + (sizes + 1) / 2
    labels = np.floor(n_bins * mean_ranks / (sizes.sum() + 1) + 1e-12)
    tops = np.full(len(x), np.nan)
    tops[known] = distinct[np.searchsorted(labels, labels, side="right") - 1][codes]
    return tops


def descend(tree: FlatTree, X: Floats, *, whole: bool = False) -> Sparse:
    """Rows by nodes: the share of each row that ends in each leaf.

    C4.5 shares out a row that lacks a value by the sizes of the branches, unless it stays whole.
    """
    sizes = node_weights(tree)
    ends, waiting = [], [(0, np.arange(len(X)), np.ones(len(X)))]
    while waiting:
        node, rows, shares = waiting.pop()
        if tree["nodes"]["column"][node] < 0:
            ends.append((shares, rows, np.full(len(rows), node)))
            continue
        test, first = Test.at(tree, node), tree["nodes"]["first_child"][node]
        branches, own = test.branches_of(X[rows, test.column]), sizes[first : first + test.branches]
        fractions = np.arange(len(own)) == first_heaviest(own) if whole else own / sizes[node]
        for at, fraction in enumerate(fractions):
            parts = shares * np.where(branches == EVERY_BRANCH, fraction, branches == at)
            if parts.any():
                waiting.append((first + at, rows[parts > 0], parts[parts > 0]))
    values, *positions = map(np.concatenate, zip(*ends, strict=True))
    reached: Sparse = sparse.csr_array((values, positions), (len(X), len(sizes)))
    return reached


@dataclass(frozen=True)
class Predictor:
    trees: list[FlatTree]

    def sum_answers(
        self,
        rows: Rows,
        chosen: Integers | None,
        weights: Floats | None,
        classes: list[int],
        slack: float,
    ) -> Floats:
        X = as_dense(rows if chosen is None else rows[chosen])
        answers = [descend(tree, X) @ node_values(tree) for tree in self.trees]
        answers = [votes(each, classes, slack) for each in answers] if classes else answers
        return np.tensordot(np.ones(len(answers)) if weights is None else weights, answers, 1)

    def leaves(self, rows: Rows) -> Integers:
        return np.column_stack(
            [descend(tree, as_dense(rows), whole=True).indices for tree in self.trees]
        )

    def paths(self, rows: Rows) -> Any:
        return sparse.hstack([*map(paths_to, self.leaves(rows).T, self.trees)], "csr")

    def leaf_shares(self, rows: Rows) -> Any:
        return descend(self.trees[0], as_dense(rows))

    def impurity_decreases(self, measure: str) -> Floats:
        (tree,) = self.trees
        above, values = parents(tree)[1:], node_values(tree)
        own, theirs = values[1:], values[above]
        if measure == "variance":
            terms = (own - theirs) ** 2
        else:
            terms = rel_entr(own, np.where(theirs > 0, theirs, own))
            terms /= math.log(2) if measure == "entropy" else 1
        decreases = np.bincount(above, node_weights(tree)[1:] * terms.sum(axis=1), len(values))
        return np.maximum(decreases, 0.0)

    def mean_of_few(self, rows: Reals) -> None:
        return None

    def shapley_values(self, rows: Rows, weights: Floats) -> Floats:
        X = as_dense(rows).astype(float)
        return np.tensordot(weights, [shapley_values(tree, X) for tree in self.trees], 1)

    def quantiles(self, rows: Rows, weights: Floats, pooled: Floats, levels: list[float]) -> Floats:
        found = []
        for leaves in self.leaves(rows):
            each = [*map(targets_around, self.trees, leaves, pooled)]
            y = np.concatenate([own for own, _ in each])
            w = np.concatenate(
                [weight * own for weight, (_, own) in zip(weights, each, strict=True)]
            )
            running = np.cumsum(w[order := np.argsort(y)]) / w.sum()
            found.append(y[order][np.searchsorted(running, np.multiply(levels, 1 - 1e-10))])
        return np.array(found)


def shapley_values(tree: FlatTree, X: Floats) -> Floats:
    """Rows by columns by values: each column's gain in worth, over all sets of the others."""
    players = tested_columns(tree).tolist()
    if len(players) > 16:
        raise ValueError("The twin tries all sets of a tree's columns, so it may test only 16.")

    def worth(known: set[int]) -> Floats:
        """The mean answer, if rows are shared out at each test of a column that is not known."""
        blind, is_known = tree.copy(), np.isin(np.arange(X.shape[1]), [*known])
        blind["missing"] = np.where(
            is_known[tree["nodes"]["column"]], tree["missing"], EVERY_BRANCH
        )
        return np.asarray(descend(blind, np.where(is_known, X, np.nan)) @ node_values(tree))

    count = len(players)
    sets = (frozenset(own) for size in range(count + 1) for own in combinations(players, size))
    worths = {known: worth({*known}) for known in sets}
    values = np.zeros((*X.shape, tree["values"].shape[1]))
    for known, before in worths.items():
        for column in {*players} - known:
            chance = 1 / (count * math.comb(count - 1, len(known)))
            values[:, column] += chance * (worths[known | {column}] - before)
    return values


def targets_around(tree: FlatTree, leaf: int, pooled: float) -> tuple[Floats, Floats]:
    """The targets below the highest node above a leaf that is light enough, and their shares."""
    above, sizes, top = parents(tree), node_weights(tree), leaf
    while top > 0 and sizes[above[top]] <= pooled:
        top = above[top]
    arrays: dict[str, Any] = {"target_leaves": np.empty(0), "targets": np.empty(0), **tree}
    below, targets, shares = [top], [], []
    for node in below:
        below += np.flatnonzero(above == node).tolist()
        if tree["nodes"]["column"][node] < 0:
            own = [*arrays["targets"][arrays["target_leaves"] == node]] or [
                *node_values(tree)[node]
            ]
            targets += own
            shares += [(1 if node == top else sizes[node] / sizes[top]) / len(own)] * len(own)
    return np.array(targets), np.array(shares)


def votes(answers: Floats, classes: list[int], slack: float) -> Floats:
    """A mark on the first of the likeliest classes of each output."""
    marks = []
    for shares in np.split(answers, np.cumsum(classes)[:-1], axis=1):
        winners = np.argmax(shares >= shares.max(axis=1, keepdims=True) - slack, axis=1)
        marks.append(winners[:, None] == np.arange(shares.shape[1]))
    return np.hstack(marks).astype(float)


class Engine(Generic[Method]):
    def __init__(self, grow: Callable[[Training, Floats | None, int, Method], Node]) -> None:
        self._grow = grow

    def grow(
        self, training: Training, weights: Floats | None, key: int, settings: Method
    ) -> FlatTree:
        return flatten(self._grow(training, weights, key, settings))

    def predictor(self, trees: list[FlatTree], n_columns: int) -> Predictor:
        return Predictor(trees)
