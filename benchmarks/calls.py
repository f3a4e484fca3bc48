#!/usr/bin/env python3
"""Time the calls around `fit`, beside their namesakes in scikit-learn and SciPy.

    calls.py                 every call
    calls.py KMeans plot     those whose names start so

A line gives bosket's milliseconds on the base table; its growth at ten times the rows, columns,
classes and levels; and the least ratio to the peer over all shapes and containers, among those
where bosket takes over a millisecond. Exits 1 if such a ratio is below 1.
"""

import io
import pickle
import sys
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property
from importlib import import_module

import numpy as np
import pandas as pd
from matplotlib import pyplot
from scipy import sparse
from scipy.cluster import hierarchy
from sklearn.feature_extraction.text import TfidfTransformer

import bosket

TIE_S = 0.001
PEERS = [f"sklearn.{each}" for each in ("cluster", "mixture", "tree", "ensemble", "metrics")]


def documents(rows, columns, random):
    """TF-IDF of 10 to 100 words a row, drawn by Zipf's law."""
    row = np.arange(rows).repeat(random.integers(10, 100, rows))
    shares = random.permutation(1 / np.arange(10, columns + 10))
    word = random.choice(columns, len(row), p=shares / shares.sum())
    counts = sparse.csr_matrix((np.ones(len(row)), (row, word)), (rows, columns))
    return TfidfTransformer().fit_transform(counts)


@dataclass(frozen=True)
class Shape:
    rows: int = 2000
    columns: int = 10
    classes: int = 4
    levels: int = 0  # of the first column
    container: str = "array"

    @cached_property
    def y(self):
        return np.arange(self.rows) % self.classes

    @cached_property
    def X(self):
        random = np.random.default_rng(1)
        if self.container == "text":
            return documents(self.rows, self.columns, random)
        X = random.normal(size=(self.classes, self.columns))[self.y]
        X += random.normal(size=X.shape)
        if self.container == "sparse":
            return sparse.csr_matrix(np.where(random.random(X.shape) < 5 / self.columns, X, 0))
        if self.levels:
            X[:, 0] = (self.y + random.integers(self.levels, size=self.rows) // 2) % self.levels
        return pd.DataFrame(X).add_prefix("x") if self.container == "frame" else X

    def table(self, ours):
        """scikit-learn gets the levels as their codes."""
        return self.X.astype({"x0": "category"}) if ours and self.levels else self.X


BASE, NOMINAL = Shape(), Shape(levels=20, container="frame")
GROWTH = {
    "rows": (BASE, replace(BASE, rows=20_000)),
    "columns": (BASE, replace(BASE, columns=100)),
    "classes": (BASE, replace(BASE, classes=40)),
    "levels": (NOMINAL, replace(NOMINAL, levels=200)),
}
SHAPES = [
    Shape(rows=200),
    *dict.fromkeys(shape for pair in GROWTH.values() for shape in pair),
    Shape(rows=20_000, container="frame"),
    Shape(rows=5000, columns=500, container="sparse"),
]
TEXT = Shape(rows=5000, columns=30_000, container="text")  # too wide for most calls


def find(name, ours):
    modules = [bosket, bosket.metrics] if ours else map(import_module, PEERS)
    return next((getattr(each, name) for each in modules if hasattr(each, name)), None)


def unfitted(name, shape, ours):
    model, k = find(name, ours)(), shape.classes
    settings = {"n_clusters": k, "n_components": k, "n_classes": k, "n_estimators": 20}
    settings |= {"random_state": 0, "n_jobs": -1, "max_iter": 10}
    settings |= {"threshold": shape.columns**0.5} if name == "Birch" else {}
    settings |= {"eps": shape.columns**0.5} if name == "DBSCAN" else {}
    return model.set_params(**{key: settings[key] for key in settings.keys() & model.get_params()})


@cache
def fitted(name, shape, ours):
    return unfitted(name, shape, ours).fit(shape.table(ours), shape.y)


@dataclass(frozen=True)
class Call:
    """`ours(model, X, y)`, and the same of the peer, if it has such a call."""

    ours: Callable
    theirs: Callable | None = None


def both(call):
    return Call(call, call)


def on_rows(method):
    return both(lambda model, X, y: getattr(model, method)(X))


def saved(model):
    bosket.save(model, file := io.BytesIO(), training_rows=True)
    return bosket.load(io.BytesIO(file.getvalue()))


def drawn(draw):
    def call(*arguments):
        draw(*arguments)
        pyplot.gcf().canvas.draw()
        pyplot.close("all")

    return call


METHODS = {
    **{
        name: on_rows(name)
        for name in ("predict", "predict_proba", "transform", "score_samples", "apply")
    },
    "predict one": both(lambda model, X, y: model.predict(X[:1])),
    "partial_fit": both(lambda model, X, y: model.partial_fit(X[:100])),
    "decision_path": on_rows("decision_path"),
    "staged_predict": both(lambda model, X, y: list(model.staged_predict(X))),
    "feature_importances_": both(lambda model, X, y: model.feature_importances_),
    "cost_complexity_pruning_path": both(lambda m, X, y: m.cost_complexity_pruning_path(X, y)),
    "sample": both(lambda model, X, y: model.sample(len(y))),
    "to_text": Call(
        lambda model, X, y: model.to_text(max_depth=1000),
        lambda model, X, y: find("export_text", False)(model, max_depth=1000, show_weights=True),
    ),
    "to_dot": Call(
        lambda model, X, y: model.to_dot(), lambda m, X, y: find("export_graphviz", False)(m)
    ),
    **{
        name: Call(lambda model, X, y, name=name: getattr(model, name)())
        for name in ("rules", "to_sql", "to_onnx", "to_sklearn")
    },
    "shap_values": Call(lambda model, X, y: model.shap_values(X[:100])),
    "__getstate__": both(lambda model, X, y: pickle.loads(pickle.dumps(model))),
    "get_params": Call(lambda model, X, y: saved(model)),
}
TITLES = {"__getstate__": "pickle", "get_params": "save and load"}
ESTIMATORS = """KMeans MiniBatchKMeans CLARA DBSCAN HDBSCAN Birch GaussianMixture SOM CLASSIT Leiden
    DecisionTreeClassifier DecisionTreeRegressor C45Classifier CHAIDClassifier
    RandomForestClassifier RandomForestRegressor ExtraTreesClassifier BaggingClassifier
    AdaBoostClassifier AdaBoostRegressor IsolationForest"""

EXTERNAL = """contingency_matrix rand_score adjusted_rand_score mutual_info_score v_measure_score
    adjusted_mutual_info_score fowlkes_mallows_score"""
INTERNAL = """silhouette_score davies_bouldin_score calinski_harabasz_score dunn_score dbcv_score
    describe explain profile"""


def jobs_of_estimator(name):
    for method, call in METHODS.items():
        if not hasattr(find(name, True), method.split()[0]):
            continue

        def job(shape, ours, call=call):
            run, X = call.ours if ours else call.theirs, shape.table(ours)
            if not run or not find(name, ours):
                return None
            model = pickle.loads(pickle.dumps(fitted(name, shape, ours)))
            return lambda: run(model, X, shape.y)

        yield f"{name}.{TITLES.get(method, method)}", job


def job_of_function(name, arguments, **options):
    def job(shape, ours):
        function = find(name, ours)
        function = function or getattr(import_module("sklearn.metrics.cluster"), name, None)
        given = arguments(shape, ours)
        return function and (lambda: function(*given, **options))

    return job


def cut(shape, ours):
    model = fitted("AgglomerativeClustering", shape, True)
    if ours:
        return lambda: model.cut(n_clusters=7)
    return lambda: hierarchy.fcluster(model.linkage_matrix_, 7, "maxclust")


def dendrogram(shape, ours):
    model = fitted("AgglomerativeClustering", shape, True)
    if ours:
        return drawn(lambda: bosket.plot.dendrogram(model))
    return drawn(lambda: hierarchy.dendrogram(model.linkage_matrix_, 100, "lastp"))


def tree_picture(shape, ours):
    model = fitted("DecisionTreeClassifier", shape, ours)
    draw = bosket.plot.tree if ours else find("plot_tree", False)
    return drawn(lambda: draw(model, max_depth=3))


def all_jobs():
    for name in ESTIMATORS.split():
        yield from jobs_of_estimator(name)
    for name in EXTERNAL.split():
        yield name, job_of_function(name, lambda s, _: (s.y.repeat(10), np.sort(s.y.repeat(10))))
    for name in INTERNAL.split():
        yield name, job_of_function(name, lambda s, ours: (s.table(ours), s.y))
    for metric in ("euclidean", "cosine", "manhattan"):
        job = job_of_function("pairwise_distances", lambda s, _: (s.X, s.X[:500]), metric=metric)
        yield f"pairwise_distances {metric}", job
    for metric in ("hamming", "jaccard"):
        job = job_of_function(
            "pairwise_distances", lambda s, _: (s.X > 0, s.X[:500] > 0), metric=metric
        )
        yield f"pairwise_distances {metric}", job
    yield from {"cut": cut, "plot.dendrogram": dendrogram, "plot.tree": tree_picture}.items()
    yield "plot.clusters", lambda s, ours: ours and drawn(lambda: bosket.plot.clusters(s.X, s.y))


def seconds(job, shape, ours):
    """The best of the runs that fit in 20 ms, of two at least. NaN if the call is not offered."""
    times = []
    try:
        run = job(shape, ours)
        while run and (len(times) < 2 or sum(times) < 0.02) and sum(times) < 0.5:
            start = time.perf_counter()
            run()
            times.append(time.perf_counter() - start)
    except (ValueError, TypeError, AttributeError):
        return np.nan
    return min(times, default=np.nan)


def main() -> int:
    warnings.simplefilter("ignore")
    pyplot.switch_backend("agg")
    print(f"{'':52}{'ms':>8}", *(f"{name:>7}" for name in GROWTH), "  least ratio")
    ratios = []
    for name, job in all_jobs():
        if not name.startswith(tuple(sys.argv[1:] or [""])):
            continue
        shapes = [*SHAPES, TEXT] if name.startswith("pairwise_distances") else SHAPES
        ours = {shape: seconds(job, shape, True) for shape in shapes}
        slow = [shape for shape in shapes if ours[shape] > TIE_S]
        own = [(seconds(job, shape, False) / ours[shape], shape) for shape in slow]
        own = [each for each in own if each[0] > 0]
        ratio, shape = min(own, key=lambda each: each[0], default=(np.nan, ""))
        growth = (f"{ours[large] / ours[small]:7.1f}" for small, large in GROWTH.values())
        verdict = (
            f"{ratio:6.1f}x {ours[shape] * 1e3:.1f} ms {[*vars(shape).values()][:5]}" if own else ""
        )
        print(f"{name:52}{ours[BASE] * 1e3:8.2f}", *growth, verdict, flush=True)
        ratios += [ratio] if own else []
    lost, ahead = sum(ratio < 1 for ratio in ratios), sum(ratio >= 2 for ratio in ratios)
    print(f"Of {len(ratios)} calls, {ahead} are always twice as fast, and {lost} lose somewhere.")
    return 1 if lost else 0


if __name__ == "__main__":
    sys.exit(main())
