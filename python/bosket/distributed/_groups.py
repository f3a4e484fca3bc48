"""Rows dealt at random into groups, each of which grows its share of a forest's trees."""

import copy
import math
from dataclasses import dataclass
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bosket._data import Target, contiguous
from bosket._typing import Floats, Shaped
from bosket.distributed import _graph as graph
from bosket.distributed._blocks import uniforms
from bosket.distributed._exchange import exchange
from bosket.distributed._order import require_size
from bosket.distributed._shards import Shard, TargetReader, call_on
from bosket.ensemble._engines import Batch
from bosket.ensemble._forest import Forest
from bosket.tree._flat import FlatTree
from bosket.tree._training import Training

# A group is as large as the largest partition, but small partitions do not make weak trees.
_SMALLEST_GROUP = 100_000
_COPIES_OF_A_GROUP = 3  # as it arrives, in order, and as the trees read it


@dataclass(frozen=True)
class Allocation:
    key: int
    groups: int
    used: int  # of the groups: fewer only if `max_samples` asks for fewer rows than there are
    mean_weight: float
    draws: int | None


def grow_in_groups(
    forest: Forest, key: int, reader: TargetReader, shards: list[Shard]
) -> list[FlatTree]:
    allocation, sent = _allocate(forest, key, reader, shards), graph.constant(reader)
    tables = [
        call_on(
            forest, partial(_scatter, allocation, s.first, s.size), s, sent, s.part, s.y, s.weights
        )
        for s in shards
    ]
    groups = exchange(tables, allocation.used)
    # A group's trees are spread over several tasks, so that there is one for each partition.
    batches = math.ceil(len(shards) / allocation.used)
    members = np.array_split(np.arange(forest.n_estimators), allocation.used)
    tasks = [
        graph.call(partial(_grow, allocation, batch.tolist()), sent, group, n_jobs=forest.n_jobs)
        for group, own in zip(groups, members, strict=True)
        for batch in np.array_split(own, min(batches, len(own)))
    ]
    return [tree for trees in graph.compute(tasks) for tree in trees]


def _allocate(forest: Forest, key: int, reader: TargetReader, shards: list[Shard]) -> Allocation:
    sizes = [shard.size for shard in shards]
    tasks = [call_on(forest, reader.total_weight, s, s.y, s.weights) for s in shards]
    total, draws = graph.merged(tasks, np.add), forest.max_samples
    groups = math.ceil(sum(sizes) / max(*sizes, _SMALLEST_GROUP))
    if draws is None:  # every row must reach a tree
        groups = min(groups, forest.n_estimators)
        _require_room(forest, math.ceil(sum(sizes) / groups))
    else:
        draws = int(draws) if isinstance(draws, Integral) else max(int(draws * total), 1)
        groups = max(min(groups, sum(sizes) // draws), 1)
    used = min(groups, forest.n_estimators)
    return Allocation(key, groups, used, total / sum(sizes), draws)


def _require_room(forest: Forest, rows: int) -> None:
    size = _COPIES_OF_A_GROUP * 8 * rows * (3 + forest.n_outputs_ + forest.n_features_in_)
    if size > (limit := graph.task_memory()):
        raise MemoryError(
            f"To use all rows, each of the {forest.n_estimators:,} trees needs a group of "
            f"{rows:,} rows and {size / 1e9:,.1f} GB, but a worker has {limit / 1e9:,.1f} GB. "
            "Raise n_estimators, use smaller partitions, or set max_samples to the number of "
            "rows that a tree should draw."
        )


def _scatter(
    allocation: Allocation,
    first: int,
    size: int,
    reader: TargetReader,
    part: Shaped,
    y: NDArray[Any],
    given: Floats | None,
) -> Floats:
    """Each row goes to a random group. One of c times the mean weight goes to about c groups, with
    its weight divided among them, so that no group lacks what weighs most.
    """
    require_size(part.shape[0], size)
    rows = np.asarray(reader.forest._reader.rows(part, reader.forest._schema_))
    weights = reader.weights(y, given)
    spans = np.clip(weights / allocation.mean_weight, 1, allocation.groups)
    starts, extra = np.divmod(uniforms([allocation.key], first, size) * allocation.groups, 1)
    copies = np.minimum(spans.astype(int) + (extra < spans % 1), allocation.groups) * (weights > 0)
    sent = np.repeat(np.arange(size), copies)
    groups = (starts[sent] + np.arange(len(sent)) - np.searchsorted(sent, sent)) % allocation.groups
    sent, groups = sent[groups < allocation.used], groups[groups < allocation.used]
    values = reader.target(y).values
    return np.column_stack(
        [groups, first + sent, (weights / spans)[sent], values[sent], rows[sent]]
    )


def _grow(
    allocation: Allocation, members: list[int], reader: TargetReader, table: Floats
) -> list[FlatTree]:
    if not len(table):
        raise ValueError("Too few rows have weight to give each group some. Drop the others.")
    forest, like = copy.copy(reader.forest), reader.target(reader.labels)
    weights, values, rows = np.split(table[:, 1:], [1, 1 + forest.n_outputs_], axis=1)
    target = Target(contiguous(values, like.values.dtype), np.zeros(len(rows), bool), like.classes)
    training = forest._reader.constrained(Training(contiguous(rows), forest._schema_, target))
    forest.max_samples = allocation.draws
    if reader.class_weight is not None:  # it is already in the rows' weights
        forest.class_weight = None
    plan = forest._plan(
        allocation.key, training, None if (weights == 1).all() else weights[:, 0].copy()
    )
    return forest._grown(training, Batch(plan, members))
