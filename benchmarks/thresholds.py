#!/usr/bin/env python3
"""What each threshold of cpp/runtime/tuning.hpp buys.

thresholds.py            every threshold
thresholds.py coarse     those whose names start so

Each is moved to 0 or to infinity on a job where its other side should win, on one thread. Exits 1
if that costs less than 1.3x, or less than 5% on a job of the race: such a path should go.
`parallel_partition` and `bulk_merges` shorten the span, which parallelism.py measures.
"""

import sys
import timeit
import warnings
from functools import partial

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

import bosket
import datasets
from bosket import _core
from cells import Cell

inf = np.inf


def table(rows, columns, kind="clustered"):
    return Cell("", rows, columns, 1, "float64", "euclidean", kind).data()


def labelled(rows, columns, classes=2, decimals=12):
    """Classes that follow three of the columns, with noise."""
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, columns)).round(decimals)
    score = X[:, :3].sum(axis=1) + random.normal(size=rows)
    return X, score.argsort().argsort() * classes // rows


def words(rows, columns, density):
    random = np.random.default_rng(0)
    X = sparse.random(rows, columns, density, "csr", random_state=random)
    return X, X @ random.normal(size=columns) > 0


def texts(rows, length):
    """Words under Zipf's law, weighted by their rarity."""
    ranks = (50_000 ** np.random.default_rng(0).random(rows * length)).astype(int)
    return sparse.csr_array((np.log(ranks + 1), (np.arange(len(ranks)) // length, ranks)))


def mostly_zeros(rows, columns):
    X, y = labelled(rows, columns)
    return np.maximum(X - 0.8, 0), y


def levels(rows, count):
    random = np.random.default_rng(0)
    X = random.integers(count, size=(rows, 2))
    return X, random.random(count)[X[:, 0]] + random.random(count)[X[:, 1]] > 1


def c45_on_codes(rows, count):
    """A column of codes under Zipf's law, which tells nothing of the class."""
    X, y = labelled(rows, 4, decimals=1)
    X = np.c_[(count ** weights(rows)).astype(int), X]
    return fit(bosket.C45Classifier(categorical_features=[0]), X, y)


def fit(model, *data):
    if "random_state" in model.get_params():
        model.set_params(random_state=0)
    return partial(model.fit, *data)


def lloyd(X, k):
    return fit(bosket.KMeans(k, init=X[:k], max_iter=20, tol=0), X)


def hdbscan(X, min_samples=5):
    return fit(bosket.HDBSCAN(min_samples=min_samples), X)


def linkage(X, method):
    return partial(bosket.linkage, X, method)


def cart(data, **params):
    return fit(bosket.DecisionTreeClassifier(**params), *data)


def forest(data, trees=10):
    return fit(bosket.RandomForestClassifier(trees), *data)


def boost(data):
    return fit(bosket.AdaBoostClassifier(), *data)


def weights(rows):
    return np.random.default_rng(0).random(rows)


def predict(data, rows, trees=50, **params):
    model = bosket.RandomForestClassifier(trees, random_state=0, **params).fit(*data)
    X = np.resize(data[0], (rows, data[0].shape[1]))
    return lambda: [model.predict(X) for _ in range(50_000 // rows + 1)]


def silhouette(X, labels):
    return partial(bosket.metrics.silhouette_score, X, labels)


def cliques(count, size):
    blocks = [np.random.default_rng(0).random((size, size))] * count
    graph = sparse.block_diag(blocks, "csr")
    return fit(bosket.SpectralClustering(count + 1, affinity="precomputed"), graph + graph.T)


# For each threshold, the value to move it to and a function that returns the job.
JOBS = [
    ("radix_sort", 0, lambda: cart(words(2000, 20_000, 0.01), max_depth=1)),
    ("projected_index", 0, lambda: hdbscan(table(50_000, 3))),
    ("principal_axes", 0, lambda: fit(bosket.DBSCAN(1.0), table(300, 40_000))),
    ("neighbor_heap", inf, lambda: hdbscan(table(5000, 2), 500)),
    ("neighbor_heap", 0, lambda: hdbscan(datasets.fashion32()[:20_000], 10)),
    ("ranked_neighbors", 0, lambda: hdbscan(datasets.cities(), 10)),
    ("leaf_limits", 0, lambda: hdbscan(table(100_000, 1), 10)),
    ("whole_tiles", 0, lambda: hdbscan(table(2000, 256), 50)),
    ("neighbor_lists", 0, lambda: hdbscan(table(10_000, 64, "uniform"))),
    ("head_column", inf, lambda: fit(bosket.HDBSCAN(metric="cosine"), texts(20_000, 8))),
    ("met_rows", 0, lambda: fit(bosket.HDBSCAN(metric="cosine"), texts(20_000, 8))),
    ("met_rows", inf, lambda: fit(bosket.HDBSCAN(metric="cosine"), texts(5000, 200))),
    ("few_centers", 0, lambda: lloyd(table(1_000_000, 3, "uniform"), 8)),
    ("dot_products", 0, lambda: lloyd(table(50_000, 256, "uniform"), 2)),
    ("quantized_centers", inf, lambda: lloyd(table(20_000, 256, "uniform"), 1024)),
    ("merged_panels", inf, lambda: linkage(texts(2000, 8), "average")),
    ("medoid_matrix", 0, lambda: fit(bosket.KMedoids(10), table(2000, 512))),
    ("center_matrix", 0, lambda: linkage(table(2000, 512, "uniform"), "ward")),
    ("nearest_first", inf, lambda: linkage(table(10_000, 16), "average")),
    ("silhouette_pairs", inf, lambda: silhouette(table(10_000, 32), np.arange(10_000) % 5)),
    ("iterative_eigensolver", 0, lambda: cliques(50, 100)),
    ("sparse_plane", inf, lambda: fit(bosket.SOM((3, 3)), words(6000, 5000, 0.005)[0])),
    ("hashed_grid", 0, lambda: fit(bosket.WaveCluster(), table(3_000_000, 2))),
    ("packed_moments", 0, lambda: fit(bosket.GaussianMixture(8), table(100_000, 5, "uniform"))),
    ("hashed_ranks", 0, lambda: cart(labelled(500_000, 8, decimals=1), max_depth=3)),
    ("row_records", inf, lambda: forest((datasets.fashion(), datasets.fashion_labels()))),
    ("all_cuts", 0, lambda: fit(bosket.RandomForestRegressor(10), *labelled(20_000, 9, 1000))),
    (
        "all_branches",
        inf,
        lambda: c45_on_codes(50_000, 20_000),
    ),
    ("many_classes", inf, lambda: cart(labelled(20_000, 4, 500))),
    ("row_columns", 0, lambda: cart((texts(5000, 8), np.arange(5000) % 3))),
    ("dense_column", inf, lambda: forest(words(20_000, 50, 0.5))),
    ("zero_bin_stored", inf, lambda: cart(words(30_000, 50, 0.1))),
    ("zero_bin_share", 0, lambda: forest(words(5000, 5000, 0.005))),
    ("dense_histogram", inf, lambda: boost(labelled(50_000, 32, decimals=0))),
    ("bitmap_histogram", 0, lambda: forest(datasets.flights())),
    ("coarse_histogram", inf, lambda: boost(labelled(50_000, 16))),
    ("column_bounds", inf, lambda: boost(labelled(50_000, 32))),
    ("coarse_ties", inf, lambda: boost(mostly_zeros(50_000, 16))),
    (
        "cut_bounds",
        inf,
        lambda: fit(bosket.C45Classifier(), *labelled(100_000, 8), weights(100_000)),
    ),
    ("any_classes", 0, lambda: forest(labelled(30_000, 16))),
    (
        "branch_table",
        inf,
        lambda: fit(bosket.ID3Classifier(categorical_features=[0, 1]), *levels(10**6, 100)),
    ),
    ("compiled_rows", inf, lambda: predict(labelled(5000, 8), 20_000)),
    ("compiled_nodes", inf, lambda: predict(labelled(400_000, 8), 300, 3)),
    ("compiled_columns", inf, lambda: predict(labelled(300, 5000), 5000, 2, max_depth=2)),
]


OF_THE_RACE = {
    ("neighbor_heap", 0),
    ("ranked_neighbors", 0),
    ("row_records", inf),
    ("bitmap_histogram", 0),
}


def seconds(job):
    return min(timeit.repeat(job, number=1, repeat=3))


def main(prefixes):
    warnings.simplefilter("ignore")
    threadpool_limits(1)
    held = True
    for name, moved, load in JOBS:
        if name.startswith(prefixes):
            job, threshold = load(), _core.thresholds[name]
            usual, value = seconds(job), threshold.value
            threshold.value = moved
            gain = seconds(job) / usual
            threshold.value = value
            print(f"{name:24}{usual:8.3f} s, and at {moved:<4}{gain:6.2f}x as long", flush=True)
            held &= gain >= (1.05 if (name, moved) in OF_THE_RACE else 1.3)
    return 0 if held else 1


if __name__ == "__main__":
    sys.exit(main(tuple(sys.argv[1:]) or ""))
