"""A concept tree in flat arrays, and how its attributes are read from a table."""

from typing import Literal, NamedTuple, Self, TypeAlias, TypedDict

import numpy as np

from bosket._typing import Booleans, Floats, Integers, Reals

# For each column the number of its levels, or else -1, its centre and its acuity.
Layout: TypeAlias = list[tuple[int, float, float]]
# The fields of Concepts, as a model stores them.
Stored: TypeAlias = tuple[Integers, Integers, Integers, Floats]


class Attribute(TypedDict):
    """How a column is counted.

    "levels" are those of the schema. A numeric column has "values", which are its `points`; or
    "bins", whose upper ends are its `points`; or is "normal", and its `points` are a centre and the
    acuity. An acuity of 0 means that the column has not varied yet.
    """

    kind: Literal["levels", "values", "bins", "normal"]
    count: int  # of levels, values or bins; 0 if normal
    points: list[float]
    medians: list[float]  # of the bins


def encode(rows: Reals, attributes: list[Attribute]) -> Reals:
    """The rows with each value or bin as its number."""
    coded = [at for at, each in enumerate(attributes) if each["kind"] in ("values", "bins")]
    encoded = rows.copy() if coded else rows
    for at in coded:
        points = attributes[at]["points"]
        values = snapped(rows[:, at].astype(np.float64), points)
        if attributes[at]["kind"] == "bins":
            encoded[:, at] = np.where(np.isnan(values), np.nan, np.searchsorted(points, values))
        else:
            encoded[:, at] = np.nan
            for code, point in enumerate(points):
                encoded[values == point, at] = code
    return encoded


@np.errstate(over="ignore")
def snapped(values: Floats, points: list[float]) -> Floats:
    """The values, with each that is a point's copy in the other precision replaced by the point."""
    fractions = np.array(sorted(point for point in points if point % 1))
    if not len(fractions):
        return values
    rounded, own = fractions.astype(np.float32), values.astype(np.float32)
    nearest = np.minimum(np.searchsorted(rounded, own), len(rounded) - 1)
    is_copy = (values == rounded[nearest]) | (own == fractions[nearest])
    return np.where(is_copy & ~np.isin(values, points), fractions[nearest], values)


def slots(attributes: list[Attribute]) -> list[slice | int]:
    """Where each column is: a slice of a concept's counts, or a place among its moments."""
    found: list[slice | int] = []
    first = position = 0
    for attribute in attributes:
        normal = attribute["kind"] == "normal"
        found.append(position if normal else slice(first, first + attribute["count"]))
        first, position = first + attribute["count"], position + normal
    return found


class Concepts(NamedTuple):
    """Breadth first, so that each concept has the next `children` unclaimed ones below it."""

    children: Integers
    sizes: Integers
    counts: Integers  # by concept and level
    moments: Floats  # by concept and normal column: count, mean, squared deviations; in acuities

    @classmethod
    def empty(cls) -> Self:
        zero = np.zeros(1, np.int32)
        return cls(zero, zero, np.zeros((1, 0), np.int32), np.zeros((1, 0, 3)))

    def widened(self, old: list[Attribute], new: list[Attribute]) -> Self:
        """With room for further levels and columns."""
        if slots(old) == slots(new):
            return self
        shape = sum(each["count"] for each in new), sum(each["kind"] == "normal" for each in new)
        counts = np.zeros((len(self.sizes), shape[0]), np.int32)
        moments = np.zeros((len(self.sizes), shape[1], 3))
        for before, after in zip(slots(old), slots(new), strict=False):
            if isinstance(before, int):
                moments[:, after] = self.moments[:, before]
            elif isinstance(after, slice):
                counts[:, after][:, : before.stop - before.start] = self.counts[:, before]
        return self._replace(counts=counts, moments=moments)

    def top(self) -> Stored:
        """The root and its children."""
        kept = np.arange(1 + self.children[0])
        children = np.where(kept == 0, self.children[kept], 0)
        return children, self.sizes[kept], self.counts[kept], self.moments[kept]

    @property
    def first_children(self) -> Integers:
        return np.append(1, 1 + self.children.cumsum())

    def layers(self) -> list[slice]:
        """The concepts of each depth."""
        firsts, layers = self.first_children, [slice(0, 1)]
        while (end := layers[-1].stop) < len(self.sizes):
            layers.append(slice(end, max(int(firsts[end]), end + 1)))
        return layers

    def deepest(self, allowed: Booleans) -> Integers:
        """For each concept the nearest allowed one on its way to the root, or the root."""
        parents = np.r_[0, np.repeat(np.arange(len(self.sizes)), self.children)]
        nearest = np.where(allowed, np.arange(len(parents)), parents)
        for _ in range(len(self.layers()).bit_length()):  # each round doubles the reach
            nearest = nearest[nearest]
        return nearest

    def labels(self, level: int) -> Integers:
        """For each concept its cluster in the cut at `level`; -1 for inner concepts above it."""
        layers = self.layers()
        last = layers[min(level, len(layers) - 1)]
        positions = np.arange(len(self.sizes))
        cut = (positions < last.stop) & ((positions >= last.start) | (self.children == 0))
        return np.where(cut, cut.cumsum() - 1, -1)[self.deepest(positions < last.stop)]
