"""Latent classes by EM (Goodman 1974), on a table of indicators."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from bosket import model
from bosket._typing import Floats
from bosket.model._classes_engine import Classes, Encoded, Estimates, Prior
from bosket.reference._em import em


class Answers:
    def __init__(self, table: Encoded, weights: Floats | None) -> None:
        self.question = np.repeat(np.arange(len(table.levels)), table.levels)  # of each level
        level = np.array([each for count in table.levels for each in range(count)])
        self.gave = (table.codes[:, self.question] == level).astype(np.float64)
        self.numbers, self.is_known = table.numbers[..., None], ~np.isnan(table.numbers[..., None])
        self.weights = np.ones(len(table.codes)) if weights is None else weights

    def posterior(self, classes: Classes) -> tuple[Floats, Floats]:
        """The E step, by Bayes's rule."""
        weights, probabilities, means, variances = classes
        with np.errstate(all="ignore"):
            joint = np.log(weights) + self.gave @ np.log(np.where(probabilities, probabilities, 1))
            terms = (self.numbers - means) ** 2 / variances + np.log(2 * math.pi * variances)
            joint -= terms.sum(axis=1, where=self.is_known) / 2
            totals = np.logaddexp.reduce(joint, axis=1)
            return totals, np.exp(joint - totals[:, None])

    def step(self, prior: Prior, classes: Classes) -> tuple[Classes, float]:
        """The E step, and then the M step: each class's shares, means and variances."""
        log_likelihoods, probabilities = self.posterior(classes)
        shares = probabilities * self.weights[:, None]
        counts = self.gave.T @ shares + prior.level_counts[:, None]
        answered = (self.question[:, None] == self.question) @ counts

        known = self.is_known * shares[:, None, :]
        sizes, offsets = known.sum(axis=0), np.where(self.is_known, self.numbers - classes.means, 0)
        shifts = (known * offsets).sum(axis=0) / np.where(sizes > 0, sizes, 1)
        squares = (known * (offsets - shifts) ** 2).sum(axis=0) + prior.squares[:, None]
        estimates = Classes(
            shares.sum(axis=0) / shares.sum(),
            counts / answered,
            classes.means + shifts,
            squares / (sizes + prior.rows),
        )
        return estimates, float(np.average(log_likelihoods, weights=self.weights))

    def em_each(
        self, starts: Sequence[Classes], prior: Prior, max_iter: int, tolerance: float
    ) -> list[tuple[Estimates, list[float], bool]]:
        step = partial(self.step, prior)
        return [em(step, start, max_iter, tolerance, -math.inf) for start in starts]


class Engine:
    answers = Answers


class LatentClasses(model.LatentClasses):
    """`bosket.LatentClasses`, computed by `Answers`."""

    _engine = Engine()
