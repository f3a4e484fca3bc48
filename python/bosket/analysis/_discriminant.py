"""Stepwise discriminant analysis chooses questions, and a multinomial logit scores the answers."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy import optimize, special

from bosket._data import Schema
from bosket._typing import Floats, Integers, Reals
from bosket.tree._sql._scores import Points

# Added to the variances within clusters, which are 0 for an answer that settles the cluster.
_RIDGE = 1e-3
# The standard deviation of the prior on the logit's coefficients, for uncorrelated unit variables.
_PRIOR = 5
_BLOCK = 2**19  # values


@dataclass(frozen=True)
class Design:
    """The variables of the questions: a dummy for each level, or the standardised number.

    A skipped question has the mean of each, and one more dummy if any row skipped it.
    """

    schema: Schema
    spans: list[slice]  # of each question's variables
    means: list[Floats]  # of each question's answers
    scales: Floats

    @classmethod
    def of(cls, rows: Reals, schema: Schema, weights: Floats) -> "Design":
        means, scales, widths = list[Any](), np.ones(len(schema)), []
        for at, column in enumerate(schema):
            known = ~np.isnan(rows[:, at])
            values, shares = rows[known, at].astype(np.float64), weights[known]
            shares = shares / (shares.sum() or 1)
            if column["levels"]:
                means.append(np.bincount(values.astype(np.intp), shares, len(column["levels"])))
            else:
                means.append(np.array([shares @ values]))
                scales[at] = np.sqrt(shares @ (values - means[-1]) ** 2) or 1
            widths.append(len(means[-1]) + column["has_missing"])
        ends = np.cumsum([0, *widths]).tolist()
        return cls(schema, [slice(a, b) for a, b in pairwise(ends)], means, scales)

    @property
    def width(self) -> int:
        return int(self.spans[-1].stop)

    def _by_answer(self, at: int) -> Floats:
        """The centred variables for each level or for one unit, and last for a skipped question."""
        count, span = len(self.means[at]), self.spans[at]
        variables = np.eye(count + 1, span.stop - span.start)
        if self.schema.levels.get(at):
            variables[:count, :count] -= self.means[at]
        else:
            variables[0] /= self.scales[at]
        return variables

    def variables(self, rows: Reals, questions: Iterable[int]) -> Floats:
        """By variable and row."""
        levels = self.schema.levels
        return np.vstack(
            [scored(self.points(at, None), rows[:, at], levels.get(at)) for at in questions]
        )

    def points(self, at: int, coefficients: Floats | None) -> Points:
        """What each answer is worth under coefficients by variable and cluster."""
        worth = self._by_answer(at) if coefficients is None else self._by_answer(at) @ coefficients
        return Points(worth[:-1], worth[-1], float(self.means[at][0]))


def scored(points: Points, values: Reals, has_levels: object) -> Floats:
    """By cluster and row."""
    missing = np.isnan(values)
    if has_levels:
        places = np.where(missing, len(points.known), values).astype(np.intp)
        return np.column_stack([points.known.T, points.missing]).take(places, axis=1)
    above = values.astype(np.float64) - points.centre
    return np.where(missing, points.missing[:, None], points.known.T * above)


class Moments(NamedTuple):
    """Those of several parts add up."""

    sizes: Floats  # the clusters' weights
    squares: Floats  # and their sums of squared weights
    sums: Floats  # by cluster and variable
    products: Floats  # by variable and variable

    @classmethod
    def of(
        cls, design: Design, rows: Reals, codes: Integers, weights: Floats, count: int
    ) -> "Moments":
        sums, products = np.zeros((count, design.width)), np.zeros((design.width, design.width))
        step = max(_BLOCK // design.width, 2048)
        for first in range(0, len(rows), step):
            part = slice(first, first + step)
            roots = np.sqrt(weights[part])
            variables = design.variables(rows[part], range(len(design.spans)))
            variables *= roots
            sums += (codes[part] == np.arange(count)[:, None]) * roots @ variables.T
            products += variables @ variables.T
        sizes, squares = (np.bincount(codes, each, count) for each in (weights, weights**2))
        return cls(sizes.astype(np.float64), squares.astype(np.float64), sums, products)


class Functions(NamedTuple):
    """A row's cluster is the one with the most points."""

    questions: list[int]
    points: list[Points]
    start: Floats

    def scores(self, rows: Reals, schema: Schema) -> Floats:
        parts = zip(self.questions, self.points, strict=True)
        terms = (scored(points, rows[:, at], schema.levels.get(at)) for at, points in parts)
        return np.asarray(sum(terms, self.start[:, None])).T


def stepwise(design: Design, moments: Moments, most: int) -> list[int]:
    """The questions in order: each is the one that leaves the clusters overlapping least.

    The overlap sums each pair's error under normality, from its Mahalanobis distance less what
    chance would give so many variables. Wilks's lambda would go on parting what is already apart.
    """
    sizes = np.maximum(moments.sizes, 1e-12 * moments.sizes.sum())  # a fold may lack a cluster
    shares, means = sizes / sizes.sum(), moments.sums / sizes[:, None]
    within = (moments.products - moments.sums.T @ means) / sizes.sum()
    within[np.diag_indices(design.width)] += _RIDGE
    a, b = np.triu_indices(len(sizes), 1)
    by_chance = (moments.squares / sizes**2)[a] + (moments.squares / sizes**2)[b]

    # What the chosen questions leave of the means and covariances, as in a Cholesky factorisation.
    left, factor, distances = means.copy(), np.empty((design.width, 0)), np.zeros(len(a))
    chosen: list[int] = []

    def gain(at: int) -> Floats:
        span = design.spans[at]
        own = within[span, span] - factor[span] @ factor[span].T
        inner = left[:, span] @ (inverse := np.linalg.inv(own)) @ left[:, span].T
        freedom = len(own) - _RIDGE * inverse.trace()
        return np.asarray(inner[a, a] + inner[b, b] - 2 * inner[a, b] - freedom * by_chance)

    for _ in range(most):
        gains = {at: gain(at) for at in range(len(design.spans)) if at not in chosen}
        apart = np.sqrt(np.maximum(distances + np.array([*gains.values()]), 0))
        overlaps = special.logsumexp(
            special.log_ndtr(-apart / 2), 1, np.sqrt(shares[a] * shares[b])
        )
        chosen.append(best := [*gains][overlaps.argmin()])
        distances += gains[best]
        span = design.spans[best]
        shared = within[:, span] - factor @ factor[span].T
        whitening = np.linalg.inv(np.linalg.cholesky(shared[span])).T
        left -= left[:, span] @ whitening @ (shared @ whitening).T
        factor = np.hstack([factor, shared @ whitening])
    return chosen


def logits(
    design: Design, questions: list[int], rows: Reals, codes: Integers, weights: Floats, count: int
) -> Iterator[Functions]:
    """The functions of the first question, of the first two, and so on.

    Fisher's functions would misplace the borders between clusters that were cut from one cloud.
    Whitened by a Cholesky factor, the earlier variables stay as they are when a question is added,
    so each fit starts from the last.
    """
    shares, variables = weights / weights.sum(), design.variables(rows, questions)
    covariances = variables * shares @ variables.T + _RIDGE * np.eye(len(variables))
    whitening = np.linalg.inv(np.linalg.cholesky(covariances))
    variables = np.vstack([np.ones(len(rows)), whitening @ variables])
    observed = (codes == np.arange(count)[:, None]) * shares @ variables.T
    penalty = (shares @ shares) / _PRIOR**2

    def loss(flat: Floats) -> tuple[float, Floats]:
        own = flat.reshape(count, -1)
        used, seen = variables[: own.shape[1]], observed[:, : own.shape[1]]
        scores = own @ used
        scores -= (top := scores.max(axis=0))
        totals = np.exp(scores, out=scores).sum(axis=0)
        scores *= shares / totals
        value = shares @ (top + np.log(totals)) + (own * (penalty / 2 * own - seen)).sum()
        return value, (scores @ used.T - seen + penalty * own).ravel()

    fitted, ends = np.zeros((count, 1)), [0]
    for asked, at in enumerate(questions, 1):
        ends.append(ends[-1] + design.spans[at].stop - design.spans[at].start)
        start = np.pad(fitted, [(0, 0), (0, ends[-1] - ends[-2])]).ravel()
        found = optimize.minimize(loss, start, method="L-BFGS-B", jac=True, options={"gtol": 3e-4})
        fitted = found.x.reshape(count, -1)
        by_question = np.split((fitted[:, 1:] @ whitening[: ends[-1], : ends[-1]]).T, ends[1:-1])
        points = [*map(design.points, questions, by_question)]
        yield Functions(questions[:asked], points, fitted[:, 0])
