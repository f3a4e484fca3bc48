"""Concepts as linked nodes, and each move scored on the partition that it would leave."""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np

from bosket import model
from bosket._typing import Integers, Reals
from bosket.model._concepts import Concepts, Layout

Normal = tuple[float, float, float]  # count, mean, squared deviations


def pooled(a: Normal, b: Normal) -> Normal:
    if b[0] == 0:
        return a
    gap, share = b[1] - a[1], b[0] / (a[0] + b[0])
    return a[0] + b[0], a[1] + gap * share, a[2] + b[2] + gap * gap * a[0] * share


@dataclass(eq=False)
class Concept:
    """For each column, the counts of its levels or a normal. A row is a concept of size 1."""

    size: int
    columns: list[Any]
    children: list["Concept"] = field(default_factory=list)

    def __add__(self, other: "Concept") -> "Concept":
        pairs = zip(self.columns, other.columns, strict=True)
        columns = [a + b if isinstance(a, Counter) else pooled(a, b) for a, b in pairs]
        return Concept(self.size + other.size, columns)

    def count(self, row: "Concept") -> None:
        self.size, self.columns = self.size + 1, (self + row).columns

    def guesses(self, row: "Concept") -> float:
        """Size times the sum of P(value)², over the columns that `row` has."""
        total = 0.0
        for own, given in zip(self.columns, row.columns, strict=True):
            if isinstance(own, Counter):
                total += sum(count**2 for count in own.values()) if given else 0
            elif given[0] and own[0]:
                total += own[0] ** 2 / math.sqrt(1 + own[2] / own[0])
        return total / max(self.size, 1)


def slack(size: int, row: Concept) -> float:
    """Scores this close are tied."""
    return 1e-13 * (size + 1) * row.guesses(row)


def best_host(concepts: list[Concept], row: Concept) -> Concept:
    """The one that gains most from the row; on ties the larger, and then the first."""
    gains = {each: (each + row).guesses(row) - each.guesses(row) for each in concepts}
    best = concepts[0]
    for each in concepts[1:]:
        lead, tied = gains[each] - gains[best], slack(max(each.size, best.size), row)
        if lead > tied or (lead >= -tied and each.size > best.size):
            best = each
    return best


def replaced(concepts: list[Concept], old: Concept, new: list[Concept]) -> list[Concept]:
    at = concepts.index(old)
    return concepts[:at] + new + concepts[at + 1 :]


def best_move(node: Concept, row: Concept) -> tuple[list[Concept], Concept | None]:
    """The node's new children, and the one to descend into: None after a split."""
    children, parent = node.children, (node + row).guesses(row)

    def utility(partition: list[Concept], host: Concept) -> float:
        total = math.fsum((each + row if each is host else each).guesses(row) for each in partition)
        return (total - parent) / len(partition)

    best = best_host(children, row)
    second = best_host(replaced(children, best, []), row)
    fresh = Concept(0, [Counter() if isinstance(c, Counter) else (0, 0, 0) for c in row.columns])
    moves: list[tuple[list[Concept], Concept, bool]] = [([*children, fresh], fresh, False)]
    if len(children) > 2:
        merged = best + second
        merged.children = [best, second]
        moves.append((replaced(replaced(children, best, [merged]), second, []), merged, False))
    if best.children:
        opened = replaced(children, best, best.children)
        moves.append((opened, best_host(opened, row), True))
    chosen = children, best, False
    for move in moves:
        if utility(*move[:2]) > utility(*chosen[:2]) + slack(node.size, row):
            chosen = move
    return chosen[0], None if chosen[2] else chosen[1]


def insert(node: Concept, row: Concept, cutoff: float) -> None:
    while node.children:
        node.children, host = best_move(node, row)
        if host is not None:
            node.count(row)
            node = host
    loss = node.guesses(row) + row.guesses(row) - (node + row).guesses(row)
    if loss > cutoff + slack(node.size, row):
        node.children = [Concept(node.size, node.columns), row]
    node.count(row)


def grow(layout: Layout, tree: Concepts, rows: Reals, order: Integers, cutoff: float) -> Concepts:
    concepts = [concept_at(layout, tree, at) for at in range(len(tree.sizes))]
    for concept, first, count in zip(concepts, tree.first_children, tree.children, strict=False):
        concept.children = concepts[first : first + count]
    for row in rows[order].tolist():
        insert(concepts[0], concept_of(layout, row), cutoff)
    return flattened(layout, concepts[0])


def classifier(layout: Layout, tree: Concepts) -> Callable[[Reals], Integers]:
    stored, firsts = cache(lambda at: concept_at(layout, tree, at)), tree.first_children.tolist()

    def leaf(row: Concept) -> int:
        at = 0
        while children := [stored(child) for child in range(firsts[at], firsts[at + 1])]:
            at = firsts[at] + children.index(best_host(children, row))
        return at

    return lambda rows: np.array([leaf(concept_of(layout, row)) for row in rows.tolist()])


def concept_of(layout: Layout, row: list[float]) -> Concept:
    columns: list[Any] = []
    for value, (levels, center, acuity) in zip(row, layout, strict=True):
        if levels >= 0:
            columns.append(Counter([] if math.isnan(value) else [int(value)]))
        elif math.isnan(value):
            columns.append((0, 0, 0))
        else:
            columns.append((1, (value - center) / acuity if acuity else 0, 0))
    return Concept(1, columns)


def concept_at(layout: Layout, tree: Concepts, at: int) -> Concept:
    counts, normals = iter(tree.counts[at].tolist()), iter(tree.moments[at].tolist())
    columns = [
        +Counter({code: next(counts) for code in range(levels)}) if levels >= 0 else next(normals)
        for levels, _, _ in layout
    ]
    return Concept(int(tree.sizes[at]), columns)


def flattened(layout: Layout, root: Concept) -> Concepts:
    concepts = [root]
    for concept in concepts:
        concepts += concept.children
    codes = [(at, code) for at, (levels, _, _) in enumerate(layout) for code in range(levels)]
    normals = [at for at, (levels, _, _) in enumerate(layout) if levels < 0]
    moments = np.array([[each.columns[at] for at in normals] for each in concepts], float)
    return Concepts(
        np.array([len(each.children) for each in concepts], np.int32),
        np.array([each.size for each in concepts], np.int32),
        np.array([[each.columns[at][code] for at, code in codes] for each in concepts], np.int32),
        moments.reshape(len(concepts), len(normals), 3),
    )


class Engine:
    grow, classifier = staticmethod(grow), staticmethod(classifier)


class COBWEB(model.COBWEB):
    """`bosket.COBWEB`, computed by `insert`, with every count held in a Counter."""

    _engine = Engine()


class CLASSIT(model.CLASSIT):
    """`bosket.CLASSIT`, computed by `insert`, with a normal for each numeric column."""

    _engine = Engine()
