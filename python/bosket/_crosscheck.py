"""An estimator against its pure-Python twin, on the user's data."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.utils import _safe_indexing, get_tags

from bosket import reference
from bosket._data import finite_rows, open_table
from bosket._distance import Distance
from bosket._estimator import Estimator
from bosket._parameters import ARRAY, NONE, integer
from bosket._random import draw_seed
from bosket._typing import Data, Integers
from bosket.reference._distances import distances

# Real numbers agree if they are this close, relative to the largest of their kind.
TOLERANCE = 1e-9


@dataclass(frozen=True)
class Comparison:
    """One result of both sides. `difference` is the largest, or the count of unequal entries."""

    name: str
    agree: bool
    difference: float
    detail: str


@dataclass(frozen=True, repr=False)
class Report:
    """What `crosscheck` compared, and how it came out."""

    estimator: str
    rows: str
    comparisons: tuple[Comparison, ...]
    inconclusive: str | None

    @property
    def agree(self) -> bool | None:
        """True or False; None if nothing differs, but the comparison shows nothing."""
        if not all(comparison.agree for comparison in self.comparisons):
            return False
        return None if self.inconclusive else True

    def __bool__(self) -> bool:
        return bool(self.agree)

    def __repr__(self) -> str:
        verdict = {
            True: "agrees with its twin",
            False: "DISAGREES with its twin",
            None: f"is inconclusive, as {self.inconclusive},",
        }[self.agree]
        width = max(len(comparison.name) for comparison in self.comparisons)
        lines = [
            f"  {each.name:{width}}  {'' if each.agree else 'DIFFERS: '}{each.detail}"
            for each in self.comparisons
        ]
        return "\n".join([f"{self.estimator} {verdict} on {self.rows}", *lines])


def crosscheck(
    estimator: Estimator,
    X: Data,
    y: Data | None = None,
    *,
    sample_weight: Data | None = None,
    max_rows: int | None = None,
) -> Report:
    """Fit a copy of the estimator and its twin from `bosket.reference`, and compare the results.

    Labels and counts must be equal, and real numbers within 1e-9 of the largest of their kind.

    Parameters
    ----------
    estimator : a bosket estimator
        It is not changed. Both sides get its parameters and the same random numbers.
    X, y, sample_weight
        As for `fit`.
    max_rows : int, default=None
        More rows than this are sampled: a neighbourhood for density methods, else at random.
        None is as many as the twin manages in a few seconds.

    Returns
    -------
    Report
        `.agree` is True, False, or None for a comparison that shows nothing, such as all noise.

    Examples
    --------
    >>> from bosket import DBSCAN
    >>> crosscheck(DBSCAN(eps=2, min_samples=2), [[1], [2], [3], [8], [9], [30]])
    DBSCAN agrees with its twin on all 6 rows
      labels_               identical
      core_sample_indices_  identical
      predict(X)            identical
    """
    (NONE | integer(1)).check("max_rows", max_rows)
    name = type(estimator).__name__
    if not isinstance(estimator, Estimator) or name not in reference.__all__:
        raise TypeError(f"crosscheck takes one of bosket's own estimators, not {estimator!r}.")
    model = clone(estimator)
    model._check_parameters()
    if not isinstance(getattr(model, "random_state", 0), int):
        model.set_params(random_state=draw_seed(model.random_state) % 2**32)
    twin = getattr(reference, name)(**clone(model).get_params(deep=False))

    n_rows, n_columns = open_table(X, accept_sparse=True).shape
    pairwise = get_tags(model).input_tags.pairwise
    max_rows = max_rows or twin._affordable_rows(1 if pairwise else n_columns)
    rows = f"all {n_rows:,} rows"
    if n_rows > max_rows:
        X = X.tocsr() if sparse.issparse(X) else X
        chosen, how = _sample(twin, X, n_rows, max_rows)
        rows = f"{how} of {max_rows:,} of the {n_rows:,} rows"
        X, y, sample_weight = (_take(part, chosen) for part in (X, y, sample_weight))
        X = _safe_indexing(X, chosen, axis=1) if pairwise else X
        if ARRAY.allows(links := getattr(model, "connectivity", None)):
            model.connectivity = twin.connectivity = sparse.csr_array(links)[chosen][:, chosen]

    weights = {} if sample_weight is None else {"sample_weight": sample_weight}
    try:
        found, expected = (_results(side.fit(X, y, **weights), twin, X) for side in (model, twin))
    except ValueError as error:
        error.add_note(f"crosscheck was fitting {rows}; max_rows sets how many it may take.")
        raise
    comparisons = tuple(
        compare(key, found[key], expected[key]) for key in expected if key not in twin._left_open()
    )
    return Report(name, rows, comparisons, twin._shows_nothing())


def _take(data: Data, chosen: Integers) -> Data:
    if isinstance(data, Mapping) and not sparse.issparse(data):
        return {name: _take(column, chosen) for name, column in data.items()}
    return data if data is None or np.isscalar(data) else _safe_indexing(data, chosen)


def _sample(twin: Any, X: Data, n_rows: int, count: int) -> tuple[Integers, str]:
    random = np.random.default_rng(0)
    if not twin._needs_neighborhood:
        return np.sort(random.choice(n_rows, count, replace=False)), "a random sample"
    distance, rows = Distance.for_estimator(twin).fitted_to(X, finite=False, open_edges=True)
    has_vectors = not (distance.gower or distance.precomputed)
    finite = np.flatnonzero(finite_rows(rows)) if has_vectors else np.arange(n_rows)
    finite = np.setdiff1d(finite, distance.measurable(rows).dropped)
    middle = rows[[random.choice(finite)]]
    if distance.precomputed:
        from_middle = distances(distance, middle, rows)
    else:
        with twin._job():
            from_middle = distance.between(middle, rows[finite])
    return np.sort(finite[np.argsort(from_middle[0], kind="stable")[:count]]), "a neighbourhood"


def _results(model: Estimator, twin: Any, X: Data) -> dict[str, Any]:
    results = {name: getattr(model, name) for name in twin._compared if hasattr(model, name)}
    results |= twin._further_results(model)
    methods = [name for name in ("predict", "predict_proba") if hasattr(model, name)]
    return results | {f"{name}(X)": getattr(model, name)(X) for name in methods}


def compare(name: str, found: Any, expected: Any) -> Comparison:
    found, expected = np.asarray(found), np.asarray(expected)
    if found.shape != expected.shape:
        return Comparison(name, False, np.inf, f"shape {found.shape} against {expected.shape}")
    unequal = (found != expected) & ((found == found) | (expected == expected))
    if not unequal.any():
        return Comparison(name, True, 0, "identical")
    if expected.dtype.kind != "f":
        count = int(unequal.sum())
        return Comparison(name, False, count, f"{count:,} of {expected.size:,} entries")
    difference = float(np.abs(found[unequal] - expected[unequal]).max())
    size = np.abs(expected[np.isfinite(expected)]).max(initial=0)
    agree = bool(difference <= TOLERANCE * size)
    return Comparison(name, agree, difference, f"largest difference {difference:.2g}")
