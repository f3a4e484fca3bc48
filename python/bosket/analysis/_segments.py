"""A clustering of the rows of a table as a client sees it: under names, and in order."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
from scipy.special import betainc

from bosket._data import (
    Clusters,
    declared_order,
    find_labels,
    open_table,
    read_table,
)
from bosket._fitted import final_step, own_columns
from bosket._typing import Data, Integers, is_sparse

Names: TypeAlias = Mapping[Any, str] | Sequence[str] | None

_LIKE_SIZES = 0.8  # the overlap of the clusters' shares in two samples of one population
_ALPHA = 0.01


def read_segments(
    X: Data, labels: Any, sample_weight: Data | None = None, names: Names = None
) -> Clusters:
    """Categorical labels keep their order, and renamed clusters theirs."""
    if isinstance(labels, Clusters):
        return labels
    labels = labels_of(X, labels)
    clusters = Clusters.read(labels, open_table(X, accept_sparse=True).shape[0], sample_weight)
    if (order := declared_order(labels, clusters.names)) is not None:
        places = np.append(np.argsort(order), -1)
        clusters = replace(clusters, codes=places[clusters.codes], names=clusters.names[order])
    return clusters if names is None else replace(clusters, names=_renamed(clusters, names))


def labels_of(X: Data, model: Any) -> Any:
    """Plain labels as they are. A model's are those of the rows of X, in whatever order."""
    last = final_step(model)
    if not hasattr(last, "n_features_in_"):
        return last
    if not hasattr(last, "labels_"):
        return model.predict(own_columns(model, X))
    inputs, fitted = own_columns(model, X), np.asarray(last.labels_)
    try:
        with warnings.catch_warnings(action="ignore"):  # of a frame in place of an array
            predicted = np.asarray(model.predict(inputs))
    except (AttributeError, TypeError):
        return last
    except ValueError:  # X has other columns, or the model's own before their gaps were filled
        source = open_table(inputs, accept_sparse=True)
        is_own = source.names == [*getattr(model, "feature_names_in_", ())]
        if is_own and source.shape[0] == len(fitted) and not _are_related(inputs, fitted):
            raise
        return last
    return predicted if _are_other_rows(inputs, predicted, fitted) else last


def _are_other_rows(X: Data, predicted: Integers, fitted: Integers) -> bool:
    """Or the same in another order. Predictions also differ for a table in other units.

    There `fitted` still follows them by position, or else has to do with the rows.
    """
    if len(predicted) != len(fitted):
        return True
    names, codes = np.unique([predicted, fitted], return_inverse=True)
    now, then = (np.bincount(own, None, len(names)) / len(own) for own in codes.reshape(2, -1))
    if np.array_equal(now, then):
        return True
    if np.mean(predicted == fitted) > (1 + now @ then) / 2:  # Cohen's kappa above a half
        return False
    if is_sparse(X) or np.minimum(now, then).sum() >= _LIKE_SIZES:
        return True
    return _are_related(X, predicted) and not _are_related(X, fitted)


def _are_related(X: Data, labels: Integers) -> bool:
    """Whether the means of some column differ between the clusters, by an analysis of variance."""
    rows, codes = read_table(X)[0], np.unique(labels, return_inverse=True)[1]
    least = 1.0
    for values in rows.T.astype(np.float64):
        own, values = codes[~np.isnan(values)], values[~np.isnan(values)]
        counts = np.bincount(own)
        if 1 < (groups := np.count_nonzero(counts)) < len(values) and np.ptp(values) > 0:
            scores = (values - values.mean()) / values.std()
            explained = (np.bincount(own, scores) ** 2 / counts.clip(1)).sum() / len(values)
            p = betainc((len(values) - groups) / 2, (groups - 1) / 2, max(1 - explained, 0))
            least = min(least, p)
    return bool(least * rows.shape[1] < _ALPHA)


def _renamed(clusters: Clusters, names: Mapping[Any, str] | Sequence[str]) -> Any:
    old = clusters.names.tolist()
    if isinstance(names, Mapping):
        if (places := find_labels(names, old)).min(initial=0) < 0:
            raise ValueError(
                f"names has {[*names][places.argmin()]!r}, but the clusters are {old}."
            )
        given = dict(zip(places.tolist(), names.values(), strict=True))
        names = [given.get(at, name) for at, name in enumerate(old)]
    new = [*map(str, names)]
    if isinstance(names, str) or not len(set(new)) == len(new) == len(old):
        raise ValueError(f"names must give each of the {len(old)} clusters a name of its own.")
    return np.array(new, object)
