"""What every dialect's parser makes of the expression, and what `to_sql` refuses."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest
import sqlglot
from hypothesis import given, settings
from hypothesis import strategies as st
from sqlglot import exp

import bosket
from bosket.tree._sql._dialects import DIALECTS

every_dialect = pytest.mark.parametrize("dialect", DIALECTS)
CART = bosket.DecisionTreeClassifier
TWO = [0, 1] * 20


def parsed(expression, dialect):
    (query,) = sqlglot.parse(f"SELECT {expression} FROM t", dialect)
    return query


@every_dialect
def test_every_kind_of_test_parses(dialect):
    random = np.random.default_rng(0)
    codes = random.integers(0, 3, (300, 7))
    moments = pd.to_datetime(codes[:, 0], unit="D")
    columns = {
        "datetime": moments,
        "datetime with time zone": pd.to_datetime(codes[:, 1], unit="s", utc=True),
        "time": [dt.time(code) for code in codes[:, 2]],
        "duration": pd.to_timedelta(codes[:, 3], "s"),
    }
    columns = {unit: columns[unit] for unit in DIALECTS[dialect].clocks} | {
        "n]u`m\"b'er": codes[:, 4] / 10,
        "text": np.array(["Muñoz", "it's\\\n", "${x}"])[codes[:, 5]],
        "flag": codes[:, 6] > 0,
    }
    model = bosket.C45Classifier(prune=False).fit(pd.DataFrame(columns), codes.sum(axis=1) % 3)
    query = parsed(model.to_sql(dialect=dialect), dialect)
    names = {each.name for each in query.find_all(exp.Column)}
    assert {name for name in names if not name.startswith("bosket_")} == set(columns)


@every_dialect
@settings(max_examples=30)
@given(text=st.text("a'\"`\\[]{}-/*;%é\n ", min_size=1, max_size=8))
def test_a_name_and_a_class_are_read_back(dialect, text):
    text = f"<{text}>"
    model = CART().fit(pd.DataFrame({text: TWO}), np.array([text, "z"])[TWO])
    query = parsed(model.to_sql(dialect=dialect), dialect)
    assert {each.name for each in query.find_all(exp.Column)} == {text}
    label = query.expressions[0].args["ifs"][0].args["true"]
    parts = label.find_all(exp.Literal, exp.National, exp.ByteString, exp.HexString, bfs=False)
    read = [
        bytes.fromhex(part.name).decode() if isinstance(part, exp.HexString) else part.name
        for part in parts
    ]
    assert "".join(read) == text


@every_dialect
def test_plain_names_and_levels_need_no_dialect(dialect):
    X = pd.DataFrame({"plan": ["Team", "plus 1"] * 20, "age": np.arange(40) / 10})
    model = CART().fit(X, np.arange(40) // 13 + TWO)
    query = parsed(model.to_sql(), dialect)
    assert {each.name for each in query.find_all(exp.Column)} == {"plan", "age"}


@pytest.mark.parametrize("text", ["C:\\", "Muñoz", "a\nb", "${x}"])
def test_other_text_asks_for_a_dialect(text):
    words = np.array([text, "~"])[TWO]
    for X, y in ({text: TWO}, TWO), ({"x": TWO}, words):
        with pytest.raises(ValueError, match="dialect"):
            CART().fit(pd.DataFrame(X), y).to_sql()
    with pytest.raises(ValueError, match="dialect"):
        bosket.C45Classifier().fit(pd.DataFrame({"x": words}), TWO).to_sql()


def test_spark_finds_no_variable_to_substitute():
    assert "${" not in CART().fit(np.c_[TWO], np.array(["${a}", "b"])[TWO]).to_sql(dialect="spark")
    with pytest.raises(ValueError, match="variable"):
        CART().fit(pd.DataFrame({"${a}": TWO}), TWO).to_sql(dialect="spark")


def test_an_unknown_dialect_lists_the_known_ones():
    with pytest.raises(ValueError, match=r"dialect.*clickhouse"):
        CART().fit(np.c_[TWO], TWO).to_sql(dialect="oracle")


@pytest.mark.parametrize("other", ["age", "Age"])
def test_a_column_that_shares_its_name_is_refused_if_it_is_tested(other):
    X = pd.DataFrame(np.c_[TWO, [0] * 40, np.arange(40)], columns=["age", other, "row"])
    with pytest.raises(ValueError, match="column 'age'"):
        CART().fit(X, TWO).to_sql(dialect="duckdb")
    assert "row" in CART().fit(X, np.arange(40) < 20).to_sql(dialect="duckdb")


@pytest.mark.parametrize(
    ("levels", "message"),
    [
        (["low", 2.0], "'x' mix number and text"),
        (["a\0b", "c"], "NUL"),
        ([b"\xff", b"c"], "Unicode"),
    ],
)
def test_levels_that_sql_cannot_hold_are_refused(levels, message):
    model = bosket.C45Classifier(categorical_features=[0])
    model.fit(pd.DataFrame({"x": pd.Series(levels * 20, dtype=object)}), TWO)
    with pytest.raises(ValueError, match=message):
        model.to_sql(dialect="sqlite")


def test_a_node_lists_only_its_own_levels(started):
    random = np.random.default_rng(0)
    X = pd.DataFrame({"code": random.integers(0, 500, 1500).astype(str), "x": random.random(1500)})
    model = bosket.DecisionTreeRegressor().fit(X, random.random(1500))
    assert len(model.to_sql()) < 500 * model.get_n_leaves()
    (database := started("sqlite")).load(X, ["text", "real"])
    np.testing.assert_allclose(database.answers(model.to_sql()), model.predict(X))
