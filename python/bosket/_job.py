"""The threads and the progress bar of a computation."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from contextvars import ContextVar
from typing import Any

import joblib
import threadpoolctl

from bosket import _core


def _default_limit() -> int:
    outermost = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return (int(outermost) if outermost.isdecimal() else 0) or int(joblib.cpu_count())


class _ThreadLimit(threadpoolctl.LibController):
    """Shows bosket's pool to threadpoolctl, where limits meant for OpenMP reach it too."""

    user_api = "openmp"
    internal_api = "bosket"
    filename_prefixes = ("libbosket_kernels",)

    limit = _default_limit()

    def get_num_threads(self) -> int:
        return _ThreadLimit.limit

    def set_num_threads(self, num_threads: int) -> None:
        _ThreadLimit.limit = num_threads

    def get_version(self) -> None:
        return None


threadpoolctl.register(_ThreadLimit)


def thread_count(n_jobs: int | None) -> int:
    """The threads for `n_jobs`: None or -1 is all that are allowed, -2 all but one, and so on."""
    limit = _ThreadLimit.limit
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
    return in_notebook or (sys.stderr is not None and sys.stderr.isatty())


_in_task = ContextVar("in_task", default=False)


@contextmanager
def task(n_jobs: int | None) -> Iterator[None]:
    """One of many tasks that share the cores: it has one thread by default, and shows no bar.

    The jobs within it do as it does.
    """
    token = _in_task.set(True)
    try:
        with _core.Caller(thread_count(n_jobs or 1), lambda *_: None):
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
