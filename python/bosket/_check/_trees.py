"""The checks of trees."""

import copy
from collections.abc import Iterator
from typing import Any
from warnings import catch_warnings

import numpy as np

from bosket._check._growth import Growth
from bosket._check._method import Check, Evidence
from bosket._check._report import Comparison, compare
from bosket._data import Schema
from bosket._estimator import Estimator
from bosket._typing import Floats
from bosket.reference._tree import Predictor
from bosket.tree import _flat
from bosket.tree._cart import CART
from bosket.tree._costs import costs_of
from bosket.tree._cuts import with_cuts
from bosket.tree._decisions import decide, merits
from bosket.tree._engines import Chaid, Settings
from bosket.tree._training import Training, classes_of
from bosket.tree._tree import Tree


class TreeCheck(Check[Tree], of=[Tree]):
    compared = ("feature_importances_",)
    shared = "class weights, the limits that follow from the parameters, feature_importances_"

    def affordable_rows(self, model: Tree, n_columns: int) -> int:
        if isinstance(model, CART):
            return max(min(1000, 3000 // n_columns), 180)
        return max(min(2000, 8000 // n_columns), 200)

    def shows_nothing(self, twin: Tree) -> str | None:
        return "the tree is a single leaf" if len(twin.tree_["nodes"]) == 1 else None

    def results(self, model: Tree) -> dict[str, Any]:
        tree = model.tree_
        return super().results(model) | {
            "columns tested": tree["nodes"]["column"],
            "thresholds": np.append(tree["nodes"]["threshold"], tree["steps"]["limit"]),
            "branches": np.concatenate(
                [_flat.branch_counts(tree), tree["steps"]["branch"], tree["missing"]]
            ),
            "node sizes": _flat.node_weights(tree),
            "node values": _flat.node_values(tree),
            "split statistics": tree["statistics"][tree["nodes"]["column"] >= 0],
        }

    def fitted_on(self, model: Tree, evidence: Evidence) -> bool:
        training, weights, settings = self._problem(model, evidence)
        if not reads_alike(model, training):
            return False
        tree = model.tree_
        if isinstance(settings, Chaid) and not np.allclose(
            tree["statistics"][:, 5], _flat.node_weights(tree), 1e-9, 0
        ):
            return False  # it had case weights
        return Growth.of(tree, training, weights, settings).has_root()

    def facts(self, model: Tree, evidence: Evidence) -> Iterator[Comparison]:
        tree, (training, weights, settings) = model.tree_, self._problem(model, evidence)
        if model._bins_numbers:  # by definition, a bin ends at its greatest value
            tree = with_cuts(tree, training, weights, min)
        yield from Growth.of(tree, training, weights, settings).facts(evidence)
        picked = evidence.pick(evidence.n_rows)
        rows = model._reader.rows(evidence.X)[picked]
        answers = Predictor([model.tree_]).sum_answers(rows, None, None, [], 0)
        expected = decide(merits(answers, costs_of(model)), classes_of(model), model._tie_slack)
        yield compare(
            f"predictions of {len(picked)} rows", model.predict(evidence.X)[picked], expected
        )

    def _problem(self, model: Tree, evidence: Evidence) -> tuple[Training, Floats | None, Settings]:
        assert evidence.y is not None  # the twin has been fitted on it
        with catch_warnings(action="ignore"):  # the fit has given them
            return copy.copy(model)._problem(evidence.X, evidence.y, evidence.sample_weight)


def reads_alike(model: Estimator, training: Training) -> bool:
    """Whether a training set has the model's columns, levels and classes."""
    own: Schema = model._schema_
    schema, classes = training.schema, training.target.classes
    return (
        list(own.names) == list(schema.names)
        and np.array_equal(own.kinds, schema.kinds)
        and all(levels in ([], schema.levels[at]) for at, levels in own.levels.items())
        and model.n_outputs_ == training.target.values.shape[1]
        and all(map(np.array_equal, classes, classes_of(model)))
    )
