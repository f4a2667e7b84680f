"""Loading a model. Importing the models here enters every kind that a file may hold."""

from typing import TypeAlias

from pu_svm._base.atomic import StrPath
from pu_svm._features.file_model import FileModel
from pu_svm._io.source import Source
from pu_svm._pu.biased import BiasedSVC
from pu_svm._pu.ensemble import PUEnsemble
from pu_svm._pu.svc import PUSVC
from pu_svm._storage.container import read_container
from pu_svm._storage.encoding import decode
from pu_svm._svm.svc import WeightedSVC
from pu_svm.exceptions import InputError

SavedModel: TypeAlias = FileModel | PUEnsemble | PUSVC | BiasedSVC | WeightedSVC
# What decoding raises where a file's checksum holds but its content makes no sense.
_FAULTS = (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError)


def load(path: StrPath) -> SavedModel:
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
    with source.open() as stream:
        try:
            version, content, arrays = read_container(stream)
            model = decode(content, arrays, version)
        except _FAULTS as error:
            lead = "" if isinstance(error, InputError) else "not a valid model file: "
            raise source.error(f"{lead}{error}") from error
    if not isinstance(model, SavedModel):
        raise source.error("not a valid model file: it holds no model")
    return model
