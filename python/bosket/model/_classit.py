import math
from dataclasses import KW_ONLY
from typing import Annotated

import numpy as np

from bosket._data import positions_of
from bosket._estimator import parameters
from bosket._parameters import DICT, NONE, Rule, real
from bosket._state import learnt
from bosket._typing import Floats, Integers, Reals
from bosket.model._concept_tree import Batch, ConceptClusterer
from bosket.model._concepts import Attribute, Concepts, slots
from bosket.model._pseudo_rows import pseudo_rows

_TAIL, _DEVIATIONS = 0.05, 3.29  # a normal spans so many between these tails
_OUTGROWN = 1.2  # the factor by which a stream must raise a default acuity to change it

_POSITIVE = real(0, ends="()")
_BY_COLUMN = Rule(
    "a dict of such numbers by column",
    lambda value: DICT.allows(value) and all(map(_POSITIVE.allows, value.values())),
)


@parameters
class CLASSIT(ConceptClusterer):
    """Incremental conceptual clustering of numeric and mixed features.

    It is COBWEB with a normal distribution for each numeric feature of a concept. The smaller the
    standard deviation, the more the feature adds to the category utility. A feature that is known
    to within its acuity adds as much as a nominal one that is known for certain. The tree depends
    on the order of the samples.

    Parameters
    ----------
    shuffle : bool, default=True
        Whether to insert the samples of each call in random order. Sorted samples make a poor tree.
    random_state : int or RandomState, default=0
        Seeds that order.
    categorical_features : list of str, int or bool, default=None
        Further features to treat as nominal, such as integer codes, given by name, by index or as a
        mask. Strings, booleans and categorical dtypes are always categorical.
    handle_unknown : {"auto", "missing"}, default="auto"
        A category that was not seen in training is treated as a missing value. With "auto", a batch
        of 20 samples or more is an error if 90% of a feature's values in it are unseen.
    n_jobs : int, default=None
        The number of threads for labelling. None uses all cores.
    acuity : float or dict, default=None
        The least difference that matters, in the units of the data; microseconds for times. A dict
        gives it by feature. None, or no entry, is a quarter of the feature's spread, and more
        beyond 16 features. If `partial_fit` widens that spread, the tree is grown again.
    cutoff : float, default=0.1
        A leaf absorbs a sample, and stays a leaf, if that lowers the expected number of correctly
        guessed values by no more than this. The default corresponds to a difference of about half
        the acuity in one feature; a different category costs 1 or more. Higher values give smaller
        trees.

    Attributes
    ----------
    acuity_ : ndarray of shape (n_features,)
        The acuity of each feature: NaN for a nominal one, and 0 for a constant one.
    labels_ : ndarray of shape (n_samples,)
        The child of the root that each sample of the last call fits best in the finished tree.
    n_clusters_ : int
        The number of children of the root.
    n_concepts_ : int
        The number of concepts in the tree.
    depth_ : int
        The depth of the tree.
    schema_ : list of dict
        The name, kind and categories of each feature.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those features, if X had names that are all strings.

    See Also
    --------
    COBWEB : Conceptual clustering of categorical features.

    References
    ----------
    Gennari, J. H., Langley, P. and Fisher, D. (1989). Models of incremental concept formation.
    Artificial Intelligence, 40.

    Examples
    --------
    >>> X = [[1.0, "ash"], [9.0, "elm"], [1.4, "ash"], [9.6, "elm"]]
    >>> print(CLASSIT(acuity=1, shuffle=False).fit(X).to_text())
    all rows (4)
    0 (2): x1 = ash (100%), x0 = 1.2 ± 0.2
    1 (2): x1 = elm (100%), x0 = 9.3 ± 0.3
    """

    _: KW_ONLY
    acuity: Annotated[float | dict[str | int, float] | None, NONE | _POSITIVE | _BY_COLUMN] = None
    cutoff: Annotated[float, real(0)] = 0.1

    acuity_: Floats = learnt()

    def _add(self, batches: list[Batch]) -> None:
        super()._add(batches)
        self.acuity_ = np.array([[*each["points"], np.nan, np.nan][1] for each in self._attributes])

    @property
    def _cutoff(self) -> float:
        return self.cutoff

    @property
    def _share(self) -> float:
        """Among many noisy columns, a lone row would outscore every concept that it could join."""
        return math.sqrt(max(len(self._schema_.usable), 16)) / 16

    def _numeric(self, at: int, values: Floats, old: Attribute | None) -> Attribute:
        center, acuity = old["points"] if old else (np.quantile(values, 0.5, method="lower"), 0)
        with np.errstate(over="ignore", invalid="ignore"):
            offsets = np.r_[0, values - center]
            # A column that has been constant is 0 in every concept, whatever its acuity.
            if acuity and self._is_review_due(len(values)) and not self._given_acuity(at):
                acuity = self._widened(at, acuity, offsets[1:])
            acuity = acuity or self._given_acuity(at) or _spread(offsets) * self._share
        if not float(np.abs(offsets).max()) <= 1e100 * float(acuity) or acuity == np.inf:
            raise ValueError(
                f"Column {self.schema_[at]['name']!r} spans more than 1e100 times its acuity. Drop "
                "its extreme values, or raise acuity."
            )
        return Attribute(kind="normal", count=0, points=[float(center), float(acuity)], medians=[])

    def _is_review_due(self, n_rows: int) -> bool:
        """A review reads every leaf, so it waits until the stream has grown by 3 to 6%."""
        (_, sizes, *_), waiting = self._unflushed("_tree")
        seen = int(sizes[0]) + waiting
        shift = max(seen.bit_length() - 5, 0)
        return seen >> shift != (seen + n_rows) >> shift

    def _widened(self, at: int, acuity: float, offsets: Floats) -> float:
        """The default acuity of the whole stream, if that has outgrown the present one."""
        tree = Concepts(*self._tree)
        counts, means, _ = tree.moments[tree.children == 0, slots(self._attributes)[at]].T
        values, counts = np.r_[means * acuity, offsets], np.r_[counts, np.ones(len(offsets))]
        order = np.argsort(values)
        ranks = counts[order].cumsum()
        ends: Integers = np.searchsorted(ranks, np.array([_TAIL, 1 - _TAIL]) * ranks[-1])
        whole = float(np.ptp(values[order[ends]])) / _DEVIATIONS * self._share
        return whole if whole > _OUTGROWN * acuity else acuity

    def _recount(self, attributes: list[Attribute], rows: Reals) -> Reals:
        """Concepts that were formed under a finer acuity are too many, so they are formed anew."""
        old = self._attributes
        super()._recount(attributes, rows)
        pairs = zip(old, attributes, strict=True)
        if any(a["kind"] == "normal" and 0 < a["points"][1] < b["points"][1] for a, b in pairs):
            tree, empty = Concepts(*self._tree), Concepts.empty().widened([], attributes)
            self._require_room(empty, int(tree.sizes[0]) + len(rows))
            rows, self._tree = np.vstack([pseudo_rows(tree, old, attributes), rows]), empty[:]
        return rows

    def _given_acuity(self, at: int) -> float | None:
        if not isinstance(self.acuity, dict):
            return self.acuity
        names = [column["name"] for column in self.schema_]
        given = {
            positions_of([key], names, "acuity").pop(): each for key, each in self.acuity.items()
        }
        return given.get(at)


def _spread(values: Floats) -> float:
    """The deviation of a normal with these quantiles, so that outliers do not count."""
    for tail in (_TAIL, 0):
        low, high = np.quantile(values, [tail, 1 - tail])
        if high > low:
            break
    return float(high - low) / _DEVIATIONS
