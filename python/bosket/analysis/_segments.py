"""A clustering and its table as a client sees them: under names, in order, with question texts."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
from sklearn.pipeline import Pipeline

from bosket._data import (
    LEAST_IDENTIFIED_ROWS,
    NOMINAL,
    NOT_TICKED,
    Clusters,
    Schema,
    declared_order,
    find_labels,
    open_table,
    positions_of,
    read_table,
    read_weights,
    row_frequencies,
    tick_boxes,
)
from bosket._fitted import final_step, own_columns
from bosket._typing import Data, Floats, Integers, Reals
from bosket.prepare import Prepare

Names: TypeAlias = Mapping[Any, str] | Sequence[str] | None

POOLED = "(given once)"
_LIKE_SIZES = 0.8  # the overlap of the clusters' shares in two samples of one population


def read_segments(
    X: Data, labels: Any, sample_weight: Data | None = None, names: Names = None
) -> Clusters:
    """Categorical labels keep their order, and renamed clusters theirs."""
    if isinstance(labels, Clusters):
        return labels
    labels = labels_of(X, labels)
    clusters = Clusters.read(labels, open_table(X, accept_sparse=True).shape[0], sample_weight)
    if (order := declared_order(labels, clusters.names)) is not None:
        places = np.append(np.argsort(order), -1)
        clusters = replace(clusters, codes=places[clusters.codes], names=clusters.names[order])
    return clusters if names is None else replace(clusters, names=_renamed(clusters, names))


def labels_of(X: Data, model: Any) -> Any:
    """Plain labels as they are. A model's are those of the rows of X, in whatever order."""
    last = final_step(model)
    if not hasattr(last, "n_features_in_"):
        return last
    if not hasattr(last, "labels_"):
        return model.predict(own_columns(model, X))
    try:
        with warnings.catch_warnings(action="ignore"):  # of a frame in place of an array
            predicted = np.asarray(model.predict(own_columns(model, X)))
    except (AttributeError, TypeError, ValueError):  # X has other columns, so position decides
        return last
    return predicted if _are_other_rows(predicted, np.asarray(last.labels_)) else last


def _are_other_rows(predicted: Integers, fitted: Integers) -> bool:
    """Or the same in another order. Predictions also differ for a table in other units.

    Those still follow `fitted` by position, or else give clusters of quite other sizes.
    """
    if len(predicted) != len(fitted):
        return True
    names, codes = np.unique([predicted, fitted], return_inverse=True)
    now, then = (np.bincount(own, None, len(names)) / len(own) for own in codes.reshape(2, -1))
    follows = np.mean(predicted == fitted) > (1 + now @ then) / 2  # Cohen's kappa above a half
    are_alike = np.minimum(now, then).sum() >= _LIKE_SIZES
    return bool(np.array_equal(now, then) or (are_alike and not follows))


def _renamed(clusters: Clusters, names: Mapping[Any, str] | Sequence[str]) -> Any:
    old = clusters.names.tolist()
    if isinstance(names, Mapping):
        if (places := find_labels(names, old)).min(initial=0) < 0:
            raise ValueError(
                f"names has {[*names][places.argmin()]!r}, but the clusters are {old}."
            )
        given = dict(zip(places.tolist(), names.values(), strict=True))
        names = [given.get(at, name) for at, name in enumerate(old)]
    new = [*map(str, names)]
    if isinstance(names, str) or not len(set(new)) == len(new) == len(old):
        raise ValueError(f"names must give each of the {len(old)} clusters a name of its own.")
    return np.array(new, object)


def read_answers(
    X: Data, sample_weight: Data | None, categorical_features: Data | None
) -> tuple[Reals, Schema]:
    source = open_table(X)
    frequencies = row_frequencies(read_weights(sample_weight, source.shape[0]), "relative")
    return read_table(source, categorical_features, frequencies=frequencies)


def for_showing(rows: Reals, schema: Schema, weights: Floats) -> tuple[Reals, Schema]:
    """A blank tick box is an answer, and texts that one respondent gave become one level."""
    ticks, recoded, columns = tick_boxes(rows, schema), {}, {}
    for at in ticks:
        recoded[at], column = np.isnan(rows[:, at]), schema[at]
        column["levels"] = [*(column["levels"] or ["ticked"]), NOT_TICKED]
        column["kind"], column["has_missing"] = "nominal", False
        columns[at] = column
    for at, levels in schema.levels.items():
        if schema.kinds[at] != NOMINAL or at in ticks or len(rows) < LEAST_IDENTIFIED_ROWS:
            continue
        codes = np.nan_to_num(rows[:, at], nan=len(levels)).astype(np.intp)
        given, counted = (
            np.bincount(own, None, len(levels) + 1)[:-1] for own in (codes, codes[weights > 0])
        )
        is_text = np.array([isinstance(level, str) for level in levels], bool)
        if (once := is_text & (given > 0) & (counted <= 1)).any():
            kept, column = np.flatnonzero(~once), schema[at]
            recoded[at] = np.append(np.where(once, len(kept), np.cumsum(~once) - 1), np.nan)[codes]
            column["levels"] = [*(levels[code] for code in kept), POOLED]
            columns[at] = column
    rows = rows.copy() if recoded else rows
    for at, values in recoded.items():
        rows[:, at] = values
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
