import numpy as np
import pytest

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
