"""How far two labellings of the same rows agree. A label of -1 is a cluster like any other.

Where the total weight matters, `weight_type` says what the weights mean.
"""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Literal, TypeAlias

import numpy as np
import scipy.sparse

from bosket import _core
from bosket._data import dense, encode_labels, individuals, read_counts
from bosket._job import job
from bosket._parameters import one_of, real
from bosket._passes import bincount
from bosket._typing import Data, Floats, Integers, WeightType

Average: TypeAlias = Literal["min", "geometric", "arithmetic", "max"]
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
    """Count the samples for each pair of a true label and a predicted label.

    Parameters
    ----------
    labels_true : array-like of shape (n_samples,)
        The reference labels. A label of -1 is a cluster like any other.
    labels_pred : array-like of shape (n_samples,)
        The labels to evaluate.
    eps : float, default=None
        A number to add to every cell. It needs `sparse=False`.
    sparse : bool, default=False
        Whether to return a sparse matrix.
    dtype : data type, default=np.int64
        The type of the result. With weights, an integer type becomes float64.
    sample_weight : array-like of shape (n_samples,), default=None
        Non-negative weights, which are summed in place of the counts.

    Returns
    -------
    contingency : {ndarray, sparse matrix} of shape (n_true, n_predicted)
        A row for each true label and a column for each predicted one, both sorted.

    Examples
    --------
    >>> contingency_matrix(["ash", "ash", "elm"], [1, 0, 0]).tolist()
    [[1, 1], [1, 0]]
    """
    if sparse and eps is not None:
        raise ValueError("eps needs sparse=False.")
    first, second, weights = read_labellings(labels_true, labels_pred, sample_weight)
    table = _tabulated(first, second, weights)
    if weights is None or np.dtype(dtype).kind == "f":
        table = table.astype(dtype)
    return scipy.sparse.csr_matrix(table) if sparse else dense(table) + (eps or 0)


def _cross(first: Integers, second: Integers, weights: Floats | None) -> Any:
    return scipy.sparse.csr_matrix(_tabulated(first, second, weights))


def _tabulated(first: Integers, second: Integers, weights: Floats | None) -> Any:
    """The contingency table, which is dense if it has no more cells than there are rows."""
    shape = int(first.max(initial=-1)) + 1, int(second.max(initial=-1)) + 1
    if 0 < (size := shape[0] * shape[1]) <= len(first):  # counting is quicker than sorting
        cells = first * shape[1]
        cells += second
        return bincount(cells, weights, 0, size).reshape(shape)
    amounts = np.ones(len(first), np.int64) if weights is None else weights
    table = scipy.sparse.csr_matrix((amounts, (first, second)), shape)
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
    weight_type: WeightType = "auto",
) -> float:
    """Compute the Rand index: the fraction of pairs of samples on which two clusterings agree.

    A pair agrees if both clusterings put it together, or both put it apart.

    Parameters
    ----------
    labels_true : array-like of shape (n_samples,)
        The reference labels. A label of -1 is a cluster like any other.
    labels_pred : array-like of shape (n_samples,)
        The labels to evaluate.
    sample_weight : array-like of shape (n_samples,), default=None
        Non-negative weights, whose meaning is set by `weight_type`.
    weight_type : {"auto", "frequency", "relative"}, default="auto"
        What `sample_weight` means. Frequency weights count repeated samples, and relative weights
        are scaled to a mean of 1. "auto" takes fractional weights as relative and whole weights
        with a mean up to 10 as frequencies, and refuses larger whole weights as ambiguous.

    Returns
    -------
    score : float
        From 0 to 1, where 1 is the same partition.

    See Also
    --------
    adjusted_rand_score : The same, corrected for chance.

    References
    ----------
    Rand, W. M. (1971). Objective criteria for the evaluation of clustering methods. Journal of the
    American Statistical Association, 66(336).
    """
    pairs = _Pairs.of(labels_true, labels_pred, sample_weight, weight_type)
    disputed = pairs.first + pairs.second - 2 * pairs.both
    return float(1 - disputed / pairs.total) if disputed else 1.0


def adjusted_rand_score(
    labels_true: Data,
    labels_pred: Data,
    *,
    sample_weight: Data | None = None,
    weight_type: WeightType = "auto",
) -> float:
    """Compute the Rand index RI corrected for chance: `(RI - E[RI]) / (max(RI) - E[RI])`.

    Parameters
    ----------
    labels_true : array-like of shape (n_samples,)
        The reference labels. A label of -1 is a cluster like any other.
    labels_pred : array-like of shape (n_samples,)
        The labels to evaluate.
    sample_weight : array-like of shape (n_samples,), default=None
        Non-negative weights, whose meaning is set by `weight_type`.
    weight_type : {"auto", "frequency", "relative"}, default="auto"
        What `sample_weight` means. Frequency weights count repeated samples, and relative weights
        are scaled to a mean of 1. "auto" takes fractional weights as relative and whole weights
        with a mean up to 10 as frequencies, and refuses larger whole weights as ambiguous.

    Returns
    -------
    score : float
        1 for the same partition, and about 0 for random labels. It can be negative.

    See Also
    --------
    adjusted_mutual_info_score : A chance-corrected score from information theory.

    References
    ----------
    Hubert, L. and Arabie, P. (1985). Comparing partitions. Journal of Classification, 2(1).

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
    weight_type: WeightType = "auto",
) -> float:
    """Compute the Fowlkes-Mallows index: `TP / sqrt((TP + FP) * (TP + FN))`.

    TP counts the pairs of samples that share a cluster in both clusterings, and FP and FN those
    that do in only one. It is the geometric mean of pairwise precision and recall.

    Parameters
    ----------
    labels_true : array-like of shape (n_samples,)
        The reference labels. A label of -1 is a cluster like any other.
    labels_pred : array-like of shape (n_samples,)
        The labels to evaluate.
    sample_weight : array-like of shape (n_samples,), default=None
        Non-negative weights, whose meaning is set by `weight_type`.
    weight_type : {"auto", "frequency", "relative"}, default="auto"
        What `sample_weight` means. Frequency weights count repeated samples, and relative weights
        are scaled to a mean of 1. "auto" takes fractional weights as relative and whole weights
        with a mean up to 10 as frequencies, and refuses larger whole weights as ambiguous.

    Returns
    -------
    score : float
        From 0 to 1. Higher is better.

    References
    ----------
    Fowlkes, E. B. and Mallows, C. L. (1983). A method for comparing two hierarchical clusterings.
    Journal of the American Statistical Association, 78(383).
    """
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
    """Compute the mutual information of two clusterings: `sum_ij p_ij log(p_ij / (p_i p_j))`.

    Parameters
    ----------
    labels_true : array-like of shape (n_samples,)
        The reference labels. A label of -1 is a cluster like any other.
    labels_pred : array-like of shape (n_samples,)
        The labels to evaluate.
    contingency : {array-like, sparse matrix} of shape (n_true, n_predicted), default=None
        A contingency matrix. If given, the labels and weights are ignored.
    sample_weight : array-like of shape (n_samples,), default=None
        Non-negative weights. None gives every sample a weight of 1.

    Returns
    -------
    score : float
        In nats. It is 0 for independent clusterings.

    See Also
    --------
    adjusted_mutual_info_score : The same, normalised and corrected for chance.
    """
    if contingency is not None:
        return _Information.of_table(scipy.sparse.csr_matrix(contingency)).mutual
    return _Information.of(labels_true, labels_pred, sample_weight).mutual


def normalized_mutual_info_score(
    labels_true: Data,
    labels_pred: Data,
    *,
    average_method: Average = "arithmetic",
    sample_weight: Data | None = None,
) -> float:
    """Compute the mutual information over the mean entropy: `MI / mean(H(true), H(pred))`.

    Parameters
    ----------
    labels_true : array-like of shape (n_samples,)
        The reference labels. A label of -1 is a cluster like any other.
    labels_pred : array-like of shape (n_samples,)
        The labels to evaluate.
    average_method : {"min", "geometric", "arithmetic", "max"}, default="arithmetic"
        How the two entropies are averaged.
    sample_weight : array-like of shape (n_samples,), default=None
        Non-negative weights. None gives every sample a weight of 1.

    Returns
    -------
    score : float
        From 0 to 1, where 1 is the same partition. It is not corrected for chance.

    See Also
    --------
    adjusted_mutual_info_score : The same, corrected for chance.

    References
    ----------
    Vinh, N. X., Epps, J. and Bailey, J. (2010). Information theoretic measures for clusterings
    comparison: Variants, properties, normalization and correction for chance. Journal of Machine
    Learning Research, 11.
    """
    information = _Information.of(labels_true, labels_pred, sample_weight)
    average = information.average(average_method)
    return (
        information.mutual / average if average else float(information.first == information.second)
    )


def adjusted_mutual_info_score(
    labels_true: Data,
    labels_pred: Data,
    *,
    average_method: Average = "arithmetic",
    sample_weight: Data | None = None,
    weight_type: WeightType = "auto",
) -> float:
    """Compute the mutual information MI, normalised and corrected for chance.

        (MI - E[MI]) / (mean(H(true), H(pred)) - E[MI])

    Parameters
    ----------
    labels_true : array-like of shape (n_samples,)
        The reference labels. A label of -1 is a cluster like any other.
    labels_pred : array-like of shape (n_samples,)
        The labels to evaluate.
    average_method : {"min", "geometric", "arithmetic", "max"}, default="arithmetic"
        How the two entropies are averaged.
    sample_weight : array-like of shape (n_samples,), default=None
        Non-negative weights, whose meaning is set by `weight_type`.
    weight_type : {"auto", "frequency", "relative"}, default="auto"
        What `sample_weight` means. Frequency weights count repeated samples, and relative weights
        are scaled to a mean of 1. "auto" takes fractional weights as relative and whole weights
        with a mean up to 10 as frequencies, and refuses larger whole weights as ambiguous.

    Returns
    -------
    score : float
        1 for the same partition, and about 0 for random labels. It can be negative.

    See Also
    --------
    adjusted_rand_score : A chance-corrected score that counts pairs.

    References
    ----------
    Vinh, N. X., Epps, J. and Bailey, J. (2010). Information theoretic measures for clusterings
    comparison: Variants, properties, normalization and correction for chance. Journal of Machine
    Learning Research, 11.
    """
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
        raise ValueError(
            "sample_weight stands for too many samples to correct for chance. Rescale it."
        )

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
    """Compute how far each cluster holds a single class: `1 - H(true | pred) / H(true)`.

    Parameters
    ----------
    labels_true : array-like of shape (n_samples,)
        The reference labels. A label of -1 is a cluster like any other.
    labels_pred : array-like of shape (n_samples,)
        The labels to evaluate.
    sample_weight : array-like of shape (n_samples,), default=None
        Non-negative weights. None gives every sample a weight of 1.

    Returns
    -------
    score : float
        From 0 to 1. Higher is better.

    See Also
    --------
    v_measure_score : Homogeneity and completeness in one score.

    References
    ----------
    Rosenberg, A. and Hirschberg, J. (2007). V-measure: A conditional entropy-based external cluster
    evaluation measure. EMNLP-CoNLL.
    """
    information = _Information.of(labels_true, labels_pred, sample_weight)
    return information.mutual / information.first if information.first else 1.0


def completeness_score(
    labels_true: Data, labels_pred: Data, *, sample_weight: Data | None = None
) -> float:
    """Compute how far each class lies in a single cluster: `1 - H(pred | true) / H(pred)`.

    Parameters
    ----------
    labels_true : array-like of shape (n_samples,)
        The reference labels. A label of -1 is a cluster like any other.
    labels_pred : array-like of shape (n_samples,)
        The labels to evaluate.
    sample_weight : array-like of shape (n_samples,), default=None
        Non-negative weights. None gives every sample a weight of 1.

    Returns
    -------
    score : float
        From 0 to 1. Higher is better.

    See Also
    --------
    v_measure_score : Homogeneity and completeness in one score.

    References
    ----------
    Rosenberg, A. and Hirschberg, J. (2007). V-measure: A conditional entropy-based external cluster
    evaluation measure. EMNLP-CoNLL.
    """
    information = _Information.of(labels_true, labels_pred, sample_weight)
    return information.mutual / information.second if information.second else 1.0


def v_measure_score(
    labels_true: Data, labels_pred: Data, *, beta: float = 1.0, sample_weight: Data | None = None
) -> float:
    """Compute the V-measure of homogeneity h and completeness c.

        (1 + beta) * h * c / (beta * h + c)

    Parameters
    ----------
    labels_true : array-like of shape (n_samples,)
        The reference labels. A label of -1 is a cluster like any other.
    labels_pred : array-like of shape (n_samples,)
        The labels to evaluate.
    beta : float, default=1.0
        The weight of completeness relative to homogeneity.
    sample_weight : array-like of shape (n_samples,), default=None
        Non-negative weights. None gives every sample a weight of 1.

    Returns
    -------
    score : float
        From 0 to 1. Higher is better.

    References
    ----------
    Rosenberg, A. and Hirschberg, J. (2007). V-measure: A conditional entropy-based external cluster
    evaluation measure. EMNLP-CoNLL.
    """
    real(0).check("beta", beta)
    information = _Information.of(labels_true, labels_pred, sample_weight)
    both = information.first + beta * information.second
    return (1 + beta) * information.mutual / both if both else 1.0
