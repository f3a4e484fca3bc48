import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.metrics import confusion_matrix
from sklearn.model_selection import KFold, cross_val_predict

import bosket


def shoppers(n=400):
    random = np.random.default_rng(0)
    X = pd.DataFrame({"age": random.integers(0, 9, n), "town": random.choice(list("abc"), n)})
    score = X["age"] + 3 * (X["town"] == "a") + random.normal(0, 2, n)
    return X, score, pd.cut(score, [-99, 3, 7, 99], labels=["low", "mid", "high"])


def counts(risk):
    return risk.classification.to_pandas().iloc[:, 1:-1].to_numpy()


@pytest.mark.parametrize(
    "model",
    [
        bosket.CHAIDClassifier(),
        bosket.C45Classifier(),
        bosket.ID3Classifier(),
        bosket.DecisionTreeClassifier(min_samples_leaf=5),
    ],
    ids=repr,
)
def test_the_risk_is_that_of_scikit_learns_cross_validation(model):
    X, _, y = shoppers()
    folds = KFold(4, shuffle=True, random_state=0)
    risk = clone(model).fit(X, y).risk(X.assign(answer=y), y, cv=folds)
    predicted = cross_val_predict(model, X, y, cv=folds)
    wrong = np.mean(predicted != y)
    assert_allclose(risk.table["risk"], [1 - clone(model).fit(X, y).score(X, y), wrong])
    assert risk.standard_error == pytest.approx(np.sqrt(wrong * (1 - wrong) / 400))
    assert risk.classification["observed"].tolist() == ["low", "mid", "high"]
    assert_allclose(counts(risk), confusion_matrix(y, predicted, labels=["low", "mid", "high"]))


def test_a_regressor_has_a_mean_squared_error():
    X, y, _ = shoppers()
    model = bosket.CHAIDRegressor().fit(X, y)
    squares, risk = (model.predict(X) - y) ** 2, model.risk(X, y)
    assert (risk.risk, risk.classification) == (pytest.approx(squares.mean()), None)
    assert risk.standard_error == pytest.approx(squares.std(ddof=0) / 20)


def test_relative_weights_give_an_error_on_the_effective_base():
    X, _, y = shoppers()
    weights = np.tile([10.5, 105], 200)
    model = bosket.CHAIDClassifier().fit(X, y, weights)
    risk = model.risk(X, y, weights)
    assert risk.risk == pytest.approx(1 - model.score(X, y, weights))
    base = 400 * 5.5**2 / 50.5
    assert risk.standard_error == pytest.approx(np.sqrt(risk.risk * (1 - risk.risk) / base))
    assert counts(model.risk(X, y, weights, cv=3)).sum() == pytest.approx(weights.sum())


def test_frequencies_are_dealt_out_among_the_folds():
    X, y, frequencies = [["a"], ["a"], ["b"], ["b"]], [0, 1, 0, 1], [80, 20, 30, 70]
    model = bosket.C45Classifier(weight_type="frequency").fit(X, y, frequencies)
    assert counts(model.risk(X, y, frequencies, cv=10)).tolist() == [[80, 30], [20, 70]]


def test_a_class_that_only_new_rows_have_is_always_missed():
    model = bosket.C45Classifier().fit([[0], [1]] * 4, ["a", "b"] * 4)
    risk = model.risk([[0], [1], [1]], ["a", "b", "c"])
    assert risk.classification["correct"].tolist() == [1, 1, 0]
    with pytest.raises(ValueError, match="cv is 5, but there are only 2 rows"):
        model.risk([[0], [1]], ["a", "b"], cv=5)
