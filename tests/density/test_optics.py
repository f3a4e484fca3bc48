import numpy as np
import pytest
import sklearn.cluster
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import load_breast_cancer, load_sample_image
from sklearn.neighbors import radius_neighbors_graph

from bosket import DBSCAN, OPTICS, _core, crosscheck, reference
from bosket.metrics import pairwise_distances
from samples import METRICS, awkward_tables, blobs, widened

RESULTS = ("ordering_", "core_distances_", "reachability_", "predecessor_", "labels_")


def assert_same_order(model, expected, rtol=0):
    for name in RESULTS:
        assert_allclose(getattr(model, name), getattr(expected, name), rtol, err_msg=name)


@given(awkward_tables(rows=(40, 300)), st.sampled_from(METRICS), st.booleans(), st.data())
@pytest.mark.filterwarnings("ignore:No sample has")
def test_equals_the_twin_ties_included(table, params, as_sparse, data):
    X, unit = table
    X[~X.any(axis=1)] = unit
    params = params | {
        "min_samples": data.draw(st.sampled_from([2, 3, 6, 40])),
        "max_eps": data.draw(st.sampled_from([np.inf, *pairwise_distances(X[:3], **params)[0]])),
        "xi": data.draw(st.sampled_from([0, 0.05, 0.3])),
        "predecessor_correction": data.draw(st.booleans()),
    }
    model = OPTICS(**params).fit(sparse.csr_array(X) if as_sparse else X)
    twin = reference.OPTICS(**params).fit(X)
    assert_same_order(model, twin)
    assert_array_equal(model.cluster_hierarchy_, twin.cluster_hierarchy_)
    assert_array_equal(model.predict(X * 1.01), twin.predict(X * 1.01))


@pytest.mark.parametrize("columns", [3, 12])
def test_equals_the_twin_on_pixels(columns):
    X = load_sample_image("china.jpg").reshape(-1, 3)[::70]
    report = crosscheck(OPTICS(min_samples=8), widened(X, columns))
    assert all(each.difference == 0 for each in report.comparisons), report


@pytest.mark.parametrize("max_edges", [0, 3000])
def test_with_too_many_edges_it_measures_all_pairs(max_edges):
    X = np.random.default_rng(0).integers(0, 3, (900, 8)).astype(float)
    metric = _core.dense_metric(X, "manhattan", 1)
    expected = _core.optics(metric, 4, np.inf, 10**9)
    assert_array_equal(_core.optics(metric, 4, np.inf, max_edges), expected)


@pytest.mark.parametrize(
    "params",
    [
        {},
        {"min_samples": 12, "max_eps": 0.9, "xi": 0.02},
        {"min_samples": 0.01, "min_cluster_size": 0.05, "p": 1},
        {"min_samples": 3, "predecessor_correction": False, "xi": 0.1},
        {"cluster_method": "dbscan", "eps": 0.7},
    ],
)
def test_equals_scikit_learn_where_distances_are_distinct(params):
    X = load_breast_cancer().data[:, :4]
    X = (X - X.mean(axis=0)) / X.std(axis=0) + np.random.default_rng(0).normal(0, 1e-3, X.shape)
    model, expected = OPTICS(**params).fit(X), sklearn.cluster.OPTICS(**params).fit(X)
    assert_same_order(model, expected, rtol=1e-12)
    if "eps" not in params:
        assert_array_equal(model.cluster_hierarchy_, expected.cluster_hierarchy_)


def test_precomputed_distances_give_the_same_order():
    X, _ = blobs(300)
    expected = OPTICS(max_eps=1).fit(X)
    graph = radius_neighbors_graph(X, 1.5, mode="distance")
    for side in (OPTICS, reference.OPTICS):
        for D in (pairwise_distances(X), graph):
            model = side(max_eps=1, metric="precomputed").fit(D)
            assert_same_order(model, expected, rtol=1e-12)
        new = sparse.csr_array(pairwise_distances(X + 0.1, X))
        assert_array_equal(model.predict(new), expected.predict(X + 0.1))


def test_cuts_need_no_second_fit():
    X, _ = blobs(600)
    model = OPTICS().fit(X)
    assert_array_equal(model.cut(xi=0.2), OPTICS(xi=0.2).fit(X).labels_)
    assert_array_equal(model.cut(eps=np.inf), 0)
    labels, expected = model.cut(eps=0.3), DBSCAN(0.3).fit(X)
    cores = expected.core_sample_indices_
    assert len(set(zip(labels[cores], expected.labels_[cores], strict=True))) == labels.max() + 1
    assert labels.max() == expected.labels_.max()
    assert (labels[expected.labels_ < 0] == -1).all()


def test_a_row_beyond_its_clusters_reach_is_noise():
    model = OPTICS(min_samples=2, cluster_method="dbscan", eps=2).fit([[1], [2], [3], [8], [10]])
    assert model.predict([[4], [4.1], [12], [12.1]]).tolist() == [0, -1, 1, -1]


def test_piles_of_duplicates_take_linear_time():
    X = (np.arange(200_000) % 2)[:, None] * [3.0, 4.0]
    model = OPTICS().fit(X)
    assert_array_equal(model.ordering_, np.r_[0:200_000:2, 1:200_000:2])
    assert model.reachability_[1:].sum() == 5


@pytest.mark.parametrize(
    ("arguments", "message"),
    [({}, "either"), ({"eps": 1, "xi": 0.1}, "either"), ({"eps": 3}, "max_eps"), ({"xi": 1}, "xi")],
)
def test_a_bad_cut_is_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        OPTICS(max_eps=2).fit(blobs(30)[0]).cut(**arguments)
