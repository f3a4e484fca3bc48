"""From the user's y to the target that the core reads."""

from dataclasses import dataclass
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils.validation import column_or_1d

from bosket._data._columns import Levels, Numbers, as_numbers, factorize, read_column
from bosket._data._numbers import contiguous
from bosket._typing import Booleans, Data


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
        first = sum(map(len, self.classes[:output]))
        return np.asarray(self.classes[output][self.values[:, output] - first])

    def score(self, predicted: NDArray[Any], weights: NDArray[Any]) -> float:
        """The share of rows with every class right, or the mean over the outputs of R squared."""
        predicted = predicted.reshape(len(predicted), -1)
        if predicted.shape != self.values.shape:
            raise ValueError(f"y has {self.values.shape[1]} outputs, not {predicted.shape[1]}.")
        if self.classes:
            given, found = self.classes[0][0], predicted[0, 0]
            if isinstance(given, str) != isinstance(found, str):
                raise ValueError(
                    f"y holds labels like {given!r}, and the model's are like {found!r}."
                )
            right = [self.labels(at) == column for at, column in enumerate(predicted.T)]
            return float(np.average(np.all(right, axis=0), weights=weights))
        errors = weights @ (self.values - predicted) ** 2
        spreads = weights @ (self.values - np.average(self.values, 0, weights)) ** 2
        return float(
            np.mean(1 - np.divide(errors, spreads, out=np.sign(errors), where=spreads > 0))
        )


def plain_labels(classes: NDArray[Any]) -> list[Any]:
    """As Python's values. NumPy would turn times in nanoseconds into integers."""
    kind = classes.dtype.kind
    is_fine = kind in "mM" and np.datetime_data(classes.dtype)[0] == "ns"
    return list((classes.astype(f"{kind}8[us]") if is_fine else classes).tolist())


def as_array(y: Data) -> NDArray[Any]:
    """Integers with gaps stay integers, which a conversion to floats would merge."""
    series = nw.from_native(y, series_only=True, pass_through=True)
    if isinstance(series, nw.Series) and not series.dtype.is_float() and series.null_count():
        return np.fromiter(series.to_list(), object, len(series))
    return np.asarray(y)


def read_outputs(y: Data, n_rows: int, owner: str, *, several: bool) -> NDArray[Any]:
    """y as an array of rows by outputs."""
    if y is None:
        raise ValueError(f"{owner} requires y to be passed, but the target y is None.")
    if sparse.issparse(y):
        raise ValueError("y must be dense, but a sparse matrix was passed. Use y.toarray().")
    outputs = as_array(y)
    if outputs.dtype.kind in "US" and isinstance(y, list | tuple):
        mixed = np.asarray(y, dtype=object)  # NaN or numbers beside text have been made text
        outputs = outputs if (mixed == outputs).all() else mixed
    elif np.ma.is_masked(y):
        outputs = np.where(np.ma.getmaskarray(y), np.array(None), outputs)
    if outputs.dtype.kind == "c":
        raise ValueError("Complex data not supported in y.")
    if outputs.ndim != 2 or not several or outputs.shape[1] == 0:
        column_or_1d(np.broadcast_to(0, outputs.shape), warn=True)
        outputs = outputs.reshape(-1, 1)
    if len(outputs) != n_rows:
        raise ValueError(f"y has {len(outputs)} rows, but X has {n_rows}.")
    return outputs


def read_classes(outputs: NDArray[Any]) -> Target:
    """Labels of any type that can be sorted."""
    numbered = [_number(column) for column in outputs.T]
    classes = [labels for labels, _ in numbered]
    codes = np.column_stack([places for _, places in numbered])
    first_codes = np.cumsum([0, *map(len, classes[:-1])])
    values = contiguous(np.maximum(codes, 0) + first_codes, np.int32)
    return Target(values, codes.min(axis=1) < 0, classes)


def _number(column: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """The sorted classes, and the place of each row among them; -1 for missing."""
    if column.dtype.kind in "OT":
        try:
            found = factorize(column)
            order = sorted(range(len(found.levels)), key=found.levels.__getitem__)
        except TypeError as error:
            raise TypeError(f"The labels in y must be of one sortable type ({error}).") from None
        classes = np.fromiter((found.levels[at] for at in order), object, len(order))
        if len(classes) and all(isinstance(each, int | float | np.number) for each in classes):
            classes = np.array(classes.tolist())
        places = np.append(np.argsort(order), -1).astype(np.intp)[found.codes]
    elif column.dtype.kind in "biu" and 0 <= column.min(initial=0) <= column.max(initial=0) < 2**16:
        numbers = column.astype(np.intp)
        occurs = np.bincount(numbers) > 0
        classes = np.flatnonzero(occurs).astype(column.dtype)
        places = (np.cumsum(occurs) - 1)[numbers]
    else:
        known = column == column
        classes = np.unique(column[known])
        places = np.where(known, np.searchsorted(classes, column), -1)
    if classes.dtype.kind == "f" and np.isinf(classes).any():
        raise ValueError("Input y contains infinity, which is no class.")
    if classes.dtype.kind == "f" and (classes != np.floor(classes)).any():
        raise ValueError(
            "Unknown label type: continuous. y holds fractions: use a regressor, or turn the "
            "labels into strings."
        )
    return classes, places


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
    found: Numbers | Levels | None = read_column(column, "y")
    if isinstance(found, Levels):
        found = as_numbers(found)
    if found is None or found.unit != "number":
        raise ValueError("A regressor needs numbers in y. Convert it, or use a classifier.")
    return found.values.astype(np.float64)
