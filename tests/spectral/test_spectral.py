import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import cluster
from sklearn.datasets import (
    load_breast_cancer,
    load_digits,
    load_iris,
    load_wine,
    make_blobs,
    make_circles,
    make_moons,
)
from sklearn.manifold import spectral_embedding
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import kneighbors_graph
from threadpoolctl import threadpool_limits

import bosket
from bosket import SpectralClustering
from samples import blobs, haze

every_laplacian = pytest.mark.parametrize("laplacian", ["random_walk", "symmetric", "unnormalized"])
every_rounding = pytest.mark.parametrize("assign_labels", ["kmeans", "discretize", "cluster_qr"])
both_sides = pytest.mark.parametrize(
    "cls", [SpectralClustering, bosket.reference.SpectralClustering]
)
NEIGHBORS = {"affinity": "nearest_neighbors", "random_state": 0}


def touching_blobs(n=400):
    return make_blobs(n, centers=[[0, 0], [4, 0], [0, 5], [5, 5]], random_state=1)


def cycles(sizes):
    return sparse.block_diag(
        [
            sparse.csr_array(np.roll(np.eye(size), 1, 0) + np.roll(np.eye(size), 1, 1))
            for size in sizes
        ]
    )


@every_laplacian
@pytest.mark.parametrize("affinity", ["rbf", "nearest_neighbors", "self_tuning"])
@pytest.mark.parametrize("n", [100, 400])
def test_the_twin_agrees(n, affinity, laplacian):
    model = SpectralClustering(4, affinity=affinity, laplacian=laplacian, n_init=2, random_state=0)
    report = bosket.crosscheck(model, touching_blobs(n)[0])
    assert report.agree, report


@every_rounding
@pytest.mark.parametrize(
    "params",
    [
        {"metric": "cosine", "affinity": "self_tuning"},
        {"metric": "manhattan", "gamma": 1e-4},
        {"n_components": 6, "affinity": "nearest_neighbors"},
    ],
)
def test_the_twin_agrees_on_digits(params, assign_labels):
    model = SpectralClustering(5, assign_labels=assign_labels, n_init=2, random_state=0, **params)
    report = bosket.crosscheck(model, load_digits().data[:300])
    assert report.agree, report


@every_rounding
@pytest.mark.parametrize("affinity", ["rbf", "nearest_neighbors"])
def test_scikit_learns_graph_embedding_and_clusters(affinity, assign_labels):
    X, _ = touching_blobs()
    params = {"affinity": affinity, "assign_labels": assign_labels, "gamma": 0.5, "random_state": 0}
    ours, theirs = (
        SpectralClustering(4, **params).fit(X),
        cluster.SpectralClustering(4, **params).fit(X),
    )
    assert abs(ours.affinity_matrix_ - theirs.affinity_matrix_).max() < 1e-13
    expected = spectral_embedding(theirs.affinity_matrix_, n_components=4, drop_first=False)
    assert_allclose(ours.embedding_, expected, atol=1e-7)
    assert adjusted_rand_score(ours.labels_, theirs.labels_) > 0.98


@every_laplacian
def test_rings_on_a_connected_graph(laplacian):
    X, ring = make_circles(20_000, noise=0.06, factor=0.5, random_state=0)
    model = SpectralClustering(2, n_neighbors=15, laplacian=laplacian, **NEIGHBORS).fit(X)
    assert model.n_connected_components_ == 1
    assert adjusted_rand_score(ring, model.labels_) > 0.999
    assert model.predict([[0.5, 0], [0, -1]]).tolist() == [
        model.labels_[ring == r][0] for r in (1, 0)
    ]


def test_the_symmetric_embedding_has_unit_rows():
    model = SpectralClustering(3, laplacian="symmetric").fit(load_iris().data)
    assert_allclose(np.linalg.norm(model.embedding_, axis=1), 1)


@every_laplacian
@every_rounding
def test_components_are_the_clusters(laplacian, assign_labels):
    sizes = [12, 12, 1 if laplacian == "unnormalized" else 3, 40, 40, 300]
    model = SpectralClustering(
        6, affinity="precomputed", laplacian=laplacian, assign_labels=assign_labels
    )
    assert_array_equal(model.fit_predict(cycles(sizes)), np.repeat(np.arange(6), sizes))
    assert model.eigenvalues_[:6].tolist() == [0] * 6
    assert model.eigenvalues_[6] > 0


def clumps(places, sizes):
    """Tight clumps on a line, which no neighbour graph joins, and each row's clump."""
    clump = np.repeat(np.arange(len(places)), sizes)
    noise = np.random.default_rng(0).normal(0, 0.01, (len(clump), 2))
    return np.c_[np.take(places, clump), 0 * clump] + noise, clump


@both_sides
@every_laplacian
@pytest.mark.parametrize("affinity", ["nearest_neighbors", "self_tuning"])
def test_surplus_components_are_joined_by_their_shortest_links(cls, affinity, laplacian):
    X, clump = clumps([0, 1, 2, 3, 4, 5, 100, 101, 300], [30] * 9)
    model = cls(3, affinity=affinity, laplacian=laplacian, random_state=0).fit(X)
    assert model.n_connected_components_ == 9
    assert_array_equal(model.labels_, np.digitize(clump, [6, 8]))


def test_a_small_component_nearby_takes_no_cluster():
    X, clump = clumps([0, 1, 2, 4, 5, 6, 7.5], [200] * 6 + [12])
    model = SpectralClustering(2, **NEIGHBORS)
    assert_array_equal(model.fit_predict(X), clump >= 3)
    assert bosket.crosscheck(model, X[::2]).agree


@both_sides
def test_components_are_joined_by_given_distances(cls):
    X, clump = clumps([0, 1, 50, 51], [15] * 4)
    model = cls(2, affinity="precomputed_nearest_neighbors", random_state=0)
    for distances in (cdist(X, X), kneighbors_graph(X, 25, mode="distance", include_self=True)):
        assert_array_equal(model.fit_predict(distances), clump // 2)
    with pytest.raises(ValueError, match="more than 2 connected"):
        model.fit(kneighbors_graph(X, 12, mode="distance", include_self=True))


@both_sides
@pytest.mark.parametrize(
    ("params", "X", "message"),
    [
        ({"affinity": "precomputed"}, cycles([5, 30, 5, 20]), "more than 3 conn.*add edges"),
        ({}, 1000 * blobs(90)[0], "underflowed.*lower gamma"),
        ({}, load_wine().data, "underflowed.*lower gamma"),
        ({}, clumps([0, 10, 20, 30], [9] * 4)[0], "underflowed.*lower gamma"),
        ({}, np.r_[blobs(60)[0], 100.0 * np.c_[1:21, 1:21]], "20 of 80 rows without an edge"),
    ],
)
def test_a_graph_that_decides_nothing_is_refused(cls, params, X, message):
    with pytest.raises(ValueError, match=message):
        cls(3, **params).fit(X)


def test_a_given_row_without_edges_gives_a_warning():
    graph = sparse.block_diag([cycles([20, 30]), [[1]]])
    with pytest.warns(UserWarning, match="Row 50 has no edge"):
        SpectralClustering(2, affinity="precomputed").fit(graph)


def test_a_tie_between_eigenvalues_gives_a_warning():
    with pytest.warns(UserWarning, match="Eigenvalues 2 and 3 are equal"):
        SpectralClustering(2, affinity="precomputed").fit(cycles([200]))


@both_sides
@pytest.mark.parametrize("n", [100, 400])
def test_an_outlier_of_tiny_degree_joins_its_neighbours(cls, n):
    """Its affinities are near 1e-100, so its entry of an eigenvector is far below rounding."""
    X, _ = touching_blobs(n)
    edge = X[:, 0].argmax()
    model = cls(4, random_state=0).fit(np.vstack([X[edge] + [15, 0], X]))
    assert adjusted_rand_score(model.labels_[1:], cls(4, random_state=0).fit_predict(X)) == 1
    assert model.labels_[0] == model.labels_[edge + 1]


def test_self_tuning_weights_by_hand():
    X = np.array([[0.0], [1], [3]])
    graph = SpectralClustering(2, affinity="self_tuning", n_neighbors=2).fit(X).affinity_matrix_
    mutual, one_sided = np.exp(-1), np.exp(-4 / 2) / 2
    assert_allclose(graph.toarray(), [[1, mutual, 0], [mutual, 1, one_sided], [0, one_sided, 1]])


def test_self_tuning_separates_a_dense_clump_from_the_haze_around_it():
    random = np.random.default_rng(0)
    X = np.vstack([random.normal(0, 0.01, (300, 2)), random.uniform(-1, 1, (300, 2))])
    labels = SpectralClustering(2, affinity="self_tuning", random_state=0).fit_predict(X)
    assert adjusted_rand_score(np.arange(600) < 300, labels) > 0.95


@pytest.mark.parametrize("affinity", ["nearest_neighbors", "self_tuning"])
def test_piles_of_copies(affinity):
    X, group = blobs(300)
    X[:150] = X[:3][group[:150]]
    model = SpectralClustering(3, affinity=affinity, random_state=0)
    assert_array_equal(model.fit_predict(X), group)
    assert bosket.crosscheck(model, X).agree


@pytest.mark.parametrize(
    ("X", "expected"),
    [
        (haze(1000, columns=2)[0], 1),
        (make_moons(1000, noise=0.07, random_state=0)[0], 2),
        (make_blobs(1000, centers=[[0, 0], [6, 0], [0, 6], [6, 6]], random_state=0)[0], 4),
        (make_blobs(1400, n_features=8, centers=14, random_state=1)[0], 14),
    ],
)
def test_auto_reads_the_eigengap(X, expected):
    model = SpectralClustering("auto", **NEIGHBORS).fit(X)
    assert model.n_clusters_ == model.labels_.max() + 1 == expected
    assert len(model.eigenvalues_) > max(10, expected)


@pytest.mark.parametrize("X", [[[0], [1]], [[0], [100], [200]], [[0], [0], [0]]])
def test_auto_on_a_few_rows(X):
    report = bosket.crosscheck(SpectralClustering("auto"), X)
    assert report.agree, report


@pytest.mark.parametrize("form", [np.array, np.float32, sparse.csr_array, sparse.coo_matrix])
def test_precomputed_affinities(form):
    X, _ = touching_blobs()
    direct = SpectralClustering(4, random_state=0).fit(X)
    model = SpectralClustering(4, affinity="precomputed", random_state=0)
    assert_array_equal(model.fit_predict(form(direct.affinity_matrix_)), direct.labels_)
    new = np.vstack([direct.affinity_matrix_[:9], np.zeros(len(X))])
    assert model.predict(form(new)).tolist() == [*direct.labels_[:9], -1]
    assert_array_equal(model.fit_predict(form(np.triu(direct.affinity_matrix_))), direct.labels_)
    with pytest.warns(UserWarning, match="not symmetric"):
        model.fit(form(direct.affinity_matrix_ * (1.5 - np.tri(len(X)))))
    assert_array_equal(model.labels_, direct.labels_)


def test_precomputed_distances():
    X, _ = touching_blobs()
    direct = SpectralClustering(4, **NEIGHBORS).fit(X)
    model = SpectralClustering(4, affinity="precomputed_nearest_neighbors", random_state=0)
    for distances in (cdist(X, X), kneighbors_graph(X, 12, mode="distance", include_self=True)):
        assert (model.fit(distances).affinity_matrix_ != direct.affinity_matrix_).nnz == 0
        assert_array_equal(model.predict(distances), direct.labels_)
        assert bosket.crosscheck(model, distances).agree
    with pytest.raises(ValueError, match="stores 12 distances"):
        model.set_params(n_neighbors=13).fit(distances)


def test_a_callable_affinity():
    X, _ = touching_blobs(60)
    model = SpectralClustering(
        4,
        affinity=lambda a, b, width: np.exp(-((a - b) ** 2).sum() / width),
        kernel_params={"width": 2},
    )
    assert_allclose(model.fit(X).eigenvalues_, SpectralClustering(4, gamma=0.5).fit(X).eigenvalues_)


@pytest.mark.parametrize(
    ("params", "X", "message"),
    [
        ({"affinity": "precomputed"}, [[0, -1], [-1, 0]], "-1 in row 0, column 1"),
        ({"affinity": "precomputed"}, np.ones((3, 2)), "square"),
        ({"affinity": "nearest_neighbors"}, np.eye(9), "n_neighbors=10"),
        ({"n_clusters": "auto"}, 100 * np.eye(30), "30 components.*lower gamma"),
        ({"affinity": lambda a, b: np.inf}, np.eye(3), "not finite"),
        ({"affinity": lambda a, b: -1}, np.eye(3), "affinity returned -1"),
        ({"n_clusters": "auto"}, 1000 * blobs(500)[0], "lower gamma"),
        ({"n_clusters": "auto"}, load_wine().data, "lower gamma"),
        ({"n_clusters": "auto"}, load_breast_cancer().data, "lower gamma"),
        ({"n_components": 4}, np.eye(3), "n_components=4"),
        ({"kernel_params": {"gamma": 2}}, np.eye(3), "kernel_params"),
    ],
)
def test_refusals(params, X, message):
    with pytest.raises(ValueError, match=message):
        SpectralClustering(2).set_params(**params).fit(X)


def test_a_dense_graph_too_large_for_memory_is_refused():
    with pytest.raises(MemoryError, match="nearest_neighbors"):
        SpectralClustering().fit(np.zeros((3_000_000, 1)))


@both_sides
@every_rounding
@pytest.mark.parametrize("laplacian", ["random_walk", "symmetric"])
@pytest.mark.parametrize("k", [2, 3])
def test_an_isolated_row_joins_its_nearest_row(cls, assign_labels, laplacian, k):
    X, group = make_blobs(300, centers=[[0, 0], [7, 0], [0, 7]][:k], random_state=0)
    model = cls(k, laplacian=laplacian, assign_labels=assign_labels, random_state=0)
    model.fit(np.vstack([X, [[100, 0], [-100, -100]]]))
    assert adjusted_rand_score(group, model.labels_[:-2]) > 0.98
    assert (
        model.labels_[-2:].tolist() == model.labels_[[X[:, 0].argmax(), X.sum(1).argmin()]].tolist()
    )


def test_auto_looks_beyond_ten_before_it_finds_one_cluster():
    X, _ = make_blobs(1600, centers=5.0 * np.array(list(np.ndindex(4, 4))), random_state=0)
    assert SpectralClustering("auto", **NEIGHBORS).fit(X).n_clusters_ == 16


def test_a_graph_of_equal_weights_is_blamed_on_gamma():
    with pytest.warns(UserWarning, match="Raise gamma"):
        SpectralClustering(3, random_state=0).fit(blobs(90)[0] * 1e-7)


def test_auto_keeps_a_few_rows_without_any_edge_apart():
    assert SpectralClustering("auto").fit_predict([[0], [100], [200]]).tolist() == [0, 1, 2]


def test_a_graph_that_threads_share_is_the_same():
    X = np.random.default_rng(0).random((12_000, 2))
    with threadpool_limits(3):
        alone, shared = (
            bosket.SpectralClustering(2, affinity="self_tuning", n_neighbors=12, n_jobs=n)
            .fit(X)
            .affinity_matrix_
            for n in (1, 3)
        )
    assert (alone != shared).nnz == (shared != shared.T).nnz == 0
