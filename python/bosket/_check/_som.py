"""The check of the self-organising map."""

from collections.abc import Iterator

import numpy as np

from bosket._check._method import Check, Evidence
from bosket._check._partition import MeansCheck
from bosket._check._report import Comparison, compare
from bosket.model import SOM


class SomCheck(Check[SOM], of=[SOM]):
    compared = ("labels_", "cluster_centers_", "inertia_")
    shared = "the lattice and its start on the principal plane, the widths, and u_matrix_"

    def affordable_rows(self, model: SOM, n_columns: int) -> int:
        return max(min(10_000, 20_000_000 // (n_columns * model._lattice.size)), 100)

    def facts(self, model: SOM, evidence: Evidence) -> Iterator[Comparison]:
        yield from MeansCheck().facts(model, evidence)
        if hasattr(model, "hits_"):
            hits = np.bincount(model.labels_, evidence.weights, len(model.cluster_centers_))
            yield compare("hits_", model.hits_.ravel(), hits)
