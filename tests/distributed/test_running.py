"""Lazy prediction, threads, and lost workers."""

import os
import signal

import dask.array as da
import dask.dataframe as dd
import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import bosket
import catalog
from bosket import _core, distributed
from bosket._distance import Distance
from bosket.distributed import _graph, _observations
from bosket.distributed._blocks import Block
from partitioned import blobs, ragged

X, GROUPS = blobs(d=2)

KILL = getattr(signal, "SIGKILL", signal.SIGTERM)  # Windows ends a process by any signal


@pytest.mark.parametrize("name", catalog.ESTIMATORS)
def test_any_model_predicts_lazily(name):
    model, rows, y = catalog.make(name)
    model.fit(rows, y)
    for method in ("predict", "predict_proba", "transform", "score_samples", "apply"):
        if hasattr(model, method):
            lazy = distributed.predict(model, ragged(rows), method=method)
            expected = getattr(model, method)(rows)
            assert lazy.shape[1:] == expected.shape[1:]
            assert_array_equal(lazy.compute(), expected)


def test_predict_computes_nothing_and_keeps_the_model_as_it_was():
    model = bosket.KMeans(5, random_state=0).fit(X)
    broken = da.from_array(X, 400).map_blocks(lambda _: 1 / 0, meta=X[:0])
    assert distributed.predict(model, broken).chunks == ((400, 400, 400),)
    lazy, labels = distributed.predict(model, ragged(X)), model.labels_
    model.fit(-X)
    assert_array_equal(lazy.compute(), labels)


def test_answers_are_cut_as_a_frame_of_which_few_columns_are_read(tmp_path):
    table = pd.DataFrame(np.tile(X, 6), columns=[*"abcdefghijkl"]).assign(group=GROUPS, weight=1)
    dd.from_pandas(table, npartitions=6).to_parquet(tmp_path)
    frame = dd.read_parquet(tmp_path)
    frame, table = frame[frame.group > 1], table[table.group > 1]
    for name in ("KMeans", "DBSCAN", "RandomForestClassifier"):
        model = getattr(distributed, name)()
        model.fit(frame[["b", "a"]], frame.group, sample_weight=frame.weight)
        answers = model.labels_ if name == "DBSCAN" else model.predict(frame[["b", "a"]])
        found = frame.assign(answer=answers).compute().answer
        assert_array_equal(found, model.predict(table[["b", "a"]]))


def test_a_task_has_one_thread_whatever_the_model_asks_for(monkeypatch):
    model, asked, caller = bosket.KMeans(5, n_jobs=-1).fit(X), [], _core.Caller
    monkeypatch.setattr(_core, "Caller", lambda n, report: asked.append(n) or caller(n, report))
    distributed.predict(model, da.from_array(X, 400)).compute()
    assert asked == [1, 1, 1]


def test_n_jobs_reaches_a_task_on_a_worker_that_dask_limits_to_one_thread(client):
    def threads(n_jobs):
        from bosket import _core, _job

        asked, caller = [], _core.Caller
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(_job, "_CORES", 8)
            patch.setattr(_core, "Caller", lambda n, report: asked.append(n) or caller(n, report))
            with _job.task(n_jobs):
                return asked[0]

    assert client.gather(client.map(threads, [None, 3, -1, 99])) == [1, 3, 8, 8]


@pytest.mark.parametrize(("at_launch", "expected"), [("", joblib.cpu_count()), ("1", 1)])
def test_a_cluster_does_not_limit_the_process_that_starts_it(at_launch, expected, run_python):
    source = """
        import os
        from distributed import LocalCluster
        os.environ["OMP_NUM_THREADS"] or os.environ.pop("OMP_NUM_THREADS")
        with LocalCluster(n_workers=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"):
            from bosket._job import thread_count
            print(os.environ["OMP_NUM_THREADS"], thread_count(None))
    """
    assert run_python(source, OMP_NUM_THREADS=at_launch) == f"1 {expected}"


def test_a_step_that_fails_leaves_no_sums_for_its_retry():
    block, loss, start = Block(X, None, 0, {}), Distance("sqeuclidean"), X[::240]
    with _observations._membership(block, loss, start) as first:
        first.totals(start)
    with pytest.raises(MemoryError), _observations._membership(block, loss, start) as second:
        raise MemoryError
    with _observations._membership(block, loss, start) as third:
        assert third is not second is first


def test_bosket_alone_does_not_import_dask(run_python):
    assert run_python("import sys, bosket; print('dask' in sys.modules)") == "False"


@pytest.mark.parametrize(
    ("model", "fatal_read"),
    [
        (distributed.KMeans(5, init=X[:5], max_iter=6), 2),
        (distributed.DBSCAN(0.3), 3),
        (distributed.RandomForestClassifier(4, max_depth=2, random_state=0), 2),
    ],
    ids=["KMeans", "DBSCAN", "forest"],
)
def test_a_worker_killed_in_the_middle_of_a_fit(model, fatal_read, cluster, tmp_path):
    reads, driver = tmp_path / "reads", os.getpid()

    def read(rows, block_id):
        if block_id[0] == 2 and os.getpid() != driver:
            with reads.open("a") as log:
                log.write(f"{os.getpid()}\n")
            if len(reads.read_text().split()) == fatal_read:
                os.kill(os.getpid(), KILL)
        return rows

    lazy = da.from_array(X, (300, 2))
    found = model.fit(lazy.map_blocks(read, meta=X[:0]), GROUPS).predict(X)
    readers = reads.read_text().split()
    assert readers[fatal_read - 1] != readers[fatal_read]
    local = getattr(bosket, type(model).__name__)(**model.get_params()).fit(X, GROUPS)
    assert_array_equal(found, local.predict(X))
    assert len(np.unique(found)) > 2


@pytest.mark.parametrize("room", [True, False])
def test_kmeans_reads_rows_once_for_all_steps_if_there_is_room(room, cluster, tmp_path):
    def read(rows):
        with (tmp_path / "reads").open("a") as log:
            log.write(".")
        return rows

    lazy = da.from_array(X, -1).map_blocks(read, meta=X[:0])
    with pytest.MonkeyPatch.context() as patch:
        assert _graph.has_room(1)
        assert not _graph.has_room(1e18)
        patch.setattr(_graph, "has_room", lambda _: room)
        model = distributed.KMeans(5, init=X[:5], max_iter=4, tol=0).fit(lazy)
    assert len((tmp_path / "reads").read_text()) == (2 if room else model.n_iter_ + 2)


def test_bounds_that_are_lost_with_a_worker_change_nothing(cluster, monkeypatch):
    def steps(title, stage, total):
        for step in range(total):
            if step == 3:
                holder = next(worker for worker, keys in cluster.has_what().items() if keys)
                os.kill(cluster.run(os.getpid)[holder], KILL)
            yield step

    cluster.wait_for_workers(2)
    monkeypatch.setattr(_observations, "steps", steps)
    params = {"n_clusters": 40, "init": X[::30], "max_iter": 6, "tol": 0}
    model = distributed.KMeans(**params).fit(da.from_array(X, (300, 2)))
    assert model.n_iter_ == 6
    assert_array_equal(model.cluster_centers_, bosket.KMeans(**params).fit(X).cluster_centers_)
