"""Shapley values of a sum of trees, and the reason codes that follow from them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bosket._data import Column, canonical, in_unit
from bosket._memory import require_memory
from bosket._parameters import integer
from bosket._table import Table
from bosket._typing import Floats, Integers, Rows
from bosket.tree._engines import Predictor
from bosket.tree._flat import with_nodes
from bosket.tree._sum import TreeSum


def expected_values(trees: TreeSum) -> Floats:
    """The mean over the leaves, by their covers: the answer when no column is known."""
    means = []
    for term in trees.terms:
        leaves = term.outline.tree["nodes"]["column"] < 0
        means.append(term.covers[leaves] @ trees.values_of(term)[leaves] / term.covers[0])
    slope, intercept = _margin(trees)
    return np.asarray(slope * (trees.weights @ np.array(means)) + intercept)


def shapley_values(trees: TreeSum, rows: Rows) -> Floats:
    """Rows by columns by answers."""
    width, counts = trees.first.values.shape[1], [*map(len, trees.first.classes)]
    size = 16.0 * rows.shape[0] * len(trees.schema) * width
    require_memory(
        size, "The Shapley values of these rows", "Pass fewer at a time, or use reasons."
    )
    if len(counts) != 1 or width == 1:
        return Game(trees, np.arange(width)).values(rows)
    # The classes' shares have a constant sum, so those of one need not be computed.
    others = Game(trees, np.arange(1, width)).values(rows)
    return np.concatenate([0 - others.sum(axis=2, keepdims=True), others], axis=2)


class _Reasons(Table):
    _NONE = "missing"


def reasons(trees: TreeSum, rows: Rows, given: Rows, place: int, sign: int, top: int) -> Table:
    """Each row's columns that move one answer furthest in the direction `sign`."""
    integer(1).check("top", top)
    game, parts = Game(trees, np.array([place])), []
    block = max(2**22 // len(trees.schema), 8)
    for first in range(0, rows.shape[0], block):
        values = game.values(rows[first : first + block])[:, :, 0]
        leading = np.argsort(-sign * values, axis=1, kind="stable")[:, :top]
        amounts = np.take_along_axis(values, leading, axis=1)
        at, rank = np.nonzero(sign * amounts > 1e-12 * np.abs(values).max(axis=1, keepdims=True))
        parts.append((first + at, rank + 1, leading[at, rank], amounts[at, rank]))
    at, rank, columns, amounts = map(np.concatenate, zip(*parts, strict=True))
    described = {column: trees.schema[column] for column in np.unique(columns).tolist()}
    own = [described[column] for column in columns.tolist()]
    cells = np.asarray(given[at, columns]).ravel().tolist() if own else []
    return _Reasons(
        {
            "row": at,
            "rank": rank,
            "column": np.array([column["title"] for column in own], object),
            "value": np.fromiter(map(_decoded, cells, own), object, len(own)),
            "contribution": amounts,
        }
    )


@dataclass(frozen=True)
class Game:
    """Some of a model's answers, as functions of the columns that are known."""

    trees: TreeSum
    places: Integers

    def values(self, rows: Rows) -> Floats:
        trees, (slope, intercept) = self.trees, _margin(self.trees)
        values = self._predictor.shapley_values(rows, slope * trees.weights)
        is_additive = not (trees.votes and trees.shares_rows)
        if (is_additive and trees.combination != "median") or not (tested := trees.tested):
            return values
        # What a median, or a vote on a row that is shared out, adds to the mean of the leaves goes
        # to the columns in proportion to their values, so that one without effect gets none.
        answers = slope * trees.combined(rows) + intercept - expected_values(trees)
        sizes = np.abs(values[:, tested])
        sizes += ~sizes.any(axis=1, keepdims=True)
        rest = answers[:, self.places] - values.sum(axis=1)
        values[:, tested] += rest[:, None] * (sizes / sizes.sum(axis=1, keepdims=True))
        return values

    @cached_property
    def _predictor(self) -> Predictor:
        trees = self.trees
        parts = [
            with_nodes(term.outline.tree, term.covers, trees.values_of(term)[:, self.places])
            for term in trees.terms
        ]
        return trees.engine.predictor(parts, len(trees.schema))


def _margin(trees: TreeSum) -> tuple[float, float]:
    """The slope and the intercept from SAMME's shares of the vote to its decision function."""
    if trees.combination != "samme":
        return 1, 0
    count = len(trees.first.classes[0])
    return (4, -2) if count == 2 else (1 + 1 / max(count - 1, 1), -1 / max(count - 1, 1))


def _decoded(cell: float, column: Column) -> Any:
    if np.isnan(cell):
        return None
    if column["kind"] != "numeric":
        return column["levels"][int(cell)]
    return in_unit(canonical(cell) if column["unit"] == "number" else cell, column["unit"])
