"""Random rows from a Gaussian mixture."""

import numpy as np
from numpy.random import RandomState

from bosket._passes import in_blocks, rows_in_a_block
from bosket._random import draw_seed
from bosket._typing import Floats, Integers
from bosket.model._gaussians import Mixture


def draw(
    mixture: Mixture, noise_box: Floats | None, n_rows: int, random: RandomState
) -> tuple[Floats, Integers]:
    """The rows in the order of their components, with the noise last; and their labels."""
    counts = random.multinomial(n_rows, mixture.weights / mixture.weights.sum())
    k, d = mixture.means.shape
    rows = _standard_normal(n_rows, d, draw_seed(random))
    parts = np.split(rows, counts.cumsum()[:-1])
    for component, (own, mean) in enumerate(zip(parts, mixture.means, strict=False)):
        if mixture.layout in ("diag", "spherical"):
            scaled = own * np.sqrt(mixture.variances[component])
        else:
            scaled = own @ np.linalg.cholesky(mixture.covariance_matrix(component)).T
        np.add(scaled, mean, out=own)
    if noise_box is not None:
        parts[k][:] = random.uniform(noise_box[0], noise_box[1], parts[k].shape)
    return rows, np.repeat([*range(k), -1][: len(counts)], counts)


def _standard_normal(n_rows: int, n_columns: int, seed: int) -> Floats:
    """By the ziggurat method, which RandomState lacks. Each block has a stream of its own."""
    values = np.empty((n_rows, n_columns))

    def fill(block: slice) -> None:
        stream = np.random.SFC64([seed, block.start or 0])
        np.random.Generator(stream).standard_normal(out=values[block])

    in_blocks(n_rows, fill, rows_in_a_block(2 * n_columns))
    return values
