"""What a default file keeps of grids, subspace methods, concept trees and maps."""

import io
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import bosket
from samples import blobs

GRIDS = pytest.mark.parametrize("method", [bosket.STING, bosket.WaveCluster])
CONCEPTS = pytest.mark.parametrize("method", [bosket.COBWEB, bosket.CLASSIT])


def reloaded(model):
    """Through a default file, twice, with the text of the first warning."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        for _ in range(2):
            bosket.save(model, file := io.BytesIO())
            model = bosket.load(io.BytesIO(file.getvalue()))
    return model, str(caught[0].message) if caught else ""


def assert_lost(*calls):
    for call in calls:
        with pytest.raises(ValueError, match="training_rows=True"):
            call()


def piles():
    return np.repeat([[1.0, 1.0], [9.0, 9.0]], 50, axis=0) + blobs(100)[0] % 0.1


@GRIDS
@pytest.mark.parametrize("weight", [None, 7.5])
def test_a_stray_row_costs_a_grid_its_cells_but_not_predict(method, weight):
    X = np.r_[piles(), [[1, 9]]]
    model = method(20, bounds=[(0, 10)] * 2, min_cluster_size=20).fit(X, sample_weight=weight)
    loaded, _ = reloaded(model)
    assert_array_equal(loaded.predict(X), model.labels_)
    assert len(loaded._clustered) == 2
    assert_lost(lambda: loaded.cells_, lambda: loaded.cell_weights_, lambda: loaded.partial_fit(X))


@GRIDS
def test_a_grid_whose_clusters_have_cells_of_one_row_loses_predict(method):
    X, _ = blobs(90)
    limit = {"density" if method is bosket.STING else "threshold": 0}
    loaded, warning = reloaded(method(2**20, **limit).fit(X))
    assert ".predict" in warning
    assert_lost(lambda: loaded.predict(X))


def test_full_cells_stay_but_not_their_extremes_or_a_short_stream():
    X, box = piles(), {"bounds": [(0, 10)] * 2}
    waves, warning = reloaded(bosket.WaveCluster(20, **box).fit(X))
    assert warning == ""
    assert waves.partial_fit(X).cell_weights_.tolist() == [100, 100]
    sting, _ = reloaded(bosket.STING(20, **box).fit(X))
    assert sting.cell_weights_.tolist() == [50, 50]
    assert_lost(sting.query, lambda: sting.statistics(0), lambda: sting.partial_fit(X))
    stream, _ = reloaded(bosket.WaveCluster(20).partial_fit(X))
    assert_lost(lambda: stream.partial_fit(X))


def test_clique_keeps_its_descriptions_but_not_the_intervals_of_each_row():
    X, _ = blobs(600)
    model = bosket.CLIQUE().fit(X)
    loaded, _ = reloaded(model)
    assert_array_equal(loaded.predict(X), model.labels_)
    assert loaded.clusters_[0].description == model.clusters_[0].description
    assert_lost(lambda: loaded.clusters_[0].rows)
    fine, _ = reloaded(bosket.CLIQUE(255, 0).fit(X))
    assert_lost(lambda: fine.predict(X), lambda: fine.clusters_)


def test_fires_needs_no_rows_for_clusters_of_one_column():
    X = blobs(600)[0][:, :1]
    model = bosket.FIRES().fit(X)
    assert_array_equal(reloaded(model)[0].predict(X), model.labels_)
    lone, _ = reloaded(bosket.FIRES(1e-9, min_samples=1).fit(X[:20]))
    assert_lost(lambda: lone.predict(X), lambda: lone.clusters_)


@CONCEPTS
def test_a_concept_tree_of_nominal_rows_keeps_its_first_level_alone(method):
    random = np.random.default_rng(0)
    X = pd.DataFrame({name: ["ash", "elm"] * 50 for name in "abcdef"})
    X["g"], X["h"] = random.choice(list("uvwxyz"), (2, 100))
    model = method().fit(X)
    loaded, warning = reloaded(model)
    assert_array_equal(loaded.predict(X), model.labels_)
    assert loaded.to_text(1) == model.to_text(1)
    assert loaded._top[1].tolist() == [100, 50, 50]
    assert all(name in warning for name in ("cut", "to_text", "predict_column", "partial_fit"))
    assert_lost(
        loaded.to_text,
        lambda: loaded.cut(2),
        lambda: loaded.predict(X, level=2),
        lambda: loaded.predict_column(X, "g"),
    )


@CONCEPTS
def test_a_cluster_of_one_row_costs_a_concept_tree_predict(method):
    X = [["ash", "tall"]] * 5 + [["yew", "short"]]
    assert_lost(lambda: reloaded(method().fit(X))[0].predict(X))


def test_a_map_hides_the_hits_that_are_the_weight_of_one_row():
    X, _ = blobs(60)
    assert reloaded(bosket.SOM().fit(X))[0].hits_.sum() == 60
    model = bosket.SOM().fit(X, sample_weight=np.linspace(1, 2, 60))
    loaded, _ = reloaded(model)
    assert_array_equal(loaded.u_matrix_, model.u_matrix_)
    assert_lost(lambda: loaded.hits_)
