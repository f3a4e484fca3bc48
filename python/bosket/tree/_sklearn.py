"""A sum of trees as scikit-learn's own estimators."""

from typing import Any, NoReturn

import numpy as np
from sklearn import ensemble, tree
from sklearn.base import BaseEstimator
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, TargetEncoder
from sklearn.tree._tree import NODE_DTYPE, Tree
from sklearn.utils import check_array

from bosket._data import NUMERIC, Column, Schema
from bosket._estimator import Estimator
from bosket._random import is_key
from bosket._typing import Floats, Integers
from bosket.tree._binary import BinaryTree, binary_tree
from bosket.tree._conditions import Condition, in_words
from bosket.tree._structure import UNDEFINED, by_output_and_class, counts_of
from bosket.tree._sum import Term, TreeSum
from bosket.tree._training import classes_of

# Each takes an encoder of its own.
_MOST_SETS = 1000
# Of the range of a column's thresholds.
_COARSEST_FLOAT32_STEP = 1e-4
_MISSING = "nan", "None", "<NA>"  # as text
_NOT_COPIED = "estimator", "categorical_features", "monotonic_cst"

# A column of scikit-learn's table: one of ours, as numbers or codes; or 0 for some levels, else 1.
Feature = tuple[int, frozenset[int] | None]


def to_sklearn(model: Estimator, trees: TreeSum) -> BaseEstimator:
    schema, binaries = trees.schema, [*map(binary_tree, trees.terms)]
    _require_an_equal(trees, binaries)
    is_plain = (schema.holds_numbers | schema.dummies).all()
    features: list[Feature] = [
        (at, None) for at in (range(len(schema)) if is_plain else trees.tested or [0])
    ]
    features += {(int(own.columns[at]), own.levels[at]): 0 for own in binaries for at in own.levels}
    if (sets := sum(levels is not None for _, levels in features)) > _MOST_SETS:
        _refuse(
            f"its trees split numbers only, and these test {sets:,} sets of categories, each "
            f"needing a column (the limit is {_MOST_SETS:,}). Limit max_depth, or fit on codes"
        )
    places = {feature: at for at, feature in enumerate(features)}
    members = [
        _member(model, trees, term, own, places)
        for term, own in zip(trees.terms, binaries, strict=True)
    ]
    whole = _ensemble(model, trees, members) if hasattr(model, "estimators_") else members[0]
    if not is_plain:
        return Pipeline([("encode", _encoder(schema, features)), ("model", whole)])
    if schema.feature_names is not None:
        whole.feature_names_in_ = schema.feature_names
    return whole


def _refuse(reason: str) -> NoReturn:
    raise ValueError(f"scikit-learn has no equal of this model: {reason}, or use to_onnx.")


def _require_an_equal(trees: TreeSum, binaries: list[BinaryTree]) -> None:
    if trees.first.costs is not None:
        _refuse("its trees predict the most probable class, not the cheapest. Fit without costs")
    columns = np.concatenate([own.columns for own in binaries])
    thresholds = np.concatenate([own.thresholds for own in binaries])
    order = np.argsort(columns)
    ends = np.searchsorted(columns[order], np.add.outer(trees.tested, [0, 1]))
    for at, (begin, end) in zip(trees.tested, ends, strict=True):
        column, cuts = trees.schema[at], thresholds[order[begin:end]]
        name, cuts = repr(column["name"]), cuts[np.isfinite(cuts)]
        if column["has_missing"] and trees.shares_rows:
            _refuse(
                f"C4.5 splits the samples with a missing value in column {name}. Use CART or CHAID"
            )
        if trees.combination in ("samme", "median") and column["has_missing"]:
            _refuse(f"its AdaBoost takes no missing values, as in column {name}. Impute them")
        if column["kind"] != "numeric" or not len(cuts):
            continue
        if column["unit"] != "number":
            _refuse(f"column {name} is of type {column['unit']}. Fit on it as a number")
        size, spread = np.abs(cuts).max(), np.ptp(cuts)
        is_blurred = 0 < spread * _COARSEST_FLOAT32_STEP < size * 2**-24
        is_blurred |= size >= 2**24 and spread < size / 100  # whole numbers such as 20240131
        if (is_blurred and not column["float32"]) or size > np.finfo(np.float32).max:
            _refuse(
                f"it rounds to float32, which cannot tell the values of column {name} apart. "
                "Centre or scale the column"
            )


def _like(model: Estimator, cls: type[BaseEstimator], n_features: int) -> Any:
    """With the model's classes, and its parameters if it is a namesake."""
    own = model.get_params(deep=False) if type(model).__name__ == cls.__name__ else {}
    estimator = cls()
    for name in own.keys() & estimator.get_params(deep=False).keys() - {*_NOT_COPIED}:
        setattr(estimator, name, own[name])
    if is_key(own.get("random_state")):
        estimator.random_state = None
    estimator.n_features_in_, estimator.n_outputs_ = n_features, model.n_outputs_
    if classes_of(model):
        estimator.classes_, estimator.n_classes_ = model.classes_, model.n_classes_
    return estimator


def _member(
    model: Estimator, trees: TreeSum, term: Term, own: BinaryTree, places: dict[Feature, int]
) -> Any:
    nodes, inner = np.zeros(len(own.columns), NODE_DTYPE), np.flatnonzero(own.columns >= 0)
    nodes["left_child"], nodes["right_child"] = own.children.T
    nodes["feature"] = nodes["threshold"] = UNDEFINED
    tests = zip(own.columns[inner].tolist(), map(own.levels.get, inner.tolist()), strict=True)
    nodes["feature"][inner] = [places[test] for test in tests]
    nodes["threshold"][inner] = _thresholds(own.thresholds[inner], own.columns[inner], trees.schema)
    nodes["missing_go_to_left"][inner] = own.missing_left[inner]
    nodes["weighted_n_node_samples"] = own.pooled(term.covers)
    nodes["n_node_samples"] = counts_of(own.pooled(term.outline.weights))
    nodes["impurity"] = own.pooled(term.impurities, term.covers)

    counts = [*map(len, trees.first.classes)] or [1] * model.n_outputs_
    values = by_output_and_class(own.pooled(trees.values_of(term), term.covers), counts)
    state = {"max_depth": own.depth, "node_count": len(nodes), "nodes": nodes, "values": values}
    cls = tree.DecisionTreeClassifier if trees.first.classes else tree.DecisionTreeRegressor
    member = _like(model, cls, len(places))
    member.tree_ = Tree(len(places), np.array(counts, np.intp), len(counts))
    member.tree_.__setstate__(state)
    member.max_features_ = len(places)
    return member


def _thresholds(thresholds: Floats, columns: Integers, schema: Schema) -> Floats:
    """scikit-learn rounds its rows to float32, and a value on the threshold must still go left."""
    rounded = np.where(schema.float32[columns], thresholds, thresholds.astype(np.float32))
    return np.where(np.isnan(thresholds), 0.5, np.maximum(thresholds, rounded))


def _ensemble(model: Estimator, trees: TreeSum, members: list[Any]) -> Any:
    """Bagged trees make a forest, which more tools know."""
    role = "Classifier" if trees.first.classes else "Regressor"
    name = type(model).__name__
    name = f"RandomForest{role}" if name.startswith("Bagging") else name
    whole = _like(model, getattr(ensemble, name), n_features := members[0].n_features_in_)
    whole.estimator_, whole.estimators_ = type(members[0])(), members
    if trees.combination in ("samme", "median"):
        whole.estimator_weights_ = model.estimator_weights_[: len(members)].copy()
        whole.estimator_errors_ = model.estimator_errors_[: len(members)].copy()
    whole.n_estimators = len(members)
    if trees.combination == "isolation":
        whole.offset_ = model.offset_
        whole.max_samples_ = whole._max_samples = model.max_samples_
        whole._max_features = n_features
        whole.estimators_features_ = [np.arange(n_features) for _ in members]
        depths = whole._decision_path_lengths = [
            each.tree_.compute_node_depths() for each in members
        ]
        whole._average_path_length_per_tree = [
            each.tree_.value[:, 0, 0] - (own - 1) for each, own in zip(members, depths, strict=True)
        ]
    return whole


def _encoder(schema: Schema, features: list[Feature]) -> ColumnTransformer:
    """A TargetEncoder maps each level to any number, and the other values to one more."""
    steps, encodings = [], {}
    for place, (at, levels) in enumerate(features):
        column = schema[at]
        label = in_words(Condition(at, False, levels=levels), column) if levels else column["title"]
        name = f"{place}: {'not ' if levels else ''}{label}".replace("_", " ")
        selected = [column["name"] if schema.has_text_names else at]
        if schema.kinds[at] == NUMERIC:
            # A ColumnTransformer passes no pandas.NA through.
            as_floats = _elementwise(check_array, dtype=float, ensure_all_finite="allow-nan")
            steps.append((name, as_floats, selected))
            continue
        known, codes = column["levels"], np.arange(len(column["levels"]))
        lookup: Any = TargetEncoder(target_type="continuous")
        if _is_plain_text(column):
            found = schema.codes_by_spelling(at).items()
            spelt = {text: code for text, code in found if code >= 0 and text not in _MISSING}
            known, codes = [*spelt], np.array([*spelt.values()])
            lookup = make_pipeline(
                _elementwise(np.asarray, dtype="U"), _elementwise(np.char.strip), lookup
            )
        known_array = np.array(known, None if _are_numbers(known) else object)
        encodings[name] = known_array, 1.0 * (~np.isin(codes, [*levels]) if levels else codes)
        steps.append((name, lookup, selected))

    table: Any = np.zeros((10, len(schema)))
    if schema.has_text_names:
        import pandas

        table = pandas.DataFrame(table, columns=schema.names)
    encoder = ColumnTransformer(steps, verbose_feature_names_out="{transformer_name}")
    fitted = encoder.fit(table, np.arange(10.0)).named_transformers_
    for name, (keys, numbers) in encodings.items():
        order = np.argsort(keys) if keys.dtype != object else slice(None)
        own = fitted[name][-1] if isinstance(fitted[name], Pipeline) else fitted[name]
        own.categories_, own.encodings_, own.target_mean_ = [keys[order]], [numbers[order]], np.nan
    return encoder


def _elementwise(function: Any, **options: Any) -> FunctionTransformer:
    return FunctionTransformer(function, kw_args=options, feature_names_out="one-to-one")


def _is_plain_text(column: Column) -> bool:
    """Whether its values can be made text without a missing one turning into a level."""
    levels = column["levels"]
    return bool(levels) and all(
        isinstance(each, str | bytes) and each not in _MISSING for each in levels
    )


def _are_numbers(levels: list[Any]) -> bool:
    return all(isinstance(level, int | float) for level in levels)
