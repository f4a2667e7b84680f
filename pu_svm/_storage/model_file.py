"""Saving and loading models."""

import copy
from typing import Any

from sklearn.utils.validation import check_is_fitted

from pu_svm._base.atomic import StrPath
from pu_svm._base.warn import warn_caller
from pu_svm._features.file_model import FileModel
from pu_svm._io.source import Source
from pu_svm._pu.base import PUEstimator
from pu_svm._storage import version_1
from pu_svm._storage.consistency import check_part
from pu_svm._storage.container import read_container, write_container
from pu_svm._storage.encoding import Decoder, Encoder
from pu_svm._storage.schema import KINDS
from pu_svm._svm.svc import WeightedSVC

UPGRADES = {1: version_1.upgrade}


class _ModelEncoder(Encoder):
    """Leaves out the options that are live objects. They matter only to another fit."""

    def __init__(self) -> None:
        super().__init__(KINDS)
        self.left_out: dict[str, None] = {}

    def encode(self, value: Any) -> Any:
        if isinstance(value, WeightedSVC | PUEstimator):
            for name in ("cv", "random_state"):
                try:
                    Encoder([]).encode(getattr(value, name))
                except TypeError:
                    value = copy.copy(value)
                    setattr(value, name, getattr(type(value)(), name))
                    self.left_out[name] = None
        return super().encode(value)


def save(model: Any, path: StrPath) -> None:
    check_is_fitted(model.estimator if isinstance(model, FileModel) else model)
    encoder = _ModelEncoder()
    content = encoder.encode(model)
    _decode(content, encoder.arrays)  # so that what is written is sure to load
    write_container(path, content, encoder.arrays)
    if encoder.left_out:
        warn_caller(
            f"A model file cannot hold the object given as {' and '.join(encoder.left_out)}, so the"
            " default was saved in its place. The scores are not affected."
        )


def _decode(content: Any, arrays: list[Any], upgrade: Any = None) -> Any:
    decoder = Decoder(KINDS, arrays, upgrade)
    model = decoder.decode(content)
    if not isinstance(model, WeightedSVC | PUEstimator | FileModel):
        raise ValueError("it holds no model")
    for part in decoder.objects:
        check_part(part)
    return model


def load(path: StrPath) -> Any:
    """Read a model that `save` or `pu-svm train` wrote. No code in the file is run.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    WeightedSVC, PUSVC, PUEnsemble, BiasedSVC or FileModel
        What was saved. `pu-svm train` saves a `FileModel`, which prepares its own input.

    Raises
    ------
    InputError
        If the file is missing, damaged or of a newer format.
    """
    source = Source(path)
    version, content, arrays = read_container(source)
    faults = (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError)
    try:
        return _decode(content, arrays, UPGRADES.get(version))
    except faults as error:
        raise source.error(f"not a valid model file: {error}") from error
