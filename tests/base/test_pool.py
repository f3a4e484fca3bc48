"""One pool for the process, whose loops nest."""

import pickle
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

import bosket
from bosket import _core, _job, _passes
from bosket.reference._random import Random

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")

WORKERS = """
    import os, pathlib, time, numpy as np, bosket
    X = np.random.default_rng(0).normal(size=(200_000, 2))
    others = set(os.listdir("/proc/self/task"))
    def nanoseconds():
        tasks = set(os.listdir("/proc/self/task")) - others
        read = lambda task: pathlib.Path(f"/proc/self/task/{task}/schedstat").read_text()
        return {task: int(read(task).split()[0]) for task in tasks}
"""


@linux_only
@pytest.mark.counts_threads
def test_a_small_job_leaves_most_of_a_large_pool_asleep(run_python):
    calls = """
    while len(nanoseconds()) < 8:
        bosket.DBSCAN(0.01).fit(X)
    time.sleep(0.2)
    before = nanoseconds()
    bosket.KMeans(20, n_jobs=2, max_iter=50, tol=0).fit(X)
    print(sum(now > before[task] for task, now in nanoseconds().items()))
    """
    # A worker that is still on its way back from one call may leave the next to another.
    assert 1 <= int(run_python(WORKERS + calls, OMP_NUM_THREADS="16")) <= 4


@linux_only
@pytest.mark.counts_threads
def test_calling_threads_share_the_workers(run_python):
    calls = """
    from concurrent.futures import ThreadPoolExecutor
    with ThreadPoolExecutor(6) as callers:
        list(callers.map(lambda _: bosket.DBSCAN(0.01).fit(X), range(12)))
        print(len(nanoseconds()) - 6 < max(os.cpu_count(), 4))
    """
    assert run_python(WORKERS + calls, OMP_NUM_THREADS="4") == "True"


def problem(rows):
    random = np.random.default_rng(0)
    X = np.column_stack([random.normal(size=(rows, 2)), random.integers(30, size=rows)])
    score = np.sin(3 * X[:, 0]) + X[:, 1] + X[:, 2] % 3 + random.normal(size=rows)
    return X, score, random.random(rows)


LARGE_FITS = {
    "cart": lambda X, y, w: bosket.DecisionTreeClassifier(ccp_alpha=1e-5).fit(X, y > 1, w).tree_,
    "regression": lambda X, y, w: bosket.DecisionTreeRegressor(max_depth=9).fit(X, y, w).predict(X),
    "forest": lambda X, y, w: (
        bosket.RandomForestClassifier(2, random_state=0).fit(X, y > 1, w).predict_proba(X)
    ),
    "c45": lambda X, y, w: (
        bosket.C45Classifier(categorical_features=[2])
        .fit(np.where(w[:, None] < [0.05, 0, 0.1], np.nan, X), y > 1, w)
        .predict_proba(X)
    ),
    "chaid": lambda X, y, w: bosket.CHAIDRegressor().fit(X, y, w).predict(X),
    "id3": lambda X, y, w: bosket.ID3Classifier().fit(X, y > 1, w).predict_proba(X),
    "dbscan": lambda X, y, w: bosket.DBSCAN(0.02).fit(X[:, :2], None, 2 * w).labels_,
    "hdbscan": lambda X, y, w: bosket.HDBSCAN().fit(X[:, :2]).probabilities_,
    "ward": lambda X, y, w: bosket.linkage(X, "ward"),
    "diana": lambda X, y, w: bosket.DivisiveClustering().fit(X[:3000]).linkage_matrix_,
    "kmeans": lambda X, y, w: bosket.KMeans(9, random_state=0).fit(X, None, w).cluster_centers_,
    "mixture": lambda X, y, w: bosket.GaussianMixture(3, random_state=0).fit(X).covariances_,
    "spectral": lambda X, y, w: (
        bosket.SpectralClustering(3, affinity="nearest_neighbors", random_state=0)
        .fit(X[:20_000, :2])
        .embedding_
    ),
}


@pytest.mark.parametrize("name", LARGE_FITS)
def test_fits_that_fork_at_every_level_give_the_same_bits_on_any_threads(name):
    def result(threads):
        with threadpool_limits({"openmp": threads}):
            return pickle.dumps(LARGE_FITS[name](*problem(80_000)))

    with ThreadPoolExecutor(2) as callers:
        assert len(set(callers.map(result, [1, 3, 8]))) == 1


def test_a_tree_deeper_than_loops_can_nest_is_complete():
    X = np.repeat(np.arange(150.0), 500)[:, None]
    y = X[:, 0] % 2
    with threadpool_limits(4):
        tree = bosket.DecisionTreeClassifier().fit(np.tile(X, 8), y)
    assert tree.get_depth() == 149
    assert tree.score(np.tile(X, 8), y) == 1


def test_the_first_error_leaves_the_loop_and_the_pool_goes_on():
    def visit(block):
        if block.start == 70:
            raise KeyError(block.start)
        return block.start

    with threadpool_limits(4), _job.job("", None):
        with pytest.raises(KeyError, match="70"):
            _passes.in_blocks(1000, visit, 10)
        assert _passes.in_blocks(60, visit, 10) == [0, 10, 20, 30, 40, 50]


def test_the_span_of_a_loop_is_its_longest_task():
    spent = []

    def visit(block):
        start = time.perf_counter()
        time.sleep(0.01 * block.stop)
        spent.append(time.perf_counter() - start)

    with threadpool_limits(8), _job.job("", None):
        _core.start_measuring()
        start = time.perf_counter()
        _passes.in_blocks(4, visit, 1)
        work, overlap = time.perf_counter() - start, _core.stop_measuring()
    assert sum(spent) - max(spent) <= overlap <= work - max(spent)


@linux_only
@pytest.mark.counts_threads
def test_threads_are_as_many_as_their_memory_allows(run_python):
    calls = """
    bosket._core.callbacks["memory_limit"] = lambda: 1.3e8
    table = bosket._core.RankedTable(X, [0, 0], [False, False], [])
    bags = bosket._core.Bags(0, len(X), len(X), True, None)
    target, none = (X[:, :1] > 0).astype(np.int32), np.empty(0, np.int32)
    with bosket._core.Caller(16, lambda *_: None):
        bags.grow(bosket._core.id3(2, 10), table, target, 2, 0, 32, none, None, False)
    print(len(nanoseconds()))
    """
    # Half of 130 MB holds the 36 MB of one tree, and twice as much would hold three.
    assert run_python(WORKERS + calls) == "0"
    assert run_python(WORKERS + calls.replace("1.3e8", "2.6e8")) == "2"


@pytest.mark.parametrize(("population", "count"), [(50, 50), (50, 4), (10_000, 300)])
def test_distinct_draws_are_the_twins_whether_few_or_many(population, count):
    bags = _core.Bags(7, 1, 0, True, None)
    expected = Random(7).stream(0).stream(2).sample(population, count)
    assert bags.columns_of(0, population, count, False).tolist() == list(expected)


def test_a_compensated_sum_is_correctly_rounded_unless_next_to_a_tie():
    assert _core.weighted_sum(np.array([1e16, 1, -1e16, 2**-40]), None) == 1 + 2**-40
    beside_a_tie = np.array([1, 2**-53, 2**-106, 2**-106])
    assert {_core.weighted_sum(beside_a_tie[::step], None) for step in (1, -1)} <= {1, 1 + 2**-52}
