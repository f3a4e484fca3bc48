import math

import numpy as np

from bosket import model
from bosket._data import as_dense
from bosket._typing import Floats, Integers, Reals
from bosket.model._gaussians import CollapseError, Mixture
from bosket.model._mixture_engines import Estimates, MixtureEngine
from bosket.reference._kmeans import Observations
from bosket.reference._random import Random


def precision_factor(covariance: Floats, component: int) -> Floats:
    """The upper triangular U with U U' = inverse(covariance), from Cholesky's factor."""
    lower = np.zeros_like(covariance)
    for j in range(len(lower)):
        rest = covariance[j:, j] - lower[j:, :j] @ lower[j, :j]
        if not rest[0] > max(len(lower) * 2**-50 * covariance[j, j], np.finfo(float).tiny):
            raise CollapseError(component, j)
        lower[j:, j] = rest / math.sqrt(rest[0])
    return np.triu(np.linalg.inv(lower.T))


class MixtureRows:
    """The E and M steps on weighted rows, with the whole matrix of responsibilities."""

    def __init__(self, rows: Reals, weights: Floats | None) -> None:
        self.rows = as_dense(rows)
        self.weights = np.ones(len(rows)) if weights is None else weights

    def posterior(
        self, mixture: Mixture, with_probabilities: bool = True
    ) -> tuple[Integers, Floats, Floats]:
        """The E step, by Bayes's rule: labels, log densities and responsibilities."""
        joint = np.full((len(self.rows), len(mixture.weights)), mixture.noise_log_density)
        with np.errstate(all="ignore"):
            for c, mean in enumerate(mixture.means):
                factor = precision_factor(mixture.covariance_matrix(c), c)
                squares = (((self.rows - mean) @ factor) ** 2).sum(axis=1)
                scale = np.log(factor.diagonal() / math.sqrt(2 * math.pi)).sum()
                joint[:, c] = scale - squares / 2
            joint += np.log(mixture.weights)
            relative = np.exp(joint - joint.max(axis=1, keepdims=True))
        labels = joint.argmax(axis=1)
        return (
            np.where(labels < len(mixture.means), labels, -1),
            np.logaddexp.reduce(joint, axis=1),
            relative / relative.sum(axis=1, keepdims=True),
        )

    def maximize(
        self, responsibilities: Floats, means: Floats, kind: str, reg_covar: Floats
    ) -> Estimates:
        """The M step. A Gaussian without mass keeps its mean."""
        k, d = means.shape
        shares = responsibilities * self.weights[:, None]
        masses = shares.sum(axis=0)
        weights = np.where(masses / masses.sum() < 1e-100, 0, masses / masses.sum())
        means, covariances = means.copy(), np.zeros((k, d, d))
        for c in np.flatnonzero(weights[:k]):
            # Measured from a row of its own, the mean loses nothing to an offset.
            origin = self.rows[shares[:, c].argmax()]
            shift = np.average(self.rows - origin, axis=0, weights=shares[:, c])
            offsets = self.rows - origin - shift
            means[c] = origin + shift
            covariances[c] = (shares[:, [c]] / masses[c] * offsets).T @ offsets
        covariances += np.diag(reg_covar)
        variances = covariances.diagonal(axis1=1, axis2=2)
        if kind == "tied":
            return weights, means, np.average(covariances, axis=0, weights=masses[:k])
        spreads = {"full": covariances, "diag": variances, "spherical": variances.mean(axis=1)}
        return weights, means, spreads[kind]

    def em(
        self,
        mixture: Mixture,
        max_iter: int,
        tolerance: float,
        reg_covar: Floats,
        log_likelihood: float,
    ) -> tuple[Estimates, list[float], bool]:
        history, converged = [log_likelihood], False
        while not converged and len(history) <= max_iter:
            _, log_densities, responsibilities = self.posterior(mixture)
            history.append(float(np.average(log_densities, weights=self.weights)))
            estimates = self.maximize(responsibilities, mixture.means, mixture.kind, reg_covar)
            mixture = mixture.updated(estimates)
            converged = abs(history[-1] - history[-2]) < tolerance
        return (mixture.weights, mixture.means, mixture.covariances), history[1:], converged

    def from_labels(
        self, labels: Integers, centers: Floats, kind: str, reg_covar: Floats
    ) -> Estimates:
        return self.maximize(np.eye(len(centers))[labels], centers, kind, reg_covar)

    def at_random(self, gaussians: int, seed: int, kind: str, reg_covar: Floats) -> Estimates:
        streams = map(Random(seed).stream, range(len(self.rows)))
        draws = np.array([[1 - own.uniform() for _ in range(gaussians)] for own in streams])
        means = np.zeros((gaussians, self.rows.shape[1]))
        return self.maximize(draws / draws.sum(axis=1, keepdims=True), means, kind, reg_covar)

    def precision_factors(self, mixture: Mixture) -> Floats:
        count = 1 if mixture.kind == "tied" else len(mixture.means)
        factors = [precision_factor(mixture.covariance_matrix(c), c).T for c in range(count)]
        return np.array(factors) if mixture.kind in ("full", "tied") else mixture.covariances**-0.5


class Engine(MixtureEngine):
    steps, observe = MixtureRows, Observations


class GaussianMixture(model.GaussianMixture):
    """`bosket.GaussianMixture`, by EM as Dempster, Laird and Rubin give it."""

    _engine = Engine()
