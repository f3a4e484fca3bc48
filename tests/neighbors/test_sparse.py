"""Every method that searches sparse rows through the inverted index, against its twin."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from threadpoolctl import threadpool_limits

import bosket
from bosket import _core, metrics, reference
from bosket._distance import Distance
from bosket.reference._distances import distances
from samples import documents, weights_for

INDEXED = ["cosine", "euclidean", "sqeuclidean", "manhattan", "jaccard", "dice", "hamming"]


@st.composite
def corpora(draw, rows=(10, 200)):
    """Rows that share many columns or next to none, with ties, signs, stored zeros and a unit."""
    seed = draw(st.integers(0, 2**32))
    random = np.random.default_rng(seed)
    length, skew = draw(st.sampled_from([2, 5, 30])), draw(st.sampled_from([0, 1, 1.5]))
    X, _ = documents(draw(st.integers(*rows)), length, 150, skew, seed)
    values = draw(st.sampled_from(["counts", "unit", "signed", "offset", "heavy tails"]))
    if values == "unit":
        X.data *= np.log(X.indices + 2)
        X.data /= np.repeat(np.sqrt((X * X).sum(axis=1)), np.diff(X.indptr))
    elif values == "signed":
        X.data *= random.choice([-1, 1], X.nnz)
    elif values == "offset":
        X = sparse.hstack([X, 1.75e9 + random.integers(0, 3, (X.shape[0], 1))], "csr")
    elif values == "heavy tails":
        X.data *= random.standard_cauchy(X.nnz) ** 5
    X = sparse.csr_array(X)
    is_later = ~np.isin(np.arange(X.nnz), X.indptr)
    X.data[is_later & (random.random(X.nnz) < draw(st.sampled_from([0, 0.1])))] = 0
    if values != "heavy tails" and draw(st.booleans()):
        return X.astype(np.float32)
    return X * draw(st.sampled_from([1, 1e-100, 1e90]))


@pytest.fixture(
    scope="module", params=[{}, {"met_rows": 0}, {"head_column": 2, "met_rows": 1e9}], ids=str
)
def path(request):
    """The usual mixture; leaves for every row; and lists for every column."""
    usual = {name: _core.thresholds[name].value for name in request.param}
    for name, value in request.param.items():
        _core.thresholds[name].value = value
    yield
    for name, value in usual.items():
        _core.thresholds[name].value = value


@given(corpora(rows=(1, 400)), st.sampled_from(INDEXED), st.sampled_from([1, 5, 70]))
def test_neighbours_equal_a_stable_sort_of_all_distances(path, X, metric, k):
    if metric != "cosine":
        X = sparse.vstack([X[:1] * 0, X, sparse.csr_array((1, X.shape[1]), dtype=X.dtype)], "csr")
    old, distance = X[: 1 + X.shape[0] * 3 // 4], Distance.of(metric)
    k, targets = min(k, old.shape[0]), distance.metric(old)
    index = _core.NearestNeighbors(targets)
    for rows, queries in [(old, targets), (X[::-3], distance.metric(X[::-3]))]:
        between = distances(distance, rows.toarray(), old.toarray())
        found, lengths = index.find(queries, k)
        assert_array_equal(found, np.argsort(between, axis=1, kind="stable")[:, :k])
        assert_array_equal(lengths, np.sort(between, axis=1)[:, :k])


@given(corpora(), st.sampled_from(INDEXED), st.sampled_from([0.01, 0.05, 0.5]), st.data())
def test_dbscan_equals_its_twin(path, X, metric, share, data):
    between = metrics.pairwise_distances(X.toarray(), metric=metric)
    eps = np.quantile(between[between > 0], share, method="lower") if between.any() else 1
    weights = data.draw(weights_for(X.shape[0]))
    model = bosket.DBSCAN(eps, min_samples=4, metric=metric).fit(X, sample_weight=weights)
    twin = reference.DBSCAN(**model.get_params()).fit(X.toarray(), sample_weight=weights)
    assert_array_equal(model.labels_, twin.labels_)
    assert_array_equal(model.core_sample_indices_, twin.core_sample_indices_)
    assert_array_equal(model.predict(X), model.labels_)


@given(corpora(rows=(10, 140)), st.sampled_from(INDEXED), st.sampled_from([2, 6]), st.data())
@pytest.mark.filterwarnings("ignore:No sample has")
def test_spanning_trees_equal_their_twins(path, X, metric, min_samples, data):
    name, params, compared = data.draw(
        st.sampled_from(
            [
                ("AgglomerativeClustering", {"linkage": "single"}, ["linkage_matrix_"]),
                ("Genie", {"min_samples": min_samples}, ["linkage_matrix_"]),
                ("HDBSCAN", {"min_samples": min_samples}, ["labels_", "outlier_scores_"]),
                ("HDBSCAN", {"alpha": 1.3}, ["labels_", "outlier_scores_"]),
                ("OPTICS", {"min_samples": min_samples}, ["ordering_", "predecessor_"]),
                ("OPTICS", {"max_eps": 0.9}, ["ordering_", "reachability_"]),
            ]
        )
    )
    weights = np.arange(X.shape[0]) % 3 + 0.3
    extra = {"sample_weight": weights} if name == "HDBSCAN" and data.draw(st.booleans()) else {}
    model = getattr(bosket, name)(metric=metric, **params).fit(X, **extra)
    twin = getattr(reference, name)(metric=metric, **params).fit(X.toarray(), **extra)
    for attribute in compared:
        assert_array_equal(getattr(model, attribute), getattr(twin, attribute))


@given(corpora(), st.sampled_from(INDEXED), st.sampled_from([2, 9, 80]), st.data())
def test_indices_equal_their_twins(X, metric, k, data):
    labels = np.arange(X.shape[0]) % min(k, X.shape[0] // 2)
    weights = data.draw(st.sampled_from([None, np.arange(X.shape[0]) % 3 + 0.5]))
    for name in ("silhouette_samples", "dunn_score"):
        found = getattr(metrics, name)(X, labels, metric=metric, sample_weight=weights)
        twin = getattr(reference, name)(X.toarray(), labels, metric=metric, sample_weight=weights)
        assert_allclose(found, twin, rtol=1e-12, atol=1e-12)


@pytest.mark.filterwarnings("ignore:Only .* clusters have rows")
@given(corpora(rows=(40, 150)), st.sampled_from(["euclidean", "cosine"]), st.sampled_from([3, 20]))
def test_k_means_gives_the_centres_of_dense_rows(X, metric, k):
    X = X.astype(np.float64)
    model = bosket.KMeans(
        min(k, len(np.unique(X.toarray(), axis=0))), metric=metric, random_state=0
    )
    labels, centers = model.fit(X).labels_, model.cluster_centers_
    assert_array_equal(labels, model.fit(X.toarray()).labels_)
    assert_array_equal(centers, model.cluster_centers_)


@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
def test_many_rows_give_the_tree_of_dense_rows_on_any_threads(metric):
    X, _ = documents(2500, words=100)
    expected = bosket.HDBSCAN(metric=metric).fit(X.toarray()).linkage_matrix_
    for threads in (1, 3):
        with threadpool_limits(threads):
            assert_array_equal(bosket.HDBSCAN(metric=metric).fit(X).linkage_matrix_, expected)


def test_rows_that_share_nothing_take_the_lowest_rows_in_a_vast_vocabulary():
    n = 100_000
    X = sparse.csr_array((np.ones(n), np.arange(n) * 20_000, np.arange(n + 1)), (n, 2 * 10**9))
    metric = Distance("cosine").metric(X)
    found, _ = _core.NearestNeighbors(metric).find(metric, 3)
    assert_array_equal(found[2:], np.c_[2:n, np.tile([0, 1], (n - 2, 1))])
    assert (bosket.linkage(X, "single", metric="cosine")[:, 2] == 1).all()
    assert metrics.silhouette_score(X, np.arange(n) % 50, metric="cosine") == pytest.approx(
        0, abs=1e-9
    )
