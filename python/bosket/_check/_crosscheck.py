"""An estimator against its pure-Python twin, on the user's data."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.utils import _safe_indexing, get_tags

from bosket import reference
from bosket._check._method import CHECKS, Check, Evidence, Space
from bosket._check._report import TOLERANCE, Comparison, Report, compare, holds
from bosket._data import finite_rows, open_table
from bosket._distance import Distance, Measurable
from bosket._estimator import Estimator
from bosket._parameters import ARRAY, NONE, integer
from bosket._random import draw_seed
from bosket._state import WithheldError
from bosket._typing import Data, Integers


def crosscheck(
    estimator: Estimator,
    X: Data,
    y: Data | None = None,
    *,
    sample_weight: Data | None = None,
    max_rows: int | None = None,
) -> Report:
    """Compare an estimator with its twin in `bosket.reference`, and with the definition.

    A clone and the twin are fitted on X, or on a subsample. Labels and counts must be equal, and
    real numbers within 1e-9 of the largest of their kind. If the estimator has been fitted on X,
    that very model is also checked on all samples, by recomputing some of what it claims, such as a
    node's best split or a sample's nearest centre.

    Parameters
    ----------
    estimator : estimator
        One of bosket's estimators. It is not changed. Both sides get its parameters and the same
        random numbers.
    X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
        The training samples, in any form that the estimator takes.
    y : array-like of shape (n_samples,) or (n_samples, n_outputs), default=None
        The targets, for a classifier or a regressor.
    sample_weight : array-like of shape (n_samples,), default=None
        Non-negative weights. None gives every sample a weight of 1.
    max_rows : int, default=None
        Larger data are subsampled to this size: as a neighbourhood for density-based methods, and
        otherwise at random. None is as many as the twin manages in a few seconds.

    Returns
    -------
    report : Report
        It prints what was compared. `agree` is True, False, or None if the comparison is
        inconclusive, such as when all samples are noise.

    Examples
    --------
    >>> from bosket import DBSCAN
    >>> crosscheck(DBSCAN(eps=2, min_samples=2), [[1], [2], [3], [8], [9], [30]])
    DBSCAN agrees with its twin on all 6 rows
      labels_               identical
      core_sample_indices_  identical
      predict(X)            identical
    Shared, and so not checked: the reading of input
    """
    (NONE | integer(1)).check("max_rows", max_rows)
    name = type(estimator).__name__
    if not isinstance(estimator, Estimator) or name not in reference.__all__:
        raise TypeError(f"crosscheck takes one of bosket's own estimators, not {estimator!r}.")
    model = clone(estimator)
    model._check_parameters()
    check = next(CHECKS[cls] for cls in type(estimator).__mro__ if cls in CHECKS)
    is_seeded = isinstance(getattr(model, "random_state", 0), int)
    if not is_seeded:
        model.set_params(random_state=draw_seed(model.random_state) % 2**32)
    twin = getattr(reference, name)(**clone(model).get_params(deep=False))

    n_rows, n_columns = open_table(X, accept_sparse=True).shape
    whole = sample = Evidence(X, y, sample_weight, n_rows, np.random.default_rng(0))
    pairwise = get_tags(model).input_tags.pairwise
    max_rows = max_rows or check.affordable_rows(twin, 1 if pairwise else n_columns)
    rows = f"all {n_rows:,} rows"
    if n_rows > max_rows:
        chosen, how = _choose(check, twin, whole, max_rows)
        rows = f"{how} of {max_rows:,} of the {n_rows:,} rows"
        sample = _part(whole, chosen, pairwise)
        if ARRAY.allows(links := getattr(model, "connectivity", None)):
            model.connectivity = twin.connectivity = sparse.csr_array(links)[chosen][:, chosen]

    weights = {} if sample_weight is None else {"sample_weight": sample.sample_weight}
    try:
        found, expected = (
            _results(check, side.fit(sample.X, sample.y, **weights), sample.X)
            for side in (model, twin)
        )
    except ValueError as error:
        error.add_note(f"crosscheck was fitting {rows}; max_rows sets how many it may take.")
        raise
    comparisons = tuple(
        compare(key, found[key], expected[key], check.tolerances.get(key, TOLERANCE))
        for key in expected
    )
    if not all(each.agree for each in comparisons):
        left_open = check.left_open(twin)
        comparisons = tuple(each for each in comparisons if each.name not in left_open)
    with model._job():
        comparisons += tuple(check.steps(model, twin, sample))
    # A model that can learn in several calls need not be what one fit gives.
    is_one_fit = is_seeded and not (
        hasattr(model, "partial_fit") or getattr(model, "warm_start", False)
    )
    refitted = found if sample is whole and is_one_fit else None
    facts, full_size = _at_full_size(check, estimator, whole, refitted)
    shared = "; ".join(filter(None, ["the reading of input", check.shared]))
    return Report(name, rows, comparisons, check.shows_nothing(twin), facts, full_size, shared)


def _results(check: Check[Any], model: Estimator, X: Data) -> dict[str, Any]:
    methods = [name for name in ("predict", "predict_proba") if hasattr(model, name)]
    return check.results(model) | {f"{name}(X)": getattr(model, name)(X) for name in methods}


def _at_full_size(
    check: Check[Any], model: Estimator, whole: Evidence, refitted: dict[str, Any] | None
) -> tuple[tuple[Comparison, ...], str]:
    """The facts, and their heading. `refitted` has the results of a new fit on all rows."""
    if not hasattr(model, "_schema_"):
        return (), ""
    if not check.fitted_on(model, whole):
        is_labelled = whole.y is not None or hasattr(model, "labels_")
        cause = "was fitted on other rows or weights" if is_labelled else "has no labels_"
        return (), f"The fitted model was not checked, as it {cause}."
    try:
        with model._job():
            facts = [*check.facts(model, whole)]
        if refitted is not None:
            own = _results(check, model, whole.X)
            alike = [compare(key, own.get(key), value).agree for key, value in refitted.items()]
            facts.append(holds("it equals the new fit", alike))
    except WithheldError:
        return (), "The fitted model was not checked, as it was saved without its training rows."
    return tuple(facts), f"The fitted model, against the definition on all {whole.n_rows:,} rows:"


def _part(whole: Evidence, chosen: Integers, pairwise: bool) -> Evidence:
    X = _take(whole.X, chosen)
    X = _safe_indexing(X, chosen, axis=1) if pairwise else X
    y, weights = _take(whole.y, chosen), _take(whole.sample_weight, chosen)
    return Evidence(X, y, weights, len(chosen), whole.random)


def _take(data: Any, chosen: Integers) -> Any:
    if data is None or np.isscalar(data):
        return data
    if sparse.issparse(data):
        return data.tocsr()[chosen]
    if isinstance(data, Mapping):
        return {name: _take(column, chosen) for name, column in data.items()}
    return _safe_indexing(data, chosen)


def _choose(
    check: Check[Any], twin: Estimator, whole: Evidence, count: int
) -> tuple[Integers, str]:
    if not check.needs_neighborhood:
        return np.sort(whole.random.choice(whole.n_rows, count, replace=False)), "a random sample"
    distance, rows = Distance.for_estimator(twin).fitted_to(whole.X, finite=False, open_edges=True)
    has_vectors = not (distance.gower or distance.precomputed)
    usable = np.flatnonzero(finite_rows(rows)) if has_vectors else np.arange(whole.n_rows)
    usable = np.setdiff1d(usable, distance.measurable(rows).dropped)
    space = Space(distance, Measurable(rows, whole.n_rows))
    (from_middle,) = space.between(whole.random.choice(usable, 1), usable)
    return np.sort(usable[np.argsort(from_middle, kind="stable")[:count]]), "a neighbourhood"
