"""The counter-based generator of cpp/base/random.hpp, number for number."""

import numpy as np

from bosket._typing import Floats, Integers

_WORD = 2**64 - 1


def _mix(word: int) -> int:
    word = (word ^ (word >> 30)) * 0xBF58476D1CE4E5B9 & _WORD
    word = (word ^ (word >> 27)) * 0x94D049BB133111EB & _WORD
    return word ^ (word >> 31)


class Random:
    """SplitMix64: number i is a hash of the key and i."""

    def __init__(self, key: int) -> None:
        self.key = key
        self._counter = 0

    def stream(self, task: int) -> "Random":
        return Random(_mix(_mix(self.key) ^ _mix(~task & _WORD)))

    def bits(self) -> int:
        self._counter += 1
        return _mix((self.key + self._counter * 0x9E3779B97F4A7C15) & _WORD)

    def uniform(self) -> float:
        return (self.bits() >> 11) / 2**53

    def below(self, count: int) -> int:
        return int(self.uniform() * count)

    def sample(self, population: int, count: int) -> list[int]:
        """Distinct numbers: the first steps of a Fisher-Yates shuffle."""
        deck = list(range(population))
        for step in range(count):
            chosen = step + self.below(population - step)
            deck[step], deck[chosen] = deck[chosen], deck[step]
        return deck[:count]

    def draw(self, masses: Floats, count: int) -> Integers:
        """Rows in proportion to their masses, with replacement."""
        running = np.cumsum(masses)
        draws = [self.uniform() * running[-1] for _ in range(count)]
        return np.searchsorted(running, draws, side="right")

    def draw_distinct(self, masses: Floats, count: int) -> list[int]:
        """The same without replacement, for as long as rows with mass are left."""
        masses = masses.copy()
        chosen: list[int] = []
        while len(chosen) < count and masses.any():
            chosen.append(self.draw(masses, 1)[0])
            masses[chosen[-1]] = 0
        return chosen
