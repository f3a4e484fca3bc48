from collections.abc import Mapping
from dataclasses import KW_ONLY
from statistics import NormalDist
from typing import Annotated, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from bosket._data import WEIGHT_TYPE
from bosket._estimator import parameters
from bosket._parameters import BOOLEAN, real
from bosket._state import learnt
from bosket.tree._engines import C45, CoreTrees, TreeEngine
from bosket.tree._supervised import Classifier
from bosket.tree._training import Training
from bosket.tree._tree import Tree


@parameters
class C45Classifier(Tree, Classifier):
    """C4.5 release 8 (Quinlan 1993, 1996), as Weka's J48 grows it.

    A node takes the test of best gain ratio among those of at least average gain: a branch for each
    level of a nominal or ordinal column, or a threshold that is a training value. A row that lacks
    the value, or has a level never seen, goes down every branch in proportion to their sizes. The
    grown tree is then pruned by an upper confidence limit on its errors. Ties go to the first
    column and the lowest threshold. Rows without a class are left out.

    Parameters
    ----------
    confidence : float, default=0.25
        Lower values prune more. At most 0.5.
    min_samples_leaf : float, default=2
        A test needs two branches with at least this many rows, or this much weight.
    prune : bool, default=True
    subtree_raising : bool, default=True
        Whether pruning may put a node's largest branch in its place.
    max_depth : int, default=None
        The most tests on the way to a leaf.
    categorical_features : list of names, positions or booleans, default=None
        Further columns to treat as nominal, such as integer codes.
    handle_unknown : {"auto", "missing"}, default="auto"
        A level that the training table lacked is missing. With "auto", a batch in which nine in ten
        of a column's values are unseen is an error.
    weight_type : {"auto", "frequency", "relative"}, default="auto"
        Whether a weight counts rows, or is scaled to a mean of 1. "auto" takes fractions as
        relative and whole numbers with a mean up to 10 as frequencies, and refuses larger ones.
    n_jobs : int, default=None
        The number of threads. None uses all cores.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    feature_importances_ : ndarray of shape (n_features,)
        Each column's share of the information gained.
    n_missing_targets_ : int
        The rows that were left out for lack of a target.
    tree_ : dict of ndarray
        The nodes as flat arrays. `to_dict()` is easier to read.
    schema_ : list of dict
        The name, kind and levels of each column.

    Examples
    --------
    >>> X = [["clay", 3], ["clay", 9], ["clay", 4], ["sand", 8], ["sand", 2], ["sand", None]]
    >>> model = C45Classifier().fit(X * 2, (["alder"] * 3 + ["pine"] * 3) * 2)
    >>> model.rules()
    leaf  prediction  size  support  confidence  rule
       1  alder          6      0.5           1  x0 = clay
       2  pine           6      0.5           1  x0 = sand
    >>> model.predict_proba([["sand", 5], [None, 5]]).tolist()
    [[0.0, 1.0], [0.5, 0.5]]
    """

    confidence: Annotated[float, real(1e-30, 0.5, ends="[]")] = 0.25
    _: KW_ONLY
    min_samples_leaf: Annotated[float, real(1)] = 2
    prune: Annotated[bool, BOOLEAN] = True
    subtree_raising: Annotated[bool, BOOLEAN] = True
    weight_type: Annotated[str, WEIGHT_TYPE] = "auto"

    _engine: ClassVar[TreeEngine[C45]] = CoreTrees()
    _tie_slack = 1e-6

    classes_: NDArray[Any] = learnt()
    n_classes_: int = learnt()

    def _settings(self, training: Training, n_columns: int) -> C45:
        confidence = float(np.float32(self.confidence))  # as J48 holds it
        return C45(
            max_depth=self._depth_limit,
            min_leaf_weight=self.min_samples_leaf,
            prune=self.prune,
            raise_subtrees=self.subtree_raising,
            confidence=confidence,
            quantile=-NormalDist().inv_cdf(confidence),
        )

    def _split_statistics(self) -> Mapping[str, Any]:
        return dict(zip(("gain", "gain_ratio"), self.tree_["statistics"].T, strict=True))
