from dataclasses import KW_ONLY
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, check_random_state

from bosket._bases import DensityMixin
from bosket._estimator import Estimator, continues_fit, needs_fit, parameters
from bosket._memory import require_memory
from bosket._parameters import (
    ARRAY,
    BOOLEAN,
    CHOICE,
    N_JOBS,
    NONE,
    RANDOM_STATE,
    VERBOSE,
    integer,
    real,
)
from bosket._state import learnt
from bosket._table import Table
from bosket._typing import Data, Floats, Integers, RandomStateLike, Reals, WeightType
from bosket._warn import warn
from bosket.model import _gaussians as gaussians
from bosket.model import _regularization as regularization
from bosket.model._em import EM, Given, Start, standard_units
from bosket.model._gaussians import LAYOUTS, CollapseError, Kind, Mixture
from bosket.model._mixture_engines import (
    CoreMixture,
    EmptyColumnError,
    MixtureEngine,
    Posterior,
    Sample,
    only,
    read_with_gaps,
)
from bosket.model._mixture_search import gain_on_scales, search
from bosket.model._sampling import draw
from bosket.model._scales import Scale
from bosket.model._selection import Run, bic


@parameters
class GaussianMixture(DensityMixin, Estimator):
    """A Gaussian mixture model, fitted by expectation-maximisation (EM).

    The density is `p(x) = sum_k weights_[k] N(x | means_[k], covariances_[k])`. The E step computes
    each component's responsibility for each sample, and the M step estimates the parameters from
    those. Missing values are marginalised out, in fitting and in predicting.

    Parameters
    ----------
    n_components : int or "auto", default=1
        The number of Gaussians. "auto" fits 1 to 10, and more while the last is best, and keeps the
        lowest BIC.
    covariance_type : {"full", "tied", "diag", "spherical", "auto"} or str, default="full"
        A covariance matrix for each component, one for all, a diagonal one for each, or one
        variance for each. It may also name one of mclust's fourteen models, from "EII" to "VVV",
        whose letters say whether volume, shape and orientation are equal (E), variable (V) or the
        identity (I). "auto" keeps the one with the lowest BIC.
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
        from random samples. k-means overlooks features of small scale, so under `reg_covar="auto"`
        it runs once more on standardised features if their standard deviations differ tenfold.
        mclust's models also start from a hierarchical clustering. `covariance_type="auto"` starts
        every model from that, and only the best few in these ways too.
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
        The number of threads. None uses all cores.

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
        `covariance_type`, or the model that "auto" chose.
    noise_weight_ : float
        The mixing weight of the noise component, or 0.
    noise_box_ : ndarray of shape (2, n_features) or None
        The lowest and the highest corner of the noise component's box.
    labels_ : ndarray of shape (n_samples,)
        The most probable component of each training sample, or -1 for noise.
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
    KMeans : Compact clusters around their means.
    LatentClasses : A mixture model for categorical and mixed features.
    bosket.plot.mixture : Draws the components.

    References
    ----------
    Dempster, A. P., Laird, N. M. and Rubin, D. B. (1977). Maximum likelihood from incomplete data
    via the EM algorithm. Journal of the Royal Statistical Society, Series B, 39(1).

    Celeux, G. and Govaert, G. (1995). Gaussian parsimonious clustering models. Pattern Recognition,
    28(5).

    Banfield, J. D. and Raftery, A. E. (1993). Model-based Gaussian and non-Gaussian clustering.
    Biometrics, 49(3).

    Examples
    --------
    >>> model = GaussianMixture(2, means_init=[[0], [9]], random_state=0)
    >>> model.fit([[1], [2], [3], [10], [12]]).means_.round(2).tolist()
    [[2.0], [11.0]]
    >>> model.weights_.round(2).tolist(), model.predict([[4], [9]]).tolist()
    ([0.6, 0.4], [0, 1])
    """

    n_components: Annotated[int | Literal["auto"], integer(1)] = 1
    _: KW_ONLY
    covariance_type: Annotated[
        Literal["full", "tied", "diag", "spherical", "auto"] | Kind, CHOICE
    ] = "full"
    tol: Annotated[float, real(0)] = 1e-3
    reg_covar: Annotated[float | Literal["auto"], real(0)] = "auto"
    max_iter: Annotated[int, integer(0)] = 100
    n_init: Annotated[int, integer(1)] = 1
    init_params: Annotated[Literal["kmeans", "k-means++", "random", "random_from_data"], CHOICE] = (
        "kmeans"
    )
    weights_init: Annotated[Data | None, NONE | ARRAY] = None
    means_init: Annotated[Data | None, NONE | ARRAY] = None
    precisions_init: Annotated[Data | None, NONE | ARRAY] = None
    random_state: Annotated[RandomStateLike, RANDOM_STATE] = None
    warm_start: Annotated[bool, BOOLEAN] = False
    verbose: Annotated[int, VERBOSE] = 0
    verbose_interval: Annotated[int, integer(1)] = 10
    noise: Annotated[bool, BOOLEAN] = False
    weight_type: Annotated[WeightType, CHOICE] = "auto"
    n_jobs: Annotated[int | None, N_JOBS] = None

    _engine: ClassVar[MixtureEngine] = CoreMixture()

    weights_: Floats = learnt()
    means_: Floats = learnt()
    covariances_: Floats = learnt()
    precisions_: Floats = learnt()
    precisions_cholesky_: Floats = learnt()
    noise_weight_: float = learnt()
    noise_box_: Floats | None = learnt()
    labels_: Integers = learnt(optional=True)
    n_components_: int = learnt()
    lower_bounds_: list[float] = learnt()
    lower_bound_: float = learnt()
    converged_: bool = learnt()
    n_iter_: int = learnt()
    _candidates: dict[str, list[Any]] | None = learnt()
    _chosen_kind: str = learnt(optional=True)

    @continues_fit
    def fit(self, X: Data, y: object = None, sample_weight: Data | None = None) -> Self:
        """Estimate the parameters by EM.

        Parameters
        ----------
        X : {array-like, data frame} of shape (n_samples, n_features)
            The samples, which must be numeric. NaN is a missing value.
        y : ignored
            Accepted so that the estimator works in a pipeline.
        sample_weight : array-like of shape (n_samples,), default=None
            Non-negative weights. A sample of weight w counts as w copies of itself.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        warm = self.warm_start and hasattr(self, "converged_")
        sample = self._engine.read(self, X, sample_weight, reset=not warm)
        if sample.shape[0] < 2:
            raise ValueError("X has 1 sample, but a mixture needs at least 2.")
        columns = list(getattr(self, "feature_names_in_", range(sample.shape[1])))
        if not (warm and self._searches):
            self._candidates = None
        try:
            if not warm:
                box = gaussians.with_volume(sample.bounding_box(), columns) if self.noise else None
                self.noise_box_ = box
            run = self._regularized(sample, warm)
        except CollapseError as error:
            raise CollapseError(error.args[0], columns[error.args[1]]) from None
        except EmptyColumnError as error:
            raise EmptyColumnError(columns[error.args[0]]) from None
        self._adopt(run, sample.steps().precision_factors(run.model))
        if not isinstance(self.reg_covar, str) and self.n_components != 1:
            regularization.warn_if_swamped(sample, run.model, self.reg_covar)
        self.labels_ = sample.labels(self, run.model)
        return self

    def fit_predict(self, X: Data, y: object = None, sample_weight: Data | None = None) -> Integers:
        """Estimate the parameters and return `labels_`.

        Parameters
        ----------
        X : {array-like, data frame} of shape (n_samples, n_features)
            The samples, which must be numeric. NaN is a missing value.
        y : ignored
            Accepted so that the estimator works in a pipeline.
        sample_weight : array-like of shape (n_samples,), default=None
            Non-negative weights. A sample of weight w counts as w copies of itself.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
            The most probable component of each sample, or -1 for noise.
        """
        return self.fit(X, sample_weight=sample_weight).labels_

    @property
    @needs_fit
    def candidates_(self) -> Table:
        if self._candidates is None:
            raise AttributeError("Only a fit with 'auto' has candidates_.")
        return Table(self._candidates)

    @property
    @needs_fit
    def covariance_type_(self) -> str:
        return self._kind if self.covariance_type == "auto" else self.covariance_type

    @needs_fit
    def predict(self, X: Data) -> Integers:
        """Assign each sample to its most probable component.

        Ties go to the lowest index. On the training data this gives `labels_`. The model keeps no
        training samples.

        Parameters
        ----------
        X : {array-like, data frame} of shape (n_samples, n_features)
            The samples, which must be numeric. NaN is a missing value.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
            The most probable component of each sample, or -1 for noise.
        """
        return self._posterior(self._read(X))[0]

    @needs_fit
    def predict_proba(self, X: Data) -> Floats:
        """Compute the responsibilities: the posterior probability of each component.

        Parameters
        ----------
        X : {array-like, data frame} of shape (n_samples, n_features)
            The samples, which must be numeric. NaN is a missing value.

        Returns
        -------
        responsibilities : ndarray of shape (n_samples, n_components)
            Each row sums to 1. With `noise`, the noise component has one more column, the last.
        """
        rows = self._read(X)
        size = 8 * len(rows) * len(self.weights_)
        require_memory(size, "The matrix of probabilities", "Use predict, or pass X in parts.")
        return self._posterior(rows, with_probabilities=True)[2]

    @needs_fit
    def score_samples(self, X: Data) -> Floats:
        """Compute the log-likelihood of each sample.

        Parameters
        ----------
        X : {array-like, data frame} of shape (n_samples, n_features)
            The samples, which must be numeric. NaN is a missing value.

        Returns
        -------
        log_likelihoods : ndarray of shape (n_samples,)
            The natural logarithm of the mixture's density.
        """
        return self._factored()(self._read(X), False)[1]

    def score(self, X: Data, y: object = None, sample_weight: Data | None = None) -> float:
        """Compute the mean log-likelihood of the samples.

        Parameters
        ----------
        X : {array-like, data frame} of shape (n_samples, n_features)
            The samples, which must be numeric. NaN is a missing value.
        y : ignored
            Accepted so that the estimator works in a pipeline.
        sample_weight : array-like of shape (n_samples,), default=None
            Non-negative weights. None gives every sample a weight of 1.

        Returns
        -------
        log_likelihood : float
            The weighted mean of `score_samples`. Higher is better.
        """
        total, _, count = self._log_likelihoods(X, sample_weight, "frequency")
        return total / count

    def bic(self, X: Data, sample_weight: Data | None = None) -> float:
        """Compute the Bayesian information criterion.

        Parameters
        ----------
        X : {array-like, data frame} of shape (n_samples, n_features)
            The samples, which must be numeric. NaN is a missing value.
        sample_weight : array-like of shape (n_samples,), default=None
            Non-negative weights, whose meaning is set by `weight_type`.

        Returns
        -------
        bic : float
            `p log(n) - 2 log(L)`, for p free parameters, n samples and the likelihood L. Lower is
            better.
        """
        total, _, count = self._log_likelihoods(X, sample_weight, self.weight_type)
        return bic(self._mixture.n_parameters, total, count)

    def icl(self, X: Data, sample_weight: Data | None = None) -> float:
        """Compute the integrated completed likelihood, which penalises overlapping components.

        Parameters
        ----------
        X : {array-like, data frame} of shape (n_samples, n_features)
            The samples, which must be numeric. NaN is a missing value.
        sample_weight : array-like of shape (n_samples,), default=None
            Non-negative weights, whose meaning is set by `weight_type`.

        Returns
        -------
        icl : float
            `bic - 2 sum_i log(r_i)`, where r_i is the largest responsibility for sample i. Lower is
            better.
        """
        _, classified, count = self._log_likelihoods(X, sample_weight, self.weight_type)
        return bic(self._mixture.n_parameters, classified, count)

    def aic(self, X: Data, sample_weight: Data | None = None) -> float:
        """Compute the Akaike information criterion.

        Parameters
        ----------
        X : {array-like, data frame} of shape (n_samples, n_features)
            The samples, which must be numeric. NaN is a missing value.
        sample_weight : array-like of shape (n_samples,), default=None
            Non-negative weights, whose meaning is set by `weight_type`.

        Returns
        -------
        aic : float
            `2 p - 2 log(L)`, for p free parameters and the likelihood L. Lower is better.
        """
        total, *_ = self._log_likelihoods(X, sample_weight, self.weight_type)
        return 2 * self._mixture.n_parameters - 2 * total

    @needs_fit
    def sample(self, n_samples: int = 1) -> tuple[Floats, Integers]:
        """Draw random samples from the fitted mixture.

        Parameters
        ----------
        n_samples : int, default=1
            The number of samples to draw.

        Returns
        -------
        X : ndarray of shape (n_samples, n_features)
            The samples, ordered by component.
        labels : ndarray of shape (n_samples,)
            The component of each, or -1 for noise.
        """
        integer(1).check("n_samples", n_samples)
        box, random = getattr(self, "noise_box_", None), check_random_state(self.random_state)
        return draw(self._mixture, box, n_samples, random)

    def _read(self, X: Data) -> Reals:
        return read_with_gaps(X, self, reset=False)

    @property
    def _searches(self) -> bool:
        return "auto" in (self.n_components, self.covariance_type)

    @property
    def _kind(self) -> str:
        name = self._chosen_kind if self.covariance_type == "auto" else self.covariance_type
        return LAYOUTS.get(name, name)

    @property
    def _mixture(self) -> Mixture:
        kind, covariances = self._kind, self.covariances_
        if self.covariance_type not in LAYOUTS:
            covariances = gaussians.from_matrices(covariances, kind)
        mixture = Mixture(kind, self.weights_, self.means_, covariances)
        box = getattr(self, "noise_box_", None)
        if box is None:
            return mixture
        return mixture.in_box(box)._replace(weights=np.append(self.weights_, self.noise_weight_))

    def _factored(self) -> Posterior:
        """Kept while the parameters are the same: scikit-learn's users assign to them."""
        mixture = self._mixture
        key = mixture.kind, *(np.asarray(each).tobytes() for each in mixture[1:])
        return self._native(lambda: self._engine.posterior(mixture), key)

    def _posterior(
        self, rows: Reals, *, with_probabilities: bool = False
    ) -> tuple[Integers, Floats, Floats]:
        posterior = self._factored()(rows, with_probabilities)
        if (lost := np.isinf(posterior[1])).any():
            raise ValueError(
                f"Row {lost.argmax()} is too far from every component to compute responsibilities. "
                "Drop it, or use noise=True."
            )
        return posterior

    @needs_fit
    def _log_likelihoods(
        self, X: Data, sample_weight: Data | None, weight_type: str
    ) -> list[float]:
        steps = self._engine.read(self, X, sample_weight, reset=False).counted(weight_type).steps()
        sums: list[float] = steps.log_likelihoods([self._mixture])[0].tolist()
        if np.isnan(sums[2]):
            steps.precision_factors(self._mixture)  # names the covariance that is singular
        return sums

    @needs_fit
    def _bic_without_scales(self, X: Data, sample_weight: Data | None = None) -> float:
        """To compare numbers of components by: see `gain_on_scales`."""
        scales = self._engine.read(self, X, sample_weight, reset=False).tally().scales()
        total, _, count = self._log_likelihoods(X, sample_weight, self.weight_type)
        mixture = self._mixture
        return bic(mixture.n_parameters, total - count * gain_on_scales(mixture, scales), count)

    def _regularized(self, sample: Sample, warm: bool) -> Run[Mixture]:
        """The fit under `reg_covar`."""
        d, is_given = sample.shape[1], not isinstance(self.reg_covar, str)
        if LAYOUTS.get(self.covariance_type, self.covariance_type)[-1] in "EV":
            purpose = f"A covariance in {d:,} features"  # before any pass over the rows
            require_memory(8 * d * d, purpose, "Use covariance_type='diag', or fewer features.")
        scales = [] if is_given and not self._searches else sample.tally().scales()
        if is_given:
            return self._fit_with(self._em(np.full(d, float(self.reg_covar))), sample, scales, warm)
        variances = regularization.total_variances(sample)
        is_spherical = self.covariance_type in ("spherical", "EII", "VII")
        follows_kmeans = self.init_params == "kmeans" and self.means_init is None
        units = standard_units(variances) if follows_kmeans and not is_spherical else None
        return regularization.automatic(
            lambda reg_covar: self._fit_with(self._em(reg_covar, units), sample, scales, warm),
            sample,
            scales,
            regularization.initial(variances, is_spherical),
        )

    def _em(self, reg_covar: Floats, units: Floats | None = None) -> EM:
        return EM(
            self.covariance_type,
            reg_covar,
            self.noise_box_,
            self.max_iter,
            self.tol,
            self.init_params,
            Given(self, self.weights_init, self.means_init, self.precisions_init),
            self.n_init,
            units,
            self.random_state,
            self.weight_type,
            self.verbose,
        )

    def _fit_with(self, em: EM, sample: Sample, scales: list[Scale], warm: bool) -> Run[Mixture]:
        if warm:
            self._check_warm_start()
            return only(em.likeliest_of_each(sample, [[Start(self._mixture)]], self.lower_bound_))
        if not self._searches:
            return only([em.best_runs(sample, [int(self.n_components)])[0][2]])
        run, self._candidates = search(em, sample, scales, self.n_components)
        return run

    def _check_warm_start(self) -> None:
        k, d = self.means_.shape
        shape = gaussians.covariance_shape(LAYOUTS.get(self.covariance_type, "VVV"), k, d)
        if (
            self.n_components not in (k, "auto")
            or self.covariances_.shape != shape
            or (self.covariance_type == "auto" and not hasattr(self, "_chosen_kind"))
            or self.noise != self._mixture.has_noise
        ):
            raise ValueError("warm_start cannot change n_components, covariance_type or noise.")

    def _adopt(self, run: Run[Mixture], factors: Floats) -> None:
        mixture, factors, (k, d) = run.model, run.model.shaped(factors), run.model.means.shape
        self.n_components_ = k
        self.weights_, self.noise_weight_ = mixture.weights[:k], float(mixture.weights[k:].sum())
        self.means_, self.covariances_ = mixture.means, mixture.shaped(mixture.covariances)
        square = mixture.layout in ("full", "tied")
        self.precisions_cholesky_ = factors.swapaxes(-1, -2).copy() if square else factors
        # NumPy halves the work of a product with a transposed view of the same array.
        self.precisions_ = factors.swapaxes(-1, -2) @ factors if square else factors**2
        vars(self).pop("_chosen_kind", None)
        if self.covariance_type == "auto":
            self._chosen_kind = mixture.kind
        if self.covariance_type not in LAYOUTS:
            self.covariances_, self.precisions_, self.precisions_cholesky_ = (
                gaussians.as_matrices(each, mixture.kind, k, d)
                for each in (self.covariances_, self.precisions_, self.precisions_cholesky_)
            )
        self.lower_bounds_, self.lower_bound_ = run.history, run.lower_bound
        self.n_iter_, self.converged_ = len(run.history), run.converged

        run.warn_unless_converged(self.max_iter)
        if not self.weights_.all():
            message = (
                f"Component {self.weights_.argmin()} has no rows and weight 0. X may have too few "
                "distinct rows, or the component started far from all of them."
            )
            warn(message, ConvergenceWarning)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self._engine.takes_gaps
        return tags
