"""Quantile regression forests."""

from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from bosket._estimator import needs_fit
from bosket._random import golden_sequence
from bosket._state import WithheldError
from bosket._typing import Data, Floats
from bosket.ensemble._bagged import Bagged
from bosket.tree._flat import FlatTree
from bosket.tree._training import Training

# A heavier leaf keeps a sample. Each tree's is another, so the forest has thousands.
KEPT_TARGETS = 64

# The leaves of a full tree hold a row or two, and much the same rows in each tree.
POOLED_ROWS = 20 * (1 + 1e-9)

# So many rows, by so many trees, tell the coverage to within about one per cent.
_CALIBRATION_ROWS, _CALIBRATION_TREES = 1000, 100

_UNBIASED_LEAF = 50  # rows


def calibrate(self: Bagged, training: Training, first: int) -> None:
    """Keep `_ranks_`: where the targets of unseen rows fall within their predicted distributions.

    They would be uniform if those were right. Their quantiles give the levels that make them so.
    """
    if not self._draws_ or self.n_outputs_ > 1 or first >= _CALIBRATION_TREES:
        return
    pairs = zip(self._batches("predict_quantiles"), self._draws_, strict=True)
    batches = [batch for batch, draw in pairs if draw["checksum"] == self._draws_[-1]["checksum"]]
    if not (batches := [batch for batch in batches if batch.plan.draws]):
        return
    weights = batches[-1].plan.weights
    running = np.cumsum(np.ones(training.size) if weights is None else weights)
    count = min(training.size, _CALIBRATION_ROWS)
    jitter = golden_sequence(count)
    chosen = np.searchsorted(
        running[:-1], (np.arange(count) + jitter) * running[-1] / count, "right"
    )
    sums = np.zeros((count, 3))
    for batch in batches:
        if members := [at for at in batch.members if at < _CALIBRATION_TREES]:
            trees, own = (
                [_with_targets(self, at) for at in members],
                batch._replace(members=members),
            )
            sums += self._engine.out_of_bag_ranks(training, own, trees, chosen, POOLED_ROWS)
    below, up_to, all_trees = sums.T
    ranks = below + jitter * (up_to - below)  # spread evenly over the targets that equal the row's
    # A heavy row is out of few bags, and so few trees would put its rank too far out.
    counted = all_trees > (0 if weights is None else np.quantile(all_trees, 0.9) / 2)
    self._ranks_ = np.sort(ranks[counted] / all_trees[counted])


@needs_fit
def predict_quantiles(self: Bagged, X: Data, q: ArrayLike) -> Floats:
    """Predict conditional quantiles of the target, for prediction intervals.

    They are the quantiles of the training targets that share a leaf with the sample, with equal
    weight for each tree. Small leaves are pooled into nodes of 20 samples. With `bootstrap`, the
    levels are calibrated on out-of-bag samples, so that intervals have their nominal coverage.

    Parameters
    ----------
    X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
        The samples. The columns of a data frame are matched by name.
    q : float or list of float
        Levels from 0 to 1, such as `[0.05, 0.95]` for a 90% prediction interval.

    Returns
    -------
    quantiles : ndarray of shape (n_samples, len(q))
        Of shape (n_samples,) if q is a single number.

    References
    ----------
    Meinshausen, N. (2006). Quantile regression forests. Journal of Machine Learning Research, 7.
    """
    levels = np.asarray(q, float)
    if levels.ndim > 1 or not ((levels >= 0) & (levels <= 1)).all():
        raise ValueError(f"q must be a number from 0 to 1, or a list of such, not {q!r}.")
    if self.n_outputs_ > 1:
        raise ValueError("predict_quantiles needs a forest with one output.")
    trees = [_with_targets(self, at) for at in range(len(self.estimators_))]
    if any(map(_lacks_targets, self.estimators_)):
        raise WithheldError(
            "predict_quantiles needs the training targets of the leaves, which this forest was "
            "stored without. Fit it again, and save it with training_rows=True."
        )
    pooled = np.full(len(trees), POOLED_ROWS)
    if self._draws_ and not self._draws_[0]["draws"]:  # the weights are the user's, not counts
        _refuse_overfitted(self, trees[0])
        pooled *= trees[0]["weights"][trees[0]["summary"][0]] / self._draws_[0]["rows"]
    ranks = [0, *vars(self).get("_ranks_", ()), 1]
    calibrated = np.interp(levels.ravel(), np.linspace(0, 1, len(ranks)), ranks).tolist()
    predictor = self._engine.predictor(trees, self.n_features_in_)
    found = predictor.quantiles(self._reader.rows(X), np.ones(len(trees)), pooled, calibrated)
    return np.asarray(found.reshape(len(found), *levels.shape))


def _refuse_overfitted(forest: Bagged, tree: FlatTree) -> None:
    """Trees that all choose their splits on the same rows leave those too little spread."""
    leaves = np.count_nonzero(tree["nodes"]["column"] < 0)
    if forest._splitter == "best" and forest._draws_[0]["rows"] < _UNBIASED_LEAF * leaves:
        raise ValueError(
            "Without out-of-bag samples, the quantiles of such small leaves would be too narrow. "
            f"Fit with bootstrap=True, or with min_samples_leaf={_UNBIASED_LEAF}."
        )


def _with_targets(forest: Bagged, at: int) -> FlatTree:
    kept = vars(forest.estimators_[at]).get("_leaf_targets_", {})
    return cast(FlatTree, {**forest._trees.tree(at), **kept})


def _lacks_targets(member: Any) -> bool:
    if "_leaf_targets_" in vars(member):
        return False
    tree = vars(member)["tree_"]
    is_impure = tree["statistics"][tree["nodes"]["column"] < 0].any()
    return bool(is_impure) or "_leaf_targets_" in vars(member).get("_withheld_", ())
