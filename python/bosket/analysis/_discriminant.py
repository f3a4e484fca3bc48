"""Stepwise linear discriminant analysis of a questionnaire, from sums that folds can share."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import special

from bosket._data import Schema
from bosket._typing import Floats, Integers, Reals
from bosket.tree._sql._scores import Points

# Added to the variances within clusters, which are 0 for an answer that settles the cluster.
_RIDGE = 1e-3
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
        means, scales, widths = [], np.ones(len(schema)), []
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
        return cls(schema, [slice(*pair) for pair in pairwise(ends)], means, scales)  # type: ignore[arg-type]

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

    def variables(self, rows: Reals) -> Floats:
        """By variable and row."""
        found = np.empty((self.width, len(rows)))
        for at, (span, values) in enumerate(zip(self.spans, rows.T, strict=True)):
            found[span] = scored(self.points(at, None), values, self.schema.levels.get(at)).T
        return found

    def points(self, at: int, coefficients: Floats | None) -> Points:
        """What each answer is worth under coefficients by variable and cluster."""
        worth = self._by_answer(at) if coefficients is None else self._by_answer(at) @ coefficients
        return Points(worth[:-1], worth[-1], float(self.means[at][0]))


def scored(points: Points, values: Reals, has_levels: object) -> Floats:
    """By row and cluster."""
    missing = np.isnan(values)
    if has_levels:
        places = np.where(missing, -1, values).astype(np.intp)
        return np.vstack([points.known, points.missing]).take(places, axis=0)
    above = values.astype(np.float64)[:, None] - points.centre
    return np.where(missing[:, None], points.missing, above * points.known[0])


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
            variables = design.variables(rows[part])
            variables *= roots
            sums += (codes[part] == np.arange(count)[:, None]) * roots @ variables.T
            products += variables @ variables.T
        sizes, squares = (np.bincount(codes, each, count) for each in (weights, weights**2))
        return cls(sizes.astype(np.float64), squares.astype(np.float64), sums, products)


class Functions(NamedTuple):
    """Fisher's classification functions: a row's cluster is the one with the most points."""

    questions: list[int]
    points: list[Points]
    start: Floats

    def scores(self, rows: Reals, schema: Schema) -> Floats:
        parts = zip(self.questions, self.points, strict=True)
        terms = (scored(points, rows[:, at], schema.levels.get(at)) for at, points in parts)
        return np.asarray(sum(terms, self.start))


def stepwise(design: Design, moments: Moments, most: int) -> Iterator[Functions]:
    """The functions after each question added: the one that leaves the clusters overlapping least.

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

        used = np.r_[tuple(design.spans[at] for at in chosen)]
        coefficients = np.zeros(means.T.shape)
        coefficients[used] = np.linalg.solve(within[np.ix_(used, used)], means[:, used].T)
        start = np.log(shares) - (means * coefficients.T).sum(axis=1) / 2
        points = [design.points(at, coefficients[design.spans[at]]) for at in chosen]
        yield Functions([*chosen], points, start)
