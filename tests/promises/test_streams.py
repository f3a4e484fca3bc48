"""`partial_fit` buffers its batches, and nothing but the time shows it."""

import copy
import io
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone

import bosket

BOX = [(-4, 4), (-4, 4)]
MODELS = {
    "Birch": (bosket.Birch(threshold=0.1), ["subcluster_centers_", "subcluster_labels_"]),
    "COBWEB": (bosket.COBWEB(n_bins=12), ["n_concepts_", "depth_"]),
    "CLASSIT": (bosket.CLASSIT(cutoff=0.01), ["n_concepts_", "acuity_"]),
    "STING": (bosket.STING(40, bounds=BOX), ["cells_", "cell_weights_", "_summary"]),
    "WaveCluster": (bosket.WaveCluster(40, bounds=BOX), ["cells_", "coefficients_"]),
}
each_model = pytest.mark.parametrize(("model", "fields"), MODELS.values(), ids=MODELS)
X = np.random.default_rng(0).normal(size=(3000, 2))


def streamed(model, look=lambda model: None):
    model, reused = clone(model).partial_fit(X[:2000]), np.empty((5, 2))
    for batch in np.split(X[2000:], 200):
        reused[:] = batch
        look(model.partial_fit(reused))
    reused[:] = np.nan
    return model


def assert_same(model, expected, fields):
    for name in [*fields, "labels_"]:
        assert_allclose(getattr(model, name), getattr(expected, name), rtol=1e-9, atol=1e-12)
    assert_array_equal(model.predict(X), expected.predict(X))


def reloaded(model):
    bosket.save(model, file := io.BytesIO(), training_rows=True)
    return bosket.load(io.BytesIO(file.getvalue()))


@each_model
def test_the_model_is_the_same_whenever_it_is_read(model, fields):
    expected = streamed(model, lambda model: model.labels_)
    for read in (lambda same: same, copy.copy, reloaded, lambda m: pickle.loads(pickle.dumps(m))):
        assert_same(read(streamed(model)), expected, fields)


@each_model
def test_few_batches_rewrite_the_model(model, fields):
    states = []
    streamed(model, lambda model: states.append("labels_" in vars(model)))
    assert sum(states) <= 20


@each_model
def test_threads_may_read_a_model_whose_batches_wait(model, fields):
    expected, shared = streamed(model).predict(X), streamed(model)
    with ThreadPoolExecutor(4) as pool:
        for labels in pool.map(shared.predict, [X] * 8):
            assert_array_equal(labels, expected)


def test_a_batch_keeps_the_parameters_that_it_came_under():
    model, fields = MODELS["Birch"]
    early, late = streamed(model, lambda model: model.labels_), streamed(model)
    for each in (early, late):
        each.set_params(threshold=0.5, n_clusters=5)
    assert late.threshold_ == 0.1
    assert_same(late.partial_fit(X[:5]), early.partial_fit(X[:5]), fields)


def test_a_refused_batch_is_not_kept():
    model, fields = MODELS["STING"]
    refused = streamed(model)
    with pytest.raises(ValueError, match="a billion cells"):
        refused.partial_fit([[1e30, 0]])
    assert_same(refused.partial_fit(X[:1]), streamed(model).partial_fit(X[:1]), fields)


def test_dense_and_sparse_batches_may_alternate():
    model = bosket.Birch(threshold=0.1).partial_fit(X[:2000])
    for at, batch in enumerate(np.split(X[2000:], 200)):
        model.partial_fit(sparse.csr_array(batch) if at % 2 else batch)
    assert_array_equal(
        model.subcluster_centers_, bosket.Birch(threshold=0.1).fit(X).subcluster_centers_
    )


def test_a_clusterer_that_fails_does_so_in_the_call_that_is_undone():
    model = bosket.Birch(threshold=0.01, max_subclusters=100, n_clusters=bosket.KMeans(90))
    model.partial_fit(X[:100])
    with pytest.raises(ValueError, match="n_clusters=90"):
        model.partial_fit(X[100:105])
    assert model.subcluster_sizes_.sum() == 100


def test_a_later_batch_replaces_an_attribute_that_was_assigned():
    model = streamed(MODELS["Birch"][0])
    model.labels_ = np.zeros(99, int)
    assert len(model.partial_fit(X[:3]).labels_) == 3
