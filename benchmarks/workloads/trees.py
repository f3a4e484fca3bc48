"""Each model is fitted on the first rows of a table, and predicts its last 20,000."""

from functools import partial
from importlib import import_module as use

import numpy as np

import datasets
from workload import drop_ins, workload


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


@workload(least=0.75)
def chaid_ordinal():
    """The row effects test on four ordered classes. Scored by the share within one class."""
    X, late = datasets.flights()
    grades = 2 * late + (X["distance"] > 1000).to_numpy()
    X = X.drop(columns="distance")

    def bosket():
        model = use("bosket").CHAIDClassifier(statistic="ordinal", first_split="carrier")
        return model.fit(X, grades).predict(X)

    return lambda found: float((abs(found - grades) <= 1).mean()), {"bosket": bosket}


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


def forest(X, y, n):
    """Scored by balanced accuracy. sklearnex sets the pace with 256 bins; the others are exact."""
    train, labels, test, _ = split(X, y, n)

    def job(lib):
        model = lib.RandomForestClassifier(100, n_jobs=-1, random_state=0)
        return model.fit(train, labels).predict(test)

    score = partial(use("sklearn.metrics").balanced_accuracy_score, y[-20_000:])
    return score, drop_ins("ensemble", job)


@workload("sklearnex sklearn", goal=2, better="higher", slack=0.01, max_mb=400)
def forest_flights():
    X, y = datasets.flights()
    return forest(as_codes(X), y, 200_000)


@workload("sklearnex sklearn", goal=2, better="higher", slack=0.005)
def forest_784d():
    return forest(datasets.fashion(), datasets.fashion_labels(), 40_000)


@workload("sklearn", goal=50, better="higher", slack=0.005)
def adaboost_32d():
    train, y, test, accuracy = split(datasets.fashion32(), datasets.fashion_labels() % 2, 40_000)

    def job(lib):
        return lib.AdaBoostClassifier(n_estimators=100).fit(train, y).predict(test)

    return accuracy, drop_ins("ensemble", job)


def prediction(rows, calls, n_jobs):
    """Prediction alone. Each library fits its forest in the first run, which only warms up."""
    X, y = datasets.flights()
    X, forests = as_codes(X), {}

    def job(lib):
        if lib not in forests:
            model = lib.RandomForestClassifier(100, n_jobs=-1, random_state=0)
            forests[lib] = model.fit(X[:100_000], y[:100_000]).set_params(n_jobs=n_jobs)
        batches = np.split(X[-rows * calls :], calls)
        return np.concatenate([forests[lib].predict(batch) for batch in batches])

    return lambda predicted: (predicted == y[-rows * calls :]).mean(), drop_ins("ensemble", job)


@workload("sklearn", goal=5, better="higher", slack=0.01)
def forest_predict():
    return prediction(rows=100_000, calls=1, n_jobs=-1)


@workload("sklearn", goal=20, better="higher", slack=0.05)
def forest_predict_one():
    """500 rows, one at a time, on one thread: scikit-learn is quickest that way."""
    return prediction(rows=1, calls=500, n_jobs=1)


def _friedman(n):
    return use("sklearn.datasets").make_friedman1(n, 10, noise=1, random_state=0)


def _regression(module, make):
    X, y = _friedman(60_000)

    def job(library):
        return make(library).fit(X[:40_000], y[:40_000]).score(X[40_000:], y[40_000:])

    return float, drop_ins(module, job)


@workload("sklearn", goal=2, better="higher", slack=0.01)
def extra_trees():
    return _regression("ensemble", lambda lib: lib.ExtraTreesRegressor(n_jobs=-1, random_state=0))


@workload("sklearn", goal=2, better="higher", slack=0.03)
def adaboost_r2():
    return _regression("ensemble", lambda lib: lib.AdaBoostRegressor(random_state=0))


@workload("sklearn", goal=2, better="higher", slack=0.01)
def cart_medians():
    return _regression("tree", lambda lib: lib.DecisionTreeRegressor(criterion="absolute_error"))


@workload("sklearnex sklearn", goal=3, better="higher", slack=0.001)
def forest_regression():
    table = datasets.from_r("ggplot2", "diamonds")
    X, y = as_codes(table.drop(columns="price")), np.log(table["price"].to_numpy())

    def job(lib):
        model = lib.RandomForestRegressor(n_jobs=-1, random_state=0).fit(X[5000:], y[5000:])
        return model.score(X[:5000], y[:5000])

    return float, drop_ins("ensemble", job)


@workload("sklearn", goal=3, better="higher", slack=0.05, max_mb=500)
def forest_classes():
    """Which of 1,000 cities is nearest."""
    X = datasets.cities()[:32_000]
    y = use("scipy.spatial").KDTree(X[:1000]).query(X)[1]

    def job(lib):
        model = lib.RandomForestClassifier(20, n_jobs=-1, random_state=0).fit(X[2000:], y[2000:])
        return model.score(X[:2000], y[:2000])

    return float, drop_ins("ensemble", job)
