"""Ensembles of trees, and of other estimators."""

from bosket.ensemble._adaboost import AdaBoostClassifier
from bosket.ensemble._bagging import BaggingClassifier, BaggingRegressor
from bosket.ensemble._forest import RandomForestClassifier, RandomForestRegressor

__all__ = [
    "AdaBoostClassifier",
    "BaggingClassifier",
    "BaggingRegressor",
    "RandomForestClassifier",
    "RandomForestRegressor",
]
