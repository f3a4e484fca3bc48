"""The promises Exact, Repeatable, Weights and New rows."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal, assert_equal
from sklearn.base import clone, is_clusterer, is_regressor
from sklearn.utils.validation import has_fit_parameter
from threadpoolctl import threadpool_limits

import bosket
from catalog import (
    CASES,
    ESTIMATORS,
    NUMERIC,
    assert_same_results,
    build,
    estimators_where,
    every_estimator,
    make,
    results,
)

WEIGHTED = [name for name in ESTIMATORS if has_fit_parameter(build(name), "sample_weight")]


@every_estimator
def test_the_twin_agrees(name):
    model, X, y = make(name)
    report = bosket.crosscheck(model, X, y)
    assert report.agree, report


@pytest.mark.parametrize("name", NUMERIC)
def test_the_twin_agrees_on_timestamps(name):
    model, X, y = make(name)
    report = bosket.crosscheck(model, X + 1.75e9, y)
    assert report.agree, report


@pytest.mark.parametrize("unit", [2.0**-480, 2.0**-30, 2.0**480])
@pytest.mark.parametrize("name", NUMERIC)
def test_the_unit_does_not_matter(name, unit):
    model, X, y = make(name)
    params = model.get_params()
    scaled = clone(model).set_params(
        **{key: params[key] * unit**power for key, power in CASES[name].units.items()}
    )
    assert_array_equal(scaled.fit(X * unit, y).predict(X * unit), model.fit(X, y).predict(X))


@every_estimator
def test_any_number_of_threads_gives_the_same_bits(name):
    model, X, y = make(name, n=5000)
    runs = []
    for threads in (1, 2, 5):
        with threadpool_limits(threads):
            runs.append(results(clone(model).fit(X, y), X))
    assert_equal(runs[1:], [runs[0]] * 2)


@every_estimator
def test_a_second_fit_forgets_the_first(name):
    model, X, y = make(name)
    _, first, first_y = make(name, n=75)
    used = clone(model).fit(first, first_y)
    used.predict(first)
    assert_same_results(used.fit(X, y), model.fit(X, y), X)


@estimators_where(is_clusterer)
def test_predict_returns_the_labels_of_the_training_rows(name):
    model, X, _ = make(name)
    labels = model.fit_predict(X)
    assert_array_equal(model.predict(X), labels)
    assert_array_equal([model.predict(X[row : row + 1])[0] for row in range(20)], labels[:20])


@pytest.mark.parametrize("name", [n for n in WEIGHTED if CASES[n].repeat_params is not None])
def test_an_integer_weight_equals_repeating_the_row(name):
    model, X, y = make(name, **CASES[name].repeat_params)
    weights = np.random.default_rng(0).integers(1, 4, len(X))
    copies = np.repeat(np.arange(len(X)), weights)
    weighted = clone(model).fit(X, y, sample_weight=weights)
    repeated = model.fit(X.take(copies, axis=0), None if y is None else y[copies])
    assert_same = assert_allclose if is_regressor(model) else assert_array_equal
    assert_same(weighted.predict(X), repeated.predict(X))


@pytest.mark.parametrize("name", WEIGHTED)
def test_the_twin_agrees_with_weights(name):
    model, X, y = make(name)
    report = bosket.crosscheck(model, X, y, sample_weight=np.arange(len(X)) % 4)
    assert report.agree, report


@pytest.mark.parametrize("bad", [-1.0, np.nan, np.inf])
@pytest.mark.parametrize("name", WEIGHTED)
def test_bad_weights_are_refused(name, bad):
    model, X, y = make(name)
    with pytest.raises(ValueError, match="sample_weight"):
        model.fit(X, y, sample_weight=np.r_[np.ones(len(X) - 1), bad])
