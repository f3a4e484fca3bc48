import pickle

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import bosket
from bosket import distributed
from bosket.distributed import _graph, _groups
from partitioned import blobs, ragged, ragged_frame

X, GROUPS = blobs()


@pytest.fixture
def small_groups(monkeypatch):
    monkeypatch.setattr(_groups, "_SMALLEST_GROUP", 1)


def sorted_table():
    """The first partitions lack levels, classes, and any value of two columns."""
    early = np.arange(len(X)) < 200
    return pd.DataFrame(
        {
            "soil": np.array(["silt", "sand", "loam", "clay", "chalk"])[GROUPS],
            "slope": pd.Categorical.from_codes(GROUPS % 3, ["low", "mid", "high"], ordered=True),
            "owner": np.where(early, None, np.where(X[:, 0] > 0, "crown", "parish")),
            "height": np.where(early, np.nan, X[:, 1]),
            "sown": pd.to_datetime(X[:, 2].round(), unit="D"),
            "plot": 9 - GROUPS,
        }
    )


@pytest.mark.parametrize(
    "params",
    [{}, {"class_weight": "balanced_subsample"}, {"class_weight": "balanced", "bootstrap": False}],
)
def test_one_group_gives_the_forest_of_one_machine(params):
    table, y = sorted_table(), pd.Series(np.array([*"edcba"])[GROUPS])
    params = params | {"random_state": 0, "categorical_features": ["plot"], "max_depth": 2}
    ours = distributed.RandomForestClassifier(7, **params)
    ours.fit(ragged_frame(table), dd.from_pandas(y, npartitions=3))
    local = bosket.RandomForestClassifier(7, **params).fit(table, y)
    assert ours.schema_ == local.schema_
    assert_allclose(ours.predict_proba(ragged_frame(table)).compute(), local.predict_proba(table))
    assert ours.score(ragged_frame(table), y) == pytest.approx(local.score(table, y))


def test_a_regressor_of_two_outputs_with_weights():
    y, weights = X[:, :2] ** 2, np.random.default_rng(0).uniform(1, 3, len(X))
    params = {"n_estimators": 5, "random_state": 0, "max_samples": 0.5}
    ours = distributed.RandomForestRegressor(**params).fit(
        ragged(X), da.from_array(y, 500), weights
    )
    local = bosket.RandomForestRegressor(**params).fit(X, y, weights)
    assert_allclose(ours.predict(ragged(X)).compute(), local.predict(X))
    weights[:300] = 0
    assert ours.score(ragged(X), y, weights) == pytest.approx(local.score(X, y, weights))


def test_rows_sorted_by_class_give_trees_that_know_every_class(small_groups, cluster):
    model = distributed.RandomForestClassifier(8, random_state=0)
    model.fit(da.from_array(X, (200, 3)), da.from_array(GROUPS, 200))
    local = model.to_local()
    assert type(local) is bosket.RandomForestClassifier
    assert b"dask" not in pickle.dumps(local)
    assert len(local.estimators_) == 8
    assert min(tree.score(X, GROUPS) for tree in local.estimators_) > 0.93
    with pytest.raises(ValueError, match="a fit on Dask"):
        local.importances(X, GROUPS)
    assert not hasattr(local, "estimators_samples_")


def test_every_row_reaches_a_tree_if_there_are_more_partitions_than_trees(small_groups):
    model = distributed.RandomForestRegressor(3, bootstrap=False, random_state=0)
    model.fit(da.from_array(X, (40, 3)), X[:, 0])
    assert sum(tree.to_dict()["size"] for tree in model.estimators_) == len(X)


def test_groups_too_large_for_a_worker_are_refused(small_groups, monkeypatch):
    monkeypatch.setattr(_graph, "task_memory", lambda: 20_000)
    model, lazy = distributed.RandomForestClassifier(3), da.from_array(X, (40, 3))
    with pytest.raises(MemoryError, match=r"400 rows.*max_samples"):
        model.fit(lazy, GROUPS)
    trees = model.set_params(max_samples=40).fit(lazy, GROUPS).estimators_
    assert [tree.to_dict()["size"] for tree in trees] == [40] * 3


def test_a_rare_class_of_great_weight_reaches_every_group(small_groups):
    rows, y = np.vstack([X, [[99, 99, 99]]]), np.append(GROUPS, 5)
    model = distributed.RandomForestClassifier(5, class_weight="balanced", random_state=0)
    model.fit(da.from_array(rows, (120, 3)), y)
    assert model.predict_proba(rows[-1:])[0, 5] == 1


def test_categories_that_differ_between_partitions():
    table = sorted_table()[["soil"]]
    lazy = dd.from_pandas(table, npartitions=4).astype("category")
    model = distributed.RandomForestClassifier(3, random_state=0).fit(lazy, GROUPS)
    assert_array_equal(model.predict(table), GROUPS)


@pytest.mark.parametrize(
    ("params", "y", "message"),
    [
        ({"oob_score": True}, GROUPS, "oob_score needs the bootstrap samples"),
        ({}, GROUPS[1:], "y has 1,199 rows"),
        ({}, np.where(GROUPS == 4, np.nan, GROUPS), "y contains NaN"),
    ],
)
def test_refusals(params, y, message):
    with pytest.raises(ValueError, match=message):
        distributed.RandomForestClassifier(**params).fit(ragged(X), y)


@pytest.mark.parametrize("target", ["group", ["group", "other"]])
def test_a_target_stays_with_its_rows_in_a_frame_of_changing_order(target, tmp_path):
    table = pd.DataFrame({"x": X[:, 0], "z": X[:, 1], "group": GROUPS, "other": -GROUPS, "w": 2})
    dd.from_pandas(table, npartitions=3).to_parquet(tmp_path)
    lazy = dd.read_parquet(tmp_path).map_partitions(lambda part: part.sample(frac=1))
    model = distributed.RandomForestRegressor(3, random_state=0)
    model.fit(lazy[["x", "z"]], lazy[target], lazy.w)
    assert model.feature_names_in_.tolist() == ["x", "z"]
    assert model.score(table, table[target]) > 0.9
    assert model.score(lazy[["x", "z"]], lazy[target]) == pytest.approx(
        model.score(table, table[target])
    )


def test_a_target_matches_by_position_and_never_by_index():
    index = np.random.default_rng(0).permutation(len(X))
    frame = dd.from_pandas(pd.DataFrame(X, index).assign(y=GROUPS), npartitions=1, sort=False)
    model = distributed.RandomForestClassifier(3, random_state=0)
    model.fit(frame[[0, 1, 2]].reset_index(drop=True), frame.y)
    assert model.score(X, GROUPS) > 0.99
    with pytest.raises(ValueError, match="filter the frame first"):
        model.fit(frame[frame.y > 0][[0, 1, 2]], frame.y)


def test_a_target_goes_through_the_same_shuffle_as_its_rows():
    table = pd.DataFrame(X, columns=[*"abc"]).assign(y=GROUPS, key=np.arange(len(X)) % 50)
    frame = dd.from_pandas(table, npartitions=6).shuffle("key")
    parts, (y,) = _graph.partitions_with(frame[[*"abc"]], frame.y)
    assert sum("barrier" in str(key) for key in {*parts[0].dask, *y.pieces[0].dask}) == 1
    model = distributed.RandomForestClassifier(3, random_state=0).fit(frame[[*"abc"]], frame.y)
    assert model.score(table[[*"abc"]], GROUPS) > 0.99


@pytest.mark.parametrize(("weight", "kind"), [(None, "identifier"), (3, "nominal")])
def test_kinds_are_judged_on_all_partitions_together(weight, kind):
    rows = np.arange(240)
    X = pd.DataFrame(
        {
            "key": [f"k{row}" for row in rows],
            "town": [
                f"t{row % 60}" + " " * int(row > 200) for row in rows
            ],  # distinct in a partition
            "late": np.where(rows < 60, np.nan, rows),
        }
    )
    settings = {"n_estimators": 2, "random_state": 0}
    spread = distributed.RandomForestClassifier(**settings)
    spread.fit(dd.from_pandas(X, 4), rows % 2, weight)
    assert [column["kind"] for column in spread.schema_] == [kind, "nominal", "numeric"]
    assert (
        spread.schema_ == bosket.RandomForestClassifier(**settings).fit(X, rows % 2, weight).schema_
    )
