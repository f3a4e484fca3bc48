"""Between an estimator and a JSON document with numbered arrays.

None, booleans, integers, finite floats, strings and lists stand as themselves. Any other value is
an object with one key, which says what it is.
"""

import base64
import datetime as dt
import math
import operator
from collections.abc import Callable, Iterable, Mapping, Set
from dataclasses import replace
from decimal import Decimal
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.pipeline import Pipeline

from bosket import (
    density,
    ensemble,
    grid,
    hierarchy,
    model,
    partition,
    prepare,
    spectral,
    subspace,
    tree,
)
from bosket._data import Schema
from bosket._distance import Gower, by_name
from bosket._estimator import Estimator
from bosket._migrations import FORMAT_VERSION, upgraded
from bosket._state import check_fields, fields_of
from bosket._typing import is_sparse
from bosket.files._packing import packs_of, unpacked
from bosket.tree._tree import Tree

# Values that go as text: for each name the type, how to write it, and how to read it.
_TEXTS: dict[str, tuple[type, Callable[[Any], str], Callable[[str], Any]]] = {
    "float": (float, repr, float),
    "bytes": (bytes, lambda value: base64.b64encode(value).decode(), base64.b64decode),
    "decimal": (Decimal, str, Decimal),
    "datetime": (dt.datetime, dt.datetime.isoformat, dt.datetime.fromisoformat),
    "date": (dt.date, dt.date.isoformat, dt.date.fromisoformat),
    "time": (dt.time, dt.time.isoformat, dt.time.fromisoformat),
    "microseconds": (
        dt.timedelta,
        lambda value: str(value // dt.timedelta(microseconds=1)),
        lambda text: dt.timedelta(microseconds=int(text)),
    ),
}
# pandas' own kinds of label: for each its parts, and how the class builds it from them.
_PANDAS: dict[str, tuple[Callable[[Any], list[Any]], Callable[..., Any]]] = {
    "Interval": (lambda value: [value.left, value.right, value.closed], operator.call),
    "Period": (
        lambda value: [value.ordinal, value.freqstr],
        lambda cls, ordinal, frequency: cls(ordinal=ordinal, freq=frequency),
    ),
    "Timedelta": (lambda value: [value.to_numpy()], lambda cls, length: cls(length)),
    "Timestamp": (lambda value: [value.isoformat()], lambda cls, text: cls(text)),
}
_SPARSE = {"csr_array": sparse.csr_array, "csr_matrix": sparse.csr_matrix}
_DEEPEST = 64
_FAMILIES = density, ensemble, grid, hierarchy, model, partition, prepare, spectral, subspace, tree
_ESTIMATORS: dict[str, type[Estimator]] = {
    name: cls
    for family in _FAMILIES
    for name, cls in vars(family).items()
    if name in family.__all__ and isinstance(cls, type)
}


def _is_tree(value: object) -> bool:
    return isinstance(value, Tree) and type(value) in _ESTIMATORS.values()


def _may_be_state(cls: type, name: str) -> bool:
    """A declared field, or a note of the user's or of scikit-learn's that hides nothing."""
    return name in fields_of(cls) or ("_" in (name[0], name[-1]) and not hasattr(cls, name))


def _check(estimator: Estimator, version: int) -> None:
    """Saving asks what loading will, so that no file is written that would not open."""
    estimator._check_parameters()
    if version > 1:  # format 1 took whatever a user had put in a field
        check_fields(estimator)
    if (schema := vars(estimator).get("_schema_")) and estimator.n_features_in_ != len(schema):
        raise ValueError(f"{type(estimator).__name__}.n_features_in_ does not match its schema")
    estimator._check_state()


def _offers(estimator: Estimator, use: str) -> bool:
    """A method, a parameter such as `warm_start`, or a part of an attribute."""
    return hasattr(type(estimator), use.partition("[")[0]) or use in estimator._rules


def _refuse_depth(document: dict[str, Any]) -> None:
    level: list[Any] = [document]
    for _ in range(_DEEPEST):
        children = (each.values() if isinstance(each, dict) else each for each in level)
        level = [child for some in children for child in some if isinstance(child, dict | list)]
    if level:
        raise ValueError("The model's values are nested too deeply for a model file.")


class Encoder:
    def __init__(self, training_rows: bool) -> None:
        self._training_rows = training_rows
        self.lost: dict[str, None] = {}  # the methods that need the rows that were left out
        self.arrays: list[NDArray[Any]] = []
        self._levels: list[Any] = []
        self._schemas: list[Any] = []
        self._numbers: dict[int, int] = {}  # of both, by identity: trees share their ensemble's
        self._place = ""
        self._outermost: Estimator | None = None  # of those being written

    def document(self, value: Estimator | Pipeline) -> dict[str, Any]:
        content = {"model": self._value(value), "schemas": self._schemas, "levels": self._levels}
        _refuse_depth(content)
        return content

    def _value(self, value: Any) -> Any:
        if value is None or type(value) in (bool, int, str):
            return value
        if type(value) is float and math.isfinite(value):
            return value
        if isinstance(value, str | int) and not isinstance(value, np.generic):  # as of an enum
            return str.__str__(value) if isinstance(value, str) else int(value)
        if isinstance(value, list) and len(value) > 1 and all(map(_is_tree, value)):
            return {"trees": self._packs(value)}
        if isinstance(value, list):
            return self._each(value)
        kind, content = self._tagged(value)
        return {kind: content}

    def _each(self, values: Iterable[Any]) -> list[Any]:
        return [self._value(value) for value in values]

    def _packs(self, trees: list[Tree]) -> list[Any]:
        for each in trees:
            _check(each, FORMAT_VERSION)
        held = {name for each in trees for name in each._training_rows()}
        return self._each(packs_of(trees, [] if self._training_rows else [*held]))

    def _tagged(self, value: Any) -> tuple[str, Any]:
        if isinstance(value, np.generic):
            return "scalar", self._value(np.asarray(value))
        name = type(value).__name__
        if name in _PANDAS and type(value).__module__.startswith("pandas"):
            return "pandas", self._each([name, *_PANDAS[name][0](value)])
        for kind, (cls, write, _) in _TEXTS.items():
            if isinstance(value, cls):
                return kind, write(value)
        if isinstance(value, tuple | range):
            return "tuple", self._each(value)
        if isinstance(value, Set):
            return "set", sorted(self._each(value), key=repr)
        if isinstance(value, Mapping):
            return "dict", [self._each(pair) for pair in value.items()]
        if type(value) in _ESTIMATORS.values():
            return "estimator", self._estimator(value)
        if type(value) is Pipeline:
            return "pipeline", self._value(value.get_params(deep=False))
        if isinstance(value, Schema):
            return "schema", self._shared(value, self._schemas, partial(self._schema, value))
        if isinstance(value, Gower):
            settings = vars(value) | {"weights": by_name(value.weights) or value.weights}
            return "gower", self._each(settings.values())
        if (
            isinstance(value, np.random.RandomState)
            and value.get_state(False)["bit_generator"] == "MT19937"
        ):
            return "random_state", self._each(value.get_state())
        if is_sparse(value):
            kind = "csr_array" if isinstance(value, sparse.sparray) else "csr_matrix"
            rows = _SPARSE[kind](value, copy=True)
            rows.sum_duplicates()
            return kind, self._each([rows.data, rows.indices, rows.indptr, *map(int, rows.shape)])
        if hasattr(value, "__array__") and not callable(value):
            named = by_name(value)
            if named and all(isinstance(key, str) for key in named) and np.ndim(value) == 1:
                return "dict", [self._each(pair) for pair in named.items()]
            return self._array(np.asarray(value))
        what = "a callable" if callable(value) else f"a {type(value).__module__}.{name}"
        raise TypeError(
            f"{self._place or 'The model'} holds {what}. A model file has only data and bosket's "
            "own estimators. Use pickle for this model."
        )

    def _array(self, array: NDArray[Any]) -> tuple[str, Any]:
        if array.dtype.hasobject:
            return "objects", [list(array.shape), self._each(array.flat)]
        if array.dtype.names:  # whatever lay between the fields stays out of the file
            array, fields = np.zeros(array.shape, array.dtype), array
            for name in fields.dtype.names or ():
                array[name] = fields[name]
        self.arrays.append(array)
        return "array", len(self.arrays) - 1

    def _estimator(self, estimator: Estimator) -> dict[str, Any]:
        estimator._flush()
        _check(estimator, FORMAT_VERSION)
        ensemble, self._outermost = self._outermost, (owner := self._outermost or estimator)
        estimator = estimator if ensemble else estimator._without_unused_text()
        cls, parameters = type(estimator), estimator.get_params(deep=False)
        attributes = dict(vars(estimator))
        if withheld := [] if self._training_rows else estimator._training_rows():
            attributes["_withheld_"] = sorted({*withheld, *attributes.get("_withheld_", ())})
        if "gower_" in withheld:
            attributes["_schema_"] = estimator._schema_.keeping_levels_of(np.zeros(0, np.intp))
        for name in withheld:
            del attributes[name]
            methods = [each for each in fields_of(cls)[name].needed_by if _offers(owner, each)]
            self.lost |= dict.fromkeys(f"{type(owner).__name__}.{method}" for method in methods)
        content: dict[str, Any] = {"class": cls.__name__, "parameters": {}, "state": {}}
        for name, value in attributes.items():
            self._place = f"{cls.__name__}.{name}"
            if name not in parameters and not _may_be_state(cls, name):
                raise TypeError(f"{self._place} is not the model's own. Delete it, or use pickle.")
            content["parameters" if name in parameters else "state"][name] = self._value(value)
        self._outermost = ensemble
        return content

    def _schema(self, schema: Schema) -> Any:
        names = None if isinstance(schema.names, range) else schema.names
        levels = {
            at: self._shared(own, self._levels, partial(self._value, own))
            for at, own in schema.levels.items()
        }
        return self._value(schema.__getstate__() | {"names": names, "levels": levels})

    def _shared(self, value: object, table: list[Any], written: Callable[[], Any]) -> int:
        if id(value) not in self._numbers:
            self._numbers[id(value)] = len(table)
            table.append(written())
        return self._numbers[id(value)]


class Decoder:
    """Only schemas and levels are shared, so a small file cannot describe a vast model."""

    def __init__(self, arrays: list[NDArray[Any]], version: int) -> None:
        self._arrays, self._version = dict(enumerate(arrays)), version
        self._schemas: list[Any] = []

    def document(self, document: dict[str, Any]) -> Estimator | Pipeline:
        _refuse_depth(document)
        # What is decoded first cannot refer to a schema.
        if self._version == 1:
            columns = self._value(document["columns"])
            self._schemas = [[columns[at] for at in schema] for schema in document["schemas"]]
        else:
            levels = self._value(document["levels"])
            self._schemas = [_schema(fields, levels) for fields in self._value(document["schemas"])]
        if not isinstance(found := self._value(document["model"]), Estimator | Pipeline):
            raise ValueError("It holds no estimator")
        return found

    def _value(self, item: Any) -> Any:
        if isinstance(item, list):
            return [self._value(each) for each in item]
        if not isinstance(item, dict):
            return item
        ((kind, content),) = item.items()
        if kind == "estimator":
            return self._estimator(content)
        if kind in _TEXTS:
            return _TEXTS[kind][2](content)
        return self._built(kind, self._value(content))

    def _built(self, kind: str, parts: Any) -> Any:
        match kind:
            case "array":
                return self._arrays.pop(parts)
            case "scalar":
                return parts[()]
            case "objects":
                return np.fromiter(parts[1], object).reshape(parts[0])
            case "tuple":
                return tuple(parts)
            case "set":
                return set(parts)
            case "pandas":
                import pandas

                return _PANDAS[parts[0]][1](getattr(pandas, parts[0]), *parts[1:])
            case "dict":
                return dict(parts)
            case "trees":
                return [each for pack in parts for each in unpacked(pack)]
            case "pipeline":
                return Pipeline(**parts)
            case "schema":
                return self._schemas[parts]
            case "gower":
                return Gower(*parts)
            case "random_state":
                return _random_state(*parts)
        values, indices, starts, *shape = parts
        matrix = _SPARSE[kind]((values, indices, starts), shape=shape)
        matrix.check_format(full_check=True)
        if not matrix.has_canonical_format:
            raise ValueError("A sparse matrix is out of order")
        return matrix

    def _estimator(self, content: dict[str, Any]) -> Estimator:
        cls = _ESTIMATORS[content["class"]]
        parameters, state = (
            {name: self._value(item) for name, item in content[part].items()}
            for part in ("parameters", "state")
        )
        if self._version == 1 and "schema" in content:
            state["schema_"] = self._schemas[content["schema"]]
        if not all(_may_be_state(cls, name) for name in state if name != "schema_"):
            raise ValueError(f"It names a part that {cls.__name__} cannot have")
        estimator = cls(**parameters)
        estimator.__dict__ = upgraded(vars(estimator) | state, self._version, cls, cls._rules)
        _check(estimator, self._version)
        return estimator


def _schema(fields: dict[str, Any], levels: list[Any]) -> Schema:
    names = range(len(fields["kinds"])) if fields["names"] is None else fields["names"]
    own = {at: levels[number] for at, number in fields["levels"].items()}
    schema = replace(Schema(**fields), names=names, levels=own)
    schema.check()
    return schema


def _random_state(
    name: str, key: Any, place: int, has_spare: int, spare: float
) -> np.random.RandomState:
    if not 0 <= place <= len(key) == 624:  # NumPy would follow any place
        raise ValueError("A random state is out of range")
    random = np.random.RandomState(0)
    random.set_state((name, key, place, has_spare, spare))
    return random
