import re
import warnings

import numpy as np
import pytest
import sklearn.cluster
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import load_breast_cancer, load_digits, load_sample_image
from sklearn.exceptions import ConvergenceWarning

from bosket import KMeans, MiniBatchKMeans, crosscheck, reference
from bosket.metrics import pairwise_distances
from samples import awkward_tables, blobs, weights_for


def assert_same_fit(model, expected, rtol=1e-9):
    assert_array_equal(model.labels_, expected.labels_)
    size = abs(expected.cluster_centers_).max(axis=1, keepdims=True)
    assert (abs(model.cluster_centers_ - expected.cluster_centers_) <= rtol * size).all()
    assert model.inertia_ == pytest.approx(expected.inertia_, rel=rtol, abs=0)
    assert model.n_iter_ == expected.n_iter_


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@given(awkward_tables(columns=(1, 2, 3, 9, 40, 150)), st.booleans(), st.data())
def test_equals_the_twin(table, as_sparse, data):
    X, unit = table
    X[~X.any(axis=1)] = unit
    params = {
        "n_clusters": min(data.draw(st.sampled_from([1, 2, 7, 17, 50, 100])), len(X)),
        "init": data.draw(st.sampled_from(["k-means++", "random"])),
        "metric": data.draw(st.sampled_from(["euclidean", "cosine"])),
        "max_iter": data.draw(st.sampled_from([1, 20])),
        "tol": 0,
        "n_init": 1,
        "random_state": data.draw(st.integers(0, 100)),
    }
    weights = data.draw(weights_for(len(X)))
    model = KMeans(**params).fit(sparse.csr_array(X) if as_sparse else X, sample_weight=weights)
    twin = reference.KMeans(**params).fit(X, sample_weight=weights)
    assert_same_fit(model, twin)
    new = np.vstack([X * 1.01, X[:5] * 1e6])
    assert_array_equal(model.predict(new), twin.predict(new))


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize(("columns", "clusters"), [(17, 2), (31, 3), (32, 4), (33, 2), (257, 7)])
def test_few_centres_of_many_columns_with_each_remainder(columns, clusters, metric):
    X = np.random.default_rng(0).integers(1, 4, (700, columns)).astype(np.float32)
    report = crosscheck(KMeans(clusters, metric=metric, max_iter=8, tol=0, random_state=0), X)
    assert report.agree, report


@pytest.mark.parametrize("columns", [2, 3])
@pytest.mark.parametrize("clusters", [37, 50, 130, 301])
def test_short_rows_midway_between_many_centres(columns, clusters):
    """The centres are even points of a lattice, in no order, so most rows have several nearest."""
    random = np.random.default_rng(clusters)
    side = round(1.5 * clusters ** (1 / columns))
    points = np.indices([side] * columns).reshape(columns, -1).T
    X = random.integers(0, 2 * side, (3000, columns)).astype(float)
    model = KMeans(clusters, init=2.0 * random.permutation(points)[:clusters], max_iter=3, tol=0)
    report = crosscheck(model, X)
    assert report.agree, report


@pytest.mark.parametrize("clusters", [10, 64, 300])
def test_bounds_never_change_a_step_on_pixels(clusters):
    X = load_sample_image("china.jpg").reshape(-1, 3)[::50]
    report = crosscheck(
        KMeans(clusters, init="random", n_init=1, max_iter=30, tol=0, random_state=0), X
    )
    assert all(each.difference == 0 for each in report.comparisons), report


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("form", [np.float32, sparse.csr_array])
def test_bounds_never_change_a_step_on_digits(metric, form):
    report = crosscheck(KMeans(70, metric=metric, random_state=0), form(load_digits().data))
    assert report.agree, report


@pytest.mark.parametrize("tol", [0, 1e-4, 1e-2])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_equals_scikit_learn_from_the_same_start(tol, form):
    X = load_breast_cancer().data
    params = {"n_clusters": 20, "init": X[:20], "tol": tol}
    model, expected = KMeans(**params).fit(form(X)), sklearn.cluster.KMeans(**params).fit(X)
    assert_same_fit(model, expected)
    assert_allclose(model.transform(form(X)), expected.transform(X), atol=1e-4)
    weights = np.arange(len(X))
    assert model.score(form(X), None, weights) == pytest.approx(expected.score(X, None, weights))


def test_an_empty_cluster_is_relocated_as_in_scikit_learn():
    X, _ = blobs(90)
    params = {"n_clusters": 3, "init": np.array([[0, 0], [15, 15], [900, 900.0]])}
    for steps in (1, 300):
        expected = sklearn.cluster.KMeans(**params, max_iter=steps).fit(X)
        assert_same_fit(KMeans(**params, max_iter=steps).fit(X), expected)


def test_relocation_treats_a_weight_as_repeated_rows():
    X, _ = blobs(90)
    model = KMeans(4, init=[[9, 9], [900, 0], [0, 900], [900, 900]], max_iter=1)
    weighted = model.fit(X, sample_weight=np.full(90, 3)).cluster_centers_
    assert_allclose(model.fit(np.repeat(X, 3, axis=0)).cluster_centers_, weighted)


def test_huge_rows_that_pass_through_a_cluster_leave_no_trace():
    X = np.array([[0.1], [0.2], [0.3], [1.1e60], [1.3e60], [1.7e60], [2e60]])
    model = KMeans(2, init=[[1.5e60], [2e60]], tol=0).fit(X)
    assert model.labels_.tolist() == [0, 0, 0, 1, 1, 1, 1]
    assert model.cluster_centers_[0, 0] == pytest.approx(0.2, rel=1e-15)


def test_too_few_distinct_rows_give_a_warning_and_exact_centres():
    X = np.repeat([[0.1, 0.7], [0.3, 0.3]], 7, axis=0)
    with pytest.warns(ConvergenceWarning, match="Only 2 of n_clusters=5"):
        model = KMeans(5, tol=0, random_state=0).fit(X)
    assert model.n_iter_ < 5
    assert_allclose(model.cluster_centers_[model.labels_], X)


def test_spherical_kmeans_sees_only_directions():
    X = load_digits().data[:400]
    lengths = 2.0 ** np.random.default_rng(0).integers(-20, 20, (len(X), 1))
    model = KMeans(10, metric="cosine", tol=0, random_state=0).fit(X * lengths)
    assert_same_fit(model, KMeans(10, metric="cosine", tol=0, random_state=0).fit(X))

    directions = X / np.linalg.norm(X, axis=1, keepdims=True)
    sums = np.array([directions[model.labels_ == label].sum(axis=0) for label in range(10)])
    assert_allclose(model.cluster_centers_, sums / np.linalg.norm(sums, axis=1, keepdims=True))
    distances = pairwise_distances(X, model.cluster_centers_, "cosine")
    assert_array_equal(model.transform(X), distances)
    assert model.inertia_ == pytest.approx(distances.min(axis=1).sum())


def test_opposite_rows_keep_their_centre():
    model = KMeans(1, metric="cosine", init=[[0, 2]]).fit([[1, 0], [-1, 0]])
    assert model.cluster_centers_.tolist() == [[0, 1]]


def test_the_start_is_as_good_as_scikit_learns():
    X = load_digits().data
    ours, theirs = (
        np.mean([side(30, max_iter=1, random_state=seed).fit(X).inertia_ for seed in range(20)])
        for side in (KMeans, sklearn.cluster.KMeans)
    )
    assert ours == pytest.approx(theirs, rel=0.01)


def test_the_best_of_several_starts_is_kept(capsys):
    model = KMeans(12, n_init=5, verbose=1, random_state=0).fit(blobs(300)[0])
    inertias = [*map(float, re.findall("inertia (.*):", capsys.readouterr().out))]
    assert len(set(inertias)) == 5
    assert model.inertia_ == pytest.approx(min(inertias))


def test_a_callable_gives_the_start():
    X, _ = blobs(90)
    model = KMeans(3, init=lambda X, k, random_state: X[:k]).fit(X)
    assert_same_fit(model, KMeans(3, init=X[:3]).fit(X))


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"n_clusters": 91}, "n_samples=90 should be >= n_clusters=91"),
        ({"n_clusters": 2, "init": [[0, 0]]}, r"init has shape \(1, 2\)"),
        ({"n_clusters": 1, "init": [[0, np.nan]]}, "init has NaN"),
        ({"n_clusters": 1, "init": [[0, 0]], "metric": "cosine"}, "Row 0 of init is zero"),
    ],
)
def test_errors_name_the_cause(params, message):
    with pytest.raises(ValueError, match=message):
        KMeans(**params).fit(blobs(90)[0])


def test_rows_that_are_parallel_to_within_rounding():
    X = np.random.default_rng(0).normal(size=(90, 7)).round(1) + 1e15
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        assert crosscheck(KMeans(4, metric="cosine", random_state=0), X).agree


@pytest.mark.parametrize("side", [KMeans, MiniBatchKMeans, reference.KMeans])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_the_mean_of_a_constant_column_is_that_constant(side, form):
    """One unit in its last place is 128, far more than the other columns differ."""
    X, constant = blobs(300)[0], 1.1e18 + 128
    for weights in (None, np.random.default_rng(0).random(300)):
        model = side(9, random_state=0).fit(form(np.c_[X, [constant] * 300]), sample_weight=weights)
        assert_array_equal(model.cluster_centers_[:, 2], constant)
        assert_array_equal(
            model.labels_, side(9, random_state=0).fit_predict(X, sample_weight=weights)
        )


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("clusters", [3, 32])
def test_sums_that_are_taken_in_parts_are_the_twins(clusters, weighted):
    X = load_sample_image("china.jpg").reshape(-1, 3)[::13] / 7 + 1e9
    weights = np.arange(len(X)) % 5 / 3 if weighted else None
    params = {"n_clusters": clusters, "init": "random", "n_init": 1, "max_iter": 3}
    model, twin = (
        cls(**params, random_state=0).fit(X, sample_weight=weights)
        for cls in (KMeans, reference.KMeans)
    )
    assert_same_fit(model, twin, rtol=1e-15)


LIGHT = [1, 1, 1e-250, 1e-250]


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
@pytest.mark.parametrize(("metric", "unit"), [("euclidean", 1e-100), ("cosine", 1e100)])
def test_weights_that_underflow_a_centre_are_refused(metric, unit, form):
    X = np.array([[1, 0], [1, 0.1], [0, 1], [0.2, 1]])
    model = KMeans(2, init=X[::2], metric=metric)
    expected = model.fit(X).cluster_centers_
    assert_allclose(model.fit(form(X), sample_weight=LIGHT).cluster_centers_, expected)
    with pytest.raises(ValueError, match=r"too light.*sample_weight"):
        model.set_params(init=X[::2] * unit).fit(form(X * unit), sample_weight=LIGHT)


@pytest.mark.parametrize(
    ("near", "weights"), [([0, 0], LIGHT), ([-1, 1], LIGHT), ([0, 1e-100], [1, 1, 1, 1e-250])]
)
def test_a_light_cluster_may_lie_at_the_origin(near, weights):
    model = KMeans(2, init=[[10], [0]]).fit(np.c_[[9, 11, *near]], sample_weight=weights)
    assert model.cluster_centers_.tolist() == [[10], [0]]
