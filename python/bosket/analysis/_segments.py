"""A clustering and its table as a client sees them: under names, in order, with question texts."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
from sklearn.pipeline import Pipeline

from bosket._data import (
    Clusters,
    Schema,
    declared_order,
    find_labels,
    open_table,
    positions_of,
    read_table,
    read_weights,
    row_frequencies,
)
from bosket._fitted import final_step, own_columns
from bosket._typing import Data, Reals
from bosket.prepare import Prepare

Names: TypeAlias = Mapping[Any, str] | Sequence[str] | None


def read_segments(
    X: Data, labels: Any, sample_weight: Data | None = None, names: Names = None
) -> Clusters:
    """Categorical labels keep their order, and renamed clusters theirs."""
    if isinstance(labels, Clusters):
        return labels
    model = final_step(labels)
    if hasattr(model, "n_features_in_") and not hasattr(model, "labels_"):
        labels = labels.predict(own_columns(labels, X))
    else:
        labels = model
    clusters = Clusters.read(labels, open_table(X, accept_sparse=True).shape[0], sample_weight)
    if (order := declared_order(labels, clusters.names)) is not None:
        places = np.append(np.argsort(order), -1)
        clusters = replace(clusters, codes=places[clusters.codes], names=clusters.names[order])
    return clusters if names is None else replace(clusters, names=_renamed(clusters, names))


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
