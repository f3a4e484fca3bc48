import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.cluster.hierarchy import is_monotonic, is_valid_linkage

import bosket
from bosket import Genie, metrics, reference
from samples import blobs


@pytest.mark.parametrize("min_samples", [1, 4])
@pytest.mark.parametrize("gini_threshold", [0, 0.1, 0.3, 0.7])
@pytest.mark.parametrize("metric", ["euclidean", "cosine", "canberra", "gower"])
@pytest.mark.parametrize("decimals", [0, 9], ids=["ties and copies", "distinct"])
def test_genie_equals_its_twin(decimals, metric, gini_threshold, min_samples):
    X = np.random.default_rng(decimals).normal(20, 2, (120, 2)).round(decimals)
    model = Genie(4, metric=metric, gini_threshold=gini_threshold, min_samples=min_samples).fit(X)
    twin = reference.Genie(**model.get_params()).fit(X)
    assert_array_equal(model.linkage_matrix_, twin.linkage_matrix_)
    assert is_valid_linkage(model.linkage_matrix_)
    assert is_monotonic(model.linkage_matrix_)
    assert bosket.crosscheck(model, X, max_rows=30).agree


def test_a_threshold_of_one_is_single_linkage():
    X = blobs(300)[0].round(1)
    assert_array_equal(Genie(gini_threshold=1).fit(X).linkage_matrix_, bosket.linkage(X, "single"))


def test_outliers_get_no_clusters():
    X, group = blobs(300)
    model = Genie(3).fit(np.vstack([X, [[900, 0], [0, -700]]]))
    assert metrics.adjusted_rand_score(group, model.labels_[:300]) == 1
    assert_array_equal(model.cut(3), model.labels_)


def test_a_hierarchy_of_another_threshold_is_caught():
    X = np.random.default_rng(0).normal(size=(400, 2))
    for fitted, claimed in (1, 0.1), (0.1, 1):
        model = Genie(gini_threshold=fitted).fit(X).set_params(gini_threshold=claimed)
        assert bosket.crosscheck(model, X, max_rows=30).agree is False


def test_min_samples_beyond_the_rows_is_refused():
    with pytest.raises(ValueError, match="min_samples=9, but n_samples=3"):
        Genie(min_samples=9).fit([[0], [1], [2]])
