"""The analyses and the indices read tables as the estimators do."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import bosket
from bosket import metrics
from samples import blobs

POINTS, GROUP = blobs(120)
TABLE = pd.DataFrame({"x": POINTS[:, 0], "soil": np.array(["clay", "loam", "sand"])[GROUP]})
UNTIDY = TABLE.assign(
    key=[f"k{at}" for at in range(120)],
    soil=TABLE["soil"].where(TABLE.index % 5 > 0, TABLE["soil"] + " "),
)
# Two rows in which nothing was answered.
GAPPY = TABLE.reindex(range(-2, 120)).reset_index(drop=True)
GAPPY_GROUP = np.r_[-1, -1, GROUP]


def test_untidy_text_and_identifiers_change_nothing():
    for function in (bosket.describe, bosket.explain, metrics.category_utility):
        assert repr(function(UNTIDY, GROUP)) == repr(function(TABLE, GROUP))
        assert repr(function(TABLE.to_dict("records"), GROUP)) == repr(function(TABLE, GROUP))


@pytest.mark.parametrize("index", ["silhouette_score", "dunn_score", "dbcv_score"])
@pytest.mark.parametrize("side", [metrics, bosket.reference])
def test_no_index_counts_rows_without_a_distance(side, index):
    expected = getattr(metrics, index)(TABLE, GROUP, metric="gower")
    assert getattr(side, index)(GAPPY, GAPPY_GROUP, metric="gower") == pytest.approx(expected)


def test_the_analyses_take_rows_without_a_distance():
    model = bosket.KMedoids(3, metric="gower", random_state=0)
    assert bosket.select_k(model, GAPPY, range(2, 5), n_references=2).k == 3
    assert_array_equal(bosket.stability(model, GAPPY, n_runs=3).per_cluster, [1, 1, 1])
    assert bosket.scan_eps(GAPPY, metric="gower").table["noise"].min() == pytest.approx(2 / 122)
    for estimator in bosket.recommend(GAPPY).estimators:
        assert len(estimator.fit_predict(GAPPY)) == 122


@pytest.mark.parametrize("model", [bosket.COBWEB(), bosket.CLASSIT(acuity={"x": 2.0})])
def test_stability_reads_a_table_for_a_concept_tree(model):
    assert bosket.stability(model, UNTIDY, n_runs=3).ari > 0.5
