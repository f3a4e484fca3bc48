import numpy as np
import pandas as pd
import pytest
import sklearn.tree
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.base import is_classifier

import bosket
from samples import grades, survey

CST = {"income": 1, "age": -1}


@pytest.mark.parametrize(
    "model",
    [
        bosket.DecisionTreeClassifier(monotonic_cst=CST),
        bosket.DecisionTreeRegressor(monotonic_cst=CST, criterion="absolute_error"),
        bosket.DecisionTreeRegressor(monotonic_cst=CST, max_leaf_nodes=40, ccp_alpha=1e-3),
        bosket.RandomForestClassifier(5, monotonic_cst=pd.Series(CST)),
        bosket.ExtraTreesRegressor(5, monotonic_cst=CST),
        bosket.BaggingRegressor(bosket.DecisionTreeRegressor(monotonic_cst=CST), max_features=3),
        bosket.AdaBoostRegressor(bosket.DecisionTreeRegressor(monotonic_cst=CST), n_estimators=4),
    ],
)
def test_predictions_follow_the_constraints(model):
    X, score = survey(400, gaps=0.1)
    model.set_params(random_state=0).fit(X, grades(score, 2) if is_classifier(model) else score)
    for name, direction in CST.items():
        grid = np.linspace(X[name].min(), X[name].max(), 30)
        rows = X[:50].iloc[np.tile(np.arange(50), 30)].assign(**{name: grid.repeat(50)})
        found = model.predict_proba(rows)[:, 1] if is_classifier(model) else model.predict(rows)
        assert (direction * np.diff(found.reshape(30, 50), axis=0)).min() >= 0
    assert np.ptp(found) > 0


@pytest.mark.parametrize("criterion", ["squared_error", "absolute_error", "poisson"])
@pytest.mark.parametrize("constraints", [None, [1, -1, 0]])
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_it_grows_scikit_learns_tree(criterion, constraints, container):
    random = np.random.default_rng(0)
    X = random.normal(size=(600, 3)).astype(np.float32)
    y, weights = np.exp(np.sin(2 * X) @ [1, -1, 1] + random.normal(0, 0.3, 600)), random.random(600)
    params = {"criterion": criterion, "monotonic_cst": constraints, "min_samples_leaf": 25}
    ours = bosket.DecisionTreeRegressor(**params).fit(container(X), y, weights)
    theirs = sklearn.tree.DecisionTreeRegressor(**params).fit(X, y, weights)
    assert_allclose(ours.predict(X), theirs.predict(X))
    assert_allclose(ours.feature_importances_, theirs.feature_importances_)


def test_booleans_and_ordered_levels():
    size = pd.Categorical(["s", "m", "l"] * 20, ["s", "m", "l"], ordered=True)
    X = pd.DataFrame({"size": size, "late": [False, True] * 30})
    model = bosket.DecisionTreeRegressor(monotonic_cst={"size": 1, "late": 1})
    found = model.fit(X, np.array([0, 4, 2] * 20) - X["late"]).predict(X[:6])
    assert_allclose(found, [-0.5, 2.5, 2.5] * 2)


def test_missing_values_may_lie_either_way():
    X, y = [[1], [2], [np.nan]], [5, 6, 0]
    assert bosket.DecisionTreeRegressor(monotonic_cst=[1]).fit(X, y).predict(X).tolist() == y


@pytest.mark.parametrize(
    ("constraints", "classes", "message"),
    [
        ({"soil": 1}, 2, "'soil', whose categories have no order"),
        ({"rian": 1}, 2, "'rian', which is not a column"),
        ([1], 2, "has 2 features"),
        ([0, 2], 2, "-1, 0 or 1"),
        ([0, 1], 3, "multiclass"),
    ],
)
def test_refusals(constraints, classes, message):
    X = pd.DataFrame({"soil": ["clay", "sand"] * 3, "rain": range(6)})
    with pytest.raises(ValueError, match=message):
        bosket.DecisionTreeClassifier(monotonic_cst=constraints).fit(X, np.arange(6) % classes)
