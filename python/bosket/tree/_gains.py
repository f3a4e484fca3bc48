"""The gains table: a tree's leaves from the highest response to the lowest."""

from typing import Any

import numpy as np

from bosket._data import find_labels
from bosket._estimator import Estimator
from bosket._table import Table
from bosket._typing import Data, Floats
from bosket.tree._exports import objects
from bosket.tree._flat import shares_rows
from bosket.tree._outline import Outline
from bosket.tree._training import classes_of


def gains(
    model: Estimator,
    X: Data | None,
    y: Data | None,
    sample_weight: Data | None,
    target: Any,
    output: int,
) -> Table:
    outline = model._outline().of_output(output)
    place = outline.place_of(target)
    if X is None and y is None:
        sizes = model._case_weights()
        return _table(outline, place, sizes, sizes * outline.values[:, place])
    if X is None or y is None:
        raise ValueError("gains needs both X and y, or neither.")

    rows = model._reader.rows(X)
    truth, weights = model._reader.weighted_truth(y, sample_weight, rows.shape[0])
    response = truth.labels(output)
    if outline.classes:
        known = find_labels(truth.classes[output], classes_of(model)[output])
        if known.max() < 0:
            raise ValueError("y holds none of the classes that the tree was fitted on.")
        response = known[truth.codes(output)] == place
    amounts = np.column_stack([weights, weights * response])
    totals = np.zeros((len(outline.weights), 2))
    # A row that is shared out may reach every leaf.
    block = 2**22 // len(totals) + 1 if shares_rows(outline.tree) else len(amounts)
    for first in range(0, len(amounts), block):
        own = slice(first, first + block)
        totals += model._predictor().leaf_shares(rows[own]).T @ amounts[own]
    return _table(outline, place, *totals.T)


def _table(outline: Outline, place: int, sizes: Floats, hits: Floats) -> Table:
    """`sizes` and `hits` hold, for each node, the weight of its rows and of their response."""
    visits = [visit for visit in outline.walk() if visit.is_end and sizes[visit.node] > 0]
    visits.sort(key=lambda visit: -outline.values[visit.node, place])
    leaves = [visit.node for visit in visits]
    sizes, hits = sizes[leaves], hits[leaves]
    total = hits.sum() or np.nan
    reached, found = np.cumsum(sizes) / sizes.sum(), np.cumsum(hits) / total
    columns = {
        "leaf": leaves,
        "size": sizes,
        "response": hits / sizes,
        "lift": hits / sizes / (total / sizes.sum()),
        "cumulative_size": reached,
        "cumulative_response": np.cumsum(hits) / np.cumsum(sizes),
        "cumulative_gain": found,
        "cumulative_lift": found / reached,
    }
    if outline.classes:
        columns["target"] = objects([outline.classes[0][place]] * len(leaves))
    columns["rule"] = objects([outline.rule(visit) for visit in visits])
    # Shares of a total mean nothing if its parts differ in sign.
    ratios = ("lift", "cumulative_gain", "cumulative_lift") if (hits < 0).any() else ()
    return Table({name: values for name, values in columns.items() if name not in ratios})
