"""What `crosscheck` returns."""

import textwrap
from dataclasses import dataclass
from typing import Any

import numpy as np

# Real numbers agree if they are this close, relative to the largest of their kind.
TOLERANCE = 1e-9


@dataclass(frozen=True)
class Comparison:
    """One result of both sides. `difference` is the largest, or the count of unequal entries."""

    name: str
    agree: bool
    difference: float
    detail: str


def compare(name: str, found: Any, expected: Any, tolerance: float = TOLERANCE) -> Comparison:
    found, expected = np.asarray(found), np.asarray(expected)
    if found.shape != expected.shape:
        return Comparison(name, False, np.inf, f"shape {found.shape} against {expected.shape}")
    unequal = (found != expected) & ((found == found) | (expected == expected))
    if not unequal.any():
        return Comparison(name, True, 0, "identical")
    if expected.dtype.kind != "f":
        count = int(unequal.sum())
        return Comparison(name, False, count, f"{count:,} of {expected.size:,} entries")
    difference = float(np.abs(found[unequal] - expected[unequal]).max())
    size = np.abs(expected[np.isfinite(expected)]).max(initial=0)
    agree = bool(difference <= tolerance * size)
    return Comparison(name, agree, difference, f"largest difference {difference:.2g}")


def holds(name: str, truths: Any) -> Comparison:
    """A condition that each of some rows, nodes or clusters must meet."""
    truths = np.asarray(truths, bool)
    if failures := int(np.count_nonzero(~truths)):
        return Comparison(name, False, failures, f"fails for {failures:,} of {truths.size:,}")
    return Comparison(name, True, 0, "holds")


@dataclass(frozen=True, repr=False)
class Report:
    """The result of `crosscheck`.

    Attributes
    ----------
    agree : bool or None
        Whether everything agrees; None if nothing differs but the comparison is inconclusive.
    comparisons : tuple
        Each result that was compared with the twin's, with its `name`, `agree` and `difference`.
    facts : tuple
        The same for what was recomputed for the fitted model.
    inconclusive : str or None
        Why the comparison shows nothing, if so.
    shared : str
        What both sides share, and is therefore not checked.
    """

    estimator: str
    rows: str
    comparisons: tuple[Comparison, ...]
    inconclusive: str | None
    facts: tuple[Comparison, ...]
    full_size: str  # what was done about the fitted model
    shared: str

    @property
    def agree(self) -> bool | None:
        """True or False; None if nothing differs, but the comparison shows nothing."""
        if not all(each.agree for each in self.comparisons + self.facts):
            return False
        return None if self.inconclusive else True

    def __bool__(self) -> bool:
        return bool(self.agree)

    def __repr__(self) -> str:
        if not all(each.agree for each in self.comparisons):
            verdict = "DISAGREES with its twin"
        elif self.agree is False:
            verdict = "DISAGREES with the definition, though a new fit agrees with its twin"
        elif self.inconclusive:
            verdict = f"is inconclusive, as {self.inconclusive},"
        else:
            verdict = "agrees with its twin"
        lines = [f"{self.estimator} {verdict} on {self.rows}", *_listed(self.comparisons)]
        lines += [self.full_size, *_listed(self.facts)] if self.full_size else []
        if not all(each.agree for each in self.facts):
            lines.append("This presumes the rows, the order and the sample_weight of its fit.")
        return "\n".join([*lines, *textwrap.wrap(f"Shared, and so not checked: {self.shared}", 88)])


def _listed(comparisons: tuple[Comparison, ...]) -> list[str]:
    width = max((len(each.name) for each in comparisons), default=0)
    return [
        f"  {each.name:{width}}  {'' if each.agree else 'DIFFERS: '}{each.detail}"
        for each in comparisons
    ]
