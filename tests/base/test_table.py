import numpy as np
import pytest

from bosket._result import Result
from bosket._table import Table

TABLE = Table({"rule": ["x < 1", "<b>&"], "rows": [3, 12_000], "lift": [np.nan, 12345.678]})


def test_columns_rows_and_frames():
    assert (len(TABLE), TABLE.columns) == (2, ["rule", "rows", "lift"])
    assert list(TABLE)[1] == {"rule": "<b>&", "rows": 12_000, "lift": 12345.678}
    assert TABLE.to_pandas()["rows"].tolist() == TABLE["rows"].tolist()
    assert TABLE.to_polars()["rule"].to_list() == ["x < 1", "<b>&"]


def test_text_stays_text():
    assert repr(TABLE) == "rule    rows    lift\nx < 1      3\n<b>&   12000  12,346"
    assert "&lt;b&gt;&amp;" in TABLE._repr_html_()


def test_a_long_table_shows_its_ends():
    lines = repr(Table({"n": range(1000)})).splitlines()
    assert (len(lines), lines[31], lines[-1]) == (62, "...", "999")


def test_ragged_columns_are_refused():
    with pytest.raises(ValueError, match="one length"):
        Table({"a": [1], "b": [1, 2]})


@pytest.mark.parametrize(
    ("values", "cells"),
    [
        ([0.11136, 0.088462, 0.5], ["0.1114", "0.0885", "0.5000"]),
        ([0.7381, 1], ["0.738", "1.000"]),
        ([496.0, 2061.0], ["496", "2,061"]),
        ([0.5, 0.25, -0.0], ["0.50", "0.25", "0.00"]),
        ([1297.2, 3.75], ["1,297.2", "3.8"]),
        ([0.5, 3e-12, np.inf], ["0.5", "3e-12", "inf"]),
        ([1.5e-9, 2e-9], ["1.5e-09", "2e-09"]),
        ([0.0], ["0"]),
    ],
)
def test_a_column_has_one_number_of_decimals(values, cells):
    assert repr(Table({"x": values})).split()[1:] == cells


def test_a_wide_table_prints_in_blocks_that_repeat_its_first_column():
    table = Table({"leaf": [7], "a" * 45: [1], "b" * 45: [2], "rule": ["x" * 70]})
    first, second = repr(table).split("\n\n")
    assert first.split() == ["leaf", "a" * 45, "b" * 45, "7", "1", "2"]
    assert second == "leaf  rule\n   7  " + "x" * 70


def test_a_verdict_is_wrapped_and_keeps_its_own_lines():
    result = Result("word " * 29 + "end.\nNext.", TABLE)
    assert repr(result).splitlines()[:3] == ["word " * 19 + "word", "word " * 9 + "end.", "Next."]
