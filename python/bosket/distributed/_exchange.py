"""A shuffle of the rows of float64 tables, which can be replayed on any scheduler.

Dask's own shuffles cannot serve a lazy result: that between peers is tied to one run on one
cluster, and that on disk leaves a copy of the data behind for each run until the process ends.
"""

import math
import operator
import tempfile
import weakref
from collections.abc import Hashable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import dask
import numpy as np
from dask.task_spec import Task, TaskRef

from bosket._typing import Floats, Integers
from bosket.distributed import _graph as graph
from bosket.distributed._graph import Lazy

_MOST_BRANCHES = 32


def exchange(tables: Sequence[Lazy], count: int) -> list[Lazy]:
    """Send each row to one of `count` places.

    A row is its place, a key, and values. Each place gets its rows' keys and values, in the order
    of the keys.
    """
    move = _in_stages if graph.on_cluster() else _through_disk
    return [graph.call(_by_key, table) for table in move(tables, count)]


def _by_key(table: Floats) -> Floats:
    return table[np.argsort(table[:, 1], kind="stable"), 1:]


def _split(table: Floats, branches: Integers, count: int) -> list[Floats]:
    order = np.argsort(branches, kind="stable")
    ends = np.bincount(branches, minlength=count).cumsum()
    return [table[rows] for rows in np.split(order, ends[:-1])]


def _in_stages(tables: Sequence[Lazy], count: int) -> list[Lazy]:
    """A butterfly network: each stage gives a row's node one more digit of its place.

    Sending from every table straight to every place would take a task for each pair.
    """
    stages = max(math.ceil(math.log(max(len(tables), count), _MOST_BRANCHES)), 1)
    base = math.ceil(max(len(tables), count) ** (1 / stages))
    nodes: dict[int, Hashable] = {at: table.key for at, table in enumerate(tables)}
    tasks: dict[Hashable, Any] = {}

    def add(key: Hashable, function: Any, *inputs: Hashable) -> Hashable:
        tasks[key] = Task(key, function, *map(TaskRef, inputs))
        return key

    for unit in (base**stage for stage in range(stages)):
        split, send, gather = map(graph.new_group, ("split", "send", "gather"))
        arrivals: dict[int, list[Hashable]] = {}
        for node, key in nodes.items():
            add((split, node), partial(_split_by_digit, unit, base), key)
            for digit in range(base):
                target = node + (digit - node // unit % base) * unit
                if target % (unit * base) < count:
                    piece = add((send, node, digit), operator.itemgetter(digit), (split, node))
                    arrivals.setdefault(target, []).append(piece)
        nodes = {node: add((gather, node), _stacked, *keys) for node, keys in arrivals.items()}
    network = graph.layer(tasks, tables)
    return [graph.output(network, nodes[place]) for place in range(count)]


def _split_by_digit(unit: int, base: int, table: Floats) -> list[Floats]:
    return _split(table, table[:, 0].astype(np.int64) // unit % base, base)


def _stacked(*tables: Floats) -> Floats:
    return np.vstack(tables)


def _through_disk(tables: Sequence[Lazy], count: int) -> list[Lazy]:
    """Without workers nothing spills by itself, and the tables may not fit in memory together."""
    spills = [graph.call(partial(_Spill, count), table) for table in tables]
    key = graph.new_group("spills")
    gathered = {key: Task(key, _listed, *(TaskRef(spill.key) for spill in spills))}
    everything = graph.output(graph.layer(gathered, spills), key)
    return [graph.call(partial(_collect, place), everything) for place in range(count)]


class _Spill:
    """A table in a temporary file, sorted by place. The file goes when Dask drops this result."""

    def __init__(self, count: int, table: Floats) -> None:
        pieces = _split(table, table[:, 0].astype(np.int64), count)
        self.width, self.starts = table.shape[1], np.cumsum([0, *(each.size for each in pieces)])
        folder = dask.config.get("temporary_directory", None)
        with tempfile.NamedTemporaryFile(prefix="bosket-", dir=folder, delete=False) as file:
            self.path = Path(file.name)
            weakref.finalize(self, self.path.unlink, missing_ok=True)
            for piece in pieces:
                file.write(piece.astype(np.float64, copy=False).tobytes())

    def read(self, first_place: int, last_place: int) -> Floats:
        first, last = self.starts[[first_place, last_place]].tolist()
        return np.fromfile(self.path, count=last - first, offset=8 * first).reshape(-1, self.width)

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process gets a file of its own."""
        count = len(self.starts) - 1
        return _Spill, (count, self.read(0, count))


def _listed(*spills: _Spill) -> list[_Spill]:
    return list(spills)


def _collect(place: int, spills: list[_Spill]) -> Floats:
    return np.vstack([spill.read(place, place + 1) for spill in spills])
