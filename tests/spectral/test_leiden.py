from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits, make_blobs, make_moons
from sklearn.metrics import adjusted_mutual_info_score, adjusted_rand_score

import bosket
from bosket import Leiden

DIGITS, DIGIT = load_digits(return_X_y=True)


def ring_of_cliques(count, size):
    graph = sparse.block_diag([1 - np.eye(size)] * count, format="lil")
    for first in range(0, count * size, size):
        graph[first, first - 1] = graph[first - 1, first] = 1
    return sparse.csr_array(graph)


def nests(coarse, fine):
    return len({*zip(coarse, fine, strict=True)}) == len({*fine})


@pytest.fixture(scope="module")
def digits():
    return Leiden(metric="cosine", random_state=0).fit(DIGITS)


def test_the_digits_are_found_without_their_number(digits):
    assert adjusted_mutual_info_score(DIGIT, digits.labels_) > 0.87
    assert 9 <= digits.n_clusters_ <= 13


def test_levels_and_cuts_nest(digits):
    counts = digits.levels_.max(axis=1) + 1
    assert (np.diff(counts) > 0).all()
    assert (np.diff(digits.resolutions_) > 0).all()
    assert_array_equal(digits.levels_[digits.resolutions_ == digits.resolution_], [digits.labels_])
    assert_array_equal([digits.cut(k) for k in counts], digits.levels_)
    wanted = [*range(1, 30), 500, 1797]
    cuts = [digits.cut(k) for k in wanted]
    assert [len({*cut}) for cut in cuts] == wanted
    assert all(nests(*pair) for pair in pairwise(cuts))


def test_n_clusters_is_a_cut(digits):
    model = Leiden(n_clusters=7, metric="cosine", random_state=0).fit(DIGITS)
    assert_array_equal(model.labels_, digits.cut(7))
    assert_array_equal(model.predict(DIGITS), model.labels_)


@pytest.mark.parametrize(
    ("X", "truth"),
    [
        make_blobs(3000, centers=[[0, 0], [9, 0], [0, 9]], random_state=0),
        make_moons(2000, noise=0.05, random_state=0),
        make_blobs(6000, 40, centers=150, cluster_std=2, random_state=0),
        make_blobs(3000, 64, centers=2, cluster_std=8, random_state=0),
    ],
    ids=["flat", "moons", "many", "two"],
)
def test_clear_groups_are_found_whole(X, truth):
    assert adjusted_rand_score(truth, Leiden(random_state=0).fit_predict(X)) > 0.99


def test_auto_passes_the_resolution_limit():
    """Modularity joins neighbouring cliques of this ring (Fortunato and Barthelemy 2007)."""
    graph = ring_of_cliques(30, 5)
    model = Leiden(metric="precomputed", random_state=0).fit(graph)
    assert_array_equal(model.labels_, np.arange(150) // 5)
    assert model.modularity_ == pytest.approx(10 / 11 - 1 / 30)
    plain = Leiden(resolution=1, metric="precomputed", random_state=0).fit(graph)
    assert plain.n_clusters_ < 20
    assert plain.modularity_ > 0.885


@settings(max_examples=40)
@given(
    st.integers(1, 60),
    st.floats(0, 0.3),
    st.sampled_from(["auto", 0, 0.3, 1, 5]),
    st.sampled_from([1, 1e-140, 1e140]),
    st.integers(0, 999),
)
def test_any_graph_gets_the_twins_connected_communities(n, density, resolution, unit, seed):
    random = np.random.default_rng(seed)
    weights = (random.random((n, n)) < density / 2) * random.choice([1, 1, 0.3, 7], (n, n))
    graph = sparse.csr_array((weights + weights.T) * unit)
    params = {"resolution": resolution, "metric": "precomputed", "random_state": seed}
    model, twin = Leiden(**params).fit(graph), bosket.reference.Leiden(**params).fit(graph)
    assert_array_equal(model.levels_, twin.levels_)
    assert_array_equal(model.cut(n // 2 + 1), twin.cut(n // 2 + 1))
    for level in model.levels_:
        inside = (graph.toarray() > 0) & (level[:, None] == level)
        assert connected_components(inside)[0] == level.max() + 1


def test_new_nodes_join_the_community_of_their_heaviest_edges():
    model = Leiden(metric="precomputed", random_state=0).fit(ring_of_cliques(4, 5))
    new = np.zeros((2, 20))
    new[0, [0, 5, 6]] = 3, 2, 2
    assert model.predict(sparse.csr_array(new)).tolist() == [1, -1]


def test_the_smallest_components_of_a_graph_are_pooled():
    graph = sparse.block_diag([np.ones((size, size)) for size in (2, 5, 1, 4)], format="csr")
    labels = Leiden(metric="precomputed").fit(graph).cut(3)
    assert labels.tolist() == [0] * 2 + [1] * 5 + [0] + [2] * 4


@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
def test_a_pile_of_copies_stays_with_its_neighbours(container):
    X, truth = make_blobs(300, 10, centers=3, random_state=0)
    rows = np.r_[np.arange(300), [0] * 40]
    model = Leiden(random_state=0).fit(container(X[rows]))
    assert adjusted_rand_score(truth[rows], model.labels_) == 1
    with pytest.raises(ValueError, match="only 300 rows are different"):
        model.cut(301)


def test_a_heavy_row_does_not_capture_other_clusters_rows(digits):
    weights = np.where(np.arange(len(DIGITS)) % 600 == 5, 1000, 1)
    labels = Leiden(metric="cosine", random_state=0).fit_predict(DIGITS, sample_weight=weights)
    assert adjusted_mutual_info_score(digits.labels_, labels) > 0.95


def test_given_distances_act_as_the_rows_do():
    X = np.random.default_rng(0).normal(size=(200, 5))[np.arange(230) % 200]
    weights, new = np.arange(230) % 3, X[:50] + 0.2
    model = Leiden(random_state=0).fit(X, sample_weight=weights)
    given = Leiden(metric="precomputed", random_state=0).fit(cdist(X, X), sample_weight=weights)
    assert_array_equal(given.levels_, model.levels_)
    assert_array_equal(given.predict(cdist(new, X)), model.predict(new))


def test_a_row_without_a_direction_is_in_no_cluster():
    model = Leiden(metric="cosine", random_state=0).fit(np.r_[np.zeros((1, 64)), DIGITS[:200]])
    rest = Leiden(metric="cosine", random_state=0).fit(DIGITS[:200])
    assert model.cut(4).tolist() == [-1, *rest.cut(4)]
    assert (model.levels_[:, 0] == -1).all()


def test_an_approximate_fit_states_its_recall_and_is_checked():
    X = make_blobs(4000, 30, centers=5, cluster_std=4, random_state=0)[0]
    model = Leiden(10, random_state=0).fit(X)
    assert 0.9 <= model.recall_ < 1
    assert bosket.crosscheck(model, X, max_rows=200).agree
    assert Leiden(10, exact=True).fit(X).recall_ == 1


@pytest.mark.parametrize(
    ("X", "params", "message"),
    [
        (bosket.neighbor_graph(DIGITS[:50], 5), {}, "mode='connectivity'"),
        (ring_of_cliques(4, 5).toarray(), {}, "csr_array"),
        (-ring_of_cliques(4, 5), {}, "Negative"),
        (ring_of_cliques(4, 5), {"n_neighbors": 3}, "n_neighbors is for rows"),
    ],
)
def test_an_ambiguous_graph_is_refused(X, params, message):
    with pytest.raises(ValueError, match=message):
        Leiden(metric="precomputed", **params).fit(X)


@pytest.mark.parametrize("groups", [2, 5, 12, 50])
def test_groups_of_copies_are_the_clusters(groups):
    X = np.repeat(np.random.default_rng(0).normal(size=(groups, 30)), 50, axis=0)
    assert_array_equal(bosket.Leiden(random_state=0).fit_predict(X), np.arange(len(X)) // 50)


def test_distances_among_copies_are_not_taken_for_edges():
    X = np.repeat(np.eye(3), [50, 5, 5], axis=0)
    model = bosket.Leiden(metric="precomputed").fit(bosket.metrics.pairwise_distances(X))
    assert len(set(model.labels_[:50])) == 1


def test_a_stored_zero_is_no_edge():
    X = np.random.default_rng(0).normal(size=(60, 2))
    graph = bosket.neighbor_graph(X, 5, mode="connectivity")
    graph.data[0] = 0
    labels = bosket.Leiden(metric="precomputed", random_state=0).fit_predict(graph)
    graph.eliminate_zeros()
    assert_array_equal(
        labels, bosket.Leiden(metric="precomputed", random_state=0).fit_predict(graph)
    )
