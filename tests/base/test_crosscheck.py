import numpy as np
import pandas as pd
import pytest
import sklearn.cluster
from scipy import sparse

import bosket
from bosket import DBSCAN, KMeans, _core, crosscheck
from bosket.metrics import pairwise_distances
from catalog import ESTIMATORS, every_estimator, make
from samples import blobs


def test_a_spoilt_label_is_caught(monkeypatch):
    dbscan = _core.dbscan

    def spoilt(*arguments):
        labels, cores = dbscan(*arguments)
        labels[0] += 1
        return labels, cores

    monkeypatch.setattr(_core, "dbscan", spoilt)
    report = crosscheck(DBSCAN(0.8), blobs(180)[0])
    assert report.agree is False
    assert "DISAGREES" in str(report)
    assert "1 of 180 entries" in str(report)


@pytest.mark.parametrize("error", [1e-6, np.nan])
def test_a_spoilt_number_is_caught(monkeypatch, error):
    fit = KMeans.fit

    def spoilt(self, X, y):
        fit(self, X)
        self.inertia_ *= 1 + error if type(self) is KMeans else 1
        return self

    monkeypatch.setattr(KMeans, "fit", spoilt)
    report = crosscheck(KMeans(3), blobs(180)[0])
    assert [each.name for each in report.comparisons if not each.agree] == ["inertia_"]


@pytest.mark.parametrize("eps", [1e-9, 1e9])
def test_a_comparison_that_shows_nothing_is_inconclusive(eps):
    report = crosscheck(DBSCAN(eps), blobs(180)[0])
    assert report.agree is None
    assert "inconclusive" in str(report)


def test_many_rows_are_sampled():
    X, _ = blobs(30_000)
    report = crosscheck(KMeans(3), pd.DataFrame(X), sample_weight=np.arange(len(X)) % 3)
    assert report.agree
    assert "a random sample of 20,000 of the 30,000 rows" in str(report)


def test_a_density_method_is_checked_on_a_neighbourhood():
    X, _ = blobs(1500)
    D = pairwise_distances(X)
    for metric, data in [
        ("euclidean", X.tolist()),
        ("euclidean", sparse.coo_array(X)),
        ("precomputed", D),
        ("precomputed", sparse.csr_array(np.where(D < 1, D, 0))),
    ]:
        report = crosscheck(DBSCAN(0.25, metric=metric), data, max_rows=200)
        assert report.agree
        assert "a neighbourhood of 200" in str(report)


def test_a_foreign_estimator_is_refused():
    with pytest.raises(TypeError, match="bosket's own"):
        crosscheck(sklearn.cluster.DBSCAN(), [[0.0]])


def test_everything_has_a_twin():
    assert {*ESTIMATORS, *bosket.metrics.__all__} <= set(bosket.reference.__all__)


@every_estimator
def test_a_twin_computes_nothing_in_the_core(name, monkeypatch):
    model, X, y = make(name)
    shell = ("Caller", "largest_magnitude", "find_asymmetry")
    for entry in dir(_core):
        if callable(getattr(_core, entry)) and entry not in shell:
            monkeypatch.delattr(_core, entry)
    twin = getattr(bosket.reference, name)(**model.get_params(deep=False))
    assert len(twin.fit(X, y).predict(X)) == len(X)


def test_a_sample_takes_its_links_along_and_passes_over_missing_rows():
    X, _ = blobs(200)
    model = bosket.AgglomerativeClustering(connectivity=np.ones((200, 200)))
    assert crosscheck(model, X, max_rows=50).agree
    X[::2] = np.nan
    assert crosscheck(bosket.HDBSCAN(), X, max_rows=60).agree


def test_an_error_on_a_sample_says_so():
    with pytest.raises(ValueError, match="max_rows"):
        crosscheck(KMeans(100), blobs(200)[0], max_rows=50)


def test_ties_among_subclusters_hide_no_wrong_labels(monkeypatch):
    lattice = 3.1 * np.argwhere(np.ones((6, 6)))
    assert bosket.crosscheck(bosket.Birch(n_clusters=5), lattice).agree
    in_turn = staticmethod(lambda merges, count: np.arange(len(merges) + 1) % 5)
    monkeypatch.setattr(type(bosket.Birch._engine), "cut", in_turn)
    assert not bosket.crosscheck(bosket.Birch(n_clusters=5), lattice).agree
