"""What `crosscheck` needs to know of a method, and the tools with which it recomputes facts."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np

from bosket._check._report import Comparison, compare
from bosket._data import read_weights
from bosket._distance import Distance, Measurable
from bosket._estimator import Estimator
from bosket._typing import Data, Floats, Integers, Rows, is_sparse
from bosket.reference._distances import distances

Model = TypeVar("Model", bound=Estimator)

CHECKS: dict[type[Estimator], "Check[Any]"] = {}

# The terms that NumPy adds up in about a second.
BUDGET = 2e8


@dataclass(frozen=True)
class Evidence:
    """The table that a model was fitted on, as the user gave it."""

    X: Data
    y: Data | None
    sample_weight: Data | None
    n_rows: int
    random: np.random.Generator

    @property
    def weights(self) -> Floats:
        given = read_weights(self.sample_weight, self.n_rows)
        return np.ones(self.n_rows) if given is None else given

    def pick(self, among: int, cost: float = 1, most: int = 200) -> Integers:
        """Some numbers below `among`, in order: as many as `BUDGET` allows at that cost."""
        count = min(among, most, max(int(BUDGET / max(cost, 1)), 1))
        return np.sort(self.random.choice(among, count, replace=False))


class Check(ABC, Generic[Model]):
    """A subclass names its estimators: `class DbscanCheck(Check[DBSCAN], of=[DBSCAN])`."""

    # The fitted attributes to compare. Predictions on the training rows are compared as well.
    compared: ClassVar[tuple[str, ...]] = ()
    # For results that an iteration finds only so closely.
    tolerances: ClassVar[dict[str, float]] = {}
    # What the twin takes from the estimator's own code, beyond the reading of input.
    shared: ClassVar[str] = ""
    # Density methods are checked on a neighbourhood, since a random sample would thin the data.
    needs_neighborhood: ClassVar[bool] = False

    def __init_subclass__(cls, of: Iterable[type[Estimator]] = ()) -> None:
        super().__init_subclass__()
        CHECKS.update({estimator: cls() for estimator in of})

    @abstractmethod
    def facts(self, model: Model, evidence: Evidence) -> Iterator[Comparison]:
        """Samples of what the model claims, against the definition on the whole table."""

    def fitted_on(self, model: Model, evidence: Evidence) -> bool:
        """Whether the table can be the one that the model was fitted on."""
        return len(getattr(model, "labels_", ())) == evidence.n_rows

    def affordable_rows(self, model: Model, n_columns: int) -> int:
        """About how many rows the twin fits in a few seconds."""
        return int(min(5000, 30_000 / n_columns**0.5))

    def results(self, model: Model) -> dict[str, Any]:
        """What to compare of either side, by name."""
        return {name: getattr(model, name) for name in self.compared if hasattr(model, name)}

    def steps(self, model: Model, twin: Model, sample: Evidence) -> Iterator[Comparison]:
        """Each step of the fit on both sides from the same state, if rounding can part them."""
        return iter(())

    def shows_nothing(self, twin: Model) -> str | None:
        """Why agreement with this fitted twin would prove nothing, if that is so."""
        labels = getattr(twin, "labels_", None)
        return "every row is noise" if labels is not None and np.all(labels < 0) else None

    def left_open(self, twin: Model) -> tuple[str, ...]:
        """The results that the method's definition does not fix on these data."""
        return ()


def labels_are_predicted(model: Any, evidence: Evidence) -> Comparison:
    return compare("labels_ against predict(X)", model.labels_, model.predict(evidence.X))


@dataclass(frozen=True)
class Space:
    """The training rows that have a distance, measured by the twins' formulas."""

    distance: Distance
    part: Measurable

    @classmethod
    def of(cls, distance: Distance, model: Estimator, evidence: Evidence) -> "Space":
        rows = distance.read(evidence.X, model, reset=False, open_edges=True)
        return cls(distance, distance.measurable(rows))

    def __len__(self) -> int:
        return int(self.part.rows.shape[0])

    @property
    def cost(self) -> float:
        """Of one pair."""
        width = 1 if self.distance.precomputed else self.part.rows.shape[1]
        return 1000 if self.distance.function else 4 * width

    def own(self, values: Any) -> Any:
        """The entries for these rows, from those for the whole table."""
        return values if self.part.kept is None else values[self.part.kept]

    def between(self, some: Integers, others: Integers | None = None) -> Floats:
        """From some rows to others, or to all. A pair without an edge is at infinity."""
        rows, others = self.part.rows, np.arange(len(self)) if others is None else others
        if self.distance.precomputed:
            found = distances(self.distance, rows[some], rows)[:, others]
        else:
            blocks = np.array_split(others, 1 + len(others) * rows.shape[1] // 2**22)
            pairs = (_compact(self.distance, rows[some], rows[block]) for block in blocks)
            found = np.hstack([distances(self.distance, *pair) for pair in pairs])
        return np.where(some[:, None] == others, 0, np.where(np.isnan(found), np.inf, found))


def _compact(distance: Distance, rows: Rows, others: Rows) -> tuple[Rows, Rows]:
    """Sparse rows without the columns that are empty in all, which only Hamming's share counts."""
    if not (is_sparse(rows) and is_sparse(others)) or distance.name in ("hamming", "callable"):
        return rows, others
    used = np.union1d(np.append(rows.indices, [0]), others.indices)
    return rows[:, used], others[:, used]
