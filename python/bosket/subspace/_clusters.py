"""The result that the subspace methods share."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from sklearn.utils.validation import check_is_fitted

from bosket._bases import ClusterMixin
from bosket._data import read_rows
from bosket._estimator import Estimator
from bosket._state import learnt
from bosket._table import Table
from bosket._typing import Booleans, Data, Floats, Integers, Reals


@dataclass(frozen=True, eq=False, repr=False)
class SubspaceCluster:
    """Samples that lie close together in some of the features.

    Attributes
    ----------
    rows : ndarray of int
        The indices of the samples, ascending.
    size : int
        Their number.
    dims : tuple of int
        The indices of the features, ascending.
    columns : tuple of str
        The names of those features.
    ranges : list of dict
        Boxes that together hold the samples, each with a (low, high) for every name in `columns`.
        For CLIQUE they hold no other samples. The other methods give the one bounding box.
    description : str
        The boxes in words.
    """

    dims: tuple[int, ...]
    columns: tuple[str, ...]
    size: int
    # CLIQUE lists every projection of every cluster, so these wait until they are asked for.
    _find_rows: Callable[[], Integers]
    _find_boxes: Callable[[], Floats]  # by box, column and end

    @cached_property
    def rows(self) -> Integers:
        return self._find_rows()

    @cached_property
    def ranges(self) -> list[dict[str, tuple[float, float]]]:
        return [
            {name: (low, high) for name, (low, high) in zip(self.columns, box, strict=True)}
            for box in self._find_boxes().tolist()
        ]

    @property
    def description(self) -> str:
        boxes = [" and ".join(_between(name, *box[name]) for name in box) for box in self.ranges]
        return boxes[0] if len(boxes) == 1 else " or ".join(f"({box})" for box in boxes)

    def __repr__(self) -> str:
        return f"<{self.size:,} row{'s' * (self.size != 1)}: {self.description}>"


def _between(name: str, low: float, high: float) -> str:
    if low == high:
        return f"{name} = {low:.15g}"
    # Two digits of the width, however far from 0 the range lies.
    places = [math.floor(math.log10(size)) for size in (max(-low, high), high - low)]
    digits = 2 + max(places[0] - places[1], 1)
    return f"{name} in [{float(f'{low:.{digits}g}'):.15g}, {float(f'{high:.{digits}g}'):.15g}]"


class SubspaceClusters(list[SubspaceCluster]):
    """A list that prints as its `table`."""

    @property
    def table(self) -> Table:
        return Table(
            {
                "cluster": np.arange(len(self)),
                "rows": [cluster.size for cluster in self],
                "columns": np.array([", ".join(cluster.columns) for cluster in self], object),
            }
        )

    def __repr__(self) -> str:
        return repr(self.table)

    def _repr_html_(self) -> str:
        return self.table._repr_html_()


class SubspaceClusterer(ClusterMixin, Estimator):
    """A label is a place in `clusters_`: those that have labels come first.

    A subclass calls `_keep_clusters` in `fit`, or overrides `_list_clusters`.
    """

    labels_: Integers = learnt()
    _members: Integers = learnt(optional=True)  # of all clusters, end to end
    _starts: Integers = learnt()
    _subspaces: Booleans = learnt(optional=True)
    # By cluster, column and end. The box of a single row is that row.
    _bounds: Floats = learnt(optional=True, training_rows=True, needed_by=["clusters_"])

    @property
    def clusters_(self) -> SubspaceClusters:
        check_is_fitted(self)
        return SubspaceClusters(self._native(lambda: list(self._list_clusters()), name="clusters"))

    def _training_rows(self) -> list[str]:
        marked = super()._training_rows()
        return [name for name in marked if name != "_bounds" or 1 in np.diff(self._starts)]

    def _read(self, X: Data, *, reset: bool) -> Reals:
        return read_rows(X, self, reset=reset, accept_sparse=False)

    def _keep_clusters(self, rows: Reals, clusters: Iterable[tuple[Integers, Booleans]]) -> None:
        """Each cluster is its rows and a mask of its columns."""
        members, masks = tuple(zip(*clusters, strict=True)) or ((), ())
        self._members = np.concatenate([[], *members], dtype=np.int32, casting="unsafe")
        self._starts = np.cumsum([0, *map(len, members)])
        self._subspaces = np.array(masks, bool).reshape(-1, rows.shape[1])
        self._bounds = np.full((*self._subspaces.shape, 2), np.nan)
        for at, dim in zip(*self._subspaces.nonzero(), strict=True):
            if len(values := rows[members[at], dim]):
                self._bounds[at, dim] = values.min(), values.max()

    def _list_clusters(self) -> Iterator[SubspaceCluster]:
        for at, mask in enumerate(self._subspaces):
            rows = self._members[self._starts[at] : self._starts[at + 1]]
            boxes = self._bounds[at, mask][None][: len(rows)]
            dims = np.flatnonzero(mask).tolist()
            yield self._cluster(dims, len(rows), partial(np.array, rows, np.intp), boxes.copy)

    def _cluster(
        self, dims: list[int], size: int, rows: Callable[[], Integers], boxes: Callable[[], Floats]
    ) -> SubspaceCluster:
        names = getattr(self, "feature_names_in_", None)
        columns = tuple(f"x{dim}" if names is None else names[dim] for dim in dims)
        return SubspaceCluster(tuple(dims), columns, size, rows, boxes)


def first_holders(n_rows: int, members: Iterable[Integers]) -> Integers:
    """For each row, the first of some sets that holds it, or -1."""
    labels = np.full(n_rows, -1)
    for label, rows in enumerate(members):
        labels[rows[labels[rows] < 0]] = label
    return labels


def choose_labelled(
    n_rows: int, members: list[Integers], is_real: Callable[[int], bool]
) -> list[int]:
    """In order, the real clusters that are mostly unclaimed, and not made up of others."""
    chosen, taken = [], np.zeros(n_rows, bool)
    sizes = np.array([len(rows) for rows in members])
    for at, rows in enumerate(members):
        if 2 * taken[rows].sum() >= len(rows) or not is_real(at):
            continue
        smaller = np.flatnonzero((sizes >= len(rows) / 5) & (sizes <= len(rows) * 4 / 5)).tolist()
        if not _falls_in_two(n_rows, rows, (members[each] for each in smaller if is_real(each))):
            chosen.append(at)
            taken[rows] = True
    return chosen


def _falls_in_two(n_rows: int, whole: Integers, others: Iterable[Integers]) -> bool:
    """Whether clusters that lie within `whole`, and hardly overlap, make up most of it."""
    free, covered, parts = np.zeros(n_rows, bool), 0, 0
    free[whole] = True
    for rows in others:
        if (count := int(free[rows].sum())) >= 0.8 * len(rows):
            free[rows] = False
            covered, parts = covered + count, parts + 1
    return parts >= 2 and covered >= 0.8 * len(whole)


def varying_columns(rows: Reals) -> Booleans:
    """Every group of rows is tight in a constant column, so such a column says nothing."""
    varies: Booleans = (rows[:64] != rows[0]).any(axis=0)
    for dim in np.flatnonzero(~varies):
        varies[dim] = (rows[:, dim] != rows[0, dim]).any()
    return varies
