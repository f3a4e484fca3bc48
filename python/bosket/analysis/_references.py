"""Data like the user's, but without clusters."""

from collections.abc import Iterator
from statistics import NormalDist

import numpy as np

from bosket._typing import Booleans, Floats

_normal_score = np.vectorize(NormalDist().inv_cdf, otypes=[np.float64])
_normal_share = np.vectorize(NormalDist().cdf, otypes=[np.float64])

# A column with no more values than this is a scale, and stays one.
_FEW_VALUES = 10


def uniform_box(rows: Floats, random: np.random.RandomState) -> Floats:
    """Uniform over the rows' box along their principal axes (Tibshirani et al. 2001)."""
    centred = rows - rows.mean(axis=0)
    axes = np.linalg.svd(centred, full_matrices=False)[2]
    scores = centred @ axes.T
    return np.asarray(random.uniform(scores.min(axis=0), scores.max(axis=0), scores.shape) @ axes)


class OneCloud:
    """Rows with the same skew, tails, correlations and missing values, but a single peak.

    Shuffling each column would call any correlated cloud clustered, and miss clusters that show in
    one column. A uniform box would call any skewed cloud clustered. So ordered columns get a
    Gaussian copula, and margins whose dips are filled in (after Helgeson, Vock and Bair 2021).
    Nominal columns are shuffled, and the dummies of one are shuffled together.
    """

    def __init__(
        self, rows: Floats, weights: Floats | None, nominal: Booleans, asymmetric: Booleans
    ) -> None:
        self._rows, self._missing, self._asymmetric = rows, np.isnan(rows), asymmetric
        weights = np.ones(len(rows)) if weights is None else weights
        scores = np.zeros(rows.shape)
        self._margins, self._steps = [], np.zeros(rows.shape[1])
        self._dummies, self._chances = [*_dummy_sets(rows, ~nominal)], weights / weights.sum()
        for at, known in enumerate(~self._missing.T):
            values, places = np.unique(rows[known, at], return_inverse=True)
            shares = np.bincount(places, weights[known]) / weights[known].sum()
            middles = np.clip(shares.cumsum() - shares / 2, 1e-9, 1 - 1e-9)
            if not nominal[at]:
                scores[known, at] = _normal_score(middles)[places]
            if nominal[at] or len(values) < 2:
                self._margins.append((values, shares.cumsum(), False))
            elif len(values) <= _FEW_VALUES:
                self._margins.append(_filled_scale(values, shares))
            else:
                self._margins.append(_unimodal(values, middles))
                self._steps[at] = _lattice_step(values)

        scores -= np.average(scores, axis=0, weights=weights)
        scores *= np.sqrt(weights)[:, None]
        _, spreads, axes = np.linalg.svd(scores, full_matrices=False)
        factor = spreads[:, None] * axes
        lengths = np.linalg.norm(factor, axis=0)
        self._factor = factor / np.where(lengths > 0, lengths, 1)
        self._independent = nominal

    def draw(self, random: np.random.RandomState) -> Floats:
        count, _ = self._missing.shape
        normal = random.normal(size=(count, len(self._factor))) @ self._factor
        normal[:, self._independent] = random.normal(size=(count, self._independent.sum()))
        ranks = _normal_share(normal)
        rows = np.full(normal.shape, np.nan)
        for at, (values, levels, smooth) in enumerate(self._margins):
            if smooth:
                rows[:, at] = np.interp(ranks[:, at], levels, values)
            elif len(values):
                rows[:, at] = values[np.searchsorted(levels[:-1], ranks[:, at])]
            if step := self._steps[at]:
                rows[:, at] = values[0] + step * np.rint((rows[:, at] - values[0]) / step)
        for columns in self._dummies:
            rows[:, columns] = self._rows[random.choice(count, count, p=self._chances), columns]
        rows[self._missing] = np.nan
        # Two rows that say nothing but no have no distance, so such rows stay as they were.
        is_silent = (self._missing | (self._asymmetric & (rows == 0))).all(axis=1)
        return np.where(is_silent[:, None], self._rows, rows)


def _dummy_sets(rows: Floats, eligible: Booleans) -> Iterator[slice]:
    """Runs of columns, scaled or not, of which no two are on in one row. A gap may hold a mean."""
    is_on = rows == rows.max(axis=0)
    is_between = (rows > rows.min(axis=0)) & ~is_on
    is_mean = np.isclose(rows, rows.mean(axis=0), atol=1e-9)
    is_dummy = (
        eligible & is_on.any(axis=0) & ~is_on.all(axis=0) & ~(is_between & ~is_mean).any(axis=0)
    )
    begin = 0
    while begin < rows.shape[1]:
        end, taken = begin, np.zeros(len(rows), bool)
        while end < rows.shape[1] and is_dummy[end] and not (taken & is_on[:, end]).any():
            taken, end = taken | is_on[:, end], end + 1
        if end - begin > 1:
            yield slice(begin, end)
        begin = max(end, begin + 1)


def _lattice_step(values: Floats) -> float:
    """Of distinct values that ascend by multiples of one step, as counts do; else 0."""
    gaps = np.diff(values)
    if gaps.max() / 1e6 > (step := float(gaps.min())):
        return 0.0
    return step if np.allclose(gaps / step, np.rint(gaps / step), 0, 1e-6) else 0.0


def _filled_scale(values: Floats, shares: Floats) -> tuple[Floats, Floats, bool]:
    """A scale of a few steps with its dips filled in, the unused whole steps included."""
    if (values == values.round()).all() and np.ptp(values) <= 2 * _FEW_VALUES:
        shares = np.bincount((values - values[0]).astype(int), shares).astype(np.float64)
        values = values[0] + np.arange(len(shares))
    filled = np.minimum(np.maximum.accumulate(shares), np.maximum.accumulate(shares[::-1])[::-1])
    return values, filled.cumsum() / filled.sum(), False


def _unimodal(values: Floats, levels: Floats) -> tuple[Floats, Floats, bool]:
    """The quantiles of the nearest density that falls away on both sides of one peak."""
    # Fortieths of the mass, and finer steps in the tails. Single values would make a spike.
    tail = np.geomspace(1 / 1280, 1 / 80, 5)
    steps = np.concatenate([[0.0], tail, np.arange(1, 40) / 40, 1 - tail[::-1], [1.0]])
    values, levels = np.interp(steps, levels, values), steps
    peak = 3 + int(((values[6:] - values[:-6]) / (levels[6:] - levels[:-6])).argmin())
    left = _concave_majorant(-values[peak::-1], -levels[peak::-1])
    right = _concave_majorant(values[peak:], levels[peak:])
    corners = [peak - at for at in reversed(left)] + [peak + at for at in right[1:]]
    return values[corners], levels[corners], True


def _concave_majorant(values: Floats, levels: Floats) -> list[int]:
    """The corners of the least concave majorant of levels over values (Grenander 1956)."""
    x, y = values.tolist(), levels.tolist()
    corners: list[int] = []
    for at in range(len(x)):
        while len(corners) > 1:
            a, b = corners[-2:]
            if (y[b] - y[a]) * (x[at] - x[b]) > (y[at] - y[b]) * (x[b] - x[a]):
                break
            corners.pop()
        corners.append(at)
    return corners
