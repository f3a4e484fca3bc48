from importlib import import_module as use

import datasets
from workload import workload


@workload("kmedoids", goal=5, judge="kmedoids", better="lower", slack=0.003, max_mb=1000)
def kmedoids_32d():
    X = datasets.fashion32()[:15_000]

    def fasterpam():
        matrix = use("sklearn.metrics").pairwise_distances(X)
        return use("kmedoids").fasterpam(matrix, 20, random_state=0, n_cpu=-1).medoids

    def cost(medoids):
        return use("scipy.spatial.distance").cdist(X, X[medoids]).min(axis=1).sum()

    return cost, {
        "bosket": lambda: use("bosket").KMedoids(20, random_state=0).fit(X).medoid_indices_,
        "kmedoids": fasterpam,
    }
