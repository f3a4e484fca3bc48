"""What bosket shares a name with in scikit-learn and SciPy, and the exceptions of docs/."""

import inspect
import re
from importlib import import_module
from pathlib import Path

import bosket

PEERS = [
    *(f"sklearn.{name}" for name in ("cluster", "mixture", "tree", "ensemble", "metrics")),
    "sklearn.metrics.cluster",
    "scipy.cluster.hierarchy",
]
OURS = {
    name: getattr(module, name)
    for module in (bosket, bosket.cluster, bosket.tree, bosket.metrics)
    for name in module.__all__
}
NAMESAKES = {
    name: getattr(peer, name)
    for peer in map(import_module, PEERS)
    for name, ours in OURS.items()
    if callable(ours) and hasattr(peer, name)
}


def table(heading):
    """The rows of the table in a section of the page."""
    page = (Path(__file__).parents[2] / "docs" / "scikit-learn.md").read_text(encoding="utf-8")
    lines = page.split(f"\n## {heading}\n")[1].split("\n## ")[0].splitlines()
    return [line.removeprefix("| ").split(" | ") for line in lines if line.startswith("| ")][2:]


def quoted(cell):
    return re.findall("`(.+?)`", cell)


_TASKS = "Classifier", "Regressor"
FAMILIES = {
    "CART": ["DecisionTreeClassifier", "DecisionTreeRegressor"],
    "forests": [f"{a}{b}" for a in ("RandomForest", "ExtraTrees") for b in _TASKS],
    "bagging": [f"Bagging{task}" for task in _TASKS],
    "AdaBoost": [f"AdaBoost{task}" for task in _TASKS],
}
HEADINGS = {
    "different": "Differences",
    "hint": "Ignored parameters",
    "refused": "Refused values",
    "absent": "Missing attributes and arguments",
    "check": "Estimator checks",
}
EXCEPTIONS = [
    (owner, kind, name)
    for kind, heading in HEADINGS.items()
    for families, names, _ in table(heading)
    for family in families.split(", ")
    for owner in FAMILIES.get(family, [family])
    for name in quoted(names)
]
LACKING = {name for _, names, _ in table("What bosket lacks") for name in quoted(names)}


def excepted(name, kind):
    return {entry for owner, k, entry in EXCEPTIONS if owner in (name, "all") and k == kind}


def parameters_of(function):
    return inspect.signature(function).parameters
