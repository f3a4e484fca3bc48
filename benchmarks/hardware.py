#!/usr/bin/env python3
"""What the hardware gives: each workload on all threads, on one, and with AVX2 beside AVX-512.

    hardware.py                 every workload
    hardware.py dbscan kmeans   the workloads whose names start so

Times are the best of several runs.
"""

import os
import sys
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from threadpoolctl import threadpool_limits

from bosket import _core
from workloads import WORKLOADS


def best_seconds(name: str, limits: list[int | None]) -> list[float]:
    """The runs under each limit take turns, so that a noisy spell falls on all alike."""
    warnings.simplefilter("ignore")
    job = WORKLOADS[name].build()[1]["bosket"]
    job()
    rounds = []
    while len(rounds) < 3 or (len(rounds) < 9 and sum(map(sum, rounds)) < 1.5):
        rounds.append([])
        for limit in limits:
            with threadpool_limits(limit):
                start = time.perf_counter()
                job()
                rounds[-1].append(time.perf_counter() - start)
    return [min(times) for times in zip(*rounds, strict=True)]


def main() -> None:
    prefixes = tuple(sys.argv[1:]) or ("",)
    is_wider = "v4" in _core.supported_levels()
    print("| Workload | Seconds | On one thread | Gain |" + is_wider * " With AVX2 |")
    print("| --- | ---: | ---: | ---: |" + is_wider * " ---: |")
    with ProcessPoolExecutor(1, get_context("spawn")) as narrow:
        for name in (name for name in WORKLOADS if name.startswith(prefixes)):
            shared, alone = best_seconds(name, [None, 1])
            row = f"| `{name}` | {shared:.3f} | {alone:.3f} | {alone / shared:.2f}x |"
            if is_wider:
                os.environ["BOSKET_ISA"] = "v3"  # this process has loaded its kernels by now
                row += f" {narrow.submit(best_seconds, name, [None]).result()[0]:.3f} |"
            print(row, flush=True)


if __name__ == "__main__":
    main()
