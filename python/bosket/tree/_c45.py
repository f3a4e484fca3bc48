from collections.abc import Mapping
from dataclasses import KW_ONLY
from statistics import NormalDist
from typing import Annotated, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from bosket._estimator import parameters
from bosket._parameters import BOOLEAN, CHOICE, real
from bosket._state import learnt
from bosket._typing import WeightType
from bosket.tree._classifier import Classifier
from bosket.tree._engines import C45, CoreTrees, TreeEngine
from bosket.tree._training import Training
from bosket.tree._tree import Tree


@parameters
class C45Classifier(Tree, Classifier):
    """A C4.5 tree (release 8), as Weka's J48 grows it.

    A node takes the split with the best gain ratio among those of at least average information
    gain. It has a branch for each category of a nominal or ordinal feature, or a threshold that is
    a training value. A sample with a missing value, or an unseen category, goes down every branch
    in proportion to their sizes. The grown tree is then pruned by an upper confidence limit on its
    error rate. Ties go to the first feature and the lowest threshold. Samples without a class are
    left out.

    Parameters
    ----------
    confidence : float, default=0.25
        The confidence factor of error-based pruning, at most 0.5. Lower values prune more, which
        reduces overfitting.
    max_depth : int, default=None
        The maximum depth of the tree. None sets no limit. Lower values reduce overfitting.
    categorical_features : list of str, int or bool, default=None
        Further features to treat as nominal, such as integer codes, given by name, by index or as a
        mask. Strings, booleans and categorical dtypes are always categorical.
    handle_unknown : {"auto", "missing"}, default="auto"
        A category that was not seen in training is treated as a missing value. With "auto", a batch
        of 20 samples or more is an error if 90% of a feature's values in it are unseen.
    n_jobs : int, default=None
        The number of threads. None uses all cores.
    min_samples_leaf : float, default=2
        A split needs two branches with at least this many samples, or this much weight.
    prune : bool, default=True
        Whether to prune the grown tree.
    subtree_raising : bool, default=True
        Whether pruning may replace a node by its largest branch.
    weight_type : {"auto", "frequency", "relative"}, default="auto"
        What `sample_weight` means. Frequency weights count repeated samples, and relative weights
        are scaled to a mean of 1. "auto" takes fractional weights as relative and whole weights
        with a mean up to 10 as frequencies, and refuses larger whole weights as ambiguous.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The class labels, sorted.
    n_classes_ : int
        The number of classes.
    feature_importances_ : ndarray of shape (n_features,)
        Each feature's fraction of the total information gain.
    expected_value_ : float or ndarray
        The base value from which `shap_values` start.
    n_missing_targets_ : int
        The number of training samples that were left out because their target is missing.
    tree_ : dict of ndarray
        The nodes as flat arrays. `to_dict()` is easier to read.
    schema_ : list of dict
        The name, kind and categories of each feature.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those features, if X had names that are all strings.

    See Also
    --------
    ID3Classifier : An unpruned tree with multiway splits, chosen by information gain.
    DecisionTreeClassifier : A CART tree for classification.
    CHAIDClassifier : A tree whose splits are chosen by chi-squared tests.

    References
    ----------
    Quinlan, J. R. (1993). C4.5: Programs for Machine Learning. Morgan Kaufmann.

    Quinlan, J. R. (1996). Improved use of continuous attributes in C4.5. Journal of Artificial
    Intelligence Research, 4.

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
    weight_type: Annotated[WeightType, CHOICE] = "auto"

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
