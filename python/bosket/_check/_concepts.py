"""The check of COBWEB and CLASSIT."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from bosket._check._method import Check, Evidence, labels_are_predicted
from bosket._check._report import Comparison, compare
from bosket._data import read_like
from bosket._typing import Floats, Reals
from bosket.model import CLASSIT, COBWEB
from bosket.model._concept_tree import ConceptClusterer
from bosket.model._concepts import Concepts, Layout, encode
from bosket.reference._concepts import classifier


class ConceptCheck(Check[ConceptClusterer], of=[COBWEB, CLASSIT]):
    compared = ("labels_", "n_concepts_", "depth_")
    shared = "COBWEB's bins, CLASSIT's default acuity, the order of the rows, and the tree's cuts"

    def affordable_rows(self, model: ConceptClusterer, n_columns: int) -> int:
        return 100 + 2000 // n_columns

    def results(self, model: ConceptClusterer) -> dict[str, Any]:
        tree = Concepts(*model._tree)._asdict()
        return super().results(model) | {f"each concept's {name}": tree[name] for name in tree}

    def shows_nothing(self, twin: ConceptClusterer) -> str | None:
        return "the tree is a single concept" if twin.n_concepts_ == 1 else None

    def facts(self, model: ConceptClusterer, evidence: Evidence) -> Iterator[Comparison]:
        tree, layout = Concepts(*model._tree), model._layout
        rows = encode(read_like(evidence.X, model._schema_, model), model._attributes)
        # A row meets a few concepts on each level, in Python.
        cost = 1000 * len(layout) * (model.n_clusters_ + 4 * model.depth_)
        picked = evidence.pick(len(rows), cost)
        leaves = classifier(layout, tree)(rows[picked])
        yield compare(f"leaves of {len(picked)} rows", model._leaves[picked], leaves)
        yield compare("labels_ against the leaves", model.labels_, model.cut(1))
        yield labels_are_predicted(model, evidence)

        if len(inner := np.flatnonzero(tree.children)):
            counts = np.column_stack([tree.sizes, tree.counts, tree.moments[..., 0].astype(int)])
            sums = np.add.reduceat(counts, tree.first_children[inner])
            yield compare("each concept is the sum of its children", counts[inner], sums)
        if tree.sizes[0] == len(rows):  # and not the last batch of a stream
            levels, normals = _totals(layout, rows)
            yield compare("the root's counts", tree.counts[0], levels)
            yield compare("the root's moments", tree.moments[0].ravel(), normals)


def _totals(layout: Layout, rows: Reals) -> tuple[list[int], list[float]]:
    counts: list[int] = []
    moments: list[float] = []
    for column, (levels, center, acuity) in zip(rows.T, layout, strict=True):
        known: Floats = column[~np.isnan(column)].astype(np.float64)
        if levels >= 0:
            counts += np.bincount(known.astype(int), minlength=levels).tolist()
        else:
            known = (known - center) / (acuity or np.inf)
            mean = float(known.sum()) / max(len(known), 1)
            moments += [float(len(known)), mean, float(((known - mean) ** 2).sum())]
    return counts, moments
