"""A forest's training set by partition, and the passes that find its columns and classes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from bosket._data import (
    Frequencies,
    Schema,
    Survey,
    Target,
    are_whole,
    header_of,
    read_outputs,
    row_frequencies,
    schema_from,
    survey_table,
    with_class_weights,
)
from bosket._typing import Data, Floats, Shaped
from bosket.distributed import _graph as graph
from bosket.distributed._blocks import beside, require_rows, weights_beside
from bosket.distributed._graph import Lazy
from bosket.distributed._order import fingerprint
from bosket.ensemble._forest import Forest
from bosket.tree._training import classes_of

Surveyed: TypeAlias = tuple[list[tuple[int, Any]], list[Survey]]


class Shard(NamedTuple):
    """A partition that has rows, with its part of y and of the weights."""

    partition: int
    first: int
    size: int
    part: Lazy
    y: Lazy
    weights: Lazy | None


def shards_of(parts: list[Lazy], sizes: list[int], y: Data, weights: Data | None) -> list[Shard]:
    require_rows(sizes)
    firsts = np.cumsum([0, *sizes[:-1]]).tolist()
    columns = firsts, sizes, parts, beside(y, sizes, "y"), weights_beside(weights, sizes)
    shards = [Shard(at, *fields) for at, fields in enumerate(zip(*columns, strict=True))]
    return [shard for shard in shards if shard.size]


def call_on(forest: Forest, function: Callable[..., object], shard: Shard, *inputs: Lazy) -> Lazy:
    return graph.call(function, *inputs, n_jobs=forest.n_jobs, partition=shard.partition)


def _survey_part(
    categorical_features: Data | None, part: Shaped, frequencies: Frequencies | None
) -> Surveyed:
    surveys = survey_table(part, categorical_features, frequencies) if part.shape[0] else []
    return [(part.shape[0], fingerprint(part))], surveys


def _pooled(a: Surveyed, b: Surveyed) -> Surveyed:
    return a[0] + b[0], [*map(Survey.pooled, a[1], b[1])] or a[1] or b[1]


def survey_columns(
    forest: Forest, parts: Sequence[Lazy], frequencies: Sequence[Lazy | None]
) -> Surveyed:
    """Each partition's size and fingerprint, and a summary of each column over them all."""
    survey = partial(_survey_part, forest.categorical_features)
    pairs = enumerate(zip(parts, frequencies, strict=True))
    tasks = [graph.call(survey, *pair, partition=at) for at, pair in pairs]
    whole: Surveyed = graph.merged(tasks, _pooled)
    return whole


def schema_of(forest: Forest, X: Data, surveys: list[Survey], shards: list[Shard]) -> Schema:
    """Weights tell identifiers from levels, so a table with text is surveyed again."""
    if shards[0].weights is not None and any(len(each.levels) > 1 for each in surveys):
        whole = graph.merged([graph.call(are_whole, s.weights) for s in shards], min)
        counted = partial(row_frequencies, weight_type="auto" if whole else "relative")
        frequencies = [graph.call(counted, shard.weights) for shard in shards]
        _, surveys = survey_columns(forest, [shard.part for shard in shards], frequencies)
    return schema_from(surveys, header_of(graph.header(X)).names)


def survey_target(forest: Forest, shards: list[Shard]) -> NDArray[Any]:
    """A few rows of y with every class, or with the extremes."""
    shell = forest.to_local()

    def examples(y: NDArray[Any]) -> NDArray[Any]:
        y = read_outputs(y, len(y), type(shell).__name__, several=True)
        target = shell._reader.target(y, len(y))
        if target.classes:
            chosen = [np.unique(codes, return_index=True)[1] for codes in target.values.T]
        else:
            chosen = [target.values.argmin(axis=0), target.values.argmax(axis=0)]
        return np.asarray(y[np.unique(np.concatenate(chosen))])

    tasks = [call_on(forest, examples, shard, shard.y) for shard in shards]
    return np.asarray(graph.merged(tasks, lambda a, b: examples(np.concatenate([a, b]))))


@dataclass(frozen=True)
class TargetReader:
    """Reads any part of y under the classes of the whole."""

    forest: Forest
    labels: NDArray[Any]  # rows of y with every class
    class_weight: Any = None

    def target(self, y: NDArray[Any]) -> Target:
        both = np.concatenate([y.reshape(len(y), -1), self.labels])
        target = self.forest._reader.target(both, len(both))
        return replace(target, values=target.values[: len(y)], missing=target.missing[: len(y)])

    def weights(self, y: NDArray[Any], given: Floats | None) -> Floats:
        weights = np.ones(len(y)) if given is None else given
        if self.class_weight is None:
            return weights
        # With the other labels, as it is only the whole table that must have some weight.
        target = self.target(np.concatenate([y.reshape(len(y), -1), self.labels]))
        factors = with_class_weights(None, self.class_weight, target)
        assert factors is not None
        return weights * factors[: len(y)]

    def total_weight(self, y: NDArray[Any], given: Floats | None) -> float:
        return float(self.weights(y, given).sum())

    def class_totals(self, y: NDArray[Any], given: Floats | None) -> Any:
        target = self.target(y)
        return sum(np.bincount(codes, given, target.width) for codes in target.values.T)


def with_weighted_classes(
    forest: Forest, reader: TargetReader, shards: list[Shard]
) -> TargetReader:
    """The reader with the weights of the classes, which the whole of y decides."""
    setting = getattr(forest, "class_weight", None)
    if setting is None or forest._balances_each_bag:
        return reader
    if isinstance(setting, str):
        tasks = [call_on(forest, reader.class_totals, s, s.y, s.weights) for s in shards]
        by_output = np.split(
            graph.merged(tasks, np.add), np.cumsum([*map(len, classes_of(forest))])
        )
        setting = [
            dict(zip(classes, totals.mean() / np.where(totals, totals, 1), strict=True))
            for classes, totals in zip(classes_of(forest), by_output, strict=False)
        ]
    return replace(reader, class_weight=setting)
