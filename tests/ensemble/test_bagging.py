"""Bagging and boosting, over bosket's trees and over other estimators."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import config_context
from sklearn import ensemble as peer
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_breast_cancer, load_diabetes, load_wine
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.linear_model import LinearRegression, RidgeClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import ExtraTreeClassifier

import bosket
from bosket import AdaBoostClassifier, BaggingClassifier, BaggingRegressor
from samples import grades, survey

TREES = [
    bosket.ID3Classifier(max_depth=2),
    bosket.C45Classifier(),
    bosket.CHAIDClassifier(max_depth=2, min_samples_split=20, min_samples_leaf=5, n_bins=4),
    bosket.DecisionTreeClassifier(max_depth=3, class_weight="balanced", max_features=3),
]
every_tree = pytest.mark.parametrize("tree", TREES, ids=lambda tree: type(tree).__name__)


@every_tree
@pytest.mark.parametrize(
    "params",
    [
        {"voting": "hard"},
        {"max_features": 4, "bootstrap_features": True},
        {"max_features": 0.7, "bootstrap": False, "max_samples": 70},
    ],
    ids=str,
)
@pytest.mark.filterwarnings("ignore:Without replacement")
def test_bagging_agrees_with_its_twin(tree, params):
    X, score = survey(120)
    model = BaggingClassifier(tree, 3, random_state=0, **params)
    y, weights = grades(score), np.arange(120) % 4
    report = bosket.crosscheck(model.fit(X, y, weights), X, y, sample_weight=weights)
    assert report.agree, report
    assert report.facts, report


@every_tree
def test_boosting_agrees_with_its_twin(tree):
    X, score = survey(120)
    model = AdaBoostClassifier(tree, n_estimators=4, random_state=0)
    y, weights = grades(score), np.arange(120) % 4
    report = bosket.crosscheck(model.fit(X, y, weights), X, y, sample_weight=weights)
    assert report.agree, report
    assert report.facts, report


@pytest.mark.parametrize("tree", TREES[1:3], ids=lambda tree: type(tree).__name__)
def test_a_member_is_the_tree_of_its_own_rows_and_columns(tree):
    X, score = survey(400)
    X["town"], X["trade"] = X["town"].astype("category"), X["trade"].astype("category")
    y = grades(score)
    model = BaggingClassifier(tree, 3, max_features=4, random_state=0).fit(X, y)
    for member, rows, columns in zip(
        model, model.estimators_samples_, model.estimators_features_, strict=True
    ):
        alone = clone(tree).fit(X.iloc[rows, columns], y[rows])
        assert_allclose(member.predict_proba(X), alone.predict_proba(X))
    assert_allclose(model.predict_proba(X), np.mean([m.predict_proba(X) for m in model], axis=0))


@pytest.mark.parametrize("ensemble", [BaggingClassifier, AdaBoostClassifier])
def test_the_table_is_ranked_once(ensemble, monkeypatch):
    rank, calls = bosket._core.RankedTable, []
    monkeypatch.setattr(bosket._core, "RankedTable", lambda *a: calls.append(a) or rank(*a))
    X, score = survey(300)
    assert len(ensemble(bosket.C45Classifier(), n_estimators=5).fit(X, grades(score))) == 5
    assert len(calls) == 1


@pytest.mark.parametrize("ensemble", [BaggingClassifier, AdaBoostClassifier])
def test_many_c45_trees_beat_one(ensemble):
    (X, score), (new, new_score) = survey(1000), survey(3000, seed=1)
    tree = bosket.C45Classifier()
    one, many = (
        model.fit(X, score > 5.5).score(new, new_score > 5.5)
        for model in (tree, ensemble(tree, n_estimators=30, random_state=0))
    )
    assert many > one + 0.005


@pytest.mark.parametrize(
    "estimator", [KNeighborsClassifier(), GaussianNB(), ExtraTreeClassifier(), RidgeClassifier()]
)
def test_bagging_over_other_classifiers(estimator):
    X, y = load_wine(return_X_y=True, as_frame=True)
    X, y = (X - X.mean()) / X.std(), np.array(["c", "a", "b"])[y]
    model = BaggingClassifier(estimator, 25, max_features=8, oob_score=True, random_state=0)
    assert clone(model).fit(X, y).oob_score_ == model.fit(X, y).oob_score_ > 0.9
    assert_allclose(model.predict_proba(X).sum(axis=1), 1)
    assert hasattr(model, "decision_function") == hasattr(estimator, "decision_function")
    assert_array_equal(model.fit(pl.from_pandas(X), y).predict(pl.from_pandas(X))[:3], y[:3])


def test_a_bagged_pipeline_gets_the_frame_as_it_is():
    X, y = survey(300, gaps=0)
    encoder = make_column_transformer((OneHotEncoder(), ["town"]), ("passthrough", ["age"]))
    model = BaggingRegressor(make_pipeline(encoder, LinearRegression()), random_state=0).fit(X, y)
    assert_allclose(model.predict(X), np.mean([member.predict(X) for member in model], axis=0))
    table = model.importances(X, y)
    assert set(table["column"][table["importance"] > 0]) == {"age", "town"}


def test_importances_of_c45_and_of_sparse_rows():
    X, score = survey(1000)
    y = grades(score)
    model = BaggingClassifier(bosket.C45Classifier(), random_state=0).fit(X, y)
    assert model.importances(X, y)["column"][0] == "age"
    X, y = load_diabetes(return_X_y=True)
    for estimator in (None, LinearRegression(tol=1e-12)):
        model = BaggingRegressor(estimator, 3, random_state=0).fit(X, y)
        tables = model.importances(X, y), model.importances(sparse.csr_array(X), y)
        assert_allclose(*(table["importance"] for table in tables))


def test_a_member_that_lacks_a_class():
    X, y = np.arange(30.0)[:, None], np.repeat([0, 1, 2], [1, 14, 15])
    model = BaggingClassifier(KNeighborsClassifier(1), 20, random_state=0).fit(X, y)
    assert min(len(member.classes_) for member in model) == 2
    assert_array_equal(model.predict(X[3::5]), y[3::5])


@pytest.mark.parametrize("bootstrap", [True, False])
def test_a_row_of_weight_zero_is_never_drawn(bootstrap):
    X, y = load_wine(return_X_y=True)
    model = BaggingClassifier(bootstrap=bootstrap).fit(X, y, np.arange(len(y)) % 2)
    assert (np.concatenate(model.estimators_samples_) % 2).all()


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (BaggingClassifier(LinearRegression()), "cannot use"),
        (BaggingClassifier(bosket.C45Classifier(confidence=2)), "confidence"),
        (BaggingClassifier(max_features=99), "max_features"),
        (BaggingClassifier(max_samples=999, bootstrap=False), "max_samples"),
        (BaggingClassifier(oob_score=True, bootstrap=False), "oob_score"),
        (AdaBoostClassifier(KNeighborsClassifier()), "sample_weight"),
    ],
)
def test_settings_that_cannot_work_are_named(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(*load_wine(return_X_y=True))


@pytest.mark.parametrize("estimator", [None, GaussianNB()])
@pytest.mark.parametrize("loader", [load_breast_cancer, load_wine])
def test_boosting_is_scikit_learns(loader, estimator):
    X, y = loader(return_X_y=True)
    X, weights = X.astype(np.float32).astype(float), np.random.default_rng(0).uniform(1, 2, len(y))
    ours, theirs = (
        method(estimator, n_estimators=12, learning_rate=0.7, random_state=0).fit(X, y, weights)
        for method in (AdaBoostClassifier, peer.AdaBoostClassifier)
    )
    assert_allclose(ours.estimator_weights_, theirs.estimator_weights_)
    assert_allclose(ours.estimator_errors_, theirs.estimator_errors_)
    for method in ("predict", "predict_proba", "decision_function"):
        assert_allclose(getattr(ours, method)(X), getattr(theirs, method)(X), atol=1e-12)
        staged = [list(getattr(model, f"staged_{method}")(X)) for model in (ours, theirs)]
        assert_allclose(*staged, atol=1e-12)
    assert_allclose(*([*model.staged_score(X, y, weights)] for model in (ours, theirs)))


@pytest.mark.parametrize("rate", [8, 1e4, 1e100])
def test_weights_never_overflow(rate):
    X, y = np.arange(100.0)[:, None], (np.arange(100) >= 50) ^ (np.arange(100) % 25 == 10)
    model = AdaBoostClassifier(n_estimators=60, learning_rate=rate).fit(X, y)
    assert len(model) == 60
    assert np.isfinite(model.estimator_weights_).all()
    assert_allclose(model.predict_proba(X).sum(axis=1), 1)


def test_boosting_ends_at_a_perfect_member_and_refuses_a_useless_one():
    model = AdaBoostClassifier().fit([[0], [1]], ["a", "b"])
    assert (len(model), *model.estimator_weights_[:2]) == (1, 1, 0)
    with pytest.raises(ValueError, match="chance"):
        model.fit([[0], [0]], ["a", "b"])


def test_trees_that_count_weights_as_rows_get_enough_of_them():
    X, y, counts = [["a"], ["a"], ["b"], ["b"]], [0, 1, 0, 1], [400, 100, 100, 400]
    model = BaggingClassifier(bosket.CHAIDClassifier(weight_type="frequency"), random_state=0).fit(
        X, y, counts
    )
    assert model.score(X, y, counts) == 0.8
    X, score = survey(300)
    boosted = AdaBoostClassifier(bosket.C45Classifier(), n_estimators=2)
    plain = clone(boosted).fit(X, score > 6).predict(X)
    assert_array_equal(boosted.fit(X, score > 6, np.full(300, 2.0**-9)).predict(X), plain)


def test_mixed_lists_and_gaps_in_y_reach_the_members():
    X, y = [[row / 7, "a"] for row in range(100)], [row > 50 for row in range(100)]
    model = BaggingClassifier(make_pipeline(bosket.C45Classifier()), 3, random_state=0).fit(X, y)
    assert model.predict([[0.01, "a"], [99.5, "a"]]).tolist() == [False, True]
    gappy = [None, *y[1:]]
    with pytest.warns(UserWarning, match="1 of 100 rows have no target"):
        assert (
            model.set_params(estimator=bosket.C45Classifier()).fit(X, gappy).score(X, gappy) > 0.95
        )
    assert model.n_missing_targets_ == 1


def test_weights_that_cannot_act_bring_a_warning():
    with pytest.warns(UserWarning, match="no effect"):
        BaggingClassifier(bootstrap=False).fit([[0], [1]], [0, 1], [1, 100])


@pytest.mark.parametrize("asker", ["member", "ensemble", "nobody"])
def test_weights_are_routed_if_the_member_or_the_ensemble_asks(asker):
    X, y = load_wine(return_X_y=True)
    weights = (y > 0) * 1.0
    with config_context(enable_metadata_routing=True):
        model = BaggingClassifier(ExtraTreeClassifier(), 3, random_state=0)
        if asker == "nobody":
            with pytest.raises(UnsetMetadataPassedError):
                make_pipeline(model).fit(X, y, sample_weight=weights)
            return
        (model.estimator if asker == "member" else model).set_fit_request(sample_weight=True)
        routed = make_pipeline(clone(model)).fit(X, y, sample_weight=weights)
    assert set(routed.predict(X)) == {1, 2}
