import numpy as np
import pandas as pd
import pytest
import threadpoolctl
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.linear_model import LinearRegression

import bosket
from bosket.ensemble._isolation import average_path_length
from samples import grades, survey
from shipping.models import every_model, fitted, scores


def explained(model, X):
    if isinstance(model, bosket.IsolationForest):
        return -np.log2(-model.score_samples(X)) * average_path_length(model.max_samples_)
    if isinstance(model, bosket.AdaBoostClassifier):
        margins = model.decision_function(X)
        return margins if margins.ndim == 2 else np.column_stack([-margins, margins])
    return scores(model, X)


@every_model
@pytest.mark.parametrize("classes", [2, 3])
def test_the_values_add_up_to_the_answer(name, classes):
    model, X = fitted(name, classes)
    values = model.shap_values(X)
    assert values.shape[:2] == X.shape
    assert_allclose(values.sum(axis=1) + model.expected_value_, explained(model, X), atol=1e-12)


@every_model
def test_they_are_those_of_all_sets_of_columns(name):
    (model, X), (twin, _) = fitted(name), fitted(name, package=bosket.reference)
    assert_allclose(model.shap_values(X[:11]), twin.shap_values(X[:11]), atol=1e-12)


def test_a_row_gets_the_same_bits_in_any_batch_on_any_threads():
    X, score = survey(300)
    model = bosket.RandomForestRegressor(40, random_state=0).fit(X, score)
    values = model.shap_values(X[:30])
    with threadpoolctl.threadpool_limits(1):
        assert_array_equal(model.shap_values(X[17:18]), values[17:18])


def test_a_path_of_hundreds_of_columns():
    """Its rows are alike but for their own column, so symmetry gives the values."""
    X = sparse.csr_array(np.vstack([np.eye(300), np.zeros((300, 300))]))
    model = bosket.DecisionTreeRegressor().fit(X, np.arange(600) >= 300)
    assert model.get_depth() == 300
    values = model.shap_values(X[[0, 299, 599]])
    assert_allclose(values.sum(axis=1), [-0.5, -0.5, 0.5], atol=1e-12)
    covers = 1 - 1 / np.arange(600, 300, -1)
    t, weights = np.polynomial.legendre.leggauss(150)
    factors = (t[:, None] + 1) / 2 + (1 - t[:, None]) / 2 * covers
    expected = weights / 2 @ (factors.prod(axis=1, keepdims=True) / factors) * (1 - covers)
    assert_allclose(values[2], expected, rtol=1e-11)


def test_several_outputs():
    X, score = survey(200)
    Y = np.column_stack([grades(score, 2), grades(-score, 3)])
    model = bosket.DecisionTreeClassifier(max_depth=4).fit(X, Y)
    answers = zip(model.shap_values(X), model.expected_value_, model.predict_proba(X), strict=True)
    for values, start, shares in answers:
        assert_allclose(values.sum(axis=1) + start, shares, atol=1e-12)
    found = model.reasons(X[:1], target=1, top=1, output=1)["contribution"]
    assert_allclose(found, model.shap_values(X[:1])[1][0, :, 1].max())


def test_case_weights_are_the_covers():
    X, score = survey(400)
    weights = np.exp(score / score.std())
    model = bosket.CHAIDRegressor(min_samples_leaf=10).fit(X, score, case_weight=weights)
    assert model.expected_value_ == pytest.approx(np.average(score, weights=weights))


def test_reasons_name_the_columns_and_the_rows_values():
    X = pd.DataFrame({"debt": [0.1, 0.7] * 20, "home": ["own"] * 20 + ["rent"] * 20, "noise": 1})
    y = 10 * X["debt"] + (X["home"] == "rent")
    model = bosket.DecisionTreeRegressor().fit(X, y)
    new = pd.DataFrame({"debt": np.float32([0.7, 0.1]), "home": "rent", "noise": 1})
    table = model.reasons(new)
    assert [tuple(row.values())[:4] for row in table] == [
        (0, 1, "debt", 0.7),
        (0, 2, "home", "rent"),
        (1, 1, "home", "rent"),
    ]
    assert_allclose(table["contribution"], [3, 0.5, 0.5])
    assert [tuple(row.values())[:4] for row in model.reasons(new, target="low")] == [
        (1, 1, "debt", 0.1)
    ]


def test_the_reason_for_an_outlier():
    X = np.random.default_rng(0).normal(size=(500, 4))
    model = bosket.IsolationForest(random_state=0).fit(sparse.csr_array(X))
    (reason,) = model.reasons(sparse.csr_array([[0, 0, 6.0, 0]]), top=1)
    assert (reason["column"], reason["value"]) == ("x2", 6)


def test_members_of_other_libraries_are_refused():
    model = bosket.BaggingRegressor(LinearRegression()).fit([[0], [1], [2]], [0, 1, 2])
    assert not hasattr(model, "expected_value_")
    with pytest.raises(TypeError, match="holds LinearRegression"):
        model.shap_values([[0]])


def test_a_missing_value_is_printed_as_such():
    X = pd.DataFrame({"debt": [np.nan, 1, 2, 3] * 10})
    table = bosket.DecisionTreeRegressor().fit(X, 4.0 * X["debt"].isna()).reasons(X[:1])
    assert table["value"].tolist() == [None]
    assert repr(table).splitlines()[1].split() == ["0", "1", "debt", "missing", "3"]
