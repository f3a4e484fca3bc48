"""scikit-learn's module names and function forms, against its own."""

import re
from importlib import import_module

import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import cluster as peer
from sklearn import tree as peer_tree
from sklearn.datasets import load_diabetes, load_iris

import bosket
from bosket import cluster
from bosket.tree import export_text, plot_tree
from promises.namesakes import LACKING, OURS
from samples import blobs

SOILS = pd.DataFrame({"soil": ["clay", "loam", "sand"] * 4})
SPECIES = ["alder", "oak", "alder"] * 4


@pytest.mark.parametrize("path", ["cluster", "mixture", "tree", "ensemble", "metrics.cluster"])
def test_a_module_has_each_name_or_the_docs_say_what_to_use(path):
    ours, theirs = import_module(f"bosket.{path}"), import_module(f"sklearn.{path}")
    public = {name for name in theirs.__all__ if not name.startswith("Base")}
    assert public - set(ours.__all__) <= LACKING
    assert not LACKING & set(ours.__all__)
    assert all(getattr(ours, name) is OURS[name] for name in ours.__all__)


def test_pairwise_distances_in_scikit_learns_module():
    from bosket.metrics.pairwise import pairwise_distances

    assert pairwise_distances is bosket.metrics.pairwise_distances


def test_k_means():
    X, weights = blobs(90)[0], np.arange(90) % 4
    params = {"init": X[1:4], "sample_weight": weights, "tol": 0, "return_n_iter": True}
    found, expected = cluster.k_means(X, 3, **params), peer.k_means(X, 3, **params)
    for ours, theirs in zip(found, expected, strict=True):
        assert_allclose(ours, theirs)
    assert len(cluster.k_means(X, 3)) == 3


@pytest.mark.parametrize("form", [np.asarray, np.float32, sparse.csr_array])
def test_kmeans_plusplus_gives_the_samples_that_kmeans_starts_from(form):
    dense = np.tile(blobs(40)[0].astype(np.float32), (2, 1)).astype(float)
    X, weights = form(dense), np.repeat([0, 1], 40)
    centers, indices = cluster.kmeans_plusplus(X, 5, sample_weight=weights, random_state=3)
    assert_array_equal(centers, dense[indices])
    assert indices.min() >= 40
    given, drawn = (
        bosket.KMeans(5, init=init, max_iter=1, random_state=3).fit(X, sample_weight=weights)
        for init in (centers, "k-means++")
    )
    assert_array_equal(given.cluster_centers_, drawn.cluster_centers_)


@pytest.mark.parametrize("params", [{}, {"p": 1}, {"metric": "chebyshev"}])
def test_dbscan(params):
    X = blobs(200)[0]
    found, expected = cluster.dbscan(X, 0.6, **params), peer.dbscan(X, 0.6, **params)
    assert 0 < len(expected[0]) < len(X)
    for ours, theirs in zip(found, expected, strict=True):
        assert_array_equal(ours, theirs)


def test_cluster_optics_dbscan():
    model = peer.OPTICS().fit(blobs(200)[0])
    plot = {"reachability": model.reachability_, "core_distances": model.core_distances_}
    expected = peer.cluster_optics_dbscan(**plot, ordering=model.ordering_, eps=0.6)
    assert expected.min() == -1 < 1 <= expected.max()
    found = cluster.cluster_optics_dbscan(**plot, ordering=model.ordering_, eps=0.6)
    assert_array_equal(found, expected)
    with pytest.raises(ValueError, match="ordering"):
        cluster.cluster_optics_dbscan(**plot, ordering=model.ordering_ // 2, eps=0.6)


def axes():
    return FigureCanvasAgg(Figure()).figure.subplots()


@pytest.fixture(params=["classifier", "regressor"])
def fitted(request):
    """A tree, its feature names, and scikit-learn's equal."""
    if request.param == "classifier":
        X, y = load_iris(return_X_y=True)
        model = bosket.DecisionTreeClassifier(max_depth=4).fit(X * 10, np.array([*"abc"])[y])
    else:
        X, y = load_diabetes(return_X_y=True)
        model = bosket.DecisionTreeRegressor(max_depth=3).fit((X * 1000).round(), y)
    return model, [f"f{at}" for at in range(X.shape[1])], model.to_sklearn()


@pytest.mark.parametrize(
    "params", [{}, {"max_depth": 1, "spacing": 1, "decimals": 1}, {"show_weights": True}]
)
def test_export_text(fitted, params):
    model, names, theirs = fitted
    for own in ({}, {"feature_names": names}):
        assert export_text(model, **params | own) == peer_tree.export_text(theirs, **params | own)


@pytest.mark.parametrize(
    "params",
    [
        {"filled": True, "rounded": True},
        {"max_depth": 1, "class_names": True, "label": "root"},
        {"proportion": True, "impurity": False, "precision": 1, "class_names": [*"xyz"]},
    ],
)
def test_plot_tree(fitted, params):
    model, names, theirs = fitted
    found, expected = (
        draw(each, feature_names=names, ax=axes(), **params)
        for draw, each in ((plot_tree, model), (peer_tree.plot_tree, theirs))
    )
    assert [each.get_text() for each in found] == [each.get_text() for each in expected]
    boxes = [each for each in found if each.get_bbox_patch()]
    found[0].figure.draw_without_rendering()
    extents = [each.get_bbox_patch().get_window_extent() for each in boxes]
    assert all(each.count_overlaps(extents) == 1 for each in extents)


def test_both_views_show_categories():
    cart = bosket.DecisionTreeClassifier().fit(SOILS, SPECIES)
    text = export_text(cart, feature_names=["soil"])
    assert "|--- soil in {clay, sand}\n|   |--- class: alder\n" in text
    assert "|--- soil = loam\n|   |--- class: oak\n" in text
    root, _, left, *_ = plot_tree(cart, feature_names=["soil"], ax=axes())
    assert root.get_text().startswith(text.splitlines()[0].removeprefix("|--- "))
    assert left.get_text() == "True  "

    multiway = bosket.ID3Classifier().fit(SOILS, SPECIES)
    assert re.findall("feature_0 = (.*)", export_text(multiway)) == ["clay", "loam", "sand"]
    texts = [each.get_text() for each in plot_tree(multiway, ax=axes())]
    assert texts[0] == "x[0]\nentropy = 0.918\nsamples = 12\nvalue = [8, 4]"
    assert texts[2::2] == ["= clay", "= loam", "= sand"]


@pytest.mark.parametrize("name", ["feature_names", "class_names"])
def test_the_names_must_be_as_many_as_they_name(name):
    with pytest.raises(ValueError, match=name):
        export_text(bosket.C45Classifier().fit(SOILS, SPECIES), **{name: [*"abc"]})
