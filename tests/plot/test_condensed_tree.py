import numpy as np
import pytest
from numpy.testing import assert_allclose

import bosket
from bosket.plot._style import NOISE_COLOR, cluster_colors
from samples import blobs


def test_a_branch_is_as_wide_as_its_rows_and_as_long_as_it_lives(ax):
    model = bosket.HDBSCAN(3, min_samples=2).fit([[1], [2], [3], [5], [11], [13], [15], [60]])
    assert bosket.plot.condensed_tree(model, names=["low", "high"], ax=ax) is ax
    root, low, high = (path.get_extents() for path in ax.collections[0].get_paths())
    assert_allclose([root.width, low.width, high.width], [8, 4, 3])
    assert_allclose([root.y0, low.y1, low.y0, high.y1, high.y0], [6, 6, 1, 6, 2])
    assert low.x1 < high.x0
    colors = ax.collections[0].get_facecolor()[:, :3]
    assert_allclose(colors, [NOISE_COLOR, *cluster_colors([0, 1])])
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["low", "high"]


def test_of_many_branches_the_selected_ones_are_drawn_first(ax):
    model = bosket.HDBSCAN(5, cluster_selection_epsilon=2.0).fit(blobs(3000)[0])
    bosket.plot.condensed_tree(model, max_branches=6, ax=ax)
    colors = ax.collections[0].get_facecolor()[:, :3]
    assert len(colors) == 6
    assert all((colors == own).all(axis=1).sum() == 1 for own in cluster_colors([0, 1, 2]))
    assert "; 6 of " in ax.get_title()


@pytest.mark.parametrize(
    ("X", "params", "color"),
    [
        (np.zeros((9, 1)), {"allow_single_cluster": True}, 0),
        (np.arange(9.0)[:, None], {}, -1),
        (
            np.where(np.arange(12)[:, None] // 6 == np.arange(12) // 6, 0, np.inf),
            {"metric": "precomputed"},
            -1,
        ),
    ],
)
def test_piles_and_infinite_distances_stay_on_the_axis(ax, X, params, color):
    bosket.plot.condensed_tree(bosket.HDBSCAN(**params).fit(X), ax=ax)
    assert all(np.isfinite(path.vertices).all() for path in ax.collections[0].get_paths())
    assert_allclose(ax.collections[0].get_facecolor()[0, :3], cluster_colors(color))


def test_other_models_are_refused(ax):
    with pytest.raises(ValueError, match="fitted HDBSCAN"):
        bosket.plot.condensed_tree(bosket.OPTICS().fit(blobs(30)[0]), ax=ax)


def test_all_ticks_are_plain_decimals(ax):
    bosket.plot.condensed_tree(bosket.HDBSCAN().fit(blobs(90)[0]), ax=ax)
    ax.set_ylim(0.09, 0.9)
    ax.figure.draw_without_rendering()
    assert {"0.1", "0.2", "0.6"} <= {each.get_text() for each in ax.get_yticklabels(which="both")}
