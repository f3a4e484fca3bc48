"""All that bosket asks of Dask: partitions, tasks, reductions, and lazy results."""

import functools
import math
import uuid
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias, TypeVar

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph
from dask.system import CPU_COUNT
from dask.task_spec import Alias, Task, TaskRef
from numpy.typing import DTypeLike

from bosket._job import task
from bosket._memory import memory_limit

Lazy: TypeAlias = Any  # a dask.delayed value
# Dask has next to no annotations.
Collection: TypeAlias = Any  # an array or a frame
Partition: TypeAlias = Any  # a piece of one, in memory
Value = TypeVar("Value")

_FAN_IN = 16


def is_lazy(X: object) -> bool:
    return isinstance(X, da.Array | dd.DataFrame | dd.Series)


def require_table(X: Collection) -> None:
    if not is_lazy(X):
        raise TypeError(
            f"X must be a Dask array or frame, not {type(X).__name__}. For data in memory, use "
            "bosket's ordinary estimators."
        )
    if X.ndim != 2 or (isinstance(X, da.Array) and math.isnan(X.shape[1])):
        raise ValueError("X must be a table of two dimensions, with a known number of columns.")


def partitions(X: Collection) -> list[Lazy]:
    """The pieces of a collection, each of whole rows."""
    if isinstance(X, da.Array):
        whole_rows = X if X.npartitions == X.numblocks[0] else X.rechunk({1: -1})
        return list(whole_rows.to_delayed().ravel())
    # Tuning joins the files of which few columns are read, and answers must be cut where X is.
    with dask.config.set({"optimization.tune.active": False}):
        return list(X.to_delayed())


class Cut(NamedTuple):
    """Columns that come out of the same tasks as the partitions of X."""

    pieces: list[Lazy]


def partitions_with(X: Collection, *others: Collection) -> tuple[list[Lazy], list[Any]]:
    """The partitions of X, and the others, of which frames that are cut as X is come as `Cut`.

    Apart, X and y would each repeat a join or a shuffle, and might get their rows in other orders.
    """
    frames = {
        at: other
        for at, other in enumerate(others)
        if isinstance(X, dd.DataFrame)
        and isinstance(other, dd.Series | dd.DataFrame)
        and other.npartitions == X.npartitions
    }
    if not frames:
        return partitions(X), list(others)
    as_they_are = {"align_dataframes": False, "enforce_metadata": False, "meta": header(X)}
    tuples = partitions(dd.map_partitions(_side_by_side, X, *frames.values(), **as_they_are))
    lengths = np.array(compute([call(_lengths, each) for each in tuples]))

    def select(position: int) -> list[Lazy]:
        return [call(functools.partial(_member, position), each) for each in tuples]

    cuts = {
        at: Cut(select(position))
        for position, at in enumerate(frames, 1)
        if np.array_equal(lengths[:, position], lengths[:, 0])
    }
    return select(0), [cuts.get(at, other) for at, other in enumerate(others)]


def _side_by_side(*members: Partition) -> tuple[Partition, ...]:
    return members


def _lengths(members: tuple[Partition, ...]) -> list[int]:
    return [len(each) for each in members]


def _member(position: int, members: tuple[Partition, ...]) -> Partition:
    return members[position]


def header(X: Collection) -> Partition:
    """A table with the columns of X and no rows."""
    return dd.utils.make_meta(X) if hasattr(X, "columns") else np.empty((0, X.shape[1]))


def stated_sizes(X: Collection, parts: Sequence[Lazy]) -> list[float]:
    """The rows of each partition; NaN where only computing would tell."""
    return list(X.chunks[0]) if isinstance(X, da.Array) else [math.nan] * len(parts)


def constant(value: object) -> Lazy:
    """A value that many tasks need, put in the graph once."""
    return dask.delayed(value, name=f"constant-{uuid.uuid4().hex}", traverse=False)


def call(
    function: Callable[..., Any],
    *inputs: Lazy,
    n_jobs: int | None = None,
    partition: int | None = None,
    group: str | None = None,
) -> Lazy:
    """A task. Its inputs are other tasks or None; bind all else with `partial`."""
    name = getattr(function, "func", function).__name__.strip("_<>")
    key = f"{name}-{uuid.uuid4().hex}" if group is None else (group, partition)
    arguments = [None if each is None else TaskRef(each.key) for each in inputs]
    node = Task(key, functools.partial(_run, function, n_jobs, partition), *arguments)
    needs = [each for each in inputs if each is not None]
    return Delayed(key, HighLevelGraph.from_collections(key, {key: node}, needs))


def layer(tasks: Mapping[Any, Any], inputs: Sequence[Lazy]) -> HighLevelGraph:
    """Many tasks with all that they need, as one layer: `call` is quadratic in their number."""
    needed = dask.utils.ensure_dict(HighLevelGraph.merge(*(each.dask for each in inputs)))
    return HighLevelGraph.from_collections(new_group("layer"), {**needed, **tasks})


def output(tasks: HighLevelGraph, key: Hashable) -> Lazy:
    (name,) = tasks.layers
    return Delayed(key, tasks, layer=name)


def new_group(name: str) -> str:
    """For the tasks of one pass.

    Dask takes a group of many tasks on few inputs for roots, and runs those away from their data.
    """
    return f"{name}-{uuid.uuid4().hex}"


def _run(
    function: Callable[..., Value], n_jobs: int | None, partition: int | None, *inputs: Any
) -> Value:
    try:
        with task(n_jobs):
            return function(*inputs)
    except (TypeError, ValueError) as error:
        if partition is not None:
            error.add_note(f"This is in partition {partition}, and rows count from its start.")
        raise


def compute(values: Sequence[Lazy]) -> list[Any]:
    """Straight to the scheduler: the partitions are optimised already, and a step may be short."""
    get = dask.base.get_scheduler(collections=values[:1])
    tasks = HighLevelGraph.merge(*(value.dask for value in values))
    return list(get(tasks, [value.key for value in values]))


def merged(values: Sequence[Lazy], merge: Callable[[Any, Any], Any]) -> Any:
    """Reduce over a fixed tree, so that neither the workers nor their timing show in the result."""
    return functools.reduce(merge, compute(branches(values, merge)))


def branches(values: Sequence[Lazy], merge: Callable[[Any, Any], Any]) -> Sequence[Lazy]:
    """That tree without its root: a few values that are left to merge, in order."""

    def merge_all(*parts: Any) -> Any:
        return functools.reduce(merge, parts)

    while len(values) > _FAN_IN:
        values = [
            call(merge_all, *values[at : at + _FAN_IN]) for at in range(0, len(values), _FAN_IN)
        ]
    return values


def on_cluster() -> bool:
    """Whether there are workers, which spill to disk what their memory cannot hold."""
    return hasattr(getattr(dask.base.get_scheduler(), "__self__", None), "scheduler_info")


def has_room(size: float) -> bool:
    """Whether workers could keep so many more bytes, and still have half of their memory free."""
    if not on_cluster():
        return False
    return size <= sum(limit / 2 - used for limit, used in _memory_of_workers())


def task_memory() -> float:
    """The most bytes that a task can hope for, whichever worker gets it."""
    limits = [limit for limit, _ in _memory_of_workers()] if on_cluster() else []
    return min(limits, default=memory_limit())


def _memory_of_workers() -> list[tuple[float, float]]:
    client = dask.base.get_scheduler().__self__
    return list(client.run(_limit_and_use, on_error="ignore").values())


def _limit_and_use(dask_worker: Any) -> tuple[float, float]:
    share = memory_limit() * min(dask_worker.state.nthreads / CPU_COUNT, 1)
    limit = dask_worker.memory_manager.memory_limit or share
    return limit, dask_worker.monitor.get_process_memory()


def persist(values: Sequence[Lazy]) -> list[Lazy]:
    """Compute now and keep: on the workers, or without a cluster in this process."""
    return list(dask.persist(*values, optimize_graph=False))


def as_array(parts: Sequence[Lazy], sizes: Sequence[float], dtype: DTypeLike, *width: int) -> Any:
    """A Dask array with these chunks of rows."""
    name = new_group("bosket")
    ends = {(name, at, *(0 for _ in width)): part.key for at, part in enumerate(parts)}
    # The aliases of `dd.from_delayed` bear their targets' keys, which derails the fusion of arrays.
    graph = {
        key: Alias(key, node.target) if isinstance(node, Alias) else node
        for key, node in dask.utils.ensure_dict(layer(ends, parts)).items()
    }
    chunks = (tuple(sizes), *((each,) for each in width))
    return da.Array(graph, name, chunks, meta=np.empty((0, *width), dtype))
