"""What every estimator of the package shares."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags

from pu_svm._base.parallel import resolve_threads
from pu_svm._base.types import Data, Labels
from pu_svm._storage.kinds import require


class TwoClassEstimator(ClassifierMixin, BaseEstimator):
    """A subclass has `fit`, `margin` and `decision_function`.

    So that no caller need ask which estimator it has, each also has these once it is fitted:

    - `pos_label_` is the class on the side of the high margins.
    - `svm_` is its `WeightedSVC`, or None if it has none.
    - `is_svm` says whether its margins are those of `svm_` alone.
    - `result_` is what the method of Elkan and Noto found, or None if it does not run that method.
    - `feature_weights_` are the weights of its margin, or None if that is not linear.
    - `widened(width)` is a copy that takes further columns, unless it wraps a user's classifier.
    """

    n_threads: int | None = None
    is_svm = False

    def predict(self, X: Data) -> Labels:
        """The class on whose side `decision_function` falls."""
        is_second = self.decision_function(X) > 0
        return self.classes_[is_second.astype(np.intp)]

    def check_saved(self) -> None:
        """Raise ValueError if the fitted attributes disagree. Loading a model calls this."""
        resolve_threads(self.n_threads)
        labels = self.classes_.tolist()
        has_two = self.classes_.shape == (2,) and labels[0] != labels[1]
        require(has_two, "there should be two classes")
        require(self.pos_label_ in labels, "pos_label_ is not one of the classes")
        require(0 < getattr(self, "n_features_in_", 1) < 2**31, "the number of features is wrong")
        names = getattr(self, "feature_names_in_", None)
        if names is not None:
            require(names.shape == (self.n_features_in_,), "each feature should have one name")
            require(all(isinstance(name, str) for name in names), "a feature's name is no string")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


Estimator = TypeVar("Estimator", bound=TwoClassEstimator)


def copy_for_width(estimator: Estimator, width: int) -> Estimator:
    """A shallow copy that expects `width` columns, and no names for them."""
    estimator = copy.copy(estimator)
    if hasattr(estimator, "feature_names_in_"):
        del estimator.feature_names_in_
    estimator.n_features_in_ = width
    return estimator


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
