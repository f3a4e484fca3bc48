import math

import numpy as np
from scipy import sparse

from bosket import density
from bosket._typing import Floats, Integers, Rows
from bosket.reference._distances import distances
from bosket.reference._twin import Twin


class DBSCAN(Twin, density.DBSCAN):
    """DBSCAN as Ester, Kriegel, Sander and Xu give it: grow a cluster from each unclaimed core."""

    _compared = ("labels_", "core_sample_indices_")
    _needs_neighborhood = True

    def _cluster(self, rows: Rows, weights: Floats | None) -> tuple[Integers, Integers]:
        near = distances(self._distance, rows, rows) <= self.eps
        if sparse.issparse(rows):
            np.fill_diagonal(near, True)  # a sparse matrix of distances need not store these
        weights = np.ones(len(near)) if weights is None else weights
        is_core = np.array([math.fsum(weights[row]) >= self.min_samples for row in near])

        labels = np.full(len(near), -1)
        for seed in np.flatnonzero(is_core):
            if labels[seed] >= 0:
                continue
            labels[seed] = cluster = labels.max() + 1
            frontier = [seed]
            while frontier:
                reached = np.flatnonzero(near[frontier.pop()] & (labels < 0))
                labels[reached] = cluster
                frontier.extend(reached[is_core[reached]])
        return labels, np.flatnonzero(is_core)

    def _label(self, rows: Rows) -> Integers:
        cores = self.core_sample_indices_
        between = distances(self._distance, rows, self.components_)
        near = (between[:, cores] if self._distance.precomputed else between) <= self.eps
        return np.array([min(self.labels_[cores[row]], default=-1) for row in near])

    def _shows_nothing(self) -> str | None:
        if len(self.core_sample_indices_) == len(self.labels_) and self.labels_.max() == 0:
            return "every row is a core of one cluster"
        return super()._shows_nothing()
