"""Ensembles of trees, and of other estimators."""

from bosket.ensemble._adaboost import AdaBoostClassifier, AdaBoostRegressor
from bosket.ensemble._bagging import BaggingClassifier, BaggingRegressor
from bosket.ensemble._forest import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from bosket.ensemble._isolation import IsolationForest

__all__ = [
    "AdaBoostClassifier",
    "AdaBoostRegressor",
    "BaggingClassifier",
    "BaggingRegressor",
    "ExtraTreesClassifier",
    "ExtraTreesRegressor",
    "IsolationForest",
    "RandomForestClassifier",
    "RandomForestRegressor",
]
