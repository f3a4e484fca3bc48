"""A fitted model as weighted trees. Shapley values and exports read every model through this."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np

from bosket._data import Schema
from bosket._typing import Floats, Rows
from bosket.tree._engines import TreeEngine
from bosket.tree._flat import shares_rows, tested_columns
from bosket.tree._outline import Outline


class Term(NamedTuple):
    """One tree, for the columns of the whole table."""

    outline: Outline
    covers: Floats  # by node: the weight by which its values were formed
    impurities: Floats


HALF = 0.5 - 5e-11  # of the weight, less rounding: what a weighted median must reach


@dataclass(frozen=True)
class TreeSum:
    """The trees' answers, or their votes, are combined by a weighted mean or median m.

    The model's output is m itself, or under SAMME softmax(`scale` m), or for an isolation forest
    -2 ** (-m / `scale`), which below `offset` marks an outlier.
    """

    terms: list[Term]
    weights: Floats  # which sum to 1
    engine: TreeEngine[Any]
    votes: bool = False
    combination: Literal["mean", "median", "samme", "isolation"] = "mean"
    scale: float = 1
    offset: float = 0

    @property
    def first(self) -> Outline:
        """All have the same schema and classes."""
        return self.terms[0].outline

    @property
    def schema(self) -> Schema:
        return self.first.schema

    @property
    def tested(self) -> list[int]:
        each = [tested_columns(term.outline.tree) for term in self.terms]
        return list(np.unique(np.concatenate(each)).tolist())

    @property
    def shares_rows(self) -> bool:
        return any(shares_rows(term.outline.tree) for term in self.terms)

    def of_output(self, output: int) -> "TreeSum":
        return self._with_outlines(lambda outline: outline.of_output(output))

    def named(self, feature_names: Sequence[str] | None) -> "TreeSum":
        schema = self.schema.named(feature_names)
        return self._with_outlines(lambda outline: replace(outline, schema=schema))

    def values_of(self, term: Term) -> Floats:
        """By node: its answer, or a mark on the class of each output that it votes for."""
        outline = term.outline
        if not self.votes:
            return outline.values
        marks = np.zeros_like(outline.values)
        np.put_along_axis(marks, outline.winners, 1, axis=1)
        return marks

    def combined(self, rows: Rows) -> Floats:
        """m for each row, with all outputs."""
        trees = [term.outline.tree for term in self.terms]
        predictor = self.engine.predictor(trees, len(self.schema))
        if self.combination == "median":
            return predictor.quantiles(rows, self.weights, np.zeros(len(trees)), [0.5])
        classes = [*map(len, self.first.classes)] if self.votes else []
        return predictor.sum_answers(rows, None, self.weights, classes, self.first.slack)

    def _with_outlines(self, change: Callable[[Outline], Outline]) -> "TreeSum":
        terms = [term._replace(outline=change(term.outline)) for term in self.terms]
        return replace(self, terms=terms)
