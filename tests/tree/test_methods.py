"""The trees against published results, other libraries and what their definitions imply."""

from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.special import stirling2
from sklearn import tree as peer
from sklearn.datasets import load_breast_cancer, load_diabetes, load_iris

from bosket import (
    BaggingClassifier,
    C45Classifier,
    CHAIDClassifier,
    CHAIDRegressor,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ID3Classifier,
)
from samples import grades, survey

DAYS = pd.DataFrame(
    {
        "outlook": [{"s": "sunny", "o": "overcast", "r": "rain"}[day] for day in "ssorrrossrsoor"],
        "humidity": [85, 90, 86, 96, 80, 70, 65, 95, 70, 80, 70, 90, 75, 91],
        "windy": [day == "t" for day in "ftfffttfffttft"],
    }
)
PLAY = np.array(["yes" if day == "y" else "no" for day in "nnyyynynyyyyyn"])


def test_id3_has_quinlans_gain():
    root = ID3Classifier().fit(DAYS[["outlook", "windy"]], PLAY).to_dict()
    assert (root["column"], root["gain"]) == ("outlook", pytest.approx(0.2467, abs=1e-4))


def test_id3_gives_an_empty_leaf_its_parents_class():
    X = pd.DataFrame({"soil": pd.Categorical(["clay", "loam", "loam"], ["clay", "loam", "peat"])})
    model = ID3Classifier().fit(X, ["alder", "oak", "oak"])
    assert model.get_n_leaves() == 3
    assert model.predict(pd.DataFrame({"soil": ["peat"]})) == ["oak"]


def test_c45_grows_quinlans_tree():
    assert C45Classifier().fit(DAYS, PLAY).to_text().splitlines() == [
        "outlook = overcast: yes (4.0)",
        "outlook = rain",
        "|   windy = False: yes (3.0)",
        "|   windy = True: no (2.0)",
        "outlook = sunny",
        "|   humidity <= 75: yes (2.0)",
        "|   humidity > 75: no (3.0)",
        "",
        "Number of Leaves  : 5",
        "Size of the tree : 8",
    ]


def test_c45_grows_j48s_tree_of_iris():
    rules = C45Classifier().fit(*load_iris(return_X_y=True)).rules()
    assert_array_equal(rules["size"], [50, 48, 3, 3, 46])
    assert rules["rule"][3] == "1.5 < x3 <= 1.7 and x2 > 4.9"


@pytest.mark.parametrize("outlook", [None, "fog"])
def test_c45_shares_out_a_missing_or_unseen_value(outlook):
    day = pd.DataFrame({"outlook": [outlook], "humidity": [90], "windy": [True]})
    assert_allclose(C45Classifier().fit(DAYS, PLAY).predict_proba(day), [[10 / 14, 4 / 14]])


@pytest.mark.parametrize("method", [C45Classifier, DecisionTreeClassifier])
def test_neighbouring_floats_are_told_apart(method):
    X = np.repeat([1.0, np.nextafter(1, 2)], 20)[:, None]
    y = np.repeat([0, 1], 20)
    assert_array_equal(method().fit(X, y).predict(X), y)


@pytest.mark.parametrize("method", [ID3Classifier, C45Classifier, CHAIDClassifier])
def test_rows_without_a_class_are_left_out(method):
    X, score = survey(600)
    y = np.array(["a", "b", "c"], object)[grades(score)]
    y[::5] = None
    known = np.arange(len(y)) % 5 > 0
    with pytest.warns(UserWarning, match="120 of 600 rows have no target"):
        model = method().fit(X, y)
    assert model.n_missing_targets_ == 120
    assert model.to_text() == method().fit(X[known], y[known]).to_text()


@pytest.mark.parametrize("method", [C45Classifier, CHAIDClassifier, DecisionTreeClassifier])
def test_a_weight_is_a_frequency_in_a_mixed_table(method):
    X, score = survey(400)
    y, weights = grades(score), np.arange(400) % 4
    copies = np.repeat(np.arange(400), weights)
    repeated = method().fit(X.iloc[copies], y[copies])
    assert_allclose(method().fit(X, y, weights).predict_proba(X), repeated.predict_proba(X))


def test_chaid_seldom_splits_noise():
    random = np.random.default_rng(0)
    trials = [(random.integers(0, 10, (1000, 1)), random.integers(0, 2, 1000)) for _ in range(100)]
    model = CHAIDClassifier(categorical_features=[0])
    assert sum(model.fit(*trial).get_n_leaves() > 1 for trial in trials) <= 5


@pytest.mark.parametrize("statistic", ["pearson", "likelihood_ratio"])
@pytest.mark.parametrize("rows", [300, 3000])
def test_chaid_has_scipys_chi_square(statistic, rows):
    X, score = survey(rows, gaps=0)
    y = grades(score)
    model = CHAIDClassifier(max_depth=1, statistic=statistic).fit(X[["town"]], y)
    root = model.to_dict()
    power = {"pearson": 1, "likelihood_ratio": 0}[statistic]
    expected = stats.chi2_contingency(pd.crosstab(model.apply(X), y), False, power)
    groupings = stirling2(5, len(root["children"]), exact=True)
    assert (root["df"], root["bonferroni"]) == (expected.dof, groupings)
    assert_allclose(root["statistic"], expected.statistic)
    assert_allclose(root["p_adjusted"], groupings * expected.pvalue)


def test_chaid_has_scipys_f():
    X, y = survey(900, gaps=0)
    model = CHAIDRegressor(max_depth=1).fit(X[["rank"]], y)
    root, expected = model.to_dict(), stats.f_oneway(*(y[X["rank"] == r] for r in set(X["rank"])))
    assert root["df"] == [2, 897]
    assert_allclose([root["statistic"], root["p_adjusted"]], [*expected])


def test_chaid_ranks_p_values_that_underflow():
    counts = [4000, 1000, 1000, 4000]
    X = pd.DataFrame({"good": np.repeat([*"abbc"], counts), "best": np.repeat([*"ppqq"], counts)})
    root = CHAIDClassifier().fit(X, np.repeat([0, 0, 1, 1], counts)).to_dict()
    assert (root["column"], root["p_adjusted"]) == ("best", 0)
    assert root["log_p_adjusted"] == pytest.approx(np.log(2) + stats.norm.logsf(100))


def test_chaid_lets_missing_float_to_any_group():
    x = np.repeat([1, 2, 3, np.nan], 100)
    model = CHAIDClassifier().fit(np.c_[x, np.ones(400)], np.repeat([0, 1, 2, 0], 100))
    assert [*model.rules()["rule"]] == ["x0 <= 1 or missing", "1 < x0 <= 2", "x0 > 2"]
    assert model.to_dict()["bonferroni"] == 5  # C(2, 1) + 3 C(2, 2)


@pytest.mark.parametrize("method", [CHAIDClassifier, CHAIDRegressor])
def test_the_scale_of_case_weights_changes_nothing(method):
    X, score = survey(2000)
    y, weights = grades(score), np.random.default_rng(0).gamma(3, 1, 2000)
    texts = [method().fit(X, y, case_weight=each).to_text() for each in (weights, weights * 731, 9)]
    assert texts[0] == texts[1] != texts[2] == method().fit(X, y).to_text()


def test_chaid_refuses_too_many_levels():
    X = pd.DataFrame({"id": [f"r{row}" for row in range(3000)]}, dtype="category")
    with pytest.raises(ValueError, match="'id' has 3,000 categories"):
        CHAIDClassifier().fit(X, np.arange(3000) % 2)


def without_ties(loader):
    X, y = loader(return_X_y=True)
    random = np.random.default_rng(0)
    return X.astype(np.float32), y, random.uniform(0.5, 2, len(y))


@pytest.mark.parametrize(
    "params",
    [
        {"max_depth": 3},
        {"min_samples_leaf": 25},
        {"min_samples_split": 0.2, "min_samples_leaf": 0.03},
        {"min_weight_fraction_leaf": 0.06},
        {"max_leaf_nodes": 9},
        {"min_impurity_decrease": 60},
        {"ccp_alpha": 60},
        {"criterion": "poisson", "max_depth": 3},
    ],
    ids=str,
)
def test_cart_regresses_as_scikit_learn_does(params):
    X, y, weights = without_ties(load_diabetes)
    ours = DecisionTreeRegressor(**params).fit(X, y, weights)
    theirs = peer.DecisionTreeRegressor(**params, random_state=0).fit(X, y, weights)
    assert (ours.get_n_leaves(), ours.get_depth()) == (theirs.get_n_leaves(), theirs.get_depth())
    assert_allclose(ours.predict(X), theirs.predict(X))
    assert_array_equal(ours.decision_path(X).sum(axis=1), theirs.decision_path(X).sum(axis=1))


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
@pytest.mark.parametrize("class_weight", [None, "balanced", {0: 3}])
def test_cart_classifies_as_scikit_learn_does(criterion, class_weight):
    X, y, weights = without_ties(load_breast_cancer)
    X[np.random.default_rng(1).random(X.shape) < 0.1] = np.nan
    params = {"criterion": criterion, "class_weight": class_weight, "min_samples_leaf": 60}
    ours = DecisionTreeClassifier(**params).fit(X, y, weights)
    theirs = peer.DecisionTreeClassifier(**params, random_state=0).fit(X, y, weights)
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X))
    assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-14)


def test_the_pruning_path_is_scikit_learns():
    X, y, weights = without_ties(load_diabetes)
    ours, theirs = (
        method(min_samples_leaf=10).cost_complexity_pruning_path(X, y, weights)
        for method in (DecisionTreeRegressor, peer.DecisionTreeRegressor)
    )
    assert_allclose(ours.ccp_alphas, theirs.ccp_alphas)
    assert_allclose(ours.impurities, theirs.impurities)


def test_the_pruning_path_leaves_the_estimator_as_it_was():
    X, y = load_diabetes(return_X_y=True)
    model = DecisionTreeRegressor(
        max_features=2, ccp_alpha=50, random_state=np.random.RandomState(0)
    )
    text = model.fit(X, y).to_text()
    first, second = (model.cost_complexity_pruning_path(X[:50], y[:50]) for _ in range(2))
    assert_array_equal(first.ccp_alphas, second.ccp_alphas)
    assert (model.ccp_alpha, model.to_text()) == (50, text)


@pytest.mark.parametrize(("classes", "column"), [(2, "trade"), (4, "town")])
def test_cart_finds_the_best_set_of_levels(classes, column):
    X, score = survey(300, gaps=0)
    marks = np.eye(classes)[y := grades(score, classes)]
    levels = sorted(set(X[column]))
    sides = (X[column].isin(s).to_numpy() for r in range(1, 7) for s in combinations(levels, r))
    least = min(
        sum(marks[rows].var(axis=0).sum() * rows.mean() for rows in (left, ~left))
        for left in sides
        if not left.all()
    )
    root = DecisionTreeClassifier(max_depth=1).fit(X[[column]], y).to_dict()
    assert root["impurity"] - root["gain"] == pytest.approx(least)


@pytest.mark.parametrize(("unit", "offset"), [*product([1, 2.0**-100, 2.0**60], [0, 2**30])])
def test_the_targets_unit_and_offset_do_not_matter(unit, offset):
    X, score = survey(300)
    y = np.round(score * 64)
    for model in (DecisionTreeRegressor(), CHAIDRegressor(min_samples_leaf=10)):
        assert_array_equal(model.fit(X, (y + offset) * unit).apply(X), model.fit(X, y).apply(X))


def test_a_very_deep_tree_is_grown_walked_and_written():
    X, y = np.arange(3000.0)[:, None], np.arange(3000) % 2
    model = DecisionTreeClassifier().fit(X, y)
    assert model.get_depth() == 2999
    assert_array_equal(model.predict(X), y)
    assert len(model.rules()) == model.to_dot().count("shape=box") == 3000
    assert model.to_dict()["size"] == 3000


@pytest.mark.parametrize("part", ["first_child", "column"])
def test_a_corrupt_tree_is_refused(part):
    model = C45Classifier().fit(DAYS, PLAY)
    model.tree_["nodes"][part][0] = 99
    with pytest.raises(ValueError, match="corrupt"):
        model.predict(DAYS)


@pytest.mark.parametrize("model", [ID3Classifier(), BaggingClassifier(ID3Classifier(), 2)])
def test_a_flood_of_empty_leaves_is_refused(model):
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.integers(0, [2000, 2500], (10_000, 2)), columns=["shop", "street"])
    with pytest.raises(ValueError, match=r"Column 'street' has 2,4\d\d categories"):
        model.fit(X.astype(str), random.integers(0, 2, 10_000))


def test_categorical_columns_are_reported_as_scikit_learn_does():
    X, score = survey(100)
    model = DecisionTreeRegressor(categorical_features="from_dtype")
    assert model.fit(X, score).is_categorical_.tolist() == [False, False, True, True, True, True]
    assert model.fit(X[["age"]], score).is_categorical_ is None


@pytest.mark.parametrize(
    "labels",
    [
        np.array([False, True]),
        np.array([3, 200, 255], np.uint8),
        np.array([0, 7, 2**16 - 1]),
        np.array([0, 7, 2**16]),
        np.array([-1, 0, 127], np.int8),
        np.array([1, 2**63], np.uint64),
    ],
    ids=str,
)
def test_whole_numbers_stay_the_labels_that_they_are(labels):
    y = np.tile(labels[::-1], 3)
    X = np.arange(len(y))[:, None]
    model = DecisionTreeClassifier().fit(X, y)
    assert_array_equal(model.classes_, labels, strict=True)
    assert_array_equal(model.predict(X), y, strict=True)
