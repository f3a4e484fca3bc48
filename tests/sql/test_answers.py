"""The expression equals `predict` on real databases."""

import datetime as dt
import unicodedata
from decimal import Decimal
from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.base import clone, is_classifier

import bosket
from bosket.tree._sql._dialects import double
from samples import grades, survey
from shipping.models import MODELS, fitted, scores
from sql.databases import RejectedError

pytestmark = pytest.mark.filterwarnings("ignore:.*differ only by case")

C45, CART = bosket.C45Classifier, bosket.DecisionTreeClassifier
both_thresholds = pytest.mark.parametrize("method", [C45, CART])
DOUBLE = "double precision"
STEPS = np.arange(60)
AWKWARD = [
    "O'Ayr",
    'Ba"th\\',
    "Корк $\\a$",
    "x\\' OR 1=1 THEN 777 --",
    "a\\\nb",
    "${x} {0} %s ? :a",
    "/* `]",
]


def check(database, model, new, types, *, portable=False):
    database.load(new, types)
    expected = model.predict(new).tolist()
    assert database.answers(model.to_sql(dialect=database.dialect)) == expected
    if portable and database.dialect == "mysql" and isinstance(model, C45) and model.get_depth():
        with pytest.raises(RejectedError, match="Unknown column"):  # in a correlated derived table
            database.answers(model.to_sql())
    elif portable:
        assert database.answers(model.to_sql()) == expected


def column(values, dtype=None):
    return pd.DataFrame({"x": pd.Series(values, dtype=dtype)})


def one_class_each(levels, method=CART):
    """The last class is the largest, and so takes what is missing."""
    rows = [*levels, *[None] * 3] * 3
    y = np.minimum(np.arange(len(rows)) % (len(levels) + 3), len(levels))
    model = method(categorical_features=[0], handle_unknown="missing")
    return model.fit(column(rows, object), y)


@pytest.mark.parametrize(
    "model",
    [
        bosket.ID3Classifier(max_depth=3),
        C45(),
        C45(prune=False, min_samples_leaf=1),
        bosket.CHAIDClassifier(min_samples_split=40, min_samples_leaf=10),
        bosket.CHAIDRegressor(min_samples_split=40, min_samples_leaf=10),
        CART(),
        bosket.DecisionTreeRegressor(min_samples_leaf=3),
    ],
    ids=repr,
)
@pytest.mark.parametrize("gaps", [0, 0.1])
def test_every_tree_on_a_mixed_table(database, model, gaps):
    towns = dict(zip(["Ayr", "Bath", "Cork", "Derry"], AWKWARD, strict=False))
    names = {"age": 'a"g`e; --', "town": "町 {0}", "trade": "bosket_known0", "rank": "select"}
    (X, score), (new, _) = survey(200, 0, gaps), survey(100, 1, 0.3)
    new = pd.concat([X, new.replace({"Ely": "unseen", "t03": "t99"})])
    X, new = (each.replace({"town": towns}).rename(columns=names) for each in (X, new))
    kinds = {"floating": DOUBLE, "integer": "int", "boolean": "boolean"}
    types = [kinds.get(pd.api.types.infer_dtype(X[name]), "text") for name in X]
    if is_classifier(model):
        model = clone(model).fit(X, np.array(["it's\\", "_低い", 'a "b"'])[grades(score)])
        check(database, model, new, types)
        shares = model.to_sql(dialect=database.dialect, probability_of=model.classes_[1])
        assert_allclose(database.answers(shares), model.predict_proba(new)[:, 1], atol=1e-14)
    else:
        model = clone(model).fit(X, score)
        database.load(new, types)
        found = database.answers(model.to_sql(dialect=database.dialect))
        assert_allclose(found, model.predict(new), rtol=1e-15)


@pytest.mark.parametrize(
    "name", [name for name in MODELS if "estimators" in str(MODELS[name].get_params())]
)
@pytest.mark.parametrize("classes", [2, 3])
def test_every_ensemble(database, name, classes):
    model, new = fitted(name, classes)
    database.load(new, [DOUBLE, DOUBLE, "text", "text", "text", "boolean"])
    write = partial(model.to_sql, dialect=database.dialect)
    if name == "r2" and database.dialect == "mysql":
        with pytest.raises(ValueError, match="weighted median"):
            write()
    elif is_classifier(model):
        assert database.answers(write()) == model.predict(new).tolist()
        assert_allclose(
            database.answers(write(probability_of="elm")), scores(model, new)[:, 1], atol=1e-14
        )
    else:
        assert_allclose(database.answers(write()), scores(model, new), rtol=1e-14)


@both_thresholds
def test_a_deep_tree_and_a_lone_leaf(database, method):
    X, y = column([*np.arange(400) / 10, np.nan]), np.arange(400) // (1 if method is CART else 10)
    model = method().fit(X[:400], y % 2, None if method is CART else np.full(400, 10))
    assert model.get_depth() > 30
    check(database, model, X, [DOUBLE])
    check(database, method().fit(X, [7] * 401), X, [DOUBLE], portable=True)


def test_a_second_output_and_an_explanation(database):
    X, y = column(STEPS), np.column_stack([STEPS // 21, STEPS // 7])
    database.load(X, ["int"])
    second = CART().fit(X, y).to_sql(dialect=database.dialect, output=1)
    assert database.answers(second) == y[:, 1].tolist()
    explanation = bosket.explain(X, np.array(AWKWARD)[y[:, 0]])
    found = database.answers(explanation.to_sql(dialect=database.dialect))
    assert found == explanation.tree.predict(X).tolist()


@settings(max_examples=12)
@given(
    seed=st.integers(0, 2**32 - 1),
    scale=st.sampled_from([1e-9, 1, 100, 2**25, 1e19]),
    fitted=st.sampled_from([np.float32, np.float64]),
    method=st.sampled_from([C45, CART]),
)
def test_numbers_around_every_threshold(database, seed, scale, fitted, method):
    values = np.sort(np.random.default_rng(seed).normal(size=12).round(2) * scale).astype(fitted)
    model = method().fit(column(values.repeat(5)), STEPS // 10)
    ends = model.tree_["nodes"]["threshold"][model.tree_["nodes"]["column"] >= 0]

    def around(points):
        return np.concatenate([points, *(np.nextafter(points, way) for way in (-np.inf, np.inf))])

    singles = np.sort(around(ends.astype(np.float32)))
    halfway = (singles[1:].astype(float) + singles[:-1]) / 2
    doubles = around(np.concatenate([ends, singles, halfway]))
    portable = database.dialect != "mysql" or scale < 2**53  # MariaDB rejects the cast
    check(database, model, column(doubles), [DOUBLE], portable=portable)
    if database.dialect != "sqlite":  # which has no float32
        check(database, model, column(singles), ["real"], portable=portable)


@pytest.mark.parametrize("fitted", [np.float32, np.float64])
@pytest.mark.parametrize("kind", ["decimal(10, 2)", "decimal(38, 18)"])
def test_prices(database, fitted, kind):
    prices = [Decimal(cents) / 100 for cents in range(1599, 3200, 100)]
    model = C45().fit(column(prices * 8, float).astype(fitted), [*range(17)] * 8)
    check(database, model, column(prices), [kind], portable=True)


@both_thresholds
@pytest.mark.parametrize("first", [2**24 - 9, 2**53 - 9, 1_700_000_000_000_000_001])
def test_integers_that_floats_would_round(database, method, first):
    X = column(first + STEPS * (1 if first < 2**60 else 64))
    portable = database.dialect != "mysql" or first < 2**25
    check(database, method().fit(X, STEPS // 10), X, ["bigint"], portable=portable)


def test_an_integer_is_not_taken_for_a_float32(database):
    model = CART().fit(column(np.repeat([1 - 1e-9, 5], 30)), STEPS // 30)
    check(database, model, column([2, 3, 4]), ["smallint"], portable=True)


@both_thresholds
@pytest.mark.parametrize("dialect", ["duckdb", "postgres"])
def test_nan_is_missing(started, dialect, method):
    model = method().fit(column(STEPS), (STEPS > 40) * 1)
    (database := started(dialect)).load(column(["NaN"]), [DOUBLE])
    for named in dialect, None:
        assert database.answers(model.to_sql(dialect=named)) == [0]


def test_sqlite_reads_every_number_back(started):
    values = np.random.default_rng(0).lognormal(0, 5, 30_000).tolist()
    assert [started("sqlite").ask(f"SELECT {double(each)}")[0][0] for each in values] == values


def test_booleans_also_as_numbers(database):
    model = one_class_each([False, True])
    check(database, model, column([True, None, False]), ["boolean"], portable=True)
    check(database, model, column([0, 0.3, 0.5, 0.51, 1, None]), [DOUBLE], portable=True)


def test_boolean_classes_beside_columns_of_their_names(database):
    X = pd.DataFrame({"False": STEPS < 30, "True": STEPS < 30})
    check(
        database,
        CART().fit(X, STEPS >= 30),
        X,
        ["boolean"] * 2,
        portable=database.dialect != "postgres",
    )


def test_numbers_as_levels(database):
    model = one_class_each([1, 0.1, 19.99])
    new = [1, 0.1, 19.99, 0.2, None]
    for kind in DOUBLE, "real", "decimal(9, 2)":
        check(database, model, column(new), [kind], portable=True)
    codes = [2**60, 2**60 + 1, 2**60 + 2]
    check(database, one_class_each(codes[:2]), column(codes), ["bigint"], portable=True)


def moments(step, **options):
    return pd.date_range("1969-12-31 23:59:59", periods=60, freq=step, **options)


@both_thresholds
@pytest.mark.parametrize(
    ("values", "kind"),
    [
        (moments("3us"), "timestamp"),
        (moments("3ms"), "timestamp(3)"),
        (moments("3s"), "timestamp(0)"),
        (moments("D").normalize(), "date"),
        (moments("D").date, "date"),
        (moments("D").date, "timestamp"),
        (moments("1001ms").time[1:], "time"),
        ([dt.datetime(9999, 1, 1, microsecond=8 * at) for at in range(60)], "timestamp"),
        (moments("1001us", tz="Asia/Tokyo") + pd.Timedelta(days=9000), "timestamptz"),
        (pd.timedelta_range("-30s", periods=60, freq="1001ms"), "interval"),
    ],
)
def test_times(database, method, values, kind):
    X, y = column(values), STEPS[: len(values)] // 10
    model = method().fit(X, y)
    if (database.dialect, kind) == ("sqlite", "interval"):
        with pytest.raises(ValueError, match=r"'x' is of type duration"):
            model.to_sql(dialect="sqlite")
        return
    typed = kind in ("interval", "timestamptz") and database.dialect in ("sqlite", "mysql")
    check(database, model, X, [kind], portable=not typed)
    if typed:
        with pytest.raises(RejectedError):
            database.answers(model.to_sql())


@both_thresholds
@pytest.mark.parametrize(("dialect", "kind"), [("sqlite", "text"), ("duckdb", "timestamp_ns")])
def test_nanoseconds_are_rounded_down(started, method, dialect, kind):
    X = column(moments("333ns"))
    check(started(dialect), method().fit(X, STEPS // 10), X, [kind], portable=True)


def test_sqlite_takes_any_iso_layout(started):
    X = column(moments("500ms"))
    iso = column([moment.isoformat() for moment in X["x"]])
    check(started("sqlite"), C45().fit(X, STEPS // 10), iso, ["text"])


@pytest.mark.parametrize(("zone", "kind"), [(None, "timestamp"), (dt.UTC, "timestamptz")])
def test_times_as_levels(database, zone, kind):
    times = [dt.datetime(2024, 3, 1, microsecond=at, tzinfo=zone) for at in range(4)]
    check(database, one_class_each(times[::2]), column(times), [kind], portable=not zone)


def test_dates_as_levels(database):
    days = [dt.date(2024, 3, day) for day in range(1, 5)]
    check(database, one_class_each(days[::2]), column(days), ["date"], portable=True)


def test_text_stays_text(database):
    model = CART().fit(column(AWKWARD * 2), AWKWARD * 2)
    check(database, model, column(AWKWARD), ["text"])


@pytest.mark.parametrize(
    ("dialect", "mode"),
    [
        ("mysql", "SET sql_mode = 'ANSI,NO_BACKSLASH_ESCAPES'; SET NAMES ascii"),
        ("postgres", "SET standard_conforming_strings = off"),
    ],
)
def test_server_modes_change_nothing(started, dialect, mode):
    model, database = one_class_each(AWKWARD), started(dialect)
    database.load(column(AWKWARD), ["text"])
    query = f"{mode};\nSELECT {model.to_sql(dialect=dialect)} FROM t ORDER BY place"
    assert database.ask(query) == [*range(len(AWKWARD))]


WORDS = ["a", "A", "ab", "AB", "a b", "Munoz", "Muñoz", "Izmir", "İzmir", "Straße", "ΟΔΟΣ", "町"]


@settings(max_examples=12)
@given(levels=st.lists(st.sampled_from(WORDS), min_size=2, unique=True))
def test_near_misses_of_levels(database, levels):
    cases = [case(word) for word in WORDS for case in (str, str.upper, str.lower, str.title)]
    forms = [unicodedata.normalize(form, each) for each in cases for form in ("NFC", "NFD")]
    padded = [each for form in forms for each in (form, f"\t{form} \r\n", f"\xa0{form}\u3000")]
    check(database, one_class_each(levels), column([*padded, "", " ", None]), ["text"])


def test_near_misses_without_a_dialect(database):
    model = one_class_each(["a", "A", "Munoz", "yes"])
    new = column(["a", "A ", " a", "Muñoz", "MUNOZ", " YES ", "yés", "", None])
    check(database, model, new, ["text"], portable=True)


def test_the_raw_spellings_of_format_1(database):
    model = one_class_each([*"abcdef"])
    model._schema_.levels[0][:] = [" a", "a", b"b", "c ", " ", "A  "]
    vars(model._schema_).pop("indexes", None)
    new = column([" a", "a", "a ", "A", "A  ", "b", "B", "c", "c ", " ", "", None])
    check(database, model, new, ["text"], portable=True)


@pytest.mark.parametrize("name", ["plan", "order", "sepal length (cm)", "true", "current_plan"])
def test_a_name_is_the_column_or_an_error(database, name):
    X, y = pd.DataFrame({name: ["a", "b"] * 30}), STEPS % 2
    model = CART().fit(X, y)
    portable = name == "plan" or database.dialect != "postgres"
    check(database, model, X, ["text"], portable=portable)
    if not portable:
        with pytest.raises(RejectedError):
            database.answers(model.to_sql())
    database.load(X.set_axis(["other"], axis=1), ["text"])
    for dialect in database.dialect, None:
        with pytest.raises(RejectedError):
            database.answers(model.to_sql(dialect=dialect))


@pytest.mark.parametrize("name", ["user", "current_role"])
def test_a_column_named_like_a_function_is_read_in_a_shared_row(database, name):
    X = pd.DataFrame({name: ["ann", "bob"] * 30, "x": STEPS / 10})
    model = C45().fit(X, np.where((X[name] == "ann") & (X["x"] > 1), "u", "v"))
    check(database, model, X.assign(x=np.nan), ["text", DOUBLE])
