"""Which methods suit a table, and the clusterings that they give on its sample."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
from sklearn.base import clone

from bosket import _core
from bosket._data import as_dense
from bosket._distance import Gower
from bosket._typing import Floats, Integers
from bosket.analysis._problem import Problem, fit_labels
from bosket.analysis._recommend._sample import Sample, Scaling
from bosket.density import HDBSCAN
from bosket.grid import STING, WaveCluster
from bosket.hierarchy import AgglomerativeClustering, Birch, Genie
from bosket.model import CLASSIT, COBWEB, GaussianMixture, LatentClasses
from bosket.model._levels import MOST_LEVELS
from bosket.partition import CLARA, KMeans, KMedoids
from bosket.spectral import SpectralClustering
from bosket.subspace import PROCLUS

_FIRST_COUNTS = 11  # so many numbers of clusters are all tried; of the others, the likely ones
_GENIES = [(0.1, 1), (0.3, 1), (0.5, 1), (0.7, 1), (0.5, 6)]  # gini_threshold and min_samples
_MODEL_ROWS = 2500  # a model with centres needs no more, and labels the others by `predict`
# Below this silhouette, PROCLUS may only have cut a cloud along a few columns.
_CLEAR_SUBSPACES = 0.75


@dataclass(eq=False)
class Trial:
    estimator: Any  # unfitted, and set up for all rows
    scaling: Scaling  # in which it is judged
    labels: Integers
    family: str = ""  # if it has a say on the other families' clusterings of as many clusters
    is_offered: bool = True
    is_coded: bool = False  # it takes `Sample.coded`
    # Of a mixture: from 0 to 1, how near its BIC is to the lowest, and how Gaussian its tails are.
    fit: float = 0.0
    tails: float = 0.0

    @cached_property
    def n_clusters(self) -> int:
        return int(np.count_nonzero(np.bincount(self.labels + 1)[1:]))


@dataclass(frozen=True)
class Search:
    sample: Sample
    allowed: Sequence[int]  # the numbers of clusters, ascending
    seed: int

    def trials(self) -> Iterator[Trial]:
        for scaling in self.sample.scalings:
            yield from self._kmeans(scaling)
            yield from self._hierarchies(scaling)
            yield from self._densities(scaling)
            yield from self._spectral(scaling)
        if self.sample.has_answers:
            yield from self._latent_classes()
        if self.sample.levels:
            yield from self._medoids()
            yield from self._concepts()
        if not self.sample.nominal:
            yield from self._mixtures()
            yield from self._subspaces()

    @cached_property
    def counts(self) -> list[int]:
        """The first of the allowed numbers, and those further ones that Ward's linkage favours."""
        first, further = self.allowed[:_FIRST_COUNTS], np.array(self.allowed[_FIRST_COUNTS:], int)
        found = {*first}
        for scaling in self.sample.scalings if len(further) else ():
            rises = scaling.ward[::-1, 2] ** 2 + np.finfo(np.float32).tiny
            within = rises[::-1].cumsum()[::-1]
            found.update(further[np.argsort(rises[further - 1] / rises[further - 2])[:2]].tolist())
            k = np.array(self.allowed)
            variance_ratios = (within[0] / within[k - 1] - 1) * (len(self.sample) - k) / (k - 1)
            found.update(k[:-1][variance_ratios[:-1] == variance_ratios.max()].tolist())
        return sorted(found)

    def _labels(self, estimator: Any, rows: Floats, **params: Any) -> Integers:
        return np.asarray(self._fitted(estimator, rows, len(rows), **params)[1])

    def _fitted(self, estimator: Any, rows: Floats, most: int, **params: Any) -> tuple[Any, Any]:
        """A copy fitted on the first rows, and the labels of all."""
        model, most = clone(estimator).set_params(**params), min(most, len(rows))
        labels = fit_labels(model, rows[:most], self.sample.weights_of(self.sample.order[:most]))
        return model, labels if most == len(rows) else model.predict(rows)

    def _kmeans(self, scaling: Scaling) -> Iterator[Trial]:
        for k in self.counts:
            estimator = KMeans(k, n_init=10, random_state=self.seed)
            _, labels = self._fitted(estimator, scaling.rows, max(_MODEL_ROWS, 20 * k), n_init=4)
            yield Trial(estimator, scaling, labels, "k-means")

    def _hierarchies(self, scaling: Scaling) -> Iterator[Trial]:
        for k in self.counts:
            is_quick = self.sample.affords(0.2)
            many = Birch(threshold=0, max_subclusters=max(5000, 20 * k), n_clusters=k)
            ward = AgglomerativeClustering(k) if is_quick else many
            yield Trial(ward, scaling, _core.cut(scaling.ward, len(self.sample) - k), "Ward")
        for gini_threshold, min_samples in _GENIES:
            settings: dict[str, Any] = {
                "gini_threshold": gini_threshold,
                "min_samples": min_samples,
            }
            model = Genie(**settings).fit(scaling.rows)
            for k in self.counts:
                yield Trial(
                    Genie(k, **settings), scaling, model.cut(k), "Genie", self.sample.affords()
                )

    def _densities(self, scaling: Scaling) -> Iterator[Trial]:
        size, n_rows = len(self.sample), len(self.sample.table)
        growth = n_rows / size
        for least in sorted({max(5, size // part) for part in (200, 50, 15)}):
            near = min(least, 10)
            if self.sample.affords():
                labels = HDBSCAN(least, min_samples=near).fit_predict(scaling.rows)
                estimator = HDBSCAN(round(least * growth), min_samples=round(near * min(growth, 5)))
                yield Trial(estimator, scaling, labels)
        if n_rows >= 100_000 and self.sample.n_columns <= 4 and not self.sample.nominal:
            for grid in [STING(), WaveCluster()][: 1 + (self.sample.n_columns in (2, 3))]:
                yield Trial(grid, scaling, self._labels(grid, scaling.rows))

    def _spectral(self, scaling: Scaling) -> Iterator[Trial]:
        """Among shapes it is left out: it lowers the very leaks by which a gap is measured."""
        spectrum, (_, sets) = scaling.spectrum, scaling.distinct
        for k in () if self.sample.has_shapes else self.counts:
            if spectrum.n_connected_components_ <= k <= spectrum.embedding_.shape[1]:
                rounding = KMeans(k, n_init=3, random_state=self.seed)
                labels = rounding.fit_predict(spectrum.embedding_[:, :k])[sets]
                estimator = SpectralClustering(
                    k,
                    affinity="nearest_neighbors",
                    n_neighbors=scaling.n_neighbors + 1,
                    random_state=self.seed,
                )
                yield Trial(estimator, scaling, labels, "spectral", self.sample.affords(0.2))

    def _mixtures(self) -> Iterator[Trial]:
        """No other scaling changes a mixture much, but logs do."""
        d, first = self.sample.n_columns, self.sample.scalings[0]
        if len(self.sample) < 2 * d or d > 64:
            return
        for k in self.counts:
            tied = GaussianMixture(k, covariance_type="tied", random_state=self.seed)
            yield Trial(tied, first, self._fitted(tied, first.rows, self._mixture_rows)[1], "tied")
        for scaling in self.sample.scalings[: 0 if d > 40 else 1 if d > 20 else None]:
            if scaling.prepare.scale == "standard":
                with suppress(ValueError):  # every model has collapsed
                    yield from self._lowest_bic(scaling)

    @property
    def _mixture_rows(self) -> int:
        return max(_MODEL_ROWS if self.sample.n_columns <= 10 else 1000, 20 * self.counts[-1])

    def _lowest_bic(self, scaling: Scaling) -> Iterator[Trial]:
        def search(k: int | Literal["auto"]) -> tuple[Any, Integers]:
            mixture = GaussianMixture(k, covariance_type="auto", random_state=self.seed)
            return self._fitted(mixture, scaling.rows, self._mixture_rows)

        # A free search shows how much better more Gaussians would fit, were these not clusters.
        fits, d = [search("auto")], self.sample.n_columns
        found = fits[0][0].n_components_
        others = self.counts[_FIRST_COUNTS:] if d <= 10 else []
        if found not in self.allowed and (found > 1 or len(self.allowed) == 1):
            others = [min(self.counts, key=lambda k: abs(k - found)), *others]
        fits += [search(k) for k in sorted({*others} - {found})]
        rows = scaling.rows[: self._mixture_rows]
        bics = np.array([np.nanmin(model.candidates_["adjusted_bic"]) for model, _ in fits])
        losses = (bics - np.nanmin(bics)) / (2 * rows.size)  # in log-likelihood, for each cell
        for (model, labels), loss in zip(fits, losses.tolist(), strict=True):
            estimator = GaussianMixture(
                model.n_components_,
                covariance_type=model.covariance_type_,
                random_state=self.seed,
            )
            fit = float(np.nan_to_num(np.exp(-loss / 0.03)))
            yield Trial(estimator, scaling, labels, fit=fit, tails=_gaussian_tails(model, rows))

    def _latent_classes(self) -> Iterator[Trial]:
        if max(self.sample.levels.values(), default=0) > MOST_LEVELS:
            return
        rows, levels, bics, trials = self.sample.coded.rows, [*self.sample.levels], [], []
        for k in self.counts:
            estimator = LatentClasses(k, categorical_features=levels, random_state=self.seed)
            model, labels = self._fitted(estimator, rows, _MODEL_ROWS, n_init=4, tol=1e-4)
            bics.append(model.candidates_["bic"][0])
            trials.append(
                Trial(estimator, self.sample.scalings[0], labels, "classes", is_coded=True)
            )
            if np.argmin(bics) < len(bics) - 2:
                break
        best = trials[int(np.argmin(bics))]
        best.fit = best.tails = 1.0
        yield from trials

    def _medoids(self) -> Iterator[Trial]:
        gower = Gower(categorical_features=self.sample.nominal)
        method = KMedoids if len(self.sample.table) <= 20_000 else CLARA
        rows = self.sample.coded.rows
        some = Problem.of(KMedoids(metric=gower), rows, None, "relative").measured()
        for k in self.counts[:_FIRST_COUNTS]:
            labels = self._labels(
                some.estimator, as_dense(some.rows), n_clusters=k, n_init=1, random_state=self.seed
            )
            estimator = method(k, metric=gower, random_state=self.seed)
            yield Trial(estimator, self.sample.scalings[0], labels, is_coded=True)

    def _concepts(self) -> Iterator[Trial]:
        levels, coded = self.sample.levels, self.sample.coded
        if max(levels.values()) <= MOST_LEVELS:
            method = COBWEB if len(levels) == len(self.sample.kept) else CLASSIT
            estimator = method(categorical_features=[*levels], random_state=self.seed)
            labels = self._labels(estimator, coded.rows)
            yield Trial(estimator, self.sample.scalings[0], labels, is_coded=True)

    def _subspaces(self) -> Iterator[Trial]:
        """PROCLUS, if most columns are irrelevant to clusters that are clear in the others."""
        if not 6 <= self.sample.n_columns <= 1000:
            return
        scaling = next(
            (each for each in self.sample.scalings if each.prepare.scale == "range"),
            self.sample.scalings[0],
        )
        problem = Problem.of(PROCLUS(random_state=self.seed), scaling.rows[:1000], None, "auto")
        if len(problem) < 2 * self.sample.n_columns:  # some columns would look tight by chance
            return
        best, highest = None, 0.0
        for tried, k in enumerate(self.counts[:_FIRST_COUNTS]):
            if 10 * k > len(problem) or (tried == 4 and highest < _CLEAR_SUBSPACES * 2 / 3):
                break
            model, labels = problem.fit(n_clusters=k)
            if (silhouette := problem.silhouette(model, labels)) > highest:
                best, highest = model, silhouette
                if (
                    problem.silhouette(None, labels) > 1 / 3
                ):  # all columns show clusters, and need no help
                    return
        if best is None or highest < _CLEAR_SUBSPACES or best.n_dims_ > self.sample.n_columns / 2:
            return
        if problem.silhouette(None, best.labels_) > highest / 3:  # all columns show them too
            return
        # Rows also look tight in a column that mostly holds one value.
        used = scaling.rows[:, sorted({dim for cluster in best.clusters_ for dim in cluster.dims})]
        repeated = np.mean([np.unique(column, return_counts=True)[1].max() for column in used.T])
        if repeated < len(used) / 4:
            yield Trial(clone(best), scaling, best.predict(scaling.rows))


def _gaussian_tails(model: GaussianMixture, rows: Floats) -> float:
    """1 if Mardia's kurtosis is a Gaussian's; 0 if it is as low as in pieces of a flat shape."""
    d, shares = rows.shape[1], model.predict_proba(rows).T
    parts = zip(shares, model.means_, model.precisions_cholesky_, strict=True)
    moment = sum(own @ (((rows - mean) @ root) ** 2).sum(axis=1) ** 2 for own, mean, root in parts)
    return float(np.interp(moment / (len(rows) * d * (d + 2)), [0.8, 0.95], [0, 1]))
