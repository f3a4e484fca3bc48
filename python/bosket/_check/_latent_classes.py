"""The check of latent classes."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from bosket._check._method import BUDGET, Check, Evidence, labels_are_predicted
from bosket._check._report import Comparison, compare, holds
from bosket.model import LatentClasses
from bosket.reference._latent_classes import Answers


def _perplexities(model: LatentClasses, log_likelihoods: Any) -> Any:
    """Of a column. The log-likelihood of a constant table is 0, which has no digits to compare."""
    with np.errstate(over="ignore"):
        return np.exp(-np.array(log_likelihoods) / model.n_features_in_)


class ClassesCheck(Check[LatentClasses], of=[LatentClasses]):
    compared = ("labels_", "weights_", "n_iter_")
    shared = "the initialisations, the priors, and the choice of the best run and of n_classes"

    def affordable_rows(self, model: LatentClasses, n_columns: int) -> int:
        rows = super().affordable_rows(model, n_columns) // 5
        return max(rows // 4 if model.n_classes == "auto" else rows, 200)

    def results(self, model: LatentClasses) -> dict[str, Any]:
        _, probabilities, means, variances = model._classes
        own = {"probabilities": probabilities, "means": means, "variances": variances}
        own["perplexities"] = _perplexities(model, model.lower_bounds_)
        return super().results(model) | own

    def facts(self, model: LatentClasses, evidence: Evidence) -> Iterator[Comparison]:
        table, classes = model._read(evidence.X), model._classes

        def posterior(rows: Any) -> Any:
            part = table._replace(codes=table.codes[rows], numbers=table.numbers[rows])
            return Answers(part, None).posterior(classes)

        cost = classes.probabilities.size + classes.means.size
        picked = evidence.pick(evidence.n_rows, 10 * cost, most=2000)
        log_likelihoods, shares = posterior(picked)
        chosen = shares[np.arange(len(picked)), model.labels_[picked]]
        yield holds(
            f"most probable classes of {len(picked):,} rows", chosen >= shares.max(1) - 1e-6
        )
        found = model.score_samples(evidence.X)[picked]
        yield compare(
            "their perplexities",
            _perplexities(model, found),
            _perplexities(model, log_likelihoods),
            1e-6,
        )
        yield labels_are_predicted(model, evidence)
        if model.converged_ and evidence.n_rows * cost <= BUDGET:
            counted = np.flatnonzero(evidence.weights)
            blocks = np.array_split(counted, 1 + len(counted) * cost // 2**22)
            each = np.concatenate([posterior(block)[0] for block in blocks])
            mean = np.average(each, weights=evidence.weights[counted])
            slack = 10 * model.tol + 1e-6 * abs(mean)
            yield holds(
                "the likelihood is the last iteration's", mean >= model.lower_bounds_[-1] - slack
            )
