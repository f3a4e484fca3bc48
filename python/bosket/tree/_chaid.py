from collections.abc import Mapping
from dataclasses import KW_ONLY
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import Tags

from bosket._data import positions_of, read_weights
from bosket._estimator import fits, parameters
from bosket._parameters import BOOLEAN, CHOICE, NONE, instance, integer, real
from bosket._state import learnt
from bosket._typing import Data, Floats, WeightType
from bosket.tree._classifier import Classifier
from bosket.tree._costs import COSTS, costs_of
from bosket.tree._engines import Chaid, CoreTrees, TreeEngine
from bosket.tree._regressor import Regressor
from bosket.tree._training import Training, classes_of
from bosket.tree._tree import MAX_DEPTH, Tree

# Merging tests every pair of a nominal column's levels.
MOST_LEVELS = 2000


@parameters
class CHAID(Tree):
    _: KW_ONLY
    alpha_merge: Annotated[float, real(0, 1, ends="(]")] = 0.05
    alpha_split: Annotated[float, real(0, 1, ends="(]")] = 0.05
    max_depth: Annotated[int | None, MAX_DEPTH] = 3
    min_samples_split: Annotated[float, real(0)] = 100
    min_samples_leaf: Annotated[float, real(0)] = 50
    exhaustive: Annotated[bool, BOOLEAN] = False
    n_bins: Annotated[int, integer(2)] = 10
    first_split: Annotated[str | int | None, NONE | instance("a name", str) | integer(0)] = None
    weight_type: Annotated[WeightType, CHOICE] = "auto"

    _engine: ClassVar[TreeEngine[Chaid]] = CoreTrees()
    _bins_numbers: ClassVar[bool] = True

    @fits
    def fit(
        self, X: Data, y: Data, sample_weight: Data | None = None, case_weight: Data | None = None
    ) -> Self:
        """Grow the tree.

        Parameters
        ----------
        X : {array-like, data frame} of shape (n_samples, n_features)
            The samples. Features may be numeric or categorical, and may have missing values.
        y : array-like of shape (n_samples,)
            The class labels or numeric targets.
        sample_weight : array-like of shape (n_samples,), default=None
            Non-negative weights, whose meaning is set by `weight_type`.
        case_weight : array-like of shape (n_samples,), default=None
            Case weights in SPSS's sense. They weigh the class proportions, means and tests, but not
            the node sizes or the degrees of freedom. Their scale does not matter.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        training, weights, settings = self._problem(X, y, sample_weight)
        if vars(self).get("costs"):
            costs_of(self)  # they must name classes
        if (cases := read_weights(case_weight, training.size, "case_weight")) is not None:
            cases = cases / cases.max()
            if not (cases * (1 if weights is None else weights)).any():
                raise ValueError("No row has both a positive sample_weight and case_weight.")
        self._grow(training, weights, settings._replace(case_weights=cases), key=0)
        if self.first_split is not None and self.get_depth() == 0:
            raise ValueError(
                f"first_split={self.first_split!r} cannot split these rows: that needs a target "
                "that varies, min_samples_split rows, and two groups of min_samples_leaf."
            )
        return self

    def _problem(
        self, X: Data, y: Data, sample_weight: Data | None
    ) -> tuple[Training, Floats | None, Chaid]:
        training, weights = self._reader.training(X, y, sample_weight)
        settings, schema = self._growth(training), training.schema
        if self.first_split is None:
            return training, weights, settings
        (at,) = positions_of([self.first_split], schema.names, "first_split")
        if at not in schema.usable:
            raise ValueError(f"first_split is {self.first_split!r}, which is an identifier.")
        return training, weights, settings._replace(first_split=schema.usable.tolist().index(at))

    @property
    def _impurity(self) -> str:
        return "variance"

    def _settings(self, training: Training, n_columns: int) -> Chaid:
        for name in ("costs", "first_split"):
            if getattr(self, name, None) is not None:
                raise ValueError(f"The trees of an ensemble take no {name}. Leave it at None.")
        return self._growth(training)

    def _growth(self, training: Training) -> Chaid:
        self._refuse_many_levels(training)
        statistic, order = vars(self).get("statistic"), training.class_order
        is_ordinal = statistic == "ordinal" or (
            statistic == "auto" and training.has_ordered_classes
        )
        ranks = np.arange(training.target.width) if order is None else order.argsort()
        return Chaid(
            max_depth=self._depth_limit,
            min_split_weight=self.min_samples_split,
            min_leaf_weight=self.min_samples_leaf,
            alpha_merge=self.alpha_merge,
            alpha_split=self.alpha_split,
            exhaustive=self.exhaustive,
            likelihood_ratio=statistic == "likelihood_ratio",
            bins=self.n_bins,
            scores=tuple(ranks.tolist()) if is_ordinal else (),
        )

    def _refuse_many_levels(self, training: Training) -> None:
        if self.n_bins > MOST_LEVELS:
            raise ValueError(f"n_bins must be at most {MOST_LEVELS:,}, not {self.n_bins}.")
        for at, levels in training.schema.levels.items():
            if len(levels) <= MOST_LEVELS:
                continue
            if (
                count := np.isfinite(np.unique(np.asarray(training.rows[:, at]))).sum()
            ) > MOST_LEVELS:
                raise ValueError(
                    f"Column {training.schema.names[at]!r} has {count:,} categories, and CHAID "
                    f"takes at most {MOST_LEVELS:,}. Drop it, or pool its rare ones."
                )

    def _case_weights(self) -> Floats:
        weights = self.tree_["statistics"][:, 5]
        return np.asarray(weights * (self.tree_["weights"][0] / weights[0]))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # SPSS's least sizes give a few hundred rows only a coarse tree.
        (tags.classifier_tags or tags.regressor_tags).poor_score = True
        return tags

    def _split_statistics(self) -> Mapping[str, Any]:
        recorded = self.tree_["statistics"]
        with np.errstate(over="ignore"):
            multipliers = np.exp(recorded[:, 3])
        return {
            "statistic": recorded[:, 0],
            "df": recorded[:, 1] if classes_of(self) else recorded[:, 1:3],
            "bonferroni": np.round(multipliers),
            "p_adjusted": np.exp(recorded[:, 4]),
            "log_p_adjusted": recorded[:, 4],
        }


@parameters
class CHAIDClassifier(CHAID, Classifier):
    """Chi-squared automatic interaction detection, with SPSS's method and defaults.

    At each node, the categories of a feature are merged if their classes do not differ
    significantly: any two of a nominal feature, and adjacent ones of an ordinal or numeric feature.
    Missing values form a category that may join any group. The feature whose groups have the
    smallest Bonferroni-adjusted p-value, the first on ties, gets a branch for each group. A value
    that no group holds takes the largest branch. Samples that lack the target, or every feature,
    are left out.

    Parameters
    ----------
    max_depth : int or None, default=3
        The maximum depth of the tree. None sets no limit. Lower values reduce overfitting.
    categorical_features : list of str, int or bool, default=None
        Further features to treat as nominal, such as integer codes, given by name, by index or as a
        mask. Strings, booleans and categorical dtypes are always categorical.
    handle_unknown : {"auto", "missing"}, default="auto"
        A category that was not seen in training is treated as a missing value. With "auto", a batch
        of 20 samples or more is an error if 90% of a feature's values in it are unseen.
    n_jobs : int, default=None
        The number of threads. None uses all cores.
    alpha_merge : float, default=0.05
        Two groups of categories are merged if their test has a p-value above this.
    alpha_split : float, default=0.05
        The largest adjusted p-value at which a node is split. Lower values give smaller trees.
    min_samples_split : float, default=100
        A node with fewer samples, or less weight, is a leaf.
    min_samples_leaf : float, default=50
        A group with fewer samples, or less weight, is merged with the most similar one.
    exhaustive : bool, default=False
        Whether to use exhaustive CHAID, which merges down to two groups and keeps the most
        significant grouping on the way.
    n_bins : int, default=10
        Each numeric feature is cut once into this many bins of about equal size.
    first_split : str or int, default=None
        The name or index of a feature on which the root must split, whether or not that is
        significant.
    weight_type : {"auto", "frequency", "relative"}, default="auto"
        What `sample_weight` means. Frequency weights count repeated samples, and relative weights
        are scaled to a mean of 1. "auto" takes fractional weights as relative and whole weights
        with a mean up to 10 as frequencies, and refuses larger whole weights as ambiguous.
    statistic : {"auto", "pearson", "likelihood_ratio", "ordinal"}, default="auto"
        The test. "ordinal" tests whether groups lie higher or lower among ordered classes, by
        Goodman's row effects model. "auto" is that if y is an ordered categorical, and otherwise
        Pearson's chi-squared.
    costs : dict, default=None
        Misclassification costs, as `{(true class, predicted class): cost}`. Other errors cost 1. A
        leaf predicts the class of least expected cost. The tree and its probabilities do not
        change.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The class labels, sorted.
    n_classes_ : int
        The number of classes.
    feature_importances_ : ndarray of shape (n_features,)
        Each feature's fraction of the total decrease in Gini impurity.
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
    CHAIDRegressor : A regression tree whose splits are chosen by F tests.
    DecisionTreeClassifier : A CART tree for classification.
    bosket.plot.gains : Draws the gains chart.

    References
    ----------
    Kass, G. V. (1980). An exploratory technique for investigating large quantities of categorical
    data. Applied Statistics, 29(2).

    Biggs, D., de Ville, B. and Suen, E. (1991). A method of choosing multiway partitions for
    classification and decision trees. Journal of Applied Statistics, 18(1).

    Examples
    --------
    >>> X = [["north"], ["south"], ["west"]] * 100
    >>> CHAIDClassifier().fit(X, ["buys", "leaves", "buys"] * 100).rules()
    leaf  prediction  size  support  confidence  rule
       1  buys         200   0.6667           1  x0 in {north, west}
       2  leaves       100   0.3333           1  x0 = south
    """

    _: KW_ONLY
    statistic: Annotated[Literal["auto", "pearson", "likelihood_ratio", "ordinal"], CHOICE] = "auto"
    costs: Annotated[dict[tuple[Any, Any], float] | None, COSTS] = None

    classes_: NDArray[Any] = learnt()
    n_classes_: int = learnt()


class CHAIDRegressor(CHAID, Regressor):
    """CHAID for a numeric target, with the F test of equal means.

    At each node, the categories of a feature are merged if their means do not differ significantly:
    any two of a nominal feature, and adjacent ones of an ordinal or numeric feature. Missing values
    form a category that may join any group. The feature whose groups have the smallest
    Bonferroni-adjusted p-value, the first on ties, gets a branch for each group. A value that no
    group holds takes the largest branch. Samples that lack the target, or every feature, are left
    out.

    Parameters
    ----------
    max_depth : int or None, default=3
        The maximum depth of the tree. None sets no limit. Lower values reduce overfitting.
    categorical_features : list of str, int or bool, default=None
        Further features to treat as nominal, such as integer codes, given by name, by index or as a
        mask. Strings, booleans and categorical dtypes are always categorical.
    handle_unknown : {"auto", "missing"}, default="auto"
        A category that was not seen in training is treated as a missing value. With "auto", a batch
        of 20 samples or more is an error if 90% of a feature's values in it are unseen.
    n_jobs : int, default=None
        The number of threads. None uses all cores.
    alpha_merge : float, default=0.05
        Two groups of categories are merged if their test has a p-value above this.
    alpha_split : float, default=0.05
        The largest adjusted p-value at which a node is split. Lower values give smaller trees.
    min_samples_split : float, default=100
        A node with fewer samples, or less weight, is a leaf.
    min_samples_leaf : float, default=50
        A group with fewer samples, or less weight, is merged with the most similar one.
    exhaustive : bool, default=False
        Whether to use exhaustive CHAID, which merges down to two groups and keeps the most
        significant grouping on the way.
    n_bins : int, default=10
        Each numeric feature is cut once into this many bins of about equal size.
    first_split : str or int, default=None
        The name or index of a feature on which the root must split, whether or not that is
        significant.
    weight_type : {"auto", "frequency", "relative"}, default="auto"
        What `sample_weight` means. Frequency weights count repeated samples, and relative weights
        are scaled to a mean of 1. "auto" takes fractional weights as relative and whole weights
        with a mean up to 10 as frequencies, and refuses larger whole weights as ambiguous.

    Attributes
    ----------
    feature_importances_ : ndarray of shape (n_features,)
        Each feature's fraction of the explained variance.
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
    CHAIDClassifier : A tree whose splits are chosen by chi-squared tests.
    DecisionTreeRegressor : A CART tree for regression.

    References
    ----------
    Kass, G. V. (1980). An exploratory technique for investigating large quantities of categorical
    data. Applied Statistics, 29(2).

    Biggs, D., de Ville, B. and Suen, E. (1991). A method of choosing multiway partitions for
    classification and decision trees. Journal of Applied Statistics, 18(1).

    Examples
    --------
    >>> X = [["north"], ["south"], ["west"]] * 100
    >>> CHAIDRegressor().fit(X, [10, 30, 10] * 100).predict([["west"], ["south"]]).tolist()
    [10.0, 30.0]
    """
