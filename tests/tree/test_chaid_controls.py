"""CHAID's costs, first split, and test for ordered classes."""

import io
import sqlite3

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, special, stats

import bosket
from bosket import CHAIDClassifier

both_sides = pytest.mark.parametrize("cls", [CHAIDClassifier, bosket.reference.CHAIDClassifier])
GRADES = ["poor", "fair", "good", "best"]

# 2%, 15% and 60% of 200 buy.
TOWNS = pd.DataFrame({"town": np.repeat([*"abc"], 200), "sex": np.tile([*"fm"], 300)})
BUYS = np.where(np.concatenate([np.arange(200) < count for count in (4, 30, 120)]), "yes", "no")


def test_costs_reach_every_prediction_and_export():
    model = CHAIDClassifier(costs={("yes", "no"): 9}).fit(TOWNS, BUYS)
    plain = bosket.CHAIDClassifier().fit(TOWNS, BUYS)
    expected = np.repeat(["no", "yes", "yes"], 200)
    assert_array_equal(model.predict(TOWNS), expected)
    assert_array_equal(model.predict_proba(TOWNS), plain.predict_proba(TOWNS))
    assert model.rules()["prediction"].tolist() == ["no", "yes", "yes"]
    assert [each["prediction"] for each in model.to_dict()["children"]] == ["no", "yes", "yes"]
    assert "yes (200.0/170.0)" in model.to_text()
    assert "yes (200.0/170.0)" in model.to_dot()
    TOWNS.to_sql("t", database := sqlite3.connect(":memory:"))
    found = database.execute(f"select {model.to_sql(dialect='sqlite')} from t").fetchall()
    database.close()
    assert_array_equal(np.ravel(found), expected)
    bosket.save(model, file := io.BytesIO())
    assert_array_equal(bosket.load(io.BytesIO(file.getvalue())).predict(TOWNS), expected)
    assert bosket.crosscheck(model, TOWNS, BUYS).agree


def test_risk_is_the_mean_cost():
    risk = CHAIDClassifier(costs={("yes", "no"): 9}).fit(TOWNS, BUYS).risk(TOWNS, BUYS)
    losses = np.repeat([9, 1, 0], [4, 170 + 80, 346])
    assert (risk.risk, risk.standard_error) == pytest.approx(
        (losses.mean(), stats.sem(losses, 0, 0))
    )
    assert "would cost 0.7433" in risk.verdict


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"costs": {("Maybe", "no"): 2}}, "costs names 'Maybe'"),
        ({"costs": {("yes", "no"): -1}}, "costs must be"),
        ({"costs": {"yes": 2}}, "costs must be"),
        ({"first_split": "age"}, "first_split lists 'age'"),
        ({"first_split": "town", "min_samples_leaf": 250}, "cannot split"),
    ],
)
def test_bad_controls_are_named(params, message):
    with pytest.raises(ValueError, match=message):
        CHAIDClassifier(**params).fit(TOWNS, BUYS)


@pytest.mark.parametrize("params", [{"costs": {("yes", "no"): 9}}, {"first_split": "sex"}])
def test_an_ensemble_refuses_what_its_trees_would_ignore(params):
    with pytest.raises(ValueError, match=f"take no {next(iter(params))}"):
        bosket.BaggingClassifier(CHAIDClassifier(**params)).fit(TOWNS, BUYS)


@pytest.mark.parametrize("cls", [CHAIDClassifier, bosket.CHAIDRegressor])
def test_the_first_split_need_not_be_significant(cls):
    X = pd.concat([pd.Series([f"r{at}" for at in range(600)], name="id"), TOWNS], axis=1)
    model = cls(first_split="sex").fit(X, BUYS == "yes")
    root = model.to_dict()
    assert (root["column"], root["p_adjusted"]) == ("sex", pytest.approx(1))
    assert [child["column"] for child in root["children"]] == ["town", "town"]
    assert bosket.crosscheck(model, X, BUYS == "yes").agree


def root_of(cls, table, **params):
    groups, grades = np.indices(np.shape(table)).reshape(2, -1).repeat(np.ravel(table), axis=1)
    y = pd.Series(pd.Categorical.from_codes(grades, GRADES, ordered=True))
    model = cls(alpha_merge=1, first_split=0, min_samples_leaf=1, min_samples_split=1, **params)
    return model.fit(groups.astype(str).astype(object)[:, None], y).to_dict()


@both_sides
def test_ordered_classes_get_the_row_effects_model(cls):
    table = np.array([[40, 30, 20, 10], [20, 35, 25, 30], [5, 0, 45, 60]])

    def loss(effects):
        return -np.sum(
            table * special.log_softmax(effects[:4] + np.outer(effects[4:], range(4)), 1)
        )

    independent = -np.sum(table * np.log(table.sum(axis=0) / table.sum()))
    root = root_of(cls, table)
    assert root["df"] == 2
    assert_allclose(root["statistic"], 2 * (independent - optimize.minimize(loss, np.zeros(7)).fun))
    assert root_of(cls, table, statistic="pearson")["df"] == 6


@both_sides
def test_the_limits_of_the_row_effects_model(cls):
    assert root_of(cls, [[50, 10, 10, 50], [10, 50, 50, 10]])["statistic"] == 0
    apart = root_of(cls, [[5000, 30, 0, 0], [0, 0, 2, 1]])
    assert_allclose(apart["statistic"], 2 * 5033 * stats.entropy([5030, 3]), 1e-8)


@pytest.mark.parametrize("n", [500, 150_000])
def test_a_bin_ends_at_a_short_decimal_that_ignores_weightless_rows(n):
    x = np.append(np.random.default_rng(0).choice([0.1234567891, 0.2, np.nan], n), 0.1234568)
    weights = np.append(np.ones(n), 0)
    model = bosket.CHAIDClassifier().fit(x[:, None], x < 0.15, weights)
    assert model.predict([[0.123457], [0.1234571]]).tolist() == [True, False]
    close = bosket.CHAIDClassifier().fit(x[:, None], x < 0.12345679)
    assert close.predict([[0.1234567891], [0.123457]]).tolist() == [True, False]
