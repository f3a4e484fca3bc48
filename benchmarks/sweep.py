#!/usr/bin/env python3
"""Look for the inputs on which bosket loses: sixty cells for each method, against the exact peers.

Each entrant runs in a forked process. A peer is stopped once it has taken twice bosket's time, so
the ratios end at 2. Within a millisecond is a tie. Exits 1 if a cell is lost. It runs on Linux.
"""

import argparse
import signal
import sys
import time
import warnings
from collections import Counter
from collections.abc import Callable
from importlib import import_module
from multiprocessing import Process, Value

from cells import METHODS, Cell

TIE_S = 0.001
TIME_CAP_S = 20.0
WARM_UP_S = 0.1  # what a first run may spend on threads and page faults
MODULES = """bosket dbscan faiss fastcluster hdbscan_rs kmedoids quitefastmst
    scipy.cluster.hierarchy sklearn.cluster sklearn.ensemble sklearn.mixture sklearnex.cluster"""


def seconds(name: str, job: Callable, limit: float) -> float:
    """The best of some runs, or infinity if the first fails or takes longer than `limit`.

    A forked process needs a dozen short runs to own the pages that it touches, and only a run of
    over a second stands alone.
    """
    best = Value("d", float("inf"), lock=False)

    def run():
        for runs in range(1, 26):
            signal.setitimer(signal.ITIMER_REAL, limit + WARM_UP_S)
            start = time.perf_counter()
            job()
            best.value = min(best.value, time.perf_counter() - start)
            if (runs - 1) * best.value > WARM_UP_S or best.value > 1:
                return

    process = Process(target=run)
    process.start()
    process.join()
    if process.exitcode not in (0, -signal.SIGALRM):
        print(f"{name} failed with {process.exitcode} on the next cell", flush=True)
    return best.value


def verdict(cell: Cell) -> str:
    entrants = METHODS[cell.method].entrants(cell, cell.data())
    ours = seconds("bosket", entrants.pop("bosket"), TIME_CAP_S)
    limit = min(2 * ours, TIME_CAP_S)
    theirs, peer = min((seconds(name, job, limit), name) for name, job in entrants.items())
    outcome = "won" if ours < theirs - TIE_S else "tied" if ours < theirs + TIE_S else "lost"
    rival = f"{peer} {theirs:.4f} s, {theirs / ours:.2f}x" if theirs < limit else "over 2x"
    print(f"{cell!s:64}{ours:8.4f} s  {outcome:5} {rival}", flush=True)
    return outcome


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=[""], help='their starts, as "ward 100 x"')
    parser.add_argument("--seed", type=int, default=0, help="another seed deals other cells")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    for module in MODULES.split():
        import_module(module)
    lost = 0
    for name, method in METHODS.items():
        cells = method.cells(arguments.seed)
        tally = Counter(verdict(c) for c in cells if str(c).startswith(tuple(arguments.names)))
        if tally:
            print(f"{name}: {tally['won']} won, {tally['tied']} tied, {tally['lost']} lost\n")
        lost += tally["lost"]
    return 1 if lost else 0


if __name__ == "__main__":
    sys.exit(main())
