from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import KW_ONLY, replace
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from bosket._data import CATEGORICAL_FEATURES
from bosket._estimator import Estimator, fits, needs_fit, parameters
from bosket._job import steps
from bosket._memory import require_memory
from bosket._parameters import CHOICE, N_JOBS, RANDOM_STATE, integer, real
from bosket._random import draw_seed
from bosket._state import learnt
from bosket._typing import Data, Floats, HandleUnknown, RandomStateLike, Rows
from bosket.ensemble._engines import BoostingEngine, CoreBoosting, Plan
from bosket.ensemble._members import (
    ESTIMATOR,
    SEQUENCE_OF_MEMBERS,
    Members,
    OtherEstimators,
    Trees,
    checked_copy,
    tags_for,
    without_untested_levels,
)
from bosket.tree import _flat
from bosket.tree._cart import DecisionTreeClassifier, DecisionTreeRegressor
from bosket.tree._classifier import Classifier
from bosket.tree._decisions import ROUNDING, decide
from bosket.tree._regressor import Regressor
from bosket.tree._sum import TreeSum
from bosket.tree._training import Reader, Training, take
from bosket.tree._tree import Tree


@parameters
class AdaBoost(Estimator):
    estimator: Annotated[Any, ESTIMATOR] = None
    _: KW_ONLY
    n_estimators: Annotated[int, integer(1)] = 50
    learning_rate: Annotated[float, real(0, 1e100, ends="(]")] = 1.0
    random_state: Annotated[RandomStateLike, RANDOM_STATE] = None
    categorical_features: Annotated[Data | None, CATEGORICAL_FEATURES] = None
    handle_unknown: Annotated[HandleUnknown, CHOICE] = "auto"
    n_jobs: Annotated[int | None, N_JOBS] = None

    _engine: ClassVar[BoostingEngine] = CoreBoosting()

    estimator_: BaseEstimator = learnt()
    estimators_: list[BaseEstimator] = learnt()
    estimator_weights_: Floats = learnt()
    estimator_errors_: Floats = learnt()

    @fits
    def fit(self, X: Data, y: Data, sample_weight: Data | None = None) -> Self:
        """Fit the members one after another.

        Parameters
        ----------
        X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
            The training samples. For bosket's trees, features may be categorical and may have
            missing values.
        y : array-like of shape (n_samples,)
            The class labels or numeric targets.
        sample_weight : array-like of shape (n_samples,), default=None
            The non-negative weights from which boosting starts. None weighs all alike.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        template = self._default_member() if self.estimator is None else self.estimator
        self.estimator_, self.estimators_ = checked_copy(template, self), []
        training, given = self._reader.training(X, y, sample_weight)
        weights = np.ones(training.size) if given is None else given
        rounds = steps(type(self).__name__, "boosting", self.n_estimators)
        if not (kept := [*self._boost(training, weights, rounds, draw_seed(self.random_state))]):
            raise ValueError("The estimator is no better than chance here, and cannot be boosted.")
        self.estimators_ = self.estimators_[: len(kept)]
        padded = kept + [(0.0, 1.0)] * (self.n_estimators - len(kept))
        self.estimator_weights_, self.estimator_errors_ = np.array(padded, float).T.copy()
        if isinstance(members := self._members, Trees):
            members.drop_untested_levels()
        return self

    def staged_score(self, X: Data, y: Data, sample_weight: Data | None = None) -> Iterator[float]:
        """Compute `score` after each boosting iteration, for instance to detect overfitting.

        Parameters
        ----------
        X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
            The samples. The columns of a data frame are matched by name.
        y : array-like of shape (n_samples,)
            The true targets.
        sample_weight : array-like of shape (n_samples,), default=None
            Non-negative weights. None gives every sample a weight of 1.

        Returns
        -------
        scores : iterator of float
            The accuracy, or R^2, of the members so far.
        """
        check_is_fitted(self)
        count = self._reader.rows(X).shape[0]
        target, weights = self._reader.weighted_truth(y, sample_weight, count)
        return (target.score(each, weights) for each in self.staged_predict(X))

    @property
    @needs_fit
    def feature_importances_(self) -> Floats:
        each = [member.feature_importances_ for member in self.estimators_]
        return np.asarray(_flat.shares(self._alphas) @ each)

    __len__, __bool__, __getitem__ = SEQUENCE_OF_MEMBERS
    _without_unused_text = without_untested_levels

    def __sklearn_tags__(self) -> Tags:
        return tags_for(super().__sklearn_tags__(), self.estimator)

    @property
    def _members(self) -> Trees | OtherEstimators:
        return Members.of(self, self._engine)

    @property
    def _reader(self) -> Reader:
        return self._members.reader()

    @property
    def _alphas(self) -> Floats:
        return self.estimator_weights_[: len(self.estimators_)]

    def _answers_at_once(self, X: Data) -> None:
        return None

    def _grown(self, training: Training, weights: Floats, key: int, at: int) -> Tree:
        part = training.predictors
        settings = self.estimator_._settings(part, len(part.schema))
        tree = self._engine.grow(part, weights, own := (key + at) % 2**64, settings)
        member = Trees(self, self._engine).holding(training.placed(tree), training)
        return Trees.seeded([member], [own])[0]

    @abstractmethod
    def _default_member(self) -> Tree: ...

    @abstractmethod
    def _boost(
        self, training: Training, weights: Floats, rounds: Iterator[int], key: int
    ) -> Iterator[tuple[float, float]]:
        """Append the members, and give the weight and the error of each that is kept."""


@parameters
class AdaBoostClassifier(AdaBoost, Classifier):
    """Boosting by SAMME, which for two classes is AdaBoost.

    Each member is fitted with more weight on the samples that the previous one misclassified. With
    the weighted error e and K classes, its vote has the weight

        learning_rate * (log((1 - e) / e) + log(K - 1))

    Boosting ends early at a member without errors, or at one no better than chance. For bosket's
    own trees, X may hold categorical features and missing values. Any other estimator gets X as it
    was passed.

    Parameters
    ----------
    estimator : classifier, default=None
        The weak learner, which must take `sample_weight`. None is
        `DecisionTreeClassifier(max_depth=1)`. C4.5, CHAID and ID3 get weights with the total that
        their `weight_type` gives `sample_weight`.
    n_estimators : int, default=50
        The maximum number of boosting iterations.
    learning_rate : float, default=1.0
        Multiplies each member's weight. Lower values need more members.
    random_state : int or RandomState, default=None
        Seeds the members that are random. Pass an int for reproducible results.
    categorical_features : list of str, int or bool, default=None
        Further features that bosket's trees treat as nominal, given by name, by index or as a mask.
        None takes those of `estimator`.
    handle_unknown : {"auto", "missing"}, default="auto"
        A category that was not seen in training is treated as a missing value. With "auto", a batch
        of 20 samples or more is an error if 90% of a feature's values in it are unseen.
    n_jobs : int, default=None
        The number of threads for bosket's trees. None uses all cores.

    Attributes
    ----------
    estimator_ : estimator
        The unfitted estimator of which the members are copies.
    estimators_ : list of estimators
        The fitted members.
    estimator_weights_ : ndarray of shape (n_estimators,)
        The weight of each member; 0 beyond the last one.
    estimator_errors_ : ndarray of shape (n_estimators,)
        The weighted error of each member; 1 beyond the last one.
    feature_importances_ : ndarray of shape (n_features,)
        The weighted mean of the members' feature importances.
    classes_ : ndarray of shape (n_classes,)
        The class labels, sorted.
    n_classes_ : int
        The number of classes.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those features, if X had names that are all strings.

    See Also
    --------
    AdaBoostRegressor : Boosting for regression.
    BaggingClassifier : Bagging of any classifier.

    References
    ----------
    Freund, Y. and Schapire, R. E. (1997). A decision-theoretic generalization of on-line learning
    and an application to boosting. Journal of Computer and System Sciences, 55(1).

    Zhu, J., Zou, H., Rosset, S. and Hastie, T. (2009). Multi-class AdaBoost. Statistics and Its
    Interface, 2(3).

    Examples
    --------
    >>> X, y = [[1], [2], [3], [4], [5], [6]], ["out", "out", "in", "in", "out", "out"]
    >>> model = AdaBoostClassifier(n_estimators=3).fit(X, y)
    >>> [round(score, 2) for score in model.staged_score(X, y)]
    [0.67, 0.67, 1.0]
    """

    classes_: NDArray[Any] = learnt()
    n_classes_: int = learnt()

    @needs_fit
    def decision_function(self, X: Data) -> Floats:
        """Compute each class's margin in the weighted vote.

        Parameters
        ----------
        X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
            The samples. The columns of a data frame are matched by name.

        Returns
        -------
        margins : ndarray of shape (n_samples, n_classes) or (n_samples,)
            `s - (1 - s) / (n_classes - 1)`, where s is the class's fraction of the vote. For two
            classes, the margin of `classes_[1]` minus that of `classes_[0]`.
        """
        return self._margins(self._vote_shares(self._reader.rows(X)))

    def staged_decision_function(self, X: Data) -> Iterator[Floats]:
        """Compute `decision_function` after each boosting iteration.

        Parameters
        ----------
        X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
            The samples. The columns of a data frame are matched by name.

        Returns
        -------
        margins : iterator of ndarray
            The margins of the members so far.
        """
        return (self._margins(votes / total) for votes, total in self._staged_votes(X))

    def staged_predict_proba(self, X: Data) -> Iterator[Floats]:
        """Compute `predict_proba` after each boosting iteration.

        Parameters
        ----------
        X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
            The samples. The columns of a data frame are matched by name.

        Returns
        -------
        probabilities : iterator of ndarray of shape (n_samples, n_classes)
            The class probabilities of the members so far.
        """
        return (self._probabilities(votes / total) for votes, total in self._staged_votes(X))

    def staged_predict(self, X: Data) -> Iterator[NDArray[Any]]:
        """Compute `predict` after each boosting iteration.

        Parameters
        ----------
        X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
            The samples. The columns of a data frame are matched by name.

        Returns
        -------
        y : iterator of ndarray of shape (n_samples,)
            The predictions of the members so far.
        """
        stages = self._staged_votes(X)
        return (decide(votes, [self.classes_], ROUNDING * total) for votes, total in stages)

    def _default_member(self) -> Tree:
        return DecisionTreeClassifier(max_depth=1)

    def _boost(
        self, training: Training, weights: Floats, rounds: Iterator[int], key: int
    ) -> Iterator[tuple[float, float]]:
        if not has_fit_parameter(self.estimator_, "sample_weight"):
            raise ValueError(
                f"estimator must take sample_weight, and {self.estimator_!r} does not."
            )
        own_class = np.arange(training.size) * self.n_classes_ + training.target.values[:, 0]
        total = float(weights.sum())

        def fit_member(at: int, shares: Floats) -> Floats:
            self.estimators_.append(self._fit_member(training, shares, total, key, at))
            votes = self._members.sum_answers(training.rows, votes=True, members=[at])
            return np.asarray(votes.take(own_class))

        return self._engine.samme(fit_member, rounds, weights, self.n_classes_, self.learning_rate)

    def _fit_member(
        self, training: Training, shares: Floats, total: float, key: int, at: int
    ) -> BaseEstimator:
        if isinstance(members := self._members, OtherEstimators):
            member = members.seeded_copy(key, at)
            member.fit(training.rows, training.target.labels(), sample_weight=shares.copy())
            return member
        return self._grown(training, self._row_weights(training, shares, total), key, at)

    def _row_weights(self, training: Training, shares: Floats, total: float) -> Floats:
        """Those that a tree is grown with."""
        scaled = shares * total if self._reader.weight_type else shares
        return np.asarray(self.estimator_._weigh(training, scaled))

    def _vote_shares(self, rows: Rows) -> Floats:
        alphas = self._alphas
        return np.asarray(
            self._members.sum_answers(rows, votes=True, weights=alphas) / alphas.sum()
        )

    def _staged_votes(self, X: Data) -> Iterator[tuple[Floats, float]]:
        """The weighted votes so far, in an array that the next stage reuses, and their total."""
        check_is_fitted(self)
        rows, members, alphas = self._reader.rows(X), self._members, self._alphas

        def stages() -> Iterator[tuple[Floats, float]]:
            votes = np.zeros((rows.shape[0], self.n_classes_))
            for at, total in enumerate(np.cumsum(alphas).tolist()):
                with self._job():
                    own = alphas[at : at + 1]
                    votes += members.sum_answers(rows, votes=True, members=[at], weights=own)
                yield votes, total

        return stages()

    def _margins(self, shares: Floats) -> Floats:
        margins = shares - (1 - shares) / max(self.n_classes_ - 1, 1)
        return np.asarray(margins[:, 1] - margins[:, 0] if self.n_classes_ == 2 else margins)

    @property
    def _logit_scale(self) -> float:
        """In the softmax of the margins over K - 1, only this multiple of a share counts."""
        return self.n_classes_ / max(self.n_classes_ - 1, 1) ** 2

    def _probabilities(self, shares: Floats) -> Floats:
        odds = np.exp(shares * self._logit_scale)
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))

    def _answers(self, rows: Rows) -> Floats:
        return self._probabilities(self._vote_shares(rows))

    def _sum(self) -> TreeSum:
        trees = self._members.as_sum(self._alphas, votes=True)
        return replace(trees, combination="samme", scale=self._logit_scale)


@parameters
class AdaBoostRegressor(AdaBoost, Regressor):
    """Boosting for regression, by AdaBoost.R2.

    Each member is fitted on a bootstrap sample that favours the samples with large errors so far.
    The prediction is the weighted median of the members. Boosting ends early at a member without
    errors, or at one whose mean loss reaches 1/2.

    A median is not a sum over trees. So `shap_values` are those of the members' weighted mean, and
    the median's difference from it is divided among the features in proportion to those.

    Parameters
    ----------
    estimator : regressor, default=None
        The weak learner. None is `DecisionTreeRegressor(max_depth=3)`.
    n_estimators : int, default=50
        The maximum number of boosting iterations.
    learning_rate : float, default=1.0
        Multiplies each member's weight. Lower values need more members.
    random_state : int or RandomState, default=None
        Seeds the bootstrap samples and the members. Pass an int for reproducible results.
    categorical_features : list of str, int or bool, default=None
        Further features that bosket's trees treat as nominal, given by name, by index or as a mask.
        None takes those of `estimator`.
    handle_unknown : {"auto", "missing"}, default="auto"
        A category that was not seen in training is treated as a missing value. With "auto", a batch
        of 20 samples or more is an error if 90% of a feature's values in it are unseen.
    n_jobs : int, default=None
        The number of threads for bosket's trees. None uses all cores.
    loss : {"linear", "square", "exponential"}, default="linear"
        The loss of a sample whose absolute error is the fraction r of the largest: `r`, `r^2` or
        `1 - exp(-r)`.

    Attributes
    ----------
    estimator_ : estimator
        The unfitted estimator of which the members are copies.
    estimators_ : list of estimators
        The fitted members.
    estimator_weights_ : ndarray of shape (n_estimators,)
        The weight of each member; 0 beyond the last one.
    estimator_errors_ : ndarray of shape (n_estimators,)
        The weighted mean loss of each member; 1 beyond the last one.
    feature_importances_ : ndarray of shape (n_features,)
        The weighted mean of the members' feature importances.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those features, if X had names that are all strings.

    See Also
    --------
    AdaBoostClassifier : Boosting for classification.
    BaggingRegressor : Bagging of any regressor.

    References
    ----------
    Drucker, H. (1997). Improving regressors using boosting techniques. International Conference on
    Machine Learning (ICML).

    Examples
    --------
    >>> model = AdaBoostRegressor(random_state=0).fit([[0], [9]] * 20, [1, 5] * 20)
    >>> model.predict([[8]]).tolist()
    [5.0]
    """

    _: KW_ONLY
    loss: Annotated[Literal["linear", "square", "exponential"], CHOICE] = "linear"

    def staged_predict(self, X: Data) -> Iterator[Floats]:
        """Compute `predict` after each boosting iteration.

        Parameters
        ----------
        X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
            The samples. The columns of a data frame are matched by name.

        Returns
        -------
        y : iterator of ndarray of shape (n_samples,)
            The predictions of the members so far.
        """
        check_is_fitted(self)
        rows = self._reader.rows(X)

        def stage(count: int) -> Floats:
            with self._job():
                return self._members.medians(rows, self._alphas[:count])[:, 0]

        return map(stage, range(1, len(self.estimators_) + 1))

    def _default_member(self) -> Tree:
        return DecisionTreeRegressor(max_depth=3)

    def _boost(
        self, training: Training, weights: Floats, rounds: Iterator[int], key: int
    ) -> Iterator[tuple[float, float]]:
        members, y = self._members, training.target.labels()
        draws = self._draw_count(training, weights)

        def fit_member(at: int, shares: Floats) -> Floats:
            drawn = self._engine.bags(Plan(key, len(y), draws, True, shares)).rows_of(at)
            if isinstance(members, OtherEstimators):
                member = members.seeded_copy(key, at)
                member.fit(take(training.rows, drawn), y[drawn])
            else:
                member = self._grown(
                    training, np.bincount(drawn, minlength=len(y)).astype(float), key, at
                )
            self.estimators_.append(member)
            answers = members.sum_answers(training.rows, votes=False, members=[at])
            return np.asarray(np.abs(answers[:, 0] - y))

        return self._engine.r2(fit_member, rounds, weights, self.loss, self.learning_rate)

    def _draw_count(self, training: Training, weights: Floats | None) -> int:
        """CHAID counts weights as rows."""
        count = training.size
        if weights is not None and self._reader.weight_type:
            count = max(count, round(weights.sum()))
        require_memory(4.0 * count, f"Drawing {count:,} rows", "Use weight_type='relative'.")
        return count

    def _answers(self, rows: Rows) -> Floats:
        return self._members.medians(rows, self._alphas)

    def _sum(self) -> TreeSum:
        return replace(self._members.as_sum(self._alphas), combination="median")
