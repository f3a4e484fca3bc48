"""What an ensemble keeps of its training set."""

import io
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import bosket

ROW = np.arange(120)
X = pd.DataFrame(
    {
        "age": ROW * 1.0,
        "mail": [f"user{at % 4}@example.org" for at in ROW],
        "code": ROW % 3,
    }
)
OLD = ROW >= 60


@pytest.mark.parametrize(
    "model",
    [
        bosket.RandomForestClassifier(4, max_features=None),
        bosket.BaggingClassifier(bosket.C45Classifier(), 4),
        bosket.AdaBoostClassifier(),
    ],
)
def test_no_member_keeps_the_levels_of_a_column_that_none_tests(model):
    assert b"example" not in pickle.dumps(model.fit(X, OLD))
    assert model.schema_[1]["kind"] == "nominal"
    assert_array_equal(model[0].predict(X[::50]), OLD[::50])
    assert model.predict({"age": 99, "mail": "new", "code": 1}).tolist() == [True]
    with pytest.raises(ValueError, match="lacks columns"):
        model.predict({"age": 99, "code": 1})


@pytest.mark.parametrize("column", ["mail", "code"])
def test_a_warm_start_can_use_a_column_whose_levels_were_dropped(column):
    model = bosket.RandomForestClassifier(
        2, max_features=None, categorical_features=["code"], warm_start=True, random_state=0
    )
    assert model.fit(X, OLD).importances(X, OLD)["column"][0] == "age"
    y = X[column] == X[column][0]
    assert_array_equal(model.set_params(n_estimators=7).fit(X, y).predict(X), y)
    assert [each["name"] for each in model.schema_ if each["levels"]] == [column]


def test_the_weights_of_the_rows_stay_out_of_a_file():
    weights = np.linspace(1, 2, len(X))
    model = bosket.RandomForestClassifier(3, random_state=0).fit(X, OLD, weights)
    with pytest.warns(UserWarning, match="importances"):
        bosket.save(model, file := io.BytesIO())
    loaded = bosket.load(io.BytesIO(file.getvalue()))
    assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    assert not hasattr(loaded, "estimators_samples_")
    assert "saved without" in repr(bosket.crosscheck(loaded, X, OLD, sample_weight=weights))
    with pytest.raises(ValueError, match="training_rows=True"):
        loaded.importances(X, OLD)
    with pytest.raises(ValueError, match="training_rows=True"):
        loaded.set_params(warm_start=True, n_estimators=4).fit(X, OLD)
    assert len(loaded.set_params(warm_start=False).fit(X, OLD).estimators_samples_) == 4
