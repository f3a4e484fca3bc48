"""What a `metric` parameter means, and the data that suit it."""

import functools
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator

from bosket import _core
from bosket._data import locate, read_rows, sparse_view, stored_values
from bosket._distance._gower import (
    Gower,
    GowerState,
    check_common_columns,
    fit_gower,
    read_new_rows,
)
from bosket._parameters import CALLABLE, instance, one_of, real
from bosket._typing import Data, Floats, Integers, Rows

MetricLike: TypeAlias = str | Callable[..., float] | Gower

_NAMES = (
    *("euclidean", "sqeuclidean", "manhattan", "chebyshev", "minkowski", "cosine", "jaccard"),
    *("hamming", "haversine", "geographic", "gower", "precomputed"),
)
_ALIASES = {
    "l2": "euclidean",
    "l1": "manhattan",
    "cityblock": "manhattan",
    "infinity": "chebyshev",
    "p": "minkowski",
}
_NAMED_EXPONENTS = {1: "manhattan", 2: "euclidean", math.inf: "chebyshev"}

METRIC = one_of(*_NAMES, *_ALIASES) | instance("a Gower", Gower) | CALLABLE
EXPONENT = real(0, ends="(]")


@dataclass(frozen=True)
class Distance:
    """A metric under its one name, with its settings."""

    name: str
    p: float = 2.0
    function: Callable[..., float] | None = None
    gower: Gower | None = field(default=None, compare=False)  # after a fit only the state counts
    gower_state: GowerState | None = field(default=None, compare=False)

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
        if params:
            raise ValueError(
                f"The {metric} metric takes no parameter {next(iter(params))!r} in metric_params."
                + (" To weight the columns, scale them." if "w" in params else "")
            )
        EXPONENT.check("p", p)
        if name == "minkowski" and p in _NAMED_EXPONENTS:
            return cls(_NAMED_EXPONENTS[p])
        if name == "gower":
            return cls(name, gower=metric if isinstance(metric, Gower) else Gower())
        return cls(name, float(p))

    @classmethod
    def for_estimator(cls, estimator: Any) -> "Distance":
        """From its parameters, with what it has learnt of a mixed table."""
        settings = vars(estimator)
        distance = cls.of(
            settings.get("metric", "euclidean"), settings.get("p"), settings.get("metric_params")
        )
        return replace(distance, gower_state=settings.get("gower_")) if distance.gower else distance

    @property
    def precomputed(self) -> bool:
        return self.name == "precomputed"

    def read(
        self,
        X: Data,
        estimator: BaseEstimator | None = None,
        *,
        reset: bool = True,
        name: str = "X",
        like: Rows | None = None,
        finite: bool = True,
    ) -> Rows:
        """Validate X for this distance. The result is dense or sparse as `like` is."""
        if self.gower is not None:
            return self._read_table(X, estimator, reset=reset)
        rows = read_rows(X, estimator, reset=reset, name=name, finite=finite or self.precomputed)
        on_sphere = self.name in ("haversine", "geographic")
        if on_sphere:
            _check_coordinates(rows, name, in_degrees=self.name == "geographic")
        if self.precomputed:
            _check_distances(rows, name, among_themselves=reset)
        elif sparse.issparse(rows):
            if on_sphere or (like is not None and not sparse.issparse(like)):
                return rows.toarray()
        elif sparse.issparse(like):
            return sparse.csr_array(rows)
        return rows

    def fitted_to(
        self, X: Data, *, name: str = "X", finite: bool = True, every_pair: bool = True
    ) -> tuple["Distance", Rows]:
        """`read` for a function, which has no estimator to keep what Gower's distance learns."""
        if self.gower is None:
            return self, self.read(X, name=name, finite=finite)
        rows, state = fit_gower(self.gower, X, None)
        if every_pair:
            check_common_columns(rows, state)
        return replace(self, gower_state=state), rows

    def _read_table(self, X: Data, estimator: Any, *, reset: bool) -> Rows:
        if self.gower is not None and reset:
            rows, estimator.gower_ = fit_gower(self.gower, X, estimator)
            check_common_columns(rows, estimator.gower_)
            return rows
        if self.gower_state is None:
            raise ValueError("The model was not fitted with Gower's distance. Fit it again.")
        return read_new_rows(X, self.gower_state, estimator)

    def check_directions(self, rows: Rows) -> None:
        """Refuse rows of zeros under the cosine, as `metric` would."""
        if self.name == "cosine" and not (stored := np.ravel((rows != 0).sum(axis=1))).all():
            raise ValueError(f"Row {stored.argmin()} is all zeros and so has no direction.")

    def metric(self, rows: Rows, own_columns: Integers | None = None) -> _core.Metric:
        """The core's view of rows that `read` returned.

        `own_columns` says which training rows these are, if they are precomputed and not all.
        """
        if self.gower_state is not None:
            return _gower_metric(rows, self.gower_state, lenient=False)
        if self.function is not None:
            return _core.callable_metric(listed(rows), self.function)
        if self.precomputed:
            if sparse.issparse(rows):
                raise TypeError("This method needs every distance, so X must not be sparse.")
            own = np.array([] if own_columns is None else own_columns, dtype=np.int32)
            return _core.precomputed_metric(rows, own)
        if sparse.issparse(rows):
            return _core.sparse_metric(sparse_view(rows), self.name, self.p)
        return _core.dense_metric(rows, self.name, self.p)

    def among(self, rows: Rows) -> "_core.Metric | _core.SparseRows":
        """The same for the methods that can also work on a sparse matrix of distances."""
        return (
            sparse_view(rows) if self.precomputed and sparse.issparse(rows) else self.metric(rows)
        )

    def between(self, rows: Rows, others: Rows) -> Floats:
        """The matrix from each of `rows` to each of `others`."""
        metric: Callable[[Rows], _core.Metric] = self.metric
        if self.gower_state is not None:  # here a pair without a distance is NaN
            metric = functools.partial(_gower_metric, state=self.gower_state, lenient=True)
        own = metric(rows)
        return _core.pairwise_distances(own, own if others is rows else metric(others))


def _gower_metric(rows: Rows, state: GowerState, *, lenient: bool) -> _core.Metric:
    asymmetric = ~np.isnan(state["noes"])
    return _core.gower_metric(rows, state["weights"], state["ranges"], asymmetric, lenient)


def listed(rows: Rows) -> list[Rows]:
    """The rows one by one, as a callable metric gets them."""
    if sparse.issparse(rows):
        return [rows[[row]] for row in range(rows.shape[0])]
    view = rows.view()
    view.flags.writeable = False
    return list(view)


def _check_coordinates(rows: Rows, name: str, *, in_degrees: bool) -> None:
    if rows.shape[1] != 2:
        raise ValueError(
            f"{name} must have two columns, latitude and then longitude, but has {rows.shape[1]}."
        )
    latitudes = rows[:, [0]].toarray() if sparse.issparse(rows) else rows[:, :1]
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


def _check_distances(rows: Rows, name: str, *, among_themselves: bool) -> None:
    values = stored_values(rows)
    if values.size and values.min() < 0:
        raise ValueError(
            f"Negative values in data: {name} has {locate(rows, values < 0)}, but precomputed "
            "distances must be 0 or more."
        )
    if not among_themselves:
        return
    if rows.shape[0] != rows.shape[1]:
        raise ValueError(f"Precomputed distances must be square, but {name} is {rows.shape}.")
    if sparse.issparse(rows):
        return
    tolerance = 1e-6 * _core.largest_magnitude(rows)  # what float32 arithmetic may leave
    if (diagonal := rows.diagonal()).max() > tolerance:
        row = int(diagonal.argmax())
        raise ValueError(
            f"Row {row} of {name} is at distance {diagonal[row]:g} from itself. If these are "
            "similarities, turn them into distances."
        )
    if pair := _core.find_asymmetry(rows, tolerance):
        raise ValueError(
            f"Precomputed distances must be symmetric, but {name}{list(pair)} is {rows[pair]:g} "
            f"and its mirror image {rows[pair[::-1]]:g}. Use ({name} + {name}.T) / 2."
        )
