"""The type of every tabular result."""

import html
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray


class Table:
    """Named columns of equal length: the type of every tabular result.

    `table["name"]` is a column as an array, and iterating gives each row as a dict.

    Parameters
    ----------
    columns : dict of array-like
        The values of each column, keyed by its name.

    Examples
    --------
    >>> Table({"k": [2, 3], "score": [0.68123, 0.5], "verdict": ["best", ""]})
    k   score  verdict
    2  0.6812  best
    3     0.5
    """

    _MOST_SHOWN = 60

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
                cells = [*map(_format, values[:half]), "...", *map(_format, values[-half:])]
            else:
                cells = [*map(_format, values)]
            shown.append(([name, *cells], values.dtype.kind in "iuf"))
        return shown

    def __repr__(self) -> str:
        padded = []
        for cells, numeric in self._shown():
            width = max(map(len, cells))
            padded.append([cell.rjust(width) if numeric else cell.ljust(width) for cell in cells])
        return "\n".join("  ".join(row).rstrip() for row in zip(*padded, strict=True))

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
    if not isinstance(value, float | np.floating):
        return "" if value is None else str(value)
    if np.isnan(value):
        return ""
    return f"{value:,.0f}" if 1000 <= abs(float(value)) < 1e15 else f"{value:.4g}"
