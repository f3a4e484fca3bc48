"""A table as a client sees it: with question texts, and with nothing of single respondents."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from bosket._data import (
    NOT_TICKED,
    Schema,
    open_table,
    positions_of,
    read_table,
    read_weights,
    row_frequencies,
    tick_boxes,
    without_levels,
    without_serial_numbers,
    written_in,
)
from bosket._typing import Data, Floats, Reals
from bosket.prepare import Prepare

POOLED = "(given once)"


def read_answers(
    X: Data, model: Any, sample_weight: Data | None, categorical_features: Data | None
) -> tuple[Reals, Schema]:
    source = open_table(X)
    frequencies = row_frequencies(read_weights(sample_weight, source.shape[0]), "relative")
    rows, schema = read_table(source, categorical_features, frequencies=frequencies)
    return rows, without_serial_numbers(rows, schema, basis_of(model, schema) or ())


def for_showing(rows: Reals, schema: Schema, weights: Floats) -> tuple[Reals, Schema]:
    """A blank tick box is an answer, and texts that one respondent gave become one level."""
    ticks, columns = tick_boxes(rows, schema), {}
    rows, schema = without_levels(rows, schema, written_in(rows, schema, weights), POOLED)
    rows = rows.copy() if ticks else rows
    for at in ticks:
        rows[:, at], column = np.isnan(rows[:, at]), schema[at]
        column["levels"] = [*(column["levels"] or ["ticked"]), NOT_TICKED]
        column["kind"], column["has_missing"] = "nominal", False
        columns[at] = column
    return rows, schema.describing(columns)


def question_texts(X: Data) -> Mapping[Any, str]:
    """Those that `read_spss`, or the user, put in a pandas frame's `attrs`."""
    attrs = getattr(X, "attrs", None)
    return attrs.get("questions", {}) if isinstance(attrs, Mapping) else {}


def with_question(title: str, text: str | None) -> str:
    if not text or text.casefold() == title.casefold():
        return text or title
    return f"{title} ({' '.join(text.split())})"


def basis_of(model: Any, schema: Schema) -> set[int] | None:
    """The positions of the columns that made the clusters; None if the model does not tell."""
    fitted = getattr(model, "feature_names_in_", None)
    kept = model[0]._kept if isinstance(model, Pipeline) and isinstance(model[0], Prepare) else None
    if fitted is None or not schema.has_text_names:
        is_whole = getattr(model, "n_features_in_", 0) == len(schema)
        return set(kept or range(len(schema))) if is_whole else None
    used = set(fitted[[*kept]] if kept else fitted)
    if isinstance(model, Pipeline) and hasattr(model[0], "transformers_"):
        used = {
            fitted[at]
            for _, step, columns in model[0].transformers_
            if step != "drop"
            for at in _selected(columns, [*fitted])
        }
    return {at for at, name in enumerate(schema.names) if name in used} or None


def _selected(columns: Any, names: list[str]) -> set[int]:
    """The columns of one part of a `ColumnTransformer`, whose slices of names hold their end."""
    if not isinstance(columns, slice):
        return positions_of([columns] if np.isscalar(columns) else columns, names, "columns")
    start = names.index(columns.start) if isinstance(columns.start, str) else columns.start
    stop = names.index(columns.stop) + 1 if isinstance(columns.stop, str) else columns.stop
    return set(range(len(names))[start : stop : columns.step])
