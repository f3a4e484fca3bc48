"""Extra trees, AdaBoost.R2 and isolation forests."""

import numpy as np
import pandas as pd
import pytest
import sklearn.ensemble
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.datasets import load_diabetes
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_score

import bosket
from samples import grades, mixed_problems, weights_for

MODELS = [
    bosket.ExtraTreesClassifier(3),
    bosket.ExtraTreesRegressor(3, min_samples_leaf=2),
    bosket.ExtraTreesRegressor(2, criterion="absolute_error", bootstrap=True),
    bosket.AdaBoostRegressor(n_estimators=4),
    bosket.AdaBoostRegressor(n_estimators=3, loss="square", learning_rate=0.5),
    bosket.AdaBoostRegressor(n_estimators=3, loss="exponential"),
    bosket.IsolationForest(n_estimators=3, contamination=0.2),
    bosket.IsolationForest(n_estimators=3, max_samples=0.5, max_features=0.5, bootstrap=True),
]


@settings(max_examples=settings.default.max_examples * 2 // 5)
@given(mixed_problems((20, 60)), st.sampled_from(MODELS), st.data())
def test_the_twin_agrees(problem, model, data):
    (X, score), model = problem, clone(model).set_params(random_state=0)
    y, weights = grades(score) if is_classifier(model) else score, data.draw(weights_for(len(X)))
    assume(weights is None or np.count_nonzero(weights) >= 4)
    report = bosket.crosscheck(model.fit(X, y, weights), X, y, sample_weight=weights)
    assume(report.agree is not None)
    assert report.agree, report
    assert report.facts, report


@pytest.mark.parametrize("name", ["ExtraTreesRegressor", "AdaBoostRegressor"])
def test_it_is_as_accurate_as_scikit_learns(name):
    X, y = load_diabetes(return_X_y=True)
    ours, theirs = (
        cross_val_score(getattr(package, name)(n_estimators=50, random_state=0), X, y).mean()
        for package in (bosket, sklearn.ensemble)
    )
    assert ours == pytest.approx(theirs, abs=0.03)


@pytest.mark.parametrize("member", [None, LinearRegression()])
def test_each_stage_is_the_weighted_median_so_far(member):
    X, y = load_diabetes(return_X_y=True)
    model = bosket.AdaBoostRegressor(member, n_estimators=5, random_state=0).fit(X, y)
    answers = np.column_stack([each.predict(X) for each in model])
    for count, found in enumerate(model.staged_predict(X), 1):
        own, weights = answers[:, :count], model.estimator_weights_[:count]
        assert ((own < found[:, None]) @ weights < weights.sum() / 2).all()
        assert ((own <= found[:, None]) @ weights >= weights.sum() / 2).all()
    assert count > 2
    assert_array_equal(found, model.predict(X))


def test_isolation_scores_are_scikit_learns_but_for_chance():
    X = np.random.default_rng(0).standard_t(3, size=(1000, 3))
    model = bosket.IsolationForest(n_estimators=600, random_state=0).fit(X)
    theirs = sklearn.ensemble.IsolationForest(n_estimators=600, random_state=0).fit(X)
    assert np.abs(model.score_samples(X) - theirs.score_samples(X)).mean() < 0.006
    assert_allclose(clone(model).fit(sparse.csr_array(X)).score_samples(X), model.score_samples(X))


def test_a_rare_level_is_unusual_though_most_trees_never_drew_it():
    random = np.random.default_rng(0)
    X = pd.DataFrame(
        {"x": random.normal(size=5000), "kind": random.choice(["a", "b"], 5000, p=[0.9, 0.1])}
    )
    X.loc[0] = 0.0, "c"
    new = pd.DataFrame({"x": 0.0, "kind": ["a", "c"]})
    usual, rare = bosket.IsolationForest(random_state=0).fit(X).score_samples(new)
    assert rare < usual - 0.08


def test_rows_that_are_all_alike_are_no_outliers():
    assert (bosket.IsolationForest().fit_predict(np.ones((300, 2))) == 1).all()


def test_contamination_is_the_share_of_outliers():
    X = np.random.default_rng(0).normal(size=(1000, 2))
    assert (bosket.IsolationForest(contamination=0.05).fit_predict(X) == -1).sum() == 50


def test_constraints_by_name_survive_a_file(tmp_path):
    X = pd.DataFrame(np.random.default_rng(0).random((50, 2)), columns=["income", "amount"])
    model = bosket.DecisionTreeRegressor(monotonic_cst=pd.Series({"amount": -1, "income": 1}))
    bosket.save(model.fit(X, X["income"] - X["amount"]), tmp_path / "tree")
    assert bosket.load(tmp_path / "tree").monotonic_cst == {"amount": -1, "income": 1}


def test_contamination_is_a_share_of_the_weight():
    X = np.random.default_rng(0).normal(size=(300, 2))
    X[200:] += 50
    model = bosket.IsolationForest(contamination=0.1, random_state=0)
    model.fit(X, sample_weight=np.arange(300) < 200)
    assert np.sum(model.predict(X[:200]) == -1) == 20


def test_a_median_gives_nothing_to_a_column_without_effect_on_the_row():
    X = np.random.default_rng(0).random((300, 3))
    y = np.where(X[:, 0] > 0.5, X[:, 1], X[:, 2])
    model = bosket.AdaBoostRegressor(n_estimators=9, random_state=0).fit(X, y)
    values = model.shap_values(X)
    weights = model.estimator_weights_ / model.estimator_weights_.sum()
    of_mean = sum(w * tree.shap_values(X) for w, tree in zip(weights, model, strict=True))
    np.testing.assert_allclose(values.sum(axis=1) + model.expected_value_, model.predict(X))
    shares = (values - of_mean) / abs(of_mean)
    np.testing.assert_allclose(shares, shares[:, :1].repeat(3, axis=1), atol=1e-6)
