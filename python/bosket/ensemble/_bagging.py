from dataclasses import KW_ONLY
from numbers import Integral
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.metadata_routing import (
    MetadataRouter,
    MethodMapping,
    _raise_for_params,
    get_routing_for_object,
    process_routing,
)
from sklearn.utils.metaestimators import available_if
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import _check_method_params, has_fit_parameter

from bosket._data import CATEGORICAL_FEATURES
from bosket._estimator import continues_fit, needs_fit, parameters
from bosket._job import steps
from bosket._parameters import BOOLEAN, CHOICE, N_JOBS, NONE, RANDOM_STATE, VERBOSE, integer, real
from bosket._random import tree_keys
from bosket._state import learnt
from bosket._typing import Data, Floats, HandleUnknown, Integers, RandomStateLike
from bosket._warn import warn
from bosket.ensemble._bagged import Bagged, Voting
from bosket.ensemble._engines import Batch, Plan
from bosket.ensemble._members import ESTIMATOR, OtherEstimators, Trees, is_own_tree
from bosket.tree._cart import CART, DecisionTreeClassifier, DecisionTreeRegressor, fraction
from bosket.tree._classifier import Classifier
from bosket.tree._decisions import decide
from bosket.tree._regressor import Regressor
from bosket.tree._supervised import answers_to
from bosket.tree._training import Training, classes_of, take


def _fit_other(estimator: Any, training: Training, drawn: Integers, columns: Integers) -> Any:
    X, target = take(training.rows, None, columns), training.target
    y = target.labels() if target.values.shape[1] == 1 else target.values
    metadata = training.metadata or {}
    if has_fit_parameter(estimator, "sample_weight"):
        estimator.fit(X, y, sample_weight=np.bincount(drawn, minlength=len(y)), **metadata)
    else:
        estimator.fit(take(X, drawn), y[drawn], **_check_method_params(X, metadata, drawn))
    return estimator


def draw_columns(model: Bagged, batch: Batch, wanted: float, *, replace: bool) -> list[Integers]:
    """Those of each new member, which the model adds to its `estimators_features_`."""
    usable, bags = model._schema_.usable, model._engine.bags(batch.plan)
    total = len(usable)
    count = int(wanted * (1 if isinstance(wanted, Integral) else total))
    if count > total:
        raise ValueError(f"max_features is {count}, but X has only {total} features.")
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
    handle_unknown: Annotated[HandleUnknown, CHOICE] = "auto"

    _tree_type: ClassVar[type[CART]]

    estimators_features_: list[Integers] = learnt()

    @continues_fit
    def fit(self, X: Data, y: Data, sample_weight: Data | None = None, **params: Any) -> Self:
        """Fit the members of the ensemble.

        Parameters
        ----------
        X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
            The training samples. For bosket's trees, features may be categorical and may have
            missing values.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            The class labels or numeric targets. Only a regressor takes several outputs, if its
            `estimator` does.
        sample_weight : array-like of shape (n_samples,), default=None
            Non-negative weights, in proportion to which the samples are drawn.
        **params : dict
            Metadata for the members' `fit`. It needs scikit-learn's metadata routing to be enabled.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        metadata = self._routed("fit", params)
        sample_weight = metadata.pop("sample_weight", sample_weight)  # under an alias
        if metadata and is_own_tree(self._template()):
            raise TypeError(f"The trees of an ensemble take no {next(iter(metadata))}.")
        return self._fit(X, y, sample_weight, metadata)

    def predict(self, X: Data, **params: Any) -> NDArray[Any]:
        """Predict the target of each sample.

        Parameters
        ----------
        X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
            The samples. The columns of a data frame are matched by name.
        **params : dict
            Metadata for the members' predictions. It needs scikit-learn's metadata routing to be
            enabled.

        Returns
        -------
        y : ndarray of shape (n_samples,) or (n_samples, n_outputs)
            The most probable class, the first on ties, or the mean of the members' predictions.
        """
        answers = self._answers_with(X, "predict", params) if params else answers_to(self, X)
        return decide(answers, classes_of(self))

    def get_metadata_routing(self) -> Any:
        """Get the routing of metadata to the members. The ensemble asks for what they do.

        Returns
        -------
        routing : MetadataRouter
            The routing, for scikit-learn's meta-estimators.
        """
        request = get_routing_for_object(super().get_metadata_routing())
        wanted = get_routing_for_object(self.estimator).consumes("fit", ["sample_weight"])
        if wanted and request.fit.requests["sample_weight"] is None:
            request.fit.add_request(param="sample_weight", alias=True)
        mapping = MethodMapping()
        for caller, callee in self._callees.items():
            mapping.add(caller=caller, callee=callee)
        router = MetadataRouter(owner=self).add_self_request(request)
        return router.add(estimator=self._template(), method_mapping=mapping)

    @property
    def _callees(self) -> dict[str, str]:
        """The members' method behind each of the ensemble's."""
        return {"fit": "fit", "predict": "predict"}

    def _routed(self, caller: str, params: dict[str, Any]) -> dict[str, Any]:
        """The metadata that the members have requested, under their own names for it."""
        if not params:
            return {}
        _raise_for_params(params, self, caller)
        return dict(process_routing(self, caller, **params).estimator[self._callees[caller]])

    @needs_fit
    def _answers_with(self, X: Data, caller: str, params: dict[str, Any]) -> Floats:
        members = OtherEstimators(self, self._engine, self._routed(caller, params))
        return members.sum_answers(self._reader.rows(X), votes=self._votes) / len(self.estimators_)

    def _template(self) -> BaseEstimator:
        if self.estimator is not None:
            return self.estimator
        return self._tree_type(max_features=1.0)

    def _plan(self, key: int, training: Training, weights: Floats | None) -> Plan:
        if not self.bootstrap and weights is not None and np.ptp(weights[weights > 0]) > 0:
            warn(
                "Without replacement no sample is drawn twice, so sample_weight has less effect "
                "than repeating samples, and no effect if all are drawn. Use bootstrap=True."
            )
        draws = self._draw_count(training.size, weights)
        return Plan(key, training.size, draws, bool(self.bootstrap), weights)

    def _fit_members(self, training: Training, batch: Batch) -> list[BaseEstimator]:
        columns = draw_columns(self, batch, self.max_features, replace=self.bootstrap_features)
        if isinstance(members := self._members, Trees):
            factors = self.estimator_._weigh(training, None)
            batch = batch._replace(columns=np.array(columns), factors=factors)
            settings = self.estimator_._settings(training, len(columns[0]))
            pairs = zip(self._engine.grow_batch(training, batch, settings), columns, strict=True)
            fitted = [members.holding(tree, training, own) for tree, own in pairs]
            return members.seeded(fitted, tree_keys(batch.plan.key, batch.members))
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
    voting: Annotated[Voting, CHOICE] = "soft"

    _tree_type = DecisionTreeClassifier

    classes_: NDArray[Any] = learnt()
    n_classes_: int = learnt()

    def predict_proba(self, X: Data, **params: Any) -> Floats:
        """Predict the class probabilities of each sample.

        Parameters
        ----------
        X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
            The samples. The columns of a data frame are matched by name.
        **params : dict
            Metadata for the members' predictions. It needs scikit-learn's metadata routing to be
            enabled.

        Returns
        -------
        probabilities : ndarray of shape (n_samples, n_classes)
            In the order of `classes_`.
        """
        return self._answers_with(X, "predict_proba", params) if params else answers_to(self, X)

    def predict_log_proba(self, X: Data, **params: Any) -> Floats:
        """Predict the natural logarithms of the class probabilities.

        Parameters
        ----------
        X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
            The samples. The columns of a data frame are matched by name.
        **params : dict
            Metadata for the members' predictions. It needs scikit-learn's metadata routing to be
            enabled.

        Returns
        -------
        log_probabilities : ndarray of shape (n_samples, n_classes)
            In the order of `classes_`.
        """
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X, **params))

    @available_if(lambda self: hasattr(self.estimator, "decision_function"))  # type: ignore[untyped-decorator]
    @needs_fit
    def decision_function(self, X: Data, **params: Any) -> Floats:
        """Average the decision functions of the members.

        Parameters
        ----------
        X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
            The samples. The columns of a data frame are matched by name.
        **params : dict
            Metadata for the members' predictions. It needs scikit-learn's metadata routing to be
            enabled.

        Returns
        -------
        scores : ndarray of shape (n_samples,) or (n_samples, n_classes)
            In the shape that the members give.
        """
        if any(len(member.classes_) < self.n_classes_ for member in self.estimators_):
            raise ValueError("A member has not seen every class. Use predict_proba instead.")
        rows, metadata = self._reader.rows(X), self._routed("decision_function", params)
        total = sum(
            member.decision_function(take(rows, None, own), **metadata)
            for member, own in zip(self.estimators_, self.estimators_features_, strict=True)
        )
        return np.asarray(total / len(self.estimators_))

    @property
    def _callees(self) -> dict[str, str]:
        votes = self._votes or not hasattr(self._template(), "predict_proba")
        callers = "predict", "predict_proba", "predict_log_proba"
        answering = dict.fromkeys(callers, "predict" if votes else "predict_proba")
        return {"fit": "fit", "decision_function": "decision_function", **answering}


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
    _takes_several_outputs = True
