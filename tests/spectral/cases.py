from case import Case

CASES = {"SpectralClustering": Case({"n_clusters": 3, "affinity": "nearest_neighbors"})}
