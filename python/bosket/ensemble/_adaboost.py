import math
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from bosket._data import read_weights
from bosket._estimator import fits, needs_fit
from bosket._job import steps
from bosket._parameters import Rule, real
from bosket._random import draw_seed
from bosket._typing import Data, Floats, RandomStateLike, Rows
from bosket.ensemble._ensemble import ESTIMATOR, Ensemble
from bosket.tree import _flat
from bosket.tree._cart import DecisionTreeClassifier
from bosket.tree._supervised import Classifier, Training

# No row's share of the weight falls below this, so that a later member can still notice it.
LEAST_SHARE = float(np.finfo(np.float64).eps)


class AdaBoostClassifier(Ensemble, Classifier):
    """Boosting by SAMME (Zhu, Zou, Rosset and Hastie 2009), which for two classes is AdaBoost.

    Each member is fitted with more weight on the rows that the one before got wrong, and votes with
    a weight that grows with its accuracy. Boosting ends early at a member without errors, or at one
    no better than chance. bosket's own trees all use one ranking of the table, which may hold
    strings and missing values. Any other estimator gets X as it is.

    Parameters
    ----------
    estimator : classifier that takes `sample_weight`, default=None
        None is `DecisionTreeClassifier(max_depth=1)`. C4.5, CHAID and ID3 get weights with the
        total that their `weight_type` gives `sample_weight`.
    n_estimators : int, default=50
        The most members.
    learning_rate : float, default=1.0
        Multiplies each member's weight.
    random_state : int or RandomState, default=None
        For members that are random.
    categorical_features : list of names, positions or booleans, default=None
        Further columns that bosket's trees treat as nominal. None takes the estimator's.
    handle_unknown : {"auto", "missing"}, default="auto"
        A level that the training table lacked is missing. With "auto", a batch in which nine in ten
        of a column's values are unseen is an error.
    n_jobs : int, default=None
        The number of threads for bosket's trees. None uses all cores.

    Attributes
    ----------
    classes_, n_classes_, estimator_, estimators_, feature_importances_
        As in scikit-learn.
    estimator_weights_, estimator_errors_ : ndarray of shape (n_estimators,)
        Each member's weight and weighted error; 0 and 1 beyond the last member.

    Examples
    --------
    >>> X, y = [[1], [2], [3], [4], [5], [6]], ["out", "out", "in", "in", "out", "out"]
    >>> model = AdaBoostClassifier(n_estimators=3).fit(X, y)
    >>> [round(score, 2) for score in model.staged_score(X, y)]
    [0.67, 0.67, 1.0]
    """

    _rules: ClassVar[Mapping[str, Rule]] = {
        **Ensemble._rules,
        "estimator": ESTIMATOR,
        "learning_rate": real(0, 1e100, ends="(]"),
    }

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_estimators: int = 50,
        learning_rate: float = 1.0,
        random_state: RandomStateLike = None,
        categorical_features: Data | None = None,
        handle_unknown: str = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.random_state = random_state
        self.categorical_features = categorical_features
        self.handle_unknown = handle_unknown
        self.n_jobs = n_jobs

    @fits
    def fit(self, X: Data, y: Data, sample_weight: Data | None = None) -> Self:
        """Fit the members one after another, starting from `sample_weight`."""
        self._start()
        if not has_fit_parameter(self.estimator_, "sample_weight"):
            raise ValueError(
                f"estimator must take sample_weight, and {self.estimator_!r} does not."
            )
        training, weights = self._read_training(X, y, sample_weight)
        self.estimators_ = []
        self.estimator_weights_ = np.zeros(self.n_estimators)
        self.estimator_errors_ = np.ones(self.n_estimators)
        self._boost(
            training,
            np.ones(training.size) if weights is None else weights,
            draw_seed(self.random_state),
        )
        if not self.estimators_:
            raise ValueError("The estimator is no better than chance here, and cannot be boosted.")
        return self

    @needs_fit
    def decision_function(self, X: Data) -> Floats:
        """Each class's margin in the weighted vote; for two classes, that of the second."""
        return self._margins(self._vote_shares(self._read(X)))

    def staged_decision_function(self, X: Data) -> Iterator[Floats]:
        """`decision_function` after each member."""
        return map(self._margins, self._staged_shares(X))

    def staged_predict_proba(self, X: Data) -> Iterator[Floats]:
        """`predict_proba` after each member."""
        return map(self._probabilities, self._staged_shares(X))

    def staged_predict(self, X: Data) -> Iterator[NDArray[Any]]:
        """`predict` after each member."""
        return map(self._decide, self.staged_predict_proba(X))

    def staged_score(self, X: Data, y: Data, sample_weight: Data | None = None) -> Iterator[float]:
        """The accuracy after each member."""
        check_is_fitted(self)
        target = self._read_truth(y, self._read(X).shape[0])
        given = read_weights(sample_weight, len(target.values))
        weights = ~target.missing * (1.0 if given is None else given)
        return (target.score(each, weights) for each in self.staged_predict(X))

    @property
    @needs_fit
    def feature_importances_(self) -> Floats:
        each = [member.feature_importances_ for member in self.estimators_]
        return np.asarray(_flat.shares(self.estimator_weights_[: len(each)]) @ each)

    def _template(self) -> Any:
        if self.estimator is not None:
            return self.estimator
        return DecisionTreeClassifier(max_depth=1)

    def _boost(self, training: Training, weights: Floats, key: int) -> None:
        classes, total = self.n_classes_, float(weights.sum())
        shares, least = weights / weights.sum(), np.where(weights > 0, LEAST_SHARE, 0)
        own_class = np.arange(training.size) * classes + training.target.values[:, 0]
        for at in steps(type(self).__name__, "boosting", self.n_estimators):
            shares = np.maximum(shares, least)
            self.estimators_.append(self._fit_member(training, shares, total, key, at))
            right = self._sum_answers(training.rows, votes=True, members=[at]).take(own_class)
            error = np.sum(shares * (1 - right)) / shares.sum()
            if error <= 0:
                self.estimator_weights_[at], self.estimator_errors_[at] = 1, 0
                break
            if error >= 1 - 1 / classes - 1e-12:
                self.estimators_.pop()
                break
            say = self.learning_rate * (math.log((1 - error) / error) + math.log(classes - 1))
            self.estimator_weights_[at], self.estimator_errors_[at] = say, error
            # Lowering the rows that are right, and not raising the others, cannot overflow.
            shares *= right * math.exp(-say) + (1 - right)
            shares /= shares.sum()

    def _fit_member(
        self, training: Training, shares: Floats, total: float, key: int, at: int
    ) -> Any:
        template = self.estimator_
        if not self._has_own_trees:
            labels = training.target.labels()
            return self._seeded_copy(key, at).fit(
                training.rows, labels, sample_weight=shares.copy()
            )
        weights = template._weigh(training, shares * total if template._weight_type else shares)
        return self._adopt(template._grown(training, weights, (key + at) % 2**64), training)

    def _vote_shares(self, rows: Rows) -> Floats:
        says = self.estimator_weights_[: len(self.estimators_)]
        return np.asarray(self._sum_answers(rows, votes=True, weights=says) / says.sum())

    def _staged_shares(self, X: Data) -> Iterator[Floats]:
        check_is_fitted(self)
        rows = self._read(X)

        def stages() -> Iterator[Floats]:
            votes: Any = 0
            for at, total in enumerate(np.cumsum(self.estimator_weights_[: len(self.estimators_)])):
                with self._job():
                    votes += self.estimator_weights_[at] * self._sum_answers(
                        rows, votes=True, members=[at]
                    )
                yield votes / total

        return stages()

    def _margins(self, shares: Floats) -> Floats:
        margins = shares - (1 - shares) / max(self.n_classes_ - 1, 1)
        return np.asarray(margins[:, 1] - margins[:, 0] if self.n_classes_ == 2 else margins)

    def _probabilities(self, shares: Floats) -> Floats:
        """The softmax of the margins over K - 1, in which only the multiple of a share counts."""
        odds = np.exp(shares * self.n_classes_ / max(self.n_classes_ - 1, 1) ** 2)
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))

    def _answers(self, rows: Rows) -> Floats:
        return self._probabilities(self._vote_shares(rows))
