import gc
import pickle
import time

import dask
import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import bosket
from bosket import distributed
from bosket.distributed import _dbscan, _fragments
from bosket.distributed._cells import Cells
from partitioned import ragged, ragged_frame


def assert_same(rows, lazy=None, weights=None, **params):
    ours = distributed.DBSCAN(**params)
    ours.fit(
        da.from_array(rows, (len(rows) // 7, -1)) if lazy is None else lazy, sample_weight=weights
    )
    local = bosket.DBSCAN(**params).fit(rows, sample_weight=weights)
    names = ("labels_", "roles_", "core_sample_indices_", "components_")
    for name, found in zip(names, da.compute(*(getattr(ours, n) for n in names)), strict=True):
        assert_array_equal(found, getattr(local, name))
    assert ours.n_clusters_ == local.labels_.max() + 1
    return ours, local


@pytest.mark.parametrize(
    ("metric", "eps", "offset"),
    [("euclidean", 2, 0), ("sqeuclidean", 4, 1e12), ("manhattan", 3, 0), ("chebyshev", 2, -1e9)],
)
def test_a_lattice_full_of_ties_and_thin_bridges(metric, eps, offset):
    random = np.random.default_rng(eps)
    rows = random.integers(90, size=(1800, 2)) + offset
    weights = random.integers(3, size=len(rows)) if offset else None
    ours, _ = assert_same(rows, weights=weights, eps=eps, min_samples=5, metric=metric)
    assert len(ours.cell_sizes_) == 8
    assert ours.n_clusters_ > 10


def test_skewed_rows_give_balanced_cells(cluster):
    random = np.random.default_rng(0)
    rows = np.sort(random.normal(size=(6000, 1)), axis=0) ** 3 + random.normal(0, 0.05, (6000, 2))
    ours, _ = assert_same(rows, eps=0.005, min_samples=4)
    assert ours.cell_sizes_.max() < 1.4 * ours.cell_sizes_.mean() < len(rows) / 4


@pytest.mark.parametrize("metric", ["geographic", "haversine"])
def test_clusters_cross_the_date_line_and_the_pole(metric):
    random = np.random.default_rng(0)
    polar = np.c_[90 - abs(random.normal(0, 2, 700)), random.uniform(-180, 180, 700)]
    rows = np.vstack([polar, (random.normal([0, 180], 2, (700, 2)) + 180) % 360 - 180])
    rows, eps = (rows, 40_000) if metric == "geographic" else (np.radians(rows), 0.006)
    lazy = ragged_frame(pd.DataFrame(rows))
    ours, local = assert_same(rows, lazy, eps=eps, metric=metric)
    assert len(ours.cell_sizes_) > 3
    new = rows * 0.999
    assert_array_equal(distributed.predict(ours, ragged(new)).compute(), local.predict(new))
    assert_array_equal(ours.predict(new[:5]), local.predict(new[:5]))


def test_the_driver_hears_only_of_clusters_that_cross_a_cut(monkeypatch):
    heard, components = [], _fragments._components
    monkeypatch.setattr(_fragments, "_components", lambda n, p: heard.append(n) or components(n, p))
    monkeypatch.setattr(_dbscan, "_FRAGMENTS_FOR_EACH_TASK", 1000)
    rows = np.random.default_rng(0).uniform(size=(8000, 2))
    ours, _ = assert_same(rows, ragged(rows), eps=0.008, min_samples=1)
    assert 0 < heard[0] < ours.n_clusters_ / 5


@pytest.mark.parametrize("eps", [1e-9, np.inf])
def test_all_noise_and_one_cluster(eps):
    rows = np.random.default_rng(0).normal(size=(80, 3)).astype(np.float32)
    assert_same(rows, ragged(rows), eps=eps)


def test_a_heap_of_copies_is_set_apart_and_not_cut():
    points = np.vstack([np.zeros((7000, 2)), np.random.default_rng(0).uniform(-1, 1, (3000, 2))])
    _, cells, own = Cells.balanced(points, 16, 0.01).route(points, 0.01)
    assert own.sum() == len(points) > len(cells) / 1.1
    assert np.bincount(cells).max() < 7500


def test_refusals():
    rows = da.full((10, 2), 100.0, chunks=5)
    with pytest.raises(ValueError, match="metric must be one of"):
        distributed.DBSCAN(metric="jaccard").fit(rows)
    with pytest.raises(ValueError, match="beyond the pole"):
        distributed.DBSCAN(metric="geographic").fit(rows)


def test_lazy_results_outlive_the_model(cluster):
    rows = np.random.default_rng(0).normal(size=(2000, 2))
    lazy, local = da.from_array(rows, (500, 2)), bosket.DBSCAN(0.1).fit(rows)
    model = distributed.DBSCAN(0.1).fit(lazy)
    results = model.labels_, model.predict(lazy), model.components_
    del model
    gc.collect()
    time.sleep(0.5)  # for the client to tell the scheduler what it has dropped
    for found, expected in zip(results, [local.labels_] * 2 + [local.components_], strict=True):
        assert_array_equal(found.compute(), expected)


def test_a_pickle_needs_neither_the_data_nor_the_cluster(client):
    rows = np.random.default_rng(0).normal(size=(600, 2))
    with dask.config.set(scheduler=client.get), client.as_current():
        lazy = ragged(rows).map_blocks(lambda part: part)
        stored = pickle.dumps(distributed.DBSCAN(0.2).fit(lazy))
    model, local = pickle.loads(stored), bosket.DBSCAN(0.2).fit(rows)
    for name in ("labels_", "roles_", "core_sample_indices_", "components_"):
        assert_array_equal(getattr(model, name).compute(), getattr(local, name))
    assert_array_equal(model.predict(rows * 0.9), local.predict(rows * 0.9))
