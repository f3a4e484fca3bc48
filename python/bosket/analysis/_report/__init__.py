"""A report for a client. `_contents` decides what it says, and `_page` or `_workbook` writes it."""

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
    """Write one self-contained HTML page, or a formatted workbook. It needs `bosket[report]`.

    For a clustering it holds the sizes, what sets each segment apart, the profile, rules, the
    choice of k, stability and pictures. For a tree it holds the picture, gains and risk.

    Parameters
    ----------
    X : the table that the model was fitted on
        Further columns are profiled too. It may hold other rows, or the same in another order.
    model : a fitted clusterer, tree or pipeline, the result of `select_k`, or labels
        Labels alone cannot be fitted again, so they get no choice of k and no stability.
    path : str or path
        It ends in .html or .xlsx.
    y : array-like, default=None
        For a tree, the target of the rows of X. Without it there is no risk estimate.
    target : a class, default=None
        For a tree, the response. None is the last class; of three or more, each gets its gains.
    names : list or dict, default=None
        What to call the segments, in their order or by label.
    selection : the result of `select_k`, default=None
        How k was chosen. None compares the model's k with others on a sample.
    sample_weight : array-like, default=None
    title : str, default=None
    random_state : int, RandomState or None, default=0
    **options
        For `profile`, such as `totals` or `categorical_features`; or for a tree's `risk`, such as
        `cv`, which is 10 for the training rows and None for others.
    """
    from bosket.analysis._report import _contents, _page, _workbook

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
            sections = _contents.of_tree(X, model, y, target, *common)
        else:
            sections = _contents.of_segments(X, model, names, selection, *common)
    writers[suffix](path, title or ("Decision tree" if is_tree else "Segments"), sections)
