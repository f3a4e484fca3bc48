import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import normalize

from bosket import Leiden, recommend
from bosket.analysis._recommend._embeddings import Embeddings

RAW, TOPIC = make_blobs(900, 128, centers=15, cluster_std=6, random_state=0)
NOISE = np.random.default_rng(0).normal(size=RAW.shape)


@pytest.mark.parametrize(
    "X", [RAW, normalize(RAW[:, :48]), pd.DataFrame(normalize(RAW), dtype="f4")]
)
def test_embeddings_get_leiden_under_the_cosine(X):
    found = recommend(X)
    assert isinstance(found.best, Leiden)
    assert found.best.metric == "cosine"
    assert not found.in_doubt
    assert adjusted_rand_score(TOPIC, found.best.fit_predict(X)) > 0.95
    assert [*found.table["clusters"]] == [15, 15]


@pytest.mark.parametrize(("k", "expected"), [(4, 4), (range(10, 30), 15), (range(20, 30), 20)])
def test_a_number_of_clusters_is_kept_to(k, expected):
    found = recommend(RAW, k, sample_weight=np.arange(900) % 4)
    assert [len({*each.fit_predict(RAW)}) for each in found.estimators] == [expected] * 2


def test_a_cloud_of_directions_is_called_one():
    found = recommend(normalize(NOISE * np.arange(1, 129) ** -0.7))
    assert found.in_doubt
    assert "no sign of clusters" in found.verdict


@pytest.mark.parametrize(
    "X",
    [RAW[:, :48], RAW * np.r_[1000, np.ones(127)], (RAW / 8).round().clip(-2, 2), NOISE],
    ids=["narrow", "other units", "ratings", "no communities"],
)
def test_other_wide_tables_are_not_taken_for_embeddings(X):
    assert Embeddings.of(X, None, np.random.RandomState(0)) is None
