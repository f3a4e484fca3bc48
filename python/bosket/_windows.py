"""What Python's standard library does not ask of Windows."""

import ctypes
import struct
import sys
from pathlib import Path

if sys.platform == "win32":
    _kernel = ctypes.WinDLL("kernel32", use_last_error=True)
    _security = ctypes.WinDLL("advapi32", use_last_error=True)

    _MEMORY_STATUS = struct.Struct("II7Q")  # MEMORYSTATUSEX
    _JOB_LIMITS = struct.Struct("16xI92xQQ16x")  # of JOBOBJECT_EXTENDED_LIMIT_INFORMATION
    _EXTENDED_LIMITS, _LIMITS_PROCESS, _LIMITS_JOB = 9, 0x100, 0x200
    _DACL = 4

    def memory_limits() -> list[int]:
        """The machine's bytes, and the limits of the job object, by which containers set theirs."""
        status = ctypes.create_string_buffer(_MEMORY_STATUS.size)
        struct.pack_into("I", status, 0, len(status))
        if not _kernel.GlobalMemoryStatusEx(status):
            raise ctypes.WinError(ctypes.get_last_error())
        job = ctypes.create_string_buffer(_JOB_LIMITS.size)  # outside a job it stays zero
        _kernel.QueryInformationJobObject(None, _EXTENDED_LIMITS, job, len(job), None)
        flags, of_process, of_job = _JOB_LIMITS.unpack(job)
        limits = {_LIMITS_PROCESS: of_process, _LIMITS_JOB: of_job}
        physical = _MEMORY_STATUS.unpack(status)[2]
        return [physical, *(limit for flag, limit in limits.items() if flags & flag)]

    def _access_list(path: Path) -> bytes:
        """Empty on a file system that has none."""
        size = ctypes.c_uint32()
        _security.GetFileSecurityW(str(path), _DACL, None, 0, ctypes.byref(size))
        content = ctypes.create_string_buffer(size.value)
        _security.GetFileSecurityW(str(path), _DACL, content, size, ctypes.byref(size))
        return content.raw

    def copy_access_list(source: Path, target: Path) -> None:
        """Most files have just their folder's, and a share may forbid setting any."""
        wanted = _access_list(source)
        if wanted in (b"", _access_list(target)):
            return
        if not _security.SetFileSecurityW(str(target), _DACL, wanted):
            raise ctypes.WinError(ctypes.get_last_error())
