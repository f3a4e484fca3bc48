import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import bosket
from bosket import KMeans, KMedoids, _core
from bosket.metrics import adjusted_rand_score
from samples import blobs

POINTS, GROUP = blobs(150)
TABLE = pd.DataFrame(POINTS, columns=["x", "y"])
MIXED = TABLE.assign(soil=np.array(["clay", "loam", "sand"])[GROUP])


def test_neither_a_unit_nor_an_identifier_changes_the_advice():
    plain = bosket.recommend(TABLE)
    for other in (
        TABLE.assign(x=TABLE["x"] * 100 + 32),
        TABLE.assign(customer=np.arange(150) + 1000),
        TABLE.assign(customer=np.arange(150) * 100),
        TABLE.assign(tag=[f"t{at}" for at in range(150)]),
    ):
        advice = bosket.recommend(other)
        assert repr(advice.table) == repr(plain.table)
        assert adjusted_rand_score(GROUP, advice.best.fit_predict(other)) == 1
    assert "Left out: tag." in advice.verdict
    assert not advice.in_doubt


@pytest.mark.parametrize(("k", "expected"), [(5, {5}), (range(2, 9), {3}), ([4, 6], {4, 6})])
def test_k_is_a_number_or_a_range(k, expected):
    assert bosket.recommend(TABLE, k).best.fit_predict(TABLE).max() + 1 in expected


@pytest.mark.parametrize("k", [1, 2.5, "auto", [], 151])
def test_a_bad_k_is_refused(k):
    with pytest.raises(ValueError, match=r"^k"):
        bosket.recommend(TABLE, k)


def test_a_hundred_clusters():
    group = np.arange(2000) % 100
    X = np.random.default_rng(0).normal(10 * np.c_[group // 10, group % 10])
    assert adjusted_rand_score(group, bosket.recommend(X).best.fit_predict(X)) > 0.99


@pytest.mark.parametrize("values", [[2007, 2008, 2009], ["no", "yes"], [*range(40)]], ids=len)
@pytest.mark.parametrize("kind", [None, "category"])
def test_an_unrelated_column_of_few_values_makes_no_clusters(values, kind):
    points, group = blobs(600)
    extra = pd.Series(np.random.default_rng(0).choice(values, 600), dtype=kind)
    X = pd.DataFrame(points, columns=["x", "y"]).assign(extra=extra)
    assert bosket.recommend(X).table["clusters"][0] == group.max() + 1


def test_filled_gaps_make_no_clusters():
    points, group = blobs(600)
    X = np.where(np.random.default_rng(0).random(points.shape) < 0.15, np.nan, points)
    labels, complete = bosket.recommend(X).best.fit_predict(X), ~np.isnan(X).any(axis=1)
    assert labels.max() == 2
    assert adjusted_rand_score(group[complete], labels[complete]) > 0.95


def test_the_verdict_names_a_finer_choice():
    X = np.random.default_rng(0).normal(np.array([[0, 0], [4, 4], [40, 0]])[np.arange(600) % 3])
    advice = bosket.recommend(X, range(2, 5))
    assert f"finer choice is k={advice.table['clusters'][0] + 1}." in advice.verdict


@pytest.mark.parametrize(
    "draw",
    [
        lambda random: random.normal(size=(300, 2)),
        lambda random: random.choice([*"abc"], (300, 6)),
        lambda random: random.integers(1, 6, (600, 3)),
    ],
    ids=["numbers", "answers", "ratings"],
)
def test_one_cloud_is_in_doubt(draw):
    X = draw(np.random.default_rng(0))
    advice = bosket.recommend(X)
    assert advice.in_doubt
    assert "no sign of clusters" in advice.verdict


@pytest.mark.parametrize("X", [MIXED, MIXED.assign(id=np.arange(150))], ids=["bare", "prepared"])
def test_every_estimator_can_be_passed_on(X, tmp_path):
    for estimator in bosket.recommend(X).estimators:
        labels = estimator.fit_predict(X)
        bosket.save(estimator, tmp_path / "model", training_rows=True)
        assert_array_equal(bosket.load(tmp_path / "model").predict(X), labels)
        assert len(bosket.stability(estimator, X, n_runs=2).per_cluster) == labels.max() + 1
        assert bosket.select_k(estimator, X, [2, 3], n_references=0).best.predict(X).max() >= 1


def test_segments_in_a_long_cloud_and_in_blobs():
    X = np.random.default_rng(0).normal(size=(600, 2)) * [3, 1]
    model = KMeans(n_init=3, random_state=0)
    choice = bosket.select_k(model, X, range(2, 9), purpose="segment", min_share=0.2)
    assert choice.k in (2, 3)
    assert np.bincount(choice.best.labels_).min() / 600 == choice.table["smallest"][choice.k - 2]
    assert bosket.select_k(model, POINTS, range(2, 7), purpose="segment").k == 3


def test_select_k_measures_gower_distances_once(monkeypatch):
    calls, measure = [], _core.pairwise_distances
    monkeypatch.setattr(_core, "pairwise_distances", lambda *a: calls.append(1) or measure(*a))
    choice = bosket.select_k(KMedoids(metric="gower"), MIXED, n_references=0)
    assert (choice.k, len(calls), choice.best.metric) == (3, 1, "gower")
    expected = bosket.metrics.silhouette_score(MIXED, choice.best.predict(MIXED), metric="gower")
    assert choice.table["silhouette"][1] == pytest.approx(expected)
