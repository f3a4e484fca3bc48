"""The checks of agglomerative and divisive clustering, Genie and Birch."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from bosket._check._method import BUDGET, Check, Evidence, Space, labels_are_predicted
from bosket._check._report import TOLERANCE, Comparison, compare, holds
from bosket._data import as_dense
from bosket._distance import EUCLIDEAN, SQUARED, Distance
from bosket._typing import Floats, Integers, Rows
from bosket.hierarchy import AgglomerativeClustering, Birch, DivisiveClustering, Genie, linkage
from bosket.hierarchy._agglomerative import takes_whole_table
from bosket.hierarchy._linkage import GEOMETRIC, works_on_centers
from bosket.reference._distances import distances
from bosket.reference._divisive import height_of, splinter
from bosket.reference._genie import gini_index
from bosket.reference._linkage import Centers, agglomerate, leaf_order, numbered_by_first_row
from bosket.reference._lloyd import Points


class Dendrogram:
    """The rows in an order in which every cluster is a run."""

    def __init__(self, linkage_matrix: Floats) -> None:
        n = len(linkage_matrix) + 1
        self.order, self.heights = np.array(leaf_order(linkage_matrix)), linkage_matrix[:, 2]
        starts, depths = np.argsort(self.order).tolist(), [0] * (2 * n - 1)
        children, gaps = linkage_matrix[:, :2].astype(int).tolist(), []
        for a, b in children:
            starts.append(min(starts[a], starts[b]))
            gaps.append(max(starts[a], starts[b]))
        for step in reversed(range(n - 1)):
            for child in children[step]:
                depths[child] = depths[n + step] + 1
        # Each merge joins the run from its start to its gap, and that from there to its end.
        self.starts, self.gaps = np.array(starts[n:]), np.array(gaps)
        self.ends = self.starts + linkage_matrix[:, 3].astype(int)
        self.depths = np.array(depths)[self.order]

    def runs(self, merges: int) -> tuple[Integers, Integers]:
        """Where the clusters start after so many merges, and the cluster at each place."""
        starts = np.sort(np.append(self.gaps[merges:], [0]))
        return starts, np.searchsorted(starts, np.arange(len(self.order)), "right") - 1

    def labels(self, n_clusters: int) -> Integers:
        _, clusters = self.runs(len(self.order) - n_clusters)
        return numbered_by_first_row(clusters[np.argsort(self.order)])


def _affordable(n_columns: int) -> int:
    return int(min(1000, 7500 / n_columns**0.5))


class AgglomerativeCheck(Check[AgglomerativeClustering], of=[AgglomerativeClustering]):
    compared = ("labels_", "children_", "linkage_matrix_")

    def affordable_rows(self, model: AgglomerativeClustering, n_columns: int) -> int:
        return _affordable(n_columns)

    def results(self, model: AgglomerativeClustering) -> dict[str, Any]:
        if not _is_plain_ward(model):
            return super().results(model)
        cut = Dendrogram(model.linkage_matrix_).labels(model.n_clusters_)
        return super().results(model) | {
            "each merge is a cheapest one": replay_ward(model._rows, model.linkage_matrix_)[0],
            "labels_ follow the merges": np.array_equal(model.labels_, cut),
        }

    def left_open(self, twin: AgglomerativeClustering) -> tuple[str, ...]:
        is_tied = _is_plain_ward(twin) and replay_ward(twin._rows, twin.linkage_matrix_)[1]
        return (*self.compared, "predict(X)") if is_tied else ()

    def facts(self, model: AgglomerativeClustering, evidence: Evidence) -> Iterator[Comparison]:
        tree = Dendrogram(model.linkage_matrix_)
        yield compare("labels_ against the merges", model.labels_, tree.labels(model.n_clusters_))
        if model.connectivity is not None or takes_whole_table(model.metric):
            return
        space = Space.of(model._distance, model, evidence)
        cost = len(space) * space.cost
        if model.linkage in GEOMETRIC and cost > BUDGET:
            return
        sizes = 1 if model.linkage in GEOMETRIC else tree.gaps - tree.starts
        cheap = np.flatnonzero(
            np.broadcast_to(sizes * cost <= max(BUDGET / 10, cost), len(space) - 1)
        )
        picked = cheap[evidence.pick(len(cheap), 10 * cost, most=50)]
        own, least = np.array([_linkages(space, tree, step, model.linkage) for step in picked]).T
        slack = TOLERANCE * tree.heights.max()
        yield holds(f"heights of {len(picked)} merges", abs(own - tree.heights[picked]) <= slack)
        yield holds("no other cluster was closer", least >= own - slack)


class DivisiveCheck(Check[DivisiveClustering], of=[DivisiveClustering]):
    compared = ("labels_", "linkage_matrix_", "divisive_coefficient_")
    shared = "the formula of divisive_coefficient_"

    def affordable_rows(self, model: DivisiveClustering, n_columns: int) -> int:
        return 500

    def facts(self, model: DivisiveClustering, evidence: Evidence) -> Iterator[Comparison]:
        tree, space = Dendrogram(model.linkage_matrix_), Space.of(model._distance, model, evidence)
        yield compare("labels_ against the splits", model.labels_, tree.labels(model.n_clusters_))
        small = np.flatnonzero((tree.ends - tree.starts <= 200) & (tree.heights > 0))
        picked = small[evidence.pick(len(small), 200**2 * space.cost / 10, most=50)]
        heights, is_same = [], []
        for step in picked:
            members = np.sort(tree.order[tree.starts[step] : tree.ends[step]])
            if model.method == "diana":
                height, leaving = splinter(space.between(members, members))
                parts = np.isin(members, tree.order[tree.starts[step] : tree.gaps[step]])
                is_same.append(len(set(parts ^ leaving)) == 1)
            else:
                loss = Distance("cosine" if model._distance.name == "cosine" else "sqeuclidean")
                height = height_of(Points(loss, space.part.rows[members], None))
            heights.append(height)
        yield compare(f"heights of {len(picked)} splits", tree.heights[picked], heights)
        if is_same:
            yield holds("their splinter groups", is_same)


class GenieCheck(Check[Genie], of=[Genie]):
    compared = ("labels_", "linkage_matrix_")

    def affordable_rows(self, model: Genie, n_columns: int) -> int:
        return _affordable(n_columns)

    def facts(self, model: Genie, evidence: Evidence) -> Iterator[Comparison]:
        tree, space = Dendrogram(model.linkage_matrix_), Space.of(model._distance, model, evidence)
        yield compare("labels_ against the merges", model.labels_, tree.labels(model.n_clusters_))
        parts = np.minimum(tree.gaps - tree.starts, tree.ends - tree.gaps)
        cost = len(space) * space.cost
        # Under mutual reachability, the neighbours' core distances are measured too.
        cheap = np.flatnonzero(
            parts * cost * model.min_samples
            <= max(BUDGET / 10, parts.min() * cost * model.min_samples)
        )
        picked = cheap[evidence.pick(len(cheap), 10 * cost * model.min_samples, most=50)]
        is_allowed, is_nearest, is_as_high = zip(
            *(_genie_merge(model, space, tree, step) for step in picked), strict=True
        )
        yield holds(f"{len(picked)} merges heed gini_threshold", is_allowed)
        yield holds("no other cluster was closer", is_nearest)
        yield holds("their heights", is_as_high)


class BirchCheck(Check[Birch], of=[Birch]):
    compared = (
        *("labels_", "subcluster_centers_", "subcluster_sizes_"),
        *("subcluster_labels_", "threshold_"),
    )

    def affordable_rows(self, model: Birch, n_columns: int) -> int:
        return _affordable(n_columns)

    def fitted_on(self, model: Birch, evidence: Evidence) -> bool:
        return bool(model.subcluster_sizes_.sum() == evidence.n_rows)

    def left_open(self, twin: Birch) -> tuple[str, ...]:
        centers = twin.subcluster_centers_
        if not isinstance(twin.n_clusters, int | np.integer) or len(centers) <= twin.n_clusters:
            return ()
        _, is_tied = replay_ward(centers, agglomerate(EUCLIDEAN, centers, "ward", None))
        return ("labels_", "subcluster_labels_", "predict(X)") if is_tied else ()

    def steps(self, model: Birch, twin: Birch, sample: Evidence) -> Iterator[Comparison]:
        """Where ties leave the labels open, they must be a cut of some tree of Ward's."""
        if self.left_open(twin):
            centers, labels = model.subcluster_centers_, model.subcluster_labels_
            merges = linkage(centers, "ward")
            yield holds("each merge is one of Ward's", replay_ward(centers, merges)[0])
            yield compare(
                "subcluster_labels_ against the merges",
                numbered_by_first_row(labels),
                Dendrogram(merges).labels(model.n_clusters),
            )

    def facts(self, model: Birch, evidence: Evidence) -> Iterator[Comparison]:
        loss, centers = SQUARED, model.subcluster_centers_
        space, sizes = Space.of(loss, model, evidence), model.subcluster_sizes_
        picked = evidence.pick(len(space), len(centers) * space.cost, most=2000)
        nearest = distances(loss, space.part.rows[picked], centers).argmin(axis=1)
        labels = model.predict(evidence.X)[picked]
        yield compare(f"labels of {len(picked):,} rows", labels, model.subcluster_labels_[nearest])
        if len(getattr(model, "labels_", ())) == len(space):
            yield labels_are_predicted(model, evidence)
        yield holds(
            "radii are within threshold_",
            model.subcluster_radii_ <= model.threshold_ * (1 + TOLERANCE),
        )
        total = space.part.rows.T @ np.ones(len(space))
        slack = TOLERANCE * sizes @ (abs(centers) + model.subcluster_radii_[:, None])
        yield holds("the subclusters sum up the rows", abs(sizes @ centers - total) <= slack)


def replay_ward(rows: Rows, linkage_matrix: Floats) -> tuple[bool, bool]:
    """Whether each merge has the least cost, and whether any has a rival within rounding.

    The core merges in another order than the textbook, so rounding may decide a tie otherwise.
    """
    centers = Centers(as_dense(rows), "ward")
    costs, positions = centers.all_costs(), list(range(len(centers.sizes)))
    np.fill_diagonal(costs, np.inf)
    is_cheapest, is_tied = True, False
    for first, second, height, _ in linkage_matrix:
        a, b = sorted((positions[int(first)], positions[int(second)]))
        least = costs.min(axis=1)
        is_cheapest &= np.allclose(
            [height, costs[a, b] ** 0.5], least.min() ** 0.5, TOLERANCE, 1e-150
        )
        is_tied |= bool(costs[a, b] > 0 and np.sum(least <= costs[a, b] * (1 + TOLERANCE)) > 2)
        costs[a] = costs[:, a] = np.where(costs[a] < np.inf, centers.merge(a, b), np.inf)
        costs[b] = costs[:, b] = np.inf
        positions.append(a)
    return is_cheapest, is_tied


def _is_plain_ward(model: AgglomerativeClustering) -> bool:
    is_free = model.linkage == "ward" and model.connectivity is None
    return is_free and works_on_centers(model._distance, model._rows, "ward")


def _genie_merge(
    model: Genie, space: Space, tree: Dendrogram, step: int
) -> tuple[bool, bool, bool]:
    """Whether a merge keeps the rule on sizes, joins the nearest cluster, and has its height."""
    _, clusters = tree.runs(step)
    sizes = np.bincount(clusters)
    own, other = sorted(clusters[[tree.starts[step], tree.gaps[step]]], key=sizes.__getitem__)
    is_forced = gini_index(sizes) > model.gini_threshold

    def cores(places: Integers) -> Floats:
        rows = np.array_split(tree.order[places], 1 + len(places) * len(space) // 2**22)
        at = model.min_samples - 1
        return np.concatenate([np.partition(space.between(some), at)[:, at] for some in rows])

    members = np.flatnonzero(clusters == own)
    links = np.maximum(space.between(tree.order[members], tree.order), cores(members)[:, None])
    links = np.where(clusters == own, np.inf, links.min(axis=0))
    # A row's own core distance can only lengthen its link, so few of them are needed.
    least, to_other = np.inf, np.inf
    for place in np.argsort(links, kind="stable"):
        if links[place] >= to_other or links[place] > least * (1 + TOLERANCE):
            break
        link = max(links[place], cores(np.array([place]))[0])
        least = min(least, link)
        to_other = min(to_other, link) if clusters[place] == other else to_other
    slack, height = TOLERANCE * least, tree.heights[step]
    return (
        not is_forced or sizes[own] == sizes.min(),
        to_other <= least + slack,
        height <= least + slack and (is_forced or height >= least - slack),
    )


def _linkages(space: Space, tree: Dendrogram, step: int, method: str) -> tuple[float, float]:
    """By the definition, from a merge's first part to its second, and to the closest cluster."""
    starts, clusters = tree.runs(step)
    own, other = clusters[tree.starts[step]], clusters[tree.gaps[step]]
    # In the weighted and the median method, a row's share is halved by every merge.
    halvings = tree.depths - np.minimum.reduceat(tree.depths, starts)[clusters]
    shares = 0.5 ** (halvings * (method in ("weighted", "median")))
    shares /= np.add.reduceat(shares, starts)[clusters]
    if method in GEOMETRIC:
        rows, sizes = as_dense(space.part.rows)[tree.order], np.bincount(clusters)
        centers = np.add.reduceat(shares[:, None] * (rows - rows[starts[own]]), starts)
        found = np.linalg.norm(centers - centers[own], axis=1)
        found *= np.sqrt(2 * sizes[own] * sizes / (sizes[own] + sizes)) if method == "ward" else 1
    else:
        between = space.between(tree.order[clusters == own], tree.order)
        if method in ("single", "complete"):
            extreme = np.minimum if method == "single" else np.maximum
            found = extreme.reduceat(extreme.reduce(between), starts)
        else:
            found = np.add.reduceat(shares[clusters == own] @ between * shares, starts)
    return found[other], np.delete(found, own).min()
