from importlib import import_module as use

import datasets
from workload import drop_ins, workload


def spectral(X, truth, k):
    params = {"affinity": "nearest_neighbors", "n_neighbors": 15, "random_state": 0, "n_jobs": -1}

    def job(lib, **solver):
        return lib.SpectralClustering(k, **params, **solver).fit(X).labels_

    entrants = drop_ins("cluster", job)
    entrants["sklearn_amg"] = lambda: job(use("sklearn.cluster"), eigen_solver="amg")
    entrants["sklearn_lobpcg"] = lambda: job(use("sklearn.cluster"), eigen_solver="lobpcg")
    return lambda labels: use("sklearn.metrics").adjusted_rand_score(truth, labels), entrants


@workload("sklearn", goal=5, better="higher", slack=0.02)
def spectral_rings():
    return spectral(*datasets.rings(), 2)


@workload("sklearn_lobpcg sklearn_amg", goal=5, judge="sklearn_lobpcg", better="higher", slack=0.05)
def spectral_32d():
    return spectral(datasets.fashion32()[:30_000], datasets.fashion_labels()[:30_000], 10)
