"""The class with the highest of several scores, each a sum of points for a row's values."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from bosket._data import Schema
from bosket._typing import Floats
from bosket.tree._conditions import Condition
from bosket.tree._sql._dialects import dialect_named, double
from bosket.tree._sql._predicates import Predicates
from bosket.tree._sql._syntax import joined
from bosket.tree._sql._writer import likeliest


class Points(NamedTuple):
    """What one column adds to each class's score."""

    known: Floats  # a row for each level; or one row, for each unit above `centre`
    missing: Floats
    centre: float


def highest_score(
    schema: Schema,
    points: Sequence[Points],
    start: Floats,
    classes: list[Any],
    slack: float,
    dialect: str | None,
) -> str:
    predicates = Predicates(schema, dialect_named(dialect))

    def term(at: int, place: int) -> str:
        own, column = points[at], schema[at]
        amounts = [*map(double, own.known[:, place].tolist())]
        if column["kind"] == "numeric":
            value = predicates.dialect.number.format(predicates.dialect.identifier(column["title"]))
            cases = [(predicates.known(at), f"{amounts[0]} * ({value} - ({double(own.centre)}))")]
        else:
            levels = (
                Condition(at, False, levels=frozenset([each])) for each in range(len(amounts))
            )
            cases = [*zip(map(predicates.test, levels), amounts, strict=True)]
        whens = "".join(f" WHEN {test} THEN {amount}" for test, amount in cases)
        return f"CASE{whens} ELSE {double(float(own.missing[place]))} END"

    scores = [
        f"({joined(' + ', [double(first), *(term(at, place) for at in range(len(schema)))])})"
        for place, first in enumerate(start.tolist())
    ]
    return likeliest(scores, classes, slack, predicates)
