"""Every estimator that bosket exports, with data that suit it.

A new estimator joins the tests of tests/promises by being exported. Where the defaults of `Case` do
not suit it, its family's `cases.py` says so in a dict named CASES.
"""

import inspect
import runpy
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_equal
from scipy import sparse
from sklearn.base import BaseEstimator, is_classifier, is_regressor

import bosket
from case import Case

ESTIMATORS = [
    name
    for name in bosket.__all__
    if inspect.isclass(cls := getattr(bosket, name))
    and issubclass(cls, BaseEstimator)
    and name != "Prepare"  # it predicts nothing; see tests/prepare
]


def _collect_cases():
    cases = dict.fromkeys(ESTIMATORS, Case())
    for path in sorted(Path(__file__).parent.glob("*/cases.py")):
        cases |= runpy.run_path(path)["CASES"]
    return cases


CASES = _collect_cases()


def build(name, **params):
    model = getattr(bosket, name)(**CASES[name].params | params)
    return model.set_params(random_state=0) if "random_state" in model.get_params() else model


def target_for(model, group):
    if is_regressor(model):
        return np.random.default_rng(1).normal(group, 0.3)
    return group if is_classifier(model) else None


def make(name, n=180, **params):
    """An unfitted estimator, n rows that suit it, and their target (None for a clusterer)."""
    model = build(name, **params)
    X, group = CASES[name].data(n)
    return model, X, target_for(model, group)


# Those whose case is a plain array of numbers.
NUMERIC = [name for name in ESTIMATORS if isinstance(make(name)[1], np.ndarray)]


def estimators_where(condition):
    return pytest.mark.parametrize("name", [name for name in ESTIMATORS if condition(build(name))])


every_estimator = pytest.mark.parametrize("name", ESTIMATORS)


def learnt(model):
    return [name for name in vars(model) if name.endswith("_") and not name.startswith("_")]


def results(model, X):
    """The numbers that a fitted model has learnt, and what it says about X."""
    found = {name: getattr(model, name) for name in learnt(model) if name != "feature_names_in_"}
    found = {
        name: value.toarray() if sparse.issparse(value) else value
        for name, value in found.items()
        if isinstance(value, np.ndarray | int | float) or sparse.issparse(value)
    }
    methods = [name for name in ("predict", "predict_proba") if hasattr(model, name)]
    return found | {name: getattr(model, name)(X) for name in methods}


def assert_same_results(model, other, X, X_other=None):
    assert_equal(results(model, X), results(other, X if X_other is None else X_other))
