"""The promises Any input and Clear errors."""

import copy
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.utils import get_tags

from catalog import NUMERIC, assert_same_results, build, every_estimator, learnt, make

FINITE = [name for name in NUMERIC if not get_tags(build(name)).input_tags.allow_nan]
NUMBERS_ONLY = [name for name in NUMERIC if not get_tags(build(name)).input_tags.categorical]
SPARSE = [name for name in NUMERIC if get_tags(build(name)).input_tags.sparse]


def columns_of(X):
    return {f"x{at}": column for at, column in enumerate(X.T)}


def unaligned(X):
    return np.frombuffer(b"-" + X.tobytes(), offset=1).reshape(X.shape)


FORMS = {
    "list": lambda X: X.tolist(),
    "int16": lambda X: X.astype(np.int16),
    "float16": lambda X: X.astype(np.float16),
    "float32": lambda X: X.astype(np.float32),
    "longdouble": lambda X: X.astype(np.longdouble),
    "object": lambda X: X.astype(object),
    "big-endian": lambda X: X.astype(">f8"),
    "fortran": np.asfortranarray,
    "strided": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "reversed": lambda X: X[::-1].copy()[::-1],
    "unaligned": unaligned,
    "pandas": lambda X: pd.DataFrame(columns_of(X)),
    "pandas unnamed": pd.DataFrame,
    "pandas nullable": lambda X: pd.DataFrame(columns_of(X)).astype("Int64"),
    "pandas arrow": lambda X: pd.DataFrame(columns_of(X)).astype("double[pyarrow]"),
    "polars": lambda X: pl.DataFrame(columns_of(X)),
    "polars decimal": lambda X: pl.DataFrame(columns_of(X)).cast(pl.Decimal(10, 2)),
    "arrow": lambda X: pa.table(columns_of(X)),
}


def whole_numbers(name):
    model, X, y = make(name)
    return model, np.round(X), y


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", NUMERIC)
def test_any_form_of_a_table_gives_the_same_result(name, form):
    model, X, y = whole_numbers(name)
    other = FORMS[form](X)
    assert_same_results(clone(model).fit(other, y), model.fit(X, y), other, X)


@pytest.mark.parametrize("name", NUMERIC)
def test_a_read_only_memory_map(name, tmp_path):
    model, X, y = make(name)
    np.save(tmp_path / "X.npy", X)
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    assert_same_results(clone(model).fit(mapped, y), model.fit(X, y), mapped, X)


def unsorted_with_duplicates(X):
    halves = np.hstack([X[:, ::-1], X]) / 2
    indices = np.tile(np.r_[np.arange(X.shape[1])[::-1], np.arange(X.shape[1])], len(X))
    starts = np.arange(len(X) + 1) * halves.shape[1]
    return sparse.csr_matrix((halves.ravel(), indices, starts), shape=X.shape)


@pytest.mark.parametrize("form", [sparse.csr_array, sparse.csc_matrix, unsorted_with_duplicates])
@pytest.mark.parametrize("name", SPARSE)
def test_sparse_rows_give_the_dense_result(name, form):
    model, X, y = whole_numbers(name)
    rows = form(X)
    before = copy.deepcopy(rows)
    expected = clone(model).fit(X, y).predict(X)
    assert_array_equal(clone(model).fit(X, y).predict(rows), expected)
    assert_array_equal(model.fit(rows, y).predict(rows), expected)
    assert_array_equal(model.predict(X), expected)
    for part in ("data", "indices", "indptr"):
        assert_array_equal(getattr(rows, part), getattr(before, part))


@pytest.mark.parametrize("name", SPARSE)
def test_a_corrupt_sparse_matrix_is_refused(name):
    model, X, y = make(name)
    rows = sparse.csr_array(X)
    rows.indices[5] = 10**6
    with pytest.raises(ValueError, match=r"ind(ex|ices)"):
        model.fit(rows, y)


@every_estimator
def test_input_is_not_changed_or_kept(name):
    model, X, y = make(name)
    before = copy.deepcopy(X)
    expected = model.fit(X, y).predict(X)
    pd.testing.assert_frame_equal(pd.DataFrame(X), pd.DataFrame(before), check_exact=True)
    X[:] = X[::-1].copy()
    assert_array_equal(copy.deepcopy(model).predict(before), expected)
    assert_array_equal(model.predict(before), expected)


@pytest.mark.parametrize("name", NUMERIC)
def test_float32_is_not_copied_to_float64(name):
    model, X, y = make(name, n=1500)
    X = np.tile(X.astype(np.float32), 200 // X.shape[1])
    tracemalloc.start()
    try:
        model.fit(X, y)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 2 * X.nbytes


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("name", FINITE)
def test_a_missing_or_infinite_value_is_located(name, bad):
    model, X, y = make(name)
    X[7, 1] = bad
    with pytest.raises(ValueError, match="row 7, column 1"):
        model.fit(X, y)
    with pytest.raises(ValueError, match="row 7, column 'x1'"):
        model.fit(pd.DataFrame(columns_of(X)), y)


@pytest.mark.parametrize("name", FINITE)
def test_every_spelling_of_missing_is_located(name):
    model, X, y = whole_numbers(name)
    hole = np.zeros(X.shape, bool)
    hole[7, 1] = True
    with_none = {
        key: column.tolist() for key, column in columns_of(np.where(hole, None, X)).items()
    }
    for table in (
        np.ma.array(X, mask=hole),
        np.where(hole, None, X),
        pd.DataFrame(with_none, dtype="Int64"),
        pd.DataFrame(with_none, dtype="Int64").astype(object),
        pl.DataFrame(with_none),
        pa.table(with_none),
    ):
        with pytest.raises(ValueError, match="NaN in row 7"):
            model.fit(table, y)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize("name", NUMBERS_ONLY)
def test_a_column_that_is_not_numeric_is_named(name, frame):
    model, X, y = make(name)
    for column in (["ash"] * len(X), np.arange(len(X)).astype("datetime64[ms]")):
        with pytest.raises(ValueError, match="'odd'"):
            model.fit(frame(columns_of(X) | {"odd": column}), y)


@pytest.mark.parametrize("unit", [1e-200, 1e200])
@pytest.mark.parametrize("name", NUMBERS_ONLY)
def test_values_that_cannot_be_squared_are_refused(name, unit):
    model, X, y = make(name)
    with pytest.raises(ValueError, match="Rescale"):
        model.fit(X * unit, y)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize("name", NUMBERS_ONLY)
def test_columns_in_another_order_are_matched_by_name(name, frame):
    model, X, y = make(name)
    expected = model.fit(frame(columns_of(X)), y).predict(frame(columns_of(X)))
    further = columns_of(X) | {"note": ["-"] * len(X)}
    assert_array_equal(model.predict(frame(dict(reversed(further.items())))), expected)


@pytest.mark.parametrize("name", NUMERIC)
def test_numbered_columns_in_other_places_are_matched_or_refused(name):
    model, X, y = make(name)
    frame = pd.DataFrame(X, columns=[2019, 2020])
    expected = model.fit(frame, y).predict(frame)
    assert_array_equal(model.predict(pd.DataFrame(X)), expected)
    assert_array_equal(model.predict(frame[[2020, 2019]]), expected)
    with pytest.raises(ValueError, match="Column 2020 of X is at index 0"):
        model.predict(frame.set_axis([2020, 2021], axis=1))


@pytest.mark.parametrize("name", NUMBERS_ONLY)
def test_dates_in_a_list_are_named(name):
    model, X, y = make(name)
    with pytest.raises(ValueError, match="Column 1 of X holds dates"):
        model.fit([[x, np.datetime64(at, "D")] for at, x in enumerate(X[:, 0].tolist())], y)


@every_estimator
def test_a_bad_parameter_is_named(name):
    model, X, y = make(name)
    for parameter in model.get_params(deep=False):
        for value in (object(), float("nan")):
            with pytest.raises((ValueError, TypeError), match=parameter):
                clone(model).set_params(**{parameter: value}).fit(X, y)


@every_estimator
def test_a_failed_fit_changes_nothing(name):
    model, X, y = make(name)
    with pytest.raises(ValueError, match=r"0 (sample|row)"):
        model.fit(X[:0], None if y is None else y[:0])
    assert not learnt(model)
    with pytest.raises(NotFittedError):
        model.predict(X)

    before = copy.deepcopy(model.fit(X, y))
    with pytest.raises(ValueError, match=r"0 (sample|row)"):
        model.fit(X[:0], None if y is None else y[:0])
    assert_same_results(model, before, X)


@pytest.mark.parametrize("form", [np.asarray, np.ndarray.tolist, pd.DataFrame])
@pytest.mark.parametrize("name", NUMBERS_ONLY)
def test_a_column_that_float64_cannot_hold_is_named(name, form):
    model, X, y = whole_numbers(name)
    nanoseconds, text = X.astype(np.int64), X.astype(object)
    nanoseconds[:, 1] += 1_700_000_000_000_000_000
    text[3, 1] = "n/a"
    beside_floats = X.astype(object)
    beside_floats[:, 1] = nanoseconds[:, 1].tolist()
    for table in (nanoseconds, text, beside_floats):
        with pytest.raises(ValueError, match="Column 1 of X"):
            model.fit(form(table), y)
