"""The choice among the runs of EM: the likeliest start, and the candidate of lowest BIC."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from sklearn.exceptions import ConvergenceWarning

from bosket._warn import warn

Model = TypeVar("Model")

# Starts that reach one optimum differ by rounding, as do models that coincide.
ROUNDING = 1e-10
_FIRST_COUNTS = 10


@dataclass(frozen=True)
class Run(Generic[Model]):
    """Where EM ended from one start."""

    model: Model
    history: list[float]  # the mean log-likelihood before each M step
    converged: bool

    @property
    def lower_bound(self) -> float:
        return self.history[-1] if self.history else -math.inf

    def followed_by(self, more: "Run[Model]") -> "Run[Model]":
        return Run(more.model, self.history + more.history, self.converged or more.converged)

    def warn_unless_converged(self, max_iter: int) -> None:
        if not self.converged and max_iter > 0:
            message = f"EM did not converge in {max_iter} iterations. Raise max_iter or tol."
            warn(message, ConvergenceWarning)


@dataclass(frozen=True)
class Candidate(Generic[Model]):
    count: int  # of components or classes
    run: Run[Model] | None
    bic: float  # by which it is judged; NaN passes it over
    entries: dict[str, Any]  # its row of `candidates_`
    note: str = ""


def likeliest(runs: Sequence[Run[Model]], margins: Sequence[float] | None = None) -> Run[Model]:
    """A later run must beat the earlier ones by its margin."""
    best = runs[0]
    for run, margin in zip(runs, margins or [ROUNDING] * len(runs), strict=True):
        if run.lower_bound > best.lower_bound + margin:
            best = run
    return best


def search_counts(
    judge: Callable[[range], list[Candidate[Model]]], most: int
) -> list[Candidate[Model]]:
    """The candidates of 1 to 10 components, and of more while the last are best."""
    candidates = judge(range(1, min(_FIRST_COUNTS, most) + 1))
    while lowest_bic(candidates).count == (last := candidates[-1].count) < most:
        candidates += judge(range(last + 1, last + 2))
    return candidates


def lowest_bic(candidates: Sequence[Candidate[Model]]) -> Candidate[Model]:
    """The first of equals; or, if all are passed over, the first that could be fitted."""
    judged = [each for each in candidates if not math.isnan(each.bic)]
    if not judged:
        return next((each for each in candidates if each.run), candidates[0])
    lowest = min(each.bic for each in judged)
    return next(each for each in judged if each.bic <= lowest + ROUNDING * abs(lowest))


def tabulated(candidates: Sequence[Candidate[Model]]) -> dict[str, list[Any]]:
    chosen = lowest_bic(candidates)

    def note(each: Candidate[Model]) -> str:
        is_settled = each.run is None or each.run.converged
        return "chosen" if each is chosen else each.note or ("" if is_settled else "not converged")

    table = {name: [each.entries[name] for each in candidates] for name in chosen.entries}
    return table | {"note": [*map(note, candidates)]}


def bic(n_parameters: int, log_likelihood: float, count: float) -> float:
    """Schwarz's criterion for so many observations; lower is better."""
    return n_parameters * math.log(count) - 2 * log_likelihood
