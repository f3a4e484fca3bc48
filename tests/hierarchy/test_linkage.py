import itertools

import numpy as np
import pytest
import scipy.cluster.hierarchy as scipy_hierarchy
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import pdist, squareform
from sklearn.datasets import load_breast_cancer, load_sample_image

from bosket import linkage, reference
from bosket.metrics import pairwise_distances
from samples import METRICS, awkward_tables, blobs, widened

GEOMETRIC = ["ward", "centroid", "median"]
METHODS = ["single", "complete", "average", "weighted", *GEOMETRIC]
NAMED_METRICS = [params["metric"] for params in METRICS if "p" not in params]

pytestmark = pytest.mark.filterwarnings("ignore:y looks like")


def assert_same_hierarchy(found, expected, rtol=1e-15):
    assert_array_equal(found[:, [0, 1, 3]], expected[:, [0, 1, 3]])
    assert_allclose(found[:, 2], expected[:, 2], rtol)


@pytest.mark.parametrize("method", METHODS)
@given(table=awkward_tables(rows=(2, 150)), data=st.data())
def test_equals_the_twin_ties_included(method, table, data):
    X, unit = table
    X[~X.any(axis=1)] = unit
    metric = "euclidean" if method in GEOMETRIC else data.draw(st.sampled_from(NAMED_METRICS))
    y = data.draw(st.sampled_from([np.asarray, np.asarray, sparse.csr_array, pdist]))(X)
    assert_same_hierarchy(linkage(y, method, metric), reference.linkage(y, method, metric))


@pytest.mark.parametrize("method", ["single", *GEOMETRIC])
@given(awkward_tables(rows=(2, 120), columns=(13, 33, 70)))
def test_a_matrix_of_few_wide_rows_changes_no_merge(method, table):
    X, _ = table
    assert_same_hierarchy(linkage(X, method), reference.linkage(X, method))


@pytest.mark.parametrize("method", ["single", "average", "ward", "centroid"])
def test_equals_the_twin_on_pixels(method):
    """Rows so many take an index at up to 40 columns, and a matrix at 600."""
    X = load_sample_image("china.jpg").reshape(-1, 3)[::270].astype(float)
    expected = reference.linkage(X, method)
    for columns in (3, 12, 40, 600):
        assert_same_hierarchy(linkage(widened(X, columns), method), expected)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("X", [load_breast_cancer().data, blobs(2500)[0]], ids=["cancer", "blobs"])
def test_equals_scipy(method, X):
    expected = scipy_hierarchy.linkage(X, method)
    for y in (X, pdist(X)):
        assert_same_hierarchy(linkage(y, method), expected, rtol=1e-9)


@pytest.mark.parametrize("method", ["complete", "average", "weighted"])
@pytest.mark.parametrize(
    ("metric", "columns", "levels"),
    [("euclidean", 2, 60), ("manhattan", 8, 3), ("chebyshev", 3, 30), ("cosine", 4, 9)],
)
def test_the_order_of_the_triangle_changes_no_bit(method, metric, columns, levels):
    """So many rows are put in another order, while given distances keep theirs."""
    X = np.random.default_rng(0).integers(levels, size=(2100, columns)) + 1.0
    expected = linkage(pairwise_distances(X, metric=metric), method, "precomputed")
    assert_array_equal(linkage(X, method, metric), expected)


def test_rows_that_share_a_tied_nearest_take_no_cubic_time():
    """The copies come first in the triangle, and their nearest is one pair after another."""
    bits = np.arange(2048)[:, None] >> np.arange(11) & 1
    signs, copies = np.c_[2 * bits - 1, 0 * bits], np.c_[0 * bits, bits]
    X = np.vstack([np.hstack([signs, 2 * signs]).reshape(-1, 22), copies, copies])
    expected = linkage(pdist(X, "chebyshev"), "complete")
    assert_array_equal(linkage(X, "complete", "chebyshev"), expected)


@pytest.mark.parametrize("method", GEOMETRIC)
def test_centres_keep_their_digits_on_timestamps(method):
    X = blobs(300)[0] + 1.75e9
    assert_same_hierarchy(linkage(X, method), scipy_hierarchy.linkage(X, method), rtol=1e-12)


@given(st.integers(0, 2**32))
def test_each_of_wards_merges_is_a_cheapest_one_among_ties(seed):
    X = np.random.default_rng(seed).integers(0, 2, (20, 5)).astype(float)
    clusters = {row: [row] for row in range(len(X))}

    def cost(a, b):
        own, other = X[clusters[a]], X[clusters[b]]
        factor = 2 * len(own) * len(other) / (len(own) + len(other))
        return factor * ((own.mean(axis=0) - other.mean(axis=0)) ** 2).sum()

    for made, (a, b, height, _) in enumerate(linkage(X, "ward"), start=len(X)):
        least = min(itertools.starmap(cost, itertools.combinations(clusters, 2)))
        assert_allclose([cost(a, b), least], height**2, atol=1e-12)
        clusters[made] = clusters.pop(a) + clusters.pop(b)


@pytest.mark.parametrize("method", ["single", *GEOMETRIC])
def test_a_long_chain_takes_neither_quadratic_time_nor_a_matrix(method):
    """On evenly spaced rows, each round of Ward's method has few merges."""
    merges = linkage(np.arange(2.0**16)[:, None], method)
    assert_array_equal(merges[: 2**15, 2], 1)
    assert merges[-1, 3] == 2**16


def test_optimal_ordering_is_the_best_of_all_flips():
    for seed in range(10):
        X = np.random.default_rng(seed).normal(size=(9, 3))
        between, plain = squareform(pdist(X)), linkage(X, "average")

        def length(matrix, between=between):
            order = scipy_hierarchy.leaves_list(matrix)
            return between[order[:-1], order[1:]].sum()

        flips = itertools.product([[0, 1, 2, 3], [1, 0, 2, 3]], repeat=8)
        least = min(length(np.take_along_axis(plain, np.array(flip), 1)) for flip in flips)
        ordered = linkage(X, "average", optimal_ordering=True)
        assert length(ordered) == pytest.approx(least)
        assert_array_equal(np.sort(ordered[:, :2]), plain[:, :2])


def test_a_square_matrix_of_distances_is_noticed():
    X, _ = blobs(20)
    with pytest.warns(UserWarning, match="precomputed"):
        linkage(squareform(pdist(X)))
    found = linkage(squareform(pdist(X)), "ward", "precomputed")
    assert_same_hierarchy(found, linkage(X, "ward"), rtol=1e-12)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"y": [1.0, 2.0]}, "reshape"),
        ({"y": [1.0, -2.0, 3.0]}, r"y\[1\] is negative"),
        ({"y": [1.0, np.nan, 3.0]}, "NaN in row 1"),
        ({"y": [[1.0]]}, "two rows"),
        ({"y": []}, "two rows"),
        ({"y": [[1], [2]], "method": "ward", "metric": "cosine"}, "needs metric='euclidean'"),
        ({"y": [[1], [2]], "method": "best"}, "method must be"),
        ({"y": [[1], [2]], "method": "average", "metric": lambda a, b: np.inf}, "infinitely far"),
    ],
)
def test_errors_name_the_cause(arguments, message):
    with pytest.raises(ValueError, match=message):
        linkage(**arguments)


def test_a_matrix_too_large_is_refused_at_once():
    with pytest.raises(MemoryError, match=r"Average linkage of 2,000,000 rows.*Ward"):
        linkage(np.zeros((2_000_000, 1)), "average")


@given(st.integers(0, 2**32), st.sampled_from([4, 12, 60]))
def test_ward_equals_the_twin_on_binary_rows(seed, columns):
    """Here three clusters are often equally far from each other, and only rounding parts them."""
    X = np.random.default_rng(seed).random((70, columns)) < 3 / columns
    assert_same_hierarchy(linkage(X, "ward"), reference.linkage(X, "ward"))


def test_ward_on_hubs_takes_no_cubic_time():
    assert_allclose(linkage(np.eye(600), "ward")[:, 2], 2**0.5)


@pytest.mark.parametrize("method", GEOMETRIC)
def test_a_huge_constant_column_changes_nothing(method):
    X = blobs(60_000)[0]
    assert_array_equal(linkage(np.c_[X, np.full(len(X), 1.7e18)], method), linkage(X, method))
