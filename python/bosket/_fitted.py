"""What a fitted model or pipeline saw of a table, and how it measured it."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing, get_tags

from bosket._data import open_table
from bosket._distance import Gower
from bosket._typing import Data


def final_step(model: Any) -> Any:
    return final_step(model[-1]) if isinstance(model, Pipeline) else model


def own_columns(model: Any, X: Data) -> Data:
    """X without the columns that the model was not fitted on."""
    fitted = needed = [*getattr(model, "feature_names_in_", ())]
    if (schema := getattr(model, "_schema_", None)) is not None and schema.labelled:
        fitted, needed = [*schema.names], [schema.names[at] for at in schema.usable]
    given = open_table(X, accept_sparse=True).names if fitted else None
    if given is None or given == fitted or not set(needed) <= set(given):
        return X
    fitted = [name for name in fitted if name in given]
    if isinstance(X, Mapping):
        return {name: X[name] for name in fitted}
    if isinstance(X, list):
        return [{name: record.get(name) for name in fitted} for record in X]
    if isinstance(X, np.ndarray):
        return X[fitted]
    chosen: Data = _safe_indexing(X, [*map(given.index, fitted)], axis=1)
    return chosen


def column_names(model: Any, plain: str = "column {}") -> list[str]:
    """Of the columns that reach the model. A pipeline's say that they are not the user's own."""
    last = final_step(model)
    names = getattr(last, "feature_names_in_", None)
    if isinstance(model, Pipeline) and len(model) > 1:
        with suppress(AttributeError):  # a step need not name its output
            names = [f"{name} (transformed)" for name in model[:-1].get_feature_names_out()]
    return [*map(plain.format, range(last.n_features_in_))] if names is None else [*names]


def as_seen_by(model: Any, X: Data) -> Data:
    """The rows that reach the model, or a pipeline's last step."""
    X = own_columns(model, X)
    if not isinstance(model, Pipeline):
        return X
    return as_seen_by(model[-1], model[:-1].transform(X) if len(model) > 1 else X)


def own_metric(model: Any) -> dict[str, Any]:
    """The arguments that give an index the model's distances. Labels have none."""
    model = final_step(model)
    if not hasattr(model, "get_params"):
        return {}
    settings = model.get_params(deep=False)
    if settings.get("affinity") == "precomputed" or getattr(model, "_is_given", False):
        raise ValueError("Similarities give no distances to judge by. Pass rows and labels_.")
    if get_tags(model).input_tags.pairwise:
        return {"metric": "precomputed"}
    if "categorical_features" in settings:
        return {"metric": Gower(categorical_features=settings["categorical_features"])}
    metric = settings.get("metric", "euclidean")
    exponent = {"p": settings["p"]} if metric in ("minkowski", "p") and settings.get("p") else {}
    return {"metric": metric, **exponent, **(settings.get("metric_params") or {})}
