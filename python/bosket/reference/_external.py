"""The external indices, by counting pairs of rows and summing over cells."""

import math

import numpy as np

from bosket._data import individuals
from bosket._typing import Data, Floats
from bosket.metrics._external import AVERAGES, above_chance, read_labellings, whole_margins


def contingency_matrix(
    labels_true: Data, labels_pred: Data, *, sample_weight: Data | None = None
) -> Floats:
    first, second, weights = read_labellings(labels_true, labels_pred, sample_weight)
    table = np.zeros((first.max() + 1, second.max() + 1))
    np.add.at(table, (first, second), 1 if weights is None else weights)
    return table


def _pairs(
    labels_true: Data, labels_pred: Data, sample_weight: Data | None, weight_type: str
) -> list[float]:
    """The weight of the pairs together in both, the first only, the second only, and neither."""
    first, second, given = read_labellings(labels_true, labels_pred, sample_weight, weight_type)
    weights = np.ones(len(first)) if given is None else given
    pairs = np.outer(weights, weights) - np.diag(weights * np.minimum(weights, 1))
    a, b = first[:, None] == first, second[:, None] == second
    return [pairs[kind].sum() for kind in (a & b, a & ~b, ~a & b, ~a & ~b)]


def rand_score(
    labels_true: Data,
    labels_pred: Data,
    *,
    sample_weight: Data | None = None,
    weight_type: str = "auto",
) -> float:
    both, first, second, neither = _pairs(labels_true, labels_pred, sample_weight, weight_type)
    return (both + neither) / (both + first + second + neither) if first or second else 1.0


def adjusted_rand_score(
    labels_true: Data,
    labels_pred: Data,
    *,
    sample_weight: Data | None = None,
    weight_type: str = "auto",
) -> float:
    both, first, second, neither = _pairs(labels_true, labels_pred, sample_weight, weight_type)
    scale = (both + first) * (first + neither) + (both + second) * (second + neither)
    return 2 * (both * neither - first * second) / scale if first or second else 1.0


def fowlkes_mallows_score(
    labels_true: Data,
    labels_pred: Data,
    *,
    sample_weight: Data | None = None,
    weight_type: str = "auto",
) -> float:
    both, first, second, _ = _pairs(labels_true, labels_pred, sample_weight, weight_type)
    return both / math.sqrt((both + first) * (both + second)) if both else 0.0


def _entropy(labels: Data, sample_weight: Data | None) -> float:
    return mutual_info_score(labels, labels, sample_weight=sample_weight)


def mutual_info_score(
    labels_true: Data, labels_pred: Data, *, sample_weight: Data | None = None
) -> float:
    joint = contingency_matrix(labels_true, labels_pred, sample_weight=sample_weight)
    joint /= joint.sum()
    independent = np.outer(joint.sum(axis=1), joint.sum(axis=0))
    return float(
        sum(p * math.log(p / q) for p, q in zip(joint.flat, independent.flat, strict=True) if p)
    )


def normalized_mutual_info_score(
    labels_true: Data,
    labels_pred: Data,
    *,
    average_method: str = "arithmetic",
    sample_weight: Data | None = None,
) -> float:
    first, second = (_entropy(labels, sample_weight) for labels in (labels_true, labels_pred))
    average = float(AVERAGES[average_method](first, second))
    mutual = mutual_info_score(labels_true, labels_pred, sample_weight=sample_weight)
    return mutual / average if average else float(first == second)


def adjusted_mutual_info_score(
    labels_true: Data,
    labels_pred: Data,
    *,
    average_method: str = "arithmetic",
    sample_weight: Data | None = None,
    weight_type: str = "auto",
) -> float:
    table = contingency_matrix(labels_true, labels_pred, sample_weight=sample_weight)
    if max((table > 0).sum(axis=0).max(), (table > 0).sum(axis=1).max()) == 1:
        return 1.0
    first, _, weights = read_labellings(labels_true, labels_pred, sample_weight, weight_type)
    n, rows, columns = whole_margins(
        table.sum(axis=1), table.sum(axis=0), individuals(weights, len(first))
    )
    chance = sum(
        math.comb(a, x)
        * math.comb(n - a, b - x)
        / math.comb(n, b)
        * x
        / n
        * math.log(n * x / (a * b))
        for a in rows
        for b in columns
        for x in range(1, min(a, b) + 1)
    )
    entropies = (_entropy(labels, sample_weight) for labels in (labels_true, labels_pred))
    mutual = mutual_info_score(labels_true, labels_pred, sample_weight=sample_weight)
    return above_chance(mutual, AVERAGES[average_method](*entropies), chance)


def homogeneity_score(
    labels_true: Data, labels_pred: Data, *, sample_weight: Data | None = None
) -> float:
    entropy = _entropy(labels_true, sample_weight)
    mutual = mutual_info_score(labels_true, labels_pred, sample_weight=sample_weight)
    return mutual / entropy if entropy else 1.0


def completeness_score(
    labels_true: Data, labels_pred: Data, *, sample_weight: Data | None = None
) -> float:
    return homogeneity_score(labels_pred, labels_true, sample_weight=sample_weight)


def v_measure_score(
    labels_true: Data, labels_pred: Data, *, beta: float = 1.0, sample_weight: Data | None = None
) -> float:
    h = homogeneity_score(labels_true, labels_pred, sample_weight=sample_weight)
    c = completeness_score(labels_true, labels_pred, sample_weight=sample_weight)
    return (1 + beta) * h * c / (beta * h + c) if h * c else 0.0
