"""Gower's distance: its settings, and what it learns from a table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypedDict

import numpy as np
from sklearn.base import BaseEstimator

from bosket._data import Column, Schema, read_like, read_table
from bosket._typing import Booleans, Data, Floats, Rows


@dataclass(frozen=True)
class Gower:
    """The distance between rows of a mixed table, as R's `cluster::daisy` computes it.

    It is the weighted mean, over the columns that both rows have, of a difference from 0 to 1.
    Numbers, times and the places of ordered levels differ by their share of the column's range in
    the training table; other levels differ by 1 unless they are equal. `metric="gower"` is
    `Gower()`.

    Parameters
    ----------
    weights : sequence or dict, default=None
        One weight for each column, or weights by column name with 1 for the rest.
    asymmetric : sequence of column names, or dict, default=()
        Yes-or-no columns in which only a yes tells: two rows that both say no skip the column. They
        hold True and False, 1 and 0, or "yes" and "no"; for other levels, a dict gives each
        column's yes.
    categorical_features : sequence, default=None
        Names or places of columns whose numbers are codes for levels.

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


class GowerState(TypedDict):
    """By column. An estimator stores it as `gower_`."""

    schema: Schema
    weights: Floats
    ranges: Floats
    noes: Floats  # the value that means no in an asymmetric column; NaN in any other


def fit_gower(gower: Gower, X: Data, estimator: BaseEstimator | None) -> tuple[Rows, GowerState]:
    rows, schema = read_table(X, gower.categorical_features, estimator)
    names = [column["name"] for column in schema]
    asymmetric = [gower.asymmetric] if isinstance(gower.asymmetric, str) else list(gower.asymmetric)
    yeses = gower.asymmetric if isinstance(gower.asymmetric, Mapping) else {}
    named = list(by_name(gower.weights) or ())
    if unknown := [name for name in asymmetric + named if name not in names]:
        raise ValueError(f"Gower's settings name {unknown[0]!r}, which is not a column of X.")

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
    state = GowerState(schema=schema, weights=_weights(gower, names), ranges=ranges, noes=noes)
    return _with_no_as_zero(rows, state), state


def read_new_rows(X: Data, state: GowerState, estimator: BaseEstimator | None) -> Rows:
    return _with_no_as_zero(read_like(X, state["schema"], estimator), state)


def by_name(weights: Any) -> dict[Any, float] | None:
    """A dict or a Series goes by column name."""
    return dict(weights.items()) if hasattr(weights, "items") else None


def _weights(gower: Gower, names: list[Any]) -> Floats:
    named = {} if gower.weights is None else by_name(gower.weights)
    given = gower.weights if named is None else [named.get(name, 1) for name in names]
    weights = np.array(given, dtype=np.float64)
    if weights.shape != (len(names),):
        raise ValueError(f"Gower has {weights.size} weights, but X has {len(names)} columns.")
    if not (np.isfinite(weights.sum()) and weights.min() >= 0 and weights.any()):
        raise ValueError("Gower's weights must be finite, not negative, and not all zero.")
    return weights


def _no_of(column: Column, values: Floats, yes: Any) -> float:
    """The number that stands for no; -1 if no row says it."""
    numeric = column["kind"] == "numeric"
    levels = np.unique(values[~np.isnan(values)]).tolist() if numeric else column["levels"]
    if yes is None:
        words = [level.lower() if isinstance(level, str) else level for level in levels]
        is_clear = set(words) <= {0, 1} or set(words) <= {"no", "yes"}
        noes = [level for level, word in zip(levels, words, strict=True) if word in (0, "no")]
    else:
        is_clear, noes = True, [level for level in levels if level != yes]
    if not is_clear or len(noes) > 1:
        raise ValueError(
            f"The asymmetric column {column['name']!r} must hold one yes and one no, but holds "
            f"{levels[:5]}. If it does, say which is yes: asymmetric={{{column['name']!r}: ...}}."
        )
    if numeric:
        return float(noes[0]) if noes else 0
    return levels.index(noes[0]) if noes else -1


def _with_no_as_zero(rows: Rows, state: GowerState) -> Rows:
    asymmetric = ~np.isnan(state["noes"])
    if asymmetric.any():
        rows, answers = rows.copy(), rows[:, asymmetric]
        rows[:, asymmetric] = np.where(
            np.isnan(answers), np.nan, answers != state["noes"][asymmetric]
        )
    return rows


def check_common_columns(rows: Rows, state: GowerState) -> None:
    """Refuse a table in which two rows have no column to compare."""
    known = ~np.isnan(rows) & (state["weights"] > 0)
    telling = known & (np.isnan(state["noes"]) | (rows != 0))
    if len(rows) < 2 or telling.all(axis=0).any():
        return
    # Two rows share a column if it tells in one and is known in the other.
    _, firsts, counts = np.unique(
        np.packbits(np.hstack([known, telling]), axis=1),
        axis=0,
        return_index=True,
        return_counts=True,
    )
    room = known.any(axis=0).sum() - known.sum(axis=1).min()
    for row, count in sorted(zip(firsts.tolist(), counts.tolist(), strict=True)):
        if telling[row].sum() > room:
            continue
        apart = ~_shares_a_column(known[firsts], telling[firsts], known[row], telling[row])
        if apart[firsts != row].any() or (count > 1 and apart.any()):
            others = np.flatnonzero(~_shares_a_column(known, telling, known[row], telling[row]))
            raise ValueError(
                f"Rows {row} and {others[others != row][0]} have no column in common, so their "
                "Gower distance is undefined. Fill missing values, or drop one of the rows."
            )


def _shares_a_column(
    known: Booleans, telling: Booleans, own_known: Booleans, own_telling: Booleans
) -> Booleans:
    return np.asarray(known[:, own_telling].any(axis=1) | telling[:, own_known].any(axis=1))
