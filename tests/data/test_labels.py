"""Classes and cluster labels as people have them."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import bosket
from bosket import metrics
from samples import blobs

X, GROUP = blobs(60)
NAMES = np.array(["ash", "elm", "oak"], object)[GROUP]
STRAY = np.arange(60) % 7 == 0


@pytest.mark.parametrize("dtype", [object, str])
def test_a_class_keeps_its_commonest_spelling(dtype):
    y = np.where(STRAY, NAMES, " " + NAMES).astype(dtype)
    model = bosket.DecisionTreeClassifier().fit(X, y)
    assert model.classes_.tolist() == [" ash", " elm", " oak"]
    for truth in (y, NAMES, [name.upper() for name in NAMES], [name.encode() for name in NAMES]):
        assert model.score(X, truth) == 1
        assert model.gains(X, truth, target="elm")["response"].tolist() == [1, 0, 0]
    assert model.score(X, np.where(GROUP == 0, "yew", NAMES)) == pytest.approx(2 / 3)


def test_classes_that_differ_by_case_are_named():
    with pytest.warns(UserWarning, match="y has .* 'Ash' and 'ash'"):
        bosket.C45Classifier().fit(X, ["Ash", *NAMES[1:]])


def test_a_blank_class_is_missing():
    y = np.where(STRAY, " ", NAMES)
    with pytest.warns(UserWarning, match="9 of 60 rows have no target"):
        assert bosket.C45Classifier().fit(X, y).n_missing_targets_ == 9
    with pytest.raises(ValueError, match="missing value in row 0"):
        bosket.DecisionTreeClassifier().fit(X, y)


@pytest.mark.parametrize(
    ("labels", "key"),
    [
        (["0", "1"], "1"),
        (["0", "1"], 1),
        (["no", "yes "], "Yes"),
        ([dt.date(2024, 1, 1), dt.date(2024, 1, 2)], dt.date(2024, 1, 2)),
        (pd.to_datetime(["2024-01-01", "2024-01-02"]).tolist(), dt.date(2024, 1, 2)),
    ],
)
def test_class_weight_finds_a_class_of_any_type(labels, key):
    model = bosket.DecisionTreeClassifier(class_weight={key: 3})
    model.fit(np.zeros((4, 1)), pd.Series(labels * 2))
    assert model.predict_proba([[0]]).tolist() == [[0.25, 0.75]]


def test_class_weight_names_a_class_that_it_misses():
    with pytest.raises(ValueError, match=r"\['elm', 'oak'\].* 'yew'"):
        bosket.DecisionTreeClassifier(class_weight={"ash": 2, "yew": 1}).fit(X, NAMES)


def test_cluster_labels_may_mix_numbers_and_words():
    labels = pd.Series(GROUP, dtype=object).replace({0: "loyal", 2: -1})
    assert metrics.adjusted_rand_score(labels.to_frame(), GROUP) == 1
    assert set(bosket.describe(X, labels).table["cluster"]) == {1, "loyal"}
    assert bosket.explain(X, labels).fidelity == 1
    assert_array_equal(metrics.silhouette_samples(X, labels), metrics.silhouette_samples(X, GROUP))
