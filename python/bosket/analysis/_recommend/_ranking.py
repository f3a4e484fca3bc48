"""How plausible each clustering is, and how far it agrees with the plausible ones."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bosket._distance import EUCLIDEAN
from bosket._nearest import CoreNeighbors
from bosket._typing import Floats, Integers
from bosket.analysis._recommend._candidates import Trial
from bosket.analysis._recommend._sample import Sample, Scaling
from bosket.subspace import PROCLUS

_COMPARED_ROWS = 1000
_MOST_PLAUSIBLE = 20


class Evidence(NamedTuple):
    """For a clustering.

    `gaps` and `valleys` are multiplied by the chance that two rows are in different clusters, so
    that of two clean clusterings the finer wins.
    """

    narrowest_gap: float
    gaps: float
    valleys: float
    mixture: float
    agreement: float
    balance: float  # the log of the smallest cluster's size over the mean size
    shared: float  # agreement times entropy: methods readily agree on a coarse split
    lost: float  # the share of rows that are called noise, though as dense as a cluster


# The log odds that each adds, rounded from a multinomial logit of which candidate is right on some
# 240 generated sets and labelled tables. Densities can be measured only in few columns. In more,
# agreement between methods tells more.
_AMONG_SHAPES = Evidence(8, 17, 16, 12, 0, 0, 0, -40)
_IN_TABLES = Evidence(8, 20, 2, 11, 10, 3, 3, -12)


class Separation(NamedTuple):
    """By cluster, and from 0 to 1 but for the sizes."""

    sizes: Floats
    gaps: Floats
    saddles: Floats
    dips: Floats
    lost: float


def separation(scaling: Scaling, labels: Integers, weights: Floats) -> Separation:
    rows, (firsts, _), noise = scaling.jittered, scaling.distinct, labels < 0
    if noise.any():  # noise would hide a cut, so it joins the nearest cluster
        nearest, _ = CoreNeighbors().search(EUCLIDEAN, rows[~noise])(rows[noise], 1)
        labels = labels.copy()
        labels[noise] = labels[~noise][nearest[:, 0]]
    labels = (np.cumsum(np.bincount(labels) > 0) - 1)[labels]
    k, own, radii = labels.max() + 1, labels[firsts], scaling.radii
    sources, places = np.nonzero(own[scaling.neighbors[0]] != own[:, None])
    targets = scaling.neighbors[0][sources, places]
    pairs = own[sources] * k + own[targets]
    links = np.bincount(pairs, minlength=k * k).reshape(k, k)
    links = (links + links.T) / 2
    counts = np.maximum(np.bincount(own, minlength=k), 1)

    # Two clusters meet at their densest link, and a cluster's peak is its densest quarter.
    passes = np.full(k * k, np.inf)
    np.minimum.at(passes, pairs, np.maximum(radii[sources], radii[targets]))
    passes = np.minimum(passes.reshape(k, k), passes.reshape(k, k).T)
    by_density = scaling.by_density[
        np.argsort(own[scaling.by_density].astype(np.int32), kind="stable")
    ]
    starts = counts.cumsum() - counts
    peaks, medians = (
        radii[by_density.take(starts + counts // part, mode="clip")] for part in (4, 2)
    )
    heights = (np.maximum.outer(peaks, peaks) / passes).max(axis=1) ** scaling.dimension

    return Separation(
        np.bincount(labels, weights).astype(np.float64),
        _gaps(scaling, links.sum(axis=1), counts),
        1 - np.minimum(heights, 1),
        _dips(rows, labels, weights, links / np.minimum.outer(counts, counts)),
        float(np.mean(noise[firsts] & (radii < 2 * medians[own]))),
    )


def _gaps(scaling: Scaling, leaving: Floats, counts: Integers) -> Floats:
    """How much less each cluster leaks than the best further cut would.

    By Cheeger's inequality, such a cut leaks about the root of the next eigenvalue of the graph.
    The eigenvalues beyond the known ones grow evenly, by Weyl's law.
    """
    k, values, degree = len(counts), scaling.spectrum.eigenvalues_, scaling.n_neighbors
    following = values[k] if k < len(values) else values[-1] * k / (len(values) - 1)
    further = np.sqrt(max(following, 0) / degree)
    # One row's links are added: a small cluster can lack any by chance.
    return np.asarray(further / (further + (leaving / degree + 1) / counts))


def _dips(rows: Floats, labels: Integers, weights: Floats, contact: Floats) -> Floats:
    """How far the density falls on the line from each cluster's mean to its closest rival's.

    A dip that is within the noise of the counts is discounted.
    """
    k = len(contact)
    masses = (labels == np.arange(k)[:, None]) * weights
    means = masses @ rows / masses.sum(axis=1, keepdims=True)
    apart = (means**2).sum(axis=1) - 2 * means @ means.T
    np.fill_diagonal(apart, np.inf)
    rivals = np.where(contact.any(axis=1), contact.argmax(axis=1), apart.argmin(axis=1))

    # Twentieths of the line, and three beyond each end; a window spans six of them.
    lines = means[rivals] - means
    lines *= 20 / np.maximum((lines**2).sum(axis=1, keepdims=True), 1e-300)
    line, row = np.divmod(np.flatnonzero((masses + masses[rivals]).ravel() > 0), len(rows))
    places = (lines @ rows.T)[line, row] + (4 - (means * lines).sum(axis=1))[line]
    cells = 28 * line + places.clip(0, 27).astype(np.intp)
    bins = np.bincount(cells, weights[row], 28 * k).reshape(k, 28)
    totals = bins[:, :-1].cumsum(axis=1)
    windows = totals[:, 6:] - totals[:, :-6]
    low = windows[:, 5:16].min(axis=1)
    high = np.maximum(np.minimum(windows[:, :3].max(axis=1), windows[:, -3:].max(axis=1)), low)
    deviations = (high - low) / np.sqrt(high + low + 1)
    return np.asarray((high - low) / (high + 1) * np.tanh(deviations / 3))


def adjusted_rand_indices(labels: Integers, others: Sequence[Integers], weights: Floats) -> Floats:
    """The adjusted Rand index with each of the others, on the first rows. Noise is a cluster."""
    own, weights = labels[:_COMPARED_ROWS] + 1, weights[:_COMPARED_ROWS]
    theirs = np.array([each[:_COMPARED_ROWS] for each in others]) + 1
    shape = len(others), own.max() + 1, theirs.max() + 1
    cells = (np.arange(len(others))[:, None] * shape[1] + own) * shape[2] + theirs
    tables = np.bincount(cells.ravel(), np.tile(weights, len(others)), np.prod(shape)).reshape(
        shape
    )
    both, first, second, pairs = (
        (np.reshape(each, (len(others), -1)) ** 2).sum(axis=1) - weights @ weights
        for each in (tables, tables.sum(2), tables.sum(1), tables.sum((1, 2)))
    )
    chance = first * second / pairs
    return np.asarray((both - chance) / np.maximum((first + second) / 2 - chance, 1e-9))


def evidence_of(sample: Sample, trials: list[Trial]) -> list[Evidence]:
    voters = defaultdict(list)
    for trial in trials:
        if trial.family:
            voters[trial.n_clusters].append(trial)

    measured: dict[tuple[Scaling, bytes], Separation] = {}
    found = []
    for trial in trials:
        if (key := (trial.scaling, trial.labels.tobytes())) not in measured:
            measured[key] = separation(trial.scaling, trial.labels, sample.weights)
        sizes, gaps, saddles, dips, lost = measured[key]
        shares = sizes / sizes.sum()
        apart = 1 - shares @ shares
        agreement = _agreement(trial, voters[trial.n_clusters], sample.weights)
        found.append(
            Evidence(
                narrowest_gap=gaps.min(),
                gaps=apart * gaps.mean(),
                valleys=apart * np.maximum(saddles, dips).mean(),
                mixture=trial.fit * (trial.tails + dips.mean()) / 2,
                agreement=agreement,
                balance=np.log(shares.min() * len(shares)),
                shared=-agreement * shares @ np.log(shares),
                lost=lost,
            )
        )
    return found


def _agreement(trial: Trial, voters: list[Trial], weights: Floats) -> float:
    """The mean, over the other families, of the likeness to their most similar clustering."""
    if not (others := [each for each in voters if each.family != trial.family]):
        return 0.0
    best: dict[str, float] = defaultdict(float)
    indices = adjusted_rand_indices(trial.labels, [each.labels for each in others], weights)
    for other, index in zip(others, indices.tolist(), strict=True):
        best[other.family] = max(best[other.family], index)
    return sum(best.values()) / len(best)


class Consensus:
    """The plausible clusterings, each with its probability."""

    def __init__(self, sample: Sample, trials: list[Trial]) -> None:
        self.evidence = dict(zip(trials, evidence_of(sample, trials), strict=True))
        odds = np.array([*self.evidence.values()]) @ (
            _AMONG_SHAPES if sample.has_shapes else _IN_TABLES
        )
        # Distances over all columns hide its clusters, and its trial has shown that they are clear.
        odds[[isinstance(trial.estimator, PROCLUS) for trial in trials]] = odds.max() + 10
        order = np.argsort(-odds, kind="stable")
        self.ranked: list[Trial] = [trials[at] for at in order]
        self.has_subspaces = isinstance(self.ranked[0].estimator, PROCLUS)
        chances = np.exp(odds[order[:_MOST_PLAUSIBLE]] - odds.max())
        self._chances, self._weights = chances / chances.sum(), sample.weights
        self._plausible = [trial.labels for trial in self.ranked[:_MOST_PLAUSIBLE]]

    def score(self, labels: Integers) -> float:
        """The expected adjusted Rand index with the right clustering."""
        return float(adjusted_rand_indices(labels, self._plausible, self._weights) @ self._chances)

    def rival(self, labels: Integers) -> Trial:
        """The plausible clustering that costs these labels most of their score."""
        losses = (1 - adjusted_rand_indices(labels, self._plausible, self._weights)) * self._chances
        return self.ranked[int(losses.argmax())]
