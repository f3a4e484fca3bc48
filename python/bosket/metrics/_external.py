"""How far two labellings of the same rows agree. A label of -1 is a cluster like any other.

Where the total weight matters, `weight_type` says what the weights mean.
"""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
import scipy.sparse

from bosket import _core
from bosket._data import encode_labels, individuals, read_counts
from bosket._job import job
from bosket._parameters import one_of, real
from bosket._passes import bincount
from bosket._typing import Data, Floats, Integers

AVERAGES: dict[str, Callable[[float, float], float]] = {
    "min": min,
    "geometric": lambda a, b: math.sqrt(a * b),
    "arithmetic": lambda a, b: (a + b) / 2,
    "max": max,
}


def read_labellings(
    labels_true: Data, labels_pred: Data, sample_weight: Data | None, weight_type: str = "frequency"
) -> tuple[Integers, Integers, Floats | None]:
    first = encode_labels(labels_true, "labels_true")[0]
    second = encode_labels(labels_pred, "labels_pred")[0]
    if len(first) != len(second):
        raise ValueError(f"labels_true has {len(first)} rows, and labels_pred {len(second)}.")
    return first, second, read_counts(sample_weight, len(first), weight_type)


def contingency_matrix(
    labels_true: Data,
    labels_pred: Data,
    *,
    eps: float | None = None,
    sparse: bool = False,
    dtype: Any = np.int64,
    sample_weight: Data | None = None,
) -> Any:
    """The number of rows, or their weight, for each true label and each predicted one, both sorted.

    `eps` is added to every cell of a dense result. With weights, an integer `dtype` is float64.

    Examples
    --------
    >>> contingency_matrix(["ash", "ash", "elm"], [1, 0, 0]).tolist()
    [[1, 1], [1, 0]]
    """
    if sparse and eps is not None:
        raise ValueError("eps needs sparse=False.")
    first, second, weights = read_labellings(labels_true, labels_pred, sample_weight)
    table = _cross(first, second, weights)
    if weights is None or np.dtype(dtype).kind == "f":
        table = table.astype(dtype)
    return table if sparse else table.toarray() + (eps or 0)


def _cross(first: Integers, second: Integers, weights: Floats | None) -> Any:
    shape = int(first.max(initial=-1)) + 1, int(second.max(initial=-1)) + 1
    if 0 < (size := shape[0] * shape[1]) <= len(first):  # counting is quicker than sorting
        counts = bincount(first * shape[1] + second, weights, 0, size)
        return scipy.sparse.csr_matrix(counts.reshape(shape))
    cells = np.ones(len(first), np.int64) if weights is None else weights
    table = scipy.sparse.csr_matrix((cells, (first, second)), shape)
    table.eliminate_zeros()
    return table


def _margin(table: Any, axis: int) -> Any:
    totals = np.asarray(table.sum(axis=axis)).ravel()
    return totals[totals > 0]


@dataclass(frozen=True)
class _Pairs:
    """Ordered pairs of individuals: all, and those together in the first, the second and both."""

    total: Fraction
    first: Fraction
    second: Fraction
    both: Fraction

    @classmethod
    def of(
        cls, labels_true: Data, labels_pred: Data, sample_weight: Data | None, weight_type: str
    ) -> "_Pairs":
        first, second, weights = read_labellings(
            labels_true, labels_pred, sample_weight, weight_type
        )
        table = _cross(first, second, weights)
        with_itself = len(first) if weights is None else math.fsum(weights * np.minimum(weights, 1))

        def pairs(sizes: Any) -> Fraction:
            squares = int(sizes @ sizes) if weights is None else math.fsum(sizes * sizes)
            return Fraction(squares) - Fraction(with_itself)

        rows, columns = _margin(table, 1), _margin(table, 0)
        return cls(*map(pairs, (rows.sum(keepdims=True), rows, columns, table.data)))


def rand_score(
    labels_true: Data,
    labels_pred: Data,
    *,
    sample_weight: Data | None = None,
    weight_type: str = "auto",
) -> float:
    """The share of pairs of rows that the two labellings treat alike, from 0 to 1."""
    pairs = _Pairs.of(labels_true, labels_pred, sample_weight, weight_type)
    disputed = pairs.first + pairs.second - 2 * pairs.both
    return float(1 - disputed / pairs.total) if disputed else 1.0


def adjusted_rand_score(
    labels_true: Data,
    labels_pred: Data,
    *,
    sample_weight: Data | None = None,
    weight_type: str = "auto",
) -> float:
    """The Rand index corrected for chance: 1 for the same partition, and about 0 at random.

    Examples
    --------
    >>> adjusted_rand_score([0, 0, 1, 1], ["b", "b", "a", "a"])
    1.0
    """
    pairs = _Pairs.of(labels_true, labels_pred, sample_weight, weight_type)
    if pairs.first == pairs.second == pairs.both:
        return 1.0
    chance = pairs.first * pairs.second / pairs.total
    return float((pairs.both - chance) / ((pairs.first + pairs.second) / 2 - chance))


def fowlkes_mallows_score(
    labels_true: Data,
    labels_pred: Data,
    *,
    sample_weight: Data | None = None,
    weight_type: str = "auto",
) -> float:
    """The geometric mean of precision and recall on the pairs that share a cluster."""
    pairs = _Pairs.of(labels_true, labels_pred, sample_weight, weight_type)
    return math.sqrt(pairs.both**2 / (pairs.first * pairs.second)) if pairs.both > 0 else 0.0


@dataclass(frozen=True)
class _Information:
    """In nats: the entropy of each labelling, and what they share."""

    first: float
    second: float
    mutual: float

    @classmethod
    def of_table(cls, table: Any) -> "_Information":
        first, second, joint = map(_entropy, (_margin(table, 1), _margin(table, 0), table.data))
        return cls(first, second, min(max(first + second - joint, 0), first, second))

    @classmethod
    def of(cls, labels_true: Data, labels_pred: Data, sample_weight: Data | None) -> "_Information":
        return cls.of_table(_cross(*read_labellings(labels_true, labels_pred, sample_weight)))

    def average(self, method: str) -> float:
        one_of(*AVERAGES).check("average_method", method)
        return float(AVERAGES[method](self.first, self.second))


def _entropy(sizes: Any) -> float:
    shares = sizes[sizes > 0] / sizes.sum()
    return abs(math.fsum((shares * np.log(shares)).tolist()))


def mutual_info_score(
    labels_true: Data,
    labels_pred: Data,
    *,
    contingency: Data | None = None,
    sample_weight: Data | None = None,
) -> float:
    """What one labelling tells of the other, in nats. A `contingency` table replaces the labels."""
    if contingency is not None:
        return _Information.of_table(scipy.sparse.csr_matrix(contingency)).mutual
    return _Information.of(labels_true, labels_pred, sample_weight).mutual


def normalized_mutual_info_score(
    labels_true: Data,
    labels_pred: Data,
    *,
    average_method: str = "arithmetic",
    sample_weight: Data | None = None,
) -> float:
    """Mutual information over the "min", "geometric", "arithmetic" or "max" of the entropies."""
    information = _Information.of(labels_true, labels_pred, sample_weight)
    average = information.average(average_method)
    return (
        information.mutual / average if average else float(information.first == information.second)
    )


def adjusted_mutual_info_score(
    labels_true: Data,
    labels_pred: Data,
    *,
    average_method: str = "arithmetic",
    sample_weight: Data | None = None,
    weight_type: str = "auto",
) -> float:
    """Normalised mutual information corrected for chance: 1 at best, and about 0 at random."""
    first, second, weights = read_labellings(labels_true, labels_pred, sample_weight, weight_type)
    table = _cross(first, second, weights)
    information = _Information.of_table(table)
    average = information.average(average_method)
    if table.nnz == len(_margin(table, 0)) == len(_margin(table, 1)):
        return 1.0
    total, rows, columns = whole_margins(
        _margin(table, 1), _margin(table, 0), individuals(weights, len(first))
    )
    with job("adjusted_mutual_info_score", None):
        chance = _core.expected_mutual_information(Counter(rows), Counter(columns), total)
    return above_chance(information.mutual, average, chance)


def whole_margins(rows: Floats, columns: Floats, count: float) -> tuple[int, list[int], list[int]]:
    """The margins as whole individuals, which is what chance is reckoned on."""
    total = round(count)
    if total > 2**40:
        raise ValueError("sample_weight stands for too many rows to reckon chance on. Rescale it.")

    def whole(sizes: Floats) -> list[int]:
        rounded = np.diff(np.round(np.cumsum(sizes) / sizes.sum() * total), prepend=0)
        return [int(size) for size in rounded.tolist() if size > 0]

    return total, whole(rows), whole(columns)


def above_chance(found: float, best: float, chance: float) -> float:
    """0 where every table with these margins is as good as the best."""
    return (found - chance) / (best - chance) if best - chance > 1e-12 * best else 0.0


def homogeneity_score(
    labels_true: Data, labels_pred: Data, *, sample_weight: Data | None = None
) -> float:
    """1 if each predicted cluster holds rows of one true class."""
    information = _Information.of(labels_true, labels_pred, sample_weight)
    return information.mutual / information.first if information.first else 1.0


def completeness_score(
    labels_true: Data, labels_pred: Data, *, sample_weight: Data | None = None
) -> float:
    """1 if each true class lies in one predicted cluster."""
    information = _Information.of(labels_true, labels_pred, sample_weight)
    return information.mutual / information.second if information.second else 1.0


def v_measure_score(
    labels_true: Data, labels_pred: Data, *, beta: float = 1.0, sample_weight: Data | None = None
) -> float:
    """The harmonic mean of homogeneity and completeness, the latter counting `beta` times."""
    real(0).check("beta", beta)
    information = _Information.of(labels_true, labels_pred, sample_weight)
    both = information.first + beta * information.second
    return (1 + beta) * information.mutual / both if both else 1.0
