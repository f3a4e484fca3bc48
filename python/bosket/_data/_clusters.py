"""A clustering as the indices and the analyses read it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bosket._data._labels import encode_labels
from bosket._data._weights import read_weights
from bosket._parameters import choices
from bosket._typing import Data, Floats, Integers, Noise


def individuals(weights: Floats | None, n_rows: int) -> float:
    """How many the rows stand for: their total weight, and no fewer than they are."""
    return n_rows if weights is None else max(float(weights.sum()), int((weights > 0).sum()))


def are_noise(names: NDArray[Any]) -> NDArray[np.bool_]:
    return np.array([isinstance(name, int | float) and name < 0 for name in names.tolist()], bool)


@dataclass(frozen=True)
class Clusters:
    """`codes` run from 0, and are -1 for dropped noise and for rows without weight."""

    codes: Integers
    names: NDArray[Any]
    weights: Floats

    @classmethod
    def read(
        cls, labels: Data, n_rows: int, sample_weight: Data | None, noise: str = "drop"
    ) -> "Clusters":
        choices(Noise).check("noise", noise)
        codes, names = encode_labels(labels)
        if len(codes) != n_rows:
            raise ValueError(f"labels has {len(codes)} rows, and X has {n_rows}.")
        given = read_weights(sample_weight, n_rows)
        weights = np.ones(n_rows) if given is None else given
        kept = np.bincount(codes, weights) > 0
        if noise == "drop":
            kept &= ~are_noise(names)
        positions = np.where(kept, np.cumsum(kept) - 1, -1)
        return cls(np.where(weights > 0, positions[codes], -1), names[kept], weights)

    def __len__(self) -> int:
        return len(self.names)

    @property
    def sizes(self) -> Floats:
        return self.totals(1.0)

    @property
    def counts(self) -> Integers:
        """The rows of each cluster, whatever they weigh."""
        return np.bincount(self.codes + 1, minlength=len(self) + 1)[1:]

    @property
    def has_noise(self) -> bool:
        return self.coverage < 1 - 1e-9

    @property
    def coverage(self) -> float:
        """The share of the weight that is in clusters."""
        return float(self.sizes.sum() / self.weights.sum())

    def totals(self, values: Floats | float) -> Floats:
        """The weighted sum of the values in each cluster."""
        terms = np.where(self.codes < 0, 0, self.weights * values)
        return np.bincount(self.codes + 1, terms, len(self) + 1)[1:].astype(np.float64)

    @property
    def individuals(self) -> float:
        return individuals(self.weights[self.codes >= 0], 0)

    def required(self) -> "Clusters":
        if len(self) == 0:
            raise ValueError("Every row is noise, so there is no cluster to score.")
        return self

    def checked(self) -> "Clusters":
        if not 2 <= len(self) < self.individuals:
            raise ValueError(
                f"Number of labels is {len(self)}, but this index needs at least two clusters, and "
                "fewer than there are rows."
            )
        return self
