import datetime as dt
import enum
import functools
import os
import zipfile
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
import sklearn.tree
from numpy.testing import assert_array_equal, assert_equal
from scipy import sparse
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import bosket
from catalog import assert_same_results, estimators_where, every_estimator, make
from samples import blobs, grades, survey


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.bosket"


@pytest.fixture
def reloaded(path):
    def through_a_file(model):
        bosket.save(model, path, training_rows=True)
        loaded = bosket.load(path)
        assert type(loaded) is type(model)
        assert vars(loaded).keys() == vars(model).keys()
        return loaded

    return through_a_file


@every_estimator
def test_a_loaded_model_is_the_same_and_gives_the_same_file(name, reloaded, path):
    model, X, y = make(name)
    assert reloaded(model).get_params().keys() == model.get_params().keys()
    loaded = reloaded(model.fit(X, y))
    assert_same_results(loaded, model, X)
    first = path.read_bytes()
    bosket.save(loaded, path, training_rows=True)
    assert path.read_bytes() == first


@estimators_where(lambda model: hasattr(model, "partial_fit"))
def test_partial_fit_goes_on(name, reloaded):
    model, X, _ = make(name)
    loaded = reloaded(model.partial_fit(X[:100]))
    assert_same_results(loaded.partial_fit(X[100:]), model.partial_fit(X[100:]), X)


def test_a_warm_start_goes_on_with_its_random_state(reloaded):
    X, y = blobs(90)
    random = np.random.RandomState(3)
    model = bosket.RandomForestClassifier(3, warm_start=True, random_state=random).fit(X, y)
    loaded = reloaded(model)
    assert all(member.schema_ is loaded.schema_ for member in loaded.estimators_)
    for each in (model, loaded):
        each.set_params(n_estimators=6).fit(X, y)
    assert_same_results(loaded, model, X)
    assert loaded.random_state.random() == random.random()


LEVELS = {
    "bytes": [b"\xff", b"a"],
    "dates": [dt.date(2020, 1, 1), dt.date(2021, 5, 6)],
    "times": [dt.time(1, 2), dt.time(3, 4, 5, 6)],
    "moments": pd.to_datetime(["2020-01-01", "2021-01-01"]).tz_localize("Europe/Rome").tolist(),
    "durations": [dt.timedelta(days=-400), dt.timedelta(microseconds=1)],
    "decimals": [Decimal(1), Decimal(20)],
    "long integers": [2**70, 2**70 + 1],
    "nanoseconds": [pd.Timedelta(1), pd.Timedelta(2001)],
    "intervals": [pd.Interval(0, 1.5), pd.Interval(1.5, 2)],
    "periods": [pd.Period("2020Q1"), pd.Period("2021Q3")],
    "an enum": list(enum.StrEnum("Soil", "clay sand")),
    "odd text": ["\ud800", '"\0'],
}


@pytest.mark.parametrize("kind", LEVELS)
def test_levels_and_classes_of_any_type(kind, reloaded):
    y = np.array(LEVELS[kind] * 10, object)
    X = pd.DataFrame({7: pd.Series(y, dtype=object), ("a", 1): pd.cut(np.arange(20), 2)})
    model = bosket.C45Classifier(categorical_features=[True, True]).fit(X, y)
    loaded = reloaded(model)
    assert loaded.schema_ == model.schema_
    assert_array_equal(loaded.predict(X), y)


def test_a_mixed_table_keeps_its_schema(reloaded):
    X, score = survey(200)
    marked = X.columns[2:3]
    model = bosket.BaggingClassifier(bosket.CHAIDClassifier(categorical_features=marked), 3)
    loaded = reloaded(model.fit(X, grades(score).astype(str)))
    assert_array_equal(loaded.predict_proba(X[X.columns[::-1]]), model.predict_proba(X))
    assert loaded.estimators_[0].schema_[0] is loaded.schema_[0]
    assert loaded.estimators_[0].to_sql() == model.estimators_[0].to_sql()


def test_gower_with_weights_by_name(reloaded):
    X, _ = survey(80, gaps=0.02)
    metric = bosket.Gower(weights=pd.Series({"town": 3.0}), asymmetric={"owner"})
    model = bosket.KMedoids(3, metric=metric, random_state=0).fit(X)
    loaded = reloaded(model)
    assert_same_results(loaded, model, X)
    assert_equal(loaded.fit(X).inertia_, model.inertia_)


def test_sparse_rows_links_and_the_output_setting(reloaded):
    X, _ = blobs(40)
    links = sparse.eye_array(40, k=1, format="dia")
    model = bosket.AgglomerativeClustering(3, connectivity=links).fit(X)
    assert_same_results(reloaded(model).fit(X), model, X)
    model = bosket.OPTICS().fit(sparse.csr_array(X.astype(np.float32)))
    assert_same_results(reloaded(model), model, X)
    model = bosket.KMeans(2).set_output(transform="pandas").fit(X)
    assert isinstance(reloaded(model).transform(X), pd.DataFrame)


class Mine(bosket.KMeans):
    pass


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (bosket.DBSCAN(metric=lambda a, b: 0), "DBSCAN.metric holds a callable"),
        (
            bosket.BaggingClassifier(sklearn.tree.DecisionTreeClassifier()),
            "estimator holds a sklearn",
        ),
        (bosket.AdaBoostClassifier(bosket.reference.C45Classifier()), "holds a bosket.reference"),
        (make_pipeline(StandardScaler(), bosket.KMeans()), "StandardScaler"),
        (Mine(), "Mine"),
    ],
)
def test_code_is_refused_and_the_old_file_stays(model, message, path):
    path.write_bytes(b"old")
    with pytest.raises(TypeError, match=f"{message}.* pickle"):
        bosket.save(model, path)
    assert path.read_bytes() == b"old"


@pytest.mark.parametrize("failure", [KeyboardInterrupt, OSError])
def test_a_failed_write_leaves_the_old_file_and_nothing_else(failure, path, monkeypatch):
    def fail(*_):
        raise failure

    path.write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(failure):
        bosket.save(bosket.KMeans(), path)
    assert [each.read_bytes() for each in path.parent.iterdir()] == [b"old"]


@pytest.mark.posix
def test_a_private_file_stays_private_and_a_link_stays_a_link(path):
    path.touch(0o600)
    (link := path.with_name("latest")).symlink_to(path)
    bosket.save(bosket.KMeans(5), link)
    assert link.is_symlink()
    assert path.stat().st_mode & 0o777 == 0o600
    assert bosket.load(str(path)).n_clusters == 5


def test_what_would_not_load_is_not_saved(path):
    model = bosket.KMeans()
    model.notes_ = functools.reduce(lambda inner, _: [inner], range(70), [])
    with pytest.raises(ValueError, match="deeply"):
        bosket.save(model, path)
    with pytest.raises(ValueError, match="n_clusters"):
        bosket.save(bosket.KMeans(0), path)


def test_a_missing_folder_is_named(path):
    with pytest.raises(FileNotFoundError, match="absent/model"):
        bosket.save(bosket.KMeans(), path.parent / "absent" / "model")


def test_the_bytes_between_fields_are_not_written(path):
    X, score = survey(200)
    model = bosket.C45Classifier().fit(X, grades(score))
    model.tree_["steps"].view("4S")[3::4] = b"LEAK"
    bosket.save(model, path)
    assert b"LEAK" not in path.read_bytes()
    assert {name.rpartition(".")[2] for name in zipfile.ZipFile(path).namelist()} == {
        "json",
        "npy",
        "sha256",
    }
