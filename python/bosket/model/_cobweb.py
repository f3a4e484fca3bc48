from dataclasses import KW_ONLY
from typing import Annotated

import numpy as np

from bosket._estimator import parameters
from bosket._parameters import between
from bosket._typing import Floats
from bosket.model._concept_tree import ConceptClusterer
from bosket.model._concepts import Attribute, snapped
from bosket.model._levels import MOST_LEVELS


@parameters
class COBWEB(ConceptClusterer):
    """Incremental conceptual clustering of categorical features.

    It grows a tree of concepts, one sample at a time. At each concept, the sample joins the best
    child, creates a new one, merges the best two or splits the best, whichever gives the highest
    category utility. The clusters are the children of the root. The tree depends on the order of
    the samples. Missing values are skipped.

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
    n_bins : int, default=5
        A numeric feature with more than twice this many distinct values is cut into this many bins
        of about equal size.

    Attributes
    ----------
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
    CLASSIT : Conceptual clustering of numeric and mixed features.
    LatentClasses : A mixture model for categorical and mixed features.
    bosket.metrics.category_utility : The criterion, for any labels.

    References
    ----------
    Fisher, D. H. (1987). Knowledge acquisition via incremental conceptual clustering. Machine
    Learning, 2(2).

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
                f"Column {self.schema_[at]['name']!r} had too few values to choose bins from in "
                "the first call of partial_fit, and now has many. Start with more rows, or list it "
                "in categorical_features."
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
