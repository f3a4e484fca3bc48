import numpy as np
import pandas as pd
import pytest
import sklearn.metrics
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist, pdist, squareform
from sklearn.datasets import load_digits, load_wine

from bosket import reference
from bosket.metrics import pairwise_distances
from samples import awkward_tables

METRICS = [
    *({"metric": name} for name in ("euclidean", "sqeuclidean", "manhattan", "chebyshev")),
    *(
        {"metric": name}
        for name in ("cosine", "hamming", "jaccard", "dice", "canberra", "braycurtis")
    ),
    *({"metric": "minkowski", "p": p} for p in (0.5, 1.5, 3, 400)),
]


@given(awkward_tables(rows=(1, 150)), st.sampled_from(METRICS), st.booleans())
def test_dense_and_sparse_rows_have_the_bits_of_the_twin(table, params, against_itself):
    X, unit = table
    X[~X.any(axis=1)] = unit
    Y = None if against_itself else X[::2] * 3
    expected = reference.pairwise_distances(X, Y, **params)
    assert_array_equal(pairwise_distances(X, Y, **params), expected)
    assert_array_equal(pairwise_distances(sparse.csr_array(X), Y, **params), expected)


@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "manhattan", "cosine"])
@pytest.mark.parametrize(
    ("rows", "columns", "density"), [(1500, 40, 0.05), (203, 3000, 0.01), (100, 40, 0.6)]
)
def test_sparse_rows_have_the_dense_bits_by_sweeps_and_by_panels(metric, rows, columns, density):
    X = sparse.random(rows, columns, density, "csr", np.float32, random_state=0)
    X.data[::9] = 0
    X.data[1::2] *= -1e3
    expected = pairwise_distances(X.toarray(), metric=metric)
    assert np.array_equal(pairwise_distances(X, metric=metric), expected)
    assert np.array_equal(pairwise_distances(X[33:], X[:33], metric), expected[33:, :33])


@pytest.mark.parametrize("params", METRICS[:-1])
def test_against_scipy_on_digits(params):
    X = load_digits().data[:300]
    name = params["metric"].replace("manhattan", "cityblock")
    expected = cdist(
        *[X > 0 if name in ("jaccard", "dice") else X] * 2, **params | {"metric": name}
    )
    assert_allclose(pairwise_distances(X.astype(np.float32), **params), expected, atol=1e-14)


@pytest.mark.parametrize(
    ("alias", "name"),
    [
        ({"metric": "l2"}, "euclidean"),
        ({"metric": "l1"}, "manhattan"),
        ({"metric": "cityblock"}, "manhattan"),
        ({"metric": "infinity"}, "chebyshev"),
        ({"metric": "minkowski"}, "euclidean"),
        ({"metric": "p", "p": 1}, "manhattan"),
        ({"metric": "minkowski", "p": np.inf}, "chebyshev"),
    ],
)
def test_aliases(alias, name):
    X = load_digits().data[:20]
    assert_array_equal(pairwise_distances(X, **alias), pairwise_distances(X, metric=name))


def test_the_sphere_against_scikit_learn_and_the_twin():
    degrees = np.random.default_rng(0).uniform([-90, -400], [90, 400], (150, 2))
    angles = sklearn.metrics.pairwise_distances(np.radians(degrees), metric="haversine")
    for metric, X, radius in [
        ("haversine", np.radians(degrees), 1),
        ("geographic", degrees, 6371008.8),
    ]:
        found = pairwise_distances(X, metric=metric)
        assert_allclose(found, angles * radius, rtol=1e-11)
        assert_array_equal(found, reference.pairwise_distances(X, metric=metric))


def test_one_place_under_two_names_is_at_distance_zero():
    for a, b in [([90, 10], [90, -170]), ([-90, 0], [-90, 33]), ([12, 180], [12, -180])]:
        assert pairwise_distances([a], [b], "geographic") == 0
    pole = np.float32([[np.pi / 2, 0], [np.pi / 2, 1]])
    assert not pairwise_distances(pole, metric="haversine").any()


def test_a_callable_gets_rows_and_arguments():
    X = np.arange(12.0).reshape(6, 2)
    expected = 3 * pairwise_distances(X, metric="manhattan")
    for rows in (X, sparse.csr_matrix(X)):
        found = pairwise_distances(rows, metric=lambda a, b, by: by * abs(a - b).sum(), by=3)
        assert_array_equal(found, expected)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"X": [[48.9, 2.4]], "metric": "haversine"}, "48.9 in row 0.*geographic"),
        ({"X": [[139.7, 35.7]], "metric": "geographic"}, "Latitude comes first"),
        ({"X": [[1, 1, 1]], "metric": "geographic"}, "two columns"),
        ({"X": [[1, 1]], "Y": [[1]]}, "2 features and Y has 1"),
        ({"X": [[1, -1]], "metric": "jensenshannon"}, "-1 in row 0, column 1"),
        ({"X": [[1, 5], [2, 5]], "metric": "seuclidean"}, "Column 1 is constant"),
        ({"X": [[1, 2], [2, 4], [4, 8]], "metric": "mahalanobis"}, "Column 1 .* follows from"),
        ({"X": [[1, 2]], "metric": "mahalanobis", "VI": [[1, 2], [2, 1]]}, "positive definite"),
        ({"X": [[1, 2]], "metric": "seuclidean", "V": [1]}, r"V must have shape \(2,\)"),
        ({"X": [[1]], "metric": "minkowski", "p": 0}, "p must be"),
        ({"X": [[1]], "metric": "minkowski", "w": [1]}, "no parameter 'w'"),
        ({"X": [[0, 1]], "metric": "precomputed"}, "square"),
        ({"X": [[0, -1], [-1, 0]], "metric": "precomputed"}, "-1 in row 0, column 1"),
        ({"X": [[0, 1], [2, 0]], "metric": "precomputed"}, r"symmetric, but X\[0, 1\] is 1"),
        ({"X": [[1, 0], [0, 1]], "metric": "precomputed"}, "similarities"),
        ({"X": [[1], [2]], "metric": lambda a, b: np.nan}, "returned nan"),
        ({"X": [[1], [2]], "metric": lambda a, b: np.add(a, b, out=a)}, "read-only"),
    ],
)
def test_errors_name_the_cause(arguments, message):
    with pytest.raises(ValueError, match=message):
        pairwise_distances(**arguments)


def test_a_matrix_too_large_is_refused_at_once():
    with pytest.raises(MemoryError, match=r"3,000,000 by 3,000,000 distances needs 72,000\.0 GB"):
        pairwise_distances(np.ones((3_000_000, 1), np.float32))


FURTHER = ["correlation", "jensenshannon", "seuclidean", "mahalanobis"]


@pytest.mark.parametrize("metric", FURTHER)
@pytest.mark.parametrize("form", [np.asarray, np.float32, sparse.csr_array])
def test_further_metrics_against_scipy_and_the_twin(metric, form):
    X = load_wine().data.astype(np.float32).astype(np.float64)
    X[::7, 3] = 0
    found = pairwise_distances(form(X), metric=metric)
    assert_allclose(found, squareform(pdist(X, metric)), rtol=1e-9, atol=1e-14)
    assert_array_equal(found, reference.pairwise_distances(form(X), metric=metric))
    assert_array_equal(pairwise_distances(form(X), form(X[5:9]), metric=metric), found[:, 5:9])


def test_given_variances_and_covariances():
    X = load_wine().data[:40, :5]
    V = np.cov(load_wine().data[:, :5].T)
    expected = cdist(X, X, "mahalanobis", VI=np.linalg.inv(V))
    assert_allclose(pairwise_distances(X, metric="mahalanobis", V=V), expected)
    assert_allclose(pairwise_distances(X, metric="mahalanobis", VI=np.linalg.inv(V)), expected)
    found = pairwise_distances(X, metric="seuclidean", V=V.diagonal())
    assert_allclose(found, cdist(X, X, "seuclidean", V=V.diagonal()))


@pytest.mark.parametrize("metric", ["seuclidean", "mahalanobis"])
def test_whitening_keeps_the_digits_of_timestamps(metric):
    X = np.random.default_rng(0).integers(0, 50, (30, 2)).astype(float)
    assert_array_equal(*(pairwise_distances(X + at, metric=metric) for at in (0, 1.75e15)))


def test_rows_without_a_distance():
    X = [[1, 2], [0, 0], [3, 1]]
    expected = sklearn.metrics.pairwise_distances(X, metric="cosine")
    assert_allclose(pairwise_distances(X, metric="cosine"), expected)
    for metric in ("correlation", "jensenshannon"):
        undefined = np.isnan(pairwise_distances(X, metric=metric))
        assert undefined.tolist() == [[0, 1, 0], [1, 0, 1], [0, 1, 0]]


def test_the_columns_of_two_frames_match_by_name():
    X, Y = pd.DataFrame({"a": [1], "b": 2}), pd.DataFrame({"b": [6], "a": 4})
    assert pairwise_distances(X, Y).tolist() == [[5]]


@pytest.mark.parametrize("levels", [(2, 2), (2, 3), (3, 2)])
def test_hamming_counts_bits_only_between_two_binary_tables(levels):
    X, Y = (np.random.default_rng(count).integers(0, count, (40, 70)) for count in levels)
    expected = (X[:, None] != Y[::-1]).mean(axis=2)
    assert_array_equal(pairwise_distances(X, Y[::-1], metric="hamming"), expected)


def test_rows_so_wide_that_a_tile_goes_in_parts():
    X = np.random.default_rng(0).integers(3, size=(37, 130_000)).astype(np.float32)
    assert_array_equal(pairwise_distances(X[:3], X, "manhattan"), cdist(X[:3], X, "cityblock"))
