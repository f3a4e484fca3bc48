"""Where a height cuts a dendrogram in SciPy's format."""

from bosket._typing import Floats


def merges_up_to(linkage_matrix: Floats, height: float) -> int:
    """The number of merges that come before the first one above the height."""
    higher = linkage_matrix[:, 2] > height
    return int(higher.argmax()) if higher.any() else len(higher)
