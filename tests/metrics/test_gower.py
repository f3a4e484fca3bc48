import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import bosket
from bosket import Gower, reference
from bosket.metrics import pairwise_distances, silhouette_samples
from samples import survey

MODELS = {
    "KMedoids": {"n_clusters": 3, "random_state": 0},
    "CLARA": {"n_clusters": 3, "sample_size": 40, "random_state": 0},
    "AgglomerativeClustering": {"n_clusters": 3, "linkage": "average"},
    "DivisiveClustering": {"n_clusters": 3},
    "DBSCAN": {"eps": 0.08},
    "OPTICS": {},
    "HDBSCAN": {},
}
GOWER = Gower(weights={"height": 2}, asymmetric=["planted"])


def stand(n=150):
    random, group = np.random.default_rng(0), np.arange(n) % 3
    ages = ["young", "grown", "old"]
    table = pd.DataFrame(
        {
            "height": random.normal(10 * group, 2),
            "kind": np.array(["ash", "elm", "oak"])[np.where(random.random(n) < 0.9, group, 0)],
            "age": pd.Categorical(random.choice(ages, n), ages, ordered=True),
            "planted": pd.array(random.random(n) < 0.3, "boolean"),
            "surveyed": pd.Timestamp("2020") + pd.to_timedelta(random.integers(0, 900, n), "D"),
        }
    )
    return table.mask(random.random(table.shape) < 0.05)


def test_a_worked_example():
    table = pd.DataFrame(
        {
            "number": [0, 5, 20.0],
            "name": ["a", "b", None],
            "rank": pd.Categorical(["low", "high", "mid"], ["low", "mid", "high"], ordered=True),
            "flag": [False, False, True],
            "constant": 7,
        }
    )
    found = pairwise_distances(table, metric=Gower([1, 2, 1, 1, 1], asymmetric=["flag"]))
    assert_allclose(found[0], [0, (0.25 + 2 + 1) / 5, (1 + 0.5 + 1) / 4])


@pytest.mark.parametrize("metric", ["gower", GOWER])
def test_equals_the_twin_from_any_library(metric):
    table = stand()
    expected = reference.pairwise_distances(table, metric=metric)
    assert_array_equal(pairwise_distances(table, metric=metric), expected)
    assert_array_equal(pairwise_distances(pa.table(table), metric=metric), expected)
    few = pl.from_pandas(table[table.columns[::-1]][:3])
    assert_array_equal(pairwise_distances(table, few, metric), expected[:, :3])


@pytest.mark.parametrize("name", MODELS)
def test_a_fit_equals_the_twin_and_precomputed_distances(name):
    table, params = stand(), MODELS[name]
    model = getattr(bosket, name)(metric=GOWER, **params)
    report = bosket.crosscheck(model, table)
    assert report.agree, report
    assert bosket.crosscheck(model, table, max_rows=100).agree
    expected = getattr(bosket, name)(metric="precomputed", **params)
    assert_array_equal(
        model.fit_predict(table), expected.fit_predict(pairwise_distances(table, metric=GOWER))
    )
    # The ranges are those of the training table, whatever the new rows span.
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(table[:4]), model.labels_[:4])


def test_functions_take_it_too():
    table, distances = stand(), pairwise_distances(stand(), metric="gower")
    labels = np.arange(len(table)) % 3
    assert_allclose(
        silhouette_samples(table, labels, metric="gower"),
        silhouette_samples(distances, labels, metric="precomputed"),
    )
    assert_array_equal(
        bosket.linkage(table, "complete", "gower"),
        bosket.linkage(distances, "complete", "precomputed"),
    )


@pytest.mark.parametrize("name", MODELS)
def test_rows_with_nothing_in_common_are_as_far_apart_as_can_be(name):
    table = stand()[["height", "kind"]].dropna().reset_index(drop=True)
    table.loc[4, "height"] = table.loc[9, "kind"] = None
    assert np.isnan(pairwise_distances(table, metric="gower")).sum() == 2
    distances = np.nan_to_num(pairwise_distances(table, metric="gower"), nan=1)
    model = getattr(bosket, name)(metric="gower", **MODELS[name])
    expected = clone(model).set_params(metric="precomputed").fit_predict(distances)
    assert_array_equal(model.fit_predict(table), expected)
    assert bosket.crosscheck(model, table).agree


def test_two_rows_of_asymmetric_noes_are_copies():
    model = bosket.KMedoids(3, metric=Gower(asymmetric=[0, 1]))
    assert len(set(model.fit_predict([[0, 0], [1, 0], [0, 1]]))) == 3
    labels = model.fit_predict([[0, 0], [1, 0], [0, 1], [0, 0]])
    assert (labels[0], model.inertia_) == (labels[3], 0)
    assert model.predict([[0, 1], [np.nan, np.nan]]).tolist() == [labels[2], -1]


def test_text_under_a_numeric_metric_suggests_gower():
    with pytest.raises(ValueError, match=r"'kind'.*gower"):
        bosket.KMeans().fit(stand()[["height", "kind"]])


@pytest.mark.parametrize(
    ("metric", "message"),
    [
        (Gower(weights=[1, 2]), "2 weights, but X has 5"),
        (Gower(weights={"height": -1}), "not negative"),
        (Gower(asymmetric=["hight"]), "'hight'"),
        (Gower(asymmetric=["kind"]), "'kind' must hold"),
    ],
)
def test_bad_settings_are_named(metric, message):
    with pytest.raises(ValueError, match=message):
        pairwise_distances(stand(), metric=metric)


def test_weights_and_yeses_go_by_name():
    table = pd.DataFrame({"a": [0, 1, 0], "b": ["Ja", "Nein", "Nein"]})
    gower = Gower(pd.Series({"b": 1, "a": 9}), asymmetric={"b": "Ja"})
    assert pairwise_distances(table, metric=gower)[2].tolist() == [0.1, 1, 0]
    with pytest.raises(ValueError, match="which is yes"):
        pairwise_distances(table, metric=Gower(asymmetric=["b"]))


def test_new_array_weights_between_predictions():
    X, _ = survey(40, gaps=0)
    model = bosket.DBSCAN(0.3, metric=bosket.Gower(weights=np.ones(6))).fit(X)
    expected = model.predict(X)
    assert_array_equal(model.set_params(metric=bosket.Gower(np.ones(6))).predict(X), expected)
