"""Drawing some of the rows at random."""

import numpy as np

from pu_svm._base.types import Integers


def sample_of(rows: Integers, most: int) -> Integers:
    """At most `most` of `rows`, in order, and the same ones every time."""
    if len(rows) <= most:
        return rows
    return np.sort(np.random.default_rng(0).choice(rows, most, replace=False, shuffle=False))


def first_excluded(tickets: np.ndarray, size: int) -> np.uint64 | None:
    """The lowest ticket that a sample of at most `size` leaves out, if it leaves any out."""
    return np.partition(tickets, size)[size] if len(tickets) > size else None
