"""The rows on which `recommend` tries its candidates, under each way to prepare the table."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bosket._data import (
    NOMINAL,
    Schema,
    open_table,
    read_table,
    read_weights,
    row_frequencies,
)
from bosket._distance import EUCLIDEAN
from bosket._nearest import CoreNeighbors
from bosket._typing import Data, Floats, Integers, Reals
from bosket.hierarchy import linkage
from bosket.prepare import FEW_VALUES, Prepare
from bosket.prepare._columns import without_rare_levels
from bosket.spectral import SpectralClustering

LEAST_ROWS = 20
MOST_NEIGHBORS = 10
MOST_EIGENVECTORS = 20
# Thin shapes need many rows, and in the few columns where they occur many rows are cheap.
_TRIAL_ROWS, _TRIAL_ROWS_OF_SHAPES = 2000, 10_000
_ROWS_A_CLUSTER = 20
_SCALINGS: list[dict[str, Any]] = [
    {},
    {"log": False},
    {"scale": "range", "log": False},
    {"scale": "local"},
]
_ALIKE = 0.08  # two scalings are one if no column's share of the spread differs by more


@dataclass(frozen=True, eq=False)
class Scaling:
    """The sample as one `Prepare` gives it, with what the candidates and the measures share."""

    prepare: Prepare
    rows: Floats

    @cached_property
    def ward(self) -> Floats:
        return linkage(self.rows, "ward")

    @cached_property
    def distinct(self) -> tuple[Integers, Integers]:
        """The first of each set of equal rows, and each row's set. Copies would fill the graph."""
        keys = (self.rows + 0.0).view(f"V{self.rows[0].nbytes}").ravel()
        _, firsts, sets = np.unique(keys, return_index=True, return_inverse=True)
        order = np.argsort(firsts)
        return firsts[order], np.argsort(order)[sets]

    @cached_property
    def jittered(self) -> Floats:
        """The rows in which gaps are measured.

        Next to measurements, any column with few values would cut the rows into slices, whether it
        is related to the others or not. So its values are spread evenly over its smallest step.
        That spares the dummies of rare levels, whose noise would add up to more than the signal.
        """
        tallies = [np.unique(column, return_counts=True) for column in self.rows.T]
        steps = [
            np.diff(values).min()
            if len(values) <= FEW_VALUES and counts.max() < 0.9 * counts.sum()
            else 0
            for values, counts in tallies
        ]
        if all(len(values) <= FEW_VALUES for values, _ in tallies) or not any(steps):
            return self.rows
        return self.rows + np.random.RandomState(0).uniform(-0.5, 0.5, self.rows.shape) * steps

    @cached_property
    def points(self) -> Floats:
        return self.jittered[self.distinct[0]]

    @property
    def n_neighbors(self) -> int:
        return min(MOST_NEIGHBORS, max(len(self.points) // 4, 1))

    @cached_property
    def neighbors(self) -> tuple[Integers, Floats]:
        """Each point's nearest others, and the distances to them."""
        search = CoreNeighbors().search(EUCLIDEAN, self.points)
        nearest, distances = search(self.points, self.n_neighbors + 1)
        return nearest[:, 1:], np.maximum(distances[:, 1:], np.finfo(np.float32).tiny)

    @cached_property
    def radii(self) -> Floats:
        return np.asarray(self.neighbors[1].mean(axis=1))

    @cached_property
    def by_density(self) -> Integers:
        return np.argsort(self.radii, kind="stable")

    @cached_property
    def dimension(self) -> float:
        """Levina and Bickel's (2004) estimate, but at most 3: beyond that it is mostly noise."""
        distances = self.neighbors[1]
        return 1 / max(float(np.log(distances[:, -1:] / distances).mean()), 1 / 3)

    @cached_property
    def spectrum(self) -> SpectralClustering:
        """The lowest eigenvalues and eigenvectors of the points' neighbour graph."""
        return SpectralClustering(
            1,
            n_components=min(MOST_EIGENVECTORS, len(self.points) - 1),
            affinity="nearest_neighbors",
            n_neighbors=self.n_neighbors + 1,
            eigen_tol=0.01,
            n_init=1,
            random_state=0,
        ).fit(self.points)

    def resembles(self, other: "Scaling") -> bool:
        own, theirs = (
            (each.rows - each.rows.mean(axis=0)) / each.rows.std(axis=0).sum()
            for each in (self, other)
        )
        return bool(((own - theirs).std(axis=0) <= _ALIKE * own.std(axis=0)).all())


@dataclass(frozen=True, eq=False)
class Sample:
    table: Reals  # all rows, as the reader gives them
    schema: Schema
    all_weights: Floats | None
    order: Integers  # the rows that count, shuffled; the first are the sample
    scalings: list[Scaling]

    @classmethod
    def of(
        cls, X: Data, sample_weight: Data | None, most_clusters: int, random: np.random.RandomState
    ) -> "Sample":
        source = open_table(X)
        weights = read_weights(sample_weight, source.shape[0])
        given, schema = read_table(source, frequencies=row_frequencies(weights, "relative"))
        table, schema = without_rare_levels(given, schema)
        order = random.permutation(len(table))
        order = order if weights is None else order[weights[order] > 0]
        if len(order) < LEAST_ROWS:
            raise ValueError(f"recommend needs {LEAST_ROWS} rows, but n_samples={len(order)}.")
        if weights is not None:
            weights = weights / weights[order].mean()

        counted = table if len(order) == len(table) else table[np.sort(order)]
        prepares = [Prepare(**settings)._learn(counted, schema) for settings in _SCALINGS]
        has_shapes = len(prepares[0].get_feature_names_out()) <= 3
        size = _TRIAL_ROWS_OF_SHAPES if has_shapes else _TRIAL_ROWS
        size = max(size, _ROWS_A_CLUSTER * most_clusters)
        if schema.has_missing.any():
            kept = prepares[0]._kept
            gaps: Any = np.isnan(given)[:, [*kept]]
            gaps &= [each["role"] != "tick box" for each in kept.values()]
            order = order[~gaps.all(axis=1)[order]]
            # Filled gaps line rows up on a column's mean, where they would pass for a cluster.
            has_gap = gaps.any(axis=1)[order]
            complete = int(np.count_nonzero(~has_gap))
            if complete >= max(min(len(order) / 2, size), LEAST_ROWS, most_clusters + 1):
                order, size = order[np.argsort(has_gap, kind="stable")], min(size, complete)
        rows = table[order[:size]]
        scalings: list[Scaling] = []
        for prepare in prepares:
            scaling = Scaling(prepare, prepare._apply(rows))
            if len(scaling.points) < 2:
                raise ValueError("Nearly all rows of X are equal. Drop the copies.")
            if not any(map(scaling.resembles, scalings)):
                scalings.append(scaling)
        return cls(table, schema, weights, order, scalings)

    def __len__(self) -> int:
        return len(self.scalings[0].rows)

    def weights_of(self, rows: Integers) -> Floats | None:
        return None if self.all_weights is None else self.all_weights[rows]

    @cached_property
    def weights(self) -> Floats:
        given = self.weights_of(self.order[: len(self)])
        return np.ones(len(self)) if given is None else given

    @property
    def n_columns(self) -> int:
        return int(self.scalings[0].rows.shape[1])

    @property
    def has_shapes(self) -> bool:
        """Whether the columns are so few that rows fill them, and densities can be measured."""
        return self.n_columns <= 3 and not self.nominal

    @cached_property
    def kept(self) -> list[int]:
        """The positions in the table of the columns that `Prepare` keeps."""
        return [*self.scalings[0].prepare._kept]

    @cached_property
    def levels(self) -> dict[int, int]:
        """How many, for those of the kept columns that have levels."""
        known = self.schema.levels
        return {place: max(len(known[at]), 2) for place, at in enumerate(self.kept) if at in known}

    @cached_property
    def nominal(self) -> list[int]:
        return [place for place in self.levels if self.schema.kinds[self.kept[place]] == NOMINAL]

    @cached_property
    def has_answers(self) -> bool:
        """Whether it has levels, or mostly rating scales."""
        columns = self.table[self.order[: len(self)]][:, self.kept].T
        few = [len(np.unique(column[~np.isnan(column)])) <= FEW_VALUES for column in columns]
        return bool(self.levels) or 2 * sum(few) > len(few)

    @cached_property
    def coded(self) -> Scaling:
        """For the methods that take levels and gaps themselves."""
        prepare = Prepare(None, encode=False)._learn(self.table, self.schema)
        return Scaling(prepare, prepare._apply(self.table[self.order[: len(self)]]))

    def affords(self, share: float = 1) -> bool:
        """Whether a method that searches for neighbours manages all rows in about a minute."""
        return len(self.table) <= share * (200_000 if self.n_columns > 8 else 5_000_000)
