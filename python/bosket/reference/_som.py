import math
from typing import Any

import numpy as np

from bosket import model
from bosket._data import as_dense
from bosket._typing import Floats, Integers, Rows, is_sparse
from bosket.model._lattice import Lattice
from bosket.model._som import Schedule
from bosket.reference._distances import _pow, _scalar, distances
from bosket.reference._exact import weighted_sum
from bosket.reference._kmeans import Observations
from bosket.reference._lloyd import update
from bosket.reference._random import Random
from bosket.reference._twin import Twin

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


class SOM(Twin, model.SOM):
    """Kohonen's batch and online rules. Neurons may all but coincide, so sums keep an order."""

    _compared = ("labels_", "cluster_centers_", "inertia_")

    def _observe(self, rows: Rows, weights: Floats | None) -> Any:
        return Observations(self._loss, rows, weights)

    def _train_batch(
        self, rows: Rows, weights: Floats | None, neurons: Floats, widths: list[float]
    ) -> Floats:
        data, lattice = self._observe(rows, weights), self._lattice
        for width in widths:
            winners, _ = data.assign(neurons)
            means = update(data, neurons, winners, priors=np.zeros(lattice.size))
            masses = np.array(
                [math.fsum(data.weights[winners == at]) for at in range(lattice.size)]
            )
            origin = means[masses.argmax()].copy()  # so that an offset costs no digits
            won = np.column_stack([masses[:, None] * (means - origin), masses]) / masses.max()
            for neuron in range(lattice.size):
                down, across = neighborhood(lattice, width, neuron)
                lines = ordered_sum(across[..., None] * won.reshape(*lattice[:2], -1), axis=1)
                total = ordered_sum(down[:, None] * lines, axis=0)
                if total[-1] > 1e-100:
                    neurons[neuron] = origin + total[:-1] / total[-1]
        return neurons

    def _train_online(
        self, rows: Rows, weights: Floats | None, neurons: Floats, schedule: Schedule
    ) -> Floats:
        data = self._observe(rows, weights)
        rate, first_width, last_width, half_life, seen = schedule
        for row, weight in zip(data.rows, data.weights, strict=True):
            winner = int(distances(self._loss, row[None], neurons).argmin())
            decay = 1 / (1 + seen / half_life)
            width = last_width + (first_width - last_width) * decay
            down, across = neighborhood(self._lattice, width, winner)
            pulls = (rate * decay * down[:, None] * across).reshape(-1, 1)
            pulls = pulls if weight == 1 else 1 - _pow(1 - pulls, weight)
            neurons, seen = neurons + pulls * (row - neurons), seen + weight
        return neurons

    def _principal_plane(self, rows: Rows, weights: Floats | None, seed: int) -> Floats:
        """Ten steps of orthogonal iteration."""
        data, random = self._observe(rows, weights), Random(seed)
        shares = data.weights / math.fsum(data.weights)
        mean = weighted_sum(shares, data.rows)
        # Wide sparse rows with a short mean stay as they are, and the scores are centred instead.
        if (
            is_sparse(rows)
            and len(mean) > 256
            and math.fsum(mean**2) < 0.9 * math.fsum((shares[:, None] * data.rows * data.rows).flat)
        ):
            offsets, rest = data.rows, mean
        else:
            origin = data.rows[np.flatnonzero(data.weights)[0]]
            mean = origin + weighted_sum(shares, data.rows - origin)
            offsets, rest = data.rows - mean, np.zeros_like(mean)
        axes = np.array([[random.uniform() - 0.5 for _ in mean] for _ in range(2)])
        for _ in range(10):
            scores = [
                shares * (ordered_sum(offsets * axis, axis=1) - math.fsum(rest * axis))
                for axis in axes
            ]
            images = [weighted_sum(score, offsets) for score in scores]
            axes, variances = orthonormalize(np.array(images))
        return np.vstack([mean, np.sqrt(variances)[:, None] * axes])

    def _two_nearest(self, rows: Rows) -> tuple[Integers, Integers, Floats]:
        between = distances(self._loss, as_dense(rows), self.cluster_centers_)
        ranked = between.argsort(axis=1, kind="stable")[:, :2]
        return ranked[:, 0], ranked[:, -1], between.min(axis=1)

    def _affordable_rows(self, n_columns: int) -> int:
        return max(min(10_000, 20_000_000 // (n_columns * self._lattice.size)), 100)
