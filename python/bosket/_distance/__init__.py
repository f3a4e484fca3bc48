"""What a `metric` parameter means."""

from bosket._distance._distance import EXPONENT, METRIC, Distance, MetricLike, listed
from bosket._distance._gower import Gower, GowerState, by_name

__all__ = [
    "EXPONENT",
    "METRIC",
    "Distance",
    "Gower",
    "GowerState",
    "MetricLike",
    "by_name",
    "listed",
]
