"""What a report is made of: sections of paragraphs, tables and pictures."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from bosket._table import Table
from bosket._typing import Data
from bosket.analysis._answers import question_texts
from bosket.analysis._cells import Cell, decimals_for, percent

UNWEIGHTED = " No weights were given to this report, so every row counts alike."


class Picture(NamedTuple):
    png: bytes
    width: int  # on a screen, in pixels
    height: int
    caption: str


class Section(NamedTuple):
    title: str
    parts: list[str | Table | Picture]


fine_percent = partial(percent, decimals=1)


def for_reading(table: Table, formats: Mapping[str, Callable[[Any], str]] | None = None) -> Table:
    """The table as text and `Cell`s, with words for headings. A format comes from its column."""
    columns = {}
    for name in table.columns:
        values = table[name]
        if formats and name in formats:
            cells = [*map(formats[name], values.tolist())]
        elif values.dtype.kind in "iuf":
            known = abs(values[np.isfinite(values)])
            decimals = decimals_for(known.max()) if (known % 1).any() else 0
            cells = [Cell.of(value, decimals) for value in values.tolist()]
        elif values.dtype.kind == "b":
            cells = ["yes" if value else "no" for value in values]
        else:
            cells = [*map(str, values.tolist())]
        heading = name if name.startswith("predicted ") else name.replace("_", " ")
        columns[heading] = np.fromiter(cells, object)
    return Table(columns)


def classification(table: Table) -> Table:
    return for_reading(table, dict.fromkeys(table.columns[1:], Cell.of) | {"correct": fine_percent})


def holds_numbers(table: Table, name: str) -> bool:
    return any(isinstance(cell, Cell) for cell in table[name])


def lettered_columns(table: Table) -> list[str]:
    return [
        name
        for name in table.columns
        if any(isinstance(cell, Cell) and cell.letters is not None for cell in table[name])
    ]


def spans(table: Table) -> list[int]:
    """For each row, how many its first cell heads: the blank ones below it, which head none."""
    firsts = np.flatnonzero(
        [at == 0 or bool(cell) for at, cell in enumerate(table[table.columns[0]])]
    )
    return np.bincount(firsts, np.diff(firsts, append=len(table)), len(table)).astype(int).tolist()  # type: ignore[no-any-return]


def columns_of(table: Table, **sources: str) -> Table:
    return Table({name: table[source] for name, source in sources.items()})


Parts = list[str | Table | Picture]


def key_of(tree: Any, X: Data) -> Parts:
    """The question behind each column that the tree tests."""
    texts, tested = question_texts(X), tree.tree_["nodes"]["column"]
    names = [tree.schema_[at]["name"] for at in dict.fromkeys(tested[tested >= 0].tolist())]
    asked = [name for name in names if name in texts]
    table = Table({"column": asked, "question": [texts[name] for name in asked]})
    return [for_reading(table)] if asked else []
