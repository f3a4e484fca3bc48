"""The internal index for categorical features."""

import numpy as np
from scipy import sparse

from bosket._data import (
    Clusters,
    open_table,
    read_table,
    read_weights,
    row_frequencies,
)
from bosket._typing import (
    Data,
    Integers,
    Noise,
)


def category_utility(
    X: Data, labels: Data, *, sample_weight: Data | None = None, noise: Noise = "drop"
) -> float:
    """Compute the category utility: how much the clusters help to guess categorical values.

        sum_c P(c) * sum_j sum_v (P(x_j = v | c)^2 - P(x_j = v)^2) / n_clusters

    The sums run over the clusters c, the features j and their categories v. A missing value counts
    for no category. A numeric feature with more than ten distinct values is cut into five bins of
    equal weight.

    Parameters
    ----------
    X : {array-like, data frame} of shape (n_samples, n_features)
        The samples. Features may be numeric or categorical, and may have missing values.
    labels : array-like of shape (n_samples,)
        The cluster of each sample.
    sample_weight : array-like of shape (n_samples,), default=None
        Non-negative weights. None gives every sample a weight of 1.
    noise : {"cluster", "drop"}, default="drop"
        Whether a negative label counts as a cluster like any other, or its samples are left out.

    Returns
    -------
    score : float
        Higher is better.

    References
    ----------
    Fisher, D. H. (1987). Knowledge acquisition via incremental conceptual clustering. Machine
    Learning, 2(2).
    """
    columns, clusters = nominal_columns(X, labels, sample_weight, noise)
    sizes, gain = clusters.sizes, 0.0
    for levels in columns:
        known = (levels >= 0) & (clusters.codes >= 0)
        cells = clusters.weights[known], (clusters.codes[known], levels[known])
        counts = sparse.csr_array(cells, shape=(len(clusters), levels.max() + 2))
        gain += (counts.power(2).sum(axis=1) / sizes).sum() / sizes.sum()
        gain -= ((counts.sum(axis=0) / sizes.sum()) ** 2).sum()
    return float(gain / len(clusters))


def nominal_columns(
    X: Data, labels: Data, sample_weight: Data | None, noise: str
) -> tuple[list[Integers], Clusters]:
    """Each column as level numbers, with -1 for missing."""
    source = open_table(X)
    frequencies = row_frequencies(read_weights(sample_weight, source.shape[0]), "relative")
    rows, schema = read_table(source, frequencies=frequencies)
    clusters = Clusters.read(labels, len(rows), sample_weight, noise).required()
    columns = []
    for values, column in zip(rows.T, schema, strict=True):
        known = ~np.isnan(values) & (clusters.codes >= 0)
        distinct, levels = np.unique(values[known], return_inverse=True)
        if column["kind"] == "numeric" and len(distinct) > 10:
            masses = np.bincount(levels, clusters.weights[known])
            levels = (5 * (masses.cumsum() - masses / 2) // masses.sum()).astype(np.intp)[levels]
        columns.append(np.full(len(rows), -1))
        columns[-1][known] = levels
    return columns, clusters
