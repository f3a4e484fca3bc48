import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import sparse

from bosket import _core
from bosket._distance import Distance
from bosket.reference._distances import distances
from samples import METRICS, awkward_tables, widened


@given(awkward_tables(), st.sampled_from(METRICS), st.booleans(), st.sampled_from([1, 5, 70]))
def test_neighbours_equal_a_stable_sort_of_all_distances(table, params, as_sparse, k):
    X, unit = table
    X[~X.any(axis=1)] = unit
    k, distance = min(k, len(X)), Distance.of(**params)
    form = sparse.csr_array if as_sparse else np.asarray
    targets = distance.metric(form(X))
    index = _core.NearestNeighbors(targets)
    new = np.vstack([X[::2] * 1.25, X[:3] * 1e20])
    for rows, queries in [(X, targets), (new, distance.metric(form(new)))]:
        between = distances(distance, rows, X)
        expected = np.argsort(between, axis=1, kind="stable")[:, :k]
        assert_array_equal(index.find(queries, k)[0], expected)
        assert_array_equal(index.find(queries, k)[1], np.sort(between, axis=1)[:, :k])


def test_piles_of_duplicates_take_their_lowest_rows():
    X = (np.arange(90_000) % 3)[:, None] * [1.0, 2.0]
    for rows in (X, widened(X, 10)):
        metric = Distance("euclidean").metric(rows)
        found, _ = _core.NearestNeighbors(metric).find(metric, 2)
        assert_array_equal(found, X[:, :1] + [0, 3])
