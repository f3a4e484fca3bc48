"""Both sides of every threshold of the core agree with the twins."""

import numpy as np
import pytest
from scipy import sparse
from threadpoolctl import threadpool_limits

import bosket
from bosket import _core
from samples import documents, survey


def clumps(rows, columns):
    random = np.random.default_rng(columns)
    centers = random.normal(0, 6, (4, columns))
    return (centers[np.arange(rows) % 4] + random.normal(size=(rows, columns))).round(2)


def classes(columns, count=3):
    X = clumps(300, columns)
    noisy = X[:, 0] + X[:, -1] + np.random.default_rng(0).normal(0, 4, len(X))
    return X, noisy.argsort().argsort() * count // len(X)


def mostly_zeros(columns):
    X, y = classes(columns)
    return sparse.csr_array(X * (np.random.default_rng(1).random(X.shape) < 0.1)), y


def agree(model, *data):
    if "random_state" in model.get_params():
        model.set_params(random_state=0)
    report = bosket.crosscheck(model.fit(*data), *data)
    assert report.agree, report


def neighbors():
    for columns in (2, 5, 30):
        agree(bosket.HDBSCAN(), clumps(300, columns))


def sparse_neighbors():
    for metric in ("cosine", "euclidean"):
        agree(bosket.HDBSCAN(metric=metric), documents(300)[0])


def sorted_rows():
    neighbors()
    agree(bosket.C45Classifier(), *classes(3))


def kmeans():
    for columns in (2, 8, 40):
        agree(bosket.KMeans(5), clumps(300, columns))


def wide_kmeans():
    agree(bosket.KMeans(40, max_iter=3), clumps(200, 100))


def sparse_tiles():
    X = mostly_zeros(8)[0][:70]
    for metric in ("euclidean", "sqeuclidean", "manhattan", "chebyshev", "canberra"):
        expected = bosket.reference.pairwise_distances(X, X[:45], metric=metric)
        assert (bosket.metrics.pairwise_distances(X, X[:45], metric=metric) == expected).all()


def medoids():
    agree(bosket.KMedoids(5), clumps(150, 4))


def linkages():
    for method in ("ward", "average"):
        for columns in (2, 10):
            agree(bosket.AgglomerativeClustering(4, linkage=method), clumps(150, columns))


def silhouettes():
    X, labels = clumps(300, 3), np.arange(300) % 4
    expected = bosket.reference.silhouette_samples(X, labels)
    np.testing.assert_allclose(bosket.metrics.silhouette_samples(X, labels), expected, rtol=1e-12)


def spectral():
    model = bosket.SpectralClustering(2, affinity="nearest_neighbors")
    agree(model, np.random.default_rng(0).random((200, 2)) * [3, 1])


def maps():
    agree(bosket.SOM((2, 3)), mostly_zeros(20)[0])


def grids():
    agree(bosket.WaveCluster(), clumps(2000, 2))


def mixtures():
    for columns in (2, 3, 7):
        agree(bosket.GaussianMixture(3), clumps(300, columns))


def cart():
    for criterion, count in [("gini", 2), ("gini", 4), ("entropy", 3)]:
        agree(bosket.DecisionTreeClassifier(criterion=criterion), *classes(5, count))


def coarse_cart():
    _core.thresholds["coarse_histogram"].value = 0
    cart()


def sparse_cart():
    X, y = mostly_zeros(8)
    agree(bosket.DecisionTreeClassifier(), X, y)
    agree(bosket.DecisionTreeRegressor(min_samples_leaf=2), X, y)


def c45():
    agree(bosket.C45Classifier(), *classes(3))
    X, score = survey(300)
    agree(bosket.C45Classifier(), X, score > np.median(score))


def forests():
    agree(bosket.RandomForestClassifier(3), *classes(4))


FITS = {
    sorted_rows: "radix_sort parallel_partition",
    neighbors: """projected_index principal_axes neighbor_heap leaf_limits whole_tiles
        neighbor_lists ranked_neighbors""",
    sparse_neighbors: "head_column met_rows",
    kmeans: "few_centers dot_products",
    wide_kmeans: "quantized_centers",
    sparse_tiles: "merged_panels",
    medoids: "medoid_matrix",
    linkages: "center_matrix bulk_merges nearest_first",
    silhouettes: "silhouette_pairs",
    spectral: "iterative_eigensolver",
    maps: "sparse_plane",
    grids: "hashed_grid",
    mixtures: "packed_moments",
    cart: """hashed_ranks row_records dense_histogram bitmap_histogram coarse_histogram any_classes
        many_classes all_cuts""",
    coarse_cart: "column_bounds coarse_ties",
    sparse_cart: "dense_column zero_bin_stored zero_bin_share row_columns",
    c45: "cut_bounds branch_table all_branches",
    forests: "compiled_rows compiled_nodes compiled_columns",
}
FIT_OF = {name: fit for fit, names in FITS.items() for name in names.split()}


@pytest.fixture(autouse=True)
def usual_values():
    values = {name: threshold.value for name, threshold in _core.thresholds.items()}
    yield
    for name, value in values.items():
        _core.thresholds[name].value = value


@pytest.mark.parametrize("value", [0, np.inf])
@pytest.mark.parametrize("name", _core.thresholds)
def test_a_forced_path_agrees_with_the_twin(name, value):
    threshold = _core.thresholds[name]
    threshold.value = value
    threshold.take_met(below=value > 0)
    with threadpool_limits(3):
        FIT_OF[name]()
    assert threshold.take_met(below=value > 0)
