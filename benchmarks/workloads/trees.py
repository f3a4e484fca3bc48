"""Each model is fitted on the first rows of a table, and predicts its last 20,000."""

from importlib import import_module as use

import numpy as np

import datasets
from workload import workload


def split(X, y, n):
    def accuracy(predicted):
        return (np.asarray(predicted).astype(int) == y[-20_000:]).mean()

    return X[:n], y[:n], X[-20_000:], accuracy


def as_codes(frame):
    return frame.apply(lambda c: c.cat.codes if c.dtype == "category" else c).to_numpy(np.float32)


@workload("sklearn_cart c50py", goal=2, judge="c50py", better="higher", slack=0.03)
def c45_flights():
    """Paced by CART, as Python has no fast C4.5. Weka's J48 scores 0.789, with 4,433 leaves."""
    train, y, test, accuracy = split(*datasets.flights(), 200_000)

    def cart():
        model = use("sklearn.tree").DecisionTreeClassifier(criterion="entropy", min_samples_leaf=2)
        return model.fit(as_codes(train), y).predict(as_codes(test))

    return accuracy, {
        "bosket": lambda: use("bosket").C45Classifier().fit(train, y).predict(test),
        "c50py": lambda: use("c50py").C5Classifier().fit(train, y).predict(test),
        "sklearn_cart": cart,
    }


@workload("chaid", goal=30, judge="chaid", better="higher", slack=0.03)
def chaid_flights():
    """Scored by the share of the target's variance in the leaves: the peer cannot predict."""
    X, y = datasets.flights()
    X = X[["month", "carrier", "origin"]].assign(hour=X["sched_dep_time"] // 100)
    X = X.astype(str).astype("category")

    def bosket():
        return use("bosket").CHAIDClassifier().fit(X, y).predict_proba(X)[:, 1]

    def chaid():
        tree = use("CHAID").Tree.from_pandas_df(
            X.astype(object).assign(y=y),
            dict.fromkeys(X, "nominal"),
            "y",
            max_depth=3,
            min_parent_node_size=100,
            min_child_node_size=50,
        )
        return tree.node_predictions()

    def explained(leaves):
        return use("pandas").Series(y).groupby(leaves).transform("mean").var(ddof=0) / y.var()

    return explained, {"bosket": bosket, "chaid": chaid}


@workload("sklearn", goal=5, better="higher", slack=0.01)
def cart_32d():
    train, y, test, accuracy = split(datasets.fashion32(), datasets.fashion_labels(), 40_000)

    def job(module):
        return lambda: use(module).DecisionTreeClassifier().fit(train, y).predict(test)

    return accuracy, {"bosket": job("bosket"), "sklearn": job("sklearn.tree")}
