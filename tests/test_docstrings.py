"""Every public name has a full numpydoc docstring, which agrees with its signature."""

import inspect
import operator
import re
import typing

import numpy as np
import pytest

import bosket
import bosket.distributed
import bosket.plot
from bosket._estimator import Estimator
from bosket._parameters import literals

MODULES = bosket, bosket.cluster, bosket.tree, bosket.metrics, bosket.plot, bosket.distributed
EXPORTS = {getattr(module, name) for module in MODULES for name in module.__all__}
CLASSES = set(filter(inspect.isclass, EXPORTS))
ESTIMATORS = {cls for cls in CLASSES if issubclass(cls, Estimator)}


def is_ours(thing):
    return getattr(thing, "__module__", "").startswith("bosket.")


def methods(cls):
    members = inspect.getmembers(cls, inspect.isfunction)
    return {inspect.unwrap(each) for name, each in members if name[0] != "_" and is_ours(each)}


FUNCTIONS = set(filter(inspect.isfunction, EXPORTS)).union(*map(methods, CLASSES))
RETURNED = {inspect.signature(each).return_annotation for each in FUNCTIONS}
RESULTS = {cls for cls in RETURNED if inspect.isclass(cls) and is_ours(cls)} - ESTIMATORS
FUNCTIONS.update(*(methods(cls) for cls in RESULTS if typing.Protocol not in cls.__mro__))


def each_of(things):
    named = {f"{thing.__module__}.{thing.__qualname__}.{thing.__name__}": thing for thing in things}
    return pytest.mark.parametrize(
        "thing", [named[key] for key in sorted(named)], ids=sorted(named)
    )


def section(thing, title):
    """Its entries, as name: (type, description)."""
    parts = re.split(r"^(\w[\w ]*)\n-{3,}\n", inspect.cleandoc(thing.__doc__) + "\n", flags=re.M)
    text = dict(zip(parts[1::2], parts[2::2], strict=True)).get(title, "")
    entries = re.findall(r"^\**(\S.*?)(?: : (.*))?\n((?:    .*\n)*)", text, re.M)
    return {name: (kind, " ".join(description.split())) for name, kind, description in entries}


@each_of(FUNCTIONS | CLASSES)
def test_every_parameter_is_described_in_place(thing):
    documented = section(thing, "Parameters")
    parameters = [p for p in inspect.signature(thing).parameters.values() if p.name != "self"]
    assert [*documented] == [parameter.name for parameter in parameters]
    for parameter, (kind, description) in zip(parameters, documented.values(), strict=True):
        assert kind, parameter.name
        assert description.endswith("."), parameter.name
        assert not re.match("As (in|for) ", description), parameter.name
        if parameter.default is not parameter.empty and kind != "ignored":
            default = eval(kind.partition(", default=")[2], {"inf": float("inf"), "np": np})
            assert default == parameter.default, parameter.name
        if listed := re.fullmatch(r'\{(".*")\}, default=.*', kind):
            assert set(eval(f"[{listed[1]}]")) == set(literals(parameter.annotation)), kind


@each_of(FUNCTIONS)
def test_what_is_returned_is_described(thing):
    returns = section(thing, "Returns")
    assert bool(returns) == (inspect.signature(thing).return_annotation is not None)
    assert all(kind and description for kind, description in returns.values())


@each_of(ESTIMATORS)
def test_an_estimator_has_attributes_relatives_and_references(thing):
    attributes, relatives = section(thing, "Attributes"), section(thing, "See Also")
    assert attributes
    assert all(kind and description for kind, description in attributes.values())
    assert relatives
    for name in relatives:
        assert operator.attrgetter(name.removeprefix("bosket."))(bosket) is not thing
    assert re.search(r"\(\d{4}\)\.", " ".join(section(thing, "References")))
