"""mclust's fourteen models, the search among them, missing cells and rating scales."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats
from sklearn.datasets import load_iris, load_wine
from sklearn.metrics import adjusted_rand_score

import bosket
from bosket import GaussianMixture
from bosket.model._gaussians import KINDS, LAYOUTS
from samples import blobs, weights_for

pytestmark = pytest.mark.filterwarnings("ignore:EM did not converge")
IRIS, SPECIES = load_iris(return_X_y=True)


def with_gaps(X, share=0.15):
    return np.where(np.random.default_rng(0).random(X.shape) < share, np.nan, X)


def search(**params):
    return GaussianMixture("auto", covariance_type="auto", random_state=0, **params)


@pytest.mark.parametrize("kind", KINDS)
def test_each_model_keeps_its_constraints_and_never_loses_likelihood(kind):
    settings = {"reg_covar": 0, "tol": 0, "max_iter": 40, "random_state": 0}
    model = GaussianMixture(3, covariance_type=kind, **settings).fit(with_gaps(IRIS, 0.05))
    assert np.diff(model.lower_bounds_).min() > -1e-12
    matrices = model.covariances_
    assert_allclose(model.precisions_ @ matrices, [np.eye(4)] * 3, atol=1e-10)
    axes = np.linalg.eigvalsh(matrices)
    volumes = stats.gmean(axes, axis=1)
    shapes = axes / volumes[:, None]
    assert np.allclose(volumes, volumes[0]) == (kind[0] == "E")
    assert np.allclose(shapes, shapes[0]) == (kind[1] != "V")
    assert np.allclose(shapes, 1) == (kind[1] == "I")
    assert np.allclose(matrices[0] @ matrices[1], matrices[1] @ matrices[0]) == (kind[2] != "V")
    assert np.allclose(matrices, matrices * np.eye(4)) == (kind[2] == "I")


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=4)
@given(st.data())
def test_the_twin_agrees(kind, data):
    random = np.random.default_rng(data.draw(st.integers(0, 2**32)))
    n, d = data.draw(st.sampled_from([120, 300])), data.draw(st.sampled_from([3, 1, 2, 5, 14]))
    X = random.normal(4 * random.integers(0, 3, (n, 1)), 1, (n, d)) @ random.normal(np.eye(d), 0.2)
    X[:40] = with_gaps(X[:40], data.draw(st.sampled_from([0.3, 0])))
    model = GaussianMixture(
        data.draw(st.sampled_from([3, 1, 2])),
        covariance_type=kind,
        noise=data.draw(st.booleans()) and d < 14,
        reg_covar=0.05,
        max_iter=3,
        random_state=0,
    )
    X = X.astype(data.draw(st.sampled_from([np.float64, np.float32])))
    report = bosket.crosscheck(model, X, sample_weight=data.draw(weights_for(n)))
    assert report.agree, report


@pytest.mark.parametrize(("name", "kind"), LAYOUTS.items())
def test_scikit_learns_types_are_four_of_the_models(name, kind):
    theirs, ours = (
        GaussianMixture(3, covariance_type=each, means_init=IRIS[::50], random_state=0).fit(IRIS)
        for each in (name, kind)
    )
    assert (ours.bic(IRIS), ours.covariance_type_) == (theirs.bic(IRIS), kind)
    assert_array_equal(ours.covariances_[1], theirs._mixture.covariance_matrix(1))


def test_the_search_finds_the_cultivars_of_wine():
    """mclust 6.0.0 chooses the same model, with a BIC of 6849.39."""
    X, y = load_wine(return_X_y=True)
    model = search().fit(X)
    assert (model.covariance_type_, model.n_components_) == ("VVE", 3)
    assert model.bic(X) < 6849.39
    assert adjusted_rand_score(y, model.labels_) > 0.93
    table = model.candidates_
    (chosen,) = (row for row in table if row["note"] == "chosen")
    assert len(table) == 140
    assert chosen["adjusted_bic"] == np.nanmin(table["adjusted_bic"])
    assert chosen["bic"] == pytest.approx(model.bic(X))
    doubt = -2 * np.log(model.predict_proba(X).max(axis=1)).sum()
    assert chosen["icl"] == pytest.approx(model.bic(X) + doubt) == model.icl(X)
    assert_array_equal(search(n_jobs=1).fit(X).covariances_, model.covariances_)


def test_the_twin_searches_alike():
    model = GaussianMixture(2, covariance_type="auto", random_state=0)
    assert bosket.crosscheck(model, IRIS).agree
    ours, twin = model.fit(IRIS), bosket.reference.GaussianMixture(**model.get_params()).fit(IRIS)
    assert_allclose(ours.candidates_["icl"], twin.candidates_["icl"])


@pytest.mark.parametrize(
    "spoil",
    [
        lambda X: np.c_[X, np.full(len(X), 0.1)],
        lambda X: np.c_[X, X.sum(axis=1)],
        lambda X: X * [1e-6, 1e6],
        lambda X: X + 1e9,
        lambda X: np.tile(X, (5, 1)) + np.random.default_rng(0).normal(size=(5 * len(X), 2)),
        lambda X: with_gaps(X, 0.02),
        lambda X: X @ [[1.0], [0.4]],
    ],
    ids=["constant", "collinear", "units", "offset", "sampled", "gaps", "one column"],
)
def test_the_search_on_awkward_tables(spoil):
    X, group = blobs(300)
    labels = search().fit_predict(spoil(X))
    assert adjusted_rand_score(group, labels[:300]) > 0.9


def test_the_search_with_noise_and_a_warm_start():
    X, group = blobs(300)
    X = np.vstack([X, np.random.default_rng(0).uniform(-30, 50, (100, 2))])
    model = search(noise=True, warm_start=True).fit(X)
    assert adjusted_rand_score(np.r_[group, [-1] * 100], model.labels_) > 0.95
    kind, before = model.covariance_type_, model.bic(X)
    assert model.fit(X).covariance_type_ == kind
    assert model.bic(X) <= before + 1e-6


@pytest.mark.parametrize("rows", [[[0, 1], [2, 5]], [[1, 1]] * 20, np.eye(3, 8)])
def test_the_search_on_next_to_nothing(rows):
    assert np.isfinite(search().fit(rows).score(rows))


def test_a_row_with_gaps_has_the_density_of_its_known_cells():
    model, X = GaussianMixture(3, random_state=0).fit(IRIS), with_gaps(IRIS[::5], 0.4)
    X[0] = np.nan
    expected = [0.0]
    for row in X[1:]:
        known = ~np.isnan(row)
        each = [
            stats.multivariate_normal.logpdf(row[known], mean[known], matrix[known][:, known])
            for mean, matrix in zip(model.means_, model.covariances_, strict=True)
            if known.any()
        ]
        expected.append(special.logsumexp(each, b=model.weights_) if each else 0)
    assert_allclose(model.score_samples(X), expected, atol=1e-10)
    assert_allclose(model.predict_proba(X)[0], model.weights_)


def test_cells_missing_at_random_leave_no_bias():
    """Anderson (1957): the regression on the complete rows, applied to all of the first column."""
    x, error = np.random.default_rng(0).normal(size=(2, 500))
    y, seen = 2 * x + error, x < 0.3
    model = GaussianMixture(reg_covar=0, tol=1e-15, max_iter=5000)
    model.fit(np.c_[x, np.where(seen, y, np.nan)])
    slope, intercept = np.polyfit(x[seen], y[seen], 1)
    residual = np.var(y[seen] - slope * x[seen])
    assert_allclose(model.means_[0], [x.mean(), intercept + slope * x.mean()], atol=1e-5)
    assert_allclose(
        model.covariances_[0, 1], [slope * x.var(), slope**2 * x.var() + residual], 1e-5
    )


def test_an_empty_column_and_infinity_are_named():
    frame = pd.DataFrame(IRIS, columns=[*"abcd"])
    with pytest.raises(ValueError, match="Column 'c' is missing in every row"):
        GaussianMixture().fit(frame.assign(c=np.nan))
    frame.iloc[3, 0], frame.iloc[7, 1] = np.nan, np.inf
    with pytest.raises(ValueError, match="row 7, column 'b'"):
        GaussianMixture().fit(frame)


@pytest.mark.parametrize("kind", ["full", "diag", "auto"])
@pytest.mark.parametrize("shares", [[0.1, 0.25, 0.65], [0.3, 0.1, 0.2, 0.1, 0.3]])
def test_independent_answers_have_no_clusters(kind, shares):
    X = np.random.default_rng(0).choice(len(shares), (1000, 5), p=shares)
    model = GaussianMixture("auto", covariance_type=kind, random_state=0)
    assert model.fit((X - X.mean(axis=0)) / X.std(axis=0)).n_components_ == 1
    if kind == "diag":
        assert bosket.select_k(model, X, range(2, 5), n_references=2).k == 1


def test_answers_that_go_together_have_clusters():
    random, group = np.random.default_rng(0), np.arange(900) % 3
    X = random.normal(random.uniform(1, 5, (3, 8))[group], 0.8).round().clip(1, 5)
    model = search().fit(X)
    assert adjusted_rand_score(group, model.labels_) > 0.9
    assert model._mixture.variances.min() > 1 / 12
