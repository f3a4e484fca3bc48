"""What forests and bagging share: members fitted on drawn rows, and the rows left out of a bag."""

import zlib
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any, ClassVar, Self, TypedDict

import numpy as np

from bosket import _core
from bosket._data import Target
from bosket._estimator import continues_fit, needs_fit
from bosket._memory import require_memory
from bosket._parameters import BOOLEAN, NONE, VERBOSE, Rule, integer, one_of, real
from bosket._random import draw_seed
from bosket._table import Table
from bosket._typing import Data, Floats, Integers, Rows, is_sparse
from bosket._warn import warn
from bosket.ensemble._ensemble import Ensemble, shuffled, take
from bosket.tree._flat import EVERY_BRANCH, FlatTree
from bosket.tree._supervised import Training, native_rows

VOTING = one_of("soft", "hard")


class Draw(TypedDict):
    """How the rows of some members were drawn. A warm start adds another."""

    members: list[int]
    checksum: int  # of the training set
    bags: dict[str, Any]  # the arguments of the core's Bags


def _checksum(rows: Rows, target: Target) -> int:
    """Of the target and, where X is numbers, of a sample of it."""
    checksum = zlib.crc32(target.values.data)
    if not (isinstance(rows, np.ndarray) or is_sparse(rows)) or rows.dtype.kind not in "iuf":
        return checksum
    sample = rows[:: rows.shape[0] // 200 + 1, :1000]
    sample = np.asarray(sample.toarray() if is_sparse(sample) else sample, np.float64)
    return zlib.crc32(np.nan_to_num(sample + 0.0).tobytes(), checksum)


class Bagged(Ensemble):
    _rules: ClassVar[Mapping[str, Rule]] = {
        **Ensemble._rules,
        "bootstrap": BOOLEAN,
        "max_samples": NONE | integer(1) | real(0, ends="()"),
        "warm_start": BOOLEAN,
        "verbose": VERBOSE,
    }
    _Bags: ClassVar[Any] = _core.Bags

    bootstrap: bool
    max_samples: float | None
    oob_score: Any
    warm_start: bool
    verbose: int
    _draws_: list[Draw]

    @continues_fit
    def fit(self, X: Data, y: Data, sample_weight: Data | None = None) -> Self:
        """Fit the members. Rows are drawn in proportion to their weights."""
        if self.oob_score and not self.bootstrap:
            raise ValueError("oob_score needs bootstrap=True, which leaves rows out of each bag.")
        if self.warm_start and hasattr(self, "estimators_"):
            training, weights = self._resume(X, y, sample_weight)
            key = self._draws_[0]["bags"]["key"]
        else:
            self.estimators_, self._draws_ = [], []
            self._start()
            training, weights = self._read_training(X, y, sample_weight)
            key = draw_seed(self.random_state)

        if members := list(range(len(self.estimators_), self.n_estimators)):
            bags = {"key": key, "rows": training.size, **self._plan(training, weights)}
            draw = Draw(
                members=members, checksum=_checksum(training.rows, training.target), bags=bags
            )
            self._draws_ = [*self._draws_, draw]
            self.estimators_ = self.estimators_ + self._fit_members(training, draw)
        for name in ("oob_score_", "oob_prediction_", "oob_decision_function_"):
            if hasattr(self, name):
                delattr(self, name)
        if self.oob_score:
            self._score_out_of_bag(training)
        if self.verbose:
            print(f"Fitted {len(members)} estimators on {training.size:,} rows.")
        return self

    @property
    @needs_fit
    def estimators_samples_(self) -> list[Integers]:
        self._require_fitted_members("estimators_samples_")
        return [
            self._Bags(**draw["bags"]).rows_of(at)
            for draw in self._draws_
            for at in draw["members"]
        ]

    @needs_fit
    def importances(self, X: Data, y: Data) -> Table:
        """Out-of-bag permutation importance (Breiman 2001), from the highest to the lowest.

        `importance` is how much a member's error rate or squared error, on the rows that it has not
        seen, rises when the column is shuffled among them: the mean over the members, with its
        `standard_error`. X and y must be the training data, in their order. Rows of any positive
        weight count equally.
        """
        rows = self._read(X, for_thresholds=False)
        target = self._read_truth(y, rows.shape[0])
        self._require_training_rows(rows, target, "importances")
        rises = np.vstack([self._rises(rows, target, draw) for draw in self._draws_])
        rises = rises[~np.isnan(rises[:, 0])]
        if len(rises) < 2:
            raise ValueError(
                "importances needs two members with rows out of the bag. Use bootstrap=True."
            )
        means, errors = rises.mean(axis=0), rises.std(axis=0, ddof=1) / np.sqrt(len(rises))
        order = np.argsort(-means, kind="stable")
        names = [self._schema_[at]["title"] for at in order]
        return Table({"column": names, "importance": means[order], "standard_error": errors[order]})

    # What forests and bagging supply.

    def _plan(self, training: Training, weights: Floats | None) -> dict[str, Any]:
        """The draws, replace and weights of the bags."""
        return {
            "draws": self._draw_count(training.size, weights),
            "replace": bool(self.bootstrap),
            "weights": None if weights is None else weights.copy(),
        }

    @abstractmethod
    def _fit_members(self, training: Training, draw: Draw) -> list[Any]: ...

    @property
    def _votes(self) -> bool:
        return False

    # Fitting.

    def _resume(
        self, X: Data, y: Data, sample_weight: Data | None
    ) -> tuple[Training, Floats | None]:
        """The training set of a warm start, read as the first was."""
        self._require_fitted_members("warm_start")
        if self.n_estimators < len(self.estimators_):
            raise ValueError(
                f"n_estimators must be at least the {len(self.estimators_)} that warm_start keeps."
            )
        if self.n_estimators == len(self.estimators_):
            warn("warm_start fits no new trees unless n_estimators grows.")
        had_own_trees = self._has_own_trees
        self._start()
        if self._has_own_trees != had_own_trees:
            raise ValueError("warm_start needs the same kind of estimator as before.")
        rows = self._read(X, for_thresholds=False)
        target = self._read_truth(y, rows.shape[0])
        same = all(map(np.array_equal, target.classes, self._classes))
        if not same or target.values.shape[1] != self.n_outputs_:
            raise ValueError("warm_start needs a y with the same outputs and classes as before.")
        return Training(rows, self._schema_, target), self._read_weights(sample_weight, target)

    def _draw_count(self, n_rows: int, weights: Floats | None) -> int:
        if self.max_samples is None or isinstance(self.max_samples, Integral):
            count = int(self.max_samples or n_rows)
            if (
                self._weight_type
                and weights is not None
                and self.bootstrap
                and not self.max_samples
            ):
                count = max(count, round(weights.sum()))
        else:
            count = max(int(self.max_samples * (n_rows if weights is None else weights.sum())), 1)
            if count < max(10, n_rows ** (1 / 3)) and weights is not None:
                message = (
                    f"max_samples is a share of the total weight, and draws only {count} rows."
                )
                warn(f"{message} Give a number of rows.")
        if count > n_rows and not self.bootstrap:
            raise ValueError(
                f"max_samples asks for {count:,} of {n_rows:,} rows without replacement."
            )
        require_memory(4.0 * count, f"Drawing {count:,} rows", "Lower max_samples.")
        return count

    def _grow(
        self,
        training: Training,
        draw: Draw,
        columns: Integers | None = None,
        factors: Floats | None = None,
        *,
        balance: bool = False,
    ) -> list[FlatTree]:
        """A tree for each member, on its `columns`, with its rows' weights times `factors`."""
        n_columns = len(training.schema) if columns is None else columns.shape[1]
        with training.naming_overgrowth():
            return _core.Bags(**draw["bags"]).grow(
                self.estimator_._learner(training, n_columns),
                training.ranked,
                training.target.values,
                training.target.width,
                first_member=draw["members"][0],
                members=len(draw["members"]),
                columns=np.empty(0, np.int32) if columns is None else columns,
                factors=factors,
                balance=balance,
            )

    def _answers(self, rows: Rows) -> Floats:
        return self._sum_answers(rows, votes=self._votes) / len(self.estimators_)

    # Out of the bag.

    def _require_training_rows(self, rows: Rows, target: Target, purpose: str) -> None:
        self._require_fitted_members(purpose)
        if any(draw["checksum"] != _checksum(rows, target) for draw in self._draws_):
            raise ValueError(
                f"{purpose} needs the X and y that all members were fitted on, in the same order."
            )
        bags = self._draws_[0]["bags"]
        if bags["weights"] is None or not self.bootstrap or not target.classes:
            return
        chances = np.exp(-bags["draws"] * bags["weights"] / bags["weights"].sum())
        codes = target.values[:, 0]
        if (np.bincount(codes, chances) < 0.01 * np.bincount(codes)).any():
            warn(
                f"The weights put the rows of a class in nearly every bag, so {purpose} is blind "
                'to it. Use class_weight="balanced_subsample", or a lower max_samples.'
            )

    def _require_fitted_members(self, purpose: str) -> None:
        if not self._draws_:
            raise ValueError(f"{purpose} needs the bags, which a fit on Dask does not keep.")
        if self._draws_[-1]["members"][-1] != len(self.estimators_) - 1:
            raise ValueError(
                f"{purpose} needs estimators_ as it was fitted, with no member dropped."
            )

    def _left_out(self, draw: Draw, member: int) -> Integers:
        drawn = self._Bags(**draw["bags"]).rows_of(member)
        return np.flatnonzero(np.bincount(drawn, minlength=draw["bags"]["rows"]) == 0)

    def _score_out_of_bag(self, training: Training) -> None:
        target = training.target
        self._require_training_rows(training.rows, target, "oob_score")
        sums, counts = np.zeros((training.size, target.width)), np.zeros(training.size)
        for draw in self._draws_:
            for member in draw["members"]:
                if len(chosen := self._left_out(draw, member)):
                    sums[chosen] += self._sum_answers(
                        training.rows, votes=self._votes, members=[member], chosen=chosen
                    )
                    counts[chosen] += 1
        if not (scored := counts > 0).all():
            message = f"{np.sum(~scored)} rows are in every bag, and have no out-of-bag prediction."
            warn(f"{message} Raise n_estimators.")
        answers = sums / np.where(scored, counts, np.nan)[:, None]

        if (weights := self._draws_[0]["bags"]["weights"]) is not None:
            scored &= weights > 0
        predicted = self._decide(np.nan_to_num(answers))
        if not scored.any():
            self.oob_score_ = np.nan
        elif callable(self.oob_score):
            truth = np.column_stack([target.labels(at) for at in range(self.n_outputs_)])
            self.oob_score_ = self.oob_score(
                truth.reshape(predicted.shape)[scored], predicted[scored]
            )
        else:
            self.oob_score_ = target.score(predicted, scored * 1.0)
        if not target.classes:
            self.oob_prediction_ = self._decide(answers)
        else:
            shares = np.split(answers, np.cumsum([*map(len, target.classes)])[:-1], axis=1)
            alike = len({each.shape for each in shares}) == 1
            self.oob_decision_function_ = (
                answers if len(shares) == 1 else np.stack(shares, -1) if alike else shares
            )

    def _rises(self, rows: Rows, target: Target, draw: Draw) -> Floats:
        """Members by columns: the rise in loss when the column is shuffled."""
        members = [self.estimators_[at] for at in draw["members"]]
        if not self._has_own_trees or any(
            EVERY_BRANCH in each.tree_["missing"] for each in members
        ):
            return self._rises_by_predicting(rows, target, draw)
        return _core.Bags(**draw["bags"]).permutation_losses(
            self._predictor_of(draw["members"]),
            draw["members"][0],
            native_rows(rows),
            target.values,
            [*map(len, target.classes)],
            self.estimator_._tie_slack,
        )

    def _rises_by_predicting(self, rows: Rows, target: Target, draw: Draw) -> Floats:
        def loss(member: Sequence[int], X: Rows, truth: Any) -> float:
            answers = self._sum_answers(X, votes=bool(target.classes), members=member)
            if target.classes:
                return float(1 - np.take_along_axis(answers, truth, axis=1).mean())
            return float(np.mean((answers - truth) ** 2))

        rises = np.full((len(draw["members"]), self.n_features_in_), np.nan)
        for rise, member in zip(rises, draw["members"], strict=True):
            chosen = self._left_out(draw, member)
            if (weights := draw["bags"]["weights"]) is not None:
                chosen = chosen[weights[chosen] > 0]
            if len(chosen) < 2:
                continue
            X, truth = take(rows, chosen), target.values[chosen]
            donors = self._Bags(**draw["bags"]).shuffle(member, len(chosen))
            rise[:], before = 0, loss([member], X, truth)
            for at in self._columns_read_by(member).tolist():
                rise[at] = loss([member], shuffled(X, at, donors), truth) - before
        return rises
