"""What the public methods of classifiers, regressors and isolation forests share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags

from bosket._data import NUMERIC
from bosket._estimator import Estimator, needs_fit
from bosket._table import Table
from bosket._typing import Booleans, Data, Floats
from bosket.tree import _shapley, _sql
from bosket.tree._sql import DialectName


def score_of(model: Estimator, X: Data, y: Data, sample_weight: Data | None) -> float:
    predicted, reader = model.predict(X), model._reader
    target, weights = reader.weighted_truth(y, sample_weight, len(predicted))
    return float(target.score(predicted, weights))


def for_tables(tags: Tags, *, sparse: bool, several_outputs: bool) -> Tags:
    tags.input_tags.allow_nan = tags.input_tags.categorical = True
    tags.input_tags.sparse, tags.target_tags.multi_output = sparse, several_outputs
    if tags.classifier_tags:
        tags.classifier_tags.multi_label = several_outputs
    return tags


def categorical_mask(model: Estimator) -> Booleans | None:
    mask = np.asarray(model._schema_.kinds != NUMERIC)
    return mask if mask.any() else None


@needs_fit
def _read_and_answer(model: Estimator, X: Data) -> Floats:
    answers: Floats = model._answers(model._reader.rows(X))
    return answers


def answers_to(model: Estimator, X: Data) -> Floats:
    answers: Floats | None = model._answers_at_once(X)
    return _read_and_answer(model, X) if answers is None else answers


def reasons_for(model: Estimator, X: Data, place: int, sign: int, top: int) -> Table:
    reader = model._reader
    trees, rows, given = model._sum(), reader.rows(X), reader.rows(X, model._schema_)
    return _shapley.reasons(trees, rows, given, place, sign, top)


def sklearn_of(model: Estimator, feature_names: Sequence[str] | None) -> BaseEstimator:
    from bosket.tree._sklearn import to_sklearn  # which is slow to import

    return to_sklearn(model, model._sum().named(feature_names))


def onnx_of(model: Estimator, feature_names: Sequence[str] | None, output: int) -> Any:
    from bosket.tree._onnx import to_onnx  # an extra

    return to_onnx(model._sum().named(feature_names).of_output(output))


def sql_of(
    model: Estimator,
    feature_names: Sequence[str] | None,
    output: int,
    probability_of: Any,
    dialect: DialectName | None,
) -> str:
    return _sql.to_sql(model._sum().named(feature_names).of_output(output), probability_of, dialect)
