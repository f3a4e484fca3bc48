"""Fitted models on Dask collections."""

import copy
import functools
from collections.abc import Callable
from typing import Any, Literal, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_classifier, is_regressor
from sklearn.utils.validation import check_is_fitted

from bosket._estimator import Estimator
from bosket._parameters import choices
from bosket._typing import Data
from bosket.density import HDBSCAN
from bosket.distributed import _graph as graph
from bosket.distributed._graph import Lazy, Partition
from bosket.distributed._order import pinned_if_shuffled
from bosket.tree._training import classes_of

Model = TypeVar("Model", bound=Estimator)

Method: TypeAlias = Literal["predict", "predict_proba", "transform", "score_samples", "apply"]


def predict(model: Any, X: Data, *, method: Method = "predict", n_jobs: int | None = None) -> Any:
    """Apply any fitted bosket model to a Dask collection, lazily.

    Parameters
    ----------
    model : estimator
        The fitted model. It is sent to the workers as it is now.
    X : {Dask array, Dask data frame} of shape (n_samples, n_features)
        The samples. If it comes from a shuffle or a join, it is computed once now, and the result
        raises an error if the samples then come in another order.
    method : {"predict", "predict_proba", "transform", "score_samples", "apply"}, default="predict"
        The method of the model to call.
    n_jobs : int, default=None
        The number of threads of each task. None is one, as Dask runs a task on each core.

    Returns
    -------
    result : Dask array
        The method's result, with one chunk for each partition of X.

    Examples
    --------
    >>> import bosket, dask.array as da
    >>> model = bosket.DecisionTreeClassifier().fit([[1], [9]], ["ash", "oak"])
    >>> predict(model, da.arange(0, 12, 3, chunks=2)[:, None]).compute().tolist()
    ['ash', 'ash', 'oak', 'oak']
    """
    choices(Method).check("method", method)
    check_is_fitted(model)
    graph.require_table(X)
    if not hasattr(model, method):
        raise ValueError(f"{type(model).__name__} has no method {method}.")
    if graph.is_lazy(getattr(model, "components_", None)):  # it is spread over the workers too
        return model.predict(X)
    return lazy_answers(model, method, X, pinned_if_shuffled(graph.partitions(X)), n_jobs)


def lazy_answers(model: Any, method: str, X: Data, parts: list[Lazy], n_jobs: int | None) -> Any:
    """For these partitions of X."""
    model = model.to_local() if hasattr(model, "to_local") else copy.copy(model)
    none = _no_answers(model, method)
    answer, sent = functools.partial(_answer, method, none), graph.constant(model)
    answers = [
        graph.call(answer, sent, part, n_jobs=n_jobs, partition=at) for at, part in enumerate(parts)
    ]
    return graph.as_array(answers, graph.stated_sizes(X, answers), none.dtype, *none.shape[1:])


def _answer(method: str, none: NDArray[Any], model: Any, part: Partition) -> NDArray[Any]:
    return np.asarray(getattr(model, method)(part), none.dtype) if part.shape[0] else none


def _no_answers(model: Any, method: str) -> NDArray[Any]:
    """What the method would give for no rows: Dask wants the type and the width in advance."""
    outputs = getattr(model, "n_outputs_", 1)
    if method == "predict":
        dtype = np.dtype(np.float64 if is_regressor(model) else np.int64)
        dtype = np.result_type(*classes_of(model)) if is_classifier(model) else dtype
        return np.empty((0, outputs) if outputs > 1 else 0, dtype)
    if method == "predict_proba":
        if outputs > 1:
            raise ValueError("On Dask, predict_proba needs a model of one output.")
        if is_classifier(model):
            return np.empty((0, len(model.classes_)))
        if isinstance(model, HDBSCAN):
            return np.empty((0, len(model.cluster_persistence_)))
        return np.empty((0, len(model.weights_) + bool(getattr(model, "noise", False))))
    if method == "apply":
        return np.empty((0, len(model)) if hasattr(model, "estimators_") else 0, np.intp)
    return np.empty((0, model._n_features_out) if method == "transform" else 0)


def local_copy(model: Estimator, cls: type[Model]) -> Model:
    """A fitted model as bosket's ordinary class, without its lazy `labels_`."""
    check_is_fitted(model)
    local = object.__new__(cls)
    local.__dict__ = {name: value for name, value in vars(model).items() if name != "labels_"}
    return local


def lazy_on_dask(method: Method) -> Callable[..., Any]:
    """A method that is lazy on a Dask collection, and the ordinary one on other data."""

    def answer(self: Estimator, X: Data) -> Any:
        if graph.is_lazy(X):
            return predict(self, X, method=method, n_jobs=self.n_jobs)
        return getattr(self.to_local(), method)(X)

    answer.__name__ = method
    answer.__doc__ = f"""Call the ordinary model's `{method}`, lazily on a Dask collection.

    Parameters
    ----------
    X : {{Dask collection, array-like}} of shape (n_samples, n_features)
        The samples.

    Returns
    -------
    result : Dask array or ndarray
        What `{method}` gives; a lazy Dask array if X is a Dask collection.
    """
    return answer
