"""Names for the types that recur in signatures."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Reals: TypeAlias = NDArray[np.floating[Any]]
Integers: TypeAlias = NDArray[np.signedinteger[Any]]
Booleans: TypeAlias = NDArray[np.bool_]

# What a user passes: an array-like, a data frame or a SciPy sparse matrix.
Data: TypeAlias = Any
# What `read_rows` makes of it: a C-ordered float32 or float64 array, or a canonical CSR matrix.
Rows: TypeAlias = Any

RandomStateLike: TypeAlias = int | np.random.RandomState | None
