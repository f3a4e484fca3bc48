#!/usr/bin/env python3
"""The dense kernels' share of the machine's arithmetic peak, through whole calls of the library.

The rows are uniform in many columns, so that nothing can be pruned. The peak is that of a loop of
independent fused multiply-adds on every core, which needs a C compiler. Only the multiplications
and their additions count, and not the subtractions that a distance takes as well.
"""

import ctypes
import os
import subprocess
import tempfile
import timeit
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

import bosket

STEPS, CHAINS = 30_000_000, 12
LOOP = f"""
typedef double Vector __attribute__((vector_size(__BIGGEST_ALIGNMENT__)));
const int lanes = sizeof(Vector) / sizeof(double);
double loop(void) {{
  Vector sums[{CHAINS}], total = {{0}};
  for (int chain = 0; chain < {CHAINS}; ++chain) sums[chain] = total + (double)chain;
  for (long step = 0; step < {STEPS}; ++step)
    for (int chain = 0; chain < {CHAINS}; ++chain) sums[chain] = sums[chain] * 0.999 + 0.5;
  for (int chain = 0; chain < {CHAINS}; ++chain) total += sums[chain];
  for (int lane = 1; lane < lanes; ++lane) total[0] += total[lane];
  return total[0];
}}
"""


def seconds(job):
    return min(timeit.repeat(job, number=1, repeat=4))


def float64_peak():
    cores = len(os.sched_getaffinity(0))
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(cores) as pool:
        library = str(Path(folder) / "loop.so")
        command = ["cc", "-O3", "-march=native", "-shared", "-xc", "-", "-o", library]
        subprocess.run(command, input=LOOP, text=True, check=True)
        built = ctypes.CDLL(library)
        loop, lanes = built.loop, ctypes.c_int.in_dll(built, "lanes").value
        elapsed = seconds(lambda: list(pool.map(lambda _: loop(), range(cores))))
    return 2 * STEPS * CHAINS * lanes * cores / elapsed


def kernels():
    """For each its name, the bits of its numbers, its operations, and the call."""
    d = 128
    X = np.random.default_rng(0).random((60_000, d))
    centers = bosket.KMeans(1024, init=X[:1024], max_iter=1).fit(X[:2048])
    yield "nearest centres, k-means", 32, 2 * len(X) * 1024 * d, partial(centers.predict, X)
    rows = bosket.AgglomerativeClustering(linkage="single").fit(X[:8000])
    yield "nearest rows, all searches", 32, 2 * 8000**2 * d, partial(rows.predict, X[-8000:])
    exact = partial(bosket.metrics.pairwise_distances, X[:4000], X[-4000:])
    yield "exact distances, unfused", 64, 2 * 4000**2 * d, exact
    mixture = bosket.GaussianMixture(8, max_iter=0, init_params="random").fit(X[:5000])
    yield "Gaussian densities", 64, len(X) * 8 * d * d, partial(mixture.score_samples, X)


def main():
    peak = float64_peak()
    print(f"The peak is {peak / 1e9:.0f} GFLOP/s in float64, and twice that in float32.\n")
    print("| Kernel | Type | GFLOP/s | Share of the peak |\n| --- | --- | ---: | ---: |")
    for name, bits, operations, call in kernels():
        rate = operations / seconds(call)
        print(f"| {name} | float{bits} | {rate / 1e9:.0f} | {rate / (peak * 64 / bits):.0%} |")


if __name__ == "__main__":
    main()
