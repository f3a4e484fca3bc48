"""The one rule for what the total weight means."""

from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import bosket
from bosket import metrics
from bosket._data import read_counts
from samples import blobs, grades, survey

POINTS, GROUP = blobs(300)
TABLE, SCORE = survey(300)
OTHER = np.where(np.arange(300) % 5, GROUP, 0)


def tree(method):
    def risk(weights, **rule):
        return method(**rule).fit(TABLE, grades(SCORE), weights).predict_proba(TABLE)

    return risk


def index(function, first):
    return lambda weights, **rule: function(first, OTHER, sample_weight=weights, **rule)


def bic(weights, **rule):
    model = bosket.GaussianMixture(3, random_state=0, **rule).fit(POINTS)
    return model.bic(POINTS, sample_weight=weights)


def candidates(weights, **rule):
    model = bosket.GaussianMixture("auto", covariance_type="spherical", random_state=0, **rule)
    return model.fit(POINTS, sample_weight=weights).candidates_["bic"][2]


def selected(weights, **rule):
    model = bosket.GaussianMixture(random_state=0)
    found = bosket.select_k(model, POINTS, [3], sample_weight=weights, n_references=0, **rule)
    return found.table["bic"]


def distributions(weights, **rule):
    model = bosket.STING(3, **rule).fit(POINTS, sample_weight=weights)
    return model.statistics(0)["distribution"] == "none"


def boosted(**rule):
    return bosket.AdaBoostClassifier(bosket.C45Classifier(**rule), n_estimators=2)


USERS = {
    **{name: tree(getattr(bosket, f"{name}Classifier")) for name in ("ID3", "C45", "CHAID")},
    "boosting": tree(boosted),
    **{each.__name__: each for each in (bic, candidates, selected, distributions)},
    **{
        name: index(getattr(metrics, f"{name}_score"), POINTS)
        for name in ("silhouette", "calinski_harabasz", "dbcv")
    },
    **{
        name: index(getattr(metrics, f"{name}_score"), GROUP)
        for name in ("rand", "adjusted_rand", "fowlkes_mallows", "adjusted_mutual_info")
    },
}


@pytest.mark.parametrize("name", USERS)
def test_one_rule_serves_every_user_of_the_total(name):
    result, whole = USERS[name], 1.0 + np.arange(300) % 3  # with a mean of 2
    assert_allclose(result(np.full(300, 1 / 300)), result(None), rtol=1e-6)
    assert_allclose(result(whole), result(whole, weight_type="frequency"))
    relative = result(whole / 2, weight_type="frequency")
    assert_allclose(result(whole / 1024), relative)
    assert_allclose(result(whole * 1024, weight_type="relative"), relative)
    with pytest.raises(ValueError, match="weight_type='frequency'"):
        result(whole * 1024)


def test_rows_without_weight_do_not_count_towards_the_mean():
    assert_array_equal(read_counts([0, 0.25, 0.75, 0], 4, "auto"), [0, 0.5, 1.5, 0])
    assert_array_equal(read_counts([0, 5, 15, 0], 4, "auto"), [0, 5, 15, 0])
    with pytest.raises(ValueError, match="mean of 11"):
        read_counts([0, 6, 16, 0], 4, "auto")


@pytest.mark.parametrize("wrap", [list, pd.Series, pl.Series, pa.array])
def test_weights_in_any_container(wrap):
    weights = wrap([Decimal("0.35"), Decimal("1.65")])
    assert_array_equal(read_counts(weights, 2, "frequency"), [0.35, 1.65])
    with pytest.raises(ValueError, match="sample_weight must hold numbers"):
        read_counts(wrap(["1,5", "2"]), 2, "auto")
    with pytest.raises(ValueError, match="nan in row 1"):
        read_counts(wrap([1, None]), 2, "auto")


@pytest.mark.parametrize("weight", [3, 2500])
def test_an_identifier_decides_nothing_where_weights_are_relative(weight):
    labels = np.arange(60) % 2
    plain = pd.DataFrame({"girth": 10 * labels + np.random.default_rng(0).random(60)})
    tagged, given = plain.assign(tag=[f"t{row}" for row in range(60)]), np.full(60, weight)
    for summary in (
        lambda X: metrics.category_utility(X, labels, sample_weight=given),
        lambda X: str(bosket.describe(X, labels, sample_weight=given)),
    ):
        assert summary(tagged) == summary(plain)
    weighted, unweighted = (
        bosket.recommend(tagged, sample_weight=each, random_state=0) for each in (given, None)
    )
    assert weighted.table["method"].tolist() == unweighted.table["method"].tolist()
