"""Early refusal of work that cannot fit."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

from bosket import _core

_OWN_CGROUPS = Path("/proc/self/cgroup")
_CGROUP_MOUNT = Path("/sys/fs/cgroup")


if sys.platform == "win32":
    from bosket._windows import memory_limits as _limits
else:
    import resource

    def _limits() -> list[int]:
        own = [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
        return [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"), *_cgroup_limits(), *own]


def memory_limit() -> int:
    """The most bytes this process can hope for: the machine's, its container's or its own limit."""
    return min(limit for limit in _limits() if limit > 0)


def _cgroup_limits() -> Iterator[int]:
    """The limits of this process's cgroup and of its ancestors, under cgroup v1 and v2.

    Slurm and systemd set theirs on an ancestor. A container may have its own cgroup mounted as the
    root, so that the path which it is told does not exist.
    """
    for line in _read(_OWN_CGROUPS).splitlines():
        _, controllers, path = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        name = "memory.limit_in_bytes" if controllers else "memory.max"
        own = Path(path.lstrip("/"))
        for group in (own, *own.parents):
            if (setting := _read(_CGROUP_MOUNT / controllers / group / name).strip()).isdecimal():
                yield int(setting)


def _read(path: Path) -> str:
    return os.fsdecode(path.read_bytes()) if os.access(path, os.R_OK) else ""


def exhausted() -> str:
    """The message for an allocation that fails in the core."""
    return (
        f"The computation ran out of memory. This process may use {memory_limit() / 1e9:,.1f} GB "
        "in all. Free other data, lower n_jobs, or work on a sample of the rows."
    )


_core.callbacks.update(memory_limit=memory_limit, exhausted=exhausted)


def require_memory(size: float, purpose: str, remedy: str) -> None:
    """Raise MemoryError unless `size` bytes can fit."""
    if size > 1e8 and size > (limit := memory_limit()):
        raise MemoryError(
            f"{purpose} needs {size / 1e9:,.1f} GB, and at most {limit / 1e9:,.1f} GB are "
            f"available. {remedy}"
        )


def require_distances(n_rows: int, n_columns: int, remedy: str) -> None:
    require_memory(
        8 * n_rows * n_columns, f"A matrix of {n_rows:,} by {n_columns:,} distances", remedy
    )
