"""The start of a self-organising map."""

import math

import numpy as np

from bosket._distance import SQUARED
from bosket._typing import Floats, Rows
from bosket.reference._exact import weighted_sum
from bosket.reference._lloyd import Points
from bosket.reference._random import Random


def principal_plane(rows: Rows, weights: Floats | None, seed: int) -> Floats:
    """Ten steps of orthogonal iteration."""
    data, random = Points(SQUARED, rows, weights), Random(seed)
    shares, origin = data.weights / math.fsum(data.weights), data.rows[data.weights > 0][0]
    mean = origin + weighted_sum(shares, data.rows - origin)
    offsets = data.rows - mean
    axes = np.array([[random.uniform() - 0.5 for _ in mean] for _ in range(2)])
    for _ in range(10):
        scores = [shares * (offsets * axis).cumsum(axis=1)[:, -1] for axis in axes]
        axes, variances = orthonormalize(np.array([weighted_sum(each, offsets) for each in scores]))
    return np.vstack([mean, np.sqrt(variances)[:, None] * axes])


def orthonormalize(axes: Floats) -> tuple[Floats, Floats]:
    """Gram and Schmidt's process on two rows, and the lengths that it divides by."""
    unit = abs(axes).max() or 1
    axes, lengths = axes / unit, np.zeros(2)
    for at in (0, 1):
        axes[at] -= at * math.fsum(axes[0] * axes[1]) * axes[0]
        length = math.sqrt(math.fsum(axes[at] ** 2))
        axes[at], lengths[at] = (axes[at] / length, length * unit) if length > 1e-12 else (0, 0)
    return axes, lengths
