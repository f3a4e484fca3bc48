"""Small requests skip the reader and the job, and must give what a batch does."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import bosket
from samples import blobs


@pytest.fixture(params=[bosket.C45Classifier, bosket.RandomForestClassifier])
def method(request):
    return request.param


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_rows_of_any_layout(method, dtype):
    X, y = blobs(3000)
    X = np.asfortranarray(X, dtype)
    X[::7, 0] = np.nan
    model = method().fit(X, np.roll(y, 1) // 2 + y)
    expected = model.predict_proba(X)
    for rows in slice(0, 1), slice(7, 20, 3), slice(9, 2, -1):
        assert_array_equal(model._answers_at_once(X[rows]), expected[rows])


def test_bad_requests_are_refused_as_ever(method):
    X, y = blobs(90)
    model = method().fit(X, y)
    model.predict(X)
    for bad in X[0], X[:0], X[:1, :1], X[:1] * np.inf:
        with pytest.raises(ValueError, match=r"2D|0 sample|features|inf"):
            model.predict(bad)


def test_a_dict(method):
    X = pd.DataFrame({"soil": ["clay", "sand"] * 20, "rain": np.arange(40.0)})
    model = method().fit(X, (X["soil"] == "clay") & (X["rain"] > 10))
    expected = model.predict_proba(X)[12:13]
    assert_array_equal(model._answers_at_once({"soil": "clay", "rain": 12}), expected)


def test_changed_members_are_noticed():
    X, y = blobs(90)
    model = bosket.RandomForestRegressor(2).fit(X, y)
    model.predict(X)
    model.estimators_[0].fit(X, np.full(90, 8))
    model.predict(X[:1])
    del model.estimators_[1]
    assert model.predict(X[:1]) == 8
    model.estimators_[0].fit(X, np.full(90, 5))
    assert model.predict(X[:1]) == 5
