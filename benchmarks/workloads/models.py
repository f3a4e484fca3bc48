from importlib import import_module as use

import numpy as np

import datasets
from workload import drop_ins, workload
from workloads.kmeans import sse_of


def em(X, k):
    """Thirty EM steps with full covariances from the same start."""
    params = {
        "max_iter": 30,
        "tol": 0,
        "reg_covar": 0.01 * X.shape[1],
        "init_params": "random_from_data",
        "weights_init": np.full(k, 1 / k),
        "means_init": X[:k],
        "precisions_init": np.tile(np.diag(1 / X.var(axis=0)), (k, 1, 1)),
    }
    return float, drop_ins(
        "mixture", lambda lib: lib.GaussianMixture(k, **params).fit(X).lower_bound_
    )


@workload("sklearn", goal=60, slack=1e-6)
def mixture_pixels():
    return em(datasets.pixels(), 16)


@workload("sklearn", goal=15, slack=1e-6)
def mixture_32d():
    return em(datasets.fashion32(), 10)


@workload("minisom", goal=15, judge="minisom", better="lower", slack=0.02)
def som_32d():
    X = datasets.fashion32()

    def minisom():
        som = use("minisom").MiniSom(20, 20, 32, sigma=3, random_seed=0)
        som.random_weights_init(X)
        som.train(X, 2, use_epochs=True)
        return som.get_weights().reshape(-1, 32)

    return sse_of(X), {
        "bosket": lambda: use("bosket").SOM((20, 20), random_state=0).fit(X).cluster_centers_,
        "minisom": minisom,
    }
