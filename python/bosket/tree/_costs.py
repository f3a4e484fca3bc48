"""The costs of misclassification."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bosket._data import find_labels, plain_labels
from bosket._estimator import Estimator
from bosket._parameters import NONE, Rule, real
from bosket._typing import Floats

COSTS = NONE | Rule(
    "a dict from (true class, predicted class) to a cost of 0 or more",
    lambda costs: (
        isinstance(costs, dict)
        and all(isinstance(pair, tuple) and len(pair) == 2 for pair in costs)
        and all(map(real(0).allows, costs.values()))
    ),
)


def costs_of(model: Estimator, classes: Sequence[Any] | None = None) -> Floats | None:
    """By true and by predicted class, of the model's or of those given; None without `costs`."""
    if not (costs := getattr(model, "costs", None)):
        return None
    COSTS.check("costs", costs)
    classes = plain_labels(vars(model)["classes_"]) if classes is None else classes
    matrix = 1 - np.eye(len(classes))
    for pair, cost in costs.items():
        if (places := find_labels(pair, classes)).min() < 0:
            raise ValueError(
                f"costs names {pair[places.argmin()]!r}, but the classes are {[*classes][:20]}."
            )
        matrix[*places] = cost
    return matrix
