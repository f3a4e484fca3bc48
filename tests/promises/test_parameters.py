"""Each parameter of a namesake changes what a fit does, or stands in the table of exceptions."""

import pickle

import numpy as np
import pytest
from matplotlib.figure import Figure
from sklearn.datasets import load_wine
from sklearn.metrics import adjusted_rand_score

import bosket
from bosket import _job
from catalog import ESTIMATORS, learnt
from promises.namesakes import NAMESAKES, OURS, excepted, parameters_of

pytestmark = pytest.mark.filterwarnings("ignore")

WINE = load_wine()
X = ((WINE.data - WINE.data.mean(axis=0)) / WINE.data.std(axis=0))[:, [0, 4, 6]]
Y = WINE.target
LABELS = Y[::-1] * (np.arange(len(Y)) % 5 > 0)

# A value that is not the default, and the settings under which it matters. A name may have its
# owner before it.
CHANGES = {
    "n_clusters": (5, {}),
    "init": ("random", {"max_iter": 1}),
    "n_init": (20, {"max_iter": 1}),
    "max_iter": (1, {}),
    "tol": (0.5, {}),
    "verbose": (1, {}),
    "random_state": (1, {}),
    "batch_size": (20, {}),
    "compute_labels": (False, {}),
    "max_no_improvement": (1, {}),
    "init_size": (12, {}),
    "reassignment_ratio": (0.9, {"batch_size": 20}),
    "eps": (0.7, {}),
    "OPTICS.eps": (0.7, {"cluster_method": "dbscan"}),
    "min_samples": (3, {}),
    "metric": ("manhattan", {}),
    "AgglomerativeClustering.metric": ("manhattan", {"linkage": "average"}),
    "metric_params": ({"p": 1}, {"metric": "minkowski"}),
    "p": (1, {"metric": "minkowski"}),
    "max_eps": (0.6, {}),
    "cluster_method": ("dbscan", {}),
    "xi": (0.2, {}),
    "predecessor_correction": (False, {"xi": 0.01}),
    "min_cluster_size": (20, {}),
    "cluster_selection_epsilon": (3.0, {}),
    "max_cluster_size": (20, {}),
    "alpha": (0.5, {}),
    "cluster_selection_method": ("leaf", {"min_cluster_size": 3}),
    "allow_single_cluster": (True, {"min_cluster_size": 80, "min_samples": 5}),
    "store_centers": ("both", {}),
    "connectivity": (np.eye(len(X), k=1), {}),
    "compute_full_tree": (False, {"n_clusters": 5, "connectivity": np.eye(len(X), k=1)}),
    "linkage": ("average", {}),
    "distance_threshold": (3.0, {"n_clusters": None, "distance_threshold": 9.0}),
    "compute_distances": (True, {}),
    "threshold": (1.0, {}),
    "branching_factor": (3, {}),
    "n_components": (3, {}),
    "GaussianMixture.n_init": (9, {"init_params": "random_from_data"}),
    "covariance_type": ("diag", {}),
    "reg_covar": (0.1, {}),
    "init_params": ("random", {}),
    "weights_init": ([0.9, 0.05, 0.03, 0.02], {}),
    "means_init": (X[:4], {}),
    "precisions_init": (np.tile(np.eye(3), (4, 1, 1)), {}),
    "warm_start": (True, {}),
    "gamma": (0.2, {}),
    "affinity": ("nearest_neighbors", {}),
    "n_neighbors": (5, {"affinity": "nearest_neighbors"}),
    "eigen_tol": (0.5, {"affinity": "nearest_neighbors", "n_clusters": 3}),
    "assign_labels": ("cluster_qr", {}),
    "kernel_params": (
        {"scale": 3},
        {"affinity": lambda a, b, scale=1: np.exp(-scale * abs(a - b).sum())},
    ),
    "SpectralClustering.n_init": (1, {"n_clusters": 20}),
    "criterion": ("entropy", {}),
    "DecisionTreeRegressor.criterion": ("poisson", {}),
    "RandomForestRegressor.criterion": ("poisson", {}),
    "categorical_features": ([0], {}),
    "splitter": ("random", {}),
    "max_depth": (2, {}),
    "min_samples_split": (30, {}),
    "min_samples_leaf": (9, {}),
    "min_weight_fraction_leaf": (0.1, {}),
    "max_features": (2, {}),
    "max_leaf_nodes": (3, {}),
    "min_impurity_decrease": (0.05, {}),
    "class_weight": ({0: 9, 1: 1, 2: 1}, {}),
    "ccp_alpha": (0.05, {}),
    "DecisionTreeClassifier.random_state": (1, {"max_features": 1}),
    "DecisionTreeRegressor.random_state": (1, {"max_features": 1}),
    "AdaBoostClassifier.random_state": (
        1,
        {"estimator": bosket.DecisionTreeClassifier(splitter="random", max_depth=1)},
    ),
    "n_estimators": (3, {}),
    "bootstrap": (False, {}),
    "bootstrap_features": (True, {}),
    "oob_score": (True, {}),
    "max_samples": (0.5, {}),
    "estimator": (bosket.DecisionTreeClassifier(max_depth=2), {}),
    "BaggingRegressor.estimator": (bosket.DecisionTreeRegressor(max_depth=2), {}),
    "AdaBoostRegressor.estimator": (bosket.DecisionTreeRegressor(max_depth=1), {}),
    "loss": ("square", {}),
    "monotonic_cst": ([1, -1, 1], {}),
    "contamination": (0.3, {}),
    "IsolationForest.bootstrap": (True, {}),
    "ExtraTreesClassifier.criterion": ("entropy", {"max_features": None}),
    "ExtraTreesClassifier.class_weight": ({0: 9, 1: 1, 2: 1}, {"max_depth": 2}),
    "ExtraTreesRegressor.criterion": ("absolute_error", {}),
    **{
        f"ExtraTrees{role}.{key}": (value, {} if key == "bootstrap" else {"bootstrap": True})
        for role in ("Classifier", "Regressor")
        for key, value in {"bootstrap": True, "oob_score": True, "max_samples": 0.5}.items()
    },
    "learning_rate": (0.3, {}),
    # Functions.
    "method": ("average", {}),
    "optimal_ordering": (True, {}),
    "average_method": ("max", {}),
    "beta": (3.0, {}),
    "sparse": (True, {}),
    "contingency_matrix.eps": (0.5, {}),
    "dtype": (np.int8, {}),
    "contingency": (np.eye(3), {}),
    "Y": (X[:3], {}),
    "sample_size": (50, {}),
    "silhouette_score.random_state": (1, {"sample_size": 50}),
    "sample_weight": (1 + 9 * Y, {}),
    "return_n_iter": (True, {}),
    "feature_names": ([*"abc"], {}),
    "class_names": ([*"abc"], {}),
    "spacing": (1, {}),
    "decimals": (1, {}),
    "show_weights": (True, {}),
    "label": ("none", {}),
    "filled": (True, {}),
    "impurity": (False, {}),
    "node_ids": (True, {}),
    "proportion": (True, {}),
    "rounded": (True, {}),
    "precision": (1, {}),
    "fontsize": (7, {}),
    "ax": (Figure(figsize=(3, 3)).subplots(), {}),
}
TREE = bosket.DecisionTreeClassifier(max_leaf_nodes=7).fit(X, Y)
SETTINGS = {
    "GaussianMixture": {"n_components": 4},
    "k_means": {"n_clusters": 8},
    "kmeans_plusplus": {"n_clusters": 8},
    "n_estimators": 5,
    "random_state": 0,
    "decision_tree": TREE,
    "ax": Figure().subplots(),
}


def looks(annotation):
    box = annotation.get_bbox_patch()
    style = box and (box.get_facecolor(), type(box.get_boxstyle()))
    return annotation.get_text(), annotation.get_fontsize(), style


def outcome(name, settings, capsys, y=Y):
    """All that is learnt or returned, and printed. A second fit shows a warm start."""
    known = parameters_of(OURS[name])
    common = {key: value for key, value in SETTINGS.items() if key in known}
    settings = common | SETTINGS.get(name, {}) | settings
    if name not in ESTIMATORS:
        data = {"X": X, "y": X, "labels": Y, "labels_true": Y, "labels_pred": LABELS}
        found = OURS[name](**{key: data[key] for key in known if key in data}, **settings)
        found = [*map(looks, found)] if name == "plot_tree" else found
        return pickle.dumps((found, capsys.readouterr().out))
    model = OURS[name](**settings).fit(X[::-1] * 2, y).fit(X, y)
    found = {key: getattr(model, key) for key in learnt(model) if not key.startswith("estimator")}
    answers = getattr(model, "predict_proba", model.predict)(X + 0.1)
    return pickle.dumps((found, answers, capsys.readouterr().out))


def optional_parameters():
    for name, theirs in NAMESAKES.items():
        refused = {setting.partition("=")[0] for setting in excepted(name, "refused")}
        for key, parameter in parameters_of(theirs).items():
            without_effect = key in excepted(name, "hint") or (
                key in refused and key not in CHANGES
            )
            is_leaving = isinstance(parameter.default, str) and parameter.default == "deprecated"
            if not (parameter.default is parameter.empty or without_effect or is_leaving):
                yield name, key


@pytest.mark.parametrize(
    ("name", "key"), [each for each in optional_parameters() if each[1] != "n_jobs"]
)
def test_it_has_an_effect(name, key, capsys):
    value, context = CHANGES.get(f"{name}.{key}") or CHANGES[key]
    y = Y % 2 if key == "monotonic_cst" else Y
    before = outcome(name, context, capsys, y)
    assert outcome(name, context, capsys, y) == before
    assert outcome(name, context | {key: value}, capsys, y) != before


# Where the definition fixes the result, and the settings that it needs for that.
DETERMINED = {
    "KMeans": {"init": X[::23], "n_init": 1},
    "DBSCAN": {},
    "OPTICS": {},
    "AgglomerativeClustering": {},
    "Birch": {},
    "GaussianMixture": {
        "n_components": 4,
        "weights_init": [0.25] * 4,
        "means_init": X[::45],
        "precisions_init": np.tile(np.eye(3) * 2, (4, 1, 1)),
    },
    "DecisionTreeRegressor": {"min_samples_leaf": 6},
}
# Their effect is random, changes no label, or does not suit these data.
UNCOMPARED = {
    "categorical_features",
    "init",
    "n_init",
    "init_params",
    "random_state",
    "splitter",
    "max_features",
    "n_jobs",
    "verbose",
    "compute_labels",
}


@pytest.mark.parametrize(
    ("name", "key"),
    [(n, key) for n, key in optional_parameters() if n in DETERMINED and key not in UNCOMPARED],
)
def test_its_effect_is_scikit_learns(name, key):
    value, context = CHANGES.get(f"{name}.{key}") or CHANGES[key]
    settings = DETERMINED[name] | context | {key: value}
    settings |= {"init": X[::36]} if (name, key) == ("KMeans", "n_clusters") else {}
    if (name, key) == ("GaussianMixture", "covariance_type"):
        settings["precisions_init"] = np.ones((4, 3))
    if (name, key) == ("GaussianMixture", "n_components"):
        settings |= {
            "weights_init": [1 / 3] * 3,
            "means_init": X[::60],
            "precisions_init": [np.eye(3)] * 3,
        }
    # A little noise breaks the ties of rounded measurements.
    rows = X + np.random.default_rng(0).normal(0, 1e-3, X.shape)
    y = WINE.data[:, 12] / 1000 + rows[:, 0] / 100
    ours, theirs = (
        cls(**settings).fit(rows[::-1] * 2, y).fit(rows, y) for cls in (OURS[name], NAMESAKES[name])
    )
    if name == "DecisionTreeRegressor":
        assert ours.predict(rows) == pytest.approx(theirs.predict(rows))
    elif name == "GaussianMixture":
        assert ours.means_ == pytest.approx(theirs.means_)
    else:
        assert adjusted_rand_score(ours.labels_, theirs.labels_) == 1


@pytest.mark.parametrize("name", [name for name, key in optional_parameters() if key == "n_jobs"])
def test_n_jobs_reaches_every_job(name, capsys, monkeypatch):
    asked = set()
    monkeypatch.setattr(_job, "thread_count", lambda n_jobs: asked.add(n_jobs) or 1)
    outcome(name, {"n_jobs": 3}, capsys)
    assert asked == {3}
