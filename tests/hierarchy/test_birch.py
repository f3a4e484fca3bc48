import pickle

import numpy as np
import pytest
import sklearn.cluster
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import load_breast_cancer
from sklearn.exceptions import ConvergenceWarning

from bosket import Birch, KMeans, reference
from bosket.reference._linkage import numbered_by_first_row
from samples import awkward_tables, blobs


@given(awkward_tables(rows=(2, 150)), st.booleans(), st.data())
def test_a_stream_equals_the_twin_and_one_fit(table, as_sparse, data):
    X, unit = table
    params = {
        "threshold": unit * data.draw(st.sampled_from([0, 0.5, 2])),
        "branching_factor": data.draw(st.sampled_from([2, 5, 50])),
        "max_subclusters": data.draw(st.sampled_from([None, 1, 20])),
        "n_clusters": None,
    }
    model, twin = Birch(**params), reference.Birch(**params)
    for batch in np.array_split(X, 2):
        model.partial_fit(sparse.csr_array(batch) if as_sparse else batch)
        twin.partial_fit(batch)
    for expected in (twin, Birch(**params).fit(X)):
        assert_array_equal(model.subcluster_centers_, expected.subcluster_centers_)
        assert_array_equal(model.subcluster_radii_, expected.subcluster_radii_)
        assert_array_equal(model.predict(X), expected.predict(X))
        assert model.threshold_ == expected.threshold_


@pytest.mark.parametrize(("threshold", "branching_factor"), [(20, 50), (60, 5)])
def test_equals_scikit_learn(threshold, branching_factor):
    X = load_breast_cancer().data
    params = {"threshold": threshold, "branching_factor": branching_factor, "n_clusters": 4}
    model, expected = Birch(**params).fit(X), sklearn.cluster.Birch(**params).fit(X)
    ours, theirs = (side.subcluster_centers_.sum(axis=1).argsort() for side in (model, expected))
    assert_allclose(model.subcluster_centers_[ours], expected.subcluster_centers_[theirs])
    assert_allclose(model.transform(X)[:, ours], expected.transform(X)[:, theirs], atol=1e-3)
    assert_array_equal(*(numbered_by_first_row(side.labels_) for side in (model, expected)))


def test_features_keep_their_digits_on_timestamps():
    X = np.random.default_rng(0).normal(1.75e9, 0.1, (5000, 2))
    model = Birch(n_clusters=None).fit(X)
    assert model.subcluster_radii_ == pytest.approx([X.var(axis=0).sum() ** 0.5], rel=1e-4)


def test_a_cap_keeps_a_long_stream_small():
    model = Birch(threshold=0.001, max_subclusters=200, n_clusters=None, compute_labels=False)
    X, group = blobs(100_000)
    for batch in np.array_split(X, 20):
        model = pickle.loads(pickle.dumps(model.partial_fit(batch)))
    assert 50 < len(model.subcluster_centers_) <= 200
    assert model.subcluster_sizes_.sum() == len(X)
    assert model.subcluster_radii_.max() <= model.threshold_
    assert len(pickle.dumps(model)) < 30_000
    labels = model.set_params(n_clusters=3).partial_fit().predict(X)
    assert_array_equal(numbered_by_first_row(labels), group)


def test_another_clusterer_takes_the_centres_and_is_left_unfitted():
    X, group = blobs(300)
    given_clusterer = KMeans(3, random_state=0)
    labels = Birch(n_clusters=given_clusterer).fit_predict(X)
    assert_array_equal(numbered_by_first_row(labels), group)
    assert not hasattr(given_clusterer, "labels_")


def test_too_few_subclusters_give_a_warning():
    with pytest.warns(ConvergenceWarning, match="only 1 subclusters"):
        assert not Birch(threshold=100).fit_predict(blobs(30)[0]).any()


def test_labels_do_not_outlive_their_numbering():
    model = Birch(n_clusters=None).fit(blobs(300)[0])
    assert not hasattr(model.set_params(n_clusters=3).partial_fit(), "labels_")
