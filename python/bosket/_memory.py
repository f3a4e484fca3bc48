"""Early refusal of work that cannot fit."""

import os
import resource
from pathlib import Path


def memory_limit() -> int:
    """The most bytes this process can hope for: the machine's, its container's or its own limit."""
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    limits += [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
    container = Path("/sys/fs/cgroup/memory.max")
    if container.exists() and (setting := container.read_text().strip()).isdecimal():
        limits.append(int(setting))
    return min(limit for limit in limits if limit > 0)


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
