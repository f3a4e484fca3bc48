import io

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import bosket
from samples import survey

LEVELS = [0, 0.05, 0.5, 0.9, 1]


@pytest.mark.parametrize("name", ["RandomForestRegressor", "ExtraTreesRegressor"])
@pytest.mark.parametrize(
    "params", [{}, {"max_depth": 1}, {"max_leaf_nodes": 6}, {"ccp_alpha": 0.3}], ids=str
)
def test_they_are_the_twins(name, params):
    X, score = survey(160)
    weights = np.random.default_rng(0).gamma(2, 1, 160)
    ours, twin = (
        getattr(package, name)(3, random_state=0, **params).fit(X, score, weights)
        for package in (bosket, bosket.reference)
    )
    assert_allclose(ours.predict_quantiles(X[:30], LEVELS), twin.predict_quantiles(X[:30], LEVELS))


def test_a_leaf_gives_the_quantiles_of_its_rows():
    X, y = np.arange(100)[:, None] % 2, np.random.default_rng(0).exponential(size=100)
    model = bosket.RandomForestRegressor(2, bootstrap=False).fit(X, y)
    assert_array_equal(
        model.predict_quantiles([[1]], LEVELS)[0],
        np.quantile(y[1::2], LEVELS, method="inverted_cdf"),
    )
    assert model.predict_quantiles(X, 0.5).shape == (100,)


@pytest.mark.parametrize("columns", [1, 6])
@pytest.mark.parametrize("params", [{}, {"min_samples_leaf": 30}, {"max_depth": 3}], ids=str)
def test_intervals_cover_what_they_say(columns, params):
    random = np.random.default_rng(0)
    X = random.random((4000, columns))
    y = 3 * X[:, 0] + (0.2 + X[:, 0]) * random.exponential(size=4000)
    model = bosket.RandomForestRegressor(random_state=0, **params).fit(X[:2000], y[:2000])
    below = (y[2000:, None] <= model.predict_quantiles(X[2000:], [0.05, 0.5, 0.95])).mean(axis=0)
    assert (abs(below - [0.05, 0.5, 0.95]) < [0.025, 0.055, 0.025]).all(), below  # 3 deviations


def test_a_file_has_the_targets_only_on_request():
    X, score = survey(100)
    model = bosket.RandomForestRegressor(2, min_samples_leaf=5).fit(X, score)
    with pytest.warns(UserWarning, match="RandomForestRegressor.predict_quantiles will not work"):
        bosket.save(model, bare := io.BytesIO())
    with pytest.raises(ValueError, match="training_rows=True"):
        bosket.load(io.BytesIO(bare.getvalue())).predict_quantiles(X, 0.5)
    bosket.save(model, whole := io.BytesIO(), training_rows=True)
    whole.seek(0)
    assert_array_equal(
        bosket.load(whole).predict_quantiles(X, 0.5), model.predict_quantiles(X, 0.5)
    )


@pytest.mark.parametrize("q", [95, [[0.5]], np.nan])
def test_bad_levels(q):
    with pytest.raises(ValueError, match="q must be"):
        bosket.RandomForestRegressor(1).fit([[0]], [0]).predict_quantiles([[0]], q)


@pytest.mark.parametrize("case", ["monotonic", "weighted"])
def test_intervals_hold_under_constraints_and_weights(case):
    random = np.random.default_rng(0)
    X = random.normal(size=(4000, 4))
    y, weights = 3 * X[:, 0] + random.normal(size=4000), random.exponential(size=2000)
    model = bosket.RandomForestRegressor(random_state=0)
    model.set_params(monotonic_cst=[1, 0, 0, 0] if case == "monotonic" else None)
    model.fit(X[:2000], y[:2000], weights if case == "weighted" else None)
    low, high = model.predict_quantiles(X[2000:], [0.05, 0.95]).T
    assert np.mean((low <= y[2000:]) & (y[2000:] <= high)) == pytest.approx(0.9, abs=0.035)


def test_clipped_leaves_give_their_targets():
    X, y = np.arange(40.0)[:, None], np.arange(40.0) + 9 * (np.arange(40) % 3)
    ours, twin = (
        package.RandomForestRegressor(3, monotonic_cst=[1], random_state=0).fit(X, y)
        for package in (bosket, bosket.reference)
    )
    assert_array_equal(ours.predict_quantiles(X, LEVELS), twin.predict_quantiles(X, LEVELS))
    assert np.isin(ours.predict_quantiles(X, LEVELS), y).all()


def test_small_leaves_without_a_bootstrap_are_refused():
    X, score = survey(200)
    with pytest.raises(ValueError, match="bootstrap=True"):
        bosket.RandomForestRegressor(2, bootstrap=False).fit(X, score).predict_quantiles(X, 0.5)
