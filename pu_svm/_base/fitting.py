"""A fit either replaces all of an estimator's fitted state, or none of it."""

from collections.abc import Iterator
from contextlib import contextmanager

from sklearn.base import BaseEstimator


@contextmanager
def all_or_nothing(estimator: BaseEstimator) -> Iterator[None]:
    """Start from an unfitted estimator, and put the old state back if the fit fails."""
    state = vars(estimator)
    before = dict(state)
    for name in before:
        if name.endswith("_") and not name.startswith("_"):
            del state[name]
    try:
        yield
    except BaseException:
        state.clear()
        state.update(before)
        raise
