from importlib import import_module as use

import numpy as np

import datasets
from workload import drop_ins, workload


def clusters_and_noise(labels):
    """Both counts in one number; neither depends on which cluster takes a border point."""
    return (int(labels.max()) + 1) * 10**7 + int((labels < 0).sum())


def dbscan(X, eps, m):
    entrants = drop_ins(
        "cluster", lambda lib: lib.DBSCAN(eps, min_samples=m, n_jobs=-1).fit(X).labels_
    )
    entrants["dbscan"] = lambda: use("dbscan").DBSCAN(X, eps=eps, min_samples=m)[0]
    return clusters_and_noise, entrants


@workload("dbscan sklearn", goal=2, max_mb=200)
def dbscan_2d():
    return dbscan(datasets.streaks(), 2.0, 10)


@workload("dbscan sklearn", goal=2)
def dbscan_pixels():
    return dbscan(datasets.pixels(), 2.5, 20)


@workload("dbscan sklearn", goal=2)
def dbscan_cities():
    """The `dbscan` package sets the pace, though it misses 18 core points here."""
    X, eps = datasets.cities(), 15 / 6371
    lat, lon = X.T

    def on_unit_sphere():
        points = np.c_[np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)]
        return use("dbscan").DBSCAN(points, eps=2 * np.sin(eps / 2), min_samples=10)[0]

    entrants = drop_ins(
        "cluster",
        lambda lib: lib.DBSCAN(eps, min_samples=10, metric="haversine", n_jobs=-1).fit(X).labels_,
    )
    return clusters_and_noise, entrants | {"dbscan": on_unit_sphere}


@workload("sklearn sklearnex", goal=10)
def dbscan_32d():
    return dbscan(datasets.fashion32(), 2.0, 10)


@workload("sklearn", goal=300, slack=1e-3)
def optics_cities():
    X = datasets.cities()[:20_000]
    entrants = drop_ins("cluster", lambda lib: lib.OPTICS(min_samples=10).fit(X).reachability_)
    return (lambda reach: reach[np.isfinite(reach)].sum()), entrants


def hdbscan(X):
    """Scored by the entropy of the labels, loosely: libraries break tied edges differently."""
    params = {"min_cluster_size": 50, "min_samples": 10}

    def quitefastmst():  # its spanning tree, cut by scikit-learn
        weights, ends = use("quitefastmst").mst_euclid(X, M=9)[:2]
        steps = use("sklearn.cluster._hdbscan._linkage")
        edges = np.rec.fromarrays([*ends.T, weights], dtype=steps.MST_edge_dtype)
        return use("sklearn.cluster._hdbscan._tree").tree_to_labels(
            steps.make_single_linkage(edges), 50
        )[0]

    entrants = drop_ins("cluster", lambda lib: lib.HDBSCAN(**params).fit(X).labels_)
    entrants["fast_hdbscan"] = lambda: (
        use("fast_hdbscan").HDBSCAN(min_cluster_size=50, min_samples=9).fit(X).labels_
    )
    entrants["hdbscan_rs"] = lambda: np.asarray(use("hdbscan_rs").HDBSCAN(**params).fit_predict(X))
    entrants["quitefastmst"] = quitefastmst
    return (lambda labels: use("scipy.stats").entropy(np.bincount(labels + 1))), entrants


@workload("quitefastmst hdbscan_rs fast_hdbscan", goal=2, judge="quitefastmst", slack=0.03)
def hdbscan_cities():
    return hdbscan(datasets.cities())


@workload("hdbscan_rs quitefastmst sklearn", goal=8, slack=0.02)
def hdbscan_32d():
    return hdbscan(datasets.fashion32()[:20_000])


@workload("quitefastmst", goal=2, judge="quitefastmst", slack=0.05)
def hdbscan_7d():
    X = datasets.from_r("ggplot2", "diamonds").select_dtypes("number")
    return hdbscan(np.ascontiguousarray((X - X.mean()) / X.std()))
