"""The checks of DBSCAN, OPTICS and HDBSCAN."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from bosket._check._hierarchy import Dendrogram
from bosket._check._method import BUDGET, Check, Evidence, Space, labels_are_predicted
from bosket._check._report import Comparison, compare, holds
from bosket._distance import Measurable
from bosket._typing import Floats, Integers
from bosket.density import DBSCAN, HDBSCAN, OPTICS
from bosket.reference._hdbscan import chain_of, core_distance, extract
from bosket.reference._linkage import parts_of
from bosket.reference._optics import OPTICS as TwinOPTICS


class DbscanCheck(Check[DBSCAN], of=[DBSCAN]):
    compared = ("labels_", "core_sample_indices_")
    needs_neighborhood = True

    def shows_nothing(self, twin: DBSCAN) -> str | None:
        if len(twin.core_sample_indices_) == len(twin.labels_) and twin.labels_.max() == 0:
            return "every row is a core point of one cluster"
        return super().shows_nothing(twin)

    def facts(self, model: DBSCAN, evidence: Evidence) -> Iterator[Comparison]:
        space = Space.of(model._distance, model, evidence)
        labels, weights = space.own(model.labels_), space.own(evidence.weights)
        is_core = space.own(np.isin(np.arange(evidence.n_rows), model.core_sample_indices_))
        picked = evidence.pick(len(space), len(space) * space.cost)
        near = space.between(picked) <= model.eps
        dense = [math.fsum(weights[row]) >= model.min_samples for row in near]
        yield compare(f"core status of {len(picked)} rows", is_core[picked], dense)
        offers = [labels[row & is_core] for row in near]
        yield compare("their labels", labels[picked], [min(each, default=-1) for each in offers])
        linked = [len(set(each)) == 1 for each, core in zip(offers, dense, strict=True) if core]
        yield holds("neighbouring core points share a cluster", linked)
        sizes = np.bincount(labels[is_core & (labels >= 0)])
        small = np.flatnonzero((sizes > 0) & (sizes**2 * space.cost <= BUDGET))
        if len(small):
            chosen = small[
                evidence.pick(len(small), sizes[small].mean() ** 2 * space.cost, most=20)
            ]
            groups = (np.flatnonzero(is_core & (labels == label)) for label in chosen)
            is_whole = [not parts_of(space.between(own, own) <= model.eps).any() for own in groups]
            yield holds(f"the core points of {len(chosen)} clusters are connected", is_whole)
        if not model._distance.precomputed:  # a sparse matrix need not store its diagonal
            yield labels_are_predicted(model, evidence)


class OpticsCheck(Check[OPTICS], of=[OPTICS]):
    compared = (
        *("ordering_", "core_distances_", "reachability_", "predecessor_"),
        *("labels_", "cluster_hierarchy_"),
    )
    shared = "the labels that follow from the plot at eps, or from its valleys"
    needs_neighborhood = True

    def shows_nothing(self, twin: OPTICS) -> str | None:
        return None if np.isfinite(twin.core_distances_).any() else "no row is a core point"

    def facts(self, model: OPTICS, evidence: Evidence) -> Iterator[Comparison]:
        space = Space.of(model._distance, model, evidence)
        cores, turns = space.own(model.core_distances_), space.own(np.argsort(model.ordering_))
        picked = evidence.pick(len(space), len(space) * space.cost)
        between = space.between(picked)
        between[between > model.max_eps] = np.inf
        expected = _core_distances(between, model._count("min_samples", len(space)))
        yield compare(f"core distances of {len(picked)} rows", cores[picked], expected)
        offers = np.where(turns < turns[picked, None], np.maximum(cores, between), np.inf)
        yield compare("their reachability", space.own(model.reachability_)[picked], offers.min(1))

        twin = TwinOPTICS()
        twin.__dict__ = dict(vars(model))
        eps = model.max_eps if model.eps is None else model.eps
        labels = twin.cut(xi=model.xi) if model.cluster_method == "xi" else twin.cut(eps)
        yield compare("labels_ against the plot", model.labels_, labels)


class HdbscanCheck(Check[HDBSCAN], of=[HDBSCAN]):
    compared = ("labels_", "probabilities_", "outlier_scores_")
    shared = (
        "centroids_ and medoids_; the formulas from the condensed tree to persistence, exemplars "
        "and memberships"
    )
    needs_neighborhood = True

    def results(self, model: HDBSCAN) -> dict[str, Any]:
        tree = model.condensed_tree_
        return super().results(model) | {
            "condensed_tree_": np.column_stack([tree[name] for name in tree.columns]),
            "cluster_persistence_": model.cluster_persistence_,
            "exemplar_indices_": np.concatenate([np.zeros(0, np.intp), *model.exemplar_indices_]),
        }

    def facts(self, model: HDBSCAN, evidence: Evidence) -> Iterator[Comparison]:
        distance, hierarchy = model._distance, model._linkage_matrix
        rows, kept = model._read_finite(evidence.X)[0], model._measured
        space = Space(
            distance, Measurable(rows if kept is None else rows[kept], rows.shape[0], kept)
        )
        weights, cores = model._weights_and_cores
        min_samples = model.min_samples or model.min_cluster_size

        # The lightest link of a row is in every minimum spanning tree.
        first_merges = np.zeros(2 * len(space))
        first_merges[hierarchy[:, :2].astype(np.intp)] = hierarchy[:, 2:3]
        picked = evidence.pick(len(space), 2 * min_samples * len(space) * space.cost, most=30)
        lightest = [_lightest_link(space, weights, row, min_samples, model.alpha) for row in picked]
        yield compare(f"lightest edges of {len(picked)} rows", first_merges[picked], lightest)

        tree, is_finite = Dendrogram(hierarchy), model.labels_ >= -1
        labels = space.own(model.labels_[is_finite])
        if len(space) ** 2 <= 10 * BUDGET:
            expected = extract(chain_of(hierarchy, weights, cores), model._selection)
            for name, values in zip(self.compared, expected, strict=False):
                found = space.own(getattr(model, name)[is_finite])
                yield compare(f"{name} against the hierarchy", found, values)
        elif not model.allow_single_cluster:  # which sheds noise anywhere
            starts = labels[tree.order][np.diff(labels[tree.order], prepend=-2) != 0]
            yield holds("each cluster is a subtree", np.bincount(starts[starts >= 0]) == 1)


def _core_distances(between: Floats, min_samples: int) -> Floats:
    return np.partition(between, min_samples - 1, axis=1)[:, min_samples - 1]


def _lightest_link(
    space: Space, weights: Floats | None, row: int, min_samples: int, alpha: float
) -> float:
    """The least mutual reachability to another row, trying those from near to far."""
    (between,) = space.between(np.array([row]))
    floor, least = core_distance(between, weights, min_samples), math.inf
    others: Integers = np.argsort(between, kind="stable")
    others = others[others != row]
    for block in np.split(others, range(min_samples, len(others), 4 * min_samples)):
        links = np.maximum(between[block] / alpha, floor)
        if links[0] >= least:
            break
        cores = [core_distance(own, weights, min_samples) for own in space.between(block)]
        least = min(least, float(np.maximum(links, cores).min()))
    return least
