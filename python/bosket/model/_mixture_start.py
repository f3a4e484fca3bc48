"""The mixture from which EM sets out."""

import math
from typing import ClassVar

import numpy as np
from numpy.random import RandomState

from bosket._data import check_columns_of_start, read_counts
from bosket._random import draw_seed
from bosket._typing import Booleans, Data, Floats, Integers, Rows
from bosket.model import _gaussians as gaussians
from bosket.model._density import MixtureDensity
from bosket.model._gaussians import CollapseError, Mixture
from bosket.partition import KMeans

_PILOT_STEPS = 20


class MixtureStart(MixtureDensity):
    init_params: str
    weights_init: Data | None
    means_init: Data | None
    precisions_init: Data | None
    reg_covar: float | str
    noise: bool

    _kmeans: ClassVar[type[KMeans]] = KMeans

    @property
    def _given_start(self) -> tuple[Data, Data, Data]:
        return self.weights_init, self.means_init, self.precisions_init

    def _start(
        self, rows: Rows, weights: Floats | None, k: int, ridge: Floats, random: RandomState
    ) -> Mixture:
        kind, d = self.covariance_type, rows.shape[1]
        if any(given is None for given in self._given_start):
            counted = (
                self._without_noise(rows, weights, k, ridge, random) if self.noise else weights
            )
            _, shares, means, covariances, _ = self._guess(rows, counted, k, ridge, random)
        if self.weights_init is not None:
            shares = gaussians.read_starting_weights(self.weights_init, k, noise=self.noise)
        if self.means_init is not None:
            check_columns_of_start(self.means_init, self, "means_init")
            means = gaussians.read_start(self.means_init, "means_init", (k, d))
        if self.precisions_init is not None:
            covariances = gaussians.read_starting_precisions(self.precisions_init, kind, k, d)
        return Mixture(kind, shares, means, covariances).in_box(self.noise_box_)

    def _without_noise(
        self, rows: Rows, weights: Floats | None, k: int, ridge: Floats, random: RandomState
    ) -> Floats | None:
        """The weights, less those of the rows that are noise even with Gaussians to spare.

        A start from all rows would spend Gaussians on the noise, and EM seldom wins them back.
        """
        data = self._observe(rows, weights)
        try:
            pilot = self._guess(rows, weights, min(2 * k + 2, len(rows)), ridge, random)
            estimates, _, _ = data.em(pilot, _PILOT_STEPS, 0, ridge, -math.inf)
            pilot = pilot.updated(estimates)
            labels = self._label(rows, pilot)
            sizes = self._sizes(labels, self._as_counts(weights), len(pilot.means))
        except CollapseError:
            return weights
        # A spare Gaussian on a few stray rows is narrow enough to outbid the noise. In many columns
        # a true cluster may have few rows too, so these must also be far fewer than the average.
        stray = np.round(sizes) <= np.clip(sizes.sum() / (5 * len(pilot.means)), 1, rows.shape[1])
        stray[0] = True
        kept, count = self._silenced(labels, weights, stray)
        return kept if count > k * rows.shape[1] else weights

    def _guess(
        self, rows: Rows, weights: Floats | None, k: int, ridge: Floats, random: RandomState
    ) -> Mixture:
        """The start of `init_params`."""
        shares, means, covariances = self._estimate(rows, weights, k, ridge, draw_seed(random))
        shares = gaussians.with_noise(shares) if self.noise else shares
        return Mixture(self.covariance_type, shares, means, covariances).in_box(self.noise_box_)

    def _estimate(
        self, rows: Rows, weights: Floats | None, k: int, ridge: Floats, seed: int
    ) -> tuple[Floats, Floats, Floats]:
        kind = self.covariance_type
        if self.init_params == "random":
            return self._observe(rows, weights).at_random(k, seed, kind, ridge)
        kmeans = self._kmeans()
        points = kmeans._observe(rows, weights)
        if self.init_params == "random_from_data":
            centers = points.random_centers(k, seed)
        else:
            centers = points.plusplus_centers(k, seed)
        if self.init_params == "kmeans":
            centers, labels, _, _ = points.lloyd(
                centers, kmeans.max_iter, kmeans._tolerance(points)
            )
        elif ridge.all():
            narrow = gaussians.diagonal_covariances(kind, k, ridge)
            return np.full(k, 1 / k), centers, narrow
        else:  # where the first step from ever narrower Gaussians leads
            labels, _ = points.assign(centers, with_inertia=False)
        return self._observe(rows, weights).from_labels(labels, centers, kind, ridge)

    # These touch the rows one by one, so rows on a cluster replace them.

    def _as_counts(self, weights: Floats | None) -> Floats | None:
        return None if weights is None else read_counts(weights, len(weights), self.weight_type)

    def _label(self, rows: Rows, mixture: Mixture) -> Integers:
        return self._observe(rows, None).posterior(mixture, False)[0]

    def _sizes(self, labels: Integers, counts: Floats | None, k: int) -> Floats:
        """Of the noise, and then of each Gaussian."""
        return np.bincount(labels + 1, counts, k + 1).astype(np.float64)

    def _silenced(
        self, labels: Integers, weights: Floats | None, stray: Booleans
    ) -> tuple[Floats, int]:
        """The weights with 0 in the stray components, and how many rows still have one."""
        kept = np.where(stray[labels + 1], 0, 1.0 if weights is None else weights)
        return kept, int(np.count_nonzero(kept))
