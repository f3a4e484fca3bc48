"""The solver on graphs whose spectra are known, or hard."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.datasets import load_digits
from sklearn.exceptions import ConvergenceWarning

import bosket
from bosket import SpectralClustering
from bosket.spectral._engines import Iteration


def path(n):
    return sparse.diags_array([np.ones(n - 1)] * 2, offsets=[1, -1]).tocsr()


def path_values(n):
    return 4 * np.sin(np.pi * np.arange(n) / (2 * n)) ** 2


def grid(side, dimensions):
    graph, values = path(side), path_values(side)
    for _ in range(dimensions - 1):
        graph, values = sparse.kronsum(graph, path(side)), np.add.outer(values, path_values(side))
    return graph.tocsr(), np.sort(values, axis=None)


def star(n):
    spokes = sparse.csr_array((np.ones(n - 1), (np.zeros(n - 1, int), np.arange(1, n))), (n, n))
    return spokes + spokes.T, np.r_[0, np.ones(n - 2), n]


def solve(graph, count, laplacian="unnormalized", steps=1000, cls=SpectralClustering):
    with cls()._job():
        iteration = Iteration(seed=0, tolerance=1e-6, max_iter=steps)
        return cls._engine.lowest_spectrum(graph, count, laplacian != "unnormalized", iteration)


def assert_are_eigenpairs(graph, spectrum, normalized, tolerance):
    weights = sparse.csr_array(graph - sparse.diags_array(graph.diagonal()))
    degrees = weights.sum(axis=1)[:, None]
    masses = np.where(normalized & (degrees > 0), degrees, 1)
    degrees = masses if normalized else degrees  # an isolated node has the eigenvalue 1
    values, vectors, _, converged, _ = spectrum
    residuals = (degrees - masses * values) * vectors - weights @ vectors
    assert converged
    assert np.linalg.norm(residuals / np.sqrt(masses), axis=0).max() <= tolerance
    assert_allclose(vectors.T @ (masses * vectors), np.eye(len(values)), atol=1e-9)


@pytest.mark.parametrize(
    ("graph", "values"),
    [grid(100, 1), grid(30_000, 1), grid(100, 2), grid(20, 3), grid(2, 11), star(3000)],
    ids=["short path", "long path", "square", "cube", "hypercube", "star"],
)
@pytest.mark.parametrize("count", [3, 14])
def test_known_spectra_in_few_steps(graph, values, count):
    """The long path has gaps of 1e-8, and the rest repeat their eigenvalues, up to 2,998 times."""
    spectrum = solve(graph, count, steps=80)
    assert_allclose(spectrum.values, values[:count], rtol=1e-7)
    assert_are_eigenpairs(graph, spectrum, False, 1e-6 * values[count - 1] + 1e-13)


@settings(max_examples=60)
@given(st.data())
def test_random_graphs_against_the_twin(data):
    """From isolated nodes to dense, on both sides of the dense solver's limit."""
    random = np.random.default_rng(data.draw(st.integers(0, 2**32)))
    n = data.draw(st.sampled_from([2, 3, 30, 128, 129, 400]))
    reach = data.draw(st.sampled_from([3, n]))
    ends = random.integers(0, n, int(n * data.draw(st.sampled_from([0.5, 2, 20]))))
    others = (ends + random.integers(0, reach, len(ends))) % n
    unit = data.draw(st.sampled_from([1, 1e-100, 1e100]))
    weights = unit * 10 ** random.uniform(-data.draw(st.sampled_from([0, 3, 12])), 0, len(ends))
    graph = sparse.csr_array((weights, (ends, others)), (n, n))
    graph = graph + graph.T
    graph = graph.toarray() if data.draw(st.booleans()) else graph
    count = min(data.draw(st.sampled_from([1, 2, 6, 25])), n)
    normalized = data.draw(st.booleans())

    laplacian = "random_walk" if normalized else "unnormalized"
    ours = solve(graph, count, laplacian)
    twin = solve(graph, count, laplacian, cls=bosket.reference.SpectralClustering)
    norm = 2 if normalized else 2 * graph.sum(axis=1).max()
    assert (ours.components, ours.isolated) == (twin.components, twin.isolated)
    assert_allclose(ours.values, twin.values, rtol=1e-8, atol=1e-13 * norm)
    if twin.values[-1] > 1e-13 * norm:
        assert_are_eigenpairs(graph, ours, normalized, 1e-6 * twin.values[-1] + 1e-13 * norm)


def test_weights_over_a_hundred_orders_of_magnitude():
    squares = bosket.metrics.pairwise_distances(load_digits().data[:700], metric="sqeuclidean")
    graph = np.exp(-0.05 * squares)
    ours = solve(graph, 11, "random_walk", steps=60)
    twin = solve(graph, 11, "random_walk", cls=bosket.reference.SpectralClustering)
    assert ours.converged
    assert_allclose(ours.values, twin.values, rtol=1e-6, atol=1e-13)


def test_a_solve_that_does_not_converge_says_so(monkeypatch):
    model = SpectralClustering(3, affinity="precomputed")
    monkeypatch.setattr("bosket.spectral._spectral._MOST_STEPS", 2)
    with pytest.warns(ConvergenceWarning, match="did not converge in 2 iterations"):
        model.fit(path(1000))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.filterwarnings("ignore:The clusters are one choice")
@pytest.mark.parametrize("seed", range(4))
def test_crowded_eigenvalues_bring_no_spurious_one(seed):
    """Three tight groups give a graph of nearly rank three, on which the search is long."""
    group = np.arange(180) % 3
    X = np.c_[np.cos(group), np.sin(group), group] + 1.5
    X += np.random.default_rng(seed).random(X.shape) / 50
    model = bosket.SpectralClustering(3, gamma=10, metric="cosine", random_state=0).fit(X)
    weights = model.affinity_matrix_ - np.eye(180)
    roots = np.sqrt(weights.sum(axis=1))
    expected = np.linalg.eigvalsh(np.eye(180) - weights / np.outer(roots, roots))[:4]
    assert_allclose(model.eigenvalues_, expected, atol=1e-6)
