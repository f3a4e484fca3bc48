"""Tables as surveys deliver them: sorted, filtered, and with written-in answers."""

import pickle

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from numpy.testing import assert_allclose

import bosket
from samples import blobs


def test_a_model_labels_the_rows_that_it_is_given():
    X = pd.DataFrame(blobs(150)[0], columns=["a", "b"])
    model = bosket.KMeans(3, random_state=0).fit(X)
    swapped = X.iloc[[1, 0, *range(2, 150)]]
    for rows in (X.sort_values("a"), swapped, X[::-2]):
        expected = rows.groupby(model.labels_[rows.index]).mean().to_numpy().T.ravel()
        assert_allclose(bosket.profile(rows, model).table["value"], expected)
    assert str(bosket.describe(X.sort_values("a"), model)) == str(bosket.describe(X, model))
    assert bosket.typing_tool(X.sort_values("a"), model).accuracy > 0.95
    in_cents = bosket.profile(100 * X + 5000, model).table["value"]
    assert_allclose(in_cents, 100 * bosket.profile(X, model).table["value"] + 5000)


def test_written_in_answers_are_neither_stored_nor_shown():
    group = np.arange(300) % 2
    X = pd.DataFrame({"q": np.array(["no", "yes"])[group], "other": None, "brand": "acme"})
    X.loc[:7, "other"] = X.loc[:7, "brand"] = [f"secret {at}" for at in range(8)]
    assert b"secret" not in pickle.dumps(bosket.LatentClasses(2).fit(X[["q", "other"]]))
    table = bosket.profile(X, group).to_pandas()
    assert set(table["level"]) == {"no", "yes", "acme", "(given once)"}
    assert_allclose(table["value"][-2:], 4 / 150)
    assert "secret" not in bosket.describe(X, group).to_pandas().to_csv()


def test_the_picture_shows_clear_differences_and_no_lack_reads_as_an_answer():
    group = np.arange(400) % 2
    answers = np.where(group, "very", np.array(list("abcde"))[np.arange(400) % 5])
    X = pd.DataFrame({"rare": pd.Series(["x", "y", "x", "y"]), "importance": answers}, range(400))
    X["rare"] = X["rare"].astype("category").cat.codes.where(X["rare"].notna()) * 5
    X["importance"] = np.where(np.arange(400) % 8 == 1, "a", answers)
    ax = bosket.plot.profiles(bosket.describe(X, group))
    assert [label.get_text() for label in ax.get_yticklabels()] == ["importance", "rare"]
    assert [text.get_text() for text in ax.texts] == ["few: very", "very"]
    assert not ax.images[0].get_array()[1].any()


def test_nominal_codes_identifiers_and_tick_boxes_of_an_spss_file(tmp_path):
    rows = np.arange(400.0)
    given = {"country": rows % 39, "job": rows % 30, "resp": rows + 1001}
    given["tick"] = np.where(rows % 4 == 0, 1, np.where(rows == 1, 9, np.nan))
    pyreadstat.write_sav(
        pd.DataFrame(given),
        str(tmp_path / "s.sav"),
        variable_value_labels={"job": {0: "none"}, "tick": {1: "Yes"}},
        variable_measure=dict.fromkeys(given, "nominal"),
        missing_ranges={"tick": [9]},
    )
    X = bosket.read_spss(tmp_path / "s.sav")
    assert list(X["country"].cat.categories) == [*range(39)]
    assert X["job"][:2].tolist() == ["none", "1"]
    assert X["tick"].value_counts().to_dict() == {"not ticked": 299, "Yes": 100}
    assert X["resp"].tolist() == given["resp"].tolist()
    tree = bosket.CHAIDClassifier().fit(X[["resp", "tick"]], rows < 200)
    assert (tree.schema_[0]["kind"], tree.get_n_leaves()) == ("identifier", 1)
    assert len(tree.predict(X[["resp", "tick"]])) == 400


def test_the_default_response_is_the_last_declared_class():
    y = pd.Categorical(["low", "mid", "high"] * 100, ["low", "mid", "high"], ordered=True)
    first = next(iter(bosket.CHAIDClassifier().fit([["p"], ["q"], ["r"]] * 100, y).gains()))
    assert (first["target"], first["rule"], first["response"]) == ("high", "x0 = r", 1)


@pytest.mark.parametrize("method", [bosket.CHAIDClassifier, bosket.ID3Classifier])
def test_the_limits_of_bins_are_short_and_exact(method):
    x = np.arange(1.0, 201) * 12.497664735139074
    tree = method(n_bins=2).fit(x[:, None], x > x[99])
    assert tree.rules()["rule"].tolist() == ["x0 <= 1249.77", "x0 > 1249.77"]
    assert "1249.77 " in tree.to_sql().replace("\n", " ").replace("e0", "")
    assert tree.predict([[x[99]], [1249.77], [1249.7701]]).tolist() == [False, False, True]
    assert tree.predict(np.float32([[1249.77]])).tolist() == [False]
    assert bosket.crosscheck(tree, x[:, None], x > x[99]).agree
