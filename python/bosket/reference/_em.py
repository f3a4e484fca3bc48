"""Expectation maximisation (Dempster, Laird and Rubin 1977), for any model."""

from collections.abc import Callable
from typing import TypeVar

Model = TypeVar("Model")


def em(
    step: Callable[[Model], tuple[Model, float]],
    model: Model,
    max_iter: int,
    tolerance: float,
    log_likelihood: float,
) -> tuple[Model, list[float], bool]:
    """`step` gives the next model, and the mean log-likelihood of the one that it was given."""
    history, converged = [log_likelihood], False
    while not converged and len(history) <= max_iter:
        model, log_likelihood = step(model)
        converged = abs(log_likelihood - history[-1]) < tolerance
        history.append(log_likelihood)
    return model, history[1:], converged
