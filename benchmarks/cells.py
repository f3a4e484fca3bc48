"""The cells of the sweep: for each method, a balanced sample of shapes, types and kinds of data.

A method is a function of a cell and its rows that returns the entrants: bosket, and each exact peer
that takes such input.
"""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module as use

import numpy as np

from workload import drop_ins

ROWS = (100, 300, 1000, 3000, 10_000, 30_000, 100_000, 300_000, 10**6, 3 * 10**6, 10**7)
COLUMNS = (1, 2, 3, 5, 8, 16, 32, 128, 768)
KINDS = ("uniform", "clustered", "sorted", "duplicated")
ALL_METRICS = ("euclidean", "cosine", "manhattan")
CELLS_OF_A_METHOD = 60


@dataclass(frozen=True)
class Cell:
    method: str
    rows: int
    columns: int
    k: int  # clusters, classes, neighbours, or the rows within eps
    dtype: str
    metric: str
    kind: str

    def __str__(self):
        shape = f"{self.rows} x {self.columns}"
        return f"{self.method} {shape} k={self.k} {self.dtype} {self.metric} {self.kind}"

    def data(self):
        random = np.random.default_rng(self.rows + self.columns)
        distinct = max(self.rows // 50, 2 * self.k) if self.kind == "duplicated" else self.rows
        if self.kind == "uniform":
            return random.random((distinct, self.columns), self.dtype)
        X = random.standard_normal((distinct, self.columns), self.dtype)
        group = random.integers(20, size=distinct)
        X *= random.uniform(0.5, 2, (20, 1)).astype(self.dtype)[group]
        X += random.uniform(-10, 10, (20, self.columns)).astype(self.dtype)[group]
        if self.kind == "sorted":
            return X[np.argsort(X[:, 0])]
        return X[random.integers(distinct, size=self.rows)] if self.kind == "duplicated" else X


@dataclass(frozen=True)
class Method:
    entrants: Callable
    ks: tuple[int, ...]
    metrics: tuple[str, ...]
    affordable: Callable  # of rows, columns and k: whether a fit takes seconds at most

    def cells(self, seed):
        """Each value of each axis comes up equally often, in a seeded order."""
        random = np.random.default_rng(seed)
        axes = (COLUMNS, self.ks, ("float32", "float64"), self.metrics, KINDS, np.arange(6) / 5)
        dealt = [random.permutation(np.resize(axis, CELLS_OF_A_METHOD)).tolist() for axis in axes]
        for columns, k, dtype, metric, kind, size in zip(*dealt, strict=True):
            rows = [n for n in ROWS if n >= 3 * k and self.affordable(n, columns, k)]
            if metric == "cosine" and columns == 1:  # a line has only two directions
                metric = "euclidean"
            name = self.entrants.__name__
            yield Cell(name, rows[round(size * (len(rows) - 1))], columns, k, dtype, metric, kind)


METHODS: dict[str, Method] = {}


def method(ks, affordable, metrics=("euclidean",)):
    def register(entrants):
        METHODS[entrants.__name__] = Method(entrants, ks, metrics, affordable)

    return register


def searches(most_rows):
    """An index prunes well in few dimensions; in many, the work is quadratic."""
    return lambda n, d, k: n <= most_rows if d <= 3 else n * n * min(d, 2**d / 16) <= 3e10


def threads_for(cell):
    """For scikit-learn's distances. Other metrics use BLAS's threads, and joblib takes 10 ms."""
    return -1 if cell.metric == "manhattan" and cell.rows**2 * cell.columns > 5e7 else None


def without(name, entrants):
    return {other: job for other, job in entrants.items() if other != name}


@method((2, 8, 64, 512), lambda n, d, k: n * (d + 4) * (k + 32) <= 4e9, ("euclidean", "cosine"))
def kmeans(cell, X):
    """Ten Lloyd steps from the same start."""
    head = X[: 20 * cell.k]
    start = head[np.sort(np.unique(head, axis=0, return_index=True)[1])[: cell.k]]
    spherical = cell.metric == "cosine"

    def rows(table=X):  # the peers have no cosine, and get unit vectors
        return use("sklearn.preprocessing").normalize(table) if spherical else table

    start = rows(start)
    params = {"n_clusters": len(start), "init": start, "n_init": 1, "max_iter": 10, "tol": 0}

    def faiss():
        model = use("faiss").Kmeans(
            cell.columns, len(start), niter=10, spherical=spherical, max_points_per_centroid=len(X)
        )
        model.cp.min_points_per_centroid = 1
        model.train(points := rows(), init_centroids=start)
        return model.assign(points)

    entrants = drop_ins("cluster", lambda lib: lib.KMeans(**params).fit(rows()))
    entrants["bosket"] = lambda: use("bosket").KMeans(**params, metric=cell.metric).fit(X)
    entrants["elkan"] = lambda: (
        use("sklearn.cluster").KMeans(**params, algorithm="elkan").fit(rows())
    )
    return entrants | ({"faiss": faiss} if cell.dtype == "float32" else {})


@method((3, 10, 30, 300), searches(10**7), ALL_METRICS)
def dbscan(cell, X):
    """A typical row has k others within eps."""
    distances = use("bosket.metrics").pairwise_distances
    around = (distances(row[None], X, metric=cell.metric)[0] for row in X[:: len(X) // 5])
    eps = float(np.median([np.partition(d[d > 1e-15], cell.k)[cell.k] for d in around]))
    params = {"min_samples": 10, "metric": cell.metric, "n_jobs": -1}
    entrants = drop_ins("cluster", lambda lib: lib.DBSCAN(eps, **params).fit(X))
    if cell.metric == "euclidean" and 2 <= cell.columns <= 20:
        entrants["dbscan"] = lambda: use("dbscan").DBSCAN(X, eps=eps, min_samples=10)
    return entrants


@method((2, 5, 10, 30), searches(10**6), ALL_METRICS)
def hdbscan(cell, X):
    params = {"min_cluster_size": 20, "min_samples": cell.k, "metric": cell.metric}
    entrants = without(
        "sklearnex", drop_ins("cluster", lambda lib: lib.HDBSCAN(**params, n_jobs=-1).fit(X))
    )
    entrants["hdbscan_rs"] = lambda: use("hdbscan_rs").HDBSCAN(**params).fit_predict(X)
    if cell.metric == "euclidean" and cell.columns > 1:  # the spanning tree alone
        entrants["quitefastmst"] = lambda: use("quitefastmst").mst_euclid(X, M=cell.k - 1)
    return entrants


@method((2, 5, 10, 30), searches(300_000), ALL_METRICS)
def optics(cell, X):
    params = {"min_samples": cell.k, "metric": cell.metric, "n_jobs": -1}
    return without("sklearnex", drop_ins("cluster", lambda lib: lib.OPTICS(**params).fit(X)))


def linkages(cell, X):
    args = (X, cell.method, cell.metric.replace("manhattan", "cityblock"))
    entrants = {"bosket": lambda: use("bosket").linkage(*args)}
    if cell.rows <= 30_000:
        entrants["scipy"] = lambda: use("scipy.cluster.hierarchy").linkage(*args)
        entrants["fastcluster"] = lambda: use("fastcluster").linkage(*args)
    if cell.method != "average":
        entrants["fastcluster_vector"] = lambda: use("fastcluster").linkage_vector(*args)
    return entrants


@method((1,), searches(10**6), ALL_METRICS)
def single(cell, X):
    tree = {"quitefastmst": lambda: use("quitefastmst").mst_euclid(X)}
    return linkages(cell, X) | (tree if cell.metric == "euclidean" and cell.columns > 1 else {})


@method((1,), lambda n, d, k: searches(600_000)(2 * n, d, k))
def ward(cell, X):
    return linkages(cell, X)


@method((1,), lambda n, d, k: n * n * (d + 100) <= 2e10, ALL_METRICS)
def average(cell, X):
    return linkages(cell, X)


@method((2, 8, 32), lambda n, d, k: n * k * (d + 8) ** 2 <= 1e10)
def mixture(cell, X):
    """Five EM steps with full covariances."""
    params = {"max_iter": 5, "tol": 0, "reg_covar": 0.1, "init_params": "random_from_data"}

    def job(lib):
        return lib.GaussianMixture(cell.k, random_state=0, **params).fit(X)

    return without("sklearnex", drop_ins("mixture", job))


@method((2, 8, 32, 100), lambda n, d, k: searches(10**5)(n, d, k) and n * k <= 300_000)
def spectral(cell, X):
    params = {"affinity": "nearest_neighbors", "n_neighbors": 15, "random_state": 0, "n_jobs": -1}

    def job(lib, **solver):
        return lib.SpectralClustering(cell.k, **params, **solver).fit(X)

    lobpcg = {"sklearn_lobpcg": lambda: job(use("sklearn.cluster"), eigen_solver="lobpcg")}
    return without("sklearnex", drop_ins("cluster", job)) | lobpcg


@method((2, 8, 32, 100), lambda n, d, k: n * n * (d + 100) <= 3e10, ALL_METRICS)
def kmedoids(cell, X):
    def fasterpam():
        matrix = use("sklearn.metrics").pairwise_distances(
            X, metric=cell.metric, n_jobs=threads_for(cell)
        )
        return use("kmedoids").fasterpam(matrix, cell.k, random_state=0)

    def bosket():
        return use("bosket").KMedoids(cell.k, metric=cell.metric, n_init=1, random_state=0).fit(X)

    return {"bosket": bosket, "kmedoids": fasterpam}


def groups(cell, X):
    """The nearest of k rows, with a twentieth of the labels drawn at random."""
    random = np.random.default_rng(0)
    centers = X[random.choice(len(X), cell.k, replace=False)]
    labels = use("bosket").KMeans(cell.k, init=centers, max_iter=1).fit(X).labels_
    return np.where(random.random(len(X)) < 0.05, random.integers(cell.k, size=len(X)), labels)


@method((2, 8, 32), lambda n, d, k: n * n * (d + 16) <= 1e11, ALL_METRICS)
def silhouette(cell, X):
    labels = groups(cell, X)
    return {
        name: lambda name=name: use(f"{name}.metrics").silhouette_score(
            X, labels, metric=cell.metric, n_jobs=None if name == "bosket" else threads_for(cell)
        )
        for name in ("bosket", "sklearn")
    }


@method((2, 8, 32), lambda n, d, k: n * (d + 2) <= 5e6)
def cart(cell, X):
    y = groups(cell, X)
    entrants = drop_ins("tree", lambda lib: lib.DecisionTreeClassifier().fit(X, y).predict(X))
    return without("sklearnex", entrants)


@method((2, 8, 32), lambda n, d, k: n * (d**0.5 + 2) <= 5e5)
def forest(cell, X):
    """sklearnex is left out, as it bins the columns."""
    y = groups(cell, X)

    def job(lib):
        return lib.RandomForestClassifier(20, n_jobs=-1, random_state=0).fit(X, y).predict(X)

    return without("sklearnex", drop_ins("ensemble", job))
