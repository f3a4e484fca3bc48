"""One fitted model of each kind, on a table with levels, an ordinal column and gaps."""

import numpy as np
import pytest
from sklearn.base import clone, is_classifier, is_regressor

import bosket
from samples import grades, survey

CHAID = {"min_samples_split": 20, "min_samples_leaf": 5, "alpha_split": 0.5}
MODELS = {
    "id3": bosket.ID3Classifier(max_depth=3),
    "c45": bosket.C45Classifier(),
    "chaid": bosket.CHAIDClassifier(**CHAID),
    "chaid-numbers": bosket.CHAIDRegressor(**CHAID),
    "cart": bosket.DecisionTreeClassifier(),
    "cart-medians": bosket.DecisionTreeRegressor(criterion="absolute_error", max_depth=5),
    "leaf": bosket.DecisionTreeRegressor(ccp_alpha=1e9),
    "forest": bosket.RandomForestClassifier(4, max_depth=6),
    "forest-votes": bosket.RandomForestClassifier(4, max_depth=4, voting="hard"),
    "extra": bosket.ExtraTreesRegressor(3, max_depth=5),
    "bagged-chaid": bosket.BaggingClassifier(bosket.CHAIDClassifier(**CHAID), 3, max_features=0.6),
    "bagged-c45": bosket.BaggingClassifier(bosket.C45Classifier(max_depth=3), 3),
    "samme": bosket.AdaBoostClassifier(n_estimators=6),
    "samme-c45": bosket.AdaBoostClassifier(bosket.C45Classifier(max_depth=2), n_estimators=3),
    "r2": bosket.AdaBoostRegressor(n_estimators=5),
    "isolation": bosket.IsolationForest(n_estimators=4, max_samples=32, contamination=0.1),
}
every_model = pytest.mark.parametrize("name", MODELS)


def fitted(name, classes=3, gaps=0.1, columns=None, package=bosket):
    """The model, and new rows."""
    X, score = survey(400, gaps=gaps)
    X = X if columns is None else X[columns]
    template = MODELS[name]
    model = getattr(package, type(template).__name__)(**clone(template).get_params(deep=False))
    if "random_state" in model.get_params():
        model.set_params(random_state=0)
    y = np.array(["ash", "elm", "oak"])[grades(score, classes)] if is_classifier(model) else score
    return model.fit(X[:300], y[:300]), X[250:]


def scores(model, X):
    """The finest answer that a model of any library gives."""
    if is_classifier(model):
        return model.predict_proba(X)
    return model.predict(X) if is_regressor(model) else model.score_samples(X)
