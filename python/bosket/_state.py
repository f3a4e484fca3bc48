"""What an estimator learns, declared in its class: `labels_: Integers = learnt()`.

The declarations are the model file's format. `save` leaves out the fields that hold training rows,
and `load` checks the others against their annotations. A change to them needs a migration.
"""

import inspect
import types
import typing
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from numbers import Integral, Real
from typing import Any, Literal, Union, get_args, get_origin

import numpy as np

from bosket._typing import Sparse, is_sparse


class WithheldError(ValueError, AttributeError):
    """A field was left out of the model's file. Like NotFittedError, `hasattr` can catch it."""


@dataclass
class Field:
    """Its value lives in the instance's dict, so this descriptor is asked only in its absence."""

    optional: bool
    training_rows: bool
    needed_by: Sequence[str]

    def __set_name__(self, owner: type, name: str) -> None:
        self.owner, self.name = owner, name

    def __get__(self, model: Any, owner: type) -> Any:
        if model is None:
            return self
        if (buffer := vars(model).get("_buffer_")) and self.name in buffer.outdated:
            model._flush()
            return getattr(model, self.name)
        if self.name in vars(model).get("_withheld_", ()):
            raise WithheldError(
                f"This {owner.__name__} was saved without its training rows, which are needed "
                f"for {', '.join(self.needed_by) or self.name}. Fit it again, and save it "
                "with training_rows=True."
            )
        raise AttributeError(f"{owner.__name__!r} object has no attribute {self.name!r}")

    @cached_property
    def annotation(self) -> Any:
        return inspect.get_annotations(self.owner, eval_str=True)[self.name]


def learnt(
    *,
    optional: bool = False,
    training_rows: bool = False,
    needed_by: Sequence[str] = (),
    init: Literal[False] = False,
) -> Any:
    """Declare a field of the fitted state, which holds plain arrays and values.

    Parameters
    ----------
    optional : bool
        Some fits do not set it.
    training_rows : bool
        It holds training rows, or something else that a file must not show, such as their weights.
    needed_by : sequence of str
        The methods that a model loses with it.
    init : False
        Tells type checkers that the field is no argument of `__init__`.
    """
    return Field(optional, training_rows, needed_by)


@cache
def fields_of(cls: type) -> Mapping[str, Field]:
    """A subclass may declare a field again, or compute it in a property."""
    members = {name: each for base in reversed(cls.__mro__) for name, each in vars(base).items()}
    return {name: each for name, each in members.items() if isinstance(each, Field)}


def check_fields(model: Any) -> None:
    """Raise unless a fitted model has every field that it declares, each of the declared type."""
    state, owner = vars(model), type(model).__name__
    for name, field in fields_of(model.__class__).items():
        is_due = "_schema_" in state and not field.optional
        if is_due and name not in state and name not in state.get("_withheld_", ()):
            raise ValueError(f"{owner} lacks {name}")
        if name in state and not conforms(state[name], field.annotation):
            raise ValueError(f"{owner}.{name} is not of the type that a fit gives it")


_entries_of = cache(typing.get_type_hints)


def conforms(value: Any, annotation: Any) -> bool:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if annotation is Any:
        return True
    if annotation is Sparse:
        return is_sparse(value)
    if origin in (Union, types.UnionType):
        return any(conforms(value, each) for each in arguments)
    if origin is Literal:
        return value in arguments
    if getattr(origin, "__name__", "") in ("ndarray", "NDArray"):
        return isinstance(value, np.ndarray) and _has_dtype(value, arguments[-1])
    if origin is tuple and ... not in arguments:
        is_alike = isinstance(value, tuple) and len(value) == len(arguments)
        return is_alike and all(map(conforms, value, arguments))
    if origin in (list, tuple):
        return isinstance(value, origin) and all(conforms(each, arguments[0]) for each in value)
    if origin is dict:
        return isinstance(value, dict) and conforms([*value.items()], list[tuple[*arguments]])  # type: ignore[valid-type]
    if typing.is_typeddict(annotation):
        entries = _entries_of(annotation)
        is_alike = isinstance(value, dict) and value.keys() == entries.keys()
        return is_alike and all(conforms(value[key], entries[key]) for key in entries)
    abstract = {int: Integral, float: Real, bool: bool | np.bool_, None: type(None)}
    return isinstance(value, abstract.get(annotation, origin or annotation))


def _has_dtype(array: Any, annotation: Any) -> bool:
    scalar = get_args(annotation)[0] if get_origin(annotation) is np.dtype else annotation
    return scalar is Any or bool(np.issubdtype(array.dtype, get_origin(scalar) or scalar))
