import numpy as np
import pandas as pd
import pytest

import bosket


def two_flats(columns=4):
    X = np.random.default_rng(0).uniform(0, 10, (400, columns))
    X[:200, :2], X[200:, 2:4] = -5, 15
    return X


def test_subspaces_colours_the_columns_of_each_cluster():
    model = bosket.FIRES().fit(pd.DataFrame(two_flats(), columns=["$a$", "b", "c", "d"]))
    ax = bosket.plot.subspaces(model)
    coloured = np.ptp(ax.collections[0].get_array(), axis=2) > 0
    assert [tuple(np.flatnonzero(row)) for row in coloured] == [c.dims for c in model.clusters_[:2]]
    assert ax.get_xticklabels()[0].get_text() == r"\$a\$"


def test_subspaces_leaves_unused_columns_out_of_a_wide_table():
    ax = bosket.plot.subspaces(bosket.FIRES().fit(two_flats(60)))
    assert [label.get_text() for label in ax.get_xticklabels()] == ["x0", "x1", "x2", "x3"]


def test_subspaces_needs_a_subspace_method():
    with pytest.raises(ValueError, match="subspace method"):
        bosket.plot.subspaces(bosket.KMeans(2).fit(two_flats()))


def test_the_reachability_of_hisc_is_the_dimension_of_the_flat():
    ax = bosket.plot.reachability(bosket.HiSC().fit(two_flats()))
    heights = [path.vertices[:, 1].max() for path in ax.collections[1].get_paths()]
    assert 2 <= np.median(heights) <= 2.5
    assert np.sum(np.array(heights) >= 4) == 2


@pytest.mark.parametrize(("names", "angle"), [("abcd", 0), (["a", "b", "c", "altitude"], 90)])
def test_only_long_names_are_turned(names, angle, ax):
    model = bosket.PROCLUS(2, 2, random_state=0).fit(pd.DataFrame(two_flats(), columns=[*names]))
    bosket.plot.subspaces(model, ax=ax)
    assert {label.get_rotation() for label in ax.get_xticklabels()} == {angle}
