"""CHAID's tests.

The logarithms of p-values come from series of positive terms. The core uses other formulas.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from bosket._typing import Booleans, Floats

# The categories of a group, ascending. Missing is the category infinity.
Group: TypeAlias = list[float]


@dataclass(frozen=True)
class Predictor:
    """One column in one node, with each row's target, frequency and weight."""

    x: Floats
    y: NDArray[Any]
    frequency: Floats
    weight: Floats
    likelihood_ratio: bool
    scores: Sequence[float] = ()  # of the classes, if they are ordered

    def size(self, group: Group) -> float:
        return float(self.frequency[np.isin(self.x, group)].sum())

    def log_p(self, groups: Sequence[Group]) -> float:
        return self.test(groups)[0]

    def test(self, groups: Sequence[Group]) -> tuple[float, float, float, float]:
        """log p, the statistic, and its two degrees of freedom."""
        members = [np.isin(self.x, group) for group in groups]
        return self._f_test(members) if self.y.dtype.kind == "f" else self._chi_square(members)

    def _chi_square(self, members: list[Booleans]) -> tuple[float, float, float, float]:
        classes = np.unique(self.y[np.any(members, axis=0)])
        counts, weights = (
            np.array([[each[rows & (self.y == k)].sum() for k in classes] for rows in members])
            for each in (self.frequency, self.weight)
        )
        df = (len(members) - 1) * (len(classes) - 1)
        if df == 0:
            return 0, 0, 0, 0
        # Proportional fitting from one over each cell's mean weight. Equal weights take one round.
        expected = np.full(counts.shape, counts.sum() / weights.sum())
        np.divide(counts, weights, out=expected, where=counts > 0)
        for _ in range(1000):
            expected *= counts.sum(axis=0) / expected.sum(axis=0)
            expected *= (scale := counts.sum(axis=1) / expected.sum(axis=1))[:, None]
            if np.abs(scale - 1).max() <= 1e-14:
                break
        if self.scores:
            statistic = row_effects(counts, expected, np.array(self.scores)[classes])
            return log_chi_square_tail(statistic, len(members) - 1), statistic, len(members) - 1, 0
        excess = counts - expected
        if self.likelihood_ratio:  # the excesses sum to zero, and keep the terms from cancelling
            logs = np.log1p(np.where(counts > 0, excess / expected, 0))
            statistic = 2 * np.sum(counts * logs - excess)
        else:
            statistic = np.sum(excess**2 / expected)
        return log_chi_square_tail(statistic, df), statistic, df, 0

    def _f_test(self, members: list[Booleans]) -> tuple[float, float, float, float]:
        everyone, w = np.any(members, axis=0), self.weight
        y = self.y - np.average(self.y, weights=w)
        mean = np.average(y[everyone], weights=w[everyone])
        between = within = 0.0
        for rows in members:
            own = np.average(y[rows], weights=w[rows])
            between += w[rows].sum() * (own - mean) ** 2
            within += w[rows] @ (y[rows] - own) ** 2
        df, df_within = len(members) - 1, self.frequency[everyone].sum() - len(members)
        rounding = 1e-13 * (w[everyone] @ y[everyone] ** 2)
        if within <= rounding:
            statistic = math.inf if between > rounding else 0
        else:
            statistic = (between / df) / (within / df_within) if min(df, df_within) > 0 else 0
        return log_f_tail(statistic, df, df_within), statistic, df, df_within


def row_effects(counts: Floats, expected: Floats, scores: Floats) -> float:
    """The likelihood ratio of Goodman's (1979) row effects model to independence.

    It is a Poisson regression of the counts on group, class, and each group's slope on the scores,
    fitted by Newton's method from the counts that independence expects.
    """
    groups = np.eye(len(counts)).repeat(len(scores), axis=0)
    classes = np.tile(np.eye(len(scores)), (len(counts), 1))
    design = np.hstack([groups, classes, groups * (classes @ (scores - scores.mean()))[:, None]])
    seen, fitted, gain = counts.ravel(), expected.ravel(), 0.0
    for _ in range(200):
        roots = np.sqrt(np.maximum(fitted, 1e-20 * seen.sum()))
        step = design @ np.linalg.lstsq(design * roots[:, None], (seen - fitted) / roots, 1e-9)[0]
        trials = step / 2.0 ** np.arange(30)[:, None]
        with np.errstate(all="ignore"):
            gains = np.nan_to_num(trials @ seen - np.expm1(trials) @ fitted, nan=-np.inf)
        if gains.max() <= 1e-14 * gain + 1e-18 * seen.sum():
            break
        fitted, gain = fitted * np.exp(trials[gains.argmax()]), gain + gains.max()
    return 2 * gain


def _log_series(ratio: Callable[[int], float]) -> float:
    """The logarithm of 1 + r(0) + r(0) r(1) + ..., for ratios that end up below 1."""
    term, total, n = 1.0, 1.0, 0
    while term > 1e-17 * total:
        term *= ratio(n)
        total += term
        n += 1
    return math.log(total)


def log_chi_square_tail(statistic: float, df: int) -> float:
    """Going from a to a + 1 adds x^a e^-x / a! to the tail, where a = df / 2, x = statistic / 2."""
    x = statistic / 2
    if x <= 0 or df <= 0:
        return 0
    steps = [df / 2 - 1 - at for at in range(df // 2)]
    logs = [a * math.log(x) - x - math.lgamma(a + 1) for a in steps]
    if df % 2 and x < 600:
        logs.append(math.log(math.erfc(math.sqrt(x))))
    elif df % 2:
        asymptotic = sum(
            math.prod((1 - 2 * k) / (2 * x) for k in range(1, n + 1)) for n in range(9)
        )
        logs.append(-x - math.log(math.pi * x) / 2 + math.log(asymptotic))
    return min(max(logs) + math.log(math.fsum(math.exp(each - max(logs)) for each in logs)), 0)


def log_f_tail(statistic: float, df: float, df_within: float) -> float:
    if statistic <= 0 or statistic == math.inf:
        return -math.inf if statistic > 0 else 0
    a, b = df_within / 2, df / 2
    x, y = a / (a + b * statistic), b * statistic / (a + b * statistic)

    def log_incomplete_beta(a: float, b: float, x: float, y: float) -> float:
        log_beta = math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
        factor = a * math.log(x) + b * math.log(y) - math.log(a) - log_beta
        return factor + _log_series(lambda n: (a + b + n) / (a + 1 + n) * x)

    if y > (b + 1) / (a + b + 2):
        return log_incomplete_beta(a, b, x, y)
    return math.log1p(-math.exp(log_incomplete_beta(b, a, y, x)))


def stirling(n: int, k: int) -> int:
    """The ways to part n things into k groups. Python's integers keep the alternating sum exact."""
    total: int = sum((-1) ** i * math.comb(k, i) * (k - i) ** n for i in range(k + 1))
    return total // math.factorial(k)
