"""A tree as text, rules, nested dicts and a Graphviz graph."""

import math
import textwrap
from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np

from bosket._data import in_unit
from bosket._table import Table
from bosket._typing import Booleans
from bosket.tree._conditions import Condition, limit, predicate
from bosket.tree._outline import Outline

# Graphviz reads no string beyond 16,384 bytes, and lays out no label wider than 65,535 points.
_LONGEST_DOT_LINE = 1000
_DOT_LINE = 120


def _amount(weight: float) -> str:
    return str(round(weight, 2)) if weight >= 0.1 or weight == 0 else f"{weight:.2g}"


def _summaries(outline: Outline, nodes: list[int]) -> list[str]:
    """Each one's prediction and (size/errors), and dots unless it is a leaf."""
    amount, weights = cache(_amount), outline.weights[nodes]
    sizes = [*map(amount, weights.tolist())]
    if outline.classes:
        errors = weights * (1 - outline.confidences(nodes))
        for at in np.flatnonzero(errors > 1e-9 * weights).tolist():
            sizes[at] += f"/{amount(errors.item(at))}"
    columns = outline.tree["nodes"]["column"][nodes].tolist()
    return [
        f"{verdict} ({size})" if column < 0 else f"{verdict} ({size}) ..."
        for verdict, size, column in zip(outline.verdicts(nodes), sizes, columns, strict=True)
    ]


def _plain_columns(outline: Outline) -> Booleans:
    """Those of which a branch says no more than its threshold."""
    return outline.schema.holds_numbers & ~outline.schema.has_missing


def to_text(outline: Outline, max_depth: int | None) -> str:
    described = outline.described

    def of_cut(at: int, threshold: float) -> tuple[str, str]:
        column, name = described(at)
        return f"{name} <= {(text := limit(threshold, column))}", f"{name} > {text}"

    lines: list[str] = []
    ends = {}  # the line of each
    listing = outline.listing(max_depth, _plain_columns(outline), of_cut, outline.words)
    for node, _, depth, words, is_end in listing:
        if is_end:
            ends[node] = len(lines)
        if is_end or node:
            lines.append("|   " * (depth - 1) + words)
    for at, summary in zip(ends.values(), _summaries(outline, [*ends]), strict=True):
        lines[at] += f": {summary}"
    columns = outline.tree["nodes"]["column"]
    lines += [
        "",
        f"Number of Leaves  : {np.sum(columns < 0)}",
        f"Size of the tree : {len(columns)}",
    ]
    return "\n".join(lines)


def _quoted(label: str) -> str:
    """A DOT string. A long label is broken into lines, which `+` joins."""
    lines = textwrap.wrap(label, _DOT_LINE) if len(label) > _LONGEST_DOT_LINE else [label]
    escaped = [
        line.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") for line in lines
    ]
    return '"{}"'.format('\\n" + "'.join(escaped))


def to_dot(outline: Outline, max_depth: int | None) -> str:
    described = outline.described

    def of_cut(at: int, threshold: float) -> tuple[str, str]:
        return f'"<= {(text := limit(threshold, described(at)[0]))}"', f'"> {text}"'

    def of_test(test: Condition) -> str:
        return _quoted(predicate(test, described(test.column)[0]))

    listing = [*outline.listing(max_depth, _plain_columns(outline), of_cut, of_test)]
    summaries = iter(_summaries(outline, [node for node, *_, is_end in listing if is_end]))
    lines, title = ["digraph tree {"], cache(lambda at: _quoted(described(at)[1]))
    for node, parent, _, label, is_end in listing:
        if is_end:
            lines.append(f"  {node} [label={_quoted(next(summaries))}, shape=box, style=filled];")
        else:
            lines.append(f"  {node} [label={title(outline.column(node))}];")
        if node:
            lines.append(f"  {parent} -> {node} [label={label}];")
    return "\n".join([*lines, "}"])


def to_dict(outline: Outline, statistics: Mapping[str, Any]) -> dict[str, Any]:
    made: dict[int, dict[str, Any]] = {}
    for visit in outline.walk():
        node, weight = visit.node, outline.weight(visit.node)
        entry = made[node] = {"node": node}
        if visit.test:
            entry |= {"condition": outline.words(visit.test), **_parts(outline, visit.test)}
            made[visit.parent]["children"].append(entry)
        entry |= {"size": weight, "prediction": outline.prediction(node)}
        if outline.classes:
            entry["counts"] = [float(f"{share * weight:.14g}") for share in outline.values[node]]
        if not visit.is_end:
            entry["column"] = outline.schema[outline.column(node)]["name"]
            entry |= {name: values[node].tolist() for name, values in statistics.items()}
            entry["children"] = []
    return made[0]


def _parts(outline: Outline, test: Condition) -> dict[str, Any]:
    column = outline.schema[test.column]
    parts: dict[str, Any] = {}
    if test.levels is not None:
        parts["levels"] = [column["levels"][level] for level in sorted(test.levels)]
    for name, end in (("above", test.low), ("at_most", test.high)):
        if math.isfinite(end):
            parts[name] = end if column["unit"] == "number" else str(in_unit(end, column["unit"]))
    return parts | {"takes_missing": test.missing}


def objects(values: list[Any]) -> Any:
    return np.fromiter(values, object, len(values))


def rules(outline: Outline) -> Table:
    visits = [visit for visit in outline.walk() if visit.is_end]
    leaves = [visit.node for visit in visits]
    predictions = [outline.prediction(leaf) for leaf in leaves]
    sizes = outline.weights[leaves]
    columns = {
        "leaf": leaves,
        "prediction": predictions if np.ndim(predictions[0]) == 0 else objects(predictions),
        "size": sizes,
        "support": sizes / outline.weight(0),
    }
    if outline.classes:
        columns["confidence"] = np.where(sizes > 0, outline.confidences(leaves), np.nan)
    return Table(columns | {"rule": objects([outline.rule(visit) for visit in visits])})
