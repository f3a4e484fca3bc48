import numpy as np
import pytest
import sklearn.cluster
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import load_breast_cancer, load_sample_image
from sklearn.neighbors import radius_neighbors_graph

from bosket import HDBSCAN, crosscheck, reference
from bosket.metrics import pairwise_distances
from bosket.reference._linkage import numbered_by_first_row
from samples import METRICS, awkward_tables, blobs, widened


def assert_same_clusters(model, expected):
    assert_array_equal(model.labels_, expected.labels_)
    assert_allclose(model.probabilities_, expected.probabilities_)
    assert_allclose(model.outlier_scores_, expected.outlier_scores_, atol=1e-12)


def cancer():
    X = load_breast_cancer().data[:, :3]
    return (X - X.mean(axis=0)) / X.std(axis=0) + np.random.default_rng(0).normal(0, 1e-3, X.shape)


@given(awkward_tables(rows=(40, 300)), st.sampled_from(METRICS), st.booleans(), st.data())
def test_equals_the_twin_in_any_row_order(table, metric, as_sparse, data):
    X, unit = table
    X[~X.any(axis=1)] = unit
    occurring = np.sort(pairwise_distances(X[:1], X, **metric)[0])[[0, 0, 5, 20]].tolist()
    params = {
        "metric": metric["metric"],
        "metric_params": {"p": metric["p"]} if "p" in metric else None,
        "min_cluster_size": data.draw(st.sampled_from([2, 5, 15, 100])),
        "min_samples": data.draw(st.sampled_from([1, 2, 5, 40])),
        "max_cluster_size": data.draw(st.sampled_from([None, 30])),
        "alpha": data.draw(st.sampled_from([1.0, 1.0, 1.3])),
        "cluster_selection_method": data.draw(st.sampled_from(["eom", "leaf"])),
        "cluster_selection_epsilon": data.draw(st.sampled_from(occurring)),
        "allow_single_cluster": data.draw(st.booleans()),
    }
    model = HDBSCAN(**params).fit(sparse.csr_array(X) if as_sparse else X)
    twin = reference.HDBSCAN(**params).fit(X)
    assert_same_clusters(model, twin)
    assert_array_equal(model.predict(X * 1.01), twin.predict(X * 1.01))
    assert_array_equal(*(side.dbscan_clustering(occurring[-1]) for side in (model, twin)))
    backwards = HDBSCAN(**params).fit(X[::-1])
    assert_array_equal(numbered_by_first_row(backwards.labels_[::-1]), model.labels_)


@given(awkward_tables(rows=(40, 200), columns=(33, 70)), st.sampled_from(METRICS[:5]), st.data())
def test_a_matrix_of_few_wide_rows_changes_no_cluster(table, metric, data):
    X, unit = table
    X[~X.any(axis=1)] = unit
    params = {"min_samples": data.draw(st.sampled_from([1, 5, 40])), **metric}
    assert_same_clusters(HDBSCAN(**params).fit(X), reference.HDBSCAN(**params).fit(X))


@pytest.mark.parametrize("columns", [3, 12])
def test_equals_the_twin_on_pixels(columns):
    X = load_sample_image("china.jpg").reshape(-1, 3)[::70]
    report = crosscheck(HDBSCAN(20, min_samples=6), widened(X, columns))
    assert report.agree, report


@pytest.mark.parametrize(
    "params",
    [
        {},
        {"cluster_selection_method": "leaf"},
        {"cluster_selection_epsilon": 0.15},
        {"max_cluster_size": 40},
        {"min_cluster_size": 200, "allow_single_cluster": True},
        {"alpha": 2.0, "metric": "manhattan", "min_samples": 1},
    ],
)
def test_equals_scikit_learn_where_no_links_tie(params):
    """With min_samples of 2 or less, the mutual reachability distance is the distance."""
    params = {"min_cluster_size": 8, "min_samples": 2, "store_centers": "both"} | params
    X = cancer()
    model, expected = HDBSCAN(**params).fit(X), sklearn.cluster.HDBSCAN(**params, copy=True).fit(X)
    assert_array_equal(model.labels_, numbered_by_first_row(expected.labels_))
    assert_allclose(model.probabilities_, expected.probabilities_)
    theirs = [expected.labels_[model.labels_ == label][0] for label in range(len(model.medoids_))]
    assert_allclose(model.centroids_, expected.centroids_[theirs])
    assert_allclose(model.medoids_, expected.medoids_[theirs])


def test_min_samples_counts_the_row_itself_as_in_scikit_learn():
    X = cancer()
    model, expected = HDBSCAN(10).fit(X), sklearn.cluster.HDBSCAN(10, copy=True).fit(X)
    for distance in (0.2, 0.3, 0.5):
        labels = numbered_by_first_row(expected.dbscan_clustering(distance))
        assert_array_equal(model.dbscan_clustering(distance), labels)


def test_precomputed_distances_give_the_same_clusters():
    X, _ = blobs(300)
    expected = HDBSCAN(15).fit(X)
    lopsided = pairwise_distances(X) * (1 + 1e-9 * np.tri(len(X)))
    graph = radius_neighbors_graph(X, 6, mode="distance")
    for side in (HDBSCAN, reference.HDBSCAN):
        assert_same_clusters(side(15, metric="precomputed").fit(lopsided), expected)
        assert_same_clusters(side(15, metric="precomputed").fit(graph), expected)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_rows_that_are_not_finite_are_set_aside(form):
    X, _ = blobs(90)
    odd = np.array([[np.inf, 0], [np.nan, -np.inf], [1, np.nan]])
    model, expected = HDBSCAN().fit(form(np.vstack([odd, X]))), HDBSCAN().fit(X)
    assert_array_equal(model.labels_, [-2, -3, -3, *expected.labels_])
    assert_array_equal(model.probabilities_, [0, np.nan, np.nan, *expected.probabilities_])
    assert_array_equal(model.outlier_scores_[:3], [1, np.nan, np.nan])
    assert_array_equal(model.predict(form(np.vstack([odd, X]))), model.labels_)
    assert model.predict(odd).tolist() == model.dbscan_clustering(1)[:3].tolist() == [-2, -3, -3]


def test_a_row_beyond_its_clusters_reach_is_noise():
    model = HDBSCAN(3, min_samples=2).fit([[1], [2], [3], [11], [13], [15]])
    assert model.predict([[4], [4.1], [17], [17.1]]).tolist() == [0, -1, 1, -1]


def test_piles_of_duplicates_take_linear_time_and_give_no_nan():
    X = np.vstack([(np.arange(200_000) % 2)[:, None] * [3.0, 4.0], [[0, 1]]])
    model = HDBSCAN(store_centers="centroid").fit(X)
    assert_array_equal(model.labels_, np.arange(len(X)) % 2)
    assert_array_equal(model.probabilities_, [*[1] * 200_000, 0])
    assert_array_equal(model.outlier_scores_, [*[0] * 200_000, 0.5])
    assert model.centroids_.tolist() == [[0, 0], [3, 4]]


def test_rows_without_a_direction_are_noise_beside_those_that_are_missing():
    X = [[np.nan, 1], [1, 1], [0, 0], [2, 2.1], [1, -1], [2, -2.1]]
    model = HDBSCAN(2, metric="cosine").fit(X)
    for labels in (model.labels_, model.predict(X), model.dbscan_clustering(0.1, 2)):
        assert labels.tolist() == [-3, 0, -1, 0, 1, 1]
