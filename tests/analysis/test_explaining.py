import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import polars as pl
import pytest

import bosket


def shoppers(n=600):
    random, group = np.random.default_rng(0), np.arange(n) % 3
    table = pd.DataFrame(
        {
            "shoe": random.normal(40, 3, n),
            "<town>": np.where(group == 2, "O'Ely", random.choice(["Ayr", "O'Ely", "Rye"], n)),
            "income": random.normal(20_000 + 30_000 * group, 2000),
            "joined": pd.Timestamp("2020") + pd.to_timedelta(400 * (group == 1), "D"),
            "phone": np.where((group == 0) & (random.random(n) < 0.8), np.nan, random.random(n)),
        }
    )
    return table, group


def test_describe_names_what_sets_each_cluster_apart():
    table, group = shoppers()
    first, second, third = str(bosket.describe(table, group)).split("Cluster ")[1:]
    assert first.startswith("0: 200 rows (33%)")
    assert "income is low: median 19,700, against 50,500 overall" in first
    assert "income is middling: mostly 48,000 to 52,700" in second
    assert "phone is missing in 8" in first
    assert "joined is high: median 2021-02-04" in second
    assert "<town> is O'Ely in 100%" in third
    assert "shoe" not in first + second + third


def test_describe_is_weighted():
    table, group = shoppers(90)
    counts = np.arange(90) % 4
    weighted = bosket.describe(table, group, sample_weight=counts).table
    repeated = bosket.describe(
        pl.from_pandas(table.loc[table.index.repeat(counts)]), group.repeat(counts)
    ).table
    assert weighted["description"].tolist() == repeated["description"].tolist()
    assert weighted["share"] == pytest.approx(repeated["share"])


def test_describe_finds_nothing_in_random_labels_and_counts_noise():
    table, _ = shoppers()
    text = str(bosket.describe(table, np.arange(600) // 200 - 1))
    assert text.count("nothing clearly sets it apart") == 2
    assert text.endswith("Noise: 200 rows (33%)")
    assert "nothing clearly" in str(bosket.describe(table, np.zeros(600, int)))


def test_explain_gives_few_rules_and_sql():
    table, group = shoppers()
    table = table.drop(columns="joined")
    explanation = bosket.explain(table, np.array(["low", "mid", "high"])[group])
    assert (explanation.fidelity, len(explanation.table)) == (1, 3)
    with closing(sqlite3.connect(":memory:")) as database:
        table.to_sql("shoppers", database, index=False)
        found = database.execute(f"SELECT {explanation.to_sql()} FROM shoppers").fetchall()
    assert [label for (label,) in found] == ["low", "mid", "high"] * 200


def test_fidelity_is_measured_on_rows_the_tree_has_not_seen():
    table, _ = shoppers()
    explanation = bosket.explain(table, np.random.default_rng(0).integers(0, 2, 600), max_rules=200)
    assert explanation.fidelity < 0.62
    assert "do not capture" in explanation.verdict


def test_explain_leaves_noise_out():
    table, group = shoppers()
    explanation = bosket.explain(table, group - 1)
    assert set(explanation.tree.predict(table)) == {0, 1}
    assert "33% of the rows that are noise" in explanation.verdict


def test_names_stay_text_in_a_notebook():
    table, group = shoppers()
    for result in (bosket.describe(table, group), bosket.explain(table[["<town>"]], group)):
        assert "&lt;town&gt;" in result._repr_html_()
        assert len(result.to_pandas()) == len(result.to_polars()) == len(result.table)


def test_describe_sees_through_long_tails_and_keeps_levels_in_order():
    random, group = np.random.default_rng(0), np.arange(2000) % 2
    grades = pd.Categorical(random.integers(0, 10, 2000) + 10 * group, range(20), ordered=True)
    table = pd.DataFrame({"spend": random.lognormal(2 + 2 * group, 2), "grade": grades})
    text = str(bosket.describe(table, group))
    assert "spend is high" in text
    assert "grade is high: median 1" in text


def test_explain_names_a_cluster_that_gets_no_rule():
    X = np.random.default_rng(0).normal(size=(3000, 3))
    labels = np.where(np.arange(3000) % 100 == 0, 2, X[:, 0] > 0)
    assert "No rule gives cluster 2" in bosket.explain(X, labels).verdict


def test_describe_quotes_shares_where_medians_and_ranges_say_nothing():
    dose = np.where(np.arange(2000) < 40, 0.5, 0)
    text = str(bosket.describe({"drug": dose}, np.arange(2000) >= 200))
    assert "drug tends to be high: above 0 in 20%, against 0% elsewhere" in text
    assert "drug tends to be low: 0 in 100%, against 80% elsewhere" in text
    stars = [1, 2, 3, 3, 3, 3, 4, 5] * 20 + [1, 5] * 80
    text = str(bosket.describe({"stars": stars}, [0] * 160 + [1] * 160))
    assert "stars is middling: 2 to 4 in 75%, against 0% elsewhere" in text


@pytest.mark.parametrize("seed", range(4))
def test_explain_is_the_same_under_any_names(seed):
    random = np.random.default_rng(seed)
    X, group = random.integers(0, 3, (60, 2)), random.integers(0, 3, 60)
    plain = bosket.explain(X, group)
    for names in map(np.array, (["c", "a", "b"], ["c", "b", "a"])):
        named = bosket.explain(X, names[group])
        assert named.fidelity == plain.fidelity
        assert named.tree.predict(X).tolist() == names[plain.tree.predict(X)].tolist()
        assert named.tree.classes_.tolist() == ["a", "b", "c"]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_rules_of_explain_have_no_needless_digits(dtype):
    X = np.array([[1 / 7], [1 / 3]] * 20, dtype)
    assert bosket.explain(X, [0, 1] * 20).table["rule"][0] == "x0 <= 0.238"


def test_years_have_no_thousands_separator():
    X = {"built": [1966] * 20 + [2004] * 30, "price": [1500] * 20 + [9000] * 30}
    labels = [0] * 20 + [1] * 30
    assert bosket.describe(X, labels).traits[0] == [
        "built is low: median 1966, against 2004 overall",
        "price is low: median 1,500, against 9,000 overall",
    ]
    assert "1966.0" in str(bosket.profile(X, labels))
