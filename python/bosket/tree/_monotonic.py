"""What `monotonic_cst` means."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bosket._data import NOMINAL, Schema, Target, positions_of
from bosket._parameters import ARRAY, DICT, NONE
from bosket._typing import Integers

MONOTONIC_CST = NONE | DICT | ARRAY


def directions_of(constraints: Any, schema: Schema, target: Target) -> Integers | None:
    """For each column, 1 if predictions must rise with it, -1 if they must fall, and else 0."""
    if constraints is None:
        return None
    if target.values.shape[1] > 1 or target.width > 2:
        case = "multiple outputs" if target.values.shape[1] > 1 else "multiclass classification"
        raise ValueError(f"Monotonicity constraints are not supported with {case}.")
    if hasattr(constraints, "to_dict") and all(isinstance(key, str) for key in constraints.index):
        constraints = constraints.to_dict()  # a series by name
    if isinstance(constraints, Mapping):
        given = np.zeros(len(schema), object)
        for key, direction in constraints.items():
            given[[*positions_of([key], schema.names, "monotonic_cst")]] = direction
    elif (given := np.asarray(constraints)).shape != (len(schema),):
        raise ValueError(
            f"monotonic_cst has shape {given.shape} but the input data X has {len(schema)} "
            "features."
        )
    if not np.isin(given, (-1, 0, 1)).all():
        raise ValueError("monotonic_cst must hold only -1, 0 or 1.")
    for at in np.flatnonzero((given != 0) & (schema.kinds == NOMINAL) & ~schema.dummies).tolist():
        if len(schema.levels[at]) > 1:
            raise ValueError(
                f"monotonic_cst constrains column {schema.names[at]!r}, whose categories have no "
                "order. Make it an ordered categorical."
            )
    return given.astype(np.intp)
