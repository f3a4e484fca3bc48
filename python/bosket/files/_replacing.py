"""Writing a file so that it appears whole or not at all."""

import io
import os
import secrets
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from bosket import _windows


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A seekable file whose content goes to `path` if the block ends without an error.

    A pipe or a device is written to, since a rename would put a regular file in its place.
    """
    old = path.stat() if path.exists() else None
    if old is not None and not stat.S_ISREG(old.st_mode):
        yield (content := io.BytesIO())
        path.write_bytes(content.getbuffer())
        return
    target = path.resolve()
    draft = target.with_name(f".{secrets.token_hex(8)}.bosket-draft")
    mode = 0o666 if old is None else 0o600  # nobody may open it before it has the old permissions
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            if old is not None:
                if sys.platform == "win32":
                    _windows.copy_access_list(target, draft)
                else:
                    _inherit(file.fileno(), old)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


if sys.platform != "win32":

    def _inherit(descriptor: int, old: os.stat_result) -> None:
        """Take over the owner, group and mode, as far as this user may, adding no reader."""
        for owner, group in ((-1, old.st_gid), (old.st_uid, -1)):
            with suppress(OSError):
                os.fchown(descriptor, owner, group)
        mode = stat.S_IMODE(old.st_mode)
        if os.fstat(descriptor).st_gid != old.st_gid:  # the new group gets no more than anyone else
            mode &= ~stat.S_IRWXG | (mode & stat.S_IRWXO) << 3
        os.fchmod(descriptor, mode)
