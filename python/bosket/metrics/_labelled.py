"""The arguments of the internal indices, which judge labels by the rows themselves.

`noise="cluster"` takes a negative label for a cluster like any other, and is the default where
scikit-learn has the index. `noise="drop"` leaves those rows out, and so does every index with a row
that has no distance. Where the total weight matters, `weight_type` says what the weights mean.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from bosket._data import (
    Clusters,
    read_counts,
    read_weights,
)
from bosket._distance import Distance, MetricLike, with_zeros_filled_in
from bosket._job import job
from bosket._parameters import N_JOBS
from bosket._typing import (
    Data,
    Floats,
    Rows,
    is_sparse,
)


@contextmanager
def labelled_rows(
    X: Data,
    labels: Data,
    metric: MetricLike,
    sample_weight: Data | None,
    weight_type: str | None,
    noise: str,
    kwds: Mapping[str, Any],
) -> Iterator[tuple[Distance, Rows, Clusters]]:
    """The arguments of an index on distances, within its job. `kwds` may hold `n_jobs`.

    An index to which the total weight does not matter has no `weight_type`.
    """
    params = dict(kwds)
    N_JOBS.check("n_jobs", n_jobs := params.pop("n_jobs", None))
    with job("bosket.metrics", n_jobs, metric):
        distance, rows = Distance.of(metric, params=params).fitted_to(
            X, sample_weight=sample_weight, weight_type=weight_type or "auto"
        )
        if distance.precomputed and is_sparse(rows):
            rows = with_zeros_filled_in(rows)
        rows, weights = ignoring_unmeasurable(
            distance, rows, read_weights(sample_weight, rows.shape[0])
        )
        counts = read_counts(weights, rows.shape[0], weight_type or "frequency")
        yield distance, rows, Clusters.read(labels, rows.shape[0], counts, noise).checked()


def ignoring_unmeasurable(
    distance: Distance, rows: Rows, weights: Floats | None
) -> tuple[Rows, Floats | None]:
    """Rows that have no distance get no weight, and a stand-in's values that no index looks at."""
    part = distance.measurable(rows).required()
    if part.kept is None:
        return rows, weights
    kept = np.ones(len(part.kept)) if weights is None else part.weights(weights)
    assert kept is not None
    return part.with_stand_ins(), part.spread(kept, 0)
