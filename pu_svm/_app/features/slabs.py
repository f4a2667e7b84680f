"""Working through a large block of numbers a few columns at a time."""

from collections.abc import Callable, Sequence

import numpy as np

_CELLS_IN_A_SLAB = 2**16


def slabs(n_columns: int, n_rows: int) -> list[slice]:
    """Slices of a few columns each, by which to work through a large block of numbers.

    Each step then stays in the processor's cache and makes no copy of the whole block, so time and
    memory grow in proportion to the number of columns.
    """
    step = _CELLS_IN_A_SLAB // max(n_rows, 1) + 1
    return [slice(start, start + step) for start in range(0, n_columns, step)]


def in_slabs(
    function: Callable[..., Sequence[np.ndarray]], columns: np.ndarray, *others: np.ndarray
) -> list[np.ndarray]:
    """The arrays that `function` gives for a block of columns by rows, a slab at a time.

    Each of `others`, and each result, has one item for each column.
    """
    parts = []
    for slab in slabs(*columns.shape):
        other_parts = [array[slab] for array in others]
        parts.append(function(columns[slab], *other_parts))
    return [np.concatenate(results) for results in zip(*parts, strict=True)]
