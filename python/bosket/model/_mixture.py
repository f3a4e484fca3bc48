import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state

from bosket import _core
from bosket._data import WEIGHT_TYPE, read_rows, read_weights
from bosket._estimator import continues_fit, needs_fit
from bosket._memory import require_memory
from bosket._parameters import (
    ARRAY,
    BOOLEAN,
    N_JOBS,
    NONE,
    RANDOM_STATE,
    VERBOSE,
    Rule,
    integer,
    one_of,
    real,
)
from bosket._table import Table
from bosket._typing import Data, Floats, Integers, RandomStateLike, Rows
from bosket._warn import warn
from bosket.model import _gaussians as gaussians
from bosket.model import _regularization as regularization
from bosket.model._density import weighted_total
from bosket.model._gaussians import CollapseError, Mixture
from bosket.model._mixture_start import MixtureStart


@dataclass(frozen=True)
class _Run:
    """Where EM ended from one start."""

    mixture: Mixture
    factors: Floats
    history: list[float]
    converged: bool

    @property
    def lower_bound(self) -> float:
        return self.history[-1] if self.history else -math.inf


class GaussianMixture(MixtureStart):
    """A weighted sum of Gaussian densities, fitted by expectation maximisation (EM).

    Parameters
    ----------
    n_components : int or "auto", default=1
        "auto" fits 1 to 10 Gaussians, and more while the last is best, and keeps the lowest BIC.
    covariance_type : {"full", "tied", "diag", "spherical"}, default="full"
        A matrix for each Gaussian, one for all, a diagonal for each, or one variance for each.
    tol : float, default=1e-3
        Stop once the mean log-likelihood changes by less.
    reg_covar : float or "auto", default="auto"
        Added to every variance, in the squared unit of X. It keeps a Gaussian from collapsing.
        "auto" is 1e-6, but less in a column whose clusters that would blur.
    max_iter : int, default=100
    n_init : int, default=1
        The number of starts, of which the likeliest is kept. One that collapses is passed over.
    init_params : {"kmeans", "k-means++", "random", "random_from_data"}, default="kmeans"
        Start from the clusters of k-means, from its seeds, from random responsibilities, or from
        random rows.
    weights_init, means_init, precisions_init : array-like, default=None
        Each replaces its part of the start. The noise gets what `weights_init` leaves of 1.
    random_state : int, RandomState or None, default=None
    warm_start : bool, default=False
        Whether another `fit` goes on from the fitted mixture.
    verbose : int, default=0
        If positive, print the outcome of each start.
    verbose_interval
        Accepted for scikit-learn's sake and ignored.
    noise : bool, default=False
        Add a component of constant density, one over the volume of the rows' bounding box (Banfield
        and Raftery 1993). Its rows are labelled -1.
    weight_type : {"auto", "frequency", "relative"}, default="auto"
        Whether a weight counts rows, or is scaled to a mean of 1. "auto" takes fractions as
        relative and whole numbers with a mean up to 10 as frequencies, and refuses larger ones.
        It matters to `bic`, `aic`, `n_components="auto"` and the start with `noise`.
    n_jobs : int, default=None
        The number of threads. None uses all cores.

    Attributes
    ----------
    weights_ : ndarray of shape (n_components,)
        With `noise_weight_` they sum to 1.
    means_ : ndarray of shape (n_components, n_features)
    covariances_, precisions_, precisions_cholesky_ : ndarray
        Of shape (k, d, d), (d, d), (k, d) or (k,), by `covariance_type`.
    noise_weight_ : float
    noise_box_ : ndarray of shape (2, n_features), or None without noise
        The lowest and the highest corner.
    labels_ : ndarray of shape (n_samples,)
    n_components_ : int
    candidates_ : Table
        After "auto", each number of components that was tried, with its BIC. The choice is by
        `adjusted_bic`, in which a Gaussian of too few rows is as wide as the others.
    lower_bounds_ : list of float
        The mean log-likelihood before each M step. With `reg_covar=0` it never falls.
    lower_bound_ : float
        The last of those.
    converged_ : bool
    n_iter_ : int
    n_features_in_, feature_names_in_
        As in scikit-learn.

    Examples
    --------
    >>> model = GaussianMixture(2, means_init=[[0], [9]], random_state=0)
    >>> model.fit([[1], [2], [3], [10], [12]]).means_.round(2).tolist()
    [[2.0], [11.0]]
    >>> model.weights_.round(2).tolist(), model.predict([[4], [9]]).tolist()
    ([0.6, 0.4], [0, 1])
    """

    _rules: ClassVar[Mapping[str, Rule]] = {
        "n_components": integer(1) | one_of("auto"),
        "covariance_type": one_of("full", "tied", "diag", "spherical"),
        "tol": real(0),
        "reg_covar": real(0) | one_of("auto"),
        "max_iter": integer(0),
        "n_init": integer(1),
        "init_params": one_of("kmeans", "k-means++", "random", "random_from_data"),
        "weights_init": NONE | ARRAY,
        "means_init": NONE | ARRAY,
        "precisions_init": NONE | ARRAY,
        "random_state": RANDOM_STATE,
        "warm_start": BOOLEAN,
        "verbose": VERBOSE,
        "verbose_interval": integer(1),
        "noise": BOOLEAN,
        "weight_type": WEIGHT_TYPE,
        "n_jobs": N_JOBS,
    }

    def __init__(
        self,
        n_components: int | str = 1,
        *,
        covariance_type: str = "full",
        tol: float = 1e-3,
        reg_covar: float | str = "auto",
        max_iter: int = 100,
        n_init: int = 1,
        init_params: str = "kmeans",
        weights_init: Data | None = None,
        means_init: Data | None = None,
        precisions_init: Data | None = None,
        random_state: RandomStateLike = None,
        warm_start: bool = False,
        verbose: int = 0,
        verbose_interval: int = 10,
        noise: bool = False,
        weight_type: str = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.covariance_type = covariance_type
        self.tol = tol
        self.reg_covar = reg_covar
        self.max_iter = max_iter
        self.n_init = n_init
        self.init_params = init_params
        self.weights_init = weights_init
        self.means_init = means_init
        self.precisions_init = precisions_init
        self.random_state = random_state
        self.warm_start = warm_start
        self.verbose = verbose
        self.verbose_interval = verbose_interval
        self.noise = noise
        self.weight_type = weight_type
        self.n_jobs = n_jobs

    @continues_fit
    def fit(self, X: Data, y: object = None, sample_weight: Data | None = None) -> Self:
        """Fit the mixture to X. A row of weight w counts as w rows; y is ignored."""
        warm = self.warm_start and hasattr(self, "converged_")
        rows, weights = self._read_training(X, sample_weight, reset=not warm)
        if len(rows) < 2:
            raise ValueError("X has 1 sample, but a mixture needs at least 2.")
        columns = getattr(self, "feature_names_in_", range(rows.shape[1]))
        if not (warm and self.n_components == "auto"):
            self._candidates: dict[str, list[Any]] | None = None
        if not warm:
            self.noise_box_ = (
                gaussians.with_volume(self._box(rows, weights), columns) if self.noise else None
            )

        def fit_with(ridge: Floats) -> _Run:
            if warm:
                return self._resume(self._observe(rows, weights), ridge)
            if isinstance(self.n_components, str):
                return self._select(rows, weights, ridge)
            return self._best_run(rows, weights, self.n_components, ridge)

        try:
            run = self._regularized(fit_with, rows, weights)
        except CollapseError as error:
            raise CollapseError(error.args[0], columns[error.args[1]]) from None
        self._adopt(run)
        self._warn_if_swamped(rows, weights, run.mixture)
        self.labels_ = self._final_labels(rows, run.mixture)
        return self

    def fit_predict(self, X: Data, y: object = None, sample_weight: Data | None = None) -> Integers:
        """Fit, and return `labels_`."""
        return self.fit(X, sample_weight=sample_weight).labels_

    @property
    @needs_fit
    def candidates_(self) -> Table:
        if self._candidates is None:
            raise AttributeError("Only a fit with n_components='auto' has candidates_.")
        return Table(self._candidates)

    def _regularized(
        self, fit_with: Callable[[Floats], _Run], rows: Rows, weights: Floats | None
    ) -> _Run:
        """The fit under `reg_covar`. "auto" fits again while the ridge outweighs a variance."""
        if not isinstance(self.reg_covar, str):
            return fit_with(np.full(rows.shape[1], float(self.reg_covar)))
        ridge = regularization.first_ridge(self._variances(rows, weights), self.covariance_type)
        while True:
            run = fit_with(ridge)
            lower = regularization.lowered_ridge(ridge, run.mixture)
            if np.array_equal(lower, ridge):
                return run
            ridge = lower

    def _variances(self, rows: Rows, weights: Floats | None) -> Floats:
        """Of each column: the M step of a single Gaussian."""
        estimates = self._observe(rows, weights).at_random(1, 0, "diag", np.zeros(rows.shape[1]))
        return estimates[2].ravel()

    def _select(self, rows: Rows, weights: Floats | None, ridge: Floats) -> _Run:
        """The run of lowest BIC, to which a covariance that rests on too few rows adds nothing."""
        if any(given is not None for given in self._given_start):
            raise ValueError(
                "n_components='auto' takes no weights_init, means_init or precisions_init."
            )
        too_few = {"full": rows.shape[1], "tied": 0}.get(self.covariance_type, 1)
        counts = self._as_counts(weights)
        table: list[list[Any]] = []
        best, lowest = None, math.inf
        for k in range(1, len(rows) + 1):
            if k > 10 and best is not None and len(best.mixture.means) < k - 1:
                break
            try:
                run = self._best_run(rows, weights, k, ridge)
            except CollapseError:
                if best is None:
                    raise
                table.append([k, math.nan, math.nan, math.nan, "collapsed"])
                continue
            total, count, bic = self._judge(rows, counts, run.mixture)
            thin = np.round(run.mixture.weights[:k] * count) <= too_few
            adjusted, note = bic, "" if run.converged else "not converged"
            if k > 1 and thin.any():
                adjusted, note = math.nan, "too few rows in a component"
                if not thin.all():
                    with suppress(CollapseError):
                        adjusted = self._judge(rows, counts, run.mixture.widened(thin))[2]
            table.append([k, total, bic, adjusted, note])
            if best is None or adjusted < lowest:
                best, lowest = run, adjusted
        assert best is not None
        table[len(best.mixture.means) - 1][-1] = "chosen"
        names = ("n_components", "log_likelihood", "bic", "adjusted_bic", "note")
        self._candidates = dict(zip(names, map(list, zip(*table, strict=True)), strict=True))
        return best

    def _judge(
        self, rows: Rows, counts: Floats | None, mixture: Mixture
    ) -> tuple[float, float, float]:
        """The log-likelihood, the number of observations and the BIC."""
        total, count = self._total(rows, counts, mixture)
        return total, count, mixture.n_parameters * math.log(count) - 2 * total

    def _best_run(self, rows: Rows, weights: Floats | None, k: int, ridge: Floats) -> _Run:
        n, d = rows.shape
        if n < k:
            raise ValueError(f"n_samples={n} should be >= n_components={k}.")
        require_memory(
            10 * 8 * k * d * (d if self.covariance_type in ("full", "tied") else 1),
            f"Fitting {k:,} covariances in {d:,} columns",
            "Use covariance_type='diag', or fewer columns.",
        )
        data, random = self._observe(rows, weights), check_random_state(self.random_state)
        best, failure = None, None
        for _ in range(self.n_init):
            try:
                run = self._run(
                    data, self._start(rows, weights, k, ridge, random), ridge, -math.inf
                )
            except CollapseError as error:
                failure = error
                continue
            # Starts that reach one optimum may differ by rounding; the first is kept.
            if best is None or run.lower_bound > best.lower_bound + 1e-10:
                best = run
        if best is None:
            assert failure is not None
            raise failure
        return best

    def _resume(self, data: _core.MixtureRows, ridge: Floats) -> _Run:
        k, d = self.means_.shape
        if (
            self.n_components not in (k, "auto")
            or self.covariances_.shape != gaussians.covariance_shape(self.covariance_type, k, d)
            or self.noise != self._mixture.has_noise
        ):
            raise ValueError("warm_start cannot change n_components, covariance_type or noise.")
        return self._run(data, self._mixture, ridge, self.lower_bound_)

    def _run(self, data: _core.MixtureRows, start: Mixture, ridge: Floats, before: float) -> _Run:
        estimates, history, converged = data.em(start, self.max_iter, self.tol, ridge, before)
        mixture = start.updated(estimates)
        run = _Run(mixture, mixture.shaped(data.precision_factors(mixture)), history, converged)
        if self.verbose:
            print(
                f"{len(start.means)} components: mean log-likelihood {run.lower_bound:.10g} after "
                f"{len(history)} steps"
            )
        return run

    def _warn_if_swamped(self, rows: Rows, weights: Floats | None, mixture: Mixture) -> None:
        if isinstance(self.reg_covar, str):
            return
        # The covariances clear most fits, without another pass over the rows.
        if self.n_components == 1 or mixture.covariances.max() >= 2 * self.reg_covar:
            return
        if 0 < self._variances(rows, weights).max() < self.reg_covar:
            message = (
                f"reg_covar={self.reg_covar:g} exceeds every variance in X, and so hides its "
                "clusters. Lower reg_covar, or leave it at 'auto'."
            )
            warn(message, UserWarning)

    def _adopt(self, run: _Run) -> None:
        mixture, factors, k = run.mixture, run.factors, len(run.mixture.means)
        self.n_components_ = k
        self.weights_, self.noise_weight_ = mixture.weights[:k], float(mixture.weights[k:].sum())
        self.means_, self.covariances_ = mixture.means, mixture.shaped(mixture.covariances)
        square = mixture.kind in ("full", "tied")
        self.precisions_cholesky_ = factors.swapaxes(-1, -2).copy() if square else factors
        # NumPy halves the work of a product with a transposed view of the same array.
        self.precisions_ = factors.swapaxes(-1, -2) @ factors if square else factors**2
        self.lower_bounds_, self.lower_bound_ = run.history, run.lower_bound
        self.n_iter_, self.converged_ = len(run.history), run.converged

        if not run.converged and self.max_iter > 0:
            message = f"EM did not converge in {self.max_iter} steps. Raise max_iter or tol."
            warn(message, ConvergenceWarning)
        if not self.weights_.all():
            message = (
                f"Component {self.weights_.argmin()} has no rows and weight 0. X may have too few "
                "distinct rows, or the component started far from all of them."
            )
            warn(message, ConvergenceWarning)

    # These touch the rows one by one, so rows on a cluster replace them.

    def _read_training(
        self, X: Data, sample_weight: Data | None, *, reset: bool
    ) -> tuple[Rows, Floats | None]:
        rows = read_rows(X, self, reset=reset, accept_sparse=False)
        return rows, read_weights(sample_weight, len(rows))

    def _box(self, rows: Rows, weights: Floats | None) -> Floats:
        return gaussians.bounding_box(rows, weights)

    def _final_labels(self, rows: Rows, mixture: Mixture) -> Integers:
        return self._label(rows, mixture)

    def _total(self, rows: Rows, counts: Floats | None, mixture: Mixture) -> tuple[float, float]:
        return weighted_total(self._observe(rows, None).posterior(mixture, False)[1], counts)
