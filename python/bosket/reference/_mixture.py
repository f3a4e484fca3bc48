import math
from collections.abc import Sequence

import numpy as np

from bosket import model
from bosket._data import as_dense
from bosket._typing import Floats, Integers, Reals
from bosket.model._gaussians import CollapseError, Mixture, from_matrices
from bosket.model._mixture_engines import Ending, Estimates, MixtureEngine, Posterior, attempt
from bosket.reference._covariances import constrained, precision_factor
from bosket.reference._em import em
from bosket.reference._kmeans import Observations
from bosket.reference._linkage import closest_first, cut, linkage_matrix
from bosket.reference._random import Random


class MixtureRows:
    """The E and M steps on weighted rows, with the whole matrix of responsibilities."""

    def __init__(self, rows: Reals, weights: Floats | None) -> None:
        self.rows = as_dense(rows)
        self.weights = np.ones(len(rows)) if weights is None else weights
        # Each set of known columns, with the rows that have just those.
        is_known = ~np.isnan(self.rows)
        patterns = is_known[:1] if is_known.all() else np.unique(is_known, axis=0)
        self.patterns = [(known, (is_known == known).all(axis=1)) for known in patterns]

    def log_joint(self, mixture: Mixture) -> Floats:
        """The logarithm of each component's weight times its density on a row's known cells."""
        joint = np.zeros((len(self.rows), len(mixture.weights)))
        with np.errstate(all="ignore"):
            for known, rows in self.patterns:
                if mixture.has_noise:
                    joint[rows, -1] = -mixture.noise_log_widths[known].sum()
                for c, mean in enumerate(mixture.means):
                    factor = precision_factor(mixture.covariance_matrix(c)[known][:, known], c)
                    squares = (((self.rows[rows] - mean)[:, known] @ factor) ** 2).sum(axis=1)
                    scale = np.log(factor.diagonal() / math.sqrt(2 * math.pi)).sum()
                    joint[rows, c] = scale - squares / 2
            return joint + np.log(mixture.weights)

    def posterior(
        self, mixture: Mixture, with_probabilities: bool = True
    ) -> tuple[Integers, Floats, Floats]:
        """The E step, by Bayes's rule: labels, log densities and responsibilities."""
        joint = self.log_joint(mixture)
        with np.errstate(all="ignore"):
            relative = np.exp(joint - joint.max(axis=1, keepdims=True))
        labels = joint.argmax(axis=1)
        return (
            np.where(labels < len(mixture.means), labels, -1),
            np.logaddexp.reduce(joint, axis=1),
            relative / relative.sum(axis=1, keepdims=True),
        )

    def completed(self, mixture: Mixture, c: int, shares: Floats) -> tuple[Floats, Floats]:
        """The rows with a Gaussian's regression in the gaps, and the scatter that it omits."""
        mean, covariance = mixture.means[c], mixture.covariance_matrix(c)
        filled, scatter = self.rows.copy(), np.zeros_like(covariance)
        for known, rows in self.patterns:
            if (gaps := ~known).any():
                across = covariance[known][:, gaps]
                slopes = np.linalg.solve(covariance[known][:, known], across)
                filled[np.ix_(rows, gaps)] = mean[gaps] + (filled[rows] - mean)[:, known] @ slopes
                residual = covariance[gaps][:, gaps] - across.T @ slopes
                scatter[np.ix_(gaps, gaps)] += shares[rows].sum() * residual
        return filled, scatter

    def maximize(
        self,
        responsibilities: Floats,
        means: Floats,
        kind: str,
        reg_covar: Floats,
        previous: Mixture | None = None,
    ) -> Estimates:
        """The M step. A Gaussian without mass keeps its mean."""
        k, d = means.shape
        shares = responsibilities * self.weights[:, None]
        masses = shares.sum(axis=0)
        weights = np.where(masses / masses.sum() < 1e-100, 0, masses / masses.sum())
        means, own = means.copy(), np.zeros((k, d, d))
        for c in np.flatnonzero(weights[:k]).tolist():
            rows, scatter = (
                self.completed(previous, c, shares[:, c]) if previous else (self.rows, 0)
            )
            # Measured from a row of its own, the mean loses nothing to an offset.
            origin = rows[shares[:, c].argmax()]
            shift = np.average(rows - origin, axis=0, weights=shares[:, c])
            offsets = rows - origin - shift
            means[c] = origin + shift
            own[c] = (shares[:, [c]] / masses[c] * offsets).T @ offsets + scatter / masses[c]
        own += np.diag(reg_covar)
        before = np.array([*map(previous.covariance_matrix, range(k))]) if previous else own
        sizes = weights[:k] if weights[:k].any() else np.ones(k)
        with np.errstate(all="ignore"):
            covariances = constrained(kind, sizes / sizes.sum(), own, before)
        return weights, means, from_matrices(covariances, kind)

    def run(
        self, start: Mixture, max_iter: int, tolerance: float, reg_covar: Floats, before: float
    ) -> Ending:
        def step(mixture: Mixture) -> tuple[Mixture, float]:
            _, log_densities, shares = self.posterior(mixture)
            estimates = self.maximize(shares, mixture.means, mixture.kind, reg_covar, mixture)
            return mixture.updated(estimates), np.average(log_densities, weights=self.weights)

        mixture, history, converged = em(step, start, max_iter, tolerance, before)
        self.precision_factors(mixture)  # the last M step may have collapsed too
        return (mixture.weights, mixture.means, mixture.covariances), history, converged

    def em_each(self, starts: Sequence[Mixture], *settings: object) -> list[Ending | CollapseError]:
        return [attempt(self.run, start, *settings) for start in starts]

    def log_likelihoods(self, mixtures: Sequence[Mixture]) -> Floats:
        sums, counted = np.full((len(mixtures), 3), np.nan), self.weights > 0
        for at, mixture in enumerate(mixtures):
            if not isinstance(joint := attempt(self.log_joint, mixture), CollapseError):
                terms = np.logaddexp.reduce(joint, axis=1), joint.max(axis=1), np.ones(len(joint))
                sums[at] = [self.weights[counted] @ each[counted] for each in terms]
        return sums

    def from_labels(
        self, labels: Integers, centers: Floats, kinds: Sequence[str], reg_covar: Floats
    ) -> list[Estimates | CollapseError]:
        shares = np.eye(len(centers))[labels]
        return [attempt(self.maximize, shares, centers, kind, reg_covar) for kind in kinds]

    def at_random(self, gaussians: int, seed: int, kind: str, reg_covar: Floats) -> Estimates:
        streams = map(Random(seed).stream, range(len(self.rows)))
        draws = np.array([[1 - own.uniform() for _ in range(gaussians)] for own in streams])
        means = np.zeros((gaussians, self.rows.shape[1]))
        return self.maximize(draws / draws.sum(axis=1, keepdims=True), means, kind, reg_covar)

    def precision_factors(self, mixture: Mixture) -> Floats:
        count = 1 if mixture.layout == "tied" else len(mixture.means)
        factors = [precision_factor(mixture.covariance_matrix(c), c).T for c in range(count)]
        return from_matrices(np.array(factors), mixture.kind)


def agglomerate_gaussians(rows: Floats) -> Floats:
    """Merge the pair that loses the least likelihood under spherical Gaussians (Fraley 1998)."""
    means = rows / (math.sqrt(rows.var(axis=0).mean()) or 1)
    sizes, squares = np.ones(len(rows)), np.zeros(len(rows))

    def cost(size: Floats, scatter: Floats) -> Floats:
        return size * np.log((scatter + 1) / size)

    def joined(one: int) -> Floats:
        between = sizes * sizes[one] / (sizes + sizes[one]) * ((means - means[one]) ** 2).sum(1)
        return np.asarray(squares + squares[one] + between)

    def losses(one: int) -> Floats:
        """On a grid, so that rounding does not choose among rows equally far apart."""
        own = cost(sizes, squares)
        loss = cost(sizes + sizes[one], joined(one)) - (own + own[one])
        return np.array(np.rint(loss * 2**20).astype(np.float32), np.float64)

    def merge(kept: int, gone: int) -> Floats:
        squares[kept] = joined(kept)[gone]
        sizes[kept] += sizes[gone]
        means[kept] += (means[gone] - means[kept]) * (sizes[gone] / sizes[kept])
        return losses(kept)

    return linkage_matrix([*closest_first(np.array([*map(losses, range(len(rows)))]), merge)])


class Engine(MixtureEngine):
    steps, observe = MixtureRows, Observations
    agglomerate_gaussians, cut = staticmethod(agglomerate_gaussians), staticmethod(cut)

    def posterior(self, mixture: Mixture) -> Posterior:
        return lambda rows, _: MixtureRows(rows, None).posterior(mixture)


class GaussianMixture(model.GaussianMixture):
    """`bosket.GaussianMixture`, by EM as Dempster, Laird and Rubin give it."""

    _engine = Engine()
