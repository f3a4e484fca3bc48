"""Tick boxes: columns that hold one value where the box was ticked, and nothing elsewhere."""

import numpy as np

from bosket._data._schema import Schema
from bosket._typing import Reals

NOT_TICKED = "not ticked"


def tick_boxes(rows: Reals, schema: Schema) -> list[int]:
    """The columns with gaps beside a single level, or beside the number 1."""

    def is_tick_box(at: int) -> bool:
        if schema.holds_numbers[at]:
            return bool(np.fmin.reduce(rows[:, at]) == 1 == np.fmax.reduce(rows[:, at]))
        levels = schema.levels.get(at, [])
        return len(levels) == 1 and levels[0] not in (0, NOT_TICKED)

    return [*filter(is_tick_box, np.flatnonzero(schema.has_missing).tolist())]
