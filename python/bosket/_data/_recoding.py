"""Taking out of a table what tells of single respondents: written-in texts and serial numbers."""

from collections.abc import Container, Mapping

import numpy as np

from bosket._data._schema import NOMINAL, Column, Schema
from bosket._data._serials import are_serial_numbers, is_named_as_serial
from bosket._data._text import LEAST_IDENTIFIED_ROWS
from bosket._typing import Booleans, Floats, Integers, Reals


def rows_by_level(codes: Reals, n_levels: int) -> Integers:
    return np.bincount(codes[~np.isnan(codes)].astype(np.intp), minlength=n_levels)


def written_in(rows: Reals, schema: Schema, weights: Floats | None = None) -> dict[int, Booleans]:
    """By nominal column, which of its levels are texts that one respondent gave."""
    found = {}
    for at, levels in schema.levels.items():
        if schema.kinds[at] != NOMINAL or len(rows) < LEAST_IDENTIFIED_ROWS:
            continue
        given = rows_by_level(rows[:, at], len(levels))
        counted = given if weights is None else rows_by_level(rows[weights > 0, at], len(levels))
        is_text = np.array([isinstance(level, str) for level in levels], bool)
        found[at] = is_text & (given > 0) & (counted <= 1)
    return found


def without_levels(
    rows: Reals, schema: Schema, dropped: Mapping[int, Booleans], pool: str | None = None
) -> tuple[Reals, Schema]:
    """They become one level named `pool`, or else missing. A column with none left identifies."""
    dropped = {at: mask for at, mask in dropped.items() if mask.any()}
    rows, columns = rows.copy() if dropped else rows, {}
    for at, mask in dropped.items():
        column = columns[at] = schema[at]
        kept = [level for level, goes in zip(column["levels"], mask, strict=True) if not goes]
        codes = np.where(mask, len(kept) if pool else np.nan, np.cumsum(~mask) - 1)
        was_known = ~np.isnan(rows[:, at])
        rows[was_known, at] = codes[rows[was_known, at].astype(np.intp)]
        column["levels"] = [*kept, pool] if pool else kept
        column["has_missing"] = bool((is_missing := np.isnan(rows[:, at])).any())
        if is_missing.all() and was_known.any():
            column["kind"] = "identifier"
    return rows, schema.describing(columns) if columns else schema


def without_written_in(
    rows: Reals, schema: Schema, weights: Floats | None = None
) -> tuple[Reals, Schema]:
    return without_levels(rows, schema, written_in(rows, schema, weights))


def without_serial_numbers(rows: Reals, schema: Schema, kept: Container[int] = ()) -> Schema:
    """Columns that are named so and never repeat, unlike years, ranks or a `party_id`.

    They become identifiers, unless they are `kept` or the table has nothing else.
    """
    serials: dict[int, Column] = {}
    for at in np.flatnonzero(schema.holds_numbers).tolist():
        column = schema[at]
        if at in kept or not is_named_as_serial(column["title"]):
            continue
        known = rows[~np.isnan(rows[:, at]), at].astype(np.float64)
        if 1 < len(known) == len(np.unique(known)) and are_serial_numbers(column["title"], known):
            serials[at] = {**column, "kind": "identifier"}
    return schema.describing(serials) if 0 < len(serials) < len(schema.usable) else schema
