"""What `Prepare` makes of one column. No rule depends on the unit of a quantity."""

import math
from typing import Literal, TypeAlias, TypedDict

import numpy as np

from bosket._data import (
    NOMINAL,
    Column,
    Schema,
    are_serial_numbers,
    rows_by_level,
    without_levels,
    written_in,
)
from bosket._typing import Floats, Reals

MOST_LEVELS = 50
FEW_VALUES = 11  # as on a scale from 0 to 10, which has no tail
_LONG_TAIL = 1.5  # a skewness; that of the exponential distribution is 2

Role: TypeAlias = Literal["identifier", "constant", "empty", "number", "levels", "tick box"]


class Treatment(TypedDict):
    """A number becomes (x - center) / spread. With a `knee`, x is `logarithm(x, least, knee)`."""

    role: Role
    center: float
    spread: float
    least: float  # in a tick box, the value of a tick
    knee: float  # 0 for no logarithm
    codes: list[int]  # the levels that get a column each
    shares: list[float]  # of those levels


def plain(role: Role) -> Treatment:
    return Treatment(role=role, center=0.0, spread=1.0, least=0.0, knee=0.0, codes=[], shares=[])


def without_rare_levels(rows: Reals, schema: Schema, unused: bool = True) -> tuple[Reals, Schema]:
    """Texts that one row has become missing, and with `unused` levels that none has."""
    dropped = written_in(rows, schema)
    for at, levels in schema.levels.items():
        if unused and schema.kinds[at] == NOMINAL:
            dropped[at] = dropped.get(at, False) | (rows_by_level(rows[:, at], len(levels)) == 0)
    return without_levels(rows, schema, dropped)


def role_of(column: Column, known: Floats) -> Role:
    if column["kind"] == "identifier":
        return "identifier"
    if len(known) == 0:
        return "empty"
    if known.min() == known.max():
        return "constant"
    if column["kind"] == "nominal":
        return "identifier" if len(np.unique(known)) == len(known) > FEW_VALUES else "levels"
    is_identifier = column["unit"] == "number" and are_serial_numbers(column["title"], known)
    return "identifier" if is_identifier else "number"


def logarithm(values: Floats, least: float, knee: float) -> Floats:
    """Linear near `least` and logarithmic beyond the knee, on either side: any value has one."""
    excess = (values - least) / knee
    return np.asarray(np.copysign(np.log1p(np.abs(excess)), excess))


def _skewness(values: Floats) -> float:
    centered = (values - values.mean()) / np.ptp(values)
    squares = centered * centered
    return float((squares * centered).mean() / squares.mean() ** 1.5)


def _level_distance(scale: str | None) -> float:
    """Two levels are as far apart as two typical standard scores, or as the ends of a range."""
    return 1.0 if scale == "range" else math.sqrt(2)


def treat_numbers(known: Floats, scale: str | None, log: bool) -> Treatment:
    treatment, least, most = plain("number"), float(known.min()), float(known.max())
    has_two_values = bool(((known == least) | (known == most)).all())
    if log and (skewness := _skewness(known)) > _LONG_TAIL and len(np.unique(known)) > FEW_VALUES:
        knee = float(np.quantile(known[known > least], 0.1, method="lower")) - least
        logged = logarithm(known, least, knee)
        if abs(_skewness(logged)) < skewness:
            treatment["least"], treatment["knee"], known = least, knee, logged
    treatment["center"], span = float(known.mean()), float(np.ptp(known))
    if scale is not None and has_two_values:
        treatment["spread"] = span / _level_distance(scale)
    elif scale is not None:
        treatment["spread"] = span * (1 if scale == "range" else float((known / span).std()))
    return treatment


def treat_ticks(ticks: Floats, n_rows: int, scale: str | None) -> Treatment:
    spread = 1.0 if scale is None else 1 / _level_distance(scale)
    return plain("tick box") | {
        "center": len(ticks) / n_rows,
        "spread": spread,
        "least": float(ticks[0]),
    }


def treat_levels(known: Floats, scale: str | None) -> Treatment:
    """A column for each of the commonest levels; of two levels, for the second only."""
    treatment, counts = plain("levels"), np.bincount(known.astype(np.intp))
    commonest = np.argsort(-counts, kind="stable")[: min(MOST_LEVELS, np.count_nonzero(counts))]
    codes = np.sort(commonest)[int(len(commonest) == 2) :]
    treatment["codes"], treatment["shares"] = codes.tolist(), (counts[codes] / len(known)).tolist()
    if scale is not None:
        treatment["spread"] = math.sqrt(min(len(codes), 2)) / _level_distance(scale)
    return treatment
