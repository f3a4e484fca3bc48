"""The parameters of a mixture, and the checks of those that users give."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from bosket import _core
from bosket._parameters import literals
from bosket._typing import Booleans, Data, Floats, Reals

_STARTING_NOISE = 0.1

# The covariance models by volume, shape and orientation: equal, varying, or the identity's.
Kind: TypeAlias = Literal[
    "EII", "VII", "EEI", "VEI", "EVI", "VVI", "EEE", "VEE", "EVE", "VVE", "EEV", "VEV", "EVV", "VVV"
]
KINDS = literals(Kind)
# Each of scikit-learn's types is one of them, and names a way to store covariances.
LAYOUTS = {"full": "VVV", "tied": "EEE", "diag": "VVI", "spherical": "VII"}


def layout_of(kind: str) -> str:
    if kind[2] == "I":
        return "spherical" if kind[1] == "I" else "diag"
    return "tied" if kind == "EEE" else "full"


class CollapseError(ValueError):
    """A singular covariance."""

    def __init__(self, component: int, column: int) -> None:
        super().__init__(component, column)

    def __str__(self) -> str:
        component, column = self.args
        return (
            f"Component {component} has collapsed: among its rows, column {column!r} is constant "
            "or follows from the columns before it. Raise reg_covar, use fewer components, or "
            "rescale or drop that column."
        )


_core.callbacks["CollapseError"] = CollapseError


class Mixture(NamedTuple):
    kind: str  # one of KINDS
    weights: Floats  # the Gaussians', and then that of the noise if there is any
    means: Floats
    covariances: Floats
    noise_log_widths: Floats = np.empty(0)  # of its box, by column

    @property
    def layout(self) -> str:
        return layout_of(self.kind)

    @property
    def has_noise(self) -> bool:
        return len(self.weights) > len(self.means)

    @property
    def n_parameters(self) -> int:
        """The noise counts twice, for its weight and its volume, as in mclust."""
        k, d = self.means.shape
        sizes = 1, d - 1, d * (d - 1) // 2
        copies = ({"I": 0, "E": 1, "V": k}[letter] for letter in self.kind)
        spreads = sum(size * each for size, each in zip(sizes, copies, strict=True))
        return int(k - 1 + k * d + spreads + 2 * self.has_noise)

    @property
    def variances(self) -> Floats:
        """By Gaussian and column."""
        own = self.shaped(self.covariances)
        if self.layout in ("full", "tied"):
            own = own.diagonal(axis1=-2, axis2=-1)
        return np.broadcast_to(
            own[:, None] if self.layout == "spherical" else own, self.means.shape
        )

    def in_box(self, box: Floats | None) -> "Mixture":
        """With the noise, if there is any, spread evenly between two corners."""
        if box is None:
            return self
        return self._replace(noise_log_widths=np.log(box[1] - box[0]))

    def shaped(self, values: Floats) -> Floats:
        """Covariances or their like in scikit-learn's shape."""
        return values.reshape(covariance_shape(self.kind, *self.means.shape))

    def updated(self, estimates: tuple[Floats, Floats, Floats]) -> "Mixture":
        return Mixture(self.kind, *estimates, self.noise_log_widths)

    def widened(self, thin: Booleans) -> "Mixture":
        """With the pooled covariance of the other Gaussians added to those of the thin ones."""
        if self.layout == "tied":
            return self
        covariances = self.shaped(self.covariances).copy()
        shares = self.weights[: len(thin)][~thin]
        covariances[thin] += (covariances[~thin].T @ (shares / shares.sum())).T
        return self._replace(covariances=covariances)

    def covariance_matrix(self, component: int) -> Floats:
        own: Floats = self.shaped(self.covariances)[... if self.layout == "tied" else component]
        return own if own.ndim == 2 else own * np.eye(self.means.shape[1])


def covariance_shape(kind: str, k: int, d: int) -> tuple[int, ...]:
    return {"full": (k, d, d), "tied": (d, d), "diag": (k, d), "spherical": (k,)}[layout_of(kind)]


def as_matrices(values: Floats, kind: str, k: int, d: int) -> Floats:
    """Covariances or their like, from the kind's layout to the shape (k, d, d)."""
    if kind[2] == "I":
        return values.reshape(k, -1, 1) * np.eye(d)
    return np.tile(values, (k, 1, 1)) if kind == "EEE" else values


def from_matrices(matrices: Floats, kind: str) -> Floats:
    if kind[2] == "I":
        return matrices[:, 0, 0] if kind[1] == "I" else matrices.diagonal(axis1=1, axis2=2)
    return matrices[0] if kind == "EEE" else matrices


def diagonal_covariances(kind: str, k: int, variances: Floats) -> Floats:
    if kind[1] == "I":
        return np.full(k, variances.mean())
    each = variances if kind[2] == "I" else np.diag(variances)
    return np.broadcast_to(each, covariance_shape(kind, k, len(variances)))


def with_noise(weights: Floats) -> Floats:
    return np.append(weights * (1 - _STARTING_NOISE), _STARTING_NOISE)


def bounding_box(rows: Reals, weights: Floats | None) -> Floats:
    """The lowest and the highest value of each column, among the rows that have weight."""
    counted = True if weights is None else (weights > 0)[:, None]
    low = np.fmin.reduce(rows, axis=0, where=counted, initial=np.inf)
    high = np.fmax.reduce(rows, axis=0, where=counted, initial=-np.inf)
    return np.array([low, high], dtype=np.float64)


def with_volume(box: Floats, columns: Sequence[object]) -> Floats:
    if (flat := box[0] == box[1]).any():
        raise ValueError(
            f"Column {columns[int(flat.argmax())]!r} is constant, so noise=True has no volume to "
            "spread the noise over. Drop the column."
        )
    return box


def read_start(values: Data, name: str, shape: tuple[int, ...]) -> Floats:
    try:
        given = np.array(values, dtype=np.float64)
    except (TypeError, ValueError):
        raise ValueError(f"{name} must be an array of numbers of shape {shape}.") from None
    if given.shape != shape:
        raise ValueError(f"{name} must have shape {shape}, not {given.shape}.")
    if not np.isfinite(given).all():
        raise ValueError(f"{name} must be finite.")
    return given


def read_starting_weights(values: Data, k: int, *, noise: bool) -> Floats:
    weights = read_start(values, "weights_init", (k,))
    rest = 1 - weights.sum()
    if weights.min() < 0 or not weights.any():
        raise ValueError("weights_init must not be negative, nor all zero.")
    if noise and rest <= 1e-12:
        raise ValueError("weights_init must sum to less than 1; the rest is for the noise.")
    if not noise and abs(rest) > 1e-6:
        raise ValueError(f"weights_init must sum to 1, not {weights.sum():g}.")
    return np.append(weights, rest) if noise else weights


def read_starting_precisions(values: Data, covariance_type: str, k: int, d: int) -> Floats:
    """The covariances that they stand for, in the model's layout."""
    if (kind := LAYOUTS.get(covariance_type)) is None:
        return from_matrices(read_starting_precisions(values, "full", k, d), covariance_type)
    precisions = read_start(values, "precisions_init", covariance_shape(kind, k, d))
    if kind[2] == "I":
        if precisions.min() <= 0:
            raise ValueError("precisions_init must be positive.")
        return 1 / precisions
    try:
        inverse = np.linalg.inv(np.linalg.cholesky(precisions))
    except np.linalg.LinAlgError:
        raise ValueError("precisions_init must be positive definite.") from None
    roots = np.sqrt(precisions.diagonal(axis1=-2, axis2=-1))
    asymmetry = abs(precisions - precisions.swapaxes(-1, -2))
    if (asymmetry > 1e-5 * roots[..., None] * roots[..., None, :]).any():
        raise ValueError("precisions_init must be symmetric.")
    return inverse.swapaxes(-1, -2) @ inverse
