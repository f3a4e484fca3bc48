"""Numbers as a client reads them."""

import math
from typing import Self

import numpy as np

from bosket._typing import Floats


class Cell(str):
    """A number's text, which keeps the number for a workbook.

    `letters` follow it, and `shade` is 1 or -1 for one that stands out upwards or downwards.
    """

    value: float
    number: str
    pattern: str  # the workbook's number format
    letters: str | None
    shade: int

    @classmethod
    def of(
        cls,
        value: float,
        decimals: int = 0,
        *,
        percent: bool = False,
        grouped: bool = True,
        letters: str | None = None,
        shade: int = 0,
    ) -> Self:
        form = f"z{',' * grouped}.{decimals}{'%' if percent else 'f'}"
        number = format(value, form) if math.isfinite(value) else ""
        cell = cls(f"{number} {letters or ''}".strip())
        cell.value, cell.number, cell.letters, cell.shade = float(value), number, letters, shade
        cell.pattern = f"{'#,##' * grouped}0.{'0' * decimals}".rstrip(".") + "%" * percent
        return cell


def could_be_years(values: Floats) -> bool:
    """If so, they take no thousands separator, which other such numbers can do without."""
    return not np.any((values < 1000) | (values >= 2200))


def decimals_for(spread: float) -> int:
    """Enough for three digits of the spread."""
    return max(2 - math.floor(math.log10(spread)), 0) if 0 < spread < math.inf else 0


def percent(share: float, letters: str | None = None, shade: int = 0, decimals: int = 0) -> Cell:
    """With a decimal at least where rounding would say "none" or "all" of some."""
    if 0.995 <= share < 1 - 1e-12:
        decimals = max(decimals, math.ceil(-math.log10(2 * (1 - share))) - 2, 1)
    elif 1e-12 <= abs(share) < 0.0095:
        decimals = max(decimals, 1)
    return Cell.of(share, decimals, percent=True, letters=letters, shade=shade)
