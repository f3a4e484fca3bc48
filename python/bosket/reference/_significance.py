"""Natural logarithms of p-values, from series of positive terms. The core uses other formulas."""

import math
from collections.abc import Callable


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
