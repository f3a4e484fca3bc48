"""Starts from the levels of one hierarchy, as in mclust."""

from collections.abc import Sequence

import numpy as np

from bosket._typing import Floats
from bosket.model._gaussians import CollapseError
from bosket.model._mixture_engines import Estimates, LocalSample

_MOST_ROWS = 1000


class Hierarchy:
    """By model-based agglomeration, of a random sample if the rows are many."""

    def __init__(self, sample: LocalSample, seed: int) -> None:
        weights = np.ones(len(sample.rows)) if sample.weights is None else sample.weights
        chosen = np.flatnonzero(weights)
        if len(chosen) > _MOST_ROWS:
            random = np.random.RandomState(seed % 2**32)
            chosen = np.sort(random.permutation(chosen)[:_MOST_ROWS])
        self._engine, self._rows = sample.engine, sample.rows[chosen].astype(np.float64)
        self._steps = self._engine.steps(self._rows, weights[chosen])
        self._linkage = self._engine.agglomerate_gaussians(
            half_sphered(self._rows, weights[chosen])
        )

    def estimates(
        self, k: int, kinds: Sequence[str], reg_covar: Floats
    ) -> list[Estimates | CollapseError]:
        """The M step of each covariance model on the level of k clusters."""
        labels = self._engine.cut(self._linkage, max(len(self._rows) - k, 0))
        firsts = (labels == np.arange(k)[:, None]).argmax(axis=1)
        return self._steps.from_labels(labels, self._rows[firsts], kinds, reg_covar)


def half_sphered(rows: Floats, weights: Floats) -> Floats:
    """Scrucca and Raftery's (2015) scaled SVD, which no column's unit affects.

    The principal components of the standardised columns are divided by the roots of their singular
    values, so that a long axis within the clusters does not hide the gaps between them.
    """
    shares = weights / weights.sum()
    centred = rows - rows[0]
    centred -= shares @ centred
    deviations = np.sqrt(shares @ centred**2)
    standard = centred / np.where(deviations > 0, deviations, 1)
    _, spreads, axes = np.linalg.svd(standard * np.sqrt(shares)[:, None], full_matrices=False)
    return np.asarray(standard @ axes.T / np.sqrt(np.maximum(spreads, 1e-8)))
