"""The shape that docs/architecture.md describes."""

import ast
import graphlib
import inspect
from pathlib import Path

import pytest

import bosket
import bosket.distributed
from bosket._state import check_fields, fields_of
from catalog import ESTIMATORS, every_estimator, make

CLASSES = [
    getattr(package, name)
    for package in (bosket, bosket.reference, bosket.distributed)
    for name in ESTIMATORS
    if hasattr(package, name)
]


@pytest.mark.parametrize("cls", CLASSES, ids=lambda cls: f"{cls.__module__}.{cls.__name__}")
def test_a_class_has_few_bases(cls):
    own = [each.__name__ for each in cls.__mro__ if each.__module__.startswith("bosket")]
    assert len(own) <= 6, own


@every_estimator
def test_a_twin_differs_by_its_engine_alone(name):
    twin = getattr(bosket.reference, name)
    assert twin.__bases__ == (getattr(bosket, name),)
    assert not [key for key, each in vars(twin).items() if inspect.isfunction(each)]


@every_estimator
def test_a_twins_engine_inherits_nothing_of_the_cores(name):
    engine, twin = (getattr(package, name)._engine for package in (bosket, bosket.reference))
    shared = set(type(engine).__mro__) & set(type(twin).__mro__)
    own = [cls for cls in shared if cls.__module__.startswith("bosket")]
    assert not [cls for cls in own if "_core." in inspect.getsource(cls)]


@pytest.mark.parametrize(
    "name", ["DBSCAN", "GaussianMixture", "RandomForestClassifier", "RandomForestRegressor"]
)
def test_dask_fits_through_its_engine(name):
    assert getattr(bosket.distributed, name).fit is getattr(bosket, name).fit


@every_estimator
def test_all_that_a_fit_learns_is_declared(name):
    model, X, y = make(name)
    before = set(model.__getstate__())
    model.fit(X, y).predict(X)
    assert set(model.__getstate__()) - before <= set(fields_of(type(model)))
    check_fields(model)


def test_no_module_imports_itself_in_a_circle():
    root = Path(bosket.__file__).parent
    modules = {
        ".".join(path.relative_to(root.parent).with_suffix("").parts).removesuffix(
            ".__init__"
        ): path
        for path in root.rglob("*.py")
    }

    def imported(path):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                yield from (each.name for each in node.names)
            elif isinstance(node, ast.ImportFrom):
                for each in node.names:
                    is_module = (whole := f"{node.module}.{each.name}") in modules
                    yield whole if is_module or each.name == "_core" else node.module

    graph = {name: set(imported(path)) & modules.keys() for name, path in modules.items()}
    assert len([*graphlib.TopologicalSorter(graph).static_order()]) == len(modules)


def test_the_hierarchy_package_exports_only_public_names():
    assert set(bosket.hierarchy.__all__) <= set(bosket.__all__)
