#!/usr/bin/env python3
"""How the time grows with ten times the rows, at the same density.

scaling.py            every method
scaling.py dbscan     the methods whose names start so
"""

import sys
import time

import numpy as np

import bosket


def walks(n_rows):
    """Random walks of varied density and 5% uniform noise, on an area that grows with the rows."""
    rng = np.random.default_rng(0)
    count, side = n_rows // 10_000, 5000 * (n_rows / 2_000_000) ** 0.5
    steps = rng.normal(size=(count, 9500, 2)) * rng.uniform(0.2, 1.5, (count, 1, 1))
    paths = rng.uniform(0, side, (count, 1, 2)) + steps.cumsum(axis=1)
    rows = np.vstack([paths.reshape(-1, 2), rng.uniform(0, side, (count * 500, 2))])
    return rows[rng.permutation(len(rows))]


def patches(X):
    """Two classes in curved patches, with every tenth label wrong."""
    across, up = (X / X.max() * 12).T
    return (np.sin(across) + np.cos(up) > 0.3) ^ (np.arange(len(X)) % 10 == 0)


# Each has its job, its smaller size, and the most that ten times the rows may cost.
METHODS = {
    "dbscan": (lambda X, y: bosket.DBSCAN(2.0, min_samples=10).fit(X), 2_000_000, 13),
    "optics": (lambda X, y: bosket.OPTICS(min_samples=10).fit(X), 200_000, 15),
    "hdbscan": (lambda X, y: bosket.HDBSCAN(50, min_samples=10).fit(X), 200_000, 15),
    "single": (lambda X, y: bosket.linkage(X, "single"), 200_000, 15),
    "ward": (lambda X, y: bosket.linkage(X, "ward"), 200_000, 15),
    "c45": (lambda X, y: bosket.C45Classifier().fit(X, y), 300_000, 15),
    "chaid": (lambda X, y: bosket.CHAIDClassifier().fit(X, y), 300_000, 15),
    "cart": (lambda X, y: bosket.DecisionTreeClassifier().fit(X, y), 300_000, 15),
}


def best_seconds(job, X):
    times, y = [], patches(X)
    while len(times) < 3 or (len(times) < 9 and sum(times) < 5):
        start = time.perf_counter()
        job(X, y)
        times.append(time.perf_counter() - start)
    return min(times)


def main(prefixes):
    held = True
    for name, (job, n_rows, goal) in METHODS.items():
        if name.startswith(prefixes):
            small, large = (best_seconds(job, walks(size)) for size in (n_rows, 10 * n_rows))
            print(
                f"{name:10}{n_rows:>10,} rows {small:7.3f} s {10 * n_rows:>12,} rows {large:7.3f} s"
                f"   {large / small:.1f}x, at most {goal}x"
            )
            held &= large / small <= goal
    return 0 if held else 1


if __name__ == "__main__":
    sys.exit(main(tuple(sys.argv[1:]) or ""))
