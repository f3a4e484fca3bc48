import copy

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits, load_iris

import bosket
from bosket import SOM
from samples import awkward_tables, weights_for

TOPOLOGIES = ["rectangular", "hexagonal"]
every_topology = pytest.mark.parametrize("topology", TOPOLOGIES)


def square(n=3000):
    return np.random.default_rng(0).random((n, 2))


@st.composite
def maps(draw):
    return {
        "shape": (draw(st.integers(1, 5)), draw(st.integers(1, 7))),
        "topology": draw(st.sampled_from(TOPOLOGIES)),
        "init": draw(st.sampled_from(["pca", "random"])),
        "final_sigma": draw(st.sampled_from([0.7, 0.02])),
        "n_epochs": draw(st.integers(0, 4)),
        "random_state": 0,
    }


@given(awkward_tables(), maps(), st.data())
def test_the_twin_agrees_on_the_batch_rule(table, params, data):
    X, _ = table
    given = {"sample_weight": data.draw(weights_for(len(X)))}
    report = bosket.crosscheck(SOM(**params).fit(X, **given), X, **given)
    assert report.agree, report


@settings(max_examples=40)
@given(awkward_tables(rows=(2, 80)), maps(), st.data())
def test_the_twin_agrees_on_the_online_rule(table, params, data):
    """Row by row from the same neurons, as rounding may choose between those that coincide."""
    first, rest = np.array_split(table[0], 2)
    weights = data.draw(weights_for(len(rest)))
    ours, twin = SOM(**params).partial_fit(first), bosket.reference.SOM(**params)
    at_once = copy.copy(ours).partial_fit(rest, sample_weight=weights)
    for row, weight in zip(rest, np.ones(len(rest)) if weights is None else weights, strict=True):
        vars(twin).update(vars(ours))
        for side in (ours, twin) if weight else ():
            side.partial_fit([row], sample_weight=[weight])
        rounding = 1e-14 * max(abs(table[0]).max(), abs(ours.cluster_centers_).max())
        assert_allclose(ours.cluster_centers_, twin.cluster_centers_, rtol=0, atol=rounding)
    assert_array_equal(at_once.cluster_centers_, ours.cluster_centers_)
    vars(twin).update(vars(ours))
    assert ours.topographic_error(rest) == twin.topographic_error(rest)


def test_a_spoilt_epoch_disagrees(monkeypatch):
    train = SOM._engine.train_batch
    monkeypatch.setattr(SOM._engine, "train_batch", lambda *given: train(*given) * (1 + 1e-7))
    assert bosket.crosscheck(SOM((3, 4), random_state=0), square(200)).agree is False


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_the_twin_ends_at_the_same_map_on_rows_without_ties(method):
    ours, twin = (
        getattr(cls((3, 4), random_state=0), method)(square(200)).cluster_centers_
        for cls in (SOM, bosket.reference.SOM)
    )
    assert_allclose(ours, twin, rtol=0, atol=1e-12)


@every_topology
def test_an_epoch_is_the_textbook_weighted_mean(topology):
    X = load_iris().data
    start = X[:120:10]
    model = SOM((3, 4), topology=topology, init=start, n_epochs=1, final_sigma=1.3).fit(X)
    winners = bosket.metrics.pairwise_distances(X, start, "sqeuclidean").argmin(axis=1)
    near = np.exp(-cdist(model.positions_, model.positions_[winners], "sqeuclidean") / 2 / 1.3**2)
    assert_allclose(model.cluster_centers_, near @ X / near.sum(axis=1, keepdims=True))


def test_one_online_step_by_hand():
    model = SOM((1, 2), init=[[0], [10]], sigma=1, learning_rate=0.5).partial_fit([[2]])
    assert_allclose(model.cluster_centers_.ravel(), [1, 10 - 8 * 0.5 * np.exp(-0.5)])


def test_the_start_lies_on_the_principal_plane():
    X = load_iris().data
    neurons = SOM((4, 9), n_epochs=0, random_state=0).fit(X).cluster_centers_
    variances, axes = np.linalg.eigh(np.cov(X.T, bias=True))
    assert_allclose(neurons.mean(axis=0), X.mean(axis=0))
    assert_allclose((neurons @ axes).var(axis=0), [0, 0, *variances[2:]], atol=1e-4)
    assert_allclose(abs(np.diff(neurons[:9], axis=0) @ axes[:, :3]), 0, atol=1e-6)


@every_topology
@pytest.mark.parametrize("X", [square(), load_digits().data], ids=["square", "digits"])
@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_the_defaults_give_an_ordered_map_that_fits(X, topology, method):
    model = getattr(SOM(topology=topology, random_state=0), method)(X)
    assert model.topographic_error(X) < 0.08
    unordered = bosket.KMeans(100, random_state=0).fit(X)
    assert model.quantization_error(X) < 1.5 * unordered.transform(X).min(axis=1).mean()


def test_a_map_unfolds_on_rows_that_lie_on_a_line():
    model = SOM((4, 4), random_state=0).fit(square()[:, [0, 0]])
    assert model.hits_.all()


def test_a_stream_may_be_cut_anywhere():
    X = square(200)
    whole, pieces = (SOM((3, 3), init=X[:9]) for _ in range(2))
    for batch in np.split(X, [1, 2, 77]):
        pieces.partial_fit(batch)
    assert_array_equal(pieces.cluster_centers_, whole.partial_fit(X).cluster_centers_)
    with pytest.raises(ValueError, match="shape"):
        pieces.set_params(shape=(1, 9)).partial_fit(X)


def test_partial_fit_refines_a_fitted_map_gently():
    X = square()
    model = SOM(random_state=0).fit(X)
    before = model.cluster_centers_
    assert 0 < abs(model.partial_fit(X[:100]).cluster_centers_ - before).max() < 0.01


def test_the_errors_and_the_u_matrix_by_hand():
    model = SOM((1, 3), init=[[0], [10], [1]], n_epochs=0).fit(
        [[0.25], [9], [9.5]], sample_weight=[2, 1, 1]
    )
    assert model.hits_.tolist() == [[2, 2, 0]]
    assert model.u_matrix_.tolist() == [[10, 9.5, 9]]
    for form in (np.array, sparse.csr_array):
        X = form([[0.25], [9]])
        assert model.quantization_error(X) == 0.625
        assert model.topographic_error(X) == 0.5
        assert model.topographic_error(X, sample_weight=[3, 1]) == 0.75


@every_topology
@pytest.mark.parametrize("shape", [(1, 1), (4, 1), (3, 2), (5, 6)])
def test_the_u_matrix_averages_over_the_cells_that_touch(topology, shape):
    model = SOM(shape, topology=topology, random_state=0).fit(square(200))
    steps = cdist(model.positions_, model.positions_)
    touch = (steps > 0) & (steps < 1.5)
    assert shape != (5, 6) or touch[14].sum() == (6 if topology == "hexagonal" else 8)
    gaps = (cdist(model.cluster_centers_, model.cluster_centers_) * touch).sum(axis=1)
    assert_allclose(model.u_matrix_.ravel(), gaps / np.maximum(touch.sum(axis=1), 1))


@pytest.mark.parametrize("shape", [5, (5,), (0, 3), (2.5, 2), "33", np.array(3)])
def test_a_bad_shape_is_refused(shape):
    with pytest.raises(ValueError, match="shape"):
        SOM(shape).fit(square(10))


def test_a_map_too_large_for_memory_is_refused():
    with pytest.raises(MemoryError, match="smaller shape"):
        SOM((10**6, 10**6)).fit(square(10))


@pytest.mark.parametrize("offset", [1.7e15, 1.7e18, 1_798_710_123_456_789_012.0, 1.1e18 + 128])
def test_a_constant_column_changes_nothing(offset):
    X = square(900)
    start = X[:100]
    plain = SOM(init=start).fit(X)
    X, start = (np.c_[rows, np.full(len(rows), offset)] for rows in (X, start))
    assert_array_equal(SOM(init=start).fit(X).labels_, plain.labels_)
    assert_array_equal(SOM(init=start).fit(sparse.csr_array(X)).labels_, plain.labels_)
    model = SOM(random_state=0).fit(X)
    assert (model.cluster_centers_[:, -1] == offset).all()
    assert model.topographic_error(X) < 0.08
    assert bosket.crosscheck(model, X[:200]).agree


def test_new_parameters_leave_the_fitted_map_alone():
    model = SOM((4, 6), random_state=0).fit(square(200))
    heights, positions = model.u_matrix_, model.positions_
    model.set_params(shape=(3, 3), topology="hexagonal")
    assert_array_equal(model.u_matrix_, heights)
    assert_array_equal(model.positions_, positions)


@pytest.mark.parametrize("offset", [0, 1e9])
def test_the_start_on_wide_sparse_rows(offset):
    random = np.random.default_rng(0)
    X = random.random((120, 400)) * (random.random((120, 400)) < 0.03)
    X[:, 7] += offset
    weights = random.integers(0, 3, len(X))
    ours, twin, dense = (
        cls((3, 4), n_epochs=0, random_state=0).fit(form(X), sample_weight=weights).cluster_centers_
        for cls, form in [
            (SOM, sparse.csr_array),
            (bosket.reference.SOM, sparse.csr_array),
            (SOM, np.array),
        ]
    )
    assert_array_equal(dense, twin)
    assert_allclose(ours, dense, rtol=0, atol=1e-13)
