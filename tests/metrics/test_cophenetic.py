import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.cluster.hierarchy import cophenet
from scipy.spatial.distance import pdist, squareform
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale

import bosket
from bosket.metrics import cophenetic_correlation


def rows(n):
    return np.random.default_rng(n).lognormal(size=(n, 3))


@pytest.mark.parametrize("n", [3, 40, 512, 513, 1100])
@pytest.mark.parametrize("method", ["single", "average", "ward", "centroid"])
def test_it_equals_scipy_and_the_twin(method, n):
    matrix = bosket.linkage(X := rows(n), method)
    expected = pytest.approx(cophenet(matrix, pdist(X))[0], abs=1e-12)
    assert cophenetic_correlation(X, matrix) == expected
    assert n > 40 or bosket.reference.cophenetic_correlation(X, matrix) == expected


def test_a_model_is_judged_by_its_own_distances():
    ward = bosket.AgglomerativeClustering(metric="manhattan", linkage="average")
    model = make_pipeline(StandardScaler(), ward).fit(X := rows(600))
    distances, matrix = pdist(scale(X), "cityblock"), ward.linkage_matrix_
    expected = pytest.approx(cophenet(matrix, distances)[0])
    assert cophenetic_correlation(X, model) == expected
    assert cophenetic_correlation(sparse.csr_array(scale(X)), ward) == expected
    assert (
        cophenetic_correlation(squareform(distances + 1e7), matrix, metric="precomputed")
        == expected
    )


def test_a_mixed_table_agrees_with_the_twin():
    X = pd.DataFrame({"a": rows(30)[:, 0], "b": list("xyz") * 10})
    model = bosket.DivisiveClustering(metric="gower").fit(X)
    expected = bosket.reference.cophenetic_correlation(X, model)
    assert cophenetic_correlation(X, model) == pytest.approx(expected)


def test_what_has_no_correlation_is_refused():
    matrix = bosket.linkage(rows(5))
    with pytest.raises(ValueError, match="has 5 rows, and X 6"):
        cophenetic_correlation(rows(6), matrix)
    with pytest.raises(ValueError, match="are equal"):
        cophenetic_correlation(np.eye(5), matrix)
    with pytest.raises(ValueError, match="each cluster once"):
        cophenetic_correlation(rows(5), matrix[::-1])
