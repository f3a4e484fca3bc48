from case import Case

FOREST = Case(
    {"n_estimators": 5}, repeat_params={"bootstrap": False}, slow_params={"n_estimators": 500}
)
BAGGING = Case({"n_estimators": 5}, repeat_params=None, slow_params={"n_estimators": 500})

CASES = {
    "RandomForestClassifier": FOREST,
    "RandomForestRegressor": FOREST,
    "BaggingClassifier": BAGGING,
    "BaggingRegressor": BAGGING,
    "AdaBoostClassifier": Case({"n_estimators": 5}, slow_params={"n_estimators": 5000}),
}
