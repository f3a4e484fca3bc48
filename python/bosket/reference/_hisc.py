"""HiSC: each row that is taken offers its subspace distance to all that are not."""

import numpy as np

from bosket import subspace
from bosket._distance import EUCLIDEAN
from bosket._typing import Booleans, Floats, Integers, Reals
from bosket.reference._nearest import search


def variances(rows: Reals, k: int, chosen: Integers | slice = slice(None)) -> Floats:
    X = rows.astype(np.float64)
    neighbors, _ = search(EUCLIDEAN, X)(X[chosen], k)
    return np.asarray(sum((X[nearest] - X[chosen]) ** 2 for nearest in neighbors.T) / k)


def subspace_distances(
    X: Floats, prefers: Booleans, max_gap: float, row: int, others: Integers
) -> tuple[Integers, Floats]:
    """The dimension of the flat through the row and each other, and the squared distance in it."""
    terms, free = (X[others] - X[row]) ** 2, ~(prefers[row] & prefers[others])
    gaps = np.sqrt(np.maximum(_sum(terms, prefers[row]), _sum(terms, prefers[others])))
    return free.sum(axis=1) + (gaps > max_gap), _sum(terms, free)


def order(rows: Reals, preferences: Booleans, max_gap: float) -> tuple[Integers, Floats, Floats]:
    X = rows.astype(np.float64)
    dims, squares = np.full((2, len(X)), np.inf)
    ordering, waiting = [], np.arange(len(X))
    while len(waiting):
        row = waiting[np.lexsort((squares[waiting], dims[waiting]))[0]]
        ordering.append(row)
        waiting = waiting[waiting != row]
        dim, square = subspace_distances(X, preferences, max_gap, row, waiting)
        better = (dim < dims[waiting]) | ((dim == dims[waiting]) & (square < squares[waiting]))
        dims[waiting[better]], squares[waiting[better]] = dim[better], square[better]
    return np.array(ordering), dims, np.sqrt(squares)


def _sum(terms: Floats, chosen: Booleans) -> Floats:
    """Over the chosen columns, in order."""
    return np.where(chosen, terms, 0).cumsum(axis=1)[:, -1]


class Engine:
    variances, order, search = staticmethod(variances), staticmethod(order), staticmethod(search)


class HiSC(subspace.HiSC):
    """`bosket.HiSC`, computed by `order`."""

    _engine = Engine()
