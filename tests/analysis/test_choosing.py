import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.base import clone
from sklearn.datasets import load_wine, make_circles, make_moons

import bosket
from bosket import DBSCAN, AgglomerativeClustering, GaussianMixture, KMeans, KMedoids, metrics
from bosket.analysis._select_k import count_parameter
from samples import blobs

RANDOM = np.random.default_rng(0)
WITHOUT_CLUSTERS = {
    "normal": RANDOM.normal(size=(400, 5)),
    "uniform": RANDOM.uniform(size=(400, 2)),
    "correlated": RANDOM.normal(size=(400, 1)) + 0.3 * RANDOM.normal(size=(400, 4)),
    "skewed": RANDOM.lognormal(size=(400, 3)),
    "tilted box": RANDOM.uniform(size=(800, 2)) * [3, 1] @ [[1, 1], [-1, 1]],
    "one outlier": np.vstack([RANDOM.normal(size=(400, 3)), [30, 30, 30]]),
    "one column": RANDOM.exponential(size=(400, 1)),
}


def survey(n, strength):
    random, group = np.random.default_rng(1), np.arange(n) % 3
    codes = np.where(
        random.random((n, 4)) < strength, group[:, None], random.integers(0, 3, (n, 4))
    )
    table = pd.DataFrame(np.array(["no", "maybe", "yes"])[codes], columns=list("abcd"))
    return table.assign(age=random.normal(40 + 10 * strength * group, 5)).mask(
        random.random((n, 5)) < 0.02
    )


@pytest.mark.parametrize(
    "estimator",
    [
        KMeans(random_state=0),
        KMedoids(random_state=0),
        AgglomerativeClustering(),
        GaussianMixture(random_state=0),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_select_k_finds_three_blobs(estimator):
    X, group = blobs(240)
    choice = bosket.select_k(estimator, X, range(2, 6), n_references=4)
    assert choice.k == 3
    assert metrics.adjusted_rand_score(group, choice.best.predict(X)) == 1
    assert choice.table["k"][choice.table["elbow"].argmax()] == 3
    assert choice.table["k"][choice.table["gap"].argmax()] == 3
    assert choice.table["silhouette"][1] == pytest.approx(metrics.silhouette_score(X, group))
    assert not hasattr(estimator, "n_features_in_")


@pytest.mark.parametrize("name", WITHOUT_CLUSTERS)
def test_select_k_says_when_there_are_no_clusters(name):
    choice = bosket.select_k(KMeans(n_init=3, random_state=0), WITHOUT_CLUSTERS[name], range(2, 7))
    assert choice.k == choice.best.n_clusters == 1
    assert "no clusters" in str(choice)


def test_select_k_sees_clusters_that_show_in_one_column():
    X = np.random.default_rng(0).normal(np.arange(300)[:, None] % 2 * [7, 0, 0])
    assert bosket.select_k(KMeans(random_state=0), X, range(2, 6)).k == 2


@pytest.mark.parametrize(("strength", "expected"), [(0.8, 3), (0, 1)])
def test_select_k_on_a_weighted_survey(strength, expected):
    weights = np.random.default_rng(0).uniform(0.5, 3, 240)
    model = KMedoids(metric="gower", random_state=0)
    choice = bosket.select_k(model, survey(240, strength), range(2, 5), sample_weight=weights)
    assert choice.k == expected
    assert choice.to_pandas().columns.tolist() == ["k", "silhouette", "excess", "clustered"]
    assert len(choice.best.predict(survey(9, 0))) == 9


def test_a_hierarchy_is_built_once(monkeypatch):
    fits, merge = [], AgglomerativeClustering._engine.agglomerate
    monkeypatch.setattr(
        AgglomerativeClustering._engine, "agglomerate", lambda *a: fits.append(1) or merge(*a)
    )
    distances = metrics.pairwise_distances(blobs(90)[0])
    choice = bosket.select_k(
        AgglomerativeClustering(metric="precomputed", linkage="average"), distances
    )
    assert (choice.k, len(fits)) == (3, 1)
    assert "not tested" in choice.verdict


def test_select_k_counts_noise_as_nothing():
    X = np.vstack([blobs(300)[0], np.random.default_rng(0).uniform(-30, 60, (100, 2))])
    choice = bosket.select_k(GaussianMixture(noise=True, random_state=0), X, [3], n_references=0)
    labels = choice.best.predict(X)
    expected = metrics.silhouette_score(X, labels, noise="drop") * np.mean(labels >= 0)
    assert_allclose(
        [choice.table["silhouette"][0], choice.table["noise"][0]], [expected, np.mean(labels < 0)]
    )


def test_select_k_scores_a_method_that_finds_its_own_number():
    X = blobs(150)[0]
    choice = bosket.select_k(DBSCAN(2), X)
    assert (choice.k, choice.table["k"].tolist()) == (3, [3])
    assert choice.best.labels_.tolist() == DBSCAN(2).fit_predict(X).tolist()
    assert "scan_eps" in choice.verdict


def test_select_k_needs_a_range():
    with pytest.raises(ValueError, match="range"):
        bosket.select_k(KMeans(), blobs(30)[0], k=3)


@pytest.mark.parametrize("X", [blobs(500)[0], blobs(500)[0].round()], ids=["real", "tied"])
def test_scan_eps_counts_as_dbscan_does(X):
    for row in bosket.scan_eps(X, 6, eps=[0.1, 0.3, 0.5, 1, 2**0.5, 30]).table:
        labels = DBSCAN(row["eps"], min_samples=6).fit_predict(X)
        assert row["clusters"] == labels.max() + 1
        assert row["noise"] == pytest.approx(np.mean(labels < 0))
        assert row["largest"] == pytest.approx(
            np.bincount(labels + 1, minlength=2)[1:].max() / 500, abs=0.01
        )


def test_scan_eps_suggests_what_parts_the_moons():
    X, moons = make_moons(1000, noise=0.07, random_state=0)
    X = np.vstack([X, np.random.default_rng(0).uniform(-3, 4, (100, 2))])
    labels = DBSCAN(bosket.scan_eps(X, 10).eps, min_samples=10).fit_predict(X)
    assert metrics.adjusted_rand_score(moons, labels[:1000]) > 0.95


def test_scan_eps_admits_when_nothing_stands_out():
    assert (
        "no eps stands out"
        in bosket.scan_eps(np.random.default_rng(0).normal(size=(2000, 2))).verdict
    )
    assert bosket.scan_eps(np.zeros((20, 2))).eps is None


@pytest.mark.parametrize("method", ["subsample", "perturb"])
def test_stability_tells_real_clusters_from_cuts_through_a_cloud(method):
    X = np.vstack([blobs(300)[0][::3] - 40, np.random.default_rng(0).normal(size=(300, 2))])
    model = KMeans(6, init="random", random_state=0).fit(X)
    found = bosket.stability(model, X, method=method)
    apart = model.labels_[0]
    assert found.per_cluster[apart] > np.delete(found.per_cluster, apart).max()
    assert found.ari < bosket.stability(KMeans(2, random_state=0), X, method=method).ari == 1


def test_stability_never_matches_noise():
    X = np.vstack([blobs(300)[0], np.random.default_rng(0).uniform(100, 9000, (900, 2))])
    found = bosket.stability(DBSCAN(1.5), X, n_runs=5)
    assert_array_equal(found.table["cluster"], [0, 1, 2])
    assert "75% of the rows are noise" in found.verdict
    with pytest.raises(ValueError, match="Every row is noise"):
        bosket.stability(DBSCAN(1e-9), X)


@pytest.mark.parametrize("method", ["subsample", "perturb"])
def test_stability_on_a_mixed_table(method):
    model = KMedoids(3, metric="gower", random_state=0)
    assert (
        bosket.stability(model, survey(150, 0.9), method=method, n_runs=5).per_cluster.min() > 0.9
    )


def test_recommend_follows_rings():
    X, rings = make_circles(600, noise=0.04, factor=0.4, random_state=0)
    advice = bosket.recommend(X)
    assert metrics.adjusted_rand_score(rings, advice.best.fit_predict(X)) > 0.95
    assert advice.table["method"][0] in ("Genie", "HDBSCAN")


def test_recommend_standardises_columns_of_unlike_units():
    X, cultivars = load_wine(return_X_y=True)
    advice = bosket.recommend(X)
    assert "Prepare" in advice.verdict
    kmeans = advice.estimators[advice.table["method"].tolist().index("KMeans")]
    assert metrics.adjusted_rand_score(cultivars, kmeans.fit_predict(X)) > 0.85  # 0.37 unscaled


def test_recommend_takes_a_mixed_table():
    table = survey(200, 0.9)
    advice = bosket.recommend(table)
    assert {"CLASSIT", "KMedoids", "LatentClasses"} <= {*advice.table["method"]}
    assert metrics.adjusted_rand_score(np.arange(200) % 3, advice.best.fit_predict(table)) > 0.8


@pytest.mark.parametrize("n_keys", [3, 1100])
def test_recommend_offers_cobweb_for_nominal_columns_also_beside_an_identifier(n_keys):
    group = np.arange(max(n_keys, 90)) % 3
    table = np.char.add("k", np.c_[group, group, np.arange(len(group)) % n_keys].astype(str))
    advice = bosket.recommend(table)
    trees = [each for each in advice.estimators if isinstance(each, bosket.COBWEB)]
    found = [metrics.adjusted_rand_score(group, each.fit_predict(table)) for each in trees]
    assert found == [1]


def test_recommend_offers_grids_for_very_many_rows_of_few_columns():
    X, rings = make_circles(100_000, noise=0.04, factor=0.4, random_state=0)
    advice = bosket.recommend(X)
    for name in ("STING", "WaveCluster"):
        grid = advice.estimators[advice.table["method"].tolist().index(name)]
        assert metrics.adjusted_rand_score(rings, grid.fit_predict(X)) > 0.95
    assert advice.table["method"][0] in ("STING", "WaveCluster", "HDBSCAN", "Genie")


def test_recommend_offers_birch_for_very_many_rows():
    X = np.tile(blobs(210_000)[0].astype(np.float32), 5)
    methods = bosket.recommend(X).table["method"].tolist()
    assert sorted(methods) == ["Birch", "GaussianMixture", "KMeans"]


@pytest.mark.parametrize(
    "estimator", [KMeans(n_init=5, random_state=0), AgglomerativeClustering(linkage="average")]
)
def test_an_outlier_is_no_cluster(estimator):
    choice = bosket.select_k(estimator, np.vstack([blobs(300)[0], [400, 400]]), range(2, 7))
    assert choice.k == 4
    assert "1 of these clusters holds only outliers" in choice.verdict


@pytest.mark.parametrize("weight", [1 / 240, 2000.5])
def test_the_scale_of_the_weights_does_not_matter(weight):
    model = GaussianMixture(random_state=0)
    assert (
        bosket.select_k(model, blobs(240)[0], range(2, 7), sample_weight=weight, n_references=0).k
        == 3
    )


def test_a_rating_with_two_peaks_is_clustered():
    random = np.random.default_rng(0)
    X = np.c_[
        random.normal(np.arange(300) % 2 * 7 + 2, 0.6).round().clip(1, 10), random.normal(size=300)
    ]
    assert bosket.select_k(KMeans(random_state=0), X, range(2, 5)).k == 2


def test_references_for_asymmetric_columns_have_distances():
    X = np.random.default_rng(0).random((120, 6)) < 0.3
    model = KMedoids(metric=bosket.Gower(asymmetric=range(6)), random_state=0)
    assert bosket.select_k(model, X[X.any(axis=1)], [2, 3], n_references=5).k == 1


def test_a_recommended_pipeline_can_be_passed_on():
    X, group = blobs(150)
    X *= [1, 1000]
    advice = bosket.recommend(X)
    kmeans = advice.estimators[advice.table["method"].tolist().index("KMeans")]
    best = bosket.select_k(kmeans, X, range(2, 5)).best
    assert (
        metrics.adjusted_rand_score(group, best.predict(X))
        == metrics.adjusted_rand_score(group, best)
        == 1
    )
    assert bosket.stability(best, X[::-1], n_runs=3).ari == 1


def test_recommend_says_when_there_is_nothing_to_find():
    assert "no sign of clusters" in bosket.recommend(WITHOUT_CLUSTERS["normal"]).verdict


def test_scan_eps_keeps_a_small_cluster_and_doubts_uniform_rows():
    random = np.random.default_rng(0)
    X = random.normal((np.arange(1000)[:, None] < 70) * [20, 0])
    assert DBSCAN(bosket.scan_eps(X).eps).fit_predict(X).max() == 1
    assert "no eps stands out" in bosket.scan_eps(random.uniform(size=(1000, 2))).verdict


def test_what_an_analysis_cannot_honour_is_refused():
    X, _ = blobs(30)
    with pytest.raises(ValueError, match="row 0 would shape it"):
        bosket.select_k(AgglomerativeClustering(), X, sample_weight=np.arange(30))
    with pytest.raises(ValueError, match="continuous"):
        bosket.stability(KMedoids(2, metric="jaccard"), X > 9, method="perturb")
    with pytest.raises(ValueError, match="sample indices"):
        bosket.stability(KMedoids(2, init=[0, 1]), X)


@pytest.mark.parametrize("container", ["pandas", "polars"])
def test_recommend_does_not_depend_on_what_transformers_return(container):
    X = blobs(90)[0] * [1, 100]
    with config_context(transform_output=container):
        found = bosket.recommend(X, random_state=0)
    assert repr(found) == repr(bosket.recommend(X, random_state=0))


@pytest.mark.parametrize("is_fitted", [False, True])
@pytest.mark.parametrize(
    "model",
    [
        bosket.LatentClasses(n_init=2, random_state=0),
        GaussianMixture("auto", covariance_type="auto", random_state=0),
        bosket.SpectralClustering("auto", random_state=0),
    ],
    ids=lambda model: type(model).__name__,
)
def test_stability_keeps_what_auto_chose(model, is_fitted, monkeypatch):
    X, fits, fit = blobs(90)[0], [], type(model).fit_predict
    model = clone(model).fit(X) if is_fitted else model

    def recorded(self, *arguments):
        fits.append(self)
        return fit(self, *arguments)

    monkeypatch.setattr(type(model), "fit_predict", recorded)
    assert_allclose(bosket.stability(model, X, n_runs=2).per_cluster, [1, 1, 1])
    searches = [
        "auto" in (vars(each).get("covariance_type"), getattr(each, count_parameter(each)))
        for each in fits
    ]
    assert searches == [True] * (not is_fitted) + [False, False]
