from case import Case

CASES = {
    "DBSCAN": Case({"eps": 0.8}, units={"eps": 1}, slow_params={"eps": 5.0}),
}
