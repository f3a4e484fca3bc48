import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import kneighbors_graph

import bosket
from bosket import _core, neighbor_graph
from bosket._distance import Distance
from bosket._job import job

WIDE = make_blobs(3000, 21, centers=6, cluster_std=3, random_state=0)[0]


def recall_of(near, exact):
    """A neighbour that is as near as the last true one counts."""
    k = exact.indptr[1]
    return np.mean(near.data.reshape(-1, k) <= exact.data.reshape(-1, k)[:, -1:])


def descends(X, metric):
    distance, rows = Distance.of(metric).fitted_to(X)
    with job("test", None):
        return (
            _core.approximate_neighbors(distance.metric(rows), np.arange(3000), 10, 0.95, False, 0)
            is not None
        )


@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
def test_the_exact_graph_is_scikit_learns(metric, container):
    expected = kneighbors_graph(WIDE[:300], 7, mode="distance", metric=metric)
    found = neighbor_graph(container(WIDE[:300]), 7, metric=metric)
    assert_array_equal(found.indices, expected.indices)
    assert_allclose(found.data, expected.data)


def test_given_distances_give_the_same_links():
    X = WIDE[:100]
    found = neighbor_graph(cdist(X, X), 4, metric="precomputed", mode="connectivity")
    assert_array_equal(found.toarray(), kneighbors_graph(X, 4).toarray())


def test_copies_are_stored_zeros_and_no_row_is_its_own_neighbour():
    graph = neighbor_graph([[1]] * 4 + [[3]], 2)
    assert graph.indices.tolist() == [1, 2, 0, 2, 0, 1, 0, 1, 0, 1]
    assert graph.data.tolist() == [0] * 8 + [2, 2]


def test_a_row_without_a_distance_has_no_entries():
    graph = neighbor_graph([[1, 0], [0, 0], [0, 1], [0, 2]], 1, metric="cosine")
    assert (graph.indptr.tolist(), graph.indices.tolist()) == ([0, 1, 1, 2, 3], [2, 3, 2])


ROWS = {
    "float32": (WIDE.astype(np.float32), "cosine"),
    "timestamps": (WIDE + 1.75e9, "euclidean"),
    "a tiny unit": (WIDE * 1e-140, "manhattan"),
    "a far row": (np.r_[WIDE[1:], np.full((1, 21), 1e140)], "euclidean"),
    "tight groups far apart": (WIDE + np.arange(3000)[:, None] % 3 * 1e7, "euclidean"),
    "piles of copies": (WIDE[np.arange(3000) % 2500 * (np.arange(3000) % 5 > 0)], "cosine"),
    "sparse": (sparse.csr_array(WIDE.clip(0)), "canberra"),
    "mixed": (pd.DataFrame(WIDE[:, :4]).assign(kind=[*"abc"] * 1000).rename(columns=str), "gower"),
}


@pytest.mark.parametrize("case", ROWS)
def test_the_approximate_graph_has_its_recall_on_any_threads(case):
    X, metric = ROWS[case]
    assert descends(X, metric)
    one, many = (
        neighbor_graph(X, 10, metric=metric, exact=False, random_state=0, n_jobs=n_jobs)
        for n_jobs in (1, None)
    )
    assert_array_equal(one.indices, many.indices)
    assert recall_of(one, neighbor_graph(X, 10, metric=metric)) >= 0.95
    lists = np.sort(np.c_[one.indices.reshape(-1, 10), np.arange(3000)])
    assert np.diff(lists).all()


def test_the_approximate_graph_stores_true_distances_from_near_to_far():
    graph = neighbor_graph(WIDE, 10, exact=False, random_state=0).tocoo()
    assert_allclose(graph.data, np.linalg.norm(WIDE[graph.row] - WIDE[graph.col], axis=1))
    assert (np.diff(graph.data.reshape(-1, 10)) >= 0).all()


@pytest.mark.parametrize("recall", [0.5, 0.95, 0.99])
def test_the_recall_also_holds_in_pure_noise(recall):
    X = np.random.default_rng(0).normal(size=(6000, 40))
    near = neighbor_graph(X, 10, exact=False, recall=recall, random_state=0)
    found = recall_of(near, neighbor_graph(X, 10))
    assert recall <= found
    assert found < 0.95 or recall > 0.5


@pytest.mark.parametrize(
    ("model", "mode"),
    [
        (bosket.DBSCAN(6, metric="precomputed"), "distance"),
        (bosket.OPTICS(metric="precomputed", cluster_method="dbscan", eps=6), "distance"),
        (bosket.HDBSCAN(20, min_samples=5, metric="precomputed"), "distance"),
        (bosket.SpectralClustering(3, affinity="precomputed_nearest_neighbors"), "distance"),
        (bosket.Leiden(metric="precomputed", random_state=0), "connectivity"),
    ],
    ids=lambda each: type(each).__name__,
)
def test_methods_take_the_graph(model, mode):
    X, truth = make_blobs(2400, 12, centers=3, random_state=0)
    graph = neighbor_graph(X, 12, mode=mode, exact=False, random_state=0)
    labels = model.fit_predict(graph)
    # DBSCAN cannot reach a row that is in no other's list.
    listed = np.bincount(graph.indices, minlength=len(X)) > 3
    assert adjusted_rand_score(truth[listed], labels[listed]) > 0.99


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"n_neighbors": 20}, "n_neighbors=20 needs more than 20"),
        ({"n_neighbors": 0}, "n_neighbors"),
        ({"recall": 95}, "recall"),
        ({"mode": "weights"}, "mode"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        neighbor_graph(WIDE[:20], **settings)
