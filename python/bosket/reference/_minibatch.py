"""Sculley's mini-batch k-means, with scikit-learn's rules for starved centres and for stopping."""

import math

import numpy as np

from bosket._typing import Floats, Integers
from bosket.partition._engines import MiniBatchState
from bosket.reference._lloyd import Points, assign, update
from bosket.reference._random import Random


def minibatch(
    data: Points,
    centers: Floats,
    batch_size: int,
    max_steps: int,
    max_no_improvement: int,
    tolerance: float,
    reassignment_ratio: float,
    seed: int,
) -> tuple[MiniBatchState, int, float]:
    random, state = Random(seed), (centers, np.zeros(len(centers)), 0)
    smoothing = min(2 * batch_size / (len(data.rows) + 1), 1)
    smoothed, lowest, lowest_at = 0.0, math.inf, 0
    for step in range(max_steps):
        batch = Points(data.loss, data.rows[random.draw(data.weights, batch_size)], None)
        state, inertia, shift = absorb(batch, state, reassignment_ratio, random.stream(step))
        share = 1 if step < 2 else smoothing
        smoothed = smoothed * (1 - share) + inertia / batch_size * share
        if step == 0:
            continue
        if smoothed < lowest:
            lowest, lowest_at = smoothed, step
        if step - lowest_at >= max_no_improvement or (tolerance > 0 and shift <= tolerance):
            break
    return state, step + 1, smoothed


def absorb(
    batch: Points, state: MiniBatchState, reassignment_ratio: float, random: Random
) -> tuple[MiniBatchState, float, float]:
    """The state after one batch, the batch's inertia before it, and how far the centres moved."""
    before, priors, since_review = state
    labels, inertia = assign(batch, before)
    centers = update(batch, before, labels, priors)
    weights = np.array(
        [math.fsum([prior, *batch.weights[labels == at]]) for at, prior in enumerate(priors)]
    )
    shift = ((centers - before) ** 2).sum()

    since_review += len(batch.rows)
    if since_review >= 10 * len(centers) or priors.min() == 0:
        since_review, offered = 0, batch.points[batch.weights > 0]
        starved = (weights < reassignment_ratio * weights.max()).sum()
        starved = min(starved, len(offered) // 2, len(centers) - 1)
        lightest = np.argsort(weights, kind="stable")
        centers[lightest[:starved]] = offered[random.sample(len(offered), starved)]
        weights[lightest[:starved]] = weights[lightest[starved]]
    return (centers, weights, since_review), inertia, shift


def minibatch_step(
    data: Points, state: MiniBatchState, reassignment_ratio: float, seed: int
) -> MiniBatchState:
    return absorb(data, state, reassignment_ratio, Random(seed))[0]


def sample(data: Points, count: int, seed: int) -> Integers:
    return Random(seed).draw(data.weights, count)
