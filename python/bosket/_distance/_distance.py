"""What a `metric` parameter means, and the data that suit it."""

import functools
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeAlias

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils import Tags

from bosket import _core
from bosket._data import (
    Schema,
    dense,
    locate,
    open_table,
    read_rows,
    read_weights,
    row_frequencies,
    sparse_view,
    stored_values,
)
from bosket._distance import _whitening
from bosket._distance._gower import Gower, GowerState, fit_gower, read_new_rows
from bosket._distance._measurable import Measurable, constant_rows, rows_where_all, zero_rows
from bosket._distance._precomputed import as_distances
from bosket._distance._whitening import Whitening, fit_whitening, whitened
from bosket._memory import require_memory
from bosket._parameters import CALLABLE, choices, instance, real
from bosket._typing import Data, Floats, Integers, Rows, is_sparse

# fmt: off
MetricName: TypeAlias = Literal[
    "euclidean", "sqeuclidean", "manhattan", "chebyshev", "minkowski", "cosine", "correlation",
    "mahalanobis", "seuclidean", "canberra", "braycurtis", "jensenshannon", "jaccard", "dice",
    "hamming", "haversine", "geographic", "gower", "precomputed",
    "l2", "l1", "cityblock", "infinity", "p",
]
# fmt: on
MetricLike: TypeAlias = MetricName | Callable[..., float] | Gower

# These are another distance in other coordinates.
_COMPUTED_AS = {"correlation": "cosine", "mahalanobis": "euclidean", "seuclidean": "euclidean"}
_ON_SPHERE = ("haversine", "geographic")
_ALIASES = {
    "l2": "euclidean",
    "l1": "manhattan",
    "cityblock": "manhattan",
    "infinity": "chebyshev",
    "p": "minkowski",
}
_NAMED_EXPONENTS = {1: "manhattan", 2: "euclidean", math.inf: "chebyshev"}

METRIC = choices(MetricName) | instance("a Gower", Gower) | CALLABLE
EXPONENT = real(0, ends="(]")


@dataclass(frozen=True)
class Distance:
    """A metric under its one name, with its settings."""

    name: str
    p: float = 2.0
    function: Callable[..., float] | None = None
    # After a fit only what was learnt counts, and not these settings.
    gower: Gower | None = field(default=None, compare=False)
    spread: Mapping[str, Any] = field(default_factory=dict, compare=False)  # V or VI
    # What was learnt from the training table.
    gower_state: GowerState | None = field(default=None, compare=False)
    whitening: Whitening | None = field(default=None, compare=False)

    @classmethod
    def of(
        cls, metric: MetricLike, p: float | None = None, params: Mapping[str, Any] | None = None
    ) -> "Distance":
        """Read scikit-learn's `metric`, `p` and `metric_params`."""
        METRIC.check("metric", metric)
        params = dict(params or {})
        if callable(metric):
            return cls(
                "callable", function=functools.partial(metric, **params) if params else metric
            )
        name = "gower" if isinstance(metric, Gower) else _ALIASES.get(metric, metric)
        p = params.pop("p", 2 if p is None else p) if name == "minkowski" else 2
        spread = {
            key: params.pop(key) for key in _whitening.PARAMETERS.get(name, ()) if key in params
        }
        if params:
            raise ValueError(
                f"The {metric} metric takes no parameter {next(iter(params))!r} in metric_params."
                + (" To weight the features, scale them." if "w" in params else "")
            )
        EXPONENT.check("p", p)
        if name == "minkowski" and p in _NAMED_EXPONENTS:
            return cls(_NAMED_EXPONENTS[p])
        if name == "gower":
            return cls(name, gower=metric if isinstance(metric, Gower) else Gower())
        return cls(name, float(p), spread=spread)

    @classmethod
    def for_estimator(cls, estimator: Any) -> "Distance":
        """From its parameters, with what it has learnt of the training table."""
        settings = vars(estimator)
        distance = cls.of(
            settings.get("metric", "euclidean"), settings.get("p"), settings.get("metric_params")
        )
        if distance.gower:
            return replace(distance, gower_state=settings.get("gower_"))
        return (
            replace(distance, whitening=settings.get("_whitening_"))
            if distance.whitens
            else distance
        )

    @property
    def precomputed(self) -> bool:
        return self.name == "precomputed"

    @property
    def whitens(self) -> bool:
        return self.name in _whitening.PARAMETERS

    @property
    def undefined(self) -> float:
        """What stands for the distance of a row that has none; under the cosine, scikit-learn's."""
        return 1.0 if self.name == "cosine" else math.nan

    def read(
        self,
        X: Data,
        estimator: Any = None,
        *,
        reset: bool = True,
        name: str = "X",
        like: Rows | None = None,
        schema: Schema | None = None,
        finite: bool = True,
        open_edges: bool = False,
        sample_weight: Data | None = None,
    ) -> Rows:
        """The rows of X for this distance. With `reset`, the estimator keeps what is learnt.

        New rows are dense or sparse as `like` is. With `open_edges`, a precomputed distance may be
        infinite.
        """
        if reset:
            fitted, rows = self.fitted_to(
                X,
                estimator,
                name=name,
                finite=finite,
                open_edges=open_edges,
                sample_weight=sample_weight,
            )
            if fitted.gower_state is not None:
                estimator.gower_ = fitted.gower_state
            if fitted.whitening is not None:
                estimator._whitening_ = fitted.whitening
            return rows
        if (self.gower or self.whitens) and not (self.gower_state or self.whitening):
            raise ValueError(f"The model was not fitted with the {self.name} metric. Fit it again.")
        if self.gower is not None and self.gower_state is not None:
            return read_new_rows(X, self.gower, self.gower_state, estimator, name)
        finite = finite and not self.precomputed
        rows = read_rows(X, estimator, reset=False, name=name, finite=finite, like=schema)
        if self.precomputed:
            return as_distances(rows, name, square=False, infinite=open_edges)
        if like is not None and is_sparse(like) != is_sparse(rows):
            rows = sparse.csr_array(rows) if is_sparse(like) else dense(rows)
        return self._checked(rows, name)

    def fitted_to(
        self,
        X: Data,
        estimator: BaseEstimator | None = None,
        *,
        name: str = "X",
        finite: bool = True,
        open_edges: bool = False,
        sample_weight: Data | None = None,
        weight_type: str = "auto",
    ) -> tuple["Distance", Rows]:
        """This distance with what it learns from a training table, and the table's rows.

        By `weight_type`, the weights count towards covariances, and in telling identifiers.
        """
        source = open_table(X, accept_sparse=self.gower is None, name=name)
        needs_weights = self.gower or self.whitens
        weights = read_weights(sample_weight, source.shape[0]) if needs_weights else None
        frequencies = row_frequencies(weights, weight_type)
        if self.gower is not None:
            table, state = fit_gower(self.gower, source, estimator, frequencies)
            return replace(self, gower_state=state), table
        rows = read_rows(source, estimator, name=name, finite=finite and not self.precomputed)
        if self.precomputed:
            return self, as_distances(rows, name, square=True, infinite=open_edges)
        rows = self._checked(rows, name)
        if not self.whitens:
            return self, rows
        columns = source.names or range(rows.shape[1])
        counts = None if frequencies is None else frequencies.counts
        whitening = fit_whitening(self.name, self.spread, dense(rows), counts, columns)
        return replace(self, whitening=whitening), rows

    def _checked(self, rows: Rows, name: str) -> Rows:
        if self.name in _ON_SPHERE:
            _check_coordinates(rows, name, in_degrees=self.name == "geographic")
        if self.name == "jensenshannon" and (negative := stored_values(rows) < 0).any():
            raise ValueError(
                f"Negative values in data: {name} has {locate(rows, negative)}, but the "
                "jensenshannon metric compares counts or proportions."
            )
        if is_sparse(rows) and (self.name in _ON_SPHERE or self.name in _COMPUTED_AS):
            purpose = f"The {self.name} metric, which makes the rows dense,"
            require_memory(16 * math.prod(rows.shape), purpose, "Use metric='cosine'.")
            return rows.toarray()
        return rows

    def measurable(self, rows: Rows) -> Measurable:
        """The rows that `read` returned, less those that have no distance to any other."""
        if self.gower_state is not None:
            counted = self.gower_state["weights"] > 0
            empty = rows_where_all(dense(rows if counted.all() else rows[:, counted]), np.isnan)
            return Measurable.without(rows, empty, "has only missing values")
        if self.name in ("cosine", "jensenshannon"):
            return Measurable.without(rows, zero_rows(rows), "is all zeros")
        if self.name == "correlation":
            return Measurable.without(rows, constant_rows(dense(rows)), "is constant")
        return Measurable(rows, rows.shape[0])

    def toward(self, rows: Rows, chosen: Integers | None) -> Rows:
        """Rows to compare with some of the training rows: if precomputed, only those columns."""
        if not self.precomputed or chosen is None:
            return rows
        return rows[:, chosen] if is_sparse(rows) else rows.take(chosen, axis=1)

    def subset(self, rows: Rows, chosen: Integers) -> Rows:
        """Some of the training rows, in ascending order, as a table of their own."""
        if len(chosen) == rows.shape[0]:
            return rows
        return rows[np.ix_(chosen, chosen)] if self.precomputed else rows[chosen]

    def completeness(self, rows: Rows) -> Floats | None:
        """Each row's number of values, in Gower's weights; None if all have half of the most."""
        if self.gower_state is None:
            return None
        counts: Floats = np.einsum("ij,j->i", ~np.isnan(dense(rows)), self.gower_state["weights"])
        return counts if 2 * counts.min() < counts.max() else None

    def metric(self, rows: Rows, own_columns: Integers | None = None) -> _core.Metric:
        """The core's view of measurable rows.

        `own_columns` says which training rows these are, if they are precomputed and not all.
        """
        if self.gower_state is not None:
            return _gower_metric(rows, self.gower_state, lenient=False)
        if self.function is not None:
            return _core.callable_metric(listed(rows), self.function)
        if self.precomputed:
            if is_sparse(rows):
                raise TypeError("This method needs every distance, so X must not be sparse.")
            own = np.array([] if own_columns is None else own_columns, dtype=np.int32)
            return _core.precomputed_metric(rows, own)
        if is_sparse(rows):
            return _core.sparse_metric(sparse_view(rows), self.name, self.p)
        if self.whitening is not None:
            rows = whitened(rows, self.whitening)
        elif self.name == "correlation":
            rows = rows.astype(np.float64)
            rows -= rows.mean(axis=1, keepdims=True)
        return _core.dense_metric(rows, _COMPUTED_AS.get(self.name, self.name), self.p)

    def among(self, rows: Rows) -> "_core.Metric | _core.SparseRows":
        """The same for the methods that can also work on a sparse matrix of distances."""
        return sparse_view(rows) if self.precomputed and is_sparse(rows) else self.metric(rows)

    def between(self, rows: Rows, others: Rows, *, lenient: bool = False) -> Floats:
        """The matrix from each of `rows` to each of `others`.

        Two rows with no column in common are at NaN if `lenient`, and otherwise at 1.
        """
        metric: Callable[[Rows], _core.Metric] = self.metric
        if self.gower_state is not None:
            metric = functools.partial(_gower_metric, state=self.gower_state, lenient=lenient)
        own = metric(rows)
        return _core.pairwise_distances(own, own if others is rows else metric(others))


EUCLIDEAN, SQUARED = Distance("euclidean"), Distance("sqeuclidean")


def tag_metric(tags: Tags, metric: object, *, sparse_distances: bool = True) -> Tags:
    """The tags with what input the metric takes."""
    is_gower = isinstance(metric, Gower) or metric == "gower"
    tags.input_tags.pairwise = metric == "precomputed"
    tags.input_tags.positive_only = metric in ("precomputed", "jensenshannon")
    tags.input_tags.sparse = not is_gower and (sparse_distances or metric != "precomputed")
    tags.input_tags.allow_nan = tags.input_tags.categorical = is_gower
    return tags


def _gower_metric(rows: Rows, state: GowerState, *, lenient: bool) -> _core.Metric:
    asymmetric = ~np.isnan(state["noes"])
    return _core.gower_metric(dense(rows), state["weights"], state["ranges"], asymmetric, lenient)


def listed(rows: Rows) -> list[Rows]:
    """The rows one by one, as a callable metric gets them."""
    if is_sparse(rows):
        return [rows[[row]] for row in range(rows.shape[0])]
    view = rows.view()
    view.flags.writeable = False
    return list(view)


def _check_coordinates(rows: Rows, name: str, *, in_degrees: bool) -> None:
    if rows.shape[1] != 2:
        raise ValueError(
            f"{name} must have two columns, latitude and then longitude, but has {rows.shape[1]}."
        )
    latitudes = rows[:, [0]].toarray() if is_sparse(rows) else rows[:, :1]
    # Wide enough for a pole that was rounded to float32 on its way here.
    pole = 90 if in_degrees else np.float32(np.pi / 2)
    beyond = (np.abs(latitudes) > pole) & np.isfinite(latitudes)
    if beyond.any():
        remedy = (
            "Latitude comes first, then longitude."
            if in_degrees
            else "The haversine metric takes radians; for degrees, use metric='geographic'."
        )
        raise ValueError(f"{name} has {locate(latitudes, beyond)}, beyond the pole. {remedy}")
