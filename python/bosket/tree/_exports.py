"""A tree as text, rules, a gains table, nested dicts and a Graphviz graph."""

import math
import textwrap
from collections.abc import Mapping
from typing import Any

import numpy as np

from bosket._data import in_unit
from bosket._table import Table
from bosket._typing import Floats
from bosket.tree._conditions import Condition, predicate
from bosket.tree._outline import Outline

# Graphviz reads no string beyond 16,384 bytes, and lays out no label wider than 65,535 points.
_LONGEST_DOT_LINE = 1000
_DOT_LINE = 120


def _amount(weight: float) -> str:
    return str(round(weight, 2)) if weight >= 0.1 or weight == 0 else f"{weight:.2g}"


def _summary(outline: Outline, node: int) -> str:
    weight = outline.weight(node)
    errors = weight * (1 - outline.confidence(node)) if outline.classes else 0
    sizes = f"{_amount(weight)}/{_amount(errors)}" if errors > 1e-9 * weight else _amount(weight)
    return f"{outline.verdict(node)} ({sizes}){'' if outline.column(node) < 0 else ' ...'}"


def to_text(outline: Outline, max_depth: int | None) -> str:
    lines = []
    for visit in outline.walk(max_depth):
        test = "|   " * (visit.depth - 1) + outline.words(visit.test) if visit.test else ""
        if visit.is_end or test:
            lines.append(f"{test}: {_summary(outline, visit.node)}" if visit.is_end else test)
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
    lines = ["digraph tree {"]
    for visit in outline.walk(max_depth):
        if visit.is_end:
            label = _quoted(_summary(outline, visit.node))
            lines.append(f"  {visit.node} [label={label}, shape=box, style=filled];")
        else:
            label = _quoted(outline.described(outline.column(visit.node))[1])
            lines.append(f"  {visit.node} [label={label}];")
        if visit.test:
            label = _quoted(predicate(visit.test, outline.described(visit.test.column)[0]))
            lines.append(f"  {visit.parent} -> {visit.node} [label={label}];")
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


def _objects(values: list[Any]) -> Any:
    return np.fromiter(values, object, len(values))


def rules(outline: Outline) -> Table:
    visits = [visit for visit in outline.walk() if visit.is_end]
    leaves = [visit.node for visit in visits]
    predictions = [outline.prediction(leaf) for leaf in leaves]
    sizes = outline.weights[leaves]
    columns = {
        "leaf": leaves,
        "prediction": predictions if np.ndim(predictions[0]) == 0 else _objects(predictions),
        "size": sizes,
        "support": sizes / outline.weight(0),
    }
    if outline.classes:
        columns["confidence"] = np.where(sizes > 0, [*map(outline.confidence, leaves)], np.nan)
    return Table(columns | {"rule": _objects([outline.rule(visit) for visit in visits])})


def gains(outline: Outline, place: int, sizes: Floats, hits: Floats) -> Table:
    """`sizes` and `hits` hold, for each node, the weight of its rows and of their response."""
    visits = [visit for visit in outline.walk() if visit.is_end and sizes[visit.node] > 0]
    visits.sort(key=lambda visit: -outline.values[visit.node, place])
    leaves = [visit.node for visit in visits]
    sizes, hits = sizes[leaves], hits[leaves]
    total = hits.sum() or np.nan
    reached, found = np.cumsum(sizes) / sizes.sum(), np.cumsum(hits) / total
    columns = {
        "leaf": leaves,
        "size": sizes,
        "response": hits / sizes,
        "lift": hits / sizes / (total / sizes.sum()),
        "cumulative_size": reached,
        "cumulative_response": np.cumsum(hits) / np.cumsum(sizes),
        "cumulative_gain": found,
        "cumulative_lift": found / reached,
        **(
            {"target": _objects([outline.classes[0][place]] * len(leaves))}
            if outline.classes
            else {}
        ),
        "rule": _objects([outline.rule(visit) for visit in visits]),
    }
    # Shares of a total mean nothing if its parts differ in sign.
    ratios = ("lift", "cumulative_gain", "cumulative_lift") if (hits < 0).any() else ()
    return Table({name: values for name, values in columns.items() if name not in ratios})
