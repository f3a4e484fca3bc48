import io
import json
import pickle
import zipfile

import numpy as np
import pytest
from hypothesis import settings

import bosket
from bosket._migrations import FORMAT_VERSION
from catalog import assert_same_results, every_estimator, make
from files.forgery import forge, fuzz, members_of, npy


@pytest.fixture
def path(tmp_path):
    model, X, y = make("C45Classifier")
    bosket.save(model.fit(X, y), saved := tmp_path / "model.bosket", training_rows=True)
    return saved


def assert_refused(path, message):
    with pytest.raises(ValueError, match=message):
        bosket.load(path)


def edit_model(path, change):
    members = members_of(path)
    change((document := json.loads(members["model.json"]))["model"]["estimator"])
    forge(path, members | {"model.json": json.dumps(document).encode()})


def test_every_truncation_is_refused(path):
    content = path.read_bytes()
    for size in range(0, len(content), 7):
        path.write_bytes(content[:size])
        assert_refused(path, "model.bosket is damaged")


def test_a_changed_byte_is_refused_or_changes_nothing(path):
    model, X, _ = bosket.load(path), *make("C45Classifier")[1:]
    content, refusals = path.read_bytes(), []
    for at in range(0, len(content), 5):
        path.write_bytes(content[:at] + bytes([content[at] ^ 1 << at % 8]) + content[at + 1 :])
        try:
            loaded = bosket.load(path)
        except ValueError:
            refusals.append(at)
        else:  # a date or the like in the zip's own records
            assert_same_results(loaded, model, X)
    assert len(refusals) > len(content) / 10


@pytest.mark.parametrize(
    ("compression", "message"),
    [(zipfile.ZIP_STORED, "altered"), (zipfile.ZIP_DEFLATED, "compression")],
)
def test_a_file_that_a_zip_tool_has_edited(path, compression, message):
    members = members_of(path) | {
        "sha256": zipfile.Path(io.BytesIO(path.read_bytes()), "sha256").read_bytes()
    }
    members["model.json"] = members["model.json"].replace(b"0.25", b"0.35")
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    assert_refused(path, message)


def test_a_newer_format_asks_for_an_upgrade(path):
    header = {"format": "bosket model", "version": FORMAT_VERSION + 1, "written_by": "9.0"}
    forge(path, {"format.json": json.dumps(header).encode()})
    assert_refused(path, rf"format {FORMAT_VERSION + 1}, from bosket 9\.0.*Upgrade")


def test_an_estimator_of_a_newer_release_asks_for_an_upgrade(path):
    edit_model(path, lambda model: model.update({"class": "MeanShift"}))
    header = {"format": "bosket model", "version": FORMAT_VERSION, "written_by": "9.0"}
    forge(path, members_of(path) | {"format.json": json.dumps(header).encode()})
    assert_refused(path, r"MeanShift.*from bosket 9\.0.*upgrade")


@pytest.mark.parametrize("step", ["zipfile.ZipFile.read", "numpy.load"])
def test_a_lack_of_memory_is_not_called_damage(path, step, monkeypatch):
    monkeypatch.setattr(step, lambda *_, **__: np.empty(2**60, np.uint8))
    with pytest.raises(MemoryError):
        bosket.load(path)


def test_a_pickle_is_not_opened(path):
    path.write_bytes(pickle.dumps(bosket.KMeans()))
    assert_refused(path, "no bosket model file")


def test_a_pickled_array_is_not_opened(path):
    forge(path, members_of(path) | {"arrays/0.npy": npy(np.array([print]), allow_pickle=True)})
    assert_refused(path, "allow_pickle")


@pytest.mark.parametrize("name", ["Pipeline", "os.system", "load", "Gower", "reference"])
def test_only_estimators_are_built(path, name):
    edit_model(path, lambda model: model.update({"class": name}))
    assert_refused(path, name)


@pytest.mark.parametrize("name", ["predict", "_rules", "__class__", "n_jobs"])
def test_state_hides_nothing(path, name):
    edit_model(path, lambda model: model["state"].update({name: 1}))
    assert_refused(path, "cannot have")


@pytest.mark.parametrize(
    ("shape", "kind"), [((10**13,), "<f8"), ((10**13, 0), "<f8"), ((10**9,), "|V0")]
)
def test_an_array_that_claims_more_than_it_holds(path, shape, kind):
    header = {"descr": kind, "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(content := io.BytesIO(), header)
    forge(path, members_of(path) | {"arrays/0.npy": content.getvalue()})
    assert_refused(path, "larger than its content")


@pytest.mark.parametrize("depth", [100, 100_000])
def test_deep_nesting(path, depth):
    forge(
        path, members_of(path) | {"model.json": b'{"schemas": %b}' % (b"[" * depth + b"]" * depth)}
    )
    assert_refused(path, "deep|recursion")


def test_sizes_past_the_limits(path, monkeypatch):
    model = bosket.load(path)
    monkeypatch.setattr("bosket.files._archive.MOST_MODEL_BYTES", 100)
    assert_refused(path, "the limit is")
    with pytest.raises(ValueError, match="the limit is"):
        bosket.save(model, path)
    with path.open("wb") as file:
        file.truncate(2**42)
    with pytest.raises(MemoryError, match="Loading"):
        bosket.load(path)


def test_more_features_than_the_schema_has_are_refused_on_loading(path):
    """An array with an entry for each would take 16 GiB."""
    edit_model(path, lambda model: model["state"].update(n_features_in_=2**31 - 1))
    assert_refused(path, "n_features_in_ does not match")


def test_a_tree_with_a_cycle_is_refused_on_loading(path):
    members = members_of(path)
    for name in [name for name in members if b"first_child" in members[name]]:
        nodes = np.load(io.BytesIO(members[name]))
        nodes["first_child"][0] = 0
        members[name] = npy(nodes)
    forge(path, members)
    assert_refused(path, "tree is corrupt")


@every_estimator
def test_no_forgery_crashes_or_hangs(name, tmp_path):
    assert fuzz(name, tmp_path / "model.bosket", rounds=settings.default.max_examples) > 0
