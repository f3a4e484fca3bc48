"""From what earlier releases stored, in files and in pickles, to what this one keeps."""

import math
from collections.abc import Callable, Container
from dataclasses import replace
from typing import Any

import numpy as np

from bosket._data import Schema

FORMAT_VERSION = 3

State = dict[str, Any]


def upgraded(state: State, version: int, cls: type, parameters: Container[str]) -> State:
    """An estimator's attributes in the current format, from those in an earlier one."""
    if version > FORMAT_VERSION:
        raise ValueError(
            f"This {cls.__name__} has format {version}, of a newer bosket. Upgrade it."
        )
    for migration in _MIGRATIONS[version - 1 :]:
        state = migration(dict(state), parameters)
    return state


def _to_format_2(state: State, parameters: Container[str]) -> State:
    for name in ("handle_unknown", "weight_type"):
        if name in parameters:
            state.setdefault(name, "auto")
    if "n_features_in_" not in state:
        return state
    if "_rows" in state:
        state["_measured"] = None
    if "_summary" in state:  # STING's weights were frequencies
        total = float(state["cell_weights_"].sum())
        state["_weight_totals"] = math.ceil(total), total, True
    _set_cells_apart(state)
    if "_draws_" in state:
        state |= _draws_without_weights(state["_draws_"])
    names = state.pop("_column_keys_", state.get("feature_names_in_"))
    if "schema_" in state:
        state["_schema_"] = _schema_of(state.pop("schema_"))
    elif "gower_" in state:
        state["_schema_"] = _schema_of(state["gower_"]["schema"])
        state["gower_"] = state["gower_"] | {"schema": state["_schema_"]}
    else:
        state["_schema_"] = Schema.numeric(state["n_features_in_"], names)
    return state


def _set_cells_apart(state: State) -> None:
    """Grids, concept trees and maps keep what `predict` needs apart from what may show a row."""
    if "cells_" in state:
        is_coarse = "coarse_cells_" in state
        cells = state["coarse_cells_" if is_coarse else "cells_"]
        labels = state["coarse_labels_" if is_coarse else "cell_labels_"]
        state["_clustered"], state["_clustered_labels"] = cells[labels >= 0], labels[labels >= 0]
        state["_cell_sizes"] = np.ones(len(state["cells_"]))  # any may hold a single row
        early = state.get("_early_rows_")
        state["_early_rows_"] = early and (*early, len(early[0]))
    if "n_concepts_" in state:
        count = 1 + int(state["_tree"][0][0])
        children, *others = (field[:count].copy() for field in state["_tree"])
        children[1:] = 0
        state["_top"] = children, *others
    if "_hexagonal" in state:
        state["_map"] = *state["hits_"].shape, state.pop("_hexagonal")


def _draws_without_weights(draws: list[State]) -> State:
    """Format 1 kept the rows' weights among the other settings of an ensemble's bags."""
    flat = [
        {"members": each["members"], "checksum": each["checksum"], **each["bags"]} for each in draws
    ]
    weights = [each.pop("weights") for each in flat]
    has_weights = any(each is not None for each in weights)
    return {"_draws_": flat, "_draw_weights_": weights if has_weights else None}


def _schema_of(columns: list[Any]) -> Schema:
    """Format 1 had a dict for each column, without its precision and the counts of its levels."""
    names = [column["name"] for column in columns]
    labelled = columns[0]["title"] == str(names[0])
    schema = replace(Schema.numeric(len(names), names), labelled=labelled)
    return schema.describing(
        {
            at: column | {"float32": False, "repeats": False}
            for at, column in enumerate(columns)
            if column["unit"] != "number" or column["has_missing"]
        }
    )


def _to_format_3(state: State, parameters: Container[str]) -> State:
    """It only adds optional fields, and packs an ensemble's trees in a file."""
    return state


_MIGRATIONS: list[Callable[[State, Container[str]], State]] = [_to_format_2, _to_format_3]
