from dataclasses import KW_ONLY
from numbers import Integral
from typing import Annotated, Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.metaestimators import available_if
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import has_fit_parameter

from bosket._data import CATEGORICAL_FEATURES, HANDLE_UNKNOWN
from bosket._estimator import needs_fit, parameters
from bosket._job import steps
from bosket._parameters import BOOLEAN, N_JOBS, NONE, RANDOM_STATE, VERBOSE, integer, real
from bosket._state import learnt
from bosket._typing import Data, Floats, Integers, RandomStateLike
from bosket._warn import warn
from bosket.ensemble._bagged import VOTING, Bagged
from bosket.ensemble._engines import Batch, Plan
from bosket.ensemble._members import ESTIMATOR, Trees
from bosket.tree._cart import CART, DecisionTreeClassifier, DecisionTreeRegressor, fraction
from bosket.tree._supervised import Classifier, Regressor
from bosket.tree._training import Training, take


def _fit_other(estimator: Any, training: Training, drawn: Integers, columns: Integers) -> Any:
    X, y = take(training.rows, None, columns), training.target.labels()
    if has_fit_parameter(estimator, "sample_weight"):
        return estimator.fit(X, y, sample_weight=np.bincount(drawn, minlength=len(y)))
    return estimator.fit(take(X, drawn), y[drawn])


def draw_columns(model: Bagged, batch: Batch, wanted: float, *, replace: bool) -> list[Integers]:
    """Those of each new member, which the model adds to its `estimators_features_`."""
    usable, bags = model._schema_.usable, model._engine.bags(batch.plan)
    total = len(usable)
    count = int(wanted * (1 if isinstance(wanted, Integral) else total))
    if count > total:
        raise ValueError(f"max_features is {count}, but X has only {total} columns.")
    columns = [
        usable.copy()
        if count == total and not replace
        else usable.take(np.sort(bags.columns_of(member, total, max(count, 1), replace)))
        for member in batch.members
    ]
    model.estimators_features_ = (model.estimators_features_ if batch.members[0] else []) + columns
    return columns


@parameters
class Bagging(Bagged):
    estimator: Annotated[Any, ESTIMATOR] = None
    n_estimators: Annotated[int, integer(1)] = 10
    _: KW_ONLY
    max_samples: Annotated[float | None, NONE | integer(1) | real(0, ends="()")] = None
    max_features: Annotated[float, integer(1) | fraction("(]")] = 1.0
    bootstrap: Annotated[bool, BOOLEAN] = True
    bootstrap_features: Annotated[bool, BOOLEAN] = False
    oob_score: Annotated[bool, BOOLEAN] = False
    warm_start: Annotated[bool, BOOLEAN] = False
    n_jobs: Annotated[int | None, N_JOBS] = None
    random_state: Annotated[RandomStateLike, RANDOM_STATE] = None
    verbose: Annotated[int, VERBOSE] = 0
    categorical_features: Annotated[Data | None, CATEGORICAL_FEATURES] = None
    handle_unknown: Annotated[str, HANDLE_UNKNOWN] = "auto"

    _tree_type: ClassVar[type[CART]]

    estimators_features_: list[Integers] = learnt()

    def get_metadata_routing(self) -> Any:
        """Get the metadata that the ensemble asks for: `sample_weight`, if its member does.

        Returns
        -------
        routing : MetadataRequest
            The request, for scikit-learn's metadata routing.
        """
        request = get_routing_for_object(super().get_metadata_routing())
        wanted = get_routing_for_object(self.estimator).consumes("fit", ["sample_weight"])
        if wanted and request.fit.requests["sample_weight"] is None:
            request.fit.add_request(param="sample_weight", alias=True)
        return request

    def _template(self) -> BaseEstimator:
        if self.estimator is not None:
            return self.estimator
        return self._tree_type(max_features=1.0)

    def _plan(self, key: int, training: Training, weights: Floats | None) -> Plan:
        draws = self._draw_count(training.size, weights)
        positive = np.ones(1) if weights is None else weights[weights > 0]
        if not self.bootstrap and draws >= len(positive) and np.ptp(positive) > 0:
            warn(
                "Every member draws every row once, so sample_weight has no effect. Use "
                "bootstrap=True, or a lower max_samples."
            )
        return Plan(key, training.size, draws, bool(self.bootstrap), weights)

    def _fit_members(self, training: Training, batch: Batch) -> list[BaseEstimator]:
        columns = draw_columns(self, batch, self.max_features, replace=self.bootstrap_features)
        if isinstance(members := self._members, Trees):
            factors = self.estimator_._weigh(training, None)
            batch = batch._replace(columns=np.array(columns), factors=factors)
            settings = self.estimator_._settings(training, len(columns[0]))
            pairs = zip(self._engine.grow_batch(training, batch, settings), columns, strict=True)
            return [members.holding(tree, training, own) for tree, own in pairs]
        bags, numbers = self._engine.bags(batch.plan), batch.members

        def task(at: int) -> Any:
            member = members.seeded_copy(batch.plan.key, numbers[at])
            return delayed(_fit_other)(member, training, bags.rows_of(numbers[at]), columns[at])

        fits = map(task, steps(type(self).__name__, "fitting", len(numbers)))
        return list(Parallel(self.n_jobs)(fits))


@parameters
class BaggingClassifier(Bagging, Classifier):
    """Bootstrap aggregation: classifiers that are fitted on random samples, and then vote.

    bosket's own trees are grown in parallel on one presorted copy of X, which may hold categorical
    features and missing values. Any other estimator gets X as it was passed.

    Parameters
    ----------
    estimator : classifier, default=None
        The estimator of which the members are clones. None is a `DecisionTreeClassifier` that
        breaks ties at random.
    n_estimators : int, default=10
        The number of members.
    max_samples : int or float, default=None
        The number of samples to draw for each member: a count, or a fraction of the total sample
        weight. None is n_samples.
    max_features : int or float, default=1.0
        The number of features to draw for each member: a count, or a fraction of n_features.
    bootstrap : bool, default=True
        Whether samples are drawn with replacement.
    bootstrap_features : bool, default=False
        Whether features are drawn with replacement.
    oob_score : bool, default=False
        Whether to score each sample by the members that have not seen it, which estimates the
        generalisation error. It needs `bootstrap`.
    warm_start : bool, default=False
        Whether another call of `fit` keeps the fitted members, and adds more up to `n_estimators`.
    n_jobs : int, default=None
        For bosket's trees, the number of threads, where None uses all cores. For any other
        estimator, the number of joblib workers, where None is one.
    random_state : int or RandomState, default=None
        Seeds the drawing of samples and features, and the members. Pass an int for reproducible
        results.
    verbose : int, default=0
        If positive, print one line for each fit.
    categorical_features : list of str, int or bool, default=None
        Further features that bosket's trees treat as nominal, given by name, by index or as a mask.
        None takes those of `estimator`.
    handle_unknown : {"auto", "missing"}, default="auto"
        A category that was not seen in training is treated as a missing value. With "auto", a batch
        of 20 samples or more is an error if 90% of a feature's values in it are unseen.
    voting : {"soft", "hard"}, default="soft"
        Whether the class probabilities are the mean of the members' probabilities, or the fractions
        of their votes. A member without `predict_proba` always votes.

    Attributes
    ----------
    estimator_ : estimator
        The unfitted estimator of which the members are copies.
    estimators_ : list of estimators
        The fitted members.
    estimators_samples_ : list of ndarray
        The indices of the samples drawn for each member.
    estimators_features_ : list of ndarray
        The indices of the features drawn for each member.
    classes_ : ndarray of shape (n_classes,)
        The class labels, sorted.
    n_classes_ : int
        The number of classes.
    oob_score_ : float
        The out-of-bag accuracy. Only with `oob_score`.
    oob_decision_function_ : ndarray of shape (n_samples, n_classes)
        The out-of-bag class probabilities; NaN for a sample that every member has seen. Only with
        `oob_score`.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those features, if X had names that are all strings.

    See Also
    --------
    BaggingRegressor : Bagging of any regressor.
    RandomForestClassifier : Bagged trees with random features at each node.
    AdaBoostClassifier : Boosting for classification.

    References
    ----------
    Breiman, L. (1996). Bagging predictors. Machine Learning, 24(2).

    Examples
    --------
    >>> from bosket import C45Classifier
    >>> model = BaggingClassifier(C45Classifier(), random_state=0)
    >>> model.fit([["clay"], ["sand"]] * 20, ["alder", "pine"] * 20).predict([["sand"]]).tolist()
    ['pine']
    """

    _: KW_ONLY
    voting: Annotated[str, VOTING] = "soft"

    _tree_type = DecisionTreeClassifier

    classes_: NDArray[Any] = learnt()
    n_classes_: int = learnt()

    @available_if(lambda self: hasattr(self.estimator, "decision_function"))  # type: ignore[untyped-decorator]
    @needs_fit
    def decision_function(self, X: Data) -> Floats:
        """Average the decision functions of the members.

        Parameters
        ----------
        X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
            The samples. The columns of a data frame are matched by name.

        Returns
        -------
        scores : ndarray of shape (n_samples,) or (n_samples, n_classes)
            In the shape that the members give.
        """
        if any(len(member.classes_) < self.n_classes_ for member in self.estimators_):
            raise ValueError("A member has not seen every class. Use predict_proba instead.")
        rows = self._reader.rows(X)
        pairs = zip(self.estimators_, self.estimators_features_, strict=True)
        total = sum(member.decision_function(take(rows, None, own)) for member, own in pairs)
        return np.asarray(total / len(self.estimators_))


class BaggingRegressor(Bagging, Regressor):
    """Bootstrap aggregation: the mean of regressors that are fitted on random samples.

    bosket's own trees are grown in parallel on one presorted copy of X, which may hold categorical
    features and missing values. Any other estimator gets X as it was passed.

    Parameters
    ----------
    estimator : regressor, default=None
        The estimator of which the members are clones. None is a `DecisionTreeRegressor` that breaks
        ties at random.
    n_estimators : int, default=10
        The number of members.
    max_samples : int or float, default=None
        The number of samples to draw for each member: a count, or a fraction of the total sample
        weight. None is n_samples.
    max_features : int or float, default=1.0
        The number of features to draw for each member: a count, or a fraction of n_features.
    bootstrap : bool, default=True
        Whether samples are drawn with replacement.
    bootstrap_features : bool, default=False
        Whether features are drawn with replacement.
    oob_score : bool, default=False
        Whether to score each sample by the members that have not seen it, which estimates the
        generalisation error. It needs `bootstrap`.
    warm_start : bool, default=False
        Whether another call of `fit` keeps the fitted members, and adds more up to `n_estimators`.
    n_jobs : int, default=None
        For bosket's trees, the number of threads, where None uses all cores. For any other
        estimator, the number of joblib workers, where None is one.
    random_state : int or RandomState, default=None
        Seeds the drawing of samples and features, and the members. Pass an int for reproducible
        results.
    verbose : int, default=0
        If positive, print one line for each fit.
    categorical_features : list of str, int or bool, default=None
        Further features that bosket's trees treat as nominal, given by name, by index or as a mask.
        None takes those of `estimator`.
    handle_unknown : {"auto", "missing"}, default="auto"
        A category that was not seen in training is treated as a missing value. With "auto", a batch
        of 20 samples or more is an error if 90% of a feature's values in it are unseen.

    Attributes
    ----------
    estimator_ : estimator
        The unfitted estimator of which the members are copies.
    estimators_ : list of estimators
        The fitted members.
    estimators_samples_ : list of ndarray
        The indices of the samples drawn for each member.
    estimators_features_ : list of ndarray
        The indices of the features drawn for each member.
    oob_score_ : float
        The out-of-bag R^2. Only with `oob_score`.
    oob_prediction_ : ndarray of shape (n_samples,)
        The out-of-bag predictions; NaN for a sample that every member has seen. Only with
        `oob_score`.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those features, if X had names that are all strings.

    See Also
    --------
    BaggingClassifier : Bagging of any classifier.
    RandomForestRegressor : Bagged regression trees with random features at each node.
    AdaBoostRegressor : Boosting for regression.

    References
    ----------
    Breiman, L. (1996). Bagging predictors. Machine Learning, 24(2).

    Examples
    --------
    >>> BaggingRegressor(random_state=0).fit([[0], [9]] * 20, [1, 5] * 20).predict([[8]]).tolist()
    [5.0]
    """

    _tree_type = DecisionTreeRegressor
