import numpy as np
import pytest

from bosket import GaussianMixture
from bosket.model._scales import Tally


@pytest.mark.parametrize("change", ["one cell", "means", "regression", "coin"])
def test_independent_answers_are_one_component(change):
    random = np.random.default_rng(0)
    X = random.integers(1, 6, (800, 4)).astype(float)
    gaps = random.random(X.shape) < 0.1
    X = {
        "one cell": np.r_[[[2.97, 1, 2, 3]], X],
        "means": np.where(gaps, X.mean(axis=0), X),
        "regression": np.where(gaps, random.normal(3, 0.3, X.shape), X),
        "coin": np.c_[X, random.integers(0, 2, 800)],
    }[change]
    assert [scale.step for scale in Tally.of(X, None).scales()] == [1] * X.shape[1]
    assert GaussianMixture("auto", random_state=0).fit(X).n_components_ == 1


def test_measurements_are_no_scales():
    normal = np.random.default_rng(0).normal(size=800)
    X = np.c_[normal, normal.round(1), normal.clip(1), normal.clip(-1, 1), np.arange(800) == 0]
    assert Tally.of(X, None).scales() == []
