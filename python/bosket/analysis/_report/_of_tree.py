"""What a report says of a decision tree."""

import copy
import warnings
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from bosket import plot
from bosket._data import open_table
from bosket._fitted import as_seen_by, final_step
from bosket._table import Table
from bosket._typing import Data, RandomStateLike
from bosket.analysis._answers import question_texts
from bosket.analysis._cells import Cell
from bosket.analysis._report._parts import (
    UNWEIGHTED,
    Parts,
    Section,
    classification,
    columns_of,
    fine_percent,
    for_reading,
    key_of,
)
from bosket.analysis._report._pictures import picture_of
from bosket.tree._chaid import CHAID

_MOST_TARGETS = 8


def of_tree(
    X: Data,
    model: Any,
    y: Data | None,
    target: Any,
    sample_weight: Data | None,
    random_state: RandomStateLike,
    options: dict[str, Any],
) -> list[Section]:
    check_is_fitted(tree := final_step(model))
    rows = (None, None, None) if y is None else (as_seen_by(model, X), y, sample_weight)
    if y is not None:  # warns once of the rows without a target
        tree._reader.truth(y, open_table(X, accept_sparse=True).shape[0])
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".* rows have no target in y")
        return _tree_sections(X, tree, rows, target, random_state, options)


def _tree_sections(
    X: Data,
    tree: Any,
    rows: tuple[Any, Any, Any],
    target: Any,
    random_state: RandomStateLike,
    options: dict[str, Any],
) -> list[Section]:
    outline, (_, y, sample_weight) = tree._outline().of_output(0), rows
    classes = outline.ordered_classes
    response = outline.classes[0][outline.place_of(target)] if classes else "mean"
    target = response if len(classes) == 2 else target

    shown = plot.tree(tree, target=response, questions=question_texts(X))
    size = f"{tree.get_n_leaves():,} leaves, grown on {outline.weight(0):,.0f} rows."
    gains: Parts = [
        "The leaves in the order of their response in training, measured on "
        f"{'the training rows' if y is None else 'the rows given to this report'}. "
        "An index of 100 is the overall response."
        + UNWEIGHTED
        * (y is not None and sample_weight is None)
    ]
    for each in classes[:_MOST_TARGETS] if target is None and classes else [target]:
        table = tree.gains(*rows, target=each)
        gains += [f"Response: {each}"] if classes else []
        gains += [
            _gains(table, bool(classes)),
            picture_of(plot.gains(tree, *rows, target=each), ""),
        ]
    if target is None and len(classes) > _MOST_TARGETS:
        gains.append(f"These are the first {_MOST_TARGETS} of {len(classes):,} classes.")

    risk: Parts = ["Not available: the report was given no y."]
    if y is not None:
        # On other rows, cross-validation would judge other trees than this one.
        is_training = _are_training_rows(tree, *rows, options.get("case_weight"))
        found = tree.risk(
            *rows, **{"cv": 10 if is_training else None, "random_state": random_state, **options}
        )
        are_shares = bool(classes) and not getattr(tree, "costs", None)
        formats = dict.fromkeys(["risk", "standard_error"], fine_percent) if are_shares else {}
        risk = [found.verdict, for_reading(found.table, formats)]
        risk += [] if is_training else ["The tree was grown on other rows, or with other weights."]
        risk += [classification(found.classification)] if classes else []
    picture = Section("Tree", [size, picture_of(shown, ""), *key_of(tree, X)])
    return [picture, Section("Gains", gains), Section("Risk", risk)]


def _are_training_rows(
    tree: Any, X: Data, y: Data, sample_weight: Data | None, case_weight: Data | None
) -> bool:
    """Whether they give each leaf the size and the response that it had in training."""
    try:
        training, weights, _ = copy.copy(tree)._problem(X, y, sample_weight)
    except ValueError:  # no tree can have been grown on them
        return False
    weights = np.ones(training.size) if weights is None else weights
    if isinstance(tree, CHAID):
        weights = weights * ~np.isnan(training.predictors.rows).all(axis=1)
    if not np.isclose(weights.sum(), tree._outline().weight(0)):
        return False
    cases = weights * (1 if case_weight is None else np.asarray(case_weight))
    then, now = tree.gains(), tree.gains(X, y, cases)
    return np.array_equal(then["leaf"], now["leaf"]) and all(
        np.allclose(then[name], now[name], 0, 1e-3 * abs(then[name]).max())
        for name in ("cumulative_size", "cumulative_response")
    )


def _gains(table: Table, are_shares: bool) -> Table:
    renamed = {"leaf": "node", "lift": "index", "cumulative_lift": "cumulative_index"}
    table = columns_of(
        table, **{renamed.get(name, name): name for name in table.columns if name != "target"}
    )
    shares = ["cumulative_size", "cumulative_gain"] + [
        "response",
        "cumulative_response",
    ] * are_shares
    indexes = dict.fromkeys(["index", "cumulative_index"], lambda lift: Cell.of(100 * lift))
    return for_reading(table, {"size": Cell.of, **dict.fromkeys(shares, fine_percent), **indexes})
