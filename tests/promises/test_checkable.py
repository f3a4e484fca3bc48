"""`crosscheck` looks at the user's own fitted model, on all rows."""

import numpy as np
import pytest

import bosket
from catalog import NUMERIC, every_estimator, make


@every_estimator
def test_a_fitted_model_meets_the_definition_beyond_the_twins_sample(name):
    model, X, y = make(name, n=900)
    report = bosket.crosscheck(model.fit(X, y), X, y, max_rows=300)
    assert report.agree, report
    assert report.facts


@pytest.mark.parametrize("name", NUMERIC)
def test_a_spoilt_model_is_caught(name):
    model, X, y = make(name, n=900)
    if y is None:
        model.labels_ = np.random.default_rng(0).permutation(model.fit_predict(X))
    else:
        model.fit(X, np.random.default_rng(0).permutation(y))
    report = bosket.crosscheck(model, X, y, max_rows=300)
    assert all(each.agree for each in report.comparisons)
    assert report.agree is False, report
