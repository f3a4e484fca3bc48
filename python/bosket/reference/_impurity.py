"""The impurity of a node's rows, by its definition."""

from dataclasses import dataclass, replace

import numpy as np

from bosket._data import Target
from bosket._typing import Booleans, Floats, Integers


@dataclass(frozen=True)
class Cases:
    """The rows of a node. Y has a column for each class, which marks it, or for each output."""

    Y: Floats
    w: Floats
    measure: str
    of_classes: bool
    outputs: int
    bounds: tuple[float, float] = -np.inf, np.inf  # on the prediction, under monotonic constraints

    @classmethod
    def of(cls, target: Target, rows: Integers, w: Floats, measure: str) -> "Cases":
        y = target.values[rows]
        Y = (y[:, :, None] == np.arange(target.width)).any(axis=1) * 1.0 if target.classes else y
        return cls(Y, w, measure, bool(target.classes), y.shape[1])

    def __getitem__(self, which: Booleans) -> "Cases":
        return replace(self, Y=self.Y[which], w=self.w[which])

    def means(self) -> Floats:
        origin = 0 if self.of_classes else self.Y[0]
        return np.asarray(origin + self.w @ (self.Y - origin) / self.w.sum())

    def centers(self) -> Floats:
        """What has the least risk: the means, or for absolute error the medians."""
        if self.measure != "absolute_error":
            return self.means()
        return np.array([median(y, self.w) for y in self.Y.T])

    def values(self) -> Floats:
        """The centres, with a number or the second class's share kept within the bounds."""
        own = self.centers()
        if (held := np.clip(own[-1], *self.bounds)) == own[-1]:
            return own
        return np.array([1 - held, held] if self.of_classes else [held])

    def squares(self) -> float:
        return float(np.sum(self.w @ (self.Y - self.means()) ** 2))

    def risk(self) -> float:
        """The impurity times the weight. On class marks, the variance is Gini's index."""
        if self.measure == "variance":
            return self.squares()
        if self.measure == "absolute_error":
            return float(np.sum(self.w @ np.abs(self.Y - self.centers())))
        logarithm = np.log2 if self.measure == "entropy" else np.log
        ratios = np.divide(self.Y, self.means(), out=np.ones_like(self.Y), where=self.Y > 0)
        return float(np.sum(self.w @ (self.Y * logarithm(ratios))))

    def slack(self) -> float:
        """Gains closer than this differ by rounding alone."""
        if self.of_classes:
            return 1e-12 * float(self.w.sum())
        return 1e-12 * (
            float(np.sum(self.w @ self.Y)) if self.measure == "poisson" else self.risk()
        )


def median(y: Floats, w: Floats) -> float:
    """Halfway between two values where the weights balance."""
    order = np.argsort(y)
    middle = np.searchsorted(np.cumsum(w[order]) / w.sum(), [0.5 - 1e-12, 0.5 + 1e-12])
    return float(y[order][middle].mean())
