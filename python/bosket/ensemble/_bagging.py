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


def draw_columns(model: Bagged, batch: Batch, *, replace: bool) -> list[Integers]:
    """Those of each new member, which the model adds to its `estimators_features_`."""
    usable, wanted, bags = model._schema_.usable, model.max_features, model._engine.bags(batch.plan)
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
        """The ensemble asks for `sample_weight` if its member does, as in scikit-learn."""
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
        columns = draw_columns(self, batch, replace=self.bootstrap_features)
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
    """The joint answer of classifiers that are each fitted on drawn rows (Breiman 1996).

    bosket's own trees are grown side by side on one ranking of the table, which may hold strings
    and missing values. Any other estimator gets X as it is.

    Parameters
    ----------
    estimator : classifier, default=None
        None is a `DecisionTreeClassifier` that breaks ties at random.
    n_estimators : int, default=10
    max_samples : int or float, default=None
        How many rows to draw: a number, a share of the total weight, or None for as many as X has.
    max_features : int or float, default=1.0
        How many columns to draw for each member.
    bootstrap, bootstrap_features : bool, default=True and False
        Whether rows, and columns, are drawn with replacement.
    oob_score : bool, default=False
        Score each row by the members that have not seen it.
    warm_start : bool, default=False
        Keep the members of the last fit, and add more.
    n_jobs : int, default=None
        The number of threads; None uses all cores. For an estimator that is not one of bosket's
        trees it is the number of joblib's workers, as in scikit-learn.
    random_state : int or RandomState, default=None
    verbose : int, default=0
    voting : {"soft", "hard"}, default="soft"
        Whether the probabilities are the mean of the members', or the shares of their votes. A
        member without `predict_proba` always votes.
    categorical_features : list of names, positions or booleans, default=None
        Further columns that bosket's trees treat as nominal. None takes the estimator's.
    handle_unknown : {"auto", "missing"}, default="auto"
        A level that the training table lacked is missing. With "auto", a batch in which nine in ten
        of a column's values are unseen is an error.

    Attributes
    ----------
    classes_, n_classes_, estimator_, estimators_, estimators_samples_, estimators_features_
        As in scikit-learn.
    oob_score_ : float
        With `oob_score`, the accuracy on each row of the members that have not seen it.
    oob_decision_function_ : ndarray of shape (n_samples, n_classes)
        Their probabilities; NaN for a row that is in every bag.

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
        """The mean of the members' decision functions."""
        if any(len(member.classes_) < self.n_classes_ for member in self.estimators_):
            raise ValueError("A member has not seen every class. Use predict_proba instead.")
        rows = self._reader.rows(X)
        pairs = zip(self.estimators_, self.estimators_features_, strict=True)
        total = sum(member.decision_function(take(rows, None, own)) for member, own in pairs)
        return np.asarray(total / len(self.estimators_))


class BaggingRegressor(Bagging, Regressor):
    """The mean of regressors that are each fitted on drawn rows.

    Parameters
    ----------
    estimator : regressor, default=None
        None is a `DecisionTreeRegressor` that breaks ties at random. The
        other parameters are those of `BaggingClassifier`, less `voting`.

    Attributes
    ----------
    estimator_, estimators_, estimators_samples_, estimators_features_
        As in scikit-learn.
    oob_score_ : float
        With `oob_score`, R squared on each row of the members that have not seen it.
    oob_prediction_ : ndarray of shape (n_samples,)
        Their predictions; NaN for a row that is in every bag.

    Examples
    --------
    >>> BaggingRegressor(random_state=0).fit([[0], [9]] * 20, [1, 5] * 20).predict([[8]]).tolist()
    [5.0]
    """

    _tree_type = DecisionTreeRegressor
