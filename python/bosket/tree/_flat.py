"""The fitted tree of every method, as the arrays that cpp/tree/tree.hpp describes."""

from collections.abc import Sequence
from typing import Any, TypedDict

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import entr

from bosket._typing import Floats, Integers, Sparse

NODE = np.dtype([("threshold", "f8"), ("column", "i4"), ("first_child", "i4")], align=True)
STEP = np.dtype([("limit", "f8"), ("branch", "i4")], align=True)

# Where C4.5 sends a missing value.
EVERY_BRANCH = -1


class FlatTree(TypedDict):
    """Nodes are numbered level by level, and the children of a node are consecutive.

    A leaf has column -1. Any other node sends a value of at most its threshold to its first child
    and a greater one to its second, unless the threshold is NaN. Then the value takes the branch of
    the first of the node's steps whose limit is not below it.
    """

    nodes: NDArray[Any]  # of type NODE
    missing: Integers  # the branch of a missing value
    summary: Integers  # each node's row in the next two, which nodes that are alike share
    weights: Floats
    values: Floats | Sparse  # the class shares or the means; sparse if the classes are many
    statistics: Floats  # by node: what the method records
    step_starts: Integers  # one more than the nodes, or none if no node has steps
    steps: NDArray[Any]  # of type STEP


class LeafTargets(TypedDict):
    """For quantiles: a sample of the training targets in each leaf that has several."""

    target_leaves: Integers  # ascending
    targets: Floats


def node_weights(tree: FlatTree) -> Floats:
    return tree["weights"][tree["summary"]]


def node_values(tree: FlatTree) -> Floats:
    return summary_values(tree)[tree["summary"]]


def summary_values(tree: FlatTree) -> Floats:
    values = tree["values"]
    return values if isinstance(values, np.ndarray) else np.asarray(values.toarray())


def tested_columns(tree: FlatTree) -> Integers:
    columns = tree["nodes"]["column"]
    return np.unique(columns[columns >= 0])


def shares_rows(tree: FlatTree) -> bool:
    """Whether a row that lacks a value goes down every branch."""
    return EVERY_BRANCH in tree["missing"]


def branch_counts(tree: FlatTree) -> Integers:
    return np.diff(tree["nodes"]["first_child"], append=len(tree["nodes"]))


def parents(tree: FlatTree) -> Integers:
    """The parent of each node; -1 for the root."""
    return np.append(-1, np.repeat(np.arange(len(tree["nodes"])), branch_counts(tree)))


def depths(tree: FlatTree) -> Integers:
    """Of each node. The first node of each level is the first child of the one before."""
    starts, first_child = [0], tree["nodes"]["first_child"]
    while starts[-1] < len(first_child):
        starts.append(int(first_child[starts[-1]]))
    return np.repeat(np.arange(len(starts) - 1), np.diff(starts))


def depth(tree: FlatTree) -> int:
    return int(depths(tree)[-1])


def paths_to(leaves: Integers, tree: FlatTree) -> Any:
    """A sparse matrix of rows by nodes that marks each row's leaf and the nodes above it."""
    above = parents(tree)
    rows, nodes = [np.arange(len(leaves))], [leaves]
    while (going := nodes[-1] > 0).any():
        rows.append(rows[-1][going])
        nodes.append(above[nodes[-1][going]])
    positions = np.concatenate(rows), np.concatenate(nodes)
    return sparse.csr_matrix(
        (np.ones(len(positions[0]), np.intp), positions), (len(leaves), len(above))
    )


def impurities(tree: FlatTree, measure: str, n_outputs: int) -> Floats:
    """Of each node, as the mean over the outputs: from its class shares, or else as "recorded"."""
    if measure == "recorded":
        return tree["statistics"][:, 0]
    values = summary_values(tree)
    parts = values * (1 - values) if measure == "variance" else entr(values) / np.log(2)
    return np.asarray(parts.sum(axis=1)[tree["summary"]] / n_outputs)


def explained_variances(tree: FlatTree, decreases: Floats) -> Floats:
    """Of each node, the variance among the means of the leaves below it."""
    squares, above = decreases.copy(), parents(tree)
    for node in range(len(above) - 1, 0, -1):
        squares[above[node]] += squares[node]
    return squares / np.maximum(node_weights(tree), np.finfo(float).tiny)


def importances(tree: FlatTree, decreases: Floats, n_columns: int) -> Floats:
    """Each column's share of the decrease of impurity; zeros if there is none."""
    return shares(np.bincount(tree["nodes"]["column"] + 1, decreases, n_columns + 1)[1:])


def shares(totals: Any) -> Floats:
    return np.asarray(totals / (totals.sum() or 1), np.float64)


def with_columns(tree: FlatTree, columns: Sequence[int] | Integers) -> FlatTree:
    """The tree for a table in which its column i stands at columns[i]."""
    moved = tree.copy()
    moved["nodes"] = tree["nodes"].copy()
    moved["nodes"]["column"] = np.append(columns, [-1])[tree["nodes"]["column"]]
    return moved


def with_nodes(tree: FlatTree, weights: Floats, values: Floats) -> FlatTree:
    """The same tests, with another weight and other values for each node."""
    changed = tree.copy()
    changed["summary"] = np.arange(len(weights), dtype=np.int32)
    changed["weights"], changed["values"] = weights, values
    return changed
