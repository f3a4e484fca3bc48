"""Tables and models as analysts bring them: other rows, tick boxes, serial numbers, comments."""

import zipfile

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import cluster
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import bosket
from bosket import plot
from bosket.analysis._references import OneCloud
from bosket.analysis._segments import read_segments
from bosket.metrics import adjusted_rand_score


def blobs(*sizes, seed=0):
    random = np.random.default_rng(seed)
    group = random.permutation(np.repeat(range(len(sizes)), sizes))
    return random.normal(size=(len(group), 2)) + 10 * group[:, None], group


def test_as_many_new_rows_as_training_rows_get_labels_of_their_own():
    model = bosket.KMeans(3, random_state=0).fit(blobs(50, 30, 20)[0])
    X, group = blobs(20, 30, 50, seed=1)
    assert adjusted_rand_score(read_segments(X, model).codes, group) == 1


def test_a_gap_pairs_the_labels_by_position_only_with_rows_in_their_order():
    X, group = blobs(50, 30, 20)
    table = pd.DataFrame(X, columns=["a", "b"])
    model = bosket.KMeans(3, random_state=0).fit(table)
    table.iloc[0, 0] = np.nan
    assert adjusted_rand_score(read_segments(table, model).codes, group) == 1
    with pytest.raises(ValueError, match="NaN"):
        read_segments(table.sort_values("b"), model)


def test_no_written_in_answer_reaches_a_client(tmp_path):
    group = blobs(100, 100)[1]
    comments = np.where(group, "fine", "bad").astype(object)
    comments[:12] = [f"I am SECRET {at}" for at in range(12)]
    table = pd.DataFrame({"comment": comments})
    tool, explanation = bosket.typing_tool(table, group), bosket.explain(table, group)
    tool.to_excel(tmp_path / "tool.xlsx")
    bosket.save(bosket.Prepare().fit(table), tmp_path / "prepare")
    texts = [tool.to_sql(), explanation.to_sql(), str(explanation.tree.schema_)]
    texts += [str(zipfile.ZipFile(tmp_path / "tool.xlsx").read("xl/sharedStrings.xml"))]
    texts += [str(bosket.load(tmp_path / "prepare").schema_)]
    texts += [str(plot.heatmap(table, group).get_xticklabels())]
    assert all(("fine" in text or "bad" in text) and "SECRET" not in text for text in texts)


def test_serial_numbers_are_neither_asked_nor_described():
    group = np.repeat([0, 1, 2], 50)
    score = np.random.default_rng(0).normal(size=150) + 3 * group
    table = pd.DataFrame({"respondent_id": np.arange(150) + 1001, "score": score})
    assert bosket.typing_tool(table, group).questions == ("score",)
    for tell in (bosket.explain, bosket.describe, bosket.profile):
        assert "score" in str(tell(table, group))
        assert "respondent_id" not in str(tell(table, group))
    assert "respondent_id" in str(bosket.describe(table, bosket.KMeans(3).fit(table)))


@pytest.mark.parametrize("tick", ["Selected", 1.0])
def test_prepare_takes_a_blank_tick_box_for_an_answer(tick):
    table = pd.DataFrame({"box": [tick, None, None, None]})
    expected = np.sqrt(2) * np.array([0.75, -0.25, -0.25, -0.25])
    assert_allclose(bosket.Prepare().fit_transform(table).ravel(), expected)
    if tick == 1:
        later = bosket.Prepare().fit(table).transform(pd.DataFrame({"box": [1, 0, None, 0]}))
        assert_allclose(later.ravel(), expected)


def test_prepare_imputes_a_declared_category_that_no_training_row_had():
    def table(values):
        return pd.DataFrame({"plan": pd.Categorical(values, ["a", "b", "c"])})

    prepared = bosket.Prepare().fit(table(["a", "b"] * 10)).transform(table(["a", "b", "c"]))
    assert_allclose(prepared.ravel(), np.sqrt(0.5) * np.array([-1, 1, 0]))


def drawn_like(rows):
    neither = np.zeros(rows.shape[1], bool)
    return OneCloud(rows, None, neither, neither).draw(np.random.RandomState(0))


def test_reference_data_keep_the_steps_of_counts():
    halves = drawn_like(np.random.default_rng(0).poisson(9, (300, 1)) / 2)
    assert_allclose(2 * halves, np.rint(2 * halves))


def test_reference_data_keep_the_dummies_of_a_column_together():
    codes = np.random.default_rng(0).integers(4, size=(300, 2))
    drawn = drawn_like(np.eye(4)[codes].reshape(300, 8))
    assert (drawn.reshape(300, 2, 4).sum(axis=2) == 1).all()


def test_select_k_keeps_the_names_of_the_steps():
    pipeline = make_pipeline(StandardScaler(), bosket.KMeans(random_state=0))
    best = bosket.select_k(pipeline, blobs(20, 20)[0], [2], n_references=0).best
    assert [*best.named_steps] == ["standardscaler", "kmeans"]


def test_stability_tests_the_clusters_of_a_fitted_model():
    X, group = blobs(100, 100, 100)
    pipeline = make_pipeline(StandardScaler(), bosket.KMeans(3, random_state=0)).fit(X)
    some = np.vstack([X[group == 0][:80], X[group == 1][:10], X[group == 2][:10]])
    assert_allclose(
        sorted(bosket.stability(pipeline, some, n_runs=2).table["share"]), [0.1, 0.1, 0.8]
    )
    assert bosket.stability(cluster.DBSCAN(3).fit(X), X, n_runs=2).per_cluster.tolist() == [1, 1, 1]


def test_a_date_beside_numbers_is_drawn():
    X, group = blobs(10, 10)
    table = pd.DataFrame({"x": X[:, 0], "day": pd.date_range("2020-01-01", periods=20)})
    assert plot.clusters(table, group).get_ylabel() == "day"


def test_a_heat_map_of_shuffled_rows_keeps_each_cluster_together():
    X, _ = blobs(10, 10, 10)
    strip = plot.heatmap(X[::-1], bosket.AgglomerativeClustering(3).fit(X)).child_axes[0].images[0]
    assert np.count_nonzero(np.diff(strip.get_array()[:, 0], axis=0).any(axis=1)) == 2


def test_a_models_own_rows_in_other_units_keep_their_labels():
    X = np.random.default_rng(0).normal(50, [1, 30], (100, 2))
    model = bosket.KMeans(4, random_state=0).fit(X - X.mean(axis=0))
    assert adjusted_rand_score(read_segments(X, model).codes, model.labels_) == 1


@pytest.mark.parametrize(
    ("name", "values"), [("party_id", np.arange(90) // 15), ("year", range(90))]
)
def test_codes_and_years_are_no_serial_numbers(name, values):
    table = pd.DataFrame({name: values, "x": np.random.default_rng(0).normal(size=90)})
    assert bosket.typing_tool(table, np.arange(90) // 45).questions == (name,)


def test_reference_data_take_no_scales_for_dummies():
    random = np.random.default_rng(0)
    scores = np.where(np.eye(3)[np.arange(300) % 3], 3.0, random.integers(1, 3, (300, 3)))
    assert {0, 1, 2} <= {*(drawn_like(scores) == 3).sum(axis=1)}


def test_stability_refuses_other_columns():
    with pytest.raises(ValueError, match="3 features"):
        bosket.stability(bosket.KMeans(2).fit(blobs(9, 9)[0]), np.eye(18, 3))
