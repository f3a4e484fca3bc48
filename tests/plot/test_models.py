import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bosket
from samples import blobs


@pytest.mark.parametrize("kind", ["full", "tied", "diag", "spherical"])
def test_an_ellipse_holds_its_share_of_the_mass(ax, kind):
    frame = pd.DataFrame(blobs(300)[0] @ [[1, 0, 1], [0.5, 1, 0]], columns=["a", "$b$", "c"])
    model = bosket.GaussianMixture(3, covariance_type=kind, random_state=0).fit(frame)
    assert bosket.plot.mixture(model, frame, columns=["c", 1], ax=ax) is ax
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("c", r"\$b\$")
    offsets = ax.lines[1].get_xydata() - model.means_[0, [2, 1]]
    precision = np.linalg.inv(model._mixture.covariance_matrix(0)[np.ix_([2, 1], [2, 1])])
    assert_allclose(((offsets @ precision) * offsets).sum(axis=1), 5.991465, rtol=1e-6)
    with pytest.raises(ValueError, match="columns"):
        bosket.plot.mixture(model, columns=["a", "z"], ax=ax)


def test_one_column_shows_weighted_densities(ax):
    X = blobs(300)[0][:, :1]
    model = bosket.GaussianMixture(3, random_state=0).fit(X)
    bosket.plot.mixture(model, X, ax=ax)
    areas = [abs(np.diff(line.get_xdata()) @ line.get_ydata()[1:]) for line in ax.lines[:-1]]
    assert_allclose(areas, model.weights_, rtol=1e-3)


@pytest.mark.parametrize("noise", [False, True])
def test_one_column_shows_the_total_density(ax, noise):
    model = bosket.GaussianMixture(2, noise=noise, random_state=0).fit(blobs(300)[0][:, :1])
    places, heights = bosket.plot.mixture(model, ax=ax).lines[-1].get_data()
    assert_allclose(heights, np.exp(model.score_samples(places[:, None])))


def test_the_eigenvalues_that_were_used_stand_apart(ax):
    model = bosket.SpectralClustering("auto", affinity="nearest_neighbors").fit(blobs(150)[0])
    used, rest = bosket.plot.eigenvalues(model, ax=ax).lines
    assert used.get_ydata().tolist() == [0, 0, 0]
    assert_allclose(rest.get_ydata(), model.eigenvalues_[3:])


@pytest.mark.parametrize(("topology", "sides"), [("rectangular", 4), ("hexagonal", 6)])
def test_the_u_matrix_counts_each_row(ax, topology, sides):
    X = blobs(300)[0]
    model = bosket.SOM((4, 5), topology=topology).fit(X)
    (cells,) = bosket.plot.u_matrix(model, X[:50], ax=ax).collections
    assert_allclose(cells.get_array(), model.u_matrix_.ravel())
    assert len(cells.get_paths()[0]) == sides + 1
    assert sum(int(text.get_text()) for text in ax.texts) == 50


def test_a_large_map_has_dots_for_numbers(ax):
    model = bosket.SOM((21, 20)).fit(blobs(300)[0])
    _, dots = bosket.plot.u_matrix(model, ax=ax).collections
    assert len(dots.get_paths()) == np.count_nonzero(model.hits_)
    assert not ax.texts


def test_fractions_that_would_not_fit_become_dots(ax):
    model = bosket.SOM((18, 18)).fit(blobs(300)[0], sample_weight=np.full(300, 0.573))
    assert len(bosket.plot.u_matrix(model, ax=ax).collections) == 2
    assert not ax.texts


def test_bic_has_a_curve_for_each_model_and_a_ring_on_the_choice():
    X = blobs(150)[0]
    model = bosket.GaussianMixture("auto", covariance_type="auto", random_state=0).fit(X)
    *curves, ring = bosket.plot.bic(model).lines
    assert len({curve.get_label() for curve in curves}) == 14
    assert ring.get_xydata().tolist() == [[3, pytest.approx(model.bic(X))]]
    classes = bosket.LatentClasses(n_init=4, random_state=0).fit(X)
    assert bosket.plot.bic(classes).get_title() == "Chosen: 3 classes"
    with pytest.raises(ValueError, match="'auto'"):
        bosket.plot.bic(bosket.GaussianMixture().fit(X))
