"""`describe` on sparse rows."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_equal
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import normalize

from bosket import describe, plot

TEXTS = ["the red apple", "the apple", "the fast engine", "the old engine", "the red", ""] * 20
LABELS = [0, 0, 1, 1, -1, 2] * 20


def test_terms_and_typical_rows():
    X = (reader := CountVectorizer()).fit_transform(TEXTS)
    found = describe(X, LABELS, feature_names=reader.get_feature_names_out(), max_traits=2)
    assert str(found).splitlines() == [
        "Cluster 0: 40 rows (33%)",
        "  terms: apple (100%), the (100%)",
        "  most typical rows: 0, 1",
        "Cluster 1: 40 rows (33%)",
        "  terms: engine (100%), fast (50%)",
        "  most typical rows: 2, 3",
        "Cluster 2: 20 rows (17%)",
        "  nothing clearly sets it apart",
        "Noise: 20 rows (17%)",
    ]
    assert found.terms == [["apple", "the"], ["engine", "fast"], []]
    assert found.traits[0][1] == "the is in 100%, against 75% elsewhere"
    with pytest.raises(ValueError, match="no profile"):
        plot.profiles(found)


def test_equals_the_definition_on_dense_rows_under_weights():
    random = np.random.default_rng(0)
    labels, weights = random.integers(-1, 3, 900), random.choice([0, 0.5, 1, 2], 900)
    X = random.poisson(random.uniform(0, 1.5, (4, 30))[labels]) * random.uniform(1, 2, (900, 30))
    found = describe(sparse.coo_matrix(X), labels, sample_weight=weights, max_traits=3)
    for label in range(3):
        own = (labels == label) & (weights > 0)
        inside, outside = (np.average(X > 0, 0, weights * side) for side in (own, ~own))
        effects = 2 * np.arcsin(inside**0.5) - 2 * np.arcsin(outside**0.5)
        best = np.argsort(-effects)[:3]
        assert found.terms[label] == [f"x{at}" for at in best]
        assert_allclose(found.table["effect"][found.table["cluster"] == label], effects[best])
        likeness = normalize(X) @ ((weights * own) @ normalize(X))
        assert_equal(found.typical_rows[label], np.argsort(-likeness * own)[:3])


def test_a_vast_vocabulary_and_stored_zeros_cost_nothing():
    columns = np.c_[np.arange(80) % 2, np.full(80, 2**30)].ravel()
    X = sparse.csr_array((np.tile([1, 0], 80), columns, np.arange(81) * 2), (80, 2**30 + 1))
    assert describe(X, np.arange(80) % 2).terms == [["x0"], ["x1"]]


@pytest.mark.parametrize(("label", "terms"), [(-1, []), (0, [[]])])
def test_no_term_tells_without_other_rows(label, terms):
    for X in (sparse.eye_array(30), sparse.csr_array((30, 4))):
        assert describe(X, [label] * 30).terms == terms


def test_feature_names_name_dense_columns_too_and_must_fit():
    X = np.c_[np.zeros(40), np.arange(40) % 2 * 50 + np.arange(40) / 10]
    found = describe(X, [0, 1] * 20, feature_names=["age", "income"])
    assert found.traits[0] == ["income is low: median 1.8, against 3.8 overall"]
    for rows in (X, sparse.csr_array(X)):
        with pytest.raises(ValueError, match="each of the 2 columns"):
            describe(rows, [0, 1] * 20, feature_names={"age": 0, "income": 1})
