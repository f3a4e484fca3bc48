"""What every estimator shares."""

import functools
import inspect
import warnings
import weakref
from abc import ABC
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import KW_ONLY, field, make_dataclass
from typing import (
    Any,
    ClassVar,
    Self,
    TypeVar,
    cast,
    dataclass_transform,
    get_args,
)

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from bosket._bases import Base
from bosket._data import Column, Schema
from bosket._job import job
from bosket._migrations import FORMAT_VERSION, upgraded
from bosket._parameters import Rule, with_choices
from bosket._state import fields_of, learnt

Method = TypeVar("Method", bound=Callable[..., Any])
Handle = TypeVar("Handle")
Model = TypeVar("Model", bound="Estimator")

_handles: "weakref.WeakKeyDictionary[Estimator, dict[str, tuple[object, Any]]]"
_handles = weakref.WeakKeyDictionary()
# The members of ensembles whose handles were built from them.
_held: "weakref.WeakSet[Estimator]" = weakref.WeakSet()


class Estimator(Base, ABC):
    """Parameters, an engine and a state.

    A subclass declares its `parameters`, and what it learns with `learnt`, and marks its methods
    with the decorators below. It computes through `_engine`, which its twin replaces.
    Fitting replaces the fields of the state, and never changes them in place.
    """

    _declared: ClassVar[Mapping[str, tuple[type, Any]]] = {}  # the type and the dataclass field
    _rules: ClassVar[Mapping[str, Rule]] = {}
    n_jobs: int | None

    _schema_: Schema = learnt()
    n_features_in_: int = learnt()
    feature_names_in_: NDArray[np.object_] = learnt(optional=True)
    _withheld_: list[str] = learnt(optional=True)  # the fields that were left out of its file

    @property
    def schema_(self) -> list[Column]:
        """How each column of the training table was read."""
        return self._schema_.columns

    def __getstate__(self) -> dict[str, Any]:
        self._flush()
        return {**super().__getstate__(), "_format": FORMAT_VERSION}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        version = state.pop("_format", 1)
        super().__setstate__(upgraded(state, version, type(self), self._rules))

    def __dir__(self) -> list[str]:
        """The attributes that can be read now. A notebook reads them all to show the estimator.

        scikit-learn's expects only AttributeError, but a property may also refuse a parameter.
        """

        def is_readable(name: str) -> bool:
            try:
                getattr(self, name)
            except Exception:
                return False
            return True

        with warnings.catch_warnings(action="ignore"):
            return list(filter(is_readable, object.__dir__(self)))

    def _flush(self) -> None:
        """Bring `__dict__` up to date, if the method buffers the batches of `partial_fit`."""

    def _check_parameters(self) -> None:
        for name, rule in self._rules.items():
            rule.check(name, getattr(self, name))

    def _check_state(self) -> None:
        """Raise unless what was learnt, which may have come from a file, is safe to work on.

        The core checks every index that it follows. This is for loops in Python that trust one.
        """

    def _training_rows(self) -> list[str]:
        """The fields that hold training rows now, of those that are declared to be able to."""
        marked = [name for name, each in fields_of(type(self)).items() if each.training_rows]
        held = {name: vars(self).get(name) for name in marked}
        return [
            name
            for name, value in held.items()
            if value is not None and getattr(value, "size", 1) > 0
        ]

    def _without_unused_text(self) -> Self:
        """What `save` writes. Only a model that format 1 had stored still has such text."""
        return self

    def _job(self) -> AbstractContextManager[None]:
        return job(type(self).__name__, self.n_jobs, getattr(self, "metric", None))

    def _native(self, build: Callable[[], Handle], key: object = None, name: str = "") -> Handle:
        """The native form of the fitted state, kept until the next fit or another `key`.

        It lives outside `__dict__`, so pickles and copies never see it. A model with several
        such forms gives each a `name`.
        """
        own = _handles.setdefault(self, {})
        cached = own.get(name)
        if cached is None or cached[0] != key:
            cached = own[name] = (key, build())
        return cast(Handle, cached[1])

    def _native_of(self, members: list[Any], build: Callable[[], Handle]) -> Handle:
        """The same for an ensemble, kept until a member is dropped, replaced or refitted."""
        _held.update(members if self._at_hand(members) is None else ())
        return self._native(build, members.copy())

    def _at_hand(self, key: object = None) -> Any:
        """The native form if it has been built, or else None."""
        cached = _handles.get(self, {}).get("")
        return cached[1] if cached is not None and cached[0] == key else None


@dataclass_transform(eq_default=False, field_specifiers=(learnt,))
def parameters(cls: type[Model]) -> type[Model]:
    """Give an estimator the `__init__` of a dataclass: `name: Annotated[type, rule] = default`.

    Its bases' parameters come first. The rules wait for `fit`, as scikit-learn requires. The
    choices of a `Literal` in the type need no rule.
    """
    declared, rules, kw_only = dict(cls._declared), dict(cls._rules), False
    for name, annotation in inspect.get_annotations(cls).items():
        kw_only |= annotation is KW_ONLY
        if hasattr(annotation, "__metadata__"):
            kind, rule = get_args(annotation)
            rules[name] = with_choices(kind, rule)
            declared[name] = kind, field(default=vars(cls)[name], kw_only=kw_only)
    cls._declared, cls._rules = declared, rules
    plain = make_dataclass(cls.__name__, [(name, *each) for name, each in declared.items()])
    cls.__init__ = vars(plain)["__init__"]  # type: ignore[method-assign]
    return cls


def _all_or_nothing(method: Method, *, anew: bool) -> Method:
    @functools.wraps(method)
    def guarded(self: Estimator, *args: Any, **kwargs: Any) -> Any:
        self._check_parameters()
        before = dict(vars(self))
        try:
            if anew:
                old = fields_of(type(self))
                self.__dict__ = {
                    name: value
                    for name, value in before.items()
                    if name[-1] != "_" and name not in old
                }
            _handles.pop(self, None)
            with self._job():
                return method(self, *args, **kwargs)
        except BaseException:
            self.__dict__ = before
            raise
        finally:
            _handles.pop(self, None)
            if self in _held:
                _handles.clear()

    return cast(Method, guarded)


def fits(method: Method) -> Method:
    """Mark `fit`: it checks the parameters, and if it fails the estimator is as it was before."""
    return _all_or_nothing(method, anew=True)


def continues_fit(method: Method) -> Method:
    """Mark `partial_fit`: like `fits`, but it starts from what has been learnt."""
    return _all_or_nothing(method, anew=False)


def needs_fit(method: Method) -> Method:
    """Mark a method of the fitted model."""

    @functools.wraps(method)
    def guarded(self: Estimator, *args: Any, **kwargs: Any) -> Any:
        if "_schema_" not in vars(self):  # scikit-learn's check takes longer than a prediction
            check_is_fitted(self)
        with self._job():
            return method(self, *args, **kwargs)

    return cast(Method, guarded)
