import datetime as dt

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import bosket


@pytest.fixture
def path(tmp_path):
    columns = {
        "often": [3, 1, 8, 2],
        "agree": [1, 2, 5, np.nan],
        "brand": [2, 1, 3, 3],
        "age": [20, 89, 998, 41],
        "weight": [0.5, 1.5, 1, 1],
        "sex": ["m", "f", "x", ""],
        "note": ["a", "", "c", "d"],
        "day": [dt.datetime(2020, 1, 1)] * 4,
    }
    pyreadstat.write_sav(
        pd.DataFrame(columns),
        str(tmp_path / "s.sav"),
        column_labels={"often": "Как часто?"},
        variable_value_labels={
            "often": {1: "Never", 2: "Sometimes", 3: "Always", 8: "Don't know"},
            "agree": {1: "No", 5: "Yes"},
            "brand": {1: "Zed", 2: "Other", 3: "Other", 4: "Ace"},
            "age": {89: "89 or older"},
            "sex": {"m": "Man", "f": "Woman"},
        },
        variable_measure={
            "often": "ordinal",
            "agree": "ordinal",
            "age": "scale",
            "weight": "nominal",
        },
        missing_ranges={"often": [8], "age": [{"lo": 997, "hi": 999}], "sex": ["x"]},
    )
    return tmp_path / "s.sav"


def values(column):
    return [None if pd.isna(value) else value for value in column]


def test_levels_keep_the_order_of_their_codes(path):
    table = bosket.read_spss(path)
    levels = {name: list(table[name].cat.categories) for name in ("often", "agree", "brand")}
    assert levels == {
        "often": ["Never", "Sometimes", "Always"],
        "agree": ["No", "2", "Yes"],
        "brand": ["Zed", "Other (2)", "Other (3)", "Ace"],
    }
    assert [table[name].cat.ordered for name in levels] == [True, True, False]
    assert table["weight"].tolist() == [0.5, 1.5, 1, 1]
    assert table["day"][0] == dt.datetime(2020, 1, 1)


def test_user_missing_codes_are_missing_unless_kept(path):
    table, kept = bosket.read_spss(path), bosket.read_spss(path, user_missing=True)
    assert values(table["often"]) == ["Always", "Never", None, "Sometimes"]
    assert values(table["sex"]) == ["Man", "Woman", None, None]
    assert values(table["note"]) == ["a", None, "c", "d"]
    assert values(table["age"]) == values(kept["age"]) == [20, 89, None, 41]
    assert table.attrs["missing"]["age"] == [(997, 999)]
    assert (kept["often"][2], kept["often"].cat.ordered) == ("Don't know", False)


def test_the_outputs_show_the_questions(path):
    table = bosket.read_spss(path, usecols=["often", "age"]).iloc[[0, 1] * 20][["often"]]
    for analysis in (bosket.profile, bosket.describe, bosket.typing_tool):
        assert "Как часто?" in str(analysis(table, [0, 1] * 20))


def test_an_absent_file_gives_the_usual_error(tmp_path):
    with pytest.raises(FileNotFoundError):
        bosket.read_spss(tmp_path / "none.sav")
