"""What a column's histogram says of a peak: how far it reaches, and whether it is a cluster."""

import math
from collections.abc import Iterable

import numpy as np

from bosket._typing import Floats, Reals


def above_chance(expected: float) -> float:
    """A count that chance seldom exceeds."""
    return expected + 2 * math.sqrt(expected) + 1


def without_far_outliers(values: Reals) -> tuple[float, float]:
    """The range of the values that lie within a width of their middle 98%."""
    sample = values[:: 1 + len(values) // 5000]
    low, high = (float(np.quantile(sample, q, method="nearest")) for q in (0.01, 0.99))
    if low < high:
        exact = values.astype(np.float64)
        values = exact[(exact >= low - (high - low)) & (exact <= high + (high - low))]
    return float(values.min()), float(values.max())


def is_central_mass(rows: Reals, dims: Iterable[int], size: int, expected: float) -> bool:
    """Whether a cluster is just the middle of columns that each form one smooth hump.

    It has `size` rows, and would have `expected` if those columns were independent.
    """
    return size < 1.5 * expected and all(is_unimodal(rows[:, dim]) for dim in dims)


def is_unimodal(column: Reals) -> bool:
    """Whether its histogram has neither a valley nor a spike."""
    ordered = np.sort(column).astype(np.float64)
    counts = np.diff(np.searchsorted(ordered, _edges(ordered, 20)))
    envelope = np.minimum(np.maximum.accumulate(counts), np.maximum.accumulate(counts[::-1])[::-1])
    has_valley = (envelope - counts > 3.5 * np.sqrt(envelope + counts)).any()
    top = int(counts.argmax())
    beside = [counts[at] for at in (top - 2, top + 2) if 0 <= at < len(counts)]
    # A skewed column falls steeply from its end.
    is_spike = counts[top] > (1.5 if len(beside) == 2 else 4) * above_chance(max(beside, default=0))
    return not (has_valley or is_spike)


def peak_extent(ordered: Floats, low: float, high: float) -> tuple[float, float]:
    """A peak's range with its slopes, down to the column's background or to a valley."""
    edges = _edges(ordered, 25)
    floor = above_chance(float(np.quantile(np.diff(np.searchsorted(ordered, edges)), 0.15)))

    def slope_end(end: float, step: float) -> float:
        before = math.inf
        for _ in edges:
            count = int(
                np.ptp(np.searchsorted(ordered, [end, end + step], "right" if step > 0 else "left"))
            )
            if not floor < count < before:
                break
            end, before = end + step, count
        return end

    return slope_end(low, edges[0] - edges[1]), slope_end(high, edges[1] - edges[0])


def lattice_step(ordered: Floats) -> float:
    """The least gap between values, which rounding makes wide; 0 for under four distinct ones."""
    gaps = np.diff(ordered)
    return float(gaps[gaps > 0].min()) if np.count_nonzero(gaps) >= 3 else 0


def _edges(ordered: Floats, count: int) -> Floats:
    """Of about so many equal bins over the middle 98%. Each spans equally many rounded values."""
    tail = len(ordered) // 100
    low, high, step = ordered[tail], ordered[-1 - tail], lattice_step(ordered)
    if step <= (high - low) / 1000:
        return np.linspace(low, np.nextafter(high, math.inf), count + 1)
    values = round((high - low) / step) + 1
    each = math.ceil(values / count)
    return np.asarray(low + step * (each * np.arange(math.ceil(values / each) + 1) - 0.5))
