from collections.abc import Mapping
from dataclasses import KW_ONLY
from typing import Annotated, Any, ClassVar

from numpy.typing import NDArray

from bosket._data import WEIGHT_TYPE
from bosket._estimator import parameters
from bosket._parameters import integer
from bosket._state import learnt
from bosket.tree._engines import CoreTrees, Id3, TreeEngine
from bosket.tree._supervised import Classifier
from bosket.tree._training import Training
from bosket.tree._tree import Tree


@parameters
class ID3Classifier(Tree, Classifier):
    """The tree of highest information gain, with a branch for each level (Quinlan 1986).

    Each node takes the column that gains most, the first on ties, until none gains anything. There
    is no pruning. A row that reaches an empty leaf gets the classes of its parent. Missing is a
    level of its own in the nodes that have it; elsewhere it takes the largest branch.

    Parameters
    ----------
    max_depth : int, default=None
        The most tests on the way to a leaf.
    n_bins : int, default=10
        A numeric column with more values than this is cut into bins of about equal size.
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
    weight_type: Annotated[str, WEIGHT_TYPE] = "auto"

    _engine: ClassVar[TreeEngine[Id3]] = CoreTrees()
    _bins_numbers: ClassVar[bool] = True

    classes_: NDArray[Any] = learnt()
    n_classes_: int = learnt()

    def _settings(self, training: Training, n_columns: int) -> Id3:
        return Id3(max_depth=self._depth_limit, bins=self.n_bins)

    def _split_statistics(self) -> Mapping[str, Any]:
        return {"gain": self.tree_["statistics"][:, 0]}
