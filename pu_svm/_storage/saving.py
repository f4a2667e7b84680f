"""The `save` method of every model."""

import copy

from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from pu_svm._base.atomic import StrPath
from pu_svm._base.warn import warn_caller
from pu_svm._storage.container import Json, write_container
from pu_svm._storage.encoding import Serializer, decode
from pu_svm._storage.kinds import require


class Savable:
    def save(self, path: StrPath) -> None:
        """Write the fitted model, for `pu_svm.load` and `pu-svm predict`.

        The file is checksummed, holds no pickle, and replaces an old one only once it is whole.
        """
        serializer = _ModelSerializer()
        content = serializer.encode(self)
        decode(content, serializer.arrays)  # so that what is written is sure to load
        write_container(path, content, serializer.arrays)
        if serializer.left_out:
            warn_caller(
                f"A model file cannot hold the object given as {' and '.join(serializer.left_out)},"
                " so the default was saved in its place. The scores are not affected."
            )


class _ModelSerializer(Serializer):
    """Leaves out the options that are live objects. They matter only to another fit."""

    def __init__(self) -> None:
        super().__init__()
        self.left_out: dict[str, None] = {}

    def encode(self, value: object) -> Json:
        if isinstance(value, BaseEstimator) and isinstance(value, Savable):
            check_is_fitted(value)
            for name in ("cv", "random_state"):
                try:
                    Serializer().encode(getattr(value, name))
                except TypeError:
                    value = copy.copy(value)
                    setattr(value, name, getattr(type(value)(), name))
                    self.left_out[name] = None
        return super().encode(value)


def check_saved_classifier(model: BaseEstimator) -> None:
    """The checks that every saved estimator shares."""
    labels = model.classes_.tolist()
    require(model.classes_.shape == (2,) and labels[0] != labels[1], "there should be two classes")
    require(0 < getattr(model, "n_features_in_", 1) < 2**31, "the number of features is wrong")
    if (names := getattr(model, "feature_names_in_", None)) is not None:
        require(names.shape == (model.n_features_in_,), "each feature should have one name")
        require(all(isinstance(name, str) for name in names), "a feature's name is no string")
