"""Kohonen's batch and online rules.

Neurons may all but coincide, and one other winner changes all later epochs. So sums keep an order.
"""

import math

import numpy as np

from bosket import model
from bosket._data import as_dense
from bosket._typing import Floats, Integers, Rows
from bosket.model._lattice import Lattice
from bosket.model._som_engine import LOSS, Schedule
from bosket.reference._distances import _pow, _scalar, distances
from bosket.reference._exact import weighted_sum
from bosket.reference._kmeans import Observations
from bosket.reference._lloyd import Points, assign, update
from bosket.reference._random import Random

_exp = _scalar(math.exp)


def neighborhood(lattice: Lattice, width: float, neuron: int) -> tuple[Floats, Floats]:
    """The Gaussian around a neuron: a factor for each row of the lattice, and one for each cell."""
    down = (np.arange(lattice.rows) - neuron // lattice.columns) * lattice.row_height / width
    across = (lattice.positions[:, 0] - lattice.positions[neuron, 0]).reshape(lattice[:2]) / width
    return _exp(-0.5 * down * down), _exp(-0.5 * across * across)


def ordered_sum(values: Floats, axis: int) -> Floats:
    return np.asarray(np.cumsum(values, axis=axis).take(-1, axis=axis))


def orthonormalize(axes: Floats) -> tuple[Floats, Floats]:
    """Gram and Schmidt's process on two rows, and the lengths that it divides by."""
    unit = abs(axes).max() or 1
    axes, lengths = axes / unit, np.zeros(2)
    for at in (0, 1):
        axes[at] -= at * math.fsum(axes[0] * axes[1]) * axes[0]
        length = math.sqrt(math.fsum(axes[at] ** 2))
        axes[at], lengths[at] = (axes[at] / length, length * unit) if length > 1e-12 else (0, 0)
    return axes, lengths


def train_batch(
    rows: Rows, weights: Floats | None, lattice: Lattice, neurons: Floats, widths: list[float]
) -> Floats:
    """Each neuron becomes the mean of all rows, weighted by the neighbourhoods of their winners."""
    data = Points(LOSS, rows, weights)
    for width in widths:
        winners, _ = assign(data, neurons)
        means = update(data, neurons, winners, priors=np.zeros(lattice.size))
        masses = np.array([math.fsum(data.weights[winners == at]) for at in range(lattice.size)])
        origin = means[masses.argmax()].copy()  # so that an offset costs no digits
        won = np.column_stack([masses[:, None] * (means - origin), masses]) / masses.max()
        for neuron in range(lattice.size):
            down, across = neighborhood(lattice, width, neuron)
            lines = ordered_sum(across[..., None] * won.reshape(*lattice[:2], -1), axis=1)
            total = ordered_sum(down[:, None] * lines, axis=0)
            if total[-1] > 1e-100:  # a neuron that no neighbourhood reaches stays
                neurons[neuron] = origin + total[:-1] / total[-1]
    return neurons


def train_online(
    rows: Rows, weights: Floats | None, lattice: Lattice, neurons: Floats, schedule: Schedule
) -> Floats:
    """Each row in turn pulls the neighbourhood of its winner towards itself."""
    data = Points(LOSS, rows, weights)
    rate, first_width, last_width, half_life, seen = schedule
    for row, weight in zip(data.rows, data.weights, strict=True):
        winner = int(distances(LOSS, row[None], neurons).argmin())
        decay = 1 / (1 + seen / half_life)
        width = last_width + (first_width - last_width) * decay
        down, across = neighborhood(lattice, width, winner)
        pulls = (rate * decay * down[:, None] * across).reshape(-1, 1)
        pulls = pulls if weight == 1 else 1 - _pow(1 - pulls, weight)
        neurons, seen = neurons + pulls * (row - neurons), seen + weight
    return neurons


def principal_plane(rows: Rows, weights: Floats | None, seed: int) -> Floats:
    """Ten steps of orthogonal iteration."""
    data, random = Points(LOSS, rows, weights), Random(seed)
    shares, origin = data.weights / math.fsum(data.weights), data.rows[data.weights > 0][0]
    mean = origin + weighted_sum(shares, data.rows - origin)
    offsets = data.rows - mean
    axes = np.array([[random.uniform() - 0.5 for _ in mean] for _ in range(2)])
    for _ in range(10):
        scores = [shares * ordered_sum(offsets * axis, axis=1) for axis in axes]
        axes, variances = orthonormalize(np.array([weighted_sum(each, offsets) for each in scores]))
    return np.vstack([mean, np.sqrt(variances)[:, None] * axes])


def two_nearest(rows: Rows, neurons: Floats) -> tuple[Integers, Integers, Floats]:
    between = distances(LOSS, as_dense(rows), neurons)
    ranked = between.argsort(axis=1, kind="stable")[:, :2]
    return ranked[:, 0], ranked[:, -1], between.min(axis=1)


class Engine:
    observe = Observations
    train_batch, train_online = staticmethod(train_batch), staticmethod(train_online)
    principal_plane, two_nearest = staticmethod(principal_plane), staticmethod(two_nearest)


class SOM(model.SOM):
    """`bosket.SOM`, computed by `train_batch` and `train_online`."""

    _engine = Engine()
