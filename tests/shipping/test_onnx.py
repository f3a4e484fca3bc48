import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import bosket
from samples import grades, survey
from shipping.models import every_model, fitted, scores


def run(model, X, **options):
    onnx.checker.check_model(exported := model.to_onnx(**options), full_check=True)
    session = onnxruntime.InferenceSession(exported.SerializeToString())
    feed = {}
    for each, (_, column) in zip(session.get_inputs(), X.items(), strict=True):
        is_text = each.type == "tensor(string)"
        cells = column.astype(object).where(column.notna(), "" if is_text else np.nan)
        feed[each.name] = cells.to_numpy(str if is_text else float)[:, None]
    return session.run(None, feed)


def assert_equal_answers(model, X):
    outputs = run(model, X)
    assert_allclose(outputs[-1], scores(model, X), atol=1e-12)
    if len(outputs) > 1:
        assert_array_equal(outputs[0], model.predict(X))


@every_model
@pytest.mark.parametrize("classes", [2, 3])
def test_it_equals_predict(name, classes):
    assert_equal_answers(*fitted(name, classes))


def test_a_full_forest_on_many_levels():
    random = np.random.default_rng(0)
    codes = random.integers(90, size=(3000, 2))
    X = pd.DataFrame(codes.astype(str), columns=["t0", "a b"]).astype("category")
    y = random.normal(size=90)[codes].sum(axis=1)
    assert_equal_answers(bosket.RandomForestRegressor(3, random_state=0).fit(X, y), X)


@pytest.mark.parametrize("method", [bosket.DecisionTreeClassifier, bosket.C45Classifier])
def test_spellings_and_unseen_levels(method):
    X = pd.DataFrame({"town": ["Köln", "New York", "Rome", "Rome"] * 5})
    model = method().fit(X, [0, 1, 2, 2] * 5)
    towns = ["Ko\u0308ln", " New York   ", "NEW YORK", "köln", "Oslo", "  ", None]
    assert_equal_answers(model, pd.DataFrame({"town": towns}))
    assert_equal_answers(model, pd.DataFrame({"town": [None]}))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_thresholds_are_float64(dtype):
    values = (1.75e9 if dtype == np.float64 else 0) + np.arange(40) / 10
    model = bosket.DecisionTreeClassifier().fit(values[:, None].astype(dtype), np.arange(40) % 2)
    new = np.append(values, values + 0.05)
    assert_array_equal(run(model, pd.DataFrame(new))[0], model.predict(new[:, None]))


def test_codes_and_times():
    days = pd.date_range("2024-01-01", periods=30, unit="us")
    X = pd.DataFrame({"day": days, "code": pd.Categorical(np.arange(30) % 3 * 2.5)})
    model = bosket.DecisionTreeRegressor().fit(X, np.arange(30) // 10 + np.arange(30) % 3 % 2)
    assert_array_equal(run(model, X.assign(day=days.asi8))[0], model.predict(X))


def test_costs_and_outputs():
    X, score = survey(400)
    model = bosket.CHAIDClassifier(costs={(2, 1): 9}, min_samples_leaf=10).fit(X, grades(score))
    assert_equal_answers(model, X)
    model = bosket.DecisionTreeRegressor().fit(X, np.column_stack([score, -score]))
    assert_array_equal(run(model, X, output=1)[0], model.predict(X)[:, 1])


def test_a_name_that_is_taken():
    X = pd.DataFrame({"prediction": [0.0, 1.0]})
    model = bosket.DecisionTreeRegressor().fit(X, [3, 4])
    with pytest.raises(ValueError, match="column 'prediction'"):
        model.to_onnx()
    assert_array_equal(run(model, X, feature_names=["earlier"])[0], [3, 4])


@pytest.mark.parametrize("padding", ["{}\r", "{}\xa0", "\t{}"])
def test_white_space_other_than_spaces(padding):
    X = pd.DataFrame({"score": [padding.format(level) for level in "ab" * 10]})
    assert_equal_answers(bosket.DecisionTreeClassifier().fit(X, [0, 1] * 10), X)


def test_codes_that_float64_merges_are_refused():
    X = pd.DataFrame({"code": pd.Categorical([2**60, 2**60 + 1] * 10)})
    with pytest.raises(ValueError, match="cannot tell them apart"):
        bosket.DecisionTreeClassifier().fit(X, [0, 1] * 10).to_onnx()
