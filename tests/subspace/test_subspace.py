import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from sklearn.datasets import make_blobs

import bosket
from bosket import CLIQUE, FIRES, PROCLUS, HiSC
from bosket.metrics import adjusted_rand_score
from bosket.subspace._cover import minimal_cover
from samples import awkward_tables, blobs, options

SUBSPACES = [(0, 1, 2), (2, 3, 4, 5), (6, 7, 8)]
UNTUNED = [CLIQUE(), PROCLUS(3, random_state=0), FIRES(), HiSC()]
each_method = pytest.mark.parametrize("model", UNTUNED, ids=lambda model: type(model).__name__)


def planted(n=1500, columns=12, seed=0, subspaces=SUBSPACES):
    random, group = np.random.default_rng(seed), np.arange(n) % len(subspaces)
    X = random.uniform(0, 100, (n, columns))
    for at, dims in enumerate(subspaces):
        X[np.ix_(group == at, dims)] = random.normal(
            15 + 30 * at, 1, (np.sum(group == at), len(dims))
        )
    return X, group


def flats():
    """A line within a plane, and a parallel plane."""
    random, group = np.random.default_rng(0), np.arange(900) % 3
    X = random.uniform(0, 10, (900, 3))
    X[:, 2], X[group == 0, 1] = np.where(group == 2, 8, 2), 5
    return random.normal(X, 0.001), group


def assert_agrees(model, X, *, drawn=False):
    """An inconclusive example that Hypothesis has drawn is replaced by another."""
    report = bosket.crosscheck(model.fit(X), X)
    if drawn:
        assume(report.agree is not None)
    assert report.agree, report


# What they find


@pytest.mark.parametrize("model", UNTUNED[:3], ids=str)
@pytest.mark.parametrize("unit", [1, 1e-9, 3e12])
def test_planted_subspaces_are_found_untuned(model, unit):
    X, group = planted()
    model.fit(X * unit)
    assert adjusted_rand_score(group, model.labels_) > 0.95
    assert sorted(cluster.dims for cluster in model.clusters_[:3]) == SUBSPACES


@each_method
def test_blobs_are_found_untuned_beside_a_constant_column(model):
    X, group = blobs(1500)
    assert adjusted_rand_score(group, model.fit_predict(np.c_[X, np.ones(1500)])) > 0.9


@pytest.mark.parametrize("model", [CLIQUE(), FIRES()], ids=str)
def test_uniform_rows_are_noise(model):
    X = np.random.default_rng(0).random((3000, 10))
    assert model.fit_predict(X).max() == model.predict(X).max() == -1


@pytest.mark.parametrize("law", ["standard_normal", "lognormal"])
@pytest.mark.parametrize("columns", [1, 6])
@pytest.mark.parametrize("model", [CLIQUE(), FIRES()], ids=str)
def test_the_middle_of_bell_shaped_columns_is_no_cluster(model, columns, law):
    X = getattr(np.random.default_rng(0), law)(size=(2000, columns))
    assert model.fit_predict(X).max() == -1


@pytest.mark.parametrize("model", UNTUNED[:3], ids=str)
def test_clusters_keep_their_edges_and_shed_the_background(model):
    X, group = planted(900)
    X[group == 1, 2:6] += 4  # onto the borders of CLIQUE's intervals
    X[:150], group[:150] = np.random.default_rng(1).uniform(0, 100, (150, 12)), -1
    assert adjusted_rand_score(group, model.fit_predict(X)) > 0.9


@pytest.mark.parametrize("model", [CLIQUE(), FIRES()], ids=str)
def test_rounding_neither_makes_nor_breaks_clusters(model):
    answers = np.random.default_rng(0).integers(1, 6, (2000, 8))
    assert model.fit_predict(answers).max() == -1
    X, group = planted()
    assert adjusted_rand_score(group, model.fit_predict(np.round(X / 6))) > 0.9


@pytest.mark.parametrize("model", [CLIQUE(), FIRES()], ids=str)
def test_a_far_outlier_stretches_no_column(model):
    X, group = planted()
    X[0] = 1e9
    assert adjusted_rand_score(group, model.fit_predict(X)) > 0.95


@pytest.mark.parametrize("model", [CLIQUE(), FIRES()], ids=str)
def test_blobs_that_coincide_in_one_column_stay_apart(model):
    X, group = make_blobs(600, centers=[[0, 0], [10, 0], [4, 10]], random_state=0)
    assert adjusted_rand_score(group, model.fit_predict(X)) > 0.9


@pytest.mark.parametrize("model", [CLIQUE(), FIRES()], ids=str)
def test_each_column_may_have_its_own_unit(model):
    X, _ = planted()
    assert_array_equal(model.fit_predict(X * 8.0 ** np.arange(12)), model.fit_predict(X))


@each_method
def test_a_far_row_is_noise(model):
    assert model.fit(blobs(600)[0]).predict([[1e3, -1e3], [1e140, 1e140]]).tolist() == [-1, -1]


@each_method
def test_a_label_is_a_place_in_the_clusters(model):
    X, _ = blobs(600)
    frame = pd.DataFrame(X, columns=["north", "east"])
    labels = model.fit_predict(frame)
    for label in range(labels.max() + 1):
        assert set(np.flatnonzero(labels == label)) <= set(model.clusters_[label].rows)
    for cluster in pickle.loads(pickle.dumps(model.clusters_)):
        assert cluster.columns == tuple(frame.columns[list(cluster.dims)])
        assert cluster.size == len(cluster.rows)
        boxes = [[frame[name].between(*box[name]) for name in box] for box in cluster.ranges]
        inside = np.flatnonzero(np.all(boxes, axis=1).any(axis=0))
        assert set(cluster.rows) <= set(inside)
        assert not isinstance(model, CLIQUE) or len(inside) == cluster.size
    assert "north, east" in repr(model.clusters_)


@each_method
def test_the_state_is_plain(model):
    def is_plain(value):
        if isinstance(value, list):
            return all(map(is_plain, value))
        if isinstance(value, np.ndarray):
            return value.dtype != object
        return type(value) in (int, float, bool, type(None))

    assert model.fit(blobs(300)[0]).clusters_
    assert [name for name, value in vars(model).items() if not is_plain(value)] == ["_schema_"]


def test_a_range_far_from_zero_keeps_its_digits():
    X = np.r_[np.arange(101.0), np.full(100, 25)][:, None] + 1.75e9
    assert CLIQUE(10, 0.2).fit(X).clusters_[0].description == "x0 in [1750000020, 1750000030]"


# CLIQUE


@settings(max_examples=60)
@given(
    awkward_tables(columns=(1, 2, 3, 5)),
    options(
        n_intervals=[2, 3, 7, 255],
        density_threshold=[0, 0.02, 0.1, 0.25],
        max_dims=[1, 3],
        prune=[True],
    ),
)
def test_clique_equals_its_twin(table, params):
    assert_agrees(CLIQUE(**params), table[0], drawn=True)


def test_clique_lists_every_projection_or_the_maximal_ones():
    model = CLIQUE(10, 0.2).fit(planted()[0])
    expected = [
        part for dims in SUBSPACES for q in range(1, 5) for part in itertools.combinations(dims, q)
    ]
    assert sorted(cluster.dims for cluster in model.clusters_) == sorted(expected)
    assert sorted(cluster.dims for cluster in model.maximal_clusters_) == SUBSPACES


def test_corners_do_not_connect_and_a_tie_is_not_dense():
    X = [[0, 0], [0, 0], [0, 0], [1, 1], [1, 1], [1, 1], [0, 1], [1, 0]]
    found = CLIQUE(2, 1 / 8).fit(X).clusters_
    assert [each.rows.tolist() for each in found if each.dims == (0, 1)] == [[0, 1, 2], [3, 4, 5]]


def test_pruning_drops_the_subspaces_that_cover_few_rows():
    X, _ = planted()
    full, pruned = (CLIQUE(10, 0.03, prune=prune).fit(X) for prune in (False, True))
    assert len(pruned.clusters_) < len(full.clusters_)
    assert_agrees(pruned, X)


def test_an_explosion_is_refused():
    X = np.repeat(np.arange(200.0)[:, None] % 2, 40, axis=1)
    with pytest.raises(ValueError, match=r"density_threshold.*max_dims"):
        CLIQUE(max_candidates=50_000).fit(X)
    assert CLIQUE(max_dims=2).fit_predict(X).max() == 1


@given(st.sets(st.tuples(*[st.integers(0, 2)] * 3), min_size=1))
def test_a_cover_is_exact_and_has_no_spare_box(units):
    boxes = [
        set(itertools.product(*(range(first, last + 1) for first, last in box)))
        for box in minimal_cover(sorted(units))
    ]
    assert set().union(*boxes) == units
    for box in boxes:
        assert set().union(*(other for other in boxes if other is not box)) != units


# PROCLUS


@settings(max_examples=60)
@given(
    awkward_tables(rows=(6, 120), columns=(2, 3, 9)),
    st.integers(1, 5),
    options(n_dims=[2], sample_size=[5, 40], outliers=[False]),
)
def test_proclus_equals_its_twin(table, k, params):
    assert_agrees(
        PROCLUS(k, n_init=2, max_no_improvement=3, random_state=0, **params), table[0], drawn=True
    )


@pytest.mark.parametrize("sample_size", [None, 10**6])
def test_proclus_equals_its_twin_on_many_blocks_of_float32(sample_size):
    model = PROCLUS(3, 10 / 3, n_init=1, max_no_improvement=3, sample_size=sample_size)
    X = planted(4500)[0].astype(np.float32)
    assert bosket.crosscheck(model.set_params(random_state=0), X, max_rows=4500).agree


def test_outliers_may_be_kept():
    X, _ = planted()
    X[0] = 400
    assert PROCLUS(3, random_state=1).fit(X[1:]).predict(X[:1]) == -1
    keeping = PROCLUS(3, random_state=1, outliers=False).fit(X[1:])
    assert_array_equal(keeping.predict(X), keeping.segmental_distances(X).argmin(axis=1))


@pytest.mark.parametrize(
    "model",
    [PROCLUS(2, 3), PROCLUS(11), PROCLUS(3, sample_size=2), FIRES(min_shared=12), HiSC(1, 11)],
    ids=str,
)
def test_parameters_that_do_not_fit_are_refused(model):
    with pytest.raises(ValueError, match=r"n_dims|n_clusters|n_neighbors"):
        model.fit(blobs(10)[0])


# FIRES


@settings(max_examples=60)
@given(
    awkward_tables(rows=(1, 200), columns=(1, 2, 5, 9)),
    options(
        min_samples=[2, 6], split_size=[0.3], n_neighbors=[1, 6], min_shared=[1], min_merges=[2]
    ),
)
def test_fires_equals_its_twin(table, params):
    model = FIRES(**params)
    assert_agrees(model, table[0], drawn=True)
    assert_array_equal(model.fit_predict(table[0]), model.predict(table[0]))


@pytest.mark.parametrize("split_size", [0.66, np.inf])
def test_fires_parts_two_clusters_that_share_a_base_cluster(split_size):
    X, group = planted()
    X[group == 1, 2] -= 30
    model = FIRES(split_size=split_size).fit(X)
    assert adjusted_rand_score(group, model.labels_) > 0.95
    sharing = sum(2 in cluster.dims for cluster in model.clusters_[:3])
    assert sharing == (2 if split_size < 1 else 1)
    assert_agrees(model, X)


def test_fires_finds_a_cluster_of_many_columns():
    X, group = planted(600, 80, subspaces=[tuple(range(70)), (75, 76, 77), (78, 79)])
    first = FIRES().fit(X).clusters_[0]
    assert first.dims == tuple(range(70))
    assert_array_equal(first.rows, np.flatnonzero(group == 0))


# HiSC


@settings(max_examples=50)
@given(
    awkward_tables(rows=(3, 120), columns=(1, 2, 5, 70)),
    st.sampled_from([None, 0.05, 1.0]),
    options(n_neighbors=[3], max_gap=[0, np.inf], min_cluster_size=[2]),
)
def test_hisc_equals_its_twin(table, alpha, params):
    X, unit = table
    assert_agrees(HiSC(alpha and alpha * unit**2, **params), X, drawn=True)


def test_hisc_equals_its_twin_on_many_blocks_with_ties():
    X = np.random.default_rng(0).integers(0, 2, (700, 70)).astype(np.float32)
    X[:, 5:66] = 0
    assert bosket.crosscheck(HiSC(0.3, 5), X).agree


@pytest.mark.parametrize("unit", [1, 1e-9, 3e12])
def test_hisc_finds_a_line_within_a_plane(unit):
    X, group = flats()
    model = HiSC().fit(X * unit)
    line, plane, other = (
        np.bincount(model.labels_[group == at] + 1).argmax() - 1 for at in range(3)
    )
    assert [model.clusters_[at].dims for at in (line, plane, other)] == [(1, 2), (2,), (2,)]
    assert model.parents_[[line, plane, other]].tolist() == [plane, -1, -1]
    assert_array_equal(model.clusters_[plane].rows, np.flatnonzero(group < 2))


# Stored state and analyses


def test_stored_columns_are_checked():
    X, _ = blobs(300)
    clique, rimmed, proclus = CLIQUE(10, 0.1).fit(X), CLIQUE().fit(X), PROCLUS(3).fit(X)
    clique._items += 1000
    rimmed._rimmed[0] += 1000
    proclus._subspaces = np.ones((3, 9), bool)
    for model in (clique, rimmed, proclus):
        with pytest.raises(ValueError, match="columns of the table"):
            model.predict(X)


@pytest.mark.parametrize("seed", range(4))
def test_outliers_hide_no_feature_from_proclus(seed):
    X, _ = planted(3000, 10, subspaces=[(0, 1, 2), (2, 7)])
    X[2000:] = np.random.default_rng(1).uniform(0, 100, (1000, 10))
    model = PROCLUS(2, random_state=seed).fit(X)
    assert sorted(cluster.dims for cluster in model.clusters_) == [(0, 1, 2), (2, 7)]


def test_select_k_and_stability_judge_proclus_in_its_subspaces():
    X = pd.DataFrame(planted(600)[0]).add_prefix("column ")
    choice = bosket.select_k(PROCLUS(random_state=0), X, range(2, 6), n_references=3)
    assert choice.k == 3
    assert bosket.stability(choice.best, X, n_runs=5).per_cluster.min() > 0.95
    noise = np.random.default_rng(0).random((600, 12))
    assert bosket.select_k(PROCLUS(random_state=0), noise, range(2, 6), n_references=3).k == 1


def test_recommend_offers_proclus_where_most_columns_are_irrelevant():
    X, group = planted(600, 20)
    X[:60], group[:60] = np.random.default_rng(1).uniform(0, 100, (60, 20)), -1
    advice = bosket.recommend(X)
    best = advice.best
    assert "no sign" not in str(advice)
    assert "FIRES" in advice.verdict
    assert isinstance(best[-1], PROCLUS)
    assert adjusted_rand_score(group[60:], best.fit_predict(X)[60:]) > 0.95
    plain = np.random.default_rng(0).normal(8 * group[:, None], size=(600, 10))
    assert "PROCLUS" not in bosket.recommend(plain).table["method"]


@pytest.mark.parametrize("law", ["random", "standard_normal", "lognormal"])
def test_recommend_does_not_offer_proclus_for_one_cloud(law):
    X = getattr(np.random.default_rng(0), law)(size=(300, 10))
    assert "PROCLUS" not in bosket.recommend(X).table["method"]
