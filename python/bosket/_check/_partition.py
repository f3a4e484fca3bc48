"""The checks of k-means and k-medoids."""

from collections.abc import Iterator

import numpy as np

from bosket._check._method import BUDGET, Check, Evidence, Space, labels_are_predicted
from bosket._check._report import Comparison, compare, holds
from bosket._data import as_dense
from bosket.partition import CLARA, KMeans, KMedoids, MiniBatchKMeans
from bosket.partition._means import MeansModel
from bosket.partition._medoids import MedoidsModel
from bosket.reference._distances import distances


class MeansCheck(Check[MeansModel], of=[KMeans, MiniBatchKMeans]):
    compared = ("labels_", "cluster_centers_", "inertia_", "n_iter_", "n_steps_")
    shared = "the choice among several runs"

    def affordable_rows(self, model: MeansModel, n_columns: int) -> int:
        return max(min(20_000, 20_000_000 // (n_columns * model.n_clusters)), 3 * model.n_clusters)

    def facts(self, model: MeansModel, evidence: Evidence) -> Iterator[Comparison]:
        space, centers = Space.of(model._loss, model, evidence), model.cluster_centers_
        labels, rows = space.own(model.labels_), space.part.rows
        picked = evidence.pick(len(space), len(centers) * space.cost, most=2000)
        nearest = distances(model._loss, rows[picked], centers).argmin(axis=1)
        yield compare(f"nearest centres of {len(picked):,} rows", labels[picked], nearest)
        yield labels_are_predicted(model, evidence)
        if len(space) * space.cost <= 10 * BUDGET:
            losses, weights, gain = np.zeros(len(space)), space.own(evidence.weights), 0.0
            for label, center in enumerate(centers):
                members = np.flatnonzero(labels == label)
                for block in np.array_split(members, 1 + len(members) * len(center) // 2**22):
                    losses[block] = distances(model._loss, rows[block], center[None])[:, 0]
                if mass := weights[members].sum():
                    gain += mass * np.sum(
                        (rows[members].T @ (weights[members] / mass) - center) ** 2
                    )
            yield compare("inertia_", model.inertia_, inertia := weights @ losses)
            if (
                isinstance(model, KMeans)
                and model.n_iter_ < model.max_iter
                and model.metric != "cosine"
            ):
                # What one more step would gain is small, in the measure by which it stopped.
                masses = np.bincount(labels, weights, len(centers))
                offsets = centers - np.average(centers, axis=0, weights=masses)
                total = inertia + masses @ (offsets**2).sum(axis=1)
                rounding = 1e-12 * masses @ (centers**2).sum(axis=1)
                slack = 0.01 * inertia + 10 * model.tol * total + rounding
                yield holds("centres are their clusters' means", gain <= slack)


class MedoidsCheck(Check[MedoidsModel], of=[KMedoids, CLARA]):
    compared = ("medoid_indices_", "labels_", "inertia_", "n_iter_")

    def affordable_rows(self, model: MedoidsModel, n_columns: int) -> int:
        k = model.n_clusters
        if not isinstance(model, KMedoids):
            return max(3000 // k, 2 * k)
        passes = k + 1 if model.method == "pam" else 4 * model.n_init
        return max(int(5000 / (k * passes) ** 0.5), 2 * k)

    def facts(self, model: MedoidsModel, evidence: Evidence) -> Iterator[Comparison]:
        space = Space.of(model._distance, model, evidence)
        medoids = space.part.spread(np.arange(len(space)))[model.medoid_indices_]
        own, theirs = as_dense(model.cluster_centers_), as_dense(space.part.rows[medoids])
        yield compare("medoids are their rows", own, theirs)
        weights, between = space.own(evidence.weights), space.between(medoids)
        yield compare("nearest medoids", space.own(model.labels_), between.argmin(axis=0))
        yield compare("inertia_", model.inertia_, between.min(axis=0) @ weights)

        if isinstance(model, KMedoids) and len(medoids) > 1 and model.n_iter_ < model.max_iter:
            left_out = np.isin(np.arange(space.part.size), getattr(model, "_left_out", []))
            weights = np.where(space.own(left_out), 0, weights)
            counted, inertia = np.flatnonzero(weights), between.min(axis=0) @ weights
            picked = counted[evidence.pick(len(counted), len(space) * space.cost)]
            nearest, (first, second) = between.argmin(axis=0), np.partition(between, 1, axis=0)[:2]
            least = []
            for offers in space.between(picked):
                kept, lost = np.minimum(offers, first), np.minimum(offers, second)
                least.append(
                    kept @ weights
                    + np.bincount(nearest, (lost - kept) * weights, len(medoids)).min()
                )
            yield holds(
                f"no swap with {len(picked)} rows helps", np.array(least) >= inertia * (1 - 1e-9)
            )
