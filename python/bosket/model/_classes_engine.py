"""What latent classes ask of an engine, and the core's answers."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol, TypeAlias

from bosket import _core
from bosket._typing import Floats, Integers, Reals

Estimates: TypeAlias = tuple[Floats, Floats, Floats, Floats]


class Classes(NamedTuple):
    """Each matrix has a column for each class."""

    weights: Floats
    probabilities: Floats  # a row for each level of each question; one of zeros counts as missing
    means: Floats  # a row for each numeric column
    variances: Floats


class Prior(NamedTuple):
    """What the M step adds to the rows of each class, so that no estimate reaches zero."""

    level_counts: Floats
    rows: float  # in each numeric column,
    squares: Floats  # with this sum of squared deviations


class Encoded(NamedTuple):
    codes: Integers  # a column for each question; -1 is missing
    levels: list[int]  # the number that each question has
    numbers: Reals  # NaN is missing


class Answers(Protocol):
    """The E and M steps on weighted rows."""

    def em_each(
        self, starts: Sequence[Classes], prior: Prior, max_iter: int, tolerance: float, /
    ) -> list[tuple[Estimates, list[float], bool]]:
        """Also the mean log-likelihood before each M step, and whether it has settled."""

    def posterior(self, classes: Classes, /) -> tuple[Floats, Floats]:
        """Each row's log-likelihood, and its probability of each class."""


class ClassesEngine(Protocol):
    def answers(self, table: Encoded, weights: Floats | None, /) -> Answers: ...


class CoreClasses:
    def answers(self, table: Encoded, weights: Floats | None) -> Answers:
        return _core.Answers(*table, weights)
