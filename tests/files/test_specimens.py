import os
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import bosket
from bosket._migrations import FORMAT_VERSION
from files.specimens import FOLDER, SPECIMENS, answers, target_for

STORED = sorted(FOLDER.glob("format-*/*.bosket"))
if others := os.environ.get("BOSKET_MODELS"):  # with a folder for each platform that wrote some
    STORED += sorted(Path(others).glob("*/*.bosket"))


@pytest.mark.parametrize("path", STORED, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_stored_model_gives_its_stored_answers(path):
    found = answers(bosket.load(path), SPECIMENS[path.stem][1])
    with np.load(path.with_suffix(".npz")) as stored:
        assert {"predict", "transform"} & {*stored}
        for name, expected in stored.items():
            if expected.dtype.kind == "f":
                assert_allclose(found[name], expected, rtol=1e-12, atol=1e-12, err_msg=name)
            else:
                assert_array_equal(found[name], expected, err_msg=name)


def outline(value):
    """The names and the types within a model's state."""
    if hasattr(value, "get_params"):
        value = {name: part for name, part in vars(value).items() if "_" in (name[0], name[-1])}
    if isinstance(value, dict):
        return {name: outline(part) for name, part in value.items()}
    if isinstance(value, list | tuple):
        return [outline(part) for part in (value if isinstance(value, tuple) else value[:1])]
    if isinstance(value, np.ndarray):
        return value.ndim, value.dtype.kind, value.dtype.names
    return type(value).__name__


@pytest.mark.parametrize("name", SPECIMENS)
def test_a_fit_stores_what_the_current_format_does(name):
    """If this fails, raise the format's version and convert the older files in `load`."""
    model, X = SPECIMENS[name]
    stored = bosket.load(FOLDER / f"format-{FORMAT_VERSION}" / f"{name}.bosket")
    assert outline(clone(model).fit(X, target_for(model))) == outline(stored)
