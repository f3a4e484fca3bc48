from importlib import import_module as use

import numpy as np

import datasets
from workload import drop_ins, workload


def linkage(X, method):
    def total_height(merges):
        return merges[:, 2].sum()

    return total_height, {
        "bosket": lambda: use("bosket").linkage(X, method),
        "scipy": lambda: use("scipy.cluster.hierarchy").linkage(X, method),
        "fastcluster": lambda: use("fastcluster").linkage(X, method),
        "fastcluster_vector": lambda: use("fastcluster").linkage_vector(X, method),
        "quitefastmst": lambda: np.tile(use("quitefastmst").mst_euclid(X)[0][:, None], 4),
    }


@workload("quitefastmst", goal=1.5, judge="quitefastmst", slack=1e-6)
def single_cities():
    return linkage(datasets.cities(), "single")


@workload("fastcluster_vector", goal=50, judge="fastcluster_vector", slack=1e-5)
def ward_cities():
    return linkage(datasets.cities()[:50_000], "ward")


@workload("fastcluster scipy", goal=5, judge="scipy", slack=1e-6, max_mb=1000)
def average_32d():
    return linkage(datasets.fashion32()[:15_000], "average")


@workload("genieclust", goal=2, judge="genieclust", slack=1e-3)
def genie_cities():
    X = datasets.cities()

    def largest_share(labels):
        return np.bincount(labels).max() / len(labels)

    return largest_share, {
        name: lambda name=name: use(name).Genie(10).fit_predict(X)
        for name in ("bosket", "genieclust")
    }


@workload("betulars sklearn", goal=1.5, slack=0.1)
def birch_pixels():
    """Scored by the number of subclusters, so that nobody wins with a coarser summary."""
    X = datasets.pixels()

    def job(lib):
        return len(
            lib.Birch(threshold=4, branching_factor=50, n_clusters=None, compute_labels=False)
            .fit(X)
            .subcluster_centers_
        )

    def betulars():  # its threshold is a squared radius
        return (
            use("betulars")
            .Betula(X, capacity=50, maxleaves=10**6, threshold=16.0, absorption="radius")
            .num_clusters
        )

    return float, drop_ins("cluster", job) | {"betulars": betulars}


@workload("sklearn", goal=20, slack=0.1)
def birch_stream():
    batches = datasets.fashion32()[:40_000].reshape(1000, 40, -1)

    def job(lib):
        model = lib.Birch(threshold=1.5, n_clusters=None, compute_labels=False)
        for batch in batches:
            model.partial_fit(batch)
        return model.subcluster_centers_

    return len, drop_ins("cluster", job)


@workload("sklearn", goal=20, better="lower", slack=0.02)
def ward_image():
    """Twenty connected regions of an overexposed picture, scored by their sum of squares."""
    grey = use("sklearn.datasets").load_sample_image("china.jpg")[::2, ::2].mean(axis=2)
    links = use("sklearn.feature_extraction").grid_to_graph(*grey.shape)
    X = grey.clip(max=120).reshape(-1, 1)

    def job(lib):
        return lib.AgglomerativeClustering(20, connectivity=links).fit_predict(X)

    def within(labels):
        return sum(X[labels == each].var() * np.sum(labels == each) for each in range(20))

    return within, drop_ins("cluster", job)
