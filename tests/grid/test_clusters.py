"""What STING and WaveCluster share: the grid, its defaults, weights and streams."""

import pickle

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage
from sklearn.datasets import make_circles, make_moons

import bosket
from bosket import STING, WaveCluster, _core, crosscheck
from bosket.metrics import adjusted_rand_score
from samples import awkward_tables, blobs, options, weights_for

both = pytest.mark.parametrize("method", [STING, WaveCluster])
SHARED = {"n_cells": [1, 3, 8, 50, 2**24], "min_cluster_size": [0, 5]}


def assert_found(model, labels, truth):
    kept = (labels >= 0) & (truth >= 0)
    assert model.n_clusters_ == truth.max() + 1
    assert kept.sum() >= 0.85 * (truth >= 0).sum()
    assert adjusted_rand_score(truth[kept], labels[kept]) > 0.99


def as_image(model, values):
    image = np.zeros([model.n_cells_] * model.cells_.shape[1])
    image[tuple(model.cells_.T)] = values
    return image


@settings(max_examples=60)
@given(
    awkward_tables(rows=(1, 120)), options(**SHARED, density=[0, 0.5], corners=[False]), st.data()
)
def test_sting_agrees_with_its_twin(table, params, data):
    weights = data.draw(weights_for(len(table[0])))
    model = STING(**params).fit(table[0], sample_weight=weights)
    report = crosscheck(model, table[0], sample_weight=weights)
    assume(report.agree is not None)  # an inconclusive example is replaced by another
    assert report.agree, report


@settings(max_examples=60)
@given(
    awkward_tables(rows=(1, 120), columns=(1, 2, 3, 5)),
    options(**SHARED, wavelet=["haar"], level=[0, 2, 3], threshold=[0.01, 0.3]),
    st.data(),
)
def test_wavecluster_agrees_with_its_twin(table, params, data):
    weights = data.draw(weights_for(len(table[0])))
    model = WaveCluster(**params).fit(table[0], sample_weight=weights)
    report = crosscheck(model, table[0], sample_weight=weights)
    assume(report.agree is not None)  # an inconclusive example is replaced by another
    assert report.agree, report


@pytest.mark.parametrize("n_cells", [4, 40], ids=["by array", "by hashing"])
def test_cells_are_numpys_histogram(n_cells):
    random = np.random.default_rng(0)
    X, weights = random.normal(size=(2000, 3)), random.random(2000)
    model = STING(n_cells).fit(X, sample_weight=weights)
    expected = np.histogramdd(X, n_cells, weights=weights)[0]
    assert_array_equal(as_image(model, model.cell_weights_), expected)


@pytest.mark.parametrize("dimensions", [1, 2, 3])
@both
def test_clusters_are_scipys_components(method, dimensions):
    X = np.random.default_rng(0).random((14**dimensions, dimensions))
    if method is STING:
        model, reach = STING(14, density=1.5 * len(X), corners=False), 1
    else:
        model, reach = WaveCluster(14, level=0, threshold=1.5), dimensions
    model.fit(X)
    touching = ndimage.generate_binary_structure(dimensions, reach)
    expected = ndimage.label(as_image(model, model.cell_weights_) >= 2, touching)[0]
    assert_array_equal(as_image(model, model.cell_labels_ + 1), expected)


@pytest.mark.parametrize("n", [1000, 50_000])
@pytest.mark.parametrize("noise", [0, 0.3, 3])
@both
def test_defaults_find_blobs_in_noise(method, noise, n):
    X, truth = blobs(n)
    background = np.random.default_rng(1).uniform(-8, 32, (int(noise * n), 2))
    model = method().fit(np.vstack([X, background]))
    assert_found(model, model.labels_[:n], truth)
    assert (model.labels_[n:] >= 0).sum() <= 0.15 * len(background)


@pytest.mark.parametrize(
    "change",
    [
        lambda X: X * [1e-9, 1e12],
        lambda X: X[:, :1],
        lambda X: np.c_[X, X[:, 0]],
        lambda X: np.round(X * 2),
        lambda X: np.c_[X, np.full(len(X), 7)],
        lambda X: np.r_[X[:-2], [[1e30, 0], [0, -1e5]]],
        lambda X: X + 1e5 * np.round(X / 12),
    ],
    ids=[
        "units",
        "one column",
        "equal columns",
        "rounded",
        "constant column",
        "outliers",
        "far apart",
    ],
)
@both
def test_defaults_find_blobs_in_awkward_tables(method, change):
    X, truth = blobs(6000)
    model = method().fit(change(X))
    assert_found(model, model.labels_, truth)


@both
def test_defaults_find_shapes_and_leave_uniform_rows_whole(method):
    X, truth = make_moons(3000, noise=0.06, random_state=0)
    model = method().fit(X)
    assert_found(model, model.labels_, truth)
    model.fit(np.random.default_rng(0).random((20_000, 2)))
    assert_found(model, model.labels_, np.zeros(20_000, int))


@pytest.mark.parametrize(
    ("X", "truth"),
    [
        make_moons(500, noise=0.05, random_state=0),
        make_circles(1000, noise=0.04, factor=0.5, random_state=0),
        blobs(300),
        blobs(30_000),
        (np.round(blobs(3000)[0]), blobs(3000)[1]),
    ],
    ids=["moons", "rings", "few rows", "many rows", "rounded"],
)
@both
def test_defaults_keep_the_rims_of_clusters(method, X, truth):
    assert adjusted_rand_score(truth, method().fit_predict(X)) > 0.96


@both
def test_many_cells_in_many_columns_are_refused(method):
    with pytest.raises(ValueError, match=r"20 coordinates.*20,000 cells"):
        method(6).fit(np.random.default_rng(0).random((21_000, 20)))


@pytest.mark.parametrize("unit", [1e-6, 0.1, 1e9])
@both
def test_the_unit_of_the_weights_does_not_matter(method, unit):
    X, _ = blobs(900)
    assert_array_equal(method().fit_predict(X, sample_weight=unit), method().fit_predict(X))


@both
def test_a_stream_gives_the_fit_even_beyond_the_box(method):
    X, _ = blobs(3000)
    X = X[np.argsort(X[:, 0])]
    weights = np.arange(3000) % 3
    params = {"n_cells": 20, "bounds": [(5, 15), (5, 15)]}
    whole, stream = method(**params).fit(X, sample_weight=weights), method(**params)
    for part in np.array_split(np.arange(3000), 7):
        stream = pickle.loads(pickle.dumps(stream))
        stream.partial_fit(X[part], sample_weight=weights[part])
    assert whole.n_clusters_ == 3
    assert_array_equal(stream.cell_weights_, whole.cell_weights_)
    assert_array_equal(stream.predict(X), whole.labels_)
    assert_array_equal(stream.labels_, whole.labels_[part])


@both
def test_a_stream_drops_no_row_silently(method):
    model = method().fit([[0, 1], [5, 1]])
    with pytest.raises(ValueError, match=r"Row 1 .* bounds"):
        model.partial_fit([[2, 1], [2, 3]])
    assert model.cell_weights_.sum() == 2


@both
@pytest.mark.parametrize("weighted", [False, True])
def test_a_short_sorted_stream_gives_the_grid_of_one_fit_when_it_has_doubled(method, weighted):
    X, _ = blobs(1500)
    X = X[np.argsort(X[:, 0])]
    weights = np.where(weighted & (np.arange(1500) >= 700), 3.0, 1.0)
    whole, stream = method().fit(X, sample_weight=weights), method()
    for part in np.split(np.arange(1500), [1, 3, 40, 700, 1100]):
        stream.partial_fit(X[part], sample_weight=weights[part] if part[0] >= 700 else None)
    assert whole.n_clusters_ == 3
    assert_array_equal(stream.bounds_.round(12), whole.bounds_.round(12))
    assert_array_equal(stream.cell_weights_, whole.cell_weights_)
    assert_array_equal(stream.labels_, whole.labels_[part])


@both
@pytest.mark.parametrize("is_sorted", [False, True])
def test_a_short_stream_counts_each_row_a_few_times(method, is_sorted, monkeypatch):
    X, group = blobs(12_000)
    order = np.argsort(X[:, 0]) if is_sorted else np.arange(len(X))
    occupancy, counted = method._occupancy, []

    def spy(model, rows, weights=None):
        counted.append(len(rows))
        return occupancy(model, rows, weights)

    monkeypatch.setattr(method, "_occupancy", spy)
    model = method()
    for part in np.split(order, 120):
        model.partial_fit(X[part])
    assert sum(counted) <= 4 * len(X)
    assert model.cell_weights_.sum() == len(X)
    assert adjusted_rand_score(group, model.predict(X)) > 0.95
    assert crosscheck(model, X[part]).facts
    assert all(fact.agree for fact in crosscheck(model, X[part]).facts)


@both
def test_a_short_stream_lays_the_grid_out_again_for_rows_that_it_cannot_reach(method):
    model = method().partial_fit([[0, 1], [5, 1], [3, 1]]).partial_fit([[2, 3]])
    assert model.bounds_.tolist() == [[0, 5], [1, 3]]


@both
@pytest.mark.parametrize("field", ["cell_weights_", "cell_labels_", "bounds_", "threshold_"])
def test_a_spoilt_grid_is_caught(method, field):
    X, _ = blobs(900)
    model = method().fit(X)
    setattr(model, field, getattr(model, field) + (1000 if field == "threshold_" else 1))
    assert crosscheck(model, X).agree is False


@both
def test_a_grid_of_many_dense_cells_is_checked_in_a_window(method):
    X = np.random.default_rng(0).random((30_000, 2))
    limit = {"density": 30_000} if method is STING else {"threshold": 1.0}
    report = crosscheck(method(150, **limit).fit(X), X, max_rows=300)
    assert all(fact.agree for fact in report.facts), report
    assert "that touch" in repr(report)


@both
@pytest.mark.parametrize("columns", [1, 2])
def test_a_long_sorted_stream_keeps_no_rows_and_finds_the_clusters(method, columns):
    group = np.arange(100_000) * 3 // 100_000
    X = np.random.default_rng(0).normal(12 * group[:, None], size=(len(group), columns))
    model = method()
    for part in np.array_split(np.argsort(X[:, 0]), 6):
        model.partial_fit(X[part])
    assert model._early_rows_ is None
    assert adjusted_rand_score(group, model.predict(X)) > 0.85  # the far tails are noise


@both
@pytest.mark.parametrize("scale", [1e-3, 100])
def test_a_stream_that_outgrows_the_cells_is_refused(method, scale):
    random = np.random.default_rng(0)
    model = method().partial_fit(random.uniform(size=(40_000, 2)))
    with pytest.raises(ValueError, match="Shuffle the stream, or set bounds"):
        model.partial_fit(5 + scale * random.uniform(size=(50_000, 2)))
    assert model.cell_weights_.sum() == 40_000


@both
def test_new_rows_in_empty_cells_are_noise(method):
    model = method().fit(blobs(900)[0])
    assert model.predict([[0, 0], [12, 6], [-1e100, 0], [1e6, 1e6]]).tolist() == [0, -1, -1, -1]
    assert model.predict([[1e100, 0]]).tolist() == [-1]


@pytest.mark.parametrize("bounds", [[0, 1], [(0, 1), (1, 1)], [(0, 1), (0, np.inf)], [(0, 1), 2]])
def test_bad_bounds_are_named(bounds):
    with pytest.raises(ValueError, match="bounds"):
        STING(bounds=bounds).fit(blobs(30)[0])


@pytest.mark.parametrize("level", [1, 2, 3])
@pytest.mark.parametrize(
    ("wavelet", "taps"), [("haar", [0, 1 / 2, 1 / 2]), ("cdf22", np.array([-1, 2, 6, 2, -1]) / 8)]
)
def test_the_transform_is_that_of_a_dense_image(wavelet, taps, level):
    model = WaveCluster(64, wavelet=wavelet, level=level, bounds=[(-20, 44)] * 2)
    image = as_image(model.fit(blobs(900)[0]), model.cell_weights_)
    for _ in range(level):
        image = ndimage.correlate(image, np.outer(taps, taps), mode="constant")[::2, ::2]
    assert_allclose(model.coefficients_, image[tuple(model.coarse_cells_.T)])


def test_a_cut_is_the_fit_at_that_level():
    """Three pairs of blobs. A cell of level 5 is wider than a pair's gap, so each pair joins."""
    centers = [(100 * pair + gap, 100 * pair) for pair in range(3) for gap in (0, 10)]
    X = np.random.default_rng(0).normal(np.tile(centers, (1000, 1)))
    model = WaveCluster(512).fit(X)
    cuts = [model.cut(X, level=level) for level in range(6)]
    for level, labels in enumerate(cuts):
        assert_array_equal(labels, WaveCluster(512, level=level).fit_predict(X))
    assert [cuts[level].max() + 1 for level in (1, 5)] == [6, 3]


def test_the_core_refuses_a_damaged_model():
    X, _ = blobs(90)
    for name, value in [("_axes", [0, 2]), ("n_cells_", 0), ("_clustered", np.zeros((3, 5), int))]:
        model = bosket.STING().fit(X)
        setattr(model, name, value)
        with pytest.raises(ValueError, match="Expected"):
            model.predict(X)
    with pytest.raises(ValueError, match="a cell for each row"):
        _core.summarize_cells(X, None, np.full(90, 1), np.ones(1))
