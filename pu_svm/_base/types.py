"""Names for the kinds of array that pass between modules."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Mask: TypeAlias = NDArray[np.bool_]
Integers: TypeAlias = NDArray[np.intp]
Labels: TypeAlias = NDArray[Any]

# Whatever scikit-learn takes as X: arrays, lists, sparse matrices, data frames.
Data: TypeAlias = Any
# Checked data: a row-major array or a canonical CSR array, of finite float32 or float64.
Matrix: TypeAlias = Any


# Plain data about a job, as the commands print it in JSON.
Facts: TypeAlias = dict[str, Any]
