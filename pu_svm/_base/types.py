"""Names for the kinds of value that pass between modules."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Mask: TypeAlias = NDArray[np.bool_]
Integers: TypeAlias = NDArray[np.intp]
Labels: TypeAlias = NDArray[Any]

# Whatever scikit-learn takes as X: arrays, lists, sparse matrices, data frames.
Data: TypeAlias = Any
# Checked data: a row-major array or a canonical CSR array, of float32 or float64. SciPy's sparse
# arrays have no annotations, so a union with them would check nothing more.
Matrix: TypeAlias = Any


# Plain data about a job, as the commands print it in JSON.
Facts: TypeAlias = dict[str, Any]


# The arguments that scikit-learn's estimators share.
Label: TypeAlias = str | int | float | bool
RandomState: TypeAlias = int | np.random.Generator | np.random.RandomState | None
Splits: TypeAlias = Any  # It is a number of folds, a splitter, or a list of splits.
ClassWeight: TypeAlias = Mapping[Any, float] | str | None  # Its keys are the user's labels.
