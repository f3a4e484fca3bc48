"""Partitions that come back in another order."""

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import bosket
from bosket import distributed
from partitioned import blobs

X, GROUPS = blobs(d=2)
ORDER = {"step": 1}  # global, so that no task holds a copy


def in_present_order(part):
    return part[:: ORDER["step"]]


def restless():
    random = np.random.default_rng(0)
    return da.from_array(X, (400, 2)).map_blocks(lambda part: random.permutation(part))


@pytest.mark.parametrize(
    "model",
    [
        distributed.KMeans(5, random_state=0),
        distributed.GaussianMixture(5, random_state=0),
        distributed.DBSCAN(0.3),
    ],
    ids=lambda model: type(model).__name__,
)
def test_labels_stop_if_the_rows_have_moved_since_the_fit(model, monkeypatch):
    model.fit(da.from_array(X, (400, 2)).map_blocks(in_present_order))
    assert_array_equal(model.labels_.compute(), model.predict(X))
    monkeypatch.setitem(ORDER, "step", -1)
    with pytest.raises(ValueError, match=r"another order.*Persist X"):
        model.labels_.compute()


@pytest.mark.parametrize("name", ["KMeans", "DBSCAN", "RandomForestClassifier"])
def test_weights_and_targets_are_never_matched_to_moved_rows(name):
    with pytest.raises(ValueError, match="another order"):
        getattr(distributed, name)().fit(restless(), GROUPS, sample_weight=GROUPS + 1.0)


def test_centres_need_no_order():
    found = distributed.KMeans(5, init=X[::240]).fit(restless()).cluster_centers_
    assert_allclose(found, bosket.KMeans(5, init=X[::240]).fit(X).cluster_centers_)


def test_answers_for_a_shuffled_frame_stop_if_its_rows_have_moved(monkeypatch):
    table = pd.DataFrame({"x": X[:, 0], "soil": np.array([*"abcde"])[GROUPS]})
    model = bosket.DecisionTreeClassifier().fit(table, GROUPS)
    frame = dd.from_pandas(table, 1).shuffle("soil", npartitions=3).map_partitions(in_present_order)
    answers = distributed.predict(model, frame)
    assert_array_equal(np.sort(answers.compute()), GROUPS)
    monkeypatch.setitem(ORDER, "step", -1)
    with pytest.raises(ValueError, match="another order"):
        answers.compute()
