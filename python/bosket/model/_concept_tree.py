"""What COBWEB and CLASSIT share. They differ only in how they read numbers."""

import math
from abc import abstractmethod
from dataclasses import KW_ONLY
from typing import Annotated, Any, ClassVar, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import Tags

from bosket._bases import ClusterMixin
from bosket._data import (
    CATEGORICAL_FEATURES,
    MOST_ROWS,
    in_unit,
    positions_of,
    read_like,
    read_more,
    read_table,
    read_without,
)
from bosket._estimator import continues_fit, fits, needs_fit, parameters
from bosket._incremental import Incremental
from bosket._memory import require_memory
from bosket._parameters import BOOLEAN, CHOICE, N_JOBS, NONE, RANDOM_STATE, integer
from bosket._random import draw_seed
from bosket._state import learnt
from bosket._typing import Data, Floats, HandleUnknown, Integers, RandomStateLike, Reals
from bosket.model._concept_engine import ConceptEngine, CoreConcepts
from bosket.model._concepts import Attribute, Concepts, Layout, Stored, encode, slots
from bosket.model._levels import refuse_many_levels
from bosket.model._taxonomy import taxonomy

Batch: TypeAlias = tuple[Reals, Integers]  # encoded rows, and the order in which to insert them


@parameters
class ConceptClusterer(ClusterMixin, Incremental[Batch]):
    _: KW_ONLY
    shuffle: Annotated[bool, BOOLEAN] = True
    random_state: Annotated[RandomStateLike, RANDOM_STATE] = 0
    categorical_features: Annotated[Data | None, CATEGORICAL_FEATURES] = None
    handle_unknown: Annotated[HandleUnknown, CHOICE] = "auto"
    n_jobs: Annotated[int | None, N_JOBS] = None

    _engine: ClassVar[ConceptEngine] = CoreConcepts()
    _not_outdated = Incremental._not_outdated | {"_attributes"}

    labels_: Integers = learnt()
    n_clusters_: int = learnt()
    n_concepts_: int = learnt()
    depth_: int = learnt()
    _attributes: list[Attribute] = learnt()
    # Its leaves amount to the distinct training rows.
    _tree: Stored = learnt(
        training_rows=True,
        needed_by=["partial_fit", "predict_column", "to_text", "any level below the first"],
    )
    _leaves: Integers = learnt(training_rows=True, needed_by=["cut"])
    # The root and its children, which count as training rows only if one has a single row.
    _top: Stored = learnt(training_rows=True, needed_by=["predict"])

    @fits
    def fit(self, X: Data, y: object = None) -> Self:
        """Grow the concept tree by inserting the samples one by one.

        Parameters
        ----------
        X : {array-like, data frame} of shape (n_samples, n_features)
            The samples. Features may be numeric or categorical, and may have missing values.
        y : ignored
            Accepted so that the estimator works in a pipeline.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        rows, _ = read_table(X, self.categorical_features, self, unused_levels=False)
        self._attributes = self._attributes_for(rows, [])
        self._tree = Concepts.empty().widened([], self._attributes)[:]
        self._add([self._batch(rows)])
        return self

    @continues_fit
    def partial_fit(self, X: Data, y: object = None) -> Self:
        """Insert further samples, which may bring new categories.

        `labels_` is then for these samples. The first call fixes COBWEB's bins.

        Parameters
        ----------
        X : {array-like, data frame} of shape (n_samples, n_features)
            The samples. Features may be numeric or categorical, and may have missing values.
        y : ignored
            Accepted so that the estimator works in a pipeline.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        if "_schema_" not in vars(self):
            self.fit(X)._open_buffer(self.n_concepts_)
            return self
        if len(set(map(len, self._unflushed("_tree")[0]))) > 1:
            raise ValueError("Expected an entry for each concept in every array of the tree.")
        given = rows = read_more(X, self._schema_, self.categorical_features, self)
        if (attributes := self._attributes_for(rows, self._attributes)) != self._attributes:
            self._flush()
            rows = self._recount(attributes, rows)
        if not self._buffered(batch := self._batch(rows), len(rows)):
            self._add([batch])
            self._leaves, self.labels_ = self._leaves[-len(given) :], self.labels_[-len(given) :]
            self._open_buffer(self.n_concepts_)
        return self

    @needs_fit
    def predict(self, X: Data, *, level: int = 1) -> Integers:
        """Sort each sample down the tree, by way of the children that it fits best.

        On the training data this gives `labels_`, or `cut(level)`. The leaves of the tree amount to
        the distinct training samples. So without `training_rows=True`, `save` keeps the first level
        alone, and not even that if a cluster is a single sample.

        Parameters
        ----------
        X : {array-like, data frame} of shape (n_samples, n_features)
            The samples. Features may be numeric or categorical, and may have missing values. An
            unseen category is a missing value.
        level : int, default=1
            The depth at which to stop. The children of the root are at 1.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
            The concept that each sample reaches at that depth.
        """
        integer(0).check("level", level)
        rows = read_like(X, self._schema_, self, must_know=self._must_know)
        leaves = self._classify(rows, level)
        return self._down_to(level).labels(level)[leaves]

    @needs_fit
    def cut(self, level: int) -> Integers:
        """Label the training samples by the concepts at a depth of the tree.

        Parameters
        ----------
        level : int
            The depth, where 1 gives `labels_`. A leaf above that depth is a cluster of its own.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
            The cluster of each sample.
        """
        integer(0).check("level", level)
        return Concepts(*self._tree).labels(level)[self._leaves]

    @needs_fit
    def predict_column(self, X: Data, column: str | int, *, min_support: int = 10) -> NDArray[Any]:
        """Predict one feature from the others.

        Each sample descends the tree. The last concept on its path that has seen `min_support`
        values of the feature gives the prediction.

        Parameters
        ----------
        X : {array-like, data frame} of shape (n_samples, n_features)
            The samples. Their values of `column` are ignored, and a data frame may lack it.
        column : str or int
            The name or index of the feature to predict.
        min_support : int, default=10
            The least number of values on which a prediction may rest.

        Returns
        -------
        values : ndarray of shape (n_samples,)
            The concept's most frequent category, its mean or, for a binned feature, the median of
            its most frequent bin.
        """
        integer(1).check("min_support", min_support)
        (at,) = positions_of([column], self._schema_.names, "column")
        tree, slot = Concepts(*self._tree), slots(self._attributes)[at]
        seen = tree.moments[:, slot, 0] if isinstance(slot, int) else tree.counts[:, slot].sum(1)
        if seen[0] == 0:
            raise ValueError(f"Column {column!r} held no value in training.")
        leaves = self._classify(read_without(X, self._schema_, at, self, self._must_know))
        concepts = tree.deepest(seen >= min_support)[leaves]
        attribute, unit = self._attributes[at], self.schema_[at]["unit"]
        if isinstance(slot, int):
            center, acuity = attribute["points"]
            return _in_unit(center + acuity * tree.moments[concepts, slot, 1], unit)
        codes: Integers = tree.counts[:, slot].argmax(axis=1)[concepts]
        if attribute["kind"] != "levels":
            return _in_unit(np.array(attribute["medians"] or attribute["points"]), unit)[codes]
        levels = self.schema_[at]["levels"]
        plain = set(map(type, levels)) in ({bool}, {int}, {float})
        return np.array(levels, None if plain else object)[codes]

    @needs_fit
    def to_text(self, max_depth: int | None = 2, n_traits: int = 3) -> str:
        """Describe the concept tree as text.

        Parameters
        ----------
        max_depth : int or None, default=2
            The deepest level to show. None shows all.
        n_traits : int, default=3
            The number of traits to show for each concept: those that most set it apart from its
            parent.

        Returns
        -------
        text : str
            One line for each concept, with its size and its traits. The first number of a concept's
            name is its label.
        """
        (NONE | integer(1)).check("max_depth", max_depth)
        integer(0).check("n_traits", n_traits)
        depth = max_depth or math.inf
        return taxonomy(self._down_to(depth), self._schema_, self._attributes, depth, n_traits)

    def _attributes_for(self, rows: Reals, old: list[Attribute]) -> list[Attribute]:
        refuse_many_levels(self._schema_)
        return [
            self._attribute(at, rows[:, at], old[at] if old else None)
            for at in range(rows.shape[1])
        ]

    def _recount(self, attributes: list[Attribute], rows: Reals) -> Reals:
        """Make room in the tree for new levels or columns. Returns the rows to insert."""
        tree, old, self._attributes = Concepts(*self._tree), self._attributes, attributes
        self._require_room(tree, len(rows))
        self._tree = tree.widened(old, attributes)[:]
        return rows

    def _batch(self, rows: Reals) -> Batch:
        return encode(rows, self._attributes), self._order(len(rows))

    def _add(self, batches: list[Batch]) -> None:
        tables, orders = zip(*batches, strict=True)
        firsts = np.cumsum([0, *map(len, orders)])
        rows = np.vstack(tables) if len(tables) > 1 else tables[0]
        order = np.concatenate(orders) + firsts[:-1].repeat(np.diff(firsts))
        self._require_room(tree := Concepts(*self._tree), len(rows))
        tree = self._engine.grow(self._layout, tree, rows, order, self._cutoff)
        self._tree, self._top = tree[:], tree.top()
        self.n_concepts_, self.n_clusters_ = len(tree.sizes), max(int(tree.children[0]), 1)
        self.depth_ = len(tree.layers()) - 1
        self._leaves = self._engine.classifier(self._layout, tree)(tables[-1])
        self.labels_ = tree.labels(1)[self._leaves]

    def _check_state(self) -> None:
        for name in {"_tree", "_top"} & vars(self).keys():
            with self._job():
                self._engine.classifier(self._layout, Concepts(*getattr(self, name)))

    def _training_rows(self) -> list[str]:
        marked = super()._training_rows()
        return [name for name in marked if name != "_top" or 1 in Concepts(*self._top).sizes]

    def _must_know(self, at: int) -> bool:
        return self.handle_unknown != "missing"

    def _attribute(self, at: int, values: Reals, old: Attribute | None) -> Attribute:
        column = self.schema_[at]
        if column["kind"] == "numeric":
            known = values[~np.isnan(values)].astype(np.float64)
            return self._numeric(at, known, old if old and old["kind"] != "levels" else None)
        return Attribute(kind="levels", count=len(column["levels"]), points=[], medians=[])

    def _order(self, n_rows: int) -> Integers:
        if not self.shuffle:
            return np.arange(n_rows)
        # NumPy keeps this generator's stream the same in every version.
        random = np.random.RandomState(draw_seed(self.random_state) % 2**32)
        return random.permutation(n_rows)

    def _require_room(self, tree: Concepts, n_rows: int) -> None:
        if int(tree.sizes[0]) + n_rows > MOST_ROWS // 2:
            raise ValueError(f"A concept tree takes at most {MOST_ROWS // 2:,} rows.")
        each = sum(24 if a["kind"] == "normal" else 4 * a["count"] for a in self._attributes)
        require_memory(
            2 * each * (len(tree.sizes) + 2 * n_rows),
            f"A concept tree of {n_rows:,} rows",
            "Drop features of many categories, or fit a sample and predict the rest.",
        )

    def _down_to(self, level: float) -> Concepts:
        return Concepts(*(self._top if level <= 1 else self._tree))

    def _classify(self, rows: Reals, level: float = math.inf) -> Integers:
        """The leaf that each row reaches, in as much of the tree as that level needs."""
        classify = self._native(
            lambda: self._engine.classifier(self._layout, self._down_to(level)), key=level <= 1
        )
        return classify(encode(rows, self._attributes))

    @property
    def _layout(self) -> Layout:
        return [
            (-1, each["points"][0], each["points"][1])
            if each["kind"] == "normal"
            else (each["count"], 0, 0)
            for each in self._attributes
        ]

    @property
    def _cutoff(self) -> float:
        return 0

    @abstractmethod
    def _numeric(self, at: int, values: Floats, old: Attribute | None) -> Attribute:
        """How to count a numeric column, given these known values and any earlier choice."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.categorical = True
        return tags


def _in_unit(numbers: Floats, unit: str) -> NDArray[Any]:
    if unit == "number":
        return numbers
    return np.array([in_unit(number, unit) for number in numbers.tolist()], object)
