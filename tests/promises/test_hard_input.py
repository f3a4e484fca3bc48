"""Degenerate and extreme input: the twin's answer, or an error that says why not."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.base import clone, is_clusterer
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

import bosket
from bosket.analysis._select_k import count_parameter
from catalog import CASES, ESTIMATORS, NUMERIC, build, estimators_where, learnt, make, results

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

TABLES = {
    "one row": lambda X: X[:1],
    "two rows": lambda X: X[:2],
    "one column": lambda X: X[:, :1],
    "a constant column": lambda X: np.c_[np.full(len(X), 7.0), X],
    "equal columns": lambda X: X[:, [0, 0, 0]],
    "equal rows": lambda X: np.full_like(X, 0.1),
    "zeros of both signs": lambda X: np.copysign(0, X - 5),
    "two distinct rows": lambda X: X[np.arange(len(X)) % 2],
    "neighbouring floats": lambda X: 1 + np.round(X) * 2.0**-52,
    "more columns than rows": lambda X: np.tile(X[:12], 7) + np.arange(14),
    "one far row": lambda X: np.r_[X[:-1], [[1e150, -1e150]]],
    "columns in units far apart": lambda X: X * [1e-150, 1e149],
}

# What a refusal of such a table may speak of.
REASONS = r"n_samples|1 sample|rows|reg_covar|acuity|Rescale|no better than chance"


def assert_sound(model, X):
    for name, value in results(model, X).items():
        assert not np.isnan(value).any(), name
    if is_clusterer(model):
        assert model.labels_.shape == (len(X),)
        assert model.labels_.min() >= -1


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("name", NUMERIC)
def test_a_degenerate_table(name, table):
    model, X, y = make(name, n=45)
    X = TABLES[table](X)
    y = None if y is None else y[: len(X)]
    try:
        model.fit(X, y)
    except ValueError:
        with pytest.raises(ValueError, match=REASONS):
            model.fit(X, y)
        return
    assert_sound(model, X)
    report = bosket.crosscheck(model, X, y)
    if report.inconclusive:  # the table must be the cause: its answer is trivial, or is not unique
        assert len(set(model.predict(X))) == 1 or "equal eigenvalues" in report.inconclusive
        report = replace(report, inconclusive=None)
    assert report.agree, report


@estimators_where(lambda model: count_parameter(model))
def test_more_clusters_than_rows(name):
    model, X, _ = make(name, n=12)
    parameter = count_parameter(model)
    model.set_params(**{parameter: 13})
    if name == "Birch":  # scikit-learn's keeps the subclusters, and warns
        with pytest.warns(UserWarning, match="subclusters"):
            model.fit(X)
    else:
        with pytest.raises(ValueError, match=parameter):
            model.fit(X)


@pytest.mark.parametrize("unit", [1e-150, 1e150])
@pytest.mark.parametrize("name", NUMERIC)
def test_the_ends_of_the_range(name, unit):
    model, X, y = make(name)
    X /= abs(X).max()
    params = model.get_params()
    model.set_params(**{key: params[key] / 27**power for key, power in CASES[name].units.items()})
    params = model.get_params()
    scaled = clone(model).set_params(
        **{key: params[key] * unit**power for key, power in CASES[name].units.items()}
    )
    assert_sound(scaled.fit(X * unit, y), X * unit)
    assert np.mean(scaled.predict(X * unit) == model.fit(X, y).predict(X)) > 0.95


@pytest.mark.parametrize("name", NUMERIC)
def test_new_rows_that_are_not_finite_or_very_far(name):
    model, X, y = make(name)
    model.fit(X, y)
    far = np.array([[1e150, -1e150], [1e-300, 0], [-1e30, 5]])
    for method in ("predict", "predict_proba", "transform"):
        assert not hasattr(model, method) or np.isfinite(getattr(model, method)(far)).all()
    for bad in [np.inf] if get_tags(model).input_tags.allow_nan else [np.inf, np.nan]:
        if name == "HDBSCAN":
            assert model.predict([[0, bad]]) == -2
            continue
        with pytest.raises(ValueError, match="row 0"):
            model.predict([[0, bad]])


WEIGHTED = [name for name in ESTIMATORS if has_fit_parameter(build(name), "sample_weight")]
WEIGHTS = {
    "one row counts": lambda n: np.arange(n) == 3,
    "one group counts": lambda n: np.arange(n) % 3 == 0,
    "all tiny": lambda n: np.full(n, 1e-100),
    "all huge": lambda n: np.full(n, 1e100),
    "far apart": lambda n: 10.0 ** np.linspace(-100, 100, n),
}


@pytest.mark.parametrize("weights", WEIGHTS)
@pytest.mark.parametrize("name", WEIGHTED)
def test_extreme_weights(name, weights):
    model, X, y = make(name, n=60)
    try:
        assert_sound(model.fit(X, y, sample_weight=WEIGHTS[weights](60)), X)
    except ValueError:
        with pytest.raises(ValueError, match="weight"):
            model.fit(X, y, sample_weight=WEIGHTS[weights](60))


@pytest.mark.parametrize("name", WEIGHTED)
def test_weights_that_are_all_zero_or_of_the_wrong_length(name):
    model, X, y = make(name)
    for weights in (np.zeros(len(X)), np.ones(len(X) - 1), np.ones((len(X), 2))):
        with pytest.raises(ValueError, match="sample_weight"):
            model.fit(X, y, sample_weight=weights)


@pytest.mark.parametrize("name", [n for n in WEIGHTED if CASES[n].repeat_params is not None])
def test_a_far_row_of_weight_zero_changes_nothing(name):
    model, X, y = make(name, **CASES[name].repeat_params)
    more_y = None if y is None else np.r_[y, y[:1]]
    weights = np.r_[np.ones(len(X)), 0]
    weighted = clone(model).fit(np.r_[X, [[1e9, -1e9]]], more_y, sample_weight=weights)
    assert_array_equal(weighted.predict(X), model.fit(X, y, sample_weight=weights[:-1]).predict(X))


def with_metric(name, metric):
    model = build(name)
    parameter = "affinity" if name == "SpectralClustering" else "metric"
    others = {"linkage": "average"} if name == "AgglomerativeClustering" else {}
    return model.set_params(**{parameter: metric}, **others)


def takes(metric):
    def condition(model):
        rule = model._rules.get("affinity", model._rules.get("metric"))
        return rule is not None and rule.allows(metric)

    return estimators_where(condition)


def with_entry(value, mirrored=True):
    def spoil(matrix):
        matrix[2, 5] = value
        matrix[5, 2] = value if mirrored else matrix[5, 2]
        return matrix

    return spoil


MATRICES = {
    "negative": (with_entry(-1.0), "[Nn]egative"),
    "NaN": (with_entry(np.nan), "NaN in row 2"),
    "infinite": (with_entry(np.inf), "inf in row 2"),
    "asymmetric": (with_entry(99.0, mirrored=False), "symmetric"),
    "not square": (lambda matrix: matrix[:, 1:], "square"),
}


@pytest.mark.parametrize("fault", MATRICES)
@takes("precomputed")
def test_a_faulty_precomputed_matrix(name, fault):
    X = make(name, n=30)[1]
    spoil, message = MATRICES[fault]
    model = with_metric(name, "precomputed")
    if (name, fault) == ("SpectralClustering", "asymmetric"):  # scikit-learn averages, and warns
        with pytest.warns(UserWarning, match=message):
            model.fit(spoil(cdist(X, X)))
        return
    if fault == "infinite" and name in ("DBSCAN", "OPTICS", "HDBSCAN"):  # which is no edge
        far = with_entry(1e6)(cdist(X, X))
        assert_array_equal(model.fit_predict(spoil(cdist(X, X))), model.fit_predict(far))
        return
    with pytest.raises(ValueError, match=message):
        model.fit(spoil(cdist(X, X)))


@pytest.mark.parametrize("calls", [0, 25, 400])
@takes(len)
def test_a_callable_that_raises_leaves_no_model(name, calls):
    budget = iter(range(calls))

    def metric(a, b):
        return abs(a - b).sum() + 0 / (next(budget, None) is not None)

    model = with_metric(name, metric)
    with pytest.raises(ZeroDivisionError):
        model.fit(make(name, n=90)[1])
    assert not learnt(model)


@pytest.mark.parametrize("answer", [np.nan, -1.0, 1.5e308, None, "far"])
@takes(len)
def test_a_callable_that_gives_no_distance(name, answer):
    with pytest.raises((ValueError, TypeError), match=r"metric|affinit|float"):
        with_metric(name, lambda a, b: answer).fit(make(name, n=30)[1])
