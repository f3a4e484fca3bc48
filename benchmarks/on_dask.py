"""The three goals of bosket.distributed, on a LocalCluster of one process for each of two cores.

Run `python benchmarks/on_dask.py [memory] [peer] [overhead]`. `peer` needs dask-ml.
"""

import copy
import resource
import sys
import time
import warnings

import dask.array as da
import numpy as np
from dask.distributed import Client, LocalCluster, wait
from sklearn.exceptions import ConvergenceWarning

import bosket
import bosket.distributed

WORKERS = 2
WORKER_MEMORY = 500_000_000


def cluster(memory_limit):
    return LocalCluster(
        n_workers=WORKERS,
        threads_per_worker=1,
        memory_limit=memory_limit,
        host="127.0.0.1",
        dashboard_address=None,
    )


def blobs(rows, columns, clusters, partitions):
    """Generated where it is needed, as if each partition were read from a file."""
    centers = np.random.default_rng(0).uniform(size=(clusters, columns))
    size = rows // partitions

    def generate(block_id):
        random = np.random.default_rng([1, block_id[0]])
        part = random.random((size, columns))
        part += centers[random.integers(clusters, size=size)]
        return part

    return da.map_blocks(generate, chunks=((size,) * partitions, (columns,)), meta=np.empty((0, 0)))


def timed(model, X):
    start = time.perf_counter()
    model.fit(X)
    return time.perf_counter() - start


def report(name, text, met):
    print(f"{'met   ' if met else 'MISSED'} {name}: {text}", flush=True)


def memory():
    """Data of four times the workers' combined limit, with no worker lost."""
    X = blobs(4 * WORKERS * WORKER_MEMORY // (8 * 20), 20, 10, partitions=125)
    with cluster(WORKER_MEMORY) as local, Client(local) as client:
        workers = set(client.nthreads())
        model = bosket.distributed.KMeans(10, init=X[:10].compute(), max_iter=2, tol=0)
        seconds = timed(model, X)
        peak = max(client.run(lambda: resource.getrusage(resource.RUSAGE_SELF).ru_maxrss).values())
        report(
            "memory",
            f"{X.nbytes / 1e9:g} GB on {WORKERS} workers of {WORKER_MEMORY / 1e6:g} MB, "
            f"2 steps in {seconds:.1f} s, peak {peak * 1024 / 1e6:.0f} MB a worker",
            set(client.nthreads()) == workers,
        )


def inertia(centers, model, X):
    """By one formula for both, as dask-ml's `inertia_` is not a sum of squares."""
    model = copy.copy(model)
    model.cluster_centers_ = np.asarray(centers)
    return -model.score(X)


def peer():
    """Five times dask-ml's speed, from one start and with each library's own."""
    import dask_ml.cluster

    with cluster(None) as local, Client(local):
        X = blobs(1_000_000, 20, 50, partitions=4).persist()
        wait(X)
        given = {"init": X[:50].compute(), "max_iter": 10, "tol": 0}
        for name, params in [("same start", given), ("own start", {"max_iter": 10, "tol": 0})]:
            ours = bosket.distributed.KMeans(50, random_state=0, **params)
            theirs = dask_ml.cluster.KMeans(50, random_state=0, **params)
            for model in (ours, theirs) if params is given else ():
                model.fit(X[::100])  # imports and compiles on the workers
            runs = [(timed(ours, X), timed(theirs, X)) for _ in range(3 if params is given else 1)]
            our_time, their_time = map(min, zip(*runs, strict=True))
            report(
                f"dask-ml, {name}",
                f"{our_time:.2f} s against {their_time:.2f} s, {their_time / our_time:.1f}x; "
                f"inertia {ours.inertia_:.5g} and {inertia(theirs.cluster_centers_, ours, X):.5g}",
                their_time >= 5 * our_time,
            )


def overhead():
    """At most 1.5 times the ordinary estimator on as many threads, with steps of a second."""
    with cluster(None) as workers, Client(workers):
        X = blobs(2_000_000, 32, 50, partitions=8)
        # Computing the persisted array would draw all of its partitions to one worker.
        rows, X = X.compute(scheduler="threads"), X.persist()
        wait(X)
        mixture = {
            "n_components": 40,
            "weights_init": np.full(40, 1 / 40),
            "means_init": rows[:40],
            "precisions_init": np.tile(np.eye(32), (40, 1, 1)),
        }
        kmeans = {"n_clusters": 2000, "init": rows[:2000]}
        bosket.distributed.KMeans(2, max_iter=1).fit(X[::1000])  # imports on the workers
        for name, params in [("KMeans", kmeans), ("GaussianMixture", mixture)]:
            params |= {"max_iter": 4, "tol": 0}
            alone = timed(getattr(bosket, name)(n_jobs=WORKERS, **params), rows)
            model = getattr(bosket.distributed, name)(**params)
            start = time.perf_counter()
            model.fit(X)
            if name == "GaussianMixture":  # the ordinary fit ends with a pass for its labels
                model.labels_.max().compute()
            spread = time.perf_counter() - start
            report(
                f"overhead, {name}",
                f"4 steps in {spread:.1f} s against {alone:.1f} s, {spread / alone:.2f} times",
                spread <= 1.5 * alone,
            )


if __name__ == "__main__":
    warnings.simplefilter("ignore", ConvergenceWarning)
    goals = {"memory": memory, "peer": peer, "overhead": overhead}
    for goal in sys.argv[1:] or goals:
        goals[goal]()
