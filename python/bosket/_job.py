"""The threads and the progress bar of a computation."""

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from contextvars import ContextVar
from typing import Any

import joblib
import threadpoolctl

from bosket import _core


def _omp_num_threads() -> str:
    """The user's setting.

    A local Dask cluster writes its workers' OMP_NUM_THREADS=1 and MALLOC_TRIM_THRESHOLD_ into the
    environment of the process that starts it. The user's setting is then the one at launch.
    """
    setting = os.environ.get("OMP_NUM_THREADS", "")
    if setting == "1" and "distributed" in sys.modules and "MALLOC_TRIM_THRESHOLD_" in os.environ:
        import psutil  # which distributed requires

        return str(psutil.Process().environ().get("OMP_NUM_THREADS", ""))
    return setting


_CORES = int(joblib.cpu_count())


def _default_limit() -> int:
    outermost = _omp_num_threads().partition(",")[0].strip()
    return (int(outermost) if outermost.isdecimal() else 0) or _CORES


class _Limit(threading.local):
    """As in OpenMP, each calling thread has a limit of its own, which starts at the default."""

    default = threads = _default_limit()


_limit = _Limit()


class _ThreadLimit(threadpoolctl.LibController):
    """Shows bosket's pool to threadpoolctl, where limits meant for OpenMP reach it too."""

    user_api = "openmp"
    internal_api = "bosket"
    filename_prefixes = ("libbosket_kernels",)

    def get_num_threads(self) -> int:
        return _limit.threads

    def set_num_threads(self, num_threads: int) -> None:
        _limit.threads = num_threads

    def get_version(self) -> None:
        return None


threadpoolctl.register(_ThreadLimit)


def thread_count(n_jobs: int | None) -> int:
    """The threads for `n_jobs`: None or -1 is all that are allowed, -2 all but one, and so on."""
    return _within(_limit.threads, n_jobs)


def _within(limit: int, n_jobs: int | None) -> int:
    if n_jobs is None:
        return max(limit, 1)
    return max(min(int(n_jobs), limit) if n_jobs > 0 else limit + 1 + int(n_jobs), 1)


class _ProgressBar:
    """Appears once work has taken two seconds, and only where someone is watching."""

    delay = 2.0

    def __init__(self, title: str) -> None:
        self._title = title
        self._start = time.monotonic()
        self._stage: tuple[str, int] | None = None
        self._bar: Any = None

    def report(self, stage: str, done: int, total: int) -> None:
        if total == 0 or time.monotonic() - self._start < self.delay or not _someone_is_watching():
            return
        if (stage, total) != self._stage or done < self._bar.n:
            from tqdm import tqdm

            self.close()
            self._stage = (stage, total)
            self._bar = tqdm(
                desc=f"{self._title}: {stage}",
                total=total,
                initial=done,
                leave=False,
                miniters=0,
                bar_format="{l_bar}{bar}| {elapsed}<{remaining}",
            )
        self._bar.update(done - self._bar.n)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()


def _someone_is_watching() -> bool:
    in_notebook = type(sys.stderr).__module__.startswith("ipykernel")
    # stderr may be None, or an adapter to a logger that has nothing but `write` and `flush`.
    return in_notebook or (hasattr(sys.stderr, "isatty") and sys.stderr.isatty())


_in_task = ContextVar("in_task", default=False)


@contextmanager
def task(n_jobs: int | None) -> Iterator[None]:
    """One of many tasks that share the cores: it has one thread by default, and shows no bar.

    The jobs within it do as it does. Dask starts every worker with OMP_NUM_THREADS=1, so `n_jobs`
    may exceed that, though not a limit that threadpoolctl has set.
    """
    limit = max(_limit.default, _CORES) if _limit.threads == _limit.default else _limit.threads
    token = _in_task.set(True)
    try:
        with _core.Caller(_within(limit, n_jobs or 1), lambda *_: None):
            yield
    finally:
        _in_task.reset(token)


@contextmanager
def job(title: str, n_jobs: int | None, metric: object = None) -> Iterator[None]:
    """Give the core calls within it their threads and a progress bar."""
    if _in_task.get():
        yield
        return
    # A callable metric holds the GIL, and need not be safe to call from two threads.
    threads = 1 if callable(metric) else thread_count(n_jobs)
    with closing(_ProgressBar(title)) as bar, _core.Caller(threads, bar.report):
        yield


def steps(title: str, stage: str, total: int) -> Iterator[int]:
    """`range(total)` with a progress bar, for a loop that runs in Python."""
    with closing(_ProgressBar(title)) as bar:
        for step in range(total):
            bar.report(stage, step, total)
            yield step
