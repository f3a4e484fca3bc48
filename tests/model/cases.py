from case import Case

CASES = {
    "CLASSIT": Case({"acuity": 1.0}, units={"acuity": 1}, slow_params={"acuity": 0.01}),
    "GaussianMixture": Case(
        {"n_components": 3},
        slow_params={"n_components": 20, "init_params": "random", "tol": 0, "max_iter": 10_000},
    ),
    "LatentClasses": Case(
        {"n_classes": 3, "n_init": 8}, slow_params={"n_classes": 20, "tol": 0, "max_iter": 10_000}
    ),
    "SOM": Case({"shape": (3, 3)}, slow_params={"shape": (40, 40), "n_epochs": 1000}),
}
