import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.cluster.hierarchy import is_monotonic, is_valid_linkage
from scipy.spatial.distance import pdist, squareform

from bosket import DivisiveClustering, reference
from samples import METRICS, awkward_tables, blobs

NAMED_METRICS = [params["metric"] for params in METRICS if "p" not in params]


def assert_equals_the_twin(X, **params):
    model, twin = (
        side(**params).fit(X) for side in (DivisiveClustering, reference.DivisiveClustering)
    )
    assert_allclose(model.linkage_matrix_, twin.linkage_matrix_, rtol=1e-12)
    assert is_valid_linkage(model.linkage_matrix_)
    assert is_monotonic(model.linkage_matrix_)


@given(awkward_tables(rows=(2, 90)), st.sampled_from(NAMED_METRICS), st.booleans())
def test_diana_equals_the_twin(table, metric, as_sparse):
    X, unit = table
    X[~X.any(axis=1)] = unit
    assert_equals_the_twin(sparse.csr_array(X) if as_sparse else X, metric=metric)


@given(awkward_tables(rows=(2, 40), columns=(1, 2, 9)), st.sampled_from(["euclidean", "cosine"]))
def test_bisecting_equals_the_twin(table, metric):
    X, unit = table
    X[~X.any(axis=1)] = unit
    assert_equals_the_twin(X, metric=metric, method="bisecting", random_state=0)


def test_the_five_objects_of_kaufman_and_rousseeuw():
    distances = squareform([2.0, 6, 10, 9, 5, 9, 8, 4, 5, 3])
    model = DivisiveClustering(metric="precomputed").fit(distances)
    assert model.labels_.tolist() == [0, 0, 1, 1, 1]
    assert model.linkage_matrix_[:, 2].tolist() == [2, 3, 5, 10]
    assert model.divisive_coefficient_ == pytest.approx(0.7)


def test_diana_stops_at_a_diameter():
    X, _ = blobs(3000)
    model = DivisiveClustering(None, distance_threshold=4).fit(X)

    def widest(labels):
        return max(pdist(X[labels == label]).max(initial=0) for label in set(labels))

    assert widest(model.labels_) < 4 <= widest(model.cut(model.n_clusters_ - 1))


def test_bisecting_heights_give_the_inertia():
    X, group = blobs(30_000)
    model = DivisiveClustering(3, method="bisecting", random_state=0).fit(X)
    assert_array_equal(model.labels_, group)
    assert model.linkage_matrix_[-1, 2] ** 2 / 2 == pytest.approx(len(X) * X.var(axis=0).sum())


@pytest.mark.parametrize("method", ["diana", "bisecting"])
def test_equal_rows_have_no_structure(method):
    model = DivisiveClustering(method=method).fit(np.full((2000, 2), 0.1))
    assert not model.linkage_matrix_[:, 2].any()
    assert model.divisive_coefficient_ == 0


def test_bisecting_needs_means():
    with pytest.raises(ValueError, match="method='diana'"):
        DivisiveClustering(method="bisecting", metric="manhattan").fit(blobs(9)[0])


def test_diana_needs_finite_distances():
    with pytest.raises(ValueError, match="finite"):
        DivisiveClustering(metric=lambda a, b: np.inf).fit(blobs(9)[0])
