"""`crosscheck` looks at the user's own fitted model, on all rows."""

import numpy as np
import pytest
from sklearn.base import is_outlier_detector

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
    if is_outlier_detector(model):
        model.fit(np.random.default_rng(0).permutation(X))
    elif y is None:
        model.labels_ = np.random.default_rng(0).permutation(model.fit_predict(X))
    else:
        model.fit(X, np.random.default_rng(0).permutation(y))
    report = bosket.crosscheck(model, X, y, max_rows=300)
    assert all(each.agree for each in report.comparisons)
    assert report.agree is False, report


def merge_clusters(model, X):
    model.labels_ = np.minimum(model.labels_, 0)


def call_all_noise(model, X):
    model.labels_[:], model.probabilities_[:] = -1, 0


def reverse_scores(model, X):
    model.outlier_scores_ = model.outlier_scores_[::-1]


def move_centers(model, X):
    model.cluster_centers_ = model.cluster_centers_ + 1
    model.labels_, model.inertia_ = model.predict(X), -model.score(X)


@pytest.mark.parametrize(
    ("name", "spoil"),
    [
        ("DBSCAN", merge_clusters),
        ("SpectralClustering", merge_clusters),
        ("HDBSCAN", call_all_noise),
        ("HDBSCAN", reverse_scores),
        ("KMeans", move_centers),
    ],
)
def test_a_model_that_is_spoilt_consistently_is_caught(name, spoil):
    model, X, _ = make(name, n=900)
    spoil(model.fit(X), X)
    assert bosket.crosscheck(model, X, max_rows=300).agree is False
