"""What the rows that a member has not seen tell: a score, and permutation importances."""

from collections.abc import Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse

from bosket._estimator import Estimator
from bosket._table import Table
from bosket._typing import Data, Floats, Integers, Rows, is_sparse
from bosket._warn import warn
from bosket.ensemble._engines import Batch, Plan
from bosket.ensemble._members import Trees
from bosket.tree._decisions import by_output, decide
from bosket.tree._flat import shares_rows
from bosket.tree._training import Training, classes_of, take


def score(model: Estimator, training: Training) -> None:
    """Keep `oob_score_`, and the answers that it is of."""
    target, batches = training.target, model._batches_of(training, "oob_score")
    sums, counts = np.zeros((training.size, target.width)), np.zeros(training.size)
    for batch in batches:
        for member in batch.members:
            if len(chosen := _left_out(model, batch.plan, member)):
                sums[chosen] += model._members.sum_answers(
                    training.rows, votes=model._votes, members=[member], chosen=chosen
                )
                counts[chosen] += 1
    if not (scored := counts > 0).all():
        message = f"{np.sum(~scored)} samples are in every bag, and have no out-of-bag prediction."
        warn(f"{message} Raise n_estimators.")
    answers = sums / np.where(scored, counts, np.nan)[:, None]

    if (weights := batches[0].plan.weights) is not None:
        scored &= weights > 0
    predicted = decide(np.nan_to_num(answers), classes_of(model))
    if not scored.any():
        model.oob_score_ = np.nan
    elif callable(model.oob_score):
        truth = np.column_stack([target.labels(at) for at in range(model.n_outputs_)])
        model.oob_score_ = model.oob_score(
            truth.reshape(predicted.shape)[scored], predicted[scored]
        )
    else:
        model.oob_score_ = target.score(predicted, scored * 1.0)
    if not target.classes:
        model.oob_prediction_ = decide(answers, [])
    else:
        shares = by_output(answers, target.classes)
        alike = len({each.shape for each in shares}) == 1
        model.oob_decision_function_ = (
            answers if len(shares) == 1 else np.stack(shares, -1) if alike else shares
        )


def importances(model: Estimator, X: Data, y: Data) -> Table:
    model._batches("importances")  # a model without bags is refused before X is read
    training = model._reader.training_again(X, y)
    batches = model._batches_of(training, "importances")
    increases = np.vstack([_loss_increases(model, training, batch) for batch in batches])
    increases = increases[~np.isnan(increases[:, 0])]
    if len(increases) < 2:
        raise ValueError(
            "importances needs two members with out-of-bag samples. Use bootstrap=True."
        )
    means, errors = increases.mean(axis=0), increases.std(axis=0, ddof=1) / np.sqrt(len(increases))
    order = np.argsort(-means, kind="stable")
    names = [model._schema_[at]["title"] for at in order]
    return Table({"column": names, "importance": means[order], "standard_error": errors[order]})


def _loss_increases(model: Estimator, training: Training, batch: Batch) -> Floats:
    """Members by columns: the rise in loss when the column is shuffled."""
    members, target, plan = model._members, training.target, batch.plan
    if isinstance(members, Trees):
        trees, slack = [*map(members.tree, batch.members)], model.estimator_._tie_slack
        if not any(map(shares_rows, trees)):
            return np.asarray(model._engine.permutation_losses(training, batch, trees, slack))

    def loss(member: Sequence[int], X: Rows, truth: Integers) -> float:
        answers = members.sum_answers(X, votes=bool(target.classes), members=member)
        if target.classes:
            return float(1 - np.take_along_axis(answers, truth, axis=1).mean())
        return float(np.mean((answers - truth) ** 2))

    increases = np.full((len(batch.members), model.n_features_in_), np.nan)
    for rise, member in zip(increases, batch.members, strict=True):
        chosen = _left_out(model, plan, member)
        if plan.weights is not None:
            chosen = chosen[plan.weights[chosen] > 0]
        if len(chosen) < 2:
            continue
        X, truth = take(training.rows, chosen), target.values[chosen]
        donors = model._engine.bags(plan).shuffle(member, len(chosen))
        rise[:], before = 0, loss([member], X, truth)
        for at in members.columns_read_by(member).tolist():
            rise[at] = loss([member], _shuffled(X, at, donors), truth) - before
    return increases


def _left_out(model: Estimator, plan: Plan, member: int) -> Integers:
    drawn = model._engine.bags(plan).rows_of(member)
    return np.flatnonzero(np.bincount(drawn, minlength=plan.rows) == 0)


def _shuffled(X: Any, column: int, donors: Integers) -> Any:
    """A copy of any table in which row i has the value of row donors[i] in one column."""
    frame = nw.from_native(X, eager_only=True, pass_through=True)
    if isinstance(frame, nw.DataFrame):
        return frame.with_columns(frame[:, column][donors]).to_native()
    if is_sparse(X):
        return sparse.hstack([X[:, :column], X[donors][:, [column]], X[:, column + 1 :]], X.format)
    X = X.copy()
    X[:, column] = X[donors, column]
    return X
