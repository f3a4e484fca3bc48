from collections.abc import Callable
from dataclasses import dataclass, field

from samples import blobs, haze


@dataclass(frozen=True)
class Case:
    """How the tests of the promises set an estimator up."""

    params: dict = field(default_factory=dict)
    data: Callable = blobs
    # Parameters that carry the data's unit, each with its power.
    units: dict = field(default_factory=dict)
    # Parameters under which an integer weight equals repeating the row; None if there are none.
    repeat_params: dict | None = field(default_factory=dict)
    # A fit of many seconds.
    slow_params: dict = field(default_factory=dict)
    slow_data: Callable = lambda: haze(200_000)
