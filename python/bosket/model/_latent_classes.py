import math
from collections.abc import Sequence
from dataclasses import KW_ONLY
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from scipy import special
from sklearn.utils import Tags, check_random_state

from bosket._bases import ClusterMixin
from bosket._data import (
    CATEGORICAL_FEATURES,
    check_cluster_count,
    open_table,
    read_counts,
    read_like,
    read_table,
    read_weights,
    row_frequencies,
)
from bosket._estimator import Estimator, fits, needs_fit, parameters
from bosket._memory import require_memory
from bosket._parameters import CHOICE, N_JOBS, RANDOM_STATE, integer, real
from bosket._state import learnt
from bosket._table import Table
from bosket._typing import Data, Floats, HandleUnknown, Integers, RandomStateLike, WeightType
from bosket.model._classes_engine import (
    Answers,
    Classes,
    ClassesEngine,
    CoreClasses,
    Encoded,
)
from bosket.model._questions import Margins, Questionnaire
from bosket.model._selection import (
    Candidate,
    Run,
    bic,
    likeliest,
    lowest_bic,
    search_counts,
    tabulated,
)

# Every start takes a short run, and the best go on (Biernacki, Celeux and Govaert 2003).
_SHORT_RUN = 30
_GOING_ON = 0.25


@parameters
class LatentClasses(ClusterMixin, Estimator):
    """Latent class analysis: a mixture in which the features are independent within a class.

    It is fitted by EM. A class has a probability for each category of a nominal or ordinal feature,
    and a Gaussian for a numeric one. A numeric feature with few distinct values is treated as
    categorical, and one that is neither bell-shaped nor multimodal is cut into quintiles. Missing
    values are marginalised out.

    Parameters
    ----------
    n_classes : int or "auto", default="auto"
        The number of latent classes. "auto" fits 1 to 10, and more while the last is best, and
        keeps the lowest BIC.
    n_init : int, default=20
        The number of random initialisations. After 30 iterations, the most likely quarter of them
        continue.
    max_iter : int, default=1000
        The maximum number of EM iterations of one run.
    tol : float, default=1e-6
        EM has converged once the mean log-likelihood changes by less than this.
    random_state : int or RandomState, default=None
        Seeds the random choices. Pass an int for reproducible results.
    categorical_features : list of str, int or bool, default=None
        Further features to treat as nominal, such as integer codes, given by name, by index or as a
        mask. Strings, booleans and categorical dtypes are always categorical.
    handle_unknown : {"auto", "missing"}, default="auto"
        A category that was not seen in training is treated as a missing value. With "auto", a batch
        of 20 samples or more is an error if 90% of a feature's values in it are unseen.
    weight_type : {"auto", "frequency", "relative"}, default="auto"
        What `sample_weight` means. Frequency weights count repeated samples, and relative weights
        are scaled to a mean of 1. "auto" takes fractional weights as relative and whole weights
        with a mean up to 10 as frequencies, and refuses larger whole weights as ambiguous.
    n_jobs : int, default=None
        The number of threads. None uses all cores.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        The most probable class of each training sample.
    n_classes_ : int
        The number of classes that was fitted or chosen.
    weights_ : ndarray of shape (n_classes,)
        The class proportions, from the largest to the smallest.
    probabilities_ : Table
        The probability of each category in each class, to six decimals.
    gaussians_ : Table
        The mean and standard deviation of each Gaussian feature in each class.
    means_ : ndarray of shape (n_classes, n_numeric)
        Those means as an array.
    candidates_ : Table
        Each number of classes that was tried, with its BIC, AIC3, relative entropy and smallest
        class. The entropy is 1 if every sample's class is certain, and 0 if the features tell
        nothing.
    lower_bounds_ : list of float
        The mean log-likelihood before each M step.
    converged_ : bool
        Whether the run that was kept reached `tol`.
    n_iter_ : int
        The number of its EM iterations.
    schema_ : list of dict
        The name, kind and categories of each feature.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those features, if X had names that are all strings.

    See Also
    --------
    GaussianMixture : Soft, ellipsoidal clusters with a likelihood.
    KMedoids : Clusters around actual samples, under any metric.
    profile : Cross-tabulates the clusters, with significance tests.

    References
    ----------
    Lazarsfeld, P. F. and Henry, N. W. (1968). Latent Structure Analysis. Houghton Mifflin.

    Dempster, A. P., Laird, N. M. and Rubin, D. B. (1977). Maximum likelihood from incomplete data
    via the EM algorithm. Journal of the Royal Statistical Society, Series B, 39(1).

    Examples
    --------
    >>> X = [["yes", "often", "tea"]] * 30 + [["no", "never", "coffee"]] * 10
    >>> model = LatentClasses(random_state=0).fit(X)
    >>> model.weights_.round(2).tolist(), model.predict([[None, "never", None]]).tolist()
    ([0.75, 0.25], [1])
    """

    n_classes: Annotated[int | Literal["auto"], integer(1)] = "auto"
    _: KW_ONLY
    n_init: Annotated[int, integer(1)] = 20
    max_iter: Annotated[int, integer(1)] = 1000
    tol: Annotated[float, real(0)] = 1e-6
    random_state: Annotated[RandomStateLike, RANDOM_STATE] = None
    categorical_features: Annotated[Data | None, CATEGORICAL_FEATURES] = None
    handle_unknown: Annotated[HandleUnknown, CHOICE] = "auto"
    weight_type: Annotated[WeightType, CHOICE] = "auto"
    n_jobs: Annotated[int | None, N_JOBS] = None

    _engine: ClassVar[ClassesEngine] = CoreClasses()

    labels_: Integers = learnt()
    n_classes_: int = learnt()
    weights_: Floats = learnt()
    lower_bounds_: list[float] = learnt()
    converged_: bool = learnt()
    n_iter_: int = learnt()
    _probabilities: Floats = learnt()
    _means: Floats = learnt()
    _variances: Floats = learnt()
    _scales: dict[int, Floats] = learnt()
    _bins: dict[int, Floats] = learnt(optional=True)
    _ticks: list[int] = learnt(optional=True)
    _numeric: Integers = learnt()
    _n_parameters: int = learnt()
    _candidates: dict[str, list[Any]] = learnt()

    @fits
    def fit(self, X: Data, y: object = None, sample_weight: Data | None = None) -> Self:
        """Estimate the parameters by EM.

        Parameters
        ----------
        X : {array-like, data frame} of shape (n_samples, n_features)
            The samples. Features may be numeric or categorical, and may have missing values.
        y : ignored
            Accepted so that the estimator works in a pipeline.
        sample_weight : array-like of shape (n_samples,), default=None
            Non-negative weights, whose meaning is set by `weight_type`.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        source = open_table(X)
        given = read_weights(sample_weight, n_rows := source.shape[0])
        weights = read_counts(given, n_rows, self.weight_type)
        frequencies = row_frequencies(given, self.weight_type)
        rows, schema = read_table(
            source, self.categorical_features, self, frequencies=frequencies, unused_levels=False
        )
        questionnaire = Questionnaire.of(schema, rows, weights)
        _, self._scales, bins, ticks, self._numeric = questionnaire
        if bins or ticks:
            self._bins, self._ticks = bins, ticks
        table = questionnaire.encode(rows)
        if not (table.levels or len(self._numeric)):
            raise ValueError("Every column of X is missing in every row, or is an identifier.")
        answers, margins = self._engine.answers(table, weights), Margins(table, weights)
        each_class = margins.free_levels + 2 * len(self._numeric) + 1

        def judge(counts: Sequence[int]) -> list[Candidate[Classes]]:
            size = 8 * counts[-1] * (n_rows + 3 * self.n_init * (sum(table.levels) + each_class))
            require_memory(size, f"Fitting {counts[-1]:,} classes", "Lower n_classes or n_init.")
            runs = (self._best_run(answers, margins, k) for k in counts)
            return [_judged(run, answers, weights, each_class) for run in runs]

        if isinstance(self.n_classes, str):
            candidates = search_counts(judge, n_rows)
        else:
            check_cluster_count(self.n_classes, n_rows, "n_classes")
            candidates = judge([self.n_classes])
        self._candidates = tabulated(candidates)
        self._adopt(lowest_bic(candidates))
        self.labels_ = answers.posterior(self._classes)[1].argmax(axis=1)
        return self

    def fit_predict(self, X: Data, y: object = None, sample_weight: Data | None = None) -> Integers:
        """Estimate the parameters and return `labels_`.

        Parameters
        ----------
        X : {array-like, data frame} of shape (n_samples, n_features)
            The samples. Features may be numeric or categorical, and may have missing values.
        y : ignored
            Accepted so that the estimator works in a pipeline.
        sample_weight : array-like of shape (n_samples,), default=None
            Non-negative weights, whose meaning is set by `weight_type`.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
            The most probable class of each sample.
        """
        return self.fit(X, sample_weight=sample_weight).labels_

    def predict(self, X: Data) -> Integers:
        """Assign each sample to its most probable class.

        Ties go to the lowest index. On the training data this gives `labels_`. The model keeps no
        training samples.

        Parameters
        ----------
        X : {array-like, data frame} of shape (n_samples, n_features)
            The samples. Features may be numeric or categorical, and may have missing values.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
            The most probable class of each sample.
        """
        return np.asarray(self.predict_proba(X).argmax(axis=1))

    def predict_proba(self, X: Data) -> Floats:
        """Compute the responsibilities: the posterior probability of each class.

        Parameters
        ----------
        X : {array-like, data frame} of shape (n_samples, n_features)
            The samples. Features may be numeric or categorical, and may have missing values.

        Returns
        -------
        responsibilities : ndarray of shape (n_samples, n_classes)
            Each row sums to 1.
        """
        log_likelihoods, probabilities = self._posterior(X)
        if (lost := ~np.isfinite(log_likelihoods)).any():
            raise ValueError(f"Row {lost.argmax()} is too far from every class to assign. Drop it.")
        return probabilities

    def score_samples(self, X: Data) -> Floats:
        """Compute the log-likelihood of each sample.

        Parameters
        ----------
        X : {array-like, data frame} of shape (n_samples, n_features)
            The samples. Features may be numeric or categorical, and may have missing values.

        Returns
        -------
        log_likelihoods : ndarray of shape (n_samples,)
            The natural logarithm of the likelihood of the values that are not missing.
        """
        return self._posterior(X)[0]

    def score(self, X: Data, y: object = None, sample_weight: Data | None = None) -> float:
        """Compute the mean log-likelihood of the samples.

        Parameters
        ----------
        X : {array-like, data frame} of shape (n_samples, n_features)
            The samples. Features may be numeric or categorical, and may have missing values.
        y : ignored
            Accepted so that the estimator works in a pipeline.
        sample_weight : array-like of shape (n_samples,), default=None
            Non-negative weights. None gives every sample a weight of 1.

        Returns
        -------
        log_likelihood : float
            The weighted mean of `score_samples`. Higher is better.
        """
        total, count = self._log_likelihood(X, sample_weight, "frequency")
        return total / count

    def bic(self, X: Data, sample_weight: Data | None = None) -> float:
        """Compute the Bayesian information criterion.

        Parameters
        ----------
        X : {array-like, data frame} of shape (n_samples, n_features)
            The samples. Features may be numeric or categorical, and may have missing values.
        sample_weight : array-like of shape (n_samples,), default=None
            Non-negative weights, whose meaning is set by `weight_type`.

        Returns
        -------
        bic : float
            `p log(n) - 2 log(L)`, for p free parameters, n samples and the likelihood L. Lower is
            better.
        """
        total, count = self._log_likelihood(X, sample_weight, self.weight_type)
        return bic(self._n_parameters, total, count)

    @property
    @needs_fit
    def candidates_(self) -> Table:
        return Table(self._candidates)

    @property
    @needs_fit
    def probabilities_(self) -> Table:
        names = [
            (self._schema_.names[at], level)
            for at, levels in self._questionnaire.questions.items()
            for level in levels
        ]
        # Rounded, or the prior would print as 1e-09 for an answer that a class never gives.
        return _by_class(("column", "level"), names, self._probabilities.round(6))

    @property
    @needs_fit
    def means_(self) -> Floats:
        return self._means.T

    @property
    @needs_fit
    def gaussians_(self) -> Table:
        columns = [self._schema_.names[at] for at in self._numeric]
        names = [(column, each) for column in columns for each in ("mean", "deviation")]
        values = np.stack([self._means, np.sqrt(self._variances)], axis=1)
        return _by_class(("column", "statistic"), names, values.reshape(-1, self.n_classes_))

    @property
    def _questionnaire(self) -> Questionnaire:
        bins, ticks = vars(self).get("_bins", {}), vars(self).get("_ticks", [])
        return Questionnaire(self._schema_, self._scales, bins, ticks, self._numeric)

    @property
    def _classes(self) -> Classes:
        return Classes(self.weights_, self._probabilities, self._means, self._variances)

    def _best_run(self, answers: Answers, margins: Margins, k: int) -> Run[Classes]:
        random, prior = check_random_state(self.random_state), margins.prior(k)

        def runs(starts: list[Classes], steps: int) -> list[Run[Classes]]:
            endings = answers.em_each(starts, prior, steps, self.tol)
            return [Run(Classes(*each[0]), *each[1:]) for each in endings]

        starts = [margins.start(k, random) for _ in range(self.n_init if k > 1 else 1)]
        short = runs(starts, min(_SHORT_RUN, self.max_iter))
        # Rounded, so that starts which have reached one optimum keep their order.
        short.sort(key=lambda run: -round(run.lower_bound, 9))
        best = short[: math.ceil(_GOING_ON * len(short))]
        if self.max_iter <= _SHORT_RUN:
            return likeliest(best)
        long = runs([run.model for run in best], self.max_iter - _SHORT_RUN)
        return likeliest([*map(Run.followed_by, best, long)])

    def _adopt(self, chosen: Candidate[Classes]) -> None:
        run = chosen.run
        assert run is not None
        order = np.argsort(-run.model.weights.round(9), kind="stable")
        estimates = (np.ascontiguousarray(each[..., order]) for each in run.model)
        self.weights_, self._probabilities, self._means, self._variances = estimates
        self.n_classes_, self._n_parameters = chosen.count, chosen.entries["parameters"]
        self.lower_bounds_, self.n_iter_ = run.history, len(run.history)
        self.converged_ = run.converged
        run.warn_unless_converged(self.max_iter)

    def _read(self, X: Data) -> Encoded:
        rows = read_like(X, self._schema_, self, must_know=lambda _: self.handle_unknown == "auto")
        return self._questionnaire.encode(rows)

    @needs_fit
    def _posterior(self, X: Data) -> tuple[Floats, Floats]:
        table = self._read(X)
        size = 8 * len(table.codes) * self.n_classes_
        require_memory(size, "The matrix of probabilities", "Pass X in parts.")
        return self._engine.answers(table, None).posterior(self._classes)

    def _log_likelihood(
        self, X: Data, sample_weight: Data | None, weight_type: str
    ) -> tuple[float, float]:
        each = self.score_samples(X)
        return _total(each, read_counts(sample_weight, len(each), weight_type))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.categorical = True
        return tags


def _total(values: Floats, weights: Floats | None) -> tuple[float, float]:
    """Their weighted sum, and that of the weights."""
    if weights is None:
        return float(values.sum()), len(values)
    return float((values[weights > 0] * weights[weights > 0]).sum()), float(weights.sum())


def _judged(
    run: Run[Classes], answers: Answers, weights: Floats | None, each_class: int
) -> Candidate[Classes]:
    k = len(run.model.weights)
    log_likelihoods, probabilities = answers.posterior(run.model)
    total, count = _total(log_likelihoods, weights)
    doubt, _ = _total(special.entr(probabilities).sum(axis=1), weights)
    size = k * each_class - 1
    entries = {
        "n_classes": k,
        "log_likelihood": total,
        "parameters": size,
        "bic": (criterion := bic(size, total, count)),
        "aic3": 3 * size - 2 * total,
        "entropy": 1 - doubt / (count * math.log(k)) if k > 1 else math.nan,
        "smallest_class": float(run.model.weights.min()),
    }
    return Candidate(k, run, criterion, entries)


def _by_class(headings: tuple[str, str], names: list[tuple[Any, Any]], values: Floats) -> Table:
    labels = {
        heading: np.fromiter((each[at] for each in names), object, len(names))
        for at, heading in enumerate(headings)
    }
    return Table(labels | {f"class {at}": own for at, own in enumerate(values.T)})
