"""A sum of trees as one expression."""

from dataclasses import replace
from typing import Any

from bosket.tree._sql._dialects import DIALECTS, dialect_named, double
from bosket.tree._sql._predicates import Predicates
from bosket.tree._sql._syntax import joined
from bosket.tree._sql._writer import TreeWriter, bound, likeliest
from bosket.tree._sum import HALF, Term, TreeSum


def to_sql(trees: TreeSum, probability_of: Any, dialect: str | None) -> str:
    predicates, outline = Predicates(trees.schema, dialect_named(dialect)), trees.first
    is_lone = len(trees.terms) == 1 and trees.combination == "mean" and not trees.votes
    if probability_of is not None:
        place = outline.place_of(probability_of)
        if trees.combination == "samme":
            return _softmax(trees, place, predicates)
        return (
            TreeWriter(outline, predicates).value(place)
            if is_lone
            else _mean(trees, place, predicates)
        )
    if is_lone:
        return TreeWriter(outline, predicates).prediction()
    if trees.combination == "median":
        return _median(trees, predicates)
    if trees.combination == "isolation":
        return f"-POWER({double(0.5)}, {_mean(trees, 0, predicates)} / {double(trees.scale)})"
    if not outline.classes:
        return _mean(trees, 0, predicates)
    (classes,) = outline.classes
    if len(classes) != 2:
        shares = [_mean(trees, place, predicates) for place in range(len(classes))]
        return likeliest(shares, classes, outline.slack, predicates)
    first, second = map(predicates.dialect.literal, classes)
    leads = f"{_mean(trees, 1, predicates)} > {double(0.5 + outline.slack / 2)}"
    return f"CASE WHEN {leads} THEN {second} ELSE {first} END"


def _answer(trees: TreeSum, term: Term, place: int, predicates: Predicates) -> str:
    if not trees.votes:
        return TreeWriter(term.outline, predicates).value(place)
    marks = [float(at == place) for at in range(len(term.outline.classes[0]))]
    return TreeWriter(replace(term.outline, classes=[marks]), predicates).prediction()


def _mean(trees: TreeSum, place: int, predicates: Predicates) -> str:
    pairs = zip(trees.weights.tolist(), trees.terms, strict=True)
    terms = [
        f"{double(weight)} * {_answer(trees, term, place, predicates)}" for weight, term in pairs
    ]
    return "({})".format(joined("\n+ ", terms))


def _softmax(trees: TreeSum, place: int, predicates: Predicates) -> str:
    count, scale = len(trees.first.classes[0]), double(trees.scale)
    if count == 2:
        return f"1e0 / (1e0 + EXP({scale} * (1e0 - 2e0 * {_mean(trees, place, predicates)})))"

    def share(names: list[str]) -> str:
        odds = [f"EXP({scale} * {name})" for name in names]
        return f"{odds[place]} / ({joined(' + ', odds)})"

    return bound([_mean(trees, at, predicates) for at in range(count)], share, "vote", predicates)


def _median(trees: TreeSum, predicates: Predicates) -> str:
    """The least answer that has half of the weight at or below it."""
    if not predicates.dialect.correlates:
        able = ", ".join(name for name, dialect in DIALECTS.items() if dialect.correlates)
        raise ValueError(
            f"A weighted median needs a subquery on the row. Pass one of these dialects: {able}."
        )
    weights = [*map(double, trees.weights.tolist())]

    def least(names: list[str]) -> str:
        def weight(comparison: str) -> str:
            pairs = zip(names, weights, strict=True)
            terms = [
                f"CASE WHEN {name} {comparison} THEN {own} ELSE 0e0 END" for name, own in pairs
            ]
            return f"({joined(' + ', terms)})"

        half = double(HALF)
        whens = [
            f"  WHEN {weight('<= ' + name)} >= {half}\n"
            f"    AND {weight('< ' + name)} < {half} THEN {name}"
            for name in names
        ]
        return "\n".join(["CASE", *whens, "END"])

    return bound(
        [_answer(trees, term, 0, predicates) for term in trees.terms], least, "answer", predicates
    )
