"""The checks of CLIQUE, PROCLUS, FIRES and HiSC."""

from collections.abc import Iterator
from typing import Any, TypeVar

import numpy as np

from bosket._check._method import BUDGET, Check, Evidence, labels_are_predicted
from bosket._check._report import Comparison, compare, holds
from bosket.reference import _clique, _fires, _hisc, _proclus
from bosket.subspace import CLIQUE, FIRES, PROCLUS, HiSC
from bosket.subspace._clusters import SubspaceClusterer, first_holders

Model = TypeVar("Model", bound=SubspaceClusterer)


class SubspaceCheck(Check[Model]):
    def results(self, model: Model) -> dict[str, Any]:
        clusters = model.clusters_
        return super().results(model) | {
            "clusters_: sizes": [cluster.size for cluster in clusters],
            "clusters_: dims": [dim for cluster in clusters for dim in (*cluster.dims, -1)],
            "clusters_: rows": [hash(tuple(cluster.rows.tolist())) for cluster in clusters],
        }


class CliqueCheck(SubspaceCheck[CLIQUE], of=[CLIQUE]):
    compared = ("labels_",)
    shared = (
        "the formula that ranks clusters; and with the default density_threshold, that threshold, "
        "the columns' ranges, the borders, and which clusters get a label"
    )

    def affordable_rows(self, model: CLIQUE, n_columns: int) -> int:
        return max(2_000_000 // n_columns**2, 200)

    def results(self, model: CLIQUE) -> dict[str, Any]:
        return super().results(model) | {"maximal_clusters_": model._maximal}

    def shows_nothing(self, twin: CLIQUE) -> str | None:
        return None if twin.clusters_ else "no unit is dense"

    def facts(self, model: CLIQUE, evidence: Evidence) -> Iterator[Comparison]:
        rows, (lows, highs) = model._read(evidence.X, reset=False), model._ranges
        cells = _clique.interval_cells(rows, lows, highs, model._n_intervals)
        picked = evidence.pick(len(rows), most=2000)
        labelled = map(model._units, range(model._n_labelled))
        members = (_clique.rows_in_units(cells[:, picked], *each) for each in labelled)
        labels = first_holders(len(picked), members)
        yield compare(f"labels of {len(picked):,} rows", model.labels_[picked], labels)
        yield labels_are_predicted(model, evidence)

        whole, sized = [], []
        for at in evidence.pick(len(model._order), 100 * len(rows), most=50).tolist():
            dims, own = model._units(at)
            units = set(map(tuple, own.tolist()))
            dense = _clique.dense_units(cells, tuple(dims), model.density_threshold_)
            groups = [set(group) for group in _clique.connected(set(dense))]
            has_border = at < len(model._rimmed)
            whole.append(any(group <= units for group in groups) if has_border else units in groups)
            counts = _clique.dense_units(cells, tuple(dims), 0) if has_border else dense
            sized.append(
                sum(counts.get(unit, 0) for unit in units) == model._sizes[model._order[at]]
            )
        yield holds(f"{len(whole)} clusters are components of dense units", whole)
        yield holds("their sizes", sized)


class ProclusCheck(SubspaceCheck[PROCLUS], of=[PROCLUS]):
    compared = ("labels_", "medoid_indices_", "cost_", "n_dims_")
    shared = "the search for the default n_dims, and the radius that decides outliers"

    def affordable_rows(self, model: PROCLUS, n_columns: int) -> int:
        return max(200_000 // (n_columns * model.n_clusters), 30 * model.n_clusters)

    def facts(self, model: PROCLUS, evidence: Evidence) -> Iterator[Comparison]:
        rows, centers = model._read(evidence.X, reset=False), model.cluster_centers_
        dims = [np.flatnonzero(mask).tolist() for mask in model._subspaces]
        yield compare("medoids are their rows", centers, rows[model.medoid_indices_])
        picked = evidence.pick(len(rows), 10 * centers.size, most=2000)
        between = _proclus.segmental_distances(rows[picked], centers, dims)
        labels = np.where((between <= model._reaches).any(axis=1), between.argmin(axis=1), -1)
        yield compare(f"nearest medoids of {len(picked):,} rows", model.labels_[picked], labels)
        yield labels_are_predicted(model, evidence)
        if len(rows) * sum(map(len, dims)) <= BUDGET / 10:
            found = _proclus.assign(rows.astype(np.float64), model.medoid_indices_.tolist(), dims)
            yield compare("cost_", model.cost_, found.cost)


class FiresCheck(SubspaceCheck[FIRES], of=[FIRES]):
    compared = ("labels_",)
    shared = (
        "all but DBSCAN and the merging of base clusters: the default eps and min_samples, the "
        "slopes, the radius of the last DBSCAN, the ranking, and which clusters get a label"
    )

    def affordable_rows(self, model: FIRES, n_columns: int) -> int:
        return int(min(3000, 12_000 / n_columns**0.5))

    def shows_nothing(self, twin: FIRES) -> str | None:
        return None if twin.clusters_ else "there is no cluster"

    def facts(self, model: FIRES, evidence: Evidence) -> Iterator[Comparison]:
        rows, twin = model._read(evidence.X, reset=False), _fires.FIRES()
        twin.__dict__ = dict(vars(model))
        picked = evidence.pick(len(rows), 10 * sum(each.size for each in model._cores), most=2000)
        labels = twin._label(rows[picked])
        yield compare(f"core points that reach {len(picked):,} rows", model.labels_[picked], labels)
        labelled = model.clusters_[: len(model._frames)]
        holders = first_holders(len(rows), (cluster.rows for cluster in labelled))
        yield compare("labels_ against clusters_", model.labels_, holders)
        own = [
            set(map(bytes, cores))
            <= set(map(bytes, rows[np.ix_(each.rows, frame[:, 0].astype(int))]))
            for each, frame, cores in zip(labelled, model._frames, model._cores, strict=True)
        ]
        yield holds("core points are rows of their cluster", own)


class HiscCheck(SubspaceCheck[HiSC], of=[HiSC]):
    compared = ("preferences_", "ordering_", "subspace_dims_", "reachability_", "labels_")
    shared = "the default alpha and max_gap, and the reading of clusters from the order"
    needs_neighborhood = True

    def affordable_rows(self, model: HiSC, n_columns: int) -> int:
        return int(min(4000, 10_000 / n_columns**0.5))

    def shows_nothing(self, twin: HiSC) -> str | None:
        return None if twin.preferences_.any() else "no row prefers a column"

    def facts(self, model: HiSC, evidence: Evidence) -> Iterator[Comparison]:
        X, order = model._read(evidence.X, reset=False).astype(np.float64), model.ordering_
        prefers, count = model.preferences_, model._count_neighbors(X)
        turns = evidence.pick(len(X), 40 * X.size)
        picked = order[turns]
        expected = _hisc.variances(X, count, picked) < model.alpha_
        yield compare(f"preferences of {len(picked)} rows", prefers[picked], expected)
        least = np.full((len(turns), 2), np.inf)
        for at, turn in enumerate(turns.tolist()):
            if turn:
                dims, squares = _hisc.subspace_distances(
                    X, prefers, model.max_gap_, order[turn], order[:turn]
                )
                least[at] = dims.min(), np.sqrt(squares[dims == dims.min()].min())
        yield compare("their subspace_dims_", model.subspace_dims_[picked], least[:, 0])
        yield compare("their reachability_", model.reachability_[picked], least[:, 1])
        yield compare("labels_ against the order", model.labels_, model._find_flats(count)[1])
