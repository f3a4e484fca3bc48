from dataclasses import KW_ONLY
from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import Tags

from bosket._bases import TransformerMixin
from bosket._data import (
    CATEGORICAL_FEATURES,
    Column,
    Schema,
    read_like,
    read_table,
    record,
    tick_boxes,
)
from bosket._estimator import Estimator, fits, needs_fit, parameters
from bosket._memory import require_memory
from bosket._parameters import BOOLEAN, CHOICE, NONE
from bosket._state import learnt
from bosket._table import Table
from bosket._typing import Data, Floats, HandleUnknown, Reals
from bosket.prepare._columns import (
    FEW_VALUES,
    MOST_LEVELS,
    Treatment,
    logarithm,
    plain,
    role_of,
    treat_levels,
    treat_numbers,
    treat_ticks,
    without_rare_levels,
)
from bosket.prepare._local import local_spreads

_LEFT_OUT = {"identifier": "an identifier", "constant": "constant", "empty": "empty"}
_SCALES = {
    "standard": "standardised",
    "range": "scaled by range",
    "local": "scaled by local spread",
}
_LOCAL_ROWS, _LEAST_LOCAL_ROWS = 1000, 20
# A change of unit moves the last bits of a scaled value, and those would settle ties.
_DECIMALS = 11


@parameters
class Prepare(TransformerMixin, Estimator):
    """Turn a raw table into numeric features that suit clustering.

    It drops identifiers and constant features, converts dates and times to numbers and ordered
    categories to ranks, log-transforms long tails, scales, one-hot encodes nominal features, and
    imputes missing values by the mean. With scaling, the result does not depend on a feature's
    unit. Print the fitted transformer to see what it did.

    An identifier is text with a different value in nearly every sample, or whole numbers that are
    named like "id" or that never repeat where measurements in their range would.

    Parameters
    ----------
    scale : {"standard", "range", "local"} or None, default="standard"
        Centre each feature, and divide it by its standard deviation, by its range, or by its spread
        among near neighbours, which makes clusters rounder. Two categories, or the values of a
        binary feature, end up `sqrt(2)` apart however rare they are; with "range", 1 apart. None
        does not scale.
    log : bool, default=True
        Whether a feature with a skewness above 1.5 becomes `log(1 + (x - min) / c)`, where c is the
        first decile of the positive values of `x - min`.
    encode : bool, default=True
        Whether to one-hot encode the 50 most frequent categories of a feature, and to impute
        missing values. Rarer categories count as missing, as do texts that occur once among 50
        samples or more. With False, categories become integer codes and missing values NaN.
    categorical_features : list of str, int or bool, default=None
        Further features to treat as nominal, such as integer codes, given by name, by index or as a
        mask. Strings, booleans and categorical dtypes are always categorical.
    handle_unknown : {"auto", "missing"}, default="auto"
        A category that was not seen in training is treated as a missing value. With "auto", a batch
        of 20 samples or more is an error if 90% of a feature's values in it are unseen.

    Attributes
    ----------
    summary_ : Table
        What was done to each feature.
    schema_ : list of dict
        The name, kind and categories of each feature.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those features, if X had names that are all strings.

    See Also
    --------
    Gower : A distance for mixed tables that needs no encoding.
    recommend : Chooses a method, a scaling and a number of clusters.

    References
    ----------
    Milligan, G. W. and Cooper, M. C. (1988). A study of standardization of variables in cluster
    analysis. Journal of Classification, 5(2).

    Examples
    --------
    >>> table = {"id": [7, 8, 9], "age": [30, None, 50], "plan": ["pro", "free", "pro"]}
    >>> print(Prepare().fit(table))
    column  treatment
    id      left out: an identifier
    age     standardised, missing values imputed
    plan    2 categories encoded
    """

    scale: Annotated[Literal["standard", "range", "local"] | None, NONE] = "standard"
    _: KW_ONLY
    log: Annotated[bool, BOOLEAN] = True
    encode: Annotated[bool, BOOLEAN] = True
    categorical_features: Annotated[Data | None, CATEGORICAL_FEATURES] = None
    handle_unknown: Annotated[HandleUnknown, CHOICE] = "auto"

    n_jobs = None

    _treatments: list[Treatment] = learnt()

    @fits
    def fit(self, X: Data, y: object = None) -> Self:
        """Decide how to treat each feature.

        Parameters
        ----------
        X : {array-like, data frame} of shape (n_samples, n_features)
            The samples. Features may be numeric or categorical, and may have missing values.
        y : ignored
            Accepted so that the estimator works in a pipeline.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        self._learn(*without_rare_levels(*read_table(X, self.categorical_features), self.encode))
        self._forget_rare_levels()
        return self

    @needs_fit
    def transform(self, X: Data) -> Floats:
        """Prepare the samples.

        Parameters
        ----------
        X : {array-like, data frame} of shape (n_samples, n_features)
            The samples. Features may be numeric or categorical, and may have missing values. The
            identifiers may be absent.

        Returns
        -------
        X_new : ndarray of shape (n_samples, n_features_out)
            The prepared features, in the order of `get_feature_names_out()`.
        """
        return self._apply(read_like(X, self._schema_, self, must_know=self._must_know))

    @needs_fit
    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Name the prepared features, such as "age", "log(spend)" and "plan=pro".

        Parameters
        ----------
        input_features : array-like of str, default=None
            The names of the input features. None uses those seen in `fit`.

        Returns
        -------
        names : ndarray of str
            One name for each column of `transform`.
        """
        names = []
        for at, treatment in self._kept.items():
            column = self._schema_[at]
            title = column["title"] if input_features is None else input_features[at]
            if self.encode and treatment["codes"]:
                names += [f"{title}={column['levels'][code]}" for code in treatment["codes"]]
            else:
                names.append(f"log({title})" if treatment["knee"] else title)
        return np.array(names, object)

    @property
    @needs_fit
    def summary_(self) -> Table:
        return Table(
            {
                "column": [column["title"] for column in self._schema_],
                "treatment": [*map(self._in_words, self._schema_, self._treatments)],
            }
        )

    def __str__(self) -> str:
        return repr(self.summary_ if "_schema_" in vars(self) else self)

    @property
    def _kept(self) -> dict[int, Treatment]:
        return {
            at: each for at, each in enumerate(self._treatments) if each["role"] not in _LEFT_OUT
        }

    def _learn(self, rows: Reals, schema: Schema) -> Self:
        ticks = tick_boxes(rows, schema)
        self._treatments = [
            self._treat(schema[at], rows[:, at], at in ticks) for at in range(len(schema))
        ]
        if not self._kept:
            raise ValueError(
                f"Every column of X is constant, empty or an identifier (n_samples={len(rows)}), "
                "so nothing is left to cluster."
            )
        if self.scale == "local" and len(rows) >= _LEAST_LOCAL_ROWS:
            self._scale_locally(rows)
        identifiers: dict[int, Column] = {
            at: {**schema[at], "kind": "identifier", "levels": []}
            for at, each in enumerate(self._treatments)
            if each["role"] == "identifier"
        }
        record(
            self,
            schema.without_levels_of(schema.levels - self._kept.keys()).describing(identifiers),
        )
        return self

    def _has_rare_levels(self, treatment: Treatment) -> bool:
        return self.encode and len(treatment["codes"]) == MOST_LEVELS

    def _forget_rare_levels(self) -> None:
        """They count as missing, and may be people's names, so no file should hold them."""
        shortened: dict[int, Column] = {}
        for at, treatment in self._kept.items():
            if self._has_rare_levels(treatment):
                column = self._schema_[at]
                levels = [column["levels"][code] for code in treatment["codes"]]
                shortened[at], treatment["codes"] = (
                    {**column, "levels": levels},
                    [*range(len(levels))],
                )
        record(self, self._schema_.describing(shortened))

    def _scale_locally(self, rows: Reals) -> None:
        """Near rows share the value of a column that has few, so that stays standardised."""
        some = rows[np.random.RandomState(0).permutation(len(rows))[:_LOCAL_ROWS]]
        scores = {
            at: np.nan_to_num(self._prepared(some[:, [at]], each))
            for at, each in self._kept.items()
            if each["role"] == "number"
        }
        scores = {at: own for at, own in scores.items() if len(np.unique(own)) > FEW_VALUES}
        if len(scores) > 1:
            spreads = local_spreads(np.hstack([*scores.values()])).tolist()
            for at, spread in zip(scores, spreads, strict=True):
                self._treatments[at]["spread"] *= spread

    def _changes_numbers(self, schema: Schema) -> bool:
        """Whether it takes a log, or leaves out an identifier that the reader would keep."""
        has_logs = any(each["knee"] for each in self._treatments)
        return has_logs or len(self._schema_.usable) < len(schema.usable)

    def _treat(self, column: Column, values: Reals, is_tick_box: bool) -> Treatment:
        known = values.astype(np.float64)
        known = known[~np.isnan(known)]
        if is_tick_box and 0 < len(known) < len(values):
            return treat_ticks(known, len(values), self.scale)
        if len(known) and float(known.max()) - float(known.min()) > 1e300:
            raise ValueError(f"The range of column {column['name']!r} is too large. Rescale it.")
        match role := role_of(column, known):
            case "number":
                return treat_numbers(known, self.scale, self.log and column["kind"] == "numeric")
            case "levels":
                return treat_levels(known, self.scale)
        return plain(role)

    def _apply(self, rows: Reals) -> Floats:
        """For rows as the reader gives them."""
        kept = self._kept
        widths = [(self.encode and len(each["codes"])) or 1 for each in kept.values()]
        purpose = f"Preparing {len(rows):,} rows of {sum(widths):,} columns"
        require_memory(8 * len(rows) * sum(widths), purpose, "Use a sample, or encode=False.")
        prepared = np.empty((len(rows), sum(widths)))
        for (at, treatment), end, width in zip(
            kept.items(), np.cumsum(widths), widths, strict=True
        ):
            prepared[:, end - width : end] = self._prepared(rows[:, [at]], treatment)
        return prepared

    def _prepared(self, given: Reals, treatment: Treatment) -> Floats:
        if treatment["role"] == "tick box":
            given = 1.0 * (given == treatment["least"])
        values: Floats = given.astype(np.float64)
        means: Any = treatment["center"]
        if treatment["codes"] and not self.encode:
            return values
        if treatment["codes"]:
            values, means = (values == treatment["codes"]).astype(np.float64), treatment["shares"]
        elif treatment["knee"]:
            values = logarithm(values, treatment["least"], treatment["knee"])
        if self.encode:
            is_rare = self._has_rare_levels(treatment) and ~values.any(axis=1, keepdims=True)
            values = np.where(np.isnan(given) | is_rare, means, values)
        if self.scale is None:
            return values
        return np.asarray(((values - means) / treatment["spread"]).round(_DECIMALS))

    def _in_words(self, column: Column, treatment: Treatment) -> str:
        if treatment["role"] in _LEFT_OUT:
            return f"left out: {_LEFT_OUT[treatment['role']]}"
        if treatment["role"] == "tick box":
            return "one value, against missing or rare ones"
        count, encoded = len(column["levels"]), max(len(treatment["codes"]), 2)
        if treatment["codes"]:
            some = f"the {encoded} commonest" if encoded == MOST_LEVELS else encoded
            done = [
                f"{some} categories encoded" if self.encode else f"{count:,} categories as codes"
            ]
        else:
            done = [
                f"{count} ordered categories as ranks" * (column["kind"] == "ordinal"),
                f"{column['unit']} as a number" * (column["unit"] not in ("", "number")),
                "log of a long tail" * bool(treatment["knee"]),
                _SCALES.get(self.scale or "", ""),
            ]
        done.append("missing values imputed" * bool(self.encode and column["has_missing"]))
        return ", ".join(filter(None, done)) or "unchanged"

    def _must_know(self, at: int) -> bool:
        is_listed = at in self._kept and not self._has_rare_levels(self._treatments[at])
        return self.handle_unknown != "missing" and is_listed

    def _check_state(self) -> None:
        if "_schema_" not in vars(self):
            return
        if len(self._treatments) != len(self._schema_) or not all(
            each["spread"] > 0
            and len(each["codes"]) == len(each["shares"])
            and all(0 <= code < len(column["levels"]) for code in each["codes"])
            for each, column in zip(self._treatments, self._schema_, strict=True)
        ):
            raise ValueError("Its treatments do not fit its columns")

    def __sklearn_tags__(self) -> Tags:
        tags: Tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.categorical = tags.input_tags.string = True
        return tags
