"""Jobs in which reading the table is much of the work."""

from importlib import import_module as use

import numpy as np
import pandas as pd

from workload import workload

CALLS = 300


def serving(as_request):
    """A tree of a mixed table answers one request at a time. The peer needs an encoder."""
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(20_000, 8)).round(3)).add_prefix("x")
    for name, count in {"plan": 4, "region": 50, "shop": 2000}.items():
        X[name] = [f"{name} {code}" for code in random.integers(count, size=len(X))]
    y = ((X["x0"] > 0) ^ (X["plan"] == "plan 1")).to_numpy()
    requests = [as_request(X.iloc[[row]]) for row in range(CALLS)]

    ours = use("bosket").DecisionTreeClassifier(max_depth=8).fit(X, y)
    encoder = use("sklearn.compose").make_column_transformer(
        (use("sklearn.preprocessing").OrdinalEncoder(), ["plan", "region", "shop"]),
        remainder="passthrough",
    )
    tree = use("sklearn.tree").DecisionTreeClassifier(max_depth=8)
    theirs = use("sklearn.pipeline").make_pipeline(encoder, tree).fit(X, y)

    def framed(request):
        return pd.DataFrame([request]) if isinstance(request, dict) else request

    return lambda answers: np.mean(np.concatenate(answers) == y[:CALLS]), {
        "bosket": lambda: [ours.predict(each) for each in requests],
        "sklearn": lambda: [theirs.predict(framed(each)) for each in requests],
    }


@workload("sklearn", goal=2, better="higher", slack=0.03)
def serve_frame():
    return serving(lambda row: row)


@workload("sklearn", goal=20, better="higher", slack=0.03)
def serve_record():
    return serving(lambda row: row.to_dict("records")[0])
