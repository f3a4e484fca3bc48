from case import Case

CASES = {
    "KMeans": Case({"n_clusters": 3}, slow_params={"n_clusters": 2000, "n_init": 100}),
    "MiniBatchKMeans": Case(
        {"n_clusters": 3},
        repeat_params=None,
        slow_params={"n_clusters": 500, "max_iter": 10_000, "max_no_improvement": None},
    ),
    "KMedoids": Case({"n_clusters": 3, "method": "pam"}, slow_params={"working_memory": 50}),
    "CLARA": Case({"n_clusters": 3}, slow_params={"n_draws": 10_000}),
}
