"""Labels of classes and clusters, of any type and in any container."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray
from sklearn.pipeline import Pipeline

from bosket._data._columns import factorize
from bosket._data._survey import in_order
from bosket._data._text import warn_of_case
from bosket._data._values import LevelIndex, canonical_text, plain
from bosket._passes import take
from bosket._typing import Integers


def as_array(labels: Any) -> NDArray[Any]:
    """The labels as they are. NumPy would make floats of integers with gaps, or text of numbers."""
    if type(labels) is np.ndarray:
        return labels
    if np.ma.is_masked(labels):
        return np.where(np.ma.getmaskarray(labels), np.array(None), labels)
    series = nw.from_native(labels, series_only=True, pass_through=True)
    if isinstance(series, nw.Series) and not series.dtype.is_float() and series.null_count():
        return np.fromiter(series.to_list(), object, len(series))
    array = np.asarray(labels)
    if array.dtype.kind in "US" and isinstance(labels, list | tuple):
        mixed = np.asarray(labels, dtype=object)
        return array if (mixed == array).all() else mixed
    return array


def number_labels(values: NDArray[Any], name: str) -> tuple[Integers, NDArray[Any]]:
    """Each row's position among the distinct labels, or -1 for missing; and those, sorted."""
    codes: Integers
    if values.dtype.kind in "OTUS":
        found = factorize(values)
        if any(isinstance(label, str | bytes) for label in found.levels):
            found = found.renamed(_commonest_spellings(found.levels, found.counts().tolist()))
            warn_of_case(map(canonical_text, found.levels), name)
        ranks = {label: rank for rank, label in enumerate(in_order(found.levels))}
        codes = np.array([*map(ranks.__getitem__, found.levels), -1])[found.codes]
        distinct = np.fromiter(ranks, object, len(ranks))
        if values.dtype.kind in "US":
            return codes, distinct.astype(values.dtype)
        is_numeric = ranks and all(isinstance(each, int | float | np.number) for each in ranks)
        return codes, np.array([*ranks]) if is_numeric else distinct
    if values.dtype.kind in "biu" and len(values):
        least, most = int(values.min()), int(values.max())
        if -(2**16) < least <= most < 2**16:  # counting is quicker than sorting
            offsets = np.subtract(values, least, dtype=np.intp)
            occurs = np.zeros(most - least + 1, bool)
            occurs[offsets] = True
            distinct = (np.flatnonzero(occurs) + least).astype(values.dtype)
            return offsets if occurs.all() else take(np.cumsum(occurs) - 1, offsets), distinct
    known = values == values
    distinct = np.unique(values[known])
    return np.where(known, np.searchsorted(distinct, values), -1), distinct


def _commonest_spellings(labels: list[Any], counts: list[int]) -> list[Any]:
    """Predictions must equal the user's labels, so a label keeps a spelling that it came with."""
    keys, chosen = [*map(canonical_text, labels)], {None: None}
    for at in sorted(range(len(labels)), key=lambda at: -counts[at]):
        chosen.setdefault(keys[at], labels[at])
    return [chosen[key] for key in keys]


def encode_labels(labels: Any, name: str = "labels") -> tuple[Integers, NDArray[Any]]:
    """`number_labels` for a clustering, which labels every row. A clusterer gives its own."""
    labels = labels[-1] if isinstance(labels, Pipeline) else labels
    if hasattr(labels, "fit") and not hasattr(labels, "labels_"):
        raise ValueError(f"{name} is a {type(labels).__name__} without labels_. Fit it first.")
    values = as_array(labels.labels_ if hasattr(labels, "fit") else labels)
    if values.shape not in ((values.size,), (values.size, 1)):
        raise ValueError(f"{name} must be one label for each row, but has shape {values.shape}.")
    codes, distinct = number_labels(values.ravel(), name)
    if codes.min(initial=0) < 0:
        raise ValueError(f"{name} is missing in row {codes.argmin()}. Drop that row, or use -1.")
    return codes, distinct


def plain_labels(classes: NDArray[Any]) -> list[Any]:
    """As Python's values. NumPy would turn times in nanoseconds into integers."""
    kind = classes.dtype.kind
    is_fine = kind in "mM" and np.datetime_data(classes.dtype)[0] == "ns"
    return list((classes.astype(f"{kind}8[us]") if is_fine else classes).tolist())


def find_labels(labels: Any, classes: Any) -> Integers:
    """The position in `classes` of each label, in any spelling; -1 if it is none of them."""
    index = LevelIndex([*map(_key, classes)])
    return np.array([index.find(_key(label)) for label in labels], np.intp)


def _key(label: Any) -> Any:
    try:
        value = plain(label)
    except TypeError:
        return label
    return plain(np.datetime64(value)) if type(value).__name__ == "date" else canonical_text(value)
