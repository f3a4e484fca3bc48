from dataclasses import KW_ONLY
from typing import Annotated

import numpy as np

from bosket._estimator import parameters
from bosket._parameters import between
from bosket._typing import Floats
from bosket.model._concept_tree import MOST_LEVELS, ConceptClusterer
from bosket.model._concepts import Attribute, snapped


@parameters
class COBWEB(ConceptClusterer):
    """A taxonomy of rows of nominal values, grown one row at a time (Fisher 1987).

    At each concept a row joins the best child, founds a new one, merges the best two or splits the
    best, whichever gives the highest category utility. The clusters are the children of the root.
    The tree depends on the order of the rows. Missing values are skipped.

    Parameters
    ----------
    n_bins : int, default=5
        A numeric column with more than twice this many values is cut into bins of about equal
        size. `CLASSIT` takes numbers as they are.
    shuffle : bool, default=True
        Whether to insert the rows of each call in random order. Sorted rows make a poor tree.
    random_state : int, RandomState or None, default=0
        Decides that order.
    categorical_features : list of names, positions or booleans, default=None
        Further columns to treat as nominal, such as integer codes.
    handle_unknown : {"auto", "missing"}, default="auto"
        A level that the training table lacked is missing. With "auto", a batch in which nine in ten
        of a column's values are unseen is an error.
    n_jobs : int, default=None
        The number of threads for labelling. None uses all cores.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        The child of the root that each row suits best in the finished tree.
    n_clusters_, n_concepts_, depth_ : int
        The children of the root, all concepts, and the deepest level.
    schema_ : list of dict
        The name, kind and levels of each column.
    n_features_in_, feature_names_in_
        As in scikit-learn.

    Examples
    --------
    >>> X = [["fur", "milk"], ["scales", "eggs"], ["fur", "milk"], ["feathers", "eggs"]]
    >>> model = COBWEB(shuffle=False).fit(X)
    >>> print(model.to_text())
    all rows (4)
    0 (2): x0 = fur (100%), x1 = milk (100%)
    1 (2): x1 = eggs (100%), x0 = feathers (50%)
    |   1.0 (1): x0 = scales (100%)
    |   1.1 (1): x0 = feathers (100%)
    >>> model.predict_column([["scales", None]], 1, min_support=1).tolist()
    ['eggs']
    """

    _: KW_ONLY
    n_bins: Annotated[int, between(2, MOST_LEVELS // 2)] = 5

    def _numeric(self, at: int, values: Floats, old: Attribute | None) -> Attribute:
        if old and old["kind"] == "bins":
            return old
        distinct, counts = np.unique(
            snapped(values, old["points"] if old else []), return_counts=True
        )
        points = list(dict.fromkeys((old["points"] if old else []) + distinct.tolist()))
        if len(points) <= 2 * self.n_bins:
            return Attribute(kind="values", count=len(points), points=points, medians=[])
        if old:
            raise ValueError(
                f"Column {self.schema_[at]['name']!r} had too few values to place bins by in the "
                "first call of partial_fit, and now has many. Start with more rows, or list it in "
                "categorical_features."
            )
        # A value goes where its middle rank does, as in metrics.category_utility.
        ranks = counts.cumsum()
        bins = self.n_bins * (ranks - counts / 2) // len(values)
        lasts = np.flatnonzero(np.diff(bins, append=np.inf))
        middles = (np.r_[0, ranks[lasts[:-1]]] + ranks[lasts]) / 2
        return Attribute(
            kind="bins",
            count=len(lasts),
            points=distinct[lasts[:-1]].tolist(),
            medians=distinct[np.searchsorted(ranks, middles)].tolist(),
        )
