"""A fitted tree in the user's terms. Every export and the picture read it through this."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from bosket._data import Column, Schema, find_labels
from bosket._parameters import NONE, integer
from bosket._typing import Booleans, Floats, Integers
from bosket.tree._conditions import Condition, in_words, shown
from bosket.tree._decisions import first_largest, merits
from bosket.tree._flat import FlatTree, branch_counts

Path: TypeAlias = Mapping[int, Condition]  # by column, all its conditions merged


class Visit(NamedTuple):
    """A node, and the way to it from where the walk began."""

    node: int
    parent: int
    depth: int
    test: Condition | None  # of the last branch, less the levels that could not get there
    path: Path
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
    def _nodes(self) -> list[tuple[float, int, int, int, int]]:
        """Each node's threshold, column, first child, children, and branch of missing values."""
        fields = [self.tree["nodes"][name] for name in ("threshold", "column", "first_child")]
        fields += [branch_counts(self.tree), self.tree["missing"]]
        return list(zip(*(field.tolist() for field in fields), strict=True))

    @cached_property
    def described(self) -> Callable[[int], tuple[Column, str]]:
        """For an index, that column and its title in print."""
        schema = self.schema
        return cache(lambda at: (column := schema[at], shown(column["title"])))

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
        return float(self.weights.item(node))

    def column(self, node: int) -> int:
        return self._nodes[node][1]

    def children(self, node: int) -> range:
        _, _, first, count, _ = self._nodes[node]
        return range(first, first + count)

    def prediction(self, node: int) -> Any:
        """A class or a mean; a list of them for several outputs."""
        if self.classes:
            outputs = [self._labels[winner] for winner in self.winners[node]]
        else:
            outputs = self.values[node].tolist()
        return outputs[0] if len(outputs) == 1 else outputs

    def verdict(self, node: int) -> str:
        return self.verdicts([node])[0]

    def verdicts(self, nodes: list[int]) -> list[str]:
        """Their predictions in print."""
        outputs: Floats | Integers
        spell: Callable[[Any], str]
        if self.classes:
            outputs, spell = self.winners[nodes], self._shown_labels.__getitem__
        else:
            outputs, spell = self.values[nodes], f"%.{self._digits}g".__mod__
        return [*map(", ".join, zip(*(map(spell, own) for own in outputs.T.tolist()), strict=True))]

    @cached_property
    def _shown_labels(self) -> list[str]:
        return [*map(shown, self._labels)]

    @cached_property
    def _digits(self) -> int:
        """Enough to show how the means differ, whatever their offset."""
        spread = np.ptp(self.values, axis=0)
        offsets = np.abs(self.values).max(axis=0) / np.where(spread > 0, spread, np.inf)
        return min(6 + int(math.log10(max(offsets.max(), 1))), 17)

    def confidences(self, nodes: list[int]) -> Floats:
        """The share of each one's predicted class, as the mean over the outputs."""
        return np.asarray(np.take_along_axis(self.values[nodes], self.winners[nodes], 1).mean(1))

    def tests(self, node: int, branches: Iterable[int] | None = None) -> list[Condition]:
        """The condition of each branch, or of some."""
        threshold, at, _, count, missing = self._nodes[node]
        if (
            branches is None
            and not math.isnan(threshold)
            and self.described(at)[0]["kind"] == "numeric"
        ):
            below = Condition(at, missing == 0, -math.inf, threshold)
            return [below, Condition(at, missing == 1, threshold, math.inf)]
        if math.isnan(threshold):
            begin, end = self.tree["step_starts"][node : node + 2]
            steps = self.tree["steps"][begin:end].tolist()
        else:
            steps = [(threshold, 0), (math.inf, 1)]
        spans: list[list[tuple[float, float]]] = [[] for _ in range(count)]
        low = -math.inf
        for high, branch in steps:
            spans[branch].append((low, high))
            low = high
        branches = range(len(spans)) if branches is None else branches
        return [self._condition(at, spans[branch], branch == missing) for branch in branches]

    def _condition(self, at: int, spans: list[tuple[float, float]], missing: bool) -> Condition:
        column, _ = self.described(at)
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
        (NONE | integer(0)).check("max_depth", max_depth)
        nodes = self._nodes

        def ends(node: int, depth: int) -> bool:
            return depth == max_depth or nodes[node][1] < 0 or bool(opens and not opens(node))

        waiting = [Visit(top, -1, 0, None, {}, ends(top, 0))]
        while waiting:
            yield (visit := waiting.pop())
            node, _, depth, _, path, is_end = visit
            if is_end:
                continue
            for child, test, below in self._descents(node, path):
                waiting.append(Visit(child, node, depth + 1, test, below, ends(child, depth + 1)))

    def listing(
        self,
        max_depth: int | None,
        plain: Booleans,
        of_cut: Callable[[int, float], tuple[str, str]],
        of_test: Callable[[Condition], str],
    ) -> Iterator[tuple[int, int, int, str, bool]]:
        """The same walk for a printout: each node, parent, depth, branch in words, and `is_end`.

        `of_cut` words both branches of a threshold on a `plain` column. It needs no conditions,
        which take longer to build and merge than to print.
        """
        (NONE | integer(0)).check("max_depth", max_depth)
        nodes, cuts = self._nodes, self.cuts_on(plain).tolist()
        waiting: list[tuple[int, int, int, str, Path]] = [(0, -1, 0, "", {})]
        while waiting:
            node, parent, depth, words, path = waiting.pop()
            threshold, at, first, _, _ = nodes[node]
            yield node, parent, depth, words, (is_end := at < 0 or depth == max_depth)
            if is_end:
                continue
            if cuts[node]:
                low, high = of_cut(at, threshold)
                waiting.append((first + 1, node, depth + 1, high, path))
                waiting.append((first, node, depth + 1, low, path))
            else:
                for child, test, below in self._descents(node, path):
                    waiting.append((child, node, depth + 1, of_test(test), below))

    def cuts_on(self, columns: Booleans) -> Booleans:
        """Which nodes compare one of the marked columns with a threshold."""
        nodes = self.tree["nodes"]
        return np.asarray(columns[nodes["column"]] & np.isfinite(nodes["threshold"]))

    def _descents(self, node: int, path: Path) -> Iterator[tuple[int, Condition, Path]]:
        """Each child from the last to the first, with the `test` and the `path` of its visit."""
        _, at, first, count, _ = self._nodes[node]
        earlier, tests = path.get(at), self.tests(node)
        for child in range(first + count - 1, first - 1, -1):
            own = merged = tests[child - first]
            if earlier is not None:
                merged = own & earlier
                own = Condition(at, merged.missing, own.low, own.high, merged.levels)
            yield child, own, {**path, at: merged}

    def words(self, condition: Condition) -> str:
        return in_words(condition, *self.described(condition.column))

    def rule(self, visit: Visit) -> str:
        parts = [self.words(condition) for condition in visit.path.values()]
        if len(parts) > 1:
            parts = [f"({part})" if part.endswith(" or missing") else part for part in parts]
        return " and ".join(parts) or "all rows"
