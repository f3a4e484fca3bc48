"""From `random_state` to keys of the counter-based generator."""

import numpy as np
from sklearn.utils import check_random_state

from bosket._typing import Floats, RandomStateLike


def draw_seed(random_state: RandomStateLike) -> int:
    """A 64-bit key. A RandomState advances, and None uses NumPy's global one."""
    return int(check_random_state(random_state).randint(2**64, dtype=np.uint64))


def golden_sequence(count: int) -> Floats:
    """Numbers in [0, 1) that are all distinct, and spread evenly over any stretch."""
    return np.asarray(np.arange(count) * ((1 + 5**0.5) / 2) % 1, np.float64)
