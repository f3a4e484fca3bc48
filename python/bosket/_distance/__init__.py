"""What a `metric` parameter means."""

from bosket._distance._distance import (
    EUCLIDEAN,
    EXPONENT,
    METRIC,
    SQUARED,
    Distance,
    MetricLike,
    listed,
    tag_metric,
)
from bosket._distance._gower import Gower, GowerState, by_name
from bosket._distance._measurable import Measurable
from bosket._distance._precomputed import (
    as_pairs,
    as_training_graph,
    rounding_of,
    with_zero_diagonal,
    with_zeros_filled_in,
)
from bosket._distance._whitening import Whitening

__all__ = [
    "EUCLIDEAN",
    "EXPONENT",
    "METRIC",
    "SQUARED",
    "Distance",
    "Gower",
    "GowerState",
    "Measurable",
    "MetricLike",
    "Whitening",
    "as_pairs",
    "as_training_graph",
    "by_name",
    "listed",
    "rounding_of",
    "tag_metric",
    "with_zero_diagonal",
    "with_zeros_filled_in",
]
