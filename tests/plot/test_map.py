import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits, load_iris, make_blobs
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from threadpoolctl import threadpool_limits

import bosket
from bosket import plot
from bosket._data import Clusters
from bosket.plot import _map

WIDE, GROUP = make_blobs(400, 30, centers=8, random_state=0)


def places(ax):
    return np.asarray(ax.collections[-1].get_offsets())


def accuracy(ax, labels):
    return cross_val_score(KNeighborsClassifier(), places(ax), labels).mean()


def test_the_map_shows_the_digits_that_components_hide(ax):
    X, digit = load_digits(return_X_y=True)
    assert accuracy(plot.clusters(X, digit, layout="components", ax=ax), digit) < 0.7
    assert accuracy(plot.clusters(X, digit, ax=ax), digit) > 0.95
    assert ax.get_xlabel() == "map of the nearest neighbours"


def test_any_number_of_threads_draws_the_same_map(ax):
    with threadpool_limits(1):
        alone = places(plot.clusters(load_digits().data, load_digits().target, ax=ax))
    assert_array_equal(
        places(plot.clusters(load_digits().data, load_digits().target, ax=ax)), alone
    )


def test_names_stand_on_their_clusters_as_text(ax):
    plot.clusters(WIDE, GROUP, names=[f"${code}^$" for code in range(8)], ax=ax)
    assert len(ax.texts) == 8
    for text in ax.texts:
        nearest = cdist([text.get_position()], places(ax)).argmin()
        assert text.get_text() == rf"\${GROUP[nearest]}^\$"


def test_names_at_the_edges_stay_within_the_axes(ax):
    points = np.repeat([[0.0, 0.0], [1.0, 1.0]], 5, axis=0)
    ax.scatter(*points.T)
    names = np.repeat(["far to the left", "far to the right"], 5)
    _map.write_names(ax, points, Clusters.read(names, 10, None))
    left, right = (text.get_window_extent() for text in ax.texts)
    assert 0 <= left.x0 - ax.bbox.x0 < 10
    assert 0 <= ax.bbox.x1 - right.x1 < 10


def test_names_do_not_overlap(ax):
    plot.clusters(WIDE, np.arange(400) % 100, names=[f"topic {at}" for at in range(100)], ax=ax)
    ax.figure.draw_without_rendering()
    boxes = [text.get_window_extent() for text in ax.texts]
    assert len(boxes) > 3
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)


@pytest.mark.parametrize(
    ("model", "X"),
    [
        (bosket.KMedoids(8, metric="precomputed"), cdist(WIDE, WIDE)),
        (bosket.DBSCAN(15, metric="precomputed"), bosket.neighbor_graph(WIDE, 10)),
        (bosket.SpectralClustering(8, affinity="precomputed"), np.exp(-cdist(WIDE, WIDE))),
        (bosket.Leiden(metric="precomputed"), bosket.neighbor_graph(WIDE, mode="connectivity")),
        (bosket.Leiden(metric="cosine"), sparse.csr_array(WIDE)),
        (
            bosket.KMedoids(8, metric="gower"),
            pd.DataFrame({"kind": np.array([*"abcdefgh"])[GROUP], "size": WIDE[:, 0]}),
        ),
    ],
)
def test_any_kind_of_distance_is_mapped(ax, model, X):
    assert accuracy(plot.clusters(X, model.fit(X), ax=ax), GROUP) > 0.98
    assert ax.get_xlabel() == "map of the nearest neighbours"


@pytest.mark.parametrize("rows", [1, 2, 5, 150])
def test_a_map_can_be_asked_for(ax, rows):
    X, kind = load_iris(return_X_y=True)
    drawn = places(plot.clusters(X[:rows], kind[:rows], layout="map", ax=ax))
    assert np.isfinite(drawn).sum() == 2 * rows


def test_a_sample_is_named_and_the_legend_counts_all(ax, monkeypatch):
    monkeypatch.setattr(_map, "_MOST_ROWS", 100)
    plot.clusters(WIDE, GROUP, ax=ax)
    assert ax.get_xlabel() == "map of the nearest neighbours among 100 of the rows"
    assert ax.get_legend().get_texts()[0].get_text() == "0 (50)"


def test_hashed_terms_do_not_seem_to_lie_in_a_plane(ax):
    columns = np.random.default_rng(0).integers(500, size=(300, 8)) * 2000
    X = sparse.csr_array((np.ones(2400), (np.arange(2400) // 8, columns.ravel())), (300, 2**20))
    assert "map" in plot.clusters(X, np.arange(300) % 2, ax=ax).get_xlabel()
