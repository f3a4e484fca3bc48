"""The check of the self-organising map."""

from collections.abc import Iterator

import numpy as np

from bosket._check._method import Check, Evidence
from bosket._check._partition import MeansCheck
from bosket._check._report import Comparison, compare
from bosket._data import read_rows, read_weights
from bosket.model import SOM


class SomCheck(Check[SOM], of=[SOM]):
    compared = ("labels_", "cluster_centers_", "inertia_")
    shared = "the lattice and its start on the principal plane, the widths, and u_matrix_"

    def affordable_rows(self, model: SOM, n_columns: int) -> int:
        return max(min(10_000, 20_000_000 // (n_columns * model._lattice.size)), 100)

    def left_open(self, twin: SOM) -> tuple[str, ...]:
        """Neurons may all but coincide, and one other best matching unit changes later epochs."""
        return (*self.compared, "predict(X)")

    def steps(self, model: SOM, twin: SOM, sample: Evidence) -> Iterator[Comparison]:
        rows = read_rows(sample.X, model, reset=False)
        weights = read_weights(sample.sample_weight, sample.n_rows)
        found, expected = ([side._first_neurons(rows, weights)] for side in (model, twin))
        for width in model._widths:
            expected.append(twin._trained(rows, weights, found[-1], [width]))
            found.append(model._trained(rows, weights, found[-1], [width]))
        yield compare("the start, and each epoch from the same neurons", found, expected)
        yield compare("cluster_centers_ against those", model.cluster_centers_, found[-1])
        labels, inertia = twin._observe(rows, weights).assign(model.cluster_centers_, True)
        yield compare("their labels", [model.labels_, model.predict(sample.X)], [labels] * 2)
        yield compare("their inertia", model.inertia_, inertia)

    def facts(self, model: SOM, evidence: Evidence) -> Iterator[Comparison]:
        yield from MeansCheck().facts(model, evidence)
        if hasattr(model, "hits_"):
            hits = np.bincount(model.labels_, evidence.weights, len(model.cluster_centers_))
            yield compare("hits_", model.hits_.ravel(), hits)
