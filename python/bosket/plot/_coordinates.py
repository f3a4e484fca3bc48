"""Any table as numbers to draw, and axes that suit them."""

from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import SymmetricalLogLocator

from bosket._data import NOMINAL, Schema, rows_by_level, without_written_in
from bosket._typing import Floats, Reals

_MOST_DUMMIES = 30
# A tail is long if the middle half of the rows would take less than this share of the axis.
_LEAST_SHARE = 0.1


def with_dummies(rows: Reals, schema: Schema) -> tuple[Floats, list[str], Any]:
    """The columns, with a dummy for each of a nominal one's commonest levels; their titles, and
    the position of the column that each came from. Gaps stay."""
    rows, schema = without_written_in(rows, schema)
    columns, titles, origins = list[Floats](), list[str](), list[int]()
    for at in schema.usable.tolist():
        column, values = schema[at], rows[:, at].astype(np.float64)
        if (missing := np.isnan(values)).all():
            continue
        own = {column["title"]: values}
        if schema.kinds[at] == NOMINAL:
            counts = rows_by_level(values, len(column["levels"]))
            common = np.argsort(-counts, kind="stable")[
                : min(np.count_nonzero(counts), _MOST_DUMMIES)
            ]
            own = {
                f"{column['title']} = {column['levels'][level]}": np.where(
                    missing, np.nan, values == level
                )
                for level in np.sort(common).tolist()
            }
        columns += own.values()
        titles += own
        origins += [at] * len(own)
    if not columns:
        raise ValueError("X has no column with a value, so there is nothing to draw.")
    return np.column_stack(columns), titles, np.array(origins)


def centred(values: Floats, spreads: Floats) -> Floats:
    """In units of the spreads, with each column's mean at 0. Gaps stay."""
    return np.asarray((values - np.nanmean(values, axis=0)) / np.where(spreads > 0, spreads, 1))


def tame_tail(ax: Axes, name: Literal["x", "y"], values: Floats) -> str:
    """Make the axis "x" or "y" logarithmic if the values have a long tail; a note for its label."""
    low, high = np.quantile(values, [0.25, 0.75])
    sizes = abs(values[values != 0])
    if high - low >= _LEAST_SHARE * np.ptp(values) or sizes.max() < 10 * np.median(sizes):
        ax.locator_params(name, nbins=6)  # long numbers need the room
        return ""
    linear = 10 ** np.floor(np.log10(max(np.quantile(sizes, 0.1), sizes.max() / 1e6)))
    getattr(ax, f"set_{name}scale")("symlog", linthresh=linear)
    axis = getattr(ax, f"{name}axis")
    axis.set_major_locator(locator := SymmetricalLogLocator(base=10, linthresh=linear))
    locator.set_params(numticks=7)
    axis.set_major_formatter(lambda value, _: f"{value:,.12g}")
    return " (log scale)"
