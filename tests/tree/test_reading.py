"""The exports and the picture."""

import json
import re
from itertools import combinations

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_classifier

import bosket
from bosket import plot
from samples import grades, survey

matplotlib.use("agg")

MODELS = [
    bosket.ID3Classifier(max_depth=3),
    bosket.C45Classifier(),
    bosket.C45Classifier(prune=False, min_samples_leaf=1),
    bosket.CHAIDClassifier(min_samples_split=40, min_samples_leaf=10),
    bosket.CHAIDRegressor(min_samples_split=40, min_samples_leaf=10),
    bosket.DecisionTreeClassifier(),
    bosket.DecisionTreeRegressor(min_samples_leaf=3),
]
every_tree = pytest.mark.parametrize("model", MODELS, ids=repr)

NAMES = {"age": 'a"ge; --', "town": "町 $x$", "trade": "bosket_x2", "rank": "select"}
TOWNS = {"Ayr": "O'Ayr", "Bath": 'Ba"th\\', "Cork": "Корк $\\a$", "Derry": "'); DROP TABLE t; --"}
LABELS = np.array(["it's", "_低い", 'a "b"'])


def awkward(n, seed=0, gaps=0.1):
    X, score = survey(n, seed, gaps)
    return X.replace({"town": TOWNS}).rename(columns=NAMES), score


def fitted(model, X, score):
    y = LABELS[grades(score)] if is_classifier(model) else score
    return clone(model).fit(X, y), y


@every_tree
def test_rules_and_gains_count_the_training_rows(model):
    X, score = awkward(500)
    model, y = fitted(model, X, score)
    rules, gains, again = model.rules(), model.gains(), model.gains(X, y)
    assert len(rules) == model.get_n_leaves()
    assert rules["support"].sum() == pytest.approx(1)
    assert all(rule.count("income") <= 1 for rule in rules["rule"])
    for name in set(gains.columns) - {"target", "rule"}:
        assert_allclose(again[name], gains[name], atol=1e-12)
    assert (np.diff(gains["response"]) <= 1e-12).all()
    assert_allclose([gains[f"cumulative_{name}"][-1] for name in ("size", "gain", "lift")], 1)


def test_a_rule_selects_the_rows_of_its_leaf():
    X, score = survey(500, gaps=0)
    X, y = X[["age", "income"]], grades(score)
    model = bosket.DecisionTreeClassifier(max_depth=5).fit(X, y)
    for rule in model.rules():
        rows = X.eval(rule["rule"]).to_numpy()
        assert_array_equal(rows, model.apply(X) == rule["leaf"])
        assert rule["confidence"] == pytest.approx(np.mean(y[rows] == rule["prediction"]))


def test_gains_on_new_rows_keep_the_order_of_training():
    (X, score), (new, new_score) = survey(3000), survey(1000, seed=1)
    model = bosket.CHAIDClassifier().fit(X, score > 6)
    gains = model.gains(new, new_score > 6, target=False)
    assert_array_equal(gains["leaf"], model.gains(target=False)["leaf"])
    by_leaf = pd.Series(new_score <= 6).groupby(model.apply(new)).mean()
    assert_allclose(gains["response"], by_leaf[gains["leaf"]])
    assert_allclose(gains["lift"], gains["response"] / np.mean(new_score <= 6))
    with pytest.raises(ValueError, match="'yes' is not a class"):
        model.gains(target="yes")


@every_tree
def test_the_dict_is_json_and_adds_up(model):
    model, _ = fitted(model, *awkward(300))
    waiting, leaves = [json.loads(json.dumps(model.to_dict()))], 0
    while waiting:
        node = waiting.pop()
        waiting += (children := node.get("children", []))
        leaves += not children
        assert not children or sum(child["size"] for child in children) == pytest.approx(
            node["size"]
        )
    assert leaves == model.get_n_leaves()
    assert model.feature_importances_.sum() == pytest.approx(1)


@every_tree
def test_every_line_of_dot_is_one_statement(model):
    model, _ = fitted(model, *awkward(300))
    statement = r'  \d+( -> \d+)? \[label="([^"\\]|\\[\\"])*"(, shape=box, style=filled)?\];'
    lines = model.to_dot().splitlines()[1:-1]
    assert len(lines) == 2 * len(model.tree_["nodes"]) - 1
    assert all(re.fullmatch(statement, line) for line in lines)


def test_text_can_stop_at_a_depth_and_keeps_a_level_on_its_line():
    X = pd.DataFrame({"a": ["x\ny", "x\ny", "z", "z"], "b": [1, 2, 1, 2]})
    lines = bosket.ID3Classifier().fit(X, [0, 1, 2, 2]).to_text(max_depth=1).splitlines()
    assert lines[:2] == ["a = 'x\\ny': 0 (2.0/1.0) ...", "a = z: 2 (2.0)"]


def test_several_outputs_can_be_read():
    X, score = survey(100, gaps=0)
    y = np.column_stack([grades(score), score > 6])
    model = bosket.DecisionTreeClassifier(max_depth=3).fit(X, y)
    assert_allclose(model.gains(X, y, output=1)["lift"], model.gains(output=1)["lift"])
    assert len(model.rules()["prediction"][0]) == 2


@pytest.mark.filterwarnings("ignore:Glyph")
@pytest.mark.parametrize("model", [MODELS[1], MODELS[4], MODELS[5]], ids=repr)
def test_no_labels_of_the_picture_overlap(model):
    model, _ = fitted(model, *awkward(1500))
    ax = plot.tree(model, max_leaves=30)
    ax.figure.canvas.draw()
    boxes = [text.get_window_extent() for text in ax.texts]
    pyplot.close(ax.figure)
    assert 20 <= sum(")" in text.get_text()[-3:] for text in ax.texts) <= 30
    assert min(text.get_fontsize() for text in ax.texts) >= 8
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))


def test_the_picture_takes_axes_and_a_lone_leaf():
    figure, ax = pyplot.subplots()
    assert plot.tree(bosket.C45Classifier().fit([[1], [2]], ["a", "a"]), ax=ax) is ax
    assert [text.get_text() for text in ax.texts] == ["a (2)"]
    pyplot.close(figure)


STEPS = np.arange(60)


def test_levels_and_thresholds_are_printed_without_ambiguity():
    def first_rule(values):
        model = bosket.C45Classifier().fit(pd.DataFrame({"a": np.tile(values, 5)}), [0, 1] * 5)
        return model.rules()["rule"][0]

    assert first_rule(["a, b", "c"]) == "a = 'a, b'"
    assert first_rule([0.1 + 0.2, 1]) == "a <= 0.30000000000000004"
    assert first_rule(np.float32([0.2, 1])) == "a <= 0.2"


def test_times_are_exported_as_times():
    days = pd.date_range("2020-01-01", periods=2, unit="ns").repeat(5)
    assert "2020-01-02" in bosket.C45Classifier().fit(STEPS[:10, None], days).to_text()
    model = bosket.C45Classifier().fit(pd.DataFrame({"day": days}), STEPS[:10] // 5)
    assert '"at_most": "2020-01-01 00:00:00"' in json.dumps(model.to_dict())


def test_gains_have_no_lift_for_a_centred_target_and_follow_case_weights():
    X, score = survey(1000)
    assert "lift" not in bosket.CHAIDRegressor().fit(X, score - score.mean()).gains().columns
    weights = np.where(score > 6, 10.0, 1)
    model = bosket.CHAIDClassifier().fit(X, score > 6, case_weight=weights)
    assert_allclose(model.gains()["lift"], model.gains(X, score > 6, weights)["lift"])


def test_the_picture_leaves_out_the_smallest_of_very_many_branches():
    model = bosket.ID3Classifier(categorical_features=[0]).fit(STEPS[:, None], STEPS % 2)
    ax = plot.tree(model, max_leaves=10)
    assert ax.get_title("left") == "50 smaller branches are left out"
    assert len(ax.texts) == 21
    pyplot.close(ax.figure)
