from collections.abc import Mapping
from dataclasses import KW_ONLY
from typing import Annotated, Any, ClassVar

from numpy.typing import NDArray

from bosket._estimator import parameters
from bosket._parameters import CHOICE, integer
from bosket._state import learnt
from bosket._typing import WeightType
from bosket.tree._classifier import Classifier
from bosket.tree._engines import CoreTrees, Id3, TreeEngine
from bosket.tree._training import Training
from bosket.tree._tree import Tree


@parameters
class ID3Classifier(Tree, Classifier):
    """An ID3 tree: splits by information gain, with a branch for each category.

    Each node takes the feature with the highest information gain, the first on ties, until none
    gains anything. There is no pruning, so the tree overfits noisy data. A sample that reaches an
    empty leaf gets the class proportions of its parent. A missing value is a category of its own in
    the nodes that had some in training; elsewhere it takes the largest branch.

    Parameters
    ----------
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
    n_bins : int, default=10
        A numeric feature with more distinct values than this is cut into this many bins of about
        equal size.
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
    C45Classifier : A pruned tree with multiway splits, chosen by gain ratio.
    DecisionTreeClassifier : A CART tree for classification.

    References
    ----------
    Quinlan, J. R. (1986). Induction of decision trees. Machine Learning, 1(1).

    Examples
    --------
    >>> X = [["sunny", "calm"], ["sunny", "windy"], ["rainy", "calm"], ["rainy", "windy"]]
    >>> print(ID3Classifier().fit(X, ["out", "out", "out", "in"]).to_text())
    x0 = rainy
    |   x1 = calm: out (1.0)
    |   x1 = windy: in (1.0)
    x0 = sunny: out (2.0)
    <BLANKLINE>
    Number of Leaves  : 3
    Size of the tree : 5
    """

    _: KW_ONLY
    n_bins: Annotated[int, integer(2)] = 10
    weight_type: Annotated[WeightType, CHOICE] = "auto"

    _engine: ClassVar[TreeEngine[Id3]] = CoreTrees()
    _bins_numbers: ClassVar[bool] = True

    classes_: NDArray[Any] = learnt()
    n_classes_: int = learnt()

    def _settings(self, training: Training, n_columns: int) -> Id3:
        return Id3(max_depth=self._depth_limit, bins=self.n_bins)

    def _split_statistics(self) -> Mapping[str, Any]:
        return {"gain": self.tree_["statistics"][:, 0]}
