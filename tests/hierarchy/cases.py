from case import Case
from samples import haze

CASES = {
    "AgglomerativeClustering": Case({"n_clusters": 3}),
    "DivisiveClustering": Case({"n_clusters": 3}),
    "Genie": Case({"n_clusters": 3}),
    "Birch": Case(
        {"threshold": 0.5},
        units={"threshold": 1},
        slow_params={"branching_factor": 10**6},
        slow_data=lambda: haze(100_000),
    ),
}
