"""The checks of forests, bagging and boosting."""

import copy
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, TypeVar
from warnings import catch_warnings

import numpy as np

from bosket._check._growth import Growth
from bosket._check._method import Check, Evidence
from bosket._check._report import Comparison, compare
from bosket._check._trees import reads_alike
from bosket._state import WithheldError
from bosket._typing import Floats, Integers, Rows
from bosket.ensemble import AdaBoostClassifier, AdaBoostRegressor, IsolationForest
from bosket.ensemble._adaboost import AdaBoost
from bosket.ensemble._bagged import Bagged
from bosket.ensemble._engines import Plan
from bosket.ensemble._forest import Forest
from bosket.ensemble._isolation import average_path_length
from bosket.ensemble._members import Members, OtherEstimators, Trees, is_own_tree
from bosket.reference._ensemble import Bags, Engine, bag_weights, grow, r2, samme
from bosket.reference._tree import Predictor
from bosket.tree import _flat
from bosket.tree._training import Training, classes_of, take

Model = TypeVar("Model", bound=Bagged | AdaBoost)

# So many members are checked as trees, each at so many nodes.
MEMBERS, NODES = 3, 60


class EnsembleCheck(Check[Model]):
    def affordable_rows(self, model: Model, n_columns: int) -> int:
        count: int = model.n_estimators
        return max(180 if count <= 20 else 60, 10_000 // (n_columns * count))

    def results(self, model: Model) -> dict[str, Any]:
        if not is_own_tree(model.estimator_):
            return super().results(model)
        nodes = np.concatenate([member.tree_["nodes"] for member in model.estimators_])
        return super().results(model) | {
            "columns tested": nodes["column"],
            "thresholds": nodes["threshold"],
        }

    def shows_nothing(self, twin: Model) -> str | None:
        stunted = is_own_tree(twin.estimator_) and all(
            each.get_depth() == 0 for each in twin.estimators_
        )
        return "every tree is a single leaf" if stunted else None


class BaggedCheck(EnsembleCheck[Bagged], of=[Bagged]):
    compared = ("feature_importances_", "oob_score_", "oob_prediction_", "offset_")
    shared = (
        "class weights, the size of a bag, the limits that follow from the parameters, "
        "feature_importances_, oob_score_ given the trees' answers, members of other libraries"
    )

    def fitted_on(self, model: Bagged, evidence: Evidence) -> bool:
        training, weights = _training(model, evidence)
        if not reads_alike(model, training):
            return False
        if not model._draws_:  # it was fitted on Dask
            return True
        if (
            model._draws_[-1]["members"][-1] + 1 != len(model)
            or len({draw["checksum"] for draw in model._draws_}) > 1
        ):
            return False
        try:
            plans = [batch.plan for batch in model._batches("crosscheck")]
        except WithheldError:
            return True  # `facts` raises it again, for the report to say so
        with catch_warnings(action="ignore"):
            given = model._plan(0, training, weights).weights
        return all(
            plan.rows == training.size
            and (
                plan.weights is given or np.array_equal(np.asarray(plan.weights), np.asarray(given))
            )
            for plan in plans
        )

    def facts(self, model: Bagged, evidence: Evidence) -> Iterator[Comparison]:
        training, _ = _training(model, evidence)
        picked = evidence.pick(training.size, most=50)
        rows = take(model._reader.rows(evidence.X), picked)
        expected = _twins(model).sum_answers(rows, votes=model._votes) / len(model)
        found = model.predict_proba(evidence.X) if classes_of(model) else model.predict(evidence.X)
        found = np.column_stack(found if isinstance(found, list) else [found])
        yield compare(f"the members' mean for {len(picked)} rows", found[picked], expected)
        if not model._draws_:
            return

        batches = [batch for batch in model._batches("crosscheck") for _ in batch.members]
        for at in evidence.pick(len(model), 1000 * training.size, MEMBERS).tolist():
            member, batch = model[at], batches[at]
            drawn = Bags(batch.plan).rows_of(at)
            yield compare(
                f"member {at}: its bag", model._engine.bags(batch.plan).rows_of(at), drawn
            )
            if is_own_tree(member):
                balance = isinstance(model, Forest) and model._balances_each_bag
                batch = batch._replace(factors=member._weigh(training, None), balance=balance)
                yield from _as_tree(
                    model, at, training, bag_weights(training, batch, drawn), evidence
                )
        if model.n_outputs_ == 1 and hasattr(model, "oob_score_"):
            yield self._out_of_bag(
                model, take(training.rows, picked), picked, [each.plan for each in batches]
            )

    def _out_of_bag(
        self, model: Bagged, rows: Rows, picked: Integers, plans: list[Plan]
    ) -> Comparison:
        twins, bags = _twins(model), map(model._engine.bags, plans)
        unseen = np.array([~np.isin(picked, own.rows_of(at)) for at, own in enumerate(bags)])[
            :, :, None
        ]
        answers = [
            twins.sum_answers(rows, votes=model._votes, members=[at]) for at in range(len(model))
        ]
        expected = (unseen * answers).sum(axis=0) / np.where(
            unseen.any(axis=0), unseen.sum(axis=0), np.nan
        )
        found = model.oob_decision_function_ if classes_of(model) else model.oob_prediction_
        return compare(
            "answers out of the bag", np.asarray(found)[picked].reshape(expected.shape), expected
        )


class AdaBoostCheck(EnsembleCheck[AdaBoostClassifier], of=[AdaBoostClassifier]):
    compared = ("feature_importances_", "estimator_weights_", "estimator_errors_")
    shared = (
        "class weights, the limits that follow from the parameters, feature_importances_, "
        "the probabilities given the votes, members of other libraries"
    )

    def fitted_on(self, model: AdaBoostClassifier, evidence: Evidence) -> bool:
        """Only the first tree's root tells of the rows and their weights."""
        training, given = _training(model, evidence)
        if not (is_alike := reads_alike(model, training)) or not is_own_tree(model.estimator_):
            return is_alike
        weights = np.ones(training.size) if given is None else given
        first = model._row_weights(training, weights / weights.sum(), weights.sum())
        return _growth(model, 0, training, first).has_root()

    def facts(self, model: AdaBoostClassifier, evidence: Evidence) -> Iterator[Comparison]:
        training, given = _training(model, evidence)
        weights, twins = np.ones(training.size) if given is None else given, _twins(model)
        picked, count = evidence.pick(training.size, most=50), len(model)
        sampled, shares_by_member = evidence.pick(count, most=MEMBERS).tolist(), {}

        def replay(at: int, shares: Floats) -> Floats:
            if at in sampled:
                shares_by_member[at] = shares.copy()
            votes = twins.sum_answers(training.rows, votes=True, members=[at])
            return np.take_along_axis(votes, training.target.values, 1)[:, 0]

        rounds = [*samme(replay, range(count), weights, model.n_classes_, model.learning_rate)]
        alphas = model.estimator_weights_[:count]
        yield compare("the members' weights", alphas, [alpha for alpha, _ in rounds])
        yield compare(
            "their errors", model.estimator_errors_[:count], [error for _, error in rounds]
        )
        rows = take(model._reader.rows(evidence.X), picked)
        expected = model._probabilities(
            twins.sum_answers(rows, votes=True, weights=alphas) / alphas.sum()
        )
        yield compare(
            f"the vote for {len(picked)} rows", model.predict_proba(evidence.X)[picked], expected
        )
        for at, shares in shares_by_member.items() if is_own_tree(model.estimator_) else ():
            yield from _as_tree(
                model, at, training, model._row_weights(training, shares, weights.sum()), evidence
            )


class R2Check(EnsembleCheck[AdaBoostRegressor], of=[AdaBoostRegressor]):
    compared = AdaBoostCheck.compared
    shared = (
        "limits that follow from the parameters, feature_importances_, members of other libraries"
    )

    def fitted_on(self, model: AdaBoostRegressor, evidence: Evidence) -> bool:
        """The bags are not kept, so only the size of the first tells of the rows."""
        training, given = _training(model, evidence)
        if not (is_alike := reads_alike(model, training)) or not is_own_tree(model.estimator_):
            return is_alike
        return bool(_flat.node_weights(model[0].tree_)[0] == model._draw_count(training, given))

    def facts(self, model: AdaBoostRegressor, evidence: Evidence) -> Iterator[Comparison]:
        training, given = _training(model, evidence)
        twins, weights = _twins(model), np.ones(training.size) if given is None else given

        def replay(at: int, shares: Floats) -> Floats:
            answers = twins.sum_answers(training.rows, votes=False, members=[at])
            return np.asarray(np.abs(answers - training.target.values)[:, 0])

        rounds = r2(replay, range(len(model)), weights, model.loss, model.learning_rate)
        alphas, errors = zip(*rounds, strict=True)
        yield compare("the members' weights", model._alphas, alphas)
        yield compare("their errors", model.estimator_errors_[: len(model)], errors)
        picked = evidence.pick(evidence.n_rows, most=50)
        medians = twins.medians(take(model._reader.rows(evidence.X), picked), model._alphas)
        found = model.predict(evidence.X)[picked]
        yield compare(f"the median for {len(picked)} rows", found, medians[:, 0])


class IsolationCheck(BaggedCheck, of=[IsolationForest]):
    shared = "the size of a bag, the greatest depth, the score of a path length"

    def facts(self, model: Bagged, evidence: Evidence) -> Iterator[Comparison]:
        training, _ = _training(model, evidence)
        picked, twins = evidence.pick(training.size, most=50), _twins(model)
        lengths = twins.sum_answers(take(model._reader.rows(evidence.X), picked), votes=False)
        expected = -(2 ** -(lengths[:, 0] / len(model) / average_path_length(model.max_samples_)))
        found = model.score_samples(evidence.X)[picked]
        yield compare(f"the scores of {len(picked)} rows", found, expected)
        plans = [batch.plan for batch in model._batches("crosscheck") for _ in batch.members]
        for at in evidence.pick(len(model), 1000 * training.size, MEMBERS).tolist():
            tree, drawn = Trees(model, model._engine).tree(at), Bags(plans[at]).rows_of(at)
            paths = _flat.paths_to(Predictor([tree]).leaves(training.rows[drawn])[:, 0], tree)
            sizes = np.ravel(paths.sum(axis=0))
            yield compare(f"member {at}: the sizes of its nodes", _flat.node_weights(tree), sizes)
            expected = _flat.depths(tree) + average_path_length(sizes)
            yield compare(
                f"member {at}: their path lengths", model[at].tree_.value.ravel(), expected
            )


def _training(model: Model, evidence: Evidence) -> tuple[Training, Floats | None]:
    with catch_warnings(action="ignore"):  # the fit has given them
        return copy.copy(model)._reader.training(evidence.X, evidence.y, evidence.sample_weight)


def _twins(model: Model) -> Trees | OtherEstimators:
    """The members, answering by the twin's walk. A copy keeps that out of the model's cache."""
    return Members.of(copy.copy(model), Engine(grow))


def _growth(model: Model, at: int, training: Training, weights: Floats) -> Growth:
    member, columns = model[at], model._members.columns_of(at)
    part = training if columns is None else training.with_columns(columns)
    return Growth.of(member.tree_, part, weights, member._settings(part, len(part.schema.usable)))


def _as_tree(
    model: Model, at: int, training: Training, weights: Floats, evidence: Evidence
) -> Iterator[Comparison]:
    for fact in _growth(model, at, training, weights).facts(evidence, NODES):
        yield replace(fact, name=f"member {at}: {fact.name}")
