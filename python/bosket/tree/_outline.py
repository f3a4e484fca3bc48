"""A fitted tree in the user's terms. Every export and the picture read it through this."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from bosket._data import Schema, find_labels
from bosket._parameters import integer
from bosket._typing import Floats, Integers
from bosket.tree._conditions import Condition, in_words, shown
from bosket.tree._decisions import first_largest, merits
from bosket.tree._flat import FlatTree, branch_counts


@dataclass(frozen=True)
class Visit:
    """A node, and the way to it from where the walk began."""

    node: int
    parent: int
    depth: int
    test: Condition | None  # of the last branch, less the levels that could not get there
    path: Mapping[int, Condition]  # by column, all its conditions merged
    is_end: bool  # a leaf, or as deep as the walk goes


@dataclass(frozen=True)
class Outline:
    tree: FlatTree
    weights: Floats
    values: Floats
    schema: Schema
    classes: list[list[Any]]  # by output; none for a regressor
    slack: float
    declared_order: Integers | None = None  # of the classes of a single output
    costs: Floats | None = None  # of those, by true and predicted class

    def of_output(self, output: int) -> "Outline":
        widths = [*map(len, self.classes)] or [1] * self.values.shape[1]
        integer(0).check("output", output)
        if output >= len(widths):
            raise ValueError(f"output must be below {len(widths)}, not {output}.")
        first = sum(widths[:output])
        values = self.values[:, first : first + widths[output]]
        return replace(self, values=values, classes=self.classes[output : output + 1])

    @property
    def class_order(self) -> list[int]:
        """The columns of `values` for the first output, in the order in which to show them."""
        count = len(self.classes[0]) if self.classes else 0
        return [*range(count)] if self.declared_order is None else self.declared_order.tolist()

    @property
    def ordered_classes(self) -> list[Any]:
        return [self.classes[0][at] for at in self.class_order]

    def place_of(self, label: Any) -> int:
        """The column of `values` for a class of the first output; None is the last in order."""
        if label is None:
            return self.class_order[-1] if self.classes else len(self.values[0]) - 1
        if not self.classes or (found := find_labels([label], self.classes[0])[0]) < 0:
            known = self.classes[0][:20] if self.classes else "none"
            raise ValueError(f"{label!r} is not a class of this tree, whose classes are {known}.")
        return int(found)

    @cached_property
    def _branches(self) -> Integers:
        return branch_counts(self.tree)

    @cached_property
    def winners(self) -> Integers:
        """For each node and output, the column of `values` that it predicts."""
        firsts = np.cumsum([0, *map(len, self.classes)])
        spans = pairwise(firsts)
        return np.column_stack(
            [
                a + first_largest(merits(self.values[:, a:b], self.costs), self.slack)
                for a, b in spans
            ]
        )

    @cached_property
    def _labels(self) -> list[Any]:
        return [label for labels in self.classes for label in labels]

    def weight(self, node: int) -> float:
        return float(self.weights[node])

    def column(self, node: int) -> int:
        return int(self.tree["nodes"]["column"][node])

    def children(self, node: int) -> range:
        first = int(self.tree["nodes"]["first_child"][node])
        return range(first, first + int(self._branches[node]))

    def prediction(self, node: int) -> Any:
        """A class or a mean; a list of them for several outputs."""
        if self.classes:
            outputs = [self._labels[winner] for winner in self.winners[node]]
        else:
            outputs = self.values[node].tolist()
        return outputs[0] if len(outputs) == 1 else outputs

    def verdict(self, node: int) -> str:
        """The prediction in print."""
        if self.classes:
            return ", ".join(shown(self._labels[winner]) for winner in self.winners[node])
        return ", ".join(f"{mean:.{self._digits}g}" for mean in self.values[node])

    @cached_property
    def _digits(self) -> int:
        """Enough to show how the means differ, whatever their offset."""
        spread = np.ptp(self.values, axis=0)
        offsets = np.abs(self.values).max(axis=0) / np.where(spread > 0, spread, np.inf)
        return min(6 + int(math.log10(max(offsets.max(), 1))), 17)

    def confidence(self, node: int) -> float:
        return float(self.values[node, self.winners[node]].mean())

    def tests(self, node: int, branches: Iterable[int] | None = None) -> list[Condition]:
        """The condition of each branch, or of some."""
        at, threshold = self.column(node), float(self.tree["nodes"]["threshold"][node])
        if math.isnan(threshold):
            begin, end = self.tree["step_starts"][node : node + 2]
            steps = self.tree["steps"][begin:end].tolist()
        else:
            steps = [(threshold, 0), (math.inf, 1)]
        spans: list[list[tuple[float, float]]] = [[] for _ in self.children(node)]
        low = -math.inf
        for high, branch in steps:
            spans[branch].append((low, high))
            low = high
        missing = int(self.tree["missing"][node])
        branches = range(len(spans)) if branches is None else branches
        return [self._condition(at, spans[branch], branch == missing) for branch in branches]

    def _condition(self, at: int, spans: list[tuple[float, float]], missing: bool) -> Condition:
        column = self.schema[at]
        if column["kind"] == "numeric":
            return Condition(at, missing, *(spans[0] if spans else (math.inf, math.inf)))

        def first_above(limit: float) -> int:
            return math.floor(min(max(limit, -1), len(column["levels"]) - 1)) + 1

        levels = (level for span in spans for level in range(*map(first_above, span)))
        return Condition(at, missing, levels=frozenset(levels))

    def walk(
        self, max_depth: int | None = None, top: int = 0, opens: Callable[[int], bool] | None = None
    ) -> Iterator[Visit]:
        """The nodes from `top` down, depth first, going on below those that `opens` allows."""
        if max_depth is not None:
            integer(0).check("max_depth", max_depth)

        def ends(node: int, depth: int) -> bool:
            return depth == max_depth or self.column(node) < 0 or bool(opens and not opens(node))

        waiting = [Visit(top, -1, 0, None, {}, ends(top, 0))]
        while waiting:
            yield (visit := waiting.pop())
            if visit.is_end:
                continue
            depth, earlier = visit.depth + 1, visit.path.get(self.column(visit.node))
            branches = zip(self.children(visit.node), self.tests(visit.node), strict=True)
            for child, test in reversed([*branches]):
                merged = test if earlier is None else test & earlier
                own = replace(merged, low=test.low, high=test.high)
                path = {**visit.path, test.column: merged}
                waiting.append(Visit(child, visit.node, depth, own, path, ends(child, depth)))

    def words(self, condition: Condition) -> str:
        return in_words(condition, self.schema[condition.column])

    def rule(self, visit: Visit) -> str:
        parts = [self.words(condition) for condition in visit.path.values()]
        if len(parts) > 1:
            parts = [f"({part})" if part.endswith(" or missing") else part for part in parts]
        return " and ".join(parts) or "all rows"
