"""A report for a client.

`_of_segments` or `_of_tree` says it, and `_page` or `_workbook` writes it.
"""

import os
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from bosket._fitted import final_step
from bosket._typing import Data, RandomStateLike
from bosket.analysis._segments import Names
from bosket.analysis._select_k import Selection
from bosket.tree._tree import Tree


def report(
    X: Data,
    model: Any,
    path: str | os.PathLike[str],
    *,
    y: Data | None = None,
    target: Any = None,
    names: Names = None,
    selection: Selection | None = None,
    sample_weight: Data | None = None,
    title: str | None = None,
    random_state: RandomStateLike = 0,
    **options: Any,
) -> None:
    """Write a self-contained HTML page or a formatted workbook. It needs `bosket[report]`.

    For a clustering, it holds the sizes, what sets each cluster apart, the profile, rules, the
    choice of k, the stability and plots. For a tree, it holds the plot, the gains and the risk.

    Parameters
    ----------
    X : {array-like, data frame} of shape (n_samples, n_features)
        The samples, usually those on which the model was fitted. They may be others, or in another
        order. Further features are profiled too.
    model : estimator, Selection or array-like of shape (n_samples,)
        A fitted clusterer, tree or pipeline, the result of `select_k`, or labels. Labels cannot be
        refitted, so they get no choice of k and no stability.
    path : str or path-like
        The file to write, which ends in .html or .xlsx.
    y : array-like of shape (n_samples,), default=None
        For a tree, the true targets. Without them there is no risk estimate.
    target : label, default=None
        For a tree, the class of interest. None is the last class; of three or more, each gets its
        gains.
    names : list or dict, default=None
        Names for the clusters, in the order of their labels or keyed by label.
    selection : Selection, default=None
        The result of `select_k`, to show how k was chosen. None compares the model's k with others
        on a subsample.
    sample_weight : array-like of shape (n_samples,), default=None
        Non-negative weights. None gives every sample a weight of 1.
    title : str, default=None
        The heading. None is "Segments" or "Decision tree".
    random_state : int or RandomState, default=0
        Seeds the random choices. Pass an int for reproducible results.
    **options : dict
        Arguments of `profile`, such as `totals` or `categorical_features`, or of a tree's `risk`,
        such as `cv`, which is 10 for the training data and None for other data.

    See Also
    --------
    profile : Cross-tabulates the clusters, with significance tests.
    """
    from bosket.analysis._report import _of_segments, _of_tree, _page, _workbook

    writers = {".html": _page.write, ".htm": _page.write, ".xlsx": _workbook.write}
    if (suffix := (path := Path(path)).suffix.lower()) not in writers:
        raise ValueError(f"path must end in .html or .xlsx, not {path.name!r}.")
    path.parent.stat()  # before the work, not after it
    if isinstance(model, Selection):
        model, selection = model.best, model
    is_tree = isinstance(final_step(model), Tree)
    if is_tree and (names is not None or selection is not None):
        raise ValueError("names and selection are for a clustering, and model is a tree.")
    if not is_tree and (y is not None or target is not None):
        raise ValueError("y and target are for one of bosket's single trees, and model is none.")
    # The products are small, and idle BLAS threads would spin on the cores that the fits need.
    with threadpool_limits(1, "blas"):
        common = sample_weight, random_state, options
        if is_tree:
            sections = _of_tree.of_tree(X, model, y, target, *common)
        else:
            sections = _of_segments.of_segments(X, model, names, selection, *common)
    writers[suffix](path, title or ("Decision tree" if is_tree else "Segments"), sections)
