"""From the user's y to the target that the core reads."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import column_or_1d

from bosket._data._arrays import contiguous
from bosket._data._columns import as_numbers
from bosket._data._labels import as_array, find_labels, number_labels, plain_labels
from bosket._data._series import read_series
from bosket._data._weights import read_weights
from bosket._passes import in_blocks
from bosket._typing import Booleans, Data, Floats, is_sparse


@dataclass(frozen=True)
class Target:
    """A column for each output. The classes of all outputs are numbered in one sequence."""

    values: NDArray[Any]  # int32 classes or float64 numbers; a filler where `missing`
    missing: Booleans  # by row
    classes: list[NDArray[Any]]  # by output; empty for numbers

    @property
    def width(self) -> int:
        return sum(map(len, self.classes)) or self.values.shape[1]

    def labels(self, output: int = 0) -> NDArray[Any]:
        """One output as the user gave it."""
        if not self.classes:
            return self.values[:, output]
        return np.asarray(self.classes[output][self.codes(output)])

    def codes(self, output: int) -> NDArray[Any]:
        """Each row's position among the classes of one output."""
        return np.asarray(self.values[:, output] - sum(map(len, self.classes[:output])))

    def spelt_as(self, fitted: list[NDArray[Any]]) -> "Target":
        """With each class that a model knows, in whatever spelling, as the model has it."""
        classes = []
        for own, known in zip(self.classes, fitted, strict=False):
            if isinstance(own[0], str | bytes) != isinstance(known[0], str | bytes):
                raise ValueError(
                    f"y holds labels like {own[0]!r}, but the classes are like {known[0]!r}."
                )
            found = find_labels(own, known)
            spelt = [label if at < 0 else known[at] for label, at in zip(own, found, strict=True)]
            classes.append(known[found] if found.min() >= 0 else np.fromiter(spelt, object))
        return replace(self, classes=classes + self.classes[len(classes) :])

    def score(self, predicted: NDArray[Any], weights: NDArray[Any]) -> float:
        """The share of rows with every class right, or the mean over the outputs of R squared."""
        predicted = predicted.reshape(len(predicted), -1)
        if predicted.shape != self.values.shape:
            raise ValueError(f"y has {self.values.shape[1]} outputs, not {predicted.shape[1]}.")
        if self.classes:
            right = [self.labels(at) == column for at, column in enumerate(predicted.T)]
            return float(np.average(np.all(right, axis=0), weights=weights))
        errors = weights @ (self.values - predicted) ** 2
        spreads = weights @ (self.values - np.average(self.values, 0, weights)) ** 2
        return mean_r_squared(errors, spreads)


def mean_r_squared(errors: Floats, spreads: Floats) -> float:
    """From each output's squared errors and deviations. A constant output scores 1 or 0."""
    return float(np.mean(1 - np.divide(errors, spreads, out=np.sign(errors), where=spreads > 0)))


def read_outputs(y: Data | None, n_rows: int, owner: str, *, several: bool) -> NDArray[Any]:
    """y as an array of rows by outputs."""
    if y is None:
        raise ValueError(f"{owner} requires y to be passed, but the target y is None.")
    if is_sparse(y):
        raise ValueError("y must be dense, but a sparse matrix was passed. Use y.toarray().")
    outputs = as_array(y)
    if isinstance(y, list | tuple) and _mixes_text_and_numbers(outputs):
        outputs = np.asarray(y)  # all text, as in scikit-learn
    if outputs.dtype.kind == "c":
        raise ValueError("Complex data not supported in y.")
    if outputs.ndim != 2 or not several or outputs.shape[1] == 0:
        column_or_1d(np.broadcast_to(0, outputs.shape), warn=True)
        outputs = outputs.reshape(-1, 1)
    if len(outputs) != n_rows:
        raise ValueError(f"y has {len(outputs)} rows, but X has {n_rows}.")
    return outputs


def _mixes_text_and_numbers(labels: NDArray[Any]) -> bool:
    kinds = set(map(type, labels)) if labels.dtype == object and labels.ndim == 1 else None
    return kinds == {str, int}


def read_classes(outputs: NDArray[Any]) -> Target:
    """Labels of any type that can be sorted."""
    numbered = [_number(column) for column in outputs.T]
    classes = [labels for labels, _ in numbered]
    first_codes = np.cumsum([0, *map(len, classes[:-1])]).tolist()
    values, missing = np.empty(outputs.shape, np.int32), np.zeros(len(outputs), bool)

    def fill(block: slice) -> None:
        for output, (_, codes) in enumerate(numbered):
            values[block, output] = np.maximum(codes[block], 0) + first_codes[output]
            missing[block] |= codes[block] < 0

    in_blocks(len(outputs), fill)
    return Target(values, missing, classes)


def _number(column: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """The sorted classes, and the place of each row among them; -1 for missing."""
    try:
        positions, classes = number_labels(column, "y")
        sorted(classes.tolist() if classes.dtype == object else ())
    except TypeError as error:
        raise TypeError(f"The labels in y must be of one sortable type ({error}).") from None
    if classes.dtype.kind == "f" and np.isinf(classes).any():
        raise ValueError("Input y contains infinity, which is no class.")
    if classes.dtype.kind == "f" and (classes != np.floor(classes)).any():
        raise ValueError(
            "Unknown label type: continuous. y holds fractions: use a regressor, or turn the "
            "labels into strings."
        )
    return classes, positions


def read_numbers(outputs: NDArray[Any]) -> Target:
    values = np.column_stack([_numbers(column) for column in outputs.T])
    missing: Booleans = np.isnan(values.max(axis=1))
    values[missing] = 0
    if np.isinf(values).any():
        raise ValueError(f"Input y contains infinity in row {np.isinf(values).any(1).argmax()}.")
    largest = np.abs(values).max()
    if largest > 1e40 or 0 < largest < 1e-40:
        raise ValueError("The largest value of y must lie between 1e-40 and 1e40. Rescale it.")
    return Target(contiguous(values), missing, [])


def _numbers(column: NDArray[Any]) -> NDArray[np.float64]:
    found = as_numbers(read_series(column))
    if found is None or found.unit != "number":
        raise ValueError("A regressor needs numbers in y. Convert it, or use a classifier.")
    return found.values.astype(np.float64)


def with_class_weights(
    weights: Floats | None, class_weight: Any, target: Target, counted: Floats | None = None
) -> Floats | None:
    """Row weights times their classes' weights. "balanced" counts the rows by `counted`."""
    if class_weight is None:
        return weights
    outputs = len(target.classes)
    settings = class_weight if isinstance(class_weight, list) else [class_weight] * outputs
    if len(settings) != outputs or (outputs > 1 and isinstance(class_weight, dict)):
        raise ValueError(f"class_weight must hold one dict for each of the {outputs} outputs.")
    combined = np.ones(len(target.values)) if weights is None else weights
    for output, (classes, setting) in enumerate(zip(target.classes, settings, strict=True)):
        codes = target.codes(output)
        if isinstance(setting, dict):
            by_class = _weights_by_class(setting, classes)
        else:
            totals = np.bincount(codes, counted, len(classes))
            by_class = totals.sum() / len(classes) / np.where(totals > 0, totals, 1)
        combined = combined * by_class[codes]
    return read_weights(combined, len(combined), "class_weight")


def _weights_by_class(setting: dict[Any, float], classes: NDArray[Any]) -> Floats:
    """A class that the dict lacks has weight 1, unless the dict seems to have misspelt it."""
    found = find_labels(setting, classes)
    # As in scikit-learn, the key 1 also names the class "1".
    found = np.where(found < 0, find_labels(map(str, setting), classes), found)
    unnamed = np.setdiff1d(np.arange(len(classes)), found)
    if len(unnamed) and (found < 0).any():
        raise ValueError(
            f"The classes, {plain_labels(classes[unnamed])[:10]}, are not in class_weight, which "
            f"names {[*setting][found.argmin()]!r} instead."
        )
    weights = np.ones(len(classes) + 1)
    weights[found] = [*setting.values()]
    return weights[:-1]
