"""Noticing a partition that comes back with other rows, or with its rows in another order.

Dask computes a partition anew whenever it is needed, and a shuffle or a join may order it
differently each time. Whatever is matched to it by position would then belong to other rows.
"""

import zlib
from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd
from scipy import sparse

from bosket._data import contiguous
from bosket._typing import is_sparse
from bosket.distributed import _graph as graph
from bosket.distributed._graph import Lazy, Partition

_REMEDY = (
    "It must give the same rows in the same order each time that it is computed, which a shuffle "
    "or a join does not. Persist X, or write it to disk."
)


def fingerprint(part: Partition) -> int:
    """A checksum of a partition's values, in their order."""
    if is_sparse(part):
        part = np.column_stack(sparse.find(part))
    if not isinstance(part, np.ndarray) or part.dtype.kind not in "biuf":
        hashes = pd.util.hash_pandas_object(pd.DataFrame(part), index=False, categorize=False)
        part = hashes.to_numpy()
    return zlib.crc32(contiguous(part).ravel().data)


def pinned(parts: Sequence[Lazy], fingerprints: Sequence[int]) -> list[Lazy]:
    """The same partitions, which raise unless they come back as they were."""
    group = graph.new_group("pinned")
    return [
        graph.call(partial(_unchanged, expected), part, partition=at, group=group)
        for at, (part, expected) in enumerate(zip(parts, fingerprints, strict=True))
    ]


def _unchanged(expected: int, part: Partition) -> Partition:
    if fingerprint(part) != expected:
        raise ValueError(f"A partition of X has given other rows, or another order. {_REMEDY}")
    return part


def pinned_if_shuffled(parts: list[Lazy]) -> list[Lazy]:
    """Pinning costs a pass, so only what comes from one of Dask's shuffles pays for it.

    Those that order rows by their arrival wait for all of them at a task called a barrier.
    """
    if not any("barrier" in str(key) for key in graph.layer({}, parts)):
        return parts
    return pinned(parts, graph.compute([graph.call(fingerprint, part) for part in parts]))


def is_matched_by_position(*others: object) -> bool:
    """Whether any of y and the weights is a column that is computed apart from X."""
    return not all(
        each is None or np.isscalar(each) or isinstance(each, graph.Cut) for each in others
    )


def require_size(found: int, expected: int) -> None:
    if found != expected:
        raise ValueError(f"A partition of X had {expected:,} rows and now has {found:,}. {_REMEDY}")
