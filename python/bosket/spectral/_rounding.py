"""From the lowest eigenvalues and their vectors to clusters."""

import numpy as np

from bosket._typing import Floats, Integers

# A line has ratios of up to 4 without any gap, a square or a ball of 2.
_LEAST_RATIO = 2.5


def eigengap(eigenvalues: Floats) -> int:
    """The k >= 2 after which the eigenvalues grow by the largest factor; 1 if that is small.

    Differences would favour a large k on thin clusters, whose eigenvalues grow quadratically. What
    lies under a thousandth of the last eigenvalue counts as little more than zero.
    """
    if eigenvalues[-1] == 0:
        return len(eigenvalues)
    raised = eigenvalues / eigenvalues[-1] + 1e-3
    ratios = raised[2:] / raised[1:-1]
    return int(ratios.argmax()) + 2 if ratios.max(initial=0) > _LEAST_RATIO else 1


def unit_rows(vectors: Floats) -> Floats:
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.asarray(vectors / np.where(lengths > 0, lengths, 1))


def _nearest_rotation(matrix: Floats) -> Floats:
    left, _, right = np.linalg.svd(matrix)
    return np.asarray(left @ right)


def cluster_qr(embedding: Floats) -> Integers:
    """Turn the axes towards the pivots of a QR factorisation (Damle, Minden and Ying 2019)."""
    rest, pivots = embedding.copy(), []
    for _ in embedding.T:
        pivots.append(np.einsum("ij,ij->i", rest, rest).argmax())
        direction = unit_rows(rest[pivots[-1:]])
        rest -= rest @ direction.T * direction
    return np.asarray(abs(embedding @ _nearest_rotation(embedding[pivots].T)).argmax(axis=1))


def discretize(embedding: Floats, random: np.random.RandomState) -> Integers:
    """Alternate between the nearest axis of each row and the best rotation (Yu and Shi 2003)."""
    points = unit_rows(unit_rows(embedding.T).T)
    n, k = points.shape
    axes, overlaps = [points[random.randint(n)]], np.where(points.any(axis=1), 0, np.inf)
    while len(axes) < k:
        overlaps += abs(points @ axes[-1])
        axes.append(points[overlaps.argmin()])

    labels: Integers = (points @ np.transpose(axes)).argmax(axis=1)
    for _ in range(20):
        sums = np.array([np.bincount(labels, column, k) for column in points.T], dtype=np.float64)
        before, labels = labels, (points @ _nearest_rotation(sums)).argmax(axis=1)
        if np.array_equal(before, labels):
            break
    return labels


def numbered_by_first_row(labels: Integers) -> Integers:
    first_rows = np.full(labels.max() + 1, len(labels))
    np.minimum.at(first_rows, labels, np.arange(len(labels)))
    return np.asarray(first_rows.argsort().argsort().astype(np.int32)[labels])
