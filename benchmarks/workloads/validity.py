from importlib import import_module as use

import datasets
from workload import workload


@workload("sklearn", goal=12, slack=1e-6, max_mb=100)
def silhouette_32d():
    X, labels = datasets.fashion32()[:30_000], datasets.fashion_labels()[:30_000]
    return float, {
        "bosket": lambda: use("bosket.metrics").silhouette_score(X, labels),
        "sklearn": lambda: use("sklearn.metrics").silhouette_score(X, labels),
    }
