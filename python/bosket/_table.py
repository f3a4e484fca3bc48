"""The type of every tabular result."""

import html
import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

LINE_WIDTH = 100


class Table:
    """Named columns of equal length: the type of every tabular result.

    `table["name"]` is a column as an array, and iterating gives each row as a dict. A wide table
    prints in blocks, each of which repeats the first column.

    Parameters
    ----------
    columns : dict of array-like
        The values of each column, keyed by its name.

    Examples
    --------
    >>> Table({"k": [2, 3], "score": [0.68123, 0.5], "verdict": ["best", ""]})
    k   score  verdict
    2  0.6812  best
    3  0.5000
    """

    _MOST_SHOWN = 60
    _WIDTH = LINE_WIDTH
    _NONE = ""  # what None prints as

    def __init__(self, columns: Mapping[str, ArrayLike]) -> None:
        self._columns = {name: np.asarray(values) for name, values in columns.items()}
        if len({len(values) for values in self._columns.values()}) > 1:
            raise ValueError("The columns of a table must have one length.")

    @property
    def columns(self) -> list[str]:
        return list(self._columns)

    def __len__(self) -> int:
        return len(next(iter(self._columns.values()), ()))

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self._columns[name]

    def __iter__(self) -> Iterator[dict[str, Any]]:
        for row in zip(*(values.tolist() for values in self._columns.values()), strict=True):
            yield dict(zip(self._columns, row, strict=True))

    def to_pandas(self) -> Any:
        """Convert the table to pandas.

        Returns
        -------
        frame : pandas.DataFrame
            The same columns and rows.
        """
        import pandas

        return pandas.DataFrame(self._columns)

    def to_polars(self) -> Any:
        """Convert the table to polars.

        Returns
        -------
        frame : polars.DataFrame
            The same columns and rows.
        """
        import polars

        return polars.DataFrame(
            {
                name: values.tolist() if values.dtype == object else values
                for name, values in self._columns.items()
            },
            strict=False,
        )

    def _shown(self) -> list[tuple[list[str], bool]]:
        """Each column's heading and cells, less the middle of a long table; is it of numbers?"""
        half = self._MOST_SHOWN // 2
        shown = []
        for name, values in self._columns.items():
            if len(values) > self._MOST_SHOWN:
                cells = self._cells(np.concatenate([values[:half], values[-half:]]))
                cells.insert(half, "...")
            else:
                cells = self._cells(values)
            shown.append(([name, *cells], values.dtype.kind in "iuf"))
        return shown

    def _cells(self, values: NDArray[Any]) -> list[str]:
        if values.dtype.kind == "f" and values.ndim == 1:
            return _with_common_decimals(values)
        return [self._NONE if value is None else _format(value) for value in values]

    def __repr__(self) -> str:
        blocks: list[list[list[str]]] = [[]]
        for cells, numeric in self._shown():
            width, start = max(map(len, cells)), sum(len(each[0]) + 2 for each in blocks[-1])
            # A long text such as a rule overflows, as a block of its own would gain little.
            if start + width > self._WIDTH and start > 0.6 * self._WIDTH and len(blocks[-1]) > 1:
                blocks.append([blocks[0][0]])
            blocks[-1].append(
                [(str.rjust if numeric else str.ljust)(text, width) for text in cells]
            )
        return "\n\n".join(
            "\n".join("  ".join(row).rstrip() for row in zip(*block, strict=True))
            for block in blocks
        )

    def _repr_html_(self) -> str:
        tagged = []
        for cells, numeric in self._shown():
            style = f'style="text-align: {"right" if numeric else "left"}"'
            tags = ["th"] + ["td"] * (len(cells) - 1)
            pairs = zip(tags, cells, strict=True)
            tagged.append([f"<{tag} {style}>{html.escape(cell)}</{tag}>" for tag, cell in pairs])
        rows = "".join(f"<tr>{''.join(row)}</tr>" for row in zip(*tagged, strict=True))
        # The classes keep a notebook from typesetting text between dollar signs.
        return f'<table class="tex2jax_ignore mathjax_ignore">{rows}</table>'


def _format(value: object) -> str:
    if isinstance(value, float | np.floating):
        return _with_common_decimals(np.array([value]))[0]
    return str(value)


def _with_common_decimals(values: NDArray[Any]) -> list[str]:
    """Four digits of the largest and two more at most for the smallest; no needless zeros."""
    sizes = abs(values[np.isfinite(values) & (values != 0)]).astype(np.float64)
    if len(sizes) and not 1e-4 <= sizes.max() < 1e15:
        return ["" if np.isnan(value) else f"{value:.4g}" for value in values]
    places = np.floor(np.log10(sizes)).astype(int) if len(sizes) else np.array([3])
    least = max(3 - int(places.max()), 0)
    decimals = int(np.clip(1 - places.min(), least, least + 2))
    while decimals and np.array_equal(sizes.round(decimals - 1), sizes.round(decimals)):
        decimals -= 1

    def text(value: float) -> str:
        is_lost = value != 0 and round(value, decimals) == 0
        return f"{value:.2g}" if is_lost else f"{value:z,.{decimals}f}"

    return ["" if math.isnan(value) else text(value) for value in values.tolist()]
