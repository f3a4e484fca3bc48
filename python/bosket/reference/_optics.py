"""OPTICS as Ankerst, Breunig, Kriegel and Sander give it."""

import numpy as np

from bosket import density
from bosket._distance import Distance
from bosket._typing import Floats, Integers, Rows
from bosket.reference._distances import distances_among
from bosket.reference._nearest import search


def optics(
    distance: Distance, rows: Rows, min_samples: int, max_eps: float
) -> tuple[Integers, Floats, Floats, Integers]:
    """Each row that is taken offers a reachability to all that are not."""
    between = distances_among(distance, rows)
    between[between > max_eps] = np.inf
    cores = np.sort(between, axis=1)[:, min_samples - 1]

    reachability, predecessors = np.full(len(cores), np.inf), np.full(len(cores), -1)
    ordering, waiting = [], np.arange(len(cores))
    while len(waiting):
        row = waiting[reachability[waiting].argmin()]
        ordering.append(row)
        waiting = waiting[waiting != row]
        offers = np.maximum(cores[row], between[row, waiting])
        better = offers < reachability[waiting]
        reachability[waiting[better]], predecessors[waiting[better]] = offers[better], row
    return np.array(ordering), cores, reachability, predecessors


def xi_clusters(
    plot: Floats, predecessors: Integers | None, xi: float, min_samples: int, min_size: int
) -> Integers:
    """A cluster is a steep descent and a later steep ascent, with nothing as high between them."""
    plot = np.append(plot, np.inf)
    lowered = plot * (1 - xi)
    clusters: list[tuple[int, int]] = []
    descents: list[tuple[int, int, float]] = []  # first, last, and the highest place since
    resume = 0
    for first, last, upward in _steep_areas(plot, xi, min_samples):
        highest, resume = plot[resume : first + 1].max(), last + 1
        descents = [
            (top, foot, max(since, highest))
            for top, foot, since in descents
            if highest <= lowered[top] and highest < np.inf
        ]
        if not upward:
            descents.append((first, last, 0))
            continue
        for start, foot, since in reversed(descents):
            end = last
            if lowered[start] >= plot[last + 1]:
                while start < foot and plot[start + 1] > plot[last + 1]:
                    start += 1
            elif lowered[last + 1] >= plot[start]:
                while end > first and plot[end - 1] > plot[start]:
                    end -= 1
            while predecessors is not None and end >= first:
                if plot[start] > plot[end] or predecessors[end] >= start:
                    break
                end -= 1
            if lowered[last + 1] >= since and end >= first and end - start + 1 >= min_size:
                clusters.append((start, end))
    return np.array(clusters, dtype=np.intp).reshape(-1, 2)


def _steep_areas(plot: Floats, xi: float, min_samples: int) -> list[tuple[int, int, bool]]:
    """Runs of steep steps one way, which never turn back nor stay flat for over min_samples."""
    with np.errstate(invalid="ignore", divide="ignore", over="ignore"):
        ratios = plot[:-1] / plot[1:]
    areas: list[tuple[int, int, bool]] = []
    for at in np.flatnonzero((ratios <= 1 - xi) | (ratios >= 1 / (1 - xi))).tolist():
        if areas:
            first, last, upward = areas[-1]
            steps = ratios[last + 1 : at + 1]
            turned = (steps > 1 if upward else steps < 1).any()
            if not turned and at - last - 1 <= min_samples:
                areas[-1] = (first, at, upward)
                continue
        areas.append((at, at, not ratios[at] >= 1 / (1 - xi)))
    return areas


class Engine:
    optics, xi_clusters = staticmethod(optics), staticmethod(xi_clusters)
    search = staticmethod(search)


class OPTICS(density.OPTICS):
    """`bosket.OPTICS`, computed by `optics` and `xi_clusters`."""

    _engine = Engine()
