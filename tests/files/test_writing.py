"""What `save` does to the thing that is at its path."""

import os
import stat
import sys
import zipfile

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import bosket

MODEL = bosket.KMeans(2, init=[[0], [9]]).fit([[1], [3], [10], [12]])


@pytest.mark.posix
def test_a_pipe_is_written_to_and_stays_a_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        bosket.save(MODEL, pipe)
        received = reader.read()
    assert stat.S_ISFIFO(pipe.stat().st_mode)
    bosket.save(MODEL, tmp_path / "file")
    assert received == (tmp_path / "file").read_bytes()


def test_a_file_with_a_name_beyond_ascii_is_replaced(tmp_path):
    (path := tmp_path / "modèle 町.bosket").write_bytes(b"old")
    bosket.save(MODEL, path)
    assert [*tmp_path.iterdir()] == [path]
    assert bosket.load(path).predict([[4], [8]]).tolist() == [0, 1]


def test_a_file_does_not_tell_which_system_wrote_it(tmp_path):
    bosket.save(MODEL, tmp_path / "model")
    with zipfile.ZipFile(tmp_path / "model") as archive:
        assert {entry.create_system for entry in archive.infolist()} == {3}


def test_a_folder_is_refused(tmp_path):
    with pytest.raises(PermissionError if sys.platform == "win32" else IsADirectoryError):
        bosket.save(MODEL, tmp_path)
    assert not [*tmp_path.iterdir()]


@pytest.mark.posix
def test_a_replaced_file_keeps_its_owner_group_and_mode(tmp_path):
    (path := tmp_path / "model").touch()
    # Only root may give a file away; others may choose among their own groups.
    owner, group = (
        (123, 456) if os.getuid() == 0 else (os.getuid(), max([os.getgid(), *os.getgroups()]))
    )
    os.chown(path, owner, group)
    path.chmod(0o640)
    bosket.save(MODEL, path)
    found = path.stat()
    assert (found.st_uid, found.st_gid, stat.S_IMODE(found.st_mode)) == (owner, group, 0o640)


@pytest.mark.posix
def test_a_group_that_cannot_be_kept_passes_no_rights_on(tmp_path, monkeypatch):
    def refuse(*_):
        raise PermissionError

    (path := tmp_path / "model").touch()
    path.chmod(0o664)
    fields = list(path.stat())
    fields[stat.ST_GID] += 1
    monkeypatch.setattr(os, "fchown", refuse)
    with path.open("rb") as file:
        bosket.files._replacing._inherit(file.fileno(), os.stat_result(fields))
    assert stat.S_IMODE(path.stat().st_mode) == 0o644


@pytest.mark.filterwarnings("ignore:Stored array in format 3.0")
def test_labels_whose_fields_need_a_later_npy_version(tmp_path):
    y = np.array([(1, 2), (3, 4)] * 5, dtype=[("町", "i4"), ("b", "i4")])
    model = bosket.DecisionTreeClassifier().fit(X := np.c_[np.arange(10) % 2], y)
    bosket.save(model, tmp_path / "model")
    assert_array_equal(bosket.load(tmp_path / "model").predict(X), y)
