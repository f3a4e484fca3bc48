"""The shell of every single tree: fitting, walking and reading."""

import copy
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, replace
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from sklearn.utils import Tags

from bosket._data import CATEGORICAL_FEATURES, are_whole, plain_labels, read_request
from bosket._estimator import Estimator, fits, needs_fit, parameters
from bosket._parameters import CHOICE, N_JOBS, NONE, integer
from bosket._state import learnt
from bosket._table import Table
from bosket._typing import Data, Floats, HandleUnknown, Integers, RandomStateLike, Rows
from bosket.tree import _exports, _flat, _gains, _risk
from bosket.tree._costs import costs_of
from bosket.tree._cuts import with_short_cuts
from bosket.tree._decisions import ROUNDING
from bosket.tree._engines import Predictor, Settings, TreeEngine
from bosket.tree._flat import FlatTree
from bosket.tree._outline import Outline
from bosket.tree._sum import Term, TreeSum
from bosket.tree._supervised import for_tables
from bosket.tree._training import Reader, Training, classes_of

MAX_DEPTH = NONE | integer(1)


@parameters
class Tree(Estimator):
    """A method supplies the settings for its engine, and names the statistics that it records."""

    _: KW_ONLY
    max_depth: Annotated[int | None, MAX_DEPTH] = None
    categorical_features: Annotated[Data | None, CATEGORICAL_FEATURES] = None
    handle_unknown: Annotated[HandleUnknown, CHOICE] = "auto"
    n_jobs: Annotated[int | None, N_JOBS] = None

    _engine: ClassVar[TreeEngine[Any]]  # for the subclass's kind of settings
    _bins_numbers: ClassVar[bool] = False
    _takes_sparse: ClassVar[bool] = False
    _takes_several_outputs: ClassVar[bool] = False
    _drops_unlabelled_rows: ClassVar[bool] = True
    _tie_slack: ClassVar[float] = ROUNDING

    tree_: FlatTree = learnt()

    @fits
    def fit(self, X: Data, y: Data, sample_weight: Data | None = None) -> Self:
        """Grow the tree.

        Parameters
        ----------
        X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
            The samples. Features may be numeric or categorical, and may have missing values. ID3,
            C4.5 and CHAID take no sparse matrix.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            The class labels or numeric targets. Only CART takes several outputs.
        sample_weight : array-like of shape (n_samples,), default=None
            Non-negative weights. A sample of whole weight w counts as w copies of itself, unless
            `weight_type` says otherwise.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        return self._grow(*self._problem(X, y, sample_weight), self._key())

    @needs_fit
    def apply(self, X: Data) -> Integers:
        """Find the leaf that each sample reaches.

        In C4.5, a sample with a missing value follows the largest branch.

        Parameters
        ----------
        X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
            The samples. The columns of a data frame are matched by name.

        Returns
        -------
        leaves : ndarray of shape (n_samples,)
            The node index of each leaf. Nodes are numbered breadth-first.
        """
        return self._predictor().leaves(self._reader.rows(X))[:, 0].astype(np.intp)

    @needs_fit
    def decision_path(self, X: Data) -> Any:
        """Find the nodes on each sample's path from the root to its leaf.

        Parameters
        ----------
        X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
            The samples. The columns of a data frame are matched by name.

        Returns
        -------
        indicator : scipy.sparse.csr_matrix of shape (n_samples, n_nodes)
            Nonzero where a sample passes through a node.
        """
        return self._predictor().paths(self._reader.rows(X))

    @needs_fit
    def get_n_leaves(self) -> int:
        """Count the leaves.

        Returns
        -------
        n_leaves : int
            The number of leaves, empty ones included.
        """
        return int(np.sum(self.tree_["nodes"]["column"] < 0))

    @needs_fit
    def get_depth(self) -> int:
        """Find the depth of the tree.

        Returns
        -------
        depth : int
            The largest number of splits on a path from the root to a leaf.
        """
        return _flat.depth(self.tree_)

    @property
    @needs_fit
    def feature_importances_(self) -> Floats:
        return _flat.importances(self.tree_, self._impurity_decreases(), self.n_features_in_)

    @needs_fit
    def to_text(
        self, max_depth: int | None = None, *, feature_names: Sequence[str] | None = None
    ) -> str:
        """Write the tree as text, in the layout of Weka's J48.

        Parameters
        ----------
        max_depth : int, default=None
            The deepest level to show. None shows all.
        feature_names : list of str, default=None
            Names to use for the features. None uses those seen in `fit`.

        Returns
        -------
        text : str
            One line for each branch. A leaf shows its prediction and (its size/its errors).
        """
        return _exports.to_text(self._outline(feature_names), max_depth)

    @needs_fit
    def to_dot(
        self, max_depth: int | None = None, *, feature_names: Sequence[str] | None = None
    ) -> str:
        """Write the tree in Graphviz's DOT language. `bosket.plot.tree` draws it without Graphviz.

        Parameters
        ----------
        max_depth : int, default=None
            The deepest level to show. None shows all.
        feature_names : list of str, default=None
            Names to use for the features. None uses those seen in `fit`.

        Returns
        -------
        dot : str
            The source of the graph.
        """
        return _exports.to_dot(self._outline(feature_names), max_depth)

    @needs_fit
    def to_dict(self, *, feature_names: Sequence[str] | None = None) -> dict[str, Any]:
        """Convert the tree to nested dicts and lists.

        Parameters
        ----------
        feature_names : list of str, default=None
            Names to use for the features. None uses those seen in `fit`.

        Returns
        -------
        root : dict
            Each node has `node`, `size`, `prediction` and, for a classifier, `counts`. An inner
            node also has `column`, the statistics of its split and `children`, each of which has
            its `condition`.
        """
        return _exports.to_dict(self._outline(feature_names), self._split_statistics())

    @needs_fit
    def rules(self, *, feature_names: Sequence[str] | None = None) -> Table:
        """List one decision rule for each leaf, with the conditions on each feature merged.

        Parameters
        ----------
        feature_names : list of str, default=None
            Names to use for the features. None uses those seen in `fit`.

        Returns
        -------
        rules : Table
            Each `leaf` with its `prediction`, `size`, `support` (its fraction of the training
            samples) and `rule`. A classifier's also has `confidence`, the fraction of those that it
            predicts correctly.
        """
        return _exports.rules(self._outline(feature_names))

    @needs_fit
    def gains(
        self,
        X: Data | None = None,
        y: Data | None = None,
        sample_weight: Data | None = None,
        *,
        target: Any = None,
        output: int = 0,
    ) -> Table:
        """Compute the gains table: the leaves from the highest response to the lowest.

        The response is the proportion of the class `target`, or a regressor's mean.

        Parameters
        ----------
        X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features), default=None
            Samples on which to measure the response, such as a test set. The leaves keep their
            order from training. None uses the training statistics.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs), default=None
            Their true targets. Give both X and y, or neither.
        sample_weight : array-like of shape (n_samples,), default=None
            Non-negative weights. None gives every sample a weight of 1.
        target : label, default=None
            The class of interest. None is the last, in the order of y's categories if it had some.
        output : int, default=0
            The index of the output, if the model has several.

        Returns
        -------
        gains : Table
            Each `leaf` with its `size`, `response`, `lift` and `rule`, and the cumulative size,
            response, gain and lift. Lift and gain are left out if a response is negative.
        """
        return _gains.gains(self, X, y, sample_weight, target, output)

    @needs_fit
    def risk(
        self,
        X: Data,
        y: Data,
        sample_weight: Data | None = None,
        *,
        cv: Any = None,
        output: int = 0,
        random_state: RandomStateLike = 0,
        **fit_params: Any,
    ) -> _risk.Risk:
        """Estimate the misclassification rate, or the mean squared error, with its standard error.

        With CHAID's `costs`, the risk is the mean cost of a sample. On the training data the
        estimate is too low, so pass `cv` or a test set.

        Parameters
        ----------
        X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
            The samples. The columns of a data frame are matched by name.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            The true targets.
        sample_weight : array-like of shape (n_samples,), default=None
            Non-negative weights. None gives every sample a weight of 1.
        cv : int or cross-validation splitter, default=None
            The number of stratified folds, or one of scikit-learn's splitters. For each fold, a
            tree with the same parameters is grown on the others. None evaluates this tree alone.
        output : int, default=0
            The index of the output, if the model has several.
        random_state : int or RandomState, default=0
            Seeds the assignment to folds.
        **fit_params : dict
            Further arguments of `fit`, for the trees of the folds.

        Returns
        -------
        risk : Risk
            It has `risk`, `standard_error`, `table` and the confusion matrix `classification`.
        """
        return _risk.risk(self, X, y, sample_weight, cv, output, random_state, fit_params)

    def _outline(self, feature_names: Sequence[str] | None = None) -> Outline:
        weights, values = _flat.node_weights(self.tree_), _flat.node_values(self.tree_)
        classes = [*map(plain_labels, classes_of(self))]
        order = vars(self).get("_class_order_")
        return Outline(
            self.tree_,
            weights,
            values,
            self._schema_.named(feature_names),
            classes,
            self._tie_slack,
            order,
            costs_of(self),
        )

    def _term(self) -> Term:
        return Term(self._outline(), self._case_weights(), self._impurities())

    def _sum(self) -> TreeSum:
        return TreeSum([self._term()], np.ones(1), self._engine)

    def __sklearn_tags__(self) -> Tags:
        tags, several = super().__sklearn_tags__(), self._takes_several_outputs
        return for_tables(tags, sparse=self._takes_sparse, several_outputs=several)

    @property
    def _reader(self) -> Reader:
        return Reader(
            self,
            self.categorical_features,
            self._must_know,
            self._takes_sparse,
            self._takes_several_outputs,
            self._drops_unlabelled_rows,
            vars(self).get("weight_type"),
            monotonic_cst=vars(self).get("monotonic_cst"),
        )

    def _must_know(self, at: int) -> bool:
        return self.handle_unknown != "missing" and at in self.tree_["nodes"]["column"]

    def _problem(
        self, X: Data, y: Data, sample_weight: Data | None
    ) -> tuple[Training, Floats | None, Settings]:
        training, weights = self._reader.training(X, y, sample_weight)
        weights = self._weigh(training, weights)
        training = replace(training, has_frequencies=weights is not None and are_whole(weights))
        return training, weights, self._settings(training, len(training.schema.usable))

    def _grow(
        self, training: Training, weights: Floats | None, settings: Settings, key: int
    ) -> Self:
        self.tree_ = training.placed(self._engine.grow(training.predictors, weights, key, settings))
        if self._bins_numbers:
            self.tree_ = with_short_cuts(self.tree_, training, weights)
        self._schema_ = training.schema.keeping_levels_of(_flat.tested_columns(self.tree_))
        return self

    def _predictor(self) -> Predictor:
        return self._native(lambda: self._engine.predictor([self.tree_], self.n_features_in_))

    def _answers(self, rows: Rows) -> Floats:
        return self._predictor().sum_answers(rows, None, None, [], 0)

    def _answers_at_once(self, X: Data) -> Floats | None:
        predictor: Predictor | None = self._at_hand()
        if predictor is None or (rows := read_request(X, self._schema_)) is None:
            return None
        return predictor.mean_of_few(rows)

    def _without_unused_text(self) -> Self:
        bare = copy.copy(self)
        if hasattr(self, "tree_"):
            bare._schema_ = self._schema_.keeping_levels_of(_flat.tested_columns(self.tree_))
        return bare

    def _check_state(self) -> None:
        if hasattr(self, "tree_"):
            with self._job():
                self._engine.predictor([self.tree_], self.n_features_in_)

    # What a method supplies.

    @property
    def _impurity(self) -> str:
        """The measure behind `feature_importances_`."""
        return "entropy"

    def _impurities(self) -> Floats:
        """Of each node, as the mean over the outputs."""
        if classes_of(self):
            return _flat.impurities(self.tree_, self._impurity, self.n_outputs_)
        return _flat.explained_variances(self.tree_, self._impurity_decreases())

    def _impurity_decreases(self) -> Floats:
        return self._predictor().impurity_decreases(self._impurity)

    @abstractmethod
    def _settings(self, training: Training, n_columns: int) -> Settings:
        """For a tree that sees so many of the columns."""

    @abstractmethod
    def _split_statistics(self) -> Mapping[str, Any]:
        """Arrays with an entry for each node."""

    def _weigh(self, training: Training, weights: Floats | None) -> Floats | None:
        return weights

    def _case_weights(self) -> Floats:
        """For each node, the weight by which its values were formed."""
        return _flat.node_weights(self.tree_)

    def _key(self) -> int:
        return 0

    @property
    def _depth_limit(self) -> int:
        return -1 if self.max_depth is None else self.max_depth
