"""The reader of mixed tables, and of targets."""

import datetime as dt
import tracemalloc
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from bosket import (
    C45Classifier,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    RandomForestClassifier,
)
from bosket._data import open_table, read_like, read_table
from samples import survey

NAN = np.nan
MOMENTS = [dt.datetime(1970, 1, 1, 0, 0, 2), None, dt.datetime(1970, 1, 1, 0, 0, 0, 5)]
COLUMNS = {
    "number": ([2.5, None, -1.0], "numeric", [2.5, NAN, -1]),
    "integer": ([7, None, 3], "numeric", [7, NAN, 3]),
    "decimal": ([Decimal("2.5"), None, Decimal("1.0")], "numeric", [2.5, NAN, 1]),
    "text": (["oak", None, "ash"], "nominal", [1, NAN, 0]),
    "boolean": ([True, None, False], "nominal", [1, NAN, 0]),
    "datetime": (MOMENTS, "numeric", [2e6, NAN, 5]),
    "zoned": ([m and m.replace(tzinfo=dt.UTC) for m in MOMENTS], "numeric", [2e6, NAN, 5]),
    "date": ([dt.date(1970, 1, 2), None, dt.date(1970, 1, 1)], "numeric", [86400e6, NAN, 0]),
    "time": ([dt.time(0, 0, 3), None, dt.time(0)], "numeric", [3e6, NAN, 0]),
    "duration": ([dt.timedelta(seconds=1), None, dt.timedelta(0)], "numeric", [1e6, NAN, 0]),
    "empty": ([None, None, None], "nominal", [NAN, NAN, NAN]),
}
DATA = {name: values for name, (values, _, _) in COLUMNS.items()}
EXPECTED = np.column_stack([encoded for _, _, encoded in COLUMNS.values()])
FORMS = {
    "pandas": lambda: pd.DataFrame(DATA),
    "pandas objects": lambda: pd.DataFrame(DATA, dtype=object),
    "pandas NA": lambda: pd.DataFrame(DATA, dtype=object).fillna(pd.NA),
    "pandas nullable": lambda: pd.DataFrame(DATA).convert_dtypes(),
    "pandas arrow": lambda: pa.table(DATA).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": lambda: pl.DataFrame(DATA),
    "polars categorical": lambda: pl.DataFrame(DATA).cast({"text": pl.Categorical}),
    "arrow": lambda: pa.table(DATA),
    "arrow in chunks": lambda: pa.concat_tables([pa.table(DATA)[:1], pa.table(DATA)[1:]]),
    "lists": lambda: [list(row) for row in zip(*DATA.values(), strict=True)],
    "objects with NaN": lambda: pd.DataFrame(DATA).to_numpy(object),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_library_gives_the_same_table(form):
    rows, schema = read_table(FORMS[form]())
    assert_array_equal(rows, EXPECTED)
    assert [column["kind"] for column in schema] == [kind for _, kind, _ in COLUMNS.values()]
    assert schema[3]["levels"] == ["ash", "oak"]
    for other in FORMS.values():
        assert_array_equal(read_like(other(), schema), EXPECTED)


@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
def test_a_times_unit_and_zone_of_storage_do_not_matter(unit):
    times = pd.Series(pd.date_range("2024-03-01", periods=3, tz="UTC"))
    rows, schema = read_table(times.to_frame("t"))
    moved = times.dt.as_unit(unit).dt.tz_convert("Asia/Tokyo").to_frame("t")
    for table in (moved, pl.from_pandas(moved), pa.table(moved)):
        assert_array_equal(read_like(table, schema), rows)


@pytest.mark.parametrize("ordered", [False, True])
def test_declared_levels_keep_their_order(ordered):
    frame = pd.DataFrame({"size": pd.Categorical(["L", None, "S"], ["S", "M", "L"], ordered)})
    tables = [frame, pa.table(frame), pa.table(frame).to_pandas(types_mapper=pd.ArrowDtype)]
    if ordered:
        tables.append(pl.DataFrame({"size": ["L", None, "S"]}, {"size": pl.Enum(["S", "M", "L"])}))
    for table in tables:
        rows, (column,) = read_table(table)
        assert_array_equal(rows[:, 0], [2, NAN, 0])
        assert column["levels"] == ["S", "M", "L"]
        assert column["kind"] == ("ordinal" if ordered else "nominal")


@pytest.mark.parametrize("marks", [["code"], [1], [-1], [False, True], np.array([False, True])])
def test_codes_can_be_marked_as_nominal(marks):
    rows, schema = read_table(pd.DataFrame({"x": [0.5, 1, 2], "code": [30, 10, NAN]}), marks)
    assert_array_equal(rows, [[0.5, 1], [1, 0], [2, NAN]])
    assert_array_equal(read_like([[1, 10], [1, 20]], schema), [[1, 0], [1, NAN]])


def test_columns_match_by_name_and_levels_by_value():
    _, schema = read_table(pd.DataFrame({"x": [1, 2], "tree": ["oak", "ash"]}))
    trees = pd.Categorical(["oak", "yew"], ["yew", "elm", "oak"])
    new = pd.DataFrame({"extra": [[], {}], "tree": trees, "x": pd.Categorical([5, 6])})
    assert_array_equal(read_like(new, schema), [[5, 1], [6, NAN]])
    with pytest.raises(ValueError, match=r"lacks columns .*'x'"):
        read_like(new[["extra", "tree"]], schema)


def test_intervals_are_stored_and_matched_as_text():
    frame = pd.DataFrame({"band": pd.cut([7, 1], [0, 5, 10])})
    rows, schema = read_table(frame)
    assert schema[0]["levels"] == ["(0, 5]", "(5, 10]"]
    assert_array_equal(read_like(frame.astype(str), schema), rows)


def test_plain_arrays_of_other_types():
    assert_array_equal(read_table(np.array([["b"], ["a"]]))[0], [[1], [0]])
    assert_array_equal(read_table(np.array([[True], [False]]))[0], [[1], [0]])
    assert_array_equal(read_table(np.array([[1], ["NaT"]], "M8[s]"))[0], [[1e6], [NAN]])
    for values in ([[0], [5]], [["a"], ["b"]], [[False], [True]]):
        assert_array_equal(read_table(np.ma.array(values, mask=[[0], [1]]))[0], [[0], [NAN]])
    numbers = np.ones((3, 2), np.float32)
    assert read_table(numbers)[0] is numbers


@pytest.mark.parametrize(
    "table",
    [
        pd.DataFrame({"odd": [[1], [2]]}),
        pd.DataFrame({"odd": [1j, 2j]}),
        pd.DataFrame({"odd": [1.5, "?"]}),
        pd.DataFrame({"odd": [1.5, np.inf]}),
        pd.DataFrame({"odd": [object(), object()]}),
        pl.DataFrame({"odd": [[1], [2]]}),
        pa.table({"odd": [{"a": 1}, {"a": 2}]}),
    ],
)
def test_an_unusable_column_is_named(table):
    with pytest.raises((TypeError, ValueError), match="'odd'"):
        read_table(table)


@pytest.mark.parametrize(
    ("old", "new"),
    [([1, 2], ["1", "2"]), (["1", "2"], [1, 2]), (MOMENTS, [1, 2]), (MOMENTS, DATA["zoned"])],
)
def test_a_column_that_has_changed_its_type_is_named(old, new):
    _, schema = read_table(pd.DataFrame({"odd": old}))
    with pytest.raises(TypeError, match="'odd' held"):
        read_like(pd.DataFrame({"odd": new}), schema)


@pytest.mark.parametrize(
    "labels",
    [
        ["b", "a", "b"],
        [True, False, True],
        [2**60 + 1, 2**60, 2**60 + 1],
        [dt.date(2021, 1, 1), dt.date(2020, 1, 1), dt.date(2021, 1, 1)],
    ],
)
@pytest.mark.parametrize(
    "wrap", [list, np.array, pd.Series, pd.Categorical, pd.array, pl.Series, pa.array]
)
def test_any_type_of_label(labels, wrap):
    X = [[0], [1], [2]]
    assert DecisionTreeClassifier().fit(X, wrap(labels)).predict(X).tolist() == labels


def test_a_bad_target_is_named():
    X = [[0], [1], [2]]
    with pytest.raises(ValueError, match="missing value in row 1"):
        DecisionTreeClassifier().fit(X, ["a", NAN, "b"])
    with pytest.raises(ValueError, match="missing value in row 2"):
        DecisionTreeRegressor().fit(X, pd.array([1, 2, None]))
    with pytest.raises(TypeError, match="one sortable type"):
        C45Classifier().fit(X, np.array(["a", 1, "b"], object))
    with pytest.raises(ValueError, match="needs numbers"):
        DecisionTreeRegressor().fit(X, ["a", "b", "c"])
    with pytest.raises(ValueError, match="Rescale"):
        DecisionTreeRegressor().fit(X, [1e200, 0, 1])


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_large_integers_stay_apart_as_codes(frame):
    table = frame({"id": 2**60 + np.arange(3)})
    rows, schema = read_table(table, ["id"])
    assert_array_equal(rows[:, 0], [0, 1, 2])
    assert_array_equal(read_like(np.array([[2**60 + 1]]), schema), [[1]])
    assert read_table(table)[1][0]["kind"] == "numeric"


@pytest.mark.filterwarnings("ignore:2 of 10 rows have no target")
def test_labels_with_gaps_stay_integers_and_can_be_scored():
    X, y = np.arange(10)[:, None] % 2, pd.Series([2**60, 2**60 + 1] * 4 + [None] * 2, dtype="Int64")
    model = C45Classifier().fit(X, y)
    assert model.classes_.tolist() == [2**60, 2**60 + 1]
    assert model.score(X, y) == 1
    bands = pd.cut(X[:, 0], 2)
    assert model.fit(X, bands).score(X, bands) == 1


def test_a_named_column_is_never_matched_by_place():
    _, schema = read_table(pd.DataFrame({0: [1], "a": [2]}))
    with pytest.raises(ValueError, match="lacks columns"):
        read_like(pd.DataFrame({"b": [1], 0: [2]}), schema)


def test_an_empty_column_takes_anything_later_and_periods_are_times():
    months = pd.period_range("1970-01", periods=2, freq="M")
    _, schema = read_table(pd.DataFrame({"note": [NAN], "month": months[:1]}))
    rows = read_like(pd.DataFrame({"note": ["late"], "month": months[1:]}), schema)
    assert_array_equal(rows, [[NAN, 31 * 86400e6]])


@pytest.mark.parametrize(
    ("spell", "named"),
    [
        (lambda at: "#DIV/0!" if at == 7 else str(at), "numbers.*'#DIV/0!'"),
        (lambda at: f"{at},250", "numbers.*'0,250'"),
        (lambda at: f"{at}.5 mm", "numbers"),
        (lambda at: f"${at}", "numbers"),
        (lambda at: f"{at}%", "numbers"),
        (lambda at: f"2024-03-{at + 1:02}", "dates"),
        (lambda at: f"{at + 1}/3/2024 9:30", "dates"),
    ],
)
def test_amounts_and_dates_as_text_are_named_unless_they_are_declared_levels(spell, named):
    table = pd.DataFrame({"a": [spell(at) for at in range(20)]})
    with pytest.raises(ValueError, match=f"Column 'a' seems to hold {named}"):
        read_table(table)
    for schema in (read_table(table, ["a"])[1], read_table(table.astype("category"))[1]):
        assert len(schema[0]["levels"]) == 20


@pytest.mark.parametrize("form", ["0{}", "{}A", "{}-19", "t{}", "{} High Street"])
def test_codes_stay_levels(form):
    assert read_table({"a": [form.format(at) for at in range(20)] * 3})[1][0]["kind"] == "nominal"


@pytest.mark.parametrize(
    "column",
    [
        pa.array([Decimal("0.35"), None, Decimal("0.07")], pa.decimal32(5, 2)),
        pc.run_end_encode(pa.array([0.35, None, 0.07])),
        pa.chunked_array([[0.35], [None, 0.07]]),
    ],
)
def test_arrows_rarer_numbers(column):
    assert_array_equal(read_table(pa.table({"a": column}))[0][:, 0], [0.35, NAN, 0.07])


@pytest.mark.parametrize(
    "column",
    [
        pa.chunked_array(
            [pa.array(each).dictionary_encode("encode") for each in (["a", None], ["b", "a"])]
        ),
        pa.array([b"a" * 16, None, b"b" * 16, b"a" * 16], pa.binary(16)).cast(pa.uuid()),
        pa.array(["a", None, "b", "a"], pa.string_view()),
    ],
)
def test_arrows_rarer_levels(column):
    assert_array_equal(read_table(pa.table({"a": column}))[0][:, 0], [0, NAN, 1, 0])


def test_the_last_datetime_and_big_endian_columns():
    X = pd.DataFrame({"end": pd.Series([dt.datetime.max, dt.datetime.min], dtype=object)})
    rows, _ = read_table(X.assign(x=np.array([1, 2], ">f8")))
    assert rows[0, 0] > rows[1, 0]
    assert rows[:, 1].tolist() == [1, 2]


def test_fractions_in_a_boolean_column_are_rounded():
    _, schema = read_table({"member": [True, False]})
    assert_array_equal(read_like({"member": [0.9, 0.3, 1, None]}, schema)[:, 0], [1, 0, 1, NAN])
    with pytest.raises(TypeError, match=r"'member' .* the number 2"):
        read_like({"member": [1, 2]}, schema)


def test_coded_fractions_match_in_either_precision():
    for first, second in [(np.float32, np.float64), (np.float64, np.float32)]:
        _, schema = read_table(np.array([[0.1], [0.7]], first), [0])
        assert schema[0]["levels"] == [0.1, 0.7]
        assert_array_equal(read_like(np.array([[0.7]], second), schema), [[1]])


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.from_pandas, pa.table])
def test_one_row_reads_only_its_own_of_the_declared_levels(frame):
    X = frame(pd.DataFrame({"a": pd.Categorical(["7"], [*map(str, range(1000))], ordered=True)}))
    assert open_table(X).column(0).levels == ["7"]


def test_the_quick_way_for_one_dict_is_the_general_one():
    X, _ = survey(200)
    X["income"] = X["income"].astype(np.float32)
    _, schema = read_table(X)
    records = X.assign(income=X["income"].astype(float).round(2)).to_dict("records")
    records[0] |= {"town": " ayr", "owner": 0.8, "age": True}
    one_by_one = np.vstack([read_like(row, schema, for_thresholds=True) for row in records])
    assert_array_equal(one_by_one, read_like(records, schema, for_thresholds=True))
    with pytest.raises(ValueError, match="inf in row 0, column 'age'"):
        read_like(records[1] | {"age": np.inf}, schema)


@pytest.mark.parametrize("method", [C45Classifier, DecisionTreeClassifier])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_float32_copy_takes_the_branches_of_its_original(method, form):
    random = np.random.default_rng(0)
    X, y = random.normal(size=(300, 2)) * [1, 1e6], random.integers(0, 2, 300)
    form = form if method is DecisionTreeClassifier else np.asarray
    wide, narrow = form(X), form(X.astype(np.float32))
    for training in (wide, narrow):
        model = method().fit(training, y)
        assert_array_equal(model.apply(wide), model.apply(narrow))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_printed_threshold_parts_values_as_predict_does(dtype):
    for low in range(-30, 30):
        model = DecisionTreeClassifier().fit(
            np.array([[low / 10], [low / 10 + 0.2]], dtype), [0, 1]
        )
        printed = float(model.to_text().split()[2].rstrip(":"))
        middle = round(low / 10 + 0.1, 1)
        assert model.predict([[printed], [middle]]).tolist() == [0, middle > printed]
        assert dtype is np.float32 or printed == middle


def test_a_million_sparse_columns_get_no_object_each():
    X = sparse.csr_array((np.ones(200), np.arange(200) * 4999, np.arange(201)), (200, 10**6))
    tracemalloc.start()
    try:
        model = RandomForestClassifier(3, max_depth=2).fit(X, np.arange(200) % 2)
        model.predict(X)
        assert tracemalloc.get_traced_memory()[1] < 50e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("frame", [pd.DataFrame.convert_dtypes, pl.from_pandas, pa.table])
def test_booleans_in_a_block_keep_their_levels(frame):
    X = pd.DataFrame(
        {"a": [True, False, True], "b": True, "c": [None, False, True], "x": [1, 2, 3]}
    )
    for table in (X, frame(X)):
        rows, schema = read_table(table)
        assert_array_equal(rows, [[1, 0, NAN, 1], [0, 0, 0, 2], [1, 0, 1, 3]])
        assert [column["levels"] for column in schema] == [[False, True], [True], [False, True], []]
        assert [column["has_missing"] for column in schema] == [False, False, True, False]
        assert_array_equal(read_like(frame(X), schema), rows)
