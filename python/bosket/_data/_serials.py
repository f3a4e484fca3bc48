"""Numbers that identify rows."""

import math
import re

import numpy as np

from bosket._typing import Floats

_MANY_REPEATS = 10
_IDENTIFIER_WORDS = {"id", "uid", "uuid", "guid"}
_SERIAL_WORDS = {"no", "nr", "number", "key", "code", "index", "rownames", "unnamed"}


def _words(title: str) -> list[str]:
    return [word.casefold() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", title)] or [""]


def _is_named_id(title: str) -> bool:
    words = _words(title)
    return bool(_IDENTIFIER_WORDS & {words[0], words[-1]} or re.search("[a-z]ID$", title))


def is_named_as_serial(title: str) -> bool:
    return _is_named_id(title) or _words(title)[-1] in _SERIAL_WORDS


def are_serial_numbers(title: str, values: Floats) -> bool:
    """Whole numbers that are named so, or that never repeat where measurements often would."""
    if not (values == np.rint(values)).all():
        return False
    if _is_named_id(title):
        return True
    steps = np.diff(np.sort(values)).clip(max=2**53).astype(np.int64)
    if not steps.all():
        return False
    # The birthday problem: so many pairs would be equal among numbers drawn evenly from the range.
    # The range is counted in the largest common step, so that cents are judged as dollars are.
    repeats = math.comb(len(values), 2) / (np.ptp(values) / (np.gcd.reduce(steps) or 1) + 1)
    return bool(repeats >= _MANY_REPEATS or _words(title)[-1] in _SERIAL_WORDS)
