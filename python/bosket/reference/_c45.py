"""C4.5 in its three acts: grow by gain ratio, collapse what gains nothing, prune by errors."""

import math

from bosket import tree
from bosket._typing import Floats
from bosket.reference._gain_ratio import SLACK, Cases, best_candidate, candidate_tests
from bosket.reference._tree import Engine, Node, weighted_rows
from bosket.tree._engines import C45
from bosket.tree._training import Training


def c45(training: Training, weights: Floats | None, key: int, settings: C45) -> Node:
    X, y, w = weighted_rows(training, weights)
    everything = Cases(X, y[:, 0], w, training.target.width)

    def grow(cases: Cases, depth: int) -> Node:
        node = cases.as_leaf()
        too_small = 2 * settings.min_leaf_weight - node.weight > SLACK
        if too_small or errors(node) < SLACK or depth == settings.max_depth:
            return node
        candidates = candidate_tests(cases, everything, training.schema, settings.min_leaf_weight)
        if best := best_candidate(candidates, training.schema, w.sum()):
            node.test, node.statistics = best.test, (best.gain, best.ratio)
            node.children = [grow(part, depth + 1) for part in cases.divide(best.test)]
        return node

    collapse(root := grow(everything, 0))
    if settings.prune:
        prune(root, everything, settings)
    return root


def errors(node: Node) -> float:
    return float(node.weight * (1 - node.values.max()))


def collapse(node: Node) -> None:
    if sum(map(errors, node.leaves())) >= errors(node) - 1e-3:
        node.prune()
    for child in node.children:
        collapse(child)


def prune(node: Node, cases: Cases, settings: C45) -> None:
    """Make a node a leaf, or put its largest branch in its place, unless that costs errors."""
    leaf = cases.as_leaf()
    node.weight, node.values = leaf.weight, leaf.values
    if not node.test:
        return
    for child, part in zip(node.children, cases.divide(node.test), strict=True):
        prune(child, part, settings)
    largest = node.children[0]
    for child in node.children:
        largest = child if largest.weight - child.weight < SLACK else largest

    as_leaf, as_tree = (estimate(each, cases, settings) for each in (leaf, node))
    raised = estimate(largest, cases, settings) if settings.raise_subtrees else math.inf
    if as_leaf - (min(as_tree, raised) + 0.1) < SLACK:
        node.prune()
    elif raised - (as_tree + 0.1) < SLACK:
        node.test = largest.test
        node.children = largest.children
        node.statistics = largest.statistics
        prune(node, cases, settings)


def estimate(node: Node, cases: Cases, settings: C45) -> float:
    """The estimated errors of a subtree if these were its cases."""
    if node.test:
        parts = zip(node.children, cases.divide(node.test), strict=True)
        return sum(estimate(child, part, settings) for child, part in parts)
    leaf = cases.as_leaf()
    return leaf.weight and errors(leaf) + added_errors(leaf.weight, errors(leaf), settings)


def added_errors(n: float, e: float, settings: C45) -> float:
    """How far the upper confidence limit lies above e errors among n cases."""
    confidence, z = settings.confidence, settings.quantile
    if e < 1:
        for_none = n * (1 - math.pow(confidence, 1 / n))
        return for_none + e * (added_errors(n, 1, settings) - for_none)
    if e + 0.5 >= n:
        return max(n - e, 0)
    q = (e + 0.5) / n
    upper = q + z * z / (2 * n) + z * math.sqrt(q / n - q * q / n + z * z / (4 * n * n))
    return n * upper / (1 + z * z / n) - e


class C45Classifier(tree.C45Classifier):
    """`bosket.C45Classifier`, computed by `c45`."""

    _engine = Engine(c45)
