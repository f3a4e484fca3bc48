"""Numbers as a client reads them."""

import math
from typing import Self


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
        letters: str | None = None,
        shade: int = 0,
    ) -> Self:
        number = f"{value:z,.{decimals}{'%' if percent else 'f'}}" if math.isfinite(value) else ""
        cell = cls(f"{number} {letters or ''}".strip())
        cell.value, cell.number, cell.letters, cell.shade = float(value), number, letters, shade
        cell.pattern = f"#,##0.{'0' * decimals}".rstrip(".") + "%" * percent
        return cell


def decimals_for(spread: float) -> int:
    """Enough for three digits of the spread."""
    return max(2 - math.floor(math.log10(spread)), 0) if 0 < spread < math.inf else 0


def percent(share: float, letters: str | None = None, shade: int = 0, decimals: int = 0) -> Cell:
    """With a decimal at least where rounding would say "none" or "all" of some."""
    is_extreme = 1e-12 <= abs(share) < 0.0095 or 0.995 <= share < 1 - 1e-12
    decimals = max(decimals, int(is_extreme))
    return Cell.of(share, decimals, percent=True, letters=letters, shade=shade)
