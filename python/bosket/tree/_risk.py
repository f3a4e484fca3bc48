"""How often a tree is wrong: SPSS's risk estimate and classification table."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.model_selection import check_cv
from sklearn.utils import check_random_state

from bosket._data import WeightTotals, are_whole, effective_rows, find_labels, plain_labels
from bosket._fitted import own_columns
from bosket._parameters import integer
from bosket._result import Result
from bosket._table import Table
from bosket._typing import Data, Floats, Integers, RandomStateLike
from bosket.tree._costs import costs_of


@dataclass(frozen=True, repr=False, eq=False)
class Risk(Result):
    """The result of a tree's `risk`.

    Attributes
    ----------
    risk : float
        The misclassification rate, mean cost or mean squared error; cross-validated if `cv` was
        given.
    standard_error : float
        The standard error of `risk`.
    classification : Table or None
        The confusion matrix, with a row for each true class; cross-validated if `cv` was given.
        None for a regressor.
    table : Table
        The risk of the fitted tree and, with `cv`, the cross-validated risk.
    """

    risk: float
    standard_error: float
    classification: Table | None

    def _tables(self) -> list[Table]:
        return [self.table] if self.classification is None else [self.table, self.classification]


def risk(
    model: Any,
    X: Data,
    y: Data,
    sample_weight: Data | None,
    cv: Any,
    output: int,
    random_state: RandomStateLike,
    fit_params: dict[str, Any],
) -> Risk:
    # A further column, such as the target itself, must not reach the trees of the folds.
    outline, X = model._outline().of_output(output), own_columns(model, X)

    def predictions(tree: Any) -> NDArray[Any]:
        found = tree.predict(X)
        return np.asarray(found if found.ndim == 1 else found[:, output])

    as_fitted = predictions(model)
    target, weights = model._reader.weighted_truth(y, sample_weight, len(as_fitted))
    if not weights.any():
        raise ValueError("No row has both a target and a positive sample_weight.")
    meaning = getattr(model, "weight_type", "frequency" if are_whole(weights) else "relative")
    relative = WeightTotals.of(weights).are_relative(meaning)
    size = effective_rows(weights.sum(), weights @ weights) if relative else weights.sum()

    # The tree's classes in the order to show them, and then those that only y has.
    classes = outline.ordered_classes
    truth = target.labels(output)
    if classes:
        own = plain_labels(target.classes[output])
        classes += [own[at] for at in np.flatnonzero(find_labels(own, classes) < 0)]
        truth = find_labels(own, classes)[target.codes(output)]

    costs = costs_of(model, classes)
    prices = 1 - np.eye(len(classes)) if costs is None else costs

    def judged(parts: list[tuple[NDArray[Any], Floats]]) -> tuple[float, float, Floats]:
        """The mean loss, its standard error, and the weights by true and predicted class."""
        losses, counts = [], np.zeros((len(classes), len(classes)))
        for predicted, held in parts:
            rows = np.flatnonzero(held)
            if classes:
                distinct, places = np.unique(predicted[rows], return_inverse=True)
                guesses = find_labels(distinct, classes)[places]
                np.add.at(counts, (truth[rows], guesses), held[rows])
            loss = prices[truth[rows], guesses] if classes else (predicted[rows] - truth[rows]) ** 2
            losses.append((loss, held[rows]))
        each, shares = map(np.concatenate, zip(*losses, strict=True))
        mean = np.average(each, weights=shares)
        return mean, np.sqrt(np.average((each - mean) ** 2, weights=shares) / size), counts

    estimates = {"as fitted": judged([(as_fitted, weights)])}
    if cv is not None:
        strata = truth if classes else np.zeros(len(truth), np.intp)
        parts = []
        with warnings.catch_warnings(action="ignore"):  # they would repeat those of the user's fit
            for training, held in _folds(cv, strata, weights, relative, random_state):
                tree = clone(model).set_params(handle_unknown="missing")
                if hasattr(tree, "weight_type"):
                    tree.set_params(weight_type="relative" if relative else "frequency")
                parts.append((predictions(tree.fit(X, y, training, **fit_params)), held))
        estimates["cross-validated"] = judged(parts)

    risks, errors, counts = zip(*estimates.values(), strict=True)
    how = "Cross-validated, the tree" if cv is not None else "On these rows, the tree"
    if costs is not None:
        guess = (counts[-1].sum(axis=1) @ costs).min() / counts[-1].sum()
        verdict = (
            f"{how} costs {risks[-1]:.4g} a row (standard error {errors[-1]:.2g}); always naming "
            f"the cheapest class would cost {guess:.4g}."
        )
    elif classes:
        guess = 1 - counts[-1].sum(axis=1).max() / counts[-1].sum()
        verdict = (
            f"{how} misclassifies {risks[-1]:.1%} (standard error {errors[-1]:.1%}); always naming "
            f"the largest class would misclassify {guess:.1%}."
        )
    else:
        variance = np.average((truth - np.average(truth, weights=weights)) ** 2, weights=weights)
        verdict = (
            f"{how} has a mean squared error of {risks[-1]:.4g} (standard error {errors[-1]:.2g}); "
            f"always naming the mean would have {variance:.4g}."
        )
    table = Table({"estimate": [*estimates], "risk": risks, "standard_error": errors})
    classification = classification_table(classes, counts[-1]) if classes else None
    return Risk(verdict, table, float(risks[-1]), float(errors[-1]), classification)


def _folds(
    cv: Any, strata: Integers, weights: Floats, relative: bool, random_state: RandomStateLike
) -> Iterator[tuple[Floats, Floats]]:
    """The weights to train on and to test on. Rows are left out by giving them none."""
    if not np.isscalar(cv):
        rows = np.arange(len(weights))
        for training, held in check_cv(cv).split(rows, strata):
            yield weights * np.isin(rows, training), weights * np.isin(rows, held)
        return
    count: Any = cv
    integer(2).check("cv", count)
    random = check_random_state(random_state)
    # A frequency stands for several rows, which are dealt out like any others.
    units = weights if not relative and are_whole(weights) else np.sign(weights)
    if count > units.sum():
        raise ValueError(f"cv is {count}, but there are only {units.sum():.0f} rows.")
    for held in dealt(strata, units, count, random):
        tested = held if units is weights else held * weights
        yield weights - tested, tested


def dealt(
    strata: Integers, units: Floats, count: int, random: np.random.RandomState
) -> Iterator[Floats]:
    """For each fold, how many of each row's units it gets when each stratum is dealt in turn."""
    shuffled = random.permutation(len(strata))
    order = shuffled[np.argsort(strata[shuffled], kind="stable")]
    ends = np.empty(len(order))
    ends[order] = units[order].cumsum()
    for fold in range(count):
        yield np.floor((ends + fold) / count) - np.floor((ends - units + fold) / count)


def classification_table(classes: Sequence[Any], counts: Floats) -> Table:
    """A row for each true class, and a column for each predicted one."""
    with np.errstate(invalid="ignore"):
        correct = counts.diagonal() / counts.sum(axis=1)
    predicted = {f"predicted {name}": own for name, own in zip(classes, counts.T, strict=True)}
    return Table({"observed": np.fromiter(classes, object), **predicted, "correct": correct})
