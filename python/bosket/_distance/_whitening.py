"""The coordinates in which the Mahalanobis and the standardised distance are Euclidean."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from bosket import _core
from bosket._data import finite_rows
from bosket._typing import Floats, Reals

# The columns' medians, as an origin that keeps the digits of timestamps and shows no row; and each
# column's deviation, or a matrix W for which W W' is the inverse covariance.
Whitening: TypeAlias = tuple[Floats, Floats]

# The parameters by which SciPy and scikit-learn give the variances, the covariance or its inverse.
PARAMETERS = {"seuclidean": ("V",), "mahalanobis": ("V", "VI")}


def fit_whitening(
    metric: str,
    given: Mapping[str, Any],
    rows: Reals,
    frequencies: Floats | None,
    columns: Sequence[Any],
) -> Whitening:
    """From the given parameter, or else from the rows' unbiased variances or covariance."""
    counts = finite_rows(rows) * (1.0 if frequencies is None else frequencies)
    rows, counts = rows[counts > 0], counts[counts > 0]
    origin = np.median(rows, axis=0).astype(np.float64) if len(rows) else np.zeros(rows.shape[1])
    width, is_diagonal = len(origin), metric == "seuclidean"
    if len(given) > 1:
        raise ValueError("The mahalanobis metric takes either V or VI, not both.")
    for name, value in given.items():
        spread = np.asarray(value, np.float64)
        if spread.shape != (shape := (width,) if is_diagonal else (width, width)):
            raise ValueError(f"{name} must have shape {shape}, not {spread.shape}.")
        if (transform := _transform(spread, inverse=name == "VI")) is None:
            raise ValueError(
                f"{name} must be finite and positive{' definite' * (not is_diagonal)}."
            )
        return origin, transform

    if counts.sum() < 2:
        raise ValueError(f"The {metric} metric learns from two rows or more, but n_samples=1.")
    centred = rows - origin
    centred -= np.average(centred, axis=0, weights=counts)
    centred *= np.sqrt(counts / (counts.sum() - 1))[:, None]
    spread = np.square(centred).sum(axis=0) if is_diagonal else centred.T @ centred
    if (transform := _transform(spread, inverse=False)) is None:
        raise ValueError(
            f"Column {columns[_first_redundant(spread)]!r} is constant"
            f"{'' if is_diagonal else ' or follows from the columns before it'}, so the {metric} "
            f"distance is undefined. Drop the column, or give {PARAMETERS[metric][-1]}."
        )
    return origin, transform


def whitened(rows: Reals, whitening: Whitening) -> Floats:
    origin, transform = whitening
    if transform.ndim == 1:
        return np.asarray((rows - origin) / transform)
    return _core.whiten(rows, origin, transform)


def _transform(spread: Floats, *, inverse: bool) -> Floats | None:
    """None unless the variances are positive, or the matrix positive definite."""
    if not np.isfinite(spread).all():
        return None
    if spread.ndim == 1:
        return np.sqrt(spread) if spread.min() > 0 else None
    try:
        factor = np.linalg.cholesky((spread + spread.T) / 2)
    except np.linalg.LinAlgError:
        return None
    if inverse:
        return np.asarray(factor, np.float64)
    # A squared pivot is the variance that the earlier columns leave unexplained.
    is_regular = (factor.diagonal() ** 2 > 1e-13 * spread.diagonal()).all()
    return np.ascontiguousarray(np.linalg.inv(factor).T, np.float64) if is_regular else None


def _first_redundant(spread: Floats) -> int:
    if spread.ndim == 1:
        return int(spread.argmin())
    return bisect_left(
        range(1, len(spread)),
        True,
        key=lambda size: _transform(spread[:size, :size], inverse=False) is None,
    )
