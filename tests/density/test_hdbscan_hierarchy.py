"""HDBSCAN's condensed tree, soft memberships and weights."""

import io
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal, assert_equal
from scipy import sparse
from scipy.cluster.hierarchy import is_valid_linkage, single
from sklearn.exceptions import NotFittedError
from sklearn.neighbors import radius_neighbors_graph

import bosket
from bosket import HDBSCAN, crosscheck, reference
from bosket.metrics import pairwise_distances
from files.specimens import FOLDER, SPECIMENS
from samples import METRICS, awkward_tables, blobs, widened

LINE = np.array([[1.0], [2], [3], [5], [11], [13], [15], [60]])


def hierarchy_of(model, X):
    tree = model.condensed_tree_
    return {name: tree[name] for name in tree.columns} | {
        "labels": model.labels_,
        "probabilities": model.probabilities_,
        "scores": model.outlier_scores_,
        "persistence": model.cluster_persistence_,
        "exemplars": np.concatenate([[], *model.exemplar_indices_]),
        "memberships": model.predict_proba(X),
    }


def assert_same_hierarchy(model, expected, X):
    found = hierarchy_of(model, X)
    for name, values in hierarchy_of(expected, X).items():
        assert_allclose(found[name], values, atol=1e-12, err_msg=name)


def settings(data, metric):
    return {
        "metric": metric["metric"],
        "metric_params": {"p": metric["p"]} if "p" in metric else None,
        "min_cluster_size": data.draw(st.sampled_from([2, 5, 15, 500])),
        "min_samples": data.draw(st.sampled_from([1, 3, 8])),
        "max_cluster_size": data.draw(st.sampled_from([None, 30])),
        "alpha": data.draw(st.sampled_from([1.0, 1.3])),
        "cluster_selection_method": data.draw(st.sampled_from(["eom", "leaf"])),
        "allow_single_cluster": data.draw(st.booleans()),
    }


def test_the_tree_of_a_few_rows():
    model = HDBSCAN(3, min_samples=2).fit(LINE)
    assert [tuple(line.values()) for line in model.condensed_tree_] == [
        *[(8, 9, 1 / 6, 4, 0), (8, 10, 1 / 6, 3, 1)],
        *[(9, 0, 1, 1, 0), (9, 1, 1, 1, 0), (9, 2, 1, 1, 0), (9, 3, 1 / 2, 1, 0)],
        *[(10, 4, 1 / 2, 1, 1), (10, 5, 1 / 2, 1, 1), (10, 6, 1 / 2, 1, 1), (8, 7, 1 / 45, 1, -1)],
    ]
    assert_allclose(model.cluster_persistence_, [3.5 / 4 - 1 / 6, 1 / 2 - 1 / 6])
    assert_equal(model.exemplar_indices_, [[0, 1, 2], [4, 5, 6]])
    assert_equal(model.exemplars_, [LINE[:3], LINE[4:7]])
    assert_allclose(model.linkage_matrix_[:, 2], single(LINE)[:, 2])


def test_the_memberships_of_a_few_rows():
    model = HDBSCAN(3, min_samples=2).fit(LINE)
    # A member, a new row between the clusters, and noise beyond the second.
    spans, totals = np.array([[2 + 2, 6 + 6], [3 + 5, 3 + 3], [45 + 57, 45 + 45]]), [2, 3, 45]
    shares = spans**-2.0 / (spans**-2.0).sum(axis=1, keepdims=True)
    assert_allclose(model.predict_proba([[5], [8], [60]]), shares / np.c_[totals])


@given(awkward_tables(rows=(40, 120)), st.sampled_from(METRICS), st.booleans(), st.data())
def test_equals_the_twin_under_any_weights(table, metric, as_sparse, data):
    X, unit = table
    X[~X.any(axis=1)] = unit
    pool = data.draw(st.sampled_from([None, [0, 1, 2, 7], [0.1, 0.3, 2.5], [1e-3, 1e-3, 20]]))
    weights = pool and np.resize(np.random.default_rng(len(X)).permutation(pool * 9), len(X))
    params = settings(data, metric)
    model = HDBSCAN(**params).fit(sparse.csr_array(X) if as_sparse else X, sample_weight=weights)
    twin = reference.HDBSCAN(**params).fit(X, sample_weight=weights)
    assert_same_hierarchy(model, twin, X * 1.01)
    assert_array_equal(model.linkage_matrix_[:, 2], twin.linkage_matrix_[:, 2])
    assert_array_equal(model.predict(X), model.labels_)


@given(awkward_tables(rows=(20, 120)), st.sampled_from(METRICS), st.data())
def test_a_whole_weight_equals_repeating_the_row(table, metric, data):
    X, unit = table
    X[~X.any(axis=1)] = unit
    weights = np.random.default_rng(len(X)).choice([0, 1, 1, 2, 3, 6, 20], len(X))
    weights[:2] = 4
    params, copies = settings(data, metric), np.repeat(np.arange(len(X)), weights)
    model = HDBSCAN(**params).fit(X, sample_weight=weights)
    repeated = HDBSCAN(**params).fit(X[copies])
    for name in ("labels_", "probabilities_", "outlier_scores_"):
        assert_array_equal(getattr(model, name)[copies], getattr(repeated, name), err_msg=name)
    assert_allclose(model.cluster_persistence_, repeated.cluster_persistence_, atol=1e-12)
    assert_array_equal(model.predict_proba(X * 1.01), repeated.predict_proba(X * 1.01))
    assert_array_equal(model.labels_, repeated.predict(X))
    cut = float(np.median(repeated.linkage_matrix_[:, 2]))
    assert_array_equal(model.dbscan_clustering(cut)[copies], repeated.dbscan_clustering(cut))


@pytest.mark.parametrize("columns", [2, 12])
def test_light_rows_find_their_many_neighbors_in_the_index(columns):
    X, group = blobs(600)
    weights = np.random.default_rng(0).uniform(0.5, 1.5, 600) * np.array([0.05, 1, 3])[group]
    X = widened(X, columns)
    report = crosscheck(HDBSCAN(6).fit(X, sample_weight=weights), X, sample_weight=weights)
    assert report.agree, report


@pytest.mark.parametrize("on_grid", [False, True])
@pytest.mark.parametrize(
    "metric",
    ["euclidean", "manhattan", "chebyshev", "minkowski", "cosine", "haversine", "geographic"],
)
def test_light_rows_weigh_whole_nodes_as_repeated_rows_are_counted(metric, on_grid):
    X, group = blobs(400)
    X = (np.round(X * 8) + 60 if on_grid else X) / (300 if metric == "haversine" else 4)
    weights = np.where(group == 0, 1, np.arange(400) % 9 + 1)
    params = {"metric": metric, "metric_params": {"p": 0.5} if metric == "minkowski" else None}
    params |= {"min_cluster_size": 20, "min_samples": 200}
    model = HDBSCAN(**params).fit(X, sample_weight=weights)
    repeated = HDBSCAN(**params).fit(X.repeat(weights, axis=0))
    for name in ("labels_", "probabilities_", "outlier_scores_"):
        assert_array_equal(getattr(model, name).repeat(weights), getattr(repeated, name))

    weights, params["min_samples"] = np.where(group == 0, 1e-3, 0.1), 5
    model, twin = (
        side(**params | {"min_cluster_size": 5}).fit(X, sample_weight=weights)
        for side in (HDBSCAN, reference.HDBSCAN)
    )
    assert_array_equal(model.linkage_matrix_[:, 2], twin.linkage_matrix_[:, 2])
    assert_array_equal(model.labels_, twin.labels_)


def test_weights_on_precomputed_distances_and_centres():
    X, _ = blobs(150)
    weights = np.arange(150) % 4
    expected = HDBSCAN(15, store_centers="both").fit(X, sample_weight=weights)
    repeated = HDBSCAN(15, store_centers="both").fit(np.repeat(X, weights, axis=0))
    assert_allclose(expected.centroids_, repeated.centroids_)
    assert_allclose(expected.medoids_, repeated.medoids_)
    matrix = pairwise_distances(X)
    graph = radius_neighbors_graph(X, 6, mode="distance", include_self=True)
    for given_distances in (graph, matrix):
        model, twin = (
            side(15, metric="precomputed").fit(given_distances, sample_weight=weights)
            for side in (HDBSCAN, reference.HDBSCAN)
        )
        assert_same_hierarchy(model, twin, given_distances)
        assert_array_equal(model.labels_, expected.labels_)
        assert_array_equal(model.predict_proba(given_distances).argmax(axis=1), model.labels_)
    assert_allclose(model.predict_proba(matrix), expected.predict_proba(X))
    assert not hasattr(model, "exemplars_")


def test_too_little_weight_is_refused():
    with pytest.raises(ValueError, match="adds up to 1"):
        HDBSCAN().fit(LINE, sample_weight=np.full(8, 1 / 8))
    with pytest.raises(ValueError, match="positive sample_weight"):
        HDBSCAN().fit(LINE, sample_weight=[9, 0, 0, 0, 0, 0, 0, 0])


def test_a_member_belongs_most_to_its_own_cluster_though_another_is_nearer():
    angles = np.random.default_rng(0).normal(0, 1.3, 600)
    ring = 4 * np.c_[np.cos(angles), np.sin(angles)]
    X = np.vstack([ring, np.random.default_rng(1).normal(0, 0.2, (200, 2)), [[0, 30]]])
    model = HDBSCAN(150, min_samples=5).fit(X)
    shares, found = model.predict_proba(X), model.labels_ >= 0
    assert shares.shape == (801, 2)
    assert_array_equal(shares.argmax(axis=1)[found], model.labels_[found])
    assert_allclose(shares.sum(axis=1), 1 - model.outlier_scores_)


def test_rows_that_are_set_aside_keep_their_numbers():
    X = np.vstack([[np.nan, 1], [0, 0], blobs(60)[0] + 3, [np.inf, 1]])
    model, expected = HDBSCAN(metric="cosine").fit(X), HDBSCAN(metric="cosine").fit(X[2:-1])
    assert_equal(model.exemplar_indices_, [own + 2 for own in expected.exemplar_indices_])
    tree, other = model.condensed_tree_, expected.condensed_tree_
    assert_array_equal(tree["child"], other["child"] + np.where(other["child"] < 60, 2, 3))
    matrix = model.linkage_matrix_
    assert is_valid_linkage(matrix)
    assert matrix[-3:].tolist() == [
        [0, 121, np.inf, 61],
        [1, 122, np.inf, 62],
        [62, 123, np.inf, 63],
    ]
    assert_array_equal(matrix[0, :2], expected.linkage_matrix_[0, :2] + 2)
    assert_array_equal(model.predict_proba(X)[2:-1], expected.predict_proba(X[2:-1]))
    assert not model.predict_proba(X)[[0, 1, -1]].any()
    with pytest.raises(ValueError, match="no finite height"):
        bosket.metrics.cophenetic_correlation(X, model)


def test_a_tree_is_not_made_up_for_other_parameters():
    model = HDBSCAN(3, min_samples=2).fit(LINE).set_params(min_cluster_size=5)
    with pytest.raises(NotFittedError, match="changed since the fit"):
        model.predict_proba(LINE)
    assert model.fit(LINE).predict_proba(LINE).shape == (8, 0)


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("name", ["HDBSCAN", "HDBSCAN-sparse"])
def test_stored_models_have_the_whole_hierarchy(name, version):
    model, X = SPECIMENS[name]
    stored = bosket.load(FOLDER / f"format-{version}" / f"{name}.bosket")
    assert_same_hierarchy(stored, HDBSCAN(**model.get_params()).fit(X), X)


@pytest.mark.parametrize("weights", [None, np.arange(90) % 3 + 0.5])
def test_what_a_file_without_rows_keeps(weights):
    X, _ = blobs(90)
    model = HDBSCAN().fit(X, sample_weight=weights)
    assert_same_hierarchy(pickle.loads(pickle.dumps(model)), model, X)
    with pytest.warns(UserWarning, match="exemplars_") as caught:
        bosket.save(model, file := io.BytesIO())
    loaded = bosket.load(io.BytesIO(file.getvalue()))
    assert_array_equal(loaded.linkage_matrix_, model.linkage_matrix_)
    assert ("condensed_tree_" in str(caught[0].message)) == (weights is not None)
    if weights is None:
        assert [*loaded.condensed_tree_] == [*model.condensed_tree_]
    else:
        with pytest.raises(ValueError, match="training_rows=True"):
            _ = loaded.condensed_tree_
