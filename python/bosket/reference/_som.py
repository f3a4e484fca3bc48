"""Kohonen's batch and online rules."""

import numpy as np

from bosket import model
from bosket._data import as_dense
from bosket._distance import SQUARED
from bosket._typing import Floats, Integers, Rows
from bosket.model._lattice import Lattice
from bosket.model._som_engine import Schedule
from bosket.reference._distances import distances, euclidean_distances
from bosket.reference._kmeans import Observations
from bosket.reference._lloyd import Points
from bosket.reference._principal_plane import principal_plane


def neighborhood(lattice: Lattice, width: float, neuron: int) -> Floats:
    """The Gaussian of each neuron's distance on the map from this one."""
    offsets = lattice.positions - lattice.positions[neuron]
    return np.asarray(np.exp(-((offsets / width) ** 2).sum(axis=1) / 2))


def train_batch(
    rows: Rows, weights: Floats | None, lattice: Lattice, neurons: Floats, widths: list[float]
) -> Floats:
    """Each neuron becomes the mean of all rows, weighted by the neighbourhoods of their units."""
    data, neurons = Points(SQUARED, rows, weights), neurons.copy()
    for width in widths:
        best_units = data.distances(neurons).argmin(axis=1)
        hits = np.bincount(best_units, data.weights)
        for neuron in range(lattice.size):
            pulls = neighborhood(lattice, width, neuron)[best_units] * (data.weights / hits.max())
            if pulls.sum() > 1e-100:  # a neuron that no neighbourhood reaches stays
                neurons[neuron] = np.average(data.rows, axis=0, weights=pulls)
    return neurons


def train_online(
    rows: Rows, weights: Floats | None, lattice: Lattice, neurons: Floats, schedule: Schedule
) -> Floats:
    """Each row in turn pulls the neighbourhood of its best matching unit towards itself."""
    data = Points(SQUARED, rows, weights)
    rate, first_width, last_width, half_life, seen = schedule
    for row, weight in zip(data.rows, data.weights, strict=True):
        best_unit = int(distances(SQUARED, row[None], neurons).argmin())
        decay = 1 / (1 + seen / half_life)
        width = last_width + (first_width - last_width) * decay
        pulls = 1 - (1 - rate * decay * neighborhood(lattice, width, best_unit)) ** weight
        neurons, seen = neurons + pulls[:, None] * (row - neurons), seen + weight
    return neurons


def two_nearest(rows: Rows, neurons: Floats) -> tuple[Integers, Integers, Floats]:
    between = distances(SQUARED, as_dense(rows), neurons)
    ranked = between.argsort(axis=1, kind="stable")[:, :2]
    return ranked[:, 0], ranked[:, -1], between.min(axis=1)


class Engine:
    observe = Observations
    euclidean_distances = staticmethod(euclidean_distances)
    train_batch, train_online = staticmethod(train_batch), staticmethod(train_online)
    principal_plane, two_nearest = staticmethod(principal_plane), staticmethod(two_nearest)


class SOM(model.SOM):
    """`bosket.SOM`, computed by `train_batch` and `train_online`."""

    _engine = Engine()
