"""The promises Parallel, Lean and Stoppable."""

import multiprocessing
import pickle
import signal
import sys
import sysconfig
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from numpy.testing import assert_equal
from sklearn.base import clone

import bosket
from catalog import CASES, ESTIMATORS, build, every_estimator, learnt, make, results, target_for
from samples import haze


@every_estimator
@pytest.mark.posix
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_fits(name):
    model, X, y = make(name, n=5000)
    expected = results(model.fit(X, y), X)
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=lambda: sender.send(results(model.fit(X, y), X)))
    child.start()
    try:
        assert receiver.poll(120), "the child hangs"
        assert_equal(receiver.recv(), expected)
    finally:
        child.kill()
        child.join()


def test_a_spawned_worker_fits():
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        for name in ESTIMATORS:
            model, X, y = make(name)
            fitted = pool.apply_async(model.fit, (X, y)).get(300)
            assert_equal(results(fitted, X), results(model.fit(X, y), X), name)


@every_estimator
def test_threads_share_a_model_that_has_not_predicted_yet(name):
    """They race to build its native form and whatever else it computes on first use."""
    model, X, y = make(name, n=600)
    expected, barrier = results(model.fit(X, y), X), threading.Barrier(4)

    def ask(shared):
        barrier.wait()
        return results(shared, X)

    with ThreadPoolExecutor(4) as pool:
        for _ in range(3):
            copy = pickle.loads(pickle.dumps(model))
            assert_equal([*pool.map(ask, [copy] * 4)], [expected] * 4)


@pytest.mark.skipif(not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="Python has a GIL")
def test_importing_leaves_the_gil_off(run_python):
    assert run_python("import sys, bosket; print(sys._is_gil_enabled())") == "False"


@every_estimator
def test_python_threads_fit_and_predict_at_once(name):
    model, X, y = make(name, n=3000)
    expected = results(model.fit(X, y), X)
    with ThreadPoolExecutor(4) as pool:
        fitted = pool.map(lambda _: results(clone(model).fit(X, y), X), range(4))
        shared = pool.map(lambda _: results(model, X), range(4))
        assert_equal([*fitted, *shared], [expected] * 8)


@every_estimator
def test_a_small_stack_is_enough(name):
    model, X, y = make(name, n=3000)
    expected = results(model.fit(X, y), X)
    before = threading.stack_size(256 * 1024)
    try:
        with ThreadPoolExecutor(1) as pool:
            assert_equal(pool.submit(lambda: results(model.fit(X, y), X)).result(), expected)
    finally:
        threading.stack_size(before)


def assert_ctrl_c_ends(work):
    """The signal comes from a Python thread, which can run only if the work has let go of the GIL.

    Time is this thread's processor time, which a busy machine does not stretch.
    """
    main = threading.main_thread().ident
    clock = time.pthread_getcpuclockid(main) if hasattr(time, "pthread_getcpuclockid") else None
    used = time.process_time if clock is None else lambda: time.clock_gettime(clock)
    start, sent, over = used(), [], threading.Event()

    def interrupt():
        while used() < start + 0.7:
            if over.wait(0.01):
                return
        sent.append(used())
        signal.raise_signal(signal.SIGINT)

    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=interrupt).start()
    try:
        with pytest.raises(KeyboardInterrupt):
            work()
    finally:
        over.set()
        signal.signal(signal.SIGINT, handler)
    assert used() - sent[0] < 1
    assert sent[0] - start < 1.7


@every_estimator
def test_ctrl_c_ends_a_fit_that_leaves_the_gil_free(name):
    model = build(name, **CASES[name].slow_params)
    X, group = CASES[name].slow_data()
    assert_ctrl_c_ends(lambda: model.fit(X, target_for(model, group)))
    assert not learnt(model)


def test_ctrl_c_ends_other_long_work():
    X, group = haze(200_000)
    nearest = bosket.AgglomerativeClustering(linkage="single").fit(X[:8000])
    forest = bosket.RandomForestClassifier(20).fit(X[:3000], group[:3000])
    forest.estimators_ *= 500
    assert_ctrl_c_ends(lambda: bosket.linkage(X, "ward"))
    assert_ctrl_c_ends(lambda: bosket.metrics.silhouette_score(X, group))
    assert_ctrl_c_ends(lambda: bosket.metrics.dunn_score(X, group))
    assert_ctrl_c_ends(lambda: [nearest.predict(X) for _ in range(50)])
    assert_ctrl_c_ends(lambda: forest.predict(X))
    wide = X.reshape(800, -1)
    by_powers = bosket.HDBSCAN(metric="minkowski", metric_params={"p": 2.5})
    assert_ctrl_c_ends(lambda: by_powers.fit(wide))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")
@pytest.mark.address_space
def test_under_a_memory_cap_a_fit_raises_and_the_next_one_works(run_python):
    """The cap is a little above what the process has, so allocations fail at many places.

    A fit that finds room is interrupted, to save time.
    """
    unfailing = run_python(
        """
        import resource, signal
        from numpy.testing import assert_equal
        from catalog import ESTIMATORS, build, make, results, target_for
        from samples import haze

        signal.signal(signal.SIGALRM, signal.default_int_handler)
        unlimited = resource.getrlimit(resource.RLIMIT_AS)
        many, group = haze(3_000_000, 2)
        for name in ESTIMATORS:
            small, X, y = make(name)
            expected, target, failures = results(small.fit(X, y), X), target_for(small, group), 0
            for spare in (1, 30, 100):
                model = build(name)
                used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
                resource.setrlimit(resource.RLIMIT_AS, (used + (spare << 20), unlimited[1]))
                try:
                    signal.setitimer(signal.ITIMER_REAL, 5 if spare == 1 else 0.2)
                    model.fit(many, target)
                    signal.setitimer(signal.ITIMER_REAL, 0)
                except (MemoryError, KeyboardInterrupt) as error:
                    signal.setitimer(signal.ITIMER_REAL, 0)
                    failures += isinstance(error, MemoryError)
                resource.setrlimit(resource.RLIMIT_AS, unlimited)
            assert_equal(results(small.fit(X, y), X), expected)
            if not failures:
                print(name)
        """,
        MALLOC_MMAP_THRESHOLD_="65536",
        MALLOC_ARENA_MAX="1",
    )
    assert not unfailing
