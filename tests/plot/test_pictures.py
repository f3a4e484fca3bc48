import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot, rc_context
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.cluster.hierarchy import leaves_list
from sklearn.datasets import load_iris

import bosket
from bosket.plot._style import NOISE_COLOR, cluster_colors
from samples import blobs


def texts(artists):
    return [artist.get_text() for artist in artists]


def test_noise_is_grey_and_lies_underneath(ax):
    frame = pd.DataFrame({"cost in $\\": [1, 2, 3], "$x^$": [4, 5, 6]})
    assert bosket.plot.clusters(frame, [1, -1, 0], ax=ax) is ax
    assert_allclose(
        ax.collections[0].get_facecolor()[:, :3], [NOISE_COLOR, *cluster_colors([1, 0])]
    )
    assert texts(ax.get_legend().get_texts()) == ["noise (1)", "0 (1)", "1 (1)"]
    assert ax.get_ylabel() == r"\$x^\$"


def test_many_columns_are_projected(ax):
    X = load_iris().data
    bosket.plot.clusters(X, bosket.KMeans(3).fit(X), ax=ax)
    assert ax.get_xlabel() == "principal component 1 (92% of variance)"
    assert_allclose(
        ax.collections[0].get_offsets().var(axis=0, ddof=1), [4.2282, 0.2427], rtol=1e-3
    )


def test_many_rows_become_an_image(ax):
    X, group = blobs(100_000)
    bosket.plot.clusters(X, group, ax=ax)
    pixels = ax.images[0].get_array().reshape(-1, 4)
    drawn = np.unique(pixels[pixels[:, 3] > 0, :3].round(6), axis=0)
    assert not ax.collections
    assert_allclose(drawn, np.unique(cluster_colors([0, 1, 2]), axis=0), atol=1e-6)


@pytest.mark.parametrize(("n_rows", "bars"), [(90, 90), (9000, 2000)])
def test_the_reachability_plot_has_a_valley_for_each_cluster(ax, n_rows, bars):
    model = bosket.OPTICS().fit(blobs(n_rows)[0])
    assert bosket.plot.reachability(model, model.cut(eps=5), ax=ax) is ax
    colors = ax.collections[-1].get_facecolor()[:, :3]
    assert len(colors) == bars
    assert_allclose(colors[[bars // 6, bars // 2, -bars // 6]], cluster_colors([0, 1, 2]))
    assert ax.get_title() == "3 clusters"


def test_a_small_dendrogram_names_its_rows(ax):
    matrix = bosket.linkage(blobs(12)[0], "ward")
    names = np.array([f"${row}^$" for row in range(12)])
    assert bosket.plot.dendrogram(matrix, names=names, height=10, ax=ax) is ax
    assert texts(ax.get_xticklabels()) == [rf"\${row}^\$" for row in leaves_list(matrix)]


@pytest.mark.parametrize("unit", [1e-5, 1e4])
def test_a_new_dendrogram_has_room_for_its_texts(unit):
    names = [f"a sample with a rather long name, {row}" for row in range(12)]
    ax = bosket.plot.dendrogram(bosket.linkage(blobs(12)[0] * unit, "ward"), names=names)
    ax.set(title="title", xlabel="samples")
    box = ax.get_tightbbox()
    pyplot.close(ax.figure)
    assert all(ax.figure.bbox.contains(*corner) for corner in box.corners())


def test_a_large_dendrogram_is_truncated_and_coloured_by_the_cut(ax):
    model = bosket.AgglomerativeClustering(3).fit(blobs(3000)[0])
    bosket.plot.dendrogram(model, max_leaves=10, ax=ax)
    sizes = [int(text.strip("()")) for text in texts(ax.get_xticklabels())]
    colors = ax.collections[1].get_facecolor()[:, :3]
    assert len(sizes) == 10
    for color in cluster_colors([0, 1, 2]):
        assert np.dot(sizes, (colors == color).all(axis=1)) == 1000
    assert model.linkage_matrix_[-3, 2] < ax.lines[0].get_ydata()[0] < model.linkage_matrix_[-2, 2]


def test_whatever_hdbscan_takes_can_be_drawn(ax):
    X = sparse.csr_array(np.vstack([load_iris().data, [np.nan] * 4]))
    bosket.plot.clusters(X, bosket.HDBSCAN().fit(X), ax=ax)
    assert len(ax.collections[0].get_offsets()) == 150
    with pytest.raises(ValueError, match="fitted OPTICS"):
        bosket.plot.reachability(bosket.HDBSCAN().fit(X), ax=ax)


def test_a_dollar_is_not_escaped_where_no_mathematics_is_parsed(ax):
    with rc_context({"text.parse_math": False}):
        bosket.plot.clusters(pd.DataFrame({"$": [1, 2], "b": [3, 4]}), [0, 1], ax=ax)
    assert ax.get_xlabel() == "$"
