from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from bosket import _core, model
from bosket._distance import SQUARED
from bosket._estimator import Estimator
from bosket._typing import Booleans, Data, Floats
from bosket.distributed import _graph as graph
from bosket.distributed._blocks import Block, Blocks
from bosket.distributed._observations import BlockObservations, observe
from bosket.distributed._predict import lazy_answers, lazy_on_dask, local_copy
from bosket.model._gaussians import CollapseError, Mixture
from bosket.model._mixture_engines import (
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
    """A Gaussian mixture model on a Dask array or data frame.

    Each EM iteration adds up the sufficient statistics of the partitions. X must have no missing
    values. `to_local()` gives the ordinary model.

    Parameters
    ----------
    n_components : int or "auto", default=1
        The number of Gaussians. "auto" fits 1 to 10, and more while the last is best, and keeps the
        lowest BIC.
    covariance_type : {"full", "tied", "diag", "spherical"} or str, default="full"
        A covariance matrix for each component, one for all, a diagonal one for each, or one
        variance for each. It may also name one of mclust's fourteen models, from "EII" to "VVV".
        There is no "auto".
    tol : float, default=1e-3
        EM has converged once the mean log-likelihood changes by less than this. A search among
        covariance models aims at a tenth of it.
    reg_covar : float or "auto", default="auto"
        Regularisation that is added to every variance, in the squared units of X, so that no
        component collapses. "auto" is 1e-6, but less for a feature whose clusters that would blur,
        and `step^2 / 12` for a rating scale.
    max_iter : int, default=100
        The maximum number of EM iterations of one run.
    n_init : int, default=1
        The number of initialisations, of which the most likely is kept. One that collapses is
        skipped.
    init_params : {"kmeans", "k-means++", "random", "random_from_data"}, default="kmeans"
        Initialise from the clusters of k-means, from its seeds, from random responsibilities, or
        from random samples. The first two begin with k-means||.
    weights_init : array-like of shape (n_components,), default=None
        The initial mixing weights. With `noise`, the noise component gets what they leave of 1.
        None takes them from `init_params`.
    means_init : array-like of shape (n_components, n_features), default=None
        The initial means. None takes them from `init_params`.
    precisions_init : array-like, default=None
        The initial inverse covariances, in the shape of `precisions_`. None takes them from
        `init_params`.
    random_state : int or RandomState, default=None
        Seeds the initialisation and `sample`. Pass an int for reproducible results.
    warm_start : bool, default=False
        Whether another call of `fit` continues from the fitted parameters.
    verbose : int, default=0
        If positive, print the outcome of each run.
    verbose_interval : int, default=10
        Ignored: `verbose` prints one line for each run.
    noise : bool, default=False
        Whether to add a component that is uniform over the bounding box of the samples. Its samples
        are labelled -1.
    weight_type : {"auto", "frequency", "relative"}, default="auto"
        What `sample_weight` means. Frequency weights count repeated samples, and relative weights
        are scaled to a mean of 1. "auto" takes fractional weights as relative and whole weights
        with a mean up to 10 as frequencies, and refuses larger whole weights as ambiguous. It
        affects `bic`, `aic`, `icl`, "auto" and the initialisation with `noise`.
    n_jobs : int, default=None
        The number of threads of each task. None is one, as Dask runs a task on each core.

    Attributes
    ----------
    weights_ : ndarray of shape (n_components,)
        The mixing weights. With `noise_weight_` they sum to 1.
    means_ : ndarray of shape (n_components, n_features)
        The mean of each component.
    covariances_ : ndarray
        For k components and d features, the shape is (k, d, d) for "full", (d, d) for "tied", (k,
        d) for "diag" and (k,) for "spherical". It is (k, d, d) for mclust's models and "auto".
    precisions_ : ndarray
        The inverse covariances, in the same shape.
    precisions_cholesky_ : ndarray
        Their triangular factors U, with `precision = U @ U.T`, in the same shape.
    covariance_type_ : str
        The same as `covariance_type`.
    noise_weight_ : float
        The mixing weight of the noise component, or 0.
    noise_box_ : ndarray of shape (2, n_features) or None
        The lowest and the highest corner of the noise component's box.
    labels_ : Dask array of shape (n_samples,)
        The most probable component of each training sample, or -1 for noise, computed lazily.
    n_components_ : int
        The number of Gaussians that was fitted or chosen.
    candidates_ : Table
        After "auto", each number of components and covariance model that was tried, with its BIC
        and ICL. The choice is by `adjusted_bic`, in which a component of too few samples is as wide
        as the others, and fitting the shape of a single rating scale earns nothing.
    lower_bounds_ : list of float
        The mean log-likelihood before each M step. With `reg_covar=0` it never falls.
    lower_bound_ : float
        The last of `lower_bounds_`.
    converged_ : bool
        Whether the run that was kept reached `tol`.
    n_iter_ : int
        The number of its EM iterations.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those features, if X had names that are all strings.

    See Also
    --------
    bosket.GaussianMixture : The same on data in memory.

    References
    ----------
    Dempster, A. P., Laird, N. M. and Rubin, D. B. (1977). Maximum likelihood from incomplete data
    via the EM algorithm. Journal of the Royal Statistical Society, Series B, 39(1).

    Bahmani, B., Moseley, B., Vattani, A., Kumar, R. and Vassilvitskii, S. (2012). Scalable
    k-means++. Proceedings of the VLDB Endowment, 5(7).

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
        """Convert the fitted model to bosket's ordinary class, which needs no Dask.

        Returns
        -------
        model : bosket.GaussianMixture
            The same model, without `labels_`.
        """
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
