"""Gower's distance: its settings, and what it learns from a table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypedDict

import numpy as np
from sklearn.base import BaseEstimator

from bosket._data import (
    HANDLE_UNKNOWN,
    Column,
    Frequencies,
    Schema,
    canonical,
    positions_of,
    read_like,
    read_table,
    record,
)
from bosket._typing import Data, Floats, HandleUnknown, Reals


@dataclass(frozen=True)
class Gower:
    """Gower's distance for mixed tables, as R's `cluster::daisy` computes it.

    It is `sum_j w_j d_j / sum_j w_j` over the features j that are missing in neither sample. For
    numbers, times and the ranks of ordered categories, `d_j = |x_j - y_j| / range_j`, with the
    range in the training data. For nominal features, d_j is 0 if they are equal and otherwise 1.
    `metric="gower"` is `Gower()`.

    Parameters
    ----------
    weights : sequence or dict, default=None
        One weight for each feature, or weights keyed by name, with 1 for the rest. None weighs all
        alike.
    asymmetric : sequence of str, or dict, default=()
        The names of asymmetric binary features, which are skipped if both samples are negative.
        They hold True and False, 1 and 0, or "yes" and "no". For other categories, a dict gives
        each feature's positive one.
    categorical_features : list of str, int or bool, default=None
        Further features to treat as nominal, such as integer codes, given by name, by index or as a
        mask. Strings, booleans and categorical dtypes are always categorical.
    handle_unknown : {"auto", "missing"}, default="auto"
        A category that was not seen in training is treated as a missing value. With "auto", a batch
        of 20 samples or more is an error if 90% of a feature's values in it are unseen.

    See Also
    --------
    KMedoids : Clusters around actual samples, under any metric.
    Prepare : Scales and encodes a raw table.

    References
    ----------
    Gower, J. C. (1971). A general coefficient of similarity and some of its properties. Biometrics,
    27(4).

    Examples
    --------
    >>> from bosket.metrics import pairwise_distances
    >>> trees = [["oak", 30], ["oak", 10], ["elm", None]]
    >>> pairwise_distances(trees, metric=Gower(weights=[3, 1]))[0].tolist()
    [0.0, 0.25, 1.0]
    """

    weights: Sequence[float] | Mapping[Any, float] | None = None
    asymmetric: Sequence[Any] | Mapping[Any, Any] = ()
    categorical_features: Sequence[Any] | None = None
    handle_unknown: HandleUnknown = "auto"


class GowerState(TypedDict):
    """By column. An estimator stores it as `gower_`."""

    schema: Schema
    weights: Floats
    ranges: Floats
    noes: Floats  # the value that means no in an asymmetric column; NaN in any other


def fit_gower(
    gower: Gower, X: Data, estimator: BaseEstimator | None, frequencies: Frequencies | None
) -> tuple[Reals, GowerState]:
    HANDLE_UNKNOWN.check("handle_unknown", gower.handle_unknown)
    rows, schema = read_table(X, gower.categorical_features, estimator, frequencies=frequencies)
    names = list(schema.names)
    asymmetric = [gower.asymmetric] if isinstance(gower.asymmetric, str) else list(gower.asymmetric)
    yeses = gower.asymmetric if isinstance(gower.asymmetric, Mapping) else {}
    named = list(by_name(gower.weights) or ())
    if unknown := [name for name in asymmetric + named if name not in names]:
        raise ValueError(f"Gower's settings name {unknown[0]!r}, which is not a column of X.")
    positions_of([name for name in asymmetric + named if isinstance(name, str)], names, "Gower")

    with np.errstate(over="ignore"):
        spans = np.fmax.reduce(rows).astype(np.float64) - np.fmin.reduce(rows)
    if np.isinf(spans).any():
        raise ValueError(f"The range of column {names[spans.argmax()]!r} is too large. Rescale it.")
    # In a constant column, any new value is wholly different.
    ranges = np.where(spans > 0, spans, np.finfo(np.float64).tiny)
    noes = np.full(len(schema), np.nan)
    for at, column in enumerate(schema):
        if column["name"] in asymmetric:
            noes[at] = _no_of(column, rows[:, at], yeses.get(column["name"]))
        if column["kind"] == "nominal" or column["name"] in asymmetric:
            ranges[at] = 1
    weights = _weights(gower, names)
    if unused := [at for at, levels in schema.levels.items() if levels and not weights[at]]:
        schema = schema.without_levels_of(unused)
        rows[:, unused] = np.nan
        if estimator is not None:
            record(estimator, schema)
    state = GowerState(schema=schema, weights=weights, ranges=ranges, noes=noes)
    return _with_no_as_zero(rows, state), state


def read_new_rows(
    X: Data, gower: Gower, state: GowerState, estimator: BaseEstimator | None, name: str
) -> Reals:
    def must_know(at: int) -> bool:
        return gower.handle_unknown != "missing" and bool(state["weights"][at])

    rows = read_like(X, state["schema"], estimator, must_know=must_know, name=name)
    return _with_no_as_zero(rows, state)


def by_name(weights: Any) -> dict[Any, float] | None:
    """A dict or a Series goes by column name."""
    return dict(weights.items()) if hasattr(weights, "items") else None


def _weights(gower: Gower, names: list[Any]) -> Floats:
    named = {} if gower.weights is None else by_name(gower.weights)
    given = gower.weights if named is None else [named.get(name, 1) for name in names]
    weights = np.array(given, dtype=np.float64)
    if weights.shape != (len(names),):
        raise ValueError(f"Gower has {weights.size} weights, but X has {len(names)} features.")
    if not (np.isfinite(weights.sum()) and weights.min() >= 0 and weights.any()):
        raise ValueError("Gower's weights must be finite, not negative, and not all zero.")
    return weights


def _no_of(column: Column, values: Reals, yes: Any) -> float:
    """The number that stands for no; -1 if no row says it."""
    numeric = column["kind"] == "numeric"
    levels = np.unique(values[~np.isnan(values)]).tolist() if numeric else column["levels"]
    if yes is None:
        words = [level.casefold() if isinstance(level, str) else level for level in levels]
        is_clear = set(words) <= {0, 1} or set(words) <= {"no", "yes"}
        noes = [level for level, word in zip(levels, words, strict=True) if word in (0, "no")]
    else:
        is_clear, noes = True, [level for level in levels if level != canonical(yes)]
    if not is_clear or len(noes) > 1:
        raise ValueError(
            f"The asymmetric column {column['name']!r} must hold one yes and one no, but holds "
            f"{levels[:5]}. If it does, say which is yes: asymmetric={{{column['name']!r}: ...}}."
        )
    if numeric:
        return float(noes[0]) if noes else 0
    return levels.index(noes[0]) if noes else -1


def _with_no_as_zero(rows: Reals, state: GowerState) -> Reals:
    asymmetric = ~np.isnan(state["noes"])
    if asymmetric.any():
        rows, answers = rows.copy(), rows[:, asymmetric]
        rows[:, asymmetric] = np.where(
            np.isnan(answers), np.nan, answers != state["noes"][asymmetric]
        )
    return rows
