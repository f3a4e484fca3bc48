"""The zip around a model: its members, their checksum, and the version of the format."""

import hashlib
import io
import json
import math
import os
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from sklearn.pipeline import Pipeline

from bosket._config import __version__
from bosket._data import MOST_ROWS
from bosket._estimator import Estimator
from bosket._memory import require_memory
from bosket._migrations import FORMAT_VERSION
from bosket._parameters import BOOLEAN
from bosket._warn import warn
from bosket.files._replacing import replacing
from bosket.files._values import Decoder, Encoder

HEADER, MODEL, CHECKSUM = "format.json", "model.json", "sha256"
MOST_HEADER_BYTES = 4096
MOST_MODEL_BYTES = 256 << 20

Member = tuple[str, bytes]


def save(
    model: Estimator | Pipeline,
    path: str | os.PathLike[str] | BinaryIO,
    training_rows: bool = False,
) -> None:
    """Write a model to a file that `load` opens, in this release and in all later ones.

    The file holds no code, so a model with a callable or with another library's estimator is
    refused.

    Parameters
    ----------
    model : estimator
        One of bosket's estimators, or a pipeline of them.
    path : str, path-like or binary file object
        Where to write. At a path, the file is replaced atomically.
    training_rows : bool, default=False
        Whether to keep the training samples, and their weights, where the model has them. Without
        them some methods no longer work, such as HDBSCAN's `predict`, and a warning names those.

    See Also
    --------
    load : Reads the file.

    Examples
    --------
    >>> from bosket import KMeans
    >>> save(KMeans(2, init=[[0], [9]]).fit([[1], [3], [10], [12]]), "model.bosket")
    >>> load("model.bosket").predict([[4], [8]]).tolist()
    [0, 1]
    """
    if not isinstance(model, Estimator | Pipeline):
        raise TypeError(
            "save takes one of bosket's estimators, or a pipeline of them, and then a file; not a "
            f"{type(model).__name__}. Use pickle for anything else."
        )
    BOOLEAN.check("training_rows", training_rows)
    encoder = Encoder(training_rows)
    text = json.dumps(encoder.document(model), allow_nan=False).encode()
    if len(text) > MOST_MODEL_BYTES:
        raise ValueError(_too_much_text("This model", len(text)) + " Use pickle.")
    header = {"format": "bosket model", "version": FORMAT_VERSION, "written_by": __version__}

    def members() -> Iterable[Member]:
        yield HEADER, json.dumps(header).encode()
        yield MODEL, text
        for number, array in enumerate(encoder.arrays):
            np.save(content := io.BytesIO(), array, allow_pickle=False)
            yield f"arrays/{number}.npy", content.getvalue()

    if encoder.lost:
        warn(
            f"The file holds no training rows, so {', '.join(encoder.lost)} will not work on the "
            "loaded model. To keep them, save with training_rows=True."
        )
    if not isinstance(path, str | os.PathLike):
        return write_members(path, members())
    try:
        with replacing(Path(path)) as opened:
            return write_members(opened, members())
    except OSError as error:
        raise type(error)(error.errno, error.strerror, os.fspath(path)) from None


def load(path: str | os.PathLike[str] | BinaryIO) -> Any:
    """Read a model that `save` wrote. Its predictions are the same, bit for bit.

    No code from the file runs, and only bosket's own classes are built.

    Parameters
    ----------
    path : str, path-like or binary file object
        The file to read.

    Returns
    -------
    model : estimator
        The estimator or pipeline.

    Raises
    ------
    ValueError
        If the file is damaged, or has the format of a newer release.

    See Also
    --------
    save : Writes the file.
    """
    name = path if isinstance(path, str | os.PathLike) else "The file"
    with (
        open(path, "rb")
        if isinstance(path, str | os.PathLike)
        else io.BytesIO(path.read()) as opened
    ):
        size = opened.seek(0, os.SEEK_END)
        require_memory(2 * size, f"Loading {name}", "Load it on a larger machine.")
        try:
            header, members = read_members(opened, size)
        except _TooNewError as error:
            raise ValueError(f"{name} {error}") from None
        except MemoryError:
            raise
        except Exception as error:  # a malformed zip can trip any step, in any way
            raise ValueError(
                f"{name} is damaged, or is no bosket model file {_cause(error)}"
            ) from error
    try:
        document = json.loads(members.pop(MODEL))
        arrays = [_array(members.pop(f"arrays/{at}.npy")) for at in range(len(members))]
        return Decoder(arrays, header["version"]).document(document)
    except (MemoryError, ImportError):
        raise
    except Exception as error:
        writer = str(header.get("written_by"))[:20]
        advice = f" It is from bosket {writer}, and this is {__version__}: try an upgrade."
        advice = "" if writer == __version__ else advice
        raise ValueError(
            f"{name} holds no model that can be read {_cause(error)}{advice}"
        ) from error


class _TooNewError(Exception):
    pass


def _cause(error: Exception) -> str:
    return f"({type(error).__name__}: {str(error)[:200]})."


def _array(content: bytes) -> NDArray[Any]:
    """NumPy would set aside whatever room the header asks for."""
    stream = io.BytesIO(content)
    # Version 3 is version 2 with field names in UTF-8, and their spelling changes no size.
    is_first = np.lib.format.read_magic(stream) == (1, 0)
    read = np.lib.format.read_array_header_1_0 if is_first else np.lib.format.read_array_header_2_0
    shape, _, dtype = read(stream)
    size = math.prod(shape)
    if size * max(dtype.itemsize, 1) > len(content) or max(shape, default=0) > max(size, MOST_ROWS):
        raise ValueError("An array is larger than its content")
    return np.asarray(np.load(io.BytesIO(content), allow_pickle=False))


def _too_much_text(subject: str, size: int) -> str:
    return (
        f"{subject} has {size >> 20:,} MiB of names, levels and settings; "
        f"the limit is {MOST_MODEL_BYTES >> 20} MiB."
    )


def _entry(name: str) -> zipfile.ZipInfo:
    """It has no date, and names Unix as its system anywhere, so equal models give equal files."""
    entry = zipfile.ZipInfo(name)
    entry.create_system = 3
    return entry


def write_members(file: BinaryIO, members: Iterable[Member]) -> None:
    digest = hashlib.sha256()
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in members:
            archive.writestr(_entry(name), content)
            digest.update(hashlib.sha256(content).digest())
        archive.writestr(_entry(CHECKSUM), digest.hexdigest())


def read_members(file: BinaryIO, size: int) -> tuple[dict[str, Any], dict[str, bytes]]:
    """The header, and the model with its arrays: uncompressed, so at most `size` bytes."""
    with zipfile.ZipFile(file) as archive:
        entries = archive.infolist()
        if archive.getinfo(HEADER).file_size > MOST_HEADER_BYTES:
            raise ValueError("Its header is too large")
        _refuse_compression([archive.getinfo(HEADER)], size)
        _check_version(header := json.loads(archive.read(HEADER)))
        _refuse_compression(entries, size)
        if (text := archive.getinfo(MODEL).file_size) > MOST_MODEL_BYTES:
            raise ValueError(_too_much_text("It", text))
        members = {entry.filename: archive.read(entry) for entry in entries}
    stated = members.pop(CHECKSUM)
    digest = hashlib.sha256(b"".join(hashlib.sha256(each).digest() for each in members.values()))
    if stated != digest.hexdigest().encode():
        raise ValueError("It has been altered since it was saved")
    del members[HEADER]
    return header, members


def _refuse_compression(entries: list[zipfile.ZipInfo], size: int) -> None:
    if any(entry.compress_type != zipfile.ZIP_STORED for entry in entries):
        raise ValueError("It has been repacked with compression")
    if sum(max(entry.file_size, entry.compress_size) for entry in entries) > size:
        raise ValueError("Its members are larger than the file")


def _check_version(header: dict[str, Any]) -> None:
    is_ours = header["format"] == "bosket model"
    if not is_ours or type(header["version"]) is not int or header["version"] < 1:
        raise ValueError("Its header is wrong")
    if header["version"] > FORMAT_VERSION:
        raise _TooNewError(
            f"has format {header['version']}, from bosket {header.get('written_by')!s:.20}. "
            f"This is bosket {__version__}, which reads up to format {FORMAT_VERSION}. Upgrade it."
        )
