import sys

import numpy as np
import pytest
import sklearn.cluster
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.datasets import load_digits, load_iris, load_sample_image
from sklearn.neighbors import kneighbors_graph, radius_neighbors_graph

from bosket import DBSCAN, reference
from bosket.metrics import pairwise_distances
from samples import METRICS, awkward_tables, blobs, weights_for, widened

# Three searches of the neighbour layer, on the same distances.
LAYOUTS = {"direct": lambda X: X, "sketched": lambda X: widened(X, 24), "sparse": sparse.csr_array}


def assert_same_clusters(model, expected):
    assert_array_equal(model.labels_, expected.labels_)
    assert_array_equal(model.core_sample_indices_, expected.core_sample_indices_)


def a_distance_that_occurs(X, share, **params):
    distances = pairwise_distances(X, **params)
    positive = distances[distances > 0]
    return np.quantile(positive, share, method="lower") if positive.size else 1.0


@given(awkward_tables(), st.sampled_from(METRICS), st.booleans(), st.data())
def test_equals_the_twin_with_pairs_exactly_at_eps(table, params, as_sparse, data):
    X, unit = table
    X[~X.any(axis=1)] = unit
    eps = a_distance_that_occurs(X, data.draw(st.sampled_from([0.003, 0.03, 0.2, 0.9])), **params)
    eps = np.nextafter(eps, 0) if data.draw(st.booleans()) else eps
    params = params | {"eps": eps, "min_samples": data.draw(st.sampled_from([1, 2, 4, 10, 70]))}
    weights = data.draw(weights_for(len(X)))
    model = DBSCAN(**params).fit(sparse.csr_array(X) if as_sparse else X, sample_weight=weights)
    twin = reference.DBSCAN(**params).fit(X, sample_weight=weights)
    assert_same_clusters(model, twin)
    new = np.vstack([X, X[::-1] / 4 + X * 0.76, X[:5] * 1e6])
    new = new[new.any(axis=1)]
    assert_array_equal(model.predict(new), twin.predict(new))


@given(st.integers(0, 2**32), st.sampled_from([1e-6, 0.3, 60]), st.sampled_from([0.01, 0.1, 0.9]))
def test_equals_the_twin_round_the_poles_and_the_date_line(seed, spread, share):
    random = np.random.default_rng(seed)
    places = random.permutation([[90, 0], [-90, 77], [10, 180], [10, -180]] * 25)
    X = places + spread * random.integers(-4, 5, places.shape)
    X[:, 0] = X[:, 0].clip(-90, 90)
    for metric, rows in [("geographic", X), ("haversine", np.radians(X))]:
        params = {"eps": a_distance_that_occurs(rows, share, metric=metric), "metric": metric}
        assert_same_clusters(DBSCAN(**params).fit(rows), reference.DBSCAN(**params).fit(rows))


def test_eps_is_in_metres_across_the_date_line():
    fiji = [[-16.8, 179.9995], [-16.8, -179.9995]]  # 106 m apart
    assert DBSCAN(107, min_samples=2, metric="geographic").fit_predict(fiji).tolist() == [0, 0]
    assert DBSCAN(105, min_samples=2, metric="geographic").fit_predict(fiji).tolist() == [-1, -1]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("eps", "min_samples"), [(2, 4), (3, 20), (12.5, 300)])
def test_equals_scikit_learn_on_pixels(layout, eps, min_samples):
    X = load_sample_image("china.jpg").reshape(-1, 3)[::31].astype(float)
    expected = sklearn.cluster.DBSCAN(eps, min_samples=min_samples).fit(X)
    assert expected.labels_.max() > 0
    assert_same_clusters(DBSCAN(eps, min_samples=min_samples).fit(LAYOUTS[layout](X)), expected)


@pytest.mark.parametrize(("metric", "eps"), [("euclidean", 20.5), ("l1", 90), ("cosine", 0.05)])
def test_equals_scikit_learn_on_digits(metric, eps):
    X = load_digits().data
    weights = np.arange(len(X)) % 3
    expected = sklearn.cluster.DBSCAN(eps, metric=metric).fit(X, sample_weight=weights)
    for rows in (X, X.astype(np.float32), sparse.csr_array(X)):
        assert_same_clusters(DBSCAN(eps, metric=metric).fit(rows, sample_weight=weights), expected)


@pytest.mark.parametrize("eps", np.arange(1, 10) / 10)
def test_equals_scikit_learn_on_iris(eps):
    X = load_iris().data
    model, expected = DBSCAN(eps).fit(X), sklearn.cluster.DBSCAN(eps).fit(X)
    assert_same_clusters(model, expected)
    assert_array_equal(model.components_, expected.components_)


def test_precomputed_distances_and_a_callable_give_the_same_clusters():
    X, _ = blobs(200)
    new = X[:40] + 0.3
    expected = DBSCAN(0.5).fit(X)
    for metric, train, test in [
        ("precomputed", pairwise_distances(X), pairwise_distances(new, X)),
        (
            "precomputed",
            radius_neighbors_graph(X, 1, mode="distance"),
            sparse.csr_array(pairwise_distances(new, X)),
        ),
        (lambda a, b: np.hypot(*(a - b)), X, new),
    ]:
        for side in (DBSCAN, reference.DBSCAN):
            model = side(0.5, metric=metric).fit(train)
            assert_same_clusters(model, expected)
            assert_array_equal(model.predict(test), expected.predict(new))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.EfficiencyWarning")
def test_a_one_sided_neighbour_graph_is_read_as_scikit_learn_reads_it():
    graph = kneighbors_graph(blobs(600)[0], 4, mode="distance")
    params = {"eps": 0.4, "min_samples": 4, "metric": "precomputed"}
    assert_same_clusters(DBSCAN(**params).fit(graph), sklearn.cluster.DBSCAN(**params).fit(graph))


def test_a_border_row_between_two_clusters_joins_the_first():
    X = np.array([[12.0], [13], [14], [10], [8], [7], [6]])
    model = DBSCAN(2, min_samples=4).fit(X)
    assert model.labels_.tolist() == [0, 0, 0, 0, 1, 1, 1]
    assert model.roles_.tolist() == [
        "core",
        "border",
        "border",
        "border",
        "core",
        "border",
        "border",
    ]
    assert model.predict([[10], [9.9], [16], [4]]).tolist() == [0, 1, -1, -1]


def test_weights_add_up_without_rounding_drift():
    model = DBSCAN(1, min_samples=1).fit(np.zeros((10, 1)), sample_weight=np.full(10, 0.1))
    assert len(model.core_sample_indices_) == 10


def test_rows_spaced_geometrically_need_no_deep_tree():
    X = np.repeat(2.0 ** np.arange(-480, 480), 40)[:, None]
    labels = DBSCAN(1e-150, min_samples=40).fit(X).labels_
    assert_array_equal(labels, np.arange(len(X)) // 40)


def test_many_clusters_are_numbered_by_their_first_row():
    X = np.random.default_rng(0).permutation(100_000)[:, None]
    assert_array_equal(DBSCAN(0.5, min_samples=1).fit_predict(X), np.arange(len(X)))


def test_an_error_in_a_callable_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        DBSCAN(metric=lambda a, b: 1 // 0).fit(blobs(100)[0])


@pytest.mark.skipif(sys.platform != "linux", reason="ru_maxrss is in kB on Linux")
def test_memory_does_not_grow_with_the_neighbourhoods(run_python):
    megabytes = run_python("""
        import resource, numpy as np, bosket
        peak = lambda: resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        X = np.random.default_rng(0).uniform(size=(500_000, 2))
        before = peak()
        for rows, eps, least in [(X, 0.5, 10), (X.round(), 0.1, 100_000), (X, np.inf, 400_000)]:
            assert bosket.DBSCAN(eps, min_samples=least).fit(rows).labels_.min() == 0
        print(peak() - before)
    """)
    assert float(megabytes) < 150
