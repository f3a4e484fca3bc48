from case import Case

FOREST = Case(
    {"n_estimators": 5}, repeat_params={"bootstrap": False}, slow_params={"n_estimators": 500}
)
BAGGING = Case({"n_estimators": 5}, repeat_params=None, slow_params={"n_estimators": 500})

CASES = {
    "RandomForestClassifier": FOREST,
    "RandomForestRegressor": FOREST,
    "ExtraTreesClassifier": FOREST,
    "ExtraTreesRegressor": FOREST,
    "IsolationForest": Case(
        {"n_estimators": 5},
        repeat_params=None,
        slow_params={"max_samples": 1.0, "n_estimators": 900},
    ),
    "AdaBoostRegressor": Case(
        {"n_estimators": 5},
        repeat_params=None,
        slow_params={"n_estimators": 5000, "learning_rate": 1e-4},
    ),
    "BaggingClassifier": BAGGING,
    "BaggingRegressor": BAGGING,
    "AdaBoostClassifier": Case({"n_estimators": 5}, slow_params={"n_estimators": 5000}),
}
