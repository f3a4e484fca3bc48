from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from bosket import _core
from bosket._distance import Distance, Measurable, MetricLike
from bosket._job import job
from bosket._merges import merges_up_to
from bosket._parameters import N_JOBS, integer
from bosket._result import Result
from bosket._table import Table
from bosket._typing import Data, Floats

_STEPS = 30
_WIDER = 1.25  # clusters should survive an eps this much larger
_LARGEST_SHARE = 0.95
_LEAST_SURVIVAL = 0.6


@dataclass(frozen=True, repr=False, eq=False)
class EpsScan(Result):
    """The result of `scan_eps`.

    Attributes
    ----------
    eps : float or None
        The value with the best score among those whose largest cluster holds at most 95% of the
        samples. None if no value gives two clusters.
    table : Table
        For each value, DBSCAN's exact number of clusters and fraction of noise, and the score. The
        largest cluster's fraction can differ from DBSCAN's by the border points that two clusters
        share.
    """

    eps: float | None


def scan_eps(
    X: Data,
    min_samples: int = 5,
    *,
    eps: Iterable[float] | None = None,
    metric: MetricLike = "euclidean",
    metric_params: dict[str, Any] | None = None,
    n_jobs: int | None = None,
) -> EpsScan:
    """Choose `eps` for DBSCAN, by computing its result over a range from one spanning tree.

    The score of an `eps` is `P * survival`. P is the probability that two random samples lie in
    different clusters. `survival` is the number of pairs that share a cluster at `eps`, divided by
    the number that do at `1.25 * eps`. So noise scores nothing, and neither do one giant cluster
    nor fragments that are about to merge.

    Parameters
    ----------
    X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
        The samples or, with `metric="precomputed"`, the square matrix of their distances.
    min_samples : int, default=5
        The number of neighbours, counting the sample itself, that makes it a core point.
    eps : iterable of float, default=None
        The values to try. None is up to 30, from where the first clusters form to where nearly all
        merge.
    metric : str, Gower or callable, default="euclidean"
        The distance: any metric of `bosket.metrics.pairwise_distances`. With "precomputed", X is a
        square matrix of distances. If that is sparse, pairs that it does not store are not
        neighbours.
    metric_params : dict, default=None
        Arguments of the metric: `p` for "minkowski", `V` for "seuclidean", `V` or `VI` for
        "mahalanobis", or keyword arguments for a callable.
    n_jobs : int, default=None
        The number of threads. None uses all cores.

    Returns
    -------
    scan : EpsScan
        It has the suggested `eps`, and a `table` of all that were tried.

    See Also
    --------
    DBSCAN : Density-based clusters at one distance `eps`.
    bosket.plot.eps_scan : Draws the result.

    Examples
    --------
    >>> rows = [[100 * (at % 2) + at // 2] for at in range(60)]
    >>> 2 <= scan_eps(rows, min_samples=3).eps < 70
    True
    """
    N_JOBS.check("n_jobs", n_jobs)
    integer(1).check("min_samples", min_samples)
    with job("scan_eps", n_jobs, metric):
        distance, rows = Distance.of(metric, params=metric_params).fitted_to(X, open_edges=True)
        part = distance.measurable(rows)
        rows = part.rows
        if rows.shape[0] < max(min_samples, 2):
            raise ValueError(f"min_samples={min_samples} needs more rows than {rows.shape[0]}.")
        levels = _Levels(distance, part, min_samples)
        values = (
            levels.default_values()
            if eps is None
            else np.unique(list(eps) if isinstance(eps, Iterable) else [eps]).astype(np.float64)
        )
        if values.size == 0 or not (values > 0).all():
            raise ValueError(f"eps must list positive numbers, not {eps!r}.")
        found = [
            _summarise(levels.shares(value), levels.shares(_WIDER * value)) for value in values
        ]

    table = {"eps": values} | {name: np.array([row[name] for row in found]) for name in found[0]}
    scores = np.where(table["largest"] <= _LARGEST_SHARE, table["score"], 0)
    if not scores.any():
        return EpsScan("No eps divides these rows into clusters.", Table(table), None)
    # On a plateau, the middle is safest.
    plateau = np.flatnonzero(scores >= 0.99 * scores.max())
    best = plateau[len(plateau) // 2]
    verdict = (
        f"eps = {values[best]:g} gives {table['clusters'][best]:,} clusters and "
        f"{table['noise'][best]:.0%} noise; the largest cluster holds {table['largest'][best]:.0%}."
    )
    only_crumbs = table["second"][best] < (1 - _LARGEST_SHARE) * table["largest"][best]
    if only_crumbs or table["survival"][best] < _LEAST_SURVIVAL:
        verdict += " But no eps stands out: the rows may have no clusters, or none of one density."
    return EpsScan(verdict, Table(table), float(values[best]))


class _Levels:
    """DBSCAN at every eps: the hierarchy of the cores, and when each other row first joins one."""

    def __init__(self, distance: Distance, part: Measurable, min_samples: int) -> None:
        view, self._n_rows = distance.metric(part.rows), part.size
        self._hierarchy = _core.reachability_linkage(view, min_samples)
        neighbors, distances = _core.NearestNeighbors(view).find(view, min_samples)
        self._cores = distances[:, -1]
        offers = np.maximum(distances, self._cores[neighbors])
        self._entries = offers.min(axis=1)
        self._hosts = np.take_along_axis(neighbors, offers.argmin(axis=1)[:, None], axis=1)[:, 0]

    def default_values(self) -> Floats:
        heights = self._hierarchy[:, 2]
        heights = heights[(heights > 0) & (heights < np.inf)]
        if heights.size == 0:
            return np.ones(1)
        sizes = np.maximum.accumulate(self._hierarchy[:, 3])
        merged = min(self._hierarchy[np.argmax(sizes >= 0.99 * sizes[-1]), 2], heights[-1])
        low = np.quantile(heights, 0.02) / _WIDER
        values = np.geomspace(low, _WIDER * max(merged, heights[0]), _STEPS)
        return np.unique([float(f"{value:.3g}") for value in values])

    def shares(self, eps: float) -> Floats:
        """Each cluster's share of the rows."""
        groups = _core.cut(self._hierarchy, merges_up_to(self._hierarchy, eps))
        clustered = np.where(self._cores <= eps, groups, groups[self._hosts])[self._entries <= eps]
        sizes = np.bincount(clustered)
        return sizes[sizes > 0] / self._n_rows


def _summarise(shares: Floats, wider: Floats) -> dict[str, float]:
    together = shares @ shares
    apart = shares.sum() ** 2 - together if len(shares) > 1 else 0
    survival = together / (wider @ wider) if together else 0.0
    return {
        "clusters": len(shares),
        "noise": round(1 - shares.sum(), 12) + 0.0,
        "largest": shares.max(initial=0),
        "second": np.sort(shares)[-2] if len(shares) > 1 else 0.0,
        "survival": survival,
        "score": apart * survival,
    }
