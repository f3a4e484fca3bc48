"""The likeliest covariances under each of the fourteen models (Celeux and Govaert 1995).

A covariance is its volume, times a diagonal shape of determinant 1, turned by its orientation.
Where there is no closed form, these are improved in turn, twice, from the previous covariances.
"""

import math

import numpy as np

from bosket._typing import Floats
from bosket.model._gaussians import CollapseError

CYCLES = 2


def precision_factor(covariance: Floats, component: int) -> Floats:
    """The upper triangular U with U U' = inverse(covariance), from Cholesky's factor."""
    lower = np.zeros_like(covariance)
    for j in range(len(lower)):
        rest = covariance[j:, j] - lower[j:, :j] @ lower[j, :j]
        if not rest[0] > max(len(lower) * 2**-50 * covariance[j, j], np.finfo(float).tiny):
            raise CollapseError(component, j)
        lower[j:, j] = rest / math.sqrt(rest[0])
    return np.triu(np.linalg.inv(lower.T))


def constrained(kind: str, shares: Floats, own: Floats, previous: Floats) -> Floats:
    """From the covariance of each Gaussian's own rows. All are of shape (k, d, d)."""
    (k, d, _), volumes = own.shape, previous.trace(axis1=1, axis2=2)
    if kind == "EEE":
        return np.tile(np.tensordot(shares, own, 1), (k, 1, 1))
    if kind == "VVV" or (k == 1 and kind[2] != "I"):
        return own
    if kind == "EVV":
        roots = np.array([precision_factor(each, c).diagonal() for c, each in enumerate(own)])
        volumes = np.exp(-2 * np.log(roots).mean(axis=1))
        return np.asarray(own * (shares @ volumes / volumes)[:, None, None])
    if kind == "VEE":
        for _ in range(CYCLES):
            common = np.tensordot(shares / volumes, own, 1)
            factor = precision_factor(common, 0)
            volumes = (factor.T @ own @ factor).trace(axis1=1, axis2=2) / d
        return np.asarray(volumes[:, None, None] * common)

    axes = np.eye(d)
    if kind[2] == "V":
        axes = np.linalg.eigh(own)[1]
    if kind[2] == "E":
        axes = np.linalg.eigh(np.tensordot(shares, previous, 1))[1]
        for _ in range(CYCLES):
            axes = turned(axes, shares, own, along_axes(kind, shares, own, axes, volumes))
    variances = along_axes(kind, shares, own, axes, volumes)
    return np.asarray(axes * variances[:, None, :] @ axes.swapaxes(-1, -2))


def along_axes(kind: str, shares: Floats, own: Floats, axes: Floats, volumes: Floats) -> Floats:
    """Each Gaussian's variances along fixed axes, under the model's volume and shape."""
    free: Floats = np.maximum((axes * (own @ axes)).sum(axis=1), 0)
    if kind[1] == "I":
        free = np.broadcast_to(free.mean(axis=1, keepdims=True), free.shape)
    if kind[:2] in ("EI", "EE"):
        return np.broadcast_to(shares @ free, free.shape)
    if kind[:2] == "EV":
        volumes = np.exp(np.log(free).mean(axis=1))
        return np.asarray(free * (shares @ volumes / volumes)[:, None])
    if kind[:2] == "VE":
        for _ in range(CYCLES):
            shape = (shares / volumes) @ free
            volumes = (free / shape).mean(axis=1)
        return np.outer(volumes, shape)
    return free


def turned(axes: Floats, shares: Floats, own: Floats, variances: Floats) -> Floats:
    """Each pair of axes turned in its plane to the likeliest angle (Flury and Gautschi 1986)."""
    axes = axes.copy()
    for i in range(len(axes)):
        for j in range(i):
            plane = axes[:, [i, j]]
            contrasts = shares * (1 / variances[:, i] - 1 / variances[:, j])
            cost = plane.T @ np.tensordot(contrasts, own, 1) @ plane
            if (p := (cost[0, 0] - cost[1, 1]) / 2) or cost[0, 1]:
                angle = math.atan2(-cost[0, 1], -p) / 2
                cos, sin = math.cos(angle), math.sin(angle)
                axes[:, [i, j]] = plane @ np.array([[cos, -sin], [sin, cos]])
    return axes
