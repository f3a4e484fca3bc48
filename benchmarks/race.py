#!/usr/bin/env python3
"""Race bosket against its peers: the same data, the same job, each in a process of its own.

    race.py                 every workload against its fastest peer
    race.py dbscan kmeans   the workloads whose names start so
    race.py --all-peers     the slower peers too

Times are the best of several runs; memory is the peak above the loaded data and the imports.
The last line gives each ratio over its goal. Exits 1 unless bosket gives an equally good answer and
reaches each goal. It runs on Linux.
"""

import argparse
import json
import os
import re
import resource
import subprocess
import sys
import time
import warnings
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from datasets import CACHE
from workload import Timed
from workloads import WORKLOADS, Workload

MEMORY_CAP = 20 << 30
TIME_CAP_S = 400
COMPILING = ("evoc", "fast_hdbscan")  # their first run only warms up


def megabytes(field: str) -> float:
    return int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def wants_another(times: list[float], warms_up: bool) -> bool:
    """Only a run of ten seconds stands alone."""
    if len(times) == 1:
        return warms_up or times[0] < 10
    return len(times) < 7 and sum(times) < 3


def run_here(name: str, entrant: str) -> None:
    warnings.simplefilter("ignore")
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
    score, entrants = WORKLOADS[name].build()
    for module in ("pandas", "sklearn.cluster", "sklearn.ensemble", entrant):
        with suppress(ModuleNotFoundError):  # not every entrant is named after its module
            import_module(module)
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    loaded, times = megabytes("VmRSS"), []
    warms_up = entrant in COMPILING or name.startswith("forest-predict")
    while wants_another(times, warms_up):
        start = time.perf_counter()
        answer = entrants[entrant]()
        times.append(time.perf_counter() - start)
        if isinstance(answer, Timed):
            answer, times[-1] = answer.answer, answer.seconds
        if len(times) == 1:
            peak = megabytes("VmHWM") - loaded
    print("\n" + json.dumps({"seconds": min(times), "mb": peak, "score": float(score(answer))}))


def run_apart(name: str, entrant: str) -> dict:
    # A pinned OpenBLAS kernel would slow the peers down.
    env = {k: v for k, v in os.environ.items() if not k.startswith("OPENBLAS_")}
    command = [sys.executable, sys.argv[0], "--run", name, entrant]
    try:
        done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=TIME_CAP_S)
    except subprocess.TimeoutExpired:
        return {"error": f"two runs took over {TIME_CAP_S} s"}
    if done.returncode:
        return {"error": (done.stderr.strip().splitlines() or [f"exit {done.returncode}"])[-1][:90]}
    return json.loads(done.stdout.splitlines()[-1])


def standard_score(name: str, results: dict) -> float:
    """The judge's score. It is kept, because the judge is often the slowest peer."""
    judge = WORKLOADS[name].judge
    path = CACHE / f"{name}.{judge}.score"
    if judge in results or not path.exists():
        result = results.get(judge) or run_apart(name, judge)
        if "error" in result:
            sys.exit(f"{name}: {judge} gave no answer to judge by: {result['error']}")
        CACHE.mkdir(parents=True, exist_ok=True)
        path.write_text(repr(result["score"]))
    return float(path.read_text())


def as_good(ours: float, theirs: float, workload: Workload) -> bool:
    excess, slack = ours - theirs, workload.slack * abs(theirs)
    return {"same": abs(excess), "lower": excess, "higher": -excess}[workload.better] <= slack


def race(name: str, all_peers: bool) -> tuple[bool, str]:
    workload = WORKLOADS[name]
    results = {}
    for entrant in ("bosket", *(workload.peers if all_peers else workload.peers[:1])):
        r = results[entrant] = run_apart(name, entrant)
        row = r.get("error") or f"{r['seconds']:8.3f} s {r['mb']:7.0f} MB   score {r['score']:.11g}"
        print(f"{name:24}{entrant:20}{row}", flush=True)
    ours = results.pop("bosket")
    finished = [r for r in results.values() if "error" not in r]
    if "error" in ours or (workload.peers and not finished):
        return False, f"{name} did not run"
    if ours["score"] < workload.least:
        return False, f"{name} scores {ours['score']:.11g} against {workload.least:g}"
    if ours["mb"] > workload.max_mb:
        return False, f"{name} {ours['mb']:.0f} MB/{workload.max_mb:g} MB"
    if not workload.peers:
        return True, f"{name} {ours['seconds']:.2g} s"
    standard = standard_score(name, results)
    if not as_good(ours["score"], standard, workload):
        return False, f"{name} scores {ours['score']:.11g} against {standard:.11g}"
    ratio = min(r["seconds"] for r in finished) / ours["seconds"]
    return ratio >= workload.goal, f"{name} {ratio:.1f}x/{workload.goal:g}x"


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("prefixes", nargs="*", default=[""])
    parser.add_argument("--all-peers", action="store_true")
    parser.add_argument("--run", nargs=2, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.run:
        run_here(*args.run)
        return 0
    names = [name for name in WORKLOADS if name.startswith(tuple(args.prefixes))]
    if not names:
        parser.error(f"no such workload; there are: {', '.join(WORKLOADS)}")
    verdicts = [race(name, args.all_peers) for name in names]
    print("; ".join(text for _, text in sorted(verdicts)))
    return 0 if all(held for held, _ in verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
