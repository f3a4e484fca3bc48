from case import Case

CASES = {
    "GaussianMixture": Case(
        {"n_components": 3},
        units={"reg_covar": 2},
        slow_params={"n_components": 20, "init_params": "random", "tol": 0, "max_iter": 10_000},
    ),
    "SOM": Case({"shape": (3, 3)}, slow_params={"shape": (40, 40), "n_epochs": 1000}),
}
