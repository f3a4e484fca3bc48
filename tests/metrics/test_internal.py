from dataclasses import astuple, is_dataclass

import numpy as np
import pandas as pd
import pytest
import sklearn.metrics
from hypothesis import assume, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import load_digits, load_iris, make_moons
from threadpoolctl import threadpool_limits

from bosket import KMeans, metrics, reference
from samples import METRICS, awkward_tables, blobs, weights_for

ON_DISTANCES = ["silhouette_samples", "silhouette_score", "dunn_score", "dbcv_score"]
ON_MEANS = ["sum_of_squares", "calinski_harabasz_score", "davies_bouldin_score", "xie_beni_score"]
SCALARS = [*ON_DISTANCES[1:], *ON_MEANS, "category_utility"]


def numbers(result):
    return astuple(result) if is_dataclass(result) else result


@pytest.mark.parametrize("name", ON_DISTANCES[:3])
@given(table=awkward_tables(rows=(12, 200)), params=st.sampled_from(METRICS[:-1]), data=st.data())
def test_indices_on_distances_equal_the_twins(name, table, params, data):
    X, unit = table
    X[~X.any(axis=1)] = unit
    labels = (
        X[:, 0].argsort(kind="stable").argsort() * data.draw(st.sampled_from([3, 9])) // len(X) - 1
    )
    weights = data.draw(weights_for(len(X)))
    assume(
        weights is None
        or 2 <= len(set(labels[(weights > 0) & (labels >= 0)])) < 0.5 * (weights > 0).sum()
    )
    rows = sparse.csr_array(X) if data.draw(st.booleans()) else X
    expected = getattr(reference, name)(X, labels, sample_weight=weights, **params)
    found = getattr(metrics, name)(rows, labels, sample_weight=weights, **params)
    assert_allclose(found, expected, rtol=1e-9, atol=1e-12)


@given(st.integers(0, 2**32), st.sampled_from([1, 2, 40]), st.sampled_from([1e-100, 1, 1e100]))
def test_dbcv_equals_the_twin(seed, columns, unit):
    random = np.random.default_rng(seed)
    labels = np.repeat(np.arange(6) - 1, [5, 1, 2, 3, 15, 40])
    X = random.normal(labels[:, None] * 2, 1, (len(labels), columns)) * unit
    X[-5:] = X[-10:-5]
    weights = random.integers(1, 30, len(X)) / 10
    found, expected = (
        side.dbcv_score(X, labels, sample_weight=weights) for side in (metrics, reference)
    )
    assert found == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("name", [*ON_MEANS, "category_utility"])
@pytest.mark.parametrize("noise", ["drop", "cluster"])
@pytest.mark.parametrize("offset", [0, 1.75e9])
def test_indices_on_means_equal_the_twins(name, noise, offset):
    X, labels = load_iris(return_X_y=True)
    arguments = {"sample_weight": np.arange(150) % 7 / 3, "noise": noise}
    expected = getattr(reference, name)(X + offset, labels - 1, **arguments)
    found = getattr(metrics, name)(X + offset, labels - 1, **arguments)
    assert_allclose(numbers(found), numbers(expected), rtol=1e-6 if offset else 1e-12)


@pytest.mark.parametrize(
    "name", ["silhouette_samples", "calinski_harabasz_score", "davies_bouldin_score"]
)
@pytest.mark.parametrize("form", [np.asarray, np.float32, sparse.csr_array, pd.DataFrame])
def test_equals_scikit_learn_on_digits(name, form):
    X, labels = load_digits(return_X_y=True)
    expected = getattr(sklearn.metrics, name)(X, labels - 1)
    assert_allclose(getattr(metrics, name)(form(X), labels - 1), expected, atol=1e-12)


@pytest.mark.parametrize(("rows", "clusters"), [(4000, 40), (2500, 2), (700, 3), (700, 70)])
def test_the_silhouette_by_bounds_by_all_pairs_and_by_directions(rows, clusters):
    X = np.random.default_rng(0).normal(size=(rows, 3))
    labels = KMeans(clusters, random_state=0).fit_predict(X)
    for metric in ("euclidean", "manhattan", "chebyshev", "cosine"):
        expected = sklearn.metrics.silhouette_samples(X, labels, metric=metric)
        with threadpool_limits(3):
            found = metrics.silhouette_samples(X, labels, metric=metric)
        assert_allclose(found, expected, atol=1e-12)
        assert_array_equal(metrics.silhouette_samples(X, labels, metric=metric, n_jobs=1), found)


def test_the_cosine_silhouette_keeps_copies_and_small_angles_apart():
    X = np.random.default_rng(0).normal(1, 1e-4, (4, 9))
    X[3] *= -1
    X, labels = np.repeat(X[[0, 0, 1, 2, 3]], 6, axis=0), np.arange(30) // 6
    found = metrics.silhouette_samples(X, labels, metric="cosine")
    assert_array_equal(found, [0] * 12 + [1] * 18)


@pytest.mark.parametrize("side", [metrics, reference])
def test_light_rows_keep_their_weight_beside_a_heavy_one(side):
    X, labels = [[0], [1], [3], [10], [10]], [0, 0, 0, 1, 1]
    found = side.silhouette_samples(
        X, labels, sample_weight=[1, 1e-15, 1e-15, 1, 1], weight_type="frequency"
    )
    assert found[0] == pytest.approx(0.8, rel=1e-12)


def test_a_light_cluster_of_long_rows_keeps_its_direction():
    X, labels = blobs(30)
    arguments = {"metric": "cosine", "sample_weight": np.where(labels == 1, 1e-250, 1)}
    expected = reference.silhouette_samples(X, labels, **arguments)
    assert_allclose(metrics.silhouette_samples(X * 1e92, labels, **arguments), expected)


def test_a_sample_is_the_one_that_scikit_learn_draws():
    X, labels = blobs(900)
    ours, theirs = (
        side.silhouette_score(X, labels, sample_size=50, random_state=3)
        for side in (metrics, sklearn.metrics)
    )
    assert ours == pytest.approx(theirs)


@pytest.mark.parametrize("name", SCALARS)
def test_an_integer_weight_equals_repeating_the_row(name):
    X, labels = blobs(90)
    counts = np.arange(90) % 4
    index = getattr(metrics, name)
    repeated = index(np.repeat(X, counts, axis=0), np.repeat(labels, counts))
    assert_allclose(numbers(index(X, labels, sample_weight=counts)), numbers(repeated))


@pytest.mark.parametrize("name", [name for name in SCALARS if name != "dbcv_score"])
def test_dropped_noise_leaves_no_trace(name):
    X, labels = blobs(90)
    labels = np.where(np.arange(90) % 5 == 0, -1, labels)
    index = getattr(metrics, name)
    expected = index(X[labels >= 0], labels[labels >= 0])
    assert_allclose(numbers(index(X, labels, noise="drop")), numbers(expected))


def test_dbcv_prefers_the_moons_and_charges_for_noise():
    X, moons = make_moons(400, noise=0.04, random_state=0)
    assert (
        metrics.dbcv_score(X, moons)
        > 0.3
        > -0.3
        > metrics.dbcv_score(X, KMeans(2, random_state=0).fit(X))
    )
    with_noise = metrics.dbcv_score(np.vstack([X, X + 9]), np.r_[moons, [-1] * 400])
    assert with_noise == pytest.approx(metrics.dbcv_score(X, moons) / 2)
    distances = metrics.pairwise_distances(X)
    assert (
        metrics.dbcv_score(distances, moons, metric="precomputed", dimensions=2) == 2 * with_noise
    )


def test_worked_examples():
    X, labels = [[0], [2], [6], [10]], [0, 0, 1, 1]
    assert metrics.dunn_score(X, labels) == 1
    assert metrics.xie_beni_score(X, labels) == pytest.approx(10 / 4 / 49)
    table = pd.DataFrame({"bark": ["smooth", "smooth", "rough", None]})
    assert metrics.category_utility(table, labels) == pytest.approx((0.5 + 0.5 / 4 - 5 / 16) / 2)


@pytest.mark.parametrize("labels", [[0, 0, 0], [0, 1, 2]])
def test_too_few_or_too_many_clusters_are_refused(labels):
    with pytest.raises(ValueError, match="Number of labels"):
        metrics.silhouette_score([[0], [1], [2]], labels)


@pytest.mark.parametrize(
    "name", ["calinski_harabasz_score", "davies_bouldin_score", "xie_beni_score"]
)
def test_an_offset_costs_the_means_no_digits(name):
    X, labels = blobs(90)
    score = getattr(metrics, name)
    assert score(X.round() + 2.0**52, labels) == pytest.approx(score(X.round(), labels), rel=1e-12)


@pytest.mark.parametrize("metric", ["mahalanobis", "seuclidean"])
def test_the_unit_of_relative_weights_does_not_reach_the_metric(metric):
    X, labels = np.random.default_rng(0).normal(size=(30, 2)), np.arange(30) % 3
    weights = 1 + 8 * (abs(X[:, 0]) > 1)
    whole, halved = (
        metrics.silhouette_score(
            X, labels, metric=metric, sample_weight=weights * unit, weight_type="relative"
        )
        for unit in (1, 0.5)
    )
    assert whole == pytest.approx(halved, rel=1e-12)
