"""What a fitted mixture can tell."""

import math

import numpy as np
from sklearn.base import DensityMixin
from sklearn.utils import check_random_state

from bosket import _core
from bosket._data import read_counts, read_rows
from bosket._estimator import Estimator, needs_fit
from bosket._memory import require_memory
from bosket._parameters import integer
from bosket._typing import Data, Floats, Integers, RandomStateLike, Rows
from bosket.model._gaussians import Mixture


class MixtureDensity(DensityMixin, Estimator):
    covariance_type: str
    weight_type: str
    random_state: RandomStateLike
    weights_: Floats
    means_: Floats
    covariances_: Floats
    noise_weight_: float
    noise_box_: Floats | None

    @needs_fit
    def predict(self, X: Data) -> Integers:
        """Each row's likeliest component, the lowest of equally likely ones; -1 for the noise.

        On the training rows this is `labels_`. The model keeps no training rows.
        """
        return self._posterior(self._read(X))[0]

    @needs_fit
    def predict_proba(self, X: Data) -> Floats:
        """The probability of each component for each row. The noise has the last column."""
        rows = self._read(X)
        size = 8 * len(rows) * len(self.weights_)
        require_memory(size, "The matrix of probabilities", "Use predict, or pass X in parts.")
        return self._posterior(rows, with_probabilities=True)[2]

    @needs_fit
    def score_samples(self, X: Data) -> Floats:
        """The logarithm of the mixture's density at each row."""
        return self._observe(self._read(X), None).posterior(self._mixture, False)[1]

    def score(self, X: Data, y: object = None, sample_weight: Data | None = None) -> float:
        """The mean log-likelihood of the rows."""
        total, count = self._log_likelihood(X, sample_weight, "frequency")
        return total / count

    def bic(self, X: Data, sample_weight: Data | None = None) -> float:
        """The Bayesian information criterion on X; lower is better."""
        total, count = self._log_likelihood(X, sample_weight, self.weight_type)
        return self._mixture.n_parameters * math.log(count) - 2 * total

    def aic(self, X: Data, sample_weight: Data | None = None) -> float:
        """Akaike's information criterion on X; lower is better."""
        total, _ = self._log_likelihood(X, sample_weight, self.weight_type)
        return 2 * self._mixture.n_parameters - 2 * total

    @needs_fit
    def sample(self, n_samples: int = 1) -> tuple[Floats, Integers]:
        """Random rows from the mixture, in the order of their components, and those components."""
        integer(1).check("n_samples", n_samples)
        mixture, random = self._mixture, check_random_state(self.random_state)
        counts = random.multinomial(n_samples, mixture.weights / mixture.weights.sum())
        k, d = mixture.means.shape
        parts = []
        for component, mean in enumerate(mixture.means):
            normal = random.standard_normal((counts[component], d))
            if mixture.kind in ("diag", "spherical"):
                parts.append(mean + normal * np.sqrt(mixture.variances[component]))
            else:
                root = np.linalg.cholesky(mixture.covariance_matrix(component))
                parts.append(mean + normal @ root.T)
        if mixture.has_noise and self.noise_box_ is not None:
            parts.append(random.uniform(self.noise_box_[0], self.noise_box_[1], (counts[k], d)))
        return np.vstack(parts), np.repeat([*range(k), -1][: len(counts)], counts)

    def _observe(self, rows: Rows, weights: Floats | None) -> _core.MixtureRows:
        """The rows with every step that is computed on them. A twin replaces this."""
        return _core.MixtureRows(rows, weights)

    def _read(self, X: Data) -> Rows:
        return read_rows(X, self, reset=False, accept_sparse=False)

    @property
    def _mixture(self) -> Mixture:
        mixture = Mixture(self.covariance_type, self.weights_, self.means_, self.covariances_)
        box = getattr(self, "noise_box_", None)
        if box is None:
            return mixture
        return mixture.in_box(box)._replace(weights=np.append(self.weights_, self.noise_weight_))

    def _posterior(
        self, rows: Rows, *, with_probabilities: bool = False
    ) -> tuple[Integers, Floats, Floats]:
        posterior = self._observe(rows, None).posterior(self._mixture, with_probabilities)
        if (lost := np.isinf(posterior[1])).any():
            raise ValueError(
                f"Row {lost.argmax()} is too far from every component to tell which is likeliest. "
                "Drop it, or use noise=True."
            )
        return posterior

    def _log_likelihood(
        self, X: Data, sample_weight: Data | None, weight_type: str
    ) -> tuple[float, float]:
        log_densities = self.score_samples(X)
        return weighted_total(
            log_densities, read_counts(sample_weight, len(log_densities), weight_type)
        )


def weighted_total(values: Floats, weights: Floats | None) -> tuple[float, float]:
    """The sum of the values, and the number of rows that they stand for."""
    if weights is None:
        return float(values.sum()), len(values)
    return float((values[weights > 0] * weights[weights > 0]).sum()), float(weights.sum())
