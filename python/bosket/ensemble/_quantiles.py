"""Quantile regression forests."""

from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from bosket._estimator import Estimator, needs_fit
from bosket._state import WithheldError
from bosket._typing import Data, Floats
from bosket.tree._flat import FlatTree

# A heavier leaf keeps a sample. Each tree's is another, so the forest has thousands.
KEPT_TARGETS = 64

# The leaves of a full tree hold a row or two, and much the same rows in each tree.
POOLED_ROWS = 20


@needs_fit
def predict_quantiles(self: Estimator, X: Data, q: ArrayLike) -> Floats:
    """Quantiles of the target given each row, for prediction intervals (Meinshausen 2006).

    They are those of the training targets that share a leaf with the row, each tree having the
    same weight. Leaves are pooled up to nodes of 20 rows.

    Parameters
    ----------
    X : table of shape (n_samples, n_features)
    q : float or list of floats
        Levels from 0 to 1, such as `[0.05, 0.95]` for an interval that holds 90% of the targets.

    Returns
    -------
    ndarray of shape (n_samples, len(q))
        Of shape (n_samples,) for a single number q.
    """
    levels = np.asarray(q, float)
    if levels.ndim > 1 or not ((levels >= 0) & (levels <= 1)).all():
        raise ValueError(f"q must be a number from 0 to 1, or a list of such, not {q!r}.")
    if self.n_outputs_ > 1:
        raise ValueError("predict_quantiles needs a forest with one output.")
    trees = [_with_targets(self, at) for at in range(len(self.estimators_))]
    roots = np.array([tree["weights"][tree["summary"][0]] for tree in trees])
    has_counts = not self._draws_ or self._draws_[0]["draws"] > 0
    pooled = POOLED_ROWS * (1 + 1e-9) * (roots / (roots if has_counts else self._draws_[0]["rows"]))
    predictor = self._engine.predictor(trees, self.n_features_in_)
    found = predictor.quantiles(
        self._reader.rows(X), np.ones(len(trees)), pooled, levels.ravel().tolist()
    )
    return np.asarray(found.reshape(len(found), *levels.shape))


def _with_targets(forest: Estimator, at: int) -> FlatTree:
    tree: FlatTree = forest._trees.tree(at)
    if not tree["statistics"][tree["nodes"]["column"] < 0].any():
        return tree
    if not (kept := vars(forest.estimators_[at]).get("_leaf_targets_")):
        raise WithheldError(
            "predict_quantiles needs the training targets of the leaves, which this forest was "
            "stored without. Fit it again, and save it with training_rows=True."
        )
    return cast(FlatTree, {**tree, **kept})
