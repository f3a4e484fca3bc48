"""From a model's *answers* (class shares or means, output after output) to predictions."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bosket._typing import Floats

# Class shares this close are tied, and the first class wins.
ROUNDING = 1e-12


def first_largest(shares: Floats, slack: float) -> NDArray[np.intp]:
    """For each row, the first column that is within `slack` of the largest."""
    if len(shares) == 1:
        return np.asarray((shares >= max(shares[0].tolist()) - slack).argmax(axis=1))
    # NumPy finds the maximum of short rows slowly, its place faster, and that of long columns fast.
    if len(shares) < 64 * shares.shape[1]:
        top = shares[np.arange(len(shares)), shares.argmax(axis=1)]
        return np.asarray((shares >= (top - slack)[:, None]).argmax(axis=1))
    columns = np.ascontiguousarray(shares.T)
    least, is_beaten = columns.max(axis=0) - slack, np.ones(len(shares), bool)
    winners = np.zeros(len(shares), np.intp)
    for column in columns[:-1]:
        is_beaten &= column < least
        winners += is_beaten
    return winners


def merits(shares: Floats, costs: Floats | None) -> Floats:
    """What a prediction maximises: a class's share, or else how little it is expected to cost."""
    return shares if costs is None else -shares @ (costs / (costs.max() or 1))


def by_output(answers: Floats, classes: list[NDArray[Any]]) -> list[Floats]:
    if len(classes) == 1:
        return [answers]
    return np.split(answers, np.cumsum([*map(len, classes)])[:-1], axis=-1)


def decide(answers: Floats, classes: list[NDArray[Any]], slack: float = ROUNDING) -> NDArray[Any]:
    if not classes:
        return answers[:, 0] if answers.shape[1] == 1 else answers
    pairs = zip(classes, by_output(answers, classes), strict=True)
    labels = [own[first_largest(shares, slack)] for own, shares in pairs]
    return labels[0] if len(labels) == 1 else np.column_stack(labels)
