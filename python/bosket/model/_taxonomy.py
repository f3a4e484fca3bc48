"""Concepts in words."""

import math
from collections.abc import Iterator

from bosket._data import Column, Schema, in_unit
from bosket.model._concepts import Attribute, Concepts, slots
from bosket.tree._conditions import Condition, in_words, shown


def taxonomy(
    tree: Concepts, schema: Schema, attributes: list[Attribute], max_depth: float, n_traits: int
) -> str:
    firsts, lines = tree.first_children, [f"all rows ({tree.sizes[0]:,})"]

    def below(parent: int, path: tuple[int, ...]) -> list[tuple[int, int, tuple[int, ...]]]:
        children = range(firsts[parent], firsts[parent + 1]) if len(path) < max_depth else []
        return [(child, parent, (*path, at)) for at, child in enumerate(children)][::-1]

    pending = below(0, ())
    while pending:
        concept, parent, path = pending.pop()
        ranked = sorted(_traits(tree, schema, attributes, concept, parent), key=lambda t: -t[0])
        traits = ", ".join(text for gain, text in ranked[:n_traits] if gain > 0)
        name = "|   " * (len(path) - 1) + ".".join(map(str, path))
        lines.append(f"{name} ({tree.sizes[concept]:,})" + (f": {traits}" if traits else ""))
        pending += below(concept, path)
    return "\n".join(lines)


def _traits(
    tree: Concepts, schema: Schema, attributes: list[Attribute], concept: int, parent: int
) -> Iterator[tuple[float, str]]:
    """What each column is like in a concept, and how much likelier that is than in its parent."""
    for column, attribute, slot in zip(schema, attributes, slots(attributes), strict=True):
        if isinstance(slot, int):
            count, mean, squares = tree.moments[concept, slot]
            if count:
                wider, center, spread = tree.moments[parent, slot]
                own, general = 1 + squares / count, 1 + spread / wider
                # The distance between the two normals' distributions, on the same scale of 0 to 1.
                overlap = math.sqrt(2 * math.sqrt(own * general) / (own + general))
                overlap *= math.exp(-((mean - center) ** 2) / (4 * (own + general)))
                gain = math.sqrt(max(1 - overlap, 0)) * count / tree.sizes[concept]
                yield gain, _normal(column, attribute, mean, math.sqrt(squares / count))
        elif (counts := tree.counts[concept, slot]).any():
            shares = counts / tree.sizes[concept]
            gains = shares**2 - (tree.counts[parent, slot] / tree.sizes[parent]) ** 2
            code = int(gains.argmax())
            yield gains[code], f"{_level(column, attribute, code)} ({shares[code]:.0%})"


def _normal(column: Column, attribute: Attribute, mean: float, deviation: float) -> str:
    origin, acuity = attribute["points"]
    mean, deviation = origin + mean * acuity, deviation * acuity
    if column["unit"] != "number":
        step = 1e6 if acuity >= 1e6 else 1  # whole seconds
        middle, spread = (round(value / step) * step for value in (mean, deviation))
        texts = [str(in_unit(middle, column["unit"])), str(in_unit(spread, "duration"))]
    else:
        digits = 1 - math.floor(math.log10(max(deviation, acuity))) if acuity else 300
        texts = [shown(round(float(value), digits) + 0.0) for value in (mean, deviation)]
    return f"{shown(column['title'])} = {texts[0]} ± {texts[1]}"


def _level(column: Column, attribute: Attribute, code: int) -> str:
    points = attribute["points"]
    if attribute["kind"] == "bins":
        ends = [-math.inf, *points, math.inf]
        return in_words(Condition(0, False, ends[code], ends[code + 1]), column)
    levels = column["levels"] or [in_unit(point, column["unit"]) for point in points]
    return f"{shown(column['title'])} = {shown(levels[code])}"
