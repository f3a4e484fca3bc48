"""From `random_state` to keys of the counter-based generator."""

from collections.abc import Sequence
from typing import TypeGuard

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_random_state

from bosket._typing import Floats, RandomStateLike


def draw_seed(random_state: RandomStateLike) -> int:
    """A 64-bit key. A RandomState advances, and None uses NumPy's global one."""
    return int(check_random_state(random_state).randint(2**64, dtype=np.uint64))


def is_key(random_state: object) -> TypeGuard[int]:
    """Whether it is too large a seed for NumPy, and so the key of an ensemble's tree."""
    return isinstance(random_state, int | np.integer) and bool(random_state >= 2**32)


def tree_keys(key: int, members: Sequence[int]) -> list[int]:
    """Those under which the core grows the members: stream 1 of each one's stream of the key."""

    def mix(words: NDArray[np.uint64]) -> NDArray[np.uint64]:  # SplitMix64's
        words = (words ^ (words >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
        words = (words ^ (words >> 27)) * np.uint64(0x94D049BB133111EB)
        return np.asarray(words ^ (words >> 31), np.uint64)

    keys = np.array([key], np.uint64)
    for stream in (members, [1]):
        keys = mix(mix(keys) ^ mix(~np.array(stream, np.uint64)))
    return [*keys.tolist()]


def golden_sequence(count: int) -> Floats:
    """Numbers in [0, 1) that are all distinct, and spread evenly over any stretch."""
    return np.asarray(np.arange(count) * ((1 + 5**0.5) / 2) % 1, np.float64)
