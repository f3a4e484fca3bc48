"""k-means and mixtures."""

import pickle

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning

import bosket
from bosket import distributed
from bosket.distributed import _graph, _observations
from bosket.distributed._blocks import Block, Blocks, Kept
from bosket.metrics import adjusted_rand_score
from partitioned import blobs, ragged, ragged_frame

X, GROUPS = blobs()
WEIGHTS = np.random.default_rng(1).integers(4, size=len(X)) * (np.arange(len(X)) > 200)


@pytest.fixture(params=[False, True], ids=["read anew", "kept"])
def either_way(request, monkeypatch):
    monkeypatch.setattr(_graph, "has_room", lambda _: request.param)


def assert_same_kmeans(X, weights=None, **params):
    ours = distributed.KMeans(**params).fit(ragged(X), sample_weight=weights)
    local = bosket.KMeans(**params).fit(X, sample_weight=weights)
    assert_array_equal(ours.cluster_centers_, local.cluster_centers_)
    assert_array_equal(ours.labels_.compute(), local.labels_)
    assert ours.n_iter_ == local.n_iter_
    assert ours.inertia_ == pytest.approx(local.inertia_, rel=1e-12)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.usefixtures("either_way")
def test_kmeans_takes_the_steps_of_one_machine(metric, weights):
    assert_same_kmeans(X, weights, n_clusters=6, init=X[::200], metric=metric, tol=1e-3)


@pytest.mark.parametrize("rows", [X + 1e9, X.astype(np.float32), X.astype(int)])
@pytest.mark.usefixtures("either_way")
def test_kmeans_on_offsets_and_other_types(rows):
    assert_same_kmeans(rows, n_clusters=4, init=rows[::300], max_iter=5)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("seed", range(8))
@pytest.mark.usefixtures("either_way")
def test_empty_clusters_take_the_same_rows(seed):
    random = np.random.default_rng(seed)
    rows, weights = random.integers(1, 5, size=(60, 2)) * 1.0, random.integers(3, size=60)
    init = np.vstack([rows[: seed % 4 + 1], random.normal(-50, 1, (2 * seed + 1, 2))])
    metric = "cosine" if seed == 2 else "euclidean"
    assert_same_kmeans(rows, weights, n_clusters=len(init), init=init, max_iter=3, metric=metric)


@pytest.mark.usefixtures("either_way")
def test_a_cluster_that_empties_at_a_later_step():
    """The middle centre takes 10.5 and 19.5, and loses both once the outer ones have moved."""
    rows = np.repeat(np.c_[[9, 9, 9, 10.5, 19.5, 21, 21, 21.5]], 8, axis=0)
    assert_same_kmeans(rows, n_clusters=3, init=np.c_[[5, 15, 25.0]], tol=0)


@pytest.mark.usefixtures("either_way")
def test_large_centres_move_in_a_task_of_their_own():
    rows = np.random.default_rng(0).normal(size=(300, 900))
    init = np.vstack([rows[:9], np.full(900, 50)])
    assert_same_kmeans(rows, n_clusters=10, init=init, max_iter=7, tol=0)


def test_totals_that_halt_a_chain_of_steps_count_each_row_once(monkeypatch):
    monkeypatch.setattr(_graph, "has_room", lambda _: True)
    model, start = distributed.KMeans(2), np.c_[[0, 1e3]]
    blocks = Blocks.read(da.from_array(np.c_[np.arange(20.0)], chunks=2), None, model).kept(0)
    run = _observations.BlockObservations(blocks, model._loss)._advance(
        _observations.Run(start), start, 5, 0
    )
    packed, _ = run.with_empty.__getstate__()
    assert packed[:, 0].tolist() == [20, 0]


def test_kept_bounds_serve_several_starts(monkeypatch):
    model = distributed.KMeans(70, init="random", n_init=3, max_iter=5, random_state=0)
    centers, inertia = model.fit(ragged(X)).cluster_centers_, model.inertia_
    monkeypatch.setattr(_graph, "has_room", lambda _: True)
    assert_array_equal(model.fit(ragged(X)).cluster_centers_, centers)
    assert model.inertia_ == inertia


def test_a_kept_block_travels_without_its_notes():
    kept = Kept(Block(X, WEIGHTS, 7), 100)
    kept.block.notes["bounds"] = lambda: None
    moved = pickle.loads(pickle.dumps(kept))
    assert_array_equal(moved.block.weights, WEIGHTS)
    assert (moved.block.first, moved.block.notes) == (7, {})


def test_the_parallel_start_finds_small_far_clusters_whatever_the_partitions():
    rows, groups = blobs(3000, 8, 25)
    rows[:3] += 500
    groups[:3] = 25
    model = distributed.KMeans(26, init="k-means||", random_state=0)
    centers = model.fit(ragged(rows)).cluster_centers_
    assert adjusted_rand_score(groups, model.labels_.compute()) == 1
    assert_array_equal(model.fit(da.from_array(rows, (1100, 3))).cluster_centers_, centers)


@pytest.mark.parametrize("init", ["k-means++", "random"])
def test_starts_pass_over_rows_without_weight_and_survive_few_distinct_rows(init):
    rows = np.repeat([[0.0], [1], [1000]], 10, axis=0)
    model = distributed.KMeans(4, init=init, n_init=1, random_state=0)
    with pytest.warns(ConvergenceWarning, match="Only 2 of"):
        model.fit(ragged(rows), sample_weight=da.from_array(rows[:, 0] < 2, 7))
    assert set(model.cluster_centers_.ravel()) == {0, 1}


def assert_same_mixture(ours, local):
    for name in ("weights_", "means_", "covariances_", "lower_bounds_", "noise_weight_"):
        assert_allclose(getattr(ours, name), getattr(local, name), rtol=1e-7, atol=1e-9)
    assert_array_equal(ours.labels_.compute(), local.labels_)


@pytest.mark.parametrize("kind", ["full", "tied", "diag", "spherical"])
def test_em_takes_the_steps_of_one_machine(kind):
    params = {"covariance_type": kind, "init_params": "random", "means_init": X[300::300] + 1}
    ours = distributed.GaussianMixture(3, random_state=0, **params)
    local = bosket.GaussianMixture(3, random_state=0, **params).fit(X, sample_weight=WEIGHTS)
    assert_same_mixture(ours.fit(ragged(X), sample_weight=ragged(WEIGHTS)), local)
    assert ours.bic(ragged(X), WEIGHTS) == pytest.approx(local.bic(X, WEIGHTS))
    assert ours.score(X) == pytest.approx(local.score(X))


def test_a_mixture_with_noise_and_a_warm_start():
    rows = np.vstack([X, np.random.default_rng(2).uniform(-40, 40, (100, 3))])
    params = {"noise": True, "init_params": "random", "random_state": 0, "warm_start": True}
    ours = distributed.GaussianMixture(5, **params).fit(da.from_array(rows, 700))
    local = bosket.GaussianMixture(5, **params).fit(rows)
    assert_array_equal(ours.noise_box_, local.noise_box_)
    assert_same_mixture(ours, local)
    local = ours.to_local().fit(rows[::2])
    assert_same_mixture(ours.fit(ragged(rows[::2])), local)


def test_a_mixture_chooses_its_components():
    rows = np.random.default_rng(0).normal(np.repeat([[0, 0], [9, 0], [0, 9]], 100, axis=0))
    model = distributed.GaussianMixture("auto", tol=0.05, random_state=0)
    model.fit(da.from_array(rows, 150), sample_weight=1 / 300)
    assert model.n_components_ == 3
    assert model.candidates_["bic"][2] == pytest.approx(model.bic(rows))


def test_a_collapse_names_its_column():
    frame = pd.DataFrame({"height": X[:, 0], "age": 1.0})
    with pytest.raises(ValueError, match="column 'age' is constant"):
        distributed.GaussianMixture(reg_covar=0).fit(ragged_frame(frame))


@pytest.mark.parametrize("name", ["KMeans", "GaussianMixture"])
def test_a_frame_on_a_cluster_gives_an_ordinary_model(name, cluster):
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    lazy = ragged_frame(frame, verify_meta=True)
    model = getattr(distributed, name)(5, random_state=0).fit(lazy)
    local = model.to_local()
    assert type(local) is getattr(bosket, name)
    assert b"dask" not in pickle.dumps(local)
    assert_array_equal(lazy.assign(label=model.labels_).label.compute(), local.predict(frame))
    assert adjusted_rand_score(GROUPS, model.predict(frame)) > 0.99
    assert model.score(lazy) == pytest.approx(local.score(frame))


@pytest.mark.parametrize(
    ("rows", "weights", "message"),
    [
        (np.where(X[700, 1] == X, np.nan, X), None, r"(?s)NaN in row 100, column 1.*partition 5"),
        (X[:0], None, "no rows"),
        (X[:3], None, "n_samples=3 should be >= n_clusters=8"),
        (X * 1e-170, None, "too small"),
        (X[:, 0], None, "two dimensions"),
        (X, WEIGHTS[1:], "sample_weight has 1,199 rows"),
        (X, WEIGHTS[:10], "sample_weight has 10 rows"),
        (X, -WEIGHTS, "not negative"),
        (X, 0 * WEIGHTS, "zero in every row"),
    ],
)
def test_bad_input_is_named_and_leaves_no_model(rows, weights, message):
    model = distributed.KMeans()
    with pytest.raises(ValueError, match=message):
        model.fit(ragged(rows), sample_weight=weights)
    assert not hasattr(model, "n_features_in_")


def test_rows_of_zeros_have_no_direction_in_any_partition():
    X = np.r_[np.zeros((30, 3)), blobs(90)[0] + 5]
    X[50] = 0
    settings = {"init": X[30:33], "metric": "cosine"}
    local = bosket.KMeans(3, **settings).fit(X)
    spread = distributed.KMeans(3, **settings).fit(da.from_array(X, (30, 3)))
    assert_allclose(spread.cluster_centers_, local.cluster_centers_)
    assert_array_equal(spread.labels_.compute(), local.labels_)


def test_the_meaning_of_weights_is_decided_once_for_all_partitions():
    X, weights = blobs(90)[0], np.r_[np.full(60, 200.0), np.full(30, 0.5)]
    spread = distributed.GaussianMixture(3, random_state=0).fit(rows := da.from_array(X, (30, 3)))
    assert spread.bic(rows, weights) == pytest.approx(spread.to_local().bic(X, weights))
    with pytest.raises(ValueError, match="weight_type"):
        spread.bic(rows, np.ceil(weights))


def test_a_mixture_finds_clusters_in_a_column_of_small_numbers():
    random, group = np.random.default_rng(0), np.arange(600) % 3
    rows = np.c_[random.normal(size=600), random.normal(12 * np.eye(3)[group]) * 1e-5]
    model = distributed.GaussianMixture(3, random_state=0).fit(da.from_array(rows, chunks=(250, 4)))
    assert bosket.metrics.adjusted_rand_score(group, model.labels_.compute()) == 1


def test_a_mixture_takes_mclusts_models_and_scales_but_no_search_or_gaps():
    X = np.c_[blobs(300)[0][:, :2], np.arange(300) % 5]
    params = {"covariance_type": "VVE", "means_init": X[:3], "weights_init": [1 / 3] * 3}
    params["precisions_init"] = [np.eye(3)] * 3
    ours = bosket.distributed.GaussianMixture(3, **params).fit(da.from_array(X, chunks=(70, 3)))
    local = bosket.GaussianMixture(3, **params).fit(X)
    np.testing.assert_allclose(ours.covariances_, local.covariances_, atol=1e-9)
    with pytest.raises(ValueError, match="covariance_type='auto' does not run on Dask"):
        bosket.distributed.GaussianMixture(covariance_type="auto").fit(da.from_array(X))
    X[4, 1] = np.nan
    with pytest.raises(ValueError, match="missing"):
        bosket.distributed.GaussianMixture().fit(da.from_array(X))
