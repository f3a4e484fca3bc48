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

    def squares(self) -> float:
        return float(np.sum(self.w @ (self.Y - self.means()) ** 2))

    def risk(self) -> float:
        """The impurity times the weight. On class marks, the variance is Gini's index."""
        if self.measure == "variance":
            return self.squares()
        logarithm = np.log2 if self.measure == "entropy" else np.log
        ratios = np.divide(self.Y, self.means(), out=np.ones_like(self.Y), where=self.Y > 0)
        return float(np.sum(self.w @ (self.Y * logarithm(ratios))))

    def slack(self) -> float:
        """Gains closer than this differ by rounding alone."""
        if self.of_classes:
            return 1e-12 * float(self.w.sum())
        return 1e-12 * (
            self.squares() if self.measure == "variance" else float(np.sum(self.w @ self.Y))
        )
