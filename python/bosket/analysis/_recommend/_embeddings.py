"""Embeddings, whose columns are no variables to scale or to choose among, but one direction."""

from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone

from bosket._data import NUMERIC, open_table, read_table, read_weights, row_frequencies
from bosket._typing import Data, Floats, Integers, Reals
from bosket.partition import KMeans
from bosket.prepare import FEW_VALUES
from bosket.spectral import Leiden

_LEAST_ROWS = 200
_LEAST_COLUMNS, _LEAST_COLUMNS_OF_ANY_LENGTH = 32, 96
_TRIAL_ROWS, _TEST_ROWS = 20_000, 1500
_CLEAR_MODULARITY = 0.05  # above that of a Gaussian cloud


@dataclass(frozen=True, eq=False)
class Embeddings:
    rows: Reals  # a sample, in random order
    weights: Floats | None
    n_rows: int
    is_cloud: bool

    @classmethod
    def of(
        cls, X: Data, sample_weight: Data | None, random: np.random.RandomState
    ) -> "Embeddings | None":
        """Wide rows of numbers that have one length, or else one scale and clear communities."""
        source = open_table(X)
        if source.shape[0] < _LEAST_ROWS or source.shape[1] < _LEAST_COLUMNS:
            return None
        weights = read_weights(sample_weight, source.shape[0])
        table, schema = read_table(source, frequencies=row_frequencies(weights, "relative"))
        if (schema.kinds != NUMERIC).any() or schema.has_missing.any():
            return None
        random = deepcopy(random)  # so that other tables get the same draws as if it had not looked
        order = random.permutation(len(table))
        order = order if weights is None else order[weights[order] > 0]
        some = table[order[:_TEST_ROWS]].astype(np.float64)
        some = some[some.any(axis=1)]
        if len(np.unique(some @ random.normal(size=some.shape[1]))) < _LEAST_ROWS / 2:
            return None

        lengths, spreads = np.linalg.norm(some, axis=1), some.std(axis=0)
        values = 1 + np.count_nonzero(np.diff(np.sort(some, axis=0), axis=0), axis=0)
        has_one_length = np.ptp(lengths) <= 0.02 * lengths.max()
        has_one_scale = spreads.max() <= 10 * np.median(spreads)
        is_wide = some.shape[1] >= _LEAST_COLUMNS_OF_ANY_LENGTH
        if np.median(values) <= FEW_VALUES or not (has_one_length or (is_wide and has_one_scale)):
            return None
        is_cloud = _is_cloud(some / lengths[:, None], random)
        if is_cloud and not has_one_length:  # a few of the columns may yet show clusters
            return None
        chosen = order[:_TRIAL_ROWS]
        return cls(
            table[chosen], None if weights is None else weights[chosen], len(order), is_cloud
        )

    def trials(self, asked: list[int], seed: int) -> list[tuple[Any, Integers]]:
        """Leiden, and k-means for as many clusters, each unfitted and with its labels."""
        leiden = Leiden(metric="cosine", random_state=seed)
        model = clone(leiden).fit(self.rows, sample_weight=self.weights)
        k = min(asked or [model.n_clusters_], key=lambda k: abs(np.log(k / model.n_clusters_)))
        labels = model.cut(k)
        leiden.set_params(n_clusters=k if asked else None)
        kmeans = KMeans(k, metric="cosine", random_state=seed)
        centred = clone(kmeans).fit(self.rows, sample_weight=self.weights).labels_
        return [(leiden, labels), (kmeans, centred)]

    def second_opinion(self, leiden: Leiden, seed: int) -> Integers:
        other = clone(leiden).set_params(random_state=seed)
        return np.asarray(other.fit(self.rows, sample_weight=self.weights).labels_)


def _is_cloud(rows: Floats, random: np.random.RandomState) -> bool:
    """Whether Gaussian rows of the same mean and covariance have about as clear communities."""
    mean = rows.mean(axis=0)
    cloud = mean + random.normal(0, len(rows) ** -0.5, (len(rows), len(rows))) @ (rows - mean)
    own, chance = (
        Leiden(resolution=1, metric="cosine", random_state=0).fit(each).modularity_
        for each in (rows, cloud)
    )
    return own < chance + _CLEAR_MODULARITY
