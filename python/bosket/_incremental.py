"""Buffered insertion, which makes the cost of `partial_fit` independent of the model's size.

The state is immutable arrays, so that a failed call leaves the model as it was, and adding rows
means rewriting them. So batches wait in a buffer until they hold as many rows as the model has
entries, or until the state is read. Each rewriting is then paid for by that many rows.
"""

import copy
from abc import abstractmethod
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Generic, TypeVar

from bosket._estimator import Estimator
from bosket._state import fields_of

Batch = TypeVar("Batch")


@dataclass(frozen=True)
class Buffer:
    parameters: dict[str, Any]  # under which its batches were accepted
    capacity: int  # in rows
    # The fields that the batches outdate. The estimator lacks them, so that reading one flushes.
    outdated: dict[str, Any] = field(default_factory=dict)
    # Successive buffers share one list, of which each owns the first `length` entries.
    batches: list[Any] = field(default_factory=list)
    length: int = 0
    rows: int = 0


class Incremental(Estimator, Generic[Batch]):
    """`partial_fit` checks a batch and offers it to `_buffered`.

    If that declines, it adds the batch itself, and calls `_open_buffer`. So the first call with
    some parameters does all its work at once, and raises whatever they have to raise.
    """

    _not_outdated: ClassVar[frozenset[str]] = frozenset(fields_of(Estimator))

    @abstractmethod
    def _add(self, batches: list[Batch]) -> None:
        """Update the state with batches that have been accepted. `labels_` is for the last."""

    def _open_buffer(self, capacity: int) -> None:
        parameters = {name: getattr(self, name) for name in self._declared}
        self._buffer_ = Buffer(parameters, capacity)

    def _buffered(self, batch: Batch, n_rows: int) -> bool:
        """Whether a copy of the batch now waits. If not, the state is up to date."""
        state = vars(self)
        buffer: Buffer | None = state.get("_buffer_")
        if (
            buffer is None
            or buffer.rows + n_rows > buffer.capacity
            or not buffer.outdated.keys().isdisjoint(state)  # one has been assigned to
            or any(state[name] is not value for name, value in buffer.parameters.items())
        ):
            self._flush()
            return False
        if not buffer.length:
            names = fields_of(type(self)).keys() & state.keys() - self._not_outdated
            buffer = replace(buffer, outdated={name: state.pop(name) for name in names}, batches=[])
        buffer.batches[buffer.length :] = [copy.deepcopy(batch)]
        self._buffer_ = replace(buffer, length=buffer.length + 1, rows=buffer.rows + n_rows)
        return True

    def _unflushed(self, name: str) -> tuple[Any, int]:
        """A field without the rows that wait, and their number."""
        buffer: Buffer | None = vars(self).get("_buffer_")
        if buffer is None or not buffer.length:
            return getattr(self, name), 0
        return buffer.outdated[name], buffer.rows

    def _flush(self) -> None:
        # The work is done on a copy, so neither an interruption nor another reader sees half of it.
        state = dict(vars(self))
        if (buffer := state.pop("_buffer_", None)) is None:
            return
        if buffer.length:
            model = object.__new__(type(self))
            model.__dict__ = state | buffer.parameters | buffer.outdated
            with model._job():
                model._add(buffer.batches[: buffer.length])
            state = vars(model) | state
        self.__dict__ = state
