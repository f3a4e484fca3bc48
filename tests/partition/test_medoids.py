import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits, load_iris
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score

import bosket
from bosket import CLARA, KMedoids
from samples import awkward_tables, blobs, haze, weights_for

METRICS = ["euclidean", "sqeuclidean", "manhattan", "chebyshev", "hamming", "jaccard"]
every_method = pytest.mark.parametrize("method", ["pam", "fasterpam"])
few_distinct = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
TEN = [(8, 7), (3, 7), (4, 9), (9, 6), (8, 5), (5, 8), (7, 3), (8, 4), (4, 5), (7, 5)]


def crosscheck_on(table, data, cls, **params):
    X, _ = table
    weights = data.draw(weights_for(len(X)))
    k = min(data.draw(st.integers(1, 5)), len(X) if weights is None else np.count_nonzero(weights))
    model = cls(k, metric=data.draw(st.sampled_from(METRICS)), random_state=0, **params)
    return bosket.crosscheck(model, X, sample_weight=weights)


@few_distinct
@given(awkward_tables(rows=(1, 150)), st.data())
def test_the_twin_makes_the_same_swaps(table, data):
    """The budgets keep every panel, one or two, and none."""
    report = crosscheck_on(
        table,
        data,
        KMedoids,
        method=data.draw(st.sampled_from(["pam", "fasterpam"])),
        init=data.draw(st.sampled_from(["build", "random"])),
        n_init=2,
        working_memory=data.draw(st.sampled_from([1024, 0.05, 0.025, 0])),
    )
    assert report.agree, report


@few_distinct
@given(awkward_tables(), st.data())
def test_the_twin_draws_the_same_samples(table, data):
    report = crosscheck_on(table, data, CLARA, sample_size=data.draw(st.integers(5, 40)), n_draws=3)
    assert report.agree, report


@every_method
@pytest.mark.parametrize(
    "params",
    [
        {"metric": "cosine"},
        {"metric": "geographic"},
        {"metric": "minkowski", "metric_params": {"p": 3}},
        {"metric": lambda a, b, power: abs(a - b).sum() ** power, "metric_params": {"power": 0.5}},
    ],
)
def test_other_metrics(method, params):
    report = bosket.crosscheck(KMedoids(4, method=method, **params), blobs(70)[0])
    assert report.agree, report


@every_method
def test_the_textbook_example(method):
    model = KMedoids(2, metric="manhattan", method=method, init=[8, 4], max_iter=0)
    assert model.fit(TEN).inertia_ == 20
    assert model.set_params(max_iter=300).fit(TEN).inertia_ == 18


def test_pam_finds_the_known_medoids_of_iris():
    model = KMedoids(3, method="pam").fit(load_iris().data)
    assert sorted(model.medoid_indices_) == [7, 78, 112]
    assert model.inertia_ == pytest.approx(98.131155)


@every_method
def test_no_swap_helps_on_rows_enough_for_several_blocks(method):
    X = haze(2300, columns=3)[0]
    between = cdist(X, X)
    model = KMedoids(5, method=method, random_state=0).fit(X)
    for out in range(5):
        rest = between[:, np.delete(model.medoid_indices_, out)].min(axis=1, keepdims=True)
        assert np.minimum(between, rest).sum(axis=0).min() == pytest.approx(
            model.inertia_, rel=1e-13
        )
    before = model.medoid_indices_
    assert_array_equal(model.set_params(working_memory=8).fit(X).medoid_indices_, before)


@every_method
@few_distinct
@pytest.mark.parametrize("clusters", [4, 20, 30])
def test_copies_share_a_row_of_the_matrix(method, clusters):
    X = haze(24, columns=9)[0][np.random.default_rng(0).integers(24, size=110)]
    model = KMedoids(clusters, method=method, init="random", n_init=2, random_state=0)
    report = bosket.crosscheck(model, X, sample_weight=np.arange(110) % 3, max_rows=110)
    assert report.agree, report


def test_more_medoids_than_a_tile_has_columns():
    report = bosket.crosscheck(KMedoids(70, n_init=1), haze(110, columns=3)[0], max_rows=110)
    assert report.agree, report


@pytest.mark.parametrize("cls", [KMedoids, CLARA])
def test_a_precomputed_matrix_gives_the_result_of_its_metric(cls):
    X = load_digits().data[:600]
    between = cdist(X, X, "cityblock")
    direct = cls(6, metric="manhattan", random_state=0).fit(X)
    given = cls(6, metric="precomputed", random_state=0).fit(between.astype(np.float32))
    assert_array_equal(given.medoid_indices_, direct.medoid_indices_)
    assert_array_equal(given.predict(between[:9]), direct.labels_[:9])
    assert_array_equal(given.transform(between[:9]), between[:9, direct.medoid_indices_])
    assert given.score(between) == direct.score(X) == -direct.inertia_
    with pytest.raises(TypeError, match="sparse"):
        given.fit(sparse.csr_array(between))


def test_a_matrix_that_is_symmetric_only_to_rounding():
    X = np.r_[np.random.default_rng(0).random(139) * 1e-7, 1][:, None]
    between = cdist(X, X) + np.triu(np.random.default_rng(1).random((140, 140)) * 1e-7, 1)
    report = bosket.crosscheck(KMedoids(4, metric="precomputed"), between)
    assert report.agree, report


@every_method
def test_from_one_start_an_integer_weight_equals_repeating_the_row(method):
    X = load_digits().data[:200]
    weights = np.arange(200) % 4
    start = np.array([1, 2, 3, 5, 6])
    weighted = KMedoids(5, method=method, init=start).fit(X, sample_weight=weights)
    repeated = KMedoids(5, method=method, init=weights.cumsum()[start] - 1).fit(
        X.repeat(weights, axis=0)
    )
    assert_array_equal(weighted.cluster_centers_, repeated.cluster_centers_)
    assert_allclose(weighted.inertia_, repeated.inertia_)


def test_sorted_rows_take_few_passes():
    assert KMedoids(2, random_state=0).fit(np.arange(3000.0)[:, None]).n_iter_ < 10


def test_clara_on_all_rows_is_pam():
    X = load_digits().data[:700]
    expected = KMedoids(10, method="pam").fit(X)
    assert_array_equal(CLARA(10, sample_size=700).fit(X).medoid_indices_, expected.medoid_indices_)
    assert CLARA(10, sample_size=300, random_state=0).fit(X).inertia_ < 1.03 * expected.inertia_


def test_clara_on_many_rows():
    X, group = blobs(300_000)
    model = CLARA(3, random_state=0).fit(X)
    assert adjusted_rand_score(group, model.labels_) == 1
    assert model.inertia_ == pytest.approx(cdist(X, X[model.medoid_indices_]).min(axis=1).sum())


def test_clara_does_not_miss_a_heavy_row():
    X, weights = blobs(30_000)[0], np.ones(30_000)
    X[777], weights[777] = (100, 100), 5000
    assert 777 in CLARA(4, n_draws=1, random_state=0).fit(X, sample_weight=weights).medoid_indices_


def test_warnings():
    with pytest.warns(ConvergenceWarning, match="2 of the 3 clusters"):
        KMedoids(3).fit([[0], [0], [1], [1]])
    with pytest.warns(ConvergenceWarning, match="max_iter=1"):
        KMedoids(3, init=[0, 3, 6], max_iter=1).fit(blobs(60)[0])


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (KMedoids(2, init=[1]), "2 sample indices"),
        (KMedoids(2, init=[[8, 7], [3, 7]]), "2 sample indices"),
        (KMedoids(2, init=[1, 1]), "distinct"),
        (KMedoids(2, init=[1, 10]), "0 to 9"),
        (KMedoids(2, init=[1, 0]), "row 0, whose sample_weight"),
        (KMedoids(10), "n_samples=9, of positive sample_weight"),
        (KMedoids(2, metric=lambda a, b: np.inf), "not finite"),
        (CLARA(3, sample_size=2), "sample_size=2"),
    ],
)
def test_refusals(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(TEN, sample_weight=np.arange(10))


@pytest.mark.parametrize("cls", [KMedoids, bosket.reference.KMedoids])
def test_pam_breaks_ties_as_r_does(cls):
    assert cls(1, method="pam").fit([[0], [1], [2], [3]]).medoid_indices_.tolist() == [2]
    # Row 2 may replace either medoid, and the lower row goes, whatever its slot.
    model = cls(2, method="pam", init=[1, 0]).fit([[0], [1], [9]])
    assert model.medoid_indices_.tolist() == [1, 2]


def birds():
    """Three kinds, of which the first two share an island. Rows 0 and 2 have only their island."""
    random, kind = np.random.default_rng(0), np.arange(90) % 3
    table = pd.DataFrame(random.normal(10.0 * kind[:, None], 2, (90, 3)), columns=list("abc"))
    table.loc[[0, 2]] = np.nan
    return table.assign(island=np.where(kind < 2, "Dream", "Biscoe")), kind


@pytest.mark.parametrize("package", [bosket, bosket.reference])
@pytest.mark.parametrize(
    ("name", "params"), [("KMedoids", {}), ("KMedoids", {"method": "pam"}), ("CLARA", {})]
)
def test_a_nearly_empty_row_is_no_medoid(package, name, params):
    X, kind = birds()
    model = getattr(package, name)(3, metric="gower", random_state=0, **params).fit(X)
    complete = KMedoids(3, metric="gower", method="pam").fit(X.dropna())
    assert sorted(model.medoid_indices_) == sorted(X.dropna().index[complete.medoid_indices_])
    assert adjusted_rand_score(kind[1:], model.labels_[1:]) == 1
    assert_array_equal(model.predict(X), model.labels_)


def test_crosscheck_and_select_k_leave_nearly_empty_rows_out_too():
    X, _ = birds()
    model = KMedoids(3, metric="gower", random_state=0).fit(X)
    assert bosket.crosscheck(model, X).agree
    choice = bosket.select_k(model, X, [3], n_references=0)
    silhouette = bosket.metrics.silhouette_score(X, model.labels_, metric="gower")
    assert_allclose(choice.table["silhouette"], [silhouette])


def test_a_nearly_empty_row_that_init_names_stays():
    model = KMedoids(2, metric="gower", init=[0, 2], max_iter=0).fit(birds()[0])
    assert model.medoid_indices_.tolist() == [0, 2]


def test_a_segment_that_skipped_most_questions_has_its_own_medoid():
    X, kind = birds()
    X = X[3:].copy()
    X.loc[kind[3:] == 2, ["a", "b", "c"]] = np.nan
    model = KMedoids(3, metric="gower", random_state=0).fit(X)
    assert sorted(kind[3:][model.medoid_indices_]) == [0, 1, 2]


def test_a_few_gaps_leave_the_medoids_those_of_the_matrix():
    X, _ = birds()
    X = X.dropna().mask(np.eye(4, dtype=bool)[np.arange(88) % 4] & [True, True, True, False])
    D = bosket.metrics.pairwise_distances(X, metric="gower")
    assert_array_equal(
        KMedoids(3, metric="gower", method="pam").fit(X).medoid_indices_,
        KMedoids(3, metric="precomputed", method="pam").fit(D).medoid_indices_,
    )
