"""Each namesake of scikit-learn or SciPy, against it and against docs/scikit-learn.md."""

import ast
import inspect
import pickle
import re
import warnings

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import check_estimator

from catalog import ESTIMATORS, assert_same_results, every_estimator, learnt, make
from promises.namesakes import EXCEPTIONS, NAMESAKES, OURS, excepted
from samples import blobs


def test_the_table_of_exceptions_names_what_exists():
    assert {owner for owner, _, _ in EXCEPTIONS} - {"all"} <= OURS.keys()


@pytest.mark.parametrize("name", NAMESAKES)
def test_parameters_and_defaults(name):
    ours = inspect.signature(OURS[name]).parameters
    for place, theirs in enumerate(inspect.signature(NAMESAKES[name]).parameters.values()):
        # A parameter on its way out, or a default about to change, shows as one of these words.
        if isinstance(theirs.default, str) and theirs.default in ("deprecated", "warn"):
            continue
        assert theirs.name in ours
        setting = f'{theirs.name}="{ours[theirs.name].default}"'
        is_excepted = setting in excepted(name, "different")
        assert (ours[theirs.name].default == theirs.default) != is_excepted, theirs.name
        if theirs.kind is theirs.POSITIONAL_OR_KEYWORD:
            assert list(ours)[place] == theirs.name


@pytest.mark.parametrize("name", [name for name in NAMESAKES if name in ESTIMATORS])
def test_attributes_and_methods(name):
    X, y = blobs(90)
    with warnings.catch_warnings(action="ignore"):
        ours, theirs = OURS[name]().fit(X, y), NAMESAKES[name]().fit(X, y)
        public = [entry for entry in dir(theirs) if entry[0] != "_" and hasattr(theirs, entry)]
    public = [entry for entry in public if entry not in theirs.get_params()]
    absent = {entry for entry in public if not hasattr(ours, entry)}
    assert absent == excepted(name, "absent") - {"check_input"}  # an argument, checked below
    for entry in set(public) - excepted(name, "absent"):
        own, other = getattr(ours, entry), getattr(theirs, entry)
        if inspect.ismethod(other):
            wanted = inspect.signature(other).parameters.values()
            named = {p.name for p in wanted if p.kind is p.POSITIONAL_OR_KEYWORD}
            assert named - excepted(name, "absent") <= set(inspect.signature(own).parameters), entry
        elif isinstance(other, np.ndarray):
            assert (own.ndim, own.dtype.kind) == (other.ndim, other.dtype.kind), entry


@pytest.mark.parametrize(("name", "setting"), [(o, n) for o, k, n in EXCEPTIONS if k == "refused"])
def test_refusals_name_the_parameter(name, setting):
    parameter, value = setting.split("=", 1)
    params = {parameter: ast.literal_eval(value)}
    X, y = blobs(30)
    params |= {"n_clusters": 2} if name == "kmeans_plusplus" else {}
    with pytest.raises(ValueError, match=parameter):
        OURS[name](**params).fit(X, y) if name in ESTIMATORS else OURS[name](X, **params)


@every_estimator
def test_only_hints_are_ignored(name):
    """A parameter is read somewhere beyond the constructor, or stands in the table."""
    shell = [cls for cls in OURS[name].__mro__ if cls.__module__.startswith("bosket")]
    source = "".join(map(inspect.getsource, shell))
    read = set(re.findall(r'(?:self\._count\("|self\.|vars\(self\)\.get\(")(\w+)\b(?! = )', source))
    if "_members" in read:
        read |= {"categorical_features", "handle_unknown"}
    if "_distance" in read:
        read |= {"metric", "p", "metric_params"}
    if "_weight_type" in read:
        read.add("weight_type")
    refused = {setting.partition("=")[0] for setting in excepted(name, "refused")}
    unread = set(OURS[name]().get_params(deep=False)) - read - refused
    assert unread == excepted(name, "hint")


@every_estimator
@pytest.mark.filterwarnings("ignore")
def test_check_estimator(name):
    outcomes = check_estimator(OURS[name](), on_fail=None, on_skip=None)
    failed = {o["check_name"]: o["exception"] for o in outcomes if o["status"] == "failed"}
    assert not {check: failed[check] for check in failed.keys() - excepted(name, "check")}


@every_estimator
def test_pipeline_and_grid_search(name):
    model, X, y = make(name)
    search = GridSearchCV(
        make_pipeline(FunctionTransformer(), model),
        {f"{name.lower()}__n_jobs": [1, 2]},
        scoring=lambda pipeline, X, y=None: len(pipeline.predict(X)),
        cv=2,
        error_score="raise",
    )
    assert_same_results(search.fit(X, y).best_estimator_[-1], model.fit(X, y), X)


@every_estimator
def test_clone_and_pickle(name):
    model, X, y = make(name)
    model.fit(X, y).predict(X)
    assert not learnt(clone(model))
    assert_same_results(pickle.loads(pickle.dumps(model)), model, X)


@every_estimator
def test_every_parameter_has_a_default_and_a_rule(name):
    assert set(OURS[name]().get_params(deep=False)) == set(OURS[name]._rules)
