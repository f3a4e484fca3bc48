"""CART's `tree_`: the stored arrays, which also answer to scikit-learn's names."""

import weakref
from collections.abc import Callable
from functools import cached_property, wraps
from typing import Any, TypeVar, cast

import numpy as np

from bosket._data import read_rows
from bosket._job import job
from bosket._state import Field
from bosket._typing import Data, Floats, Integers, Rows
from bosket.tree import _flat
from bosket.tree._engines import Predictor, TreeEngine
from bosket.tree._flat import FlatTree

LEAF, UNDEFINED = -1, -2

Array = TypeVar("Array", bound=np.ndarray[Any, Any])


def _read_only(compute: Callable[[Any], Array]) -> "cached_property[Array]":
    """These arrays are derived from the tree, which a change to them would not reach."""

    @wraps(compute)
    def frozen(self: Any) -> Array:
        array = compute(self).view()
        array.flags.writeable = False
        return array

    return cached_property(frozen)


class Structure(dict[str, Any]):
    """Nodes are numbered as by `apply`. A test of a set of levels has the threshold NaN."""

    def __init__(
        self,
        arrays: FlatTree,
        n_features: int,
        n_classes: list[int],
        impurity: str,
        engine: TreeEngine[Any],
    ) -> None:
        super().__init__(arrays)
        self._arrays, self._impurity, self._engine = arrays, impurity, engine
        self.n_features, self.node_count = n_features, len(arrays["nodes"])
        self.n_classes, self.n_outputs = np.array(n_classes), len(n_classes)
        self.capacity, self.max_n_classes = self.node_count, max(n_classes)

    @_read_only
    def children_left(self) -> Integers:
        return np.where(self.feature < 0, LEAF, self["nodes"]["first_child"].astype(np.intp))

    @_read_only
    def children_right(self) -> Integers:
        return np.where(self.feature < 0, LEAF, self.children_left + 1)

    @_read_only
    def feature(self) -> Integers:
        columns = self["nodes"]["column"].astype(np.intp)
        return np.where(columns < 0, UNDEFINED, columns)

    @_read_only
    def threshold(self) -> Floats:
        return np.where(self.feature < 0, UNDEFINED, self["nodes"]["threshold"])

    @_read_only
    def missing_go_to_left(self) -> Integers:
        return np.asarray((self["missing"] == 0) & (self.feature >= 0), np.uint8)

    @_read_only
    def value(self) -> Floats:
        return by_output_and_class(_flat.node_values(self._arrays), self.n_classes.tolist())

    @_read_only
    def impurity(self) -> Floats:
        return _flat.impurities(self._arrays, self._impurity, self.n_outputs)

    @_read_only
    def weighted_n_node_samples(self) -> Floats:
        return _flat.node_weights(self._arrays)

    @_read_only
    def n_node_samples(self) -> Integers:
        """The weights, rounded up: a tree does not keep the number of its rows."""
        return counts_of(self.weighted_n_node_samples)

    @cached_property
    def max_depth(self) -> int:
        return _flat.depth(self._arrays)

    @cached_property
    def n_leaves(self) -> int:
        return int(np.sum(self.feature < 0))

    def apply(self, X: Data) -> Integers:
        """The leaf of each sample. X is numeric, with the index of each category."""
        with job("tree_.apply", None):
            return self._predictor().leaves(self._read(X))[:, 0].astype(np.intp)

    def predict(self, X: Data) -> Floats:
        """The `value` of each sample's leaf, without the axis of outputs if there is one."""
        values = self.value[self.apply(X)]
        return values[:, 0] if self.n_outputs == 1 else values

    def decision_path(self, X: Data) -> Any:
        """A sparse matrix of samples by nodes that marks the path to each leaf."""
        with job("tree_.decision_path", None):
            return self._predictor().paths(self._read(X))

    def _predictor(self) -> Predictor:
        return self._engine.predictor([self._arrays], self.n_features)

    def _read(self, X: Data) -> Rows:
        rows = read_rows(X, finite=False)
        if rows.shape[1] != self.n_features:
            raise ValueError(f"X has {rows.shape[1]} features, but the tree {self.n_features}.")
        return rows


def counts_of(weights: Floats) -> Integers:
    return np.ceil(np.minimum(weights * (1 - 1e-12), 2**62)).astype(np.intp)


def by_output_and_class(values: Floats, n_classes: list[int]) -> Floats:
    """scikit-learn's layout: nodes by outputs by classes, padded with zeros."""
    padded = np.zeros((len(values), len(n_classes), max(n_classes)))
    padded[:, np.arange(max(n_classes)) < np.array(n_classes)[:, None]] = values
    return padded


_views: "weakref.WeakKeyDictionary[Any, Structure]" = weakref.WeakKeyDictionary()


class StructureField(Field):
    """The state keeps a plain dict, which reads as a `Structure`."""

    def __get__(self, model: Any, owner: type) -> Any:
        if model is None or (arrays := vars(model).get(self.name)) is None:
            return super().__get__(model, owner)
        view = _views.get(model)
        if view is None or view._arrays is not arrays:
            counts = np.atleast_1d(vars(model).get("n_classes_", [1] * model.n_outputs_)).tolist()
            view = Structure(arrays, model.n_features_in_, counts, model._impurity, model._engine)
            _views[model] = view
        return view

    def __set__(self, model: Any, arrays: FlatTree) -> None:
        vars(model)[self.name] = dict(arrays)

    def __delete__(self, model: Any) -> None:
        del vars(model)[self.name]


def structure() -> FlatTree:
    """Declare the field."""
    return cast(FlatTree, StructureField(optional=False, training_rows=False, needed_by=()))
