from fractions import Fraction
from math import comb

import numpy as np
import pandas as pd
import pytest
import sklearn.metrics.cluster
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from bosket import metrics, reference
from samples import weights_for

INDICES = [
    name for name in metrics.__all__ if getattr(metrics, name).__module__.endswith("_external")
]


@st.composite
def labellings(draw):
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    n = draw(st.integers(1, 60))
    first, second = (random.integers(-1, draw(st.sampled_from([0, 1, 4, 30])), n) for _ in range(2))
    return first, np.where(random.random(n) < draw(st.sampled_from([0, 0.7, 1])), first, second)


@pytest.mark.parametrize("name", INDICES)
@given(pair=labellings(), data=st.data())
def test_equals_scikit_learn_the_twin_and_repeated_rows(name, pair, data):
    index = getattr(metrics, name)
    assert_allclose(index(*pair), getattr(sklearn.metrics.cluster, name)(*pair), atol=1e-10)
    weights = data.draw(weights_for(len(pair[0])))
    expected = getattr(reference, name)(*pair, sample_weight=weights)
    assert_allclose(index(*pair, sample_weight=weights), expected, atol=1e-10)
    counts = np.arange(len(pair[0])) % 3 + 1
    repeated = [np.repeat(labels, counts) for labels in pair]
    assert_allclose(index(*pair, sample_weight=counts), index(*repeated), atol=1e-10)


@pytest.mark.parametrize(
    ("name", "params"),
    [
        *(
            ("normalized_mutual_info_score", {"average_method": how})
            for how in ("min", "geometric", "max")
        ),
        *(
            ("adjusted_mutual_info_score", {"average_method": how})
            for how in ("min", "geometric", "max")
        ),
        ("v_measure_score", {"beta": 0.3}),
        ("contingency_matrix", {"eps": 0.5}),
    ],
)
def test_parameters_mean_what_they_do_in_scikit_learn(name, params):
    random = np.random.default_rng(0)
    pair = (first := random.integers(0, 9, 5000)), first // 3 + random.integers(0, 2, 5000)
    assert_allclose(
        *(getattr(side, name)(*pair, **params) for side in (metrics, sklearn.metrics.cluster))
    )


def test_pair_counts_do_not_overflow():
    counts = [25 * 10**10, 3 * 10**10, 7 * 10**10, 15 * 10**10]
    both = sum(comb(count, 2) for count in counts)
    first = comb(counts[0] + counts[1], 2) + comb(counts[2] + counts[3], 2)
    second = comb(counts[0] + counts[2], 2) + comb(counts[1] + counts[3], 2)
    chance = Fraction(first * second, comb(sum(counts), 2))
    found = metrics.adjusted_rand_score(
        [0, 0, 1, 1], [0, 1, 0, 1], sample_weight=counts, weight_type="frequency"
    )
    assert found == pytest.approx(
        (both - chance) / (Fraction(first + second, 2) - chance), rel=1e-13
    )


def test_many_clusters_need_no_dense_table():
    rows = np.arange(400_000)
    assert metrics.adjusted_rand_score(rows // 2, rows // 4) == pytest.approx(0.5, abs=1e-4)
    assert metrics.adjusted_mutual_info_score(rows // 2, rows // 4) == pytest.approx(
        2 / 3, abs=1e-3
    )


def test_light_weights_count_by_their_proportions():
    random = np.random.default_rng(0)
    first, second, weights = *random.integers(0, 3, (2, 200)), random.random(200)
    for index in (metrics.adjusted_rand_score, metrics.adjusted_mutual_info_score):
        assert_allclose(*(index(first, second, sample_weight=weights * by) for by in (1, 1e-6)))


def test_labels_of_any_kind():
    table = metrics.contingency_matrix(
        pd.Series(["b", "a", "b"], dtype="category"), [True, False, True]
    )
    assert_array_equal(table, [[1, 0], [0, 2]])
    assert metrics.mutual_info_score(None, None, contingency=np.eye(2)) == pytest.approx(np.log(2))
    with pytest.raises(ValueError, match="labels_pred is missing in row 1"):
        metrics.rand_score([0, 1], ["a", None])
    with pytest.raises(ValueError, match="2 rows, and labels_pred 1"):
        metrics.rand_score([0, 1], [0])
