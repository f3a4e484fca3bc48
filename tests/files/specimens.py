"""The sample files of each format, with the answers that they must always give.

Run it to add the samples that are missing. It never replaces one: they stand for users' files.
Given a folder, it writes there, for another platform to read.
"""

import copy
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, is_clusterer, is_regressor

import bosket
from bosket._migrations import FORMAT_VERSION

FOLDER = Path(__file__).parent

# By arithmetic alone, so that no library's version changes them.
ROW = np.arange(90)
GROUP = ROW % 3
POINTS = np.column_stack([GROUP * 12 + ROW**2 % 37 / 16, GROUP**2 * 5 + ROW**3 % 41 / 16])
TABLE = pd.DataFrame(
    {
        "height": np.where(ROW % 11 == 0, np.nan, POINTS[:, 0]),
        "soil": np.array(["clay", "sand", "peat"])[(GROUP + (ROW % 7 == 0)) % 3],
        "size": pd.Categorical.from_codes(ROW % 2, ["small", "large"], ordered=True),
        "seen": np.datetime64("2024-01-01", "s") + (ROW % 13).astype("m8[D]"),
    }
)
SETTINGS = {"n_clusters": 3, "n_estimators": 3, "shape": (2, 3), "random_state": 0, "eps": 1.0}
FEW_ROWS = {"min_samples_split": 20, "min_samples_leaf": 5}
OWN_SETTINGS = {
    "CHAIDClassifier": FEW_ROWS,
    "CHAIDRegressor": FEW_ROWS,
    "GaussianMixture": {"n_components": 3},
    "LatentClasses": {"n_classes": 3},
    "OPTICS": {"eps": None},
    "FIRES": {"eps": None},
    "SpectralClustering": {"affinity": "nearest_neighbors"},
}


def plain_specimen(name):
    model = getattr(bosket, name)()
    settings = {key: SETTINGS[key] for key in SETTINGS.keys() & model.get_params(deep=False)}
    takes_tables = not is_clusterer(model) or name in ("COBWEB", "CLASSIT", "LatentClasses")
    is_mixed = takes_tables and name != "GaussianMixture"
    return model.set_params(**settings | OWN_SETTINGS.get(name, {})), TABLE if is_mixed else POINTS


SPECIMENS = {
    name: plain_specimen(name)
    for name in bosket.__all__
    if isinstance(cls := getattr(bosket, name), type) and issubclass(cls, BaseEstimator)
} | {
    "KMedoids-gower": (bosket.KMedoids(3, metric=bosket.Gower({"soil": 2}), random_state=0), TABLE),
    "GaussianMixture-auto": (
        bosket.GaussianMixture("auto", covariance_type="auto", random_state=0),
        np.where(ROW[:, None] % [11, 13] == 5, np.nan, POINTS),
    ),
    "CHAIDClassifier-costs": (
        bosket.CHAIDClassifier(costs={("oak", "elm"): 9}, first_split="soil", **FEW_ROWS),
        TABLE,
    ),
    "HDBSCAN-sparse": (bosket.HDBSCAN(metric="manhattan"), sparse.csr_array(POINTS)),
    "KMeans-numbered": (
        bosket.KMeans(3, random_state=np.random.RandomState(0)),
        pd.DataFrame(POINTS, columns=[7, 8]),
    ),
}


def target_for(model):
    return GROUP + ROW % 5 / 8 if is_regressor(model) else np.array(["ash", "elm", "oak"])[GROUP]


def answers(model, X):
    """What the model says of X, also after it has gone on learning."""
    methods = ("predict", "predict_proba", "transform", "score_samples", "apply")
    found = {name: getattr(model, name)(X) for name in methods if hasattr(model, name)}
    found |= {
        name: getattr(model, name)
        for name in ("labels_", "estimators_samples_")
        if hasattr(model, name)
    }
    if hasattr(model, "rules"):
        found["to_text"] = model.to_text()
    if hasattr(model, "importances"):
        found["importances"] = model.importances(X, target_for(model))["importance"]
        more = copy.deepcopy(model).set_params(warm_start=True, n_estimators=4)
        found["warm start"] = more.fit(X, target_for(model)).predict(X)
    if hasattr(model, "partial_fit"):
        found["partial_fit"] = copy.deepcopy(model).partial_fit(X[:30]).predict(X)
    return {name: np.asarray(value) for name, value in found.items()}


if __name__ == "__main__":
    current = Path(sys.argv[1]) if sys.argv[1:] else FOLDER / f"format-{FORMAT_VERSION}"
    current.mkdir(parents=True, exist_ok=True)
    for name, (model, X) in SPECIMENS.items():
        if not (path := current / f"{name}.bosket").exists():
            bosket.save(model.fit(X, target_for(model)), path, training_rows=True)
            np.savez_compressed(path.with_suffix(".npz"), **answers(model, X))
            print(path.name)
