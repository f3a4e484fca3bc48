"""The promise Private."""

import io
import json
import re
import warnings
import zipfile

import numpy as np
import pandas as pd
import pytest
from numpy.lib.recfunctions import structured_to_unstructured
from numpy.testing import assert_equal
from sklearn.pipeline import make_pipeline
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

import bosket
from bosket._data import read_table
from catalog import NUMERIC, estimators_where, make


def saved(model, **options):
    """The file, and the text of the warnings."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        bosket.save(model, file := io.BytesIO(), **options)
    return file.getvalue(), " ".join(str(each.message) for each in caught)


def floats_of(array):
    array = structured_to_unstructured(array) if array.dtype.names else array
    return array.ravel().tolist() if array.dtype.kind == "f" else []


def numbers_in(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        found = []
        json.loads(archive.read("model.json"), parse_float=lambda text: found.append(float(text)))
        for name in archive.namelist():
            if name.endswith(".npy"):
                found += floats_of(np.load(io.BytesIO(archive.read(name))))
    return np.array(found)


def is_among(values, numbers):
    return np.isin(values.astype(np.float32), numbers.clip(-1e30, 1e30).astype(np.float32))


def with_strays(name):
    """A fitted model, of rows of which some lie alone: in a cell, a subcluster or a concept."""
    model, X, y = make(name)
    X[:8] += np.random.default_rng(0).normal(0, 3 * X.std(), (8, X.shape[1]))
    weights = np.random.default_rng(1).uniform(0.5, 1.5, len(X))
    given = {"sample_weight": weights / weights.mean()}
    given = given if has_fit_parameter(model, "sample_weight") else {}
    return model.fit(X, y, **given), X, weights / weights.mean()


@pytest.mark.parametrize("name", NUMERIC)
def test_a_file_holds_no_training_rows_and_no_weights_by_row(name):
    model, X, weights = with_strays(name)
    numbers = numbers_in(saved(model)[0])
    # Thresholds are the model, though one row may have several; so are the sizes of leaves.
    kept = [getattr(model, each, ()) for each in ("bounds_", "_ranges")]
    kept += [each["points"] for each in getattr(model, "_attributes", ()) if each["kind"] == "bins"]
    trees = [
        each.tree_ for each in getattr(model, "estimators_", [model]) if hasattr(each, "tree_")
    ]
    kept += [floats_of(array) for tree in trees for array in tree.values()]
    numbers = np.setdiff1d(numbers, np.concatenate([np.ravel(each) for each in kept]))
    centers = getattr(model, "cluster_centers_", getattr(model, "means_", ()))
    is_center = is_among(X, np.asarray(centers)).all(axis=1)
    assert not is_among(X, numbers).all(axis=1)[~is_center].any()
    assert is_among(weights, numbers).sum() <= is_center.sum()


@pytest.mark.parametrize("name", NUMERIC)
def test_a_method_works_as_before_or_was_warned_of_and_names_the_remedy(name):
    model, X, _ = with_strays(name)
    content, warning = saved(model)
    loaded = bosket.load(io.BytesIO(content))
    assert_equal(getattr(loaded, "labels_", None), getattr(model, "labels_", None))
    for method in ("predict", "predict_proba", "transform", "score_samples", "partial_fit"):
        if not hasattr(model, method):
            continue
        if re.search(rf"\b{method}\b", warning):
            with pytest.raises(ValueError, match="training_rows=True"):
                getattr(loaded, method)(X)
        elif method == "partial_fit":
            assert_equal(loaded.partial_fit(X).predict(X), model.partial_fit(X).predict(X))
        else:
            assert_equal(getattr(loaded, method)(X), getattr(model, method)(X))
    assert saved(model, training_rows=True)[1] == ""


@estimators_where(lambda model: get_tags(model).target_tags.required)
def test_a_model_keeps_no_text_of_a_column_that_it_never_tests(name):
    model, _, y = make(name)
    X = pd.DataFrame({"answer": np.array(["a", "b", "c", "d", "e"])[np.arange(len(y)) % 5]})
    X["address"] = "same@example.org"
    y = (np.arange(len(y)) % 5 > 1).astype(y.dtype)
    content, _ = saved(model.fit(X, y), training_rows=True)
    assert b"example" not in content
    assert "example".encode("utf-32-le") not in content
    assert_equal(bosket.load(io.BytesIO(content)).predict(X), model.predict(X))


def test_gowers_distance_keeps_no_text_of_a_column_without_weight():
    X = pd.DataFrame({"x": np.arange(20.0), "address": ["a@example.org", "b@example.org"] * 10})
    model = bosket.KMedoids(2, metric=bosket.Gower(weights=[1, 0]), random_state=0).fit(X)
    assert b"example" not in saved(model)[0]
    without = bosket.KMedoids(2, metric="gower", random_state=0).fit(X[["x"]])
    assert_equal(model.predict(X), without.labels_)


def test_a_pipeline_warns_for_its_steps_and_comes_back():
    X = make("DBSCAN")[1]
    pipeline = make_pipeline(bosket.KMeans(4, random_state=0), bosket.HDBSCAN()).fit(X)
    assert "HDBSCAN.predict" in saved(pipeline)[1]
    loaded = bosket.load(io.BytesIO(saved(pipeline, training_rows=True)[0]))
    assert_equal(loaded.predict(X), pipeline.predict(X))


@pytest.mark.parametrize("name", ["DBSCAN", "HDBSCAN", "OPTICS", "DivisiveClustering"])
def test_gowers_levels_go_where_the_rows_do(name):
    X = pd.DataFrame({"x": np.arange(20.0), "address": ["a@example.org", "b@example.org"] * 10})
    content, _ = saved(getattr(bosket, name)(metric="gower").fit(X))
    assert b"example" not in content
    with pytest.raises(ValueError, match="training_rows=True"):
        bosket.load(io.BytesIO(content)).predict(X)


@pytest.mark.parametrize("name", ["C45Classifier", "BaggingClassifier", "AdaBoostClassifier"])
def test_the_unused_levels_of_a_model_of_format_1_are_not_saved_again(name):
    X = pd.DataFrame({"x": np.arange(20.0) // 10, "address": "same@example.org"})
    model = getattr(bosket, name)().fit(X, X["x"] > 0)
    for each in [model, *getattr(model, "estimators_", [])]:
        each._schema_ = read_table(X)[1]
    content, _ = saved(model)
    assert b"example" not in content
    assert model.schema_[1]["levels"] == ["same@example.org"]
    assert_equal(bosket.load(io.BytesIO(content)).predict(X), model.predict(X))


def test_the_warning_names_losses_that_are_no_methods():
    assert "clusters_[...].rows" in saved(with_strays("CLIQUE")[0])[1]
    assert "warm_start" in saved(with_strays("RandomForestClassifier")[0])[1]


@pytest.mark.parametrize("metric", ["mahalanobis", "seuclidean"])
@pytest.mark.parametrize("name", ["DBSCAN", "HDBSCAN", "KMedoids"])
def test_a_whitening_shows_no_row(name, metric):
    model, X, _ = make(name, metric=metric)
    shown = is_among(X, numbers_in(saved(model.fit(X))[0])).all(axis=1)
    assert set(np.flatnonzero(shown)) == set(getattr(model, "medoid_indices_", ()))
