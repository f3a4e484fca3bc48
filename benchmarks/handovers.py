#!/usr/bin/env python3
"""Look for cliffs: the time on either side of each point where one strategy hands over to another.

Exits 1 if one side takes more than twice the other's time.
"""

import sys
import timeit
import warnings
from dataclasses import replace

from cells import METHODS, Cell

STEEPEST = 2


def cell(method, rows, columns, k):
    return Cell(method, rows, columns, k, "float64", "euclidean", "clustered")


# The last cell of one strategy, and what changes for the first of the next.
HANDOVERS = {
    "float64 leaves to sketches, DBSCAN": (cell("dbscan", 100_000, 6, 10), {"columns": 7}),
    "float64 leaves to sketches, HDBSCAN": (cell("hdbscan", 50_000, 6, 5), {"columns": 7}),
    "float64 leaves to sketches, Ward": (cell("ward", 20_000, 6, 1), {"columns": 7}),
    "fixed to any number of columns": (cell("hdbscan", 100_000, 3, 5), {"columns": 4}),
    "widest columns to principal axes": (cell("dbscan", 512, 128, 10), {"rows": 513}),
    "matrix to index, spanning tree": (cell("single", 512, 128, 1), {"rows": 513}),
    "index to matrix, spanning tree": (cell("hdbscan", 250, 32, 5), {"columns": 33}),
    "matrix to index, Ward": (cell("ward", 1055, 128, 1), {"rows": 1056}),
    "index to matrix, Ward": (cell("ward", 320, 6, 1), {"columns": 7}),
    "turned rows to tournaments": (cell("kmeans", 300_000, 3, 64), {"columns": 4}),
    "lengthwise products to runs": (cell("kmeans", 50_000, 128, 6), {"k": 7}),
    "shared rows to shared Gaussians": (cell("mixture", 2000, 128, 8), {"columns": 129}),
    "all pairs to bounds, silhouette": (cell("silhouette", 5000, 32, 64), {"k": 65}),
    "kept neighbour lists to none": (cell("hdbscan", 30_000, 5, 29), {"k": 30}),
    "sorted neighbour lists to heaps": (cell("hdbscan", 30_000, 2, 64), {"k": 65}),
    "no bounds to bounds, by centres": (cell("kmeans", 300_000, 3, 32), {"k": 33}),
    "no bounds to bounds, by columns": (cell("kmeans", 300_000, 16, 8), {"columns": 17}),
    "all moments in registers to some": (cell("mixture", 200_000, 3, 8), {"columns": 4}),
    "moments in registers to products": (cell("mixture", 100_000, 12, 8), {"columns": 13}),
    "sums by cluster to sums in parts": (cell("kmeans", 6000, 8, 4), {"rows": 6500}),
    "walking rows to sliding them": (cell("forest", 255, 8, 2), {"rows": 256}),
    "full searches to glances": (cell("cart", 1023, 32, 8), {"rows": 1024}),
    "exact matrix of medoids to none": (cell("kmedoids", 1131, 64, 8), {"rows": 1132}),
    "given order to nearest first": (cell("average", 3072, 32, 1), {"rows": 3073}),
    "nearest first to given order": (cell("average", 10_000, 128, 1), {"columns": 129}),
}


def seconds(cell: Cell) -> float:
    job = METHODS[cell.method].entrants(cell, cell.data())["bosket"]
    return min(timeit.repeat(job, number=1, repeat=5))


def main() -> int:
    warnings.simplefilter("ignore")
    steps = []
    for name, (last, change) in HANDOVERS.items():
        before, after = seconds(last), seconds(replace(last, **change))
        steps.append(max(after / before, before / after))
        print(f"{name:40}{before:8.4f} s{after:8.4f} s{after / before:6.2f}x", flush=True)
    return 1 if max(steps) > STEEPEST else 0


if __name__ == "__main__":
    sys.exit(main())
