"""The choice of instruction set, made once on import."""

import os
import platform
import sys
from importlib.metadata import version
from pathlib import Path

from bosket import _core
from bosket._job import thread_count

__version__ = version("bosket")


def _load_kernels() -> str:
    supported = _core.supported_levels()
    level = os.environ.get("BOSKET_ISA") or supported[-1]
    if level not in supported:
        raise ImportError(f"BOSKET_ISA is {level!r}, but this processor runs only {supported}.")
    suffix = "dll" if sys.platform == "win32" else "so"
    library = Path(_core.__file__).with_name(f"libbosket_kernels_{level}.{suffix}")
    _core.load_kernels(os.fsencode(library))
    return level


instruction_set = _load_kernels()


def show_config() -> None:
    """Print the version, the instruction set in use and the number of threads."""
    print(
        f"bosket           {__version__}\n"
        f"instruction set  {instruction_set} (supported: {', '.join(_core.supported_levels())})\n"
        f"threads          {thread_count(None)}\n"
        f"machine          {platform.system()} {platform.machine()}\n"
        f"compiler         {_core.compiler}\n"
        f"Eigen            {_core.eigen_version}"
    )
