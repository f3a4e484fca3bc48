"""The check of Gaussian mixtures."""

from collections.abc import Iterator

import numpy as np

from bosket._check._method import BUDGET, Check, Evidence, labels_are_predicted
from bosket._check._report import Comparison, compare, holds
from bosket.model import GaussianMixture
from bosket.reference._mixture import MixtureRows


class MixtureCheck(Check[GaussianMixture], of=[GaussianMixture]):
    compared = ("labels_", "weights_", "means_", "covariances_", "lower_bounds_", "n_iter_")
    shared = "the choice among runs and models, and of reg_covar"

    def facts(self, model: GaussianMixture, evidence: Evidence) -> Iterator[Comparison]:
        rows, mixture, (k, d) = model._read(evidence.X), model._mixture, model.means_.shape
        picked = evidence.pick(len(rows), k * d * d, most=2000)
        _, densities, shares = MixtureRows(rows[picked], None).posterior(mixture)
        chosen = shares[np.arange(len(picked)), model.labels_[picked]]
        yield holds(
            f"most probable components of {len(picked):,} rows", chosen >= shares.max(1) - 1e-6
        )
        yield compare(
            "their log densities", model.score_samples(evidence.X)[picked], densities, 1e-6
        )
        yield labels_are_predicted(model, evidence)
        if model.converged_ and len(rows) * k * d <= BUDGET:
            blocks = np.array_split(rows, 1 + len(rows) * (k + d) // 2**22)
            each = np.concatenate([MixtureRows(b, None).posterior(mixture)[1] for b in blocks])
            counted = evidence.weights > 0
            mean = np.average(each[counted], weights=evidence.weights[counted])
            # The bound is that before the last M step, of which reg_covar can cost a little.
            slack = 10 * model.tol + 1e-6 * abs(mean)
            yield holds("the likelihood reaches lower_bound_", mean >= model.lower_bound_ - slack)
