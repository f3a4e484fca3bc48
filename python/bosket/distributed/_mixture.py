from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from bosket import _core, model
from bosket._distance import Distance
from bosket._estimator import needs_fit
from bosket._typing import Booleans, Data, Floats
from bosket.distributed import _graph as graph
from bosket.distributed._blocks import Block, Blocks
from bosket.distributed._kmeans import KMeans, observe
from bosket.distributed._predict import Distributed, lazy_answers, lazy_on_dask
from bosket.model._density import weighted_total
from bosket.model._gaussians import Mixture, bounding_box

Estimates: TypeAlias = tuple[Floats, Floats, Floats]


class GaussianMixture(Distributed, model.GaussianMixture):
    """`bosket.GaussianMixture` on a Dask array or frame. Each step adds up the partitions' moments.

    `to_local()` gives the ordinary model, from which only these parameters and attributes differ.

    Parameters
    ----------
    init_params : {"kmeans", "k-means++", "random", "random_from_data"}, default="kmeans"
        The first two begin with k-means||.
    n_jobs : int, default=None
        The number of threads of each task. None is one, as Dask runs a task on each core.

    Attributes
    ----------
    labels_ : lazy Dask array of shape (n_samples,)

    Examples
    --------
    >>> import dask.array as da
    >>> X = da.from_array(np.c_[[1, 2, 3, 10, 12]], chunks=2)
    >>> GaussianMixture(2, means_init=[[0], [9]], random_state=0).fit(X).means_.round(2).tolist()
    [[2.0], [11.0]]
    """

    _local = model.GaussianMixture
    _kmeans = KMeans

    predict = lazy_on_dask("predict")
    predict_proba = lazy_on_dask("predict_proba")
    score_samples = lazy_on_dask("score_samples")

    @needs_fit
    def _log_likelihood(self, X: Data, sample_weight: Data | None, weight_type: str) -> Any:
        if not graph.is_lazy(X):
            return super()._log_likelihood(X, sample_weight, weight_type)
        blocks = Blocks.read(X, sample_weight, self, reset=False)
        return self._total(blocks, blocks.counted(weight_type), self._mixture)

    # The fit is the ordinary one. Blocks stand for its rows and, as they carry them, for its
    # weights; a function of a block stands for its labels.

    def _read_training(self, X: Data, sample_weight: Data | None, *, reset: bool) -> Any:
        blocks = Blocks.read(X, sample_weight, self, reset=reset)
        return blocks, blocks

    def _observe(self, rows: Blocks, weights: Any) -> Any:
        return SpreadMixtureRows(weights)

    def _final_labels(self, rows: Blocks, mixture: Mixture) -> Any:
        return lazy_answers(self, "predict", rows.source, rows.pinned_parts, self.n_jobs)

    def _box(self, rows: Blocks, weights: Any) -> Floats:
        return rows.reduce(
            lambda block: bounding_box(block.rows, block.weights),
            lambda a, b: np.array([np.minimum(a[0], b[0]), np.maximum(a[1], b[1])]),
        )

    def _as_counts(self, weights: Any) -> Any:
        return weights.counted(self.weight_type)

    def _label(self, rows: Blocks, mixture: Mixture) -> Any:
        return lambda block: _native(block).posterior(mixture, False)[0]

    def _total(self, rows: Blocks, counts: Any, mixture: Mixture) -> tuple[float, float]:
        def part(block: Block) -> Floats:
            log_densities = _native(block).posterior(mixture, False)[1]
            return np.array(weighted_total(log_densities, block.weights))

        total, count = counts.reduce(part).tolist()
        return total, count

    def _sizes(self, labels: Any, counts: Any, k: int) -> Any:
        return counts.reduce(lambda block: np.bincount(labels(block) + 1, block.masses, k + 1))

    def _silenced(self, labels: Any, weights: Any, stray: Booleans) -> tuple[Any, int]:
        kept = weights.reweighted(lambda block: block.masses * ~stray[labels(block) + 1])
        return kept, kept.reduce(lambda block: np.count_nonzero(block.weights))


@dataclass(frozen=True)
class SpreadMixtureRows:
    """The core's `MixtureRows` on blocks. The core runs EM here, and asks for their moments."""

    blocks: Blocks

    def from_labels(self, labels: object, centers: Floats, kind: str, ridge: Floats) -> Estimates:
        """The labels are the nearest centres, which each block finds again."""

        def moments(block: Block, origins: Floats) -> Floats:
            nearest, _ = observe(block, Distance("sqeuclidean")).assign(centers, False)
            return _native(block).labelled_moments(nearest, kind, origins)

        return _core.maximize(lambda origins: self._sum(moments, origins), centers, kind, ridge)

    def at_random(self, gaussians: int, seed: int, kind: str, ridge: Floats) -> Estimates:
        def moments(block: Block, origins: Floats) -> Floats:
            return _native(block).random_moments(seed, kind, origins)

        guesses = np.zeros((gaussians, self.blocks.shape[1]))
        return _core.maximize(lambda origins: self._sum(moments, origins), guesses, kind, ridge)

    def em(
        self, start: Mixture, max_iter: int, tolerance: float, ridge: Floats, log_likelihood: float
    ) -> tuple[Estimates, list[float], bool]:
        def moments(block: Block, estimates: Estimates, origins: Floats) -> Floats:
            return _native(block).expected_moments(start.updated(estimates), origins)

        def expectation(estimates: Estimates, origins: Floats) -> Floats:
            return self._sum(moments, estimates, origins)

        return _core.em(expectation, start, max_iter, tolerance, ridge, log_likelihood)

    def precision_factors(self, mixture: Mixture) -> Floats:
        return _core.MixtureRows(mixture.means, None).precision_factors(mixture)

    def _sum(self, moments: Callable[..., Floats], *arguments: object) -> Floats:
        return self.blocks.reduce(lambda block: moments(block, *arguments))


def _native(block: Block) -> _core.MixtureRows:
    return _core.MixtureRows(block.rows, block.weights, block.first)
