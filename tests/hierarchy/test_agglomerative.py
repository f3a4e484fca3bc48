import numpy as np
import pytest
import sklearn.cluster
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.cluster.hierarchy import fcluster
from sklearn.datasets import load_breast_cancer
from sklearn.feature_extraction.image import grid_to_graph
from sklearn.neighbors import kneighbors_graph

from bosket import AgglomerativeClustering, reference
from bosket.metrics import pairwise_distances
from bosket.reference._linkage import numbered_by_first_row
from samples import awkward_tables, blobs

METHODS = ["single", "complete", "average", "ward", "weighted", "centroid", "median"]


@pytest.mark.filterwarnings("ignore:.*(parts|connected components)")
@pytest.mark.parametrize("neighbors", [None, 2, 8])
@pytest.mark.parametrize("method", METHODS[:4])
def test_equals_scikit_learn(method, neighbors):
    X = load_breast_cancer().data[:200]
    links = neighbors and kneighbors_graph(X, neighbors)
    for level in ({"n_clusters": 7}, {"n_clusters": None, "distance_threshold": 150}):
        params = {"linkage": method, "connectivity": links, "compute_distances": True} | level
        model = AgglomerativeClustering(**params).fit(X)
        expected = sklearn.cluster.AgglomerativeClustering(**params).fit(X)
        assert_array_equal(model.labels_, numbered_by_first_row(expected.labels_))
        assert_allclose(model.distances_, expected.distances_)
        assert_array_equal(model.children_, np.sort(expected.children_))
        assert model.n_clusters_ == expected.n_clusters_
        assert model.n_connected_components_ == expected.n_connected_components_


@pytest.mark.filterwarnings("ignore:connectivity has")
@given(awkward_tables(rows=(2, 60)), st.sampled_from(METHODS), st.sampled_from([0.01, 0.05, 0.5]))
def test_equals_the_twin_along_links(table, method, density):
    X, _ = table
    links = np.random.default_rng(0).random((len(X), len(X))) < density
    model, twin = (
        side(linkage=method, connectivity=links).fit(X)
        for side in (AgglomerativeClustering, reference.AgglomerativeClustering)
    )
    assert_allclose(model.linkage_matrix_, twin.linkage_matrix_, rtol=1e-15)
    assert model.n_connected_components_ == twin.n_connected_components_


def test_separate_parts_are_linked_with_a_warning():
    with pytest.warns(UserWarning, match="connectivity has 3 connected components"):
        model = AgglomerativeClustering(3, connectivity=lambda X: kneighbors_graph(X, 6)).fit(
            blobs(90)[0]
        )
    assert_array_equal(model.labels_, blobs(90)[1])


def test_a_partial_tree_stops_at_the_clusters():
    X, _ = blobs(30)
    model = AgglomerativeClustering(4, connectivity=np.ones((30, 30)), compute_full_tree=False).fit(
        X
    )
    assert (len(model.children_), len(model.linkage_matrix_)) == (26, 29)


@pytest.mark.parametrize("method", METHODS)
def test_cuts_equal_scipys(method):
    model = AgglomerativeClustering(linkage=method).fit(blobs(120)[0])
    for height in model.linkage_matrix_[::7, 2]:
        expected = fcluster(model.linkage_matrix_, height, "distance")
        assert_array_equal(model.cut(height=height), numbered_by_first_row(expected))
    assert [model.cut(k).max() + 1 for k in (1, 5, 120)] == [1, 5, 120]


def test_clusters_at_the_threshold_are_not_merged():
    model = AgglomerativeClustering(None, distance_threshold=2, linkage="single").fit(
        [[0], [1], [3]]
    )
    assert model.labels_.tolist() == [0, 0, 1]


def test_precomputed_distances_predict_too():
    X, _ = blobs(90)
    model = AgglomerativeClustering(9, metric="precomputed", linkage="average")
    expected = AgglomerativeClustering(9, linkage="average").fit(X).predict(X + 0.3)
    assert_array_equal(
        model.fit(pairwise_distances(X)).predict(pairwise_distances(X + 0.3, X)), expected
    )


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"n_clusters": None}, "Exactly one"),
        ({"distance_threshold": 1}, "Exactly one"),
        ({"n_clusters": 31}, "n_samples=30"),
        ({"metric": "manhattan"}, "Ward linkage needs"),
        ({"connectivity": np.ones((3, 3))}, "connectivity has shape"),
    ],
)
def test_errors_name_the_cause(params, message):
    with pytest.raises(ValueError, match=message):
        AgglomerativeClustering(**params).fit(blobs(30)[0])


def test_a_threshold_counts_as_in_scikit_learn_where_heights_fall():
    image = np.random.default_rng(0).normal(size=(20, 20))
    params = {"n_clusters": None, "distance_threshold": 2, "connectivity": grid_to_graph(20, 20)}
    expected = sklearn.cluster.AgglomerativeClustering(**params).fit(image.reshape(-1, 1))
    params["connectivity"] = params["connectivity"].todok()
    model = AgglomerativeClustering(**params).fit(image.reshape(-1, 1))
    assert (np.diff(model.distances_) < 0).any()
    assert_array_equal(model.labels_, numbered_by_first_row(expected.labels_))


@pytest.mark.parametrize("cls", [AgglomerativeClustering, reference.AgglomerativeClustering])
@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
@pytest.mark.parametrize("method", ["single", "average"])
def test_a_metric_of_one_argument_gets_the_whole_table(cls, form, method):
    X, new, shapes = blobs(60)[0], form(blobs(600)[0] + 0.5), []

    def metric(table, unused=None):
        shapes.append(table.shape)
        return pairwise_distances(table, metric="manhattan")

    model = cls(4, metric=metric, linkage=method).fit(form(X))
    assert shapes == [X.shape]
    named = AgglomerativeClustering(4, metric="manhattan", linkage=method).fit(X)
    assert_allclose(model.linkage_matrix_, named.linkage_matrix_)
    assert_array_equal(model.predict(new), named.predict(new))


@pytest.mark.parametrize("metric", [lambda X: np.zeros((3, 3)), lambda X: X @ X.T + 1e6])
def test_a_metric_of_the_whole_table_must_give_its_distances(metric):
    with pytest.raises(ValueError, match=r"metric\(X\)"):
        AgglomerativeClustering(metric=metric, linkage="average").fit(blobs(30)[0])


@pytest.mark.parametrize("method", METHODS)
def test_flat_regions_of_a_picture_merge_in_the_twins_order(method):
    X = (np.random.default_rng(0).random((14 * 11, 1)) * 4.6).astype(int).clip(2)
    model, twin = (
        side(linkage=method, connectivity=grid_to_graph(14, 11)).fit(X)
        for side in (AgglomerativeClustering, reference.AgglomerativeClustering)
    )
    assert_array_equal(model.children_, twin.children_)
    assert_allclose(model.linkage_matrix_, twin.linkage_matrix_, rtol=1e-13)
