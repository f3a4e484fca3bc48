#!/usr/bin/env python3
"""Work over span: the most that any number of cores could speed each workload up.

parallelism.py            every workload
parallelism.py dbscan     the workloads whose names start so

The runtime cuts the tasks as for 128 threads, runs them one after another, and times them. Work is
the whole call's time, and span that of its longest chain of dependent tasks, with all that is
serial in the core and in Python. Figures are medians of three calls. Exits 1 below a goal.
"""

import sys
import time
import warnings
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

import bosket
import datasets
from bosket import _core
from scaling import walks

THREADS = 128


def repeated(X, times):
    """More rows like these: each copy is moved by a hundredth of each column's spread."""
    noise = np.random.default_rng(0).normal(0, X.std(axis=0) / 100, (times, *X.shape))
    return (X + noise.astype(X.dtype)).reshape(-1, X.shape[1])


def images(times=1):
    return repeated(datasets.fashion32(), times), np.tile(datasets.fashion_labels(), times)


def flights(times):
    X, y = datasets.flights()
    rows = np.random.default_rng(0).integers(len(X), size=times * len(X))
    return X.iloc[rows].reset_index(drop=True), y[rows]


def fit(model, *data):
    return partial(model.fit, *data)


def silhouette():
    return partial(bosket.metrics.silhouette_score, *images())


def spectral(k, X):
    model = bosket.SpectralClustering(k, affinity="nearest_neighbors", n_neighbors=15)
    return fit(model.set_params(random_state=0), X)


def mixture(k, X):
    return fit(bosket.GaussianMixture(k, random_state=0), X)


def forest(trees, X, y):
    return fit(bosket.RandomForestClassifier(trees, random_state=0), X, y)


# Each has its goal, and a function that loads the data and returns the call.
WORKLOADS = {
    "kmeans-32d": (32, lambda: fit(bosket.KMeans(64, random_state=0), images(10)[0])),
    "kmeans-784d": (32, lambda: fit(bosket.KMeans(100, random_state=0), datasets.fashion())),
    "dbscan-2d": (32, lambda: fit(bosket.DBSCAN(2.0, min_samples=10), walks(10_000_000))),
    "dbscan-32d": (32, lambda: fit(bosket.DBSCAN(2.2, min_samples=10), images(3)[0])),
    "mixture-3d": (32, lambda: mixture(16, repeated(datasets.pixels(), 5))),
    "mixture-32d": (32, lambda: mixture(10, images(3)[0])),
    "spectral-2d": (32, lambda: spectral(2, repeated(datasets.rings()[0], 4))),
    "spectral-32d": (32, lambda: spectral(10, images(3)[0])),
    "silhouette-32d": (32, silhouette),
    "cart-32d": (32, lambda: fit(bosket.DecisionTreeClassifier(), *images(8))),
    "forest-flights": (32, lambda: forest(100, *flights(1))),
    "forest-10-trees": (32, lambda: forest(10, *images(8))),
    "hdbscan-2d": (12, lambda: fit(bosket.HDBSCAN(50, min_samples=10), walks(2_000_000))),
    "hdbscan-32d": (12, lambda: fit(bosket.HDBSCAN(50, min_samples=10), images(2)[0])),
    "ward-2d": (12, lambda: partial(bosket.linkage, walks(1_000_000), "ward")),
    "ward-32d": (12, lambda: partial(bosket.linkage, images()[0], "ward")),
    "kmedoids-32d": (12, lambda: fit(bosket.KMedoids(20, random_state=0), images()[0][:20_000])),
    "c45-flights": (12, lambda: fit(bosket.C45Classifier(), *flights(12))),
    "chaid-flights": (12, lambda: fit(bosket.CHAIDClassifier(), *flights(20))),
}


def work_and_span(call):
    with threadpool_limits({"openmp": THREADS, "blas": 1}):
        _core.start_measuring()
        start = time.perf_counter()
        call()
        work = time.perf_counter() - start
        return work, work - _core.stop_measuring()


def main(prefixes):
    warnings.simplefilter("ignore")
    held = True
    for name, (goal, load) in WORKLOADS.items():
        if name.startswith(prefixes):
            call = load()
            work, span = np.median([work_and_span(call) for _ in range(3)], axis=0)
            line = f"{name:18}work {work:6.2f} s   span {span:7.4f} s   {work / span:6.1f}"
            print(f"{line}, at least {goal}", flush=True)
            held &= work / span >= goal
    return 0 if held else 1


if __name__ == "__main__":
    sys.exit(main(tuple(sys.argv[1:]) or ""))
