"""What is drawn can be read, and says nothing false."""

import io
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose
from scipy.cluster.hierarchy import leaves_list
from sklearn.metrics import silhouette_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale

import bosket
from bosket import plot
from bosket.plot._style import cluster_colors
from bosket.plot._text import fitted, width
from samples import blobs

ITEM = "How satisfied were you, all things considered, with the {} at the branch you last visited?"


@pytest.fixture(autouse=True)
def closing_figures():
    yield
    pyplot.close("all")


def texts(artists):
    return [artist.get_text() for artist in artists]


def overlapping(artists):
    artists[0].figure.draw_without_rendering()
    boxes = [artist.get_window_extent() for artist in artists if artist.get_text()]
    return sum(one.overlaps(other) for one, other in combinations(boxes, 2))


@pytest.mark.parametrize("lines", [1, 2])
def test_shortened_texts_fit_and_differ(lines):
    given = [ITEM.format(word) for word in ("price", "staff", "stock")]
    given += ["Щ" * 70 + middle + "Ж" * 70 for middle in "12"] + ["a b", "a\nb", ""]
    short = fitted(given, 2, lines=lines)
    assert len(set(short)) == len(given)
    assert all(width(text) <= 2 and text.count("\n") < lines for text in short)
    assert "price" in short[0]


@pytest.mark.parametrize("target", [None, 1])
def test_wide_letters_do_not_overlap_in_a_tree(target):
    random = np.random.default_rng(0)
    months, place = random.integers(0, 10, 900), random.integers(0, 3, 900)
    levels = np.array(["ШИРОКОФОРМАТНЫЙ ПЛАНШЕТ " * 3, "WORKING HOMEOWNER", "WWWWWWWWWWWWWWWWW"])
    X = pd.DataFrame({ITEM.upper(): months, "ДОМОХОЗЯЙСТВО_ЖИЛПЛОЩАДЬ": levels[place]})
    model = bosket.CHAIDClassifier().fit(X, (months + 2 * place) // 4)
    assert overlapping(plot.tree(model, target=target).texts) == 0


def rare_response():
    X = pd.DataFrame({"town": ["a", "b"] * 200})
    y = np.where(np.arange(400) % 10 == 0, "Yes", "No")
    return bosket.CHAIDClassifier().fit(X, y), X, y


def test_a_rare_response_is_drawn_by_its_rate():
    ax = plot.tree(rare_response()[0], questions={"town": "Where?"})
    assert [text for text in texts(ax.texts) if "#" in text] == [
        "#0 · n 400 · 10.0% · index 100\ntown (Where?)\nχ²(1) = 44.4, adj. p < 0.001",
        "#1 · n 200 · 20.0% · index 200",
        "#2 · n 200 · 0.0% · index 0",
    ]


def test_a_threshold_is_not_rounded_past_a_value():
    for values, text in [([116.1, 116.11], "≤ 116.105"), ([0, 4 / 3], "≤ 0.666666…")]:
        model = bosket.DecisionTreeClassifier().fit(np.c_[values], [0, 1])
        assert text in texts(plot.tree(model).texts)


def test_the_order_of_classes_is_kept_in_a_file_and_dropped_by_a_new_fit():
    order = ["low", "_mid", "high"]
    X, y = np.arange(300)[:, None] % 3, pd.Categorical(order * 100, order, ordered=True)
    bosket.save(model := bosket.CHAIDClassifier().fit(X, y), file := io.BytesIO())
    ax = plot.tree(bosket.load(io.BytesIO(file.getvalue())))
    assert texts(ax.get_legend().get_texts()) == order
    assert_allclose([bar.get_facecolor()[:3] for bar in ax.patches], cluster_colors(range(3)))
    assert texts(plot.tree(model.fit(X, list(y))).get_legend().get_texts()) == sorted(order)


def test_gains_run_through_the_table():
    model, X, y = rare_response()
    gain, chance = plot.gains(model, X, y).lines
    assert_allclose(np.interp([0.25, 0.5, 1], *gain.get_data()), [0.5, 1, 1])
    assert list(chance.get_ydata()) == [0, 1]
    index = plot.gains(model, X, np.roll(y, 1), measure="index").lines[1]
    assert_allclose(np.interp([0.5, 0.75, 1], *index.get_data()), [0, 200 / 3, 100])


def test_the_heatmap_follows_both_dendrograms():
    X = np.random.default_rng(0).normal(size=(12, 5))
    model = bosket.AgglomerativeClustering(2, linkage="average").fit(X)
    ax = plot.heatmap(X, model, row_names=[*"abcdefghijkl"])
    down, across = (
        leaves_list(model.linkage_matrix_),
        leaves_list(bosket.linkage(scale(X).T, "ward")),
    )
    assert_allclose(ax.images[0].get_array(), scale(X)[np.ix_(down, across)])
    assert texts(ax.get_yticklabels()) == [chr(97 + row) for row in down]
    brackets = np.array(ax.child_axes[1].collections[0].get_segments())
    assert_allclose(brackets[:, 1, 0], model.linkage_matrix_[:, 2])
    assert_allclose(down[brackets[0, [0, 3], 1].astype(int)], model.linkage_matrix_[0, :2])


def test_a_long_heatmap_has_bands_that_an_outlier_does_not_bleach():
    X, group = blobs(4000)
    X[0] = 1e6
    image = plot.heatmap(X, group, standardize=False).images[0]
    assert image.get_array().shape == (400, 2)
    assert image.get_clim()[1] < 100


def test_silhouettes_are_the_models_own():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(90, 3)) * [1, 30, 900]).add_prefix("x")
    model = make_pipeline(StandardScaler(), bosket.KMedoids(3, metric="cosine")).fit(X)
    ax = plot.silhouette(X.assign(town="a"), model, names=["c", "b", "a"])
    expected = silhouette_score(scale(X), model[-1].labels_, metric="cosine")
    assert ax.lines[0].get_xdata()[0] == pytest.approx(expected)
    assert texts(ax.get_yticklabels()) == ["c", "b", "a"]


def test_middling_is_not_painted_as_high_and_long_names_leave_room():
    X = pd.DataFrame({ITEM.format(word): np.arange(300) for word in ("price", "staff")})
    ax = plot.profiles(bosket.describe(X, np.arange(300) // 100, names=[ITEM, ITEM.upper(), "c"]))
    assert np.sign(ax.images[0].get_array()).tolist() == [[-1, 0, 1]] * 2
    assert overlapping([*ax.texts, *ax.get_xticklabels(), *ax.get_yticklabels()]) == 0


@pytest.mark.parametrize("n_rows", [500, 60_000])
def test_a_long_tail_gets_a_logarithmic_axis(n_rows):
    X = np.random.default_rng(0).normal(size=(n_rows, 2))
    X[:, 0] = np.exp(5 + 2 * X[:, 0])
    ax = plot.clusters(X, X[:, 1] > 0)
    assert (ax.get_xlabel(), ax.get_yscale()) == ("column 0 (log scale)", "linear")
    assert ax.get_xlim()[0] < X[:, 0].min() < X[:, 0].max() < ax.get_xlim()[1]


def test_a_mixed_table_is_drawn_with_repeated_rows_larger():
    X = pd.DataFrame({"plan": [*"aaab"] * 5, "spend": [1, 1, 1, np.nan] * 5, "owns": True})
    ax = plot.clusters(X, pd.Categorical(X["plan"], ["b", "a"]))
    assert texts(ax.get_legend().get_texts()) == ["b (5)", "a (15)"]
    sizes = ax.collections[0].get_sizes()
    assert sizes[0] > 2 * sizes[3]


@pytest.mark.parametrize(
    ("picture", "model", "takes_rows"),
    [
        (plot.dendrogram, bosket.AgglomerativeClustering(3), False),
        (plot.eigenvalues, bosket.SpectralClustering(3), False),
        (plot.grid, bosket.STING(), False),
        (plot.reachability, bosket.OPTICS(), False),
        (plot.subspaces, bosket.CLIQUE(), False),
        (plot.tree, bosket.C45Classifier(), False),
        (plot.gains, bosket.C45Classifier(), False),
        (plot.mixture, bosket.GaussianMixture(3), True),
        (plot.u_matrix, bosket.SOM(), True),
    ],
)
def test_a_pipeline_is_drawn_as_its_last_step(picture, model, takes_rows):
    X, group = blobs(300)
    pipeline = make_pipeline(StandardScaler(), model).fit(X, group)
    whole, last = picture(pipeline, *[X] * takes_rows), picture(model, *[scale(X)] * takes_rows)
    assert_allclose(whole.axis(), last.axis())
    assert texts(whole.texts) == texts(last.texts)


@pytest.mark.parametrize("columns", [["lat", "lon"], ["lon", "lat"]])
def test_a_geographic_model_has_north_up(columns, ax):
    places = pd.DataFrame({"lat": [42.0, 42.1, 42.2], "lon": [-93.6, -93.7, -93.5]})
    model = bosket.DBSCAN(min_samples=1, metric="geographic").fit(places)
    plot.clusters(places[columns], model, ax=ax)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("lon", "lat")
    assert_allclose(ax.collections[0].get_offsets(), places[["lon", "lat"]])


def test_the_legend_of_an_eps_scan_lies_beside_the_data():
    ax = plot.eps_scan(bosket.scan_eps(blobs(90)[0]))
    ax.figure.draw_without_rendering()
    assert ax.get_window_extent().x1 <= ax.get_legend().get_window_extent().x0
    assert ax.get_legend().get_window_extent().x1 <= ax.figure.bbox.x1
