"""A table of weighted numbers whose rows stay where they are."""

import functools
import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from bosket import _core
from bosket._data import (
    Schema,
    WeightTotals,
    as_array,
    header_of,
    match,
    read_rows,
    read_weights,
    record,
)
from bosket._distance import Distance
from bosket._estimator import Estimator
from bosket._typing import Floats, Reals
from bosket.distributed import _graph as graph
from bosket.distributed._graph import Collection, Lazy, Partition, Value
from bosket.distributed._order import fingerprint, is_matched_by_position, pinned, require_size


class Block(NamedTuple):
    """The rows of one partition, in the process that holds them."""

    rows: Reals
    weights: Floats | None
    first: int  # the number of its first row in the whole table
    notes: dict[str, Any] | None = None  # of a kept block: they may save work, and may get lost

    @property
    def masses(self) -> Floats:
        return np.ones(len(self.rows)) if self.weights is None else self.weights


class Kept:
    """A block that stays with its worker. When Dask moves or spills it, it loses its notes."""

    def __init__(self, block: Block, room_for_notes: int) -> None:
        self.block, self.room_for_notes = block._replace(notes={}), room_for_notes

    def __reduce__(self) -> tuple[Any, ...]:
        return Kept, (self.block._replace(notes=None), self.room_for_notes)

    def __sizeof__(self) -> int:
        return self.block.rows.nbytes + self.room_for_notes


@dataclass(frozen=True)
class Blocks:
    source: Collection
    parts: list[Lazy]
    pinned_parts: list[Lazy]  # for what must belong to the rows as they were first read
    sizes: list[int]
    weights: Sequence[Lazy | None]
    n_jobs: int | None
    changes: tuple[Callable[[Block], Block], ...] = ()  # made whenever a block is read
    are_kept: bool = False
    directional: bool = False  # rows of zeros have no direction, and so get no weight

    @classmethod
    def read(
        cls,
        X: Collection,
        sample_weight: Collection | None,
        estimator: Estimator,
        *,
        reset: bool = True,
    ) -> Self:
        """Check and count the rows, in one pass. The estimator records or compares the columns."""
        record_columns(X, estimator, reset=reset)
        parts, (sample_weight,) = graph.partitions_with(X, sample_weight)
        surveys = graph.compute(
            [graph.call(_survey, part, partition=at) for at, part in enumerate(parts)]
        )
        sizes, largest, fingerprints = map(list, zip(*surveys, strict=True))
        require_rows(sizes)
        read_rows([[max(largest)]], reset=reset)
        fixed, weights = pinned(parts, fingerprints), weights_beside(sample_weight, sizes)
        parts = fixed if is_matched_by_position(sample_weight) else parts
        return cls(X, parts, fixed, sizes, weights, estimator.n_jobs)

    def __len__(self) -> int:
        return sum(self.sizes)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), self.source.shape[1]

    def kept(self, notes_per_row: int) -> Self:
        """Blocks that are read once and can hold so many bytes of notes, if there is the room."""
        if not graph.has_room(len(self) * (8 * (self.shape[1] + 1) + notes_per_row)):
            return self
        kept = iter(graph.persist(self.map(lambda b: Kept(b, len(b.rows) * notes_per_row))))
        parts = [next(kept) if size else None for size in self.sizes]
        return replace(self, parts=parts, weights=[None] * len(parts), changes=(), are_kept=True)

    def changed(self, change: Callable[[Block], Block]) -> Self:
        return replace(self, changes=(*self.changes, change))

    def counted(self, weight_type: str) -> Self:
        """With the weights as numbers of observations, by one decision for all partitions."""
        if weight_type == "frequency" or not (
            self.changes or any(each is not None for each in self.weights)
        ):
            return self
        totals = self.reduce(lambda block: WeightTotals.of(block.masses), WeightTotals.pooled)
        scale = totals.observations_per_weight(weight_type)
        return self.changed(lambda block: Block(block.rows, block.masses * scale, block.first))

    def map(self, function: Callable[..., Any], *shared: Lazy) -> list[Lazy]:
        """A task for each partition that has rows: `function(block, *shared)`."""
        tasks, first, group = [], 0, graph.new_group("pass")
        for at, size in enumerate(self.sizes):
            if size:
                visit = functools.partial(
                    _visit, function, self.changes, self.directional, first, size
                )
                inputs = self.parts[at], self.weights[at], *shared
                tasks.append(
                    graph.call(visit, *inputs, n_jobs=self.n_jobs, partition=at, group=group)
                )
            first += size
        return tasks

    def reduce(
        self,
        function: Callable[[Block], Value],
        merge: Callable[[Value, Value], Value] = operator.add,
    ) -> Value:
        """One pass over the rows."""
        total: Value = graph.merged(self.map(function), merge)
        return total

    def draw(self, count: int, seed: Sequence[int], masses: Callable[[Block], Floats]) -> Floats:
        """Up to `count` distinct rows, drawn in proportion to their masses.

        Each row waits an exponential time at the rate of its mass, and the first to come are drawn.
        """

        def first_to_come(times: Floats, rows: Reals) -> tuple[Floats, Floats]:
            last = np.partition(times, count)[count] if len(times) > count else math.inf
            early = np.flatnonzero(times < last)
            early = early[np.argsort(times[early], kind="stable")]
            return times[early], rows[early].astype(np.float64)

        def arrivals(block: Block) -> tuple[Floats, Floats]:
            waits = -np.log1p(-uniforms(seed, block.first, len(block.rows)))
            with np.errstate(divide="ignore", invalid="ignore"):
                return first_to_come(np.log(waits) - np.log(masses(block)), block.rows)

        return self.reduce(
            arrivals, lambda a, b: first_to_come(np.append(a[0], b[0]), np.vstack([a[1], b[1]]))
        )[1]


def _survey(part: Partition) -> tuple[int, float, int]:
    largest = _core.largest_magnitude(_numbers(part)) if part.shape[0] else 0.0
    return part.shape[0], largest, fingerprint(part)


def _numbers(part: Partition) -> Reals:
    rows: Reals = read_rows(part, reset=False, accept_sparse=False)
    return rows


def _visit(
    function: Callable[..., Value],
    changes: Sequence[Callable[[Block], Block]],
    directional: bool,
    first: int,
    size: int,
    part: Partition,
    weights: Floats | None,
    *shared: Any,
) -> Value:
    if isinstance(part, Kept):
        block = part.block
    else:
        require_size(part.shape[0], size)
        block = Block(_numbers(part), weights, first)
        block = _with_directions(block) if directional else block
    for change in changes:
        block = change(block)
    return function(block, *shared)


def _with_directions(block: Block) -> Block:
    if not len(zeros := Distance("cosine").measurable(block.rows).dropped):
        return block
    rows, weights = block.rows.copy(), block.masses.copy()
    rows[zeros], weights[zeros] = 1, 0
    return block._replace(rows=rows, weights=weights)


def uniforms(seed: Sequence[int], first: int, count: int) -> Floats:
    """A random number for each of some rows, which does not depend on the partitions."""
    bits = np.random.PCG64(seed)
    bits.advance(first)
    return np.random.Generator(bits).random(count)


def record_columns(X: Collection, estimator: Estimator, *, reset: bool) -> None:
    graph.require_table(X)
    header = header_of(graph.header(X))
    if reset:
        record(estimator, Schema.of_numbers(header))
    elif match(header, estimator._schema_, estimator) is not None:
        raise ValueError("X must have the columns of the training table, in the same order.")


def require_rows(sizes: Sequence[int]) -> None:
    if not any(sizes):
        raise ValueError("X has no rows in any partition.")


def beside(values: Collection, sizes: Sequence[int], name: str) -> list[Lazy]:
    """A column or a few, lazy or in memory, as arrays that are cut where X is."""
    if isinstance(values, graph.Cut):
        return [graph.call(as_array, piece) for piece in values.pieces]
    ends = np.cumsum(sizes).tolist()
    if graph.is_lazy(values):
        pieces = [graph.call(as_array, piece) for piece in graph.partitions(values)]
        lengths: list[Any] = graph.stated_sizes(values, pieces)
        if math.isnan(sum(lengths)):
            lengths = graph.compute([graph.call(len, piece) for piece in pieces])
    else:
        values = np.atleast_1d(as_array(values))
        pieces = [graph.constant(piece) for piece in np.split(values, ends[:-1])]
        lengths = [*sizes[:-1], len(values) - sum(sizes[:-1])]
    if sum(lengths) != ends[-1]:
        raise ValueError(
            f"{name} has {sum(lengths):,} rows, but X has {ends[-1]:,}. If X is filtered, "
            "filter the frame first, and then take its columns."
        )
    if list(lengths) == list(sizes):
        return pieces

    starts, recut = np.cumsum([0, *lengths]), []
    for size, end in zip(sizes, ends, strict=True):
        low = min(np.searchsorted(starts, end - size, "right") - 1, len(pieces) - 1)
        high = max(np.searchsorted(starts, end), low + 1)
        wanted = slice(end - size - starts[low], end - starts[low])
        recut.append(graph.call(functools.partial(_joined, wanted), *pieces[low:high]))
    return recut


def _joined(wanted: slice, *pieces: NDArray[Any]) -> NDArray[Any]:
    return np.concatenate([piece for piece in pieces if len(piece)] or pieces)[wanted]


def weights_beside(sample_weight: Collection | None, sizes: Sequence[int]) -> Sequence[Lazy | None]:
    """The checked weights of each partition."""
    if sample_weight is None:
        return [None] * len(sizes)
    if np.isscalar(sample_weight):
        read_weights(sample_weight, 1)
        return [
            graph.call(functools.partial(np.full, size, sample_weight, float)) for size in sizes
        ]
    pieces = beside(sample_weight, sizes, "sample_weight")
    weights = [graph.call(_weights, piece, partition=at) for at, piece in enumerate(pieces)]
    largest = [graph.call(functools.partial(np.max, initial=0), each) for each in weights]
    read_weights([graph.merged(largest, max)], 1)
    return weights


def _weights(piece: NDArray[Any]) -> Floats:
    if piece.ndim != 1:
        raise ValueError("sample_weight must have one dimension.")
    # With one more row, as it is only the whole table that must have some weight.
    weights = read_weights(np.append(piece, [1.0]), len(piece) + 1)
    assert weights is not None
    return weights[:-1]
