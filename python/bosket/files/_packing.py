"""An ensemble's trees as a few long arrays, which load far faster than hundreds of short ones."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, TypedDict, cast

import numpy as np
from numpy.typing import NDArray

from bosket._random import is_key
from bosket._state import conforms, fields_of
from bosket._typing import Integers
from bosket.tree._tree import Tree

# The fields in which the members of an ensemble differ. Each is a dict of arrays.
_OWN = "tree_", "_leaf_targets_"


class Pack(TypedDict):
    """Trees that are like the first but for their own fields."""

    first: Tree
    arrays: dict[str, dict[str, NDArray[Any]]]  # by field and key: the others', end to end
    lengths: Integers  # a row for each of those arrays, and a column for each other tree


class SeededPack(Pack):
    """Of trees that also differ in their `random_state`."""

    seeds: NDArray[np.uint64]  # the others'


def packs_of(trees: list[Tree], withheld: list[str]) -> Iterator[Pack]:
    starts = [at for at, tree in enumerate(trees) if not at or not _are_alike(trees[at - 1], tree)]
    for begin, end in pairwise([*starts, len(trees)]):
        first, *others = map(vars, trees[begin:end])
        parts = {
            name: {key: [each[name][key] for each in others] for key in first[name]}
            for name in _OWN
            if others and name in first and name not in withheld
        }
        lengths = [[*map(len, each)] for own in parts.values() for each in own.values()]
        arrays = {
            name: {key: np.concatenate(own[key], dtype=own[key][0].dtype) for key in own}
            for name, own in parts.items()
        }
        pack = Pack(first=trees[begin], arrays=arrays, lengths=np.array(lengths, np.int64))
        if others and is_key(first.get("random_state")):
            seeds = np.array([each["random_state"] for each in others], np.uint64)
            pack = SeededPack(**pack, seeds=seeds)
        yield pack


def _are_alike(one: Tree, other: Tree) -> bool:
    """Copies of one template share all their other values."""
    ours, theirs = vars(one), vars(other)
    are_seeded = is_key(ours.get("random_state")) and is_key(theirs.get("random_state"))
    own = (*_OWN, "random_state") if are_seeded else _OWN
    return (
        type(one) is type(other)
        and "tree_" in ours
        and ours.keys() == theirs.keys()
        and all(name in own or _is_same(value, theirs[name]) for name, value in ours.items())
        and all(_can_join(ours["tree_"][key], each) for key, each in theirs["tree_"].items())
    )


def _can_join(one: Any, other: Any) -> bool:
    are_dense = isinstance(one, np.ndarray) and isinstance(other, np.ndarray)
    return are_dense and one.shape[1:] == other.shape[1:]


def _is_same(one: Any, other: Any) -> bool:
    is_number = type(one) is type(other) and type(one) in (int, float)  # which a pickle copies
    return one is other or (is_number and bool(one == other))


def unpacked(pack: Pack) -> list[Tree]:
    """It raises unless each tree is one that could have been loaded alone."""
    if not conforms(pack, Pack | SeededPack):
        raise ValueError("A pack of trees is corrupt")
    first, fields, rows = pack["first"], pack["arrays"], iter(pack["lengths"])
    if not fields:
        return [first]
    declared = {**fields_of(Tree), **fields_of(type(first))}
    if fields.keys() != vars(first).keys() & {*_OWN} or not all(
        conforms(arrays, declared[name].annotation) for name, arrays in fields.items()
    ):
        raise ValueError("A pack of trees lacks arrays, or has others")
    if pack["lengths"].shape[1] > len(fields["tree_"]["nodes"]):
        raise ValueError("A pack has more trees than nodes")
    states: list[dict[str, Any]] = [
        vars(first) | {name: {} for name in fields} for _ in pack["lengths"].T
    ]
    for name, arrays in fields.items():
        for key, whole in arrays.items():
            ends = [0, *next(rows).cumsum().tolist()]
            for state, (begin, end) in zip(states, pairwise(ends), strict=True):
                state[name][key] = whole[begin:end]
    if "seeds" in pack:
        for state, seed in zip(states, cast(SeededPack, pack)["seeds"].tolist(), strict=True):
            state["random_state"] = seed
    with first._job():
        first._engine.predictor([state["tree_"] for state in states], first.n_features_in_)
    others = [object.__new__(type(first)) for _ in states]
    for tree, state in zip(others, states, strict=True):
        tree.__dict__ = state
    return [first, *others]
