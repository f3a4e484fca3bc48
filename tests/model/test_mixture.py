import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats
from sklearn import mixture
from sklearn.datasets import load_iris, load_wine, make_blobs
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score
from threadpoolctl import threadpool_limits

import bosket
from bosket import GaussianMixture
from samples import blobs, weights_for

KINDS = ["full", "tied", "diag", "spherical"]
STARTS = ["kmeans", "k-means++", "random", "random_from_data"]
every_kind = pytest.mark.parametrize("kind", KINDS)
both_sides = pytest.mark.parametrize("cls", [GaussianMixture, bosket.reference.GaussianMixture])
unconverged = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def start_for(X, kind, k=3):
    precisions = 1 / X.var(axis=0)
    return {
        "weights_init": np.full(k, 1 / k),
        "means_init": X[:: len(X) // k][:k],
        "precisions_init": {
            "full": np.tile(np.linalg.inv(np.cov(X.T)), (k, 1, 1)),
            "tied": np.diag(precisions),
            "diag": np.tile(precisions, (k, 1)),
            "spherical": np.full(k, precisions.min()),
        }[kind],
    }


def blobs_in_noise(seed=0):
    X, group = blobs(600)
    scatter = np.random.default_rng(seed).uniform(-30, 50, (300, 2))
    return np.vstack([X, scatter]), np.r_[group, np.full(300, -1)]


@every_kind
@pytest.mark.parametrize("load", [load_iris, load_wine])
def test_the_same_start_gives_scikit_learns_fit(load, kind):
    X = load().data
    params = {"covariance_type": kind, "random_state": 0, **start_for(X, kind)}
    ours, theirs = GaussianMixture(3, **params).fit(X), mixture.GaussianMixture(3, **params).fit(X)
    assert (ours.n_iter_, ours.converged_) == (theirs.n_iter_, True)
    fitted = ("weights_", "means_", "covariances_", "precisions_", "precisions_cholesky_")
    for name in (*fitted, "lower_bounds_"):
        assert_allclose(getattr(ours, name), getattr(theirs, name), rtol=1e-6, err_msg=name)
    for name in ("predict", "predict_proba", "score_samples", "score", "bic", "aic"):
        assert_allclose(getattr(ours, name)(X), getattr(theirs, name)(X), atol=1e-8, err_msg=name)


@unconverged
@given(st.data())
def test_the_twin_agrees(data):
    """The columns reach each kernel and each of its remainders, and the rows each block's."""
    random = np.random.default_rng(data.draw(st.integers(0, 2**32)))
    n = data.draw(st.sampled_from([100, 255, 256, 257, 700]))
    d = data.draw(st.sampled_from([1, 2, 3, 4, 5, 6, 7, 8, 9, 17, 26]))
    unit = data.draw(st.sampled_from([1, 1e-100, 1e100]))
    X = unit * random.normal(
        random.integers(0, 3, (n, 1)) * data.draw(st.sampled_from([1, 30])), 1, (n, d)
    )
    model = GaussianMixture(
        data.draw(st.integers(1, 4)),
        covariance_type=data.draw(st.sampled_from(KINDS)),
        init_params=data.draw(st.sampled_from(STARTS)),
        noise=data.draw(st.booleans()),
        reg_covar=0.05 * unit**2,
        max_iter=data.draw(st.integers(0, 6)),
        random_state=0,
    )
    X = X.astype(np.float32) if unit == 1 and data.draw(st.booleans()) else X
    report = bosket.crosscheck(model, X, sample_weight=data.draw(weights_for(n)))
    assert report.agree, report


def test_more_columns_than_a_band_of_the_factorisation():
    random = np.random.default_rng(0)
    X = random.normal(size=(600, 150)) @ random.normal(np.eye(150), 0.05)
    model = GaussianMixture(reg_covar=0).fit(X)
    assert_allclose(model.precisions_[0] @ np.cov(X.T, bias=True), np.eye(150), atol=1e-10)
    assert bosket.crosscheck(model, X).agree
    X[:, 140] = X[:, 3] - X[:, 70]
    with pytest.raises(ValueError, match="column 140"):
        model.fit(X)


@unconverged
@pytest.mark.parametrize("kind", ["full", "tied"])
@pytest.mark.parametrize(("columns", "components"), [(40, 3), (130, 8)])
def test_threads_that_share_large_gaussians_leave_no_trace(kind, columns, components):
    X = make_blobs(600, columns, centers=components, random_state=0)[0]
    params = {"covariance_type": kind, "reg_covar": 0.1, "max_iter": 2, "random_state": 0}
    model = GaussianMixture(components, **params)
    assert bosket.crosscheck(model, X).agree
    with threadpool_limits(3):
        shared = model.fit(X).covariances_
    assert_array_equal(model.set_params(n_jobs=1).fit(X).covariances_, shared)


def test_probabilities_keep_their_digits_down_to_underflow():
    model = GaussianMixture(
        2,
        max_iter=0,
        weights_init=[0.5, 0.5],
        means_init=[[-1], [1]],
        precisions_init=[[[1]], [[1]]],
    )
    x = np.r_[np.arange(-8192, 8192) / 2048, np.arange(340)]  # their squares are exact
    model.fit(x[:, None])
    assert_allclose(model.predict_proba(x[:, None])[:, 0], special.expit(-2 * x), rtol=2e-11)
    near = x[abs(x) <= 4]
    assert_allclose(model.predict_proba(near[:, None])[:, 0], special.expit(-2 * near), rtol=1e-14)
    expected = np.logaddexp(stats.norm.logpdf(x, -1), stats.norm.logpdf(x, 1)) - np.log(2)
    assert_allclose(model.score_samples(x[:, None]), expected, rtol=2e-15)


@unconverged
@every_kind
@pytest.mark.parametrize("noise", [False, True])
def test_without_a_ridge_the_likelihood_never_falls(kind, noise):
    model = GaussianMixture(
        3, covariance_type=kind, reg_covar=0, tol=0, max_iter=200, noise=noise, random_state=0
    )
    history = model.fit(load_iris().data).lower_bounds_
    assert len(history) == 200
    assert np.diff(history).min() > -1e-13
    assert history[-1] > history[0]


@every_kind
def test_an_integer_weight_equals_repeating_the_row(kind):
    X = load_iris().data
    weights = np.arange(len(X)) % 4
    repeated = X.repeat(weights, axis=0)
    model = GaussianMixture(3, covariance_type=kind, **start_for(X, kind))
    expected = [model.fit(repeated).covariances_, model.bic(repeated), model.score(repeated)]
    model.fit(X, sample_weight=weights)
    found = [model.covariances_, model.bic(X, weights), model.score(X, sample_weight=weights)]
    for ours, theirs in zip(found, expected, strict=True):
        assert_allclose(ours, theirs, rtol=1e-10)


@unconverged
@pytest.mark.parametrize("kind", ["full", "diag"])
@pytest.mark.parametrize("columns", [2, 5])
def test_a_far_start_costs_the_covariance_no_digits(kind, columns):
    X = np.random.default_rng(0).normal(1.75e9, 1, (500, columns))
    model = GaussianMixture(
        covariance_type=kind, means_init=np.zeros((1, columns)), max_iter=1, reg_covar=0
    )
    expected = np.cov((X - X[0]).T, bias=True)
    assert_allclose(
        model.fit(X).covariances_[0],
        expected if kind == "full" else expected.diagonal(),
        atol=1e-13,
    )


@every_kind
def test_noise_takes_the_scattered_rows(kind):
    X, group = blobs_in_noise()
    for seed in range(5):
        model = GaussianMixture(3, covariance_type=kind, noise=True, random_state=seed).fit(X)
        assert adjusted_rand_score(group, model.labels_) > 0.95
    assert model.noise_weight_ == pytest.approx(1 / 3, abs=0.02)
    assert model.weights_.sum() + model.noise_weight_ == pytest.approx(1)
    assert_array_equal(model.predict_proba(X).argmax(axis=1), model.labels_ % 4)
    uniform = np.log(model.noise_weight_ / np.ptp(X, axis=0).prod())
    assert model.score_samples([[1e9, 1e9]]) == pytest.approx(uniform)
    assert model.bic(X) - model.aic(X) == pytest.approx(
        (mixture.GaussianMixture(3, covariance_type=kind).fit(X)._n_parameters() + 2)
        * (np.log(900) - 2)
    )


def test_the_noise_gets_what_the_starting_weights_leave():
    model = GaussianMixture(2, noise=True, weights_init=[0.5, 0.3], max_iter=0).fit(blobs(60)[0])
    assert model.noise_weight_ == pytest.approx(0.2)


@pytest.mark.parametrize("count", [1, 4, 13])
def test_auto_finds_the_number_of_blobs(count):
    X = np.random.default_rng(0).normal(40 * np.eye(13)[np.arange(1300) % count])
    model = GaussianMixture("auto", covariance_type="diag", random_state=0).fit(X)
    table = model.candidates_
    assert model.n_components_ == len(model.means_) == count
    assert table["n_components"].tolist() == list(range(1, max(10, count + 1) + 1))
    assert table["note"][count - 1] == "chosen"
    assert table["bic"][count - 1] == pytest.approx(model.bic(X))
    assert not hasattr(model.set_params(n_components=2).fit(X), "candidates_")


def test_auto_passes_over_components_that_only_the_ridge_holds_up():
    X = np.random.default_rng(0).normal(size=(12, 3))
    model = GaussianMixture("auto", random_state=0).fit(X)
    assert model.candidates_["bic"].min() < model.bic(X)
    assert model.n_components_ <= 3
    assert "collapsed" in model.set_params(reg_covar=0).fit(X).candidates_["note"]


@unconverged
def test_warm_start_goes_on_where_the_last_fit_stopped():
    X = load_iris().data
    model = GaussianMixture(3, max_iter=4, tol=0, warm_start=True, noise=True, random_state=0)
    whole = GaussianMixture(3, max_iter=8, tol=0, noise=True, random_state=0)
    assert_array_equal(model.fit(X).fit(X).covariances_, whole.fit(X).covariances_)
    with pytest.raises(ValueError, match="warm_start"):
        model.set_params(n_components=2).fit(X)


@every_kind
def test_samples_follow_the_mixture(kind):
    model = GaussianMixture(3, covariance_type=kind, noise=True, random_state=0)
    X, labels = model.fit(blobs_in_noise()[0] @ [[1, 0.5], [0, 1]]).sample(60_000)
    assert np.mean(labels == -1) == pytest.approx(model.noise_weight_, abs=0.01)
    assert_allclose(
        [X[labels < 0].min(axis=0), X[labels < 0].max(axis=0)], model.noise_box_, atol=0.1
    )
    root = np.linalg.cholesky(model._mixture.covariance_matrix(1))
    whitened = np.linalg.solve(root, (X[labels == 1] - model.means_[1]).T)
    assert_allclose(whitened.mean(axis=1), 0, atol=0.05)
    assert_allclose(np.cov(whitened), np.eye(2), atol=0.05)


@both_sides
@pytest.mark.parametrize("kind", ["full", "diag"])
def test_a_collapse_names_the_component_and_the_column(cls, kind):
    X, group = blobs(90)
    X[group == 2, 1] = 0.1
    frame = pd.DataFrame(X, columns=["height", "girth"])
    model = cls(3, covariance_type=kind, reg_covar=0, random_state=0)
    culprit = cls(3, random_state=0).fit_predict(X)[2]
    with pytest.raises(ValueError, match=f"Component {culprit} has collapsed.*'girth'.*reg_covar"):
        model.fit(frame)


def test_a_start_that_collapses_is_passed_over():
    X = np.r_[np.random.default_rng(0).normal(np.arange(60) % 2 * 8.0), 30][:, None]
    params = {"reg_covar": 0, "init_params": "random_from_data", "max_iter": 3, "tol": 1e9}

    def fails(**more):
        try:
            GaussianMixture(2, **params, **more).fit(X)
        except ValueError:
            return True
        return False

    seed = next(seed for seed in range(200) if fails(random_state=seed))
    assert not fails(random_state=seed, n_init=10)


@both_sides
def test_a_component_without_rows_keeps_its_mean(cls):
    model = cls(2, means_init=[[0, 0], [1e6, 1e6]], random_state=0)
    with pytest.warns(ConvergenceWarning, match="Component 1 has no rows"):
        model.fit(blobs(60)[0])
    assert model.weights_.tolist() == [1, 0]
    assert model.means_[1].tolist() == [1e6, 1e6]


def test_a_row_beyond_every_density_is_named():
    X = blobs(60)[0] * 1e-100
    model = GaussianMixture(reg_covar=0).fit(X)
    assert model.score_samples([[1e100, 1e100]]) == -np.inf
    with pytest.raises(ValueError, match="Row 1 is too far"):
        model.predict([[0, 0], [1e100, 1e100]])
    model.fit(np.vstack([X, [1e100, 1e100]]), sample_weight=np.r_[np.ones(60), 0])
    assert_allclose(model.means_[0], X.mean(axis=0))


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"weights_init": [0.5, 0.6]}, "sum to 1"),
        ({"weights_init": [1.5, -0.5]}, "negative"),
        ({"weights_init": [0.5, 0.5], "noise": True}, "less than 1"),
        ({"means_init": [[0, 0]]}, "means_init must have shape"),
        ({"means_init": [[0, 0], [1]]}, "means_init must be an array"),
        ({"means_init": [[0, 0], [0, np.nan]]}, "finite"),
        ({"precisions_init": [[1, 2], [2, 1]], "covariance_type": "tied"}, "positive definite"),
        ({"precisions_init": [[1, 2], [0, 1]], "covariance_type": "tied"}, "symmetric"),
        ({"precisions_init": [1, 0], "covariance_type": "spherical"}, "positive"),
        ({"n_components": "auto", "means_init": [[0, 0]]}, "auto"),
        ({"n_components": 31}, "n_samples=30"),
    ],
)
def test_a_bad_start_is_refused(params, message):
    with pytest.raises(ValueError, match=message):
        GaussianMixture(**{"n_components": 2} | params).fit(blobs(30)[0])


def test_noise_needs_a_volume():
    with pytest.raises(ValueError, match="Column 1 is constant"):
        GaussianMixture(noise=True).fit([[0, 5], [1, 5], [2, 5]])


def test_covariances_too_large_for_memory_are_refused():
    with pytest.raises(MemoryError, match="diag"):
        GaussianMixture().fit(np.eye(2, 2_000_000))


def blobs_and_an_outlier():
    X, group = make_blobs(900, centers=[[0, 0], [8, 0], [0, 8]], random_state=0)
    return np.vstack([X, [100, 100]]), np.r_[group, -1]


@every_kind
def test_an_outlier_does_not_hide_the_clusters_from_auto(kind):
    X, group = blobs_and_an_outlier()
    model = GaussianMixture("auto", covariance_type=kind, random_state=0).fit(X)
    assert model.n_components_ == 4 == np.nanargmin(model.candidates_["adjusted_bic"]) + 1
    assert adjusted_rand_score(group, model.labels_) > 0.99
    assert bosket.crosscheck(model, X[-200:]).agree


@pytest.mark.parametrize("weight", [1 / 900, 1e-30])
def test_auto_takes_shares_for_weights(weight):
    X = blobs_and_an_outlier()[0][:-1]
    model = GaussianMixture("auto", random_state=0).fit(X, sample_weight=np.full(900, weight))
    assert model.n_components_ == 3


@pytest.mark.parametrize("n_components", [3, "auto"])
@pytest.mark.parametrize("seed", range(6))
def test_a_lone_outlier_is_noise(n_components, seed):
    X, group = blobs_and_an_outlier()
    model = GaussianMixture(n_components, noise=True, random_state=seed).fit(X)
    assert (model.n_components_, model.labels_[-1]) == (3, -1)
    assert adjusted_rand_score(group, model.labels_) > 0.99


def test_a_ridge_that_swamps_the_data_gives_a_warning():
    with pytest.warns(UserWarning, match="Lower reg_covar"):
        GaussianMixture(3, reg_covar=1e-6, random_state=0).fit(blobs(90)[0] * 1e-5)


def with_a_column_in_small_units():
    random, group = np.random.default_rng(0), np.arange(400) % 2
    return np.c_[
        random.normal(size=400), random.normal(20 * group) * 1e-5, np.full(400, 0.1)
    ], group


@both_sides
@pytest.mark.parametrize("kind", ["full", "tied", "diag"])
def test_the_default_ridge_hides_no_column(cls, kind):
    X, group = with_a_column_in_small_units()
    model = cls(2, covariance_type=kind, means_init=X[:2] * [0, 1, 1], random_state=0).fit(X)
    assert_array_equal(model.labels_, group)
    assert_allclose(model._mixture.variances, [[1, 1e-10, 1e-6]] * 2, rtol=0.25)


@every_kind
@pytest.mark.parametrize("start", STARTS[:2])
def test_the_default_ridge_follows_a_small_unit(kind, start):
    X, group = blobs(300)
    model = GaussianMixture(3, covariance_type=kind, init_params=start, random_state=0)
    assert adjusted_rand_score(group, model.fit_predict(np.c_[X * 1e-9, np.ones(300)])) == 1


@both_sides
def test_a_far_group_does_not_raise_the_default_ridge(cls):
    group = np.arange(300) % 3
    X = np.random.default_rng(0).normal(np.array([0, 2e-4, 50])[group], 1e-5)[:, None]
    model = cls(3, means_init=X[:3], random_state=0).fit(X)
    assert_array_equal(model.labels_, group)
    assert_allclose(model.covariances_.ravel(), [X[group == g].var() for g in range(3)], rtol=0.01)


def test_a_given_ridge_is_scikit_learns_in_any_unit():
    X = with_a_column_in_small_units()[0]
    ours, theirs = (
        cls(reg_covar=1e-6).fit(X) for cls in (GaussianMixture, mixture.GaussianMixture)
    )
    assert_allclose(ours.covariances_, theirs.covariances_, atol=1e-15)


@every_kind
def test_samples_from_parameters_that_were_set_by_hand(kind):
    model = GaussianMixture(2, covariance_type=kind, random_state=0)
    model.weights_, model.means_ = np.array([0.25, 0.75]), np.array([[0.0, 0], [9, 9]])
    shapes = {"full": [np.eye(2)] * 2, "tied": np.eye(2), "diag": np.ones((2, 2))}
    model.covariances_ = 4 * np.array(shapes.get(kind, np.ones(2)))
    X, labels = model.sample(20_000)
    assert labels.mean() == pytest.approx(0.75, abs=0.01)
    assert_allclose(np.cov((X - model.means_[labels]).T), 4 * np.eye(2), atol=0.15)


def test_samples_are_distinct_and_the_same_on_any_threads():
    model = GaussianMixture(2, random_state=0).fit(blobs(90)[0])
    X, alone = model.sample(50_000)[0], model.set_params(n_jobs=1).sample(50_000)[0]
    assert_array_equal(X, alone)
    assert len(np.unique(X)) == X.size


def test_a_warm_start_keeps_the_candidates():
    X = blobs(90)[0]
    model = GaussianMixture("auto", warm_start=True, random_state=0).fit(X)
    assert_array_equal(model.candidates_["bic"], model.fit(X).candidates_["bic"])


@pytest.mark.parametrize("columns", [4, 8, 12, 13])
def test_each_way_of_summing_moments(columns):
    X = np.random.default_rng(0).normal(np.arange(700)[:, None] % 3, size=(700, columns)) + 1e6
    assert bosket.crosscheck(GaussianMixture(3, random_state=0), X).agree


@pytest.mark.parametrize("kind", ["full", "tied", "diag"])
def test_clusters_in_a_column_of_small_numbers_are_found(kind):
    random = np.random.default_rng(0)
    group = np.arange(600) % 3
    X = np.c_[random.normal(size=600), random.normal(12 * np.eye(3)[group]) * 1e-5]
    model = GaussianMixture(3, covariance_type=kind, random_state=0).fit(X)
    assert bosket.metrics.adjusted_rand_score(group, model.labels_) == 1
    assert bosket.crosscheck(model, X).agree
