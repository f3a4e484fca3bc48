import html
import textwrap
from dataclasses import dataclass
from typing import Any

from bosket._table import LINE_WIDTH, Table


@dataclass(frozen=True, repr=False, eq=False)
class Result:
    """A verdict in words, and the table behind it."""

    verdict: str
    table: Table

    def __repr__(self) -> str:
        wrapper = textwrap.TextWrapper(LINE_WIDTH, break_long_words=False, break_on_hyphens=False)
        verdict = "\n".join(map(wrapper.fill, self.verdict.splitlines()))
        return "\n\n".join([verdict, *map(repr, self._tables())])

    def _repr_html_(self) -> str:
        text = f'<p class="tex2jax_ignore mathjax_ignore">{html.escape(self.verdict)}</p>'
        return text + "".join(table._repr_html_() for table in self._tables())

    def _tables(self) -> list[Table]:
        """Those that it prints."""
        return [self.table]

    def to_pandas(self) -> Any:
        """Convert `table` to pandas.

        Returns
        -------
        frame : pandas.DataFrame
            The same columns and rows.
        """
        return self.table.to_pandas()

    def to_polars(self) -> Any:
        """Convert `table` to polars.

        Returns
        -------
        frame : polars.DataFrame
            The same columns and rows.
        """
        return self.table.to_polars()
