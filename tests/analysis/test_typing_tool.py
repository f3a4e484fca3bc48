import os
import pickle
import shutil
import sqlite3
import subprocess
from contextlib import closing

import duckdb
import numpy as np
import openpyxl
import pandas as pd
import pytest
import sqlglot
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LogisticRegression

import bosket

NAMES = ["=1+1", "O'Neil", "<r>z</r>"]


def respondents(n=600, seed=0):
    random, group = np.random.default_rng(seed), np.arange(n) % 3

    def noisy(levels):
        return np.array(levels)[np.where(random.random(n) < 0.6, group, random.integers(0, 3, n))]

    table = pd.DataFrame(
        {
            "shoe": random.normal(size=n),
            "brand": noisy(["a*", "ab", "=A1"]),
            "income": random.normal(-1e6 + 900 * group, 700),
            "stars": pd.Categorical(noisy([1, 2, 3]), ordered=True),
            "owns": noisy([True, False, False]),
            "town": random.choice(list("abcdefghijklmnopqrst"), n),
        }
    )
    gaps = ["brand", "income"]
    table[gaps] = table[gaps].mask(random.random((n, 2)) < 0.1)
    return table, group


@pytest.fixture(scope="module")
def tool():
    return bosket.typing_tool(*respondents(2400), names=NAMES)


def test_it_asks_the_telling_questions_and_knows_its_accuracy(tool):
    assert set(tool.questions) == {"brand", "income", "stars", "owns"}
    new, group = respondents(6000, seed=1)
    found = pickle.loads(pickle.dumps(tool)).predict(new[list(tool.questions)])
    assert np.mean(found == np.array(NAMES)[group]) == pytest.approx(tool.accuracy, abs=0.02)
    assert tool.classification["correct"].mean() == pytest.approx(tool.accuracy)


def test_the_choice_of_questions_does_not_flatter_the_accuracy():
    noise = np.random.default_rng(0).normal(size=(200, 400))
    assert bosket.typing_tool(noise, np.arange(200) % 2).table["accuracy"].mean() < 0.58


def test_the_points_are_those_of_a_weighted_logit():
    random, group = np.random.default_rng(0), np.arange(3000) % 3
    X = random.normal(size=(3000, 3)) + np.array([[0, 0, 0], [1, 0, 0], [0, 0, 1]])[group]
    weights = random.uniform(0.5, 1.5, 3000) * (1 + group)
    tool = bosket.typing_tool(X, group, sample_weight=weights)
    logit = LogisticRegression(C=1e6, tol=1e-8).fit(X[:, ::2], group, weights)
    assert set(tool.questions) == {0, 2}
    assert_allclose(tool.predict_proba(X), logit.predict_proba(X[:, ::2]), atol=0.003)


def test_a_large_table_is_sampled_without_shifting_the_shares():
    random = np.random.default_rng(0)
    group = (random.random(60_000) < 0.05).astype(int)
    X = {"x": random.normal(2 * group)}
    assert bosket.typing_tool(X, group).predict_proba(X)[:, 1].mean() == pytest.approx(
        0.05, abs=0.004
    )


def test_the_sql_equals_predict(tool):
    new = respondents(300, seed=2)[0].astype({"stars": int})
    new.loc[:5, "brand"] = "unseen"
    with closing(sqlite3.connect(":memory:")) as database:
        new.to_sql("new", database)
        found = database.execute(f"SELECT {tool.to_sql()} FROM new").fetchall()
    assert_array_equal(np.ravel(found), tool.predict(new))
    found = duckdb.sql(f"SELECT {tool.to_sql(dialect='duckdb')} FROM new").fetchall()
    assert_array_equal(np.ravel(found), tool.predict(new))
    for dialect in ["postgres", "mysql", "tsql", "bigquery", "snowflake", "spark", "clickhouse"]:
        assert sqlglot.parse_one(f"SELECT {tool.to_sql(dialect=dialect)} FROM t", dialect)


def test_the_workbook_computes_what_predict_does(tool, tmp_path):
    if not (shutil.which("soffice") or os.environ.get("BOSKET_REQUIRE_LIBREOFFICE")):
        pytest.skip("LibreOffice is not installed")
    new = respondents(60, seed=3)[0]
    tool.to_excel(tmp_path / "tool.xlsx", new, n_rows=2)
    book = openpyxl.load_workbook(tmp_path / "tool.xlsx")
    assert {cell.data_type for row in book["Points"] for cell in row} <= {"s", "n", "b"}
    book["Respondents"].cell(65, 2, "no such answer")
    book.save(tmp_path / "typed.xlsx")
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", "xlsx", "--outdir", "computed"]
    subprocess.run([*command, "tool.xlsx", "typed.xlsx"], cwd=tmp_path, check=True, timeout=120)
    for name, last in [("tool.xlsx", [None, None]), ("typed.xlsx", ["unknown answer", None])]:
        sheet = openpyxl.load_workbook(tmp_path / "computed" / name, data_only=True)["Respondents"]
        segments, *_, chances, _, _, _ = zip(*sheet.iter_rows(5, values_only=True), strict=True)
        assert list(segments) == [*tool.predict(new), *last]
        assert_allclose(chances[:60], tool.predict_proba(new).max(axis=1))


def test_it_names_what_it_cannot_use():
    table, group = respondents(90)
    table["seen"] = pd.Timestamp("2020")
    assert "too many categories: seen." in bosket.typing_tool(table, group).verdict
    with pytest.raises(ValueError, match="two clusters"):
        bosket.typing_tool(table, np.minimum(group - 1, 0))
    group[0] = 3
    assert "cluster 3 is missed" in bosket.typing_tool(table, group).verdict


@pytest.mark.parametrize(("size", "text"), [(600, "99.8%"), (5000, "99.98%")])
def test_one_miss_is_not_rounded_away(size, text):
    labels = np.arange(size) % 2
    pets = np.array(["cat", "dog"])[labels]
    pets[0] = "dog"
    assert f"puts {text} of" in bosket.typing_tool({"pet": pets}, labels).verdict


def test_wordings_have_a_column_only_if_there_are_any():
    X, labels = pd.DataFrame({"pet": ["cat", "dog"] * 30}), [0, 1] * 30
    assert "question" not in bosket.typing_tool(X, labels).table.columns
    X.attrs["questions"] = {"pet": "Which pet?"}
    assert bosket.typing_tool(X, labels).table["question"].tolist() == ["Which pet?"]
