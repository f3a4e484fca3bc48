from importlib import import_module as use

import numpy as np

import datasets
import sentences
from workload import drop_ins, workload


def sse_of(X):
    def score(centres):
        rows, centres = X.astype(float), np.asarray(centres, float)
        return (use("sklearn.metrics").pairwise_distances_argmin_min(rows, centres)[1] ** 2).sum()

    return score


def lloyd(X, k, steps):
    """A fixed number of Lloyd steps from the same distinct starting rows."""
    head = X[: 4 * k]
    start = head[np.sort(np.unique(head, axis=0, return_index=True)[1])[:k]]

    def faiss():
        model = use("faiss").Kmeans(X.shape[1], k, niter=steps, max_points_per_centroid=len(X))
        model.train(X.astype(np.float32, copy=False), init_centroids=start.astype(np.float32))
        return model.centroids

    def superkmeans():  # draws its own start
        model = use("superkmeans").SuperKMeans(
            k,
            X.shape[1],
            hierarchical=False,
            iters=steps,
            sampling_fraction=1.0,
            early_termination=False,
        )
        return model.train(X)

    entrants = drop_ins(
        "cluster",
        lambda lib: (
            lib.KMeans(k, init=start, n_init=1, max_iter=steps, tol=0).fit(X).cluster_centers_
        ),
    )
    return sse_of(X), entrants | {"faiss": faiss, "superkmeans": superkmeans}


@workload("faiss sklearn sklearnex", goal=5, better="lower", slack=5e-4)
def kmeans_pixels():
    return lloyd(datasets.pixels(), 64, 50)


@workload("faiss sklearn sklearnex", goal=2, better="lower", slack=1e-5)
def kmeans_32d():
    return lloyd(datasets.fashion32(), 100, 50)


@workload("sklearn superkmeans sklearnex faiss", goal=2, better="lower", slack=1e-4)
def kmeans_784d():
    return lloyd(datasets.fashion(), 256, 25)


@workload("superkmeans faiss", goal=2, judge="superkmeans", better="lower", slack=2e-3)
def kmeans_wordnet():
    return lloyd(sentences.embedded_glosses()[0], 2048, 10)
