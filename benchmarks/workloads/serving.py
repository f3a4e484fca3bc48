"""A fitted forest of 100 full trees at work, on a credit table of 13 columns."""

from importlib import import_module as use

import numpy as np

import datasets
from workload import drop_ins, workload
from workloads.trees import as_codes


def forests():
    """The table as codes, bosket's forest and scikit-learn's."""
    table = datasets.from_r("modeldata", "credit_data").dropna()
    X, is_bad = as_codes(table.drop(columns="Status")), table["Status"] == "bad"
    libraries = use("bosket"), use("sklearn.ensemble")
    return X, *(lib.RandomForestClassifier(random_state=0).fit(X, is_bad) for lib in libraries)


def beside_onnxruntime(requests_of):
    X, ours, theirs = forests()
    graph = use("skl2onnx").to_onnx(theirs, X[:1], options={"zipmap": False}).SerializeToString()
    use("onnxruntime").disable_telemetry_events()
    session, requests = use("onnxruntime").InferenceSession(graph), requests_of(X)
    return lambda answers: np.concatenate(answers)[:, 1].mean(), {
        "bosket": lambda: [*map(ours.predict_proba, requests)],
        "onnxruntime": lambda: [session.run(["probabilities"], {"X": x})[0] for x in requests],
    }


@workload("onnxruntime", goal=2, judge="onnxruntime", slack=0.03)
def serve_array_row():
    return beside_onnxruntime(lambda X: list(X[:4000, None]))


@workload("onnxruntime", goal=7, judge="onnxruntime", slack=0.03)
def serve_batch():
    return beside_onnxruntime(lambda X: [np.concatenate([X] * 50)])


@workload("shap", goal=10, judge="shap", slack=0.1)
def serve_shap():
    X, ours, theirs = forests()
    return lambda values: abs(values).mean(), {
        "bosket": lambda: ours.shap_values(X[:200]),
        "shap": lambda: use("shap").TreeExplainer(theirs).shap_values(X[:200]),
    }


@workload("sklearn", goal=2, better="higher", slack=0.03)
def isolation_flights():
    """Scored by the AUC for 1,000 rows whose columns are shuffled apart and stretched."""
    X = as_codes(datasets.flights()[0])
    X[:1000] = 1.2 * np.random.default_rng(0).permuted(X[:1000], axis=0)

    def job(lib):
        return lib.IsolationForest(n_jobs=-1, random_state=0).fit(X).score_samples(X)

    def auc(normality):
        return use("sklearn.metrics").roc_auc_score(np.arange(len(X)) < 1000, -normality)

    return auc, drop_ins("ensemble", job)
