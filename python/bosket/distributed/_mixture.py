from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from bosket import _core, model
from bosket._estimator import Estimator
from bosket._typing import Booleans, Data, Floats
from bosket.distributed import _graph as graph
from bosket.distributed._blocks import Block, Blocks
from bosket.distributed._kmeans import BlockObservations, observe
from bosket.distributed._predict import lazy_answers, lazy_on_dask, local_copy
from bosket.model._gaussians import CollapseError, Mixture
from bosket.model._mixture_engines import (
    SQUARED,
    CoreMixture,
    Ending,
    Estimates,
    LocalSample,
    Sample,
    attempt,
)
from bosket.model._scales import Tally


class Engine(CoreMixture):
    takes_gaps = False

    def read(self, model: Estimator, X: Data, weights: Data | None, reset: bool) -> Sample:
        if not (reset or graph.is_lazy(X)):
            return super().read(model, X, weights, reset)
        if reset and model.get_params()["covariance_type"] == "auto":
            raise ValueError(
                "covariance_type='auto' does not run on Dask. Search a sample with "
                "bosket.GaussianMixture, and pass the covariance_type_ that it finds."
            )
        return BlockSample(Blocks.read(X, weights, model, reset=reset))


class GaussianMixture(model.GaussianMixture):
    """`bosket.GaussianMixture` on a Dask array or frame. Each step adds up the partitions' moments.

    `to_local()` gives the ordinary model, from which only these parameters and attributes differ.

    It takes no missing cells.

    Parameters
    ----------
    covariance_type : {"full", "tied", "diag", "spherical"} or mclust's name, default="full"
        There is no "auto", and no start from a hierarchy.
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

    _engine = Engine()

    predict = lazy_on_dask("predict")
    predict_proba = lazy_on_dask("predict_proba")
    score_samples = lazy_on_dask("score_samples")

    def to_local(self) -> model.GaussianMixture:
        """The fitted model as bosket's ordinary class, which needs no Dask. It has no `labels_`."""
        return local_copy(self, model.GaussianMixture)


@dataclass(frozen=True)
class BlockSample:
    """A `Sample` of blocks, and its `Steps`: the core runs EM here, and asks for their moments."""

    blocks: Blocks

    @property
    def shape(self) -> tuple[int, int]:
        return self.blocks.shape

    def steps(self) -> Self:
        return self

    def points(self) -> BlockObservations:
        return BlockObservations(self.blocks, SQUARED)

    def bounding_box(self) -> Floats:
        return self.blocks.reduce(
            lambda block: _local(block).bounding_box(),
            lambda a, b: np.array([np.minimum(a[0], b[0]), np.maximum(a[1], b[1])]),
        )

    def tally(self) -> Tally:
        return self.blocks.reduce(lambda block: _local(block).tally(), Tally.pooled)

    def filled(self) -> Self:
        return self

    def in_units(self, units: Floats) -> Self:
        return self._changed(lambda sample: sample.in_units(units))

    def counted(self, weight_type: str) -> Self:
        return replace(self, blocks=self.blocks.counted(weight_type))

    def without(self, mixture: Mixture, dropped: Booleans) -> tuple[Self, int]:
        kept = self._changed(lambda sample: sample.without(mixture, dropped)[0])
        return kept, kept.blocks.reduce(lambda block: int(np.count_nonzero(block.masses)))

    def sizes(self, mixture: Mixture) -> Floats:
        return self.blocks.reduce(lambda block: _local(block).sizes(mixture))

    def log_likelihoods(self, mixtures: Sequence[Mixture]) -> Floats:
        return self.blocks.reduce(lambda block: _native(block).log_likelihoods(mixtures))

    def labels(self, model: Estimator, mixture: Mixture) -> Any:
        blocks = self.blocks
        return lazy_answers(model, "predict", blocks.source, blocks.pinned_parts, model.n_jobs)

    def from_labels(
        self, labels: object, centers: Floats, kinds: Sequence[str], reg_covar: Floats
    ) -> list[Estimates | CollapseError]:
        """The labels are the nearest centres, which each block finds again."""

        def moments(block: Block, kind: str, origins: Floats) -> Floats:
            nearest, _ = observe(block, SQUARED).assign(centers, False)
            return _native(block).labelled_moments(nearest, kind, origins)

        return [
            attempt(_core.maximize, partial(self._sum, moments, kind), centers, kind, reg_covar)
            for kind in kinds
        ]

    def at_random(self, gaussians: int, seed: int, kind: str, reg_covar: Floats) -> Estimates:
        def moments(block: Block, origins: Floats) -> Floats:
            return _native(block).random_moments(seed, kind, origins)

        guesses = np.zeros((gaussians, self.blocks.shape[1]))
        return _core.maximize(lambda origins: self._sum(moments, origins), guesses, kind, reg_covar)

    def em_each(self, starts: Sequence[Mixture], *settings: object) -> list[Ending | CollapseError]:
        return [attempt(self._em, start, *settings) for start in starts]

    def _em(
        self,
        mixture: Mixture,
        max_iter: int,
        tolerance: float,
        reg_covar: Floats,
        log_likelihood: float,
    ) -> Ending:
        def moments(block: Block, estimates: Estimates, origins: Floats) -> Floats:
            return _native(block).expected_moments(mixture.updated(estimates), origins)

        def expectation(estimates: Estimates, origins: Floats) -> Floats:
            return self._sum(moments, estimates, origins)

        ending = _core.em(expectation, mixture, max_iter, tolerance, reg_covar, log_likelihood)
        self.precision_factors(mixture.updated(ending[0]))  # the last M step may have collapsed too
        return ending

    def precision_factors(self, mixture: Mixture) -> Floats:
        return _core.MixtureRows(mixture.means, None).precision_factors(mixture)

    def _changed(self, change: Callable[[LocalSample], LocalSample]) -> Self:
        def changed(block: Block) -> Block:
            sample = change(_local(block))
            return Block(sample.rows, sample.weights, block.first)

        return replace(self, blocks=self.blocks.changed(changed))

    def _sum(self, moments: Callable[..., Floats], *arguments: object) -> Floats:
        return self.blocks.reduce(lambda block: moments(block, *arguments))


def _local(block: Block) -> LocalSample:
    return LocalSample(CoreMixture(), block.rows, block.weights)


def _native(block: Block) -> _core.MixtureRows:
    return _core.MixtureRows(block.rows, block.weights, block.first)
