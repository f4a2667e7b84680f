"""Working through a large block of numbers a few columns at a time.

Each step then stays in the processor's cache and makes no copy of the whole block, so time and
memory grow in proportion to the number of columns.
"""

from collections.abc import Callable, Sequence

import numpy as np

_CELLS_AT_ONCE = 2**16


def slabs(n_columns: int, n_rows: int) -> list[slice]:
    step = _CELLS_AT_ONCE // max(n_rows, 1) + 1
    return [slice(start, start + step) for start in range(0, n_columns, step)]


def in_slabs(
    function: Callable[..., Sequence[np.ndarray]], columns: np.ndarray, *others: np.ndarray
) -> list[np.ndarray]:
    """The arrays that `function` gives for a block of columns by rows.

    Each of `others`, and each result, has one item for each column.
    """
    arrays = (columns, *others)
    parts = (function(*(array[slab] for array in arrays)) for slab in slabs(*columns.shape))
    return [np.concatenate(results) for results in zip(*parts, strict=True)]
