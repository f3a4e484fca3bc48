"""What a notebook does to any estimator: complete its names, show it, and pickle it."""

import inspect
import pickle
import re

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.utils import estimator_html_repr

import bosket
from bosket import distributed
from bosket._distance import METRIC
from catalog import ESTIMATORS, build, every_estimator, learnt, make
from samples import blobs


def assert_shows(model):
    assert {"fit", *model.get_params(deep=False), *learnt(model)} <= set(dir(model))
    assert type(model).__name__ in estimator_html_repr(model)


def assert_shows_and_pickles(model, X=None):
    copy = pickle.loads(pickle.dumps(model))
    assert_shows(model)
    assert dir(copy) == dir(model)
    if X is not None:
        assert_array_equal(copy.predict(X), model.predict(X))


@pytest.mark.parametrize("module", [bosket, bosket.reference], ids=["core", "twin"])
@every_estimator
def test_fitted_or_not(name, module):
    model, X, y = make(name, n=60)
    model = getattr(module, name)(**model.get_params(deep=False))
    assert_shows_and_pickles(model)
    assert_shows_and_pickles(model.fit(X, y), X)


@pytest.mark.parametrize("name", [name for name in distributed.__all__ if name in ESTIMATORS])
def test_on_dask(name):
    model, X, y = make(name)
    model = getattr(distributed, name)(**model.get_params(deep=False))
    assert_shows_and_pickles(model)
    assert_shows_and_pickles(model.fit(da.from_array(X, (60, -1)), y), X)
    if hasattr(model, "to_local"):
        assert_shows_and_pickles(model.to_local(), X)


@every_estimator
def test_invalid_parameters_wait_for_fit(name):
    model, X, y = make(name, n=60)
    for each in (clone(model), model.fit(X, y)):
        for key, value in each.get_params(deep=False).items():
            for invalid in ("nonsense", None):
                setattr(each, key, invalid)
                assert_shows(each)
            setattr(each, key, value)


@pytest.mark.parametrize("name", ["RandomForestRegressor", "BaggingClassifier"])
def test_an_ensemble_with_dropped_members(name):
    model, X, y = make(name)
    model.fit(X, y).estimators_.pop()
    assert_shows(model)


def quoted_names(text):
    return re.findall(r"""["']([a-z0-9_]+)["']""", text)


def documented_metrics(name):
    """Those that its docstring lists, or else all."""
    docstring = inspect.getdoc(getattr(bosket, name))
    if other := re.search(r"^.*\bmetric,.*\n +As for `(\w+)`", docstring, re.MULTILINE):
        return documented_metrics(other[1])
    if listed := re.search(r"^metric : \{(.*?)\}", docstring, re.MULTILINE):
        return quoted_names(listed[1])
    return quoted_names(METRIC.description)


@pytest.mark.parametrize(
    ("name", "metric"),
    [
        (name, metric)
        for name in ESTIMATORS
        if "metric" in build(name).get_params()
        for metric in documented_metrics(name)
    ],
)
def test_every_documented_metric(name, metric):
    X = (blobs(45)[0] + 5) / 40  # positive, and coordinates in degrees or radians
    X = cdist(X, X) if metric == "precomputed" else X
    if metric == "correlation":  # which two columns leave no room for
        X = np.c_[X, X.prod(axis=1), np.ones(45)]
    if metric in ("jaccard", "dice", "hamming"):
        flips = np.random.default_rng(0).random((45, 30)) < 0.1
        X = (np.eye(3, dtype=bool)[np.arange(45) % 3].repeat(10, axis=1) ^ flips).astype(float)
    more = {"linkage": "average"} if name == "AgglomerativeClustering" else {}
    model = build(name, metric=metric, **more).fit(X)
    assert_array_equal(model.predict(X), model.labels_)
    assert_shows_and_pickles(model, X)
