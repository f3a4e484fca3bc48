"""The check of Leiden's communities."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from scipy import sparse

from bosket._check._method import Check, Evidence, Space, labels_are_predicted
from bosket._check._report import Comparison, compare, holds
from bosket._typing import Integers
from bosket.reference._linkage import parts_of
from bosket.spectral import Leiden
from bosket.spectral._nodes import first_members, usual_neighbors

_ALWAYS_EXACT = 2048  # rows


class LeidenCheck(Check[Leiden], of=[Leiden]):
    compared = ("labels_", "resolution_", "modularity_", "levels_", "resolutions_")
    shared = "the weights of the edges, the choice of a resolution, and the nesting of the levels"

    def affordable_rows(self, model: Leiden, n_columns: int) -> int:
        return min(1000, super().affordable_rows(model, n_columns))

    def left_open(self, twin: Leiden) -> tuple[str, ...]:
        is_exact = twin.exact or twin._is_given or twin._graph.shape[0] <= _ALWAYS_EXACT
        return () if is_exact else (*self.compared, "predict(X)")

    def shows_nothing(self, twin: Leiden) -> str | None:
        return "so many rows' neighbours need exact=True" if self.left_open(twin) else None

    def facts(self, model: Leiden, evidence: Evidence) -> Iterator[Comparison]:
        edges = model._graph.tocoo()
        firsts = np.arange(len(model.labels_)) if model._measured is None else model._measured
        labels = model.labels_[firsts]
        inside = labels[edges.row] == labels[edges.col]
        weights = edges.data / edges.data.sum()
        volumes = np.bincount(labels[edges.row], weights)
        found = weights[inside].sum() - volumes @ volumes
        yield holds("modularity_", abs(found - model.modularity_) <= 1e-9)

        within = sparse.csr_array((inside, (edges.row, edges.col)), edges.shape)
        within.eliminate_zeros()
        if model.n_clusters is None:  # or else it may be fewer than the components
            yield compare("communities against their connected parts", labels, parts_of(within))
        yield holds(
            "the levels nest", [_nests(*pair) for pair in pairwise(model.levels_[:, firsts])]
        )
        yield compare("labels_ against cut", model.labels_, model.cut(model.n_clusters_))
        if not model._is_given and len(firsts) > 1:
            yield _has_neighbors(model, evidence, firsts)
            if len(firsts) <= 20_000:
                yield labels_are_predicted(model, evidence)


def _nests(coarse: Integers, fine: Integers) -> bool:
    return bool(np.array_equal(coarse[first_members(fine)][fine], coarse))


def _has_neighbors(model: Leiden, evidence: Evidence, firsts: Integers) -> Comparison:
    """A linked node that is as near as the last true neighbour counts as one."""
    space = Space.of(model._distance, model, evidence)
    places = np.searchsorted(space.part.numbers(np.arange(len(space))), firsts)
    picked = evidence.pick(len(firsts), len(firsts) * space.cost)
    between, k = space.between(places[picked], places), model.n_neighbors
    k = k or usual_neighbors(len(firsts))
    is_near = between <= np.partition(between, k, axis=1)[:, [k]]
    shares = np.minimum((is_near & (model._graph[picked].toarray() > 0)).sum(axis=1) / k, 1)
    name = f"{len(picked)} rows are linked to {shares.mean():.0%} of their neighbours"
    # The search and this check each know the recall only from a sample.
    slack = 0 if model.recall_ == 1 and model.exact else 0.05 + 0.3 / np.sqrt(len(picked))
    return holds(name, shares.mean() >= model.recall_ - slack)
