"""Which column of new rows is which column of the training table."""

import numpy as np
from sklearn.base import BaseEstimator

from bosket._data._schema import Schema, name_positions, only_position
from bosket._data._sources import Name, Source
from bosket._typing import Integers
from bosket._warn import warn


def record(estimator: BaseEstimator, schema: Schema) -> None:
    """Let the estimator keep the schema, with scikit-learn's attributes that follow from it."""
    estimator._schema_, estimator.n_features_in_ = schema, len(schema)
    vars(estimator).pop("feature_names_in_", None)
    if schema.feature_names is not None:
        estimator.feature_names_in_ = schema.feature_names


def match(
    source: Source, schema: Schema, estimator: BaseEstimator | None, name: str = "X"
) -> Integers | None:
    """The position in the source of each column of the schema; None if each is where it was.

    Columns match by name if both tables have names, and otherwise by position. Further columns are
    ignored, and identifiers may be absent, for which the position is 0.
    """
    given = source.names
    if given is not None and given == schema.names:
        return None
    has_text_names = given is not None and str in set(map(type, given))
    if given is not None and _has_own_names(schema):
        found, needed = name_positions(given), schema.usable.tolist()
        absent = [schema.names[at] for at in needed if schema.names[at] not in found]
        if not absent:
            positions, fitted = np.zeros(len(schema), np.intp), name_positions(schema.names)
            for at in needed:
                only_position(fitted, schema.names[at], "The training table")
                positions[at] = only_position(found, schema.names[at], name)
            return positions
        if has_text_names and schema.has_text_names:
            raise ValueError(
                f"{name} lacks columns that the model was fitted on: {absent[:10]}."
                + _near_miss(absent, given)
            )
    owner = "the model" if estimator is None else type(estimator).__name__
    if source.shape[1] != len(schema):
        raise ValueError(
            f"{name} has {source.shape[1]} features, but {owner} is expecting {len(schema)} "
            "features as input."
        )
    if given is not None:
        _refuse_moved_columns(schema, given, name)
    if estimator is not None and has_text_names and not schema.has_text_names:
        warn(f"{name} has feature names, but {owner} was fitted without feature names")
    if estimator is not None and not has_text_names and schema.has_text_names:
        warn(f"{name} does not have valid feature names, but {owner} was fitted with feature names")
    return None


def _has_own_names(schema: Schema) -> bool:
    """pandas numbers the columns from 0 if they have no names, and years are names."""
    return schema.has_text_names or (schema.labelled and schema.names != [*range(len(schema))])


def _refuse_moved_columns(schema: Schema, given: list[Name], name: str) -> None:
    fitted = name_positions(schema.names)
    for at, column in enumerate(given):
        if fitted.get(column, at) != at:
            raise ValueError(
                f"Column {column!r} of {name} is at index {at}, but was at {fitted[column]} in "
                "the training table. The columns must be the same, in the same order."
            )


def _near_miss(absent: list[Name], given: list[Name]) -> str:
    wanted = {str(name).strip().casefold() for name in absent}
    near = [name for name in given if str(name).strip().casefold() in wanted]
    return f" It has {near[:10]}: names must match in case and spaces." if near else ""
