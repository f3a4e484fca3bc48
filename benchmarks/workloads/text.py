"""Sparse term weights of WordNet's glosses."""

from importlib import import_module as use

import numpy as np

import sentences
from workload import drop_ins, workload
from workloads.density import clusters_and_noise


def term_weights(count):
    """TF-IDF of so many glosses, less those without a repeated word, and their classes."""
    texts, classes = (each[:count] for each in sentences.glosses())
    X = use("sklearn.feature_extraction.text").TfidfVectorizer(min_df=2).fit_transform(texts)
    has_terms = np.diff(X.indptr) > 0
    return X[has_terms], classes[has_terms]


def clustering(count, make, read):
    X, _ = term_weights(count)
    return drop_ins("cluster", lambda lib: read(make(lib).fit(X)))


@workload("sklearn", goal=5)
def text_dbscan():
    def make(lib):
        return lib.DBSCAN(0.4, metric="cosine", n_jobs=-1)

    return clusters_and_noise, clustering(20_000, make, lambda model: model.labels_)


@workload("sklearn", goal=5, slack=0.15, max_mb=200)
def text_hdbscan():
    def make(lib):
        return lib.HDBSCAN(15, 5, metric="cosine", n_jobs=-1)

    return np.mean, clustering(10_000, make, lambda model: model.labels_ == -1)


@workload("sklearn", goal=3, better="lower", slack=2e-3)
def text_kmeans():
    def make(lib):
        return lib.KMeans(100, max_iter=20, tol=0, random_state=0)

    return float, clustering(60_000, make, lambda model: model.inertia_)


@workload("sklearn", goal=3, slack=1e-6)
def text_single():
    X, _ = term_weights(5000)
    # scikit-learn takes no sparse rows here, but it takes their distances.

    def theirs():
        distances = use("sklearn.metrics").pairwise_distances(X)
        model = use("sklearn.cluster").AgglomerativeClustering(
            metric="precomputed", linkage="single", compute_distances=True
        )
        return model.fit(distances).distances_

    return np.sum, {"bosket": lambda: use("bosket").linkage(X, "single")[:, 2], "sklearn": theirs}


@workload("sklearn", goal=3, slack=1e-6)
def text_silhouette():
    X, classes = term_weights(15_000)
    return float, {
        name: lambda name=name: use(f"{name}.metrics").silhouette_score(X, classes)
        for name in ("bosket", "sklearn")
    }


@workload("sklearn", goal=3, better="higher", slack=0.03)
def text_forest():
    X, classes = term_weights(22_000)

    def job(lib):
        model = lib.RandomForestClassifier(20, n_jobs=-1, random_state=0)
        return model.fit(X[2000:], classes[2000:]).score(X[:2000], classes[:2000])

    return float, drop_ins("ensemble", job)
