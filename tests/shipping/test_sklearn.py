import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn.tree
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_diabetes, load_wine

import bosket
from samples import grades, survey
from shipping.models import every_model, fitted, scores


@every_model
@pytest.mark.parametrize("columns", [None, ["age", "income"]], ids=["mixed", "numbers"])
def test_it_equals_predict(name, columns):
    model, X = fitted(
        name, gaps=0 if "c45" in name or name in ("samme", "r2") else 0.1, columns=columns
    )
    twin = pickle.loads(pickle.dumps(model.to_sklearn()))
    assert type(twin).__module__.startswith("sklearn.")
    assert_allclose(scores(twin, X), scores(model, X), atol=1e-12)


def test_a_tree_has_scikit_learns_attributes():
    X, y = load_diabetes(return_X_y=True)
    model = bosket.DecisionTreeRegressor(max_depth=3).fit(X, y)
    theirs = sklearn.tree.DecisionTreeRegressor(max_depth=3).fit(X, y).tree_
    for ours in model.tree_, model.to_sklearn().tree_:
        pairs = [(0, 0)]
        for a, b in pairs:
            for name in ("feature", "threshold", "value", "impurity", "n_node_samples"):
                assert_allclose(getattr(ours, name)[a], getattr(theirs, name)[b], rtol=1e-5)
            if ours.children_left[a] >= 0:
                pairs.append((ours.children_left[a], theirs.children_left[b]))
                pairs.append((ours.children_right[a], theirs.children_right[b]))
        assert len(pairs) == ours.node_count == theirs.node_count
        assert (ours.max_depth, ours.n_leaves) == (3, 8)
    assert_array_equal(model.tree_.value[model.apply(X), 0, 0], model.predict(X))
    assert type(vars(pickle.loads(pickle.dumps(model)))["tree_"]) is dict


@pytest.mark.parametrize("method", [bosket.RandomForestClassifier, bosket.CHAIDClassifier])
def test_importances_carry_over(method):
    X, y = load_wine(return_X_y=True, as_frame=True)
    model = method().fit(X, y)
    twin = model.to_sklearn()
    assert_array_equal(twin.feature_names_in_, X.columns)
    if method is bosket.RandomForestClassifier:
        assert_allclose(twin.feature_importances_, model.feature_importances_, atol=1e-12)
    else:
        assert "class: 2" in sklearn.tree.export_text(twin)


def test_a_value_on_the_threshold_goes_left():
    model = bosket.DecisionTreeClassifier().fit([[0.0], [0.2]], [0, 1])
    assert model.to_sklearn().predict([[0.1]]) == model.predict([[0.1]]) == 0


def test_codes_and_unseen_levels():
    X = pd.DataFrame(
        {"code": pd.Categorical([7, 3, 5, 9] * 5, [9, 3, 7, 5]), "text": list("abcde") * 4}
    )
    model = bosket.DecisionTreeRegressor().fit(
        X, np.array([0, 9, 9, 1] * 5) + np.arange(20) % 5 % 2
    )
    new = pd.concat([X, pd.DataFrame({"code": [4, np.nan], "text": [None, "z"]})])
    assert_array_equal(model.to_sklearn().predict(new), model.predict(new))


@pytest.mark.parametrize("dtype", ["Int64", "Float32", "int64[pyarrow]"])
def test_nullable_numbers_beside_levels(dtype):
    X = pd.DataFrame({"count": pd.array([1, 5, None, 1] * 3, dtype), "kind": [*"aaab"] * 3})
    y = [0, 1, 2, 3] * 3
    pipeline = pickle.loads(pickle.dumps(bosket.DecisionTreeClassifier().fit(X, y).to_sklearn()))
    assert_array_equal(pipeline.predict(X), y)


def test_several_outputs():
    X, score = survey(200)
    model = bosket.RandomForestClassifier(3).fit(
        X, np.column_stack([grades(score, 2), grades(score, 3)])
    )
    for ours, theirs in zip(
        model.predict_proba(X), model.to_sklearn().predict_proba(X), strict=True
    ):
        assert_allclose(ours, theirs, atol=1e-12)


@pytest.mark.parametrize(
    ("model", "x", "reason"),
    [
        (bosket.C45Classifier(), [*range(39), np.nan], "a missing value in column 'x'"),
        (bosket.DecisionTreeClassifier(), 1.75e9 + np.arange(40), "float32"),
        (bosket.DecisionTreeClassifier(), pd.date_range("2024", periods=40), "of type datetime"),
        (bosket.CHAIDClassifier(costs={(0, 1): 5}), range(40), "cheapest"),
    ],
)
def test_refusals_give_the_reason(model, x, reason):
    with pytest.raises(ValueError, match=reason):
        model.fit(pd.DataFrame({"x": x}), np.arange(40) // 10 % 2).to_sklearn()


def test_the_exports_take_feature_names():
    model = bosket.DecisionTreeClassifier().fit([[0, 0], [0, 1]], [0, 1])
    for export in model.to_text, model.to_dot, model.to_dict, model.rules, model.to_sql:
        assert "height" in str(export(feature_names=["width", "height"]))
    assert model.to_sklearn(["width", "height"]).feature_names_in_[1] == "height"
    with pytest.raises(ValueError, match="each of 2 features"):
        model.to_text(feature_names=["width"])


@pytest.mark.parametrize(
    "values",
    [["a ", "b\t"], ["e\u0301", "a\u0301"], [b"a", b"b"], pd.cut([1, 9], 2), ["none", None]],
    ids=str,
)
def test_it_reads_the_training_values_as_they_were_spelt(values):
    X, y = pd.DataFrame({"kind": values}).iloc[[0, 1] * 10], [0, 1] * 10
    pipeline = pickle.loads(pickle.dumps(bosket.DecisionTreeClassifier().fit(X, y).to_sklearn()))
    assert_array_equal(pipeline.predict(X), y)
    assert pipeline.predict(pd.DataFrame({"kind": [np.nan]})).shape == (1,)


@pytest.mark.parametrize("period", [30, 1])
def test_whole_numbers_beyond_float32_are_refused(period):
    days = pd.date_range("2020-01-01", periods=60 * 25).strftime("%Y%m%d").astype(int)
    X, y = pd.DataFrame({"day": days}), np.arange(1500) // (25 * period) % 2
    with pytest.raises(ValueError, match="float32"):
        bosket.DecisionTreeClassifier().fit(X, y).to_sklearn()


def test_adaboost_on_missing_values_is_refused():
    model = bosket.AdaBoostClassifier(n_estimators=2).fit([[0], [1], [np.nan], [3]], [0, 0, 1, 1])
    with pytest.raises(ValueError, match="AdaBoost takes no missing values"):
        model.to_sklearn()


def test_the_attributes_of_a_tree_cannot_be_edited():
    model = bosket.DecisionTreeClassifier().fit([[0], [1]], [0, 1])
    with pytest.raises(ValueError, match="read-only"):
        model.tree_.threshold[0] = 5
