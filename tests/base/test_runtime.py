"""Threads, the progress bar, the instruction set and the random numbers."""

import io
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import bosket
from bosket import _core, _job
from bosket.reference._random import Random
from samples import haze

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")

COUNT_WORKERS = """
    import os, numpy as np, bosket, threadpoolctl
    X = np.random.default_rng(0).normal(size=(100_000, 2))
    def workers(limit=None, **params):
        before = len(os.listdir("/proc/self/task"))
        pool = threadpoolctl.ThreadpoolController().select(user_api="openmp")
        with pool.limit(limits=limit):
            bosket.DBSCAN(0.01, **params).fit(X)
        return len(os.listdir("/proc/self/task")) - before
"""


@linux_only
def test_threads_obey_n_jobs_threadpoolctl_and_the_environment(run_python):
    calls = "    print(workers(n_jobs=1), workers(limit=1), workers(n_jobs=-3), workers(n_jobs=9))"
    assert run_python(COUNT_WORKERS + calls, OMP_NUM_THREADS="4") == "0 0 1 2"


@linux_only
def test_a_forked_child_works_in_parallel(run_python):
    calls = """
    workers()
    if os.fork() == 0:
        print(workers(), flush=True)
        raise SystemExit
    assert os.wait()[1] == 0
    """
    assert run_python(COUNT_WORKERS + calls, OMP_NUM_THREADS="3") == "2"


def test_threadpoolctl_lists_the_pool():
    with threadpool_limits(3):
        (pool,) = [entry for entry in threadpool_info() if entry["internal_api"] == "bosket"]
    assert pool["num_threads"] == 3


def test_a_limit_belongs_to_the_thread_that_sets_it():
    default = _job.thread_count(None)
    with threadpool_limits(default + 2, user_api="openmp"), ThreadPoolExecutor(1) as other:
        assert other.submit(_job.thread_count, None).result() == default
        other.submit(threadpool_limits, 1, user_api="openmp").result()
        assert other.submit(_job.thread_count, None).result() == 1
        assert _job.thread_count(None) == default + 2


@pytest.mark.parametrize(
    "fit",
    [
        "bosket.KMeans(30).fit(X)",
        "bosket.KMeans(2).fit(X[:50])",
        "bosket.DBSCAN(metric=lambda a, b: sum(abs(a - b))).fit(X)",
        "bosket.DivisiveClustering().fit(X)",
    ],
)
def test_the_interpreter_exits_while_a_daemon_thread_fits(fit, run_python):
    source = f"""
        import threading, time, numpy as np, bosket
        X = np.random.default_rng(0).normal(size=(20_000, 8))
        def work():
            while True:
                {fit}
        class SlowToGo:  # so that the thread asks for the GIL during finalisation
            def __del__(self, sleep=time.sleep):
                sleep(0.3)
        np.lingering = SlowToGo()
        threading.Thread(target=work, daemon=True).start()
        time.sleep(0.3)
        print("done")
    """
    assert run_python(source) == "done"


class Terminal(io.StringIO):
    def isatty(self):
        return True


class Notebook(io.StringIO):
    __module__ = "ipykernel.iostream"


@pytest.mark.parametrize(
    ("stream", "shown"), [(Terminal, True), (Notebook, True), (io.StringIO, False)]
)
def test_long_work_shows_a_bar_only_to_a_person(monkeypatch, stream, shown):
    monkeypatch.setattr(sys, "stderr", stream())
    monkeypatch.setattr(_job._ProgressBar, "delay", 0)
    reports = []
    report = _job._ProgressBar.report
    monkeypatch.setattr(_job._ProgressBar, "report", lambda *a: reports.append(report(*a) or a[3]))
    rows = 10_000
    while not any(reports):
        bosket.DBSCAN(5.0).fit(haze(rows := 2 * rows)[0])
    assert ("DBSCAN: " in sys.stderr.getvalue()) == shown
    assert bool(sys.stderr.getvalue()) == shown


@pytest.mark.parametrize("stream", [None, SimpleNamespace(write=pytest.fail, flush=pytest.fail)])
def test_a_stderr_that_cannot_tell_whether_it_is_a_terminal_gets_no_bar(monkeypatch, stream):
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setattr(_job._ProgressBar, "delay", 0)
    assert list(_job.steps("fit", "stage", 2)) == [0, 1]


def test_short_work_shows_no_bar(monkeypatch):
    monkeypatch.setattr(sys, "stderr", Terminal())
    _job._ProgressBar("fit").report("stage", 1, 2)
    assert not sys.stderr.getvalue()


@pytest.mark.parametrize("level", _core.supported_levels())
def test_the_environment_chooses_the_instruction_set(run_python, level):
    shown = run_python("import bosket; bosket.show_config()", BOSKET_ISA=level)
    assert f"instruction set  {level} " in shown


def test_kernels_load_from_a_folder_with_a_name_beyond_ascii(run_python, tmp_path):
    (library,) = Path(_core.__file__).parent.glob("libbosket_kernels_baseline.*")
    (folder := tmp_path / "José 町").mkdir()
    source = """
        import os, numpy as np
        from bosket import _core
        _core.load_kernels(os.fsencode(os.environ["KERNELS"]))
        print(_core.largest_magnitude(np.array([1.0, -3.0])))
    """
    assert run_python(source, KERNELS=str(shutil.copy(library, folder))) == "3.0"
    with pytest.raises(ImportError, match="町"):
        _core.load_kernels(str(folder / "absent").encode())


def test_an_unknown_instruction_set_is_refused(run_python):
    with pytest.raises(AssertionError, match="ImportError: BOSKET_ISA is 'v9'"):
        run_python("import bosket", BOSKET_ISA="v9")


def test_the_generator_is_splitmix64():
    random = Random(1234567)
    assert [random.bits() for _ in range(2)] == [6457827717110365317, 3203168211198807973]


def test_core_and_twin_draw_the_same_numbers():
    data = _core.Observations(_core.dense_metric(np.zeros((1000, 1)), "sqeuclidean", 2), None)
    random = Random(2**64 - 1)
    assert data.sample(50, 2**64 - 1).tolist() == [random.below(1000) for _ in range(50)]


def test_arguments_of_the_wrong_type_raise_where_a_result_would_keep_them():
    for function in (_core.dense_metric, _core.sparse_metric):
        with pytest.raises(TypeError):
            function(None, None, None)
