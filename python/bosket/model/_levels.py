"""The limit on the levels of a nominal column."""

from bosket._data import Schema

# Every concept or class has an entry for every level, so very many would take quadratic memory.
MOST_LEVELS = 1000


def refuse_many_levels(schema: Schema) -> None:
    for at, levels in schema.levels.items():
        if len(levels) > MOST_LEVELS:
            raise ValueError(
                f"Column {schema.names[at]!r} has {len(levels):,} categories, and the limit is "
                f"{MOST_LEVELS:,}. Drop it, or pool its rare ones."
            )
