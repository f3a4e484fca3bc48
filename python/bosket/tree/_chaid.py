from collections.abc import Mapping
from dataclasses import KW_ONLY
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import Tags

from bosket._data import WEIGHT_TYPE, positions_of, read_weights
from bosket._estimator import fits, parameters
from bosket._parameters import BOOLEAN, NONE, instance, integer, one_of, real
from bosket._state import learnt
from bosket._typing import Data, Floats
from bosket.tree._costs import COSTS, costs_of
from bosket.tree._engines import Chaid, CoreTrees, TreeEngine
from bosket.tree._supervised import Classifier, Regressor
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
    weight_type: Annotated[str, WEIGHT_TYPE] = "auto"

    _engine: ClassVar[TreeEngine[Chaid]] = CoreTrees()
    _bins_numbers: ClassVar[bool] = True

    @fits
    def fit(
        self, X: Data, y: Data, sample_weight: Data | None = None, case_weight: Data | None = None
    ) -> Self:
        """Grow the tree.

        `weight_type` says what `sample_weight` means. `case_weight` is SPSS's: it weighs the class
        shares, means and tests, leaves sizes and degrees of freedom alone, and has no scale.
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
                    f"Column {training.schema.names[at]!r} has {count:,} levels, and CHAID takes "
                    f"at most {MOST_LEVELS:,}. Drop it, or pool its rare levels."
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
    """Chi-squared automatic interaction detection (Kass 1980), with SPSS's method and defaults.

    At each node, the categories of each column that the classes do not tell apart are merged: any
    two of a nominal column, and neighbours of an ordinal or numeric one. Missing is a category that
    may join any group. The column whose groups have the smallest Bonferroni-adjusted p-value, the
    first on ties, gets a branch for each. A value that no group holds takes the largest branch.
    Rows that lack the class, or every predictor, are left out.

    Parameters
    ----------
    alpha_merge : float, default=0.05
        Two groups of categories are joined if their test has a larger p-value.
    alpha_split : float, default=0.05
        The largest adjusted p-value at which a node is split.
    max_depth : int or None, default=3
    min_samples_split : float, default=100
        A node with fewer rows, or less weight, is a leaf.
    min_samples_leaf : float, default=50
        A smaller group is joined to the one most like it.
    exhaustive : bool, default=False
        Merge down to two groups and keep the most significant grouping met on the way (Biggs, de
        Ville and Suen 1991).
    n_bins : int, default=10
        Numeric columns are cut once into this many bins of about equal size.
    first_split : name or position of a column, default=None
        The root splits on this column, whether or not that is significant.
    statistic : {"auto", "pearson", "likelihood_ratio", "ordinal"}, default="auto"
        "ordinal" tests whether groups lie higher or lower among ordered classes, by Goodman's row
        effects model. "auto" is that if y is an ordered categorical, and Pearson's otherwise.
    costs : dict, default=None
        From (true class, predicted class) to the cost of that prediction. Other errors cost 1. A
        leaf predicts the class of least expected cost; the tree and its probabilities stay.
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
        Each column's share of the decrease of Gini's index.
    n_missing_targets_ : int
        The rows that were left out for lack of a target.
    tree_ : dict of ndarray
        The nodes as flat arrays. `to_dict()` is easier to read.
    schema_ : list of dict
        The name, kind and levels of each column.

    Examples
    --------
    >>> X = [["north"], ["south"], ["west"]] * 100
    >>> CHAIDClassifier().fit(X, ["buys", "leaves", "buys"] * 100).rules()
    leaf  prediction  size  support  confidence  rule
       1  buys         200   0.6667           1  x0 in {north, west}
       2  leaves       100   0.3333           1  x0 = south
    """

    _: KW_ONLY
    statistic: Annotated[str, one_of("auto", "pearson", "likelihood_ratio", "ordinal")] = "auto"
    costs: Annotated[dict[tuple[Any, Any], float] | None, COSTS] = None

    classes_: NDArray[Any] = learnt()
    n_classes_: int = learnt()


class CHAIDRegressor(CHAID, Regressor):
    """CHAID for a numeric target: as `CHAIDClassifier`, with the F test of equal means.

    Parameters
    ----------
    alpha_merge : float, default=0.05
        Two groups of categories are joined if their test has a larger p-value.
    alpha_split : float, default=0.05
        The largest adjusted p-value at which a node is split.
    max_depth : int or None, default=3
    min_samples_split : float, default=100
        A node with fewer rows, or less weight, is a leaf.
    min_samples_leaf : float, default=50
        A smaller group is joined to the one most like it.
    exhaustive : bool, default=False
        Merge down to two groups and keep the most significant grouping met on the way (Biggs, de
        Ville and Suen 1991).
    n_bins : int, default=10
        Numeric columns are cut once into this many bins of about equal size.
    first_split : name or position of a column, default=None
        The root splits on this column, whether or not that is significant.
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
    feature_importances_ : ndarray of shape (n_features,)
        Each column's share of the variance explained.
    n_missing_targets_ : int
        The rows that were left out for lack of a target.
    tree_ : dict of ndarray
        The nodes as flat arrays. `to_dict()` is easier to read.
    schema_ : list of dict
        The name, kind and levels of each column.

    Examples
    --------
    >>> X = [["north"], ["south"], ["west"]] * 100
    >>> CHAIDRegressor().fit(X, [10, 30, 10] * 100).predict([["west"], ["south"]]).tolist()
    [10.0, 30.0]
    """
