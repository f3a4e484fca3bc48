"""`predict` on sparse precomputed distances."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist

import bosket
from bosket import neighbor_graph
from bosket._distance import with_zero_diagonal

X = np.random.default_rng(0).normal(np.arange(90)[:, None] % 3 * 3.5, size=(90, 2))
GRAPH = neighbor_graph(X, 12)
every_model = pytest.mark.parametrize(
    "model",
    [
        bosket.DBSCAN(0.7, metric="precomputed"),
        bosket.OPTICS(metric="precomputed"),
        bosket.HDBSCAN(metric="precomputed"),
        bosket.SpectralClustering(
            9, affinity="precomputed_nearest_neighbors", n_neighbors=8, random_state=0
        ),
    ],
    ids=lambda model: type(model).__name__,
)


@every_model
@pytest.mark.parametrize("graph", [GRAPH, sparse.triu(GRAPH.maximum(GRAPH.T))])
def test_the_training_graph_needs_no_diagonal(model, graph):
    assert_array_equal(model.fit(graph).predict(graph), model.labels_)


@every_model
def test_as_many_new_rows_are_still_new(model):
    distances = cdist(X[::-1] + 0.3, X) * (1 - np.eye(90))
    new = sparse.csr_array(np.where(distances < 3, distances, 0))
    model.fit(GRAPH)
    assert_array_equal(model.predict(new), [*model.predict(new[:40]), *model.predict(new[40:])])


@every_model
def test_a_row_without_an_edge_is_noise(model):
    assert model.fit(GRAPH).predict(sparse.csr_array((90, 90))).tolist() == [-1] * 90


@pytest.mark.parametrize("weights", [None, np.arange(90) % 4])
def test_memberships_need_no_diagonal(weights):
    model = bosket.HDBSCAN(metric="precomputed").fit(GRAPH, sample_weight=weights)
    memberships = model.predict_proba(GRAPH)
    assert_array_equal(model.predict(GRAPH), model.labels_)
    assert_array_equal(memberships[1:], model.predict_proba(with_zero_diagonal(GRAPH)[1:]))
    assert_allclose(
        memberships.sum(axis=1)[model.labels_ >= 0], 1 - model.outlier_scores_[model.labels_ >= 0]
    )


def test_a_file_without_its_graph_predicts_as_many_new_rows(tmp_path):
    model = bosket.SpectralClustering(3, affinity="precomputed_nearest_neighbors", n_neighbors=5)
    new = sparse.csr_array(cdist(X[::-1] + 0.3, X) * (1 - np.eye(90)))
    with warnings.catch_warnings(action="ignore"):
        bosket.save(model.fit(GRAPH), tmp_path / "model")
    assert_array_equal(bosket.load(tmp_path / "model").predict(new), model.predict(new))
